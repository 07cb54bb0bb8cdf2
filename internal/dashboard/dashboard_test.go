package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"example.com/mm/agentloop"
	"example.com/mm/internal/config"
	"example.com/mm/internal/source/jobspec"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

const (
	testToken = "a-token-for-the-tests"
	testRepo  = "https://git.example.com/acme/api.git"
)

func environment(t *testing.T, vars map[string]string) *config.Env {
	t.Helper()
	home := t.TempDir()
	env, err := config.LoadEnv(func(name string) string {
		if name == "HOME" {
			return home
		}
		return vars[name]
	}, "")
	testkit.Must(t, err)
	return env
}

// site is the API over a real queue, with no worker. It allows each repository that has no "secret" in its name.
type site struct {
	t *testing.T
	Dashboard
	url string
}

func newSite(t *testing.T) site {
	t.Parallel()
	env := environment(t, map[string]string{config.HTTPToken: testToken})
	token, err := NewToken(env)
	testkit.Must(t, err)
	q, err := queue.Open(t.Context(), queue.Options{Dir: t.TempDir()})
	testkit.Must(t, err)
	t.Cleanup(q.Close)
	d := Dashboard{
		Queue: q, Env: env, Token: token,
		Allows: func(repo string) error {
			if strings.Contains(repo, "secret") {
				return errors.New("the worker does not take it")
			}
			return nil
		},
		Prepare: func(ctx context.Context, spec queue.Spec) (queue.Spec, error) {
			return jobspec.Prepare(ctx, spec, env, true)
		},
	}
	server := httptest.NewServer(d.Handler())
	t.Cleanup(server.Close)
	return site{t, d, server.URL}
}

// send makes a request such as "GET /api/jobs", with headers as pairs of a name and a value.
func (s site) send(route, body string, headers ...string) (int, http.Header, string) {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	testkit.Must(s.t, err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	reply, err := http.DefaultClient.Do(request)
	testkit.Must(s.t, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	testkit.Must(s.t, err)
	return reply.StatusCode, reply.Header, string(text)
}

func (s site) call(want int, route, body string) gjson.Result {
	s.t.Helper()
	status, _, text := s.send(route, body, "Authorization", "Bearer "+testToken)
	if status != want || !gjson.Valid(text) {
		s.t.Fatalf("%s %.200s: %d %.500s, want %d", route, body, status, text, want)
	}
	return gjson.Parse(text)
}

func (s site) expect(reply gjson.Result, path, want string) {
	s.t.Helper()
	if got := reply.Get(path).String(); got != want {
		s.t.Errorf("%s is %.300q, want %.300q", path, got, want)
	}
}

func (s site) running(repo string) *queue.Claim {
	s.t.Helper()
	job, err := s.Queue.Submit(s.t.Context(), queue.Spec{Repo: repo, Request: "fix it"}, queue.SubmitOptions{})
	testkit.Must(s.t, err)
	return s.claim(job.ID)
}

func (s site) claim(id string) *queue.Claim {
	s.t.Helper()
	claim, err := s.Queue.Claim(s.t.Context(), id, time.Minute)
	testkit.Must(s.t, err)
	return claim
}

func (s site) finish(claim *queue.Claim, state queue.State) string {
	s.t.Helper()
	job := claim.Job()
	job.State, job.Usage = state, queue.Usage{Requests: 1, InputTokens: 70, OutputTokens: 7}
	testkit.Must(s.t, claim.Finish(s.t.Context(), job))
	return "/api/jobs/" + job.ID
}

func (s site) append(claim *queue.Claim, event agentloop.Event) {
	s.t.Helper()
	data, err := json.Marshal(joblog.Entry{Format: joblog.Format, Kind: joblog.KindAgent, Agent: &event})
	testkit.Must(s.t, err)
	testkit.Must(s.t, claim.Append(s.t.Context(), data))
}

// The routes come from the manual, so each that it lists must exist, and be guarded.
func TestEveryDocumentedRouteNeedsTheToken(t *testing.T) {
	s := newSite(t)
	id := s.running(testRepo).Job().ID
	manual, err := os.ReadFile("../../docs/api.md")
	testkit.Must(t, err)
	source, err := os.ReadFile("dashboard.go")
	testkit.Must(t, err)
	routes := 0
	for line := range strings.Lines(string(manual)) {
		if !strings.HasPrefix(line, "| `GET /") && !strings.HasPrefix(line, "| `POST /") {
			continue
		}
		routes++
		route := strings.Replace(strings.Split(line, "`")[1], "ID", id, 1)
		for _, given := range []string{"", "Bearer ", "Bearer " + testToken[1:], "Bearer " + testToken + "x", "Basic " + testToken} {
			status, header, text := s.send(route+"?token="+testToken, "", "Authorization", given, "Cookie", "token="+testToken)
			if status != http.StatusUnauthorized || header.Get("WWW-Authenticate") == "" || strings.Contains(text, id) {
				t.Errorf("%s with %q: %d %s", route, given, status, text)
			}
		}
		if status, _, text := s.send(route, "", "Authorization", "bearer "+testToken); status == http.StatusUnauthorized || strings.Contains(text, "the API has no") {
			t.Errorf("%s with the token: %d %s", route, status, text)
		}
	}
	if served := strings.Count(string(source), "T /api/"); routes != served {
		t.Errorf("the manual lists %d routes, and %d are served", routes, served)
	}
}

func TestOtherSitesAreRefused(t *testing.T) {
	s := newSite(t)
	job := "/api/jobs/" + s.running(testRepo).Job().ID
	for _, header := range [][]string{{"Origin", "https://other.example"}, {"Sec-Fetch-Site", "same-site"}} {
		if status, _, _ := s.send("POST "+job+"/cancel", "", append(header, "Authorization", "Bearer "+testToken)...); status != http.StatusForbidden {
			t.Errorf("with %q: %d", header, status)
		}
	}
	s.expect(s.call(200, "GET "+job, ""), "state", "running")
	for route, want := range map[string]int{"GET /": 401, "GET /assets/main.js": 200, "GET /assets/": 404, "OPTIONS /api/jobs": 401} {
		status, header, _ := s.send(route, "", "Origin", "https://other.example")
		if status != want || header.Get("Content-Security-Policy") != policy || header.Get("Access-Control-Allow-Origin") != "" {
			t.Errorf("%s: %d, %v", route, status, header)
		}
	}
}

func TestSubmit(t *testing.T) {
	s := newSite(t)
	body := "\ufeff" + `{"repo": " acme/api ", "request": "fix it\r\nnow\n", "deliver": "PR", "checks": ["true"], "key": "k"}` + "\r\n"
	job := s.call(200, "POST /api/jobs", body)
	s.expect(job, "spec", `{"repo":"https://github.com/acme/api.git","request":"fix it\nnow","deliver":"pr","checks":["true"]}`)
	s.expect(s.call(200, "POST /api/jobs", body), "id", job.Get("id").Str)

	checkout, fork := testkit.Repo(t, nil), testkit.Repo(t, nil)
	testkit.Git(t, fork, "remote", "add", "origin", "https://git.example.com/acme/secret.git")
	with := func(fields string) string { return `{"repo": "acme/api", "request": "x", ` + fields + `}` }
	for _, c := range []struct{ body, want string }{
		{``, "must be a JSON object"},
		{`[]`, "must be a JSON object"},
		{`{"repo": "acme/api"`, "unexpected EOF"},
		{`{"repo": "acme/api", "request": "x"} {}`, "text follows"},
		{"{\"request\": \"\xff\"}", "not UTF-8"},
		{`{"request": "x"}`, "no repository"},
		{`{"repo": "acme/api", "request": " "}`, "has no request"},
		{with(`"checks": "true"`), `"checks" cannot be a JSON string`},
		{with(`"publishes": "aaaaaaaaaaaa"`), `unknown field "publishes"`},
		{with(`"run": "a\u0000b"`), "NUL"},
		{with(`"deliver": "post"`), "choose pr, branch, push or none"},
		{with(`"head": "a..b"`), "cannot be a branch's name"},
		{with(`"profile": "gema-coder"`), "gemma-coder"},
		{with(`"config": "maxTurn: 3"`), "the config, line 1"},
		{with(`"config": "env: {APP_PASSWORD: '[redacted]'}"`), "in place of a secret"},
		{with(`"tries": 21`), "give it 1 to 20"},
		{with(`"tries": "2"`), `"tries" cannot be a JSON string`},
		{with(`"eachCheck": "true"`), "no command that prints the parts"},
		{with(`"each": " "`), "is empty"},
		{with(`"each": "ls", "expect": "answer"`), "has no parts"},
		{with(`"key": "k"`), "asked for something else"},
		{with(`"request": "` + strings.Repeat("x", queue.MaxRequest+1) + `"`), "limit of 256 KiB"},
		{with(`"title": "` + strings.Repeat("x", maxBody) + `"`), "the body is over the limit"},
		{with(`"repo": "https://me:pass@git.example.com/a/b"`), "holds a password"},
		{with(`"repo": "acme/secret"`), "does not take"},
		{with(`"repo": "."`), "absolute path"},
		{with(`"repo": "~/src/api"`), "absolute path"},
		{with(fmt.Sprintf(`"repo": %q`, filepath.Join(t.TempDir(), "secret"))), "does not take"},
		{with(fmt.Sprintf(`"repo": %q, "deliver": "push"`, checkout)), "is checked out"},
		{with(fmt.Sprintf(`"repo": %q, "deliver": "pr"`, fork)), "does not take"},
	} {
		if got := s.call(400, "POST /api/jobs", c.body).Get("error").Str; !strings.Contains(got, c.want) {
			t.Errorf("%.100s: %.300s, want %q", c.body, got, c.want)
		}
	}
	s.expect(s.call(200, "GET /api/jobs", ""), "jobs.#", "1")
	s.expect(s.call(200, "POST /api/jobs", with(fmt.Sprintf(`"repo": %q`, checkout))), "spec.branch", "main")
	job = s.call(200, "POST /api/jobs", with(`"each": "ls", "eachCheck": "true", "tries": 2`))
	s.expect(job, "spec.[each,each_check,tries]", `["ls","true",2]`)
}

func TestSteering(t *testing.T) {
	s := newSite(t)
	job := s.finish(s.running(testRepo), queue.Waiting)
	s.call(400, "POST "+job+"/retry", "")
	s.call(400, "POST "+job+"/answer", `{"text": " "}`)
	s.expect(s.call(200, "POST "+job+"/answer", `{"text": "yes"}`), "state", "queued")
	s.call(400, "POST "+job+"/answer", `{"text": "yes"}`)
	s.expect(s.call(200, "POST "+job[:len(job)-3]+"/cancel", ""), "state", "cancelled")
	s.expect(s.call(200, "POST "+job+"/retry", ""), "retry_of", filepath.Base(job))

	// Another worker's repository gets no new work through this one.
	other := s.finish(s.running("https://git.example.com/acme/secret.git"), queue.Waiting)
	s.call(400, "POST "+other+"/answer", `{"text": "yes"}`)
	s.call(200, "POST "+other+"/cancel", "")
	s.call(400, "POST "+other+"/retry", "")

	for _, route := range []string{"GET /api/jobs/zzzzzzzzzzzz", "GET /api/jobs/*/patch", "GET /api/batches/none", "GET " + job + "/cancel", "GET " + job + "/diff?file=a"} {
		s.call(404, route, "")
	}
	for _, query := range []string{
		"jobs?state=done", "jobs?limit=0", "jobs?after=x", "activity?step=1s", "activity?periods=401", job[5:] + "/log?after=-1", job[5:] + "/log?while=30",
		"jobs?status=failed", "jobs?state=%zz", "jobs?repo=a&repo=b", "counts?state=failed", job[5:] + "/diff?file=a&after=1",
		job[5:] + "?without=spec", job[5:] + "/parts?state=done", job[5:] + "/parts?left_out=1", job[5:] + "/parts?offset=-1",
	} {
		s.call(400, "GET /api/"+query, "")
	}
}

func TestAnAnswerIsToOneQuestion(t *testing.T) {
	s := newSite(t)
	job := s.finish(s.running(testRepo), queue.Waiting)
	s.expect(s.call(200, "GET "+job, ""), "question_number", "1")
	s.expect(s.call(200, "POST "+job+"/answer", `{"text": "yes", "question_number": 1}`), "question_number", "")
	s.finish(s.claim(filepath.Base(job)), queue.Waiting)
	s.call(400, "POST "+job+"/answer", `{"text": "yes", "question_number": 1}`)
	s.expect(s.call(200, "GET "+job, ""), "[state,question_number]", `["waiting",2]`)
	s.call(200, "POST "+job+"/answer", `{"text": "no", "question_number": 2}`)
}

func TestRetryWithADifference(t *testing.T) {
	s := newSite(t)
	job := s.finish(s.running(testRepo), queue.Failed)
	for body, want := range map[string]string{
		`{"config": "maxTurn: 3"}`: "the config, line 1",
		`{"model": "a\u0000"}`:     "NUL",
		`{"continue": "yes"}`:      "cannot be a JSON string",
		`{"request": "x"}`:         "unknown field",
	} {
		if got := s.call(400, "POST "+job+"/retry", body).Get("error").Str; !strings.Contains(got, want) {
			t.Errorf("%s: %s, want %q", body, got, want)
		}
	}
	again := s.call(200, "POST "+job+"/retry", `{"continue": true, "text": "one\r\ntwo", "config": "maxTurns: 9", "model": " large "}`)
	s.expect(again, "spec.[request,config,model]", `["fix it\n\none\ntwo","maxTurns: 9","large"]`)
	s.expect(again, "spec.continues", filepath.Base(job))
}

func TestRetriesMakeOneBranch(t *testing.T) {
	s := newSite(t)
	branch := &queue.Delivery{Kind: queue.DeliverBranch, Branch: "mm/fix", Commit: "c1"}
	end := func(id string, as queue.Job) {
		testkit.Must(t, s.claim(id).Finish(t.Context(), as))
	}
	failed, unpublished := queue.Job{State: queue.Failed}, queue.Job{State: queue.Failed, Reason: queue.ReasonPublish, Delivery: branch}
	published := queue.Job{State: queue.Succeeded, Delivery: branch}
	pushed := queue.Job{State: queue.Succeeded, Delivery: &queue.Delivery{Kind: queue.DeliverPush, Branch: "main"}}
	for name, c := range map[string]struct {
		first, retry queue.Job
		head         string
		another      bool
	}{
		"a retry at work":               {first: failed},
		"a retry that succeeded":        {first: failed, retry: published},
		"a retry with its own result":   {first: failed, retry: unpublished},
		"a retry that came to nothing":  {first: failed, retry: failed, another: true},
		"a result that is still unsent": {first: unpublished, retry: unpublished, another: true},
		"a success":                     {first: published, head: "mm/fix"},
		"a change that needs review":    {first: queue.Job{State: queue.NeedsReview, Delivery: branch}, head: "mm/fix"},
		"a push":                        {first: pushed},
	} {
		first := s.call(200, "POST /api/jobs", `{"repo": "acme/api", "request": "x"}`).Get("id").Str
		end(first, c.first)
		route := "POST /api/jobs/" + first + "/retry"
		second := s.call(200, route, "")
		if c.retry.State != "" {
			end(second.Get("id").Str, c.retry)
		}
		third := s.call(200, route, "{}").Get("id").Str
		if another := third != second.Get("id").Str; another != c.another || second.Get("spec.head").Str != c.head {
			t.Errorf("%s: another job is %v, after %s", name, another, second.Get("spec").Raw)
		}
		s.expect(s.call(200, route, ""), "id", third)
		s.call(400, route, `{"text": "differently"}`)
	}
}

func TestParts(t *testing.T) {
	s := newSite(t)
	ctx, claim := t.Context(), s.running(testRepo)
	whole := "GET /api/jobs/" + claim.Job().ID
	s.expect(s.call(200, whole+"/parts", ""), "[parts,progress.total]", "[[],0]")
	parts := make([]queue.Part, queue.MaxParts)
	for i := range parts {
		parts[i] = queue.Part{Name: fmt.Sprintf("Pkg%d", i), State: queue.Succeeded, Verdict: queue.VerdictGreen}
	}
	parts[7].State, parts[7].LeftOut = queue.NeedsReview, "It clashes."
	parts[8], parts[9] = queue.Part{Name: "open"}, queue.Part{Name: "doomed"}
	testkit.Must(t, claim.Divide(ctx, claim.Job(), parts, nil, nil))
	testkit.Must(t, claim.AwaitParts(ctx))
	doomed := s.call(200, whole, "").Get("parts.9.job").Str
	testkit.Must(t, s.claim(doomed).Finish(ctx, queue.Job{State: queue.Failed, Detail: "no luck"}))

	for query, want := range map[string]string{
		"limit=4":                     `[10000,["doomed","Pkg7","open","Pkg0"]]`,
		"offset=9999":                 `[10000,["Pkg9999"]]`,
		"offset=10001":                `[10000,[]]`,
		"state=queued,failed":         `[2,["doomed","open"]]`,
		"left_out=true":               `[1,["Pkg7"]]`,
		"left_out=false&limit=1":      `[9999,["doomed"]]`,
		"name=pKG999&offset=9":        `[11,["Pkg9998","Pkg9999"]]`,
		"name=pkg999&state=cancelled": `[0,[]]`,
	} {
		s.expect(s.call(200, whole+"/parts?"+query, ""), "[found,parts.#.name]", want)
	}
	s.expect(s.call(200, whole+"/parts", ""), "[parts.#,parts.0.detail,parts.1.left_out]", `[50,"no luck","It clashes."]`)
	s.expect(s.call(200, whole+"?without=parts", ""), "parts", "")
	s.expect(s.call(200, "GET /api/jobs", ""), "jobs.#.progress.[total,ended,left_out,counts.queued]", "[[10000,9999,1,1]]")
	s.expect(s.call(200, "GET /api/counts", ""), "[queued,failed]", "[1,0]")
	s.call(400, "POST /api/jobs/"+doomed+"/retry", "")
}

func TestListsAndSums(t *testing.T) {
	s := newSite(t)
	for _, route := range []string{"workers", "batches", "schedules"} {
		s.expect(s.call(200, "GET /api/"+route, ""), "@ugly", "[]")
	}
	s.finish(s.running(testRepo), queue.Succeeded)
	s.finish(s.running("https://git.example.com/acme/web.git"), queue.Failed)
	s.running(testRepo)

	first := s.call(200, "GET /api/jobs?limit=2", "")
	s.expect(first, "jobs.#.state", `["running","failed"]`)
	s.expect(first, "jobs.0.progress", "")
	s.expect(s.call(200, "GET /api/jobs?after="+first.Get("next").Str, ""), "[jobs.#.state,next]", `[["succeeded"],""]`)
	s.expect(s.call(200, "GET /api/jobs?state=Failed,+succeeded&repo=API", ""), "jobs.#.state", `["succeeded"]`)
	s.expect(s.call(200, "GET /api/counts", ""), "@ugly", `{"cancelled":0,"failed":1,"needs_review":0,"queued":0,"running":1,"skipped":0,"succeeded":1,"waiting":0}`)

	periods := s.call(200, "GET /api/activity?step=168h&periods=3", "").Array()
	var failed, tokens int64
	for _, p := range periods {
		failed, tokens = failed+p.Get("jobs.failed").Int(), tokens+p.Get("input_tokens").Int()
	}
	if len(periods) != 3 || periods[0].Get("jobs.cancelled").Raw != "0" || failed != 1 || tokens != 140 {
		t.Errorf("the periods are %v", periods)
	}
}

func TestLogInParts(t *testing.T) {
	s := newSite(t)
	claim := s.running(testRepo)
	log, long := "GET /api/jobs/"+claim.Job().ID+"/log", strings.Repeat("é", logPartBytes/2)
	args := `{"path":"a.go","content":"` + long[:100] + `","edits":[{"old":"aaaaaaaa"}]}`
	s.append(claim, agentloop.Event{Kind: agentloop.KindReply, Text: long, Calls: []agentloop.Call{{Args: json.RawMessage(args)}}})
	s.append(claim, agentloop.Event{Kind: agentloop.KindResult, Text: "short"})

	part := s.call(200, log+"?clip=7", "")
	s.expect(part, "[entries.#,more,entries.0.clipped,entries.0.agent.text]", `[1,true,true,"ééé…"]`)
	s.expect(part, "entries.0.agent.calls.0.args", `{"content":"ééé…","path":"a.go"}`)
	s.expect(s.call(200, log+"?limit=1", ""), "entries.0.agent.text", long)
	part = s.call(200, log+"?clip=7&after="+part.Get("entries.0.position").Raw, "")
	s.expect(part, "[entries.#.agent.text,more,entries.0.clipped]", `[["short"],false]`)

	// Whichever of the two comes first, a request that waits has the news.
	waitFor := func(news func(), state string) gjson.Result {
		replied := make(chan gjson.Result, 1)
		go func() {
			defer close(replied)
			replied <- s.call(200, log+"?while="+state+"&after="+part.Get("entries.0.position").Raw, "")
		}()
		s.call(200, "GET /api/counts", "")
		news()
		return <-replied
	}
	part = waitFor(func() { s.append(claim, agentloop.Event{Kind: agentloop.KindQuestion, Text: "which?"}) }, "running")
	s.expect(part, "entries.#.agent.text", `["which?"]`)
	s.expect(waitFor(func() { s.finish(claim, queue.Waiting) }, "Running"), "state", "waiting")
	s.expect(waitFor(func() { s.call(200, "POST /api/jobs/"+claim.Job().ID+"/cancel", "") }, "waiting"), "state", "cancelled")
}

func TestAJobsSecretsAreStoredAndNotServed(t *testing.T) {
	s := newSite(t)
	const password = "made-up-login"
	job := s.call(200, "POST /api/jobs", `{"repo": "acme/api", "request": "log in with `+password+`", "config": "env: {APP_PASSWORD: `+password+`}"}`)
	path := "/api/jobs/" + job.Get("id").Str
	for _, reply := range []gjson.Result{job, s.call(200, "GET /api/jobs", ""), s.call(200, "GET "+path, ""), s.call(200, "POST "+path+"/cancel", "")} {
		if strings.Contains(reply.Raw, password) || !strings.Contains(reply.Raw, "log in with") {
			t.Errorf("got %s", reply.Raw)
		}
	}
	s.expect(s.call(400, "POST "+path+"/retry", `{"config": `+job.Get("spec.config").Raw+`}`), "error", errMasked.Error())
	for _, body := range []string{"", `{"continue": true, "text": "again", "config": " ", "model": "large"}`} {
		reply := s.call(200, "POST "+path+"/retry", body)
		again, err := s.Queue.Cancel(t.Context(), reply.Get("id").Str)
		if err != nil || strings.Count(again.Spec.Request+again.Spec.Config, password) != 2 || strings.Contains(reply.Raw, password) {
			t.Errorf("the retry is stored as %+v (%v), and served as %s", again.Spec, err, reply.Raw)
		}
	}
}
