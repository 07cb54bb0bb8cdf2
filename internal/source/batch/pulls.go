package batch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/store/kv"
)

// Pull is a batch's pull request in one repository.
type Pull struct {
	URL string `json:"url"`
	// State is open, merged or closed, and CI is passing, failing, pending or none.
	// Each is empty unless the forge was asked and answered; CI, unless it is open too.
	State string `json:"state"`
	CI    string `json:"ci"`
}

var errNoToken = errors.New("no token is set here")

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
		err = fmt.Errorf("%w for %s; set %s", errNoToken, u.Host, forges.Settings(false))
	}
	return on, number, err
}

// forgeWide reports whether asking about another repository would fare no better.
func forgeWide(err error) bool {
	_, outage := errors.AsType[*forge.UnavailableError](err)
	return outage || errors.Is(err, forge.ErrUnauthorized)
}

// AskForges fills in the state of each pull request, and adds a note for what it could not.
func (r *Report) AskForges(ctx context.Context, forges forge.Config) {
	group, asking := errgroup.WithContext(ctx)
	group.SetLimit(4) // a forge may count many requests at once as abuse
	failures := make([]error, len(r.Repos))
	for i, row := range r.Repos {
		if row.Pull == nil || row.Pull.State == forge.PullMerged {
			continue
		}
		group.Go(func() error {
			if failures[i] = context.Cause(asking); failures[i] == nil {
				failures[i] = row.Pull.ask(asking, forges, row.Repo)
			}
			if forgeWide(failures[i]) {
				return failures[i]
			}
			return nil
		})
	}
	cause := group.Wait()
	if failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil }); len(failures) == 0 {
		return
	}
	if cause == nil {
		cause = failures[0]
	}
	r.Notes = append(r.Notes, fmt.Sprintf("cannot show the state or the CI of %d of the pull requests: %v", len(failures), cause))
}

func (p *Pull) ask(ctx context.Context, forges forge.Config, repo string) error {
	on, number, err := findPull(ctx, forges, repo, p.URL)
	if err != nil {
		return err
	}
	pull, err := on.PullByNumber(ctx, number)
	if p.State = pull.State; err != nil || p.State != forge.PullOpen {
		return err
	}
	p.CI, err = on.CIState(ctx, pull.HeadCommit)
	return err
}

// eachOpenPull passes on the batch's open pull requests, those of earlier runs too.
// With an error, it passes on one whose state is unknown.
func (s Store) eachOpenPull(ctx context.Context, name string, forges forge.Config, see func(m memory, on *forge.Repo, number int, err error) error) error {
	all, err := s.recallAll(ctx, name)
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		m := all[key]
		if m.Pull == "" || m.Merged {
			continue
		}
		var pull forge.PullState
		on, number, err := findPull(ctx, forges, m.Repo, m.Pull)
		if err == nil {
			pull, err = on.PullByNumber(ctx, number)
		}
		switch {
		case forgeWide(err) || ctx.Err() != nil:
		case err != nil || pull.State == forge.PullOpen:
			err = see(m, on, number, err)
		case pull.State == forge.PullMerged:
			_, err = kv.Change(ctx, kv.Of(s.Queue), memoryKey(name, m.BatchRepo), func(now *memory) error {
				now.Merged = now.Pull == m.Pull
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
	return open, s.eachOpenPull(ctx, name, forges, func(m memory, _ *forge.Repo, _ int, err error) error {
		if errors.Is(err, errNoToken) {
			return fmt.Errorf("cannot count the open pull requests: %w", err)
		}
		// A repository that is gone has none.
		if err == nil {
			open[repoKey(m.Repo)] = true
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
	return s.eachOpenPull(ctx, name, forges, func(m memory, on *forge.Repo, number int, err error) error {
		if err == nil {
			err = on.ClosePull(ctx, number)
		}
		if forgeWide(err) {
			return err
		}
		tell(m.Pull, err)
		return nil
	})
}
