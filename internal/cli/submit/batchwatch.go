package submit

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/config"
	"example.com/mm/internal/forge/forges"
	"example.com/mm/internal/report"
	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
	"example.com/mm/worker"
)

// batchWatch steps a batch whenever one of its jobs ends, and runs those that no worker would.
type batchWatch struct {
	*client
	screen  cli.Screen
	watched map[string]bool // by job
	over    chan struct{}
	own     func() (*worker.Worker, error)

	mu     sync.Mutex // for the screen, and what follows
	bar    string
	remark string
	told   map[queue.Wait]bool
}

func (c *client) newBatchWatch() *batchWatch {
	w := &batchWatch{
		client: c, screen: cli.NewScreen(c.cmd.ErrOrStderr()),
		watched: map[string]bool{}, told: map[queue.Wait]bool{}, over: make(chan struct{}, 1),
	}
	if c.embedded {
		// A job that this worker cannot do is to fail by itself, so none is vetted.
		w.own = sync.OnceValues(func() (*worker.Worker, error) { return c.ownWorker(queue.Job{Spec: anyJob}) })
	}
	return w
}

func (w *batchWatch) await(run batch.Run) error {
	changed, stop, err := w.batches().Listen(run.Name)
	if err != nil {
		return err
	}
	defer stop()
	group, ctx := errgroup.WithContext(w.cmd.Context())
	group.Go(func() error {
		for pass := run.Pass.Number; ; {
			if run, err = w.step(ctx, run); err != nil || !run.Going() || run.Pass.Number != pass {
				return err
			}
			for _, slot := range run.Pass.Slots {
				if slot.Job != "" && !w.watched[slot.Job] {
					w.watched[slot.Job] = true
					group.Go(func() error { return w.watchJob(ctx, slot.Job) })
				}
			}
			select {
			case <-changed:
			case <-w.over:
			case <-time.After(time.Second):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return w.awaitAnswered(run.Name)
}

// awaitAnswered sees out the jobs that left the run to ask a question, and have had their answer.
func (w *batchWatch) awaitAnswered(name string) error {
	report, err := w.batches().Report(w.cmd.Context(), name)
	for _, row := range report.Repos {
		if err == nil && !report.Ended.IsZero() && (row.State == queue.Queued || row.State == queue.Running) {
			err = w.watchJob(w.cmd.Context(), row.Job)
		}
	}
	return err
}

func (w *batchWatch) step(ctx context.Context, run batch.Run) (batch.Run, error) {
	// Whoever is to run the jobs asks the forges, since it has the tokens that count.
	var known *batch.Forges
	if run.Going() && !run.Pass.Ready {
		alone, err := w.aloneWith(run.Pool)
		if err != nil {
			return run, err
		}
		if alone {
			if _, err := config.LoadWorker(w.env, ""); err != nil { // it makes the secrets known
				return run, err
			}
			known = &batch.Forges{Config: forges.New(w.env, true)}
		}
	}
	run, err := w.batches().Step(ctx, run.Name, known)
	if err == nil {
		w.show(func() {
			if detail := run.Pass.Detail; detail != w.remark && detail != "" && run.Pass.Stop == "" {
				w.remark = detail
				w.say("%s", detail)
			}
			w.bar = progressBar(run.Pass.Progress())
		})
	}
	return run, err
}

// awaitJob runs the job too, if no worker would.
func (w *batchWatch) awaitJob(ctx context.Context, id string) (queue.Job, error) {
	ctx, stop := w.whileQueued(ctx, id, listener{wait: w.tellWait, parts: w.tellParts()})
	defer stop()
	if w.own == nil {
		return w.queue.Follow(ctx, id, nil)
	}
	return cli.Await(ctx, w.queue, id, w.own, func(joblog.Entry) error { return nil })
}

func (w *batchWatch) watchJob(ctx context.Context, id string) error {
	job, err := w.awaitJob(ctx, id)
	if errors.Is(err, queue.ErrNotFound) {
		return nil // the next step makes that its end
	} else if err != nil {
		return err
	}
	w.show(func() {
		o := batch.OutcomeOf(job)
		fmt.Fprintf(w.screen, "%s %s\n", w.screen.Paint(rowColour(o), fmt.Sprintf("%-12s", o.State)), safetext.Line(batch.ShortName(job.Spec.Repo), 100))
	})
	select {
	case w.over <- struct{}{}:
	default:
	}
	return nil
}

// tellWait names each thing once, however many jobs wait for it.
func (w *batchWatch) tellWait(job queue.Job) {
	w.show(func() {
		if wait := *job.WaitsFor; !w.told[wait] {
			w.told[wait] = true
			fmt.Fprintf(w.screen, "%-12s %s\n", job.State, safetext.Line(batch.ShortName(job.Spec.Repo)+" waits for "+wait.Detail, 1000))
		}
	})
}

// tellParts returns what prints a line for each quarter of one job's parts.
func (w *batchWatch) tellParts() func(queue.Job) {
	quarters := cli.Milestones{Steps: 4}
	return func(job queue.Job) {
		if count := report.CountParts(job.Parts); quarters.Passed(count) {
			w.show(func() {
				fmt.Fprintf(w.screen, "%-12s %s: %s\n", queue.Running, safetext.Line(batch.ShortName(job.Spec.Repo), 100), count)
			})
		}
	}
}

// show runs something that prints, above the bar that a terminal has as its last line.
func (w *batchWatch) show(write func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.screen.Width > 0 && w.bar != "" {
		fmt.Fprintf(w.screen, "\r%*s\r", len(w.bar), "")
	}
	write()
	if w.screen.Width > 0 {
		fmt.Fprint(w.screen, w.bar)
	}
}
