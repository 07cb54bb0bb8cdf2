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
	// The base is asked, since the change may have taken away what made subtests.
	branching := base.(*Code).suitesWith(t.mayMakeSubtests)
	return dirs, !slices.ContainsFunc(branching, func(dir string) bool { return slices.Contains(dirs, dir) })
}

// suitesWith returns the folders whose tests, or the code that helps those, have such a file.
func (t *Code) suitesWith(is func(*source) bool) (dirs []string) {
	var helpers []string
	for dir, files := range t.folders() {
		for _, s := range files {
			if isTest(s.path) && is(s) {
				dirs = append(dirs, dir)
			} else if !isTest(s.path) && (slices.Contains(s.imports, "testing") || t.Source.Helper(dir)) && is(s) {
				helpers = append(helpers, dir)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(append(dirs, t.withImporters(helpers)...))))
}

var subtestCall = lazy.Regexp(`\.\s*(Run|Fuzz)\b`)

// mayMakeSubtests is true of any file that uses a library, which may make them out of sight.
func (t *Code) mayMakeSubtests(s *source) bool {
	return subtestCall().Match(s.text) || slices.ContainsFunc(s.imports, func(imported string) bool {
		_, own := t.DirOf(imported)
		return !own && !isStandard(imported)
	})
}
