package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Sweep queues again each unfinished job that has no message, and returns their
// ids. It also fails the jobs that were put off, can wait no longer, and have no
// worker to tell them so, and brings the index up to date. Any number of
// processes may sweep at once.
func (q *Queue) Sweep(ctx context.Context) (woken []string, err error) {
	var (
		suspects []string
		problems []error // none must keep the other jobs from their sweep
	)
	if err := q.withIndex(ctx, func(x *index) (err error) {
		if problems = x.unread; x.applied+len(x.unread) > 0 {
			if err := x.save(ctx); !errors.Is(err, errStale) {
				problems = append(problems, err)
			}
		}
		suspects, err = x.suspects(ctx)
		return err
	}); err != nil {
		return nil, err
	}
	for _, id := range suspects {
		r, _, err := q.read(ctx, id)
		switch {
		case r.overdue():
			err = q.giveUp(ctx, r.Job)
		case r.needsWorker():
			var lost bool
			if lost, err = q.wakeIfLost(ctx, r.Job); lost {
				woken = append(woken, id)
			}
		}
		if errors.Is(err, ErrUnreachable) || ctx.Err() != nil {
			return woken, cmp.Or(err, context.Cause(ctx))
		} else if !errors.Is(err, ErrNotFound) {
			problems = append(problems, err)
		}
	}
	return woken, errors.Join(problems...)
}

// suspects returns the jobs that need a worker, and have no message or are overdue.
func (x *index) suspects(ctx context.Context) (ids []string, err error) {
	pages := slices.DeleteFunc(slices.Clone(x.Pages), func(p *page) bool { return !p.has(Queued, Running) })
	if len(pages) == 0 {
		return nil, nil
	}
	messages, err := x.q.work.Subjects(ctx, workSubject+">")
	if err != nil {
		return nil, err
	}
	hasMessage, now := make(map[string]bool, len(messages)), time.Now().UnixNano()
	for _, subject := range messages {
		hasMessage[subject[strings.LastIndexByte(subject, '.')+1:]] = true
	}
	err = x.eachRow(ctx, pages, func(r row) {
		if (r.State == Queued || r.State == Running) && (!hasMessage[r.ID] || r.GiveUp != 0 && now > r.GiveUp) {
			ids = append(ids, r.ID)
		}
	})
	return ids, err
}

func (r *record) needsWorker() bool { return r.Job.State == Queued || r.Job.State == Running }

func (r *record) overdue() bool {
	return r.Job.State == Queued && r.Delay != nil && time.Now().After(r.Delay.GiveUp)
}

// wakeIfLost looks again, since the job may be newer than the list of messages.
func (q *Queue) wakeIfLost(ctx context.Context, job Job) (lost bool, err error) {
	if msg, err := q.work.Last(ctx, job.Spec.lane().subject(job.ID)); msg != nil || err != nil {
		return false, err
	}
	return true, q.wake(ctx, job)
}

// giveUp fails an overdue job, unless a worker can yet come to it.
func (q *Queue) giveUp(ctx context.Context, job Job) error {
	w, err := q.WorkerFor(ctx, job.Spec)
	if err != nil {
		return err
	}
	if w != nil && w.Ready {
		_, err := q.wakeIfLost(ctx, job)
		return err
	}
	_, err = q.change(ctx, job.ID, func(r *record) error {
		if !r.overdue() {
			return ErrNotFree
		}
		r.Job.Detail = fmt.Sprintf("gave up at its maxWait, with no worker ready, after %s", r.Job.Detail)
		r.Job.State, r.Job.Reason, r.Delay = Failed, r.Delay.Reason, nil
		return nil
	})
	if errors.Is(err, ErrNotFree) {
		return nil
	}
	return err
}
