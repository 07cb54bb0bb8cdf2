package queue

import (
	"cmp"
	"context"
	"time"
)

// SubmitOptions are the parts of a submit that do not describe the work.
type SubmitOptions struct {
	// Key makes the submit safe to repeat: the same Spec with the same key
	// gives the first job again, and another Spec is refused.
	Key string
	// Pack holds the git objects of Spec.Uncommitted.
	Pack []byte
}

// Submit stores a job and wakes a worker for it.
func (q *Queue) Submit(ctx context.Context, spec Spec, opts SubmitOptions) (Job, error) {
	return q.submit(ctx, Job{Spec: spec}, opts)
}

func (q *Queue) submit(ctx context.Context, job Job, opts SubmitOptions) (_ Job, err error) {
	if err := job.Spec.Validate(); err != nil {
		return Job{}, err
	}
	job.ID, job.State, job.Created = newID(), Queued, time.Now().UTC()
	key := ""
	if opts.Key != "" {
		key = bindingKey(opts.Key)
		if job.ID, err = q.bindKey(ctx, opts.Key, job); err != nil {
			return Job{}, err
		}
	}
	if job.Spec.Uncommitted != nil && len(opts.Pack) > 0 {
		start := *job.Spec.Uncommitted
		if start.Pack, err = q.putBlob(ctx, job.ID, opts.Pack); err != nil {
			return Job{}, err
		}
		job.Spec.Uncommitted = &start
	}
	return q.create(ctx, job, key)
}

// create stores a new job, unless its id has one, and wakes a worker for it.
func (q *Queue) create(ctx context.Context, job Job, key string) (Job, error) {
	data, err := q.encode(ctx, record{Job: job, Key: key, MaxWait: cmp.Or(job.Spec.MaxWait(), DefaultMaxWait)})
	if err != nil {
		return Job{}, err
	}
	if data, err = q.records.Create(ctx, recordKey(job.ID), data); err != nil {
		return Job{}, err
	}
	stored, err := q.decode(ctx, job.ID, data)
	if err != nil || stored.Job.State != Queued {
		return stored.Job, err
	}
	return stored.Job, q.wakeOrLeave(ctx, stored.Job)
}
