package gate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/sandbox/supervisor"
)

// weighFailures sorts all that failed into new, old and excused.
func (t *trial) weighFailures(ctx context.Context) error {
	if o := t.now.Setup; o != nil {
		if t.was.Setup != nil {
			return fmt.Errorf("%w: `%s` %s, on the base commit too: %s", ErrSetup, o.Command, t.ending(o), lastLine(t.Redact(o.output)))
		}
		t.show(setupFailed, o.Command, "This setup command "+t.ending(o)+", and passes on the base commit.", o.output)
		return nil
	}
	if t.was.Setup != nil {
		t.note("Setup fails on the base commit, so its checks could not run and every failure counts as new.")
	}
	for _, name := range t.now.Altered {
		if does := "`" + t.now.AlteredBy + "` changes this tracked file, "; slices.Contains(t.was.Altered, name) {
			t.find(failsOnBase, name, does+"as on the base commit.")
		} else {
			t.find(fileAltered, name, does+"so what was checked is not what would be committed.")
		}
	}
	if !t.now.Broken {
		if err := t.settleFlakes(ctx, t.now.Outcomes, t.was); err != nil {
			return err
		}
	}
	for i, o := range t.now.Outcomes {
		if t.now.Broken && i < len(t.now.Outcomes)-1 {
			continue // the base was not run, so nothing can be said of these
		}
		t.weighCheck(o)
		if o.TimedOut {
			for _, c := range t.checks[slices.Index(t.checks, o.check)+1:] {
				t.weighUnrun(c)
			}
		}
	}
	return nil
}

// weighUnrun reports a check for which an earlier one left no time.
func (t *trial) weighUnrun(c check) {
	if c.Required {
		t.find(checkFailed, c.Command,
			fmt.Sprintf("This required check did not run, since those before it used up validate.timeout (%s).", t.Config.Timeout))
	} else {
		t.note(fmt.Sprintf("`%s` did not run, since the checks before it used up validate.timeout.", t.Redact(c.Command)))
	}
}

// unlessUnchanged softens a red finding for a tree that is the base itself.
func (t *trial) unlessUnchanged(k kind) kind {
	if t.unchanged() {
		return failsOnBase
	}
	return k
}

// ending says how a command failed.
func (t *trial) ending(o *outcome) string {
	switch {
	case o.TimedOut:
		return fmt.Sprintf("did not finish within validate.timeout (%s)", t.Config.Timeout)
	case o.cutShort():
		return "was stopped (" + strings.TrimSuffix(o.Limit, ".") + ")"
	case o.ExitCode == 0:
		return "exits with status 0, though tests failed in it"
	case o.ExitCode == supervisor.ExitNotFound:
		return "exits with status 127 (a program is missing)"
	}
	return fmt.Sprintf("exits with status %d", o.ExitCode)
}

func (t *trial) weighCheck(o *outcome) {
	output := o.output + o.Limit
	switch {
	case o.Required:
		if !o.Passed {
			t.show(checkFailed, o.Command, "This required check "+t.ending(o)+".", output)
		}
		return
	case o.Unbuilt && t.now.Broken:
		t.show(buildFailed, o.Command, "The tree does not build.", output)
		return
	case o.Unbuilt:
		t.show(failsOnBase, o.Command, "This build fails, as on the base commit.", output)
		return
	}
	red := t.count(verdict.Red)
	for _, dir := range slices.Sorted(maps.Keys(o.Suites)) {
		t.weighPackage(o, dir)
	}
	if o.Passed {
		return
	}
	was, explained := t.was.find(o.ID), t.explained(o)
	unsteady := slices.ContainsFunc(o.failures(), func(id testID) bool { return t.unsteady[id] })
	switch {
	case o.cutShort():
		// That it ends so on the base too says nothing of what it never came to.
		t.show(t.unlessUnchanged(checkFailed), o.Command, "This check "+t.ending(o)+", so its outcome is not known.", output)
	case explained && (t.count(verdict.Red) > red || unsteady || was != nil && !was.Passed):
	case was == nil:
		t.show(checkFailed, o.Command, "This check "+t.ending(o)+".", output)
	case was.Passed || t.explained(was) && !explained || len(o.Suites) == 0 && len(was.Complaints) > 0 && len(newComplaints(o, was, t.renames())) > 0:
		t.show(checkFailed, o.Command, "This check "+t.ending(o)+", and does not fail in this way on the base commit.", output)
	default:
		t.show(failsOnBase, o.Command, "This check "+t.ending(o)+", and fails on the base commit too.", output)
	}
}

// explained reports whether a suite that is not excused failed in a check.
func (t *trial) explained(o *outcome) bool {
	return o.any((*tested).FailedOutsideTests) ||
		slices.ContainsFunc(o.failures(), func(id testID) bool { return o.Suites[id.Dir].Failed && !t.known(o, id) })
}

func (t *trial) weighPackage(o *outcome, dir string) {
	p, was := o.Suites[dir], t.was.pkg(t.formerDir(dir))
	switch {
	case p.Unbuilt:
		unbuilt := "The tests of " + where(dir) + " do not build or load, or fail the test runner's static checks"
		old := complaints(was.BuildOutput)
		if was.Unbuilt && !slices.ContainsFunc(complaints(p.BuildOutput), func(c string) bool {
			return !slices.Contains(old, c) && !slices.Contains(old, t.Redact(c))
		}) {
			t.show(failsOnBase, p.Path, unbuilt+", as on the base commit.", p.BuildOutput)
		} else {
			t.show(buildFailed, p.Path, unbuilt+".", cmp.Or(p.BuildOutput, o.output))
		}
	case p.FailedOutsideTests() && was.FailedOutsideTests() && !was.Unbuilt:
		t.show(failsOnBase, p.Path, "Something fails outside any test in "+where(dir)+", as on the base commit.", p.Output[""])
	case p.FailedOutsideTests():
		t.show(testFailed, p.Path, "Something fails outside any test in "+where(dir)+".", p.Output[""])
	}
	for _, name := range p.Failures() {
		id, output, fails := testID{dir, name}, p.explain(name), "fails"
		if p.Crashed {
			fails = "fails, and a panic or an exit there hides the tests after it"
		}
		detail := fmt.Sprintf("This test of %s %s", where(dir), fails)
		switch was := t.was.pkg(t.formerly(id).Dir); {
		case t.unsteady[id]:
		case was.Tests[name] != testrun.Fail || p.Crashed && !was.Crashed:
			t.show(testFailed, name, detail+".", output)
		case t.known(o, id):
			t.find(knownFailing, name, detail+", as on the base commit; validate.knownFailing excuses it.")
		case testrun.Known(t.Config.KnownFailing, p.Path, name):
			t.show(failsOnBase, name,
				detail+", as on the base commit. validate.knownFailing cannot excuse that, so skip the test in the check's command.", output)
		default:
			t.show(failsOnBase, name, detail+", as on the base commit.", output)
		}
	}
}

// explain returns what a failed test printed, with the panic that may have followed.
func (p *tested) explain(name string) string {
	output := p.Output[name]
	if p.Crashed {
		if top := (testID{Name: name}).top().Name; top != name {
			output += p.Output[top]
		}
		output += p.Output[""]
	}
	return output
}

// touched reports whether a test is new or its code changed.
func (t *trial) touched(id testID) bool {
	old, now := t.base.tests[id], t.result.tests[id]
	return now != nil && (old == nil || old.Language != now.Language || !t.code[old.Language].Same(old, now))
}
