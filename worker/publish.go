package worker

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/commitmsg"
	"example.com/mm/internal/config"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/report"
	"example.com/mm/internal/safetext"
	"example.com/mm/queue"
)

const planFormat = 1

// plan is all that a job will publish. It is sealed in the queue before the
// push, so any worker that gets that far can only publish this same commit.
type plan struct {
	Format int `json:"format"`
	// Job is the job as it will end.
	Job      queue.Job      `json:"job"`
	Delivery queue.Delivery `json:"delivery"`
	// Pack names the blob with the commits' objects.
	Pack string `json:"pack"`
	// Transcript is set if the transcript goes to the remote.
	Transcript bool `json:"transcript"`
}

// publish commits a result, seals it, and delivers it.
func (j *job) publish(ctx context.Context, r result) error {
	subject, body, err := j.message(r)
	if j.Title = subject; err != nil || j.Spec.Deliver == queue.DeliverNone {
		return err
	}
	j.stage(ctx, "publish")
	p := plan{Format: planFormat, Job: j.Job, Transcript: j.config.Transcript != config.TranscriptSummary}
	switch {
	case j.Spec.Deliver == queue.DeliverPush && j.State == queue.Succeeded:
		p.Delivery = queue.Delivery{Kind: queue.DeliverPush, Branch: j.Base.Branch}
	case j.forge != nil:
		p.Delivery = queue.Delivery{Kind: queue.DeliverPR, Branch: j.head()}
	default:
		p.Delivery = queue.Delivery{Kind: queue.DeliverBranch, Branch: j.head()}
	}
	if p.Delivery.Commit, err = j.commit(ctx, r, subject+"\n\n"+body); err != nil {
		return err
	}
	if err := j.seal(ctx, &p); err != nil {
		return err
	}
	return failAs(queue.ReasonPublish, j.deliver(ctx, p))
}

func (j *job) message(r result) (subject, body string, err error) {
	in := commitmsg.Input{Title: j.Spec.Title, Request: j.Spec.Request, Answer: j.Answer, Run: j.redact(j.Spec.Run), Patch: r.patch}
	for _, file := range j.Files {
		in.Files = append(in.Files, commitmsg.File{Path: file.Path, Status: file.Status})
	}
	in.History, err = j.repo.Subjects(30)
	subject, body = commitmsg.Write(in)
	return subject, body, err
}

func (j *job) commit(ctx context.Context, r result, message string) (string, error) {
	return j.repo.Commit(ctx, gitops.Plan{
		Tree: r.tree, Head: j.saved.Head, Omit: r.omitted, Message: message, JobID: j.ID, Identity: j.identity, Time: time.Now(),
		Title: safetext.Line(j.Spec.Title, math.MaxInt),
		Clean: func(agents string) string {
			return commitmsg.Own(j.redact(agents), fmt.Sprintf("%s <%s>", j.identity.Name, j.identity.Email))
		},
	})
}

func (j *job) seal(ctx context.Context, p *plan) error {
	pack, err := j.repo.Pack(ctx, p.Delivery.Commit)
	if err != nil {
		return err
	}
	if p.Pack, err = j.claim.Put(ctx, pack); err != nil {
		return err
	}
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return j.claim.Seal(ctx, data)
}

// resumePublishing carries out the plan that an earlier attempt sealed.
func (j *job) resumePublishing(ctx context.Context) error {
	data, err := j.claim.Sealed(ctx)
	if err != nil {
		return err
	}
	var p plan
	if err := json.Unmarshal(data, &p); err != nil || p.Format != planFormat {
		return failf(queue.ReasonPublish, "its result was sealed in a format that this worker cannot read; upgrade mm")
	}
	p.Job.Attempts, p.Job.Delivery = j.Attempts, j.Delivery
	j.Job = p.Job
	j.stage(ctx, "publish")
	if err = j.fetch(ctx); err == nil {
		err = j.unpack(ctx, p.Pack)
	}
	if err == nil && p.Delivery.Kind == queue.DeliverPR {
		j.forge, err = j.w.forgeFor(ctx, queue.Spec{Repo: j.Spec.Repo, Deliver: queue.DeliverPR}, j.warner(ctx))
	}
	if err == nil {
		err = j.deliver(ctx, p)
	}
	return failAs(queue.ReasonPublish, err)
}

// deliver pushes a plan and opens its pull request. Each step is safe to repeat.
func (j *job) deliver(ctx context.Context, p plan) error {
	began := time.Now()
	push, err := j.publication(p)
	if err != nil {
		return err
	}
	if err := j.push(ctx, push); err != nil {
		return err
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
		arrived, err := j.repo.Published(ctx, push.JobRef)
		if err != nil {
			return err
		}
		link = j.forge.FileURL(arrived, "transcript.md")
	}
	url, err := j.forge.EnsurePull(ctx, forge.Pull{
		Base: j.Base.Branch, Head: push.Branch, Title: j.Title, Job: j.ID, Draft: j.State == queue.NeedsReview,
		Body: j.redact(report.PullBody(j.public(), j.entries, link)),
	})
	if err != nil {
		return err
	}
	j.Delivery.Kind, j.Delivery.URL = queue.DeliverPR, url
	j.step(ctx, "opened "+url, began)
	return nil
}

// publication pairs the branch with the job's own ref. That ref's commit is new
// for each attempt, so that the remote refuses a late repeat of the whole push.
func (j *job) publication(p plan) (push gitops.Publication, err error) {
	push = gitops.Publication{Branch: p.Delivery.Branch, Commit: p.Delivery.Commit, JobRef: "refs/mm/jobs/" + j.ID}
	if p.Delivery.Kind == queue.DeliverPush {
		push.Old = j.Base.Commit
	}
	files := map[string][]byte{"commit": []byte(push.Commit + "\n")}
	if p.Transcript {
		lines, err := report.JSONL(j.entries)
		if err != nil {
			return push, err
		}
		push.JobRef = "refs/mm/transcripts/" + j.ID
		files = map[string][]byte{
			"transcript.md":    []byte(j.redact(string(report.Markdown(j.public(), j.entries)))),
			"transcript.jsonl": []byte(j.redact(string(lines))),
		}
	}
	message := fmt.Sprintf("Record job %s\n\nMm-Job: %[1]s\nMm-Attempt: %s\n", j.ID, rand.Text())
	push.JobCommit, err = j.repo.CommitFiles(files, message, j.identity, time.Now())
	return push, err
}

// push outlasts a brief outage of the remote.
func (j *job) push(ctx context.Context, push gitops.Publication) error {
	for wait := time.Second; ; wait *= 2 {
		err := j.repo.Publish(ctx, push)
		if !errors.Is(err, gitops.ErrTransient) || wait > 16*time.Second {
			return err
		}
		j.warn(ctx, fmt.Sprintf("%v; trying again in %s", err, wait))
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// public returns the job as it may be shown on the remote.
func (j *job) public() queue.Job {
	job := j.Job
	job.Spec.Run = j.redact(job.Spec.Run)
	return job
}
