package publish

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"example.com/mm/internal/config"
	"example.com/mm/internal/report/commitmsg"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
)

// planFormat is raised only with the queue's format, so that an older worker cannot claim a job whose plan it would fail.
const planFormat = 1

// Plan is all that a job will publish. It is sealed in the queue before the
// push, so any worker that gets that far can only publish this same commit.
type Plan struct {
	Format int `json:"format"`
	// Job is the job that made the result, as it will end. The commits, the
	// branch and the pull request bear its id, even if another job publishes them.
	Job      queue.Job      `json:"job"`
	Delivery queue.Delivery `json:"delivery"`
	// Pack names the blob with the commits' objects.
	Pack string `json:"pack"`
	// Transcript is set if the transcript goes to the remote.
	Transcript bool `json:"transcript"`
	// Standing is set if the commits replace those of a standing branch.
	Standing *Standing `json:"standing,omitempty"`
	// Replays counts the times that the commits were put on a base that had moved.
	Replays int `json:"replays,omitempty"`
	// Rewritten is set if that base lacks the first. The transcript may quote what was taken out, and so stays off the remote after all.
	Rewritten bool `json:"rewritten,omitempty"`
	// OnOldBase is set if the commits go to a checkout as they were, though its branch has dropped their base.
	OnOldBase bool `json:"on_old_base,omitempty"`
	// Void is set if the commits can never be published, so that a retry does the work anew.
	Void bool `json:"void,omitempty"`
}

func readPlan(ctx context.Context, q *queue.Queue, id string) (p *Plan, err error) {
	data, err := q.Sealed(ctx, id)
	if data == nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &p); err != nil || p == nil || p.Format != planFormat {
		return nil, attempt.Failf(queue.ReasonPublish, "its result was sealed in a format that this worker cannot read; upgrade mm")
	}
	return p, nil
}

// Maker returns the id of the job that made a job's result: its own, unless it took over another's plan.
func Maker(ctx context.Context, q *queue.Queue, id string) (string, error) {
	plan, err := readPlan(ctx, q, id)
	if plan != nil {
		return plan.Job.ID, nil
	} else if errors.Is(err, queue.ErrNotFound) {
		return id, nil
	}
	return id, err
}

// Message writes the commit message of a change, from what the model said of it first and later.
func Message(job attempt.Clone, change attempt.Diff, first string, later []string) (subject, body string, err error) {
	spec := job.Spec
	in := commitmsg.Input{
		Title: spec.Title, Request: attempt.Worded(spec), Answer: first, Later: later, Run: job.Redact(spec.Run), Patch: change.Patch,
	}
	if repair := job.Log().Repair(); repair.Order != "" {
		in.Title, in.Request, in.Run = "", repair.Order, ""
	}
	for _, file := range change.Files {
		in.Files = append(in.Files, commitmsg.File{Path: file.Path, Status: file.Status})
	}
	in.History, err = job.Repo.Subjects(30)
	subject, body = commitmsg.Write(in)
	// Both may quote the patch, which is not masked.
	return job.Redact(subject), job.Redact(body), err
}

// NewPlan seals a job with its commit, and its record as that is to end.
func NewPlan(ctx context.Context, job attempt.Clone, target Target, record queue.Job, commit string) (Plan, error) {
	plan := Plan{
		Format: planFormat, Job: public(job, record), Standing: target.Standing,
		Transcript: job.Config.Transcript != config.TranscriptSummary,
	}
	plan.Delivery = destination(plan.Job, target.Forge)
	plan.Delivery.Commit = commit
	return seal(ctx, job, plan.pending(job.ID))
}

// seal stores a plan with its commits, which are in the clone.
func seal(ctx context.Context, job attempt.Clone, plan Plan) (Plan, error) {
	pack, err := job.Repo.Pack(ctx, plan.Delivery.Commit)
	if err != nil {
		return plan, err
	}
	return sealWith(ctx, job.Attempt, plan, pack)
}

func sealWith(ctx context.Context, job *attempt.Attempt, plan Plan, pack []byte) (_ Plan, err error) {
	if plan.Pack, err = job.Claim.Put(ctx, pack); err != nil {
		return plan, err
	}
	return plan, reseal(ctx, job, plan)
}

// reseal stores a plan whose pack is stored.
func reseal(ctx context.Context, job *attempt.Attempt, plan Plan) error {
	data, err := json.Marshal(plan)
	if err != nil {
		return err
	}
	return job.Seal(ctx, data)
}

// Inherits returns the id of the job whose plan a job is to take over, if any:
// the one that it repeats, if that failed once it was sealed, or the held one
// that it publishes.
func Inherits(ctx context.Context, q *queue.Queue, job queue.Job) (owner string, err error) {
	for _, id := range []string{job.RetryOf, job.Spec.Publishes} {
		first, err := q.Get(ctx, id)
		if err != nil && !errors.Is(err, queue.ErrNotFound) {
			return "", err
		}
		failed, held := id == job.RetryOf && first.State == queue.Failed, id == job.Spec.Publishes && first.Spec.Hold
		if first.Spec.Repo != job.Spec.Repo || !failed && !held {
			continue
		}
		if p, err := readPlan(ctx, q, id); p != nil && !p.Void || err != nil {
			return id, err
		}
	}
	if id := job.Spec.Publishes; id != "" {
		return "", attempt.Failf(queue.ReasonPublish, "job %s holds no result to publish; do the dry run again", id)
	}
	return "", nil
}

// Pending returns the delivery that a job must go on with; nil if it has yet to make a result.
// A retry takes over the first job's plan, and so costs no tokens and cannot give that job a second branch.
func Pending(ctx context.Context, job *attempt.Attempt, record queue.Job) (*Delivery, error) {
	if job.Sealed() {
		plan, err := readPlan(ctx, job.Queue, job.ID)
		if plan == nil {
			return nil, err
		}
		return &Delivery{*plan, record.Delivery}, nil
	}
	owner, err := Inherits(ctx, job.Queue, record)
	if owner == "" {
		return nil, err
	}
	return TakeOver(ctx, job, record, owner)
}

// TakeOver seals a job with another's plan, and with what that has pushed. It returns nil if the other is gone.
// Beside an error, the delivery says only what has arrived.
func TakeOver(ctx context.Context, job *attempt.Attempt, record queue.Job, owner string) (*Delivery, error) {
	other, plan, err := furthest(ctx, job.Queue, owner)
	if errors.Is(err, queue.ErrNotFound) {
		return nil, nil
	} else if err != nil || plan == nil {
		return nil, err
	}
	d := &Delivery{Arrived: cmp.Or(other.Delivery, record.Delivery)}
	if other.Delivery != nil {
		record.Delivery = other.Delivery
		if err := job.Claim.Update(ctx, record); err != nil {
			return d, err
		}
	}
	pack, err := job.Queue.Blob(ctx, other.ID, plan.Pack)
	if err != nil {
		return d, err
	}
	patch, err := job.Queue.Patch(ctx, other.ID)
	if err != nil {
		return d, err
	}
	if err := job.Claim.SetPatch(ctx, patch); err != nil {
		return d, err
	}
	job.Step("took over the result of job "+other.ID, 0)
	d.Plan, err = sealWith(ctx, job, *plan, pack)
	return d, err
}
