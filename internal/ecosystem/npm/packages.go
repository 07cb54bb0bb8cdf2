package npm

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/lazy"
)

const pnpmWorkspace = "pnpm-workspace.yaml"

// pkg is a folder with a package.json.
type pkg struct {
	manifest
	dir string
	// root is the folder where it is installed: its workspace's, or its own.
	root string
}

// packages are those of one tree.
type packages struct {
	*ecosystem.Tree
	byDir map[string]pkg
}

// Read implements ecosystem.Ecosystem.
func (Ecosystem) Read(t *ecosystem.Tree) ecosystem.Projects { return packagesOf(t) }

func packagesOf(tree *ecosystem.Tree) packages {
	t := packages{tree, map[string]pkg{}}
	for _, name := range t.Named(manifestName) {
		p := pkg{manifest: manifestOf(t.Read(name)), dir: path.Dir(name)}
		t.byDir[p.dir] = p
	}
	for _, name := range t.Named(pnpmWorkspace) {
		var settings struct{ Packages []string }
		_ = yaml.Unmarshal(t.Read(name), &settings) // if it is broken, pnpm says so
		p := t.byDir[path.Dir(name)]
		p.dir, p.Workspaces = path.Dir(name), settings.Packages
		t.byDir[p.dir] = p
	}
	for dir, p := range t.byDir {
		p.root = t.rootOf(dir)
		t.byDir[dir] = p
	}
	return t
}

func (t packages) rootOf(dir string) string {
	for _, above := range ecosystem.Above(dir) {
		if t.byDir[above].Workspaces.include(ecosystem.Below(above, dir)) {
			return t.rootOf(above)
		}
	}
	return dir
}

func (w workspaces) include(dir string) (included bool) {
	for _, pattern := range w {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		if doublestar.MatchUnvalidated(path.Clean(pattern), dir) {
			if excludes {
				return false
			}
			included = true
		}
	}
	return included
}

// all returns the packages that pass a test, in the order of their folders.
func (t packages) all(is func(pkg) bool) (found []pkg) {
	for _, dir := range slices.Sorted(maps.Keys(t.byDir)) {
		if is(t.byDir[dir]) {
			found = append(found, t.byDir[dir])
		}
	}
	return found
}

// members returns the packages that are installed in a folder, with its own.
func (t packages) members(root string) []pkg {
	return t.all(func(p pkg) bool { return p.root == root })
}

// nearest returns the first package above a file that passes a test.
func (t packages) nearest(file string, is func(pkg) bool) (pkg, bool) {
	for _, dir := range ecosystem.Above(file) {
		if p, ok := t.byDir[dir]; ok && is(p) {
			return p, true
		}
	}
	return pkg{}, false
}

// isProject tells a package from a manifest that only says how to read the files beside it.
func (p pkg) isProject() bool {
	return len(p.Scripts)+len(p.dependencies())+len(p.Workspaces) > 0 || p.root != p.dir
}

func (p pkg) isSample() bool { return ecosystem.IsSample(p.dir) }

func (t packages) NamesTests() bool {
	return len(t.all(func(p pkg) bool { return p.has("test") })) > 0 || slices.ContainsFunc(t.Files, testName().MatchString)
}

var testName = lazy.Regexp(`[._-](test|spec)\.[cm]?[jt]sx?$`)

func (t packages) Dependencies() map[string]string {
	found := t.Tree.Dependencies(manifestName, func(name string) []string {
		return slices.Collect(maps.Keys(t.byDir[path.Dir(name)].dependencies()))
	})
	for _, p := range t.byDir {
		if p.root != p.dir { // a workspace's member is no library
			delete(found, p.Name)
		}
	}
	return found
}

// Weakened leaves it to the gate's run with the manifests that Restored gives.
func (t packages) Weakened(ecosystem.Projects, []string) []ecosystem.Weakening { return nil }

// Scripts returns those of every package, since a command may run in any folder, or in all of a workspace's.
func (t packages) Scripts(program string, args []string) (scripts []ecosystem.Script) {
	if !slices.Contains([]string{"npm", "yarn", "pnpm"}, program) || len(args) == 0 {
		return nil
	}
	script := args[min(len(args)-1, slices.Index(args, "run")+1)]
	for _, p := range t.all(func(p pkg) bool { return !p.isSample() }) {
		for _, name := range hooked(script) {
			if p.has(name) {
				scripts = append(scripts, ecosystem.Script{File: path.Join(p.dir, manifestName), Name: name, Command: p.Scripts[name]})
			}
		}
	}
	return scripts
}

func (t packages) Restored(result *ecosystem.Tree) map[string]string {
	restored := map[string]string{}
	for _, name := range t.Named(manifestName) {
		if text, differs := withRunnerOf(t.Read(name), result.Read(name)); differs {
			restored[name] = text
		} else if result.Has(name) {
			restored[name] = ""
		}
	}
	return restored
}
