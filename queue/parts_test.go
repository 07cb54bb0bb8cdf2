package queue

import (
	"slices"
	"testing"
	"time"

	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/phrase"
)

// divided returns a fresh queue, and a job that waits for parts of these names.
func divided(t *testing.T, names ...string) (*Queue, Job) {
	t.Helper()
	q, ctx, spec := open(t, t.TempDir()), t.Context(), sample
	spec.Each, spec.EachCheck, spec.Checks = "ls", "test -e $MM_PART", []string{"make all"}
	job, err := q.Submit(ctx, spec, SubmitOptions{})
	testkit.Must(t, err)
	c := claim(t, q, job.ID)
	testkit.Must(t, c.Divide(ctx, job, phrase.Each(names, func(name string) Part { return Part{Name: name} }), nil, []byte("{}")))
	testkit.Must(t, c.AwaitParts(ctx))
	return q, got(t, q, job.ID)
}

func got(t *testing.T, q *Queue, id string) Job {
	t.Helper()
	job, err := q.Get(t.Context(), id)
	testkit.Must(t, err)
	return job
}

func wantStates(t *testing.T, whole Job, want ...State) {
	t.Helper()
	if states := phrase.Each(whole.Parts, func(p Part) State { return p.State }); !slices.Equal(states, want) {
		t.Errorf("the parts are %q, want %q", states, want)
	}
}

func TestAWholeJobHearsOfItsParts(t *testing.T) {
	t.Parallel()
	q, whole := divided(t, "a", "b")
	if whole.State != Queued || whole.WaitsFor == nil || whole.WaitsFor.Kind != WaitParts {
		t.Fatalf("the whole is %s, and waits for %+v", whole.State, whole.WaitsFor)
	}
	first, second := claim(t, q, whole.Parts[0].Job), claim(t, q, whole.Parts[1].Job)
	if spec := first.Job().Spec; spec.Part.Name != "a" || spec.Deliver != DeliverNone || !slices.Equal(spec.Checks, []string{"test -e $MM_PART"}) {
		t.Errorf("a part has the spec %+v", spec)
	}
	_, err := first.ReportPart(t.Context(), Usage{1, 100, 10})
	testkit.Must(t, err)
	together, err := second.ReportPart(t.Context(), Usage{1, 20, 2})
	if err != nil || together != (Usage{2, 120, 12}) {
		t.Errorf("together they used %+v, %v", together, err)
	}
	wantStates(t, got(t, q, whole.ID), Running, Running)

	for c, state := range map[*Claim]State{first: Succeeded, second: Failed} {
		part := ended(c.Job(), state)
		part.Usage = Usage{2, 200, 20}
		testkit.Must(t, c.Finish(t.Context(), part))
	}
	whole = got(t, q, whole.ID)
	wantStates(t, whole, Succeeded, Failed)
	if again := claim(t, q, whole.ID); again.HasOpenParts() || again.Round() != 1 || whole.Usage != (Usage{4, 400, 40}) {
		t.Errorf("the whole is in round %d, and used %+v", again.Round(), whole.Usage)
	}
}

func TestCancellingAWholeJobCancelsItsParts(t *testing.T) {
	t.Parallel()
	q, whole := divided(t, "done", "running", "queued")
	done, running := claim(t, q, whole.Parts[0].Job), claim(t, q, whole.Parts[1].Job)
	testkit.Must(t, done.Finish(t.Context(), ended(done.Job(), Succeeded)))
	_, err := q.Cancel(t.Context(), whole.ID)
	testkit.Must(t, err)

	wantStates(t, got(t, q, whole.ID), Succeeded, Cancelled, Cancelled)
	if part := got(t, q, whole.Parts[2].Job); part.State != Cancelled {
		t.Errorf("the queued part's job is %s", part.State)
	}
	_, err = running.ReportPart(t.Context(), Usage{})
	wantErr(t, "a running part's report", err, ErrLost)
}

func TestAPartIsKeptForAsLongAsItsWhole(t *testing.T) {
	t.Parallel()
	q, whole := divided(t, "done", "queued")
	done := claim(t, q, whole.Parts[0].Job)
	testkit.Must(t, done.Finish(t.Context(), ended(done.Job(), Succeeded)))
	if deleted, err := q.Expire(t.Context(), time.Now().Add(time.Hour)); deleted != 0 || err != nil {
		t.Errorf("while the whole waits, %d jobs were deleted: %v", deleted, err)
	}
	_, err := q.Cancel(t.Context(), whole.ID)
	testkit.Must(t, err)
	if deleted, err := q.Expire(t.Context(), time.Now().Add(time.Hour)); deleted != 3 || err != nil {
		t.Errorf("after its end, %d jobs were deleted: %v", deleted, err)
	}
}

func TestEachStateAndVerdictHasItsOwnMark(t *testing.T) {
	for _, state := range markedStates {
		for _, verdict := range markedVerdicts {
			if s, v := unmark(markOf(state, verdict)); s != state || v != verdict {
				t.Errorf("%s %s is read as %s %s", state, verdict, s, v)
			}
		}
	}
}

func TestAPartThatHasEndedIsCountedOnce(t *testing.T) {
	d := division{Marks: string(markOf(Queued, ""))}
	end := Job{State: Succeeded, Usage: Usage{1, 10, 1}}
	news := []bool{d.note(0, end), d.note(0, end), d.note(0, Job{State: Running}), d.note(1, end)}
	if !slices.Equal(news, []bool{true, false, false, false}) || d.usage() != end.Usage || d.open() != 0 {
		t.Errorf("got the news %v, and %+v", news, d)
	}
}
