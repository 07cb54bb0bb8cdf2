package trigger

import (
	"context"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/store/kv"
)

// overlap is how far each poll goes back before the last, since a forge's lists can lag.
const overlap = time.Minute

// cursor is how far a repository has been polled, by the forge's clock.
type cursor struct {
	// First is when polling began. Comments from before it are history.
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	// Noted has the time of the last change of each thread in the overlap that needs no further note, by its Key.
	Noted map[string]time.Time `json:"noted,omitempty"`
}

// keepPolling polls a repository whenever it is this worker's turn, until ctx ends.
func (s *Service) keepPolling(ctx context.Context, repo *forge.Repo) {
	s.store.ByTurns(ctx, "poll-"+repoName(repo.Address()), s.settings.Interval, func() error { return s.poll(ctx, repo) }, func(err error) {
		s.log.Error().Str("error", s.redact(err.Error())).Str("repo", repo.Address()).Msg("polling failed")
	})
}

// poll leaves a note for each thread that changed. The first one takes the
// open issues that have the label: a label stands until it is answered.
func (s *Service) poll(ctx context.Context, repo *forge.Repo) error {
	key := pollKeys + repoName(repo.Address())
	at, began, err := kv.Get[cursor](ctx, s.store, key)
	if err != nil {
		return err
	}
	filter := forge.IssueFilter{Label: s.settings.Label}
	if began {
		filter = forge.IssueFilter{Since: at.Last.Add(-overlap - repo.Server.Rest)}
	}
	issues, now, err := repo.Issues(ctx, filter)
	if err != nil {
		return err
	}
	if !began {
		at.First = now
	}
	next := cursor{First: at.First, Last: now, Noted: map[string]time.Time{}}
	for _, issue := range slices.Backward(issues) { // the oldest first
		// Another change within the same second, or the forge's rest, would not move the time.
		if now.Sub(issue.Updated) > slack+repo.Server.Rest {
			next.Noted[issue.Key()] = issue.Updated
		}
		labelled := slices.ContainsFunc(issue.Labels, s.isTrigger)
		if at.Noted[issue.Key()].Equal(issue.Updated) || !labelled && !issue.IsPull && issue.Replies == 0 {
			continue
		}
		if err := s.leave(ctx, note{Repo: repo.Address(), Ref: issue.Ref, Since: at.First}); err != nil {
			return err
		}
	}
	_, err = kv.Change(ctx, s.store, key, func(stored *cursor) error {
		if stored.Last.After(now) {
			return kv.ErrUnchanged // a later poll overtook this one
		}
		*stored = next
		return nil
	})
	if err == nil && !began {
		s.log.Info().Str("repo", repo.Address()).Msg("began to poll; earlier comments start no job")
	}
	return err
}

func (s *Service) isTrigger(label string) bool {
	return strings.EqualFold(strings.TrimSpace(label), s.settings.Label)
}
