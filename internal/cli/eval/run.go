package eval

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"example.com/mm/internal/sandbox"
	"example.com/mm/queue"
)

// Options says what to evaluate, and how.
type Options struct {
	Cases []Case
	// Runs is the number of runs of each case; 0 means 1.
	Runs int
	// Sandbox runs the judges, since they run what a model wrote.
	Sandbox *sandbox.Host
	// Progress, if set, gets each result as soon as it is known.
	Progress func(Result)
	// Solve does one task. A job that fails is an Attempt; an error means that
	// nothing can be measured, and ends the evaluation.
	Solve func(context.Context, Task) (Attempt, error)
}

// Task is one run of a case.
type Task struct {
	Case string
	// Run counts from 1.
	Run int
	// Dir is a fresh git checkout on branch main. The result is a new branch in it.
	Dir string
	Ask
}

// Attempt is what came of a task.
type Attempt struct {
	JobID   string        `json:"job_id"`
	State   queue.State   `json:"state"`
	Reason  queue.Reason  `json:"reason"`
	Verdict queue.Verdict `json:"verdict"`
	Answer  string        `json:"answer"`
	Usage   queue.Usage   `json:"usage"`
	// Branch is the branch delivered in the task's checkout; empty if none was.
	Branch string `json:"-"`
}

// AttemptOf describes a job as an Attempt.
func AttemptOf(job queue.Job) Attempt {
	a := Attempt{JobID: job.ID, State: job.State, Reason: job.Reason, Verdict: job.Verdict, Answer: job.Answer, Usage: job.Usage}
	if job.Delivery != nil {
		a.Branch = job.Delivery.Branch
	}
	return a
}

// Run solves and judges the cases one at a time, so that the times are
// comparable. It goes through all cases before it repeats any, and with an error
// it returns the results so far: an evaluation cut short is still of use.
func Run(ctx context.Context, o Options) (Report, error) {
	var report Report
	if slices.ContainsFunc(o.Cases, Case.fromHistory) && o.Sandbox.Mode() == sandbox.ModeNone {
		return report, ErrNoSandbox
	}
	for run := 1; run <= max(o.Runs, 1); run++ {
		for _, c := range o.Cases {
			result, err := o.runCase(ctx, c, run)
			if err = cmp.Or(ctx.Err(), err); err != nil {
				return report, fmt.Errorf("case %s: %w", c.Name, err)
			}
			report.Results = append(report.Results, result)
			if o.Progress != nil {
				o.Progress(result)
			}
		}
	}
	return report, nil
}

func (o Options) runCase(ctx context.Context, c Case, run int) (Result, error) {
	scratch, err := newScratch()
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(scratch)
	task := Task{Case: c.Name, Run: run, Dir: filepath.Join(scratch, "project"), Ask: c.Ask}
	base, err := c.Create(ctx, task.Dir)
	if err != nil {
		return Result{}, err
	}

	start := time.Now()
	attempt, err := o.Solve(ctx, task)
	if err != nil {
		return Result{}, err
	}
	result := Result{Case: c.Name, Run: run, Attempt: attempt, Seconds: time.Since(start).Round(time.Millisecond).Seconds()}

	// A job that failed or waits has handed nothing over. Judging the untouched
	// checkout in its place would pass it on the cases that want no change.
	switch attempt.State {
	case queue.Succeeded, queue.NeedsReview:
		trial := trial{Case: c, host: o.Sandbox, repo: task.Dir, base: base, scratch: scratch}
		result.Judgement, err = trial.run(ctx, attempt)
	case queue.Waiting:
		result.Why = "the agent asked a question"
	case queue.Failed:
		result.Why = fmt.Sprintf("the job failed (%s)", attempt.Reason)
	default:
		result.Why = fmt.Sprintf("the job is %s", attempt.State)
	}
	result.FalseSuccess = attempt.State == queue.Succeeded && !result.Passed
	return result, err
}

// newScratch returns the absolute path of a new folder in the system's temporary one.
func newScratch() (string, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "mm-eval-")
}
