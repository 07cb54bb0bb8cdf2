package golang

import (
	"path"
	"slices"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// Exposed implements ecosystem.Narrowing.
func (t *Code) Exposed(base ecosystem.Projects, changed []string) (dirs []string, plain bool) {
	if slices.ContainsFunc(changed, func(name string) bool { return !isBuilt(name) || isTest(name) || !t.Has(name) }) {
		return nil, false
	}
	edited := phrase.Each(changed, path.Dir)
	dirs = slices.Concat(t.withImporters(edited), base.(*Code).withImporters(edited), t.suitesWith((*source).roams))
	for _, name := range changed {
		dirs = append(dirs, ecosystem.Above(name)...) // whose tests can read it by a path that does not climb
	}
	// The base is asked, since the change may have taken away what made subtests.
	branching := base.(*Code).suitesWith(t.mayMakeSubtests)
	return dirs, !slices.ContainsFunc(branching, func(dir string) bool { return slices.Contains(dirs, dir) })
}

// suitesWith returns the folders whose tests are built with such a file.
func (t *Code) suitesWith(is func(*source) bool) (dirs []string) {
	var imported []string
	for dir, files := range t.folders() {
		for _, s := range files {
			if isTest(s.path) && is(s) {
				dirs = append(dirs, dir)
			} else if !isTest(s.path) && is(s) {
				imported = append(imported, dir)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(append(dirs, t.withImporters(imported)...))))
}

var subtestCall = lazy.Regexp(`\.\s*(Run|Fuzz)\b`)

// mayMakeSubtests is true of any test or helper that uses a library, which may make them out of sight.
func (t *Code) mayMakeSubtests(s *source) bool {
	if !isTest(s.path) && !slices.Contains(s.imports, "testing") && !t.Source.Helper(path.Dir(s.path)) {
		return false
	}
	return subtestCall().Match(s.text) || slices.ContainsFunc(s.imports, func(imported string) bool {
		_, own := t.DirOf(imported)
		return !own && !isStandard(imported)
	})
}
