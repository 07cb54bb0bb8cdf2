package gate

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
	"example.com/mm/internal/text/lazy"
)

// selection is what one command of a test runner picks to run.
type selection struct {
	file, runner string
	*ecosystem.Runner
	// paths are its packages, files and patterns; none means the runner's default.
	paths []string
	// filters each leave tests out, and extras each bring some in.
	filters, extras []string
}

// unknownValue matches a variable that the makefile does not set, and a redirection.
var unknownValue = lazy.Regexp(`\$\([A-Z_]+\)|\d?[<>]+&?\s*\S+`)

// selections returns the recipes' commands of known test runners.
func (found recipes) selections() []selection {
	var all []selection
	for _, file := range slices.Sorted(maps.Keys(found)) {
		script := strings.ReplaceAll(strings.Join(found[file], "\n"), "$(MAKE)", "make")
		for _, words := range commands(unknownValue().ReplaceAllString(script, "")) {
			if runner, args := runnerOf(words); runner != "" {
				s := selection{file: file, runner: runner, Runner: known.Runner(runner)}
				s.read(args)
				all = append(all, s)
			}
		}
	}
	return all
}

func runnerOf(words []string) (runner string, args []string) {
	for len(words) > 1 && (known.IsWrapper(words[0]) || strings.Contains(words[0], "=")) {
		words = words[1:]
	}
	program, args := path.Base(words[0]), words[1:]
	if known.Runner(program) != nil {
		return program, slices.DeleteFunc(args, func(arg string) bool { return arg == "run" })
	}
	for i, arg := range args {
		if known.Runner(program+" "+arg) != nil {
			return program + " " + arg, slices.Delete(args, i, i+1)
		}
	}
	return "", nil
}

func (s *selection) read(args []string) {
	lists := func(list, name string) bool { return slices.Contains(strings.Fields(list), name) }
	for i := 0; i < len(args) && !strings.HasPrefix(args[i], "#"); i++ {
		arg := strings.Trim(args[i], `"'`)
		if !strings.HasPrefix(arg, "-") {
			s.operand(arg, i > 0 && strings.HasPrefix(args[i-1], "-") && args[i-1] != "--")
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if lists(s.Filters+" "+s.Extras+" "+s.Others, name+"=") {
			name += "="
			if !hasValue && i+1 < len(args) {
				i++
				value = args[i]
			}
		}
		switch value = strings.Trim(value, `"'`); {
		case lists(s.Filters, name):
			s.filters = append(s.filters, name+value)
		case lists(s.Extras, name):
			for one := range strings.SplitSeq(value, ",") {
				s.extras = append(s.extras, name+one)
			}
		}
	}
}

// operand takes a word that is no flag, though after one it may be that flag's value.
func (s *selection) operand(word string, afterFlag bool) {
	switch {
	case s.NamesFilter:
		s.filters = append(s.filters, word)
	case !afterFlag || strings.ContainsAny(word, "/*") || IsSource(word) || word == ".":
		s.paths = append(s.paths, path.Clean(word))
	}
}

// picks reports whether a selection's paths lead to a file of tests.
func (s selection) picks(name string) bool {
	if s.Picks != nil {
		return s.Picks(s.paths, name)
	}
	return len(s.paths) == 0 || slices.ContainsFunc(s.paths, func(p string) bool {
		return p == "." || strings.Contains(name, p) || doublestar.MatchUnvalidated(p, name)
	})
}

// asWide reports whether a selection runs all that an older one does of the files that both pick.
func (s selection) asWide(old selection) bool {
	isNew := func(filter string) bool { return !slices.Contains(old.filters, filter) }
	isLost := func(extra string) bool {
		name := strings.SplitAfter(extra, "=")[0]
		return !slices.Contains(s.extras, extra) && !slices.Contains(s.extras, s.CoveredBy[name])
	}
	return s.runner == old.runner && !slices.ContainsFunc(s.filters, isNew) && !slices.ContainsFunc(old.extras, isLost)
}

var declaresTests = lazy.Regexp(`\b(test|it|describe)(\.\w+)*\s*\(|\bdef test|@\w*Test\b`)

// narrowed returns the old selections that pick something in a tree which the new ones do not.
func narrowed(was, is []selection, in *tree) []selection {
	return slices.DeleteFunc(slices.Clone(was), func(old selection) bool {
		if !slices.ContainsFunc(is, func(s selection) bool { return s.runner == old.runner }) {
			return true // that is a lost step
		}
		heirs := slices.DeleteFunc(slices.Clone(is), func(s selection) bool { return !s.asWide(old) })
		return len(heirs) > 0 && !slices.ContainsFunc(in.Files, func(name string) bool {
			return old.picks(name) && !slices.ContainsFunc(heirs, func(s selection) bool { return s.picks(name) }) && old.checks(in, name)
		})
	})
}

// checks reports whether a file is of the kind that a selection's runner checks.
func (s selection) checks(in *tree, name string) bool {
	if s.Checks != nil {
		return s.Checks(name)
	}
	// For some runners, a file that only asserts is a test too.
	return known.LanguageOf(name).Runners[s.runner] != nil && !known.IsVendored(name) &&
		!dataPath().MatchString(name) && otherTestPath().MatchString(name) &&
		(otherTestPath().MatchString(path.Base(name)) || declaresTests().Match(in.Read(name)))
}
