package queue

import (
	"bytes"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/mm/internal/store/streams"
	"example.com/mm/internal/testing/testkit"
)

func submit(t *testing.T, q *Queue, pool string, priority Priority) Job {
	t.Helper()
	spec := sample
	spec.Pool, spec.Priority = pool, priority
	job, err := q.Submit(t.Context(), spec, SubmitOptions{})
	testkit.Must(t, err)
	return job
}

func wantNext(t *testing.T, q *Queue, want Job, pools ...string) *Claim {
	t.Helper()
	c, err := q.Next(t.Context(), time.Minute, pools...)
	testkit.Must(t, err)
	t.Cleanup(c.stop)
	if c.id != want.ID {
		t.Fatalf("got %+v, want %+v", c.Job(), want)
	}
	return c
}

func TestAPersonsJobGoesBeforeABatchAndOnlyToItsPool(t *testing.T) {
	t.Parallel()
	q := open(t, t.TempDir())
	first := submit(t, q, "", PriorityLow)
	for range 999 {
		testkit.Must(t, q.wake(t.Context(), first))
	}
	gpu, person := submit(t, q, "gpu", ""), submit(t, q, "", "")
	wantNext(t, q, person)
	wantNext(t, q, first)
	wantNext(t, q, gpu, "gpu", DefaultPool)

	backlogs, err := q.Backlogs(t.Context())
	testkit.Must(t, err)
	low := backlogs[slices.IndexFunc(backlogs, func(b Backlog) bool { return b.Pool == DefaultPool && b.Priority == PriorityLow })]
	if low.Depth != 999 || low.Taken != 1 || low.Oldest.Before(first.Created) {
		t.Errorf("got %+v", backlogs)
	}
}

func TestEachOfABurstOfJobsFindsAWaitingWorker(t *testing.T) {
	t.Parallel()
	q, ctx := unsynced(t, 1<<30), t.Context()
	news, stop, err := q.conn.Listen(workNews + DefaultPool + ".left")
	testkit.Must(t, err)
	defer stop()
	claims := make(chan *Claim, 8)
	for range cap(claims) {
		go func() {
			c, _ := q.Next(ctx, time.Minute) // a failure leaves it nil
			claims <- c
		}()
	}
	for range cap(claims) {
		submit(t, q, "", "")
	}
	for range cap(claims) {
		testkit.Must(t, (<-claims).Finish(ctx, Job{State: Succeeded}))
	}
	select {
	case <-news:
	case <-time.After(time.Minute):
		t.Error("no worker passed the word on when it took its job")
	}
}

func TestASweepQueuesWhatHasNoMessage(t *testing.T) {
	t.Parallel()
	q, ctx := open(t, t.TempDir()), t.Context()
	sweep := func(want ...string) {
		t.Helper()
		if woken, err := q.Sweep(ctx); err != nil || !slices.Equal(woken, want) {
			t.Fatalf("the sweep woke %q (%v), want %q", woken, err, want)
		}
	}
	done, asking := submit(t, q, "", ""), submit(t, q, "", "")
	testkit.Must(t, wantNext(t, q, done).Finish(ctx, Job{State: Succeeded}))
	testkit.Must(t, wantNext(t, q, asking).Finish(ctx, Job{State: Waiting}))
	lost := submit(t, q, "gpu", PriorityLow)
	sweep()

	// The sweep has passed over the waiting job, and must come back to it.
	_, err := q.Answer(ctx, asking.ID, "yes")
	testkit.Must(t, errors.Join(err, q.work.Purge(ctx, workSubject+">")))
	sweep(asking.ID, lost.ID)
	sweep()
	wantNext(t, q, asking)
	wantNext(t, q, lost, "gpu")
}

func TestAJobThatIsDeferredRestsAndSpendsNoAttempt(t *testing.T) {
	t.Parallel()
	q, c := claimed(t)
	ctx, now := t.Context(), time.Now()
	testkit.Must(t, c.PutOff(ctx, Job{Detail: "waiting"}, Delay{Since: now.Add(-time.Hour), Until: now.Add(200 * time.Millisecond), GiveUp: now.Add(time.Hour)}))
	if job, err := q.Get(ctx, c.Job().ID); err != nil || !job.Deferred {
		t.Errorf("got %+v, %v; want a deferred job", job, err)
	}
	c = wantNext(t, q, c.Job())
	if job := c.Job(); job.Deferred || time.Since(now) < 200*time.Millisecond || job.Attempts != 1 || job.Detail != "" || c.Waited() < time.Hour {
		t.Errorf("got %+v, which has waited %v", job, c.Waited())
	}

	// Past its maxWait it fails, but not while a worker can come to it.
	testkit.Must(t, c.PutOff(ctx, Job{Detail: "waiting: no model"}, Delay{Since: now, Until: now, GiveUp: now, Reason: ReasonModel, Need: NeedModel("big")}))
	for _, w := range []Worker{ready(), without(NeedModel("big"))} {
		ready := w.Ready
		leave, err := q.Attend(ctx, time.Minute, func() Worker { return w }, nil)
		testkit.Must(t, err)
		_, err = q.Sweep(ctx)
		testkit.Must(t, err)
		leave()
		if job, _ := q.Get(ctx, c.id); ready && job.State != Queued || !ready && (job.Reason != ReasonModel || !strings.Contains(job.Detail, "no model")) {
			t.Errorf("with a worker that is ready (%v), got %+v", ready, job)
		}
	}
	if workers, err := q.Workers(ctx); err != nil || len(workers) != 0 {
		t.Errorf("after all have left, there are %+v (%v)", workers, err)
	}
}

func TestExpiryTakesAllOfAnEndedJobAndNothingElse(t *testing.T) {
	t.Parallel()
	q, ctx := open(t, t.TempDir()), t.Context()
	run := func(key string, end State) string {
		job, err := q.Submit(ctx, sample, SubmitOptions{Key: key})
		testkit.Must(t, err)
		c := claim(t, q, job.ID)
		testkit.Must(t, errors.Join(c.Append(ctx, []byte("step")), c.SetPatch(ctx, []byte("patch"))))
		if end != Running {
			testkit.Must(t, c.Finish(ctx, Job{State: end}))
		}
		return job.ID
	}
	kept, old := []string{run("", Running), run("", Waiting)}, run("old", Failed)
	cutoff := time.Now()
	kept = append(kept, run("new", Succeeded))
	if n, err := q.Expire(ctx, cutoff); n != 1 || err != nil {
		t.Fatalf("deleted %d (%v)", n, err)
	}
	for _, id := range kept {
		wantLog(t, q, id, "step")
	}
	_, err := q.Get(ctx, old)
	wantErr(t, "the old job", err, ErrNotFound)
	blobs, _ := q.blobs.Subjects(ctx, blobSubject+">")
	if end, _, _ := q.logEnd(ctx, old); end != 0 || len(blobs) != len(kept) || run("old", Failed) == old {
		t.Errorf("the old job's log, key or blob is left: %d, %q", end, blobs)
	}
}

func TestABlobIsWholeOrNotThere(t *testing.T) {
	t.Parallel()
	q, c := claimed(t)
	for _, size := range []int{0, 1, blobPart - 1, blobPart, 2*blobPart + 1} {
		data := bytes.Repeat([]byte{byte(size)}, size)
		name, err := c.Put(t.Context(), data)
		testkit.Must(t, err)
		if got, err := q.Blob(t.Context(), c.id, name); err != nil || !bytes.Equal(got, data) {
			t.Errorf("of %d bytes, got %d (%v)", size, len(got), err)
		}
		testkit.Must(t, q.blobs.Purge(t.Context(), partSubject(c.id, name, size/blobPart)))
		_, err = q.Blob(t.Context(), c.id, name)
		wantErr(t, "a blob that lacks its end", err, ErrNotFound)
	}
	_, err := q.Blob(t.Context(), c.id, "*")
	wantErr(t, "a pattern for a name", err, ErrNotFound)
}

func TestAFullStoreSaysSo(t *testing.T) {
	t.Parallel()
	q := unsynced(t, 1<<20)
	var err error
	for range 20 {
		if _, err = q.Submit(t.Context(), Spec{Repo: "r", Request: strings.Repeat("x", 200<<10)}, SubmitOptions{}); err != nil {
			break
		}
	}
	if !errors.Is(err, ErrUnreachable) || !strings.Contains(err.Error(), "its store is full") {
		t.Errorf("got %v", err)
	}
}

func TestAnOutageOfNATSCostsALivingWorkerNothing(t *testing.T) {
	t.Parallel()
	dir, ctx := t.TempDir(), t.Context()
	serving, q := open(t, dir), open(t, dir)
	job := submit(t, q, "", "")
	c := claim(t, q, job.ID)
	_, err := q.change(ctx, job.ID, func(r *record) error { r.Until = time.Now(); return nil })
	testkit.Must(t, err)
	serving.Close()
	_, err = q.Claim(ctx, job.ID, time.Hour)
	wantErr(t, "taking a job whose lease ran out in an outage", err, ErrNotFree)
	testkit.Must(t, c.Confirm(ctx))
}

func TestAnAddressThatIsNoURLIsNotRepeated(t *testing.T) {
	if _, err := Open(t.Context(), Options{URL: "nats://bob:s3cr/et@127.0.0.1:1"}); !errors.Is(err, ErrRefused) || strings.Contains(err.Error(), "s3cr") {
		t.Errorf("got %v", err)
	}
}

func TestDyingOnStandBySpendsNoAttempt(t *testing.T) {
	t.Parallel()
	q, ctx := open(t, t.TempDir()), t.Context()
	job := submit(t, q, "", "")
	for i, want := range []int{1, 1, 2} {
		c, err := q.Next(ctx, 100*time.Millisecond)
		testkit.Must(t, err)
		testkit.Must(t, c.StandBy(ctx, i == 0))
		if c.stop(); c.id != job.ID || c.Job().Attempts != want {
			t.Errorf("claim %d is attempt %d, want %d", i+1, c.Job().Attempts, want)
		}
	}
}

func TestAWorkersCheckFindsAStreamThatTakesNoWrites(t *testing.T) {
	t.Parallel()
	q, ctx := unsynced(t, 1<<30), t.Context()
	m := join(t, q, ready)
	testkit.Must(t, m.Check(ctx))
	// A full work queue is for the worker to empty.
	for _, stream := range []*streams.Stream{q.work, q.log} {
		config := stream.Raw.CachedInfo().Config
		config.MaxBytes, config.Discard = 1, jetstream.DiscardNew
		_, err := q.conn.JS.UpdateStream(ctx, config)
		testkit.Must(t, errors.Join(err, q.Ping(ctx)))
		if err := m.Check(ctx); errors.Is(err, ErrUnreachable) != (stream == q.log) {
			t.Errorf("with %s full, got %v", config.Name, err)
		}
	}
}

func TestABoundedStreamRefusesAJobAndDropsNone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testkit.Write(t, dir, testkit.Files{"conf": "accounts {A {users: [{user: a}], jetstream {max_file: 20MB, max_bytes_required: true}}}\nno_auth_user: a"})
	opts, err := server.ProcessConfigFile(filepath.Join(dir, "conf"))
	testkit.Must(t, err)
	q, large := onServer(t, opts), Spec{Repo: "r", Request: strings.Repeat("x", 200<<10)}
	first := queued(t, q, large)
	for n := 0; err == nil && n < 100; n++ {
		_, err = q.Submit(t.Context(), large, SubmitOptions{})
	}
	if _, gone := q.Get(t.Context(), first.ID); gone != nil || err == nil || !strings.Contains(err.Error(), "its store is full") {
		t.Errorf("the last submit got %v, and a look at the first job %v", err, gone)
	}
}
