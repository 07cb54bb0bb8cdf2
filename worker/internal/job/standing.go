package job

import (
	"cmp"
	"context"

	"example.com/mm/internal/gate/verdict"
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
func (j *job) unlessDone(ctx context.Context) error {
	standing, last := j.target.Standing, j.Spec.Standing
	if standing == nil || standing.Work != "" {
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
		j.Warn("there is nothing left to change, so " + j.Spec.Head + " and any pull request from it are out of date")
	}
}
