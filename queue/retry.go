package queue

import "context"

// Retry submits the Spec of a job that has ended, as a new job. If that one
// failed to publish, a worker publishes its result, and does not make another.
func (q *Queue) Retry(ctx context.Context, id string) (Job, error) {
	old, err := q.Get(ctx, id)
	if err != nil {
		return Job{}, err
	}
	if !old.State.Ended() {
		return Job{}, refuse("job %s is still %s; wait for it or cancel it first", id, old.State)
	}
	return q.RetryAs(ctx, id, old.Spec, "")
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
