package trigger

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"flag"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"example.com/mm/internal/config"
	"example.com/mm/internal/forge/forges"
	"example.com/mm/internal/forge/githubtest"
	"example.com/mm/internal/report"
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

func init() { _ = flag.Set("rapid.seed", "1") }

const secret = "a-made-up-webhook-secret"

// bench is a service between the GitHub test server and a real queue. The test
// plays the worker. The token is pat's; kim may write too, tia may only triage, and eve is a stranger.
type bench struct {
	*Service
	t        *testing.T
	hub      *githubtest.Server
	hosted   *githubtest.Repo
	settings config.Worker
}

func newBench(t *testing.T) *bench { return benchFor(t, "acme/api", nil) }

func benchFor(t *testing.T, name string, more map[string]string) *bench {
	t.Helper()
	b := &bench{t: t, hub: githubtest.Start(t)}
	b.hosted = b.hub.Repo(t, name, nil)
	b.hosted.Role("kim", "admin")
	b.hosted.Role("tia", "read")
	vars := map[string]string{"HOME": t.TempDir(), secretName: secret}
	for _, pair := range b.hub.Env() {
		name, value, _ := strings.Cut(pair, "=")
		vars[name] = value
	}
	maps.Copy(vars, more)
	env, err := config.LoadEnv(func(name string) string { return vars[name] }, "")
	testkit.Must(t, err)
	b.settings, err = config.LoadWorker(env, "")
	testkit.Must(t, err)
	b.emptyQueue()
	return b
}

// emptyQueue starts again with nothing remembered.
func (b *bench) emptyQueue() {
	q, err := queue.Open(b.t.Context(), queue.Options{Dir: b.t.TempDir()})
	testkit.Must(b.t, err)
	b.t.Cleanup(q.Close)
	b.Service = b.serviceOn(q)
}

func (b *bench) serviceOn(q *queue.Queue) *Service {
	return New(b.settings, q, forges.New(b.settings.Env, false), func(repo string) error {
		if strings.Contains(repo, "/other/") {
			return errors.New("not allowed")
		}
		return nil
	}, zerolog.New(zerolog.NewTestWriter(b.t)))
}

func sign(key string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write(body)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

func (b *bench) post(body []byte, header, signature string) int {
	request, reply := httptest.NewRequest(http.MethodPost, "/webhook", bytes.NewReader(body)), httptest.NewRecorder()
	request.Header.Set(header, signature)
	b.ServeHTTP(reply, request)
	return reply.Code
}

func (b *bench) deliver(body []byte) int {
	return b.post(body, "X-Hub-Signature-256", sign(secret, body))
}

func labelled(issue *githubtest.Issue, user string, labels ...string) []byte {
	issue.Label(user, labels...)
	return issue.Payload(user, "labeled", map[string]any{"label": map[string]string{"name": "mm"}})
}

type posting struct {
	ID      int64
	Body    string
	Created time.Time `json:"created_at"`
}

func said(issue *githubtest.Issue, user, text string) []byte {
	return issue.Payload(user, "created", map[string]any{"comment": posting{ID: int64(issue.Say(user, text)), Body: text, Created: time.Now().Add(-slack)}})
}

func (b *bench) allNotes() []note {
	notes, err := kv.List[note](b.t.Context(), b.store, noteKeys+">")
	testkit.Must(b.t, err)
	return slices.SortedFunc(maps.Values(notes), func(a, b note) int { return a.Made.Compare(b.Made) })
}

// react delivers the events, and does what is then due.
func (b *bench) react(events ...[]byte) {
	b.t.Helper()
	for _, event := range events {
		if status := b.deliver(event); status >= 300 {
			b.t.Fatalf("the webhook answered %d", status)
		}
	}
	for _, n := range b.allNotes() {
		testkit.Must(b.t, b.tend(b.t.Context(), n))
	}
}

func (b *bench) pollOnce() {
	b.t.Helper()
	repo, err := b.repo(b.t.Context(), b.hosted.URL)
	testkit.Must(b.t, err)
	testkit.Must(b.t, b.poll(b.t.Context(), repo))
	b.react()
}

// jobs returns the newest, after checking how many there are.
func (b *bench) jobs(want int) (newest queue.Job) {
	b.t.Helper()
	page, err := b.queue.List(b.t.Context(), queue.Filter{Limit: 1000})
	jobs := page.Jobs
	if testkit.Must(b.t, err); len(jobs) != want {
		b.t.Fatalf("there are %d jobs, want %d: %+v", len(jobs), want, jobs)
	}
	if want > 0 {
		newest = jobs[0]
	}
	return newest
}

// work claims a job, and ends the claim with what edit makes of the job.
func (b *bench) work(id string, edit func(*queue.Job)) {
	b.t.Helper()
	claim, err := b.queue.Claim(b.t.Context(), id, time.Minute)
	testkit.Must(b.t, err)
	job := claim.Job()
	job.Usage.Requests++
	edit(&job)
	testkit.Must(b.t, claim.Finish(b.t.Context(), job))
}

func succeed(job *queue.Job) { job.State = queue.Succeeded }

// ourPull is a pull request that a job of this queue opened.
func (b *bench) ourPull(head string) *githubtest.Issue {
	b.t.Helper()
	job, err := b.queue.Submit(b.t.Context(), queue.Spec{Repo: b.hosted.URL, Request: "Add a median", Checks: []string{"make vet"}}, queue.SubmitOptions{})
	testkit.Must(b.t, err)
	b.work(job.ID, func(job *queue.Job) {
		job.State, job.Answer, job.Delivery = queue.Succeeded, "It sorts a copy.", &queue.Delivery{Kind: queue.DeliverPR, Branch: head}
	})
	b.hosted.Branch(b.t, head)
	return b.hosted.OpenPull(githubtest.Login, head, pullBody(job), false)
}

// told checks that our comments on a thread match the patterns, one each.
func (b *bench) told(issue *githubtest.Issue, patterns ...string) (last string) {
	b.t.Helper()
	ours := slices.DeleteFunc(issue.Comments(), func(c githubtest.Comment) bool { return !isOurs(c.Body) || c.Author != githubtest.Login })
	if len(ours) != len(patterns) {
		b.t.Fatalf("our comments are %+v, want %q", ours, patterns)
	}
	for i, c := range ours {
		last = c.Body
		has(b.t, last, patterns[i])
	}
	return last
}

func has(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile("(?s)" + pattern).MatchString(text) {
		t.Errorf("want %s in:\n%s", pattern, text)
	}
}

func lacks(t *testing.T, text, pattern string) {
	t.Helper()
	if found := regexp.MustCompile(pattern).FindString(text); found != "" {
		t.Errorf("%q is in:\n%s", found, text)
	}
}

func pullBody(job queue.Job) string {
	return report.NewText(report.RevisionOf(job, nil, "", ""), "").Body
}
