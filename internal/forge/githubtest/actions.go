package githubtest

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
)

// result is a job of Actions if it has a log, and else a commit status.
type result struct {
	id                          int
	commit, name, state, detail string
	logURL                      string
}

// Job records a job of Actions on a commit, with a conclusion such as failure. Its
// log is on a server of its own, as GitHub's are, and a token sent there fails the test.
func (r *Repo) Job(t testing.TB, commit, name, conclusion, log string) {
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "" {
			t.Error("the host of the logs was sent a token")
		}
		_, _ = io.WriteString(w, log) // the client may have left
	}))
	t.Cleanup(store.Close)
	defer r.lock()()
	r.results = append(r.results, result{id: len(r.results) + 1, commit: commit, name: name, state: conclusion, logURL: store.URL + "/log?sig=signed"})
}

// Status records a commit status, with a state such as pending, success or failure, in place of any of that name.
func (r *Repo) Status(commit, name, state, description string) {
	defer r.lock()()
	same := func(ci result) bool { return ci.commit == commit && ci.name == name && ci.logURL == "" }
	if at := slices.IndexFunc(r.results, same); at >= 0 {
		r.results[at].state, r.results[at].detail = state, description
		return
	}
	r.results = append(r.results, result{id: len(r.results) + 1, commit: commit, name: name, state: state, detail: description})
}

func listCheckRuns(c call) (int, any) {
	if c.server.options.FineGrained {
		return problem(http.StatusForbidden, "Resource not accessible by personal access token")
	}
	runs := []object{}
	for _, ci := range c.repo.results {
		if ci.commit == c.PathValue("ref") && ci.logURL != "" {
			runs = append(runs, object{"id": ci.id, "name": ci.name, "status": "completed", "conclusion": ci.state, "app": object{"slug": "github-actions"}})
		}
	}
	return http.StatusOK, object{"total_count": len(runs), "check_runs": runs}
}

// runOf is the id of the run that a job has to itself.
func runOf(job result) int { return 1000 + job.id }

// listWorkflowRuns has a workflow for each name of a job.
func listWorkflowRuns(c call) (int, any) {
	runs := []object{}
	for _, ci := range slices.Backward(c.repo.results) {
		if cmp.Or(c.URL.Query().Get("head_sha"), ci.commit) == ci.commit && ci.logURL != "" {
			workflow := slices.IndexFunc(c.repo.results, func(other result) bool { return other.name == ci.name })
			runs = append(runs, object{
				"id": runOf(ci), "workflow_id": workflow + 1, "name": "Run " + ci.name, "event": "push", "head_sha": ci.commit, "status": "completed", "conclusion": ci.state,
				"repository": c.repo.json(), "head_repository": c.repo.json(),
			})
		}
	}
	return http.StatusOK, object{"total_count": len(runs), "workflow_runs": runs}
}

func listJobs(c call) (int, any) {
	for _, ci := range c.repo.results {
		if fmt.Sprint(runOf(ci)) == c.PathValue("run_id") {
			return http.StatusOK, object{"total_count": 1, "jobs": []object{{"id": ci.id, "name": ci.name, "status": "completed", "conclusion": ci.state}}}
		}
	}
	return problem(http.StatusNotFound, "Not Found")
}

func getStatus(c call) (int, any) {
	statuses, state := []object{}, "pending"
	for _, ci := range c.repo.results {
		if ci.commit != c.PathValue("ref") || ci.logURL != "" {
			continue
		}
		switch {
		case ci.state == "failure" || ci.state == "error":
			state = "failure"
		case state != "failure" && (len(statuses) == 0 || ci.state == "pending"):
			state = ci.state
		}
		statuses = append(statuses, object{"id": ci.id, "context": ci.name, "state": ci.state, "description": ci.detail})
	}
	return http.StatusOK, object{"state": state, "total_count": len(statuses), "statuses": statuses}
}

func redirectToLog(c call) (int, any) {
	for _, ci := range c.repo.results {
		if fmt.Sprint(ci.id) == c.PathValue("job_id") && ci.logURL != "" {
			c.header.Set("Location", ci.logURL)
			return http.StatusFound, nil
		}
	}
	return problem(http.StatusNotFound, "Not Found")
}
