package gate

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/gate/verdict"
)

const (
	// A test is steady on the base once it has passed so many more runs there. A slow one gets fewer.
	steadyRuns, fewestSteadyRuns, steadyTime = 7, 3, 20 * time.Second
	// maxScreened is how many of the tests that fail are tried on the base. One steady one makes the tree red.
	maxScreened = 5
	// An unsteady test is run on both trees for up to so many rounds, and so long.
	maxRounds, samplingTime = 12, 2 * time.Minute
	// significance is how rarely chance alone may give a difference that makes a tree red.
	significance = 0.005
)

// tally counts the runs of a test on one tree.
type tally struct{ runs, failures int }

func (c *tally) add(status testrun.Status) {
	if status == testrun.Fail {
		c.failures++
	}
	if status == testrun.Fail || status == testrun.Pass {
		c.runs++
	}
}

// doubt is an old test that has failed on the result, and not in every run on the base.
type doubt struct {
	id       testID
	in       *outcome
	output   string
	now, was tally
	// passedAgain says that it passed when its check ran again in the same checkout.
	passedAgain bool
}

// cause says whose fault a test's failures are.
type cause int

const (
	unknown cause = iota
	// byChance is a test that passes and fails on both trees.
	byChance
	// byChange is one that fails so much more with the change that chance is ruled out.
	byChange
)

func causeOf(now, was tally) cause {
	if was.failures > 0 && now.failures < now.runs {
		return byChance
	}
	// Fisher's exact test: how likely it is that all the failures fall to the result's runs.
	chance := 1.0
	for i := range now.failures {
		chance *= float64(now.runs-i) / float64(now.runs+was.runs-i)
	}
	if was.failures == 0 && chance < significance {
		return byChange
	}
	return unknown
}

// settleFlakes finds out, for the old tests that failed in these checks, whether the change or chance is the cause.
// An old flake is taken out of its check's failures. It makes the findings of all the tests that are not steady.
func (t *trial) settleFlakes(ctx context.Context, outcomes []*outcome, base *run) error {
	doubts, certain := t.doubts(outcomes, base)
	var failing []*doubt
	for _, d := range doubts {
		if !d.passedAgain && d.was.failures == 0 && len(failing) < maxScreened {
			failing = append(failing, d)
		}
	}
	if certain || len(doubts) == 0 {
		return nil
	}
	if steady, err := t.anySteady(ctx, failing); steady || err != nil {
		return err
	}
	if err := t.sample(ctx, doubts); err != nil {
		return err
	}
	for _, d := range doubts {
		t.weighDoubt(d)
	}
	return nil
}

// doubts weighs the flaky tests that need no further run, and returns the others. certain says that the tree is red anyway.
func (t *trial) doubts(outcomes []*outcome, base *run) (doubts []*doubt, certain bool) {
	was := base.results()
	isNew := func(id testID) bool {
		old := t.formerly(id)
		return was[old] == "" && (was[old.top()] == "" || t.touched(id.top()))
	}
	for _, o := range outcomes {
		for _, f := range o.Flaky {
			detail := fmt.Sprintf("This test of %s failed in one run and passed in another", where(f.ID.Dir))
			switch old := t.formerly(f.ID); {
			case base.flaked(old):
				t.find(flaky, f.ID.Name, detail+", as on the base commit.")
			case isNew(f.ID):
				t.show(newFlaky, f.ID.Name, detail+"; a new test must pass every time.", f.output)
			case was[old] == testrun.Fail && !t.known(o, f.ID):
				t.find(flaky, f.ID.Name, detail+".")
				t.show(failsOnBase, f.ID.Name, detail+"; it fails on the base commit, so it is not yet fixed.", f.output)
			case was[old] == testrun.Fail || !t.changesBehaviour():
				t.find(flaky, f.ID.Name, detail+".")
			default:
				doubts = append(doubts, &doubt{id: f.ID, in: o, output: f.output, now: tally{1, 1}, was: tally{1, 0}, passedAgain: true})
			}
		}
		for _, id := range o.failures() {
			old := t.formerly(id)
			switch {
			case was[old] == testrun.Fail:
			case o.Required || o.slow() || was[old] != testrun.Pass || t.touched(id.top()):
				certain = true
			case base.flaked(old):
				doubts = append(doubts, &doubt{id: id, in: o, now: tally{2, 2}, was: tally{2, 1}})
			default:
				doubts = append(doubts, &doubt{id: id, in: o, now: tally{2, 2}, was: tally{1, 0}})
			}
		}
	}
	return doubts, certain || t.count(verdict.Red) > 0
}

// changesBehaviour reports whether the change is to more than prose and comments.
func (t *trial) changesBehaviour() bool {
	return slices.ContainsFunc(t.changes, func(c gitops.Change) bool {
		return t.roleOf(c) != product || !ecosystem.IsProse(c.Path) && !t.onlyComments(c)
	})
}

// rerunOf returns a run of the suites that hold some tests. From a slow suite it takes only
// those tests, unless one has never passed: alone, a test that another one breaks would pass.
func (t *trial) rerunOf(doubts []*doubt, onBase bool) runSpec {
	p := runSpec{tree: t.result, label: "rerun: "}
	suites, alone := map[check][]string{}, true
	for _, d := range doubts {
		suite := d.in.Suites[d.id.Dir]
		suites[d.in.check] = append(suites[d.in.check], suite.Path)
		p.only = append(p.only, d.id.top().Name)
		alone = alone && suite.Seconds > 1 && (onBase || d.passedAgain)
	}
	if !alone {
		p.only = nil
	}
	if onBase {
		p.tree, p.label = t.base, "base, rerun: "
	}
	for _, c := range t.preparing(slices.Collect(maps.Keys(suites))) {
		moved := func(d *doubt) bool { return t.formerly(d.id) != d.id }
		if !onBase || !slices.ContainsFunc(doubts, moved) {
			c = forSuites(c, suites[c])
		}
		p.checks = append(p.checks, c)
	}
	return p
}

// anySteady reports whether one of these tests passes run after run on the base, which is then remembered.
// It is the usual case, so all the runs share one checkout. A failure here proves nothing.
func (t *trial) anySteady(ctx context.Context, doubts []*doubt) (bool, error) {
	key := func(d *doubt) string { return space.Key(t.memoKey([]check{d.in.check}), "steady", d.id.Dir, d.id.Name) }
	if len(doubts) == 0 || slices.ContainsFunc(doubts, func(d *doubt) bool { return t.baseRuns[key(d)] != nil || t.recall(key(d)) != nil }) {
		return len(doubts) > 0, nil
	}
	b, err := t.openBench(ctx, t.rerunOf(doubts, true))
	if err != nil {
		return false, err
	}
	defer b.close()
	steady, began := slices.Clone(doubts), time.Now()
	for n := 0; len(steady) > 0 && n < steadyRuns && (n < fewestSteadyRuns || time.Since(began) < steadyTime); n++ {
		r, err := b.runAll(ctx)
		if err != nil {
			return false, err
		}
		seen := r.results()
		steady = slices.DeleteFunc(steady, func(d *doubt) bool { return seen[t.formerly(d.id)] == testrun.Fail })
	}
	for _, d := range steady {
		t.baseRuns[key(d)] = &run{}
		t.remember(key(d), &run{})
	}
	return len(steady) > 0, nil
}

// sample runs tests on both trees until the cause of their failures is known, or the bounds are reached.
// Each run has a fresh checkout, so that none lives on what another left behind.
func (t *trial) sample(ctx context.Context, open []*doubt) error {
	open = slices.Clone(open)
	for n, began := 0, time.Now(); len(open) > 0 && n < maxRounds && time.Since(began) < samplingTime; n++ {
		now, err := t.observe(ctx, t.rerunOf(open, false))
		if err != nil {
			return err
		}
		was, err := t.observe(ctx, t.rerunOf(open, true))
		if err != nil {
			return err
		}
		onResult, onBase := now.results(), was.results()
		for _, d := range open {
			d.now.add(onResult[d.id])
			d.was.add(onBase[t.formerly(d.id)])
		}
		if slices.ContainsFunc(open, func(d *doubt) bool { return causeOf(d.now, d.was) == byChange }) {
			break
		}
		open = slices.DeleteFunc(open, func(d *doubt) bool { return causeOf(d.now, d.was) == byChance })
	}
	return nil
}

// weighDoubt makes the finding of a test that was sampled. One that stays among its check's failures gets it with those.
func (t *trial) weighDoubt(d *doubt) {
	counts := fmt.Sprintf("This test of %s failed in %d of %d runs, and in %d of %d on the base commit.",
		where(d.id.Dir), d.now.failures, d.now.runs, d.was.failures, d.was.runs)
	always := d.now.failures == d.now.runs
	switch why := causeOf(d.now, d.was); {
	case d.passedAgain && d.was.failures > 0 && !always:
		t.find(flaky, d.id.Name, counts)
	case d.passedAgain && d.was.failures > 0:
		t.show(failsOnBase, d.id.Name, counts, d.output)
	case d.passedAgain && always:
		t.show(testFailed, d.id.Name, "This test of "+where(d.id.Dir)+" fails whenever it first runs in a fresh checkout.", d.output)
	case d.passedAgain && why == byChange:
		t.show(newFlaky, d.id.Name, counts, d.output)
	case d.passedAgain:
		t.show(perhapsFlaky, d.id.Name, counts+" That is too few to tell whether the change is the cause.", d.output)
	case why == byChange || always && d.was.failures == 0:
	case why == byChance && d.in.ForSuites != "" && !d.in.Suites[d.id.Dir].Crashed:
		t.find(flaky, d.id.Name, counts)
		d.in.excuse(d.id)
	case d.was.failures > 0:
		// A script or a crash may have stopped at this failure, so what follows it is not known to pass.
		t.unsteady[d.id] = true
		t.show(failsOnBase, d.id.Name, counts, d.in.Suites[d.id.Dir].explain(d.id.Name))
	default:
		t.unsteady[d.id] = true
		t.show(perhapsFlaky, d.id.Name, counts+" That is too few to tell whether the change is the cause.",
			d.in.Suites[d.id.Dir].explain(d.id.Name))
	}
}

// excuse counts a failed test as passed, and its check too if nothing else failed in it.
func (o *outcome) excuse(id testID) {
	p := o.Suites[id.Dir]
	o.Flaky = append(o.Flaky, flake{id, p.Output[id.Name]})
	failures := p.Failures()
	for name := id.Name; name != "."; name = path.Dir(name) {
		if !slices.ContainsFunc(failures, func(other string) bool { return other != id.Name && strings.HasPrefix(other, name+"/") }) {
			p.Tests[name] = testrun.Pass
		}
	}
	p.Failed = len(p.Failures()) > 0
	o.Passed = !o.any(func(p *tested) bool { return p.Failed })
}
