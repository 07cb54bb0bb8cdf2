package publish

import (
	"context"
	"errors"

	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/pacer"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
)

// Target is where a job's result will go, as the job found it before any work.
type Target struct {
	// Forge is nil unless the job opens a pull request.
	Forge *forge.Repo
	// Standing is nil unless the job's head is a standing branch.
	Standing *Standing
	// Open is set if that has an open pull request.
	Open *Open
}

func publishes(spec queue.Spec) bool {
	return spec.Deliver != queue.DeliverNone && spec.Expect != queue.ExpectAnswer
}

// Check makes sure that a result could be published as asked, but for what CheckHead tries.
func Check(ctx context.Context, job attempt.Clone) (t Target, err error) {
	spec, empty := job.Spec, job.Base().Commit == ""
	if !publishes(spec) {
		return t, nil
	}
	if spec.Standing != nil && empty {
		// A forge makes the first branch that it is given the default one.
		return t, attempt.Skipf(queue.SkipEmpty, "the repository is empty")
	}
	if t.Forge, err = job.Host.ForgeFor(ctx, spec, forgesOf(job)); err != nil {
		return t, err
	}
	switch {
	case spec.Deliver == queue.DeliverPush && job.Base().Branch == "":
		err = errors.New("the checkout is on no branch to push onto; pass --branch")
	case t.Forge != nil && empty && spec.Deliver == queue.DeliverPR:
		err = errors.New("the repository is empty, so a pull request would have no base; use --deliver push for its first commit")
	case t.Forge != nil && empty:
		t.Forge = nil
		job.Warn("the repository is empty, so the result is a branch with no pull request")
	case t.Forge != nil && spec.Standing != nil: // findPull sees to it
	case t.Forge != nil:
		err = t.Forge.Check(ctx)
	default:
		if repo := job.KnownForge(ctx); repo != nil && job.Remote().IsWeb() {
			err = repo.CheckPush(ctx)
		}
	}
	if err == nil && t.Forge != nil && spec.Uncommitted != nil {
		err = job.Repo.CheckBase(ctx)
	}
	if err != nil || spec.Standing == nil {
		return t, err
	}
	err = job.WithFreshToken(func() (err error) {
		t.Standing, t.Open, err = inspectStanding(ctx, job, t.Forge)
		return err
	})
	return t, err
}

// CheckHead makes sure that the job's branch could be pushed. It logs nothing, so other work may run beside it.
func CheckHead(ctx context.Context, job attempt.Clone) error {
	if !publishes(job.Spec) || job.Spec.Standing != nil {
		return nil
	}
	head := headOf(public(job, job.Claimed()))
	return job.WithFreshToken(func() error { return job.Repo.CheckHead(ctx, head) })
}

// forgesOf returns the worker's forges as one job uses them: paced with the
// fleet, and written to only while the job is still this worker's.
func forgesOf(job attempt.Clone) forge.Config {
	own, paced := job.Host.Forges, pacerOf(job)
	own.Notify, own.Pacer, own.Patience = job.Warn, paced, paced.Patience
	return own
}

func pacerOf(job attempt.Clone) pacer.Pacer {
	paced := job.Host.Pacer(job.Queue, job.Spec.Priority, job.Waits(job.Config).Patience)
	paced.Confirm = job.Claim.Confirm
	return paced
}

// public returns a job's record as it may be shown on the remote.
func public(job attempt.Clone, record queue.Job) queue.Job {
	record.Spec = setup.Shown(job.Spec)
	record.Spec.Run, record.Spec.Each = job.Redact(job.Spec.Run), job.Redact(job.Spec.Each)
	record.Spec.EachCheck = job.Redact(job.Spec.EachCheck)
	return record
}

// destination is where a job's result goes.
func destination(record queue.Job, repo *forge.Repo) queue.Delivery {
	switch {
	case record.Spec.Deliver == queue.DeliverPush && record.State == queue.Succeeded:
		return queue.Delivery{Kind: queue.DeliverPush, Branch: record.Base.Branch}
	case repo != nil:
		return queue.Delivery{Kind: queue.DeliverPR, Branch: headOf(record)}
	}
	return queue.Delivery{Kind: queue.DeliverBranch, Branch: headOf(record)}
}
