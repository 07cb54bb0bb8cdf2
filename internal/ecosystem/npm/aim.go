package npm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/lazy"
)

// maxFiles is how many one check takes, since its script is one argument, which Linux limits to 128 KiB. It is even, for pairs.
const maxFiles = 400

// Aim parses the changed files, checks the packages that they are in, and runs those packages' own tsc and linters.
func (t packages) Aim(base ecosystem.Projects, change ecosystem.Change) (aimed []ecosystem.Aimed) {
	t = t.keeping(base.(packages))
	files := slices.DeleteFunc(slices.Clone(change.Files), func(name string) bool {
		return ecosystem.IsProse(name) || isInstalled(name) || dataDir().MatchString(name)
	})
	present := slices.DeleteFunc(slices.Clone(files), func(name string) bool { return !isScript(name) || !t.Has(name) })
	aimed = parsing(slices.DeleteFunc(slices.Concat(present, t.soundFixtures(base.(packages), change.Files)), t.needsBabel))
	add := func(more ...ecosystem.Aimed) {
		for _, a := range more {
			if !slices.ContainsFunc(aimed, func(old ecosystem.Aimed) bool { return old.ID == a.ID }) {
				aimed = append(aimed, a)
			}
		}
	}
	built := t.componentsByBuild(files)
	for _, c := range t.checksFor(t.touched(files)) {
		if c.Installs || c.Builds || !change.OwnChecks {
			add(ecosystem.Aimed{Check: c, Files: built[c.ID]})
		}
	}
	for _, tool := range tools {
		if tool == tsc { // which also finds what still imports a deleted file
			typed := slices.DeleteFunc(slices.Clone(files), func(name string) bool { return !isScript(name) && !isVue(name) })
			add(t.toolChecks(tool, typed)...)
		} else {
			add(t.toolChecks(tool, present)...)
		}
	}
	return append(aimed, t.importChecks(base.(packages), change)...) // after the builds, which may write what is imported
}

// componentsByBuild maps the ID of a build to the components of its package among some files. tsc alone builds none.
func (t packages) componentsByBuild(files []string) map[string][]string {
	built := map[string][]string{}
	for _, name := range files {
		p, _ := t.nearest(name, pkg.isProject)
		if !isComponent(name) || !p.has("build") {
			continue
		}
		if runner := t.runnerOf("build", p); strings.TrimSpace(plainTsc().ReplaceAllString(runner.runs("build"), "")) != "" {
			id := t.check(runner, "build", "").ID
			built[id] = append(built[id], name)
		}
	}
	return built
}

// soundFixtures returns the changed scripts among test data that parsed on the base, and so are not broken on purpose.
func (t packages) soundFixtures(base packages, changed []string) []string {
	return slices.DeleteFunc(slices.Clone(changed), func(name string) bool {
		isEdited := isScript(name) && dataDir().MatchString(name) && !isInstalled(name) && t.Has(name) && base.Has(name)
		return !isEdited || syntaxErrors(name, string(base.Read(name))) != nil
	})
}

func isInstalled(name string) bool { return strings.Contains("/"+name, "/node_modules/") }

var (
	// dataDir matches the path of what tests read, which may be broken on purpose.
	dataDir = lazy.Regexp(`(^|/)(_*fixtures?_*|test[-_]?(data|fixtures))/`)
	// testsInput matches the folder of a package that other tests work on.
	testsInput = lazy.Regexp(`(^|/)(tests?|spec)/`)
)

// touched returns the packages with a script to run that hold one of the files, or that use a member which does.
func (t packages) touched(files []string) []pkg {
	holders := map[string]pkg{}
	for _, name := range files {
		// A package at the top may be the tooling of a repository in another language.
		if p, ok := t.nearest(name, pkg.isProject); ok && !testsInput().MatchString(p.dir) && (p.dir != "." || p.isDefault()) {
			holders[p.dir] = p
		}
	}
	return t.all(func(p pkg) bool {
		_, holds := holders[p.dir]
		uses := func(held pkg) bool { return held.root == p.root && p.uses(held.Name) }
		return (p.has("build") || p.has("test")) && (holds || !p.isSample() && slices.ContainsFunc(slices.Collect(maps.Values(holders)), uses))
	})
}

func parsing(files []string) (aimed []ecosystem.Aimed) {
	for some := range slices.Chunk(files, maxFiles) {
		aimed = append(aimed, ecosystem.Aimed{Files: some, Check: ecosystem.Check{
			ID: "parse " + some[0], Command: "parse " + listed(some), Script: parserName + " " + ecosystem.ShellWords(some), Builds: true,
		}})
	}
	return aimed
}

// listed names some files for a person.
func listed(files []string) string {
	if len(files) > 3 {
		return fmt.Sprintf("%s and %d more", ecosystem.ShellWords(files[:2]), len(files)-2)
	}
	return ecosystem.ShellWords(files)
}
