package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/store/pulls"
)

// ErrNoToken is in the error for a pull request on a forge that this process has no token for.
var ErrNoToken = errors.New("no token is set here")

// findPull returns the repository that a pull request is in, and its number.
func findPull(ctx context.Context, forges forge.Config, repo, address string) (*forge.Repo, int, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, 0, err
	}
	number, err := strconv.Atoi(path.Base(u.Path))
	if err != nil {
		return nil, 0, fmt.Errorf("%s is not the address of a pull request", address)
	}
	on, err := forges.ForURL(ctx, repo)
	if on == nil && err == nil {
		err = fmt.Errorf("%w for %s; set %s", ErrNoToken, u.Host, forges.Settings(false))
	}
	return on, number, err
}

// ForgeWide reports whether asking about another repository would fare no better.
func ForgeWide(err error) bool {
	_, outage := errors.AsType[*forge.UnavailableError](err)
	return outage || errors.Is(err, forge.ErrUnauthorized)
}

// records are a batch's pull requests, by their own addresses and by their repositories' keys.
type records map[string]pulls.Pull

func recordsOf(name string, all []pulls.Pull) records {
	found := records{}
	for _, p := range all {
		if p.Batch == name {
			found[p.URL], found[RepoKey(p.Repo)] = p, p
		}
	}
	return found
}

// of returns a repository's. For a pull request that has none, it makes one up of what the batch remembers, with no Branch.
func (r records) of(repo string, m memory) pulls.Pull {
	for _, key := range []string{m.Pull, RepoKey(repo)} {
		if p, found := r[key]; found {
			return p
		}
	}
	p := pulls.Pull{Repo: repo, URL: m.Pull, Moved: m.Over}
	if m.Merged || !m.Over.IsZero() {
		p.Seen.State = forge.StateOf(false, m.Merged)
	}
	return p
}

// KeepEnd has a pull request's batch, if it has one, remember how and when that ended, since its record is to be deleted.
func (s Store) KeepEnd(ctx context.Context, p pulls.Pull) error {
	if p.Batch == "" {
		return nil
	}
	all, err := s.recallAll(ctx, p.Batch)
	for key, m := range all {
		if m.Pull == p.URL || key == RepoKey(p.Repo) {
			_, err := kv.Change(ctx, kv.Of(s.Queue), memoryKey(p.Batch, m.BatchRepo), func(now *memory) error {
				if now.Pull != m.Pull {
					return kv.ErrUnchanged
				}
				now.Pull, now.Merged, now.Over = p.URL, p.Seen.State == forge.PullMerged, p.Moved
				return nil
			})
			return err
		}
	}
	return err
}

// AskForges brings each pull request up to date, and adds a note for what it could not.
func (r *Report) AskForges(ctx context.Context, forges forge.Config) {
	if r.Past {
		return
	}
	var asked []*pulls.Pull
	for i := range r.Repos {
		if p := &r.Repos[i].record; p.URL != "" && p.Seen.State != forge.PullMerged {
			asked = append(asked, p)
		}
	}
	if note := r.store.Look(ctx, forges, asked); note != "" {
		r.Notes = append(r.Notes, note)
	}
	r.settle()
}

// Look brings records up to date from their forges, for a person who is reading. It returns a note on those that it could not.
// It stores what is new, so that the dashboard agrees, but leaves each as due for the upkeep's own look as it was.
func (s Store) Look(ctx context.Context, forges forge.Config, records []*pulls.Pull) (note string) {
	group, asking := errgroup.WithContext(ctx)
	group.SetLimit(4) // a forge may count many requests at once as abuse
	failures := make([]error, len(records))
	var readOnly atomic.Bool
	for i, p := range records {
		group.Go(func() error {
			began, before := time.Now(), p.Seen
			if failures[i] = context.Cause(asking); failures[i] == nil {
				failures[i] = look(asking, forges, p, began)
			}
			if p.Seen != before && p.Branch != "" && !readOnly.Load() && s.share(ctx, *p, began) != nil {
				readOnly.Store(true) // as a submitter may be
			}
			if ForgeWide(failures[i]) {
				return failures[i]
			}
			return nil
		})
	}
	cause := group.Wait()
	if failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil }); len(failures) == 0 {
		return ""
	}
	return fmt.Sprintf("cannot show the state or the CI of %d of the pull requests: %v", len(failures), cmp.Or(cause, failures[0]))
}

func look(ctx context.Context, forges forge.Config, p *pulls.Pull, began time.Time) error {
	on, number, err := findPull(ctx, forges, p.Repo, p.URL)
	if err != nil {
		return err
	}
	seen, err := on.Look(ctx, number, p.Seen)
	if err == nil {
		p.Number = number
		p.See(seen, began)
	}
	return err
}

func (s Store) share(ctx context.Context, seen pulls.Pull, began time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	_, err := pulls.Store{Queue: s.Queue}.Update(ctx, seen, func(p *pulls.Pull) {
		looked := p.Looked
		p.See(seen.Seen, began)
		p.Looked = looked
	})
	return err
}

// eachOpenPull passes on the batch's open pull requests, those of earlier runs too.
// With an error, it passes on one whose state is unknown.
func (s Store) eachOpenPull(ctx context.Context, name string, forges forge.Config,
	see func(memory, pulls.Pull, *forge.Repo, error) error,
) error {
	all, err := s.recallAll(ctx, name)
	if err != nil {
		return err
	}
	stored, err := pulls.Store{Queue: s.Queue}.List(ctx)
	if err != nil {
		return err
	}
	records := recordsOf(name, stored)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		m := all[key]
		p := records.of(m.Repo, m)
		if p.URL == "" || p.Seen.State == forge.PullMerged {
			continue
		}
		var pull forge.PullState
		on, number, err := findPull(ctx, forges, m.Repo, p.URL)
		if p.Number = number; err == nil {
			pull, err = on.PullByNumber(ctx, number)
		}
		switch {
		case ForgeWide(err) || ctx.Err() != nil:
		case err != nil || pull.State == forge.PullOpen:
			err = see(m, p, on, err)
		case pull.State == forge.PullMerged:
			_, err = kv.Change(ctx, kv.Of(s.Queue), memoryKey(name, m.BatchRepo), func(now *memory) error {
				now.Merged = now.Pull == p.URL
				return nil
			})
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// openPulls returns the keys of the repositories in which the batch has an open pull request.
func (s Store) openPulls(ctx context.Context, name string, forges forge.Config) (map[string]bool, error) {
	open := map[string]bool{}
	return open, s.eachOpenPull(ctx, name, forges, func(m memory, _ pulls.Pull, _ *forge.Repo, err error) error {
		if errors.Is(err, ErrNoToken) {
			return fmt.Errorf("cannot count the open pull requests: %w", err)
		}
		// A repository that is gone has none.
		if err == nil {
			open[RepoKey(m.Repo)] = true
		}
		return nil
	})
}

// Close closes a batch's open pull requests, and tells of each, or of why it
// stays open. It goes on past one that fails, unless the forge itself does.
func (s Store) Close(ctx context.Context, name string, forges forge.Config, tell func(url string, err error)) error {
	run, err := s.Get(ctx, name)
	if err != nil {
		return err
	}
	if run.Going() {
		return busy(run)
	}
	readOnly := false
	return s.eachOpenPull(ctx, name, forges, func(_ memory, p pulls.Pull, on *forge.Repo, err error) error {
		if err == nil {
			err = on.ClosePull(ctx, p.Number)
		}
		if ForgeWide(err) {
			return err
		}
		if err == nil && p.Branch != "" && !readOnly {
			p.Seen.State = forge.PullClosed
			readOnly = s.share(ctx, p, time.Now()) != nil // the next look makes that good
		}
		tell(p.URL, err)
		return nil
	})
}
