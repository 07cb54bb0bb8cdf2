// Package batch makes one change in many repositories, as ordinary jobs.
//
// A batch has a name, and at most one run: its spec applied to a list of
// repositories. A run is worked in passes, the first from Apply and any others
// from Retry and Publish. All of it is in the queue's shared store, and Step,
// which any number of processes may take at once, moves it on. A step reads
// only the jobs that are under way, however long the list is.
package batch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/mm/internal/config"
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

const (
	// runPrefix is before a batch's name. Its Run changes by compare-and-swap, and decides everything.
	runPrefix = "batch.run."
	// dataPrefix is before a random id. A spec or a list is written there once, before any Run names it.
	dataPrefix = "batch.data."
	// repoPrefix is before a batch's name and a repository. That memory outlives runs and jobs.
	repoPrefix = "batch.repo."

	pageSize = 200
)

// Run is a batch's latest run.
type Run struct {
	Name string `json:"name"`
	// Number counts the batch's runs, from 1.
	Number int  `json:"number"`
	DryRun bool `json:"dry_run,omitempty"`
	// Dropped is set on a dry run that was cancelled, which a schedule may replace.
	Dropped bool `json:"dropped,omitempty"`
	// Spec is the id of the stored spec. Digest tells whether another is the same.
	Spec   string `json:"spec"`
	Digest string `json:"digest"`
	Pool   string `json:"pool,omitempty"`
	// Repos has no ID until an organisation has been listed.
	Repos   list      `json:"repos"`
	Started time.Time `json:"started"`
	// Due is the latest time of a schedule that has started a run.
	Due  time.Time `json:"due,omitzero"`
	Pass Pass      `json:"pass"`
	// Litter are the ids of data that nothing needs, which a fleet's submitter may not delete.
	Litter []string `json:"litter,omitempty"`
}

// Going reports whether the run has jobs to start or to wait for.
func (r Run) Going() bool { return r.Number > 0 && r.Pass.Ended.IsZero() }

// Pass is one time through some of a run's repositories.
type Pass struct {
	// Number counts on from run to run.
	Number int `json:"number"`
	// Kind is the command that began it: apply, retry or publish.
	Kind   string             `json:"kind"`
	Limits config.BatchLimits `json:"limits"`
	// Ready is set once the forge has said all that the pass must know. Until
	// AskAfter, someone is asking it, or it wants to be left alone.
	Ready    bool      `json:"ready,omitempty"`
	AskAfter time.Time `json:"ask_after,omitzero"`
	// Resumes is set after a run that ran out of tokens or of pull requests.
	Resumes bool `json:"resumes,omitempty"`
	// Tasks before Next have been given a slot, which they leave when their job ends or waits.
	Tasks list   `json:"tasks"`
	Next  int    `json:"next"`
	Slots []Slot `json:"slots,omitempty"`
	Tally tally  `json:"tally"`
	// Stop, once set, lets no more jobs start, and Detail says why. Without it, Detail is a remark.
	Stop    Stop      `json:"stop,omitempty"`
	Detail  string    `json:"detail,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
}

// Progress returns how many of the pass's repositories are done, and how many it has.
func (p Pass) Progress() (done, total int) { return p.Next - len(p.Slots), p.Tasks.Len }

// task is what a pass is to do in one repository.
type task struct {
	config.BatchRepo
	Hold      bool   `json:"hold,omitempty"`
	Publishes string `json:"publishes,omitempty"`
	RetryOf   string `json:"retry_of,omitempty"`
	// HasPull is set, under a cap, if the batch has a pull request open there.
	HasPull bool `json:"has_pull,omitempty"`
}

// Slot is a task under way. It holds all that varies in the job's Spec, so
// whoever submits it, and however often, submits the same.
type Slot struct {
	Index    int             `json:"index"`
	Task     task            `json:"task"`
	Standing *queue.Standing `json:"standing,omitempty"`
	// Job is empty until the job is known to be submitted.
	Job string `json:"job,omitempty"`
	// Stalled is set from when the job is deferred before it has reached its repository, until it does.
	Stalled bool `json:"stalled,omitempty"`
}

// list names tasks that are stored in pages.
type list struct {
	ID  string `json:"id,omitempty"`
	Len int    `json:"len"`
}

// Store reads and moves the batches of one queue.
type Store struct {
	Queue *queue.Queue
	// Tidy is set where this process may delete from the queue.
	Tidy bool
}

func runKey(name string) string { return runPrefix + kv.Name(name) }

// ErrUnknown is in the error for a name that no batch has.
var ErrUnknown = errors.New("there is no batch")

// Get returns a batch's latest run.
func (s Store) Get(ctx context.Context, name string) (Run, error) {
	run, found, err := kv.Get[Run](ctx, kv.Of(s.Queue), runKey(name))
	if found || err != nil {
		return run, err
	}
	runs, err := s.List(ctx)
	if err != nil {
		return run, err
	}
	if len(runs) == 0 {
		return run, fmt.Errorf("%w %q, nor any other; start one with: mm-submit batch apply FILE", ErrUnknown, name)
	}
	names := phrase.Each(runs, func(run Run) string { return run.Name })
	return run, fmt.Errorf("%w %q; did you mean %q?", ErrUnknown, name, phrase.Nearest(name, names))
}

// List returns each batch's latest run, the newest first.
func (s Store) List(ctx context.Context) ([]Run, error) {
	byKey, err := kv.List[Run](ctx, kv.Of(s.Queue), runPrefix+"*")
	return slices.SortedFunc(maps.Values(byKey), func(a, b Run) int { return b.Started.Compare(a.Started) }), err
}

// Listen returns a channel that is ready after a batch's run may have changed.
func (s Store) Listen(name string) (changed <-chan struct{}, stop func(), err error) {
	return kv.Of(s.Queue).Listen(runKey(name))
}

// changePass edits a run, unless the pass that the caller saw in it is over.
func (s Store) changePass(ctx context.Context, seen Run, edit func(*Run) error) (Run, error) {
	return kv.Change(ctx, kv.Of(s.Queue), runKey(seen.Name), func(run *Run) error {
		if run.Pass.Number != seen.Pass.Number || !run.Going() {
			return kv.ErrUnchanged
		}
		return edit(run)
	})
}

// errReplaced means that data was deleted under a reader, since a newer run has begun.
var errReplaced = errors.New("a newer run of the batch has begun; try again")

func putData[T any](ctx context.Context, s Store, id string, part int, value T) error {
	return kv.Put(ctx, kv.Of(s.Queue), fmt.Sprint(dataPrefix, id, ".", part), value)
}

func getData[T any](ctx context.Context, s Store, id string, part int) (T, error) {
	value, found, err := kv.Get[T](ctx, kv.Of(s.Queue), fmt.Sprint(dataPrefix, id, ".", part))
	if err == nil && !found {
		err = errReplaced
	}
	return value, err
}

func (s Store) spec(ctx context.Context, run Run) (config.Batch, error) {
	return getData[config.Batch](ctx, s, run.Spec, 0)
}

// Canary returns that of a batch's latest spec; 0 if it has none, or there is no such batch.
func (s Store) Canary(ctx context.Context, name string) (int, error) {
	run, found, err := kv.Get[Run](ctx, kv.Of(s.Queue), runKey(name))
	if !found {
		return 0, err
	}
	b, err := s.spec(ctx, run)
	return b.Limits.Canary, err
}

func (s Store) putList(ctx context.Context, tasks []task) (list, error) {
	l := list{ID: rand.Text(), Len: len(tasks)}
	for page := 0; page*pageSize < len(tasks); page++ {
		if err := putData(ctx, s, l.ID, page, tasks[page*pageSize:min((page+1)*pageSize, len(tasks))]); err != nil {
			return list{}, err
		}
	}
	return l, nil
}

// tasks returns at most n of a list's tasks, from an index on.
func (s Store) tasks(ctx context.Context, l list, from, n int) (tasks []task, err error) {
	for end := min(from+n, l.Len); from < end; {
		page, err := getData[[]task](ctx, s, l.ID, from/pageSize)
		if err != nil {
			return nil, err
		}
		page = page[from%pageSize : min(len(page), from%pageSize+end-from)]
		tasks, from = append(tasks, page...), from+len(page)
	}
	return tasks, nil
}

// discard notes that data is litter, unless the run needs it.
func (r *Run) discard(ids ...string) {
	for _, id := range ids {
		if !slices.Contains(append([]string{"", r.Spec, r.Repos.ID, r.Pass.Tasks.ID}, r.Litter...), id) {
			r.Litter = append(r.Litter, id)
		}
	}
}

// abandon gives up data that was written for a change that did not happen.
func (s Store) abandon(ctx context.Context, name string, ids ...string) error {
	run, err := kv.Change(ctx, kv.Of(s.Queue), runKey(name), func(run *Run) error {
		run.discard(ids...)
		return nil
	})
	if err != nil {
		return err
	}
	return s.tidy(ctx, run)
}

func (s Store) tidy(ctx context.Context, seen Run) error {
	if !s.Tidy || len(seen.Litter) == 0 {
		return nil
	}
	for _, id := range seen.Litter {
		if err := kv.Of(s.Queue).Delete(ctx, dataPrefix+id+".*"); err != nil {
			return err
		}
	}
	_, err := kv.Change(ctx, kv.Of(s.Queue), runKey(seen.Name), func(run *Run) error {
		run.Litter = slices.DeleteFunc(run.Litter, func(id string) bool { return slices.Contains(seen.Litter, id) })
		return nil
	})
	return err
}
