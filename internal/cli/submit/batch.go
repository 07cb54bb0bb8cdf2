package submit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/mm/gitops"
	"example.com/mm/internal/batch"
	"example.com/mm/internal/cli"
	"example.com/mm/internal/config"
	"example.com/mm/internal/each"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/jet"
	"example.com/mm/internal/phrase"
	"example.com/mm/internal/safetext"
	"example.com/mm/queue"
)

const batchAbout = `Makes one change in many repositories, each as a job of low priority.

A batch is a YAML file:

  name: drop-ioutil             # the branch is mm/<name> in each repository
  repos: [acme/api, acme/web]   # or {file: repos.txt}, or {org: acme, topic: go}
  if: git grep -q io/ioutil     # the others are skipped, with no model call
  run: go fix ./...             # the model is called only if the checks then fail
  request: Replace io/ioutil with os and io.

Applying it again updates its pull requests, and opens no second one.`

const batchExamples = `  # See every diff first, then publish without redoing the work
  mm-submit batch apply --dry-run drop-ioutil.yaml
  mm-submit batch publish drop-ioutil

  # Which pull requests are merged, and whose CI fails?
  mm-submit batch status drop-ioutil`

// group is a command that only holds others, and refuses a mistyped one.
func group(use, short, long, example string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Long: long, Example: example, Args: cobra.ArbitraryArgs}
	cmd.AddCommand(commands...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		names := each.Map(commands, (*cobra.Command).Name)
		if len(args) == 0 {
			return fmt.Errorf("say which of %s; see %s --help", strings.Join(names, ", "), cmd.CommandPath())
		}
		return fmt.Errorf("there is no command %q; did you mean %q? See %s --help", args[0], phrase.Nearest(args[0], names), cmd.CommandPath())
	}
	return cmd
}

// asUsed takes the arguments that a command's Use line shows: one, and more if it ends in a list.
func asUsed(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || len(args) > 1 && !strings.HasSuffix(cmd.Use, "...]") {
		return fmt.Errorf("usage: %s %s", cmd.Parent().CommandPath(), cmd.Use)
	}
	return nil
}

func (p *program) batch() *cobra.Command {
	return group("batch", "Make one change in many repositories", batchAbout, batchExamples,
		p.batchApply(), p.batchStatus(), p.batchList(), p.batchDiff(), p.batchPublish(), p.batchRetry(),
		p.batchCommand("wait NAME", "Follow a batch to its end, running its jobs if no worker does", func(c *client, name string, _ []string) error {
			return c.followBatch(name)
		}),
		p.batchCommand("cancel NAME", "Start no more of a batch's jobs, and cancel those under way", (*client).cancelBatch),
		p.batchCommand("close NAME", "Close a batch's open pull requests, for good", (*client).closeBatch))
}

// batchCommand returns a subcommand whose first argument is a batch's name.
func (p *program) batchCommand(use, short string, run func(c *client, name string, rest []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: asUsed,
		RunE: func(cmd *cobra.Command, args []string) error {
			return p.withClient(cmd, func(c *client) error { return run(c, args[0], args[1:]) })
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
			// With the queue out of reach there is simply nothing to offer.
			_ = p.withClient(cmd, func(c *client) error {
				runs, err := c.batches().List(cmd.Context())
				if len(args) == 0 {
					names = each.Map(runs, func(run batch.Run) cobra.Completion { return run.Name })
				}
				return err
			})
			return names, cobra.ShellCompDirectiveNoFileComp
		},
	}
}

func (c *client) batches() batch.Store {
	return batch.Store{Queue: c.queue, Tidy: c.place.Embedded(c.env)}
}

func (p *program) addBatchDetach(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&p.detach, "detach", false, "return once the run is safely stored")
	return cmd
}

// withSpec runs a subcommand with a spec read and the queue open. It tells of every mistake in the spec.
func (p *program) withSpec(cmd *cobra.Command, file string, run func(*client, config.Batch) error) error {
	env, err := p.place.Env()
	if err != nil {
		return err
	}
	embedded := p.place.Embedded(env)
	b, err := config.ReadBatch(file, config.Locator{GitHub: env.Get("GITHUB_SERVER_URL"), Local: func(spec queue.Spec) (config.BatchRepo, error) {
		typed := spec.Repo
		if !embedded && !strings.HasPrefix(typed, "file://") && spec.Deliver != queue.DeliverPR {
			return config.BatchRepo{}, fmt.Errorf("a fleet's workers cannot see %s; give a URL, set deliver: pr to use its origin, or write it as file:// if they share this disk", typed)
		}
		_, err := new(jobFlags).locate(cmd.Context(), &spec, env, embedded)
		if err != nil && embedded && !isRepository(cmd.Context(), typed) {
			return config.BatchRepo{Repo: typed}, nil // its job will fail and say why, and the rest go on
		}
		return config.BatchRepo{Repo: spec.Repo, Checkout: spec.Checkout}, err
	}})
	if mistakes, ok := errors.AsType[config.Mistakes](err); ok {
		const most = 50
		for _, mistake := range mistakes[:min(most, len(mistakes))] {
			cli.Say(cmd, "%s", mistake)
		}
		if len(mistakes) > most {
			cli.Say(cmd, "and %d more mistakes", len(mistakes)-most)
		}
		return cli.ExitUsage
	} else if err != nil {
		return err
	}
	c, err := p.connect(cmd, env)
	if err != nil {
		return err
	}
	defer c.close()
	return run(c, b)
}

func isRepository(ctx context.Context, address string) bool {
	remote, err := gitops.ParseRemote(address, "")
	if err == nil {
		_, err = gitops.InspectLocal(ctx, remote.Key())
	}
	return err == nil
}

func (p *program) batchApply() *cobra.Command {
	var opts batch.ApplyOptions
	cmd := &cobra.Command{
		Use: "apply FILE", Short: "Run a batch, or take up its run that was interrupted", Args: asUsed,
		RunE: func(cmd *cobra.Command, args []string) error {
			return p.withSpec(cmd, args[0], func(c *client, b config.Batch) error { return c.apply(b, opts) })
		},
	}
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "do the work and show every diff, but publish nothing")
	return p.addBatchDetach(cmd)
}

func (c *client) apply(b config.Batch, opts batch.ApplyOptions) error {
	ctx := c.cmd.Context()
	// If this process would have to run the jobs and can run none, nothing is stored.
	if alone, err := c.aloneWith(b.Job.Pool); err != nil {
		return err
	} else if alone && !c.detach {
		sample := queue.Spec{Run: b.Job.Run, Model: b.Job.Model}
		if _, err := c.ownWorker(queue.Job{Spec: sample}); err != nil {
			return err
		}
	}
	run, started, err := c.batches().Apply(ctx, b, opts)
	if err != nil {
		return err
	}
	if !started {
		cli.Say(c.cmd, "run %d of the batch %s has this same spec and is not finished; taking it up", run.Number, run.Name)
	}
	return c.begin(run)
}

func (p *program) batchPublish() *cobra.Command {
	return p.addBatchDetach(p.batchCommand("publish NAME [REPO...]", "Publish all or some of a dry run, without redoing the work", func(c *client, name string, repos []string) error {
		run, err := c.batches().Publish(c.cmd.Context(), name, repos)
		if err != nil {
			return err
		}
		return c.begin(run)
	}))
}

func (p *program) batchRetry() *cobra.Command {
	return p.addBatchDetach(p.batchCommand("retry NAME", "Run a batch's failed jobs again", func(c *client, name string, _ []string) error {
		run, err := c.batches().Retry(c.cmd.Context(), name)
		if err != nil {
			return err
		}
		return c.begin(run)
	}))
}

func (p *program) batchStatus() *cobra.Command {
	var offline bool
	cmd := p.batchCommand("status NAME", "Print a batch's progress, with each pull request's state and CI", func(c *client, name string, _ []string) error {
		report, err := c.batches().Report(c.cmd.Context(), name)
		if err != nil {
			return err
		}
		if !offline {
			forges, err := c.forges()
			if err != nil {
				return err
			}
			forges.Patience = 10 * time.Second
			report.AskForges(c.cmd.Context(), forges)
		}
		return c.printReport(report)
	})
	cmd.Flags().BoolVar(&offline, "offline", false, "ask no forge, which spares up to three requests for each pull request")
	return cmd
}

func (p *program) batchList() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the batches, the latest first", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return p.withClient(cmd, func(c *client) error {
				runs, err := c.batches().List(cmd.Context())
				if err != nil {
					return err
				}
				return c.printRuns(runs)
			})
		},
	}
}

func (p *program) batchDiff() *cobra.Command {
	return p.batchCommand("diff NAME [REPO...]", "Print the changes of a batch's latest run", func(c *client, name string, repos []string) error {
		report, err := c.batches().Report(c.cmd.Context(), name)
		if err != nil {
			return err
		}
		rows, err := report.Pick(repos)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(rows, func(row batch.Row) bool { return row.Files > 0 }) {
			cli.Say(c.cmd, "run %d of the batch %s has no such change; see: mm-submit batch status %[2]s", report.Run, name)
		}
		if err := c.showDiffs(rows); err != nil || !c.json {
			return err
		}
		return cli.PrintJSON(c.cmd.OutOrStdout(), rows, "  ")
	})
}

func (c *client) cancelBatch(name string, _ []string) error {
	run, err := c.batches().Cancel(c.cmd.Context(), name)
	if err != nil {
		return err
	}
	if run.Going() {
		cli.Say(c.cmd, "%d of its jobs had begun to publish, and cannot be cancelled; see them out with: mm-submit batch wait %s", len(run.Pass.Slots), name)
	}
	report, err := c.batches().Report(c.cmd.Context(), name)
	if err != nil {
		return err
	}
	return c.printReport(report)
}

func (c *client) closeBatch(name string, _ []string) error {
	forges, err := c.forges()
	if err != nil {
		return err
	}
	result := struct {
		Closed []string `json:"closed"`
		Failed []string `json:"failed"`
	}{[]string{}, []string{}}
	var lastWhy string
	err = c.batches().Close(c.cmd.Context(), name, forges, func(url string, err error) {
		switch {
		case err == nil:
			if result.Closed = append(result.Closed, url); !c.json {
				fmt.Fprintln(c.cmd.OutOrStdout(), "closed", safetext.Line(url, 500))
			}
			return
		case err.Error() != lastWhy:
			lastWhy = err.Error()
			cli.Say(c.cmd, "cannot close %s: %s", url, err)
		}
		result.Failed = append(result.Failed, url)
	})
	if err != nil && len(result.Closed)+len(result.Failed) == 0 {
		return err
	}
	cli.Say(c.cmd, "pull requests closed: %d; not closed: %d", len(result.Closed), len(result.Failed))
	if err != nil {
		cli.Say(c.cmd, "stopped before the rest: %s", err)
	}
	if err != nil || len(result.Failed) > 0 {
		err = cli.ExitFailed
	}
	if c.json {
		return cmp.Or(cli.PrintJSON(c.cmd.OutOrStdout(), result, "  "), err)
	}
	return err
}

// forges are those of the user's own environment.
func (c *client) forges() (forge.Config, error) {
	settings, err := config.LoadWorker(c.env, "")
	if err != nil {
		return forge.Config{}, err
	}
	forges := settings.Forges(true)
	forges.Notify, forges.Pacer = func(text string) { cli.Say(c.cmd, "%s", text) }, ownPace{settings.Pace}
	return forges, nil
}

// ownPace leaves the gap before each write. A fleet's submitter may not write in the workers' books.
type ownPace struct{ config.Paces }

func (p ownPace) BeforeWrite(ctx context.Context, site forge.Site) error {
	return jet.Pause(ctx, p.For(site).Gap)
}

func (ownPace) Limited(context.Context, forge.Site, time.Duration) {}
