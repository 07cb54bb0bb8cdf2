package queue

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/mm/internal/jet"
)

// Get returns the job with this id.
func (q *Queue) Get(ctx context.Context, id string) (Job, error) {
	r, _, err := q.read(ctx, id)
	return r.Job, err
}

// Find returns the one job whose id begins with prefix.
func (q *Queue) Find(ctx context.Context, prefix string) (Job, error) {
	prefix = strings.ToLower(strings.TrimSpace(prefix))
	if validID(prefix) || prefix == "" {
		return q.Get(ctx, prefix)
	}
	keys, err := q.records.Keys(ctx, recordPrefix+"*")
	if err != nil {
		return Job{}, err
	}
	var ids []string
	for _, key := range keys {
		if id := strings.TrimPrefix(key, recordPrefix); strings.HasPrefix(id, prefix) {
			ids = append(ids, id)
		}
	}
	switch len(ids) {
	case 0:
		return Job{}, fmt.Errorf("job %q: %w", prefix, ErrNotFound)
	case 1:
		return q.Get(ctx, ids[0])
	}
	return Job{}, refuse("%d jobs begin with %q, such as %s and %s; give more of the id", len(ids), prefix, ids[0], ids[1])
}

// List returns every job, the newest first.
func (q *Queue) List(ctx context.Context) ([]Job, error) {
	byID := map[string]Job{}
	err := q.scan(ctx, 0, func(entry jet.Entry, id string) error {
		r, err := q.decode(ctx, id, entry.Value)
		byID[id] = r.Job
		return err
	})
	if err != nil {
		return nil, err
	}
	jobs := slices.AppendSeq([]Job{}, maps.Values(byID))
	slices.SortFunc(jobs, func(a, b Job) int { return b.Created.Compare(a.Created) })
	return jobs, nil
}

// scan passes on the records written after a revision, the oldest first.
func (q *Queue) scan(ctx context.Context, after uint64, see func(entry jet.Entry, id string) error) error {
	return q.records.Scan(ctx, recordPrefix+"*", after, func(entry jet.Entry) error {
		return see(entry, strings.TrimPrefix(entry.Key, recordPrefix))
	})
}

// Patch returns a job's change as a patch for git apply; nil if it has none.
func (q *Queue) Patch(ctx context.Context, id string) ([]byte, error) {
	r, _, err := q.read(ctx, id)
	if err != nil || r.Patch == "" {
		return nil, err
	}
	return q.Blob(ctx, id, r.Patch)
}

// Sealed returns the plan with which a job was last sealed; nil if it never was.
func (q *Queue) Sealed(ctx context.Context, id string) ([]byte, error) {
	r, _, err := q.read(ctx, id)
	if err != nil || r.Seal == "" {
		return nil, err
	}
	return q.Blob(ctx, id, r.Seal)
}
