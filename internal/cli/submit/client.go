package submit

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/config"
	"example.com/mm/internal/jet"
	"example.com/mm/internal/worker"
	"example.com/mm/queue"
)

// client is one run of mm-submit with the queue open.
type client struct {
	*program
	cmd    *cobra.Command
	env    *config.Env
	queue  *queue.Queue
	worker *worker.Worker // nil until this process has a job to run itself
}

func (p *program) connect(cmd *cobra.Command, env *config.Env) (*client, error) {
	q, err := p.place.Open(cmd.Context(), env)
	if err != nil {
		return nil, err
	}
	return &client{program: p, cmd: cmd, env: env, queue: q}, nil
}

func (c *client) close() {
	if c.worker != nil {
		c.worker.Close()
	}
	c.queue.Close()
}

// ownWorker returns the worker by which this process runs a job itself, if it can run that one.
func (c *client) ownWorker(job queue.Job) (*worker.Worker, error) {
	ctx := c.cmd.Context()
	if c.worker == nil {
		settings, err := config.LoadWorker(c.env, "")
		if err != nil {
			return nil, err
		}
		if c.worker, err = worker.NewLocal(ctx, settings); err != nil {
			return nil, err
		}
	}
	return c.worker, c.worker.Vet(ctx, c.queue, job)
}

// start queues a job that will be like next by calling enqueue, and follows it unless told to detach.
// If this process would have to run the job and cannot, nothing is queued.
func (c *client) start(next queue.Job, enqueue func() (queue.Job, error)) error {
	standing, err := c.queue.WorkerFor(c.cmd.Context(), next.Spec)
	if err != nil {
		return err
	}
	alone := c.place.Embedded(c.env) && standing == nil
	if alone && !c.detach {
		if _, err := c.ownWorker(next); err != nil {
			return err
		}
	}
	job, err := enqueue()
	if err != nil {
		return err
	}
	switch {
	case job.State != queue.Queued:
	case standing != nil && !standing.Ready:
		cli.Say(c.cmd, "no worker is ready, so job %s stays queued for now: %s", job.ID, standing.Problem)
	case standing != nil:
	case alone && c.detach:
		cli.Say(c.cmd, "job %[1]s is stored, but nothing is running it; run it with: mm-submit wait %[1]s", job.ID)
	case !alone && job.Spec.Pool != "":
		cli.Say(c.cmd, "no worker is running in the pool %s; job %s stays queued until one starts", job.Spec.Pool, job.ID)
	case !alone:
		cli.Say(c.cmd, "no worker is running; job %s stays queued until one starts", job.ID)
	}
	if c.detach {
		return c.printID(job)
	}
	return c.follow(job)
}

// follow shows a job's progress and then its result, and returns its exit.
func (c *client) follow(job queue.Job) error {
	var own func() (*worker.Worker, error)
	ctx, giveUp := context.WithCancelCause(c.cmd.Context())
	defer giveUp(nil)
	if c.place.Embedded(c.env) {
		own = func() (*worker.Worker, error) { return c.ownWorker(job) }
		go func() { giveUp(c.stranded(ctx, job)) }()
		if standing, err := c.queue.WorkerFor(ctx, job.Spec); job.State == queue.Running && standing == nil && err == nil {
			cli.Say(c.cmd, "another process has job %s; if that one has died, this one takes over when its lease ends", job.ID)
		}
	}
	screen := cli.NewScreen(c.cmd.ErrOrStderr())
	c.cmd.PrintErrln(screen.Paint(cli.Bold, "job "+job.ID))
	progress := cli.NewProgress(screen)
	stop := progress.Tick()
	ended, err := cli.Await(ctx, c.queue, job.ID, own, progress.See)
	stop()
	switch {
	case c.cmd.Context().Err() != nil:
		return c.interrupted(job)
	case err != nil:
		return fmt.Errorf("%w; job %[2]s is kept, and goes on with: mm-submit wait %[2]s", err, job.ID)
	}
	if screen.Width > 0 {
		c.cmd.PrintErrln()
	}
	return cmp.Or(c.printJob(ended), cli.ExitOf(ended))
}

// stranded returns why, once a job has long been queued for a standing worker that takes none.
func (c *client) stranded(ctx context.Context, job queue.Job) error {
	const patience = 45 * time.Second
	for since := time.Now(); jet.Pause(ctx, 3*time.Second) == nil; {
		standing, _ := c.queue.WorkerFor(ctx, job.Spec) // the wait itself reports an outage of the queue
		if standing == nil || standing.Ready || len(standing.Jobs) > 0 {
			since = time.Now()
		} else if time.Since(since) >= patience {
			return fmt.Errorf("%w: %s", cli.ErrStranded, standing.Problem)
		}
	}
	return nil
}

// interrupted says what became of a job whose wait was cut short.
func (c *client) interrupted(job queue.Job) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.cmd.Context()), 3*time.Second)
	defer cancel()
	if now, err := c.queue.Get(ctx, job.ID); err == nil {
		job = now
	}
	if job.State.Ended() || job.State == queue.Waiting {
		return cmp.Or(c.printJob(job), cli.ExitOf(job))
	}
	fate := "goes on without you"
	if c.worker != nil && job.State == queue.Queued {
		fate = "is paused, with its work so far"
	}
	cli.Say(c.cmd, "interrupted; job %[1]s %[2]s. Follow it with: mm-submit wait %[1]s, or drop it with: mm-submit cancel %[1]s", job.ID, fate)
	if c.json {
		return cmp.Or(c.printJob(job), error(cli.ExitUnreachable))
	}
	return cli.ExitUnreachable
}
