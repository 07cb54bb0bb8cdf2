package queue

import "context"

// RetryAs is Retry for a submitter that may be cut short and begin again: it
// takes a key, as Submit does, and the Spec, since the first job may be gone.
func (q *Queue) RetryAs(ctx context.Context, id string, spec Spec, key string) (Job, error) {
	if !validID(id) {
		return Job{}, refuse("%q is not a job's id", id)
	}
	return q.submit(ctx, Job{Spec: spec, RetryOf: id}, SubmitOptions{Key: key})
}
