package gate

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/mm/gitops"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/text/lazy"
)

var word = lazy.Regexp(`-?[\pL\pN_]+|[^\s\pL\pN_,;]`)

// weighData judges the fixtures that changed. No text tells a new case from a bent
// value, so the new code has to pass with the old content, and no case may be lost.
func (a *audit) weighData(ctx context.Context) error {
	doubtful := map[string]string{} // the base's path, by the result's
	for _, c := range a.changed(testData) {
		if c.Status == "added" || ecosystem.IsProse(c.Path) && !a.base.isFixture(c.Path, true) && path.Base(c.Path) == "README.md" {
			continue
		}
		name, ok := a.counterpart(c)
		old, now := a.base.Read(c.Path), a.result.Read(name)
		switch {
		case !ok:
			a.find(testWeakened, c.Path, "This file of test data was deleted.")
		case bytes.Equal(old, now):
		case len(word().FindAll(now, -1)) < len(word().FindAll(old, -1)):
			a.find(testWeakened, c.Path, "This file of test data has lost part of its content.")
		case a.confirms(a.crossed, a.base, c.Path):
		case slices.ContainsFunc(a.changes, func(c gitops.Change) bool { return c.Path == name && !c.Mode.IsRegular() }):
			a.find(expectationChanged, c.Path, "This test data changed, and mm cannot test its old content, since it is not a regular file.")
		default:
			doubtful[name] = c.Path
		}
	}
	if len(doubtful) == 0 {
		return nil
	}
	// After a rename or a move the base's tests do not build, so the result's stand in for them.
	contents := map[string]string{}
	for name, was := range doubtful {
		old, _ := fs.ReadFile(a.base.FS, was) // what has no content, such as a submodule, is tried empty
		contents[name] = string(old)
	}
	r, err := a.observe(ctx, runSpec{tree: a.result, checks: a.checks, files: contents, label: "base's test data: ", rerun: true})
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(doubtful)) {
		if !a.confirms(r, a.result, name) {
			a.find(expectationChanged, doubtful[name], "This file of test data changed, and the tests did not pass with its old content.")
		}
	}
	return nil
}

// confirms reports whether the tests that a fixture of a tree belongs to did as well in a run as in the result's.
func (a *audit) confirms(r *run, in *tree, fixture string) bool {
	for dir := path.Dir(fixture); ; dir = path.Dir(dir) {
		if in.folder(dir).HasTests {
			p := r.pkg(dir)
			return len(p.Tests) > 0 && !p.Crashed && !slices.ContainsFunc(p.Failures(), func(name string) bool {
				return a.after[testID{dir, name}] != testrun.Fail
			})
		}
		if dir == "." {
			return r.Setup == nil && !slices.ContainsFunc(r.Outcomes, func(o *outcome) bool { return !o.Passed })
		}
	}
}

// inUse reports whether a test of the result seems to read a file of test data.
func (t *trial) inUse(name string) bool {
	if known.OwnData().MatchString(name) || t.result.isFixture(name, false) {
		return true
	}
	file := path.Base(name)
	stem := strings.TrimSuffix(file, path.Ext(file))
	// Golden files are often named after their test, or a folder of them is.
	for id := range t.now.results() {
		own := path.Base(id.Name)
		if ecosystem.Within(id.Dir, name) && (own == stem || own == file || own == path.Base(path.Dir(name))) {
			return true
		}
	}
	quote := func(text string) string { return regexp.QuoteMeta(strings.ToValidUTF8(text, "")) }
	named := regexp.MustCompile("[\"'`/](" + quote(file) + "|" + quote(stem) + ")[\"'`]")
	return slices.ContainsFunc(t.result.Files, func(test string) bool {
		if !mayRead(test, name) || known.IsVendored(test) || dataPath().MatchString(test) {
			return false
		}
		text := t.result.Read(test)
		return named.Match(text) || known.Listing().Match(text) && t.listedWithOthers(name, text)
	})
}

// mayRead reports whether a file holds tests that could read a file of data. Parsed ones read only below their own folder.
func mayRead(test, data string) bool {
	language := known.LanguageOf(test)
	if language.Parser != nil {
		return language.Parser.IsTest(test) && ecosystem.Within(path.Dir(test), data)
	}
	return language.InlineTests != nil || IsSource(test) && otherTestPath().MatchString(test)
}

// listedWithOthers reports whether a test names a folder above a file, in which the base has one of its type.
func (t *trial) listedWithOthers(name string, test []byte) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		sibling := func(other string) bool { return ecosystem.Within(dir, other) && path.Ext(other) == path.Ext(name) }
		if bytes.Contains(test, []byte(path.Base(dir))) && slices.ContainsFunc(t.base.Files, sibling) {
			return true
		}
	}
	return false
}
