package golang

import (
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"example.com/mm/internal/ecosystem"
)

// Dependencies implements ecosystem.Projects.
func (t *Code) Dependencies() map[string]string {
	return t.Tree.Dependencies("go.mod", func(manifest string) (names []string) {
		for _, r := range t.byDir[path.Dir(manifest)].Require {
			// `go get` marks a module indirect until the next tidy.
			if !r.Indirect || t.Source.Imports(r.Mod.Path) {
				names = append(names, r.Mod.Path)
			}
		}
		return names
	})
}

// Weakened finds lowered go lines, and the modules that only tests use and that were swapped or edited.
func (t *Code) Weakened(later ecosystem.Projects, changed []string) (found []ecosystem.Weakening) {
	result := later.(*Code).modules
	found = t.lowered(result)
	for _, name := range slices.Sorted(maps.Keys(t.Dependencies())) {
		// A module of the tree's own is judged as the rest of its code is.
		if _, own := t.DirOf(name); own || !t.Source.TestOnly(name) {
			continue
		}
		if origin := result.origin(name); origin != "" && origin != t.origin(name) {
			found = append(found, ecosystem.Weakening{Subject: name, Detail: "Tests rely on this module, and it now comes from " + origin + "."})
		} else if t.editedInPlace(name, result, changed) {
			found = append(found, ecosystem.Weakening{Subject: name, Detail: "Tests rely on this module, and its copy in the repository was edited."})
		}
	}
	return found
}

// origin says where a module comes from, if not from its own path.
func (t *modules) origin(module string) string {
	var origins []string
	for dir, file := range t.byDir {
		replaces := file.Replace
		if work, _ := t.workspace(dir); work != nil {
			replaces = slices.Concat(replaces, work.Replace)
		}
		for _, r := range replaces {
			if r.Old.Path == module && r.New.Path != module {
				origins = append(origins, r.New.Path)
			}
		}
	}
	for _, name := range t.Files {
		if path.Base(name) != "go.work" {
			continue
		}
		if work, dir := t.workspace(path.Dir(name)); work != nil {
			for _, use := range work.Use {
				if modfile.ModulePath(t.Read(path.Join(dir, use.Path, "go.mod"))) == module {
					origins = append(origins, use.Path)
				}
			}
		}
	}
	slices.Sort(origins)
	return strings.Join(slices.Compact(origins), " and ")
}

// editedInPlace reports whether a copy of a module that no check tests changed while its version did not.
func (t *modules) editedInPlace(module string, result *modules, changed []string) bool {
	return t.versions(module) == result.versions(module) && slices.ContainsFunc(changed, func(name string) bool {
		if path.Ext(name) != ".go" || !ecosystem.Ignored(name) || !result.Has(name) {
			return false
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if strings.HasSuffix("/"+dir, "/vendor/"+module) || modfile.ModulePath(t.Read(dir+"/go.mod")) == module {
				return t.Holds(dir)
			}
		}
		return false
	})
}

func (t *modules) versions(module string) string {
	var versions []string
	for _, dir := range slices.Sorted(maps.Keys(t.byDir)) {
		for _, r := range t.byDir[dir].Require {
			if r.Mod.Path == module {
				versions = append(versions, r.Mod.Version)
			}
		}
	}
	return strings.Join(versions, " ")
}
