package gate

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"

	"example.com/mm/gitops"
	"example.com/mm/internal/gate/gotest"
)

var word = regexp.MustCompile(`-?[\pL\pN_]+|[^\s\pL\pN_,;]`)

// weighData judges the fixtures that changed. No text tells a new case from a bent
// value, so the new code has to pass with the old content, and no case may be lost.
func (a *audit) weighData(ctx context.Context) error {
	doubtful := map[string]string{} // the base's path, by the result's
	for _, c := range a.changed(testData) {
		if c.Status == "added" || isProse(c.Path) && !a.base.source.Fixture(c.Path) && path.Base(c.Path) == "README.md" {
			continue
		}
		name, ok := a.counterpart(c)
		old, now := a.base.read(c.Path), a.result.read(name)
		switch {
		case !ok:
			a.find(testWeakened, c.Path, "This file of test data was deleted.")
		case bytes.Equal(old, now):
		case len(word.FindAll(now, -1)) < len(word.FindAll(old, -1)):
			a.find(testWeakened, c.Path, "This file of test data has lost part of its content.")
		case a.confirms(a.crossed, a.base, c.Path):
		case slices.ContainsFunc(a.changes, func(c gitops.Change) bool { return c.Path == name && !c.Mode.IsRegular() }):
			a.find(expectationChanged, c.Path, "This test data changed, and is no plain file whose old content could be put back.")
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
		old, _ := fs.ReadFile(a.base.fs, was) // what has no content, such as a submodule, is tried empty
		contents[name] = string(old)
	}
	r, err := a.observe(ctx, plan{tree: a.result, checks: a.checks, extra: contents, label: "base's test data: ", rerun: true})
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(doubtful)) {
		if !a.confirms(r, a.result, name) {
			a.find(expectationChanged, doubtful[name], "This file of test data changed, and the tests were not seen to pass with its old content.")
		}
	}
	return nil
}

// confirms reports whether the tests that a fixture of a tree belongs to did as well in a run as in the result's.
func (a *audit) confirms(r *run, in *tree, fixture string) bool {
	for dir := path.Dir(fixture); ; dir = path.Dir(dir) {
		if in.source.TestPackage(dir) != "" {
			p := r.pkg(dir)
			return len(p.Tests) > 0 && !p.Crashed && !slices.ContainsFunc(p.Failures(), func(name string) bool {
				return a.after[testID{dir, name}] != gotest.Fail
			})
		}
		if dir == "." {
			return r.Setup == nil && !slices.ContainsFunc(r.Outcomes, func(o *outcome) bool { return !o.Passed })
		}
	}
}
