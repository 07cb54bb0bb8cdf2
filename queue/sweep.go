package queue

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// idleLooks is how many overdue jobs one sweep reads only to find that they may
// go on waiting. A long backlog is overdue as a whole, and only waits its turn.
const idleLooks = 100

// Sweep queues again each unfinished job that has no message, and returns their
// ids. It also fails the jobs that can wait no longer, and have no
// worker to come to them, and brings the index up to date. Any number of
// processes may sweep at once.
func (q *Queue) Sweep(ctx context.Context) (woken []string, err error) {
	var (
		lost, overdue []string
		problems      []error // none must keep the other jobs from their sweep
	)
	if err := q.withIndex(ctx, func(x *index) (err error) {
		problems = x.unread
		if x.applied+len(x.unread) > 0 {
			if err := x.save(ctx); !errors.Is(err, errStale) {
				problems = append(problems, err)
			}
		}
		lost, overdue, err = x.suspects(ctx)
		return err
	}); err != nil {
		return nil, err
	}
	if len(lost)+len(overdue) > 0 {
		if _, err := q.readFleet(ctx); err != nil {
			return nil, err
		}
	}
	rand.Shuffle(len(overdue), func(i, k int) { overdue[i], overdue[k] = overdue[k], overdue[i] })
	idle := 0
	for i, id := range slices.Concat(lost, overdue) {
		ended, woke, err := q.sweepJob(ctx, id)
		if woke {
			woken = append(woken, id)
		}
		if errors.Is(err, ErrUnreachable) || ctx.Err() != nil {
			return woken, cmp.Or(err, context.Cause(ctx))
		} else if !errors.Is(err, ErrNotFound) {
			problems = append(problems, err)
		}
		if i >= len(lost) && !ended {
			idle++
		}
		if idle == idleLooks {
			break
		}
	}
	return woken, errors.Join(problems...)
}

func (q *Queue) sweepJob(ctx context.Context, id string) (ended, woke bool, err error) {
	r, err := q.read(ctx, id)
	if err == nil && r.overdue() {
		err = q.explain(ctx, &r)
	}
	if err == nil && r.needsWorker() {
		woke, err = q.wakeIfLost(ctx, r.Job)
	}
	return r.Job.State.Ended(), woke, err
}

// suspects returns the jobs that need a worker and have no message, and the others that are overdue.
func (x *index) suspects(ctx context.Context) (lost, overdue []string, err error) {
	pages := slices.DeleteFunc(slices.Clone(x.Pages), func(p *page) bool { return !p.has(Queued, Running) && p.OpenParts == 0 })
	if len(pages) == 0 {
		return nil, nil, nil
	}
	messages, err := x.q.work.Subjects(ctx, workSubject+">")
	if err != nil {
		return nil, nil, err
	}
	hasMessage, now := make(map[string]bool, len(messages)), time.Now().UnixNano()
	for _, subject := range messages {
		hasMessage[subject[strings.LastIndexByte(subject, '.')+1:]] = true
	}
	err = x.eachRow(ctx, pages, func(r row) {
		switch {
		case r.State != Queued && r.State != Running:
		case !hasMessage[r.ID]:
			lost = append(lost, r.ID)
		case r.GiveUp != 0 && now > r.GiveUp:
			overdue = append(overdue, r.ID)
		}
	})
	return lost, overdue, err
}

func (r *record) needsWorker() bool { return r.Job.State == Queued || r.Job.State == Running }

// wakeIfLost looks again, since the job may be newer than the list of messages.
func (q *Queue) wakeIfLost(ctx context.Context, job Job) (lost bool, err error) {
	if msg, err := q.work.Last(ctx, job.Spec.lane().subject(job.ID)); msg != nil || err != nil {
		return false, err
	}
	return true, q.wake(ctx, job)
}
