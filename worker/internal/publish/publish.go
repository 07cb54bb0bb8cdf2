// Package publish makes a plan of a change, and carries it out: a push and a
// pull request. Each step is safe to repeat, on any worker.
package publish

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strconv"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/report"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
)

// Delivery is how far a plan has got. It holds beside an error too.
type Delivery struct {
	// Plan is the one that was carried out last, which replaces the first if its base or its branch has moved.
	Plan Plan
	// Arrived is what is known to have reached the remote.
	Arrived *queue.Delivery
}

// Record returns a job's record as the delivery has it end.
func (d Delivery) Record(job *attempt.Attempt) queue.Job {
	own, record := job.Claimed(), d.Plan.Job
	if record.ID != own.ID {
		record.Usage, record.UsageByModel = queue.Usage{}, nil
	}
	record.ID, record.Spec, record.RetryOf, record.Attempts, record.Delivery = own.ID, own.Spec, own.RetryOf, own.Attempts, d.Arrived
	return record
}

// publisher moves one Delivery on.
type publisher struct {
	Delivery
	job   attempt.Clone // at the plan's base
	forge *forge.Repo
}

// Deliver carries out a sealed plan whose commits are in the clone. The forge may be nil, and is then looked up if it is needed.
// It returns the clone at the base of the last plan.
func Deliver(ctx context.Context, job attempt.Clone, repo *forge.Repo, d Delivery) (_ attempt.Clone, _ Delivery, err error) {
	if repo == nil && d.Plan.Delivery.Kind == queue.DeliverPR {
		repo, err = job.Host.ForgeFor(ctx, queue.Spec{Repo: job.Spec.Repo, Deliver: queue.DeliverPR}, forgesOf(job))
	}
	if d.Arrived != nil {
		d.Arrived = new(*d.Arrived) // the caller keeps its own
	}
	p := &publisher{d, job, repo}
	for again := true; again && err == nil; {
		again, err = p.try(ctx)
	}
	return p.job, p.Delivery, err
}

// try delivers the plan, or else seals one that takes its place, and reports again.
func (p *publisher) try(ctx context.Context) (again bool, err error) {
	plan := p.Plan
	if plan.Standing != nil {
		err = p.renew(ctx)
	} else {
		err = p.deliver(ctx)
	}
	rewritten := errors.Is(err, gitops.ErrRewritten)
	taken := plan.Standing == nil && (errors.Is(err, gitops.ErrBranchMoved) || errors.Is(err, gitops.ErrBranchBlocked))
	switch {
	case rewritten, taken && plan.Delivery.Kind == queue.DeliverPush:
		return p.catchUp(ctx, rewritten)
	case taken && plan.Delivery.Branch == plan.Job.Spec.Head:
		return true, p.sidestep(ctx, plan.Delivery.Branch, "Someone took this name, or one that blocks it, while the job ran.")
	}
	return false, err
}

// store shows how far the delivery has got in the job's record.
func (p *publisher) store(ctx context.Context) error {
	return p.job.Claim.Update(ctx, p.Record(p.job.Attempt))
}

// deliver pushes the plan and opens its pull request.
func (p *publisher) deliver(ctx context.Context) error {
	// A branch should not lie for an hour with no pull request.
	if p.Plan.Delivery.Kind == queue.DeliverPR && p.Arrived == nil {
		if err := pacerOf(p.job).Room(ctx, p.forge.Site()); err != nil {
			return err
		}
	}
	entries, err := p.story(ctx)
	if err != nil {
		return err
	}
	push, err := p.push(ctx, entries)
	if err != nil || p.Plan.Delivery.Kind != queue.DeliverPR {
		return err
	}
	// Where there is no job's ref, this is what keeps the branch from being pushed again.
	// The forge may also keep the job waiting, and status should show the branch meanwhile.
	if err := p.store(ctx); err != nil {
		return err
	}
	return p.openPull(ctx, push, entries)
}

func (p *publisher) openPull(ctx context.Context, push *gitops.Publication, entries []joblog.Entry) (err error) {
	began, plan, link := time.Now(), p.Plan, ""
	switch {
	case !plan.Transcript || plan.Rewritten:
		entries = nil
	case p.job.Repo.HasFile(push.Record, transcriptFile):
		link = p.forge.FileURL(push.Record, transcriptFile)
	case push.Record != "" && !gitops.RefusedForSize(push.Refusal):
		entries = nil // what a remote objects to in a file, such as a secret, is no better in a description
	}
	rules, template := p.job.Config.PullRequest, p.job.Redact(template(p.job, p.forge.Server.Template))
	r := report.RevisionOf(plan.Job, entries, link, template)
	r.Details, r.StaysDraft = p.job.Redact(r.Details), rules.Draft
	text := report.NewText(r, template)
	pull := forge.Pull{
		Base: plan.Job.Base.Branch, Head: plan.Delivery.Branch, Title: text.Title, Body: text.Body, Draft: text.Draft,
		Job: plan.Job.ID, Labels: rules.Labels, Reviewers: rules.Reviewers,
	}
	var url string
	if plan.Standing != nil {
		url, text, err = p.renewPull(ctx, pull, r)
	} else {
		url, err = p.forge.EnsurePull(ctx, pull)
	}
	if url == "" {
		return err
	}
	p.Arrived.Kind, p.Arrived.URL = queue.DeliverPR, url
	did := "opened "
	if plan.Standing != nil && path.Base(url) == strconv.Itoa(plan.Standing.Pull) {
		did = "updated "
	}
	p.job.Step(did+url, time.Since(began))
	return cmp.Or(p.register(ctx, url, text), err)
}

// story returns the log of how the plan's result came about, which may begin in another job.
func (p *publisher) story(ctx context.Context) (first []joblog.Entry, err error) {
	maker := p.Plan.Job.ID
	if maker == p.job.ID && p.job.Claimed().Base == (queue.Base{}) {
		return p.job.Whole(), nil // this attempt did all the work, and masked it as it went
	}
	if maker != p.job.ID {
		// It may be past its retention.
		if first, err = joblog.Read(ctx, p.job.Queue, maker); err != nil && !errors.Is(err, queue.ErrNotFound) {
			return nil, err
		}
	}
	// An earlier worker may have known fewer secrets.
	return report.Masked(append(first, p.job.Whole()...), p.job.Redact)
}
