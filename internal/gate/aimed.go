package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/mm/gitops"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/gate/verdict"
)

// change describes the trial's change to a language.
func (t *trial) change() ecosystem.Change {
	return ecosystem.Change{
		Base: t.base.Tree, Result: t.result.Tree, Files: slices.Sorted(slices.Values(pathsOf(t.changes))), Asked: t.Config.Asked,
		OwnChecks: t.Config.Checks != nil, Recipes: t.shellLines(),
		IsTest: func(file string) bool {
			role := t.roleOf(gitops.Change{Path: file})
			return role != product && role != recipe
		},
	}
}

// aim finds the checks that the change calls for, and returns those that are not among the trial's own.
func (t *trial) aim() (extra []check) {
	if t.unchanged() || t.Config.none() {
		return nil
	}
	change := t.change()
	for i, p := range t.result.projects {
		if aiming, ok := p.(ecosystem.Aiming); ok {
			for _, a := range aiming.Aim(t.base.projects[i], change) {
				a.Check = asDefault(a.Check, known.Traits()[i].Name)
				t.aimed = append(t.aimed, a)
			}
		}
	}
	for _, name := range t.toCheck() {
		if parse := known.ParseCommand(name); parse != "" {
			file := ecosystem.ShellWord("./" + name)
			c := check{Command: parse + " " + file, Script: "[ ! -e " + file + " ] || " + parse + " " + file, Needs: strings.Fields(parse)[0], Builds: true}
			t.aimed = append(t.aimed, ecosystem.Aimed{Check: asDefault(c, ""), Files: []string{name}})
		}
	}
	// A user who has set the checks has chosen which tests run.
	defaults := defaultChecks(t.result, t.base)
	for _, a := range t.aimed {
		same := func(c check) bool { return c.ID == a.ID }
		isTests := !a.Builds && !a.Installs && slices.ContainsFunc(defaults, same)
		if !isTests && t.Config.canRun(a.Check) && !slices.ContainsFunc(t.checks, same) && !slices.ContainsFunc(extra, same) {
			extra = append(extra, a.Check)
		}
	}
	needless := func(c check) bool {
		return c.Installs && !c.Builds && !slices.ContainsFunc(extra, func(other check) bool { return !other.Installs && sameProject(c, other) })
	}
	return slices.DeleteFunc(slices.Clone(extra), needless)
}

// toCheck returns the changed source files that some check should compile or run.
func (t *trial) toCheck() (names []string) {
	for _, c := range t.changes {
		if c.Status != "deleted" && c.Mode.IsRegular() && IsSource(c.Path) && !known.IsVendored(c.Path) && t.roleOf(c) != testData {
			names = append(names, c.Path)
		}
	}
	return names
}

// weighExtras compares with the base what failed among the checks that only this change called for.
// One that fails there in the same way is no check of the repository's, and so makes no finding.
func (t *trial) weighExtras(ctx context.Context) error {
	var failed []check
	for _, o := range t.now.Extra {
		if o.Lints == 0 && o.failedAtAll() || len(o.Complaints) > 0 || o.cutShort() {
			failed = append(failed, o.check)
		}
	}
	if len(failed) == 0 || t.count(verdict.Red) > 0 {
		return nil
	}
	base, err := t.remembered(ctx, t.preparing(failed))
	if err != nil {
		return err
	}
	if err := t.settleFlakes(ctx, t.now.Extra, base); err != nil {
		return err
	}
	for _, o := range t.now.Extra {
		was := base.find(o.ID)
		switch {
		case !slices.Contains(failed, o.check), o.Lints == 0 && o.Passed:
		case was == nil || was.cutShort() || o.cutShort():
			t.weighUncompared(o, was)
		case o.Lints != 0:
			o.onlyOldErrors = true // or else there is a finding
			t.weighComplaints(o, was)
		case was.Passed || len(newComplaints(o, was, t.renames())) > 0 || t.failsAnew(o, was):
			k := checkFailed
			if o.Builds {
				k = buildFailed
			}
			t.show(k, o.Command, "This check "+t.ending(o)+", and does not fail in this way on the base commit.", o.output)
		default:
			o.onlyOldErrors = len(o.Complaints) > 0
		}
	}
	return nil
}

// weighUncompared judges an extra check that failed, and did not come to its end on one of the trees.
func (t *trial) weighUncompared(o, was *outcome) {
	if o.Lints == 0 && was != nil && was.Passed {
		t.show(checkFailed, o.Command, "This check "+t.ending(o)+", and passes on the base commit.", o.output+o.Limit)
	} else {
		t.find(notChecked, o.Command, "This check "+t.ending(o)+", and could not be compared with the base commit.")
	}
}

// failsAnew reports whether a test fails that did not in the base's run of the same check.
func (t *trial) failsAnew(o, was *outcome) bool {
	return slices.ContainsFunc(o.failures(), func(id testID) bool { return was.status(t.formerly(id)) != testrun.Fail && !t.unsteady[id] })
}

func (t *trial) weighComplaints(o, was *outcome) {
	fresh := newComplaints(o, was, t.renames())
	// Where the base has the same complaint, the place that the change wrote is the new one.
	written := slices.DeleteFunc(slices.Clone(fresh), func(c complaint) bool { return !t.addedLines(c.File)[c.Line] })
	if len(written) > 0 {
		fresh = written
	}
	k := lintNew
	if o.Lints == ecosystem.Configured {
		k = configuredLint
	}
	for _, c := range fresh[:min(len(fresh), 4*maxPerKind)] {
		t.find(k, c.File, fmt.Sprintf("`%s` has a new complaint at line %d: %s", cmp.Or(o.Linter, o.Command), c.Line, cutLine(c.Text)))
	}
}

// weighUnchecked finds the changed source files that no check which passed has compiled or run.
func (t *trial) weighUnchecked() {
	if t.count(verdict.Red) > 0 || len(t.checks) == 0 && t.Config.Checks != nil {
		return
	}
	checked := map[string]bool{}
	for _, a := range t.aimed {
		if o := t.now.find(a.ID); o != nil && o.reached() {
			for _, name := range a.Files {
				checked[name] = true
			}
		}
	}
	usersOwn := slices.ContainsFunc(t.checks, func(c check) bool { return !c.Default })
	for _, name := range t.toCheck() {
		switch {
		case checked[name] || len(t.now.pkg(name).Tests) > 0:
		case usersOwn:
			t.note("mm could not compile every changed file itself, and cannot tell whether the configured checks do.")
		default:
			t.find(notChecked, name, "No check compiled or ran this file, and mm could not compile it.")
		}
	}
}

// reached reports whether a check got as far as compiling all its files, whatever its tests then said.
func (o *outcome) reached() bool {
	return o.Passed || o.onlyOldErrors || !o.Unbuilt && !o.cutShort() && len(o.failures()) > 0 && !o.any(func(p *tested) bool { return p.Unbuilt })
}
