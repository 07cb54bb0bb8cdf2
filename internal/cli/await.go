package cli

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/mm/internal/store/joblog"
	"example.com/mm/queue"
	"example.com/mm/worker"
)

// Await returns a job once it has ended or is waiting, passing its log to see
// on the way. Given a way to get a worker, it runs that one job itself whenever
// no running worker is there to do it. If ctx ends while it does, the job goes
// back to the queue.
func Await(ctx context.Context, q *queue.Queue, id string, own func() (*worker.Worker, error), see func(joblog.Entry) error) (job queue.Job, err error) {
	group, ctx := errgroup.WithContext(ctx)
	followed := make(chan struct{})
	group.Go(func() (err error) {
		defer close(followed)
		job, err = q.Follow(ctx, id, func(data []byte) error {
			entry, err := joblog.Decode(data)
			if err != nil {
				return err
			}
			return see(entry)
		})
		return err
	})
	if own != nil {
		group.Go(func() error {
			for {
				if err := runIfLeft(ctx, q, id, own); err != nil {
					return err
				}
				select {
				case <-followed:
					return nil
				case <-time.After(time.Second):
				}
			}
		})
	}
	err = group.Wait()
	return job, err
}

func runIfLeft(ctx context.Context, q *queue.Queue, id string, own func() (*worker.Worker, error)) error {
	job, err := q.Get(ctx, id)
	if err != nil || job.State.Ended() || job.State == queue.Waiting {
		return err
	}
	if taker, err := q.WorkerFor(ctx, job.Spec); err != nil || taker != nil {
		return err
	}
	w, err := own()
	if err != nil {
		return err
	}
	if err := w.Run(ctx, q, id); !errors.Is(err, queue.ErrNotFree) {
		return err
	}
	return nil
}
