package trigger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/pacer"
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/store/streams"
)

const (
	// atOnce bounds the threads that one worker looks at together.
	atOnce = 4
	// The wait after a failed look doubles up to maxBackoff, and maxFailures of them take about a day.
	maxBackoff  = 5 * time.Minute
	maxFailures = 300
)

// Start polls, and looks after the threads that have notes, until stop is
// called. It does nothing if there is nothing to poll and no webhook, which
// takes a secret and a caller that is listening.
func (s *Service) Start(ctx context.Context, listening bool) (stop func(), err error) {
	polled, err := s.polled(ctx)
	if err != nil {
		return nil, err
	}
	secret, err := s.env.Secret(secretName)
	switch {
	case err != nil:
		return nil, err
	case listening && secret == "":
		s.log.Warn().Msg("/webhook is off, because " + secretName + " is not set")
	case secret != "" && !listening:
		s.log.Warn().Msg("/webhook is off, because there is no --http address")
	}
	hooked := listening && secret != ""
	if !hooked && len(polled) == 0 {
		return func() {}, nil
	}
	news, deafen, err := s.store.Listen(noteKeys + ">")
	if err != nil {
		return nil, err
	}
	s.log.Info().Str("label", s.settings.Label).Bool("webhook", hooked).Int("polled", len(polled)).Msg("watching for labels and /mm comments")
	ctx, cancel := context.WithCancel(ctx)
	var chores sync.WaitGroup
	chores.Go(func() { s.keepTending(ctx, news) })
	chores.Go(func() { s.keepForgetting(ctx) })
	for _, repo := range polled {
		chores.Go(func() { s.keepPolling(ctx, repo) })
	}
	return func() { cancel(); chores.Wait(); deafen() }, nil
}

func (s *Service) polled(ctx context.Context) (repos []*forge.Repo, err error) {
	for _, name := range s.settings.Poll {
		remote, err := gitops.ParseRemote(name, s.env.RepoServer())
		var repo *forge.Repo
		if err == nil {
			repo, err = s.repo(ctx, remote.URL)
		}
		if err != nil {
			return nil, fmt.Errorf("triggers.poll: %w", err)
		}
		repos = append(repos, repo)
	}
	return repos, nil
}

func (s *Service) keepForgetting(ctx context.Context) {
	s.store.ByTurns(ctx, "forget-threads", day, func() error { return s.forget(ctx, time.Now()) }, func(err error) {
		s.log.Error().Err(err).Msg("cannot delete the records of old threads")
	})
}

// keepTending does not wait for one round before the next, so a slow thread holds up no other.
func (s *Service) keepTending(ctx context.Context, news <-chan struct{}) {
	var (
		looks sync.WaitGroup
		busy  sync.Map
	)
	defer looks.Wait()
	for slots := make(chan struct{}, atOnce); ctx.Err() == nil; _ = streams.Await(ctx, news, s.tick()) {
		notes, err := kv.List[note](ctx, s.store, noteKeys+">")
		if err != nil && ctx.Err() == nil {
			s.log.Error().Err(err).Msg("cannot read the stored events of webhooks and polls")
		}
		oldestFirst := slices.SortedFunc(maps.Values(notes), func(a, b note) int { return a.Made.Compare(b.Made) })
		for _, n := range oldestFirst {
			if _, taken := busy.LoadOrStore(n.thread(), true); taken {
				continue
			}
			slots <- struct{}{}
			looks.Go(func() {
				defer func() { busy.Delete(n.thread()); <-slots }()
				if err := s.tend(ctx, n); err != nil && !errors.Is(err, errLagging) && ctx.Err() == nil {
					s.log.Error().Str("error", s.redact(err.Error())).Str("repo", n.Repo).Int("number", n.Number).Msg("cannot update an issue or pull request")
				}
			})
		}
	}
}

// tend looks at a note's thread, if there is cause to and no other worker is doing so.
func (s *Service) tend(ctx context.Context, n note) error {
	repo, err := s.repo(ctx, n.Repo)
	if err != nil {
		return nil // it is for a worker that serves the repository
	}
	if due, err := s.due(ctx, n.thread()); !due {
		return err
	}
	h, l, err := s.hold(ctx, n.thread())
	if errors.Is(err, errHeld) {
		return nil
	} else if err != nil {
		return err
	}
	k := &look{Service: s, hold: h, ledger: l, repo: repo, writers: map[string]bool{}}
	k.log = s.log.With().Str("repo", n.Repo).Int("number", n.Number).Logger()
	held, stop := h.keep(ctx)
	if k.notes, err = s.notes(held, n.thread()); err == nil && len(k.notes) > 0 {
		err = k.reconcile(held, n.Ref)
	}
	stop()
	// What was done must be written down even if the worker is stopping.
	last, done := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer done()
	return cmp.Or(k.finish(last, err), err)
}

func (s *Service) notes(ctx context.Context, thread string) (map[string]note, error) {
	return kv.List[note](ctx, s.store, noteKeys+thread+".*")
}

// due reports whether a thread has a new note, or a job with news. It asks the forge nothing.
func (s *Service) due(ctx context.Context, thread string) (bool, error) {
	l, _, err := kv.Get[ledger](ctx, s.store, ledgerKeys+thread)
	if err != nil || l.held() || time.Now().Before(l.Retry) {
		return false, err
	}
	notes, err := s.notes(ctx, thread)
	if err != nil || len(notes) == 0 {
		return false, err
	}
	for key := range notes {
		if !slices.Contains(l.Heeded, key) {
			return true, nil
		}
	}
	for _, r := range l.Runs {
		if r.Job == "" {
			return true, nil
		}
		job, err := s.queue.Get(ctx, r.Job)
		if err != nil || job.State.Ended() || r.hasNewQuestion(job) || kv.Name(s.comment(r, job)) != r.Shown {
			return true, nil
		}
	}
	// A holder that is still named died before it had finished.
	return len(l.Runs) == 0 || l.Failures > 0 || l.Holder != "", nil
}

// finish gives the ledger back, and deletes the notes that have served.
func (k *look) finish(ctx context.Context, failure error) error {
	l := &k.ledger
	switch l.Failures++; {
	case failure == nil:
		l.Failures = 0
	case l.Failures >= maxFailures:
		k.log.Error().Msg("gave up on a thread that has failed for a day")
		l.Failures, l.Runs = 0, nil
	default:
		wait := min(k.tick()<<min(l.Failures-1, 20), maxBackoff)
		if down, ok := errors.AsType[*forge.UnavailableError](failure); ok {
			wait = max(wait, down.Wait)
		} else if spent, ok := errors.AsType[*pacer.SpentError](failure); ok {
			wait = max(wait, spent.Wait)
		}
		l.Retry = time.Now().Add(wait)
	}
	var served []string
	if l.Failures == 0 {
		served = slices.Sorted(maps.Keys(k.notes))
		l.Heeded = served
		if len(l.Runs) > 0 && len(served) > 0 {
			served = served[1:]
		}
	}
	if err := k.save(ctx); err != nil {
		return err
	}
	for _, key := range served {
		if err := k.store.Delete(ctx, key); err != nil {
			return err
		}
	}
	return k.hold.change(ctx, func(stored *ledger) { stored.Holder = "" })
}
