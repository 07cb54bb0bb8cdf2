package gate

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/mm/gitops"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
)

// cookbook holds the shell lines that a tree's checks lead to, by the file that holds them.
type cookbook map[string][]string

// recipes returns the base's cookbook.
func (t *trial) recipes() cookbook {
	if t.cookbook == nil {
		t.cookbook = readCookbook(t.base, t.baseChecks)
	}
	return t.cookbook
}

// readCookbook follows the checks through makefiles, manifests and shell scripts.
func readCookbook(t *tree, checks []check) cookbook {
	r := recipeReader{t, cookbook{}, map[string]bool{}}
	for _, c := range checks {
		r.follow(c.Script)
	}
	return r.book
}

type recipeReader struct {
	tree *tree
	book cookbook
	seen map[string]bool
}

var separator = regexp.MustCompile(`&&|\|\||[;|\n()]`)

// commands splits shell text into simple commands, roughly: quotes are not heeded.
func commands(script string) [][]string {
	var all [][]string
	for _, part := range separator.Split(strings.ReplaceAll(script, "$(MAKE)", "make"), -1) {
		words := strings.Fields(strings.TrimLeft(strings.TrimSpace(part), "@+-"))
		for len(words) > 0 && (strings.Contains(words[0], "=") || slices.Contains([]string{"if", "then", "else", "do", "!", "exec", "env", "time"}, words[0])) {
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
		r.book[file] = append(append(r.book[file], ""), lines...)
		r.follow(strings.Join(lines, "\n"))
	}
}

// checkingName tells a script that checks from one that is itself under test.
var checkingName = regexp.MustCompile(`(?i)test|check|lint|verify|validate|(^|[/._-])ci\b`)

func (r recipeReader) script(name string) {
	if r.tree.Has(name) && checkingName.MatchString(name) {
		r.add(name, "", logicalLines(r.tree.Read(name)))
	}
}

var (
	makeRule     = regexp.MustCompile(`^([^\s:=#][^:=#]*)::?([^=].*)?$`)
	makeVariable = regexp.MustCompile(`^(?:export )?(\w+)\s*[:?]?=\s*(.*)$`)
)

func (r recipeReader) make(targets []string) {
	names := []string{"GNUmakefile", "makefile", "Makefile"}
	at := slices.IndexFunc(names, r.tree.Has)
	if at < 0 {
		return
	}
	rules, first := readMakefile(r.tree.Read(names[at]))
	if len(targets) == 0 {
		targets = []string{first}
	}
	for _, target := range append(targets, ".IGNORE") {
		if lines, ok := rules[target]; ok {
			r.add(names[at], target, lines)
		}
	}
}

// readMakefile returns each target's lines, with its prerequisites as calls of make, and the default target.
func readMakefile(text []byte) (rules map[string][]string, first string) {
	rules = map[string][]string{}
	var targets, variables []string
	for _, line := range logicalLines(text) {
		if m := makeVariable.FindStringSubmatch(line); m != nil {
			variables = append(variables, "$("+m[1]+")", m[2], "${"+m[1]+"}", m[2])
		}
	}
	expand := strings.NewReplacer(variables...)
	for _, line := range logicalLines(text) {
		var lines []string
		if recipe, ok := strings.CutPrefix(line, "\t"); ok {
			lines = []string{expand.Replace(expand.Replace(recipe))}
		} else if m := makeRule.FindStringSubmatch(line); m != nil && !makeVariable.MatchString(line) {
			rule, _, _ := strings.Cut(m[2], "#")
			needs, recipe, _ := strings.Cut(expand.Replace(rule), ";")
			targets, lines = strings.Fields(m[1]), []string{recipe}
			if strings.TrimSpace(needs) != "" {
				lines = append(lines, "make "+needs)
			}
			if len(targets) == 0 {
				continue
			} else if !strings.HasPrefix(line, ".") {
				first = cmp.Or(first, targets[0])
			} else if targets[0] == ".IGNORE" {
				lines = []string{"-.IGNORE"}
			}
		}
		for _, target := range targets {
			rules[target] = append(rules[target], lines...)
		}
	}
	return rules, first
}

func logicalLines(text []byte) []string {
	joined := strings.NewReplacer("\\\r\n", " ", "\\\n", " ", "\r\n", "\n").Replace(string(text))
	return strings.Split(joined, "\n")
}

var (
	// shrug matches what makes a script pass though a command in it fails.
	shrug = regexp.MustCompile(`\|\|\s*(true|:|echo|exit 0)|;\s*(true|:)\s*$|\bexit 0\b|\bset \+e|^[@+]*-`)
	// chatter are the commands that check nothing.
	chatter = strings.Fields(`echo printf cd mkdir rm cp mv export true : make fi done esac } { for while cat touch`)
)

// steps returns the programs that the cookbook runs, each with its subcommand, and its number of shrugs.
func (book cookbook) steps() (steps map[string]string, shrugs int) {
	steps = map[string]string{}
	for _, file := range slices.Sorted(maps.Keys(book)) {
		for _, line := range book[file] {
			line = strings.TrimSpace(line)
			for _, words := range commands(line) {
				if slices.Contains(chatter, words[0]) {
					continue
				}
				step := path.Base(words[0])
				if len(words) > 1 && ecosystem.ShellWord(words[1]) == words[1] && (!strings.ContainsAny(words[1], "-./") || words[1] == "--test" || step == "set") {
					step += " " + words[1]
				}
				steps[step] = file
				if shrug.MatchString(line) || known.Lenient().MatchString(line) {
					shrugs++
				}
			}
		}
	}
	return steps, shrugs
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
	was, shrugsBefore := t.recipes().steps()
	book := readCookbook(t.result, t.baseChecks)
	is, shrugsAfter := book.steps()
	for _, step := range slices.Sorted(maps.Keys(was)) {
		if is[step] == "" {
			t.find(checkWeakened, was[step], fmt.Sprintf("The checks ran `%s` through this file, and no longer do.", step))
		}
	}
	for _, s := range narrowed(t.recipes().selections(), book.selections(), t.result) {
		t.find(checkWeakened, s.file, fmt.Sprintf("The checks run `%s` through this file, now with arguments that leave out some of what it covered.", s.runner))
	}
	if shrugsAfter > shrugsBefore {
		t.find(checkWeakened, changed[0].Path, "The checks now go on, or pass, when a command in this file fails.")
	}
}
