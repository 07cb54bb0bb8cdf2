package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/mm/internal/store/streams"
	"example.com/mm/internal/testing/scripted"
	"example.com/mm/queue"
)

// notes is a repository with no code, whose one check costs next to nothing.
func notes() files {
	return files{"README": "Notes.\n", ".mm.yaml": "validate: {checks: [test -f README]}\n"}
}

// addWorker starts a worker that shares only the site's queue and model.
func (s *site) addWorker(ctx context.Context, args ...string) (err error) {
	own := *s
	if own.cache, err = s.folder("cache"); err == nil {
		_, err = own.startWorker(ctx, args...)
	}
	return err
}

// modelWait is how long each job of moreWorkers, and each part of sharedParts, waits for its two replies.
const modelWait = 5 * time.Second

// steadyRate returns the jobs that workers end in a minute, from the end of the first round to that of the last.
// They begin spread over one job's time, as in a running fleet; else all would want this machine's cores at once.
func steadyRate(ctx context.Context, q *queue.Queue, workers int, spec queue.Spec) (float64, error) {
	const rounds = 3
	var ids []string
	for i := range (1 + rounds) * workers {
		job, err := q.Submit(ctx, spec, queue.SubmitOptions{})
		ids = append(ids, job.ID)
		if err == nil && i < workers-1 {
			err = streams.Pause(ctx, modelWait/time.Duration(workers))
		}
		if err != nil {
			return 0, err
		}
	}
	ends, err := awaitJobs(ctx, q, ids)
	if err != nil {
		return 0, err
	}
	slices.SortFunc(ends, time.Time.Compare)
	var span time.Duration
	for i := range workers {
		span += ends[rounds*workers+i].Sub(ends[i]) / time.Duration(workers)
	}
	return float64(rounds*workers) / span.Minutes(), nil
}

// warmUp is the request of a job that does not count. It waits just long enough for each worker to get one.
const warmUp = "Warm up."

// startNoteTaker serves a model that makes one call and then answers, and takes so long for the two.
func (r *rig) startNoteTaker(wait time.Duration, call func() scripted.Step) (baseURL string) {
	return r.startModel(func(turn int, request scripted.Request) scripted.Step {
		step := scripted.Step{Say: "Wrote the note."}
		if turn == 0 {
			step = call()
		}
		step.Delay = wait.Seconds() / 2
		if strings.Contains(string(request.Body), warmUp) {
			step.Delay = 0.5
		}
		return step
	})
}

func moreWorkers(ctx context.Context, r *rig) ([]figure, error) {
	s, err := r.newSite(r.startNoteTaker(modelWait, func() scripted.Step {
		return scripted.Use("write_file", fmt.Sprintf(`{"path": "note.txt", "content": "%d\n"}`, time.Now().UnixNano()))
	}))
	if err != nil {
		return nil, err
	}
	in, q, err := s.serveFor(ctx, notes())
	if err != nil {
		return nil, err
	}
	var figures []figure
	var alone float64
	for workers, started := 1, 0; workers <= 8; workers *= 2 {
		for ; started < workers; started++ {
			if err := s.addWorker(ctx, "--concurrency", "1"); err != nil {
				return figures, err
			}
		}
		if err := runJobs(ctx, q, workers, queue.Spec{Repo: in.url, Request: warmUp}); err != nil {
			return figures, err
		}
		rate, err := steadyRate(ctx, q, workers, queue.Spec{Repo: in.url, Request: "Write a note."})
		if err != nil {
			return figures, err
		}
		f := figure{work: "1 worker, on jobs that wait 5 s for the model", measured: fmt.Sprintf("%.1f jobs a minute", rate)}
		if workers == 1 {
			alone = rate
		} else {
			linear := alone * float64(workers)
			f.work, f.baseline, f.ratio = fmt.Sprint(workers, " workers"), fmt.Sprintf("%.1f", linear), fmt.Sprintf("%.2f", rate/linear)
			f.target, f.met = "at least 0.9", rate >= 0.9*linear
		}
		figures = append(figures, f)
	}
	return figures, nil
}

// natsLoad counts what a job and an idle worker ask of NATS, and finds how much one server takes.
func natsLoad(ctx context.Context, r *rig) ([]figure, error) {
	e, err := r.newWorkingEditor(ctx)
	if err != nil {
		return nil, err
	}
	tiny, err := r.newRepo(ctx, tinyModule())
	if err != nil {
		return nil, err
	}
	listener, err := e.newTap()
	if err != nil {
		return nil, err
	}
	const jobs, idleSeconds = 3, 30 // the usual lease, in which each chore comes round once
	var seen [2]traffic
	for i := range seen { // the first round warms the worker
		if seen[i], err = listener.during(ctx, func() error { return e.tinyJobs(ctx, tiny, jobs) }); err != nil {
			return nil, err
		}
	}
	idle, err := listener.during(ctx, func() error { return streams.Pause(ctx, idleSeconds*time.Second) })
	if err != nil {
		return nil, err
	}
	figures := []figure{
		{work: "NATS, for the tiny job of 4 replies, with mm-submit following it", measured: seen[1].per(jobs)},
		{work: "NATS, for an idle worker in 30 s, with the fleet's chores", measured: idle.per(1)},
	}
	for _, measure := range []func(context.Context) ([]figure, error){r.wakeUps, r.syncedWrites} {
		more, err := measure(ctx)
		figures = append(figures, more...)
		if err != nil {
			return figures, err
		}
	}
	return figures, nil
}

func (e *editor) tinyJobs(ctx context.Context, tiny repo, n int) error {
	for range n {
		c, err := newChange(tiny, "sum.go")
		if err != nil {
			return err
		}
		if _, err := e.byJob(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// wakeUps counts the pulls that a job causes among many who wait, beyond those of their polling.
func (r *rig) wakeUps(ctx context.Context) ([]figure, error) {
	const waiters, jobs = 100, 5
	s, q, err := r.bareQueue(ctx)
	if err != nil {
		return nil, err
	}
	listener, err := s.newTap()
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	ctx, stop := context.WithCancel(ctx)
	defer group.Wait() //nolint:errcheck // a failure ends ctx, and shows as its cause
	defer stop()
	for range waiters {
		group.Go(func() error {
			for {
				if err := finishNext(ctx, q, false); err != nil {
					return err
				}
			}
		})
	}
	var seen [3]traffic
	for i, submits := range []int{0, 0, 1} { // in the first round their polling slows down
		if seen[i], err = listener.during(ctx, func() error {
			for range jobs {
				if err := errors.Join(runJobs(ctx, q, submits, storedSpec), streams.Pause(ctx, time.Second)); err != nil {
					return err
				}
			}
			return nil
		}); err != nil {
			return nil, err
		}
	}
	return []figure{{
		work: "pulls that a job causes among 100 idle workers", measured: fmt.Sprint((seen[2].pulls - seen[1].pulls) / jobs),
		baseline: fmt.Sprintf("%d a second with no job", seen[1].pulls/jobs),
	}}, nil
}

// bareQueue returns a site with a queue and no model.
func (r *rig) bareQueue(ctx context.Context) (*site, *queue.Queue, error) {
	s, err := r.newSite("")
	if err != nil {
		return nil, nil, err
	}
	q, err := s.serveQueue(ctx)
	return s, q, err
}

// syncedWrites has claims append entries of 1 KB to their logs as fast as they can.
func (r *rig) syncedWrites(ctx context.Context) (figures []figure, err error) {
	const span = 5 * time.Second
	_, q, err := r.bareQueue(ctx)
	if err != nil {
		return nil, err
	}
	entry := []byte(strings.Repeat("x", 1000))
	for _, writers := range []int{1, 64} {
		ids, err := submitJobs(ctx, q, writers, storedSpec)
		if err != nil {
			return nil, err
		}
		claims := make([]*queue.Claim, writers)
		for i, id := range ids {
			if claims[i], err = q.Claim(ctx, id, time.Minute); err != nil {
				return nil, err
			}
			defer claims[i].Release(ctx) //nolint:errcheck // the queue is thrown away
		}
		var stored atomic.Int64
		var group errgroup.Group
		began := time.Now()
		for _, claim := range claims {
			group.Go(func() (err error) {
				for ; err == nil && time.Since(began) < span; stored.Add(1) {
					err = claim.Append(ctx, entry)
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		figures = append(figures, figure{
			work:     fmt.Sprintf("synced writes to the logs on one server, %d at once", writers),
			measured: fmt.Sprintf("%.0f a second", float64(stored.Load())/time.Since(began).Seconds()),
		})
	}
	return figures, nil
}
