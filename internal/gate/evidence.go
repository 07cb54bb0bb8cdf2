package gate

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem/known"
	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/text/phrase"
)

// maxNames bounds each list of tests in the evidence.
const maxNames = 200

// sumUp fills in the evidence that the earlier stages have not.
func (t *trial) sumUp() {
	t.evidence.Checks = []verdict.Check{}
	for _, o := range slices.Concat(t.now.Outcomes, t.now.Extra) {
		if slices.Contains(t.now.Extra, o) {
			// One that fails as on the base, or only with old complaints, is no check of this change.
			blamed := slices.ContainsFunc(t.findings, func(f finding) bool { return f.subject == o.Command })
			if o.Lints != 0 || !o.Passed && !blamed {
				continue
			}
		}
		passed := o.Passed && (o.Required || !slices.ContainsFunc(o.failures(), func(id testID) bool { return !t.known(o, id) }))
		was := t.was.outcome(o.ID)
		t.evidence.Checks = append(t.evidence.Checks, verdict.Check{
			Command: t.Redact(o.Command), Passed: passed, Seconds: float64(o.Took.Milliseconds()) / 1000, Required: o.Required,
			FailsOnBase: !passed && (!was.Passed || len(was.failures()) > 0),
		})
	}
	t.evidence.LintersNotRun = t.lintersNotRun()
	if len(t.now.testing()) > 0 {
		t.evidence.Tests = t.sumUpTests()
	}
	unreported := t.evidence.Tests == nil && len(t.now.Outcomes) > 0 && !t.now.Broken
	wholeChecks := slices.ContainsFunc(t.now.Outcomes, func(o *outcome) bool {
		return o.Default && !o.Builds && !o.Installs && len(o.Suites) == 0 && !hadNothingToDo(o.check, o.output)
	})
	if unreported || wholeChecks {
		t.note("Some tests were compared with the base commit check by check, not test by test. " +
			"Changes to their files are listed as findings.")
	}
	if unreported && len(t.result.declared) > 0 {
		t.note("No check reported a result for each " + t.result.declared[0].Language + " test, so only the tests' code was compared.")
	}
}

func (t *trial) sumUpTests() *verdict.Tests {
	was, now := t.was.results(), t.now.results()
	sum := &verdict.Tests{AddedFailOnBase: t.addedFail}
	var failing, fixed, added []testID
	for _, id := range now.sorted() {
		if now[id] == testrun.Skip {
			sum.Skipped++
			continue
		}
		sum.Run++
		broken := was[id] == testrun.Fail || was[id] == "" && t.base.tests[id] != nil && t.was.pkg(id.Dir).Unbuilt
		switch {
		case id != id.top():
		case now[id] == testrun.Fail:
			failing = append(failing, id)
		case broken && !t.doubted(id):
			fixed = append(fixed, id)
		case IsSource(id.Dir) && len(was) > 0 && was[t.formerly(id)] == "":
			added = append(added, id)
		}
	}
	sum.Failing, sum.Fixed = t.names(failing), t.names(fixed)
	sum.Added, sum.Changed = t.names(append(t.added(), added...)), t.names(t.edited())
	return sum
}

// doubted reports whether a finding is about a test, which then does not count as fixed.
func (t *trial) doubted(id testID) bool {
	return slices.ContainsFunc(t.findings, func(f finding) bool { return testID{id.Dir, f.subject}.top() == id })
}

// added returns the result's tests that are new, and not an old one under a new name.
func (t *trial) added() []testID {
	return t.resultTests(func(id testID) bool { return t.base.tests[id] == nil && !t.inherited[t.result.tests[id]] })
}

// edited returns the result's tests that were changed, renamed or moved.
func (t *trial) edited() []testID {
	return t.resultTests(func(id testID) bool {
		return t.inherited[t.result.tests[id]] || t.base.tests[id] != nil && t.touched(id)
	})
}

func (t *trial) resultTests(keep func(testID) bool) []testID {
	if t.unchanged() {
		return nil
	}
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(t.result.tests), compareIDs), func(id testID) bool { return !keep(id) })
}

// names lists tests, each with its folder if another package has one of the same name.
func (t *trial) names(ids []testID) []string {
	uses := map[string]int{}
	for id := range t.result.tests {
		uses[id.Name]++
	}
	var names []string
	for _, id := range ids[:min(len(ids), maxNames)] {
		if uses[id.Name] > 1 && id.Dir != "." {
			id.Name = id.Dir + "." + id.Name
		}
		names = append(names, id.Name)
	}
	if len(ids) > maxNames {
		t.note("Long lists of tests are cut short.")
	}
	return names
}

func (t *trial) lintersNotRun() []string {
	ran := append(phrase.Each(t.checks, func(c check) string { return c.Script }), readRecipes(t.result, t.checks).lines()...)
	for _, o := range t.now.Extra {
		if o.Passed || len(o.Complaints) > 0 {
			ran = append(ran, o.Linter)
		}
	}
	atRoots := slices.DeleteFunc(slices.Clone(t.result.Files), func(name string) bool {
		return path.Dir(name) != "." && !t.result.folder(path.Dir(name)).IsRoot
	})
	var names []string
	for _, language := range known.Traits() {
		for _, linter := range language.Linters {
			config, section := regexp.MustCompile(string(linter.Config)), regexp.MustCompile(string(linter.Section))
			configured := slices.ContainsFunc(atRoots, func(name string) bool {
				return linter.Config != "" && config.MatchString(path.Base(name)) ||
					linter.Section != "" && slices.Contains(language.Manifests, path.Base(name)) && section.Match(t.result.Read(name))
			})
			if configured && !strings.Contains(strings.Join(ran, "\n"), linter.Name) {
				names = append(names, linter.Name)
			}
		}
	}
	return names
}
