package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

// PartCount says how many of a job's parts stand how. The last four add up to the first.
type PartCount struct {
	Total   int `json:"total"`
	Done    int `json:"done"`
	LeftOut int `json:"left_out"`
	Running int `json:"running"`
	Queued  int `json:"queued"`
}

// CountParts counts a job's parts, before or after they are joined.
func CountParts(parts []queue.Part) PartCount {
	c := PartCount{Total: len(parts)}
	for _, part := range parts {
		switch {
		case WhyLeftOut(part) != "":
			c.LeftOut++
		case part.State.Ended():
			c.Done++
		case part.State == queue.Running:
			c.Running++
		default:
			c.Queued++
		}
	}
	return c
}

// String gives the counts in words, such as "37 of 40 parts done, 3 left out".
func (c PartCount) String() string {
	text := fmt.Sprintf("%d of %s done", c.Done, phrase.Count(c.Total, "part"))
	for i, n := range []int{c.LeftOut, c.Running, c.Queued} {
		if n > 0 {
			text += fmt.Sprintf(", %d %s", n, []string{"left out", "running", "queued"}[i])
		}
	}
	return text
}

// WhyLeftOut says why a part is not in the change, or is sure not to be; "" for any other.
// Until the parts are joined, only its state and its verdict are known.
func WhyLeftOut(part queue.Part) string {
	switch {
	case part.LeftOut != "":
		return part.LeftOut
	case part.State == queue.Cancelled:
		return "It was cancelled."
	case part.State.Ended() && (part.Verdict == verdict.Red || part.Verdict == verdict.Suspect):
		return "It was " + string(part.Verdict) + "."
	case part.State == queue.Failed:
		return "It failed."
	}
	return ""
}

// LeftOut returns the parts that are not in the change. Those that were cancelled come last, since they may be thousands.
func LeftOut(parts []queue.Part) []queue.Part {
	var tried, cancelled []queue.Part
	for _, part := range parts {
		if part.State == queue.Cancelled {
			cancelled = append(cancelled, part)
		} else if WhyLeftOut(part) != "" {
			tried = append(tried, part)
		}
	}
	return append(tried, cancelled...)
}

// OtherFindings returns a job's findings, but for those that LeftOut tells in full.
func OtherFindings(job queue.Job) []queue.Finding {
	return slices.DeleteFunc(slices.Clone(job.Findings), func(f queue.Finding) bool { return f.Kind == verdict.PartLeftOut })
}

// RetryCommand returns the command that does the parts which a job left out.
func RetryCommand(job queue.Job) string {
	if job.Spec.Batch != "" {
		return "mm-submit batch retry " + job.Spec.Batch
	}
	return "mm-submit retry " + job.ID
}

// joined is a pull request's section on the parts.
func joined(job queue.Job, hasTranscript bool) string {
	if job.Parts == nil {
		return ""
	}
	count, left := CountParts(job.Parts), LeftOut(job.Parts)
	sum := fmt.Sprintf("%d of %s joined. Each that changed anything has a commit, and the checks ran on all of them together.",
		count.Done, phrase.Count(count.Total, "part"))
	if hasTranscript {
		sum += " The whole transcript names the job that did each."
	}
	if len(left) == 0 {
		return section("Parts", phrase.Blocks(sum, partCommands(job.Spec, name)))
	}
	rest := fmt.Sprintf("**%s left out.** To do just the rest, run %s.", phrase.Count(len(left), "part"), name(RetryCommand(job)))
	if job.Spec.Batch != "" && job.Spec.Standing != nil {
		rest += " The batch's next run does that too."
	}
	reasons := list(left, 5, maxParts, func(part queue.Part) string {
		return name(part.Name) + ": " + sentence(WhyLeftOut(part)) + " (job " + name(part.Job) + ")"
	})
	return section("Parts", phrase.Blocks(sum, partCommands(job.Spec, name), rest, reasons))
}

func partCommands(spec queue.Spec, name func(string) string) string {
	text := "They are the lines of " + name(spec.Each)
	if spec.EachCheck != "" {
		text += ", and each had to pass " + name(spec.EachCheck)
	}
	return text + "."
}

// allParts is a transcript's section on the parts, whose own logs stay with their jobs.
func allParts(job queue.Job) string {
	if job.Parts == nil {
		return ""
	}
	lines := phrase.Each(job.Parts, func(part queue.Part) string {
		line := fmt.Sprintf("- %s: job %s, %s", code(part.Name), code(part.Job), code(string(part.State)))
		if why := WhyLeftOut(part); why != "" {
			return line + ", left out. " + inline(why)
		}
		return line + ", " + code(cmp.Or(string(part.Verdict), "no verdict"))
	})
	const where = "Each part is a job of its own: `mm-submit transcript JOB` prints what it did, and `mm-submit diff JOB` its change."
	return phrase.Blocks("## Parts", CountParts(job.Parts).String()+". "+partCommands(job.Spec, code), where, strings.Join(lines, "\n"))
}
