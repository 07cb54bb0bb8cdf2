package job

import (
	"cmp"
	"context"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/report"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
	"example.com/mm/worker/internal/publish"
)

// repeats reports whether a job on a standing branch would only do again what the last one did.
func repeats(record queue.Job, work string) bool {
	last := record.Spec.Standing
	return last.Work == work && last.Base == record.Base.Commit && record.RetryOf == ""
}

// unlessDone ends a job on a standing branch if the last one did the same work on the same commit.
func (j *job) unlessDone(ctx context.Context, clone attempt.Clone) error {
	standing, last := j.target.Standing, j.Spec.Standing
	if standing == nil || standing.Work != "" || clone.Carries() {
		return nil
	}
	made := ""
	if ran := j.Log().SnapshotAfter(joblog.AfterRun); ran != nil {
		made = ran.Tree
	}
	standing.Work = j.Spec.Work(made)
	switch {
	case !repeats(j.record, standing.Work):
		return nil
	case last.Reason == queue.ReasonPublish:
		pending, err := publish.TakeOver(ctx, j.Attempt, j.record, last.Job)
		if pending == nil {
			return err
		}
		j.record.Delivery = pending.Arrived
		if err != nil {
			return err
		}
		return cmp.Or(j.resume(ctx, *pending), errPublished)
	case last.Reason != "":
		// The next job is told what this one was, and there is no work to keep.
		j.record.Standing, j.target.Standing, j.unsaved = last, nil, nil
		return attempt.Failf(last.Reason, "nothing has changed since job %s failed so; retry it to try again", last.Job)
	}
	return attempt.Skipf(queue.SkipUnchanged, "nothing has changed since job %s", last.Job)
}

// leaveStanding tells the next job on a standing branch that this one's work is done, unless it needs review
// for having changed nothing, and that it left the branch where it was.
func (j *job) leaveStanding() {
	standing := j.target.Standing
	if standing == nil {
		return
	}
	j.record.Standing = standing.After(j.ID, j.record, standing.Tip)
	switch {
	case j.record.State == queue.Failed:
	case verdict.Has(j.record.Findings, verdict.NoChange):
		j.record.Standing.Work = ""
	case standing.Tip != "":
		j.Warn("there is nothing left to change, so " + j.Spec.Head + " is out of date")
	}
}

// ontoBranch returns the commit that a job publishes on its standing branch, given the one that it has on the base.
// It also leaves with the target the comment that is due on the pull request, if any.
func (j *job) ontoBranch(ctx context.Context, clone attempt.Clone, tree, commit string) (_ string, err error) {
	standing, open := j.target.Standing, j.target.Open
	if standing == nil {
		return commit, nil
	}
	why, merged := "The work was done anew, and this takes the place of what was reviewed.", ""
	if standing.Carried = clone.Carries(); standing.Carried {
		if why = "The base had more to change."; open.Record.Check.Job == j.ID {
			why = "It is a repair, for this: " + open.Record.Check.Cause
		}
		if open.Clean() {
			merged = open.Merged
		}
	}
	if standing.Carried || standing.Shared {
		plan := gitops.Plan{Tree: tree, SignOff: j.config.SignOff, Work: clone.Work, JobID: j.ID, Identity: clone.Identity, Time: time.Now()}
		if plan.Message, err = clone.Repo.Message(commit); err == nil {
			commit, err = clone.Repo.CommitOn(ctx, plan, standing.Tip, merged)
		}
	}
	// A follow-up has a comment of its own.
	if err != nil || open == nil || j.Spec.Keeps == queue.KeepFollowing || !standing.Carried && !open.Look.Reviewed {
		return commit, err
	}
	since, err := clone.Files(cmp.Or(open.Merged, clone.BaseTree()), tree)
	standing.Note = new(report.Pushed(j.record, commit, why, since))
	standing.Note.Body = j.Redact(standing.Note.Body)
	return commit, err
}
