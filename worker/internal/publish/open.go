package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/report"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/store/pulls"
	"example.com/mm/queue"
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

var event = regexp.MustCompile(` \((push|pull_request)\)$`)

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
			return event.ReplaceAllString(o.Name, "") == event.ReplaceAllString(c.Name, "")
		})
	}), err
}

// Finding is what a job has found of an open pull request.
type Finding struct {
	Verdict queue.Verdict
	Trouble pulls.Trouble
	Cause   string
	// Standing is what the pull request is to say. It is nil to leave the pull request and its check as they are.
	Standing *report.Standing
	// Repair asks for one of the pull request's repairs.
	Repair bool
}

// Note stores a finding, and then has the pull request say it. It reports whether the job may repair. A dry run stores nothing.
// It returns an attempt.Skip if another job has had its say since this one looked.
func (o *Open) Note(ctx context.Context, job attempt.Clone, f Finding) (repair bool, err error) {
	store, overtaken := pulls.Store{Queue: job.Queue}, ""
	edit := func(p *pulls.Pull) error {
		if overtaken = p.Check.Job; p.Number > o.Look.Number || p.Check.Time.After(o.found) && overtaken != job.ID {
			return kv.ErrUnchanged
		} else if p.Number != o.Look.Number {
			*p = o.Record
		}
		overtaken, repair = "", o.note(job, p, f)
		return nil
	}
	if job.Spec.Hold {
		err = edit(new(o.Record))
		return repair, err
	}
	// With a person's commit on it the work is never done anew, so only this brings it a spec that has changed.
	if o.Record.Check.Job == "" || o.Theirs != "" && job.Spec.Keeps == "" {
		if err := store.PutSpec(ctx, o.Record.Key(), keeperOf(job.Spec)); err != nil {
			return false, err
		}
	}
	if o.Record, err = store.Change(ctx, o.Record.Key(), edit); err != nil {
		return false, err
	} else if overtaken != "" {
		return false, attempt.Skipf(queue.SkipUnchanged, "job %s has looked after %s meanwhile", overtaken, o.Look.URL)
	}
	if f.Standing == nil {
		return repair, nil
	}
	return repair, o.revise(ctx, job, *f.Standing)
}

// note puts a finding into a record, and reports whether the job has a repair.
func (o *Open) note(job attempt.Clone, p *pulls.Pull, f Finding) (repair bool) {
	if round := o.Work + o.ByHand; round != p.Round {
		p.Round, p.Repairs = round, nil
	}
	p.Batch = cmp.Or(job.Spec.Batch, p.Batch)
	rules := job.Config.PullRequest
	left := func() bool { return len(p.Repairs) < rules.Repairs }
	// A retry is a person's word that it is worth another go.
	if repair = f.Repair && (slices.Contains(p.Repairs, job.ID) || left() || job.Claimed().RetryOf != ""); repair && !slices.Contains(p.Repairs, job.ID) {
		p.Repairs = append(p.Repairs, job.ID)
	}
	if f.Standing != nil {
		p.Check = pulls.Check{
			Job: job.ID, Time: time.Now(), Head: o.Tip, Base: job.Base().Commit, Verdict: f.Verdict, Trouble: f.Trouble, Cause: f.Cause,
			RedCI: o.Checked(job).Seen.CI == forge.CIFailing, Short: f.Standing.Short,
			Repairing: repair, Repairable: repair && left(), AutoMerge: rules.AutoMerge,
		}
	}
	return repair
}

// Repeat has a pull request that is known to be broken say so, in case that write failed or a person has lifted the draft.
func (o *Open) Repeat(ctx context.Context, job attempt.Clone) error {
	p, err := pulls.Store{Queue: job.Queue}.Get(ctx, o.Record.Key())
	if err != nil || job.Spec.Hold || p.Number != o.Look.Number || !p.Check.Trouble.Broken() {
		return err
	}
	return o.revise(ctx, job, report.Broken(p.Check.Cause))
}

// revise makes no request if the pull request says so already.
func (o *Open) revise(ctx context.Context, job attempt.Clone, s report.Standing) error {
	r := report.Revision{Standing: s, StaysDraft: job.Config.PullRequest.Draft}
	if text := report.Text(o.repo.TextOf(o.Look.PullState)); report.Revise(text, r) == text {
		return nil
	}
	o.Look.Body = "" // it is out of date from here on
	now, err := rewrite(ctx, o.repo, o.Look.Number, r)
	if err == nil {
		_, err = pulls.Store{Queue: job.Queue}.Update(ctx, o.Record, func(p *pulls.Pull) { p.Seen.Draft = now.Draft })
	}
	return err
}

func rewrite(ctx context.Context, repo *forge.Repo, number int, r report.Revision) (now report.Text, err error) {
	err = repo.Rewrite(ctx, number, func(old forge.Text) forge.Text {
		now = report.Revise(report.Text(old), r)
		return forge.Text(now)
	})
	return now, err
}

// Close closes a pull request that is no longer needed, and says why on it. It leaves open
// one that a person has reopened. A dry run closes nothing. It reports whether the job is then done.
func (o *Open) Close(ctx context.Context, job attempt.Clone, cause string) (done bool, err error) {
	step := "closing " + o.Look.URL + ": " + cause
	if begun := job.Whole().Has(joblog.KindStep, step); o.Marks.Closed && !begun {
		return false, nil
	} else if job.Spec.Hold {
		job.Warn("a real run would close " + o.Look.URL + ": " + cause)
		return true, nil
	} else if !begun {
		err = job.Write(ctx, joblog.Entry{Kind: joblog.KindStep, Text: step})
	}
	if err == nil {
		err = o.revise(ctx, job, report.Needless(cause))
	}
	if err == nil {
		err = say(ctx, o.repo, o.Look.Number, report.Closing(job.ID, cause))
	}
	if err == nil {
		err = o.repo.ClosePull(ctx, o.Look.Number)
	}
	if err == nil {
		_, err = pulls.Store{Queue: job.Queue}.Update(ctx, o.Record, func(p *pulls.Pull) { p.Seen.State, p.Moved = forge.PullClosed, time.Now() })
	}
	return true, attempt.FailAs(queue.ReasonPublish, err)
}
