package golang

import (
	"bytes"
	"go/format"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/lazy"
)

// gofmt is the toolchain's, which need not be on the PATH.
const gofmt = `"$(go env GOROOT)/bin/gofmt"`

// tidyScript turns tidy's diff into complaints that name no version, so that an upgrade makes no old one new.
const tidyScript = `go mod tidy -diff | sed -nE '
s|^[-+](require)?[[:space:]]+([^ ]+) v[0-9].*|go.mod:1: go mod tidy would change the requirement of \2|p
s|^\+\+\+ .*go\.sum$|go.sum:1: go mod tidy would change this file|p' | sort -u`

// standards returns the checks that hold a change to what the repository, or any Go programmer, expects of a module.
func (r *reach) standards(module string) []ecosystem.Aimed {
	dirs := r.onHost(module, slices.Sorted(maps.Keys(r.edited)))
	packages := r.packages(host, module, dirs)
	usual := slices.Concat(
		r.over(module, "go vet", `go vet "$@" 2>&1 | sed 's/^vet: //'`, packages, r.changedIn(host, dirs)),
		r.over(module, "gofmt -l", gofmt+` -l "$@" | sed 's/$/:1: gofmt would change this file/' | { ! grep .; }`, r.files(r.unformatted(module)), nil),
		r.tidy(module),
	)
	for i := range usual {
		usual[i].Lints = ecosystem.Usual
	}
	return slices.Concat(usual, r.linters(module, packages), r.race(module))
}

// unformatted returns the changed files that are worth a run of gofmt.
func (r *reach) unformatted(module string) []string {
	isNeat := func(text []byte) bool {
		neat, err := format.Source(text)
		return err != nil || bytes.Equal(neat, text)
	}
	return where(r.sources(), func(name string) bool {
		return r.result.moduleOf(path.Dir(name)) == module && !isNeat(r.result.Read(name)) && isNeat(r.base.Read(name))
	})
}

// tidy is only called for if the requirements changed, or the imports of other modules.
func (r *reach) tidy(module string) []ecosystem.Aimed {
	t := r.result
	files := where(r.Files, func(name string) bool { return t.moduleOf(path.Dir(name)) == module })
	pinsChanged := slices.Contains(files, path.Join(module, "go.mod")) || slices.Contains(files, path.Join(module, "go.sum"))
	if len(t.byDir[module].Require) == 0 || !pinsChanged && slices.Equal(r.base.libraries(module, files), t.libraries(module, files)) {
		return nil
	}
	return []ecosystem.Aimed{{Check: ecosystem.Check{
		ID: "go mod tidy " + module, Command: t.prefix(module) + "go mod tidy -diff", Script: t.enter(module) + tidyScript,
		Project: module, Needs: "go",
	}}}
}

// libraries returns what some files import from neither their own module nor the standard library.
func (t *modules) libraries(module string, files []string) (imports []string) {
	for _, name := range where(files, isBuilt) {
		for _, imported := range t.source(name).imports {
			if dir, ok := t.DirOf(imported); ok && t.moduleOf(dir) != module || !ok && !isStandard(imported) {
				imports = append(imports, imported)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(imports)))
}

func isStandard(imported string) bool {
	first, _, _ := strings.Cut(imported, "/")
	return !strings.Contains(first, ".")
}

// linters runs those that the repository configures. With a changed configuration, the base's complaints would be no measure.
func (r *reach) linters(module string, packages []operand) (checks []ecosystem.Aimed) {
	if len(packages) == 0 {
		return nil
	}
	for _, linter := range (Ecosystem{}).Traits().Linters {
		config := r.result.configOf(linter, module)
		if config == "" || slices.Contains(r.Files, config) {
			continue
		}
		c := r.over(module, linter.Name, lintScript(linter.Name, module, config, r.result.Read(config)), packages, nil)[0]
		c.Lints, c.Linter, c.Needs = ecosystem.Configured, linter.Name, linter.Name
		checks = append(checks, c)
	}
	return checks
}

// configOf returns the nearest file that configures a linter for a module, or "".
func (t *modules) configOf(linter ecosystem.Linter, module string) (config string) {
	name := regexp.MustCompile(string(linter.Config))
	for _, file := range t.Files {
		if ecosystem.Within(path.Dir(file), module+"/") && name.MatchString(path.Base(file)) && strings.Count(file, "/") >= strings.Count(config, "/") {
			config = file
		}
	}
	return config
}

var secondFormat = lazy.Regexp(`(?m)^[\s{]*"?version"?\s*[:=]\s*["']?2`)

// lintScript makes a linter print every complaint, one to a line, whatever its configuration says of that.
func lintScript(linter, module, config string, settings []byte) string {
	const golangci = "golangci-lint run --allow-parallel-runners --fix=false --color=never --timeout=0 --uniq-by-line=false " +
		"--max-issues-per-linter=0 --max-same-issues=0 --issues-exit-code=1 "
	switch {
	case linter == "staticcheck":
		return `staticcheck "$@"`
	case linter == "revive":
		up := strings.Repeat("../", strings.Count(path.Join(module, "go.mod"), "/"))
		return "revive -set_exit_status -config " + ecosystem.ShellWord("./"+up+config) + ` "$@"`
	case secondFormat().Match(settings):
		return golangci + `--output.text.path=stdout --output.text.print-issued-lines=false --path-mode=abs "$@" |
			while IFS= read -r line; do printf '%s\n' "${line#"$PWD"/}"; done`
	}
	return golangci + `--out-format=line-number --print-issued-lines=false "$@"`
}

// race tests the changed packages and those that import them with the race detector, if the repository does.
func (r *reach) race(module string) []ecosystem.Aimed {
	if r.OwnChecks || len(r.edited) == 0 {
		return nil
	}
	lines := raceLines(append(recipesIn(r.base.FS), r.Recipes...))
	if len(lines) == 0 {
		return nil
	}
	dirs := where(r.onHost(module, r.result.withImporters(slices.Sorted(maps.Keys(r.edited)))), func(dir string) bool {
		return r.result.Source.TestPackage(dir) != ""
	})
	if len(dirs) == 0 {
		return nil
	}
	title := "go test -race"
	if !slices.ContainsFunc(lines, func(line string) bool { return !strings.Contains(line, " -short") }) {
		title += " -short"
	}
	// Vet and coverage come from the plain run.
	command := "CGO_ENABLED=1 " + title + " -count=1 -vet=off -cover=false"
	checks := r.over(module, title, command+` "$@"`, r.packages(host, module, dirs), nil)
	checks[0].ForSuites, checks[0].Needs = r.result.prefix(module)+command, "cc"
	return checks
}

// recipeFiles are where a repository says how it is tested.
var recipeFiles = strings.Fields(`*[Mm]akefile [Tt]askfile.y*ml [Jj]ustfile *.sh scripts/*.sh hack/*.sh
	.git*/workflows/*.y*ml .*-ci.yml .circleci/config.yml .travis.yml`)

func recipesIn(files fs.FS) (lines []string) {
	for _, pattern := range recipeFiles {
		names, _ := fs.Glob(files, pattern) // the patterns are sound
		for _, name := range names {
			text, _ := fs.ReadFile(files, name) // unreadable says nothing
			lines = append(lines, strings.Split(string(text), "\n")...)
		}
	}
	return lines
}

var (
	raceFlag = lazy.Regexp(`^[^#]*[\s"'=]--?race([\s"']|$)`)
	noTest   = lazy.Regexp(`\bgo (build|install|run)\b`)
)

// raceLines returns the lines that turn the race detector on for tests.
func raceLines(lines []string) []string {
	return where(lines, func(line string) bool {
		return strings.Contains(line, "-race") && raceFlag().MatchString(line) && !noTest().MatchString(line)
	})
}
