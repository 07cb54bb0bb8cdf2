package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"example.com/mm/internal/jet"
)

// Worker is what a standing worker says of itself.
type Worker struct {
	// ID is new each time that a worker starts.
	ID      string    `json:"id"`
	Host    string    `json:"host"`
	Version string    `json:"version"`
	Started time.Time `json:"started"`
	Pools   []string  `json:"pools"`
	Models  []string  `json:"models"`
	// Concurrency is how many jobs it can run at once, and Jobs are the ids of those that it is running.
	Concurrency int      `json:"concurrency"`
	Jobs        []string `json:"jobs"`
	// Ready is set while it takes jobs. Problem says why it does not.
	Ready   bool   `json:"ready"`
	Problem string `json:"problem"`
}

// Serves reports whether the worker is in a job's pool.
func (w Worker) Serves(spec Spec) bool { return slices.Contains(w.Pools, spec.lane().pool) }

// presence is a standing worker's word that it is alive.
type presence struct {
	Format int       `json:"format"`
	Until  time.Time `json:"until"`
	Worker Worker    `json:"worker"`
}

// Attend lists a worker in Workers until leave is called, or until a lease
// after this process dies. It calls describe three times a lease, and when
// changed is ready, and fills in the ID itself. The Jobs may be a second old.
func (q *Queue) Attend(ctx context.Context, lease time.Duration, describe func() Worker, changed <-chan struct{}) (leave func(), err error) {
	if err := checkLease(lease); err != nil {
		return nil, err
	}
	id, ready := newID(), false
	renew := func(ctx context.Context) error {
		p := presence{Format: format, Until: time.Now().Add(lease), Worker: describe()}
		p.Worker.ID, ready = id, p.Worker.Ready
		data, err := json.Marshal(p)
		if err != nil {
			return err
		}
		return q.workers.Put(ctx, id, data)
	}
	if err := renew(ctx); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	attending, stop := context.WithCancel(ctx)
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		// A failed write is made good by the next, and a failed delete by the lease.
		for jet.Await(attending, changed, lease/3) == nil && attending.Err() == nil {
			// A job that has just begun needs the disk of NATS more, and a busy worker's jobs share one write.
			for due := time.Now().Add(min(time.Second, lease/6)); ready && describe().Ready && time.Now().Before(due); {
				if jet.Await(attending, changed, time.Until(due)) != nil {
					break
				}
			}
			// A write that is cut short may yet arrive, and after the delete.
			bounded, cancel := context.WithTimeout(ctx, 5*time.Second)
			_ = renew(bounded)
			cancel()
		}
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		_ = q.workers.Delete(ctx, id)
	}()
	return func() {
		stop()
		<-gone
	}, nil
}

// Workers returns the standing workers that are alive, the oldest first.
func (q *Queue) Workers(ctx context.Context) ([]Worker, error) {
	byID := map[string]Worker{}
	err := q.eachWorker(ctx, func(w Worker) error {
		byID[w.ID] = w
		return nil
	})
	workers := slices.AppendSeq([]Worker{}, maps.Values(byID))
	slices.SortFunc(workers, func(a, b Worker) int { return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.ID, b.ID)) })
	return workers, err
}

// WorkerFor returns a standing worker in a job's pool, a ready one if there is
// any; nil if the pool has none.
func (q *Queue) WorkerFor(ctx context.Context, spec Spec) (found *Worker, err error) {
	err = q.eachWorker(ctx, func(w Worker) error {
		if !w.Serves(spec) {
			return nil
		}
		if found = &w; w.Ready {
			return jet.ErrEnough
		}
		return nil
	})
	return found, err
}

func (q *Queue) eachWorker(ctx context.Context, see func(Worker) error) error {
	return q.workers.Scan(ctx, "*", 0, func(entry jet.Entry) error {
		var p presence
		if json.Unmarshal(entry.Value, &p) != nil || time.Now().After(p.Until) {
			return nil
		}
		return see(p.Worker)
	})
}
