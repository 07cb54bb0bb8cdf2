// Package inbox lists all that needs a person, and tells a chat of what is new there.
//
// It stores no entries. Each is worked out, when it is read, from the index of the jobs, the batches' reports and the
// records of the pull requests, so it is gone as soon as its cause is. Only the ids of those dismissed or told of are kept.
package inbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/mm/internal/forge"
	"example.com/mm/queue"
)

// Kind is what an entry asks of a person.
type Kind string

// The kinds. Stale was green, and it or its base has changed since.
const (
	Question Kind = "question"
	Conflict Kind = "conflict"
	RedCI    Kind = "red_ci"
	Failure  Kind = "failure"
	Review   Kind = "review"
	Ready    Kind = "ready"
	Stale    Kind = "stale"
)

// Kinds are in the order of the list.
var Kinds = []Kind{Question, Conflict, RedCI, Review, Ready, Stale, Failure}

// Action is the command in which an entry's next step ends. It is for the entry's Job, or else its Batch.
type Action string

// The actions. Read is for a change that has no pull request, and Follow for a check that is under way.
const (
	Answer  Action = "answer"
	Read    Action = "read"
	Follow  Action = "follow"
	Retry   Action = "retry"
	Merge   Action = "merge"
	Publish Action = "publish"
)

// Step is what to do about an entry.
type Step struct {
	// Next says it in words, and ends in the command for that if there is one.
	Next string `json:"next"`
	// Action is empty if it is done outside mm, or takes the batch's spec.
	Action Action `json:"action"`
}

// Entry is one thing that needs a person. Its texts are plain, and of one line each.
type Entry struct {
	// ID stays the same while the trouble does. A new question, commit or kind of trouble has another.
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	// Repo is empty if it is about a batch as a whole.
	Repo  string `json:"repo"`
	Title string `json:"title"`
	Cause string `json:"cause"`
	Step
	// Job is the one to open, answer or retry, and URL the pull request's. Either may be empty, as may Batch.
	Job   string    `json:"job"`
	Batch string    `json:"batch"`
	URL   string    `json:"url"`
	Since time.Time `json:"since"`

	// unread is set until the texts have been taken from the job's record.
	unread bool
	// quiet is set while mm may yet deal with it by itself, so that nobody is called for it.
	quiet bool
}

// Inbox is that of one queue. It is safe for concurrent use.
type Inbox struct {
	Queue *queue.Queue
	// Forges, if set, are asked about each open pull request first. Without them, each is as it was last seen.
	Forges *forge.Config
}

// Page is the first entries of the inbox.
type Page struct {
	// Entries are by Kinds, and within a kind the newest first. It is never nil.
	Entries []Entry `json:"entries"`
	// Total counts them all, and Counts by kind.
	Total  int          `json:"total"`
	Counts map[Kind]int `json:"counts"`
	// Notes say what the list cannot show.
	Notes []string `json:"notes"`
}

// List returns at most limit entries; with 0, all. It reads the record of no ended job but those.
func (in Inbox) List(ctx context.Context, limit int) (Page, error) {
	v, err := in.view(ctx)
	if err != nil {
		return Page{}, err
	}
	page := Page{Total: len(v.entries), Counts: countKinds(v.entries), Notes: v.notes}
	page.Entries, err = in.read(ctx, v.entries[:min(cmp.Or(limit, page.Total), page.Total)])
	return page, err
}

func countKinds(entries []Entry) map[Kind]int {
	counts := map[Kind]int{}
	for _, e := range entries {
		counts[e.Kind]++
	}
	return counts
}

// read fills in the entries that are unread, and leaves out any whose job has just been deleted.
func (in Inbox) read(ctx context.Context, entries []Entry) ([]Entry, error) {
	entries = append([]Entry{}, entries...)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, e := range entries {
		if !e.unread {
			continue
		}
		group.Go(func() error {
			job, err := in.Queue.Get(ctx, e.Job)
			if err == nil {
				entries[i] = ofJob(job)
				entries[i].URL = cmp.Or(entries[i].URL, e.URL)
			} else if !errors.Is(err, queue.ErrNotFound) {
				return err
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(entries, func(e Entry) bool { return e.unread }), err
}

// ErrUnknown is in the error for an id that names no entry, or several.
var ErrUnknown = errors.New("the inbox has no entry")

// Dismiss takes entries out, and returns how many. Each is named by its id or its job's, or by a start that only it has.
// One that is dismissed already is no mistake. It changes no job and no pull request.
func (in Inbox) Dismiss(ctx context.Context, ids ...string) (int, error) {
	v, err := in.view(ctx)
	if err != nil {
		return 0, err
	}
	var chosen []Entry
	for _, id := range ids {
		start := strings.ToLower(strings.TrimSpace(id))
		found := slices.DeleteFunc(slices.Clone(v.entries), func(e Entry) bool {
			return start == "" || !strings.HasPrefix(e.ID, start) && !strings.HasPrefix(e.Job, start)
		})
		switch {
		case len(found) > 1:
			return 0, fmt.Errorf("%w that alone begins with %.40q; %s and %s both do", ErrUnknown, id, found[0].ID, found[1].ID)
		case len(found) == 0 && !v.dismissed.has(start):
			return 0, fmt.Errorf("%w %.40q; it may have been dealt with. See: mm-submit inbox", ErrUnknown, id)
		}
		chosen = append(chosen, found...)
	}
	return in.dismiss(ctx, v, chosen)
}

// DismissAll takes out every entry that has been there since before a time, and returns how many.
func (in Inbox) DismissAll(ctx context.Context, before time.Time) (int, error) {
	v, err := in.view(ctx)
	if err != nil {
		return 0, err
	}
	return in.dismiss(ctx, v, slices.DeleteFunc(slices.Clone(v.entries), func(e Entry) bool { return e.Since.After(before) }))
}

func (in Inbox) dismiss(ctx context.Context, v view, chosen []Entry) (int, error) {
	ids := slices.Compact(slices.Sorted(slices.Values(idsOf(chosen))))
	return len(ids), dismissed.add(ctx, in.Queue, ids, v.live)
}
