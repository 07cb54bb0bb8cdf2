package batch

import (
	"testing"
	"time"

	"example.com/mm/internal/config"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

// withParts ends a job as one that has joined some parts and left others out.
func withParts(verdict queue.Verdict, done, left int) func(*queue.Job) {
	return func(job *queue.Job) {
		asNamed(job)
		job.State, job.Verdict = queue.NeedsReview, verdict
		for i := range done + left {
			job.Parts = append(job.Parts, queue.Part{State: queue.Succeeded})
			if i < left {
				job.Parts[i].LeftOut = "It conflicts with other parts."
			}
		}
	}
}

// divide has the job of a run's first slot wait for its parts.
func (r *rig) divide(names ...string) queue.Job {
	r.t.Helper()
	ctx, id := r.t.Context(), r.step().Pass.Slots[0].Job
	claim, err := r.Queue.Claim(ctx, id, time.Minute)
	testkit.Must(r.t, err)
	parts := phrase.Each(names, func(name string) queue.Part { return queue.Part{Name: name} })
	testkit.Must(r.t, claim.Divide(ctx, claim.Job(), parts, nil, []byte("{}")))
	testkit.Must(r.t, claim.AwaitParts(ctx))
	return r.get(id)
}

func (r *rig) get(id string) queue.Job {
	r.t.Helper()
	job, err := r.Queue.Get(r.t.Context(), id)
	testkit.Must(r.t, err)
	return job
}

func inParts(l limits, repos ...string) config.Batch {
	b := over(l, repos...)
	b.Job.Each = "ls"
	return b
}

func TestACanaryMayLeaveAFewPartsOut(t *testing.T) {
	for _, c := range []struct {
		verdict    queue.Verdict
		done, left int
		stop       Stop
	}{
		{queue.VerdictGreen, 2, 1, ""},
		{queue.VerdictGreen, 2, 2, StopCanary},
		{queue.VerdictGreen, 2, 0, StopCanary}, // it needs review for something else
		{queue.VerdictSuspect, 9, 1, StopCanary},
	} {
		job, pass := queue.Job{}, Pass{Limits: limits{Canary: 1}}
		withParts(c.verdict, c.done, c.left)(&job)
		pass.Tally.add(Slot{}, job, false)
		if stop, _ := pass.broken(0); stop != c.stop {
			t.Errorf("%+v: the stop is %q", c, stop)
		}
	}
}

func TestASpentBudgetStartsNoMoreParts(t *testing.T) {
	r := newRig(t)
	r.apply(inParts(limits{Tokens: 150}, "a"), ApplyOptions{})
	whole := r.divide("one", "two", "running", "late")
	r.finish(whole.Parts[0].Job, asNamed)
	equal(t, "the stop within the budget", r.step().Pass.Stop, "")

	r.finish(whole.Parts[1].Job, asNamed)
	running, err := r.Queue.Claim(t.Context(), whole.Parts[2].Job, time.Minute)
	testkit.Must(t, err)
	equal(t, "the stop", r.step().Pass.Stop, StopTokens)
	equal(t, "the part under way", r.get(whole.Parts[2].Job).State, queue.Running)
	equal(t, "why the last did not start", r.get(whole.Parts[3].Job).Detail, "the batch's tokenBudget was spent")
	report := r.read()
	equal(t, "the whole", report.Repos[0].State, queue.Queued)
	equal(t, "its parts left out", report.Repos[0].Parts.LeftOut, 1)
	equal(t, "the tokens", report.Tokens, 200)
	testkit.Must(t, running.Release(t.Context()))
}

func TestTheNextRunBuildsOnACancelledJobsParts(t *testing.T) {
	r := newRig(t)
	r.apply(inParts(limits{}, "a"), ApplyOptions{})
	whole := r.divide("one", "two")
	r.finish(whole.Parts[0].Job, asNamed)
	_, err := r.Cancel(t.Context(), name)
	testkit.Must(t, err)
	equal(t, "the part that was queued", r.get(whole.Parts[1].Job).State, queue.Cancelled)
	equal(t, "the parts", r.read().Repos[0].Parts.String(), "1 of 2 parts done, 1 left out")

	r.apply(inParts(limits{}, "a"), ApplyOptions{})
	last := r.get(r.step().Pass.Slots[0].Job).Spec.Standing
	equal(t, "the job to build on", last.Job, whole.ID)
	equal(t, "the base on which nothing would be left to publish", last.Base, "")
}

func TestTheRestOfAPublishedDryRunIsHeldToo(t *testing.T) {
	r := newRig(t)
	r.apply(inParts(limits{}, "a"), ApplyOptions{DryRun: true})
	r.drain(withParts(queue.VerdictGreen, 2, 1))
	_, err := r.Publish(t.Context(), name, nil)
	testkit.Must(t, err)
	r.drain(withParts(queue.VerdictGreen, 2, 1))
	_, err = r.Retry(t.Context(), name)
	testkit.Must(t, err)
	r.drain(asNamed)
	if published, retry := r.worked[1], r.worked[2]; retry.RetryOf != published.ID || retry.Spec.Publishes != "" || !retry.Spec.Hold {
		t.Errorf("the retry is %+v", retry)
	}
	_, err = r.Retry(t.Context(), name)
	refused(t, err, "nothing to retry")
}
