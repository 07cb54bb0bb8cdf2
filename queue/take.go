package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// ErrNotFree means that a job cannot be claimed: it has ended, is waiting, or has a live worker.
var ErrNotFree = errors.New("the job is not free to take")

// Claim takes one job by its id. The claim is renewed in the background; if
// this process dies, the job is free again after the lease.
func (q *Queue) Claim(ctx context.Context, id string, lease time.Duration) (*Claim, error) {
	claim, _, err := q.take(ctx, id, lease, nil)
	return claim, err
}

// Next waits for a job and claims it. Call it only with room to run the job:
// nothing is fetched ahead.
func (q *Queue) Next(ctx context.Context, lease time.Duration) (*Claim, error) {
	var consumer jetstream.Consumer
	if err := try(ctx, func(ctx context.Context) (err error) {
		// Attempts are counted in the record, so deliveries stay unlimited.
		consumer, err = q.work.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: workConsumer, AckPolicy: jetstream.AckExplicitPolicy, AckWait: lease, MaxAckPending: -1,
		})
		return err
	}); err != nil {
		return nil, err
	}
	for {
		msg, err := pull(ctx, consumer)
		if err != nil {
			return nil, err
		}
		claim, r, err := q.take(ctx, strings.TrimPrefix(msg.Subject(), workSubject), lease, msg)
		// A lost ack or nak only brings the message back later.
		switch {
		case err == nil:
			return claim, nil
		case errors.Is(err, ErrNotFree) && r.Job.State == Running:
			_ = msg.NakWithDelay(time.Until(r.Until))
		case errors.Is(err, ErrNotFree):
			_ = msg.Ack()
		case errors.Is(err, ErrNotFound):
			// The record is written before its message, so a lagging replica answered.
			_ = msg.NakWithDelay(lease)
		default:
			return nil, err
		}
	}
}

// pull waits for one message, through any outage.
func pull(ctx context.Context, consumer jetstream.Consumer) (jetstream.Msg, error) {
	for {
		// Short pulls, since one that a dead server forgot is only noticed at its end.
		once, cancel := context.WithTimeout(ctx, tryLimit)
		msg, err := consumer.Next(jetstream.FetchContext(once))
		cancel()
		if err == nil {
			return msg, nil
		}
		if ctx.Err() == nil && !passing(err) {
			return nil, err
		}
		if err := pause(ctx, tryPause); err != nil {
			return nil, err
		}
	}
}

// take wins a job's record and then fences its log, by appending an empty
// message: the holder before expects the log to end where it left it, and can
// add nothing more. The log's end is read before the record is won, so a
// claimer that stalls in between cannot fence off its successor.
func (q *Queue) take(ctx context.Context, id string, lease time.Duration, msg jetstream.Msg) (*Claim, record, error) {
	if !validID(id) {
		return nil, record{}, ErrNotFree
	}
	holder := rand.Text()
	for {
		end, err := q.logEnd(ctx, id)
		if err != nil {
			return nil, record{}, err
		}
		r, err := q.change(ctx, id, func(r *record) error { return r.take(holder, lease) })
		if err != nil {
			return nil, r, err
		}
		if end, err = q.appendLog(ctx, id, end, nil); outrun(err) {
			continue
		}
		if err != nil {
			return nil, r, err
		}
		claim := &Claim{q: q, id: id, holder: holder, lease: lease, msg: msg, taken: r, logEnd: end}
		return claim, r, claim.start(ctx)
	}
}

func (r *record) take(holder string, lease time.Duration) error {
	now := time.Now()
	switch {
	case r.Job.State == Running && r.Holder == holder:
	case r.Job.State == Queued && r.Paused:
	case r.Job.State == Queued, r.Job.State == Running && now.After(r.Until):
		r.Job.Attempts++
	default:
		return ErrNotFree
	}
	r.Job.State, r.Holder, r.Until, r.Paused = Running, holder, now.Add(lease), false
	return nil
}

// dropMessages clears the work queue of a job that has ended. If that fails,
// the next worker to get such a message drops it.
func (q *Queue) dropMessages(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = q.work.Purge(ctx, jetstream.WithPurgeSubject(workSubject+id))
}
