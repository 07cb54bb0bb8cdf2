package inbox

import (
	"cmp"
	"fmt"

	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/report"
	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/source/upkeep"
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/store/pulls"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

// idOf returns an id as long as a job's.
func idOf(format string, args ...any) string { return kv.Name(fmt.Sprintf(format, args...))[:12] }

func title(text string) string { return safetext.Line(phrase.Head(text, 1000), 100) }

func kindOf(state queue.State) Kind {
	return map[queue.State]Kind{queue.Waiting: Question, queue.Failed: Failure, queue.NeedsReview: Review}[state]
}

func ofJob(job queue.Job) Entry {
	spec := setup.Shown(job.Spec)
	e := Entry{
		ID: job.ID, Kind: kindOf(job.State), Repo: spec.Repo, Title: title(cmp.Or(job.Title, spec.Title, spec.Request, spec.Run)),
		Cause: report.Why(job), Job: job.ID, Batch: spec.Batch, Since: cmp.Or(job.Ended, job.Created),
	}
	switch job.State {
	case queue.Waiting:
		e.ID = idOf("%s asks %d", job.ID, job.QuestionNumber)
		e.Step = Step{fmt.Sprintf(`Reply with: mm-submit answer %s "…"`, job.ID), Answer}
	case queue.Failed:
		e.Step = fixAndRetry(job.ID)
	default:
		e.Step = toReview(batch.OutcomeOf(job), job.ID, "mm-submit retry "+job.ID)
	}
	return e
}

func fixAndRetry(id string) Step { return Step{"Fix the cause, then: mm-submit retry " + id, Retry} }

// toReview is the next step for a job that needs review and has no pull request.
func toReview(o batch.Outcome, id, retry string) Step {
	switch {
	case o.NoChange:
		return Step{"If a change is due: " + retry, Retry}
	case o.LeftParts():
		return Step{"Do the parts that were left out with: " + retry, Retry}
	}
	return Step{"Dismiss it once you have read the change: mm-submit diff " + id, Read}
}

// ofRow has the entry for what a batch's job has left, unless that is a question or a pull request, which have their own.
func ofRow(name string, row batch.Row) (e Entry, needed bool) {
	e = Entry{ID: row.ChangeJob, Repo: row.Repo, Title: name, Cause: row.Cause, Job: row.ChangeJob, Batch: name, Since: row.Since}
	if e.ID == "" { // its submit was refused
		e.ID = idOf("%s %s %s", name, row.Repo, row.Cause)
	}
	if p := row.Record(); p.Open() {
		e.URL, e.Title = p.URL, title(cmp.Or(p.Seen.Title, name))
	}
	retry := "mm-submit batch retry " + name
	switch {
	case row.Stance == pulls.Stance(queue.Failed):
		e.Kind, e.Step = Failure, Step{"Fix the cause, then: " + retry, Retry}
	case row.Stance == batch.NeedsReview && (row.NoChange || row.Pull == nil && !row.Publishable()):
		e.Kind, e.Step = Review, toReview(row.Outcome, row.ChangeJob, retry)
	}
	return e, e.Kind != ""
}

// ofRun has the entries for a run as a whole. One that has spent its tokens or its pull requests goes on the next time.
func ofRun(r batch.Report) (entries []Entry) {
	if r.Ended.IsZero() {
		return nil
	}
	if r.Stop == batch.StopForge || r.Stop == batch.StopCanary || r.Stop == batch.StopFailureRate {
		entries = append(entries, Entry{
			ID: idOf("%s %d stopped", r.Name, r.Run), Kind: Failure, Title: r.Name, Batch: r.Name, Since: r.Ended,
			Cause: fmt.Sprintf("Run %d stopped: %s.", r.Run, r.Detail),
			Step:  Step{Next: "Apply the spec again, after: mm-submit batch status " + r.Name},
		})
	}
	if r.Held > 0 && !r.Dropped() {
		entries = append(entries, Entry{
			ID: idOf("%s %d held", r.Name, r.Run), Kind: Review, Title: r.Name, Batch: r.Name, Since: r.Ended,
			Cause: fmt.Sprintf("Its dry run holds %s.", phrase.Count(r.Held, "change")),
			Step:  Step{"Read them with batch diff, then: mm-submit batch publish " + r.Name, Publish},
		})
	}
	return entries
}

// ofPull has the entry for a pull request. Keeper is the last job for its upkeep, if one is due.
func ofPull(p pulls.Pull, keeper queue.Job) (e Entry, needed bool) {
	stance, cause := p.Stance()
	e = Entry{
		Repo: p.Repo, Title: title(p.Seen.Title), Cause: cause, Job: cmp.Or(p.Job, p.Check.Job), Batch: p.Batch, URL: p.URL,
		Since: cmp.Or(p.Check.Time, p.Moved), quiet: upkeep.Due(p) || upkeep.WantsMerge(p) && stance == pulls.Ready,
	}
	if e.Kind, e.Step = adviceOn(p, stance); e.Kind == "" {
		return e, false
	}
	if p.Check.Trouble.Broken() {
		e.Job = p.Check.Job
	}
	// A base that moves makes a ready one stale and ready again, and that is no news.
	if stance == pulls.Stale {
		stance = pulls.Ready
	}
	e.ID = idOf("%s %s %s", p.URL, stance, p.Seen.HeadCommit)
	switch {
	case keeper.ID == "":
	case !keeper.State.Ended():
		e.Job, e.Step = keeper.ID, Step{"mm is checking it; follow that with: mm-submit wait " + keeper.ID, Follow}
	case keeper.State != queue.Failed && keeper.State != queue.Cancelled:
	case keeper.ID != p.Check.Job && keeper.Created.After(p.Check.Time): // no other is submitted until something changes
		if e.Job, e.Step, e.quiet = keeper.ID, fixAndRetry(keeper.ID), false; !p.Check.Trouble.Broken() {
			e.ID, e.Kind = idOf("%s unchecked %s", p.URL, p.Seen.HeadCommit), Failure
			e.Cause = "mm could not check it again: " + cmp.Or(report.Why(keeper), "its job was cancelled.")
		}
	}
	return e, true
}

// adviceOn returns no kind for a pull request that needs nobody.
func adviceOn(p pulls.Pull, stance pulls.Stance) (Kind, Step) {
	fix := Step{"Fix it on its branch, or have mm try again with: mm-submit retry " + p.Check.Job, Retry}
	merge, recheck := Step{Next: "Merge it on the forge."}, Step{Next: "Have it checked again by a running mm-worker."}
	if p.Batch != "" {
		command := fmt.Sprintf("mm-submit batch merge %s %s", p.Batch, batch.ShortName(p.Repo))
		merge, recheck = Step{"Merge it with: " + command, Merge}, Step{"Check it again, and merge it if it is green, with: " + command, Merge}
	}
	if upkeep.Due(p) {
		fix = recheck
	}
	switch stance {
	case pulls.Stance(pulls.Conflict):
		return Conflict, fix
	case pulls.Stance(pulls.RedCI):
		return RedCI, fix
	case pulls.Stance(pulls.Red):
		return Failure, fix
	case pulls.Stance(pulls.Unchecked):
		return Failure, fixAndRetry(p.Check.Job)
	case pulls.Stance(pulls.Doubt):
		return Review, Step{Next: "Review it on the forge, and merge or close it there."}
	case pulls.ChangesRequested:
		return Review, Step{Next: "Make the changes, or ask mm for them in a comment that starts with /mm."}
	case pulls.Draft:
		return Review, Step{Next: "Review it on the forge, and mark it as ready."}
	case pulls.Blocked:
		return Review, Step{"See to that first. " + merge.Next, merge.Action}
	case pulls.Stale:
		return Stale, recheck
	case pulls.Ready:
		return Ready, merge
	}
	return "", Step{}
}
