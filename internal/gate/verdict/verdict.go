// Package verdict holds what the gate says about a tree. The gate writes these
// values, the queue stores them, and reports show them; their JSON is public,
// and so are their fields, since package queue gives these types its own names.
package verdict

import "slices"

// Verdict is the gate's judgement of one tree.
type Verdict string

// The verdicts, worst first. A tree gets the first that fits.
const (
	Red       Verdict = "red"
	Suspect   Verdict = "suspect"
	NoWorse   Verdict = "no_worse"
	Unchecked Verdict = "unchecked"
	Green     Verdict = "green"
)

// Finding is one thing that a reviewer should know about a change.
type Finding struct {
	// Kind is a stable snake_case name, such as "test_skipped".
	Kind string `json:"kind"`
	// Subject is the test, file or command that the finding is about.
	Subject string `json:"subject"`
	// Detail is one sentence for a person.
	Detail string `json:"detail"`
}

// Evidence is what a verdict rests on.
type Evidence struct {
	// Tree is the hash of the git tree that was checked.
	Tree   string  `json:"tree"`
	Checks []Check `json:"checks"`
	// Tests is nil when no check reported single tests.
	Tests *Tests `json:"tests,omitempty"`
	// Coverage is nil when no check measured a changed file.
	Coverage *Coverage `json:"coverage,omitempty"`
	// LintersNotRun are configured in the repository but are not among the checks.
	LintersNotRun     []string `json:"linters_not_run,omitempty"`
	DependenciesAdded []string `json:"dependencies_added,omitempty"`
	// Notes say, a sentence each, what could not be compared or established.
	Notes []string `json:"notes,omitempty"`
}

// Check is one command that the gate ran.
type Check struct {
	Command string  `json:"command"`
	Passed  bool    `json:"passed"`
	Seconds float64 `json:"seconds"`
	// Required marks a --check or validate.require command.
	Required bool `json:"required,omitempty"`
	// FailsOnBase is set when the check failed and fails on the base commit too.
	FailsOnBase bool `json:"fails_on_base,omitempty"`
}

// Tests sums up the tests that the checks ran, by name where a name matters.
type Tests struct {
	Run     int      `json:"run"`
	Skipped int      `json:"skipped"`
	Failing []string `json:"failing,omitempty"`
	Fixed   []string `json:"fixed,omitempty"`
	Added   []string `json:"added,omitempty"`
	Changed []string `json:"changed,omitempty"`
	// AddedFailOnBase says whether the added tests fail without the rest of the
	// change. It is nil when there are none, or when that was not tried.
	AddedFailOnBase *bool `json:"added_fail_on_base,omitempty"`
}

// Coverage says how many of the lines of code that a change adds or alters were run by tests.
type Coverage struct {
	Changed int `json:"changed"`
	Covered int `json:"covered"`
	// Uncovered are the others, as "file:7" or "file:7-9".
	Uncovered []string `json:"uncovered,omitempty"`
}

// Untested is the kind of finding of a new function that no test runs. The tree may be green with it.
const Untested = "untested"

// PartLeftOut is the kind of finding of a part that is not in its job's change.
const PartLeftOut = "part_left_out"

// BranchMoved is the kind of finding of a change that could not go to the branch that was asked for.
const BranchMoved = "branch_moved"

// Unfinished is the finding that the work is known to have ended short of the request.
const Unfinished = "unfinished"

// NoChange is the kind of finding of a job whose model left a request for a change unmet, and changed nothing.
const NoChange = "no_change"

// Shortfalls are the kinds of finding that make even a green change need review, on any base.
var Shortfalls = []string{Unfinished, NoChange, BranchMoved, PartLeftOut, "submodule_change_left_out"}

// Has reports whether there is a finding of any of these kinds.
func Has(findings []Finding, kinds ...string) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return slices.Contains(kinds, f.Kind) })
}
