package gate

import (
	"cmp"
	"strings"

	"example.com/mm/internal/text/lazy"
)

var (
	makefiles    = []string{"GNUmakefile", "makefile", "Makefile"}
	makeRule     = lazy.Regexp(`^([^\s:=#][^:=#]*)::?([^=].*)?$`)
	makeVariable = lazy.Regexp(`^(?:export )?(\w+)\s*[:?]?=\s*(.*)$`)
)

// readMakefile returns each target's lines, with its prerequisites as calls of make, and the default target.
func readMakefile(text []byte) (rules map[string][]string, first string) {
	rules = map[string][]string{}
	var targets, variables []string
	for _, line := range logicalLines(text) {
		if m := makeVariable().FindStringSubmatch(line); m != nil {
			variables = append(variables, "$("+m[1]+")", m[2], "${"+m[1]+"}", m[2])
		}
	}
	expand := strings.NewReplacer(variables...)
	for _, line := range logicalLines(text) {
		var lines []string
		if recipe, ok := strings.CutPrefix(line, "\t"); ok {
			lines = []string{expand.Replace(expand.Replace(recipe))}
		} else if m := makeRule().FindStringSubmatch(line); m != nil && !makeVariable().MatchString(line) {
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
