// Package pulls is what the fleet knows of each pull request of mm's: how it was last
// checked, how the forge last showed it, and what is left of its repairs.
package pulls

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/store/kv"
	"example.com/mm/queue"
)

const (
	// Keys matches the key of every Pull.
	Keys = "pull.*.*"
	// specPrefix is before the spec of a pull request's upkeep, which is too large to read with every Pull.
	specPrefix = "pullspec."
)

// Pull is the latest pull request from one branch. It outlives its jobs.
type Pull struct {
	// Repo is the repository's address on its forge.
	Repo   string `json:"repo"`
	Branch string `json:"branch"`
	Number int    `json:"number"`
	URL    string `json:"url"`
	Batch  string `json:"batch,omitempty"`
	// Job made the change, on the commit Rests. Ours is its Standing's.
	Job   string   `json:"job"`
	Rests string   `json:"rests,omitempty"`
	Ours  []string `json:"ours,omitempty"`
	// Check is mm's own last word on it, and Seen the forge's, which lacks the description.
	Check Check      `json:"check"`
	Seen  forge.Look `json:"seen"`
	// Looked is when Seen was read, and Moved when it last differed, or ended. Stirred is when another look was last called for.
	Looked  time.Time `json:"looked,omitzero"`
	Moved   time.Time `json:"moved,omitzero"`
	Stirred time.Time `json:"stirred,omitzero"`
	// Repairs are the jobs that have had the model repair it in this Round, which a person's commit or a new request ends.
	Repairs []string `json:"repairs,omitempty"`
	Round   string   `json:"round,omitempty"`
	// Keeper is the last job that was submitted only for its upkeep.
	Keeper string `json:"keeper,omitempty"`
	// Refused is why it was not merged when it looked as Seen does.
	Refused string `json:"refused,omitempty"`
	// HadCI is set once CI has judged any of its heads. Proven is set once CI has passed on the base with it.
	HadCI  bool `json:"had_ci,omitempty"`
	Proven bool `json:"proven,omitempty"`
}

// Check is what a job found of one head on one base.
type Check struct {
	Job     string        `json:"job"`
	Time    time.Time     `json:"time"`
	Head    string        `json:"head"`
	Base    string        `json:"base"`
	Verdict queue.Verdict `json:"verdict,omitempty"`
	// RedCI is set if CI failed on Head, even if it does on Base too.
	RedCI bool `json:"red_ci,omitempty"`
	// Short is set if the change is less than was asked for. A person settles that by marking it as ready.
	Short bool `json:"short,omitempty"`
	// Trouble is empty if it may be merged, and Cause says what it is, in a plain sentence or two.
	Trouble Trouble `json:"trouble,omitempty"`
	Cause   string  `json:"cause,omitempty"`
	// Repairing is set while Job has the model at work on the trouble. Repairable is set if a later job may.
	Repairing  bool `json:"repairing,omitempty"`
	Repairable bool `json:"repairable,omitempty"`
	// AutoMerge is the config's.
	AutoMerge bool `json:"auto_merge,omitempty"`
}

// Trouble is what keeps a pull request from being green.
type Trouble string

// The troubles.
const (
	// Doubt is a change that needs review.
	Doubt Trouble = "review"
	// Conflict, Red and RedCI go back to the model.
	Conflict Trouble = "conflict"
	Red      Trouble = "red"
	RedCI    Trouble = "red_ci"
	// Unchecked is a verdict that was withdrawn, since the base moved and the change could not be checked there.
	Unchecked Trouble = "unchecked"
)

// Broken reports whether the pull request must not be merged, whatever a reviewer thinks of it.
func (t Trouble) Broken() bool { return t != "" && t != Doubt }

// Key names the record of a branch's pull request, in the repository with that address.
func Key(repo, branch string) string { return "pull." + kv.Name(repo) + "." + kv.Name(branch) }

// Key is the record's own.
func (p Pull) Key() string { return Key(p.Repo, p.Branch) }

// Open reports whether the pull request was open when it was last seen.
func (p Pull) Open() bool { return p.Seen.State == forge.PullOpen }

// See takes in a look that was begun at a time, unless it has a later one.
func (p *Pull) See(look forge.Look, at time.Time) {
	if look.Body = ""; look.Number != p.Number || at.Before(p.Looked) {
		return
	}
	if look.Updated.Equal(p.Seen.Updated) {
		look.Updated = p.Seen.Updated // which is in another zone once it has been stored
	}
	if look != p.Seen && (p.Open() || look.State != p.Seen.State) {
		p.Moved, p.Refused = at, ""
	}
	p.Seen = look
	p.Looked, p.HadCI = at, p.HadCI || look.CI == forge.CIPassing || look.CI == forge.CIFailing
}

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
