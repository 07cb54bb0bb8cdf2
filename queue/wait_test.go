package queue

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/mm/internal/testing/testkit"
)

func ready() Worker { return Worker{Pools: []string{DefaultPool}, DefaultModel: "big", Ready: true} }

func without(need Need) Worker {
	w := ready()
	w.Ready, w.Limited, w.Down = false, true, map[Need]string{need: "it is down"}
	return w
}

// join uses a lease so long that no message comes back during a test.
func join(t *testing.T, q *Queue, describe func() Worker) *Member {
	t.Helper()
	m, err := q.Join(t.Context(), time.Hour, describe, nil)
	testkit.Must(t, err)
	t.Cleanup(m.Leave)
	return m
}

func takes(t *testing.T, m *Member, want Job) *Claim {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	c, err := m.Next(ctx)
	testkit.Must(t, err)
	t.Cleanup(c.stop)
	if c.id != want.ID || c.Job().Attempts != 1 {
		t.Fatalf("got %+v, want the first attempt at %+v", c.Job(), want)
	}
	return c
}

func queued(t *testing.T, q *Queue, spec Spec) Job {
	t.Helper()
	spec.Repo = sample.Repo
	job, err := q.Submit(t.Context(), spec, SubmitOptions{})
	testkit.Must(t, err)
	return job
}

func TestWhatAQueuedJobWaitsFor(t *testing.T) {
	now := time.Now()
	plain, command := Job{State: Queued, Spec: sample, Created: now}, Job{State: Queued, Spec: Spec{Run: "make"}, Created: now}
	named, old, mistyped := plain, plain, plain
	named.Spec.Model, old.Created, mistyped.Spec.Pool = "small", now.Add(-2*time.Hour), "defualt" //nolint:misspell // the point of it
	deferred := func(need Need) *Delay {
		return &Delay{Until: now.Add(time.Hour), GiveUp: now.Add(time.Hour), Need: need}
	}
	spent := func(need Need) record {
		return record{Job: old, MaxWait: time.Hour, Queued: old.Created, Delay: &Delay{GiveUp: old.Created, Need: need, Reason: ReasonPublish}}
	}
	justSpent, justLeft := spent(""), fleet{gone: []presence{{Until: now, Worker: ready()}}}
	justSpent.Queued = now
	alive := func(since time.Duration, workers ...Worker) (f fleet) {
		for _, w := range workers {
			p := presence{}.renewed(w, time.Minute)
			for need := range p.Since {
				p.Since[need] = now.Add(-since)
			}
			f.alive = append(f.alive, p)
		}
		return f
	}
	noBig, noForge, halted := without(NeedModel("big")), without(NeedForge("git.example.com")), Worker{Pools: []string{DefaultPool}, Problem: "no room"}
	lacksSmall := alive(2*time.Hour, without(NeedModel("small")))
	lacksSmall.alive[0].Worker.Ready, lacksSmall.lastReady = true, now
	for name, c := range map[string]struct {
		r      record
		f      fleet
		kind   WaitKind
		detail string
		fails  Reason
	}{
		"its turn":                           {record{Job: plain}, alive(0, noBig, halted, ready()), WaitWorker, "a free worker", ""},
		"a mistyped pool":                    {record{Job: mistyped}, alive(0, ready()), WaitPool, "serve only default", ""},
		"its model":                          {record{Job: plain}, alive(0, noBig), WaitModel, "the model big: it is down", ""},
		"not a model that it does not name":  {record{Job: named}, alive(0, noBig), WaitWorker, "", ""},
		"not a model that it may not need":   {record{Job: command}, alive(0, noBig), WaitWorker, "", ""},
		"a model that it turned out to need": {record{Job: command, Delay: deferred(NeedModel("big"))}, alive(0, noBig), WaitModel, "big", ""},
		"not another worker's model":         {record{Job: plain, Delay: deferred(NeedModel("small"))}, alive(0, without(NeedModel("small"))), WaitDelay, "next try", ""},
		"not a forge that it may not need":   {record{Job: plain}, alive(0, noForge), WaitWorker, "", ""},
		"its forge":                          {record{Job: plain, Delay: deferred(NeedForge("git.example.com"))}, alive(0, noForge), WaitForge, "git.example.com", ""},
		"a worker that is ready":             {record{Job: command}, alive(0, halted), WaitReady, "no room", ""},
		"its repository":                     {record{Job: plain, Declined: []decline{{Reason: ReasonPolicy, Detail: "not acme"}}}, alive(0, ready()), WaitRepo, "not acme", ""},
		"its toolchain":                      {record{Job: plain, Declined: []decline{{Reason: ReasonSetup, Detail: "no mvn"}}}, alive(0, ready()), WaitToolchain, "no mvn", ""},
		"its turn, for however long":         {record{Job: old, MaxWait: time.Hour}, alive(0, ready()), WaitWorker, "", ""},
		"a model that has just gone":         {record{Job: old, MaxWait: time.Hour}, alive(time.Minute, noBig), WaitModel, "", ""},
		"a model that has long gone":         {record{Job: old, MaxWait: time.Hour}, alive(2*time.Hour, noBig), WaitModel, "", ReasonModel},
		"a worker that has just left":        {record{Job: old, MaxWait: time.Hour}, justLeft, WaitPool, "", ""},
		"a worker that never came":           {record{Job: old, MaxWait: time.Hour}, fleet{}, WaitPool, "no worker is running", ReasonSetup},
		"a worker that is no longer listed":  {record{Job: old, MaxWait: time.Hour}, fleet{lastReady: now.Add(-time.Minute)}, WaitPool, "", ""},
		"a model that ready workers lack":    {record{Job: named, Queued: old.Created, MaxWait: time.Hour}, lacksSmall, WaitModel, "small", ReasonModel},
		"deferred, for what is still down":   {spent(NeedModel("big")), alive(time.Minute, noBig), WaitModel, "", ReasonPublish},
		"deferred, and a worker restarts":    {spent(NeedModel("big")), justLeft, WaitPool, "", ""},
		"deferred, and a worker drains":      {spent(""), alive(time.Minute, halted), WaitReady, "", ""},
		"deferred just now, with no worker":  {justSpent, fleet{}, WaitPool, "", ""},
		"deferred, and long with no worker":  {spent(""), fleet{}, WaitPool, "", ReasonPublish},
		"having just come back":              {record{Job: old, MaxWait: time.Hour, Queued: now}, fleet{}, WaitPool, "", ""},
		"with its branch perhaps out":        {record{Job: old, MaxWait: time.Hour, Publishing: true}, fleet{}, WaitPool, "", ""},
		"having been stored with no limit":   {record{Job: old}, fleet{}, WaitPool, "", ""},
	} {
		if wait, fails := new(Queue).waitOf(&c.r, c.f); wait.Kind != c.kind || !strings.Contains(wait.Detail, c.detail) || fails != c.fails {
			t.Errorf("%s: got %+v and the reason %q", name, wait, fails)
		}
	}
	if wait, fails := (&Queue{embedded: &embedded{}}).waitOf(&record{Job: old, MaxWait: time.Hour}, fleet{}); fails != "" || !strings.Contains(wait.Detail, "mm-submit wait") {
		t.Errorf("a job that its submitter has yet to run: got %+v and the reason %q", wait, fails)
	}
}

func TestPassedJobsGoInTheirOrderToWhoeverCanDoThem(t *testing.T) {
	t.Parallel()
	q := unsynced(t, 1<<30)
	var fixed atomic.Bool
	lame := join(t, q, func() Worker {
		if fixed.Load() {
			return ready()
		}
		return without(NeedModel("big"))
	})
	busy := join(t, q, ready)
	first, second, command := queued(t, q, sample), queued(t, q, sample), queued(t, q, Spec{Run: "make"})
	takes(t, lame, command)
	for heard := 0; heard < 2; time.Sleep(time.Millisecond) {
		busy.mu.Lock()
		heard = len(busy.passed)
		busy.mu.Unlock()
	}
	later := queued(t, q, sample)
	testkit.Must(t, takes(t, busy, first).Finish(t.Context(), Job{State: Succeeded}))
	fixed.Store(true)
	takes(t, lame, second)
	takes(t, busy, later)
}

func TestADeclinedJobGoesRoundThePoolOnce(t *testing.T) {
	t.Parallel()
	q, ctx := unsynced(t, 1<<30), t.Context()
	var members []*Member
	for _, owner := range []string{"a", "b", "c", "a"} {
		w := ready()
		w.AllowRepos = []string{"github.com/" + owner + "/*"}
		members = append(members, join(t, q, func() Worker { return w }))
	}
	join(t, q, func() Worker { return Worker{Pools: []string{"gpu"}, Ready: true} })
	job := queued(t, q, sample)
	for i, m := range members[:3] { // the last is like the first, and is not waited for
		declined, err := takes(t, m, job).Decline(ctx, ReasonPolicy, "not acme", nil)
		if testkit.Must(t, err); declined != (i < 2) {
			t.Fatalf("worker %d of 3 could leave it to another: %v", i+1, declined)
		}
		if declined {
			takes(t, m, queued(t, q, sample))
		}
	}
}

func TestWorkersThatAreSetUpAlikeEachTryTheirToolchains(t *testing.T) {
	t.Parallel()
	q := unsynced(t, 1<<30)
	members := []*Member{join(t, q, ready), join(t, q, ready)}
	job := queued(t, q, sample)
	for i, m := range members {
		declined, err := takes(t, m, job).Decline(t.Context(), ReasonSetup, "no mvn", nil)
		if testkit.Must(t, err); declined != (i == 0) {
			t.Fatalf("worker %d of 2 could leave it to another: %v", i+1, declined)
		}
	}
}

func TestAJobThatNobodyTakesFailsAtItsMaxWait(t *testing.T) {
	t.Parallel()
	q, ctx := unsynced(t, 1<<30), t.Context()
	impatient := Spec{Run: "make", Pool: "gpu", Config: "maxWait: 1ns"}
	looked, swept, patient := queued(t, q, impatient), queued(t, q, impatient), queued(t, q, sample)
	if job, err := q.Get(ctx, looked.ID); err != nil || job.Reason != ReasonSetup || job.WaitsFor != nil || !strings.Contains(job.Detail, "maxWait, waiting for a worker in the pool gpu") {
		t.Errorf("got %+v (%v)", job, err)
	}
	_, err := q.Sweep(ctx)
	r, unread := q.read(ctx, swept.ID)
	if testkit.Must(t, errors.Join(err, unread)); r.Job.State != Failed {
		t.Errorf("the sweep left %+v", r.Job)
	}
	if job, err := q.Get(ctx, patient.ID); err != nil || job.WaitsFor == nil || job.WaitsFor.Kind != WaitPool {
		t.Errorf("got %+v (%v)", job, err)
	}
}

func TestADeclinedJobWaitsForAWorkerThatIsRestarting(t *testing.T) {
	t.Parallel()
	q, ctx := unsynced(t, 1<<30), t.Context()
	other := func() Worker {
		w := ready()
		w.AllowRepos = []string{"github.com/acme/*"}
		return w
	}
	join(t, q, other).Leave()
	job := queued(t, q, sample)
	c := takes(t, join(t, q, ready), job)
	for _, suits := range []bool{false, true} {
		declined, err := c.Decline(ctx, ReasonPolicy, "not acme", func(w Worker) bool { return suits && w.isLike(other()) })
		if testkit.Must(t, err); declined != suits {
			t.Fatalf("the worker that has left would take it: %v; it was left to that one: %v", suits, declined)
		}
	}
	takes(t, join(t, q, other), job)
}

// aged stores a job that has been queued for longer than its maxWait.
func aged(t *testing.T, q *Queue, pool string) Job {
	t.Helper()
	job := Job{ID: newID(), State: Queued, Created: time.Now().Add(-2 * DefaultMaxWait), Spec: Spec{Run: "make", Pool: pool}}
	data, err := q.encode(t.Context(), record{Job: job, MaxWait: DefaultMaxWait})
	testkit.Must(t, errors.Join(err, q.records.Put(t.Context(), recordKey(job.ID), data), q.wake(t.Context(), job)))
	return job
}

func TestABacklogOutlastsAFleetThatIsScaledToZero(t *testing.T) {
	t.Parallel()
	q, ctx := unsynced(t, 1<<30), t.Context()
	join(t, q, ready).Leave()
	testkit.Must(t, q.workers.Delete(ctx, "*")) // as happens after an hour
	for pool, want := range map[string]State{DefaultPool: Queued, "never-served": Failed} {
		if job, err := q.Get(ctx, aged(t, q, pool).ID); err != nil || job.State != want {
			t.Errorf("in the pool %s, got %+v (%v)", pool, job, err)
		}
	}
}

func TestASweepDoesNotReadAllOfAnOldBacklog(t *testing.T) {
	t.Parallel()
	q, ctx := unsynced(t, 1<<30), t.Context()
	const backlog = 6 * idleLooks
	for range backlog {
		aged(t, q, DefaultPool)
	}
	join(t, q, ready)
	sweep := func() (requests uint64) {
		before := q.conn.NATS.Stats().OutMsgs
		_, err := q.Sweep(ctx)
		testkit.Must(t, err)
		return q.conn.NATS.Stats().OutMsgs - before
	}
	sweep() // it builds the index
	if requests := sweep(); requests >= backlog {
		t.Errorf("%d jobs that only wait their turn cost a sweep %d requests", backlog, requests)
	}
}

func TestOneReadyWorkerIsEnoughForASubmit(t *testing.T) {
	t.Parallel()
	q := unsynced(t, 1<<30)
	for range 5 {
		join(t, q, ready)
	}
	before := q.conn.NATS.Stats().OutMsgs
	if w, err := q.WorkerFor(t.Context(), sample); w == nil || err != nil || q.conn.NATS.Stats().OutMsgs-before != 1 {
		t.Errorf("got %+v (%v) in %d requests", w, err, q.conn.NATS.Stats().OutMsgs-before)
	}
}

func TestADeadWorkersJobIsTakenOverWhileItsModelIsDown(t *testing.T) {
	r := record{Job: Job{State: Running, Spec: sample}, Holder: "dead"}
	lame := &Member{describe: func() Worker { return without(NeedModel("big")) }}
	if err := r.takeFor(lame, "next", time.Minute); err != nil || r.Holder != "next" {
		t.Errorf("got %+v (%v)", r, err)
	}
}
