package report

import (
	"fmt"
	"slices"
	"strings"

	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

// Why says in a line of plain text why a job needs a person; "" if it does not.
func Why(job queue.Job) string {
	var why string
	switch {
	case job.State == queue.Waiting:
		return safetext.Line(job.Question, 500)
	case job.State == queue.Failed && job.Reason != queue.ReasonChecks:
		return safetext.Line(job.Detail, 500)
	case job.State == queue.Failed:
		why = job.Detail
	case job.State != queue.NeedsReview:
		return ""
	case verdict.Has(job.Findings, verdict.NoChange):
		return "The model changed nothing."
	default:
		why = Doubt(job)
	}
	if cause := Cause(job.Findings); cause != "" {
		return strings.TrimSuffix(safetext.Line(why, 300), ".") + ". " + cause
	}
	return safetext.Line(why, 500)
}

// Doubt says why a change needs a person's review; "" if it does not.
func Doubt(job queue.Job) string {
	switch {
	case job.Verdict == verdict.Suspect:
		return suspicion(job.Findings)
	case job.Verdict == verdict.NoWorse:
		return "Some checks fail. Everything that fails also fails without this change."
	case job.Verdict == verdict.Unchecked && verdict.Has(job.Findings, "not_checked"):
		return "The checks may have missed a part of the change. The findings say why."
	case job.Verdict == verdict.Unchecked:
		return "mm found no checks to run in this repository. List yours under `validate.checks` in `.mm.yaml`."
	case job.Verdict == verdict.Red:
		return "The checks fail."
	case verdict.Has(job.Findings, verdict.BranchMoved):
		return "The checks pass, but the change could not go on the branch that was asked for."
	case verdict.Has(job.Findings, verdict.PartLeftOut):
		count := CountParts(job.Parts)
		return fmt.Sprintf("The checks pass, but the change lacks %d of its %d parts.", count.LeftOut, count.Total)
	case job.State == queue.NeedsReview:
		return "The checks pass, but the work may be incomplete. The job's findings say why."
	}
	return ""
}

// suspicious are the kinds of finding that make a change suspect, under the words that sum them up.
var suspicious = []struct {
	words string
	kinds []string
}{
	{"weakens a test or a check", []string{"test_removed", "test_skipped", "test_not_run", "test_weakened", "failure_hidden", "check_weakened"}},
	{"changes what a test expects", []string{"expectation_changed"}},
	{"treats a test as a special case", []string{"test_special_cased"}},
	{"adds a test that cannot fail", []string{"test_hollow"}},
	{"leaves code out", []string{"code_dropped", "stub"}},
	{"changes a public API", []string{"api_changed"}},
	{"edits a generated file", []string{"generated_edited"}},
	{"brings new complaints from a linter", []string{"lint_new"}},
	{"touches a protected path", []string{"protected_path"}},
}

// suspicion says, in a sentence, why a change is suspect.
func suspicion(findings []verdict.Finding) string {
	var does []string
	for _, s := range suspicious {
		if verdict.Has(findings, s.kinds...) {
			does = append(does, s.words)
		}
	}
	if len(does) == 0 {
		return "The change needs a closer look. The job's findings say why."
	}
	return "The change " + strings.Join(does, ", and ") + "."
}

// Cause says in a line of plain text what the first finding that counts against a change is; "" if there is none.
func Cause(findings []verdict.Finding) string {
	for _, f := range findings {
		if !slices.Contains([]string{verdict.Untested, "known_failing", "test_file_changed", "dependency_added", "left_out"}, f.Kind) {
			return safetext.Line(f.Subject+": "+f.Detail, 200)
		}
	}
	return ""
}
