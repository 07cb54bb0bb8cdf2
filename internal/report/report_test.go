package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"example.com/mm/agentloop"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

const link = "https://forge.test/transcript.md"

func event(e agentloop.Event) joblog.Entry { return joblog.Entry{Kind: joblog.KindAgent, Agent: &e} }

func toolUse(said, tool, args, result string) []joblog.Entry {
	return []joblog.Entry{
		event(agentloop.Event{Kind: agentloop.KindReply, Text: said, Seconds: 2.4, Calls: []agentloop.Call{{Name: tool, Args: json.RawMessage(args)}}}),
		event(agentloop.Event{Kind: agentloop.KindResult, Tool: tool, Text: result, Seconds: 0.4}),
	}
}

func sample() (queue.Job, []joblog.Entry) {
	job := queue.Job{
		ID: "k3x9a2", State: queue.Succeeded, Verdict: verdict.Green, Title: "Average the two middle values in Median",
		Spec: queue.Spec{Repo: "acme/stats", Request: "Median gives 3 for [1, 2, 3, 4], but it should be 2.5. Fix it and add a test."},
		Answer: "Average the two middle values in Median\n\n`Median` took the upper of the two middle values when the list had an even length. " +
			"It now returns their mean, and sorts a **copy** (so callers' slices stay as they were).\n\n" +
			"- `stats.go`: use `slices.Sorted`, then check len(xs)%2\n- `stats_test.go`: add TestMedianEven\n\n```go\nreturn (s[mid-1] + s[mid]) / 2\n```",
		Files: []queue.FileChange{{Path: "stats.go", Status: "modified", Added: 6, Deleted: 2}, {Path: "stats_test.go", Status: "modified", Added: 9}},
		Evidence: &verdict.Evidence{
			Tree:          "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
			Checks:        []verdict.Check{{Command: "go build ./...", Passed: true, Seconds: 0.8}, {Command: "go test ./...", Passed: true, Seconds: 75, Required: true}},
			Tests:         &verdict.Tests{Run: 14, Skipped: 1, Fixed: []string{"TestMedian"}, Added: []string{"TestMedianEven"}, AddedFailOnBase: new(true)},
			Coverage:      &verdict.Coverage{Changed: 6, Covered: 4, Uncovered: []string{"stats.go:7-8"}},
			LintersNotRun: []string{"golangci-lint"}, DependenciesAdded: []string{"golang.org/x/exp v0.1.0"},
		},
		Findings: []verdict.Finding{{Kind: "scratch_file", Subject: "cover.out", Detail: "It is a coverage profile, so it was left out of the commit."}},
		Usage:    queue.Usage{Requests: 4, InputTokens: 5210, OutputTokens: 412},
	}
	return job, slices.Concat(
		[]joblog.Entry{
			{Kind: joblog.KindStage, Text: "prepare"}, {Kind: joblog.KindStep, Text: "fetched main", Seconds: 0.3}, {Kind: joblog.KindStage, Text: "work"},
			event(agentloop.Event{Kind: agentloop.KindSystem, Text: "You change code."}), event(agentloop.Event{Kind: agentloop.KindUser, Text: job.Spec.Request}),
		},
		toolUse("First, the tests.", "bash", `{"command": "go test ./..."}`, "--- FAIL: TestMedian\n    stats_test.go:9: got 3\nFAIL"),
		toolUse("", "read_file", `{"path": "stats.go", "start": 1}`, strings.Repeat("package stats\n", 40)),
		toolUse("", "edit_file", `{"path": "stats.go", "edits": [{"old": "return s[mid]", "new": "return (s[mid-1] + s[mid]) / 2"}]}`, "Edited."),
		[]joblog.Entry{
			event(agentloop.Event{Kind: agentloop.KindReply, Text: job.Answer, Reasoning: "That should do."}), {Kind: joblog.KindStage, Text: "validate"},
			{Kind: joblog.KindGate, Gate: &joblog.Gate{Verdict: job.Verdict, Evidence: *job.Evidence, Findings: job.Findings}},
		})
}

// filled has the text wherever a user, a repository or a model can put any, n times in each list.
func filled(text string, n int) (queue.Job, []joblog.Entry) {
	texts := slices.Repeat([]string{text}, n)
	job := queue.Job{
		ID: "k3x9a2", Verdict: verdict.Suspect, Title: text, Detail: text, Answer: text, Base: queue.Base{Branch: text},
		Spec:     queue.Spec{Repo: text, Request: text, Run: text},
		Files:    slices.Repeat([]queue.FileChange{{Path: text, Status: "added", Added: 1}}, n),
		Findings: slices.Repeat([]verdict.Finding{{Kind: "test_skipped", Subject: text, Detail: text}}, n),
		Evidence: &verdict.Evidence{
			Checks: slices.Repeat([]verdict.Check{{Command: text}}, n), Notes: texts, LintersNotRun: texts, DependenciesAdded: texts,
			Tests: &verdict.Tests{Failing: texts, Fixed: texts, Added: texts, Changed: texts}, Coverage: &verdict.Coverage{Uncovered: texts},
		},
	}
	args := fmt.Appendf(nil, `{%[1]s: %[1]s, "command": %[1]s, "edits": [{"old": %[1]s, "new": %[1]s}]}`, jsonString(text))
	return job, []joblog.Entry{
		{Kind: joblog.KindStep, Text: text}, {Kind: joblog.KindWarning, Text: text},
		event(agentloop.Event{Kind: agentloop.KindSystem, Text: text}),
		event(agentloop.Event{Kind: agentloop.KindReply, Text: text, Reasoning: text, Calls: []agentloop.Call{{Name: text, Args: args, Reason: text}}}),
		event(agentloop.Event{Kind: agentloop.KindResult, Tool: text, Text: text}),
		{Kind: joblog.KindGate, Gate: &joblog.Gate{Verdict: job.Verdict, Evidence: *job.Evidence, Findings: job.Findings}},
	}
}

// divided is filled for a job with parts, which has no answer. It has left out all but one.
func divided(text string, n, parts int) (queue.Job, []joblog.Entry) {
	job, log := filled(text, n)
	job.Answer, job.Spec.Each, job.Spec.EachCheck, job.Spec.Batch = "", text, text, text
	job.Parts = slices.Repeat([]queue.Part{{Name: text, Job: "p7", State: queue.Failed, LeftOut: text}}, parts)
	job.Parts[0] = queue.Part{Name: text, Job: "p1", State: queue.Succeeded, Verdict: verdict.Green}
	return job, log
}

func jsonString(text string) []byte {
	data, _ := json.Marshal(text) // a string cannot fail
	return data
}

func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing, or too early, in:\n%s", part, head(text, 4000))
		}
	}
}

func pullBody(job queue.Job, log []joblog.Entry, transcriptURL, template string) string {
	return NewText(RevisionOf(job, log, transcriptURL, template), template).Body
}

func TestPullBody(t *testing.T) {
	job, log := sample()
	wantInOrder(t, pullBody(job, log, link, ""),
		"**Green", "> Median gives 3", "2 files +15 −2", "`stats.go` +6 −2", "`go build ./...` passed in 0.8 s", "1m15s (required)",
		"14 run, 1 skipped, 1 fixed (`TestMedian`), 1 added (`TestMedianEven`), 0 changed", "fail without the change",
		"The tests ran 4 of 6 changed lines", "no test ran: `stats.go:7-8`",
		"`golang.org/x/exp v0.1.0`", "not run: `golangci-lint`", "`cover.out`: It is a coverage", "sorts a **copy**",
		"<details><summary>Transcript</summary>", "--- FAIL: TestMedian", "-return s[mid]\n+return", "</details>", "("+link+")", "`k3x9a2`")
	wantInOrder(t, pullBody(job, log, "", ""), "--- FAIL", "The whole transcript: `mm-submit transcript "+job.ID+"`")
	if body := pullBody(job, nil, "", ""); strings.Contains(body, "ranscript") || strings.Contains(body, "--- FAIL") {
		t.Errorf("a summary holds the transcript:\n%s", body)
	}
	job.Verdict, job.Evidence.Tests.AddedFailOnBase = verdict.Suspect, new(false)
	wantInOrder(t, pullBody(job, log, link, ""), "draft", "`cover.out`", "Request", "pass without the change too")
}

func TestAJobWithParts(t *testing.T) {
	job, log := sample()
	job.State, job.Spec.Each, job.Spec.EachCheck = queue.NeedsReview, "ls", "make one"
	job.Findings = []verdict.Finding{{Kind: verdict.PartLeftOut, Subject: "c.go", Detail: "It conflicts."}}
	job.Parts = []queue.Part{
		{Name: "a.go", Job: "p1", State: queue.Succeeded, Verdict: verdict.Green},
		{Name: "b.go", Job: "p2", State: queue.Cancelled, LeftOut: "It was cancelled."},
		{Name: "c.go", Job: "p3", State: queue.NeedsReview, Verdict: verdict.Green, LeftOut: "It conflicts."},
	}
	wantInOrder(t, pullBody(job, log, link, ""),
		"lacks 2 of its 3 parts", "1 of 3 parts joined", "transcript names the job", "`ls`", "`make one`",
		"2 parts left out", "`mm-submit retry k3x9a2`", "`c.go`: It conflicts. (job `p3`)", "`b.go`: It was cancelled.", "#### Changes")
	if body := pullBody(job, nil, "", ""); strings.Contains(body, "ranscript") || strings.Count(body, "It conflicts.") != 1 {
		t.Errorf("a summary speaks of the transcript, or does not give a reason once:\n%s", body)
	}
	wantInOrder(t, string(Markdown(job, log)),
		"## Parts", "mm-submit transcript JOB", "`a.go`: job `p1`", "`b.go`", "left out. It conflicts.")
}

func TestTriesAreToldApart(t *testing.T) {
	job, _ := sample()
	job.Spec.Continues, job.UsageByModel = "old", []queue.ModelUsage{{Model: "small", Usage: job.Usage}, {Model: "large"}}
	said := func(text string) joblog.Entry { return event(agentloop.Event{Kind: agentloop.KindReply, Text: text}) }
	begin := func(text string, try joblog.Try) joblog.Entry {
		return joblog.Entry{Kind: joblog.KindStep, Text: text, Try: &try}
	}
	copied := said("Long ago.")
	copied.Inherited = true
	log := []joblog.Entry{
		begin("copied", joblog.Try{Number: 1}), copied, said("The best."),
		begin("afresh", joblog.Try{Number: 2, Ended: &joblog.TryEnd{Number: 1}}), said("In vain."),
		begin("went back", joblog.Try{Number: 1, Ended: &joblog.TryEnd{Number: 2}, Last: true}),
	}
	wantInOrder(t, string(Markdown(job, log)), "Usage of `small`: 4 model requests", "Usage of `large`",
		"Copied from job `old`", "Long ago.", "own work", "The best.", "End of a try", "In vain.", "End of a try", "went back")
	body := pullBody(job, log, link, "")
	if wantInOrder(t, body, "the try that made the change", "Long ago.", "The best.", "went back"); strings.Contains(body, "In vain.") {
		t.Errorf("the description has a try that was thrown away:\n%s", body)
	}
}

func TestADraftSaysWhyItIsOne(t *testing.T) {
	for _, c := range []struct {
		verdict    verdict.Verdict
		kinds, why string
	}{
		{verdict.Suspect, "test_skipped test_removed", "The change weakens a test or a check."},
		{verdict.Suspect, "api_changed stub untested", "The change leaves code out, and changes a public API."},
		{verdict.Suspect, "of_a_later_release", "The job's findings say why."},
		{verdict.NoWorse, "", "also fails"},
		{verdict.Unchecked, "", "found no checks"},
		{verdict.Unchecked, "not_checked", "may have missed a part of the change"},
	} {
		job := queue.Job{Verdict: c.verdict}
		for kind := range strings.FieldsSeq(c.kinds) {
			job.Findings = append(job.Findings, verdict.Finding{Kind: kind})
		}
		first, _, _ := strings.Cut(pullBody(job, nil, link, ""), "\n")
		wantInOrder(t, first, "This is a draft", c.why)
	}
}

func TestACommentSaysThatNoChangeIsNotDone(t *testing.T) {
	job := queue.Job{State: queue.NeedsReview, Verdict: verdict.Green, Answer: "Done.", Findings: []verdict.Finding{{Kind: verdict.NoChange}}}
	wantInOrder(t, Status{Job: job}.Markdown(), "Nothing was changed", "not done", "> Done.")
}

func TestProseReadsWell(t *testing.T) {
	for text, want := range map[string]string{
		"It's 50% (or so) faster: see a/b.go, e.g. line 3!": "It's 50% (or so) faster: see a/b.go, e.g. line 3!",
		"Call `f(a, b)`, not **`g`** or __init__.":          "Call `f(a, b)`, not **`g`** or `__init__`.",
		"Gives 3 for [1, 2, 3], and f(a_b, c) too":          "Gives 3 for `[1, 2, 3]`, and `f(a_b, c)` too",
		"Use `a`/`b` (in snake_case) at stats.go:12":        "Use `a`/`b` (in `snake_case`) at `stats.go:12`",
		"Rename it (`old`→`new`).":                          "Rename it (`old`→`new`).",
		"# Title\r\n\r\n\r\n1. one\r\n   * two":             "**Title**\n>\n> 1. one  \n>    * two",
		"```mermaid\ngraph\n```":                            "```text\n> graph\n> ```",
		"| a | b |\n|---|---|":                              "```text\n> | a | b |\n> |---|---|\n> ```",
	} {
		if got := quote(text); got != "> "+want {
			t.Errorf("quote(%q) = %q, want %q", text, got, "> "+want)
		}
	}
}

func TestPullBodyStaysWithinTheLimit(t *testing.T) {
	check := func(job queue.Job, log []joblog.Entry) string {
		t.Helper()
		body := pullBody(job, log, link, strings.Repeat("word ", 4000))
		if len(body) >= 65536 || !utf8.ValidString(body) {
			t.Fatalf("the body has %d bytes, or is not UTF-8", len(body))
		}
		checkLayout(t, render(t, body), link)
		return body
	}
	for _, unit := range []string{"word ", "`", "\n_", "界", "@a "} {
		check(filled(strings.Repeat(unit, 30_000/len(unit)), 20))
		check(filled(strings.Repeat(unit, 40), 200))
	}
	for _, text := range []string{strings.Repeat("word ", 6000), strings.Repeat("\n_", 40)} {
		wantInOrder(t, check(divided(text, 200, queue.MaxParts)), "1 of 10000 parts joined", "9999 parts left out", "more")
	}

	job, log := sample()
	job.Files = slices.Repeat(job.Files, 2500)
	job.Spec.Request = strings.Repeat("A long request.\n", 12_500)
	for i := range 500 {
		log = append(log, toolUse(fmt.Sprintf("Step %d.", i), "bash", `{"command": "make"}`, strings.Repeat("some output\n", 180))...)
	}
	body := check(job, log)
	wantInOrder(t, body, "More of the request", "5000 files", "4997 more", "`go test ./...` passed", "First, the tests.", "steps left out", "Step 499.", link)
	if len(body) < 55_000 {
		t.Errorf("only %d bytes are used", len(body))
	}
	if whole := string(Markdown(job, log)); strings.Count(whole, "some output\n") != 500*180 || strings.Count(whole, "A long request.") != 12_500 {
		t.Error("transcript.md is not whole")
	}
}

func TestMarkdown(t *testing.T) {
	job, log := sample()
	wantInOrder(t, string(Markdown(job, log)), "# Job `k3x9a2`", "Verdict: `green`", "## Request", "fetched main (0.3 s)", "You change code.",
		"```sh\ngo test ./...\n```", "stats_test.go:9: got 3", "path `stats.go` · start `1`", "40 lines", "```diff", "That should do.", "`cover.out`")
}

func TestAStageWithNoStepYetIsLeftOut(t *testing.T) {
	job, log := sample()
	log = append(log, joblog.Entry{Kind: joblog.KindStage, Text: "publish"})
	for _, text := range []string{string(Markdown(job, log)), pullBody(job, log, link, "")} {
		if !strings.Contains(text, "Stage: validate") || strings.Contains(text, "Stage: publish") {
			t.Errorf("want the stage validate, and not publish, in:\n%s", text)
		}
	}
}

func TestJSONLReadsBack(t *testing.T) {
	_, log := filled("two\nlines <b>", 1)
	log[3].Agent.Calls[0].Args = json.RawMessage(`{"a":1}`)
	data, err := JSONL(log)
	testkit.Must(t, err)
	var back []joblog.Entry
	for line := range bytes.Lines(data) {
		back = append(back, joblog.Entry{})
		testkit.Must(t, json.Unmarshal(line, &back[len(back)-1]))
	}
	if !reflect.DeepEqual(back, log) {
		t.Errorf("got %s", data)
	}
}

func BenchmarkMegabyteTranscript(b *testing.B) {
	job, log := sample()
	for range 500 {
		log = append(log, toolUse("Again.", "bash", `{"command": "make"}`, strings.Repeat("some output\n", 180))...)
	}
	for b.Loop() {
		pullBody(job, log, link, "")
		Markdown(job, log)
	}
}
