package python

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/python/manifest"
	"example.com/mm/internal/text/lazy"
)

// projects are those of one tree.
type projects struct {
	*ecosystem.Tree
	// all are sorted by their folders. They are looked for at the first call.
	all func() []*project
}

// project is a folder whose tests run together.
type project struct {
	*manifest.Project
	// tests are its files that may hold tests, and inner the folders of the projects inside it, both below Dir.
	tests, inner []string
}

// Read implements ecosystem.Ecosystem.
func (Ecosystem) Read(t *ecosystem.Tree) ecosystem.Projects { return read(t) }

func read(t *ecosystem.Tree) projects {
	return projects{t, sync.OnceValue(func() []*project { return find(t) })}
}

var (
	testFile   = lazy.Regexp(`(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$`)
	testFolder = lazy.Regexp(`(^|/)(tests?|testing)(/|$)`)
	holdsTests = lazy.Regexp(`(?m)^\s*(async +)?def test|^class Test`)
)

func find(t *ecosystem.Tree) []*project {
	found := map[string]*project{}
	for _, name := range t.Files {
		dir, isManifest := manifest.DirOf(name)
		if found[dir] != nil || !isManifest || isIgnored(dir) {
			continue
		}
		if p := manifest.Read(t.FS, dir); p.Exists() {
			found[dir] = &project{Project: p}
		}
	}
	for _, name := range t.Files {
		if !testFile().MatchString(name) || isIgnored(path.Dir(name)) {
			continue
		}
		p := found[ecosystem.Owner(found, name)]
		if p == nil && holdsTests().Match(t.Read(name)) {
			p = &project{Project: manifest.Read(t.FS, importRoot(t, name))}
			found[p.Dir] = p
		}
		if p != nil {
			p.tests = append(p.tests, ecosystem.Below(p.Dir, name))
		}
	}
	var all []*project
	for _, dir := range slices.Sorted(maps.Keys(found)) {
		if outer := found[ecosystem.Owner(found, dir)]; outer != nil {
			outer.inner = append(outer.inner, ecosystem.Below(outer.Dir, dir))
		}
		all = append(all, found[dir])
	}
	return all
}

func isIgnored(dir string) bool {
	return dir != "." && ecosystem.Ignored(dir) || strings.Contains(dir, "{{") || strings.Contains(dir, "site-packages")
}

// importRoot returns the folder from which a test with no manifest is run: the one above its package, or above its folder of tests.
func importRoot(t *ecosystem.Tree, test string) string {
	dir := path.Dir(test)
	for dir != "." && (testFolder().MatchString(dir) || t.Has(path.Join(dir, "__init__.py"))) {
		dir = path.Dir(dir)
	}
	return dir
}

// of returns the project that a file belongs to, or nil.
func (t projects) of(name string) (found *project) {
	for _, p := range t.all() {
		if ecosystem.Within(p.Dir, name) && (found == nil || ecosystem.Within(found.Dir, p.Dir)) {
			found = p
		}
	}
	return found
}

// hasTests goes by content too, since a module of the product may have a name like a test's.
func (p *project) hasTests() bool {
	settings := p.Pytest()
	if settings["python_files"] != nil || slices.Contains(settings["addopts"], "--doctest-modules") {
		return true
	}
	return slices.ContainsFunc(p.tests, func(name string) bool {
		return (!ecosystem.IsSample(path.Dir(name)) || testFolder().MatchString(strings.Split(name, "/")[0])) && holdsTests().Match(p.File(name))
	})
}

func (p *project) isDefault() bool { return !ecosystem.IsSample(p.Dir) && p.hasTests() }

func (t projects) NamesTests() bool { return slices.ContainsFunc(t.all(), (*project).hasTests) }

func (t projects) Dependencies() map[string]string {
	found := map[string]string{}
	for _, p := range t.all() {
		if i := slices.IndexFunc(manifest.Paths, p.Has); i >= 0 {
			for _, library := range p.Libraries() {
				found[library] = path.Join(p.Dir, manifest.Paths[i])
			}
		}
	}
	return found
}
