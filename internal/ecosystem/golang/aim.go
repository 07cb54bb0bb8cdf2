package golang

import (
	"fmt"
	"go/parser"
	"go/token"
	"go/version"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/golang/gotypes"
	"example.com/mm/internal/text/phrase"
)

// compileTests compiles packages with their tests, and links and runs nothing.
const compileTests = "go list -export -test"

// Aim implements ecosystem.Aiming.
func (t *Code) Aim(base ecosystem.Projects, change ecosystem.Change) (checks []ecosystem.Aimed) {
	r := reachOf(base.(*Code), t, change)
	others := r.otherBuilds()
	for _, module := range slices.Sorted(maps.Keys(t.byDir)) {
		checks = append(checks, r.hostChecks(module)...)
		for _, b := range others {
			checks = append(checks, r.typeCheck(module, b)...)
		}
	}
	checks = append(checks, r.looseChecks(checks)...)
	for _, module := range slices.Sorted(maps.Keys(t.byDir)) {
		checks = append(checks, r.standards(module)...)
	}
	return checks
}

// hostChecks compiles what a change reaches of a module, in the worker's own configuration.
// The default tests compile as much, so it has their ID, and only runs where the user has set the checks.
func (r *reach) hostChecks(module string) []ecosystem.Aimed {
	dirs := r.onHost(module, r.reached())
	files := append(r.changedIn(host, dirs), where(r.Files, func(name string) bool {
		return slices.Contains(dirs, path.Dir(name)) && r.result.isCompiledWith(name)
	})...)
	checks := asCompiler(r.over(module, compileTests, compileTests+` "$@" >/dev/null`, r.packages(host, module, dirs), files))
	for i := range checks {
		checks[i].ID = r.result.test(module).ID
	}
	return checks
}

// isCompiledWith reports whether a file is C or C++ that cgo compiles with its folder's package.
func (t *Code) isCompiledWith(name string) bool {
	return slices.Contains([]string{".c", ".h", ".cc", ".cpp", ".cxx", ".hpp"}, path.Ext(name)) &&
		slices.ContainsFunc(t.built(host, path.Dir(name)), (*source).usesC)
}

// onHost returns those of some folders that are packages of a module in the worker's own configuration.
func (r *reach) onHost(module string, dirs []string) []string {
	return where(r.result.within(module, dirs), func(dir string) bool { return r.result.checkable(host, dir) })
}

// changedIn returns the changed files of some packages that a configuration builds.
func (r *reach) changedIn(c target, dirs []string) (files []string) {
	for _, dir := range dirs {
		files = append(files, pathsOf(where(r.result.built(c, dir), r.changed))...)
	}
	return files
}

func pathsOf(files []*source) []string {
	return phrase.Each(files, func(s *source) string { return s.path })
}

// typeCheck stands for a build in another configuration, which would first compile the standard library.
func (r *reach) typeCheck(module string, b *otherBuild) []ecosystem.Aimed {
	dirs := r.result.within(module, b.dirs)
	script := b.variables() + " " + r.typeChecker(module)
	return asCompiler(r.over(module, "type-check "+b.String(), script, r.packages(b.target, module, dirs), r.changedIn(b.target, dirs)))
}

// typeChecker returns a command for the packages in "$@". For a later language than this program knows, it is the compiler.
func (r *reach) typeChecker(module string) string {
	if own := version.Lang(runtime.Version()); own != "" && version.Compare(version.Lang(r.result.goVersion(module)), own) > 0 {
		return compileTests + ` "$@" >/dev/null`
	}
	return gotypes.Name + ` check "$@"`
}

// looseChecks has the changed files that no other check compiles: a program is type-checked by itself, and the rest are parsed.
func (r *reach) looseChecks(others []ecosystem.Aimed) (checks []ecosystem.Aimed) {
	var rest []string
	for _, name := range r.sources() {
		// The compiler never comes to a syntax error in a module that fails to load, as the base's may.
		if _, err := parser.ParseFile(token.NewFileSet(), name, r.result.Read(name), parser.SkipObjectResolution); err != nil {
			rest = append(rest, name)
			continue
		}
		if slices.ContainsFunc(others, func(c ecosystem.Aimed) bool { return slices.Contains(c.Files, name) }) {
			continue
		}
		module := r.result.moduleOf(path.Dir(name))
		if program := r.result.program(name); program != nil && module != "" {
			checks = append(checks, r.over(module, "type-check", r.typeChecker(module), r.files(program), []string{name})...)
			checks[len(checks)-1].ID += " " + name
		} else {
			rest = append(rest, name)
		}
	}
	return asCompiler(append(checks, r.over(".", "gofmt -e", gofmt+` -e "$@" >/dev/null`, r.files(rest), rest)...))
}

// sources returns the changed Go files of the result, but for test data and other people's code.
func (r *reach) sources() []string {
	return where(r.Files, func(name string) bool { return isOwnCode(name) && r.result.Has(name) })
}

func isOwnCode(name string) bool {
	return path.Ext(name) == ".go" && !slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part == "testdata" || part == "vendor" || part == "node_modules"
	})
}

// program returns the files that make a program with a loose file, if that declares main.
func (t *Code) program(name string) []string {
	isMain := func(s *source) bool {
		return slices.ContainsFunc(declarations(s), func(d declaration) bool { return d.name == "main" })
	}
	isPart := func(s *source) bool {
		byName := target{host.os, host.arch, false, strings.Join(append(tagSets(s.constraint), "ignore"), ",")}
		return s.pkg == "main" && !isTest(s.path) && t.isLoose(s) && byName.builds(s)
	}
	if s := t.source(name); !isPart(s) || !isMain(s) {
		return nil
	}
	beside := where(t.Files, func(other string) bool { return path.Dir(other) == path.Dir(name) && path.Ext(other) == ".go" })
	return pathsOf(where(phrase.Each(beside, t.source), func(s *source) bool { return s.path == name || isPart(s) && !isMain(s) }))
}

func asCompiler(checks []ecosystem.Aimed) []ecosystem.Aimed {
	for i := range checks {
		checks[i].Builds = true
	}
	return checks
}

// operand is a file or a package for a command. If only one tree has it, witness is a file that shows which.
type operand struct{ path, witness string }

// packages adds to some of the result's those that only the base has, so that a package which moved keeps its old complaints.
func (r *reach) packages(c target, module string, dirs []string) (operands []operand) {
	for _, dir := range dirs {
		if len(r.base.built(c, dir)) > 0 {
			operands = append(operands, operand{path: dir})
		} else {
			operands = append(operands, operand{dir, r.result.built(c, dir)[0].path})
		}
	}
	for _, dir := range r.base.within(module, slices.Sorted(maps.Keys(r.edited))) {
		if was := r.base.built(c, dir); len(dirs) > 0 && len(was) > 0 && len(r.result.folders()[dir]) == 0 {
			operands = append(operands, operand{dir, was[0].path})
		}
	}
	return operands
}

func (r *reach) files(names []string) []operand {
	return phrase.Each(names, func(name string) operand {
		if r.base.Has(name) {
			return operand{path: name}
		}
		return operand{name, name}
	})
}

// over returns a check whose script runs in a module, with those of the operands in "$@" that the tree has. With no operands there is none.
func (r *reach) over(module, title, script string, operands []operand, files []string) []ecosystem.Aimed {
	if len(operands) == 0 {
		return nil
	}
	lines, words := r.result.enter(module)+"set --\n", []string{}
	for _, o := range operands {
		if o.witness != "" {
			lines += "[ -e " + below(module, o.witness) + " ] && "
		}
		lines += `set -- "$@" ` + below(module, o.path) + "\n"
		if o.witness == "" || r.result.Has(o.witness) {
			words = append(words, below(module, o.path))
		}
	}
	const shown = 4
	if len(words) > shown {
		words = append(words[:shown-1], fmt.Sprintf("(and %d more)", len(words)-shown+1))
	}
	return []ecosystem.Aimed{{Files: files, Check: ecosystem.Check{
		ID: title + " " + module, Command: r.result.prefix(module) + title + " " + strings.Join(words, " "),
		Script: lines + "[ $# -gt 0 ] || exit 0\n" + script, Project: module, Needs: "go",
	}}}
}

// below returns a path as a word for a command that runs in a folder above it.
func below(dir, name string) string {
	if name == dir {
		return "."
	}
	return ecosystem.ShellWord("./" + ecosystem.Below(dir, name))
}
