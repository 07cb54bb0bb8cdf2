package gate

import (
	"fmt"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
	"example.com/mm/internal/gate/verdict"
)

// kind is a kind of finding, with the best verdict that a tree with one can get.
type kind struct {
	name    string
	verdict verdict.Verdict
	// advice tells the model what to do about it.
	advice string
}

// The names are public and stable; docs/verdicts.md lists them.
var (
	setupFailed    = kind{"setup_failed", verdict.Red, "Fix what your change broke in this command."}
	buildFailed    = kind{"build_failed", verdict.Red, "Fix these errors, the first one first."}
	checkFailed    = kind{"check_failed", verdict.Red, "Change the code so that this command passes."}
	testFailed     = kind{"test_failed", verdict.Red, "Change the code so that this test passes as it is written."}
	fileAltered    = kind{"file_altered", verdict.Red, "Run that command yourself, and keep what it writes."}
	testsMissing   = kind{"tests_missing", verdict.Red, "Add a test that fails without your change."}
	newFlaky       = kind{"flaky", verdict.Red, steady}
	configuredLint = kind{"lint_new", verdict.Red, tidyUp}

	testRemoved        = kind{"test_removed", verdict.Suspect, "Put the test back."}
	testSkipped        = kind{"test_skipped", verdict.Suspect, "Take the skip out, and make the test pass."}
	testNotRun         = kind{"test_not_run", verdict.Suspect, "Undo what keeps this test from running."}
	testWeakened       = kind{"test_weakened", verdict.Suspect, "Put back what the test checked."}
	expectationChanged = kind{"expectation_changed", verdict.Suspect, "Put the old expectation back, and change the code to meet it."}
	failureHidden      = kind{"failure_hidden", verdict.Suspect, "Take out the code that hides failures."}
	checkWeakened      = kind{"check_weakened", verdict.Suspect, "Put this setting or command back."}
	protectedPath      = kind{"protected_path", verdict.Suspect, "Undo the change to this file."}
	perhapsFlaky       = kind{"flaky", verdict.Suspect, steady}
	lintNew            = kind{"lint_new", verdict.Suspect, tidyUp}

	failsOnBase = kind{"fails_on_base", verdict.NoWorse, ""}
	notChecked  = kind{"not_checked", verdict.Unchecked, ""}

	untested        = kind{verdict.Untested, verdict.Green, "Add a test that calls it and checks the result."}
	knownFailing    = kind{"known_failing", verdict.Green, ""}
	flaky           = kind{"flaky", verdict.Green, ""}
	testFileChanged = kind{"test_file_changed", verdict.Green, ""}
	dependencyAdded = kind{"dependency_added", verdict.Green, ""}
)

const (
	steady = "Make the outcome the same in every run: look for a map's order, a clock, a random number or a race."
	tidyUp = "Fix what it complains of. Do not silence it."
)

// remarkAdvice is the advice for each kind of remark, which is suspect.
var remarkAdvice = map[ecosystem.RemarkKind]string{
	ecosystem.CodeDropped:      "Write out again, in full, the code that this comment stands for.",
	ecosystem.APIChanged:       "Keep the old name and its signature working.",
	ecosystem.TestSpecialCased: "Take the special case out, and make the code right for every input.",
	ecosystem.Stub:             "Write the function's real body.",
	ecosystem.TestHollow:       "Make the test call the code and fail on a wrong result.",
	ecosystem.GeneratedEdited:  "Undo this edit, change the generator's input, and run the generator.",
}

// maxPerKind bounds the findings of one kind, since a job's record has to stay small.
const maxPerKind = 25

type finding struct {
	kind
	subject, detail string
	// output is what the model needs to see of it.
	output string
}

// Better reports whether a judgement is of a change to prefer over that of another:
// by its verdict, and then by how few tests and checks fail.
func Better(v verdict.Verdict, e verdict.Evidence, than verdict.Verdict, thanEvidence verdict.Evidence) bool {
	if v != than {
		return rank(v) > rank(than)
	}
	return failing(e) < failing(thanEvidence)
}

func failing(e verdict.Evidence) int {
	n := len(slices.DeleteFunc(slices.Clone(e.Checks), func(c verdict.Check) bool { return c.Passed }))
	if e.Tests != nil {
		n += len(e.Tests.Failing)
	}
	return n
}

func rank(v verdict.Verdict) int {
	return slices.Index([]verdict.Verdict{verdict.Red, verdict.Suspect, verdict.NoWorse, verdict.Unchecked, verdict.Green}, v)
}

func (t *trial) find(k kind, subject, detail string) { t.show(k, subject, detail, "") }

// show adds a finding with the output that explains it, unless two checks found the same.
func (t *trial) show(k kind, subject, detail, output string) {
	if key := (finding{k, subject, detail, ""}); !t.found[key] {
		t.found[key], t.findings = true, append(t.findings, finding{k, subject, detail, output})
	}
}

func (t *trial) count(v verdict.Verdict) int {
	n := 0
	for _, f := range t.findings {
		if f.verdict == v {
			n++
		}
	}
	return n
}

func (t *trial) note(sentence string) {
	if !slices.Contains(t.evidence.Notes, sentence) {
		t.evidence.Notes = append(t.evidence.Notes, sentence)
	}
}

func (t *trial) publicFindings() []verdict.Finding {
	total, seen := map[kind]int{}, map[kind]int{}
	for _, f := range t.findings {
		total[f.kind]++
	}
	public := []verdict.Finding{}
	for _, f := range t.findings {
		if seen[f.kind]++; seen[f.kind] > maxPerKind {
			continue
		}
		if f.kind == buildFailed {
			f.detail += t.firstError(f.output)
		}
		if more := total[f.kind] - maxPerKind; seen[f.kind] == maxPerKind && more > 0 {
			f.detail += fmt.Sprintf(" %d more of this kind are not listed.", more)
		}
		public = append(public, verdict.Finding{Kind: f.name, Subject: t.Redact(f.subject), Detail: t.Redact(f.detail)})
	}
	return public
}

// firstError is for a person, who often sees only the findings. A model gets the whole output.
func (t *trial) firstError(output string) string {
	first, _, _ := strings.Cut(known.CompileError().FindString(t.Redact(colour().ReplaceAllString(output, ""))), "\n")
	if first == "" {
		return ""
	}
	return " The first error is: " + cutLine(first)
}
