package queue

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/mm/internal/testing/testkit"
)

func store(t testing.TB, q *Queue, job Job) {
	data, err := q.encode(t.Context(), record{Job: job})
	if err := errors.Join(err, q.records.Put(t.Context(), recordKey(job.ID), data)); err != nil {
		t.Error(err)
	}
}

func TestLooseEndsAreTheJobsThatNothingHasDealtWith(t *testing.T) {
	t.Parallel()
	q, began := unsynced(t, 1<<30), time.Now()
	q.pageRows = 4
	names, ids := map[string]string{}, map[string]string{}
	for i, c := range []struct {
		name, retries string
		job           Job
	}{
		{name: "+failed", job: Job{State: Failed}},
		{name: "retried", job: Job{State: Failed}},
		{name: "+asks", job: Job{State: Waiting, Spec: Spec{Batch: "b", Closes: 3}}},
		{name: "+on a branch", job: Job{State: NeedsReview, Delivery: &Delivery{Branch: "b"}}},
		{name: "in a pull request", job: Job{State: NeedsReview, Delivery: &Delivery{URL: "u"}}},
		{name: "cancelled", job: Job{State: Cancelled}},
		{name: "a batch's", job: Job{State: Failed, Spec: Spec{Batch: "b"}}},
		{name: "a part", job: Job{State: Failed, Spec: Spec{Part: &PartOf{}}}},
		{name: "labelled again", job: Job{State: Failed, Spec: Spec{Closes: 3}}},
		{name: "+another issue", job: Job{State: Failed, Spec: Spec{Closes: 4}}},
		{name: "upkeep", job: Job{State: Failed, Spec: Spec{Keeps: KeepWork, Closes: 4}}},
		{name: "asked again", job: Job{State: Failed, Spec: Spec{Branch: "mm/x", Rules: "main"}}},
		{name: "+follow-up", job: Job{State: Failed, Spec: Spec{Branch: "main", Head: "mm/x", Keeps: KeepFollowing}}},
		{name: "second label", job: Job{State: Queued, Spec: Spec{Closes: 3}}},
		{name: "+its retry", retries: "retried", job: Job{State: Failed}},
	} {
		c.job.ID, c.job.Created, c.job.RetryOf = newID(), began.Add(time.Duration(i)*time.Second), ids[c.retries]
		names[c.job.ID], ids[c.name] = c.name, c.job.ID
		store(t, q, c.job)
	}
	requests := func() uint64 {
		testkit.Must(t, q.withIndex(t.Context(), func(x *index) error { return x.save(t.Context()) }))
		before := q.conn.NATS.Stats().OutMsgs
		loose, err := q.LooseEnds(t.Context(), time.Time{})
		testkit.Must(t, err)
		for id, name := range names {
			if found := slices.ContainsFunc(loose.Jobs, func(l Lead) bool { return l.ID == id }); found != strings.HasPrefix(name, "+") {
				t.Errorf("%s: found is %v", name, found)
			}
		}
		if len(loose.Retries) != 1 || loose.Retries[ids["retried"]].ID != ids["+its retry"] {
			t.Errorf("the retries are %v", loose.Retries)
		}
		return q.conn.NATS.Stats().OutMsgs - before
	}
	few := requests()
	for i := range 100 {
		store(t, q, Job{ID: newID(), State: Succeeded, Created: began.Add(time.Hour + time.Duration(i))})
	}
	if many := requests(); many > few+1 {
		t.Errorf("it took %d requests, and %d with 100 more jobs that need nobody", few, many)
	}
}

// BenchmarkLooseEnds has failures on every page of the index, which is the worst case.
func BenchmarkLooseEnds(b *testing.B) {
	const jobs = 100_000
	q, began := unsynced(b, 1<<30), time.Now()
	var group errgroup.Group
	group.SetLimit(32)
	for i := range jobs {
		job := Job{ID: newID(), State: Succeeded, Created: began.Add(time.Duration(i)), Ended: began}
		if job.Spec.Repo = fmt.Sprint("https://git.example.com/acme/r", i%200); i%20 == 0 {
			job.State = Failed
		}
		group.Go(func() error {
			store(b, q, job)
			return nil
		})
	}
	testkit.Must(b, group.Wait())
	_, err := q.Counts(b.Context()) // which builds the index
	testkit.Must(b, err)
	for b.Loop() {
		if loose, err := q.LooseEnds(b.Context(), time.Time{}); err != nil || len(loose.Jobs) != jobs/20 {
			b.Fatal(len(loose.Jobs), err)
		}
	}
}
