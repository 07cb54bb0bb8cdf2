package batch

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/rs/zerolog"

	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/store/streams"
	"example.com/mm/queue"
)

const (
	// stepPeriod is how often a fleet, as a whole, steps its batches while any is going.
	stepPeriod = 400 * time.Millisecond
	// idlePeriod makes up for news that was lost.
	idlePeriod = 30 * time.Second
)

// Serve is a long-running worker's share in moving all batches on, until ctx ends.
// It asks the forges only for the batches whose jobs the worker would be given.
func Serve(ctx context.Context, q *queue.Queue, worker queue.Worker, forges Forges, log zerolog.Logger) {
	s := Store{Queue: q, Tidy: true}
	changed, stop, err := kv.Of(q).Listen(runPrefix + "*")
	if err != nil {
		log.Error().Err(err).Msg("cannot listen for batches, so new ones will start late")
	} else {
		defer stop()
	}
	for going := false; ctx.Err() == nil; {
		// An idle fleet writes nothing, not even whose turn it is.
		mine, err := true, error(nil)
		if going {
			mine, err = kv.Of(q).Turn(ctx, "batches", stepPeriod)
		}
		if mine {
			going, err = s.stepAll(ctx, worker, forges, log)
		}
		switch {
		case err != nil && ctx.Err() == nil:
			log.Error().Err(err).Msg("advancing the batches failed; trying again")
			_ = streams.Pause(ctx, 5*time.Second)
		case going:
			// At even intervals, one worker would win every turn.
			_ = streams.Pause(ctx, stepPeriod+rand.N(stepPeriod/2))
		default:
			_ = streams.Await(ctx, changed, idlePeriod)
		}
	}
}

func (s Store) stepAll(ctx context.Context, worker queue.Worker, forges Forges, log zerolog.Logger) (going bool, err error) {
	runs, err := s.List(ctx)
	failures := []error{err}
	for _, run := range runs {
		if !run.Going() && len(run.Litter) == 0 {
			continue
		}
		var own *Forges
		if worker.Serves(queue.Spec{Pool: run.Pool}) {
			own = &forges
		}
		now, err := s.Step(ctx, run.Name, own)
		going = going || now.Going()
		if err != nil {
			failures = append(failures, fmt.Errorf("batch %s: %w", run.Name, err))
		} else if run.Going() && !now.Going() {
			log.Info().Str("batch", now.Name).Int("run", now.Number).Str("state", now.Summary().State).Str("detail", now.Pass.Detail).Msg("batch ended")
		}
	}
	return going, errors.Join(failures...)
}
