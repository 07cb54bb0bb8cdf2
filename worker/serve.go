package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"example.com/mm/internal/config"
	"example.com/mm/internal/store/streams"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/host"
	"example.com/mm/worker/internal/job"
)

var errStopping = errors.New("the worker is stopping")

// Serve runs the jobs of the worker's pools, as many at once as its settings
// say. When ctx ends it takes no more, and gives those under way the settings'
// Drain to finish, or until hurry is closed. The rest go back to the queue.
func (w *Worker) Serve(ctx context.Context, q *queue.Queue, hurry <-chan struct{}) error {
	settings, log := w.host.Settings, w.host.Log
	w.host.CheckUp(ctx)
	w.host.Status.Report(host.Starting, nil)
	member, err := q.Join(ctx, settings.Lease, w.Describe, w.host.Status.Changed)
	if err != nil {
		return err
	}
	defer member.Leave()
	if warning := w.host.Sandbox.Warning(); warning != "" {
		log.Warn().Msg(warning)
	}
	if len(settings.Models) == 0 {
		log.Warn().Msgf("only jobs with --run can succeed: %v", config.ErrNoModel)
	}
	log.Info().Int("concurrency", settings.Concurrency).Strs("pools", w.pools()).Str("sandbox", w.host.Sandbox.Mode()).Msg("waiting for jobs")

	var chores, running sync.WaitGroup
	defer chores.Wait()
	chores.Go(func() { w.host.Watch(ctx, member) })
	chores.Go(func() { w.keepHouse(ctx, q) })
	jobs, handBack := context.WithCancelCause(context.WithoutCancel(ctx))
	defer handBack(nil)
	slots := make(chan struct{}, settings.Concurrency)
	for {
		claim := w.next(ctx, member, slots)
		if claim == nil {
			break
		}
		// Both come before the next claim, which depends on them.
		unlist, reopen := w.host.Status.Run(claim.Job().ID), w.makeRoom(claim)
		running.Go(func() {
			defer func() { <-slots }()
			defer reopen()
			defer unlist()
			if err := job.Run(jobs, w.host, q, claim); err != nil && jobs.Err() == nil {
				log.Error().Err(err).Msg("the queue failed")
				_ = streams.Pause(ctx, time.Second)
			}
		})
	}

	w.host.Status.Report("stop", errStopping)
	log.Info().Int("jobs", len(w.Describe().Jobs)).Stringer("drain", settings.Drain).Msg("draining")
	chores.Go(func() {
		select {
		case <-time.After(settings.Drain):
		case <-hurry:
		case <-jobs.Done():
		}
		handBack(errStopping)
	})
	running.Wait()
	return nil
}

// next takes a slot, and claims a job for it while the worker is ready. It returns nil once ctx has ended.
func (w *Worker) next(ctx context.Context, member *queue.Member, slots chan<- struct{}) *queue.Claim {
	select {
	case slots <- struct{}{}:
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		ready, done := w.host.Status.WhileReady(ctx)
		claim, err := member.Next(ready)
		interrupted := ready.Err() != nil
		done()
		if claim != nil {
			return claim
		}
		if !interrupted && errors.Is(err, queue.ErrUnreachable) {
			w.host.Report(ctx, "queue", err)
		} else if !interrupted {
			w.host.Log.Error().Err(err).Msg("the queue failed; trying again")
			_ = streams.Pause(ctx, time.Second)
		}
	}
	return nil
}

func (w *Worker) pools() []string {
	if len(w.host.Settings.Pools) == 0 {
		return []string{queue.DefaultPool}
	}
	return slices.Compact(slices.Sorted(slices.Values(w.host.Settings.Pools)))
}

// Describe returns the worker as `mm-submit workers` shows it.
func (w *Worker) Describe() queue.Worker {
	machine, _ := os.Hostname() // it is only a label
	jobs, halt := w.host.Status.Now()
	down := w.host.Status.Down()
	problem := cmp.Or(halt, w.host.Lacking(down))
	usual, _ := w.host.Settings.Model("", "", false) // there may be none
	return queue.Worker{
		Host: machine, Version: w.host.Settings.Version, Started: w.started, Pools: w.pools(),
		Models:      append([]string{}, slices.Sorted(maps.Keys(w.host.Settings.Models))...),
		Concurrency: w.host.Settings.Concurrency, Jobs: jobs,
		Ready: problem == "", Problem: w.host.Settings.Env.Secrets.Redact(problem),
		AllowRepos: w.host.Allow, DefaultModel: usual.Offered, Down: down, Limited: halt == "" && problem != "",
	}
}

// Metrics serves the worker's metrics, and those of the queue.
func (w *Worker) Metrics(q *queue.Queue) http.Handler { return w.host.Metrics.Handler(q, w.Describe) }

// makeRoom keeps the worker from taking more jobs, if a claim runs alone, until done is called.
func (w *Worker) makeRoom(claim *queue.Claim) (done func()) {
	if !job.RunsAlone(w.host, claim) {
		return func() {}
	}
	w.host.Status.Report("alone", fmt.Errorf("job %s has its last attempt here, which runs alone", claim.Job().ID))
	return func() { w.host.Status.Report("alone", nil) }
}
