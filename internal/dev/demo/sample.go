package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/cli/eval"
	"example.com/mm/internal/testing/scripted"
	"example.com/mm/queue"
)

// model is what mm-submit needs to reach a model.
type model struct {
	label string
	// env holds NAME=value settings.
	env []string
	// config is a job config in YAML, or empty.
	config string
	// limit bounds the job's time; 0 leaves that to mm.
	limit time.Duration
}

const scriptedReply = "Median takes the middle of the sample without sorting it.\n\n```go\n" + `func Median(xs []float64) (float64, error) {
	if len(xs) == 0 {
		return 0, ErrEmpty
	}
	values := slices.Clone(xs)
	slices.Sort(values)
	mid := len(values) / 2
	if len(values)%2 == 1 {
		return values[mid], nil
	}
	return (values[mid-1] + values[mid]) / 2, nil
}` + "\n```"

// withScript solves the sample with a reply that was written in advance.
func (d *demo) withScript(ctx context.Context) error {
	server := scripted.New(scripted.Options{}, scripted.Say(scriptedReply))
	if err := server.Listen(); err != nil {
		return err
	}
	defer server.Close()
	d.say("The scripted model is not a real model: it plays back a reply written for this sample.\n" +
		"The queue, the briefing, the checks and the commit are real. It says nothing of what a model can do.")
	return d.solve(ctx, model{label: "a script, not a real model", env: []string{"OPENAI_BASE_URL=" + server.URL}})
}

// solve submits a fresh sample and shows the result. Anything but a delivered, green fix is an error.
func (d *demo) solve(ctx context.Context, m model) error {
	dir, err := os.MkdirTemp(d.dir, "")
	if err != nil {
		return err
	}
	repo, home := filepath.Join(dir, "stats"), filepath.Join(dir, "home")
	request, err := eval.CreateSample(ctx, repo)
	if err != nil {
		return err
	}
	args := []string{"--repo", repo, "--json"}
	if d.sandbox != "" {
		args = append(args, "--sandbox", d.sandbox)
	}
	if m.config != "" {
		path := filepath.Join(dir, "job.yaml")
		if err := os.WriteFile(path, []byte(m.config), 0o600); err != nil {
			return err
		}
		args = append(args, "--config", path)
	}
	d.say("\nThe sample is a small Go project with a failing test: its Median does not sort.\n\n$ mm-submit %s %q", strings.Join(args, " "), request)
	if d.keep {
		defer d.say("\nKept: the repository %s, and the job under MM_HOME=%s", repo, home)
	}

	cache := cmp.Or(os.Getenv("MM_CACHE"), filepath.Join(d.dir, "cache"))
	env := slices.Concat(withoutSettings(os.Environ()), m.env, []string{"MM_HOME=" + home, "MM_CACHE=" + cache})
	job, err := d.runJob(ctx, env, m.limit, append(args, request))
	if err != nil {
		return err
	}
	// A job that changed nothing has no patch, whatever the command then says.
	diff := command(ctx, d.submit, "diff", job.ID)
	diff.Env = env
	patch, err := diff.Output()
	if err != nil && job.Delivery != nil {
		return fmt.Errorf("mm-submit diff: %w", err)
	}
	d.present(job, m.label, string(patch))
	if job.State != queue.Succeeded || job.Delivery == nil {
		return errors.New("the model did not solve the sample")
	}
	return nil
}

func (d *demo) runJob(ctx context.Context, env []string, limit time.Duration, args []string) (queue.Job, error) {
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit,
			fmt.Errorf("the model did not solve the sample within %s (-limit gives it longer)", limit))
		defer cancel()
	}
	cmd := command(ctx, d.submit, args...)
	cmd.Env, cmd.Stderr = env, d.out
	out, err := cmd.Output()
	var job queue.Job
	if ctx.Err() != nil {
		return job, context.Cause(ctx)
	}
	// A job that fails has a non-zero exit, and is printed all the same.
	if json.Unmarshal(out, &job) == nil && job.ID != "" {
		return job, nil
	}
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		return job, fmt.Errorf("mm-submit exited with %d, for the reason above", exit.ExitCode())
	}
	return job, errors.Join(errors.New("mm-submit printed no job"), err)
}

func (d *demo) present(job queue.Job, label, patch string) {
	if patch != "" {
		d.say("\n%s", strings.TrimRight(patch, "\n"))
	}
	branch, verdict, state := "none", "none: no check ran", string(job.State)
	if job.Delivery != nil {
		branch = job.Delivery.Branch
	}
	if job.Verdict != "" {
		verdict = string(job.Verdict)
	}
	if job.Reason != "" {
		state += fmt.Sprintf(" (%s): %s", job.Reason, job.Detail)
	}
	d.say("\nModel    %s\nJob      %s\nBranch   %s\nVerdict  %s", label, state, branch, verdict)
	if job.Evidence == nil {
		return
	}
	for _, check := range job.Evidence.Checks {
		outcome := "failed"
		if check.Passed {
			outcome = "passed"
		}
		d.say("         %s: %s", outcome, check.Command)
	}
}
