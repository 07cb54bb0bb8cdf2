package submit

import (
	"fmt"

	"example.com/mm/internal/report"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

// partRows adds what a status says of a job's parts, or of the job that it is a part of.
func partRows(job queue.Job, add func(label string, texts ...string)) {
	if of := job.Spec.Part; of != nil {
		add("part", fmt.Sprintf("%s, of job %s", safetext.Line(of.Name, 200), of.Job))
	}
	if job.Parts == nil {
		return
	}
	named := func(part queue.Part) string {
		return fmt.Sprintf("%s (job %s)", safetext.Line(part.Name, 200), part.Job)
	}
	add("parts", report.CountParts(job.Parts).String())
	var running []string
	for _, part := range job.Parts {
		if part.State == queue.Running {
			running = append(running, named(part))
		}
	}
	add("running", running...)
	left := report.LeftOut(job.Parts)
	add("left out", phrase.Each(left, func(part queue.Part) string { return named(part) + ": " + report.WhyLeftOut(part) })...)
	// The retry of a job that failed to publish only publishes.
	if len(left) > 0 && job.State.Ended() && job.Skipped == "" && job.Reason != queue.ReasonPublish {
		add("the rest", "do just those with: "+report.RetryCommand(job))
	}
}

// pointToParts says where the rest is, after something of a job with parts was printed, or was not there to print.
func (c *client) pointToParts(job queue.Job, command string) {
	if job.Parts != nil && !c.json {
		c.say("each part is a job of its own; see one with: mm-submit %s PART; mm-submit transcript %s lists their ids", command, job.ID)
	}
}
