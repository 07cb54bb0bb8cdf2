package maven

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/mm/internal/ecosystem"
)

// builds are a tree's Maven projects.
type builds struct {
	*ecosystem.Tree
	// poms has each module by its folder.
	poms map[string]*pom
	// places says how each is built.
	places map[string]place
}

// place is where a module stands: in the build that starts in a folder, and perhaps only with a profile.
type place struct{ root, profile string }

// Read implements ecosystem.Ecosystem.
func (Ecosystem) Read(t *ecosystem.Tree) ecosystem.Projects { return readBuilds(t) }

func readBuilds(tree *ecosystem.Tree) *builds {
	t := &builds{tree, map[string]*pom{}, map[string]place{}}
	listed := map[string]bool{}
	for _, file := range t.Named(manifestName) {
		// Among resources, a pom.xml is data.
		if strings.Contains("/"+file, "/src/test/resources/") || strings.Contains("/"+file, "/src/main/resources/") {
			continue
		}
		p := pomOf(file, t.Read(file))
		t.poms[path.Dir(file)] = p
		for _, s := range p.sections(true) {
			for _, module := range s.Modules {
				listed[p.folder(module)] = true
			}
		}
	}
	// The second round is for modules that list each other.
	for _, isListed := range []bool{false, true} {
		for _, dir := range t.dirs() {
			if listed[dir] == isListed {
				t.place(dir, place{root: dir})
			}
		}
	}
	return t
}

func (t *builds) dirs() []string { return slices.Sorted(maps.Keys(t.poms)) }

// folder returns that of a module or a parent, which a pom may name by its folder or its file.
func (p *pom) folder(named string) string {
	dir := path.Join(path.Dir(p.file), slashed(named))
	if path.Ext(dir) == ".xml" {
		return path.Dir(dir)
	}
	return dir
}

func (t *builds) place(dir string, at place) {
	p := t.poms[dir]
	if _, placed := t.places[dir]; placed || p == nil {
		return
	}
	t.places[dir] = at
	for _, s := range p.sections(false) {
		for _, module := range s.Modules {
			t.place(p.folder(module), at)
		}
	}
	for _, profile := range p.Profiles {
		for _, module := range profile.Modules {
			t.place(p.folder(module), place{at.root, strings.TrimPrefix(at.profile+","+profile.ID, ",")})
		}
	}
}

// localParent returns a pom's parent, if that is in the tree.
func (t *builds) localParent(p *pom) *pom {
	if p.Parent == nil || p.file == "" {
		return nil
	}
	if near := t.poms[p.folder(cmp.Or(p.Parent.RelativePath, ".."))]; near != nil && near.Name == p.Parent.Name {
		return near
	}
	return t.named(p.Parent.artifact)
}

func (t *builds) named(a artifact) *pom {
	for _, dir := range t.dirs() {
		if t.poms[dir].key() == a.key() {
			return t.poms[dir]
		}
	}
	return nil
}

func (t *builds) model(dir string) model { return modelOf(t.poms[dir], t.localParent) }

// modules returns the folders of those that a plain run of Maven in a folder builds.
func (t *builds) modules(root string) []string {
	return slices.DeleteFunc(t.dirs(), func(dir string) bool { return t.places[dir] != place{root: root} })
}

// usual returns the folders of the builds that are checked whatever the change.
func (t *builds) usual() []string {
	hasTests := func(dir string) bool {
		return t.Holds(path.Join(dir, cmp.Or(t.model(dir).first(func(s section) []string { return []string{s.TestSources} }), "src/test")))
	}
	return slices.DeleteFunc(t.dirs(), func(dir string) bool {
		return t.places[dir].root != dir || ecosystem.IsSample(dir) || !slices.ContainsFunc(t.modules(dir), hasTests)
	})
}

// Checks has one run for each usual build, since Maven is slow to start. One of the base's stays while its code does.
func (t *builds) Checks(base ecosystem.Projects) (checks []ecosystem.Check) {
	roots := t.usual()
	for _, dir := range base.(*builds).usual() {
		if t.places[dir].root == dir || ecosystem.HasOrphans(t.Tree, t.poms, dir, ".java") && !t.Has(path.Join(dir, "build.gradle")) {
			roots = append(roots, dir)
		}
	}
	for _, root := range slices.Compact(slices.Sorted(slices.Values(roots))) {
		checks = append(checks, t.testCheck(root, ""))
	}
	return checks
}

func isJava(file string) bool { return path.Ext(file) == ".java" }

func (t *builds) testCheck(root, flags string) ecosystem.Check {
	phase := "test"
	if modules := t.modules(root); len(modules) > 1 && slices.ContainsFunc(modules, t.reshapesItsJar) {
		phase = "package"
	}
	command := ecosystem.InFolder(root, "mvn -B "+flags+phase)
	return ecosystem.Check{
		ID: "mvn " + flags + root, Command: command, Script: command, ForSuites: command + " " + suitesFlag, Project: root, Needs: "mvn",
	}
}

// reshapesItsJar reports whether a module's jar holds more than its classes, so that other modules may need it made.
func (t *builds) reshapesItsJar(dir string) bool {
	p := t.poms[dir]
	return p.Packaging == "maven-plugin" || slices.ContainsFunc(p.Plugins, func(p plugin) bool {
		return p.Name == "moditect-maven-plugin" || p.Name == "maven-shade-plugin" && len(t.users(dir)) > 0
	})
}

// users returns the modules that depend on one.
func (t *builds) users(dir string) []string {
	return slices.DeleteFunc(t.dirs(), func(other string) bool {
		return !slices.ContainsFunc(t.poms[other].Dependencies, func(d dependency) bool { return d.Name == t.poms[dir].Name })
	})
}

func (t *builds) NamesTests() bool { return len(t.poms) > 0 }

func (t *builds) Dependencies() map[string]string {
	found := map[string]string{}
	for _, dir := range t.dirs() {
		for _, d := range t.poms[dir].Dependencies {
			if library := t.model(dir).resolve(d.artifact); t.named(library) == nil {
				found[library.key()] = t.poms[dir].file
			}
		}
	}
	return found
}

// Versions implements ecosystem.Pinned. Even a build that names no version needs a JDK, and not just a runtime.
func (t *builds) Versions() (checks []ecosystem.Check) {
	const script = `have=$("${JAVA_HOME:+$JAVA_HOME/bin/}javac" -version 2>&1 | sed -En 's/^javac (1\.)?([0-9]+).*/\2/p') || ` +
		`{ echo "The worker has no JDK."; exit 1; }; ` +
		`[ "$have" -ge %d ] || { echo "pom.xml asks for Java %[1]d, and the worker has JDK $have."; exit 1; }`
	for _, root := range t.usual() {
		least := 0
		for _, dir := range t.modules(root) {
			least = max(least, t.model(dir).javaVersion())
		}
		checks = append(checks, ecosystem.Check{
			ID: "javac " + root, Command: "javac -version", Script: fmt.Sprintf(script, least), Project: root, Needs: "mvn",
		})
	}
	return checks
}

const compilerPlugin = "maven-compiler-plugin"

// javaVersion returns the one that a module is compiled for, or 0.
func (m model) javaVersion() int {
	var versions []string
	for _, name := range []string{"release", "target", "source"} {
		versions = append(versions, m.first(func(s section) []string { return s.settings(compilerPlugin, name) }), m.expand("${maven.compiler."+name+"}"))
	}
	// Spring Boot's parent passes this one on.
	for _, text := range append(versions, m.expand("${java.version}")) {
		if version, err := strconv.Atoi(strings.TrimPrefix(text, "1.")); err == nil {
			return version
		}
	}
	return 0
}
