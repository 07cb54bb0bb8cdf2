package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/gate/verdict"
)

// weighParents looks for failures that a subtest's old failure hides. A runner marks a test
// as failed with its subtest, so only a run without the subtest shows how its own body does.
func (t *trial) weighParents(ctx context.Context) error {
	var skipped []testID
	failed := t.now.failedSubtests()
	for len(failed) > 0 && t.count(verdict.Red) == 0 {
		skipped = append(skipped, failed...)
		p := runSpec{tree: t.result, checks: t.preparing(t.now.testing()), label: "without failing subtests: ", rerun: true}
		for _, id := range skipped {
			p.only, p.skip = append(p.only, id.top().Name), append(p.skip, id.Name)
		}
		if len(strings.Join(p.skip, "|")) > maxSkipped {
			t.find(failsOnBase, failed[0].top().Name, "Too many subtests fail to tell whether the tests above them fail by themselves.")
			return nil
		}
		now, err := t.observe(ctx, p)
		if err != nil {
			return err
		}
		exposed := func(id testID) bool {
			return !slices.Contains(skipped, id) && slices.ContainsFunc(skipped, func(sub testID) bool {
				return sub.Dir == id.Dir && strings.HasPrefix(sub.Name, id.Name+"/")
			})
		}
		if err := t.weighExposed(ctx, p, now, exposed); err != nil {
			return err
		}
		failed = slices.DeleteFunc(now.failedSubtests(), func(id testID) bool { return !exposed(id) })
	}
	return nil
}

// weighExposed compares the parents that failed in a run with those of the same run on the base.
func (t *trial) weighExposed(ctx context.Context, p runSpec, now *run, exposed func(testID) bool) (err error) {
	var was *run
	if t.unchanged() {
		was = now
	}
	for _, o := range now.Outcomes {
		for _, id := range slices.DeleteFunc(o.failures(), func(id testID) bool { return !exposed(id) }) {
			if was == nil {
				p.tree, p.checks, p.label = t.base, t.baseChecks, "base, "+p.label
				if was, err = t.observe(ctx, p); err != nil {
					return err
				}
			}
			detail := fmt.Sprintf("This test of %s fails even without its failing subtests", where(id.Dir))
			output := o.Suites[id.Dir].explain(id.Name)
			if was.results()[t.formerly(id)] != testrun.Fail {
				t.show(testFailed, id.Name, detail+".", output)
			} else if !t.known(o, id) {
				t.show(failsOnBase, id.Name, detail+", as on the base commit.", output)
			}
		}
	}
	return nil
}

// failedSubtests leaves out those of a package that crashed, which nothing excuses anyway.
func (r *run) failedSubtests() []testID {
	var ids []testID
	for _, o := range r.Outcomes {
		ids = append(ids, slices.DeleteFunc(o.failures(), func(id testID) bool { return id == id.top() || o.Suites[id.Dir].Crashed })...)
	}
	return ids
}

// maxSkipped keeps the names, once escaped, within what Linux allows one variable or argument.
const maxSkipped = 20 << 10
