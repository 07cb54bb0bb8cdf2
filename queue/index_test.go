package queue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"example.com/mm/internal/testing/testkit"
)

// unsynced returns a queue on a server that does not wait for its disk, and keeps up to maxStore bytes.
func unsynced(t testing.TB, maxStore int64) *Queue {
	t.Helper()
	return onServer(t, &server.Options{JetStreamMaxStore: maxStore})
}

func onServer(t testing.TB, opts *server.Options) *Queue {
	t.Helper()
	opts.Host, opts.Port, opts.JetStream, opts.StoreDir, opts.NoSigs = "127.0.0.1", -1, true, t.TempDir(), true
	srv, err := server.NewServer(opts)
	testkit.Must(t, err)
	srv.Start()
	t.Cleanup(srv.Shutdown)
	q, err := Open(t.Context(), Options{URL: srv.ClientURL()})
	testkit.Must(t, err)
	t.Cleanup(q.Close)
	return q
}

// mortal is the context of a process that dies before some request to NATS, each of which asks for the deadline.
type mortal struct {
	context.Context
	requests *atomic.Int64
	die      context.CancelFunc
}

func (m mortal) Deadline() (time.Time, bool) {
	if m.requests.Add(-1) < 0 {
		m.die()
	}
	return m.Context.Deadline()
}

// world is a queue with tiny pages, beside a plain list of what it should hold.
type world struct {
	*rand.Rand
	t     *testing.T
	q     *Queue
	began time.Time
	jobs  []Job
	// stalled is a save that was prepared some steps ago.
	stalled *index
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, q: unsynced(t, 1<<30), began: time.Now()}
	w.q.pageRows = 4
	return w
}

// submit stores a job from a submitter whose clock is off, and often the same as another's.
func (w *world) submit() {
	job := Job{ID: newID(), State: Queued, Spec: Spec{Repo: fmt.Sprint("acme/Repo", w.IntN(3))}}
	job.Created = w.began.Add(time.Duration(len(w.jobs)-w.IntN(10)) * time.Second)
	data, err := w.q.encode(w.t.Context(), record{Job: job})
	testkit.Must(w.t, errors.Join(err, w.q.records.Put(w.t.Context(), recordKey(job.ID), data)))
	w.jobs = append(w.jobs, job)
}

func (w *world) advance() {
	for _, i := range w.Perm(len(w.jobs)) {
		if !w.jobs[i].State.Ended() {
			r, err := w.q.change(w.t.Context(), w.jobs[i].ID, func(r *record) error {
				r.Job.State, r.Job.Usage.InputTokens = states[w.IntN(len(states))], w.IntN(100)
				if r.Job.State == Succeeded && w.IntN(2) == 0 {
					r.Job.Skipped = SkipIf
				}
				return nil
			})
			testkit.Must(w.t, err)
			w.jobs[i] = r.Job
			return
		}
	}
}

// crash runs something in a process that may die at any of its requests.
func (w *world) crash(do func(context.Context) error) {
	ctx, die := context.WithCancel(w.t.Context())
	defer die()
	m := mortal{ctx, new(atomic.Int64), die}
	m.requests.Store(w.Int64N(40))
	if err := do(m); ctx.Err() == nil {
		testkit.Must(w.t, err)
	}
}

func (w *world) save(ctx context.Context) error {
	return w.q.withIndex(ctx, func(x *index) error { return x.save(ctx) })
}

// stall finishes the save that it began the last time, and begins another.
func (w *world) stall() {
	ctx := w.t.Context()
	if w.stalled != nil {
		if err := w.stalled.save(ctx); !errors.Is(err, errStale) {
			testkit.Must(w.t, err)
		}
	}
	testkit.Must(w.t, w.q.withIndex(ctx, func(x *index) error {
		w.stalled = x
		return nil
	}))
}

func (w *world) expire() {
	before := time.Now()
	w.jobs = slices.DeleteFunc(w.jobs, func(job Job) bool { return job.State.Ended() })
	w.advance()
	w.crash(func(ctx context.Context) error {
		_, err := w.q.Expire(ctx, before)
		return err
	})
	_, err := w.q.Expire(w.t.Context(), before)
	testkit.Must(w.t, err)
}

func (w *world) damagePage() {
	testkit.Must(w.t, w.q.index.Put(w.t.Context(), slotKey(w.IntN(10)), []byte("{")))
}

func (w *world) check() {
	t, ctx := w.t, w.t.Context()
	f := Filter{Limit: 1 + w.IntN(20), Repo: []string{"", "", " REPO1"}[w.IntN(3)], Skipped: []*bool{nil, nil, new(true), new(false)}[w.IntN(4)]}
	if w.IntN(2) == 0 {
		f.States = []State{states[w.IntN(len(states))], Queued}
	}
	var got, want []string
	for more := true; more; more = f.After != "" {
		page, err := w.q.List(ctx, f)
		testkit.Must(t, err)
		for _, job := range page.Jobs {
			got = append(got, job.ID+" "+string(job.State))
		}
		f.After = page.Next
	}
	slices.SortFunc(w.jobs, func(a, b Job) int {
		return place{a.Created.UnixNano(), a.ID}.compare(place{b.Created.UnixNano(), b.ID})
	})
	const step = 50 * time.Millisecond
	counts, tokens := map[State]int{}, map[time.Duration]int{}
	for _, job := range slices.Backward(w.jobs) {
		if counts[job.State]++; job.State.Ended() {
			tokens[job.Ended.Sub(w.began)/step] += job.Usage.InputTokens
		}
		if job.Skipped != "" {
			counts[Skipped]++
		}
		if (f.States == nil || slices.Contains(f.States, job.State)) && (f.Repo == "" || strings.HasSuffix(job.Spec.Repo, "1")) &&
			(f.Skipped == nil || *f.Skipped == (job.Skipped != "")) {
			want = append(want, job.ID+" "+string(job.State))
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("with %+v, got %q, want %q", f, got, want)
	}
	if got, err := w.q.Counts(ctx); err != nil || !maps.Equal(got, counts) {
		t.Fatalf("counted %v (%v), want %v", got, err, counts)
	}
	periods, err := w.q.Activity(ctx, w.began, step)
	testkit.Must(t, err)
	for i, period := range periods {
		if period.InputTokens != tokens[time.Duration(i)] {
			t.Fatalf("period %d is %+v, want the tokens %v", i, period, tokens)
		}
	}
}

func TestTheIndexAgreesWithTheRecordsAfterAnyCrash(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, seed)
			moves := slices.Concat(
				slices.Repeat([]func(){w.submit, w.advance}, 10),
				slices.Repeat([]func(){func() { w.crash(w.save) }, w.stall, w.check}, 3),
				[]func(){w.expire, w.damagePage})
			for range 400 {
				moves[w.IntN(len(moves))]()
			}
			w.check()
		})
	}
}

func TestChoresAndListsReadNoMoreAsEndedJobsPileUp(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t, 0), t.Context()
	requests := func(more int) uint64 {
		for range more {
			w.submit()
			_, err := w.q.Cancel(ctx, w.jobs[len(w.jobs)-1].ID)
			testkit.Must(t, err)
		}
		testkit.Must(t, w.save(ctx))
		before := w.q.conn.NATS.Stats().OutMsgs
		_, swept := w.q.Sweep(ctx)
		_, expired := w.q.Expire(ctx, w.began)
		_, listed := w.q.List(ctx, Filter{Limit: 5})
		_, counted := w.q.Counts(ctx)
		_, found := w.q.Find(ctx, w.jobs[0].ID[:8])
		testkit.Must(t, errors.Join(swept, expired, listed, counted, found))
		return w.q.conn.NATS.Stats().OutMsgs - before
	}
	if few, many := requests(20), requests(400); many > few+2 {
		t.Errorf("they made %d requests with 20 jobs, and %d with 420", few, many)
	}
}

func TestAnIndexThatOutgrewAMessageStoresNothingAndRetentionMendsIt(t *testing.T) {
	t.Parallel()
	const jobs = 160
	q, ctx := onServer(t, &server.Options{MaxPayload: 6 << 10}), t.Context()
	q.pageRows = 4
	for range jobs {
		job, err := q.Submit(ctx, sample, SubmitOptions{})
		testkit.Must(t, err)
		_, err = q.Cancel(ctx, job.ID)
		testkit.Must(t, err)
	}
	if counts, err := q.Counts(ctx); err != nil || counts[Cancelled] != jobs {
		t.Errorf("counted %v (%v)", counts, err)
	}
	if _, err := q.Sweep(ctx); err == nil || !strings.Contains(err.Error(), "retention") {
		t.Errorf("the sweep gave %v", err)
	}
	if keys, err := q.index.Keys(ctx, ">"); err != nil || len(keys) > 0 {
		t.Errorf("%d pages were stored that no root names (%v)", len(keys), err)
	}
	if deleted, err := q.Expire(ctx, time.Now()); err != nil || deleted != jobs {
		t.Errorf("%d jobs were deleted (%v)", deleted, err)
	}
}

func TestAnExpiryThatIsCutShortStrandsNoBlob(t *testing.T) {
	t.Parallel()
	q := unsynced(t, 1<<30)
	for requests, cut := int64(0), true; cut; requests++ {
		job, err := q.Submit(t.Context(), sample, SubmitOptions{})
		testkit.Must(t, err)
		_, stored := q.putBlob(t.Context(), job.ID, []byte("a patch"))
		_, cancelled := q.Cancel(t.Context(), job.ID)
		testkit.Must(t, errors.Join(stored, cancelled))
		ctx, die := context.WithCancel(t.Context())
		m := mortal{ctx, new(atomic.Int64), die}
		m.requests.Store(requests)
		_, err = q.Expire(m, time.Now())
		cut = err != nil && ctx.Err() != nil
		die()
		_, err = q.Expire(t.Context(), time.Now())
		testkit.Must(t, err)
		if blobs, err := q.blobs.Subjects(t.Context(), ">"); err != nil || len(blobs) > 0 {
			t.Fatalf("after %d requests, these are left: %q (%v)", requests, blobs, err)
		}
	}
}

func TestAWrongFilterIsRefused(t *testing.T) {
	t.Parallel()
	q := unsynced(t, 1<<30)
	for _, f := range []Filter{{States: []State{"done"}}, {Limit: -1}, {Limit: maxLimit + 1}, {After: "page 2"}, {After: newID() + "-?"}} {
		_, err := q.List(t.Context(), f)
		wantErr(t, fmt.Sprintf("%+v", f), err, ErrRefused)
	}
}

func FuzzCursor(f *testing.F) {
	for _, seed := range []string{"zjnctacimhdi-dk2m0a1b2c3d", " zjnctacimhdi--5\r\n", "-", "zjnctacimhdi-zzzzzzzzzzzzzzzz"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		at, err := (&Filter{After: text}).resolve()
		if err != nil || text == "" {
			return
		}
		if again, err := (&Filter{After: at.cursor()}).resolve(); err != nil || again != at {
			t.Errorf("%q is %v, and then %v (%v)", text, at, again, err)
		}
	})
}
