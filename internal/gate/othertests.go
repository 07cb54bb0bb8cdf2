package gate

import (
	"maps"
	"slices"

	"example.com/mm/gitops"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
	"example.com/mm/internal/ecosystem/testtext"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/text/phrase"
)

// otherTests says what became of the tests that are not parsed, by changed file.
func (t *trial) otherTests() map[string]testtext.Change {
	found := map[string]testtext.Change{}
	repointed := t.repointed(t.changes)
	inline := map[string][]gitops.Change{} // by language
	for _, c := range t.changes {
		switch role, language := t.roleOf(c), known.LanguageOf(c.Path); {
		case language.InlineTests != nil && !known.IsVendored(c.Path) && role != testData:
			inline[language.Name] = append(inline[language.Name], c)
		case role == otherTest:
			name, _ := t.counterpart(c)
			old, now := string(t.base.Read(c.Path)), string(t.result.Read(name))
			change := testtext.Compare(language.Syntax, old, now)
			text, followed := repointed[c.Path]
			if followed = followed && change == testtext.Edited; followed {
				change = testtext.Compare(language.Syntax, text, now)
			}
			if followed || name != c.Path && old != "" {
				change = max(change, testtext.Grown)
			}
			found[c.Path] = change
		}
	}
	for _, changes := range inline {
		files := phrase.Each(changes, func(c gitops.Change) testtext.File {
			return testtext.File{Old: string(t.base.Read(c.Path)), Now: string(t.result.Read(c.Path)), Whole: t.roleOf(c) == otherTest}
		})
		for i, change := range known.LanguageOf(changes[0].Path).InlineTests(files) {
			found[changes[i].Path] = change
		}
	}
	return found
}

// weighOtherTests judges the tests that are not parsed by their text.
func (a *audit) weighOtherTests() {
	changes := a.otherTests()
	a.rerunTests(changes)
	for _, c := range a.changes {
		switch changes[c.Path] {
		case testtext.Same:
		case testtext.Added:
			a.find(testFileChanged, c.Path, "Tests were added in this file.")
		case testtext.Grown:
			a.find(testFileChanged, c.Path, "The tests in this file were changed or moved, and check no less.")
		case testtext.Removed:
			a.find(testRemoved, c.Path, "The tests in this file are gone.")
		case testtext.Edited:
			a.find(testWeakened, c.Path, "Test lines were changed or removed here, and the tests may now check less.")
		case testtext.Muffled:
			a.find(testWeakened, c.Path, "The tests in this file gained code that can skip a test or hide its failure.")
		case testtext.Steered:
			a.find(testWeakened, c.Path, "This file gained code that can change what an existing assertion sees. "+
				"Put new steps after the last assertion, or in a new test.")
		}
	}
}

// weighCrossedChecks finds the checks that pass only with the changed tests and scripts.
func (a *audit) weighCrossedChecks() {
	if a.crossed == a.now || len(a.changed(otherTest, recipe, testData)) == 0 || a.count(verdict.Suspect) > 0 {
		return
	}
	// Old parsed tests that no longer compile fail other checks too; their assertions have been compared instead.
	unbuilt := false
	for _, o := range a.crossed.Outcomes {
		for _, name := range slices.Sorted(maps.Keys(o.Suites)) {
			p := o.Suites[name]
			unbuilt = unbuilt || p.Unbuilt
			if IsSource(name) && p.FailedOutsideTests() && !a.now.pkg(name).Failed {
				a.show(expectationChanged, name, "The base commit's version of these tests does not build or load against the new code.",
					p.BuildOutput+p.Output[""])
			}
		}
	}
	if unbuilt {
		return
	}
	inline := func(l ecosystem.Traits) bool {
		return l.InlineTests != nil && slices.ContainsFunc(l.Manifests, a.base.Has)
	}
	existed := slices.ContainsFunc(a.base.Files, IsForTests)
	existed = existed || len(a.changed(recipe)) > 0 && (len(a.recipes()) > 0 || slices.ContainsFunc(known.Traits(), inline))
	for _, o := range a.crossed.Outcomes {
		if existed && !o.Passed && !a.explained(o) && a.now.outcome(o.ID).Passed && !o.Required {
			a.show(expectationChanged, o.Command,
				"This check passes only with the changed tests and scripts. With the base commit's, it fails on the new code.", o.output)
		}
	}
}
