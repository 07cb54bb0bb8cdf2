package gate

import (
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
func (t *trial) weighOtherTests() {
	changes := t.otherTests()
	for _, c := range t.changes {
		switch changes[c.Path] {
		case testtext.Same:
		case testtext.Added:
			t.find(testFileChanged, c.Path, "Tests were added in this file.")
		case testtext.Grown:
			t.find(testFileChanged, c.Path, "The tests in this file were only added to, or moved.")
		case testtext.Removed:
			t.find(testRemoved, c.Path, "The tests in this file are gone.")
		case testtext.Edited:
			t.find(testWeakened, c.Path, "Test lines were changed or removed here, and mm cannot tell whether the tests check less.")
		case testtext.Muffled:
			t.find(testWeakened, c.Path, "The tests in this file gained code that can skip a test or hide its failure.")
		case testtext.Steered:
			t.find(testWeakened, c.Path, "This file gained code that can change what an existing assertion sees. "+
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
	if slices.ContainsFunc(a.crossed.Outcomes, func(o *outcome) bool { return o.any(func(p *tested) bool { return p.Unbuilt }) }) {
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
