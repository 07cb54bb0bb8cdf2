package submit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/config"
	"example.com/mm/internal/forge/pacer"
	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/source/inbox"
	"example.com/mm/internal/source/upkeep"
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

// keeper merges with the user's own tokens, at the pace of all who use the queue.
func (c *client) keeper() (upkeep.Keeper, error) {
	settings, err := config.LoadWorker(c.env, "")
	if err != nil {
		return upkeep.Keeper{}, err
	}
	forges, err := c.forges()
	forges.Pacer = pacer.Pacer{Store: kv.Of(c.queue), Paces: settings.Pace, Patience: time.Minute}
	return upkeep.Keeper{Queue: c.queue, Forges: forges}, err
}

func (c *client) mergeBatch(name string) error {
	keeper, err := c.keeper()
	if err != nil {
		return err
	}
	all, err := keeper.MergeBatch(c.cmd.Context(), name, c.args[1:], c.newBatchWatch().awaitCheck)
	if all == nil {
		return err
	}
	var exit error
	merged := 0
	for _, m := range all {
		switch {
		case m.Merged:
			merged++
		case m.NoToken:
			exit = cli.ExitFailed
		case exit == nil:
			exit = cli.ExitNeedsReview
		}
		if !c.json {
			fmt.Fprintln(c.cmd.OutOrStdout(), mergingLine(m))
		}
	}
	c.say("pull requests merged: %d; not merged: %d", merged, len(all)-merged)
	if err != nil {
		c.say("stopped before the rest: %s", err)
		if exit = cli.ExitFailed; c.cmd.Context().Err() != nil || errors.Is(err, queue.ErrUnreachable) {
			exit = cli.ExitUnreachable
		}
	}
	if c.json {
		return cmp.Or(c.printJSON(all), exit)
	}
	return exit
}

func mergingLine(m upkeep.Merging) string {
	if m.Merged {
		return fmt.Sprintf("%-12s %s", "merged", safetext.Line(m.Name+" "+m.URL, 1000))
	}
	return fmt.Sprintf("%-12s %s", "not merged", safetext.Line(fmt.Sprintf("%s (%s): %s %s", m.Name, m.Stance, m.Cause, m.URL), 2000))
}

// awaitCheck is an upkeep.Await.
func (w *batchWatch) awaitCheck(ctx context.Context, id string) error {
	job, err := w.queue.Get(ctx, id)
	if err != nil || job.State.Ended() {
		return err
	}
	if taker, err := w.queue.WorkerFor(ctx, job.Spec); err != nil {
		return err
	} else if taker == nil && !w.embedded {
		w.say("no worker is running in the pool %s, so job %s waits until one starts", cmp.Or(job.Spec.Pool, queue.DefaultPool), id)
		return nil
	}
	fmt.Fprintf(w.screen, "%-12s %s, as job %s\n", "checking", safetext.Line(batch.ShortName(job.Spec.Repo), 100), id)
	_, err = w.awaitJob(ctx, id)
	return err
}

// standIn does what a running worker would once a run that was going has ended, if this process had to run its jobs.
func (w *batchWatch) standIn(run batch.Run) error {
	ctx := w.cmd.Context()
	if alone, err := w.aloneWith(run.Pool); err != nil || !alone || !run.Going() {
		return err
	}
	settings, err := config.LoadWorker(w.env, "")
	if err != nil {
		return err
	}
	if now, failure := w.batches().Get(ctx, run.Name); failure == nil && !now.Going() && now.Pass.Stop != batch.StopCancelled &&
		(!now.DryRun || now.Pass.Kind == batch.KindPublish) {
		err = w.autoMerge(run.Name, settings.Triggers.Interval)
	}
	return errors.Join(err, inbox.Notifier{Queue: w.queue, Settings: settings}.Tell(ctx))
}

func (w *batchWatch) autoMerge(name string, grace time.Duration) error {
	keeper, err := w.keeper()
	if err != nil {
		return err
	}
	all, err := keeper.AutoMerge(w.cmd.Context(), name, grace, w.awaitCheck)
	for _, m := range all {
		fmt.Fprintln(w.screen, mergingLine(m))
	}
	return err
}
