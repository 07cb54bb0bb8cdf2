package submit

import (
	"cmp"
	"fmt"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/source/batch"
	"example.com/mm/queue"
)

// aloneWith reports whether a pool's jobs are for this process to run.
func (c *client) aloneWith(pool string) (bool, error) {
	if !c.embedded {
		return false, nil
	}
	taker, err := c.queue.WorkerFor(c.cmd.Context(), queue.Spec{Pool: pool})
	return taker == nil, err
}

// anyJob is one that any worker can run.
var anyJob = queue.Spec{Run: "true"}

// readyFor returns an error if this process would have to run a pool's jobs, and could not run this one.
func (c *client) readyFor(pool string, sample queue.Spec) error {
	alone, err := c.aloneWith(pool)
	if err == nil && alone && !c.detach {
		_, err = c.ownWorker(queue.Job{Spec: sample})
	}
	return err
}

// again begins another pass over a batch, unless this process would have to run its jobs and can run none.
func (c *client) again(name string, pass func() (batch.Run, error)) error {
	run, err := c.batches().Get(c.cmd.Context(), name)
	if err != nil {
		return err
	}
	if err := c.readyFor(run.Pool, anyJob); err != nil {
		return err
	}
	if run, err = pass(); err != nil {
		return err
	}
	return c.begin(run)
}

// begin follows a run that has just been stored, unless told to detach.
func (c *client) begin(run batch.Run) error {
	taker, err := c.queue.WorkerFor(c.cmd.Context(), queue.Spec{Pool: run.Pool})
	switch {
	case err != nil: // the run is stored, and this was only to be a remark
	case taker != nil && taker.Limited:
		c.say("no worker is ready, so some of the batch's jobs may have to wait: %s", taker.Problem)
	case taker != nil && !taker.Ready:
		c.say("no worker is ready, so the batch's jobs stay queued for now: %s", taker.Problem)
	case taker != nil:
	case !c.embedded:
		c.say("no worker is running in the pool %s; the batch %s waits until one starts", cmp.Or(run.Pool, queue.DefaultPool), run.Name)
	case c.detach:
		c.say("the batch %[1]s is stored, but nothing is running it; run it with: mm-submit batch wait %[1]s", run.Name)
	}
	if c.detach {
		return c.print(run.Summary(), run.Name)
	}
	return c.followBatch(run.Name)
}

// followBatch shows a batch's progress and then its result, and returns its exit.
func (c *client) followBatch(name string) error {
	ctx := c.cmd.Context()
	run, err := c.batches().Get(ctx, name)
	if err != nil {
		return err
	}
	if run.Going() {
		if err := c.readyFor(run.Pool, anyJob); err != nil {
			return c.batchKept(name, err)
		}
	}
	w := c.newBatchWatch()
	c.cmd.PrintErrln(w.screen.Paint(cli.Bold, fmt.Sprintf("batch %s, run %d", run.Name, run.Number)))
	err = w.await(run)
	w.show(func() { w.bar = "" })
	switch {
	case ctx.Err() != nil:
		return c.leftRunning("the batch", "mm-submit batch", name, true, run.Summary())
	case err != nil:
		return c.batchKept(name, err)
	}
	if err := w.standIn(run); err != nil {
		c.say("%s", err) // the run has ended, and its exit stands
	}
	report, err := c.batches().Report(ctx, name)
	if err != nil {
		return err
	}
	if w.screen.Width > 0 {
		c.cmd.PrintErrln()
	}
	if report.DryRun && run.Pass.Kind != batch.KindPublish {
		err = c.showDiffs(report.Repos, func(row batch.Row) bool { return row.ChangeJob == row.Job })
	}
	return cmp.Or(err, c.printReport(report), exitOfBatch(report))
}

// batchKept says err. Returned as it is, that would exit 2, which tells a script that nothing is stored.
func (c *client) batchKept(name string, err error) error {
	c.say("%s; the batch %[2]s is kept; resume it with: mm-submit batch wait %[2]s", err, name)
	return cli.ExitUnreachable
}

// exitOfBatch is the exit of the worst of the jobs that the latest command started.
func exitOfBatch(report batch.Report) error {
	met := map[queue.State]bool{}
	for _, row := range report.Repos {
		met[row.State] = met[row.State] || row.Latest
	}
	switch {
	case report.Stop != "", met[queue.Failed], met[queue.Cancelled]:
		return cli.ExitFailed
	case met[queue.Waiting]:
		return cli.ExitWaiting
	case met[queue.Queued], met[queue.Running], report.Ended.IsZero():
		return cli.ExitUnreachable // someone has answered a job, or begun another run
	case met[queue.NeedsReview]:
		return cli.ExitNeedsReview
	}
	return nil
}
