package gitea

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"code.gitea.io/sdk/gitea"

	"example.com/mm/internal/forge"
)

// actionRun is a run of Actions. Gitea names its commit head_sha, and Forgejo commit_sha.
type actionRun struct {
	ID        int64  `json:"id"`
	HeadSHA   string `json:"head_sha"`
	CommitSHA string `json:"commit_sha"`
}

// actionJob is a job of a run. Gitea gives its outcome as a conclusion, and Forgejo as its status.
type actionJob struct {
	ID         int64  `json:"id"`
	Name       string `json:"name"`
	Status     string `json:"status"`
	Conclusion string `json:"conclusion"`
}

// actionJobs is an object on Gitea, and a bare list on Forgejo.
type actionJobs []actionJob

func (jobs *actionJobs) UnmarshalJSON(data []byte) error {
	list := (*[]actionJob)(jobs)
	if bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, list)
	}
	return json.Unmarshal(data, &struct {
		Jobs *[]actionJob `json:"jobs"`
	}{list})
}

func (g *remote) FailedJobs(ctx context.Context, commit string) (checks []forge.FailedCheck, err error) {
	if !g.repo.HasActions {
		return nil, nil
	}
	page := fmt.Sprintf("?page=1&limit=%d", PageSize)
	found, _, err := fetchJSON[struct {
		Runs []actionRun `json:"workflow_runs"`
	}](ctx, g, "/actions/runs"+page+"&head_sha="+url.QueryEscape(commit))
	for _, run := range found.Runs {
		if cmp.Or(run.HeadSHA, run.CommitSHA) != commit {
			continue
		}
		jobs, _, err := fetchJSON[actionJobs](ctx, g, fmt.Sprintf("/actions/runs/%d/jobs%s", run.ID, page))
		if err != nil {
			return checks, forge.About(err, "the jobs of Actions")
		}
		for _, job := range jobs {
			if cmp.Or(job.Conclusion, job.Status) != "failure" || len(checks) == forge.MaxLogs {
				continue
			}
			// Each job has a status too, so one with no log is named there.
			if log, err := g.send(ctx, http.MethodGet, fmt.Sprintf("/actions/jobs/%d/logs", job.ID), nil); err == nil {
				checks = append(checks, forge.FailedCheck{Name: job.Name, Log: forge.EndOfLog(log.Body)})
				log.Body.Close()
			}
		}
	}
	return checks, forge.About(err, "the runs of Actions")
}

func (g *remote) FailedStatuses(ctx context.Context, commit string) (checks []forge.FailedCheck, err error) {
	statuses, err := fetchAll[gitea.Status](ctx, g, "/statuses/"+commit)
	// The list has every state that a check went through.
	slices.SortFunc(statuses, func(a, b gitea.Status) int { return int(b.ID - a.ID) })
	seen := map[string]bool{}
	for _, status := range statuses {
		if !seen[status.Context] && (status.State == gitea.StatusFailure || status.State == gitea.StatusError) {
			checks = append(checks, forge.FailedCheck{Name: status.Context, Summary: status.Description})
		}
		seen[status.Context] = true
	}
	return checks, forge.About(err, "the statuses of commits")
}

// CIState reads every page, since Gitea sums up only the statuses on the one that it gives.
func (g *remote) CIState(ctx context.Context, commit string) (string, error) {
	state := forge.CINone
	for page, seen := 1, 0; ; page++ {
		path := fmt.Sprintf("/commits/%s/status?limit=%d&page=%d", url.PathEscape(commit), PageSize, page)
		combined, header, err := fetchJSON[struct {
			State    string
			Statuses []struct{}
		}](ctx, g, path)
		if err != nil {
			return "", err
		}
		if len(combined.Statuses) == 0 {
			return state, nil
		}
		state, seen = forge.WorseCI(state, forge.CIOf(combined.State)), seen+len(combined.Statuses)
		if total, _ := strconv.Atoi(header.Get("X-Total-Count")); seen >= total {
			return state, nil
		}
	}
}
