package golang

import (
	"go/version"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"example.com/mm/internal/ecosystem"
)

// Apart implements ecosystem.Narrowing. One tree is enough to ask: all that
// leads from a module to the first changed file on its way is the same in both.
func (t *Code) Apart(changed []string) (apart []string) {
	if slices.ContainsFunc(changed, bearsOnAll) {
		return nil
	}
	read := map[scope]needs{}
	for _, module := range slices.Sorted(maps.Keys(t.byDir)) {
		encloses := slices.ContainsFunc(changed, func(name string) bool { return ecosystem.Within(module, name) })
		if !encloses && !t.mayUse(module, changed, read) {
			apart = append(apart, module)
		}
	}
	return apart
}

// bearsOnAll reports whether a file can change where modules end, or which versions a workspace builds with.
func bearsOnAll(name string) bool {
	return isManifest(name) || strings.Contains("/"+name, "/vendor/")
}

func isManifest(name string) bool {
	return slices.Contains(Ecosystem{}.Traits().Manifests, path.Base(name))
}

// mayUse reports whether a module builds with one of some files outside its folder, or its tests may read one.
func (t *modules) mayUse(module string, changed []string, read map[scope]needs) bool {
	copies, unlisted := t.copiesFor(module)
	seen := map[string]bool{}
	for queue := append([]string{module}, unlisted...); len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		if seen[dir] {
			continue
		}
		seen[dir] = true
		// With no go.mod it is a link, a submodule or outside the tree.
		if !t.Has(path.Join(dir, "go.mod")) {
			return true
		}
		s := scope{dir, dir == module}
		if _, ok := read[s]; !ok {
			read[s] = t.needsOf(s)
		}
		embeds := slices.Contains(read[s].paths, "embed")
		buildsWith := func(name string) bool { return t.owns(dir, name) && (embeds || !isTest(name)) }
		if read[s].roams || slices.ContainsFunc(changed, buildsWith) {
			return true
		}
		for _, c := range copies {
			if slices.ContainsFunc(read[s].paths, func(name string) bool { return t.provides(c, name) }) {
				queue = append(queue, c.dir)
			}
		}
	}
	return false
}

// owns reports whether a file is in a folder, and no module below that claims it.
func (t *modules) owns(dir, name string) bool {
	return ecosystem.Within(dir, name) && t.moduleOf(path.Dir(name)) == t.moduleOf(dir)
}

// localCopy is a folder from which the go command takes a module, in place of a published version.
type localCopy struct{ module, dir string }

// provides reports whether a module or a package may be found in a copy.
func (t *modules) provides(c localCopy, name string) bool {
	rest, ok := strings.CutPrefix(name+"/", c.module+"/")
	return ok && t.moduleOf(path.Join(c.dir, rest)) == t.moduleOf(c.dir)
}

// copiesFor returns the copies that a module builds with, and the folders of
// those that a library may import although the module's own files do not name them.
func (t *modules) copiesFor(module string) (copies []localCopy, unlisted []string) {
	members := []string{module}
	if work, root := t.workspace(module); t.inWorkspace(module) {
		members, copies = nil, replaced(root, work.Replace)
		for _, use := range work.Use {
			members = append(members, folder(root, use.Path))
		}
	}
	indirect := map[string]bool{}
	for _, dir := range members {
		file := t.manifest(dir)
		if file.Module == nil {
			return nil, []string{unknownFolder}
		}
		copies = append(append(copies, localCopy{file.Module.Mod.Path, dir}), replaced(dir, file.Replace)...)
		for _, r := range file.Require {
			indirect[r.Mod.Path] = indirect[r.Mod.Path] || r.Indirect
		}
	}
	// Before 1.17, a go.mod need not list what its libraries import. And one member can raise a library's version for all.
	own := t.byDir[module]
	listsAll := own.Go != nil && version.Compare("go"+own.Go.Version, "go1.17") >= 0
	for _, c := range copies {
		if len(own.Require) > 0 && (!listsAll || indirect[c.module]) {
			unlisted = append(unlisted, c.dir)
		}
	}
	return copies, unlisted
}

// manifest returns the go.mod of any folder, also one that the search for modules leaves out.
func (t *modules) manifest(dir string) *modfile.File {
	if file := t.byDir[dir]; file != nil {
		return file
	}
	return parseModule(t.Read(path.Join(dir, "go.mod")))
}

func replaced(from string, replaces []*modfile.Replace) (copies []localCopy) {
	for _, r := range replaces {
		if r.New.Version == "" {
			copies = append(copies, localCopy{r.Old.Path, folder(from, r.New.Path)})
		}
	}
	return copies
}

// unknownFolder stands for any that is not the tree's.
const unknownFolder = "/"

// folder returns the one that a manifest in from names.
func folder(from, name string) string {
	if dir := path.Join(from, name); !path.IsAbs(name) && filepath.IsLocal(dir) {
		return dir
	}
	return unknownFolder
}
