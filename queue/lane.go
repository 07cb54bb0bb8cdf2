package queue

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/mm/internal/text/lazy"
)

// lane is the line of one pool's jobs of one priority. JetStream delivers in
// order, so each has a consumer of its own.
type lane struct {
	pool     string
	priority Priority
}

// consumer is a lane's, with the lease that it was set up for.
type consumer struct {
	jetstream.Consumer
	lease time.Duration
}

var poolName = lazy.Regexp(`^[a-z0-9][a-z0-9-]{0,31}$`)

// CheckPool says, as an ErrRefused, why a pool cannot have this name.
func CheckPool(name string) error {
	if !poolName().MatchString(name) {
		return refuse("a pool cannot be named %.40q; use up to 32 small letters, digits and hyphens", name)
	}
	return nil
}

func (s Spec) lane() lane {
	return lane{cmp.Or(s.Pool, DefaultPool), cmp.Or(s.Priority, PriorityNormal)}
}

func (l lane) subject(id string) string {
	return workSubject + l.pool + "." + string(l.priority) + "." + id
}

// wake tells the workers to look at a job. A second message for one job is harmless.
func (q *Queue) wake(ctx context.Context, job Job) error {
	_, err := q.work.Publish(ctx, nats.NewMsg(job.Spec.lane().subject(job.ID)))
	return err
}

// dropMessages clears the work queue of a job that has ended. If that fails,
// the next worker to get such a message drops it.
func (q *Queue) dropMessages(ctx context.Context, job Job) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = q.work.Purge(ctx, job.Spec.lane().subject(job.ID))
}

// lanesOf returns the pools' lanes in the order to ask them: the normal ones
// first, and the pools by turns.
func (q *Queue) lanesOf(pools []string) (lanes []lane) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.turn++
	for _, priority := range []Priority{PriorityNormal, PriorityLow} {
		for i := range pools {
			lanes = append(lanes, lane{pools[(q.turn+i)%len(pools)], priority})
		}
	}
	return lanes
}

// pull returns a lane's next message, or nil if it has none.
func (q *Queue) pull(ctx context.Context, l lane, lease time.Duration) (msg jetstream.Msg, err error) {
	err = q.conn.Try(ctx, func(ctx context.Context) error {
		from, err := q.consumer(ctx, l, lease)
		if err != nil {
			return err
		}
		batch, err := from.FetchNoWait(1)
		if err == nil {
			msg, err = <-batch.Messages(), batch.Error()
		}
		if msg != nil || err == nil {
			return nil
		}
		// An operator may have deleted it.
		q.mu.Lock()
		defer q.mu.Unlock()
		delete(q.lanes, l)
		return errors.Join(err, nats.ErrNoResponders)
	})
	return msg, err
}

func (q *Queue) consumer(ctx context.Context, l lane, lease time.Duration) (_ jetstream.Consumer, err error) {
	q.mu.Lock()
	known := q.lanes[l]
	q.mu.Unlock()
	if known.lease == lease {
		return known, nil
	}
	// Attempts are counted in the record, so deliveries stay unlimited.
	known.Consumer, err = q.work.Raw.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: l.pool + "_" + string(l.priority), FilterSubject: l.subject("*"),
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: lease, MaxAckPending: -1,
	})
	if err != nil {
		return nil, err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lanes[l] = consumer{known.Consumer, lease}
	return known, nil
}

// Backlog is the work in one pool, of one priority.
type Backlog struct {
	Pool     string
	Priority Priority
	// Depth counts the jobs that no worker has taken yet, and Oldest is when the first of them came.
	Depth  int
	Oldest time.Time
	// Taken counts those that are running, or were handed back, deferred or passed over.
	Taken int
}

// Backlogs describes each pool that has ever had a worker. A cancelled job
// counts until a worker comes to it.
func (q *Queue) Backlogs(ctx context.Context) ([]Backlog, error) {
	var consumers []*jetstream.ConsumerInfo
	if err := q.conn.Try(ctx, func(ctx context.Context) error {
		consumers = nil
		list := q.work.Raw.ListConsumers(ctx)
		for info := range list.Info() {
			consumers = append(consumers, info)
		}
		return list.Err()
	}); err != nil {
		return nil, err
	}
	var backlogs []Backlog
	for _, info := range consumers {
		pool, priority, _ := strings.Cut(info.Name, "_")
		backlog := Backlog{Pool: pool, Priority: Priority(priority), Depth: int(info.NumPending), Taken: info.NumAckPending}
		first, err := q.work.Next(ctx, info.Config.FilterSubject, info.Delivered.Stream)
		if err != nil {
			return nil, err
		}
		if first != nil {
			backlog.Oldest = first.Time
		}
		backlogs = append(backlogs, backlog)
	}
	return backlogs, nil
}

// wakeOrLeave wakes a worker for a job that is stored. If NATS fails just then,
// the sweep will, so the caller must not be told that nothing was queued.
func (q *Queue) wakeOrLeave(ctx context.Context, job Job) error {
	if err := q.wake(ctx, job); !errors.Is(err, ErrUnreachable) {
		return err
	}
	return nil
}
