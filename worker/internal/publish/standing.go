package publish

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"example.com/mm/gitops"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/report"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
)

// Standing is a standing branch as a job found it. It is part of the job's plan.
type Standing struct {
	// Tip is the commit that the job replaces; "" if there is no such branch.
	Tip string `json:"tip,omitempty"`
	// Pulls up to this number were merged before the job began.
	Merged int `json:"merged,omitempty"`
	// Over says that what the branch last had has been merged.
	Over bool `json:"-"`
	// Work is a digest of what the job is asked, once that is known.
	Work string `json:"work,omitempty"`
	// Shared is set if the branch has commits of others, so that the job's go on top. Ours are then the last that were all mm's.
	Shared bool     `json:"shared,omitempty"`
	Ours   []string `json:"ours,omitempty"`
	// Carried is set if the job's commit only adds to the pull request's change.
	Carried bool `json:"carried,omitempty"`
	// Pull is the number of the pull request that was open, and Note a comment for it.
	Pull int          `json:"pull,omitempty"`
	Note *report.Note `json:"note,omitempty"`
}

// inspectStanding makes sure that the job may replace, or add to, what its standing branch has. It returns any pull request that is open.
func inspectStanding(ctx context.Context, job attempt.Clone, repo *forge.Repo) (s *Standing, pull *Open, err error) {
	if repo != nil {
		if pull, err = findPull(ctx, job, repo); err != nil {
			return nil, nil, err
		}
	}
	known := gitops.Known{Email: job.Identity.Email, Ours: job.Spec.Standing.Ours, Bases: []string{job.Spec.Standing.Base}}
	s, mergedPull := new(Standing), 0
	if pull != nil {
		if s.Merged, mergedPull, err = pull.stands(job); err != nil {
			return nil, nil, err
		}
		known.Ours, known.Bases = slices.Concat(known.Ours, pull.Record.Ours), append(known.Bases, pull.Record.Rests, pull.Record.Check.Base)
	}
	tip, merged, err := job.Repo.CheckStanding(ctx, job.Spec.Head, mergedPull)
	var branch gitops.Branch
	if err == nil && tip != "" && (!merged || mergedPull == 0) {
		branch, err = job.Repo.ReadBranch(ctx, job.Spec.Head, tip, known)
	}
	if err != nil {
		return nil, nil, err
	}
	if s.Tip, s.Over = tip, merged || mergedPull != 0 && tip == ""; branch.Shared {
		s.Shared, s.Ours = true, job.Spec.Standing.Ours
	}
	switch {
	case pull != nil && pull.Look.State == forge.PullOpen && tip != "":
		pull.Branch, s.Pull = branch, pull.Look.Number
		return s, pull, pull.merge(ctx, job)
	case job.Spec.Keeps != "":
		return nil, nil, attempt.Skipf(queue.SkipUnchanged, "%s has no open pull request any more", job.Spec.Head)
	case branch.Theirs != "" || branch.Shared && (branch.Dropped || mergedPull != 0):
		return nil, nil, attempt.Skipf(queue.SkipTouched,
			"%s has a commit that mm did not make (%.12s), so it is left alone; delete it to start anew", job.Spec.Head, cmp.Or(branch.Theirs, tip))
	}
	return s, nil, nil
}

// stands returns the number up to which the branch's pull requests are over, and the pull request's own if it was merged.
func (o *Open) stands(job attempt.Clone) (over, merged int, err error) {
	switch pull, base := o.Look, job.Base().Branch; {
	case pull.State == forge.PullMerged:
		return pull.Number, pull.Number, nil
	case pull.State == forge.PullClosed && o.Marks.Closed:
		return pull.Number, 0, nil
	case pull.State == forge.PullClosed:
		return 0, 0, declined(&pull.PullState)
	case pull.Base != base:
		return 0, 0, attempt.Skipf(queue.SkipTouched,
			"%s is for the branch %s and not %s, so it is left alone; change its base, or give the batch another name", pull.URL, pull.Base, base)
	}
	return o.Look.Number - 1, 0, nil
}

func declined(pull *forge.PullState) error {
	return attempt.Skipf(queue.SkipDeclined, "%s was closed, so no other is opened; reopen it, or give the batch another name", pull.URL)
}

// After is what the next job on the branch is told once job id has ended so, with the branch at one of these commits.
func (s *Standing) After(id string, record queue.Job, tips ...string) *queue.Standing {
	next := &queue.Standing{Job: id, Work: s.Work, Base: record.Base.Commit, Reason: record.Reason}
	if s.Shared {
		tips = s.Ours
	}
	for _, tip := range tips {
		if tip != "" {
			next.Ours = append(next.Ours, tip)
		}
	}
	return next
}

// pending returns the plan with what the next job on its standing branch is told until
// publishing is known to have worked: it must finish that, and the branch may be at either commit.
func (p Plan) pending(id string) Plan {
	if p.Standing != nil {
		p.Job.Standing = p.Standing.After(id, p.Job, p.Standing.Tip, p.Delivery.Commit)
		p.Job.Standing.Reason = queue.ReasonPublish
	}
	return p
}

// renew delivers the plan onto a standing branch.
func (p *publisher) renew(ctx context.Context) error {
	// Whatever becomes of this job, the next must know the commit for ours.
	if err := p.store(ctx); err != nil {
		return err
	}
	if err := p.stillOpen(ctx); err != nil {
		return err
	}
	err := p.deliver(ctx)
	if errors.Is(err, gitops.ErrBranchMoved) {
		return attempt.Skipf(queue.SkipTouched, "%s has changed since the job began, so it is left alone", p.Plan.Delivery.Branch)
	}
	if err == nil {
		p.Plan.Job.Standing = p.Plan.Standing.After(p.job.ID, p.Plan.Job, p.Arrived.Commit)
	}
	return err
}

// stillOpen makes sure, before a push, that nobody has closed or merged the branch's pull request.
func (p *publisher) stillOpen(ctx context.Context) error {
	if p.Plan.Delivery.Kind != queue.DeliverPR || p.Arrived != nil {
		return nil
	}
	pull, err := p.forge.FindPull(ctx, p.Plan.Job.Base.Branch, p.Plan.Delivery.Branch)
	switch {
	case err != nil || pull == nil || pull.State == forge.PullOpen || pull.Number <= p.Plan.Standing.Merged:
		return err
	case pull.State == forge.PullClosed:
		return declined(pull)
	}
	return attempt.Skipf(queue.SkipTouched, "%s was merged while the job ran, so the next run starts anew", pull.URL)
}

// renewPull brings a standing branch's pull request up to date with a push, or opens one. It returns the text that this then has.
func (p *publisher) renewPull(ctx context.Context, want forge.Pull, r report.Revision) (url string, now report.Text, err error) {
	standing := p.Plan.Standing
	pull, err := p.forge.FindPull(ctx, want.Base, want.Head)
	now = report.Text{Title: want.Title, Draft: want.Draft}
	switch {
	case err != nil:
		return "", now, err
	case pull == nil || pull.Number <= standing.Merged:
	case pull.State != forge.PullOpen:
		return pull.URL, now, nil
	default:
		if standing.Carried {
			r.Title, r.Details = "", ""
		}
		if now, err = rewrite(ctx, p.forge, pull.Number, r); err == nil && standing.Note != nil {
			err = say(ctx, p.forge, pull.Number, *standing.Note)
		}
		if err != nil || pull.Number == standing.Pull { // whose labels and reviewers are for people to change
			return pull.URL, now, err
		}
	}
	url, err = p.forge.EnsurePull(ctx, want)
	return url, now, err
}
