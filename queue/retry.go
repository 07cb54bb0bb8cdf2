package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"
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
//
// A retry makes no second branch. It replaces the commits that the job published on a branch of its own. And while
// an earlier retry is at work or has a result, the same call returns that one, and any other is refused.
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
	if old.Delivery != nil && old.State != Failed {
		spec = old.onItsBranch(spec)
	}
	key, err := q.retryKey(ctx, old, spec)
	if err != nil {
		return Job{}, err
	}
	return q.RetryAs(ctx, id, spec, key)
}

// retryKey returns the key for a retry of a job. Each job has one such key, so its retries
// form a line: one that came to nothing passes the turn on to its own key.
func (q *Queue) retryKey(ctx context.Context, old Job, spec Spec) (string, error) {
	for last := old.ID; ; {
		key := "mm: the retry of " + last
		entry, err := q.records.Get(ctx, bindingKey(key))
		if err != nil || len(entry.Value) == 0 {
			return key, err
		}
		bound, err := decodeBinding(key, entry.Value)
		if err != nil {
			return "", err
		}
		next, err := q.read(ctx, bound.ID)
		unborn := errors.Is(err, ErrNotFound) // its submit was cut short, or is under way
		switch {
		case err != nil && !unborn:
			return "", err
		case next.Job.addsNothingTo(old):
		case bound.Spec == spec.digest():
			return key, nil
		case !unborn:
			return "", refuse("job %s has been retried in another way, as job %s; go on from that one", old.ID, bound.ID)
		}
		last = bound.ID
	}
}

// addsNothingTo reports whether a retry has ended with no result, or only with the one that the job before it failed to publish.
func (j Job) addsNothingTo(old Job) bool {
	return (j.State == Failed || j.State == Cancelled) && (j.Delivery == nil && j.Reason != ReasonPublish || old.Reason == ReasonPublish)
}

// Again returns the Spec that repeats the job with these differences, or an ErrRefused.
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
	if opts.Config != "" && spec.Config != "" && opts.Config != spec.Config && !slices.Contains(spec.Replaced, spec.Config) {
		spec.Replaced = append(slices.Clip(spec.Replaced), spec.Config)
	}
	spec.Config, spec.Model = cmp.Or(opts.Config, spec.Config), cmp.Or(opts.Model, spec.Model)
	if j.Reason != ReasonPublish {
		spec.Continues = ""
	}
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
