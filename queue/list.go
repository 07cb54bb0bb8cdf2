package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

const (
	usualLimit = 50
	maxLimit   = 1000
	// maxLook is how many pages of the index one List searches for a repository.
	maxLook = 64
	// readsAtOnce is how many requests one call has in flight.
	readsAtOnce = 8
)

var states = []State{Queued, Running, Waiting, Succeeded, NeedsReview, Failed, Cancelled}

// Skipped is no job's State. In counts, it has those of the jobs that Succeeded which had nothing to do.
const Skipped State = "skipped"

// Filter says which jobs to list. The zero Filter gives the newest 50.
type Filter struct {
	// States, unless empty, are the states that a job may be in.
	States []State
	// Skipped, if set, keeps only the jobs that were skipped, or only the others.
	Skipped *bool
	// Repo is a part of the repository's name, in any case.
	Repo string
	// After is the Next of the page before.
	After string
	// Limit is the most jobs to return, up to 1,000. 0 means 50.
	Limit int
}

// Page is a part of a list of jobs.
type Page struct {
	// Jobs are the newest first. It is never nil.
	Jobs []Job
	// Next is empty on the last page. Any other may be short, or empty: a search
	// for a Repo stops after some 25,000 jobs, and goes on with the next page.
	Next string
}

// List returns a page of jobs. No job is on two pages, whatever is submitted meanwhile.
func (q *Queue) List(ctx context.Context, f Filter) (Page, error) {
	after, err := f.resolve()
	if err != nil {
		return Page{}, err
	}
	var (
		rows []row
		next string
	)
	if err := q.readIndex(ctx, func(x *index) (err error) {
		rows, next, err = x.search(ctx, f, after)
		return err
	}); err != nil {
		return Page{}, err
	}
	jobs := make([]Job, len(rows))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readsAtOnce)
	for i, r := range rows {
		group.Go(func() (err error) {
			if jobs[i], err = q.Get(ctx, r.ID); errors.Is(err, ErrNotFound) {
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Page{}, err
	}
	// A job may have moved on, or been deleted, since the index was read.
	return Page{Jobs: slices.DeleteFunc(jobs, func(job Job) bool { return !slices.Contains(f.States, job.State) }), Next: next}, nil
}

// resolve fills in the defaults, and returns the place that the list goes on from.
func (f *Filter) resolve() (place, error) {
	for _, state := range f.States {
		if !slices.Contains(states, state) {
			return place{}, refuse("there is no state %.40q; choose queued, running, waiting, succeeded, needs_review, failed or cancelled", state)
		}
	}
	if f.Limit < 0 || f.Limit > maxLimit {
		return place{}, refuse("a page cannot have %d jobs; ask for 1 to %d", f.Limit, maxLimit)
	}
	f.Limit, f.Repo = cmp.Or(f.Limit, usualLimit), strings.ToLower(strings.TrimSpace(f.Repo))
	if len(f.States) == 0 {
		f.States = states
	}
	if f.After == "" {
		return place{Created: math.MaxInt64}, nil
	}
	id, created, _ := strings.Cut(strings.TrimSpace(f.After), "-")
	nanoseconds, err := strconv.ParseInt(created, 36, 64)
	if err != nil || !validID(id) {
		return place{}, refuse("%.40q is not a place in the list; use the one that the page before gave", f.After)
	}
	return place{nanoseconds, id}, nil
}

func (p place) cursor() string { return fmt.Sprintf("%s-%s", p.ID, strconv.FormatInt(p.Created, 36)) }

func (f Filter) fits(r row) bool {
	return !r.Part && slices.Contains(f.States, r.State) && strings.Contains(r.Repo, f.Repo) && (f.Skipped == nil || *f.Skipped == r.Skipped)
}

// search returns the newest rows that fit and are older than a place.
func (x *index) search(ctx context.Context, f Filter, after place) (rows []row, next string, err error) {
	looked := 0
	for _, p := range slices.Backward(x.Pages) {
		if p.First.compare(after) >= 0 || !p.has(f.States...) || f.Skipped != nil && *f.Skipped && !p.has(Skipped) {
			continue
		}
		if looked++; looked > maxLook && f.Repo != "" {
			return rows, after.cursor(), nil
		}
		if err := x.load(ctx, p); err != nil {
			return nil, "", err
		}
		end, _ := p.find(after)
		for _, r := range slices.Backward(p.rows[:end]) {
			if f.fits(r) {
				if len(rows) == f.Limit {
					return rows, after.cursor(), nil
				}
				rows = append(rows, r)
			}
			after = r.place
		}
	}
	return rows, "", nil
}

// Counts returns how many jobs are in each state, and how many were Skipped. A state with none is left out.
func (q *Queue) Counts(ctx context.Context) (map[State]int, error) {
	counts := map[State]int{}
	return counts, q.readIndex(ctx, func(x *index) error {
		for _, p := range x.Pages {
			for state, n := range p.Counts {
				counts[state] += n
			}
		}
		return nil
	})
}
