package python

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/python/manifest"
	"example.com/mm/internal/ecosystem/python/venv"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// maxNamed is the most files that a command names; a shell takes only so much.
const maxNamed = 500

// Aim implements ecosystem.Aiming.
func (t projects) Aim(base ecosystem.Projects, change ecosystem.Change) (aimed []ecosystem.Aimed) {
	was, touched := base.(projects), map[string][]string{}
	for _, name := range change.Files {
		if _, isManifest := manifest.DirOf(name); isManifest || isCode(name) || isFixture(name) && was.Has(name) {
			dir := "."
			if p := t.of(name); p != nil {
				dir = p.Dir
			}
			touched[dir] = append(touched[dir], name)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(touched)) {
		p := &project{Project: manifest.Read(t.FS, dir)}
		if i := slices.IndexFunc(t.all(), func(p *project) bool { return p.Dir == dir }); i >= 0 {
			p = t.all()[i]
		}
		// The install takes such a project for an application, and so would not fail.
		if p.LacksModule() && manifest.Read(was.FS, dir).IsPackage() {
			c := newCheck(dir, "package", venv.Program+" --package")
			c.Builds = true
			aimed = append(aimed, ecosystem.Aimed{Check: c})
		}
		aimed = append(aimed, t.compile(p, touched[dir])...)
		if changed := slices.DeleteFunc(touched[dir], isFixture); len(changed) > 0 {
			aimed = append(aimed, t.aimAt(p, changed)...)
		}
	}
	return aimed
}

var (
	// sampleFolder matches the folders whose Python files are input, and need not be valid.
	sampleFolder  = lazy.Regexp(`(^|/)(testdata|tests?/(.*/)?(data|cases|resources))/|\{\{`)
	fixtureFolder = lazy.Regexp(`(^|/)_*fixtures_*/`)
)

func mayBeCode(name string) bool { return path.Ext(name) == ".py" && !sampleFolder().MatchString(name) }

// isFixture reports whether a file may be either code or input. It is only compiled, and only if the base has it.
func isFixture(name string) bool { return mayBeCode(name) && fixtureFolder().MatchString(name) }

func isCode(name string) bool { return mayBeCode(name) && !isFixture(name) }

func (t projects) present(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return path.Ext(name) != ".py" || !t.Has(name) })
}

func (t projects) compile(p *project, changed []string) (aimed []ecosystem.Aimed) {
	for files := range slices.Chunk(t.present(changed), maxNamed) {
		c := p.helperCheck("compile", "python3 -m py_compile "+p.words(files), "compile", files)
		c.Builds = true
		aimed = append(aimed, ecosystem.Aimed{Check: c, Files: files})
	}
	return aimed
}

// aimAt runs the tests only of a project that no default check covers, so that a user's own checks still replace those.
func (t projects) aimAt(p *project, changed []string) (aimed []ecosystem.Aimed) {
	modules := slices.DeleteFunc(slices.Clone(changed), func(name string) bool { return path.Ext(name) != ".py" })
	present, deleted := t.present(modules), t.deleted(p, modules)
	for files := range slices.Chunk(present, maxNamed) {
		for _, c := range p.linters(files) {
			aimed = append(aimed, ecosystem.Aimed{Check: c})
		}
	}
	for files := range slices.Chunk(slices.Concat(present, t.importers(p, modules)), maxNamed) {
		named := slices.Concat(files, deleted)
		imports := p.helperCheck("imports", "look for imports that fail in Python files", "names", named)
		names := p.helperCheck("names", "look for undefined names in Python files", "names", named)
		imports.Builds, names.Lints = true, ecosystem.Usual
		imports.Script += " --fatal"
		aimed = append(aimed, ecosystem.Aimed{Check: imports}, ecosystem.Aimed{Check: names})
	}
	switch {
	case p.isDefault() || testFolder().MatchString(p.Dir) && t.of(p.Dir) != nil:
	case p.hasTests():
		aimed = append(aimed, ecosystem.Aimed{Check: p.install()}, ecosystem.Aimed{Check: p.test()})
	case len(modules) < len(changed) && p.Exists():
		aimed = append(aimed, ecosystem.Aimed{Check: p.install()})
	}
	return aimed
}

func (p *project) words(files []string) string {
	return ecosystem.ShellWords(phrase.Each(files, func(name string) string { return "./" + ecosystem.Below(p.Dir, name) }))
}

// helperCheck runs one of the helper scripts on some files.
func (p *project) helperCheck(purpose, command, helper string, files []string) ecosystem.Check {
	c := newCheck(p.Dir, purpose+" "+files[0], command)
	c.Script = ecosystem.InFolder(p.Dir, venv.Program+` --python -I "$MM_BIN/`+helperDir+"/mm_"+helper+`.py" `+p.words(files))
	return c
}

// notLiteral matches what has a meaning in flake8's lists of patterns.
var notLiteral = lazy.Regexp(`[\s\pZ,*\[]`)

func (p *project) linters(files []string) (checks []ecosystem.Check) {
	add := func(linter, command string) {
		c := newCheck(p.Dir, linter+" "+files[0], command)
		c.Needs, c.Linter, c.Lints = linter, linter, ecosystem.Configured
		checks = append(checks, c)
	}
	if p.UsesRuff() || p.Home().UsesRuff() {
		add("ruff", "ruff check --no-fix --no-cache --force-exclude --output-format=concise "+p.words(files))
	}
	if p.UsesFlake8() {
		// flake8 passes over an excluded folder only as it walks, so the files are given as patterns.
		patterns := phrase.Each(files, func(name string) string {
			return "./" + notLiteral().ReplaceAllString(ecosystem.Below(p.Dir, name), "?")
		})
		add("flake8", "flake8 --format=default --filename "+ecosystem.ShellWord(strings.Join(patterns, ","))+" .")
	}
	return checks
}

// deleted returns those of some modules that are gone, and that no library of the same name stands in for.
// The outermost come first, since a package that is left shows by itself what it lacks.
func (t projects) deleted(p *project, modules []string) []string {
	libraries := p.Libraries()
	isLibrary := func(part string) bool {
		name := manifest.NameOf(part)
		return slices.ContainsFunc(libraries, func(l string) bool { return l == name || l == "py"+name || l == "python-"+name })
	}
	gone := slices.DeleteFunc(slices.Clone(modules), func(name string) bool {
		return t.Has(name) || slices.ContainsFunc(strings.Split(strings.TrimSuffix(ecosystem.Below(p.Dir, name), ".py"), "/"), isLibrary)
	})
	slices.SortStableFunc(gone, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	return gone[:min(len(gone), maxNamed)]
}

// importers returns the project's other files that may import one of some modules.
func (t projects) importers(p *project, modules []string) (files []string) {
	if len(modules) == 0 {
		return nil
	}
	names := phrase.Each(modules, func(name string) string {
		return regexp.QuoteMeta(path.Base(strings.TrimSuffix(strings.TrimSuffix(name, ".py"), "/__init__")))
	})
	either := strings.ToValidUTF8(strings.Join(names, "|"), ".")
	imports := regexp.MustCompile(`\b(from|import) (.*|\([^)]*)\b(` + either + `)\b|\bfrom \.+ import`)
	for _, name := range t.Files {
		if isCode(name) && ecosystem.Within(p.Dir, name) && !slices.Contains(modules, name) && imports.Match(t.Read(name)) {
			files = append(files, name)
		}
	}
	return files
}
