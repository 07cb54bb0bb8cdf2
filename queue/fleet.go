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

// fleet is the workers that are alive, and those that have gone within the hour. The oldest is first.
type fleet struct {
	alive, gone []presence
	read        time.Time
	// lastReady, if it was looked up, is when one job's pool was last marked as having a ready worker.
	lastReady time.Time
}

// eachPresence passes on what the workers last said, with Left set also for those that have died. Each costs a request.
func (q *Queue) eachPresence(ctx context.Context, see func(id string, p presence) error) error {
	// On a full disk, no worker can renew its word, or say why not.
	full := q.embedded.full()
	return q.workers.Scan(ctx, "*", 0, func(entry streams.Entry) error {
		var p presence
		if json.Unmarshal(entry.Value, &p) != nil {
			return nil
		}
		if full != nil {
			p.Worker.Ready, p.Worker.Limited, p.Worker.Problem = false, false, full.Error()
		} else if time.Now().After(p.Until) {
			p.Left = true
		}
		return see(entry.Key, p)
	})
}

func (q *Queue) readFleet(ctx context.Context) (f fleet, err error) {
	byID := map[string]presence{}
	err = q.eachPresence(ctx, func(id string, p presence) error {
		byID[id] = p
		return nil
	})
	for _, p := range slices.SortedFunc(maps.Values(byID), func(a, b presence) int {
		return cmp.Or(a.Worker.Started.Compare(b.Worker.Started), cmp.Compare(a.Worker.ID, b.Worker.ID))
	}) {
		if p.Left {
			f.gone = append(f.gone, p)
		} else {
			f.alive = append(f.alive, p)
		}
	}
	f.read = time.Now()
	if err == nil {
		q.seen.Store(&f)
	}
	return f, err
}

// fleetFor reads the fleet afresh, with all that it takes to give up on a job.
func (q *Queue) fleetFor(ctx context.Context, spec Spec) (fleet, error) {
	f, err := q.readFleet(ctx)
	if err != nil {
		return f, err
	}
	mark, err := q.records.Get(ctx, readyPrefix+spec.lane().pool)
	f.lastReady = mark.Time
	return f, err
}

// recentFleet spares a reader of many jobs a look at the workers for each.
func (q *Queue) recentFleet(ctx context.Context) (fleet, error) {
	if last := q.seen.Load(); last != nil && time.Since(last.read) < 500*time.Millisecond {
		return *last, nil
	}
	return q.readFleet(ctx)
}

// Workers returns the long-running workers that are alive, the oldest first.
func (q *Queue) Workers(ctx context.Context) ([]Worker, error) {
	f, err := q.readFleet(ctx)
	workers := []Worker{}
	for _, p := range f.alive {
		workers = append(workers, p.Worker)
	}
	return workers, err
}

// WorkerFor returns a long-running worker in a job's pool, a ready one if there is
// any; nil if the pool has none.
func (q *Queue) WorkerFor(ctx context.Context, spec Spec) (found *Worker, err error) {
	err = q.eachPresence(ctx, func(_ string, p presence) error {
		if p.Left || !p.Worker.Serves(spec) {
			return nil
		}
		if found = &p.Worker; found.Ready {
			return streams.ErrEnough
		}
		return nil
	})
	return found, err
}
