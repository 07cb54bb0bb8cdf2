package golang

import (
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
)

// reach is what a change can break, by the folders of packages.
type reach struct {
	ecosystem.Change
	base, result *Code
	// edited have a changed Go file. In shaken, more changed than the bodies of
	// functions: their own declarations, or those of what they import.
	edited, shaken map[string]bool
	// forked have a changed file that only some configurations build.
	forked map[string]bool
}

func reachOf(base, result *Code, change ecosystem.Change) *reach {
	r := &reach{change, base, result, map[string]bool{}, map[string]bool{}, map[string]bool{}}
	var broken []string // whose importers may no longer compile
	for _, name := range change.Files {
		dir := path.Dir(name)
		if path.Base(name) == "go.mod" && result.byDir[dir] != nil {
			broken = append(broken, result.packagesOf(dir)...)
		}
		if result.isCompiledWith(name) {
			r.edited[dir] = true
		}
		if !isBuilt(name) {
			continue
		}
		old, now := base.source(name), result.source(name)
		was, is := declarations(old), declarations(now)
		r.edited[dir] = true
		if !slices.Equal(was, is) {
			r.shaken[dir] = true
		}
		if isTest(name) {
			continue
		}
		if old.isConstrained() || now.isConstrained() {
			r.forked[dir] = true
		}
		if r.forked[dir] || len(missing(was, is)) > 0 || old.pkg != now.pkg && old.pkg != "" {
			broken = append(broken, dir)
		}
	}
	for _, dir := range result.withImporters(broken) {
		r.shaken[dir] = true
	}
	return r
}

func (r *reach) changed(s *source) bool {
	_, ok := slices.BinarySearch(r.Files, s.path)
	return ok
}

// reached returns the packages that the change can break.
func (r *reach) reached() []string {
	all := maps.Clone(r.edited)
	maps.Copy(all, r.shaken)
	return slices.Sorted(maps.Keys(all))
}

func (t *Code) packagesOf(module string) []string {
	return t.within(module, slices.Sorted(maps.Keys(t.folders())))
}

// within returns those of some folders that belong to a module.
func (t *modules) within(module string, dirs []string) []string {
	return where(dirs, func(dir string) bool { return t.moduleOf(dir) == module })
}

// withImporters returns some packages and all that import them, in any configuration.
func (t *Code) withImporters(dirs []string) []string {
	if len(dirs) == 0 {
		return nil
	}
	users := t.users()
	found, passedOn := slices.Clone(dirs), map[string]bool{}
	for queue := slices.Clone(dirs); len(queue) > 0; queue = queue[1:] {
		if passedOn[queue[0]] {
			continue
		}
		passedOn[queue[0]] = true
		for _, user := range users[queue[0]] {
			found = append(found, path.Dir(user))
			if !isTest(user) {
				queue = append(queue, path.Dir(user))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

// users maps each package to the files that import the tree's copy of it.
func (t *Code) users() map[string][]string {
	users, linked := map[string][]string{}, map[string][]string{}
	for dir, files := range t.folders() {
		module := t.moduleOf(dir)
		if linked[module] == nil {
			linked[module] = t.linked(module)
		}
		for _, s := range files {
			for _, imported := range s.imports {
				if used, ok := t.DirOf(imported); ok && slices.Contains(linked[module], t.moduleOf(used)) {
					users[used] = append(users[used], s.path)
				}
			}
		}
	}
	return users
}

// built returns the files of a package that a configuration builds.
func (t *Code) built(c target, dir string) []*source { return where(t.folders()[dir], c.builds) }

// foreign returns the files of a package that only other configurations than the worker's build.
func (t *Code) foreign(dir string) []*source {
	return where(t.folders()[dir], func(s *source) bool { return !host.builds(s) && !t.isLoose(s) })
}

// isLoose reports whether a file is part of no package, as a generator that is run by its name.
func (t *Code) isLoose(s *source) bool {
	if !isBuilt(s.path) || slices.Contains(tagWord().FindAllString(s.constraint, -1), "ignore") && !host.builds(s) {
		return true
	}
	return s.constraint != "" && slices.ContainsFunc(t.built(host, path.Dir(s.path)), func(other *source) bool {
		return strings.TrimSuffix(other.pkg, "_test") != strings.TrimSuffix(s.pkg, "_test")
	})
}

// otherBuild is a configuration besides the worker's, with the packages that the change can break in it.
type otherBuild struct {
	target
	dirs []string
}

// otherBuilds returns few configurations that together build the files which the change can break and the worker's leaves out.
func (r *reach) otherBuilds() (builds []*otherBuild) {
	for _, dir := range r.reached() {
		builds = r.addBuilds(builds, dir)
	}
	for _, b := range builds {
		b.dirs = where(slices.Compact(slices.Sorted(slices.Values(b.dirs))), func(dir string) bool { return r.result.checkable(b.target, dir) })
	}
	return builds
}

func (r *reach) addBuilds(builds []*otherBuild, dir string) []*otherBuild {
	files, dirs := r.result.foreign(dir), []string{dir}
	if r.forked[dir] {
		// The package may now offer less on one system than on another, or have lost its file for one.
		files, dirs = append(files, r.base.foreign(dir)...), r.result.withImporters(dirs)
	}
	for _, s := range files {
		i := slices.IndexFunc(builds, func(b *otherBuild) bool { return b.builds(s) })
		if i < 0 {
			c, ok := targetOf(s)
			if !ok {
				continue
			}
			i, builds = len(builds), append(builds, &otherBuild{target: c})
		}
		if r.shaken[dir] || r.changed(s) || !r.result.onlyAdds(builds[i].target, dir) {
			builds[i].dirs = append(builds[i].dirs, dirs...)
		}
	}
	return builds
}

// onlyAdds reports whether a configuration has all of a package that the worker's has. Then a function's body compiles in both or in neither.
func (t *Code) onlyAdds(c target, dir string) bool {
	return !c.isForeign() && !slices.ContainsFunc(t.built(host, dir), func(s *source) bool { return !c.builds(s) })
}

// checkable reports whether a package exists in a configuration, and needs no C compiler for another system there.
func (t *Code) checkable(c target, dir string) bool {
	withC := c
	withC.cgo = true
	return len(t.built(c, dir)) > 0 && (!c.isForeign() || !slices.ContainsFunc(t.built(withC, dir), (*source).usesC))
}

// Reached implements ecosystem.Narrowing. A file that is not Go counts for the nearest package above it.
func (t *Code) Reached(other ecosystem.Projects, module string, files []string) (suites []string, all bool) {
	var dirs []string
	for _, name := range files {
		dir := path.Dir(name)
		if slices.Contains([]string{"go.mod", "go.sum", "go.work"}, path.Base(name)) && (dir == module || path.Base(name) == "go.work") {
			return nil, true
		}
		for dir != "." && path.Ext(name) != ".go" && len(t.folders()[dir]) == 0 {
			dir = path.Dir(dir)
		}
		dirs = append(dirs, dir)
	}
	for _, dir := range t.within(module, slices.Concat(t.withImporters(dirs), other.(*Code).withImporters(dirs))) {
		if len(t.built(host, dir)) > 0 {
			suites = append(suites, t.importPath(dir))
		}
	}
	return suites, slices.Contains(suites, "")
}
