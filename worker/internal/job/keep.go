package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/mm/gitops"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/report"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/store/pulls"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
	"example.com/mm/worker/internal/publish"
	"example.com/mm/worker/internal/validate"
	"example.com/mm/worker/internal/workspace"
)

// noMarkers is required of a pull request that has conflicts.
const noMarkers = "! git grep -nE '" + gitops.Markers + "'"

// keepUp merges the job's open pull request with the base, checks that, and has the model repair what is wrong with it.
func (j *job) keepUp(ctx context.Context, clone attempt.Clone) error {
	open := j.target.Open
	if err := j.unlessKept(clone); err != nil {
		return err
	}
	if err := j.hold(ctx, carry); err != nil {
		return err
	}
	if open.Stuck != "" {
		if _, err := open.Note(ctx, clone, broken(pulls.Conflict, open.Stuck)); err != nil {
			return err
		}
		return attempt.Failf(queue.ReasonChecks, "%s needs a person: %s", open.Look.URL, open.Stuck)
	}
	if open.Merged == clone.BaseTree() {
		return j.closeAsDone(ctx, clone)
	}
	if len(open.Conflicts) > 0 {
		clone.Config.Validate.Require = append(slices.Clip(clone.Config.Validate.Require), noMarkers)
	}
	return j.makeChange(ctx, clone.Carrying(open.Merged))
}

// logCarried stores the pull request that a model is to work on, for whoever goes on with that at the desk.
func (j *job) logCarried(ctx context.Context, clone attempt.Clone) error {
	const step = "saved the pull request as it was merged"
	if !clone.Carries() || j.Whole().Own().Has(joblog.KindStep, step) {
		return nil
	}
	commit, err := clone.Repo.Stage(clone.FirstTree())
	if err != nil {
		return err
	}
	pack, err := clone.Repo.Pack(ctx, commit)
	if err != nil {
		j.Warn("the pull request could not be saved for mm-worker agent --resume: " + err.Error())
		return context.Cause(ctx)
	}
	name, err := j.Claim.Put(ctx, pack)
	if err != nil {
		return err
	}
	return j.Write(ctx, joblog.Entry{Kind: joblog.KindStep, Text: step, Carried: &joblog.Snapshot{Tree: clone.FirstTree(), Pack: name}})
}

// unlessKept ends a job whose pull request is as the last one left it, or has another at work on it.
func (j *job) unlessKept(clone attempt.Clone) error {
	p := j.target.Open.Checked(clone)
	switch c := p.Check; {
	case c.Job == j.ID || j.Spec.Keeps == queue.KeepFollowing:
	case c.Repairing:
		return attempt.Skipf(queue.SkipUnchanged, "job %s is repairing %s", c.Job, p.URL)
	case !p.Current() || c.Repairable || c.Trouble == pulls.Unchecked || j.record.RetryOf != "":
	case c.AutoMerge != j.config.PullRequest.AutoMerge:
	case c.Trouble.Broken():
		return attempt.Failf(queue.ReasonChecks, "%s needs a person, and nothing has changed since job %s: %s", p.URL, c.Job, c.Cause)
	default:
		return j.keptAsItIs("nothing has changed since job " + c.Job)
	}
	return nil
}

func (j *job) keptAsItIs(why string) error {
	if theirs := j.target.Open.Theirs; theirs != "" {
		return attempt.Skipf(queue.SkipTouched, "%s has a commit that mm did not make (%.12s), so it is only kept up; %s", j.Spec.Head, theirs, why)
	}
	return attempt.Skipf(queue.SkipUnchanged, "%s", why)
}

// closeAsDone ends a job that finds nothing left for its pull request to change.
func (j *job) closeAsDone(ctx context.Context, clone attempt.Clone) error {
	cause := clone.Base().Branch + " needs nothing of this change any more."
	if _, err := j.target.Open.Close(ctx, clone, cause); err != nil {
		return err
	}
	return attempt.Skipf(queue.SkipNeedless, "%s is no longer needed: %s", j.target.Open.Look.URL, cause)
}

// checkCondition skips a job whose If fails on the base, and closes a pull request that is only mm's.
func (j *job) checkCondition(ctx context.Context, clone attempt.Clone) error {
	if j.Whole().Has(joblog.KindStage, "work") {
		return nil
	}
	err := workspace.CheckCondition(ctx, clone, clone.BaseTree())
	if _, fails := errors.AsType[attempt.Skip](err); !fails || j.target.Open == nil {
		return err
	} else if j.target.Open.Theirs != "" {
		return nil
	}
	if done, failure := j.target.Open.Close(ctx, clone, "The batch's condition no longer holds on "+clone.Base().Branch+"."); failure != nil || !done {
		return failure
	}
	return err
}

func broken(trouble pulls.Trouble, cause string) publish.Finding {
	return publish.Finding{Trouble: trouble, Cause: cause, Standing: new(report.Broken(cause))}
}

func (j *job) conflict() publish.Finding {
	files := safetext.Line(j.Redact(strings.Join(j.target.Open.Conflicts, ", ")), 200)
	return broken(pulls.Conflict, "It conflicts with "+j.record.Base.Branch+", in "+files+".")
}

// troubleOf returns what is wrong with a pull request that was judged on the base, and what a model is to do about it.
// The repair has no Order if nothing is.
func (j *job) troubleOf(ctx context.Context, clone attempt.Clone, c validate.Candidate) (f publish.Finding, r attempt.Repair, err error) {
	open, base := j.target.Open, clone.Base().Branch
	if len(open.Conflicts) > 0 {
		return j.conflict(), attempt.Repair{
			Order: "Resolve the merge conflicts in " + safetext.Line(strings.Join(open.Conflicts, ", "), 600) + ".",
			Details: base + " has moved on, and has been merged in. Each conflict stands between marker lines: your version, the one before both, " +
				"and that of " + base + ". Keep what both sides meant, and remove the markers. A side with no lines in a whole file has deleted it.",
		}, nil
	}
	if c.Verdict == verdict.Red {
		f = broken(pulls.Red, "The checks fail once it is merged with "+base+". "+report.Cause(c.Findings))
		f.Verdict = c.Verdict
		return f, attempt.Repair{Order: "Fix what fails now that " + base + " has been merged in.", Checks: true}, nil
	}
	failed, err := open.RedCI(ctx, clone)
	if len(failed) > 0 {
		names := safetext.Line(j.Redact(strings.Join(phrase.Each(failed, func(c forge.FailedCheck) string { return c.Name }), ", ")), 200)
		f = broken(pulls.RedCI, "CI fails on it, and not on "+base+": "+names+".")
		f.Verdict = c.Verdict
		return f, attempt.Repair{Order: "Change the code so that CI passes.", Details: j.toldOfCI(failed)}, err
	}
	if more, err := j.hasMoreToDo(ctx, clone); err != nil || !more {
		return f, r, err
	}
	return f, attempt.Repair{
		Order:   safetext.Line(j.Spec.Request, 2000),
		Details: base + " has gained more of what the request is about. This command should fail once all is done: " + j.Redact(j.Spec.If),
	}, err
}

// toldOfCI gives the failing checks with the ends of their logs.
func (j *job) toldOfCI(failed []forge.FailedCheck) string {
	const room = 12 << 10
	failed = failed[:min(len(failed), forge.MaxLogs)]
	return "These checks of the forge's CI fail on your change, and not without it.\n\n" + phrase.Paragraphs(phrase.Each(failed, func(c forge.FailedCheck) string {
		log := j.Redact(safetext.Terminal(c.Log))
		if log != "" {
			log = phrase.Fence("", strings.ToValidUTF8(log[max(0, len(log)-room/len(failed)):], ""))
		}
		return phrase.Paragraphs(safetext.Line(j.Redact(c.Name+": "+c.Summary), 500), log)
	})...)
}

// hasMoreToDo reports whether the job's If holds on the merged tree, though the pull request had made it fail.
// One that holds on both says nothing of what is done.
func (j *job) hasMoreToDo(ctx context.Context, clone attempt.Clone) (bool, error) {
	open := j.target.Open
	if j.Spec.If == "" || open.Merged == open.Tree {
		return false, nil
	}
	for _, tree := range []string{open.Merged, open.Tree} {
		err := workspace.CheckCondition(ctx, clone, tree)
		if _, fails := errors.AsType[attempt.Skip](err); fails {
			return tree == open.Tree, nil
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}

// repairs reports whether the model is to repair a pull request that was judged on the base. It first has the pull request say what is wrong.
func (j *job) repairs(ctx context.Context, clone attempt.Clone, c validate.Candidate) (bool, error) {
	f, repair, err := j.troubleOf(ctx, clone, c)
	if err != nil || repair.Order == "" {
		return false, err
	}
	f.Repair = j.Spec.Request != "" && len(j.Host.Settings.Models) > 0
	granted, err := j.target.Open.Note(ctx, clone, f)
	switch {
	case err != nil:
		return false, err
	case granted:
		return true, j.BeginRepair(ctx, repair)
	case f.Trouble == "":
		j.Warn("the base has more to change, and no repair is left for that")
		return false, nil
	}
	return false, j.unrepaired(f)
}

func (j *job) unrepaired(f publish.Finding) error {
	why := fmt.Sprint("no repair is left, and pullRequest.repairs is ", j.config.PullRequest.Repairs)
	if !f.Repair {
		why = "a repair takes a request and a model"
	}
	return attempt.Failf(queue.ReasonChecks, "%s needs a person, as %s: %s", j.target.Open.Look.URL, why, f.Cause)
}

// mayRedo has a job that does its pull request's work anew, unasked, spend a repair on calling the model.
func (j *job) mayRedo(ctx context.Context, clone attempt.Clone) error {
	open := j.target.Open
	if open == nil || j.record.RetryOf != "" || !asksTheSame(open, j.Spec) {
		return nil
	}
	f := publish.Finding{Cause: "The command now changes more, and the checks then fail."}
	if len(open.Conflicts) > 0 {
		f = j.conflict()
	}
	f.Repair = true
	if granted, err := open.Note(ctx, clone, f); granted || err != nil {
		return err
	}
	return j.unrepaired(f)
}

// finishKeeping ends a job that has carried its pull request.
func (j *job) finishKeeping(ctx context.Context, clone attempt.Clone, made *result) (done bool, err error) {
	open := j.target.Open
	if open.Marks.Short {
		short := queue.Finding{Kind: verdict.Unfinished, Subject: "the request", Detail: "The job that made the change left some of it undone."}
		j.record.Findings, j.record.State = append(j.record.Findings, short), queue.NeedsReview
	}
	switch {
	case made.Change.Tree != open.Merged:
		return false, nil
	case open.Record.Check.Job == j.ID && open.Record.Check.Trouble.Broken():
		return true, attempt.Failf(queue.ReasonNoChange, "the model changed nothing, so %s is still a draft: %s", open.Look.URL, open.Record.Check.Cause)
	case j.Spec.Keeps == queue.KeepFollowing:
		j.record.Files = nil
		return true, nil
	}
	if _, err := open.Note(ctx, clone, publish.FindingOf(j.record)); err != nil {
		return true, err
	}
	return true, j.keptAsItIs(fmt.Sprintf("%s is %s on %s at %.12s, so nothing was pushed", open.Look.URL, made.Verdict, j.record.Base.Branch, j.record.Base.Commit))
}

// withdraw follows a job's failure. It takes back the verdict of a pull request that has not been checked on the base as it now is,
// and sees that one which is broken says so.
func (j *job) withdraw(ctx context.Context) (err error) {
	open := j.target.Open
	if open == nil || j.Sealed() {
		return nil
	}
	// The failure's own words may hold the address of a model's server.
	f := broken(pulls.Unchecked, fmt.Sprintf("mm could not check it on %s as that is now: job %s failed (%s).", j.record.Base.Branch, j.ID, j.record.Reason))
	if len(open.Conflicts) > 0 {
		f = j.conflict()
	}
	if open.Checked(j.clone).Current() || open.Record.Check.Repairing {
		err = open.Repeat(ctx, j.clone)
	} else {
		_, err = open.Note(ctx, j.clone, f)
	}
	if err != nil && !attempt.FromQueue(err) && ctx.Err() == nil {
		j.Warn("the pull request could not be marked: " + err.Error())
		return nil
	}
	return err
}
