package gitlab

import (
	"context"
	"io"
	"slices"
	"strings"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/safetext"
)

// ciOf takes the status of a pipeline, which has left out the jobs that may fail, and taken in what other CI reports.
func ciOf(status string) string {
	switch strings.ToLower(status) {
	case "", "skipped": // none of its jobs ran
		return forge.CINone
	case "success":
		return forge.CIPassing
	case "failed", "canceled":
		return forge.CIFailing
	}
	return forge.CIPending
}

// pipelines returns a commit's newest on each ref. Those of schedules and triggers do other work than to test it.
func (g *remote) pipelines(commit string) (newest []*gitlab.PipelineInfo, err error) {
	all, reply, err := g.client.Pipelines.ListProjectPipelines(g.id(), &gitlab.ListProjectPipelinesOptions{
		ListOptions: gitlab.ListOptions{PerPage: 100}, SHA: &commit,
	})
	for _, p := range all {
		superseded := slices.ContainsFunc(newest, func(later *gitlab.PipelineInfo) bool { return later.Ref == p.Ref })
		if !superseded && p.Source != "schedule" && p.Source != "trigger" {
			newest = append(newest, p)
		}
	}
	return newest, check(reply, err)
}

func (g *remote) CIState(ctx context.Context, commit string) (string, error) {
	state := forge.CINone
	pipelines, err := g.pipelines(commit)
	if refused := forge.Refusal(err); refused != nil && refused.Denied() && g.hasNoCI(ctx) {
		return state, nil
	}
	for _, p := range pipelines {
		state = forge.WorseCI(state, ciOf(p.Status))
	}
	return state, err
}

// hasNoCI reports whether the project has CI turned off, for which GitLab refuses to list its pipelines.
func (g *remote) hasNoCI(ctx context.Context) bool {
	return g.Load(ctx) == nil && g.project.BuildsAccessLevel == gitlab.DisabledAccessControl
}

// failedPipelines returns those of a commit, or else those that tested it merged with a base, which ran on another commit.
func (g *remote) failedPipelines(commit string) (ids []int64, err error) {
	pipelines, err := g.pipelines(commit)
	for _, p := range pipelines {
		if ciOf(p.Status) == forge.CIFailing {
			ids = append(ids, p.ID)
		}
	}
	if err != nil || len(ids) > 0 || !g.project.MergePipelinesEnabled {
		return ids, err
	}
	holders, reply, err := g.client.Commits.ListMergeRequestsByCommit(g.id(), commit)
	for _, holder := range holders {
		if holder.SHA != commit || holder.State != "opened" {
			continue
		}
		mr, reply, err := g.client.MergeRequests.GetMergeRequest(g.id(), holder.IID, nil)
		if err != nil {
			return nil, failure(reply, err)
		}
		if p := mr.HeadPipeline; p != nil && p.ProjectID == g.project.ID && ciOf(p.Status) == forge.CIFailing {
			ids = append(ids, p.ID)
		}
	}
	return ids, check(reply, err)
}

// maxPipelines bounds those that are read for one commit, children included.
const maxPipelines = 20

func (g *remote) FailedJobs(_ context.Context, commit string) (checks []forge.FailedCheck, err error) {
	g.failed, err = g.failedPipelines(commit)
	for i := 0; i < min(len(g.failed), maxPipelines) && err == nil; i++ {
		if checks, err = g.addJobs(checks, g.failed[i]); err == nil {
			checks, err = g.addTriggers(checks, g.failed[i])
		}
	}
	return checks, forge.About(err, "the pipelines")
}

var broken = []gitlab.BuildStateValue{gitlab.Failed, gitlab.Canceled}

func (g *remote) addJobs(checks []forge.FailedCheck, pipeline int64) ([]forge.FailedCheck, error) {
	jobs, err := pages(func(page gitlab.ListOptions) ([]*gitlab.Job, *gitlab.Response, error) {
		return g.client.Jobs.ListPipelineJobs(g.id(), pipeline, &gitlab.ListJobsOptions{ListOptions: page, Scope: &broken})
	})
	for _, job := range slices.DeleteFunc(jobs, func(job *gitlab.Job) bool { return job.AllowFailure }) {
		found := forge.FailedCheck{Name: job.Name, Summary: strings.ReplaceAll(job.FailureReason, "_", " ")}
		if g.jobs = append(g.jobs, job.ID); len(checks) < forge.MaxLogs {
			if log, _, err := g.client.Jobs.GetTraceFile(g.id(), job.ID); err == nil { // one that was erased still has its name
				found.Log = endOfLog(log)
			}
		}
		checks = append(checks, found)
	}
	return checks, err
}

// addTriggers puts a failed child pipeline in line to be read. It only names one of another project, whose logs may be for fewer eyes.
func (g *remote) addTriggers(checks []forge.FailedCheck, pipeline int64) ([]forge.FailedCheck, error) {
	triggers, err := pages(func(page gitlab.ListOptions) ([]*gitlab.Bridge, *gitlab.Response, error) {
		//nolint:staticcheck // the route that replaces it came only with GitLab 19.2
		return g.client.Jobs.ListPipelineBridges(g.id(), pipeline, &gitlab.ListJobsOptions{ListOptions: page, Scope: &broken})
	})
	for _, trigger := range slices.DeleteFunc(triggers, func(trigger *gitlab.Bridge) bool { return trigger.AllowFailure }) {
		g.jobs = append(g.jobs, trigger.ID)
		if child := trigger.DownstreamPipeline; child != nil && child.ProjectID == g.project.ID {
			g.failed = append(g.failed, child.ID)
		} else {
			checks = append(checks, forge.FailedCheck{Name: trigger.Name, Summary: "the pipeline that it starts has failed"})
		}
	}
	return checks, err
}

// FailedStatuses follows FailedJobs, since GitLab lists its own jobs among the statuses, and those of earlier pipelines too.
func (g *remote) FailedStatuses(_ context.Context, commit string) (checks []forge.FailedCheck, err error) {
	if len(g.failed) == 0 {
		return nil, nil
	}
	statuses, err := pages(func(page gitlab.ListOptions) ([]*gitlab.CommitStatus, *gitlab.Response, error) {
		return g.client.Commits.GetCommitStatuses(g.id(), commit, &gitlab.GetCommitStatusesOptions{ListOptions: page})
	})
	for _, s := range statuses {
		current := s.PipelineID == 0 || slices.Contains(g.failed, s.PipelineID) // an older GitLab does not say
		if current && ciOf(s.Status) == forge.CIFailing && !s.AllowFailure && !slices.Contains(g.jobs, s.ID) {
			checks = append(checks, forge.FailedCheck{Name: s.Name, Summary: s.Description})
		}
	}
	return checks, forge.About(err, "the statuses of commits")
}

var (
	// tidying is all that a runner does between the end of the job's script and its last word.
	tidying = lazy.Regexp(`(?s)section_end:\d+:step_script\b.*(ERROR: Job failed)`)
	// framing is the marks around a section, and the stream's number that follows a line's time.
	framing = lazy.Regexp(`(?m)section_(?:start|end):\d+:[\w.-]+(?:\[[^\]\n]*\])?\r?|^[0-9a-f]{2}[OE][ +]`)
)

func endOfLog(log io.Reader) string {
	text := tidying().ReplaceAllString(forge.EndOfLog(log), "$1")
	return strings.TrimSpace(safetext.Terminal(framing().ReplaceAllString(text, "")))
}
