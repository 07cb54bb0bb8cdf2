package inbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"example.com/mm/internal/config"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/store/pulls"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

const repo = "https://git.example.com/acme/api.git"

// rig is a real NATS on which the test takes the workers' part.
type rig struct {
	Inbox
	t *testing.T
}

func newRig(t *testing.T) rig {
	t.Parallel()
	nats, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true,
	})
	testkit.Must(t, err)
	nats.Start()
	t.Cleanup(func() {
		nats.Shutdown()
		nats.WaitForShutdown()
	})
	if !nats.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	q, err := queue.Open(t.Context(), queue.Options{URL: nats.ClientURL()})
	testkit.Must(t, err)
	t.Cleanup(q.Close)
	return rig{Inbox{Queue: q}, t}
}

func (r rig) finish(id string, end queue.Job) string {
	claim, err := r.Queue.Claim(r.t.Context(), id, time.Minute)
	testkit.Must(r.t, err)
	testkit.Must(r.t, claim.Finish(r.t.Context(), end))
	return id
}

func (r rig) job(spec queue.Spec, end queue.Job) string {
	spec.Repo, spec.Request = repo, "Tidy."
	job, err := r.Queue.Submit(r.t.Context(), spec, queue.SubmitOptions{})
	testkit.Must(r.t, err)
	return r.finish(job.ID, end)
}

// night runs a batch over some repositories, whose jobs all end alike.
func (r rig) night(repos int, opts batch.ApplyOptions, end queue.Job) {
	store := batch.Store{Queue: r.Queue}
	b := config.Batch{Name: "tidy", Job: queue.Spec{Run: "true"}, Limits: config.BatchLimits{Concurrency: 9}}
	for i := range repos {
		b.Repos = append(b.Repos, config.BatchRepo{Repo: fmt.Sprint("https://git.example.com/acme/r", i)})
	}
	run, _, err := store.Apply(r.t.Context(), b, opts)
	for ; err == nil && run.Going(); run, err = store.Step(r.t.Context(), "tidy", nil) {
		for _, slot := range run.Pass.Slots {
			r.finish(slot.Job, end)
		}
	}
	testkit.Must(r.t, err)
}

// pull edits the record of a pull request that begins as ready.
func (r rig) pull(edit func(*pulls.Pull)) {
	_, err := pulls.Store{Queue: r.Queue}.Change(r.t.Context(), pulls.Key(repo, "mm/x"), func(p *pulls.Pull) error {
		if p.Number == 0 {
			*p = pulls.Pull{Repo: repo, Branch: "mm/x", Number: 1, URL: "https://git.example.com/acme/api/pulls/1"}
			p.Check = pulls.Check{Job: "j", Head: "head", Base: "base", Time: time.Now()}
			p.Seen = forge.Look{PullState: forge.PullState{State: forge.PullOpen, HeadCommit: "head"}, BaseCommit: "base"}
		}
		edit(p)
		return nil
	})
	testkit.Must(r.t, err)
}

// has checks the kinds of the entries, and returns those.
func (r rig) has(when, want string) []Entry {
	r.t.Helper()
	page, err := r.List(r.t.Context(), 0)
	testkit.Must(r.t, err)
	if got := strings.Join(phrase.Each(page.Entries, func(e Entry) string { return string(e.Kind) }), " "); got != want {
		r.t.Fatalf("%s: got %q, want %q: %+v", when, got, want, page.Entries)
	}
	for _, e := range page.Entries {
		if e.Cause == "" || e.Next == "" || e.Since.IsZero() {
			r.t.Errorf("%s: an entry lacks its cause, its next step or its time: %+v", when, e)
		}
		command := map[Action]string{
			Answer: "answer " + e.Job, Read: "diff " + e.Job, Follow: "wait " + e.Job, Retry: "(retry " + e.Job + "|batch retry)",
			Merge: "batch merge", Publish: "batch publish",
		}[e.Action]
		if regexp.MustCompile("mm-submit "+command).MatchString(e.Next) != (e.Action != "") {
			r.t.Errorf("%s: an entry's action is not its next step: %+v", when, e)
		}
	}
	return page.Entries
}

func (r rig) dismissOne(id string) {
	r.t.Helper()
	_, err := r.Dismiss(r.t.Context(), id)
	testkit.Must(r.t, err)
}

var (
	failed = queue.Job{State: queue.Failed, Reason: queue.ReasonSetup, Detail: "setup failed"}
	asks   = queue.Job{State: queue.Waiting, Question: "Which?"}
)

func TestAJobStaysUntilItIsDealtWith(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	question, failure := r.job(queue.Spec{}, asks), r.job(queue.Spec{}, failed)
	review := r.job(queue.Spec{}, queue.Job{State: queue.NeedsReview, Verdict: "unchecked"})
	r.job(queue.Spec{}, queue.Job{State: queue.Succeeded})
	r.has("at first", "question review failure")
	if page, err := r.List(ctx, 1); err != nil || len(page.Entries) != 1 || page.Total != 3 || page.Counts[Failure] != 1 {
		t.Errorf("with a limit, got %+v, %v", page, err)
	}
	if _, err := r.Dismiss(ctx, review, ""); !errors.Is(err, ErrUnknown) {
		t.Errorf("an empty id gave %v", err)
	}
	r.has("after a mistake", "question review failure")

	retry, err := r.Queue.Retry(ctx, failure)
	testkit.Must(t, err)
	r.dismissOne(" " + strings.ToUpper(review[:8]))
	r.dismissOne(review)
	r.dismissOne(question)
	r.has("once dealt with", "")

	_, err = r.Queue.Answer(ctx, question, "This.")
	testkit.Must(t, err)
	r.finish(question, asks)
	r.finish(retry.ID, failed)
	if e := r.has("with new trouble", "question failure")[1]; e.Job != retry.ID {
		t.Errorf("the failure is %+v", e)
	}
}

func TestAPullRequestIsOneEntry(t *testing.T) {
	r := newRig(t)
	r.job(queue.Spec{}, queue.Job{State: queue.NeedsReview, Delivery: &queue.Delivery{URL: "https://git.example.com/acme/api/pulls/1"}})
	r.pull(func(*pulls.Pull) {})
	r.dismissOne(r.has("ready", "ready")[0].ID)
	r.pull(func(p *pulls.Pull) { p.Seen.BaseCommit = "moved" })
	r.has("dismissed, and the base moves", "")
	keeper := r.job(queue.Spec{Keeps: queue.KeepWork, Head: "mm/x", Standing: &queue.Standing{}}, failed)
	r.pull(func(p *pulls.Pull) { p.Keeper = keeper })
	if e := r.has("its upkeep fails", "failure")[0]; e.Job != keeper {
		t.Errorf("got %+v", e)
	}
	again, err := r.Queue.Retry(t.Context(), keeper)
	testkit.Must(t, err)
	r.has("that is retried", "")
	_, err = r.Queue.Cancel(t.Context(), again.ID)
	testkit.Must(t, err)
	r.has("and the retry is cancelled", "failure")
	r.pull(func(p *pulls.Pull) {
		p.Check.Base, p.Check.Trouble, p.Check.Cause = "moved", pulls.Conflict, "It conflicts."
	})
	r.job(queue.Spec{Branch: "mm/x", Rules: "main"}, failed)
	r.has("a conflict, and a follow-up that failed", "conflict")
	r.pull(func(p *pulls.Pull) { p.Check.Trouble = "" })
	r.has("only the follow-up", "failure")
	question := r.job(queue.Spec{Keeps: queue.KeepWork, Head: "mm/x", Standing: &queue.Standing{}}, asks)
	r.pull(func(p *pulls.Pull) { p.Check.Trouble = pulls.RedCI })
	r.has("a question about it", "question")
	_, err = r.Queue.Cancel(t.Context(), question)
	testkit.Must(t, err)
	r.has("red CI", "red_ci")
	r.pull(func(p *pulls.Pull) { p.Seen.State = forge.PullMerged })
	r.has("merged", "")
}

func TestALaterRunSupersedes(t *testing.T) {
	r := newRig(t)
	r.night(2, batch.ApplyOptions{}, failed)
	r.night(2, batch.ApplyOptions{}, failed)
	_, err := r.Queue.Retry(t.Context(), r.has("after two nights", "failure failure")[0].Job)
	testkit.Must(t, err)
	r.has("with one retried", "failure")
	r.night(3, batch.ApplyOptions{DryRun: true}, queue.Job{State: queue.Succeeded, Files: []queue.FileChange{{Path: "a"}}})
	r.has("after a dry run", "review")
	_, err = batch.Store{Queue: r.Queue}.Cancel(t.Context(), "tidy")
	testkit.Must(t, err)
	r.has("once that is dropped", "")
}

func TestAFailureStaysSettledWhenItsPullRequestIsForgotten(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.night(1, batch.ApplyOptions{}, failed)
	r.pull(func(p *pulls.Pull) {
		p.Repo, p.Batch, p.Seen.State, p.Moved = "https://git.example.com/acme/r0", "tidy", forge.PullClosed, time.Now()
	})
	r.has("closed", "")
	store := pulls.Store{Queue: r.Queue}
	testkit.Must(t, store.Forget(ctx, time.Now(), batch.Store{Queue: r.Queue}.KeepEnd))
	if left, err := store.List(ctx); len(left) > 0 || err != nil {
		t.Fatalf("it is not forgotten: %+v, %v", left, err)
	}
	r.has("forgotten", "")
	r.night(1, batch.ApplyOptions{}, failed)
	r.has("a later failure", "failure")
}

func TestNewsIsToldOnceAndNotLost(t *testing.T) {
	r := newRig(t)
	var status, posts atomic.Int64
	chat := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		posts.Add(1)
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(int(status.Load()))
		fmt.Fprint(w, req.URL)
	}))
	defer chat.Close()
	vars := map[string]string{"HOME": t.TempDir(), "CHAT": chat.URL + "/hooks/sesame"}
	env, err := config.LoadEnv(func(name string) string { return vars[name] }, "")
	testkit.Must(t, err)
	n := Notifier{r.Queue, config.Worker{Env: env, Notify: config.Notify{URLEnv: "CHAT"}}}
	fails := func(want string) {
		t.Helper()
		if err := n.Tell(t.Context()); err == nil || err.Error() != "the webhook in CHAT "+want {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	tells := func(when string, want int64) {
		t.Helper()
		var workers sync.WaitGroup
		posts.Store(0)
		for range 3 {
			workers.Go(func() {
				if err := n.Tell(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		if workers.Wait(); posts.Load() != want {
			t.Errorf("%s: %d posts, want %d", when, posts.Load(), want)
		}
	}
	release, err := kv.Of(r.Queue).Acquire(t.Context(), kv.Slots{Name: "notify", Limit: 1, Lease: time.Minute}, false)
	testkit.Must(t, err)
	soon, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	if err := n.Tell(soon); err != nil {
		t.Errorf("while a model named notify is at work: %v", err)
	}
	release()
	tells("with no news", 0)
	r.night(2, batch.ApplyOptions{}, failed)
	status.Store(http.StatusTemporaryRedirect)
	fails("answered 307 Temporary Redirect")
	status.Store(http.StatusOK)
	tells("a run and its failures", 1)
	r.pull(func(p *pulls.Pull) { p.Check.AutoMerge = true })
	tells("what mm merges by itself", 0)
	r.pull(func(p *pulls.Pull) { p.Seen.CI = forge.CIFailing })
	tells("what mm is yet to repair", 0)
	r.pull(func(p *pulls.Pull) { p.Check.RedCI, p.Check.Trouble = true, pulls.RedCI })
	tells("what it could not", 1)
	r.pull(func(p *pulls.Pull) { p.Seen.BaseCommit, p.Check.Base = "moved", "moved" })
	tells("the same on another base", 0)
	r.job(queue.Spec{}, asks)
	chat.Close()
	fails("cannot be reached: connection refused")
}

// acts matches what Slack or Mattermost would take for a mention, a link, or the end of a span of code or of a line.
var acts = regexp.MustCompile("[<>`\r\n]|@\\w|&\\w+;|:/|\\w:\\w|\\w\\.\\w")

func FuzzForeignTextStaysText(f *testing.F) {
	for _, seed := range []string{
		"", "@channel @here @all", "<!channel> <@U1> <https://a.example|b>", "[a](https://a.example) ![b](//a.example)", "www.a.example",
		"` @all `", "a\n@all", "&lt;!here&gt;", "mailto:a@b.example", "@\u200bchannel", "\\", "a\xff.b",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, foreign string) {
		e := Entry{Kind: Failure, Batch: foreign, Cause: foreign, URL: "https://a.example/<" + foreign}
		text := message{counts: map[Kind]int{Failure: 1}, named: []Entry{e}}.text(func(s string) string { return s })
		spans := regexp.MustCompile("(?s)^mm: [^\n]*\n• failure in `(.+)`: `(.+)`$").FindStringSubmatch(text)
		if spans == nil || acts.MatchString(spans[1]) || acts.MatchString(spans[2]) {
			t.Errorf("%q became %q", foreign, text)
		}
	})
}
