package dashboard

import (
	"fmt"
	"strings"
	"testing"

	"example.com/mm/internal/config"
	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

// work ends each job of the batch spell's pass so, and returns the body of an order for the batch as it then is.
func (s site) work(end queue.Job) string {
	s.t.Helper()
	run, err := s.batchStore().Step(s.t.Context(), "spell", nil)
	testkit.Must(s.t, err)
	for _, slot := range run.Pass.Slots {
		testkit.Must(s.t, s.claim(slot.Job).Finish(s.t.Context(), end))
	}
	_, err = s.batchStore().Step(s.t.Context(), "spell", nil)
	testkit.Must(s.t, err)
	return s.call(200, "GET /api/batches/spell", "").Get("{run,ended}").Raw
}

func (s site) dryRun(repos ...string) {
	s.t.Helper()
	b := config.Batch{Name: "spell", Job: queue.Spec{Run: "true"}, Limits: config.BatchLimits{Concurrency: 4}}
	for _, repo := range repos {
		b.Repos = append(b.Repos, config.BatchRepo{Repo: repo})
	}
	_, _, err := s.batchStore().Apply(s.t.Context(), b, batch.ApplyOptions{DryRun: true})
	testkit.Must(s.t, err)
}

func (s site) refused(route, body, want string) {
	s.t.Helper()
	if got := s.call(400, route, body).Get("error").Str; !strings.Contains(got, want) {
		s.t.Errorf("%s %s: %s, want %q", route, body, got, want)
	}
}

func TestOrdersForABatch(t *testing.T) {
	s := newSite(t)
	const publish, retry, merge = "POST /api/batches/spell/publish", "POST /api/batches/spell/retry", "POST /api/batches/spell/merge"
	failed, changed := queue.Job{State: queue.Failed}, queue.Job{State: queue.Succeeded, Files: []queue.FileChange{{Path: "a"}}}
	s.call(404, publish, "")
	s.dryRun(testRepo)
	s.refused(publish, "", "has not finished")
	read := s.work(failed)
	s.refused(publish, read, "holds no change")
	s.refused(retry, `{"repos": ["api"]}`, "takes no repos")

	// An order counts once, even if the pass that it began is over by the time that it comes again.
	s.expect(s.call(200, retry, read), "[state,pass]", `["running","retry"]`)
	s.refused(retry, read, "has gone on")
	s.work(failed)
	s.refused(retry, read, "has gone on")

	s.dryRun(testRepo, "https://git.example.com/acme/secret.git")
	read = s.work(changed)
	for _, route := range []string{publish, merge} {
		s.refused(route, `{"run": 1}`, "has gone on")
		s.refused(route, `{"repos": []}`, "repos is empty")
		s.refused(route, `{"repos": ["apy"]}`, "did you mean")
		s.refused(route, `{"repo": "api"}`, "unknown field")
	}
	s.refused(publish, read, "does not take")
	s.expect(s.call(200, merge, `{"repos": ["api"]}`), "repos.#.[merged,cause]", `[[false,"It has no open pull request."]]`)
	s.expect(s.call(200, publish, `{"run": 2, "repos": ["api"]}`), "pass", "publish")

	s.expect(s.call(200, "GET /api/batches/spell/runs", ""), "#.[run,words]", `[[1,"finished, a dry run"]]`)
	s.expect(s.call(200, "GET /api/batches/spell?run=1", ""), "[past,repos.#.stance]", `[true,["failed"]]`)
	s.call(404, "GET /api/batches/spell?run=3", "")

	s.work(failed)
	s.dryRun("https://git.example.com/acme/secret.git")
	s.refused(retry, s.work(failed), "does not take")
}

func TestInbox(t *testing.T) {
	s := newSite(t)
	s.finish(s.running(testRepo), queue.Failed)
	s.finish(s.running(testRepo), queue.Waiting)
	page := s.call(200, "GET /api/inbox?limit=1", "")
	s.expect(page, "[total,entries.#.kind]", `[2,["question"]]`)
	entry := fmt.Sprint("POST /api/inbox/", page.Get("entries.0.id"))
	s.refused(entry+"/merge", "", "not for a batch's pull request")
	s.expect(s.call(200, entry+"/dismiss", ""), "dismissed", "1")
	s.expect(s.call(200, entry+"/dismiss", ""), "dismissed", "0")
	s.call(404, entry+"/merge", "")
	s.call(404, "POST /api/inbox/0/dismiss", "")
	s.expect(s.call(200, "GET /api/inbox", ""), "counts", `{"failure":1}`)
}
