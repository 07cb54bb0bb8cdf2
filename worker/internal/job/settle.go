package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/gitops"
	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/gate"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
	"example.com/mm/worker/internal/host"
	"example.com/mm/worker/internal/publish"
	"example.com/mm/worker/internal/work"
	"example.com/mm/worker/internal/workspace"
)

var (
	// lasting are the failures that the same work on the same commit would only pay for again.
	lasting = []queue.Reason{queue.ReasonChecks, queue.ReasonNoChange, queue.ReasonBudget, queue.ReasonLoop, queue.ReasonPolicy}
	// cutShort are the failures that leave work which nobody has collected.
	cutShort = []queue.Reason{queue.ReasonBudget, queue.ReasonLoop, queue.ReasonModel, queue.ReasonSetup}
)

// errDeclined ends an attempt whose job has gone back to the queue, for another worker.
var errDeclined = errors.New("the job is left to another worker")

// settle decides what comes of a job that met an error: it is deferred if that
// will pass and there is time, and else it fails. An error means neither could be done.
func (j *job) settle(ctx context.Context, cause error) (*queue.Delay, error) {
	_, explained := errors.AsType[attempt.Failure](cause)
	if j.Host.DiskFull() || errors.Is(cause, syscall.ENOSPC) || !explained && space.Full(cause) {
		defer j.Host.CheckDisk(ctx)
		return nil, j.failForMachine(ctx, "the disk of %s is full (%v); free some space, or set MM_CACHE to a larger disk",
			j.Host.Settings.Env.Cache, cause)
	}
	if j.LostItsCache() {
		return j.startOver(ctx)
	}
	if err := j.decline(ctx, cause); err != nil {
		return nil, err
	}
	o := j.outage(ctx, cause)
	if o == nil {
		return nil, j.fail(ctx, cause)
	}
	now, reason := time.Now(), attempt.ReasonOf(cause)
	left := o.limit - j.Claim.Waited() - now.Sub(j.Progressed())
	for _, event := range j.Log().Events() {
		left -= time.Duration(event.Waited * float64(time.Second))
	}
	if o.wait >= left {
		return nil, j.fail(ctx, attempt.Failf(reason, "gave up, as the job may wait no more than %v in all: %v", o.limit, o.cause))
	}
	j.record.Detail = j.detail("waiting: " + o.cause.Error())
	j.Warn(fmt.Sprintf("%s; the job goes on in %s", j.record.Detail, max(o.wait.Round(time.Second), time.Second)))
	if err := j.keepWork(ctx); err != nil {
		return nil, err
	}
	return &queue.Delay{Since: j.Progressed(), Until: now.Add(o.wait), GiveUp: now.Add(left), Reason: reason, Need: o.need}, nil
}

// fail makes cause the job's end, and keeps what work there is as its patch.
func (j *job) fail(ctx context.Context, cause error) error {
	if f, ok := errors.AsType[attempt.Failure](cause); ok {
		cause = f // its own words say it all
	}
	reason := attempt.ReasonOf(cause)
	if errors.Is(cause, agentloop.ErrBudget) && j.Spec.Part == nil {
		cause = fmt.Errorf("%w, or go on with: mm-submit retry %s --continue", cause, j.ID)
	}
	j.record.State, j.record.Reason, j.record.Detail = queue.Failed, reason, j.detail(cause.Error())
	if !j.Sealed() && slices.Contains(lasting, reason) {
		j.leaveStanding()
	}
	if err := j.withdraw(ctx); err != nil || !slices.Contains(cutShort, reason) {
		return err
	}
	return j.keepWork(ctx)
}

// failForMachine fails a job that the worker's machine has let down.
func (j *job) failForMachine(ctx context.Context, format string, args ...any) error {
	if j.Sealed() {
		return j.fail(ctx, attempt.Failf(queue.ReasonPublish, format, args...))
	}
	return j.fail(ctx, attempt.Failf(queue.ReasonSetup, format, args...))
}

// keepWork stores the patch of work that was cut short.
func (j *job) keepWork(ctx context.Context) error {
	if j.unsaved == nil || j.Sealed() {
		return nil
	}
	// A command that the budget cut short may have written files; if they cannot be saved, the rest still stands.
	if err := j.unsaved.Save(ctx); attempt.FromQueue(err) {
		return err
	}
	change, err := j.unsaved.Collect(ctx)
	j.describe(change)
	if attempt.FromQueue(err) || ctx.Err() != nil {
		return err
	}
	return nil
}

// startOver puts the job back, to be built again from its log. It does so once, as the job may be what deletes the cache.
func (j *job) startOver(ctx context.Context) (*queue.Delay, error) {
	const warning = "the cache was deleted while the job ran, so the job goes on from its last step"
	j.unsaved = nil // what is left of the workspace is not its work
	if j.Whole().Has(joblog.KindWarning, warning) {
		return nil, j.failForMachine(ctx, "the cache in %s was deleted twice while the job ran; set MM_CACHE to a folder that nothing else clears",
			j.Host.Settings.Env.Cache)
	}
	j.Warn(warning)
	j.record.Detail = "waiting: the cache was deleted"
	now := time.Now()
	return &queue.Delay{Since: now, Until: now.Add(time.Second), GiveUp: now.Add(j.Waits(j.config).Max), Reason: queue.ReasonSetup}, nil
}

// decline leaves to the pool's other workers a job that only this one's settings or toolchains stand in the way of.
// It returns nil if that is not so, or if none is left to try.
func (j *job) decline(ctx context.Context, cause error) error {
	_, lacksModel := errors.AsType[work.NotOffered](cause)
	lacksToolchain := errors.Is(cause, gate.ErrToolchain)
	if !lacksModel && !lacksToolchain && !errors.Is(cause, gitops.ErrNotAllowed) {
		return nil
	}
	suits := func(other queue.Worker) bool {
		offers := slices.ContainsFunc(other.Models, func(name string) bool { return name == cmp.Or(j.Spec.Model, name) })
		return !lacksToolchain && (offers || !lacksModel) && host.AllowList(other.AllowRepos).Check(j.Remote()) == nil
	}
	detail := j.detail(cause.Error())
	// To end the claim ends ctx too.
	declined, err := j.Claim.Decline(context.WithoutCancel(ctx), attempt.ReasonOf(cause), detail, suits)
	if !declined || err != nil {
		return err
	}
	j.Logger.Info().Str("detail", detail).Msg(errDeclined.Error())
	return errDeclined
}

// giveUp fails a job whose workers keep dying. What they left is looked for just once, as that may be what kills them.
func (j *job) giveUp(ctx context.Context, limit int) (err error) {
	attempts := j.record.Attempts
	if !j.Sealed() && attempts == limit+1 && j.record.Base != (queue.Base{}) && j.Spec.Each == "" {
		err = j.salvage(ctx)
	} else if j.Sealed() && attempts == 2*limit+1 {
		err = j.trace(ctx)
	}
	if attempt.FromQueue(err) {
		return err
	}
	return attempt.Failf(queue.ReasonAttempts, "its worker died or froze %d times; see the workers' logs, then retry it", attempts-1)
}

// salvage stores the patch that the job's log holds.
func (j *job) salvage(ctx context.Context) error {
	clone, err := j.Fetch(ctx, j.record.Base)
	if err != nil {
		return err
	}
	change, err := workspace.Salvage(ctx, clone)
	j.describe(change)
	return err
}

// trace looks for a push that the job's last worker made just before it died.
func (j *job) trace(ctx context.Context) error {
	pending, err := publish.Pending(ctx, j.Attempt, j.record)
	if pending == nil {
		return err
	}
	_, delivery, err := publish.Trace(ctx, j.Attempt, *pending)
	j.record = delivery.Record(j.Attempt)
	return err
}
