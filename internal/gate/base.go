package gate

import (
	"context"
	"maps"
	"slices"

	"example.com/mm/gitops"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/testrun"
)

// runBase gets the base's results, and runs its checks for them only if the result leaves a question.
func (t *trial) runBase(ctx context.Context) (err error) {
	if t.unchanged() {
		t.was = t.now
		return nil
	}
	// A broken build is red whatever the base does.
	if t.now.Broken || !t.now.hasFault() && !t.maySilence() {
		return nil
	}
	// A required command matters on the base only for the tests that it runs.
	checks := slices.DeleteFunc(slices.Clone(t.baseChecks), func(c check) bool {
		return c.Required && len(t.now.outcome(c.ID).Suites) == 0
	})
	if t.was = t.surveyed(checks); t.was != nil {
		return nil
	}
	key := t.memoKey(checks)
	switch t.was = t.recalled(key); {
	case t.was != nil:
	case t.now.hasFault() || t.survey != nil && t.survey.hasFault() || !t.accountedFor():
		t.was, err = t.observeBase(ctx, key, checks)
	default:
		t.was = &run{}
		t.note("The base commit's tests were not run, since the verdict cannot depend on them. So none is listed as fixed.")
	}
	return err
}

// hasFault reports whether anything went wrong that the base may excuse.
func (r *run) hasFault() bool {
	return r.Setup != nil || len(r.Altered) > 0 ||
		slices.ContainsFunc(r.Outcomes, func(o *outcome) bool { return !o.Required && !o.Passed || o.troubled() })
}

// maySilence reports whether the change can make a test stop reporting, as any but one to prose can.
func (t *trial) maySilence() bool {
	return slices.ContainsFunc(t.base.projects, ecosystem.Projects.NamesTests) && slices.ContainsFunc(t.changes, func(c gitops.Change) bool {
		return !ecosystem.IsProse(c.Path) || t.roleOf(c) != product
	})
}

// accountedFor reports whether the result alone shows that the change silenced no test:
// all that it could have are known from the base's code, and have passed.
func (t *trial) accountedFor() bool {
	// The user's own checks may run tests that no language lists.
	ranOthers := slices.ContainsFunc(t.now.testing(), func(c check) bool { return !c.Default })
	if t.Config.Mending || t.Config.Checks != nil || ranOthers || len(t.changed(product)) < len(t.changes) ||
		slices.ContainsFunc(slices.Collect(maps.Values(t.code)), ecosystem.Comparison.ChangesTheRun) {
		return false
	}
	now, exposed := t.now.results(), map[string]bool{}
	if slices.Contains(slices.Collect(maps.Values(now)), testrun.Skip) {
		return false
	}
	for i, p := range t.base.projects {
		if !p.NamesTests() {
			continue
		}
		narrowing, ok := t.result.projects[i].(ecosystem.Narrowing)
		if !ok {
			return false
		}
		dirs, plain := narrowing.Exposed(p, slices.DeleteFunc(pathsOf(t.changes), ecosystem.IsProse))
		if !plain {
			return false
		}
		for _, dir := range dirs {
			exposed[dir] = true
		}
	}
	for id := range now {
		if exposed[id.Dir] && id != id.top() {
			return false
		}
	}
	return !slices.ContainsFunc(t.base.declared, func(test *ecosystem.Test) bool {
		return exposed[test.Dir] && test.Reports && now[idOf(test)] != testrun.Pass
	})
}

// newlyUnbuilt reports whether a build that failed has an error that the base's does not.
func (t *trial) newlyUnbuilt(ctx context.Context, o *outcome) (_ bool, err error) {
	i := slices.IndexFunc(t.baseChecks, func(c check) bool { return c.ID == o.ID })
	if i < 0 || o.Required {
		return true, nil
	}
	checks := prepared(t.baseChecks, t.baseChecks[i:i+1])
	base := t.survey
	if base == nil || base.find(o.ID) == nil || base.find(o.ID).slow() {
		if base, err = t.remembered(ctx, checks); err != nil {
			return false, err
		}
	}
	was := base.find(o.ID)
	return was == nil || !was.Unbuilt || len(newComplaints(o, was, t.renames())) > 0, nil
}
