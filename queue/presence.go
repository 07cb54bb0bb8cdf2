package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"example.com/mm/internal/store/streams"
)

// Worker is what a long-running worker says of itself.
type Worker struct {
	// ID is new each time that a worker starts.
	ID      string    `json:"id"`
	Host    string    `json:"host"`
	Version string    `json:"version"`
	Started time.Time `json:"started"`
	Pools   []string  `json:"pools"`
	Models  []string  `json:"models"`
	// AllowRepos are the patterns of the repositories that it takes.
	AllowRepos []string `json:"allow_repos,omitempty"`
	// DefaultModel serves the jobs that name none.
	DefaultModel string `json:"default_model,omitempty"`
	// Concurrency is how many jobs it can run at once, and Jobs are the ids of those that it is running.
	Concurrency int      `json:"concurrency"`
	Jobs        []string `json:"jobs"`
	// Ready is set while it has all that an ordinary job needs. Problem says what it lacks.
	Ready   bool   `json:"ready"`
	Problem string `json:"problem"`
	// Down has the cause for each thing that it cannot use now. It takes no job that needs one.
	Down map[Need]string `json:"down,omitempty"`
	// Limited is set on a worker that is not Ready only for what is Down, and so takes the other jobs.
	Limited bool `json:"limited,omitempty"`
}

// Serves reports whether the worker is in a job's pool.
func (w Worker) Serves(spec Spec) bool { return slices.Contains(w.Pools, spec.lane().pool) }

func (w Worker) takesJobs() bool { return w.Ready || w.Limited }

// presence is a long-running worker's word that it is alive.
type presence struct {
	Format int       `json:"format"`
	Until  time.Time `json:"until"`
	Worker Worker    `json:"worker"`
	// Since is when each thing went down; under needReady, when the worker ceased to take jobs.
	Since map[Need]time.Time `json:"since,omitempty"`
	// Left is set by a worker that has stopped. Its entry stays for a while, to tell since when its pools have been without it.
	Left bool `json:"left,omitempty"`
}

// renewed returns the presence that follows p.
func (p presence) renewed(w Worker, lease time.Duration) presence {
	now, lacking := time.Now(), slices.Collect(maps.Keys(w.Down))
	if !w.takesJobs() {
		lacking = append(lacking, needReady)
	}
	next := presence{Format: format, Until: now.Add(lease), Worker: w, Since: map[Need]time.Time{}}
	for _, need := range lacking {
		next.Since[need] = cmp.Or(p.Since[need], now)
	}
	return next
}

// left returns the presence that ends p. It keeps what the worker would take if it came back.
func (p presence) left() presence {
	w := p.Worker
	kept := Worker{Pools: w.Pools, Models: w.Models, AllowRepos: w.AllowRepos, DefaultModel: w.DefaultModel}
	return presence{Format: format, Until: time.Now(), Left: true, Worker: kept}
}

// markPeriod is how often a worker that is ready marks its pools.
const markPeriod = 10 * time.Minute

// markReady notes that pools have a ready worker. The mark outlives the worker's presence, which is dropped after an hour.
func (q *Queue) markReady(ctx context.Context, pools []string) error {
	for _, pool := range pools {
		if err := q.records.Put(ctx, readyPrefix+pool, nil); err != nil {
			return err
		}
	}
	return nil
}

// Attend lists a worker in Workers until leave is called, or until a lease
// after this process dies. It calls describe three times a lease, and when
// changed is ready, and fills in the ID itself. The Jobs may be a second old.
func (q *Queue) Attend(ctx context.Context, lease time.Duration, describe func() Worker, changed <-chan struct{}) (leave func(), err error) {
	return q.attend(ctx, newID(), lease, describe, changed)
}

func (q *Queue) attend(ctx context.Context, id string, lease time.Duration, describe func() Worker, changed <-chan struct{}) (leave func(), err error) {
	if err := checkLease(lease); err != nil {
		return nil, err
	}
	var (
		said   presence
		marked time.Time
	)
	say := func(ctx context.Context, p presence) error {
		said, said.Worker.ID = p, id
		data, err := json.Marshal(said)
		if err != nil {
			return err
		}
		if err := q.workers.Put(ctx, id, data); err != nil {
			return err
		}
		if p.Worker.Ready && time.Since(marked) > markPeriod && q.markReady(ctx, p.Worker.Pools) == nil {
			marked = time.Now()
		}
		return nil
	}
	if err := say(ctx, said.renewed(describe(), lease)); err != nil {
		return nil, err
	}
	onlyBusier := func(now Worker) bool { return said.Worker.Ready && now.Ready && maps.Equal(said.Worker.Down, now.Down) }
	ctx = context.WithoutCancel(ctx)
	attending, stop := context.WithCancel(ctx)
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		// A failed write is made good by the next, and the last by the lease.
		for streams.Await(attending, changed, lease/3) == nil && attending.Err() == nil {
			// A job that has just begun needs the disk of NATS more, and a busy worker's jobs share one write.
			for due := time.Now().Add(min(time.Second, lease/6)); onlyBusier(describe()) && time.Now().Before(due); {
				if streams.Await(attending, changed, time.Until(due)) != nil {
					break
				}
			}
			// A write that is cut short may yet arrive, and after the last.
			bounded, cancel := context.WithTimeout(ctx, 5*time.Second)
			_ = say(bounded, said.renewed(describe(), lease))
			cancel()
		}
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		_ = say(ctx, said.left())
	}()
	return func() {
		stop()
		<-gone
	}, nil
}
