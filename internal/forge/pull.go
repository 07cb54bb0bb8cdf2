package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"example.com/mm/internal/text/safetext"
)

// maxTitle is in characters, and is what every forge keeps whole.
const maxTitle = 250

// Pull is a pull request that should exist.
type Pull struct {
	Base, Head, Title, Body string
	Draft                   bool
	// Labels are names. Reviewers are users, or teams written as org/team.
	Labels, Reviewers []string
	// Job is the job's id, which Body must hold. If it is set, a closed pull
	// request that does not name it is an earlier use of the branch's name, and
	// does not stand in the way of a new one.
	Job string
}

// The values of PullState.State.
const (
	PullOpen   = "open"
	PullMerged = "merged"
	PullClosed = "closed"
)

// PullState is a pull request as the forge has it.
type PullState struct {
	Number int
	URL    string
	// State is PullOpen, PullMerged or PullClosed.
	State string
	// Flagged is set on a Draft that would be one without a mark in its title.
	Draft, Flagged         bool
	Title, Body            string
	Base, Head, HeadCommit string
	// HeadRepo is the id of the repository that has Head; 0 if that is gone.
	HeadRepo int64
}

// FoundPull is a pull request with the names that it has been given.
type FoundPull struct {
	PullState
	Labels []string
	Asked  []string // for a review, as Pull.Reviewers names them
}

// StateOf returns a value of PullState.State.
func StateOf(open, merged bool) string {
	switch {
	case merged:
		return PullMerged
	case open:
		return PullOpen
	}
	return PullClosed
}

// EnsurePull returns the address of the pull request from p.Head, and opens it
// if there is none. One that exists is left as it is, even if it is closed, but
// that an open one of this job gets the labels and reviewers that it lacks.
// If that last part fails, the address comes with the error.
func (r *Repo) EnsurePull(ctx context.Context, p Pull) (address string, err error) {
	if p.Title = safetext.Line(p.Title, maxTitle); p.Title == "" {
		p.Title = safetext.Line(safetext.Inert(p.Head), maxTitle)
	}
	wishes := newWishes(r.Caller, p)
	err = r.try(ctx, func(at Remote) error {
		found, err := at.Pulls(ctx, p.Base, p.Head)
		if err != nil {
			return err
		}
		pull, old := choose(found, p.Job)
		if !old {
			if pull, err = at.CreatePull(ctx, p); err != nil {
				// It may have been opened, merged and its branch deleted since we looked.
				if failed, ok := errors.AsType[*Failure](err); !ok || failed.Status != http.StatusUnprocessableEntity && failed.Status != http.StatusNotFound {
					return err
				}
				found, _ = at.Pulls(ctx, p.Base, p.Head) // if this fails, the refusal stands
				if pull, old = choose(found, p.Job); !old {
					return err
				}
			}
		}
		address = pull.URL
		if old && (pull.State != PullOpen || !strings.Contains(pull.Body, p.Job)) {
			return nil
		}
		return wishes.apply(ctx, at, pull, old)
	})
	return address, err
}

func choose(found []FoundPull, job string) (chosen FoundPull, ok bool) {
	for _, pull := range found {
		if pull.State == PullOpen {
			return pull, true
		}
		if !ok && strings.Contains(pull.Body, job) {
			chosen, ok = pull, true
		}
	}
	return chosen, ok
}

// FindPull returns the newest pull request from head, or nil. One whose base a
// person has changed is found too, if the forge can find it.
func (r *Repo) FindPull(ctx context.Context, base, head string) (newest *PullState, err error) {
	err = r.try(ctx, func(at Remote) error {
		found, err := at.Pulls(ctx, base, head)
		for _, pull := range found {
			if newest == nil || pull.Number > newest.Number {
				newest = &pull.PullState
			}
		}
		return err
	})
	return newest, err
}

// ClosePull closes a pull request without merging it. Its branch stays.
func (r *Repo) ClosePull(ctx context.Context, number int) error {
	return r.try(ctx, func(at Remote) error {
		return About(at.ClosePull(ctx, number), "the closing of pull request %d", number)
	})
}

// DraftMark is what the title of a draft starts with.
type DraftMark string

// On reports whether a title has the mark.
func (m DraftMark) On(title string) bool { return strings.HasPrefix(title, string(m)) }

// Add returns the title with the mark on it once.
func (m DraftMark) Add(title string) string {
	return safetext.Line(string(m)+strings.TrimPrefix(title, string(m)), maxTitle)
}

// PullByNumber returns a pull request as it is now.
func (r *Repo) PullByNumber(ctx context.Context, number int) (PullState, error) {
	return peek(ctx, r, fmt.Sprint("pull request ", number), func(at Remote) (PullState, error) { return at.Pull(ctx, number) })
}
