package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"example.com/mm/internal/store/streams"
)

// The index has a row for each job, in the order of their creation, on pages
// that a root lists. No job waits for it, and no crash can set it at odds with
// the records: the root names the revision of the records that it is true of,
// and whoever reads it first applies the records written since.
const (
	rootKey = "root"
	edition = 1
	// saveAfter is how many records a reader applies before it spares the next one the work.
	saveAfter = 32
)

// root is the stored list of the pages, the oldest first.
type root struct {
	Format int `json:"format"`
	// Edition goes up when rows come to say more. An index of an earlier one is built again.
	Edition int `json:"edition,omitempty"`
	// Mark is the revision up to which the pages hold every record.
	Mark  uint64  `json:"mark"`
	Pages []*page `json:"pages"`
}

// index is one caller's copy of the index. It loads pages as they are needed.
type index struct {
	root
	q *Queue
	// stored is the root as it was read, and taken are the slots that it names.
	stored streams.Entry
	taken  map[int]bool
	// applied counts the records written since the stored root, and unread says why some could not be read.
	applied int
	unread  []error
}

// errStale means that a page is no longer as the root that was read knew it.
var errStale = errors.New("the index has changed")

var errIndexFull = errors.New("the index has more jobs than fit a message of NATS, so lists grow slow; set the workers' retention, or raise max_payload")

// withIndex calls use with the index as it is now, and again if it changes meanwhile.
func (q *Queue) withIndex(ctx context.Context, use func(*index) error) error {
	for failed := uint64(0); ; {
		x, err := q.openIndex(ctx)
		if err != nil {
			return err
		}
		// If the root is the one that failed, its page is lost, and the index is built again.
		if x.stored.Revision == failed {
			x.root = root{}
		}
		if err = x.catchUp(ctx); err == nil {
			err = use(x)
		}
		if !errors.Is(err, errStale) {
			return err
		}
		failed = x.stored.Revision
	}
}

// readIndex is withIndex for a caller that changes nothing.
func (q *Queue) readIndex(ctx context.Context, use func(*index) error) error {
	return q.withIndex(ctx, func(x *index) error {
		if len(x.unread) > 0 {
			return x.unread[0]
		}
		if x.applied >= saveAfter {
			_ = x.save(ctx) // if it fails, the next reader has more to apply, and a sweep reports why
		}
		return use(x)
	})
}

func (q *Queue) openIndex(ctx context.Context) (_ *index, err error) {
	x := &index{q: q, taken: map[int]bool{}}
	if x.stored, err = q.index.Get(ctx, rootKey); err != nil || len(x.stored.Value) == 0 {
		return x, err
	}
	if err := json.Unmarshal(x.stored.Value, &x.root); x.Format > format {
		return nil, fmt.Errorf("the index of jobs is stored in format %d, and this mm reads format %d; upgrade mm", x.Format, format)
	} else if err != nil || slices.Contains(x.Pages, nil) {
		x.root = root{}
	}
	for _, p := range x.Pages {
		x.taken[p.Slot] = true
	}
	if x.Edition < edition {
		x.root = root{}
	}
	return x, nil
}

// catchUp applies the records that were written after the mark.
func (x *index) catchUp(ctx context.Context) (err error) {
	type change struct {
		row      row
		revision uint64
	}
	var (
		mu      sync.Mutex
		changes []change
	)
	x.Mark, err = x.q.records.Changes(ctx, x.Mark, func(entry streams.Entry) error {
		id, isJob := idOfKey(entry.Key)
		if !isJob {
			return nil
		}
		r, err := x.q.decode(ctx, id, entry.Value)
		if errors.Is(err, ErrUnreachable) || ctx.Err() != nil {
			return cmp.Or(err, context.Cause(ctx))
		}
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			x.unread = append(x.unread, err) // it must not keep the other jobs out
		} else {
			changes = append(changes, change{r.row(), entry.Revision})
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortFunc(changes, func(a, b change) int {
		return cmp.Or(a.row.compare(b.row.place), cmp.Compare(a.revision, b.revision))
	})
	for _, c := range changes {
		p, err := x.pageOf(ctx, c.row.place)
		if err != nil {
			return err
		}
		p.put(c.row)
	}
	x.applied = len(changes)
	x.settle()
	return nil
}

// drop takes jobs out.
func (x *index) drop(ctx context.Context, places []place) error {
	for _, at := range places {
		p, err := x.pageOf(ctx, at)
		if err != nil {
			return err
		}
		p.remove(at)
	}
	x.settle()
	return nil
}

// pageOf returns, loaded, the page where a job belongs.
func (x *index) pageOf(ctx context.Context, at place) (*page, error) {
	if len(x.Pages) == 0 {
		x.Pages = []*page{{changed: true}}
	}
	i, found := slices.BinarySearchFunc(x.Pages, at, func(p *page, at place) int { return p.First.compare(at) })
	if !found {
		i = max(i-1, 0)
	}
	return x.Pages[i], x.load(ctx, x.Pages[i])
}

// settle divides the pages that have grown too long, and sums up those that have changed.
func (x *index) settle() {
	var pages []*page
	for _, p := range x.Pages {
		if !p.changed {
			pages = append(pages, p)
			continue
		}
		for rows := p.rows; len(rows) > 0; {
			// A page is cut with room to spare, for the jobs of a submitter whose clock is behind.
			n := len(rows)
			if n > x.q.pageRows*5/4 {
				n = x.q.pageRows
			}
			pages, rows = append(pages, newPage(slices.Clip(rows[:n]))), rows[n:]
		}
	}
	x.Pages = pages
}

// save stores the changed pages in slots that no root names, and then the root
// by compare-and-swap. It returns errStale if another was stored meanwhile.
func (x *index) save(ctx context.Context) error {
	// Only a new root frees slots, so none is filled for a root that will not fit. These numbers are about as long as the true ones.
	for _, p := range x.Pages {
		if p.changed {
			p.Slot, p.Revision = len(x.Pages), x.stored.Revision
		}
	}
	if _, err := x.encodeRoot(); err != nil {
		return err
	}
	slot := 0
	for _, p := range x.Pages {
		if !p.changed {
			continue
		}
		data, err := json.Marshal(storedPage{Format: format, Rows: p.rows})
		if err != nil {
			return err
		}
		for p.Revision = 0; p.Revision == 0; slot++ {
			if p.Revision, err = x.overwrite(ctx, slot, data); err != nil {
				return err
			}
			p.Slot = slot
		}
	}
	data, err := x.encodeRoot()
	if err != nil {
		return err
	}
	if _, err = x.q.index.Swap(ctx, x.stored, data); streams.Outrun(err) {
		return errStale
	}
	return err
}

func (x *index) encodeRoot() ([]byte, error) {
	x.Format, x.Edition = format, edition
	data, err := json.Marshal(x.root)
	if err == nil && !x.q.fits(data) {
		return nil, errIndexFull
	}
	return data, err
}

// overwrite stores data in a slot that is free, and returns its revision; 0 if
// it is not free. A slot written after our root may belong to a later one. One
// written before it, and not named by it, belongs to a save that has lost.
func (x *index) overwrite(ctx context.Context, slot int, data []byte) (uint64, error) {
	if x.taken[slot] {
		return 0, nil
	}
	old, err := x.q.index.Get(ctx, slotKey(slot))
	if err != nil || old.Revision > x.stored.Revision || len(old.Value)+len(data) == 0 {
		return 0, err
	}
	revision, err := x.q.index.Swap(ctx, old, data)
	if streams.Outrun(err) {
		return 0, nil
	}
	return revision, err
}

// scrubIndex empties the free slots, which may still tell of deleted jobs.
func (q *Queue) scrubIndex(ctx context.Context) error {
	x, err := q.openIndex(ctx)
	if err != nil {
		return err
	}
	keys, err := q.index.Keys(ctx, slotPrefix+"*")
	for slot := 0; slot < len(keys) && err == nil; slot++ { // slots are used from 0 up
		_, err = x.overwrite(ctx, slot, nil)
	}
	return err
}
