package submit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/store/streams"
	"example.com/mm/queue"
)

// strandedAfter is how long a person is kept waiting for an mm-worker on their own machine that is not ready.
const strandedAfter = 45 * time.Second

// listener is told of a job that is queued.
type listener struct {
	// wait gets the job, or the next of its parts, whenever that waits for something else.
	wait func(queue.Job)
	// parts gets the job at each look, while it waits for its parts.
	parts func(queue.Job)
}

// whileQueued returns a context for following a job, during which it reports
// each thing that the job waits for. The context ends early, with the cause, if the job is stranded.
func (c *client) whileQueued(ctx context.Context, id string, tell listener) (_ context.Context, stop func()) {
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

func (c *client) watchWaits(ctx context.Context, id string, tell listener) error {
	var told queue.Wait
	// Most jobs have been taken by the first look.
	for since := time.Now(); streams.Pause(ctx, time.Second) == nil; {
		job, err := c.queue.Get(ctx, id) // the wait itself reports an outage of the queue
		if err == nil && awaitsParts(job) {
			tell.parts(job)
			job = c.heldUp(ctx, job)
		}
		if err != nil || job.WaitsFor == nil || c.isMine(*job.WaitsFor) {
			since = time.Now()
			continue
		}
		if *job.WaitsFor != told {
			told = *job.WaitsFor
			tell.wait(job)
		}
		if !c.stuck(ctx, job) {
			since = time.Now()
		} else if time.Since(since) >= strandedAfter {
			return fmt.Errorf("%w: it waits for %s", cli.ErrStranded, told.Detail)
		}
	}
	return nil
}

func awaitsParts(job queue.Job) bool {
	return job.WaitsFor != nil && job.WaitsFor.Kind == queue.WaitParts
}

// heldUp returns the next of a job's parts, if that waits for more than its turn; else the zero Job.
func (c *client) heldUp(ctx context.Context, whole queue.Job) queue.Job {
	first := func(state queue.State) int {
		return slices.IndexFunc(whole.Parts, func(part queue.Part) bool { return part.State == state })
	}
	// A part that was put off for an outage is still running as far as its whole job has heard.
	next := first(queue.Running)
	if next < 0 {
		next = first(queue.Queued)
	}
	if next < 0 {
		return queue.Job{}
	}
	part, err := c.queue.Get(ctx, whole.Parts[next].Job)
	if err != nil || part.WaitsFor == nil || part.WaitsFor.Kind == queue.WaitWorker {
		return queue.Job{}
	}
	return part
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
