package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"example.com/mm/internal/store/kv"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/publish"
)

// keepHouse does the fleet's chores when it is this worker's turn.
func (w *Worker) keepHouse(ctx context.Context, q *queue.Queue) {
	lease, retention := w.host.Settings.Lease, w.host.Settings.Retention
	var expiring sync.WaitGroup
	defer expiring.Wait()
	if retention > 0 {
		expiring.Go(func() {
			w.byTurns(ctx, q, "expire", min(time.Hour, max(retention/10, lease)), func() error {
				deleted, err := q.Expire(ctx, time.Now().Add(-retention))
				if deleted > 0 {
					w.host.Log.Info().Int("jobs", deleted).Msg("deleted jobs past their retention")
				}
				return errors.Join(err, publish.ForgetReceipts(ctx, q))
			})
		})
	}
	w.byTurns(ctx, q, "sweep", lease, func() error {
		woken, err := q.Sweep(ctx)
		if len(woken) > 0 {
			w.host.Log.Warn().Strs("jobs", woken).Msg("queued again jobs that had no message")
		}
		return err
	})
}

// byTurns does a chore that the fleet needs once in every period, until ctx ends.
func (w *Worker) byTurns(ctx context.Context, q *queue.Queue, name string, period time.Duration, chore func() error) {
	kv.Of(q).ByTurns(ctx, name, period, chore, func(err error) { w.host.Log.Error().Err(err).Str("chore", name).Msg("a chore failed") })
}
