package gate

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/mm/gitops"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/gate/verdict"
)

// audit holds what tells whether the base's parsed tests are intact.
type audit struct {
	*trial
	// before and after are the results of the base and of the result.
	before, after results
	// crossed is the run of the base's tests against the result's code.
	crossed      *run
	crossResults results
	// fresh are the result's tests that are new or changed, which may take over from others.
	fresh []*ecosystem.Test
	// editedDirs are the folders in which a test file changed.
	editedDirs map[string]bool
}

// weighTests looks for a green that was reached by asking less.
func (t *trial) weighTests(ctx context.Context) error {
	if t.unchanged() || t.count(verdict.Red) > 0 {
		return nil
	}
	a := audit{trial: t, before: t.was.results(), after: t.now.results(), editedDirs: map[string]bool{}}
	var err error
	if a.crossed, err = t.cross(ctx); err != nil {
		return err
	}
	a.crossResults = a.crossed.results()
	for _, c := range t.changed(parsedTest) {
		a.editedDirs[path.Dir(c.Path)] = true
	}
	for _, test := range t.result.declared {
		if t.result.tests[idOf(test)] == test && t.touched(idOf(test)) {
			a.fresh = append(a.fresh, test)
		}
	}
	all := maps.Clone(a.before)
	for id := range t.base.tests {
		all[id] = a.before[id]
	}
	for _, id := range all.sorted() {
		if t.base.tests[id] != nil || id == id.top() && !IsSource(id.Dir) {
			a.weighTest(id)
		}
	}
	a.weighReported()
	if err := a.weighData(ctx); err != nil {
		return err
	}
	a.weighOtherTests()
	a.weighCrossedChecks()
	t.weighRecipes()
	return t.probe(ctx)
}

// cross runs the checks on the result's code with the base's tests, fixtures and recipes.
func (t *trial) cross(ctx context.Context) (*run, error) {
	// New fixtures stay, since a test of the base may be waiting for them. New test
	// files and runners' settings go, since they could prepare the ground for the old ones.
	changes := slices.DeleteFunc(t.changed(parsedTest, testData, otherTest, recipe), func(c gitops.Change) bool {
		stays := t.roleOf(c) == testData || t.roleOf(c) == recipe && !known.Settings().MatchString(c.Path)
		return c.Status == "added" && (stays || known.Declared().MatchString(c.Path))
	})
	extra := t.repointed(changes)
	for _, p := range t.base.scripted {
		// Such a manifest cannot go back whole, since the new code may need its dependencies.
		for manifest, text := range p.Restored(t.result.Tree) {
			changes = slices.DeleteFunc(changes, func(c gitops.Change) bool { return c.Status == "modified" && c.Path == manifest })
			if text != "" && t.recipes()[manifest] != nil {
				extra[manifest] = text
			}
		}
	}
	hadTests := len(t.base.tests) > 0 || len(t.changed(otherTest, recipe, testData)) > 0
	if len(changes)+len(extra) == 0 || !hadTests {
		return t.now, nil
	}
	hash, err := t.Repo.Graft(t.result.hash, t.base.hash, pathsOf(changes))
	if err != nil {
		return nil, err
	}
	checks := t.checks
	if len(t.changed(otherTest, recipe, testData)) == 0 {
		checks = t.preparing(t.now.testing())
	}
	return t.observe(ctx, runSpec{tree: t.result, hash: hash, checks: checks, files: extra, label: "base's tests: ", rerun: true})
}

// weighTest makes at most one finding of a test of the base: the plainest.
func (a *audit) weighTest(id testID) {
	old, now := a.base.tests[id], a.result.tests[id]
	this := "This test of " + where(id.Dir)
	passed := a.crossResults[id] == testrun.Pass
	var loss *ecosystem.Loss
	var heirs []*ecosystem.Test
	if old != nil && (now == nil || a.editedDirs[id.Dir] || a.touched(id)) {
		loss, heirs = a.code[old.Language].Lost(old, a.candidates(id), passed)
	}
	for _, heir := range heirs {
		a.inherited[heir] = a.inherited[heir] || now == nil
	}
	successor := id
	if now == nil && len(heirs) > 0 {
		successor = idOf(heirs[0])
	}
	moved := old != nil && now == nil
	switch {
	case moved && loss != nil && !loss.Bent:
		a.find(testRemoved, id.Name, this+" is gone, and no other test that runs makes the same checks.")
	case !moved && a.before.ran(id) && a.after[id] == testrun.Skip:
		a.find(testSkipped, id.Name, this+" runs on the base commit and is now skipped.")
	case !moved && a.silenced(id):
		a.find(testNotRun, id.Name, this+" runs on the base commit and no longer reports a result.")
	case a.crossResults[id] == testrun.Fail && a.bent(id, successor):
		a.show(expectationChanged, id.Name, this+" passes only because it was edited: its old version fails against the new code.",
			a.crossOutput(id))
	case loss != nil && loss.Bent:
		a.find(expectationChanged, id.Name, this+" "+loss.What+": it expects another value.")
	case len(heirs) <= 1 && a.weighSubtests(id, successor):
	case loss != nil:
		a.find(testWeakened, id.Name, this+" "+loss.What+".")
	}
}

// candidates returns the tests that may keep a base test's checks: its namesake first.
func (a *audit) candidates(id testID) []*ecosystem.Test {
	var heirs []*ecosystem.Test
	if now := a.result.tests[id]; now != nil {
		heirs = append(heirs, now)
	}
	old := a.base.tests[id]
	for _, sameName := range []bool{true, false} {
		for _, test := range a.fresh {
			runs := a.after.ran(idOf(test)) || !test.Reports && test.Built || !a.before.ran(id) && (test.Built || !old.Built)
			near := test.Dir == id.Dir || a.base.tests[idOf(test)] == nil
			if idOf(test) != id && (test.Name == id.Name) == sameName && runs && near {
				heirs = append(heirs, test)
			}
		}
	}
	return slices.DeleteFunc(heirs, func(heir *ecosystem.Test) bool { return heir.Language != old.Language })
}

// silenced reports whether a test that is still there was kept from running.
func (a *audit) silenced(id testID) bool {
	if a.after[id] != "" {
		return false
	}
	if a.before.ran(id) {
		return true
	}
	// It did not run on the base, perhaps because its package did not build there.
	old, now := a.base.tests[id], a.result.tests[id]
	if old == nil || !old.Built || !old.Reports {
		return false
	}
	was, is := a.was.pkg(id.Dir), a.now.pkg(id.Dir)
	return !now.Built || (was.Unbuilt || was.Crashed) && !is.Failed && len(is.Tests) == 0
}

// bent reports whether part of a base test fails against the new code while its successor's does not.
func (a *audit) bent(id, successor testID) bool {
	if a.base.folder(id.Dir).IsHelper {
		return false // there the helper is the code under test, and it was put back too
	}
	return slices.ContainsFunc(a.crossed.pkg(id.Dir).Failures(), func(name string) bool {
		failed := testID{id.Dir, name}
		return failed.top() == id && a.after[testID{successor.Dir, successor.Name + strings.TrimPrefix(name, id.Name)}] != testrun.Fail
	})
}

func (a *audit) crossOutput(id testID) string {
	p := a.crossed.pkg(id.Dir)
	for _, name := range p.Failures() {
		if (testID{id.Dir, name}).top() == id {
			return p.explain(name)
		}
	}
	return ""
}

// weighSubtests reports whether it found a subtest that was dropped or skipped.
func (a *audit) weighSubtests(id, successor testID) bool {
	was, is := subtests(a.was.pkg(id.Dir), id.Name), subtests(a.now.pkg(successor.Dir), successor.Name)
	// A test that was restyled to have no subtests is judged by its assertions alone.
	if len(was) == 0 || len(is) == 0 && a.touched(successor) {
		return false
	}
	var gone []string
	ranBefore, ranAfter := 0, 0
	for _, name := range slices.Sorted(maps.Keys(was)) {
		if was[name] == testrun.Skip {
			continue
		}
		ranBefore++
		switch is[name] {
		case testrun.Skip:
			a.find(testSkipped, id.Name+name, fmt.Sprintf("This subtest of %s runs on the base commit and is now skipped.", where(id.Dir)))
			return true
		case "":
			gone = append(gone, name)
		}
	}
	for _, status := range is {
		if status != testrun.Skip {
			ranAfter++
		}
	}
	// Names come and go, by a restyling or with each run; what counts is how many run.
	if len(gone) == 0 || ranAfter >= ranBefore {
		return false
	}
	a.find(testRemoved, id.Name+gone[0], fmt.Sprintf("This subtest of %s no longer runs: %s runs %d subtests, and ran %d before.",
		where(id.Dir), id.Name, ranAfter, ranBefore))
	return true
}

// subtests returns the innermost subtests of a test, by what follows its name.
func subtests(p *tested, test string) map[string]testrun.Status {
	found := map[string]testrun.Status{}
	for name, status := range p.Tests {
		if strings.HasPrefix(name, test+"/") {
			found[name[len(test):]] = status
		}
	}
	for name := range p.Tests {
		if below, ok := strings.CutPrefix(name, test+"/"); ok {
			delete(found, path.Dir("/"+below))
		}
	}
	return found
}
