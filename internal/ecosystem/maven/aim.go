package maven

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/lazy"
)

// otherSources matches the Java files of a module that only a profile or another JDK compiles, as those in src/main/java21.
var otherSources = lazy.Regexp(`^src/\w+/java-?\d*/`)

// Aim implements ecosystem.Aiming.
func (t *builds) Aim(_ ecosystem.Projects, change ecosystem.Change) []ecosystem.Aimed {
	runs := map[string]*ecosystem.Aimed{} // by ID
	var parses []ecosystem.Aimed
	for _, file := range change.Files {
		dir := ecosystem.Owner(t.poms, file)
		if dir == "" {
			continue
		}
		inside := ecosystem.Below(dir, file)
		compiled := isJava(file) && t.model(dir).compiles(inside)
		if compiled || inside == manifestName || strings.HasPrefix(inside, "src/main/resources/") {
			c := t.checkOf(dir, change.OwnChecks)
			runs[c.ID] = cmp.Or(runs[c.ID], &ecosystem.Aimed{Check: c})
			if compiled {
				runs[c.ID].Files = append(runs[c.ID].Files, file)
			}
		} else if isJava(file) && t.Has(file) && otherSources().MatchString(inside) {
			parses = append(parses, ecosystem.Aimed{Check: parseCheck(t.places[dir].root, file), Files: []string{file}})
		}
	}
	var aimed []ecosystem.Aimed
	for _, id := range slices.Sorted(maps.Keys(runs)) {
		aimed = append(aimed, *runs[id])
	}
	return append(aimed, parses...)
}

// checkOf returns the run of Maven that builds a module, with or without its tests.
func (t *builds) checkOf(dir string, onlyCompile bool) ecosystem.Check {
	at, flags := t.places[dir], ""
	if at.profile != "" {
		flags = "-P " + ecosystem.ShellWord(at.profile) + " -pl " + ecosystem.ShellWord(":"+t.poms[dir].Name) + " -am "
	}
	if !onlyCompile {
		return t.testCheck(at.root, flags)
	}
	c := t.testCheck(at.root, flags+"-DskipTests ")
	c.Builds, c.ForSuites = true, ""
	return c
}

// compiles reports whether a module's build compiles a Java file, by its path in the module. One among the tests' resources is their data.
func (m model) compiles(file string) bool {
	if strings.HasPrefix(file, "src/test/resources/") {
		return true
	}
	dirs := []string{
		cmp.Or(m.first(func(s section) []string { return []string{s.Sources} }), "src/main/java"),
		cmp.Or(m.first(func(s section) []string { return []string{s.TestSources} }), "src/test/java"),
	}
	var excludes []string
	for _, s := range m.sections() {
		dirs = slices.Concat(dirs, s.settings("build-helper-maven-plugin", "sources"), s.settings(compilerPlugin, "compileSourceRoots"))
		excludes = slices.Concat(excludes, s.settings(compilerPlugin, "excludes"), s.settings(compilerPlugin, "testExcludes"))
	}
	return m[0].Packaging != "pom" && slices.ContainsFunc(dirs, func(dir string) bool {
		dir = path.Clean(m.expand(dir))
		excluded := func(pattern string) bool { return doublestar.MatchUnvalidated(path.Join(dir, m.expand(pattern)), file) }
		return ecosystem.Within(dir, file) && !slices.ContainsFunc(excludes, excluded)
	})
}

// parseCheck has the compiler stop once it has parsed a file, so that it needs no class path.
func parseCheck(root, file string) ecosystem.Check {
	word := ecosystem.ShellWord("./" + file)
	return ecosystem.Check{
		ID: "javac " + file, Command: "javac (syntax only) " + file, Project: root, Needs: "mvn",
		Script: "[ ! -e " + word + ` ] || "${JAVA_HOME:+$JAVA_HOME/bin/}javac" -encoding UTF-8 -proc:none -d "$TMPDIR" ` +
			"-XDshould-stop.ifError=PARSE -XDshould-stop.ifNoError=PARSE " + word,
	}
}
