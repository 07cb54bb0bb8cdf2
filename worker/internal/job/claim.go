package job

import (
	"cmp"
	"context"
	"errors"
	"time"

	"example.com/mm/internal/store/streams"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
	"example.com/mm/worker/internal/host"
)

// Run runs a claimed job and ends the claim. A job that fails is no error here.
func Run(ctx context.Context, h *host.Host, q *queue.Queue, claim *queue.Claim) error {
	held, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(claim.Context(), func() { cancel(context.Cause(claim.Context())) })()

	a := attempt.New(h, q, claim)
	defer a.Close()
	h.Busy.Add(1)
	defer h.Busy.Add(-1)
	j := &job{Attempt: a, record: a.Claimed()}
	j.Logger.Info().Str("repo", j.Redact(j.Spec.Repo)).Int("attempt", j.record.Attempts).Msg("claimed")
	delay, err := j.attempt(held)
	if errors.Is(err, errDeclined) {
		return nil
	}
	if errors.Is(err, errDivided) {
		if err = j.lastWrite(ctx, claim.AwaitParts); err == nil {
			return nil
		}
	} else if err != nil {
		err = cmp.Or(context.Cause(held), err)
	} else if err = j.store(ctx, delay); err == nil {
		return nil
	}
	released := j.lastWrite(ctx, claim.Release)
	switch {
	case errors.Is(released, queue.ErrLost):
		j.Logger.Info().Msg(queue.ErrLost.Error())
		return nil
	case released != nil:
		j.Logger.Warn().Err(released).Msg("could not hand the job back; it goes on when its lease ends")
	default:
		j.Logger.Info().AnErr("cause", err).Msg("handed back")
	}
	return errors.Join(err, released)
}

// attempt runs the job as far as it goes. With no error, either the record's state is final, or the job is to be deferred.
func (j *job) attempt(ctx context.Context) (*queue.Delay, error) {
	if err := j.awaitRoom(ctx); err != nil {
		return nil, err
	}
	err := j.run(ctx)
	if skip, ok := errors.AsType[attempt.Skip](err); ok {
		r := &j.record
		r.State, r.Skipped, r.Detail = queue.Succeeded, skip.Kind, j.detail(skip.Why)
		r.Standing, r.Verdict, r.Evidence, r.Files = nil, "", nil, nil
		return nil, nil
	}
	switch {
	case errors.Is(err, errPublished):
		return nil, nil
	case err == nil || errors.Is(err, errDivided) || ctx.Err() != nil || attempt.FromQueue(err):
		return nil, err
	}
	return j.settle(ctx, err)
}

// detail makes a text fit for the record's Detail.
func (j *job) detail(text string) string { return safetext.Line(j.Redact(text), 1000) }

// store ends the claim with the record: deferred if there is a delay, and else for good.
func (j *job) store(ctx context.Context, delay *queue.Delay) error {
	r := j.record
	if delay != nil {
		err := j.lastWrite(ctx, func(ctx context.Context) error { return j.Claim.PutOff(ctx, r, *delay) })
		if err == nil {
			j.Host.Metrics.PutOff(delay.Reason)
			j.Logger.Info().Time("until", delay.Until).Str("detail", r.Detail).Msg("deferred")
		}
		return err
	}
	err := j.lastWrite(ctx, func(ctx context.Context) error { return j.Claim.Finish(ctx, r) })
	if err == nil {
		if r.Spec.Part == nil {
			j.Host.Metrics.Finished(r)
		}
		j.Logger.Info().Str("state", string(r.State)).Str("verdict", string(r.Verdict)).
			Str("reason", string(r.Reason)).Str("detail", r.Detail).Msg("done")
	}
	return err
}

// lastWrite makes a claim's last write, without which the job would lose an attempt.
// A serving worker outlasts any outage of NATS for it, and one that is stopping, an election.
func (j *job) lastWrite(ctx context.Context, write func(context.Context) error) error {
	last, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(10*time.Second, func() { cancel(queue.ErrUnreachable) }) })()
	for {
		err := write(last)
		if !errors.Is(err, queue.ErrUnreachable) || j.Host.Local || streams.Pause(ctx, time.Second) != nil {
			return err
		}
	}
}

// RunsAlone reports whether a claim is its job's last attempt. A job that kills
// its worker takes its neighbours with it, and they must not spend that one.
func RunsAlone(h *host.Host, claim *queue.Claim) bool {
	attempts := claim.Job().Attempts
	return !h.Local && attempts > 1 && attempts == h.Settings.Limits.Attempts && !claim.IsSealed()
}

// awaitRoom holds back a job that runs alone until the worker's others have left.
func (j *job) awaitRoom(ctx context.Context) error {
	crowded := func() bool {
		jobs, _ := j.Host.Status.Now()
		return len(jobs) > 1
	}
	if !RunsAlone(j.Host, j.Claim) || !crowded() {
		return nil
	}
	if err := j.Claim.StandBy(ctx, true); err != nil {
		return err
	}
	j.Logger.Info().Msg("standing by")
	for crowded() {
		if err := streams.Pause(ctx, j.Host.Settings.Lease/30); err != nil {
			return err
		}
	}
	return j.Claim.StandBy(ctx, false)
}
