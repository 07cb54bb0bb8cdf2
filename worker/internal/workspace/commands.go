package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
)

// CheckCondition returns an attempt.Skip if the job's If fails on a tree. That runs in a checkout
// of its own, before any cache is warmed, since most of a batch may end here.
func CheckCondition(ctx context.Context, job attempt.Clone, tree string) error {
	if job.Spec.If == "" {
		return nil
	}
	checkout, err := job.Repo.Checkout(ctx, job.Path("if"), tree)
	if err != nil {
		return attempt.FailAs(queue.ReasonRepo, err)
	}
	defer checkout.Close()
	box, err := startBox(ctx, job, checkout)
	if err != nil {
		return err
	}
	defer box.Close()
	// The shell's own codes, for a missing program or a signal, are no answer: a typing mistake must not skip a whole batch.
	const highestAnswer = 125
	condition := sandbox.Command{Args: sandbox.Shell(job.Spec.If), Timeout: job.Config.CommandTimeout}
	code, err := command(ctx, job, box, "if", condition, highestAnswer)
	if err != nil || code == 0 {
		return err
	}
	return attempt.Skipf(queue.SkipIf, "%q exited with %d", safetext.Line(job.Spec.If, 100), code)
}

// SetUp runs the config's setup commands, and logs what they leave.
func (w *Workspace) SetUp(ctx context.Context) error {
	if len(w.job.Config.Setup) == 0 {
		return nil
	}
	if err := w.RunSetup(ctx); err != nil {
		return err
	}
	if w.job.Log().SnapshotAfter(joblog.AfterSetup) != nil {
		return w.undoSetup(ctx)
	}
	err := w.checkpoint(ctx, "saved the workspace", joblog.AfterSetup, time.Now())
	w.setUp = w.saved.Tree
	return err
}

// RunSetup only runs them.
func (w *Workspace) RunSetup(ctx context.Context) error {
	resumed := w.job.Log().SnapshotAfter(joblog.AfterSetup) != nil
	for _, script := range w.job.Config.Setup {
		cmd := sandbox.Command{Args: sandbox.Script(script), Timeout: w.job.Config.Validate.Timeout, Setup: true}
		_, err := command(ctx, w.job, w.box, "setup", cmd, 0)
		// Setup passed on the base, so now it is the agent's unfinished work that it fails on.
		if err != nil && resumed && ctx.Err() == nil {
			w.job.Warn(err.Error())
		} else if err != nil {
			return err
		}
	}
	return nil
}

// undoSetup puts back the files that setup overwrote when it ran again on a resumed workspace.
func (w *Workspace) undoSetup(ctx context.Context) error {
	tree, began := w.saved.Tree, time.Now()
	if err := w.Save(ctx); err != nil {
		return err
	}
	changes, err := w.job.Repo.Changes(tree, w.saved.Tree)
	var paths []string
	for _, change := range changes {
		if change.Status != "added" {
			paths = append(paths, change.Path)
		}
	}
	if err != nil || len(paths) == 0 {
		return err
	}
	if tree, err = w.job.Repo.Graft(w.saved.Tree, tree, paths); err != nil {
		return err
	}
	if err := w.checkout.Move(ctx, w.box, w.saved.Tree, tree); errors.Is(err, gitops.ErrWorkspace) {
		w.job.Warn("setup overwrote " + strings.Join(paths, ", ") + ", which could not be put back")
	} else if err != nil {
		return err
	}
	return w.checkpoint(ctx, "put back what setup overwrote", "", began)
}

// Run runs the command that makes the job's change, if it has one and that has not run yet.
func (w *Workspace) Run(ctx context.Context) error {
	if w.job.Spec.Run == "" || w.job.Carries() || w.job.Log().SnapshotAfter(joblog.AfterRun) != nil {
		return nil
	}
	if err := w.run(ctx); err != nil {
		return err
	}
	return w.checkpoint(ctx, "saved the workspace", joblog.AfterRun, time.Now())
}

func (w *Workspace) run(ctx context.Context) error {
	cmd := sandbox.Command{Args: sandbox.Script(w.job.Spec.Run), Timeout: w.job.Config.Timeout}
	_, err := command(ctx, w.job, w.box, "run", cmd, 0)
	return err
}

// Rehearse runs setup and the job's command on the base, outside the log, and returns the tree after each.
func Rehearse(ctx context.Context, job attempt.Clone) (before, after string, err error) {
	w, err := OpenBare(ctx, job)
	if err != nil {
		return "", "", err
	}
	defer w.Close()
	var trees [2]gitops.Snapshot
	for i, step := range []func(context.Context) error{w.RunSetup, w.run} {
		if err := step(ctx); err != nil {
			return "", "", err
		}
		if trees[i], _, err = w.checkout.Snapshot(ctx, w.box); err != nil {
			return "", "", err
		}
		w.setUp = trees[0].Tree
	}
	return trees[0].Tree, trees[1].Tree, nil
}

// command runs one of the job's own shell commands, and returns its exit code. One above highest fails the job.
func command(ctx context.Context, job attempt.Clone, box *sandbox.Box, what string, cmd sandbox.Command, highest int) (int, error) {
	var output strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.MaxOutput = &output, &output, 32<<20
	result, err := box.Run(ctx, cmd)
	if err != nil {
		return 0, err
	}
	job.Step(what+": "+cmd.Args[len(cmd.Args)-1], result.Duration)
	if result.ExitCode <= highest && !result.TimedOut {
		return result.ExitCode, nil
	}
	return result.ExitCode, failure(job, what, cmd, result, output.String())
}

// failure logs what a command printed, and says how it failed.
func failure(job attempt.Clone, what string, cmd sandbox.Command, result sandbox.Result, output string) error {
	script, printed := cmd.Args[len(cmd.Args)-1], strings.TrimSpace(job.Redact(output))
	job.Warn(what + " printed:\n" + phrase.Clip(printed, 8<<10))
	how := fmt.Sprintf("exited with %d", result.ExitCode)
	if result.TimedOut {
		how = "took over " + cmd.Timeout.String()
	} else if result.ExitCode == 128+int(syscall.SIGPIPE) {
		how += ", as a part of a pipe does when the next one stops reading"
	}
	why := cmp.Or(result.Limit, printed[strings.LastIndexByte(printed, '\n')+1:], "it printed nothing")
	return attempt.Failf(queue.ReasonSetup, "the %s command %q %s: %s", what, safetext.Line(script, 100), how, why)
}
