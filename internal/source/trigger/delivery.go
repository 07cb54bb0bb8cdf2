package trigger

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/source/upkeep"
	"example.com/mm/internal/store/kv"
)

// passedOver is a delivery that leaves no note, and the webhook's answer to it.
type passedOver struct {
	status int
	why    string
}

func (p *passedOver) Error() string { return p.why }

var errIgnored = &passedOver{http.StatusOK, "ignored: this event asks nothing of mm"}

var errStirred = &passedOver{http.StatusAccepted, "stored"}

// undated is how old a review is taken to be if its delivery does not say.
const undated = 5 * time.Minute

// noteFor returns the note that an event calls for, with no Repo yet. With reply
// set, it matters only if a job is waiting for an answer or is to be cancelled.
func (s *Service) noteFor(e forge.Event) (n note, reply bool) {
	n.Ref = e.Issue.Ref
	switch {
	case e.Action == forge.Reviewed:
		// Its line comments are not in it, so any review may hold a request.
		n.Since = cmp.Or(e.Comment.Time, time.Now().Add(-undated))
		return n, false
	case e.Action == forge.Commented && !isOurs(e.Comment.Body):
		n.Since, n.Comment = e.Comment.Time, idOf(e.Comment)
		return n, !mayAsk(e.Comment.Body)
	case e.Action == forge.Closed:
		return n, true
	case e.Action == forge.Labelled && slices.ContainsFunc(e.Issue.Labels, s.isTrigger) && (e.Label == "" || s.isTrigger(e.Label)):
		body := clip(s.redact(e.Issue.Body), 2*maxAsked)
		n.Sighting = &sighting{Title: s.redact(e.Issue.Title), Body: body, Updated: e.Issue.Updated, Labelled: e.Label != ""}
		return n, false
	}
	return note{}, false
}

// take stores the note for an event, or returns a *passedOver. Comments count from that much before the event's own.
func (s *Service) take(ctx context.Context, payload []byte, before time.Duration) (note, error) {
	event, err := s.forges.Event(payload)
	if err != nil {
		return note{}, &passedOver{http.StatusBadRequest, "the event is not JSON: " + err.Error()}
	}
	stirred, err := s.stir(ctx, event)
	if err != nil {
		return note{}, err
	}
	n, err := s.leaveFor(ctx, event, before)
	if stirred && errors.Is(err, errIgnored) {
		return n, errStirred
	}
	return n, err
}

// stir tells the upkeep of an event that may have changed a pull request of mm's, and reports whether there is one.
func (s *Service) stir(ctx context.Context, event forge.Event) (bool, error) {
	if event.Stirs == (forge.Stir{}) || s.alone {
		return false, nil
	}
	repo, refusal := s.repo(ctx, event.Repo)
	if refusal != nil {
		return false, nil //nolint:nilerr // mm has no pull request there to keep up
	}
	return upkeep.Stir(ctx, s.queue, repo.Address(), event.Stirs)
}

func (s *Service) leaveFor(ctx context.Context, event forge.Event, before time.Duration) (note, error) {
	n, reply := s.noteFor(event)
	if n.Number <= 0 {
		return n, errIgnored
	}
	repo, err := s.repo(ctx, event.Repo)
	if err != nil && event.Touchy {
		// A refusal would cost the repositories that are allowed their deliveries too.
		s.log.Warn().Str("cause", s.redact(err.Error())).Msg("ignored a webhook delivery")
		return n, &passedOver{http.StatusOK, "ignored: " + err.Error()}
	} else if err != nil {
		return n, &passedOver{http.StatusForbidden, err.Error()}
	}
	n.Repo = repo.Address()
	if reply && !s.alone {
		// Reading the thread for every comment would let strangers spend the token's requests.
		l, _, err := kv.Get[ledger](ctx, s.store, ledgerKeys+n.thread())
		if err != nil {
			return n, err
		}
		if len(l.Runs) == 0 && !l.held() {
			return n, errIgnored
		}
	}
	if !n.Since.IsZero() {
		n.Since = n.Since.Add(-before)
	}
	return n, s.leave(ctx, n)
}
