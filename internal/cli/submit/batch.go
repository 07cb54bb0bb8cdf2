package submit

import (
	"slices"

	"github.com/spf13/cobra"

	"example.com/mm/internal/config"
	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

const batchAbout = `Makes one change in many repositories, each as a job of low priority.

A batch is a YAML file:

  name: drop-ioutil             # the branch is mm/<name> in each repository
  repos: [acme/api, acme/web]   # or {file: repos.txt}, or {org: acme, topic: go}
  if: git grep -q io/ioutil     # the others are skipped, with no model call
  run: go fix ./...             # the model is called only if the checks then fail
  request: Replace io/ioutil with os and io.

With "each: git grep -l io/ioutil", each line is a part of the change, done by itself.
Applying it again updates its pull requests, and opens no second one.`

const batchExamples = `  # See every diff first, then publish without redoing the work
  mm-submit batch apply --dry-run drop-ioutil.yaml
  mm-submit batch publish drop-ioutil

  # See where each pull request stands, and merge those that are ready
  mm-submit batch status drop-ioutil
  mm-submit batch merge drop-ioutil`

func (p *program) batch() *cobra.Command {
	return group("batch", "Make one change in many repositories", batchAbout, batchExamples,
		p.batchApply(), p.batchStatus(),
		p.command("list", "List the batches, the latest first", cobra.NoArgs, (*client).listBatches),
		p.reporting("diff NAME [REPO...]", "Print a batch's changes", (*client).diffBatch),
		p.detachable("run", p.batchCommand("publish NAME [REPO...]",
			"Publish all or some of a dry run, without redoing the work", (*client).publishBatch)),
		p.detachable("run", p.batchCommand("retry NAME",
			"Run again a batch's jobs that failed or changed nothing, and the parts that were left out", (*client).retryBatch)),
		p.batchCommand("wait NAME", "Follow a batch to its end, running its jobs if no worker does", (*client).followBatch),
		p.batchCommand("cancel NAME", "Start no more of a batch's jobs, and cancel those under way", (*client).cancelBatch),
		p.batchCommand("merge NAME [REPO...]", "Merge a batch's pull requests that are green on today's base", (*client).mergeBatch),
		p.batchCommand("close NAME", "Close a batch's open pull requests permanently", (*client).closeBatch))
}

// batchCommand returns a subcommand whose first argument is a batch's name.
func (p *program) batchCommand(use, short string, run func(c *client, name string) error) *cobra.Command {
	return p.completing(p.command(use, short, asUsed, func(c *client) error { return run(c, c.args[0]) }), (*client).batchNames)
}

func (c *client) batchNames(string) []cobra.Completion {
	runs, _ := c.batches().List(c.cmd.Context()) // a completion cannot show an error
	return phrase.Each(runs, func(run batch.Run) cobra.Completion { return run.Name })
}

func (c *client) batches() batch.Store {
	return batch.Store{Queue: c.queue, Tidy: c.embedded}
}

func (p *program) batchApply() *cobra.Command {
	var opts batch.ApplyOptions
	cmd := &cobra.Command{
		Use: "apply FILE", Short: "Run a batch, or resume its interrupted run", Args: asUsed,
		RunE: p.withSpec(func(c *client, b config.Batch) error { return c.apply(b, opts) }),
	}
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "do the work and show every diff, but publish nothing")
	return p.detachable("run", cmd)
}

func (c *client) apply(b config.Batch, opts batch.ApplyOptions) error {
	ctx := c.cmd.Context()
	// If this process would have to run the jobs and can run none, nothing is stored.
	if err := c.readyFor(b.Job.Pool, queue.Spec{Run: b.Job.Run, Model: b.Job.Model}); err != nil {
		return err
	}
	run, started, err := c.batches().Apply(ctx, b, opts)
	if err != nil {
		return err
	}
	if !started {
		c.say("run %d of the batch %s has the same spec and has not finished; resuming it", run.Number, run.Name)
	}
	return c.begin(run)
}

func (c *client) publishBatch(name string) error {
	return c.again(name, func() (batch.Run, error) { return c.batches().Publish(c.cmd.Context(), name, c.args[1:]) })
}

func (c *client) retryBatch(name string) error {
	return c.again(name, func() (batch.Run, error) { return c.batches().Retry(c.cmd.Context(), name) })
}

// reporting returns a subcommand that shows one run of a batch.
func (p *program) reporting(use, short string, show func(*client, batch.Report) error) *cobra.Command {
	var run int
	cmd := p.batchCommand(use, short, func(c *client, name string) error {
		report, err := c.batches().ReportOf(c.cmd.Context(), name, run)
		if err != nil {
			return err
		}
		return show(c, report)
	})
	cmd.Flags().IntVar(&run, "run", 0, "show the earlier run number `N` (default the latest)")
	return cmd
}

func (p *program) batchStatus() *cobra.Command {
	var offline bool
	cmd := p.reporting("status NAME", "Print where each of a batch's repositories stands", func(c *client, report batch.Report) error {
		if !offline {
			forges, err := c.forgesToRead()
			if err != nil {
				return err
			}
			report.AskForges(c.cmd.Context(), forges)
		}
		return c.printReport(report)
	})
	addOffline(cmd, &offline)
	return cmd
}

func (c *client) diffBatch(report batch.Report) error {
	rows, err := report.Pick(c.args[1:])
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(rows, func(row batch.Row) bool { return row.ChangeFiles > 0 }) {
		c.say("run %d of the batch %s has no such change; see: mm-submit batch status %[2]s", report.Run, report.Name)
	}
	if err := c.showDiffs(rows, func(batch.Row) bool { return true }); err != nil || !c.json {
		return err
	}
	return c.printJSON(rows)
}

func (c *client) cancelBatch(name string) error {
	run, err := c.batches().Cancel(c.cmd.Context(), name)
	if err != nil {
		return err
	}
	if run.Going() {
		c.say("%d of its jobs had begun to publish, and cannot be cancelled; wait for them with: mm-submit batch wait %s", len(run.Pass.Slots), name)
	}
	report, err := c.batches().Report(c.cmd.Context(), name)
	if err != nil {
		return err
	}
	return c.printReport(report)
}
