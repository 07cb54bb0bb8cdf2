package upkeep

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/store/pulls"
	"example.com/mm/internal/store/streams"
)

const (
	// looksPerRound bounds the polling of one interval: at one a minute, to well under half of what any forge allows a token.
	looksPerRound = 15
	// slowest is the most intervals between two looks at a pull request that stays as it is.
	slowest = 60
	// remembered is how long the record of a merged or closed pull request is kept.
	remembered = 30 * 24 * time.Hour
)

// Watch is a long-running worker's share in the fleet's upkeep.
type Watch struct {
	Keeper
	// Allows says why the worker would not take a repository.
	Allows   func(repo string) error
	Interval time.Duration
	// Crew names the workers that allow the same repositories. They poll by turns.
	Crew []string
	Log  zerolog.Logger
}

// Serve polls, and heeds webhooks, until ctx ends.
func (w Watch) Serve(ctx context.Context) {
	store := kv.Of(w.Queue)
	failed := func(err error) { w.Log.Error().Err(err).Msg("the upkeep of pull requests failed") }
	var chores sync.WaitGroup
	defer chores.Wait()
	chores.Go(func() {
		store.ByTurns(ctx, "forget-pulls", 24*time.Hour, func() error {
			return w.store().Forget(ctx, time.Now().Add(-remembered), batch.Store{Queue: w.Queue}.KeepEnd)
		}, failed)
	})
	crew := "upkeep-" + kv.Name(strings.Join(w.Crew, " "))
	chores.Go(func() {
		store.ByTurns(ctx, crew, w.Interval, func() error {
			_, err := w.round(ctx, looksPerRound)
			return err
		}, failed)
	})
	news, stop, err := store.Listen(stirKey)
	if err != nil {
		failed(err)
		return
	}
	defer stop()
	var again <-chan time.Time
	for wait := time.Second; ; wait *= 2 {
		select {
		case <-ctx.Done():
			return
		case <-again:
		case <-news:
			// Events come in bursts. The worker that wins the turn after one has seen it all.
			wait, _ = time.Second, streams.Pause(ctx, time.Second)
		}
		again = nil
		if mine, _ := store.Turn(ctx, crew+"-stirred", time.Second/2); !mine { // a poll makes up for a failure
			continue
		}
		waiting, err := w.round(ctx, 0)
		if err != nil && ctx.Err() == nil {
			failed(err)
		}
		if waiting && wait < w.Interval {
			again = time.After(wait)
		}
	}
}

// round tends the pull requests that are stirred, and at most so many others, those that were left longest.
// It reports whether any stays stirred, since a job is at work on it.
func (w Watch) round(ctx context.Context, polls int) (waiting bool, _ error) {
	all, err := w.store().List(ctx)
	if err != nil {
		return false, err
	}
	slices.SortStableFunc(all, func(a, b pulls.Pull) int { return a.Looked.Compare(b.Looked) })
	var failures []error
	for _, p := range slices.DeleteFunc(all, func(p pulls.Pull) bool { return w.Allows(p.Repo) != nil }) {
		stirred := p.Stirred.After(p.Looked)
		if stirred && w.atWork(ctx, p) {
			stirred, waiting = false, true
		}
		if !stirred && (polls == 0 || !pollDue(p, w.Interval, time.Now())) {
			continue
		}
		busy, err := w.tend(ctx, p)
		if waiting = waiting || busy; errors.Is(err, batch.ErrNoToken) {
			continue // it is for another worker
		} else if batch.ForgeWide(err) || ctx.Err() != nil {
			return waiting, err
		} else if err != nil {
			// To the end of the line, or it would keep the others from their turn.
			_, _ = w.store().Update(ctx, p, func(p *pulls.Pull) { p.Looked = time.Now() })
			failures = append(failures, err)
		}
		if !stirred {
			polls--
		}
	}
	return waiting, errors.Join(failures...)
}

// atWork reports whether a job is known to be at work on a pull request.
func (w Watch) atWork(ctx context.Context, p pulls.Pull) bool {
	busy, _ := w.store().AtWork(ctx, p.Keeper) // in doubt, a look does no harm
	return busy || p.Check.Repairing
}

// pollDue reports whether it is time for a look. The longer a pull request has been quiet, the less often that is.
func pollDue(p pulls.Pull, interval time.Duration, now time.Time) bool {
	quiet := p.Looked.Sub(forge.Later(p.Moved, p.Check.Time))
	return p.Open() && now.Sub(p.Looked) >= min(max(quiet/10, interval/2), slowest*interval)
}

// tend leaves a pull request stirred if a job is at work on it, so that it is looked at again when that has ended.
func (w Watch) tend(ctx context.Context, p pulls.Pull) (busy bool, err error) {
	if p, err = w.Look(ctx, p); err != nil {
		return false, err
	}
	job, err := w.Check(ctx, p)
	if err == nil {
		busy, err = w.store().AtWork(ctx, job)
	}
	switch {
	case err != nil:
	case busy:
		_, err = w.store().Update(ctx, p, func(p *pulls.Pull) { p.Stirred = time.Now() })
	// CI that runs only on pull requests may be about to report on its first.
	case WantsMerge(p) && (p.Seen.CI != forge.CINone || time.Since(p.Moved) >= w.Interval):
		if p, err = w.Merge(ctx, p); p.Seen.State == forge.PullMerged {
			w.Log.Info().Str("pull", p.URL).Str("commit", p.Check.Head).Msg("merged")
		}
	}
	return busy, err
}

// WantsMerge reports whether a pull request is to be merged unasked, and nothing is known to be in the way but an earlier refusal.
func WantsMerge(p pulls.Pull) bool {
	p.Refused = ""
	stance, _ := p.Stance()
	return p.Check.AutoMerge && stance == pulls.Ready
}
