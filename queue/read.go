package queue

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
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
	entries, err := scan(ctx, q.records, recordPrefix+"*", jetstream.MetaOnly())
	if err != nil {
		return Job{}, err
	}
	var ids []string
	for _, entry := range entries {
		if id := strings.TrimPrefix(entry.Key(), recordPrefix); strings.HasPrefix(id, prefix) {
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
	entries, err := scan(ctx, q.records, recordPrefix+"*")
	if err != nil {
		return nil, err
	}
	jobs := make([]Job, 0, len(entries))
	for _, entry := range entries {
		r, err := q.decode(ctx, strings.TrimPrefix(entry.Key(), recordPrefix), entry.Value())
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, r.Job)
	}
	slices.SortFunc(jobs, func(a, b Job) int { return b.Created.Compare(a.Created) })
	return jobs, nil
}

// Patch returns a job's change as a patch for git apply; nil if it has none.
func (q *Queue) Patch(ctx context.Context, id string) ([]byte, error) {
	r, _, err := q.read(ctx, id)
	if err != nil || r.Patch == "" {
		return nil, err
	}
	return q.Blob(ctx, id, r.Patch)
}

// scan returns the latest entry of each key that matches a pattern.
func scan(ctx context.Context, bucket jetstream.KeyValue, pattern string, opts ...jetstream.WatchOpt) (entries []jetstream.KeyValueEntry, err error) {
	err = tryWithin(ctx, patience, func(ctx context.Context) error {
		watcher, err := bucket.Watch(ctx, pattern, append(opts, jetstream.IgnoreDeletes())...)
		if err != nil {
			return err
		}
		defer func() { _ = watcher.Stop() }() // the server drops an idle watcher by itself
		entries = nil
		at := map[string]int{} // a key written during the scan comes twice
		for entry := range watcher.Updates() {
			if entry == nil {
				return nil
			}
			if i, seen := at[entry.Key()]; seen {
				entries[i] = entry
				continue
			}
			at[entry.Key()] = len(entries)
			entries = append(entries, entry)
		}
		return context.DeadlineExceeded
	})
	return entries, err
}
