package submit

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/config"
	"example.com/mm/queue"
	"example.com/mm/worker"
)

// client is one run of mm-submit.
type client struct {
	*program
	cmd  *cobra.Command
	args []string
	env  *config.Env
	// embedded is set if the queue is the one in MM_HOME.
	embedded bool
	queue    *queue.Queue   // nil until connect
	worker   *worker.Worker // nil until this process has a job to run itself
}

// runE gives run a client that is not connected yet, so that it can refuse a wrong call without the queue.
func (p *program) runE(run func(*client) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		env, err := p.place.Env()
		if err != nil {
			return err
		}
		return run(&client{program: p, cmd: cmd, args: args, env: env, embedded: p.place.Embedded(env)})
	}
}

// connect calls run with the queue open.
func (c *client) connect(run func(*client) error) (err error) {
	if c.queue, err = c.place.Open(c.cmd.Context(), c.env); err != nil {
		return err
	}
	defer c.queue.Close()
	err = run(c)
	if c.worker != nil {
		c.worker.Close()
	}
	return err
}

func (c *client) say(format string, args ...any) { cli.Say(c.cmd, format, args...) }

// ownWorker returns the worker by which this process runs a job itself, if it can run that one.
func (c *client) ownWorker(job queue.Job) (*worker.Worker, error) {
	ctx := c.cmd.Context()
	if c.worker == nil {
		settings, err := config.LoadWorker(c.env, "")
		if err != nil {
			return nil, err
		}
		settings.Sandbox.Mode = cmp.Or(c.sandbox, settings.Sandbox.Mode)
		if c.worker, err = cli.LocalWorker(c.cmd, settings); err != nil {
			return nil, err
		}
	}
	return c.worker, c.worker.Vet(ctx, c.queue, job)
}

// start queues a job that will be like next by calling enqueue, and follows it unless told to detach.
// If this process would have to run the job and cannot, nothing is queued.
func (c *client) start(next queue.Job, enqueue func() (queue.Job, error)) error {
	taker, err := c.queue.WorkerFor(c.cmd.Context(), next.Spec)
	if err != nil {
		return err
	}
	alone := c.embedded && taker == nil
	if alone && !c.detach {
		if _, err := c.ownWorker(next); err != nil {
			return err
		}
	}
	job, err := enqueue()
	if err != nil {
		return err
	}
	if !c.detach {
		return c.follow(job)
	}
	if taker != nil && taker.Ready && len(taker.Down) == 0 {
		return c.printID(job) // it waits only for its turn
	}
	// The job is stored, and this is only a remark.
	if now, err := c.queue.Get(c.cmd.Context(), job.ID); err == nil && job.State == queue.Queued {
		job.WaitsFor = now.WaitsFor
	}
	switch wait := job.WaitsFor; {
	case wait == nil, wait.Kind == queue.WaitWorker:
	case alone:
		c.say("job %[1]s is stored, but nothing is running it; run it with: mm-submit wait %[1]s", job.ID)
	default:
		c.say("job %s waits for %s", job.ID, wait.Detail)
	}
	return c.printID(job)
}

// follow shows a job's progress and then its result, and returns its exit.
func (c *client) follow(job queue.Job) error {
	var own func() (*worker.Worker, error)
	if c.embedded {
		own = func() (*worker.Worker, error) { return c.ownWorker(job) }
		switch alone, _ := c.aloneWith(job.Spec.Pool); { // the wait itself reports an outage of the queue
		case alone && job.State == queue.Running:
			c.say("another process has job %s; if that one has died, this one takes over when its lease ends", job.ID)
		case alone && job.State == queue.Queued && c.worker == nil:
			// It may ask a question, which the progress would overwrite.
			if _, err := own(); err != nil {
				return kept(job, err)
			}
		}
	}
	screen := cli.NewScreen(c.cmd.ErrOrStderr())
	c.cmd.PrintErrln(screen.Paint(cli.Bold, "job "+job.ID))
	progress := cli.NewProgress(screen)
	stop := progress.Tick()
	ctx, stopTelling := c.whileQueued(c.cmd.Context(), job.ID, listener{parts: progress.SeeParts, wait: func(held queue.Job) {
		if held.ID != job.ID {
			progress.Say("the next part waits for " + held.WaitsFor.Detail)
		} else if held.WaitsFor.Kind != queue.WaitDelay { // the log tells of that
			progress.Say("waits for " + held.WaitsFor.Detail)
		}
	}})
	ended, err := cli.Await(ctx, c.queue, job.ID, own, progress.See)
	stopTelling()
	stop()
	switch {
	case c.cmd.Context().Err() != nil:
		return c.interrupted(job)
	case err != nil:
		return kept(job, err)
	}
	if screen.Width > 0 {
		c.cmd.PrintErrln()
	}
	return cmp.Or(c.printJob(ended), cli.ExitOf(ended))
}

func kept(job queue.Job, err error) error {
	return fmt.Errorf("%w; job %[2]s is kept; resume it with: mm-submit wait %[2]s", err, job.ID)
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
	return c.leftRunning("job", "mm-submit", job.ID, job.State == queue.Queued, shown(job))
}

// leftRunning says how to get back to a job or a batch after an interrupt. With --json it prints its status too.
func (c *client) leftRunning(kind, command, name string, unclaimed bool, status any) error {
	fate := "continues in the background"
	if c.worker != nil && unclaimed {
		fate = "is paused, and its work so far is saved"
	}
	c.say("interrupted; %[1]s %[2]s %[3]s. Follow it with: %[4]s wait %[2]s, or cancel it with: %[4]s cancel %[2]s", kind, name, fate, command)
	if c.json {
		return cmp.Or(c.printJSON(status), error(cli.ExitUnreachable))
	}
	return cli.ExitUnreachable
}
