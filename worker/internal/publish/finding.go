package publish

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/report"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/store/pulls"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
)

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

// FindingOf returns what a job's verdict says of its pull request.
func FindingOf(job queue.Job) Finding {
	f := Finding{Verdict: job.Verdict, Standing: new(report.Judged(job))}
	if job.State == queue.NeedsReview {
		f.Trouble, f.Cause = pulls.Doubt, report.Doubt(job)
	}
	return f
}
