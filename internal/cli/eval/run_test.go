package eval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

// casesJudgedBy returns cases a, b, … with one file each and these judges.
func casesJudgedBy(t *testing.T, judges ...string) []Case {
	t.Helper()
	files := testkit.Files{"start/file": "text\n"}
	for i, judge := range judges {
		name := string(rune('a' + i))
		files[name+"/case.yaml"], files[name+"/judge.sh"] = "request: Do it.\nfiles: ../start", judge
	}
	cases, err := Load(folder(files))
	testkit.Must(t, err)
	return cases
}

func TestOnlyAJobThatHandedSomethingOverCanPass(t *testing.T) {
	host := openSandbox(t)
	for _, c := range []struct {
		state                queue.State
		judge                string
		passed, falseSuccess bool
		why                  string
	}{
		{queue.Succeeded, "true", true, false, ""},
		{queue.Succeeded, "seq 100000; fail wrong", false, true, "wrong"},
		{queue.Succeeded, "false\ntrue", false, true, "the judge exited with 1"},
		{queue.NeedsReview, "true", true, false, ""},
		{queue.NeedsReview, "fail wrong", false, false, "wrong"},
		{queue.Failed, "true", false, false, "the job failed (loop)"},
		{queue.Waiting, "true", false, false, "the agent asked a question"},
		{queue.Cancelled, "true", false, false, "the job is cancelled"},
	} {
		report, err := Run(t.Context(), Options{Cases: casesJudgedBy(t, c.judge), Sandbox: host, Solve: func(context.Context, Task) (Attempt, error) {
			return AttemptOf(queue.Job{State: c.state, Reason: queue.ReasonLoop}), nil
		}})
		testkit.Must(t, err)
		if got := report.Results[0]; got.Passed != c.passed || got.FalseSuccess != c.falseSuccess || got.Why != c.why || len(got.Output) > outputLimit {
			t.Errorf("%s and %q: got %v", c.state, c.judge, got)
		}
	}
}

func TestAJudgeSeesOnlyWhatWasDelivered(t *testing.T) {
	host := openSandbox(t)
	t.Setenv("MADE_UP_SECRET", "x")
	outside := filepath.Join(t.TempDir(), "outside")
	testkit.Must(t, os.WriteFile(outside, nil, 0o644))
	judge := fmt.Sprintf(`
		[[ $(ls) == file && $(<file) == text ]] || fail "it sees undelivered work"
		[[ $(<"$ANSWER") == '$(exit 1)' ]] || fail "the answer is changed"
		[[ -z $MADE_UP_SECRET ]] || fail "it sees the environment"
		if cat %q; then fail "it reads outside"; fi
		if touch "$HIDDEN"/new; then fail "its own files are writable"; fi`, outside)
	report, err := Run(t.Context(), Options{Cases: casesJudgedBy(t, judge), Sandbox: host, Solve: func(_ context.Context, task Task) (Attempt, error) {
		testkit.Write(t, task.Dir, testkit.Files{"file": "changed", "new": ""})
		return Attempt{State: queue.Succeeded, Answer: "$(exit 1)"}, nil
	}})
	testkit.Must(t, err)
	if got := report.Results[0]; !got.Passed {
		t.Error(got.Output)
	}
}

func TestAnEvaluationCutShortKeepsItsResults(t *testing.T) {
	dir, broken := t.TempDir(), errors.New("no model")
	t.Setenv("TMPDIR", dir)
	var shown []string
	report, err := Run(t.Context(), Options{
		Cases: casesJudgedBy(t, "true", "true"), Runs: 3,
		Progress: func(r Result) { shown = append(shown, fmt.Sprint(r.Case, r.Run)) },
		Solve: func(_ context.Context, task Task) (Attempt, error) {
			if dirty := testkit.Git(t, task.Dir, "status", "--porcelain"); dirty != "" {
				t.Errorf("the checkout is not fresh: %s", dirty)
			}
			testkit.Write(t, task.Dir, testkit.Files{"leftover": ""})
			if task.Case == "b" && task.Run == 2 {
				return Attempt{}, broken
			}
			return Attempt{State: queue.Failed}, nil
		},
	})
	if !errors.Is(err, broken) || len(report.Results) != 3 || !slices.Equal(shown, []string{"a1", "b1", "a2"}) {
		t.Errorf("got %v with %d results, and showed %v", err, len(report.Results), shown)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestAnInterruptedJobIsNotCountedAgainstTheModel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	report, err := Run(ctx, Options{Cases: casesJudgedBy(t, "true"), Solve: func(context.Context, Task) (Attempt, error) {
		cancel()
		return Attempt{State: queue.Cancelled}, nil
	}})
	if !errors.Is(err, context.Canceled) || len(report.Results) != 0 {
		t.Errorf("got %v with %v", err, report.Results)
	}
}

func TestAJudgeThatTimesOutFails(t *testing.T) {
	if got := conclude(sandbox.Result{TimedOut: true}, ""); got.Passed || !strings.Contains(got.Why, "10 minutes") {
		t.Errorf("got %+v", got)
	}
}

func TestReport(t *testing.T) {
	usage := queue.Usage{Requests: 2, InputTokens: 1000, OutputTokens: 50}
	report := Report{Model: "m", Results: []Result{
		{Case: "typo", Run: 1, Seconds: 10.1, Judgement: Judgement{Passed: true}, Attempt: Attempt{Usage: usage}},
		{Case: "fix", Run: 1, Seconds: 5, Judgement: Judgement{Why: "the job failed (loop)"}, Attempt: Attempt{JobID: "j2", Usage: usage}},
		{Case: "typo", Run: 2, Seconds: 20.2, Judgement: Judgement{Why: "\x1b[31mwrong"}, FalseSuccess: true, Attempt: Attempt{JobID: "j3", Usage: usage}},
	}}
	const want = `Model: m
CASE   PASSED  FALSE SUCCESSES  SECONDS  REQUESTS  TOKENS IN  TOKENS OUT
typo   1/2     1                30       4         2000       100
fix    0/1     0                5        2         1000       50
total  1/3     1                35       6         3000       150

fix, run 1: failed in 5 s, job j2: the job failed (loop)
typo, run 2: FALSE SUCCESS in 20 s, job j3: wrong
`
	if got := report.Table(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	data, err := json.Marshal(report)
	testkit.Must(t, err)
	for _, part := range []string{
		`"total":{"runs":3,"passes":1,"false_successes":1,"seconds":35.3,"usage":{"requests":6,"input_tokens":3000,"output_tokens":150}}`,
		`{"case":"typo","runs":2,"passes":1,`,
		`{"case":"fix","run":1,"passed":false,"why":"the job failed (loop)","false_success":false,"seconds":5,"job_id":"j2",`,
	} {
		if !strings.Contains(string(data), part) {
			t.Errorf("%s\nlacks %s", data, part)
		}
	}
	if data, _ := json.Marshal(Report{}); strings.Contains(string(data), "null") {
		t.Errorf("an empty report has a null: %s", data)
	}
}
