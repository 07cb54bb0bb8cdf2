package publish

import (
	"context"
	"errors"
	"slices"

	"example.com/mm/gitops"
	"example.com/mm/internal/forge"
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
}

// inspectStanding makes sure that the job may replace what its standing branch has.
func inspectStanding(ctx context.Context, job attempt.Clone, repo *forge.Repo) (*Standing, error) {
	s, base, head := new(Standing), job.Base().Branch, job.Spec.Head
	mergedPull, until := 0, "delete it to start anew"
	if repo != nil {
		pull, err := repo.FindPull(ctx, base, head)
		switch {
		case err != nil:
			return nil, err
		case pull == nil:
		case pull.State == forge.PullClosed:
			return nil, declined(pull)
		case pull.State == forge.PullMerged:
			s.Merged, mergedPull = pull.Number, pull.Number
		case pull.Base != base:
			return nil, attempt.Skipf(queue.SkipTouched,
				"%s is for the branch %s and not %s, so it is left alone; change its base, or give the batch another name", pull.URL, pull.Base, base)
		default:
			s.Merged, until = pull.Number-1, "the batch starts anew once "+pull.URL+" is merged"
		}
	}
	tip, merged, err := job.Repo.CheckStanding(ctx, head, mergedPull)
	if err != nil {
		return nil, err
	}
	if tip != "" && !merged && !slices.Contains(job.Spec.Standing.Ours, tip) {
		return nil, attempt.Skipf(queue.SkipTouched,
			"%s has a commit that mm did not make (%.12s), so it is left alone; %s", head, tip, until)
	}
	s.Tip, s.Over = tip, merged || mergedPull != 0 && tip == ""
	return s, nil
}

func declined(pull *forge.PullState) error {
	return attempt.Skipf(queue.SkipDeclined, "%s was closed, so no other is opened; reopen it, or give the batch another name", pull.URL)
}

// After is what the next job on the branch is told once job id has ended so, with the branch at one of these commits.
func (s *Standing) After(id string, record queue.Job, tips ...string) *queue.Standing {
	next := &queue.Standing{Job: id, Work: s.Work, Base: record.Base.Commit, Reason: record.Reason}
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

// renewPull brings a standing branch's pull request up to date with a push, or opens one.
func (p *publisher) renewPull(ctx context.Context, want forge.Pull) (url string, err error) {
	pull, err := p.forge.FindPull(ctx, want.Base, want.Head)
	switch {
	case err != nil:
		return "", err
	case pull == nil || pull.Number <= p.Plan.Standing.Merged:
	case pull.State != forge.PullOpen:
		return pull.URL, nil
	default:
		text := forge.Text{Title: want.Title, Body: want.Body, Draft: want.Draft}
		if err := p.forge.Rewrite(ctx, pull.Number, func(forge.Text) forge.Text { return text }); err != nil {
			return "", err
		}
	}
	return p.forge.EnsurePull(ctx, want)
}
