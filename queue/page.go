package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

const (
	// pageRows weighs the root, which has a line for each page, against the pages that a call reads.
	pageRows   = 400
	slotPrefix = "page."
	// repoBytes is how much of the end of a repository's name a row has, so that a page fits a message.
	repoBytes = 200
)

func slotKey(slot int) string { return slotPrefix + strconv.Itoa(slot) }

// place is where a job stands in the index.
type place struct {
	Created int64  `json:"at"` // in Unix nanoseconds, as are the index's other times
	ID      string `json:"id"`
}

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.Created, other.Created), strings.Compare(p.ID, other.ID))
}

// tokens is the part of a Usage that Activity adds up.
type tokens struct {
	Input  int `json:"in,omitempty"`
	Output int `json:"out,omitempty"`
}

// row is what the index knows of a job. A running job's does not change as it works.
type row struct {
	place
	State State  `json:"state"`
	Repo  string `json:"repo"`
	// Part is set on the job of a part, which only the sweep sees.
	Part    bool `json:"part,omitempty"`
	Skipped bool `json:"skipped,omitempty"`
	// GiveUp is set on a job that is queued, and Ended and the tokens on one that has ended.
	GiveUp int64 `json:"give_up,omitempty"`
	Ended  int64 `json:"end,omitempty"`
	tokens
	ties
}

func (r *record) row() row {
	job, repo := r.Job, strings.ToLower(r.Job.Spec.Repo)
	out := row{place: place{job.Created.UnixNano(), job.ID}, State: job.State, Repo: strings.ToValidUTF8(repo[max(len(repo)-repoBytes, 0):], "")}
	out.Skipped = job.State == Succeeded && job.Skipped != ""
	out.ties = tiesOf(job)
	if out.Part = job.Spec.Part != nil; job.State.Ended() && !out.Part {
		out.Ended, out.tokens = job.Ended.UnixNano(), tokens{job.Usage.InputTokens, job.Usage.OutputTokens}
	} else if at := r.giveUpAt(); !at.IsZero() {
		out.GiveUp = at.UnixNano()
	}
	return out
}

func (r row) countIn(counts map[State]int) {
	if counts[r.State]++; r.Skipped {
		counts[Skipped]++
	}
}

// page is a run of rows. The root holds its sums, so most calls never load it.
type page struct {
	Slot     int           `json:"slot"`
	Revision uint64        `json:"rev"`
	First    place         `json:"first"`
	Counts   map[State]int `json:"counts"`
	// OpenParts counts the parts that have not ended. Counts leaves out all parts.
	OpenParts int `json:"open_parts,omitempty"`
	// Tied counts the rows that LooseEnds has to see.
	Tied int `json:"tied,omitempty"`
	// FirstEnd, LastEnd and the tokens are those of its jobs that have ended.
	FirstEnd int64 `json:"from,omitempty"`
	LastEnd  int64 `json:"to,omitempty"`
	tokens

	rows    []row // nil until it is loaded
	changed bool
}

// storedPage is what a slot holds.
type storedPage struct {
	Format int   `json:"format"`
	Rows   []row `json:"rows"`
}

func newPage(rows []row) *page {
	p := &page{First: rows[0].place, Counts: map[State]int{}, rows: rows, changed: true}
	for _, r := range rows {
		if r.Part {
			if !r.State.Ended() {
				p.OpenParts++
			}
			continue
		}
		if r.countIn(p.Counts); r.ties != (ties{}) {
			p.Tied++
		}
		if r.State.Ended() {
			p.FirstEnd, p.LastEnd = min(cmp.Or(p.FirstEnd, r.Ended), r.Ended), max(p.LastEnd, r.Ended)
			p.Input, p.Output = p.Input+r.Input, p.Output+r.Output
		}
	}
	return p
}

// has reports whether any of the page's jobs is in one of the states.
func (p *page) has(states ...State) bool {
	return slices.ContainsFunc(states, func(s State) bool { return p.Counts[s] > 0 })
}

func (p *page) find(at place) (int, bool) {
	return slices.BinarySearchFunc(p.rows, at, func(r row, at place) int { return r.compare(at) })
}

func (p *page) put(r row) {
	if i, found := p.find(r.place); !found {
		p.rows, p.changed = slices.Insert(p.rows, i, r), true
	} else if p.rows[i] != r {
		p.rows[i], p.changed = r, true
	}
}

func (p *page) remove(at place) {
	if i, found := p.find(at); found {
		p.rows, p.changed = slices.Delete(p.rows, i, i+1), true
	}
}

// load reads a page's rows, unless it has them.
func (x *index) load(ctx context.Context, p *page) error {
	if p.rows != nil || p.changed {
		return nil
	}
	entry, err := x.q.index.Get(ctx, slotKey(p.Slot))
	if err != nil {
		return err
	}
	var stored storedPage
	if entry.Revision != p.Revision || json.Unmarshal(entry.Value, &stored) != nil {
		return errStale
	}
	p.rows = stored.Rows
	return nil
}

// eachRow passes on the rows of pages in order, with few of them in memory at once.
func (x *index) eachRow(ctx context.Context, pages []*page, see func(row)) error {
	for some := range slices.Chunk(pages, readsAtOnce) {
		var group errgroup.Group
		for _, p := range some {
			group.Go(func() error { return x.load(ctx, p) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for _, p := range some {
			for _, r := range p.rows {
				see(r)
			}
			if !p.changed {
				p.rows = nil
			}
		}
	}
	return nil
}
