package gitlabtest

import (
	"cmp"
	"net/http"
	"slices"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
)

// Pipeline is one that has run.
type Pipeline struct {
	// Commit is what it ran on. Head is set for merged results, to the merge request's head.
	Commit, Head string
	// Source is "push" if it is empty.
	Source string
	Jobs   []Job
}

// Job is a job with a Log, or one that starts a Child pipeline, or else a status that other CI has reported.
type Job struct {
	Name, Status, Log, Description string
	AllowFailure                   bool
	Child                          []Job

	id, child int64
}

type pipeline struct {
	Pipeline
	id int64
}

// Pipeline records one, with its children.
func (r *Repo) Pipeline(p Pipeline) {
	defer r.server.lock()()
	r.addPipeline(p)
}

func (r *Repo) addPipeline(p Pipeline) *pipeline {
	added := &pipeline{p, r.server.nextID()}
	added.Jobs, r.pipelines = slices.Clone(p.Jobs), append(r.pipelines, added)
	for i, job := range p.Jobs {
		if added.Jobs[i].id = r.server.nextID(); job.Child != nil {
			added.Jobs[i].child = r.addPipeline(Pipeline{Commit: p.Commit, Source: "parent_pipeline", Jobs: job.Child}).id
		}
	}
	return added
}

// status is "" for no pipeline.
func (p *pipeline) status() string {
	if p == nil {
		return ""
	}
	for _, status := range []string{"running", "pending", "manual", "failed"} {
		if slices.ContainsFunc(p.Jobs, func(job Job) bool { return job.Status == status && !job.AllowFailure }) {
			return status
		}
	}
	if !slices.ContainsFunc(p.Jobs, func(job Job) bool { return job.Status != "skipped" && job.Status != "manual" }) {
		return "skipped"
	}
	return "success"
}

// newest returns the last pipeline that tested a commit, or nil.
func (r *Repo) newest(commit string) *pipeline {
	for _, p := range slices.Backward(r.pipelines) {
		if cmp.Or(p.Head, p.Commit) == commit && p.Source != "parent_pipeline" {
			return p
		}
	}
	return nil
}

func (t *thread) headPipeline() *pipeline { return t.repo.newest(t.headCommit) }

// report puts a status of other CI into the commit's pipeline, which it makes if there is none.
func (r *Repo) report(commit string, status Job) *pipeline {
	p := r.newest(commit)
	if p == nil {
		p = r.addPipeline(Pipeline{Commit: commit, Source: "external"})
	}
	status.id = r.server.nextID()
	p.Jobs = append(slices.DeleteFunc(p.Jobs, func(job Job) bool { return job.Name == status.Name }), status)
	return p
}

func listPipelines(c call, _ gitlab.ListProjectPipelinesOptions) (int, any) {
	if c.repo.project.BuildsAccessLevel == gitlab.DisabledAccessControl {
		return refuse(http.StatusForbidden)
	}
	var found []gitlab.PipelineInfo
	for _, p := range slices.Backward(c.repo.pipelines) {
		if c.asks("sha", p.Commit) && p.Source != "parent_pipeline" {
			found = append(found, gitlab.PipelineInfo{ID: p.id, Status: p.status(), Source: cmp.Or(p.Source, "push"), Ref: "any", SHA: p.Commit})
		}
	}
	return onePage(c, found)
}

// listOf lists what show makes of the jobs that it takes.
func listOf[T any](c call, show func(*pipeline, Job) (T, bool)) (int, any) {
	var found []T
	for _, p := range c.repo.pipelines {
		for _, job := range p.Jobs {
			if shown, ok := show(p, job); ok && c.asks("scope[]", job.Status) {
				found = append(found, shown)
			}
		}
	}
	return onePage(c, found)
}

func listJobs(c call, _ gitlab.ListJobsOptions) (int, any) {
	return listOf(c, func(p *pipeline, job Job) (gitlab.Job, bool) {
		return gitlab.Job{ID: job.id, Name: job.Name, Status: job.Status, AllowFailure: job.AllowFailure},
			p.id == c.number("pipeline") && job.Log != ""
	})
}

func listBridges(c call, _ gitlab.ListJobsOptions) (int, any) {
	return listOf(c, func(p *pipeline, job Job) (gitlab.Bridge, bool) {
		child := &gitlab.PipelineInfo{ID: job.child, ProjectID: c.repo.project.ID}
		return gitlab.Bridge{ID: job.id, Name: job.Name, Status: job.Status, AllowFailure: job.AllowFailure, DownstreamPipeline: child},
			p.id == c.number("pipeline") && job.Child != nil
	})
}

// listStatuses has the jobs of all of a commit's pipelines too.
func listStatuses(c call, _ gitlab.GetCommitStatusesOptions) (int, any) {
	return listOf(c, func(p *pipeline, job Job) (gitlab.CommitStatus, bool) {
		return gitlab.CommitStatus{
			ID: job.id, PipelineID: p.id, Name: job.Name, Status: job.Status, AllowFailure: job.AllowFailure, Description: job.Description,
		}, p.Commit == c.PathValue("commit")
	})
}

func getTrace(c call, _ none) (int, any) {
	for _, p := range c.repo.pipelines {
		if i := slices.IndexFunc(p.Jobs, func(job Job) bool { return job.id == c.number("job") }); i >= 0 {
			return http.StatusOK, p.Jobs[i].Log
		}
	}
	return refuse(http.StatusNotFound)
}
