package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v66/github"

	"example.com/mm/internal/forge"
)

// ciCheck is one result of CI on a commit, other than a status.
type ciCheck struct {
	name, summary string
	// conclusion is empty while it runs.
	conclusion string
	// job is its id in Actions, if it has a log there.
	job int64
}

func (c ciCheck) failed() bool {
	return slices.Contains([]string{"failure", "timed_out", "startup_failure"}, c.conclusion)
}

// checks lists a commit's check runs. A fine-grained token cannot read those, and gets the runs of Actions among them.
func (g *remote) checks(ctx context.Context, commit string) (checks []ciCheck, err error) {
	runs, err := pages(func(page github.ListOptions) ([]*github.CheckRun, *github.Response, error) {
		list, reply, err := g.client.Checks.ListCheckRunsForRef(ctx, g.Owner, g.Name, commit, &github.ListCheckRunsOptions{ListOptions: page})
		return cmp.Or(list, new(github.ListCheckRunsResults)).CheckRuns, reply, err
	})
	if failed, ok := errors.AsType[*forge.Failure](err); ok && failed.Denied() {
		return g.workflowRuns(ctx, commit)
	}
	for _, run := range runs {
		output := run.GetOutput()
		check := ciCheck{name: run.GetName(), conclusion: run.GetConclusion(), summary: strings.TrimSpace(output.GetTitle() + "\n" + output.GetSummary() + "\n" + output.GetText())}
		if run.GetApp().GetSlug() == "github-actions" {
			check.job = run.GetID()
		}
		checks = append(checks, check)
	}
	return checks, forge.About(err, "the checks of commits")
}

// workflowRuns gives the newest run of each workflow and event, or in place of one that failed, its jobs that did.
func (g *remote) workflowRuns(ctx context.Context, commit string) (checks []ciCheck, err error) {
	runs, err := pages(func(page github.ListOptions) ([]*github.WorkflowRun, *github.Response, error) {
		list, reply, err := g.client.Actions.ListRepositoryWorkflowRuns(ctx, g.Owner, g.Name, &github.ListWorkflowRunsOptions{HeadSHA: commit, ListOptions: page})
		return cmp.Or(list, new(github.WorkflowRuns)).WorkflowRuns, reply, err
	})
	slices.SortFunc(runs, func(a, b *github.WorkflowRun) int { return cmp.Compare(b.GetID(), a.GetID()) })
	seen := map[string]bool{}
	for _, run := range runs {
		key := fmt.Sprint(run.GetWorkflowID(), " ", run.GetEvent())
		if seen[key] {
			continue
		}
		seen[key] = true
		whole := ciCheck{name: run.GetName(), conclusion: run.GetConclusion()}
		var parts []ciCheck
		if whole.failed() {
			if parts, err = g.failedJobsOf(ctx, run.GetID()); err != nil {
				return checks, err
			}
		}
		if checks = append(checks, parts...); len(parts) == 0 {
			checks = append(checks, whole)
		}
	}
	return checks, forge.About(err, "the runs of Actions")
}

func (g *remote) failedJobsOf(ctx context.Context, run int64) (checks []ciCheck, err error) {
	jobs, err := pages(func(page github.ListOptions) ([]*github.WorkflowJob, *github.Response, error) {
		list, reply, err := g.client.Actions.ListWorkflowJobs(ctx, g.Owner, g.Name, run, &github.ListWorkflowJobsOptions{ListOptions: page})
		return cmp.Or(list, new(github.Jobs)).Jobs, reply, err
	})
	for _, job := range jobs {
		if check := (ciCheck{name: job.GetName(), conclusion: job.GetConclusion(), job: job.GetID()}); check.failed() {
			checks = append(checks, check)
		}
	}
	return checks, forge.About(err, "the jobs of Actions")
}

func (g *remote) CIState(ctx context.Context, commit string) (string, error) {
	combined, reply, err := g.client.Repositories.GetCombinedStatus(ctx, g.Owner, g.Name, commit, nil)
	if err != nil {
		return "", failure(reply, err)
	}
	state := forge.CINone
	if combined.GetTotalCount() > 0 { // with no status at all, GitHub says pending
		state = forge.CIOf(combined.GetState())
	}
	if state == forge.CIFailing {
		return state, nil
	}
	checks, err := g.checks(ctx, commit)
	if err != nil {
		return "", err
	}
	for _, check := range checks {
		state = forge.WorseCI(state, forge.CIOf(check.conclusion))
	}
	return state, nil
}

func (g *remote) FailedJobs(ctx context.Context, commit string) (checks []forge.FailedCheck, err error) {
	all, err := g.checks(ctx, commit)
	for _, c := range all {
		if !c.failed() {
			continue
		}
		check := forge.FailedCheck{Name: c.name, Summary: c.summary}
		if c.job != 0 && len(checks) < forge.MaxLogs {
			check.Log = g.jobLog(ctx, c.job)
		}
		checks = append(checks, check)
	}
	return checks, err
}

// jobLog returns "" for a log that has expired or cannot be had: the check's name is still worth giving.
func (g *remote) jobLog(ctx context.Context, job int64) string {
	request, err := g.client.NewRequest(http.MethodGet, fmt.Sprintf("repos/%s/actions/jobs/%d/logs", g.Path, job), nil)
	if err != nil {
		return ""
	}
	reply, err := g.client.Client().Do(request.WithContext(ctx))
	if away, ok := errors.AsType[*forge.RedirectError](err); ok && (away.To.Scheme == "https" || away.To.Scheme == request.URL.Scheme) {
		// The address is signed, and on a host that must not get the token.
		if request, err = http.NewRequestWithContext(ctx, http.MethodGet, away.To.String(), nil); err == nil {
			reply, err = (&http.Client{Timeout: time.Minute}).Do(request)
		}
	}
	if err != nil {
		return ""
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return ""
	}
	return forge.EndOfLog(reply.Body)
}

func (g *remote) FailedStatuses(ctx context.Context, commit string) (checks []forge.FailedCheck, err error) {
	statuses, err := pages(func(page github.ListOptions) ([]*github.RepoStatus, *github.Response, error) {
		combined, reply, err := g.client.Repositories.GetCombinedStatus(ctx, g.Owner, g.Name, commit, &page)
		return cmp.Or(combined, new(github.CombinedStatus)).Statuses, reply, err
	})
	for _, status := range statuses {
		if status.GetState() == "failure" || status.GetState() == "error" {
			checks = append(checks, forge.FailedCheck{Name: status.GetContext(), Summary: status.GetDescription()})
		}
	}
	return checks, forge.About(err, "the statuses of commits")
}
