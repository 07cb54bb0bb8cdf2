// Package testrun holds the results of tests, whichever runner reported them.
// It imports little, so that a stand-in for a runner starts before the rest of the program is set up.
package testrun

import (
	"cmp"
	"slices"
)

// Status is how a test ended.
type Status string

// The statuses.
const (
	Pass Status = "pass"
	Skip Status = "skip"
	Fail Status = "fail"
)

// Report is what one run of a test runner or a compiler did.
type Report struct {
	Suites map[string]*Suite `json:"suites,omitempty"`
	// BuildFailed says that the code, tests aside, does not build.
	BuildFailed bool `json:"build_failed,omitempty"`
	// Coverage has those files of Session.Cover that the runner could measure, whether or not any of them ran.
	Coverage map[string]Coverage `json:"coverage,omitempty"`
}

// Coverage is what tests ran of one file. A line in neither list holds no code.
type Coverage struct {
	Run    []int `json:"run,omitempty"`
	Missed []int `json:"missed,omitempty"`
	// Funcs are its functions and methods.
	Funcs []Func `json:"funcs,omitempty"`
}

// Func is a function, by the line that declares it and the first and last lines of its body.
type Func struct {
	Name string `json:"name"`
	Line int    `json:"line"`
	From int    `json:"from"`
	To   int    `json:"to"`
}

// Suite is the outcome of tests that are built and run together, as those of a Go package are. Unless the
// projects are ecosystem.Reporting, its key in a Report is the path of its file below Session.Root.
// A test's name is unique in it. A slash only stands between the names of a parent and its subtest.
type Suite struct {
	Failed bool              `json:"failed,omitempty"`
	Tests  map[string]Status `json:"tests,omitempty"`
	// Crashed says that the test binary died, which hides the tests after that point.
	Crashed bool `json:"crashed,omitempty"`
	// Timeout is set if it died of the runner's own time limit, to words that are in the Output of the test that hung.
	Timeout string `json:"timeout,omitempty"`
	// Seconds is how long the tests took.
	Seconds float64 `json:"seconds,omitempty"`
	// Unbuilt says that the tests never started; BuildOutput says why.
	Unbuilt     bool   `json:"unbuilt,omitempty"`
	BuildOutput string `json:"build_output,omitempty"`
	// Output is what each failed or skipped test printed; under "" is what belongs to no test.
	Output map[string]string `json:"output,omitempty"`
}

// Failures lists the failed tests that no failed subtest accounts for.
func (s *Suite) Failures() []string {
	explained := map[string]bool{}
	for name, status := range s.Tests {
		for i := range name {
			if name[i] == '/' && status == Fail {
				explained[name[:i]] = true
			}
		}
	}
	var names []string
	for name, status := range s.Tests {
		if status == Fail && !explained[name] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// FailedOutsideTests reports whether it failed though none of its tests did.
func (s *Suite) FailedOutsideTests() bool { return s.Failed && len(s.Failures()) == 0 }

// Merge adds another run of the suite.
func (s *Suite) Merge(other *Suite) {
	s.Failed, s.Crashed = s.Failed || other.Failed, s.Crashed || other.Crashed
	s.Unbuilt, s.Timeout = s.Unbuilt || other.Unbuilt, cmp.Or(s.Timeout, other.Timeout)
	s.BuildOutput, s.Seconds = cmp.Or(s.BuildOutput, other.BuildOutput), max(s.Seconds, other.Seconds)
	for name, status := range other.Tests {
		s.Tests[name] = Together(s.Tests[name], status)
	}
	for name, text := range other.Output {
		if name == "" || other.Tests[name] == s.Tests[name] {
			s.Output[name] = text
		}
	}
}

// Together joins two runs of a test: one failure counts, and a skip only if it never ran.
func Together(a, b Status) Status {
	order := []Status{"", Skip, Pass, Fail}
	return order[max(slices.Index(order, a), slices.Index(order, b), 0)]
}

// NewSuite returns a Suite with no results yet.
func NewSuite() *Suite { return &Suite{Tests: map[string]Status{}, Output: map[string]string{}} }
