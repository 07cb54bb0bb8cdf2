package batch

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"example.com/mm/internal/config"
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

type limits = config.BatchLimits

func TestLimits(t *testing.T) {
	t.Parallel()
	for what, c := range map[string]struct {
		limits limits
		repos  string
		order  string
		stop   Stop
	}{
		"concurrency":                 {limits{Concurrency: 2}, "a red b c d", "a red | b c | d", ""},
		"a canary opens the way":      {limits{Concurrency: 3, Canary: 1}, "a red b c", "a | red b c", ""},
		"a canary fails":              {limits{Concurrency: 3, Canary: 2}, "a red b c", "a red", StopCanary},
		"a canary needs review":       {limits{Concurrency: 3, Canary: 1}, "odd a", "odd", StopCanary},
		"no canary is idle or gone":   {limits{Concurrency: 3, Canary: 1}, "skip gone a b c", "skip | gone | a | b c", ""},
		"the rate is reached":         {limits{FailureRate: 40}, "red1 red2 a b c d", "red1 | red2 | a | b | c", StopFailureRate},
		"the rate is not reached":     {limits{Concurrency: 5, FailureRate: 41}, "red1 red2 a b c d", "red1 red2 a b c | d", ""},
		"what is gone is in no rate":  {limits{Concurrency: 6, FailureRate: 10}, "gone a b c d e f", "gone a b c d e | f", ""},
		"the budget is spent":         {limits{Tokens: 200}, "a skip b c", "a | skip | b", StopTokens},
		"nothing is left to hold off": {limits{Tokens: 200}, "a b", "a | b", ""},
	} {
		t.Run(what, func(t *testing.T) {
			r := newRig(t)
			r.apply(over(c.limits, strings.Fields(c.repos)...), ApplyOptions{})
			equal(t, "the order", r.drain(asNamed), c.order)
			report := r.read()
			equal(t, "the stop", report.Stop, c.stop)
			equal(t, "those pending", report.Counts[Pending], len(strings.Fields(c.repos))-len(r.worked))
		})
	}
}

func TestTheNextRunKnowsWhatTheLastLeft(t *testing.T) {
	r := newRig(t)
	b := over(limits{Concurrency: 3, Canary: 1}, "a", "b", "c")
	r.apply(b, ApplyOptions{})
	r.drain(asNamed)
	first := r.worked[0]
	if s := first.Spec; s.Head != "mm/tidy" || s.Batch != name || s.Priority != queue.PriorityLow || s.Standing == nil || s.Standing.Job != "" {
		t.Errorf("the first job is %+v", s)
	}
	// Neither a dry run nor the loss of the jobs changes what the branch is known to hold.
	r.apply(b, ApplyOptions{DryRun: true})
	r.drain(asNamed)
	_, err := r.Queue.Expire(t.Context(), time.Now().Add(time.Hour))
	testkit.Must(t, err)
	equal(t, "the states", r.states(), "succeeded succeeded succeeded")

	b.Repos[0].Repo, r.worked = "git@git.example.com:ACME/a", nil
	r.apply(b, ApplyOptions{})
	equal(t, "the order", r.drain(func(job *queue.Job) { job.State, job.Skipped = queue.Succeeded, queue.SkipUnchanged }), "a | b c")
	equal(t, "the standing", r.worked[0].Spec.Standing.Job, first.ID)

	data, err := kv.List[any](t.Context(), kv.Of(r.Queue), dataPrefix+">")
	testkit.Must(t, err)
	equal(t, "the specs and pages left of three runs", len(data), 2)
}

func TestOneRunAtATime(t *testing.T) {
	r := newRig(t)
	b := over(limits{}, "a", "b")
	var started atomic.Int32
	var all sync.WaitGroup
	for range 6 {
		all.Go(func() {
			if run, mine, err := r.Apply(t.Context(), b, ApplyOptions{}); err != nil || run.Number != 1 {
				t.Errorf("got run %d and the error %v", run.Number, err)
			} else if mine {
				started.Add(1)
			}
		})
	}
	all.Wait()
	equal(t, "the runs started", started.Load(), 1)
	_, _, err := r.Apply(t.Context(), b, ApplyOptions{DryRun: true})
	refused(t, err, "has not finished")
	_, _, err = r.Apply(t.Context(), over(limits{}, "a"), ApplyOptions{})
	refused(t, err, "has not finished")
	_, err = r.Retry(t.Context(), name)
	refused(t, err, "has not finished")
	equal(t, "the order", r.drain(asNamed), "a | b")
}

func TestPublishAndRetry(t *testing.T) {
	r := newRig(t)
	r.apply(over(limits{Concurrency: 9}, "a", "b", "c", "red", "skip"), ApplyOptions{DryRun: true})
	r.drain(asNamed)
	held := r.worked
	for repo, want := range map[string]string{"red": "no change is held", "acme/x": "did you mean"} {
		_, err := r.Publish(t.Context(), name, []string{"a", repo})
		refused(t, err, want)
	}
	_, err := r.Publish(t.Context(), name, []string{"B", "acme/b.git", "https://git.example.com/acme/b"})
	testkit.Must(t, err)
	equal(t, "those published", r.drain(func(job *queue.Job) { job.State, job.Reason = queue.Failed, queue.ReasonPublish }), "b")
	failed := r.worked[5]

	_, err = r.Retry(t.Context(), name)
	testkit.Must(t, err)
	equal(t, "those retried", r.drain(asNamed), "b red")
	if b, red := r.worked[6], r.worked[7]; b.RetryOf != failed.ID || b.Spec.Publishes != held[1].ID || b.Spec.Hold || !red.Spec.Hold {
		t.Errorf("the retries are\n%+v\n%+v", b, red)
	}
	_, err = r.Publish(t.Context(), name, nil)
	testkit.Must(t, err)
	equal(t, "the rest", r.drain(asNamed), "a c")
	equal(t, "the tokens of all passes", r.read().Tokens, 800)
	_, err = r.Publish(t.Context(), name, nil)
	refused(t, err, "holds no change")
}

func TestADryRunThatDeliversNothingHoldsNothing(t *testing.T) {
	r := newRig(t)
	b := over(limits{}, "a")
	for _, b.Job = range []queue.Spec{{Run: "make", Deliver: queue.DeliverNone}, {Request: "Why?", Expect: queue.ExpectAnswer}} {
		r.apply(b, ApplyOptions{DryRun: true})
		r.drain(asNamed)
		_, err := r.Publish(t.Context(), name, nil)
		refused(t, err, "holds no change")
	}
}

func TestAQuestionHoldsUpOnlyItsRepository(t *testing.T) {
	r := newRig(t)
	b := over(limits{}, "ask", "a")
	r.apply(b, ApplyOptions{})
	equal(t, "the first run", r.drain(asNamed), "ask | a")
	asking := r.worked[0].ID
	r.apply(b, ApplyOptions{})
	equal(t, "the second run", r.drain(asNamed), "a")
	equal(t, "the states", r.states(), "waiting succeeded")

	_, err := r.Queue.Answer(t.Context(), asking, "That one.")
	testkit.Must(t, err)
	r.finish(asking, func(job *queue.Job) { job.State, job.Standing = queue.Succeeded, &queue.Standing{Job: asking} })
	equal(t, "the states", r.states(), "succeeded succeeded")
	r.apply(b, ApplyOptions{})
	r.drain(asNamed)
	equal(t, "the standing", r.worked[4].Spec.Standing.Job, asking)
}

func TestAWaitingJobDoesNotPassForAnotherSpec(t *testing.T) {
	r := newRig(t)
	b := over(limits{}, "ask")
	r.apply(b, ApplyOptions{})
	r.drain(asNamed)
	b.Job.Request = "Something else."
	r.apply(b, ApplyOptions{})
	equal(t, "the second run", r.drain(asNamed), "ask")
	first, err := r.Queue.Get(t.Context(), r.worked[0].ID)
	testkit.Must(t, err)
	equal(t, "the first job", first.State, queue.Cancelled)
}

func TestAJobThatChangesNothingIsNoCanary(t *testing.T) {
	r := newRig(t)
	r.apply(over(limits{Concurrency: 4, Canary: 1}, "idle", "a", "b", "c"), ApplyOptions{})
	equal(t, "the order", r.drain(func(job *queue.Job) {
		if asNamed(job); repoOf(*job) == "idle" {
			job.Files = nil
		}
	}), "idle | a | b c")
}

func TestCancel(t *testing.T) {
	r := newRig(t)
	r.apply(over(limits{Concurrency: 2}, "ask", "a", "b", "c"), ApplyOptions{})
	r.finish(r.step().Pass.Slots[0].Job, asNamed)
	stale := r.step()
	publishing, err := r.Queue.Claim(t.Context(), stale.Pass.Slots[0].Job, time.Minute)
	testkit.Must(t, err)
	testkit.Must(t, publishing.BeginPublishing(t.Context()))

	run, err := r.Cancel(t.Context(), name)
	testkit.Must(t, err)
	equal(t, "whether it is going", run.Going(), true)
	job := publishing.Job()
	asNamed(&job)
	testkit.Must(t, publishing.Finish(t.Context(), job))
	equal(t, "the state", r.step().Summary().State, "cancelled")

	// A process wakes that froze just before it submitted.
	stale.Pass.Slots[1].Job = ""
	_, err = r.round(t.Context(), stale)
	testkit.Must(t, err)
	equal(t, "the states", r.states(), "cancelled succeeded cancelled pending")
	page, err := r.Queue.List(t.Context(), queue.Filter{Limit: 1000})
	testkit.Must(t, err)
	equal(t, "the jobs", len(page.Jobs), 3)
}

// Three processes step at once, and each step is cut short after a while that grows until one gets through.
func TestStepsThatRaceAndDieMakeEachJobOnce(t *testing.T) {
	r := newRig(t)
	const repos, concurrency = 60, 7
	r.apply(over(limits{Concurrency: concurrency}, numbered("a", repos)...), ApplyOptions{})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var steppers sync.WaitGroup
	for range 3 {
		s := r.connect()
		steppers.Go(func() {
			defer stop()
			for life := time.Millisecond; ; life += life / 4 {
				short, kill := context.WithTimeout(t.Context(), life)
				run, err := s.Step(short, name, nil)
				if kill(); err == nil && !run.Going() {
					return
				} else if err == nil {
					life = time.Millisecond
				}
				if len(run.Pass.Slots) > concurrency {
					t.Errorf("%d jobs are under way", len(run.Pass.Slots))
				}
			}
		})
	}
	for ctx.Err() == nil {
		if claim, err := r.Queue.Next(ctx, time.Minute, queue.DefaultPool); err == nil {
			job := claim.Job()
			asNamed(&job)
			testkit.Must(t, claim.Finish(t.Context(), job))
		}
	}
	steppers.Wait()
	page, err := r.Queue.List(t.Context(), queue.Filter{Limit: 1000})
	testkit.Must(t, err)
	equal(t, "the jobs", len(page.Jobs), repos)
	equal(t, "those that succeeded", r.read().Counts[queue.Succeeded], repos)
	equal(t, "the tokens counted", r.step().Pass.Tally.Tokens, 100*repos)
}

func TestAStepOfALargeBatchReadsOnlyWhatIsUnderWay(t *testing.T) {
	r := newRig(t)
	const repos, concurrency = 1100, 30
	r.apply(over(limits{Concurrency: concurrency}, numbered("a", repos)...), ApplyOptions{})
	run := r.step()
	for ; run.Pass.Next < 1000; run = r.step() {
		for _, slot := range run.Pass.Slots {
			r.finish(slot.Job, asNamed)
		}
	}
	watcher, err := nats.Connect(r.url)
	testkit.Must(t, err)
	defer watcher.Close()
	reads, err := watcher.SubscribeSync("$JS.API.STREAM.MSG.GET.*")
	testkit.Must(t, errors.Join(err, watcher.Flush()))
	r.step()
	testkit.Must(t, watcher.Flush())
	if n, _, _ := reads.Pending(); n < concurrency || n > concurrency+3 { // one may be a look at the workers
		t.Errorf("a step made %d reads with %d jobs under way", n, concurrency)
	}
	r.drain(asNamed)
	equal(t, "those that succeeded", r.read().Counts[queue.Succeeded], repos)
	equal(t, "the jobs", len(r.worked), repos)
}

func TestASpentBudgetGoesOnWhereItStopped(t *testing.T) {
	r := newRig(t)
	r.forges = new(Forges)
	for _, want := range []string{"a | b", "c | d", "e | a"} {
		r.apply(over(limits{Tokens: 200}, "a", "b", "c", "d", "e"), ApplyOptions{})
		equal(t, "the order", r.drain(asNamed), want)
	}
}

func TestARepositoryThatIsDownIsPassed(t *testing.T) {
	r := newRig(t)
	r.apply(over(limits{Canary: 1}, "down1", "a", "down2", "down3", "b"), ApplyOptions{})
	for i, underWay := range []int{1, 2, 2, 3} {
		slots := r.step().Pass.Slots
		if equal(t, "the jobs under way", len(slots), underWay); i == 1 {
			r.finish(slots[1].Job, asNamed)
			continue
		}
		claim, err := r.Queue.Claim(t.Context(), slots[len(slots)-1].Job, time.Minute)
		testkit.Must(t, err)
		job, later := claim.Job(), time.Now().Add(time.Hour)
		job.Detail = "waiting: cannot reach git.example.com"
		testkit.Must(t, claim.PutOff(t.Context(), job, queue.Delay{Until: later, GiveUp: later, Reason: queue.ReasonRepo}))
	}
	r.step()
	equal(t, "the states in what is by now an outage", r.states(), "queued succeeded queued queued pending")
}
