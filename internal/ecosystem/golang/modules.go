package golang

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"example.com/mm/internal/ecosystem"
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
		if file.Module == nil {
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

// holdsGo reports whether a folder has Go files that no module below it claims.
func (t *modules) holdsGo(root string) bool {
	return slices.ContainsFunc(t.Files, func(name string) bool {
		if !isBuilt(name) {
			return false
		}
		dir := path.Dir(name)
		for dir != root && dir != "." && t.byDir[dir] == nil {
			dir = path.Dir(dir)
		}
		return dir == root
	})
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
