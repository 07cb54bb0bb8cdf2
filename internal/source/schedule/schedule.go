// Package schedule applies batches at the times of a cron expression.
//
// Every mm-worker looks at every schedule. A time that is due is stored in
// the batch's run by the same write that starts it, so it starts one run however
// many workers see it, and whenever one of them dies.
package schedule

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"example.com/mm/internal/config"
	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/store/streams"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

const prefix = "schedule."

// Schedule is a batch with its times. It goes by the batch's name.
type Schedule struct {
	Name string    `json:"name"`
	Cron string    `json:"cron"`
	Zone string    `json:"time_zone"`
	Next time.Time `json:"next"`
	// Last is when a worker last found it due, and Result what came of that.
	Last   time.Time `json:"last,omitzero"`
	Result string    `json:"result"`
}

// stored is the zero value once a schedule is removed, since a fleet's submitter may delete nothing.
type stored struct {
	Schedule
	Batch config.Batch `json:"batch,omitzero"`
}

func key(name string) string { return prefix + kv.Name(name) }

// Add stores a schedule, in place of any for a batch of that name.
func Add(ctx context.Context, q *queue.Queue, b config.Batch, expression, zone string, now time.Time) (_ Schedule, replaced bool, err error) {
	expression, zone = strings.Join(strings.Fields(expression), " "), strings.TrimSpace(zone)
	times, err := parseCalendar(expression, zone)
	if err == nil {
		err = batch.CheckSize(b)
	}
	if err != nil {
		return Schedule{}, false, err
	}
	added, err := kv.Change(ctx, kv.Of(q), key(b.Name), func(s *stored) error {
		// A new spec for the same times must not lose one that is overdue.
		if replaced = s.Name != ""; s.Cron != expression || s.Zone != zone {
			s.Next = times.next(now)
		}
		s.Name, s.Cron, s.Zone, s.Batch = b.Name, expression, zone, b
		return nil
	})
	return added.Schedule, replaced, err
}

func all(ctx context.Context, q *queue.Queue) (schedules []stored, err error) {
	byKey, err := kv.List[stored](ctx, kv.Of(q), prefix+"*")
	for _, s := range byKey {
		if s.Name != "" {
			schedules = append(schedules, s)
		}
	}
	slices.SortFunc(schedules, func(a, b stored) int { return strings.Compare(a.Name, b.Name) })
	return schedules, err
}

// List returns the schedules, by name.
func List(ctx context.Context, q *queue.Queue) ([]Schedule, error) {
	found, err := all(ctx, q)
	return phrase.Each(found, func(s stored) Schedule { return s.Schedule }), err
}

// Get returns a schedule and its batch.
func Get(ctx context.Context, q *queue.Queue, name string) (Schedule, config.Batch, error) {
	found, err := all(ctx, q)
	var names []string
	for _, s := range found {
		if names = append(names, s.Name); s.Name == name {
			return s.Schedule, s.Batch, nil
		}
	}
	switch {
	case err != nil:
	case len(names) == 0:
		err = fmt.Errorf("there is no schedule %q, nor any other; add one with: mm-submit schedule add FILE --cron …", name)
	default:
		err = fmt.Errorf("there is no schedule %q; did you mean %q?", name, phrase.Nearest(name, names))
	}
	return Schedule{}, config.Batch{}, err
}

// Remove takes a schedule away, and returns it. A run that is going goes on.
func Remove(ctx context.Context, q *queue.Queue, name string) (Schedule, error) {
	removed, _, err := Get(ctx, q, name)
	if err != nil {
		return removed, err
	}
	return removed, kv.Put(ctx, kv.Of(q), key(name), stored{})
}

// longestSleep bounds what lost news, a suspended machine or a clock that was set can delay.
const longestSleep = time.Minute

// Serve starts the batches that fall due, until ctx ends.
func Serve(ctx context.Context, q *queue.Queue, log zerolog.Logger) {
	changed, stop, err := kv.Of(q).Listen(prefix + "*")
	if err != nil {
		log.Error().Err(err).Msg("cannot listen for schedules, so new ones may start late")
	} else {
		defer stop()
	}
	for ctx.Err() == nil {
		sleep, err := fireDue(ctx, q, time.Now(), log)
		if err != nil && ctx.Err() == nil {
			log.Error().Err(err).Msg("a schedule failed; trying again")
			sleep = min(sleep, 10*time.Second)
		}
		_ = streams.Await(ctx, changed, sleep)
	}
}

// fireDue fires each schedule that is due at now, and returns how long nothing else will be.
func fireDue(ctx context.Context, q *queue.Queue, now time.Time, log zerolog.Logger) (sleep time.Duration, err error) {
	schedules, err := all(ctx, q)
	sleep, failures := longestSleep, []error{err}
	for _, s := range schedules {
		if !now.Before(s.Next) {
			if s.Next, err = fire(ctx, q, s, now, log); err != nil {
				failures = append(failures, fmt.Errorf("schedule %s: %w", s.Name, err))
				continue
			}
		}
		sleep = min(sleep, s.Next.Sub(now))
	}
	return sleep, errors.Join(failures...)
}

// fire starts the run first and moves the schedule on after. If the process dies
// between the two, the next finds the run there, and only moves the schedule on.
func fire(ctx context.Context, q *queue.Queue, due stored, now time.Time, log zerolog.Logger) (next time.Time, err error) {
	times, err := parseCalendar(due.Cron, due.Zone)
	if err != nil {
		return next, err
	}
	run, started, err := batch.Store{Queue: q, Tidy: true}.Apply(ctx, due.Batch, batch.ApplyOptions{Due: due.Next})
	result := fmt.Sprintf("started run %d", run.Number)
	switch {
	case errors.Is(err, batch.ErrBusy):
		result = fmt.Sprintf("skipped, because run %d had not finished", run.Number)
		log.Warn().Str("schedule", due.Name).Int("run", run.Number).Msg("skipped a batch whose last run has not finished")
	case errors.Is(err, batch.ErrHeld):
		result = fmt.Sprintf("skipped, because %v; publish them, or discard them with: mm-submit batch cancel %s", err, due.Name)
		log.Warn().Str("schedule", due.Name).Int("run", run.Number).Msg("skipped a batch whose dry run is not published")
	case err != nil:
		return next, err
	case started:
		log.Info().Str("schedule", due.Name).Int("run", run.Number).Time("due", due.Next).Msg("started a scheduled batch")
	}
	// Counting from now makes one run of all the times that downtime took.
	next = times.next(now)
	_, err = kv.Change(ctx, kv.Of(q), key(due.Name), func(s *stored) error {
		if !s.Next.Equal(due.Next) || s.Cron != due.Cron || s.Zone != due.Zone {
			return kv.ErrUnchanged
		}
		s.Next, s.Last, s.Result = next, now.UTC(), result
		return nil
	})
	return next, err
}
