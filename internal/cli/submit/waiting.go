package submit

import (
	"context"
	"fmt"
	"time"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/store/streams"
	"example.com/mm/queue"
)

// strandedAfter is how long a person is kept waiting for an mm-worker on their own machine that is not ready.
const strandedAfter = 45 * time.Second

// whileQueued returns a context for following a job, during which it reports
// each thing that the job waits for. The context ends early, with the cause, if the job is stranded.
func (c *client) whileQueued(ctx context.Context, id string, tell func(queue.Job)) (_ context.Context, stop func()) {
	ctx, end := context.WithCancelCause(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		end(c.watchWaits(ctx, id, tell))
	}()
	return ctx, func() {
		end(nil)
		<-done
	}
}

func (c *client) watchWaits(ctx context.Context, id string, tell func(queue.Job)) error {
	var told queue.Wait
	// Most jobs have been taken by the first look.
	for since := time.Now(); streams.Pause(ctx, time.Second) == nil; {
		job, err := c.queue.Get(ctx, id) // the wait itself reports an outage of the queue
		if err != nil || job.WaitsFor == nil || c.isMine(*job.WaitsFor) {
			since = time.Now()
			continue
		}
		if *job.WaitsFor != told {
			told = *job.WaitsFor
			tell(job)
		}
		if !c.stuck(ctx, job) {
			since = time.Now()
		} else if time.Since(since) >= strandedAfter {
			return fmt.Errorf("%w: it waits for %s", cli.ErrStranded, told.Detail)
		}
	}
	return nil
}

// isMine reports whether a job only waits for this process to run it.
func (c *client) isMine(wait queue.Wait) bool {
	return wait.Kind == queue.WaitPool && c.embedded
}

// stuck reports whether a job on the embedded queue, whose submitter has not said how long to wait, has only an idle worker that cannot take it.
func (c *client) stuck(ctx context.Context, job queue.Job) bool {
	if kind := job.WaitsFor.Kind; !c.embedded || job.Spec.MaxWait() > 0 || kind == queue.WaitWorker || kind == queue.WaitDelay {
		return false
	}
	taker, _ := c.queue.WorkerFor(ctx, job.Spec)
	return taker != nil && len(taker.Jobs) == 0
}
