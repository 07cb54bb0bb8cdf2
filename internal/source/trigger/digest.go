package trigger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/mm/agentloop"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

// recentJobs is how many follow-ups are told of, beside the job that opened the pull request.
const recentJobs = 2

// earlierJobs returns a digest of each, the oldest first. All of them fit a section.
func (k *look) earlierJobs(ctx context.Context, origin string) (digests []string, err error) {
	var ids []string
	for _, c := range k.ours {
		if c.job != "" {
			ids = append(ids, c.job)
		}
	}
	ids = append([]string{origin}, ids[max(len(ids)-recentJobs, 0):]...)
	room := maxSection/len(ids) - 100
	for _, id := range ids {
		job, err := k.queue.Get(ctx, id)
		var log []joblog.Entry
		if err == nil {
			log, err = joblog.Read(ctx, k.queue, id)
		}
		switch {
		case err == nil:
			digests = append(digests, clip(digest(job, log, room), room))
		case !errors.Is(err, queue.ErrNotFound):
			return nil, err
		case id == origin:
			description, _, _ := strings.Cut(k.thread.Body, "<details><summary>Transcript")
			digests = append(digests, "### The pull request's description\n\n"+clip(description, room-50))
		}
	}
	return digests, nil
}

// digest tells a job's conversation in about limit bytes: what was asked, said and done, but not what the tools returned.
func digest(job queue.Job, log []joblog.Entry, limit int) string {
	var steps []string
	asking := false
	for _, entry := range joblog.Kept(log) {
		switch e := entry.Agent; {
		case e == nil:
		case e.Kind == agentloop.KindReply:
			steps = append(steps, stepsOf(*e, job.Answer)...)
		case e.Kind == agentloop.KindQuestion:
			asking = true
		case e.Kind == agentloop.KindUser && asking:
			steps, asking = append(steps, "- was answered: "+safetext.Line(e.Text, 400)), false
		}
	}
	outcome := strings.Join(slices.DeleteFunc([]string{string(job.State), string(job.Reason), string(job.Verdict)}, func(s string) bool { return s == "" }), ", ")
	if d := job.Delivery; d == nil {
		outcome += "; nothing was pushed"
	} else if job.Spec.Deliver == queue.DeliverPush && d.Kind != queue.DeliverPush {
		outcome += "; its change is not on this branch"
	}
	labelled := func(label, text string) string {
		if text == "" {
			return ""
		}
		return label + "\n" + text
	}
	return phrase.Paragraphs(
		fmt.Sprintf("### Job %s (%s)", job.ID, outcome),
		labelled("It was asked:", clip(phrase.Paragraphs(job.Spec.Request, job.Spec.Run), limit/3)),
		labelled("Its steps:", tail(strings.Join(slices.Compact(steps), "\n"), limit/3)),
		labelled("Its last words:", clip(job.Answer, limit/4)))
}

func stepsOf(e agentloop.Event, answer string) (steps []string) {
	if said := strings.TrimSpace(e.Text); said != "" && said != strings.TrimSpace(answer) {
		steps = append(steps, "- said: "+safetext.Line(said, 300))
	}
	for _, call := range e.Calls {
		var args struct{ Path, Command, Question string }
		_ = json.Unmarshal(call.Args, &args) // a call with other arguments is given by its name
		steps = append(steps, "- "+safetext.Line(call.Name+" "+args.Path+args.Command+args.Question, 200))
	}
	return steps
}
