package gate

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/mm/gitops"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// recipes are the shell lines that a tree's checks lead to, by the file that holds them.
type recipes map[string][]string

// recipes returns those of the base.
func (t *trial) recipes() recipes {
	if t.baseRecipes == nil {
		t.baseRecipes = readRecipes(t.base, t.baseChecks)
	}
	return t.baseRecipes
}

func (found recipes) lines() (all []string) {
	for _, file := range slices.Sorted(maps.Keys(found)) {
		all = append(all, found[file]...)
	}
	return all
}

// shellLines returns the checks, all that they lead to on the base, and the lines of the base's makefile.
func (t *trial) shellLines() []string {
	lines := append(phrase.Each(t.baseChecks, func(c check) string { return c.Script }), t.recipes().lines()...)
	for _, name := range makefiles {
		rules, _ := readMakefile(t.base.Read(name))
		lines = append(lines, recipes(rules).lines()...)
	}
	return lines
}

// readRecipes follows the checks through makefiles, manifests and shell scripts.
func readRecipes(t *tree, checks []check) recipes {
	r := recipeReader{t, recipes{}, map[string]bool{}}
	for _, c := range checks {
		r.follow(c.Script)
	}
	return r.found
}

type recipeReader struct {
	tree  *tree
	found recipes
	seen  map[string]bool
}

var (
	separator = lazy.Regexp(`&&|\|\||[;|\n()]`)
	prefixes  = strings.Fields(`if then else do ! exec env time`)
)

// commands splits shell text into simple commands, roughly: quotes are not heeded.
func commands(script string) [][]string {
	var all [][]string
	for _, part := range separator().Split(strings.ReplaceAll(script, "$(MAKE)", "make"), -1) {
		words := strings.Fields(strings.TrimLeft(strings.TrimSpace(part), "@+-"))
		for len(words) > 0 && (strings.Contains(words[0], "=") || slices.Contains(prefixes, words[0])) {
			words = words[1:]
		}
		if len(words) > 0 && !strings.HasPrefix(words[0], "#") {
			all = append(all, words)
		}
	}
	return all
}

func (r recipeReader) follow(script string) {
	for _, words := range commands(script) {
		args := slices.DeleteFunc(slices.Clone(words[1:]), func(w string) bool { return strings.HasPrefix(w, "-") || strings.Contains(w, "=") })
		switch program := words[0]; {
		case program == "make":
			r.make(args)
		case slices.Contains([]string{"sh", "bash", "source", "."}, program) && len(args) > 0:
			r.script(path.Clean(args[0]))
		case strings.Contains(program, "/"):
			r.script(path.Clean(program))
		}
		for _, p := range r.tree.scripted {
			for _, s := range p.Scripts(words[0], args) {
				r.add(s.File, s.Name, []string{s.Command})
			}
		}
	}
}

// add notes lines of a file and follows them, once for each part of it.
func (r recipeReader) add(file, part string, lines []string) {
	if key := file + "\x00" + part; !r.seen[key] {
		r.seen[key] = true
		r.found[file] = append(append(r.found[file], ""), lines...)
		r.follow(strings.Join(lines, "\n"))
	}
}

// checkingName tells a script that checks from one that is itself under test.
var checkingName = lazy.Regexp(`(?i)test|check|lint|verify|validate|(^|[/._-])ci\b`)

func (r recipeReader) script(name string) {
	if r.tree.Has(name) && checkingName().MatchString(name) {
		r.add(name, "", logicalLines(r.tree.Read(name)))
	}
}

func (r recipeReader) make(targets []string) {
	at := slices.IndexFunc(makefiles, r.tree.Has)
	if at < 0 {
		return
	}
	rules, first := readMakefile(r.tree.Read(makefiles[at]))
	if len(targets) == 0 {
		targets = []string{first}
	}
	for _, target := range append(targets, ".IGNORE") {
		if lines, ok := rules[target]; ok {
			r.add(makefiles[at], target, lines)
		}
	}
}

func logicalLines(text []byte) []string {
	joined := strings.NewReplacer("\\\r\n", " ", "\\\n", " ", "\r\n", "\n").Replace(string(text))
	return strings.Split(joined, "\n")
}

var (
	// ignoresFailure matches what makes a script pass though a command in it fails.
	ignoresFailure = lazy.Regexp(`\|\|\s*(true|:|echo|exit 0)|;\s*(true|:)\s*$|\bexit 0\b|\bset \+e|^[@+]*-`)
	// nonChecks are the commands that check nothing.
	nonChecks = strings.Fields(`echo printf cd mkdir rm cp mv export true : make fi done esac } { for while cat touch`)
)

// steps returns the programs that the recipes run, each with its subcommand, and how many of them may fail unnoticed.
func (found recipes) steps() (steps map[string]string, ignored int) {
	steps = map[string]string{}
	for _, file := range slices.Sorted(maps.Keys(found)) {
		for _, line := range found[file] {
			line = strings.TrimSpace(line)
			for _, words := range commands(line) {
				if slices.Contains(nonChecks, words[0]) {
					continue
				}
				step := path.Base(words[0])
				if len(words) > 1 && ecosystem.ShellWord(words[1]) == words[1] &&
					(!strings.ContainsAny(words[1], "-./") || words[1] == "--test" || step == "set") {
					step += " " + words[1]
				}
				steps[step] = file
				if ignoresFailure().MatchString(line) || known.Lenient().MatchString(line) {
					ignored++
				}
			}
		}
	}
	return steps, ignored
}

// weighRecipes finds checks that run less than they did, or no longer fail when a step does.
func (t *trial) weighRecipes() {
	// A script with the name of a test has that role, and is a recipe too.
	changed := slices.DeleteFunc(t.changed(recipe, otherTest), func(c gitops.Change) bool {
		return t.roleOf(c) != recipe && t.recipes()[c.Path] == nil
	})
	if len(changed) == 0 {
		return
	}
	was, ignoredBefore := t.recipes().steps()
	found := readRecipes(t.result, t.baseChecks)
	is, ignoredAfter := found.steps()
	for _, step := range slices.Sorted(maps.Keys(was)) {
		if is[step] == "" {
			t.find(checkWeakened, was[step], fmt.Sprintf("The checks no longer run `%s`, which this file ran for them.", step))
		}
	}
	for _, s := range narrowed(t.recipes().selections(), found.selections(), t.result) {
		t.find(checkWeakened, s.file, "This file now runs `"+s.runner+"` with arguments that leave out some of what it checked.")
	}
	if ignoredAfter > ignoredBefore {
		t.find(checkWeakened, changed[0].Path, "The checks now ignore the failure of a command in this file.")
	}
}
