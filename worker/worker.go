// Package worker runs the jobs of a queue. It prepares a workspace, has a command
// or a model change it, validates the result, and publishes it.
package worker

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"example.com/mm/internal/config"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/sandbox"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/host"
	"example.com/mm/worker/internal/job"
	"example.com/mm/worker/internal/publish"
)

// Settings has a field for each key of the worker's file; see docs/configuration.md.
type Settings = config.Worker

// LoadSettings reads what mm-worker reads: the environment, through getenv, and
// the worker's file. An empty name means $MM_HOME/worker.yaml, if there is one.
func LoadSettings(getenv func(name string) string, file string) (Settings, error) {
	env, err := config.LoadEnv(getenv, "")
	if err != nil {
		return Settings{}, err
	}
	return config.LoadWorker(env, file)
}

// Options configure a Worker.
type Options struct {
	// Settings must come from LoadSettings, and may then be changed.
	Settings Settings
	// Local is for a person who runs their own jobs. The worker then takes any
	// repository, may ask gh for a token, and does not wait long for what is down.
	Local bool
	// Log gets a line when a job starts and ends. The zero value logs nothing.
	Log zerolog.Logger
}

// Worker runs jobs under one set of settings. It is safe for concurrent use.
type Worker struct {
	host    *host.Host
	started time.Time
}

// New returns a worker. Close it when it is done.
func New(ctx context.Context, opts Options) (*Worker, error) {
	if s := opts.Settings; s.Env == nil {
		return nil, errors.New("the worker's settings must come from LoadSettings")
	} else if s.Concurrency < 1 || s.Lease < time.Second {
		return nil, fmt.Errorf("the worker's Concurrency must be at least 1 and its Lease at least 1s; they are %d and %s", s.Concurrency, s.Lease)
	}
	h, err := host.Open(ctx, opts.Settings, opts.Local, opts.Log)
	if err != nil {
		return nil, err
	}
	return &Worker{host: h, started: time.Now().UTC()}, nil
}

// Close ends whatever is left of the worker's sandboxes.
func (w *Worker) Close() { w.host.Sandbox.Close() }

// Run claims one job by its id, and runs it, with its parts if it has any. If ctx ends first, the job goes back to the queue.
func (w *Worker) Run(ctx context.Context, q *queue.Queue, id string) error {
	defer w.host.TrimCache(ctx)
	err := w.runOne(ctx, q, id)
	for err == nil || errors.Is(err, queue.ErrNotFree) {
		if ran, err := w.runParts(ctx, q, id); err != nil {
			return err
		} else if !ran {
			break
		}
		err = w.runOne(ctx, q, id)
	}
	return err
}

func (w *Worker) runOne(ctx context.Context, q *queue.Queue, id string) error {
	claim, err := q.Claim(ctx, id, w.host.Settings.Lease)
	if err != nil {
		return err
	}
	return job.Run(ctx, w.host, q, claim)
}

// runParts runs those of a job's parts that are free, as many at once as the settings say, and reports whether there were any.
func (w *Worker) runParts(ctx context.Context, q *queue.Queue, id string) (bool, error) {
	whole, err := q.Get(ctx, id)
	if err != nil || whole.State != queue.Queued {
		return false, err
	}
	var ran atomic.Bool
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(w.host.Settings.Concurrency)
	for _, part := range whole.Parts {
		if part.State.Ended() || ctx.Err() != nil {
			continue
		}
		group.Go(func() error {
			err := w.runOne(ctx, q, part.Job)
			if errors.Is(err, queue.ErrNotFree) || errors.Is(err, queue.ErrNotFound) {
				return nil
			}
			ran.Store(true)
			return err
		})
	}
	err = group.Wait()
	return ran.Load(), err
}

// Vet says why this worker could not run a job, as far as it can tell without
// reaching the repository or the model.
func (w *Worker) Vet(ctx context.Context, q *queue.Queue, queued queue.Job) error {
	spec := queued.Spec
	made, err := publish.Inherits(ctx, q, queued)
	if err != nil {
		return err
	}
	if made == "" && (spec.Run == "" || spec.Model != "") {
		_, err := w.host.Settings.Model(spec.Model, "", w.host.Local)
		// The repository's config may yet suggest one of several models.
		if errors.Is(err, config.ErrNoModel) || spec.Model != "" && err != nil {
			return err
		}
	}
	if spec.Deliver != queue.DeliverPR {
		return nil
	}
	_, err = w.host.ForgeFor(ctx, spec, w.host.Forges)
	return err
}

// Allows says why the worker would not take a repository; nil if it would.
func (w *Worker) Allows(repo string) error { return w.host.Allows(repo, nil) }

// AllowsAmong is Allows for a repository that any of these workers may take as well.
func (w *Worker) AllowsAmong(repo string, others []queue.Worker) error {
	return w.host.Allows(repo, others)
}

// Sandbox returns the sandbox that the worker's jobs run in. It is for mm's own commands.
func (w *Worker) Sandbox() *sandbox.Host { return w.host.Sandbox }

// Forges returns the worker's forges, paced with the fleet. It is for mm's own triggers and batches.
func (w *Worker) Forges(q *queue.Queue, priority queue.Priority) forge.Config {
	paced := w.host.Forges
	paced.Patience = w.host.Settings.Lease
	paced.Pacer = w.host.Pacer(q, priority, paced.Patience)
	return paced
}
