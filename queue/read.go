package queue

import (
	"context"
	"strings"
)

// Get returns the job with this id.
func (q *Queue) Get(ctx context.Context, id string) (Job, error) {
	r, err := q.read(ctx, id)
	if err == nil {
		err = q.explain(ctx, &r)
	}
	if err == nil {
		err = q.readUsage(ctx, &r)
	}
	if err == nil && r.Parts != nil && r.Job.Parts == nil {
		r.Job.Parts, err = q.partsOf(ctx, r)
	}
	return r.numbered(), err
}

// numbered returns the job, with its QuestionNumber if it is waiting.
func (r record) numbered() Job {
	if r.Job.State == Waiting {
		r.Job.QuestionNumber = r.Replies + 1
	}
	return r.Job
}

// readUsage brings a running job's usage up to date.
func (q *Queue) readUsage(ctx context.Context, r *record) error {
	if r.Job.State != Running {
		return nil
	}
	_, spent, err := q.logEnd(ctx, r.Job.ID)
	r.catchUp(spent)
	return err
}

// Find returns the one job whose id begins with prefix.
func (q *Queue) Find(ctx context.Context, prefix string) (Job, error) {
	prefix = strings.ToLower(strings.TrimSpace(prefix))
	if validID(prefix) || prefix == "" {
		return q.Get(ctx, prefix)
	}
	if strings.Trim(prefix, idAlphabet) != "" {
		return Job{}, notFound(prefix)
	}
	keys, err := q.records.Keys(ctx, recordsLike(prefix)+">")
	if err != nil {
		return Job{}, err
	}
	var ids []string
	for _, key := range keys {
		if id, _ := idOfKey(key); strings.HasPrefix(id, prefix) {
			ids = append(ids, id)
		}
	}
	switch len(ids) {
	case 0:
		return Job{}, notFound(prefix)
	case 1:
		return q.Get(ctx, ids[0])
	}
	return Job{}, refuse("%d jobs begin with %q, such as %s and %s; give more of the id", len(ids), prefix, ids[0], ids[1])
}

// Patch returns a job's change as a patch for git apply; nil if it has none.
func (q *Queue) Patch(ctx context.Context, id string) ([]byte, error) {
	return q.blobOf(ctx, id, func(r record) string { return r.Patch })
}

// Sealed returns the plan with which a job was last sealed; nil if it never was.
func (q *Queue) Sealed(ctx context.Context, id string) ([]byte, error) {
	return q.blobOf(ctx, id, func(r record) string { return r.Seal })
}

// Result returns what a job last stored with SetResult or Divide; nil if nothing.
func (q *Queue) Result(ctx context.Context, id string) ([]byte, error) {
	return q.blobOf(ctx, id, func(r record) string { return r.Result })
}

// blobOf returns the blob that a job's record names; nil if the name is empty.
func (q *Queue) blobOf(ctx context.Context, id string, name func(record) string) ([]byte, error) {
	r, err := q.read(ctx, id)
	if err != nil || name(r) == "" {
		return nil, err
	}
	return q.Blob(ctx, id, name(r))
}
