package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/mm/internal/jet"
	"example.com/mm/internal/shared"
)

// sweepMark is the key of the revision up to which every record needs no
// worker. A record that comes to need one is written again, past the mark, so
// a sweep never reads the jobs of long ago.
const sweepMark = "turn.swept"

// Sweep queues again each unfinished job that has no message, and returns their
// ids. It also fails the jobs that were put off, can wait no longer, and have no
// worker to tell them so. Any number of processes may sweep at once.
func (q *Queue) Sweep(ctx context.Context) (woken []string, err error) {
	mark, _, err := shared.Get[uint64](ctx, q.shared, sweepMark)
	if err != nil {
		return nil, err
	}
	messages, err := q.work.Subjects(ctx, workSubject+">")
	if err != nil {
		return nil, err
	}
	var unread []error
	next, settled := mark, true
	err = q.scan(ctx, mark, func(entry jet.Entry, id string) error {
		r, err := q.decode(ctx, id, entry.Value)
		if settled = settled && err == nil && !r.needsWorker(); settled {
			next = entry.Revision
		}
		switch _, hasMessage := slices.BinarySearch(messages, r.Job.Spec.lane().subject(id)); {
		case err != nil:
			unread = append(unread, err) // it must not keep the jobs after it from their sweep
		case r.overdue():
			return q.giveUp(ctx, r.Job)
		case r.needsWorker() && !hasMessage:
			lost, err := q.wakeIfLost(ctx, r.Job)
			if lost {
				woken = append(woken, id)
			}
			return err
		}
		return nil
	})
	if err == nil && next > mark {
		_, err = shared.Change(ctx, q.shared, sweepMark, func(mark *uint64) error {
			*mark = max(*mark, next)
			return nil
		})
	}
	return woken, errors.Join(append(unread, err)...)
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

// Expire deletes the jobs that ended before a time, with their logs, blobs and
// keys, and returns how many there were.
func (q *Queue) Expire(ctx context.Context, before time.Time) (deleted int, err error) {
	// An ended job is never written again, so they come in the order of their ends.
	err = q.scan(ctx, 0, func(entry jet.Entry, id string) error {
		if !entry.Time.Before(before) {
			return jet.ErrEnough
		}
		r, err := q.decode(ctx, id, entry.Value)
		if errors.Is(err, ErrUnreachable) {
			return err
		}
		if err != nil || !r.Job.State.Ended() {
			return nil // what this mm cannot read may be unfinished
		}
		deleted++
		return q.erase(ctx, r)
	})
	return deleted, err
}

// erase keeps the record until the log is gone, so that the next Expire finishes
// what a crash cuts short. The blobs go last, since the record may lie in one.
func (q *Queue) erase(ctx context.Context, r record) error {
	id := r.Job.ID
	if r.Key != "" {
		if err := q.unbind(ctx, r.Key, id); err != nil {
			return err
		}
	}
	if err := q.log.Purge(ctx, logSubject+id); err != nil {
		return err
	}
	if err := q.records.Delete(ctx, recordPrefix+id); err != nil {
		return err
	}
	return q.blobs.Purge(ctx, blobSubject+id+".>")
}
