package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/report"
	"example.com/mm/internal/store/pulls"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/worker/internal/attempt"
)

// Open is a standing branch's open pull request, as a job found it.
type Open struct {
	gitops.Branch
	Look  forge.Look
	Marks report.Marks
	// Record has what the job saw in it, and is new if the fleet knew nothing of the pull request.
	Record pulls.Pull
	// Merged is its tree on the job's base, with markers in the Conflicts. It is "" if Stuck says why there is none.
	Merged, Stuck string
	Conflicts     []string

	repo  *forge.Repo
	found time.Time
}

// Clean reports whether it merges with the base as it is.
func (o *Open) Clean() bool { return o.Merged != "" && len(o.Conflicts) == 0 }

// findPull returns the latest pull request from a job's standing branch, or nil. Only an open one has more than its
// PullState. Where the fleet knows of one, that shows the token to be good, and so spares the requests of a Check.
func findPull(ctx context.Context, job attempt.Clone, repo *forge.Repo) (*Open, error) {
	store, began := pulls.Store{Queue: job.Queue}, time.Now()
	known, err := store.Get(ctx, pulls.Key(repo.Address(), job.Spec.Head))
	if err != nil {
		return nil, err
	}
	var look forge.Look
	see := func(p *pulls.Pull) { p.See(look, began) }
	if known.Open() {
		if look, err = repo.Look(ctx, known.Number, known.Seen); err != nil && !errors.Is(err, forge.ErrGone) {
			return nil, err
		} else if known, err = store.Update(ctx, known, see); err != nil {
			return nil, err
		}
	}
	if look.State != forge.PullOpen {
		if look, err = search(ctx, job, repo); err != nil || look.Number == 0 {
			return nil, err
		}
	}
	if look.State == forge.PullOpen && look.Number == known.Number && !known.Open() { // it was reopened
		if known, err = store.Update(ctx, known, see); err != nil {
			return nil, err
		}
	}
	if known.Number != look.Number {
		known = pulls.Pull{
			Repo: repo.Address(), Branch: job.Spec.Head, Number: look.Number, URL: look.URL, Batch: job.Spec.Batch,
			Job: report.JobOf(look.Body), Rests: job.Spec.Standing.Base, Ours: job.Spec.Standing.Ours,
		}
	}
	known.See(look, began)
	return &Open{Look: look, Marks: report.MarksOf(report.Text(repo.TextOf(look.PullState))), Record: known, repo: repo, found: began}, nil
}

func search(ctx context.Context, job attempt.Clone, repo *forge.Repo) (forge.Look, error) {
	if err := repo.Check(ctx); err != nil {
		return forge.Look{}, err
	}
	pull, err := repo.FindPull(ctx, job.Base().Branch, job.Spec.Head)
	if pull == nil || pull.State != forge.PullOpen {
		return forge.Look{PullState: *cmp.Or(pull, new(forge.PullState))}, err
	}
	return repo.Look(ctx, pull.Number, forge.Look{})
}

// merge puts the pull request on the job's base.
func (o *Open) merge(ctx context.Context, job attempt.Clone) (err error) {
	base := job.Base().Branch
	switch {
	case o.Dropped:
		o.Stuck = "It rests on commits that were taken off " + base + ", and would bring them back."
	case o.Fork == "":
		o.Stuck = "It has no history in common with " + base + "."
	default:
		if o.Merged, o.Conflicts, err = job.Repo.Combine(ctx, job.BaseTree(), o.Fork, o.Tree); errors.Is(err, gitops.ErrConflict) {
			o.Merged, o.Stuck, err = "", job.Redact(fmt.Sprintf("It cannot be merged with %s: %v.", base, err)), nil
		}
	}
	return err
}

// Has reports whether the pull request has all that a tree adds to the base. Once it has been repaired, it is enough that it changes those files.
func (o *Open) Has(job attempt.Clone, tree string) bool {
	wanted, err := job.ChangedPaths(job.BaseTree(), tree)
	if err != nil || o.Merged == "" {
		return false
	}
	if tree == o.Merged || len(wanted) == 0 {
		return true
	}
	changed, err := job.ChangedPaths(job.BaseTree(), o.Merged)
	return err == nil && len(o.Record.Repairs) > 0 && len(forge.Without(wanted, changed)) == 0
}

// Checked returns the record as it would be if the forge had caught up with the branch and the base that the job has.
func (o *Open) Checked(job attempt.Clone) pulls.Pull {
	p := o.Record
	if p.Seen.HeadCommit != o.Tip {
		p.Seen.CI = forge.CIPending
	}
	p.Seen.HeadCommit, p.Seen.BaseCommit = o.Tip, job.Base().Commit
	return p
}

var event = lazy.Regexp(` \((push|pull_request)\)$`)

// RedCI returns what CI finds wrong with the pull request, and not with the base.
func (o *Open) RedCI(ctx context.Context, job attempt.Clone) ([]forge.FailedCheck, error) {
	if o.Checked(job).Seen.CI != forge.CIFailing {
		return nil, nil
	}
	failed, err := o.repo.FailedChecks(ctx, o.Tip)
	if err != nil {
		return nil, err
	}
	switch onBase, err := o.repo.CIState(ctx, job.Base().Commit); {
	case err != nil:
		return nil, err
	case onBase != forge.CIFailing && len(failed) == 0: // the token may not read which
		return []forge.FailedCheck{{Name: "a check"}}, nil
	case onBase != forge.CIFailing:
		return failed, nil
	}
	old, err := o.repo.FailedChecks(ctx, job.Base().Commit)
	return slices.DeleteFunc(failed, func(c forge.FailedCheck) bool {
		return slices.ContainsFunc(old, func(o forge.FailedCheck) bool {
			return event().ReplaceAllString(o.Name, "") == event().ReplaceAllString(c.Name, "")
		})
	}), err
}
