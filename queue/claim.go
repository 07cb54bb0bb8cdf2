package queue

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// ErrLost means that a claim is over: its job was cancelled, or its lease ran
// out and another worker took the job. Nothing can be written through it.
var ErrLost = errors.New("the job was cancelled or taken by another worker")

// Claim is one worker's right to run one job. Each write through it is fenced.
// It must end with Finish, Release, Decline or PutOff.
type Claim struct {
	q      *Queue
	id     string
	holder string
	lease  time.Duration
	msg    jetstream.Msg // nil when the job was claimed by its id
	member *Member       // nil unless one took it
	taken  record

	held      context.Context
	lose      context.CancelCauseFunc
	heartbeat sync.WaitGroup
	// until is the end of the lease as last stored, in Unix nanoseconds.
	until atomic.Int64

	log logWriter
}

// Job returns the job as it was when claimed.
func (c *Claim) Job() Job { return c.taken.Job }

// Context ends, with the cause ErrLost, as soon as the claim is lost.
func (c *Claim) Context() context.Context { return c.held }

// Reply returns the last answer that the job was given, and how many it has had.
func (c *Claim) Reply() (text string, count int) { return c.taken.Reply, c.taken.Replies }

func (c *Claim) start(ctx context.Context) error {
	news, stop, err := c.q.conn.Listen(bucketNews + recordKey(c.id))
	if err != nil {
		return err
	}
	c.until.Store(c.taken.Until.UnixNano())
	c.log.turn, c.log.noted = make(chan struct{}, 1), make(chan struct{}, 1)
	c.held, c.lose = context.WithCancelCause(context.WithoutCancel(ctx))
	c.heartbeat.Go(func() {
		defer stop()
		c.beat(news)
	})
	c.heartbeat.Go(c.storeNotes)
	return nil
}

// beat renews the lease, and watches for a cancel. An outage loses no claim:
// only the record can say that someone else has the job.
func (c *Claim) beat(news <-chan struct{}) {
	tick := time.NewTicker(c.lease / 3)
	defer tick.Stop()
	for {
		select {
		case <-c.held.Done():
			return
		case <-tick.C:
			if c.Confirm(c.held) == nil && c.msg != nil {
				_ = c.msg.InProgress() // if lost, whoever gets the message finds the lease alive
			}
		case <-news:
			if r, err := c.q.read(c.held, c.id); err == nil && !c.holds(&r) {
				c.lose(ErrLost)
			}
		}
	}
}

func (c *Claim) holds(r *record) bool { return r.Job.State == Running && r.Holder == c.holder }

// write changes the record and renews the lease, if this claim still holds the job.
func (c *Claim) write(ctx context.Context, edit func(*record)) error {
	stored, err := c.q.change(ctx, c.id, func(r *record) error {
		if !c.holds(r) {
			c.lose(ErrLost)
			return ErrLost
		}
		r.Until = time.Now().Add(c.lease)
		edit(r)
		return nil
	})
	if err == nil {
		c.until.Store(stored.Until.UnixNano())
	}
	return err
}

// Confirm makes sure that the claim holds the job, and will for a lease from now.
// It comes just before an act that the queue cannot fence.
func (c *Claim) Confirm(ctx context.Context) error { return c.write(ctx, func(*record) {}) }

// Put stores a value with the job, and returns the name that Queue.Blob takes.
func (c *Claim) Put(ctx context.Context, data []byte) (string, error) {
	return c.q.putBlob(ctx, c.id, data)
}

// Update stores the job's progress. The job stays running.
func (c *Claim) Update(ctx context.Context, job Job) error {
	return c.write(ctx, func(r *record) { r.set(job, Running) })
}

// SetPatch stores the job's change, for Queue.Patch. An empty one means no change.
func (c *Claim) SetPatch(ctx context.Context, patch []byte) error {
	if len(patch) == 0 {
		return c.write(ctx, func(r *record) { r.Patch = "" })
	}
	return c.attach(ctx, patch, func(r *record, name string) { r.Patch = name })
}

// Seal fixes what the job will publish. A worker that takes it over
// finds the same plan in Queue.Sealed.
func (c *Claim) Seal(ctx context.Context, plan []byte) error {
	return c.attach(ctx, plan, func(r *record, name string) { r.Seal = name })
}

// SetResult stores a value for other jobs to build on, which Queue.Result returns.
func (c *Claim) SetResult(ctx context.Context, result []byte) error {
	return c.attach(ctx, result, func(r *record, name string) { r.Result = name })
}

// attach stores a blob, and then its name in the record.
func (c *Claim) attach(ctx context.Context, data []byte, set func(r *record, name string)) error {
	name, err := c.Put(ctx, data)
	if err != nil {
		return err
	}
	return c.write(ctx, func(r *record) { set(r, name) })
}

// BeginPublishing comes before a push. From then on the job cannot be cancelled.
func (c *Claim) BeginPublishing(ctx context.Context) error {
	return c.write(ctx, func(r *record) { r.Publishing = true })
}

// StandBy says whether the job is only held, and not run. If this process dies
// meanwhile, the job's next claim spends no attempt.
func (c *Claim) StandBy(ctx context.Context, idle bool) error {
	return c.write(ctx, func(r *record) { r.Paused = idle })
}

// IsSealed reports whether an earlier claim sealed the job.
func (c *Claim) IsSealed() bool { return c.taken.Seal != "" }

// Finish stores the job with its last state, which is an end or Waiting, and ends the claim.
func (c *Claim) Finish(ctx context.Context, job Job) error {
	if !job.State.Ended() && job.State != Waiting {
		return refuse("job %s cannot finish as %q; give it one of the four ends, or waiting", c.id, job.State)
	}
	c.wrapUp(ctx)
	err := c.write(ctx, func(r *record) {
		r.set(job, job.State)
		r.Paused = job.State == Waiting
	})
	// The message goes only after the record is safe. If it stays, the next worker drops it.
	switch {
	case err != nil:
	case c.msg != nil:
		_ = c.msg.Ack()
	case job.State.Ended():
		c.q.dropMessages(ctx, c.taken.Job)
	}
	return err
}

// Release hands the job back to the queue, with no attempt spent, and ends the claim.
func (c *Claim) Release(ctx context.Context) error { return c.release(ctx, c.taken.Declined) }

func (c *Claim) release(ctx context.Context, declined []decline) error {
	c.wrapUp(ctx)
	err := c.write(ctx, func(r *record) {
		r.catchUp(c.log.spent)
		r.Job.State, r.Paused, r.Declined = Queued, true, declined
	})
	if err == nil && c.msg != nil {
		_ = c.msg.Nak() // if lost, the message comes back after the lease
	} else if err == nil {
		c.q.offer(c.taken.Job)
	}
	return err
}

// Delay is a wait, for something outside, that a job spends in the queue.
type Delay struct {
	// Since is when the wait began.
	Since time.Time `json:"since"`
	// Until is when a worker may take the job again.
	Until time.Time `json:"until"`
	// If its Need is still down at GiveUp, the job fails with Reason. It does so
	// too, but no sooner, once no worker has been able to come to it for its maxWait.
	GiveUp time.Time `json:"give_up"`
	Reason Reason    `json:"reason"`
	// Need, if set, keeps the job from the workers that have it Down.
	Need Need `json:"need,omitempty"`
}

// PutOff is a Release after which the job rests. It stores the job's progress,
// whose Detail should say what it waits for.
func (c *Claim) PutOff(ctx context.Context, job Job, delay Delay) error {
	c.wrapUp(ctx)
	err := c.write(ctx, func(r *record) {
		r.set(job, Queued)
		r.Paused, r.Delay = true, &delay
	})
	if err == nil && c.msg != nil {
		_ = c.msg.NakWithDelay(time.Until(delay.Until)) // if lost, the message comes back after the lease
	}
	return err
}

// Waited returns the time that the job has spent deferred.
func (c *Claim) Waited() time.Duration { return c.taken.Waited }

// wrapUp comes before a claim's last write, after which the log must not grow.
func (c *Claim) wrapUp(ctx context.Context) {
	_ = c.Append(ctx) // the job's end matters more than its notes
	c.log.closed.Store(true)
	c.stop()
}

func (c *Claim) stop() {
	c.lose(context.Canceled)
	c.heartbeat.Wait()
}

// set takes over what a worker may say about a job. Of the Spec, that is the
// request, its background and the title, so that it can take its secrets out of them.
func (r *record) set(job Job, state State) {
	r.Job.Spec.Request, r.Job.Spec.Title = cmp.Or(job.Spec.Request, r.Job.Spec.Request), cmp.Or(job.Spec.Title, r.Job.Spec.Title)
	r.Job.Spec.Background = cmp.Or(job.Spec.Background, r.Job.Spec.Background)
	job.ID, job.Spec, job.RetryOf, job.Created, job.Attempts = r.Job.ID, r.Job.Spec, r.Job.RetryOf, r.Job.Created, r.Job.Attempts
	job.State = state
	if r.Parts != nil {
		job.Usage, job.UsageByModel = r.Parts.usage(), r.Parts.ByModel
	}
	r.Job = job
}
