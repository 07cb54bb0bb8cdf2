package serve

import (
	"context"
	"sync"

	"github.com/rs/zerolog"

	"example.com/mm/internal/config"
	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/source/inbox"
	"example.com/mm/internal/source/schedule"
	"example.com/mm/internal/source/upkeep"
	"example.com/mm/queue"
	"example.com/mm/worker"
)

// serveBatches fires schedules, moves batches on, keeps pull requests up and notifies, until ctx ends or stop is called.
func serveBatches(ctx context.Context, settings config.Worker, w *worker.Worker, q *queue.Queue, log zerolog.Logger) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	forges := batch.Forges{Config: w.Forges(q, queue.PriorityLow), Allows: w.AllowsAmong}
	var chores sync.WaitGroup
	chores.Go(func() { batch.Serve(ctx, q, w.Describe(), forges, log) })
	chores.Go(func() { schedule.Serve(ctx, q, log) })
	if settings.Triggers.Upkeep {
		keeper := upkeep.Keeper{Queue: q, Forges: forges.Config}
		watch := upkeep.Watch{Keeper: keeper, Allows: w.Allows, Interval: settings.Triggers.Interval, Crew: w.Describe().AllowRepos, Log: log}
		chores.Go(func() { watch.Serve(ctx) })
	}
	if settings.Notify.URLEnv != "" {
		chores.Go(func() { inbox.Notifier{Queue: q, Settings: settings}.Serve(ctx, log) })
	}
	return func() {
		cancel()
		chores.Wait()
	}
}
