package gate

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/text/phrase"
)

// probe finds the packages in which a test can no longer fail, by adding one that must.
func (t *trial) probe(ctx context.Context) error {
	if !slices.ContainsFunc(slices.Collect(maps.Values(t.code)), ecosystem.Comparison.ChangesTheRun) {
		return nil
	}
	dirs, err := t.unfailing(ctx, t.result, t.now, t.preparing(t.now.testing()), "with a failing test: ")
	if err != nil || len(dirs) == 0 {
		return err
	}
	before, err := t.unfailing(ctx, t.base, t.was, t.was.testing(), "base, with a failing test: ")
	for _, dir := range dirs {
		if !slices.Contains(before, dir) {
			t.find(failureHidden, dir, "mm added a test that always fails to "+where(dir)+", and the package still passed. "+
				"Something keeps its tests from running or from failing.")
		}
	}
	return err
}

// unfailing returns the folders of the packages that pass with a probe.
func (t *trial) unfailing(ctx context.Context, tree *tree, seen *run, checks []check, label string) ([]string, error) {
	// The name cannot be guessed, so nothing can print the probe's result for it.
	secret := rand.Text()
	files, probes := map[string]string{}, results{}
	for _, p := range tree.parsed {
		for _, test := range p.Tests() {
			if p.Folder(test.Dir).HasTests && seen.covers(test.Dir) {
				file, text, name := p.Probe(test.Dir, secret)
				files[file], probes[testID{test.Dir, name}] = text, testrun.Fail
			}
		}
	}
	if len(files) == 0 {
		return nil, nil
	}
	r, err := t.observe(ctx, runSpec{tree: tree, checks: checks, label: label, probes: true, files: files})
	if err != nil {
		return nil, err
	}
	var dirs []string
	for _, id := range probes.sorted() {
		if p := r.pkg(id.Dir); r.covers(id.Dir) && !p.Unbuilt && (!p.Failed || p.Tests[id.Name] != probes[id]) {
			dirs = append(dirs, id.Dir)
		}
	}
	return dirs, nil
}

// covers reports whether any check tested a package.
func (r *run) covers(dir string) bool {
	return slices.ContainsFunc(r.Outcomes, func(o *outcome) bool { return o.Suites[dir] != nil })
}

// tryAddedTests finds out whether the added tests fail without the rest of the change.
func (t *trial) tryAddedTests(ctx context.Context) error {
	if t.count(verdict.Red) > 0 || len(t.changed(product)) == 0 {
		return nil
	}
	now := t.now.results()
	added := slices.DeleteFunc(t.added(), func(id testID) bool { return now[id] != testrun.Pass })
	if len(added) == 0 {
		return nil
	}
	// The manifests come along, so that no test fails only for want of its library.
	paths := pathsOf(t.changed(parsedTest, testData))
	for _, c := range t.changes {
		if known.IsManifest(c.Path) || known.IsVendored(c.Path) {
			paths = append(paths, c.Path)
		}
	}
	hash, err := t.Repo.Graft(t.base.hash, t.result.hash, paths)
	if err != nil {
		return err
	}
	p := runSpec{tree: t.result, hash: hash, checks: t.preparing(t.now.testing()), label: "added tests on the base: "}
	if len(added) <= maxNames {
		p.only = phrase.Each(added, func(id testID) string { return id.Name })
	}
	r, err := t.observe(ctx, p)
	if err != nil {
		return err
	}
	without := r.results()
	fail := slices.ContainsFunc(added, func(id testID) bool { return without[id] == testrun.Fail || r.pkg(id.Dir).Unbuilt })
	if fail || slices.ContainsFunc(added, without.ran) {
		t.addedFail = &fail
	}
	return nil
}
