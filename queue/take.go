package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/mm/internal/store/streams"
)

// ErrNotFree means that a job cannot be claimed: it has ended, is waiting, is deferred, or has a live worker.
var ErrNotFree = errors.New("the job is not free to take")

// minLease also catches a number of seconds that was given with no unit.
const minLease = 10 * time.Millisecond

func checkLease(lease time.Duration) error {
	if lease < minLease {
		return refuse("a lease of %v is too short to renew; give at least %v, such as 30s", lease, minLease)
	}
	return nil
}

// Claim takes one job by its id. The claim is renewed in the background; if
// this process dies, the job is free again after the lease.
func (q *Queue) Claim(ctx context.Context, id string, lease time.Duration) (*Claim, error) {
	if err := checkLease(lease); err != nil {
		return nil, err
	}
	claim, _, err := q.take(ctx, id, lease, nil, nil)
	return claim, err
}

// Next waits for a job of these pools, or else of DefaultPool, and claims it.
// Call it only with room to run the job: nothing is fetched ahead.
func (q *Queue) Next(ctx context.Context, lease time.Duration, pools ...string) (*Claim, error) {
	return q.next(ctx, lease, pools, nil)
}

// next takes only what a member can do, if it is given one.
func (q *Queue) next(ctx context.Context, lease time.Duration, pools []string, m *Member) (*Claim, error) {
	if err := checkLease(lease); err != nil {
		return nil, err
	}
	if len(pools) == 0 {
		pools = []string{DefaultPool}
	}
	var subjects []string
	for _, pool := range pools {
		if err := CheckPool(pool); err != nil {
			return nil, err
		}
		subjects = append(subjects, workNews+pool+".>")
	}
	// Each job wakes one waiting worker, and not the whole fleet.
	news, stop, err := q.conn.ListenByTurns("workers", subjects...)
	if err != nil {
		return nil, err
	}
	defer func() {
		stop()
		// This one may have been woken for more jobs than it took. If the word is lost, the others' polls find them.
		for _, pool := range pools {
			_ = q.conn.NATS.Publish(workNews+pool+".left", nil)
		}
	}()
	var heard <-chan struct{}
	if m != nil {
		heard = m.heard
	}
	// News can come just before its message can be pulled, so the first look after it is soon repeated.
	const soon = 5 * time.Millisecond
	for wait := soon; ; {
		for _, l := range q.lanesOf(pools) {
			if claim, err := q.first(ctx, l, lease, m); claim != nil || err != nil {
				return claim, err
			}
		}
		select {
		case <-news:
			wait = soon
		case <-heard:
		case <-time.After(wait): // a message that comes back makes no news
			wait = min(4*wait, lease/4, time.Second)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// first claims the first job of a lane that is free; nil if there is none.
func (q *Queue) first(ctx context.Context, l lane, lease time.Duration, m *Member) (*Claim, error) {
	if claim, err := m.firstPassed(ctx, l); claim != nil || err != nil {
		return claim, err
	}
	for ctx.Err() == nil {
		msg, err := q.pull(ctx, l, lease)
		if msg == nil {
			return nil, err
		}
		// A claim given up half way would cost the job a lease and an attempt.
		claim, r, err := q.take(context.WithoutCancel(ctx), strings.TrimPrefix(msg.Subject(), l.subject("")), lease, msg, m)
		// A lost ack or nak only brings the message back later.
		switch notFree := errors.Is(err, ErrNotFree); {
		case err == nil:
			return claim, nil
		case errors.Is(err, errPassed):
			_ = msg.NakWithDelay(m.pass(r.Job))
		case notFree && r.Job.State == Running:
			_ = msg.NakWithDelay(max(time.Until(r.Until), lease/6))
		case notFree && r.Job.State == Queued:
			_ = msg.NakWithDelay(time.Until(r.Delay.Until))
		case notFree, errors.Is(err, ErrNotFound):
			_ = msg.Ack()
		default:
			return nil, err
		}
	}
	return nil, context.Cause(ctx)
}

// take wins a job's record and then fences its log, by appending an empty
// message: the holder before expects the log to end where it left it, and can
// add nothing more. The log's end is read before the record is won, so a
// claimer that stalls in between cannot fence off its successor. A job's first
// claim has nobody to fence off.
func (q *Queue) take(ctx context.Context, id string, lease time.Duration, msg jetstream.Msg, m *Member) (*Claim, record, error) {
	if !validID(id) {
		return nil, record{}, notFound(id)
	}
	holder := rand.Text()
	for {
		end, spent, err := q.logEnd(ctx, id)
		if err != nil {
			return nil, record{}, err
		}
		first := false
		r, err := q.change(ctx, id, func(r *record) error {
			first = r.Holder == ""
			r.catchUp(spent)
			// An outage of NATS lets every lease run out, so the living get a moment to renew theirs.
			if r.Job.State == Running && r.Holder != holder && time.Since(q.conn.Recovered()) < lease/2 {
				return ErrNotFree
			}
			return r.takeFor(m, holder, lease)
		})
		if err != nil {
			return nil, r, err
		}
		if !first {
			if end, err = q.appendLog(ctx, id, end, bundle{}); streams.Outrun(err) {
				continue
			} else if err != nil {
				return nil, r, err
			}
		}
		claim := &Claim{q: q, id: id, holder: holder, lease: lease, msg: msg, member: m, taken: r, log: logWriter{end: end}}
		return claim, r, claim.start(ctx)
	}
}

// takeFor leaves the record as it is if the job is free, but not for this member.
func (r *record) takeFor(m *Member, holder string, lease time.Duration) error {
	won := *r
	if err := won.take(holder, lease); err != nil {
		return err
	}
	if m != nil && r.Holder != holder && m.self().obstacle(r.demand()) != nil {
		return errPassed
	}
	*r = won
	return nil
}

func (r *record) take(holder string, lease time.Duration) error {
	now := time.Now()
	switch {
	case r.Job.State == Running && r.Holder == holder:
	case r.Job.State == Queued && r.Delay != nil && now.Before(r.Delay.Until):
		return ErrNotFree
	case r.Paused && (r.Job.State == Queued || r.Job.State == Running && now.After(r.Until)):
	case r.Job.State == Queued, r.Job.State == Running && now.After(r.Until):
		r.Job.Attempts++
	default:
		return ErrNotFree
	}
	if r.Delay != nil && !r.awaitsParts() {
		r.Waited += now.Sub(r.Delay.Since)
	}
	r.Job.State, r.Job.Detail, r.Delay = Running, "", nil
	r.Holder, r.Until, r.Paused = holder, now.Add(lease), false
	return nil
}
