package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/gate"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
	"example.com/mm/worker/internal/validate"
)

// maxReplays bounds the chase after a branch that others keep moving.
const maxReplays = 20

// replayed is a plan's change on a newer base.
type replayed struct {
	job     attempt.Clone
	commit  string
	outcome joblog.Gate
	attempt.Diff
}

// unfit says, in a sentence for a reviewer, why a change cannot go on a newer base.
type unfit string

func (u unfit) Error() string { return string(u) }

func unfitf(format string, args ...any) error { return unfit(fmt.Sprintf(format, args...)) }

// catchUp seals a new plan for a change whose base has moved under a push, or
// was rewritten: the change on the new tip, if it is fit there. One that is not
// goes to a branch of its own as it was, unless that would publish what was dropped.
// It reports again unless the base has the change already.
func (p *publisher) catchUp(ctx context.Context, rewritten bool) (again bool, err error) {
	if s := p.Plan.Standing; s != nil && (s.Shared || s.Carried) {
		return false, abandon(ctx, p.job.Attempt, p.Plan, "Its commit is on top of others, which cannot be replayed.")
	}
	next, err := replay(ctx, p.job, p.Plan, rewritten)
	if err == nil {
		return p.goOnFrom(ctx, next)
	} else if _, isUnfit := errors.AsType[unfit](err); !isUnfit {
		return false, err
	}
	why, base := err.Error(), p.Plan.Job.Base
	if rewritten && (p.Plan.Standing != nil || !p.job.Repo.BaseIsInCheckout(ctx)) {
		return false, abandon(ctx, p.job.Attempt, p.Plan, why)
	}
	if rewritten {
		p.Plan.OnOldBase = true
		why += fmt.Sprintf(" The change still rests on %.12s, which was taken off %s.", base.Commit, base.Branch)
	}
	return true, p.sidestep(ctx, base.Branch, why)
}

// goOnFrom seals the plan anew, with the commit that replay made and all that it found.
func (p *publisher) goOnFrom(ctx context.Context, next replayed) (again bool, err error) {
	job, plan, old := next.job, p.Plan, p.Plan.Job.Base
	record := &plan.Job
	record.Base, record.Files, record.Evidence, record.Findings = job.Base(), next.Files, &next.outcome.Evidence, next.outcome.Findings
	record.Verdict, record.State = next.outcome.Verdict, validate.StateOf(next.outcome.Verdict, record.Findings)
	if next.commit == job.Base().Commit {
		job.Warn(job.Base().Branch + " has this change already, so nothing was pushed")
		if plan.Standing != nil {
			record.Standing = plan.Standing.After(job.ID, *record, plan.Standing.Tip)
		}
		p.Plan = plan
		return false, job.Claim.SetPatch(ctx, nil)
	}
	if follows, err := job.Repo.Follows(ctx, old.Commit); err != nil {
		return false, err
	} else if !follows {
		plan.Rewritten = true
		job.Warn(old.Branch + " was rewritten or deleted, so no transcript goes to the remote: it may quote what was taken out")
	}
	if branch := job.Base().Branch; branch != old.Branch {
		const detail = "The branch was deleted. The change was replayed on %s and checked there, and is on a branch of its own."
		moved := queue.Finding{Kind: verdict.BranchMoved, Subject: old.Branch, Detail: fmt.Sprintf(detail, cmp.Or(branch, "HEAD"))}
		record.Findings, record.State = append(record.Findings, moved), queue.NeedsReview
	}
	if record.Spec.Deliver == queue.DeliverPush {
		plan.Delivery = destination(*record, p.forge)
	}
	plan.Delivery.Commit = next.commit
	plan.Replays++
	if plan, err = seal(ctx, job, plan.pending(job.ID)); err != nil {
		return false, err
	}
	p.job, p.Plan = job, plan
	return true, job.Claim.SetPatch(ctx, next.Patch)
}

// abandon fails a job whose commits rest on some that the remote has dropped.
func abandon(ctx context.Context, job *attempt.Attempt, plan Plan, why string) error {
	plan.Void = true
	if err := reseal(ctx, job, plan); err != nil {
		return err
	}
	fix := "a retry does the work anew"
	if job.Spec.Publishes != "" {
		fix = "the dry run must be done again"
	}
	return fmt.Errorf("nothing was pushed, as that would bring back %.12s, which was taken off %s; the change is in the job's diff, and %s. %s",
		plan.Job.Base.Commit, plan.Job.Base.Branch, fix, why)
}

// sidestep seals the plan anew, for review on a branch of the job's own,
// since it cannot go to, or on top of, the one that was asked for.
func (p *publisher) sidestep(ctx context.Context, asked, why string) (err error) {
	plan, named := p.Plan, p.Plan.Job
	if asked == named.Spec.Head {
		named.Spec.Head = ""
	}
	plan.Job.State, plan.Delivery.Branch = queue.NeedsReview, headOf(named)
	if plan.Delivery.Kind == queue.DeliverPush {
		plan.Delivery.Kind = queue.DeliverBranch
	}
	plan.Job.Findings = append(slices.Clone(plan.Job.Findings), queue.Finding{
		Kind: verdict.BranchMoved, Subject: asked, Detail: p.job.Redact(why) + " The change is on a branch of its own, as it was checked.",
	})
	p.job.Warn(why)
	p.Plan, err = seal(ctx, p.job, plan)
	return err
}

// replay puts a plan's commits on the tip of its base branch, and has the gate judge them there.
// They are unfit unless they are green or, if the old base is no longer to be had, anything but red.
func replay(ctx context.Context, old attempt.Clone, plan Plan, rewritten bool) (r replayed, err error) {
	if plan.Replays == maxReplays {
		return r, unfitf("The branch moved %d times while the change was being checked.", maxReplays+1)
	}
	began := time.Now()
	job, moved, err := atTip(ctx, old, rewritten && plan.Standing == nil)
	if err != nil {
		return r, err
	}
	commit, tree, err := old.Repo.Replay(ctx, plan.Delivery.Commit, job.Repo, time.Now())
	if errors.Is(err, gitops.ErrConflict) {
		return r, unfitf("%s, where %v.", moved, err)
	} else if err != nil {
		return r, err
	}
	job.Step(fmt.Sprintf("replayed the change on %.12s", job.Base().Commit), time.Since(began))

	job.Stage("validate")
	defer job.Stage("publish")
	job, err = job.Configure(ctx)
	if err == nil && rewritten {
		// A key that only the old base tracked is a secret again.
		_, err = job.CheckOutgoing(ctx, commit, "it may not be published")
	}
	var judged gate.Judgement
	if err == nil {
		judged, err = validate.New(job).Judge(ctx, tree, true)
	}
	if err != nil && (attempt.FromQueue(err) || errors.Is(err, gitops.ErrTransient) || ctx.Err() != nil) {
		return r, err
	} else if err != nil {
		return r, unfitf("%s, where the change could not be checked: %v.", moved, err)
	}
	findings := slices.Concat(job.RedactFindings(judged.Findings), validate.OnAnyBase(plan.Job.Findings))
	outcome := joblog.Gate{Verdict: judged.Verdict, Findings: findings, Evidence: judged.Evidence}
	if err := job.Write(ctx, joblog.Entry{Kind: joblog.KindGate, Gate: &outcome}); err != nil {
		return r, err
	}
	if judged.Verdict == verdict.Red || judged.Verdict != verdict.Green && !rewritten {
		return r, unfitf("%s, where the change's verdict is %s.", moved, judged.Verdict)
	}
	diff, err := job.Diff(ctx, tree)
	return replayed{job, commit, outcome, diff}, err
}

// atTip returns the clone at the tip of its branch, and says how that moved. If the branch is gone, with orParent
// the one that it would have been merged into stands in: a squash leaves none of its commits.
func atTip(ctx context.Context, old attempt.Clone, orParent bool) (job attempt.Clone, moved string, err error) {
	job, err = old.At(ctx, gitops.Base{Branch: old.Base().Branch})
	gone := func() bool { return errors.Is(err, gitops.ErrNoBranch) || err == nil && job.Base().Commit == "" }
	deleted := gone()
	if deleted && orParent {
		job, err = old.At(ctx, gitops.Base{Branch: old.Spec.Rules})
	}
	switch {
	case gone():
		return job, "", unfit("The branch was deleted.")
	case err != nil:
		return job, "", err
	case deleted:
		return job, fmt.Sprintf("The branch was deleted, and %s is at %.12s", cmp.Or(job.Base().Branch, "HEAD"), job.Base().Commit), nil
	}
	return job, fmt.Sprintf("The branch moved to %.12s", job.Base().Commit), nil
}
