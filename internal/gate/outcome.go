package gate

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/sandbox/supervisor"
)

// run is what happened in one checkout. Its exported fields are what is remembered of a base.
type run struct {
	// Setup is the setup command that failed, if one did; then no check ran.
	Setup    *outcome
	Outcomes []*outcome
	// Extra are the outcomes of the checks that only one change called for.
	Extra []*outcome
	// Broken says that the run ended at a build that newly fails.
	Broken bool
	// Altered are the tracked files that the command AlteredBy changed.
	Altered   []string
	AlteredBy string
	// Failures are what failed, with as much as is kept of what it printed.
	Failures []Failure
}

// outcome is what one check did.
type outcome struct {
	check
	Passed, TimedOut, Refused bool
	ExitCode                  int
	Limit                     string
	Took                      time.Duration
	// Unbuilt says that the check failed because the code, tests aside, does not build.
	Unbuilt bool
	Suites  map[string]*tested // by folder
	Flaky   []flake
	// Complaints are a linter's, or the compile errors of a check that failed. They are redacted.
	Complaints []complaint
	// onlyOldErrors says that an extra check has no complaint that the base lacks.
	onlyOldErrors bool
	output        string
	coverage      []map[string]testrun.Coverage
}

// tested is a suite that a check ran, with the name that its runner knows it by.
type tested struct {
	Path string
	testrun.Suite
}

// flake is a test that failed in one of its check's two runs, and passed in the other.
type flake struct {
	ID     testID
	output string
}

// absorb takes in what the runners reported during the check.
func (o *outcome) absorb(reports []testrun.Report, t *tree) {
	o.Suites = map[string]*tested{}
	broken := o.Builds
	for _, report := range reports {
		broken = broken || report.BuildFailed
		o.coverage = append(o.coverage, report.Coverage)
		for path, p := range report.Suites {
			dir := t.dirOf(path)
			if o.Suites[dir] == nil {
				o.Suites[dir] = &tested{path, *testrun.NewSuite()}
			}
			o.Suites[dir].Merge(p)
		}
	}
	o.Unbuilt = broken && !o.Passed && !o.TimedOut
}

func (o *outcome) status(id testID) testrun.Status {
	if p := o.Suites[id.Dir]; p != nil {
		return p.Tests[id.Name]
	}
	return ""
}

func (o *outcome) failures() []testID {
	var ids []testID
	for _, dir := range slices.Sorted(maps.Keys(o.Suites)) {
		for _, name := range o.Suites[dir].Failures() {
			ids = append(ids, testID{dir, name})
		}
	}
	return ids
}

// forgive counts as flaky the tests that passed in the first run and failed in this,
// its rerun. It is for a check that fails in both runs anyway, by some other test.
func (o *outcome) forgive(first *outcome) {
	for _, id := range o.failures() {
		p := o.Suites[id.Dir]
		if p.Crashed || first.status(id) != testrun.Pass {
			continue
		}
		o.Flaky = append(o.Flaky, flake{id, p.Output[id.Name]})
		for name := id.Name; name != "."; name = path.Dir(name) {
			if first.status(testID{id.Dir, name}) == testrun.Pass {
				p.Tests[name] = testrun.Pass
			}
		}
		p.Failed = len(p.Failures()) > 0
	}
}

func (o *outcome) any(is func(*tested) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(o.Suites)), is)
}

// troubled reports whether any test or suite failed, if only once.
func (o *outcome) troubled() bool {
	return len(o.Flaky) > 0 || len(o.failures()) > 0 || o.any(func(p *tested) bool { return p.Failed })
}

// slow reports whether time or another bound ended the check or a test in it.
func (o *outcome) slow() bool {
	return o.bounded() || o.any(func(p *tested) bool { return p.Timeout != "" })
}

// bounded reports whether the check met a bound that another run may not.
func (o *outcome) bounded() bool { return o.TimedOut || o.Limit != "" && !o.Refused }

// cutShort reports whether time, or a cap on memory or output, ended the check before it had its say.
func (o *outcome) cutShort() bool {
	return o.TimedOut || o.Limit != "" && o.ExitCode == supervisor.ExitKilled
}

// find returns a check's outcome, or nil if it did not run.
func (r *run) find(id string) *outcome {
	all := slices.Concat(r.Outcomes, r.Extra)
	if i := slices.IndexFunc(all, func(o *outcome) bool { return o.ID == id }); i >= 0 {
		return all[i]
	}
	return nil
}

// outcome returns a check's outcome; one that did not run counts as passed.
func (r *run) outcome(id string) *outcome { return cmp.Or(r.find(id), &outcome{Passed: true}) }

// results are the statuses of tests and subtests.
type results map[testID]testrun.Status

// results joins the results of all checks.
func (r *run) results() results {
	all := results{}
	for _, o := range r.Outcomes {
		for dir, p := range o.Suites {
			for name, status := range p.Tests {
				all[testID{dir, name}] = testrun.Together(all[testID{dir, name}], status)
			}
		}
	}
	return all
}

func (r results) ran(id testID) bool { return r[id] == testrun.Pass || r[id] == testrun.Fail }

func (r results) sorted() []testID { return slices.SortedFunc(maps.Keys(r), compareIDs) }

func compareIDs(a, b testID) int {
	return cmp.Or(strings.Compare(a.Dir, b.Dir), strings.Compare(a.Name, b.Name))
}

// pkg joins what all checks saw of a suite.
func (r *run) pkg(dir string) *tested {
	all := &tested{Suite: *testrun.NewSuite()}
	for _, o := range r.Outcomes {
		if p := o.Suites[dir]; p != nil {
			all.Merge(&p.Suite)
		}
	}
	return all
}

func (r *run) flaked(id testID) bool {
	return slices.ContainsFunc(r.Outcomes, func(o *outcome) bool {
		return slices.ContainsFunc(o.Flaky, func(f flake) bool { return f.ID.top() == id.top() })
	})
}

// testing returns the checks that ran suites.
func (r *run) testing() []check {
	var checks []check
	for _, o := range r.Outcomes {
		if len(o.Suites) > 0 {
			checks = append(checks, o.check)
		}
	}
	return checks
}
