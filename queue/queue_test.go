package queue

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"example.com/mm/internal/testing/testkit"
)

var sample = Spec{Repo: "https://example.com/acme/api", Request: "fix it"}

func open(t *testing.T, dir string) *Queue {
	t.Helper()
	q, err := Open(t.Context(), Options{Dir: dir})
	testkit.Must(t, err)
	t.Cleanup(q.Close)
	return q
}

// claimed returns a fresh queue, and a claim on its only job.
func claimed(t *testing.T) (*Queue, *Claim) {
	t.Helper()
	q := open(t, t.TempDir())
	job, err := q.Submit(t.Context(), sample, SubmitOptions{})
	testkit.Must(t, err)
	return q, claim(t, q, job.ID)
}

func claim(t *testing.T, q *Queue, id string) *Claim {
	t.Helper()
	c, err := q.Claim(t.Context(), id, time.Minute)
	testkit.Must(t, err)
	t.Cleanup(c.stop)
	return c
}

func ended(job Job, state State) Job {
	job.State = state
	return job
}

func wantErr(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got error %v, want %v", what, got, want)
	}
}

func wantLog(t *testing.T, q *Queue, id string, want ...string) {
	t.Helper()
	var entries []string
	testkit.Must(t, q.LogAfter(t.Context(), id, 0, func(entry LogEntry) error {
		entries = append(entries, string(entry.Data))
		return nil
	}))
	if !slices.Equal(entries, want) {
		t.Errorf("the log is %.80q, want %.80q", entries, want)
	}
}

func TestAJobGoesFromSubmitToItsEnd(t *testing.T) {
	t.Parallel()
	q, ctx := open(t, t.TempDir()), t.Context()
	job, err := q.Submit(ctx, sample, SubmitOptions{})
	testkit.Must(t, err)
	c, err := q.Next(ctx, time.Minute)
	testkit.Must(t, err)
	testkit.Must(t, c.Append(ctx, []byte("one")))

	var seen []string
	got, err := q.Follow(ctx, job.ID, func(entry []byte) error {
		if seen = append(seen, string(entry)); len(seen) > 1 {
			return nil
		}
		return errors.Join(c.Append(ctx, []byte("two")), c.SetPatch(ctx, []byte("a patch")), c.Finish(ctx, ended(job, Succeeded)))
	})
	testkit.Must(t, err)
	if got.State != Succeeded || got.Attempts != 1 || got.Findings == nil || got.Ended.IsZero() || !slices.Equal(seen, []string{"one", "two"}) {
		t.Errorf("got %+v after the entries %q", got, seen)
	}
	if patch, err := q.Patch(ctx, job.ID); err != nil || string(patch) != "a patch" {
		t.Errorf("got the patch %q, %v", patch, err)
	}
	_, err = q.Claim(ctx, job.ID, time.Minute)
	wantErr(t, "claiming an ended job", err, ErrNotFree)
}

func TestOnlyOneOfManyClaimsWins(t *testing.T) {
	t.Parallel()
	q := open(t, t.TempDir())
	job, err := q.Submit(t.Context(), sample, SubmitOptions{})
	testkit.Must(t, err)
	won := make(chan *Claim, 8)
	var wg sync.WaitGroup
	for range cap(won) {
		wg.Go(func() {
			if c, err := q.Claim(t.Context(), job.ID, time.Minute); err == nil {
				won <- c
				t.Cleanup(c.stop)
			} else {
				wantErr(t, "a losing claim", err, ErrNotFree)
			}
		})
	}
	if wg.Wait(); len(won) != 1 {
		t.Errorf("%d claims won", len(won))
	}
}

func TestAFrozenWorkerThatWakesUpChangesNothing(t *testing.T) {
	t.Parallel()
	writes := map[string]func(context.Context, *Claim) error{
		"append":  func(ctx context.Context, c *Claim) error { return c.Append(ctx, []byte("stale")) },
		"update":  func(ctx context.Context, c *Claim) error { return c.Update(ctx, Job{Answer: "stale"}) },
		"seal":    func(ctx context.Context, c *Claim) error { return c.Seal(ctx, []byte("stale")) },
		"finish":  func(ctx context.Context, c *Claim) error { return c.Finish(ctx, Job{State: Failed}) },
		"release": func(ctx context.Context, c *Claim) error { return c.Release(ctx) },
	}
	for name, write := range writes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			q, ctx := open(t, t.TempDir()), t.Context()
			job, err := q.Submit(ctx, sample, SubmitOptions{})
			testkit.Must(t, err)
			frozen, err := q.Next(ctx, 200*time.Millisecond)
			testkit.Must(t, err)
			testkit.Must(t, frozen.Append(ctx, []byte("before")))
			frozen.stop()

			successor, err := q.Next(ctx, time.Second)
			testkit.Must(t, err)
			defer successor.stop()
			wantErr(t, name, write(ctx, frozen), ErrLost)
			testkit.Must(t, successor.Append(ctx, []byte("after")))
			wantLog(t, q, job.ID, "before", "after")
			if r, _ := q.read(ctx, job.ID); r.Job.State != Running || r.Job.Attempts != 2 || r.Job.Answer != "" || r.Seal != "" {
				t.Errorf("the record is %+v", r)
			}
		})
	}
}

func TestTheHeartbeatMovesTheLeaseOn(t *testing.T) {
	t.Parallel()
	q, ctx := open(t, t.TempDir()), t.Context()
	job, err := q.Submit(ctx, sample, SubmitOptions{})
	testkit.Must(t, err)
	c, err := q.Claim(ctx, job.ID, 100*time.Millisecond)
	testkit.Must(t, err)
	defer c.stop()
	news, stop, err := q.conn.Listen(bucketNews + recordKey(job.ID))
	testkit.Must(t, err)
	defer stop()
	select {
	case <-news:
	case <-time.After(time.Minute):
	}
	if r, _ := q.read(ctx, job.ID); !r.Until.After(c.taken.Until) {
		t.Errorf("the lease still ends at %v", r.Until)
	}
}

func TestCancelEndsTheClaimUnlessPublishingBegan(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	q, c := claimed(t)
	for range 2 {
		if job, err := q.Cancel(ctx, c.id); err != nil || job.State != Cancelled {
			t.Fatalf("got %s, %v", job.State, err)
		}
	}
	<-c.Context().Done()
	wantErr(t, "the claim's end", context.Cause(c.Context()), ErrLost)
	wantErr(t, "sealing a cancelled job", c.Seal(ctx, []byte("plan")), ErrLost)

	q, c = claimed(t)
	testkit.Must(t, c.Seal(ctx, []byte("plan")))
	testkit.Must(t, c.BeginPublishing(ctx))
	_, err := q.Cancel(ctx, c.id)
	wantErr(t, "cancelling a job that is publishing", err, ErrRefused)
	testkit.Must(t, c.Release(ctx))
	if plan, err := q.Sealed(ctx, c.id); err != nil || !claim(t, q, c.id).IsSealed() || string(plan) != "plan" {
		t.Errorf("the next claim finds the plan %q, %v", plan, err)
	}
}

func TestWaitingAndReleasingSpendNoAttempt(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	q, c := claimed(t)
	_, err := q.Answer(ctx, c.id, "too early")
	wantErr(t, "answering a running job", err, ErrRefused)
	testkit.Must(t, c.Release(ctx))
	testkit.Must(t, claim(t, q, c.id).Finish(ctx, Job{State: Waiting, Question: "which?"}))
	if job, err := q.Follow(ctx, c.id, nil); err != nil || job.QuestionNumber != 1 {
		t.Errorf("Follow gave question %d, %v", job.QuestionNumber, err)
	}
	_, err = q.Answer(ctx, c.id, "the left one")
	testkit.Must(t, err)

	c, err = q.Next(ctx, time.Minute)
	testkit.Must(t, err)
	defer c.stop()
	if reply, count := c.Reply(); reply != "the left one" || count != 1 || c.Job().Attempts != 1 || c.Job().Question != "" {
		t.Errorf("got reply %d, %q, for %+v", count, reply, c.Job())
	}
}

func TestAKeyGivesOneJob(t *testing.T) {
	t.Parallel()
	q, ctx := open(t, t.TempDir()), t.Context()
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			_, err := q.Submit(ctx, sample, SubmitOptions{Key: "night *.> 1"})
			wantErr(t, "the same submit", err, nil)
		})
	}
	wg.Wait()
	_, err := q.Submit(ctx, Spec{Repo: sample.Repo, Request: "something else"}, SubmitOptions{Key: "night *.> 1"})
	wantErr(t, "another submit", err, ErrRefused)
	if page, err := q.List(ctx, Filter{}); err != nil || len(page.Jobs) != 1 {
		t.Errorf("got %d jobs, %v", len(page.Jobs), err)
	}
}

func TestRetryCarriesUncommittedChangesOver(t *testing.T) {
	t.Parallel()
	q, ctx := open(t, t.TempDir()), t.Context()
	spec := sample
	spec.Uncommitted = &Uncommitted{Tree: "tree"}
	first, err := q.Submit(ctx, spec, SubmitOptions{Pack: []byte("objects")})
	testkit.Must(t, err)
	_, err = q.Retry(ctx, first.ID)
	wantErr(t, "retrying a queued job", err, ErrRefused)
	_, err = q.Cancel(ctx, first.ID)
	testkit.Must(t, err)
	second, err := q.Retry(ctx, first.ID)
	testkit.Must(t, err)
	if pack, err := q.Blob(ctx, second.ID, second.Spec.Uncommitted.Pack); err != nil || string(pack) != "objects" || second.RetryOf != first.ID {
		t.Errorf("got %+v with the pack %q, %v", second, pack, err)
	}
}

func TestFindTakesAUniquePrefix(t *testing.T) {
	t.Parallel()
	q, ctx := open(t, t.TempDir()), t.Context()
	byLetter := map[byte]Job{}
	var job Job
	for clash := false; !clash; {
		var err error
		job, err = q.Submit(ctx, sample, SubmitOptions{})
		testkit.Must(t, err)
		_, clash = byLetter[job.ID[0]]
		byLetter[job.ID[0]] = job
	}
	if got, err := q.Find(ctx, " "+strings.ToUpper(job.ID[:8])); err != nil || got.ID != job.ID {
		t.Errorf("got %q, %v", got.ID, err)
	}
	_, err := q.Find(ctx, job.ID[:1])
	wantErr(t, "a shared prefix", err, ErrRefused)
	for _, prefix := range []string{"", "*", ">", "0", "a.b"} {
		_, err = q.Find(ctx, prefix)
		wantErr(t, fmt.Sprintf("the prefix %q", prefix), err, ErrNotFound)
	}
}

func TestValuesLargerThanAMessageAreKeptWhole(t *testing.T) {
	t.Parallel()
	ctx, large := t.Context(), strings.Repeat("0123456789", 300_000)
	q, c := claimed(t)
	testkit.Must(t, c.Append(ctx, []byte(large)))
	testkit.Must(t, c.Finish(ctx, Job{State: Succeeded, Answer: large}))
	wantLog(t, q, c.id, large)
	if page, err := q.List(ctx, Filter{}); err != nil || page.Jobs[0].Answer != large {
		t.Errorf("the answer did not come back whole: %v", err)
	}
}

func TestWrongSpecsAreRefused(t *testing.T) {
	t.Parallel()
	for want, spec := range map[string]Spec{
		"no repository":  {Request: "x"},
		"no request":     {Repo: "r", Request: " \n"},
		"256 KiB":        {Repo: "r", Request: strings.Repeat("x", MaxRequest+1)},
		"pr, branch":     {Repo: "r", Request: "x", Deliver: "mail"},
		"change or":      {Repo: "r", Request: "x", Expect: "luck"},
		"runs no check":  {Repo: "r", Request: "x", Expect: ExpectAnswer, Checks: []string{"true"}},
		"could never":    {Repo: "r", Request: "x", Checks: []string{" "}},
		"also the base;": {Repo: "r", Request: "x", Branch: "b", Head: "b"},
	} {
		if err := spec.Validate(); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
}

func TestARecordFromALaterFormatIsNotMisread(t *testing.T) {
	t.Parallel()
	q, id := open(t, t.TempDir()), newID()
	testkit.Must(t, q.records.Put(t.Context(), recordKey(id), []byte(`{"format":2,"job":{"state":"queued"}}`)))
	if _, err := q.Get(t.Context(), id); err == nil || !strings.Contains(err.Error(), "upgrade mm") {
		t.Errorf("got %v", err)
	}
}

func TestAnotherProcessTakesOverTheEmbeddedServer(t *testing.T) {
	t.Parallel()
	dir, ctx := t.TempDir(), t.Context()
	first, second := open(t, dir), open(t, dir)
	job, err := first.Submit(ctx, sample, SubmitOptions{})
	testkit.Must(t, err)
	c := claim(t, second, job.ID)

	var want []string
	var wg sync.WaitGroup
	for i := range 40 {
		if i == 10 {
			wg.Go(first.Close)
		}
		want = append(want, fmt.Sprint("entry ", i))
		testkit.Must(t, c.Append(ctx, []byte(want[i])))
	}
	wg.Wait()
	testkit.Must(t, c.Finish(ctx, ended(job, Succeeded)))
	wantLog(t, open(t, dir), job.ID, want...)
}

func TestTheEmbeddedServerNeedsItsPrivateToken(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	q := open(t, dir)
	if info, err := os.Stat(filepath.Join(dir, "address.json")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the address file: %v, %v", info, err)
	}
	_, err := nats.Connect(q.embedded.server.ClientURL())
	wantErr(t, "connecting with no token", err, nats.ErrAuthorization)
}
