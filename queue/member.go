package queue

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// Member is a long-running worker's place in the fleet. It takes only the jobs that the worker can do.
//
// A job that it passes over keeps its message, which rests for a while. The
// pool is told the job's id, so that a member who can do the job takes it as
// soon as that has room, and in its turn. If the word is lost, it is given again after the rest.
type Member struct {
	q        *Queue
	id       string
	lease    time.Duration
	describe func() Worker
	leave    func()
	subs     []*nats.Subscription
	// heard is ready after word of a job that is new to passed.
	heard chan struct{}

	mu     sync.Mutex
	passed []*passedJob // the oldest first
	byID   map[string]*passedJob
}

// passedJob is a job that some member has passed over.
type passedJob struct {
	id   string
	lane lane
	// demand is nil until this member has looked at the job.
	demand *demand
	// forget is when word of it is overdue: it has ended, or its message is free for anyone.
	forget time.Time
}

// Join is Attend for a worker that goes on to take its jobs from the Member. Its pools cannot change.
func (q *Queue) Join(ctx context.Context, lease time.Duration, describe func() Worker, changed <-chan struct{}) (_ *Member, err error) {
	m := &Member{q: q, id: newID(), lease: lease, describe: describe, heard: make(chan struct{}, 1), byID: map[string]*passedJob{}}
	if m.leave, err = q.attend(ctx, m.id, lease, describe, changed); err != nil {
		return nil, err
	}
	for _, pool := range describe().Pools {
		sub, err := q.conn.NATS.Subscribe(passedNews+pool+".*.*", func(msg *nats.Msg) {
			priority, id, _ := strings.Cut(strings.TrimPrefix(msg.Subject, passedNews+pool+"."), ".")
			m.hear(lane{pool, Priority(priority)}, id)
		})
		if err != nil {
			m.Leave()
			return nil, err
		}
		m.subs = append(m.subs, sub)
	}
	return m, nil
}

// Leave takes the worker out of the fleet.
func (m *Member) Leave() {
	for _, sub := range m.subs {
		_ = sub.Unsubscribe() // fails only once the connection is gone
	}
	m.leave()
}

// Next is Queue.Next for the jobs that the worker can do, as it describes itself at the time.
func (m *Member) Next(ctx context.Context) (*Claim, error) {
	return m.q.next(ctx, m.lease, m.describe().Pools, m)
}

// Check returns an error unless the worker could take a job and store its work.
// NATS goes on reading from a stream whose disk has once been full, so this writes.
func (m *Member) Check(ctx context.Context) error {
	if err := m.q.Ping(ctx); err != nil || m.q.embedded != nil {
		return err
	}
	for _, l := range m.q.lanesOf(m.describe().Pools) {
		if err := m.q.conn.Try(ctx, func(ctx context.Context) error {
			_, err := m.q.consumer(ctx, l, m.lease)
			return err
		}); err != nil {
			return err
		}
	}
	return m.q.tryWrites(ctx)
}

func (m *Member) self() Worker {
	w := m.describe()
	w.ID = m.id
	return w
}

// errPassed means that a job is free, but not for this member.
var errPassed = errors.New("the worker cannot do the job")

// rest is how long the message of a job that was passed over stays away. It
// grows with their number, so that they never crowd out the others. The caller holds mu.
func (m *Member) rest() time.Duration {
	return m.lease/3 + time.Duration(len(m.passed))*20*time.Millisecond
}

// pass tells the pool of a job that this member cannot do, and returns the rest for its message.
func (m *Member) pass(job Job) time.Duration {
	m.q.offer(job)
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.rest()
}

// offer tells the members of a pool about a job whose message may be resting.
func (q *Queue) offer(job Job) {
	l := job.Spec.lane()
	_ = q.conn.NATS.Publish(passedNews+l.pool+"."+string(l.priority)+"."+job.ID, nil) // if lost, the message comes back
}

func (m *Member) hear(l lane, id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.byID[id]
	if p == nil {
		p = &passedJob{id: id, lane: l}
		m.passed, m.byID[id] = append(m.passed, p), p
		select {
		case m.heard <- struct{}{}:
		default:
		}
	}
	p.forget = time.Now().Add(m.lease + 2*m.rest())
}

// candidate takes off the list the first job of a lane that the worker may be able to do; nil if there is none.
func (m *Member) candidate(l lane) (found *passedJob) {
	self, now := m.self(), time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.passed = slices.DeleteFunc(m.passed, func(p *passedJob) bool {
		if now.Before(p.forget) {
			if found != nil || p.lane != l || p.demand != nil && self.obstacle(*p.demand) != nil {
				return false
			}
			found = p
		}
		delete(m.byID, p.id)
		return true
	})
	return found
}

// keep puts back a candidate that the worker cannot do yet.
func (m *Member) keep(p *passedJob, d demand) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p.demand = &d
	if m.byID[p.id] == nil {
		m.passed, m.byID[p.id] = append(m.passed, p), p
	}
}

// firstPassed claims the first of a lane's passed jobs that the worker can do; nil if there is none.
func (m *Member) firstPassed(ctx context.Context, l lane) (*Claim, error) {
	for m != nil && ctx.Err() == nil {
		p := m.candidate(l)
		if p == nil {
			break
		}
		switch claim, r, err := m.q.take(context.WithoutCancel(ctx), p.id, m.lease, nil, m); {
		case errors.Is(err, errPassed):
			m.keep(p, r.demand())
		case !errors.Is(err, ErrNotFree) && !errors.Is(err, ErrNotFound):
			return claim, err
		}
	}
	return nil, nil
}

// restartTime is how long a worker that has stopped is expected back.
const restartTime = 10 * time.Minute

// Decline hands back, with no attempt spent, a job that this worker will never
// run, and ends the claim. If no other worker of its pool is left to try the
// job, or the claim is no Member's, it does nothing and returns false. A worker
// that may only be restarting counts if suits is true of it. ReasonSetup is for a missing toolchain.
func (c *Claim) Decline(ctx context.Context, reason Reason, detail string, suits func(Worker) bool) (declined bool, err error) {
	if c.member == nil {
		return false, nil
	}
	all := append(slices.Clone(c.taken.Declined), decline{c.member.id, reason, detail})
	f, err := c.q.readFleet(ctx)
	if err != nil {
		return false, err
	}
	refusing, others := []Worker{c.member.self()}, []Worker(nil)
	for _, p := range slices.Concat(f.alive, f.gone) {
		if w := p.Worker; declineOf(w, all) != nil {
			refusing = append(refusing, w)
		} else if w.Serves(c.taken.Job.Spec) && (!p.Left || time.Since(p.Until) < restartTime && suits(w)) {
			others = append(others, w)
		}
	}
	// A worker that is set up like one that has declined would do the same, so the job need not wait for it.
	// No worker says which toolchains it has, so any other may have one.
	if !slices.ContainsFunc(others, func(w Worker) bool { return reason == ReasonSetup || !slices.ContainsFunc(refusing, w.isLike) }) {
		return false, nil
	}
	return true, c.release(ctx, all)
}
