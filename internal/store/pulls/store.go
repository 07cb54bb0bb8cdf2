package pulls

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"example.com/mm/internal/store/kv"
	"example.com/mm/queue"
)

// Store reads and changes the records of one queue.
type Store struct{ Queue *queue.Queue }

// Get returns a record; it is empty if there is none.
func (s Store) Get(ctx context.Context, key string) (Pull, error) {
	p, _, err := kv.Get[Pull](ctx, kv.Of(s.Queue), key)
	if err == nil {
		err = s.settle(ctx, &p)
	}
	return p, err
}

// List returns all the records, by repository and number.
func (s Store) List(ctx context.Context) ([]Pull, error) { return s.list(ctx, Keys) }

// Of returns those of the repository with an address.
func (s Store) Of(ctx context.Context, repo string) ([]Pull, error) {
	return s.list(ctx, "pull."+kv.Name(repo)+".*")
}

func (s Store) list(ctx context.Context, pattern string) ([]Pull, error) {
	byKey, err := kv.List[Pull](ctx, kv.Of(s.Queue), pattern)
	all := slices.SortedFunc(maps.Values(byKey), func(a, b Pull) int { return cmp.Or(cmp.Compare(a.Repo, b.Repo), a.Number-b.Number) })
	for i := 0; i < len(all) && err == nil; i++ {
		err = s.settle(ctx, &all[i])
	}
	return all, err
}

// settle allows for a job that was cancelled in the middle of a repair.
func (s Store) settle(ctx context.Context, p *Pull) (err error) {
	if p.Check.Repairing {
		p.Check.Repairing, err = s.AtWork(ctx, p.Check.Job)
	}
	return err
}

// AtWork reports whether there is such a job, and it has not ended.
func (s Store) AtWork(ctx context.Context, id string) (bool, error) {
	if id == "" {
		return false, nil
	}
	job, err := s.Queue.Get(ctx, id)
	if errors.Is(err, queue.ErrNotFound) {
		return false, nil
	}
	return err == nil && !job.State.Ended(), err
}

// Change edits a record by compare-and-swap, as kv.Change does.
func (s Store) Change(ctx context.Context, key string, edit func(*Pull) error) (Pull, error) {
	return kv.Change(ctx, kv.Of(s.Queue), key, edit)
}

// Update is Change for a pull request that has a record, and does nothing once another has taken its place.
func (s Store) Update(ctx context.Context, known Pull, edit func(*Pull)) (Pull, error) {
	p, err := s.Change(ctx, known.Key(), func(p *Pull) error {
		if p.Number != known.Number {
			return kv.ErrUnchanged
		}
		edit(p)
		return nil
	})
	if err == nil {
		err = s.settle(ctx, &p)
	}
	return p, err
}

// PutSpec stores the spec of the jobs that keep a pull request up.
func (s Store) PutSpec(ctx context.Context, key string, spec queue.Spec) error {
	return kv.Put(ctx, kv.Of(s.Queue), specPrefix+key, spec)
}

// Spec returns what PutSpec stored.
func (s Store) Spec(ctx context.Context, key string) (spec queue.Spec, found bool, err error) {
	return kv.Get[queue.Spec](ctx, kv.Of(s.Queue), specPrefix+key)
}

// Forget deletes the records of the pull requests that were merged or closed before a time, each once handOver has taken it.
func (s Store) Forget(ctx context.Context, before time.Time, handOver func(context.Context, Pull) error) error {
	store := kv.Of(s.Queue)
	return kv.DeleteIf(ctx, store, Keys, func(p Pull) bool {
		return !p.Open() && p.Moved.Before(before) && handOver(ctx, p) == nil && store.Delete(ctx, specPrefix+p.Key()) == nil
	})
}
