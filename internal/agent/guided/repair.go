package guided

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/internal/agent/brief"
	"example.com/mm/internal/gate"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/text/phrase"
)

// maxSilent is how many replies in a row may hold no code before the model is taken to have none to give.
const maxSilent = 2

// repair is one run of Repair.
type repair struct {
	*Guide
	Result
	// fixed names what was changed, causes holds what the model said of that, and vain what did not help.
	fixed, causes, vain []string
	// began is the tree before any repair.
	began string
	// base is the code before a command changed it, or nil if none did.
	base *brief.Code
	// over is set once nothing is left that guidance could fix.
	over bool
}

// Repair has the model fix a state's failures, one suspect at a time. It keeps
// each candidate that fixes some and breaks nothing, and gives up after so many
// samples in a row that do not.
func (g *Guide) Repair(ctx context.Context, s *State, samples int) (Result, error) {
	r := &repair{Guide: g, Result: Result{State: s}, began: s.Tree}
	if g.AfterCommand {
		files, err := g.Repo.FS(g.Repo.Base().Tree)
		if err != nil {
			return r.Result, err
		}
		r.base = brief.Read(files, nil)
	}
	var err error
	for progress := true; progress && !r.over && err == nil; {
		progress, err = r.round(ctx, samples)
	}
	if len(r.fixed) > 0 {
		r.Answer = phrase.Blocks("Fix "+strings.Join(r.fixed[:min(len(r.fixed), 3)], ", "), strings.Join(r.causes, "\n"))
	}
	if len(r.vain) > 0 {
		r.Learned = "These changes were tried and undone:\n- " + strings.Join(r.vain[max(0, len(r.vain)-4):], "\n- ")
	}
	return r.Result, err
}

// round works on one state, until it has a better one.
func (r *repair) round(ctx context.Context, samples int) (progress bool, err error) {
	b, err := r.Brief(ctx, r.State)
	if err != nil {
		return false, err
	}
	if progress, err = r.fixImportsAlone(ctx, b); progress || err != nil {
		return progress, err
	}
	if len(b.Suspects) == 0 || r.base != nil && !r.followsCommand(b) {
		return false, nil
	}
	course := newCourse(b)
	for sample, repeats, silent := 0, 0, 0; sample < samples && silent < maxSilent; sample++ {
		turn := course.next(silent > 0)
		said, err := r.Host.Ask(ctx, turn.question(repeats))
		if err != nil {
			return false, err
		}
		r.Samples++
		answer := parseReply(said.Text, holdsFence(turn.focus))
		d, unfit := turn.place(answer)
		if turn.blind && unfit != nil {
			course.learn(answer)
			continue
		}
		if (unfit != nil || turn.focus.Node == nil) && said.Flaw == agentloop.FlawCutOff {
			unfit = errCutOff
			course.shun()
		}
		if unfit == nil {
			if progress, unfit, err = r.try(ctx, d, answer.cause()); progress || err != nil {
				return progress, err
			}
		}
		silent, repeats = streak(silent, errors.Is(unfit, errNoCode) && answer.prose <= maxProse), streak(repeats, errors.Is(unfit, errUnchanged) || errors.Is(unfit, errTried))
		if unfit != nil {
			if err := r.Host.Report(ctx, Trial{Text: "the answer " + unfit.Error()}); err != nil {
				return false, err
			}
		}
	}
	return false, nil
}

func streak(length int, goesOn bool) int {
	if goesOn {
		return length + 1
	}
	return 0
}

// fixImportsAlone tries what takes no model: a build that fails for its imports.
func (r *repair) fixImportsAlone(ctx context.Context, b *brief.Brief) (progress bool, err error) {
	d := newDraft(b.Code)
	for _, f := range r.Failures {
		if at, ok := b.Code.ErrorAt(f); ok && b.Code.Product(at.File.Path) {
			d.files[at.File.Path] = at.File
		}
	}
	if len(d.files) == 0 {
		return false, nil
	}
	d.placed = []string{"the imports"}
	progress, _, err = r.try(ctx, d, "")
	return progress, err
}

var errTried = errors.New("was tried before")

// try tests a draft: on what fails, and if that passes, at the gate. It keeps one that is progress.
func (r *repair) try(ctx context.Context, d *draft, cause string) (progress bool, unfit, err error) {
	began := time.Now()
	tree, unfit, err := r.store(ctx, r.Tree, d)
	if unfit != nil || err != nil {
		return false, unfit, err
	}
	id, what := d.fingerprint(r.Tree), strings.Join(slices.Compact(d.placed), ", ")
	if r.Host.Failed(id) {
		r.note(what, cause, "it did not help")
		return false, errTried, nil
	}
	if r.base != nil && d.undoes(r.base) {
		return false, errors.New("undoes what the command did"), nil
	}
	next, flaw, err := r.test(ctx, tree, d)
	if err != nil {
		return false, nil, err
	}
	trial := Trial{Text: "tried a change to " + what + ": ", Took: time.Since(began)}
	switch {
	case flaw != "":
		trial.Text, trial.Failed = trial.Text+flaw, id
		r.note(what, cause, flaw)
		return false, nil, r.Host.Report(ctx, trial)
	case len(next.Failures) > 0:
		trial.Text += "kept; what fails now is " + summary(next.Failures)
	default:
		trial.Text += "what failed now passes"
	}
	r.State, r.vain = next, nil
	for _, name := range d.placed {
		if !slices.Contains(r.fixed, name) {
			r.fixed = append(r.fixed, name)
		}
	}
	if cause != "" {
		r.causes = append(r.causes, cause)
	}
	return true, nil, r.Host.Report(ctx, trial)
}

// note keeps, for the agent, what was tried in vain.
func (r *repair) note(what, cause, flaw string) {
	attempt := fmt.Sprintf("%s (%s): ", what, phrase.Clip(cmp.Or(cause, "no reason given"), 200))
	if !slices.ContainsFunc(r.vain, func(earlier string) bool { return strings.HasPrefix(earlier, attempt) }) {
		r.vain = append(r.vain, attempt+flaw)
	}
}

// test returns the state that a candidate leads to, or else what is wrong with it.
func (r *repair) test(ctx context.Context, tree string, d *draft) (next *State, flaw string, err error) {
	survey, err := r.labFor(r.Tree).Try(ctx, tree, r.Failures)
	if err != nil {
		return nil, "", err
	}
	if next = r.after(tree, survey); len(next.Failures) > 0 {
		return r.testProgress(ctx, next, d)
	}
	judged, err := r.Host.Judge(ctx, tree)
	if err != nil {
		return nil, "", err
	}
	next = r.after(tree, judged.Survey)
	next.Failures = slices.DeleteFunc(next.Failures, func(f gate.Failure) bool {
		old := f.Old && !slices.ContainsFunc(r.Failures, f.Same) && len(brief.IntentOf(r.Input.Request).Covered([]gate.Failure{f})) == 0
		if old {
			next.Others = append(next.Others, f)
		}
		return old
	})
	switch {
	case len(next.Failures) > 0:
		return next, r.flawOf(next, d), nil
	// Where the work began from a change, that may be what is suspect.
	case judged.Verdict == verdict.Suspect && r.began == r.Repo.Base().Tree:
		return nil, "the tests pass, but it is suspect: " + judged.Findings[0].Detail, nil
	}
	// It can be red with nothing failing, for want of a new test.
	r.over, r.Solved = true, judged.Verdict != verdict.Red
	return next, "", nil
}

// testProgress runs all the checks on a candidate that fixes a part, since it may have broken another package.
func (r *repair) testProgress(ctx context.Context, next *State, d *draft) (_ *State, flaw string, err error) {
	if flaw := r.flawOf(next, d); flaw != "" || slices.ContainsFunc(next.Failures, func(f gate.Failure) bool { return f.Build }) {
		return next, flaw, nil
	}
	survey, err := r.Gate.Survey(ctx, next.Tree, surveyWait)
	if err != nil || !survey.Ran {
		return next, "", err
	}
	for i := range survey.Failures {
		survey.Failures[i].Old = false // that survey was compared with nothing
	}
	if whole := r.after(next.Tree, survey); len(whole.Failures) > 0 {
		next = whole
	}
	return next, r.flawOf(next, d), nil
}

// after is the state of a candidate, with the failures that the job leaves alone set apart.
func (r *repair) after(tree string, survey gate.Survey) *State {
	failures := slices.DeleteFunc(slices.Clone(survey.Failures), func(f gate.Failure) bool { return slices.ContainsFunc(r.Others, f.Same) })
	return &State{Tree: tree, Survey: survey, Failures: failures, Others: slices.Clone(r.Others)}
}

// flawOf says why a state with failures is no progress, or "" if it is: it fixes something, and breaks nothing.
func (r *repair) flawOf(next *State, d *draft) string {
	unbuilt := slices.ContainsFunc(r.Failures, func(f gate.Failure) bool { return f.Build })
	// A failure may also have been hidden by a crash, or by a build that stopped early.
	broken := slices.DeleteFunc(slices.Clone(next.Failures), func(f gate.Failure) bool {
		switch {
		case slices.ContainsFunc(r.Failures, f.Same):
			return true
		case f.Build:
			return unbuilt && !d.holds(f)
		}
		hidden := slices.ContainsFunc(r.Failures, func(old gate.Failure) bool { return old.Dir == f.Dir })
		return unbuilt || f.Test != "" && hidden && !r.Survey.Passed(f) || f.Old
	})
	fixes := slices.ContainsFunc(r.Failures, func(f gate.Failure) bool {
		if f.Test != "" {
			return next.Survey.Passed(f)
		}
		return count(next.Failures, f) < count(r.Failures, f)
	})
	switch {
	case len(broken) > 0 && broken[0].Build:
		return "it does not compile: " + broken[0].Name()
	case len(broken) > 0:
		return "it breaks " + summary(broken)
	case !fixes:
		return "still failing: " + summary(next.Failures)
	}
	return ""
}

func count(failures []gate.Failure, like gate.Failure) int {
	return len(slices.DeleteFunc(slices.Clone(failures), func(f gate.Failure) bool { return !f.Same(like) }))
}
