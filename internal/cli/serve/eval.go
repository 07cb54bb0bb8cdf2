package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"example.com/mm/agentloop"
	"example.com/mm/gitops"
	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/cli"
	"example.com/mm/internal/cli/eval"
	"example.com/mm/internal/config"
	"example.com/mm/queue"
	"example.com/mm/worker"
)

// evaluation is one run of mm-worker eval.
type evaluation struct {
	folder, model, profile string
	only                   []string
	runs                   int
	timeout                time.Duration
	json                   bool
	history                historyFlags

	queue  *queue.Queue
	worker *worker.Worker
}

func (p *program) eval() *cobra.Command {
	e := new(evaluation)
	cmd := &cobra.Command{
		Use:   "eval",
		Args:  cobra.NoArgs,
		Short: "Measure a model on small tasks that a script judges",
		Long: `Runs each case through the real pipeline on this machine, judges the result, and
prints passes, time, tokens and false successes. The jobs are kept in the
embedded queue, where mm-submit transcript shows them.

With --history, the cases are a Go repository's own bug fixes: each fix is taken
back and its tests are kept. Those tests only run in a sandbox.`,
		Example: "  mm-worker eval --runs 2\n  mm-worker eval --profile gemma-coder --case fix,rename\n  mm-worker eval --cases ./our-cases --json\n" +
			"  mm-worker eval --history . --limit 20\n  mm-worker eval --history acme/stats --save ./our-cases",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := e.history.check(cmd.Flags().Changed); err != nil {
				return err
			}
			settings, err := p.settings()
			if err != nil {
				return err
			}
			if e.history.save != "" {
				return e.history.saveCases(cmd, settings, e.only)
			}
			return e.run(cmd, settings)
		},
	}
	cmd.Flags().StringVar(&e.folder, "cases", "", "a `FOLDER` of your own cases, in place of the built-in ones")
	cmd.Flags().StringSliceVar(&e.only, "case", nil, "run only the case with this `NAME`; repeatable")
	cmd.Flags().IntVar(&e.runs, "runs", 1, "run each case `N` times")
	cmd.Flags().StringVar(&e.model, "model", "", "the `NAME` of the model to measure")
	cmd.Flags().StringVar(&e.profile, "profile", "", "the `NAME` of a built-in profile")
	cmd.Flags().DurationVar(&e.timeout, "timeout", 0, "cancel a run that takes longer, all told (default no limit but the profile's)")
	cmd.Flags().BoolVar(&e.json, "json", false, "print the report as JSON")
	e.history.addTo(cmd)
	return cmd
}

func (e *evaluation) run(cmd *cobra.Command, settings config.Worker) error {
	ctx := cmd.Context()
	cases, err := e.cases()
	if err != nil {
		return err
	}
	profile, err := config.Resolve(e.profile)
	if err != nil {
		return err
	}
	// A wrong address would otherwise read as a model that fails every case.
	model, err := settings.Model(e.model, profile.Model, true)
	if err != nil {
		return err
	}
	client, err := agentloop.Connect(ctx, setup.Endpoint(settings, model, profile.Model))
	if err != nil {
		return err
	}
	if e.worker, err = e.localWorker(cmd, settings); err != nil {
		return err
	}
	defer e.worker.Close()
	if e.queue, err = cli.OpenEmbedded(ctx, settings.Env); err != nil {
		return err
	}
	defer e.queue.Close()
	if other, err := e.queue.WorkerFor(ctx, queue.Spec{}); other != nil || err != nil {
		return cmp.Or(err, errors.New("a running worker would take the evaluation's jobs; set MM_HOME to another folder"))
	}
	// This can take minutes, so it comes after all else that could be wrong.
	if e.history.repo != "" {
		if cases, err = e.history.cases(cmd, settings, eval.History{Sandbox: e.worker.Sandbox(), Only: e.only}); err != nil {
			return err
		}
	}

	report, err := eval.Run(ctx, eval.Options{
		Cases: cases, Runs: e.runs, Sandbox: e.worker.Sandbox(), Solve: e.solve,
		Progress: func(result eval.Result) { cmd.PrintErrln(result) },
	})
	if errors.Is(err, eval.ErrNoSandbox) {
		return err
	}
	report.Model, report.Profile = client.Name(), profile.Profile
	if e.json {
		return cmp.Or(cli.PrintJSON(cmd.OutOrStdout(), report, "  "), err)
	}
	fmt.Fprint(cmd.OutOrStdout(), report.Table())
	return err
}

// localWorker does not offer to do without a sandbox where that would then be refused.
func (e *evaluation) localWorker(cmd *cobra.Command, settings config.Worker) (*worker.Worker, error) {
	if e.history.repo != "" {
		return historyWorker(cmd.Context(), settings)
	}
	return cli.LocalWorker(cmd, settings)
}

// cases returns those that are only to be read, which with --history is none.
func (e *evaluation) cases() ([]eval.Case, error) {
	if e.runs < 1 {
		return nil, errors.New("--runs must be at least 1")
	}
	if e.history.repo != "" {
		return nil, nil
	}
	load := eval.Builtin
	if e.folder != "" {
		load = func() ([]eval.Case, error) { return eval.Load(os.DirFS(e.folder)) }
	}
	cases, err := load()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmp.Or(e.folder, "the built-in cases"), err)
	}
	for _, c := range cases {
		if _, err := config.Resolve(e.profile, config.Layer{Name: "the config of case " + c.Name, Text: c.Config}); err != nil {
			return nil, err
		}
	}
	return eval.Select(cases, e.only)
}

// solve runs one task as a job.
func (e *evaluation) solve(ctx context.Context, task eval.Task) (eval.Attempt, error) {
	spec := queue.Spec{
		Repo: task.Dir, Request: task.Request, Expect: task.Expect, Checks: task.Checks, Config: task.Config,
		Model: e.model, Profile: e.profile,
	}
	var opts queue.SubmitOptions
	if task.Uncommitted {
		snapshot, pack, err := gitops.CaptureUncommitted(ctx, task.Dir)
		if err != nil {
			return eval.Attempt{}, err
		}
		spec.Uncommitted, opts.Pack = &queue.Uncommitted{Commit: snapshot.Head, Tree: snapshot.Tree}, pack
	}
	job, err := e.queue.Submit(ctx, spec, opts)
	if err != nil {
		return eval.Attempt{}, err
	}
	bounded := ctx
	if e.timeout > 0 {
		var cancel context.CancelFunc
		bounded, cancel = context.WithTimeout(ctx, e.timeout)
		defer cancel()
	}
	ran := e.worker.Run(bounded, e.queue, job.ID)
	if bounded.Err() != nil {
		ran = ctx.Err()
	}
	// The task's checkout is about to go, so no job may be left to resume in it.
	if job, err = e.queue.Get(context.WithoutCancel(ctx), job.ID); err == nil && !job.State.Ended() {
		cancelled, err := e.queue.Cancel(context.WithoutCancel(ctx), job.ID)
		if err == nil && job.State != queue.Waiting {
			job = cancelled
		}
	}
	return eval.AttemptOf(job), cmp.Or(ran, err)
}
