package submit

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/config"
	"example.com/mm/internal/report"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

// jobCommand returns a subcommand whose first argument is a job's id, or the start of one.
func (p *program) jobCommand(use, short string, run func(*client, queue.Job) error) *cobra.Command {
	takes := func(_ *cobra.Command, args []string) error {
		if most := len(strings.Fields(use)) - 1; len(args) > most || len(args) < most-strings.Count(use, "[") {
			return fmt.Errorf("usage: mm-submit %s; mm-submit list shows the ids", use)
		}
		return nil
	}
	return p.completing(p.command(use, short, takes, func(c *client) error {
		job, err := c.queue.Find(c.cmd.Context(), c.args[0])
		switch {
		case errors.Is(err, queue.ErrNotFound) && c.embedded:
			return fmt.Errorf("no job has the id %q in the embedded queue; mm-submit list shows them, and a fleet's job needs --nats or NATS_URL", c.args[0])
		case errors.Is(err, queue.ErrNotFound):
			return fmt.Errorf("no job has the id %q; mm-submit list shows them", c.args[0])
		case err != nil:
			return err
		}
		return run(c, job)
	}), (*client).recentIDs)
}

func (c *client) recentIDs(prefix string) (ids []cobra.Completion) {
	recent, _ := c.queue.List(c.cmd.Context(), queue.Filter{Limit: 200}) // a completion cannot show an error
	for _, job := range recent.Jobs {
		if strings.HasPrefix(job.ID, prefix) {
			ids = append(ids, cobra.CompletionWithDesc(job.ID, string(job.State)+": "+headline(job)))
		}
	}
	return ids
}

func (p *program) status() *cobra.Command {
	return p.jobCommand("status ID", "Print a job as it is now", func(c *client, job queue.Job) error {
		switch next := c.heldUp(c.cmd.Context(), job).WaitsFor; {
		case next == nil, c.json, !awaitsParts(job):
		case c.isMine(*next):
			job.WaitsFor.Detail += "; if nothing is running them, do so with: mm-submit wait " + job.ID
		default:
			job.WaitsFor.Detail += "; the next waits for " + next.Detail
		}
		return c.printJob(job)
	})
}

func (p *program) wait() *cobra.Command {
	return p.jobCommand("wait ID", "Follow a job to its end, running it if no worker does", (*client).follow)
}

func (p *program) list() *cobra.Command {
	var (
		filter queue.Filter
		states []string
		limit  int
	)
	cmd := &cobra.Command{
		Use: "list", Short: "List the jobs, the newest first", Args: cobra.NoArgs,
		RunE: p.runE(func(c *client) error {
			if limit < 0 {
				return fmt.Errorf("--limit cannot be %d; give a number of jobs, or 0 for all", limit)
			}
			for _, state := range states {
				filter.States = append(filter.States, queue.State(strings.ToLower(strings.TrimSpace(state))))
			}
			return c.connect(func(c *client) error { return c.list(filter, cmp.Or(limit, math.MaxInt)) })
		}),
	}
	cmd.Flags().StringSliceVar(&states, "state", nil, "only jobs in these `STATES`, such as running,waiting")
	cmd.Flags().StringVar(&filter.Repo, "repo", "", "only jobs whose repository has this `TEXT` in its name")
	cmd.Flags().IntVar(&limit, "limit", 50, "list at most `N` jobs; 0 for all")
	cmd.Flags().StringVar(&filter.After, "after", "", "continue from the `PLACE` that the previous list printed at its end")
	return cmd
}

func (c *client) list(filter queue.Filter, limit int) error {
	jobs, none := []queue.Job{}, "there are no jobs yet"
	if len(filter.States) > 0 || filter.Repo+filter.After != "" {
		none = "there are no such jobs"
	}
	for more := true; more; more = filter.After != "" && len(jobs) < limit {
		filter.Limit = min(limit-len(jobs), 500)
		page, err := c.queue.List(c.cmd.Context(), filter)
		if err != nil {
			return err
		}
		jobs, filter.After = append(jobs, page.Jobs...), page.Next
	}
	err := printList(c, phrase.Each(jobs, shown), none, "ID\tCREATED\tSTATE\tRESULT\tREPOSITORY\tREQUEST", jobCells)
	if filter.After != "" {
		c.say("for older jobs, add --after %s, or --limit 0 for all", filter.After)
	}
	return err
}

func (p *program) logs() *cobra.Command {
	var follow bool
	cmd := p.jobCommand("logs ID", "Print a job's steps (with --json, an object a line)", func(c *client, job queue.Job) error {
		ctx, out := c.cmd.Context(), c.cmd.OutOrStdout()
		progress := cli.NewProgress(cli.NewScreen(out))
		see := progress.See
		if c.json {
			see = func(entry joblog.Entry) error { return cli.PrintJSON(out, entry, "") }
		}
		if follow && !c.json && job.Spec.Each != "" {
			_, stop := c.whileQueued(ctx, job.ID, listener{parts: progress.SeeParts, wait: func(queue.Job) {}})
			defer stop()
		}
		defer c.pointToParts(job, "logs")
		if follow {
			_, err := cli.Await(ctx, c.queue, job.ID, nil, see)
			return err
		}
		log, err := joblog.Read(ctx, c.queue, job.ID)
		for _, entry := range log {
			if err := see(entry); err != nil {
				return err
			}
		}
		return err
	})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing until the job ends")
	return cmd
}

func (p *program) diff() *cobra.Command {
	return p.jobCommand("diff ID", "Print a job's change as a patch for git apply", func(c *client, job queue.Job) error {
		patch, err := c.queue.Patch(c.cmd.Context(), job.ID)
		if err != nil {
			return err
		}
		switch {
		case c.json:
			out := struct {
				ID    string `json:"id"`
				Patch string `json:"patch"`
				Exact []byte `json:"patch_base64,omitempty"`
			}{ID: job.ID, Patch: string(patch)}
			if !utf8.Valid(patch) { // a JSON string cannot hold it
				out.Exact = patch
			}
			return c.printJSON(out)
		case len(patch) == 0:
			c.say("job %s has no stored change; its state is %s", job.ID, job.State)
			c.pointToParts(job, "diff")
		default:
			err = printPatch(cli.NewScreen(c.cmd.OutOrStdout()), patch)
		}
		return err
	})
}

func (p *program) transcript() *cobra.Command {
	return p.jobCommand("transcript ID", "Print a job's whole conversation and steps", func(c *client, job queue.Job) error {
		log, err := joblog.Read(c.cmd.Context(), c.queue, job.ID)
		if err != nil {
			return err
		}
		job = shown(job)
		if c.json {
			return c.printJSON(struct {
				Job queue.Job      `json:"job"`
				Log []joblog.Entry `json:"log"`
			}{job, log})
		}
		_, err = c.cmd.OutOrStdout().Write(report.Markdown(job, log))
		return err
	})
}

func (p *program) cancel() *cobra.Command {
	return p.jobCommand("cancel ID", "Stop a job that has not begun to publish, with its parts", func(c *client, job queue.Job) error {
		job, err := c.queue.Cancel(c.cmd.Context(), job.ID)
		if err != nil {
			return err
		}
		if of := job.Spec.Part; of != nil {
			c.say("job %s goes on without this part; to stop all of it, cancel that", of.Job)
		}
		return c.printJob(job)
	})
}

func (p *program) retry() *cobra.Command {
	var opts queue.RetryOptions
	var configFile string
	cmd := p.jobCommand("retry ID [TEXT]", "Run a finished job again, as a new job; TEXT is added to its request", func(c *client, job queue.Job) (err error) {
		if len(c.args) > 1 {
			if opts.Words, err = textArgument(c.cmd, "the text", c.args[1]); err != nil {
				return err
			}
		}
		if configFile != "" {
			if opts.Config, err = config.ReadFile(configFile); err != nil {
				return err
			}
			if _, err := config.Resolve(job.Spec.Profile, config.Layer{Name: configFile, Text: opts.Config}); err != nil {
				return err
			}
		}
		spec, err := job.Again(opts)
		if err != nil {
			return err
		}
		return c.start(queue.Job{Spec: spec, RetryOf: job.ID}, func() (queue.Job, error) {
			if spec.Each != "" || opts.Continue { // which build on the job, so that two would be rivals
				return c.queue.RetryWith(c.cmd.Context(), job.ID, opts)
			}
			return c.queue.RetryAs(c.cmd.Context(), job.ID, spec, "")
		})
	})
	cmd.Flags().BoolVar(&opts.Continue, "continue", false, "go on from the job's workspace and conversation, with new budgets")
	cmd.Flags().StringVar(&configFile, "config", "", "a job config `FILE`, in place of the job's")
	cmd.Flags().StringVar(&opts.Model, "model", "", "the `NAME` of a model that the worker offers, in place of the job's")
	return p.detachable("job", cmd)
}

func (p *program) answer() *cobra.Command {
	return p.detachable("job", p.jobCommand("answer ID TEXT", "Answer a waiting job's question, and follow the job", func(c *client, job queue.Job) error {
		text, err := textArgument(c.cmd, "the answer", c.args[1])
		if err != nil {
			return err
		}
		return c.start(job, func() (queue.Job, error) { return c.queue.Answer(c.cmd.Context(), job.ID, text) })
	}))
}
