package golang

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/phrase"
)

// modules are those that go would find by walking a tree.
type modules struct {
	*ecosystem.Tree
	byDir map[string]*modfile.File
}

func modulesOf(t *ecosystem.Tree) *modules {
	found := &modules{t, map[string]*modfile.File{}}
	for _, name := range t.Named("go.mod") {
		found.byDir[path.Dir(name)] = parseModule(t.Read(name))
	}
	return found
}

// parseModule reads what it can of a go.mod. If it is broken, the build says so.
func parseModule(text []byte) *modfile.File {
	file, err := modfile.Parse("go.mod", text, nil)
	if err != nil {
		file, err = modfile.ParseLax("go.mod", text, nil)
	}
	if err != nil {
		return &modfile.File{}
	}
	return file
}

// DirOf returns the folder of a package of one of the tree's modules.
func (t *modules) DirOf(importPath string) (dir string, ok bool) {
	longest := ""
	for root, file := range t.byDir {
		if file.Module == nil || !strings.HasPrefix(importPath, file.Module.Mod.Path) {
			continue
		}
		module := file.Module.Mod.Path
		rest, within := strings.CutPrefix(importPath+"/", module+"/")
		if here := path.Join(root, rest); within && (len(module) > len(longest) || module == longest && here < dir) {
			longest, dir = module, here
		}
	}
	return dir, longest != ""
}

// moduleOf returns the folder of the module that a folder belongs to, or "".
func (t *modules) moduleOf(dir string) string {
	for ; t.byDir[dir] == nil; dir = path.Dir(dir) {
		if dir == "." || dir == "/" {
			return ""
		}
	}
	return dir
}

// holds reports whether a folder has such files that no module below it claims.
func (t *modules) holds(root string, is func(file string) bool) bool {
	return slices.ContainsFunc(t.Files, func(name string) bool { return is(name) && t.owns(root, name) })
}

// linked returns the modules of the tree that one builds with, itself included, in place of published versions.
func (t *modules) linked(user string) []string {
	if user == "" {
		return []string{user}
	}
	copies, _ := t.copiesFor(user)
	return append(phrase.Each(copies, func(c localCopy) string { return c.dir }), user)
}

// inWorkspace reports whether a go.work uses a module.
func (t *modules) inWorkspace(dir string) bool {
	work, root := t.workspace(dir)
	return work != nil && slices.ContainsFunc(work.Use, func(use *modfile.Use) bool { return path.Join(root, use.Path) == dir })
}

// leftOut reports whether a go.work governs a module and does not use it, so that go refuses to work there.
func (t *modules) leftOut(dir string) bool {
	work, _ := t.workspace(dir)
	return work != nil && t.byDir[dir] != nil && !t.inWorkspace(dir)
}

// workspace returns the go.work that governs a folder, and the folder that holds it.
func (t *modules) workspace(dir string) (*modfile.WorkFile, string) {
	for ; ; dir = path.Dir(dir) {
		if name := path.Join(dir, "go.work"); t.Has(name) {
			work, _ := modfile.ParseWork(name, t.Read(name), nil)
			return work, dir
		}
		if dir == "." {
			return nil, ""
		}
	}
}
