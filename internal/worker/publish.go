package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"example.com/mm/internal/commitmsg"
	"example.com/mm/internal/config"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/gitops"
	"example.com/mm/internal/joblog"
	"example.com/mm/internal/report"
	"example.com/mm/internal/safetext"
	"example.com/mm/queue"
)

// publish commits a result, seals it, and delivers it.
func (j *job) publish(ctx context.Context, r result) error {
	subject, body, err := j.message(r)
	if j.Title = subject; err != nil || j.Spec.Deliver == queue.DeliverNone {
		return err
	}
	if !j.Spec.Hold {
		j.stage(ctx, "publish")
	}
	p := plan{Format: planFormat, Job: j.public(), Standing: j.standing, Transcript: j.config.Transcript != config.TranscriptSummary}
	switch {
	case j.Spec.Deliver == queue.DeliverPush && j.State == queue.Succeeded:
		p.Delivery = queue.Delivery{Kind: queue.DeliverPush, Branch: j.Base.Branch}
	case j.forge != nil:
		p.Delivery = queue.Delivery{Kind: queue.DeliverPR, Branch: headOf(p.Job)}
	default:
		p.Delivery = queue.Delivery{Kind: queue.DeliverBranch, Branch: headOf(p.Job)}
	}
	if p.Delivery.Commit, err = j.commit(ctx, r, subject+"\n\n"+body); err != nil {
		return err
	}
	if j.standing != nil {
		// Until publishing is known to have worked, the next job must finish it, and the branch may be at either commit.
		p.Job.Standing = &queue.Standing{
			Job: j.ID, Work: j.standing.Work, Base: j.Base.Commit, Reason: queue.ReasonPublish,
			Ours: slices.DeleteFunc([]string{j.standing.Tip, p.Delivery.Commit}, func(c string) bool { return c == "" }),
		}
	}
	if err := j.seal(ctx, &p); err != nil {
		return err
	}
	j.Standing = p.Job.Standing
	return failAs(queue.ReasonPublish, j.carryOut(ctx, &p))
}

func (j *job) message(r result) (subject, body string, err error) {
	in := commitmsg.Input{Title: j.Spec.Title, Request: j.Spec.Request, Answer: j.told.first, Later: j.told.later, Run: j.redact(j.Spec.Run), Patch: r.patch}
	for _, file := range j.Files {
		in.Files = append(in.Files, commitmsg.File{Path: file.Path, Status: file.Status})
	}
	in.History, err = j.repo.Subjects(30)
	subject, body = commitmsg.Write(in)
	return subject, body, err
}

func (j *job) commit(ctx context.Context, r result, message string) (string, error) {
	return j.repo.Commit(ctx, gitops.Plan{
		Tree: r.tree, Head: j.saved.Head, Omit: r.omitted, Message: message, SignOff: j.config.SignOff, JobID: j.ID, Identity: j.identity, Time: time.Now(),
		Title: safetext.Line(j.Spec.Title, math.MaxInt),
		Clean: func(agents string) string {
			return commitmsg.Own(j.redact(agents), fmt.Sprintf("%s <%s>", j.identity.Name, j.identity.Email))
		},
	})
}

// resumePublishing carries out a plan that an earlier attempt, or an earlier job, sealed.
func (j *job) resumePublishing(ctx context.Context, p *plan) (err error) {
	if j.adopt(p); j.Spec.Hold {
		return nil
	}
	j.stage(ctx, "publish")
	if err = j.fetch(ctx); err == nil {
		err = cmp.Or(j.configure(ctx), j.unpack(ctx, p.Pack))
	}
	if err == nil && p.Delivery.Kind == queue.DeliverPR {
		j.forge, err = j.w.forgeFor(ctx, queue.Spec{Repo: j.Spec.Repo, Deliver: queue.DeliverPR}, j.forges(ctx))
	}
	if err == nil {
		err = j.carryOut(ctx, p)
	}
	return failAs(queue.ReasonPublish, err)
}

// carryOut delivers a plan, or the one that takes its place if its branch has moved.
func (j *job) carryOut(ctx context.Context, p *plan) (err error) {
	if j.Spec.Hold {
		return nil
	}
	if p.Standing != nil {
		return j.renew(ctx, *p)
	}
	for p != nil && err == nil {
		err = j.deliver(ctx, *p)
		switch taken := errors.Is(err, gitops.ErrBranchMoved) || errors.Is(err, gitops.ErrBranchBlocked); {
		case taken && p.Delivery.Kind == queue.DeliverPush:
			p, err = j.catchUp(ctx, *p)
		case taken && p.Delivery.Branch == p.Job.Spec.Head:
			p, err = j.sidestep(ctx, *p, p.Delivery.Branch, "Someone took this name, or one that blocks it, while the job ran.")
		default:
			return err
		}
	}
	return err
}

// deliver pushes a plan and opens its pull request. Each step is safe to repeat.
func (j *job) deliver(ctx context.Context, p plan) error {
	// A branch should not lie for an hour with no pull request.
	if p.Delivery.Kind == queue.DeliverPR && j.Delivery == nil {
		if err := j.pacer().Room(ctx, j.forge.Site()); err != nil {
			return err
		}
	}
	began := time.Now()
	entries, err := j.story(ctx, p)
	if err != nil {
		return err
	}
	push, err := j.publication(p, entries)
	if err != nil {
		return err
	}
	if err := j.claim.BeginPublishing(ctx); err != nil {
		return err
	}
	if err := j.persist(ctx, func() error { return j.repo.Publish(ctx, push) }); err != nil {
		return err
	}
	if rival, err := j.rival(ctx, p, push); err != nil {
		return err
	} else if rival != nil {
		j.adopt(rival)
		p, push.Branch, push.Commit = *rival, rival.Delivery.Branch, rival.Delivery.Commit
	}
	j.Delivery = &queue.Delivery{Kind: p.Delivery.Kind, Branch: push.Branch, Commit: push.Commit}
	j.step(ctx, fmt.Sprintf("pushed %.12s to %s", push.Commit, push.Branch), began)
	if p.Delivery.Kind != queue.DeliverPR {
		return nil
	}

	began, j.Delivery.Kind = time.Now(), queue.DeliverBranch // until there is a pull request
	// The forge may keep the job waiting, and status should show the branch meanwhile.
	if err := j.claim.Update(ctx, j.Job); err != nil {
		return err
	}
	link := ""
	if p.Transcript {
		// It may be an earlier attempt's push that arrived.
		if err := j.persist(ctx, func() error {
			arrived, err := j.repo.Published(ctx, push.JobRef)
			link = j.forge.FileURL(arrived, "transcript.md")
			return err
		}); err != nil {
			return err
		}
	}
	rules := j.config.PullRequest
	pull := forge.Pull{
		Base: j.Base.Branch, Head: push.Branch, Title: j.Title, Job: p.Job.ID,
		Draft: j.State == queue.NeedsReview || rules.Draft, Labels: rules.Labels, Reviewers: rules.Reviewers,
		Body: j.redact(report.PullBody(p.Job, entries, link, j.template(ctx))),
	}
	var url string
	if p.Standing != nil {
		url, err = j.renewPull(ctx, p.Standing, pull)
	} else {
		url, err = j.forge.EnsurePull(ctx, pull)
	}
	if url != "" {
		j.Delivery.Kind, j.Delivery.URL = queue.DeliverPR, url
		j.step(ctx, "opened "+url, began)
	}
	return err
}

// story returns the log of how a plan's result came about, which may begin in another job.
func (j *job) story(ctx context.Context, p plan) ([]joblog.Entry, error) {
	if p.Job.ID == j.ID {
		return j.entries, nil
	}
	first, err := joblog.Read(ctx, j.queue, p.Job.ID)
	if errors.Is(err, queue.ErrNotFound) {
		err = nil // it is past its retention
	}
	return append(first, j.entries...), err
}

// publication pairs the branch with the job's own ref. That ref's commit is new
// for each attempt, so that the remote refuses a late repeat of the whole push.
func (j *job) publication(p plan, entries []joblog.Entry) (push gitops.Publication, err error) {
	push = gitops.Publication{Branch: p.Delivery.Branch, Commit: p.Delivery.Commit, JobRef: "refs/mm/jobs/" + p.Job.ID}
	if p.Delivery.Kind == queue.DeliverPush {
		push.Old = j.Base.Commit
	} else if p.Standing != nil {
		push.Old, push.Replace = p.Standing.Tip, true
	}
	files := map[string][]byte{"commit": []byte(push.Commit + "\n")}
	if p.Transcript {
		lines, err := report.JSONL(entries)
		if err != nil {
			return push, err
		}
		push.JobRef = "refs/mm/transcripts/" + p.Job.ID
		files = map[string][]byte{
			"transcript.md":    []byte(j.redact(string(report.Markdown(p.Job, entries)))),
			"transcript.jsonl": []byte(j.redact(string(lines))),
		}
	}
	message := fmt.Sprintf("Record job %s\n\nMm-Job: %[1]s\nMm-Attempt: %s\n%s%s\n%s\n", p.Job.ID, rand.Text(), publisherTrailer, j.ID, p.trailer())
	push.JobCommit, err = j.repo.CommitFiles(files, message, j.identity, time.Now())
	return push, err
}

// public returns the job as it may be shown on the remote.
func (j *job) public() queue.Job {
	job := j.Job
	job.Spec.Run = j.redact(job.Spec.Run)
	return job
}
