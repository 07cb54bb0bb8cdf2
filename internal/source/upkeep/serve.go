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
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/store/pulls"
	"example.com/mm/internal/store/streams"
)

const (
	// looksPerRound bounds the polling of one interval: at one a minute, to well under half of what GitHub allows a token.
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
		store.ByTurns(ctx, "forget-pulls", 24*time.Hour, func() error { return w.store().Forget(ctx, time.Now().Add(-remembered)) }, failed)
	})
	crew := "upkeep-" + kv.Name(strings.Join(w.Crew, " "))
	chores.Go(func() {
		store.ByTurns(ctx, crew, w.Interval, func() error { return w.round(ctx, looksPerRound) }, failed)
	})
	news, stop, err := store.Listen(stirKey)
	if err != nil {
		failed(err)
		return
	}
	defer stop()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-news:
			// Events come in bursts. The worker that wins the turn after one has seen it all.
			_ = streams.Pause(ctx, time.Second)
			if mine, _ := store.Turn(ctx, crew+"-stirred", time.Second/2); mine { // a poll makes up for a failure
				if err := w.round(ctx, 0); err != nil && ctx.Err() == nil {
					failed(err)
				}
			}
		}
	}
}

// round tends the pull requests that a webhook has stirred, and at most so many others, those that were left longest.
func (w Watch) round(ctx context.Context, polls int) error {
	all, err := w.store().List(ctx)
	if err != nil {
		return err
	}
	slices.SortStableFunc(all, func(a, b pulls.Pull) int { return a.Looked.Compare(b.Looked) })
	var failures []error
	for _, p := range all {
		stirred := p.Stirred.After(p.Looked)
		if !stirred && (polls == 0 || !pollDue(p, w.Interval, time.Now())) || w.Allows(p.Repo) != nil {
			continue
		}
		err := w.tend(ctx, p)
		if errors.Is(err, ErrNoToken) {
			continue // it is for another worker
		} else if _, down := errors.AsType[*forge.UnavailableError](err); down || errors.Is(err, forge.ErrUnauthorized) || ctx.Err() != nil {
			return err
		} else if err != nil {
			// To the end of the line, or it would keep the others from their turn.
			_, _ = w.store().Update(ctx, p, func(p *pulls.Pull) { p.Looked = time.Now() })
			failures = append(failures, err)
		}
		if !stirred {
			polls--
		}
	}
	return errors.Join(failures...)
}

// pollDue reports whether it is time for a look. The longer a pull request has been quiet, the less often that is.
func pollDue(p pulls.Pull, interval time.Duration, now time.Time) bool {
	quiet := p.Looked.Sub(forge.Later(p.Moved, p.Check.Time))
	return p.Open() && now.Sub(p.Looked) >= min(max(quiet/10, interval/2), slowest*interval)
}

func (w Watch) tend(ctx context.Context, p pulls.Pull) (err error) {
	if p, err = w.Look(ctx, p); err != nil {
		return err
	}
	if _, err := w.Check(ctx, p); err != nil || !WantsMerge(p) {
		return err
	}
	if p, err = w.Merge(ctx, p); p.Seen.State == forge.PullMerged {
		w.Log.Info().Str("pull", p.URL).Str("commit", p.Check.Head).Msg("merged")
	}
	return err
}

// WantsMerge reports whether a pull request is to be merged unasked, and nothing is known to be in the way but an earlier refusal.
func WantsMerge(p pulls.Pull) bool {
	p.Refused = ""
	stance, _ := p.Stance()
	return p.Check.AutoMerge && stance == pulls.Ready
}
