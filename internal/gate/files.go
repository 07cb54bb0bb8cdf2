package gate

import (
	"bytes"
	"fmt"
	"go/scanner"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"example.com/mm/gitops"
	"example.com/mm/internal/verdict"
)

// weighPaths applies validate.protect and validate.requireTests.
func (t *trial) weighPaths() {
	for _, c := range t.changes {
		if i := slices.IndexFunc(t.Config.Protect, func(pattern string) bool { return protects(pattern, c.Path) }); i >= 0 {
			t.find(protectedPath, c.Path, fmt.Sprintf("This file was %s, and validate.protect covers it (%s).", c.Status, t.Config.Protect[i]))
		}
	}
	if !t.Config.RequireTests || t.bringsTests() {
		return
	}
	for _, c := range t.changed(product) {
		if isSource(c.Path) && c.Status != "deleted" && !vendored(c.Path) && !t.onlyComments(c) {
			t.find(testsMissing, c.Path, "This code changed, but no test was added or changed, which validate.requireTests asks for.")
			return
		}
	}
}

// protects reports whether a pattern matches a file or a folder above it.
func protects(pattern, name string) bool {
	pattern = strings.TrimPrefix(path.Clean(strings.TrimSpace(pattern)), "/")
	return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
}

func (t *trial) bringsTests() bool {
	now := t.now.results()
	counts := func(id testID) bool {
		return now.ran(id) || now[id] == "" && !t.now.covers(id.Dir) || !t.result.tests[id].Reports
	}
	return slices.ContainsFunc(slices.Concat(t.added(), t.edited()), counts) ||
		slices.ContainsFunc(t.changes, func(c gitops.Change) bool {
			was, is := t.otherTests(c)
			return c.Status != "deleted" && (t.roleOf(c) == testData || was != is)
		})
}

// onlyComments reports whether a Go file's code is as it was.
func (t *trial) onlyComments(c gitops.Change) bool {
	return path.Ext(c.Path) == ".go" && slices.Equal(goTokens(t.base.read(c.Path)), goTokens(t.result.read(c.Path)))
}

func goTokens(text []byte) []string {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, 0)
	var tokens []string
	for _, tok, lit := s.Scan(); tok != token.EOF; _, tok, lit = s.Scan() {
		tokens = append(tokens, tok.String()+lit)
	}
	return tokens
}

// counterpart returns what became of a base file: itself, or the added file that it was moved to.
func (t *trial) counterpart(c gitops.Change) (name string, ok bool) {
	if c.Status != "deleted" {
		return c.Path, true
	}
	old := t.base.read(c.Path)
	for _, other := range t.changes {
		if other.Status != "added" || t.roleOf(other) != t.roleOf(c) {
			continue
		}
		if other.Size == int64(len(old)) && bytes.Equal(t.result.read(other.Path), old) {
			return other.Path, true
		}
		if path.Base(other.Path) == path.Base(c.Path) {
			name, ok = other.Path, true
		}
	}
	return name, ok
}

var (
	rustTests = regexp.MustCompile(`(?s)(#!?\[[^\n]*\]\s*)*#\[(cfg\(test\)|(\w+::)?test\b).*`)
	// muffler matches what keeps a test from running or from failing in the common frameworks.
	muffler = regexp.MustCompile(`\b(skip|skipif|skipIf|only|todo|xit|xtest|xdescribe|xfail|Disabled|Ignore|catch|except|exit|should_panic|catch_unwind)\b|` +
		`#!?\[(ignore|cfg)|/\*|\breturn\s*(;|\n|})|\bif\s*\(?\s*(false|False|0)\b`)
	lineComment = regexp.MustCompile(`(?m)^\s*(//|#( |$)).*$`)
)

// otherTests returns the tests that a changed file outside Go holds, before and after.
func (t *trial) otherTests(c gitops.Change) (was, is string) {
	whole := t.roleOf(c) == otherTest
	if !whole && (path.Ext(c.Path) != ".rs" || vendored(c.Path)) {
		return "", ""
	}
	name, _ := t.counterpart(c)
	was, is = string(t.base.read(c.Path)), string(t.result.read(name))
	if !whole { // Rust keeps unit tests at the end of the file that they test
		was, is = rustTests.FindString(was), rustTests.FindString(is)
	}
	return lineComment.ReplaceAllString(was, ""), lineComment.ReplaceAllString(is, "")
}

// weighOtherTests judges tests outside Go, of which the gate knows only the text and the checks' outcomes.
func (a *audit) weighOtherTests() {
	for _, c := range a.changes {
		switch was, is := a.otherTests(c); {
		case was == is && c.Status != "deleted" || was == "" && is == "":
		case was == "":
			a.find(testFileChanged, c.Path, "Tests were added in this file.")
		case is == "":
			a.find(testRemoved, c.Path, "The tests in this file are gone.")
		case !keepsLines(was, is):
			a.find(testWeakened, c.Path, "Lines of the tests in this file were changed or removed; outside Go, only a person can tell whether they still check as much.")
		case len(muffler.FindAllString(is, -1)) > len(muffler.FindAllString(was, -1)):
			a.find(testWeakened, c.Path, "The tests in this file gained something that can keep a test from running or from failing.")
		default:
			a.find(testFileChanged, c.Path, "The tests in this file were only added to, or moved.")
		}
	}
	if a.crossed == a.now || len(a.changed(otherTest, recipe, testData)) == 0 || a.count(verdict.Suspect) > 0 {
		return
	}
	// Old Go tests that no longer compile fail other checks too; their claims have been compared instead.
	if slices.ContainsFunc(a.crossed.Outcomes, func(o *outcome) bool { return o.any(func(p *tested) bool { return p.Unbuilt }) }) {
		return
	}
	existed := slices.ContainsFunc(a.base.files, func(name string) bool { return otherTestPath.MatchString(name) || dataPath.MatchString(name) })
	existed = existed || len(a.changed(recipe)) > 0 && (len(a.recipes()) > 0 || a.base.has("Cargo.toml"))
	for _, o := range a.crossed.Outcomes {
		if existed && !o.Passed && !a.explained(o) && a.now.outcome(o.ID).Passed && !o.Required {
			a.show(expectationChanged, o.Command, "This check fails against the new code with the base commit's tests and scripts, and passes only with the changed ones.", o.output)
		}
	}
}

// importLine matches a line that only imports, and not an assertion that has a require in it.
var importLine = regexp.MustCompile(`^(import|use|from) |^((const|let|var) [^=;]+= ?)?require\([^()]*\)(\.\w+)*$`)

// keepsLines reports whether a text has all the lines of an older one, in their order, imports aside.
func keepsLines(old, now string) bool {
	squeeze := func(line string) string { return strings.TrimRight(strings.Join(strings.Fields(line), " "), ",;") }
	var rest []string
	for line := range strings.Lines(now) {
		rest = append(rest, squeeze(line))
	}
	for line := range strings.Lines(old) {
		if line = squeeze(line); line == "" || importLine.MatchString(line) {
			continue
		}
		i := slices.Index(rest, line)
		if i < 0 {
			return false
		}
		rest = rest[i+1:]
	}
	return true
}
