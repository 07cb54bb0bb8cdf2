package gate

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/mm/gitops"
	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/ecosystem/testtext"
	"example.com/mm/internal/gate/verdict"
)

// addedLines returns the numbers of the lines that the change adds to, or alters in, a file of the result.
func (t *trial) addedLines(name string) map[int]bool {
	if t.written[name] == nil {
		t.written[name] = map[int]bool{}
		for _, hunk := range testtext.Insertions(string(t.base.Read(t.formerFile(name))), string(t.result.Read(name))) {
			for i := range hunk.Lines {
				t.written[name][hunk.At+i] = true
			}
		}
	}
	return t.written[name]
}

// toCover returns the changed files whose coverage is worth measuring.
func (t *trial) toCover() []string {
	return slices.DeleteFunc(t.toCheck(), func(name string) bool {
		c := gitops.Change{Path: name}
		return t.roleOf(c) != product || t.onlyComments(c)
	})
}

// weighCoverage sums up which changed lines the tests ran, and finds the new functions that they did not.
func (t *trial) weighCoverage() {
	if t.count(verdict.Red) > 0 {
		return
	}
	var sum verdict.Coverage
	hasTests := len(t.now.results()) > 0
	for _, name := range t.toCover() {
		ran, funcs := t.now.coverageOf(name)
		added := t.addedLines(name)
		var missed []int
		for _, line := range slices.Sorted(maps.Keys(ran)) {
			if added[line] {
				sum.Changed++
			}
			if added[line] && !ran[line] {
				missed = append(missed, line)
			}
		}
		sum.Covered -= len(missed)
		sum.Uncovered = append(sum.Uncovered, spans(t.Redact(name), missed)...)
		for _, f := range funcs {
			if hasTests && neverRan(f, ran, added) && !t.hadName(f.Name) {
				t.find(untested, f.Name, fmt.Sprintf("No test runs this new function, at %s:%d.", name, f.Line))
			}
		}
	}
	if len(sum.Uncovered) > maxNames {
		sum.Uncovered = sum.Uncovered[:maxNames]
		t.note("The list of lines that no test ran is cut short.")
	}
	sum.Covered += sum.Changed
	if sum.Changed > 0 {
		t.evidence.Coverage = &sum
	}
}

// coverageOf joins what all checks measured of a file: whether each line of code ran, and its functions.
func (r *run) coverageOf(name string) (ran map[int]bool, funcs []testrun.Func) {
	ran = map[int]bool{}
	for _, o := range slices.Concat(r.Outcomes, r.Extra) {
		for _, report := range o.coverage {
			c := report[name]
			for _, line := range c.Missed {
				if !ran[line] {
					ran[line] = false
				}
			}
			for _, line := range c.Run {
				ran[line] = true
			}
			if len(c.Funcs) > len(funcs) {
				funcs = c.Funcs
			}
		}
	}
	return ran, funcs
}

// neverRan reports whether the change wrote a function, of which no line ran.
func neverRan(f testrun.Func, ran, added map[int]bool) bool {
	code := 0
	for line, run := range ran {
		if line < f.From || line > f.To {
			continue
		}
		if run || !added[line] {
			return false
		}
		code++
	}
	return code > 0 && added[f.Line] && f.Name != "main"
}

// hadName reports whether a function may only have moved: a changed file of the base calls or declares that name.
func (t *trial) hadName(name string) bool {
	call := regexp.MustCompile(`\b` + regexp.QuoteMeta(name[strings.LastIndexByte(name, '.')+1:]) + `[(\[]`)
	return slices.ContainsFunc(t.changes, func(c gitops.Change) bool { return IsSource(c.Path) && call.Match(t.base.Read(c.Path)) })
}

// spans writes sorted line numbers as "file:7" and "file:9-12".
func spans(file string, lines []int) (all []string) {
	for i := 0; i < len(lines); i++ {
		first := i
		for i+1 < len(lines) && lines[i+1] == lines[i]+1 {
			i++
		}
		span := fmt.Sprintf("%s:%d", file, lines[first])
		if i > first {
			span += fmt.Sprintf("-%d", lines[i])
		}
		all = append(all, span)
	}
	return all
}
