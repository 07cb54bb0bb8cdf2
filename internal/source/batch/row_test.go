package batch

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/store/pulls"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

func TestWhereARepositoryStands(t *testing.T) {
	night := time.Now()
	made := Outcome{Job: "made", State: queue.Succeeded, Verdict: "green", Files: 1, Digest: "d", Commit: "head", Worked: true}
	doubtful := Outcome{Job: "made", State: queue.NeedsReview, Verdict: "suspect", Cause: "A test is gone.", Digest: "d", Worked: true}
	red := Outcome{Job: "red", State: queue.Failed, Verdict: "red", Cause: "It fails.", Files: 1, Worked: true, Ended: night}
	unchanged := Outcome{Job: "again", State: Skipped, Repeats: true, Ended: night}
	down := Outcome{Job: "down", State: queue.Failed, Cause: "No clone.", Ended: night}
	dry := Outcome{Job: "dry", State: queue.Succeeded, Held: true, Files: 1}
	later := night.Add(time.Hour)
	for name, c := range map[string]struct {
		last, made Outcome
		pull       func(*pulls.Pull) // nil for none
		want       string
	}{
		"a branch to review, a night on": {unchanged, doubtful, nil, "needs_review made suspect d A test is gone."},
		"a failure, a night on":          {Outcome{Job: "again", State: queue.Failed, Repeats: true}, red, nil, "failed red red  It fails."},
		"no longer needed":               {Outcome{Job: "if", State: Skipped, Detail: "It is false."}, red, nil, "skipped if   It is false."},
		"just pushed": {made, made, func(p *pulls.Pull) {
			p.Seen.CI, p.Looked, p.Moved = forge.CIPending, p.Check.Time, p.Check.Time
		}, "succeeded made green d "},
		"ready, a night on": {unchanged, made, func(*pulls.Pull) {}, "ready made green d It is green on main as that is now."},
		"repaired since": {unchanged, made, func(p *pulls.Pull) {
			p.Seen.HeadCommit, p.Check.Head, p.Seen.CI = "new", "new", forge.CIPending
		}, "awaits_ci made green  It waits for CI to report."},
		"a conflict that the job failed for": {down, made, func(p *pulls.Pull) {
			p.Check.Trouble, p.Check.Cause, p.Check.Verdict = pulls.Conflict, "It conflicts.", ""
		}, "conflict made  d It conflicts."},
		"a failure beside a green one": {down, made, func(*pulls.Pull) {}, "failed down   No clone."},
		"which was checked since": {down, made, func(p *pulls.Pull) {
			p.Check.Time = later
		}, "ready made green d It is green on main as that is now."},
		"which was closed since": {down, made, func(p *pulls.Pull) {
			p.Seen.State, p.Moved = forge.PullClosed, later
		}, "closed made green d "},
		"new work that failed":    {red, red, func(p *pulls.Pull) { p.Check.Time = later }, "failed red red  It fails."},
		"a failure after a merge": {red, red, func(p *pulls.Pull) { p.Seen.State = forge.PullMerged }, "failed red red  It fails."},
		"a dry run's change":      {dry, made, func(*pulls.Pull) {}, "held dry   "},
		"a question":              {Outcome{Job: "asks", State: queue.Waiting}, made, func(*pulls.Pull) {}, "waiting asks   "},
	} {
		row := Row{reached: true, memory: memory{Last: c.last, Made: c.made, Pushed: made}}
		if c.pull != nil {
			row.record = pulls.Pull{URL: "u"}
			row.record.Check = pulls.Check{Job: "made", Time: night.Add(-time.Hour), Head: "head", Base: "base", Verdict: "green"}
			row.record.Seen = forge.Look{PullState: forge.PullState{State: forge.PullOpen, HeadCommit: "head", Base: "main"}, BaseCommit: "base"}
			c.pull(&row.record)
		}
		row.settle()
		equal(t, name, fmt.Sprintf("%s %s %s %s %s", row.Stance, row.ChangeJob, row.Verdict, row.Digest, row.Cause), c.want)
		equal(t, name+": it is counted", slices.Contains(Stances, row.Stance), true)
	}
}

func TestTheListCountsAsTheReportDoesAndKnowsOfRetries(t *testing.T) {
	r := newRig(t)
	listed := func() string {
		all, err := r.Overviews(t.Context())
		testkit.Must(t, err)
		equal(t, "the list and the report", fmt.Sprint(all[0]), fmt.Sprint(r.read().Overview))
		return fmt.Sprintf("%d/%d %s: %s", all[0].Done, all[0].Total, all[0].Words(), all[0].Tally())
	}
	r.apply(over(limits{}, "ask1", "ask2", "skip", "red"), ApplyOptions{})
	r.drain(asNamed)
	equal(t, "with questions", listed(), "2/4 waiting for 2 answers: 1 skipped, 1 failed, 2 waiting")
	retry, err := r.Queue.Retry(t.Context(), r.read().Repos[3].Job)
	testkit.Must(t, err)
	r.finish(retry.ID, func(job *queue.Job) { job.State = queue.Succeeded })
	equal(t, "after a job's own retry", listed(), "2/4 waiting for 2 answers: 1 succeeded, 1 skipped, 2 waiting")

	r.apply(over(limits{}, "a", "b"), ApplyOptions{DryRun: true})
	r.drain(asNamed)
	equal(t, "a dry run", listed(), "2/2 finished, a dry run: 2 held")
	_, err = r.Publish(t.Context(), name, []string{"a"})
	testkit.Must(t, err)
	r.drain(asNamed)
	equal(t, "its publishing", listed(), "2/2 finished, a dry run with 1 published and 1 held: 1 succeeded, 1 held")
}

func TestEarlierRunsCanBeOpened(t *testing.T) {
	r := newRig(t)
	r.apply(over(limits{Canary: 1}, append([]string{"red"}, numbered("a", 2*pastRows)...)...), ApplyOptions{})
	r.drain(asNamed)
	for run := 2; run <= RunsKept+2; run++ {
		r.apply(over(limits{}, "skip"), ApplyOptions{})
		r.drain(asNamed)
		first, err := r.ReportOf(t.Context(), name, 1)
		if run == RunsKept+2 {
			equal(t, "the first is gone", errors.Is(err, ErrUnknown), true)
		} else if testkit.Must(t, err); len(first.Repos) != 2*pastRows+1 || first.Repos[0].Job != r.worked[0].ID || first.Stop != StopCanary {
			t.Fatalf("after run %d, the first is %+v", run, first.Overview)
		}
	}
	earlier, err := r.Earlier(t.Context(), name)
	testkit.Must(t, err)
	equal(t, "those kept", fmt.Sprint(len(earlier), earlier[0].Run), fmt.Sprint(RunsKept, RunsKept+1))
}
