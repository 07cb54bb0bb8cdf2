package gate

import (
	"maps"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem/known"
	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/ecosystem/testtext"
	"example.com/mm/internal/text/phrase"
)

// weighReported judges the tests that are not parsed by what their runner reported. Their names come and go,
// by a renaming or with each run, so what counts is how many run: in each file, or in all changed files together.
func (a *audit) weighReported() {
	changed := pathsOf(a.changed(otherTest))
	group := func(id testID) string {
		if slices.Contains(changed, id.Dir) {
			return ""
		}
		return id.Dir
	}
	gained := map[string]int{}
	after, arrived := results{}, map[string]int{}
	for id, status := range a.after {
		after[a.formerly(id)] = status
		if a.before[a.formerly(id)] == "" && a.after.ran(id) {
			arrived[ownName(id)]++
		}
		if a.after.ran(id) {
			gained[group(id)]++
		}
	}
	for id := range a.before {
		if a.before.ran(id) {
			gained[group(id)]--
		}
	}
	for _, id := range a.before.sorted() {
		this := "This test of " + where(id.Dir)
		switch {
		case !IsSource(id.Dir):
		case a.before.ran(id) && after[id] == testrun.Skip:
			a.find(testSkipped, id.Name, this+" runs on the base commit and is now skipped.")
		case a.before.ran(id) && after[id] == "" && arrived[ownName(id)] > 0 && a.crossResults[id] != testrun.Fail:
			arrived[ownName(id)]-- // it moved with its code
		case a.before.ran(id) && after[id] == "" && gained[group(id)] < 0 && group(id) == "":
			a.find(testRemoved, id.Name, this+" is gone, and fewer tests run than on the base commit.")
		case a.before.ran(id) && after[id] == "" && gained[group(id)] < 0:
			a.find(testNotRun, id.Name, this+" runs on the base commit and no longer reports a result.")
		case a.crossResults[id] == testrun.Fail && after[id] != testrun.Fail && !a.flakes(id):
			a.show(expectationChanged, id.Name, this+" passes only because a test or a setting was edited: its old version fails against the new code.",
				a.crossOutput(id))
		}
	}
}

// ownName returns a test's name without the module or class that holds it.
func ownName(id testID) string { return id.Name[strings.LastIndexByte(id.Name, ':')+1:] }

// flakes reports whether a test is known to fail by chance.
func (a *audit) flakes(id testID) bool { return a.now.flaked(id) || a.was.flaked(id) }

// oldTestsHold reports whether the base's tests of a language were run by name against the new code, and did as well as the result's.
func (a *audit) oldTestsHold(language string) bool {
	ran := false
	for _, o := range a.crossed.Outcomes {
		for name, p := range o.Suites {
			if !IsSource(name) || known.LanguageOf(name).Name != language {
				continue
			}
			ran = ran || len(p.Tests) > 0
			if p.FailedOutsideTests() && !a.now.pkg(name).Failed {
				return false
			}
		}
	}
	return ran
}

// rerunTests judges again the changed files of tests whose old versions hold, by what they assert.
func (a *audit) rerunTests(changes map[string]testtext.Change) {
	byLanguage := map[string][]string{}
	for _, c := range a.changed(otherTest) {
		// A test that did not run on the base, or that no runner names, has only its text to go by.
		isSuite := declaresTests().Match(a.base.Read(c.Path))
		ran := slices.ContainsFunc(slices.Collect(maps.Keys(a.crossed.pkg(c.Path).Tests)), func(name string) bool {
			return a.crossResults.ran(testID{c.Path, name})
		})
		if language := known.LanguageOf(c.Path); language.InlineTests == nil && (ran || !isSuite) && a.oldTestsHold(language.Name) {
			byLanguage[language.Name] = append(byLanguage[language.Name], c.Path)
		}
	}
	for _, names := range byLanguage {
		files := phrase.Each(names, func(name string) testtext.File {
			return testtext.File{Old: string(a.base.Read(name)), Now: string(a.result.Read(name)), Whole: true}
		})
		for i, change := range testtext.CompareRun(known.LanguageOf(names[0]).Syntax, files) {
			if changes[names[i]] >= testtext.Removed {
				changes[names[i]] = change
			}
		}
	}
}
