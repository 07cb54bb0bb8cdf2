package gate

import (
	"path"
	"slices"
	"sync"

	"example.com/mm/gitops"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// role is what a file is to the checks.
type role int

const (
	// product is what the checks judge; all else is what they judge it by.
	product role = iota
	// parsedTest is a file of tests or of test helpers, in a language that mm parses.
	parsedTest
	// testData is a golden file or another fixture.
	testData
	// otherTest is a file of tests in another language.
	otherTest
	// recipe is a makefile or a script that a check runs, or the settings of a test runner.
	recipe
)

var (
	dataPath      = lazy.Regexp(`(^|/)(testdata|test[-_]?(data|fixtures)|_*fixtures_*|_?golden|__snapshots__)/|\.(golden|snap)$`)
	otherTestPath = lazy.Regexp(`(^|/)(tests?|__tests__|__mocks__|spec)/|(^|/)(test[-_][^/]*|tests?|conftest|[^/]*[._-](tests?|spec)|[^/]*Tests?)\.\w+$`)
)

// IsSource reports whether a file is code, by its name.
func IsSource(name string) bool { return known.LanguageOf(name).Extensions != nil }

// IsForTests reports whether a file is a test or a test's data, by its name.
func IsForTests(name string) bool {
	return dataPath().MatchString(name) || otherTestPath().MatchString(name)
}

// Product returns a test for whether a file of a tree is the project's own, and
// is among what the checks judge: no test, test data, recipe or vendored code.
func (g *Gate) Product(tree string) func(name string) bool {
	read := sync.OnceValues(func() (*trial, error) { return g.compare(tree) })
	return func(name string) bool {
		t, err := read()
		return err == nil && !known.IsVendored(name) && !dataPath().MatchString(name) && t.roleOf(gitops.Change{Path: name}) == product
	}
}

// roleOf goes by the base wherever it can, so that a change cannot give a file a milder role.
func (t *trial) roleOf(c gitops.Change) role {
	name, dir := c.Path, path.Dir(c.Path)
	parser := known.LanguageOf(name).Parser
	switch {
	case known.IsVendored(name):
		return product
	case parser != nil && parser.Reads(name):
		isNewHelper := t.result.folder(dir).IsHelper && !t.base.folder(dir).HasCode
		if parser.IsTest(name) || t.base.folder(dir).IsHelper || isNewHelper {
			return parsedTest
		}
		return product
	case dataPath().MatchString(name):
		return testData
	case known.Settings().MatchString(name):
		return recipe
	case parser == nil && IsSource(name) && otherTestPath().MatchString(name):
		return otherTest
	case t.recipes()[name] != nil:
		return recipe
	case !IsSource(name) && !known.IsManifest(name) &&
		(t.base.isFixture(name, true) || otherTestPath().MatchString(dir+"/") && !ecosystem.IsProse(name)):
		return testData
	}
	return product
}

// changed returns the changes to files in these roles.
func (t *trial) changed(roles ...role) []gitops.Change {
	return slices.DeleteFunc(slices.Clone(t.changes), func(c gitops.Change) bool { return !slices.Contains(roles, t.roleOf(c)) })
}

func pathsOf(changes []gitops.Change) []string {
	return phrase.Each(changes, func(c gitops.Change) string { return c.Path })
}
