package gate

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"example.com/mm/gitops"
	"example.com/mm/internal/ecosystem/known"
	"example.com/mm/internal/ecosystem/testtext"
)

// weighPaths applies validate.protect and validate.requireTests.
func (t *trial) weighPaths() {
	for _, c := range t.changes {
		if i := slices.IndexFunc(t.Config.Protect, func(pattern string) bool { return protects(pattern, c.Path) }); i >= 0 {
			t.find(protectedPath, c.Path, fmt.Sprintf("This file was %s, and validate.protect covers it (%s).", c.Status, t.Config.Protect[i]))
		}
	}
	if !t.Config.RequireTests || t.bringsTests() {
		return
	}
	for _, c := range t.changed(product) {
		if IsSource(c.Path) && c.Status != "deleted" && !known.IsVendored(c.Path) && !t.onlyComments(c) {
			t.find(testsMissing, c.Path, "This code changed, but no test was added or changed, which validate.requireTests asks for.")
			return
		}
	}
}

// protects reports whether a pattern matches a file or a folder above it.
func protects(pattern, name string) bool {
	pattern = strings.TrimPrefix(path.Clean(strings.TrimSpace(pattern)), "/")
	return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
}

func (t *trial) bringsTests() bool {
	now := t.now.results()
	counts := func(id testID) bool {
		return now.ran(id) || now[id] == "" && !t.now.covers(id.Dir) || !t.result.tests[id].Reports
	}
	other := t.otherTests()
	return slices.ContainsFunc(slices.Concat(t.added(), t.edited()), counts) ||
		slices.ContainsFunc(t.changes, func(c gitops.Change) bool {
			return c.Status != "deleted" && (t.roleOf(c) == testData && t.inUse(c.Path) || other[c.Path] != testtext.Same)
		})
}

// onlyComments reports whether a parsed file's code is as it was.
func (t *trial) onlyComments(c gitops.Change) bool {
	parser := known.LanguageOf(c.Path).Parser
	return parser != nil && parser.SameCode(t.base.Read(c.Path), t.result.Read(c.Path))
}
