package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Wait says what a queued job waits for.
type Wait struct {
	Kind WaitKind `json:"kind"`
	// Detail goes on from the words "It waits for".
	Detail string `json:"detail"`
}

// WaitKind is a kind of thing that a job can wait for.
type WaitKind string

// The kinds of wait.
const (
	// WaitWorker is the job's turn: some worker can take it, once that has room.
	WaitWorker WaitKind = "worker"
	// WaitDelay is the time at which a job that was deferred is tried again.
	WaitDelay WaitKind = "delay"
	// WaitParts is the end of the job's parts.
	WaitParts WaitKind = "parts"
	// WaitPool is any worker in the job's pool.
	WaitPool WaitKind = "pool"
	// WaitReady is a worker that takes jobs.
	WaitReady WaitKind = "ready"
	// WaitModel is a model that is down, or that no worker offers.
	WaitModel WaitKind = "model"
	// WaitForge is credentials that the forge accepts.
	WaitForge WaitKind = "forge"
	// WaitRepo is a worker that allows the repository.
	WaitRepo WaitKind = "repo"
	// WaitToolchain is a worker that has the repository's toolchain.
	WaitToolchain WaitKind = "toolchain"
)

// DefaultMaxWait is the maxWait of a job whose config sets none.
const DefaultMaxWait = 24 * time.Hour

// MaxWait returns the maxWait that the job's own Config sets; 0 if it sets none.
func (s Spec) MaxWait() (most time.Duration) {
	var keys map[string]yaml.Node
	_ = yaml.Unmarshal([]byte(s.Config), &keys) // the worker says what is wrong with a config
	for key, value := range keys {
		if strings.EqualFold(strings.TrimSpace(key), "maxWait") && value.Decode(&most) == nil {
			return max(most, 0)
		}
	}
	return 0
}

// obstacle returns what keeps all the workers from a job, and since when; nil if one can come to it.
func (f fleet) obstacle(r *record) (found *obstacle, since time.Time) {
	spec, d := r.Job.Spec, r.demand()
	note := func(at time.Time) {
		if at.After(since) {
			since = at
		}
	}
	var (
		pools    []string
		hasReady bool
	)
	for _, p := range f.alive {
		pools = append(pools, p.Worker.Pools...)
		if !p.Worker.Serves(spec) {
			continue
		}
		o := p.Worker.obstacle(d)
		if o == nil {
			return nil, time.Time{}
		}
		hasReady = hasReady || p.Worker.Ready
		// What can pass says more than one worker's refusal.
		note(p.Since[o.need])
		if found == nil || found.need == "" {
			found = o
		}
	}
	for _, p := range f.gone {
		if p.Worker.Serves(spec) {
			note(p.Until)
		}
	}
	if !hasReady {
		note(f.lastReady)
	}
	if found != nil {
		return found, since
	}
	why := "no worker is running"
	if len(pools) > 0 {
		why = "the running workers serve only " + strings.Join(slices.Compact(slices.Sorted(slices.Values(pools))), ", ")
	}
	return &obstacle{Wait: Wait{WaitPool, fmt.Sprintf("a worker in the pool %s: %s", spec.lane().pool, why)}, reason: ReasonSetup}, since
}

// waitOf returns what a queued job waits for, and what it fails with if it can wait no longer.
func (q *Queue) waitOf(r *record, f fleet) (_ Wait, giveUp Reason) {
	o, since := f.obstacle(r)
	// On the embedded queue, a job with no long-running worker is its submitter's to go on with, at any time.
	own := o != nil && o.Kind == WaitPool && q.embedded != nil && (r.Holder != "" || len(f.alive) == 0)
	switch now := time.Now(); {
	case (o == nil || own) && r.awaitsParts():
		return Wait{WaitParts, r.Parts.progress()}, ""
	case (o == nil || own) && r.Delay != nil && now.Before(r.Delay.Until):
		return Wait{WaitDelay, "its next try: " + strings.TrimPrefix(r.Job.Detail, "waiting: ")}, ""
	case o == nil:
		return Wait{WaitWorker, "a free worker"}, ""
	case own:
		return Wait{WaitPool, o.Detail + "; run it yourself with: mm-submit wait " + r.Job.ID}, ""
	case !r.overdue():
		return o.Wait, ""
	case r.Delay != nil && r.Delay.Need.sameKind(o.need):
		return o.Wait, r.Delay.Reason // the outage that it was deferred for goes on
	case min(now.Sub(since), now.Sub(r.Queued)) < cmp.Or(r.MaxWait, DefaultMaxWait):
		return o.Wait, "" // until then, it was only waiting its turn
	case r.Delay != nil:
		return o.Wait, r.Delay.Reason
	}
	return o.Wait, o.reason
}

// giveUpAt is the soonest that a queued job fails for want of a worker; zero if it never does.
func (r *record) giveUpAt() time.Time {
	switch {
	case r.Job.State != Queued:
	case r.Delay != nil:
		return r.Delay.GiveUp
	case r.MaxWait > 0 && !r.Publishing:
		return cmp.Or(r.Queued, r.Job.Created).Add(r.MaxWait)
	}
	return time.Time{}
}

func (r *record) overdue() bool {
	at := r.giveUpAt()
	return !at.IsZero() && time.Now().After(at)
}

// explain says what a queued job waits for. One that can wait no longer is
// failed here, by whoever looks, since there may be no worker to do it.
func (q *Queue) explain(ctx context.Context, r *record) error {
	if r.Job.State != Queued {
		return nil
	}
	f, err := q.recentFleet(ctx)
	if err != nil {
		return err
	}
	wait, reason := q.waitOf(r, f)
	if reason != "" { // no job fails on old news
		if f, err = q.fleetFor(ctx, r.Job.Spec); err != nil {
			return err
		}
		wait, reason = q.waitOf(r, f)
	}
	if reason != "" && q.embedded.full() == nil {
		ended, err := q.change(ctx, r.Job.ID, func(now *record) error {
			if now.Write != r.Write {
				return ErrNotFree
			}
			detail := "gave up at its maxWait, waiting for " + wait.Detail
			if now.Job.Detail != "" && !strings.HasSuffix(detail, strings.TrimPrefix(now.Job.Detail, "waiting: ")) {
				detail += "; before that it was " + now.Job.Detail
			}
			now.Job.State, now.Job.Reason, now.Job.Detail, now.Delay = Failed, reason, detail, nil
			return nil
		})
		if err != nil && !errors.Is(err, ErrNotFree) {
			return err
		}
		*r = ended
	}
	if r.Job.State == Queued {
		r.Job.WaitsFor, r.Job.Deferred = &wait, r.Delay != nil && !r.awaitsParts()
	}
	return nil
}
