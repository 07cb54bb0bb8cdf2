package report

import (
	"strings"

	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

// Status is the comment that tells an issue or a pull request how its job is doing.
// Its texts, but for Job's, are our own words in Markdown.
type Status struct {
	Job queue.Job
	// Delayed is set once the job has been deferred. It then goes between queued and running, which is no news.
	Delayed bool
	// ToAnswer says how to answer a question, Again how to ask for another job, and Cancelled why this one was.
	ToAnswer, Again, Cancelled string
}

var (
	slashCommand = lazy.Regexp(`(?i)/(mm)\b`)
	jobFooter    = lazy.Regexp("mm job `([a-z2-7]{12})`")
)

// JobOf returns the id of the job that wrote a pull request's description, or "".
func JobOf(pullBody string) string {
	if all := jobFooter().FindAllStringSubmatch(pullBody, -1); all != nil {
		return all[len(all)-1][1]
	}
	return ""
}

// Markdown returns the comment.
func (s Status) Markdown() string {
	job := s.Job
	signature := "<sub>mm job " + name(job.ID)
	if job.State.Ended() && job.Usage.Requests > 0 {
		signature += " · " + usage(job.Usage)
	}
	return phrase.Blocks(s.news(), signature+"</sub>")
}

func (s Status) news() string {
	job := s.Job
	switch {
	case job.State == queue.Waiting:
		return phrase.Blocks("❓ **The agent has a question.**", said(job.Question), s.ToAnswer)
	case job.State == queue.Cancelled:
		return phrase.Blocks(strings.TrimSpace("🚫 **Cancelled.** "+s.Cancelled), s.Again)
	case job.State == queue.Failed:
		return phrase.Blocks("❌ **Failed** ("+name(string(job.Reason))+"). "+leftBehind(job.Delivery), cause(job), judgement(job), s.Again)
	case job.State.Ended():
		return delivered(job)
	case s.Delayed:
		return "⏳ **Delayed:** a service that the job needs is unavailable. mm will try again by itself."
	case job.State == queue.Running:
		return "⚙️ **Running.**"
	}
	return "🕒 **Queued.**"
}

// cause leaves out the words of a model server, which hold its address: an issue may be public.
func cause(job queue.Job) string {
	if job.Reason == queue.ReasonModel {
		return "The model or its server failed. The worker's log has the details."
	}
	return said(job.Detail)
}

func leftBehind(d *queue.Delivery) string {
	if d == nil {
		return "Nothing was published."
	}
	return "The change is on the branch " + name(d.Branch) + "."
}

func delivered(job queue.Job) string {
	d := job.Delivery
	switch {
	case d == nil && verdict.Has(job.Findings, verdict.NoChange):
		return phrase.Blocks("⚠️ **Nothing was changed**, though the request reads as one for a change. Take it as not done.", judgement(job))
	case d == nil:
		return phrase.Blocks("💬 **Nothing was changed.**", judgement(job))
	case d.Kind == queue.DeliverPush:
		return phrase.Blocks("✅ **Pushed** "+d.Commit+" to "+name(d.Branch)+". mm's checks passed on exactly these files.", judgement(job))
	case job.Spec.Keeps != "":
		return "**Pushed** " + d.Commit + " to " + name(d.Branch) + ", with " + name(job.Base.Branch) + " merged in. " + Judged(job).line + "\n\n" + judgement(job)
	case job.Spec.Deliver == queue.DeliverPush:
		where := "Review it first: it is commit " + d.Commit + ", on a branch of its own, " + name(d.Branch) + "."
		return phrase.Blocks("⚠️ **Not pushed to this pull request.** "+Doubt(job)+" "+where, judgement(job))
	case job.State == queue.NeedsReview:
		return phrase.Blocks("⚠️ **Opened a draft pull request:** "+d.URL, Doubt(job))
	}
	return "✅ **Opened a pull request**, after mm's checks passed: " + d.URL
}

// judgement is what a pull request's description would have held.
func judgement(job queue.Job) string {
	return noCommand(phrase.Blocks(changed(job.Files), checked(job.Evidence), findings(job.Findings), answer(job.Answer)))
}

func said(text string) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	markdown, _ := fit(text, maxAnswer, quote)
	return noCommand(markdown)
}

// noCommand puts a word joiner in each /mm, so that no reader of comments takes it for a request.
func noCommand(text string) string { return slashCommand().ReplaceAllString(text, "/\u2060$1") }
