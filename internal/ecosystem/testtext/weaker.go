package testtext

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"example.com/mm/internal/text/lazy"
)

// Hunk is lines that a newer text has and an older one lacks. At is the number of the first, from 1.
type Hunk struct {
	At    int
	Lines []string
}

// Insertions returns what a text gained, line by line. Line endings do not count.
func Insertions(old, now string) (hunks []Hunk) {
	old, now = strings.ReplaceAll(old, "\r\n", "\n"), strings.ReplaceAll(now, "\r\n", "\n")
	line, read := 1, 0
	for _, edit := range udiff.Lines(old, now) {
		line += strings.Count(old[read:edit.Start], "\n")
		read = edit.End
		if lines := slices.Collect(strings.Lines(edit.New)); len(lines) > 0 {
			hunks = append(hunks, Hunk{line, lines})
			line += len(lines)
		}
	}
	return hunks
}

var (
	assertion = lazy.Regexp(`(?i)\b(assert\w*|expect|should|verify\w*|raises|warns|fail)\b[ .(!]|\bt\.(is|not|ok|true|false|\w*(equal|same|throws|match))\w*\(`)
	// exact matches the part of an assertion that allows one outcome alone.
	exact = lazy.Regexp(`(?i)[^!<>=]==|\bis (none|true|false)\b|(\b|assert_?|to|is|deep|strict)(eq|eql|equals?|equalto|same|be|is|null|none|raises|throws?|rejects|snapshot)\w{0,6}!?\(`)
	// inexact matches those that only look so.
	inexact = lazy.Regexp(`(?i)(\.not\.|\bnot|isnot|assert_?not)\w*\(|\btoBe(Less|Close|Truthy|Falsy|Defined)\w*\(`)
	// vacuous matches what makes an assertion true whatever the code does.
	vacuous = lazy.Regexp(`(?i)(\bor|\|\|)\s+(true|1)\b|\btrue\s+(or\b|\|\|)`)
	// table matches what runs one test for many rows of values.
	table  = lazy.Regexp(`(?i)\b(parametrize|parameterized\w*|subtest)\b|\.each\b`)
	number = lazy.Regexp(`\b\d+(\.\d+)?\b`)
	quoted = lazy.Regexp("\"((?:[^\"\\\\\n]|\\\\.)*)\"|'((?:[^'\\\\\n]|\\\\.)*)'|`([^`\n]*)`")
	// declaration matches the first line of a new test or helper, or what stands above it.
	declaration = lazy.Regexp(`^(async |export |public |private |static )*(def|class|function|void|describe|it|test|suite)\b`)
	decorator   = lazy.Regexp(`^(@|[)\]}]+[;)]*$)`)
)

// strength is what some tests ask, as far as their text shows.
type strength struct {
	assertions, exact int
	// values are their numbers, and the strings that their assertions hold.
	values map[string]bool
}

func strengthOf(v View) strength {
	s := strength{values: map[string]bool{}}
	texts := strings.Split(v.Text, "\n")
	for i, code := range strings.Split(v.Code, "\n") {
		if importLine().MatchString(squeeze(code)) {
			continue
		}
		for _, n := range number().FindAllString(code, -1) {
			s.values[n] = true
		}
		s.exact += len(exact().FindAllString(inexact().ReplaceAllString(code, ""), -1))
		if !assertion().MatchString(code) {
			continue
		}
		s.assertions++
		if vacuous().MatchString(code) {
			s.assertions--
		}
		s.addStrings(texts[i])
	}
	return s
}

func (s strength) addStrings(text string) {
	for _, m := range quoted().FindAllStringSubmatch(text, -1) {
		s.values[strings.ReplaceAll(m[1]+m[2]+m[3], `\`, "")] = true
	}
}

// CompareRun judges changed files of tests whose old versions are known to pass against the new code.
// So an edit is no loss unless they now assert less. They are taken together, since a test may move between them.
func CompareRun(syntax *Syntax, files []File) []Change {
	was, is := make([]View, len(files)), make([]View, len(files))
	var all View
	for i, f := range files {
		was[i], is[i] = read(syntax, f.Old), read(syntax, f.Now)
		all = all.Join(is[i]).Join(View{"\n", "\n"})
	}
	kept := strengthOf(all)
	kept.addStrings(all.Text) // one may have moved out of its assertion, into a table or a variable
	for _, n := range number().FindAllString(all.Text, -1) {
		kept.values[n] = true
	}
	var assertions, exactOnes int
	for _, v := range was {
		s := strengthOf(v)
		assertions, exactOnes = assertions+s.assertions, exactOnes+s.exact
	}
	changes := make([]Change, len(files))
	for i, f := range files {
		changes[i] = Compare(syntax, f.Old, f.Now)
		if changes[i] < Removed {
			continue
		}
		// What a new test asserts makes up for nothing that an old one lost, unless a test went from this file.
		before, after := strengthOf(was[i]), strengthOf(is[i])
		lost := after.assertions < before.assertions && kept.assertions < assertions || after.exact < before.exact && kept.exact < exactOnes
		// In a table, one assertion does for many. A row that is gone shows in the values.
		lost = lost && (after.exact == 0 || !Gained(table(), was[i], is[i]))
		for value := range before.values {
			lost = lost || !kept.values[value]
		}
		switch {
		case lost:
			changes[i] = min(changes[i], Edited)
		case mufflesOld(was[i], is[i]):
			changes[i] = Muffled
		default:
			changes[i] = Grown
		}
	}
	return changes
}

// mufflesOld reports whether a text gained, outside its new tests and helpers, something that can keep a test from failing.
func mufflesOld(was, is View) bool {
	gained := len(muffler().FindAllString(is.Code, -1)) - len(muffler().FindAllString(was.Code, -1))
	squeezed := func(v View) string { return strings.Join(Lines(v.Code), "\n") + "\n" }
	for _, hunk := range Insertions(squeezed(was), squeezed(is)) {
		start := slices.IndexFunc(hunk.Lines, func(line string) bool { return !decorator().MatchString(strings.TrimSpace(line)) })
		for _, line := range hunk.Lines {
			if start >= 0 && declaration().MatchString(hunk.Lines[start]) || importLine().MatchString(strings.TrimSpace(line)) {
				gained -= len(muffler().FindAllString(line, -1))
			}
		}
	}
	return gained > 0
}
