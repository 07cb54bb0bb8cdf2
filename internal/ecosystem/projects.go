package ecosystem

import (
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/text/lazy"
)

var samplePath = lazy.Regexp(`(?i)(^|[/_-])(examples?|samples?|demos?|fixtures?|templates?|docs?|website|fuzz|bench(es|marks?)?)(/|$)|` +
	`(^|/)(tests?|src/it)/`)

// IsSample reports whether a project's folder is that of an example, a fixture,
// a template or a docs site. Such a project is checked only when a change touches it.
func IsSample(dir string) bool { return samplePath().MatchString(dir) }

var proseNames = lazy.Regexp(`(?i)\.(md|markdown|rst|adoc)$|^(readme|license|licence|notice|authors|contributors|changelog)(\.txt)?$`)

// IsProse reports whether a file is written for people to read.
func IsProse(name string) bool { return proseNames().MatchString(path.Base(name)) }

// Below returns a path as seen from a folder that holds it.
func Below(dir, name string) string { return strings.TrimPrefix(name, dir+"/") }

// Owner returns the folder of the project nearest above a file, or "".
func Owner[P any](byDir map[string]P, file string) string {
	for _, dir := range Above(file) {
		if _, ok := byDir[dir]; ok {
			return dir
		}
	}
	return ""
}

// HasOrphans reports whether a folder holds a file with an extension that no project owns.
func HasOrphans[P any](t *Tree, byDir map[string]P, dir, extension string) bool {
	return slices.ContainsFunc(t.Files, func(file string) bool {
		return path.Ext(file) == extension && Within(dir, file) && Owner(byDir, file) == ""
	})
}
