package schedule

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"

	"example.com/mm/internal/config"
	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

var nightly = config.Batch{
	Name: "tidy", Repos: []config.BatchRepo{{Repo: "https://git.example.com/acme/api.git"}},
	Job: queue.Spec{Run: "make tidy"}, Limits: config.BatchLimits{Concurrency: 1},
}

// fleet is three workers' schedulers, each with its own connection to a real NATS. The test gives them the time.
type fleet struct {
	t       *testing.T
	dir     string
	nats    *server.Server
	workers [3]*queue.Queue
}

func newFleet(t *testing.T, added string) *fleet {
	t.Parallel()
	f := &fleet{t: t, dir: t.TempDir()}
	f.start()
	t.Cleanup(f.stop)
	_, _, err := Add(t.Context(), f.workers[0], nightly, "30 2 * * *", "Europe/Berlin", at(t, added))
	testkit.Must(t, err)
	return f
}

func (f *fleet) start() {
	var err error
	f.nats, err = server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: f.dir, NoSigs: true, NoLog: true})
	testkit.Must(f.t, err)
	if f.nats.Start(); !f.nats.ReadyForConnections(time.Minute) {
		f.t.Fatal("NATS did not start")
	}
	for i := range f.workers {
		f.workers[i], err = queue.Open(f.t.Context(), queue.Options{URL: f.nats.ClientURL()})
		testkit.Must(f.t, err)
	}
}

func (f *fleet) stop() {
	for _, q := range f.workers {
		q.Close()
	}
	f.nats.Shutdown()
	f.nats.WaitForShutdown()
}

// tick has all three look at once. One's clock is a little slow.
func (f *fleet) tick(now time.Time) {
	var all sync.WaitGroup
	for i, q := range f.workers {
		all.Go(func() {
			if _, err := fireDue(f.t.Context(), q, now.Add(-time.Duration(i/2)*5*time.Second), zerolog.Nop()); err != nil {
				f.t.Error(err)
			}
		})
	}
	all.Wait()
}

// work ends the run that is going, if one is, and returns how many jobs there have been.
func (f *fleet) work() int {
	ctx, q := f.t.Context(), f.workers[0]
	store := batch.Store{Queue: q}
	runs, err := store.List(ctx)
	testkit.Must(f.t, err)
	for _, run := range runs {
		for run.Going() {
			run, err = store.Step(ctx, run.Name, nil)
			testkit.Must(f.t, err)
			for _, slot := range run.Pass.Slots {
				_, err = q.Cancel(ctx, slot.Job)
				testkit.Must(f.t, err)
			}
		}
	}
	page, err := q.List(ctx, queue.Filter{Limit: 1000})
	testkit.Must(f.t, err)
	return len(page.Jobs)
}

func (f *fleet) want(now string, jobs int, result string) {
	f.t.Helper()
	f.tick(at(f.t, now))
	s, _, err := Get(f.t.Context(), f.workers[1], nightly.Name)
	if got := f.work(); err != nil || got != jobs || !strings.Contains(s.Result, result) {
		f.t.Errorf("at %s there are %d jobs and the result %q (%v), want %d and %q", now, got, s.Result, err, jobs, result)
	}
}

func TestThreeWorkersFireOnceEachNightAcrossRestartsAndClockChanges(t *testing.T) {
	for from, want := range map[string]string{
		"2027-03-26 22:00 +01:00": "27 02:30 CET, 28 03:00 CEST, 29 02:30 CEST",
		"2027-10-29 22:00 +02:00": "30 02:30 CEST, 31 02:30 CEST, 01 02:30 CET",
	} {
		t.Run(from[:7], func(t *testing.T) {
			f := newFleet(t, from)
			berlin, err := time.LoadLocation("Europe/Berlin")
			testkit.Must(t, err)
			var fired []string
			for now := at(t, from); now.Before(at(t, from).Add(60 * time.Hour)); now = now.Add(15 * time.Minute) {
				f.tick(now)
				for f.work() > len(fired) {
					fired = append(fired, now.In(berlin).Format("02 15:04 MST"))
					// NATS and all three start again, within the minute that was due.
					f.stop()
					f.start()
					f.tick(now.Add(10 * time.Second))
				}
			}
			if got := strings.Join(fired, ", "); got != want {
				t.Errorf("it fired at %s, want %s", got, want)
			}
		})
	}
}

func TestDowntimeGivesOneRunAndAGoingRunNone(t *testing.T) {
	f := newFleet(t, "2027-01-01 12:00 Z")
	f.stop()
	f.start()
	f.want("2027-01-09 12:00 Z", 1, "started run 1")
	f.want("2027-01-09 12:01 Z", 1, "started run 1")

	f.tick(at(t, "2027-01-10 12:00 Z"))
	f.want("2027-01-11 12:00 Z", 2, "skipped, because run 2 had not finished")
	f.want("2027-01-11 12:01 Z", 2, "skipped")
	f.want("2027-01-12 12:00 Z", 3, "started run 3")

	_, err := Remove(t.Context(), f.workers[2], nightly.Name)
	testkit.Must(t, err)
	if f.tick(at(t, "2027-01-20 12:00 Z")); f.work() != 3 {
		t.Error("a schedule that was removed fired")
	}
}

func TestAWorkerThatDiesHavingStartedTheRunCausesNoSecond(t *testing.T) {
	f := newFleet(t, "2027-01-01 12:00 Z")
	_, _, err := batch.Store{Queue: f.workers[0]}.Apply(t.Context(), nightly, batch.ApplyOptions{Due: at(t, "2027-01-02 02:30 +01:00")})
	testkit.Must(t, err)
	f.work()
	f.want("2027-01-02 12:00 Z", 1, "started run 1")
	f.want("2027-01-03 12:00 Z", 2, "started run 2")
}

func TestADryRunIsKeptUntilItIsPublishedOrGivenUp(t *testing.T) {
	f := newFleet(t, "2027-01-01 12:00 Z")
	ctx, store := t.Context(), batch.Store{Queue: f.workers[0]}
	finish := func(files ...queue.FileChange) {
		t.Helper()
		run, err := store.Step(ctx, nightly.Name, nil)
		testkit.Must(t, err)
		claim, err := store.Queue.Claim(ctx, run.Pass.Slots[0].Job, time.Minute)
		testkit.Must(t, err)
		testkit.Must(t, claim.Finish(ctx, queue.Job{State: queue.Succeeded, Files: files}))
		f.work()
	}
	dryRun := func(files ...queue.FileChange) {
		t.Helper()
		_, _, err := store.Apply(ctx, nightly, batch.ApplyOptions{DryRun: true})
		testkit.Must(t, err)
		finish(files...)
	}
	change := queue.FileChange{Path: "go.mod"}

	dryRun(change)
	f.want("2027-01-02 12:00 Z", 1, "skipped, because dry run 1 holds changes")
	_, err := store.Publish(ctx, nightly.Name, nil)
	testkit.Must(t, err)
	finish(change)
	f.want("2027-01-03 12:00 Z", 3, "started run 2")

	dryRun(change)
	f.want("2027-01-04 12:00 Z", 4, "mm-submit batch cancel tidy")
	_, err = store.Cancel(ctx, nightly.Name)
	testkit.Must(t, err)
	f.want("2027-01-05 12:00 Z", 5, "started run 4")

	dryRun()
	f.want("2027-01-06 12:00 Z", 7, "started run 6")
}
