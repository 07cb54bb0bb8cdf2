package queue

import (
	"cmp"
	"context"
	"strings"
)

// RetryOptions say how a job is to differ from the one that it repeats.
type RetryOptions struct {
	// Continue makes it go on from that one's workspace and conversation, with new budgets.
	Continue bool
	// Words are added to the request. Config and Model, if set, replace the job's.
	Words, Config, Model string
}

// Retry submits the Spec of a job that has ended, as a new job. If that one failed to publish, a worker
// publishes its result, and does not make another. If it had parts, only those that were left out are done.
func (q *Queue) Retry(ctx context.Context, id string) (Job, error) {
	return q.RetryWith(ctx, id, RetryOptions{})
}

// RetryWith is Retry with a difference.
func (q *Queue) RetryWith(ctx context.Context, id string, opts RetryOptions) (Job, error) {
	old, err := q.Get(ctx, id)
	if err != nil {
		return Job{}, err
	}
	spec, err := old.Again(opts)
	if err != nil {
		return Job{}, err
	}
	return q.RetryAs(ctx, id, spec, "")
}

// Again returns the Spec with which RetryWith would repeat the job, or an ErrRefused.
func (j Job) Again(opts RetryOptions) (Spec, error) {
	spec, words := j.Spec, strings.TrimSpace(opts.Words)
	switch {
	case !j.State.Ended():
		return spec, refuse("job %s is still %s; wait for it or cancel it first", j.ID, j.State)
	case opts == RetryOptions{}:
	case j.Reason == ReasonPublish || spec.Publishes != "":
		return spec, refuse("job %s has its result, which is only to be published; retry it as it is", j.ID)
	case spec.Each != "" && j.State == Succeeded:
		return spec, refuse("all the parts of job %s are done; for more, submit a new job", j.ID)
	case opts.Continue && words == "" && j.State == Succeeded:
		return spec, refuse("job %s succeeded, so say after its id what more is to be done", j.ID)
	}
	if words != "" {
		spec.Request = strings.TrimSpace(spec.Request + "\n\n" + words)
	}
	spec.Config, spec.Model = cmp.Or(opts.Config, spec.Config), cmp.Or(opts.Model, spec.Model)
	if opts.Continue && spec.Each == "" { // the retry of a job with parts always goes on from them
		spec.Continues = j.ID
	}
	if spec.Each != "" || spec.Continues != "" {
		spec = j.onItsBranch(spec)
	}
	return spec, spec.Validate()
}

// onItsBranch has a job replace this one's commits, if they are on a branch of their own, and so keep its pull request.
func (j Job) onItsBranch(spec Spec) Spec {
	switch d := j.Delivery; {
	case j.Standing != nil:
		spec.Standing = j.Standing
	case d != nil && d.Kind != DeliverPush && spec.Deliver != DeliverPush && j.State != Failed:
		spec.Head, spec.Standing = d.Branch, &Standing{Job: j.ID, Ours: []string{d.Commit}}
	}
	return spec
}

// RetryAs is Retry for a submitter that may be cut short and begin again: it
// takes a key, as Submit does, and the Spec, since the first job may be gone.
func (q *Queue) RetryAs(ctx context.Context, id string, spec Spec, key string) (_ Job, err error) {
	if !validID(id) {
		return Job{}, refuse("%q is not a job's id", id)
	}
	opts := SubmitOptions{Key: key}
	if start := spec.Uncommitted; start != nil && start.Pack != "" {
		if opts.Pack, err = q.Blob(ctx, id, start.Pack); err != nil {
			return Job{}, err
		}
	}
	return q.submit(ctx, Job{Spec: spec, RetryOf: id}, opts)
}
