package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/mm/internal/forge/pacer"
	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/store/pulls"
	"example.com/mm/internal/store/streams"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

// rechecks bounds the chase after a base that keeps moving.
const rechecks = 3

// Merging is what came of trying to merge one of a batch's pull requests.
type Merging struct {
	// Name is the short one of Repo.
	Name string `json:"name"`
	Repo string `json:"repo"`
	URL  string `json:"url"`
	// Merged is set if it is merged now. If not, Cause says why.
	Merged bool         `json:"merged"`
	Stance pulls.Stance `json:"stance"`
	Cause  string       `json:"cause"`
	// Job is the one that checked it again, or is doing so.
	Job string `json:"job,omitempty"`
	// NoToken is set if this process has no token for its forge. The batch's other forges are still tried.
	NoToken bool `json:"-"`

	pull pulls.Pull
}

// Await returns once a job has ended or asks a question, or at once if there is nobody to run it.
type Await func(ctx context.Context, id string) error

// MergeBatch merges those of a batch's open pull requests that are ready, one at a time; with repos, only theirs. It first
// has each one that has changed checked again, and awaits that job. With a nil await it only submits the job.
//
// It tells of each pull request, even with an error. That is one which would have stopped the rest too.
func (k Keeper) MergeBatch(ctx context.Context, name string, repos []string, await Await) ([]Merging, error) {
	all, err := k.toMerge(ctx, name, repos)
	if err != nil {
		return nil, err
	}
	return all, k.mergeAll(ctx, all, await)
}

// AutoMerge is MergeBatch for the pull requests whose config asks for it, at the end of a run. It first gives CI so long from
// the last push, since CI that runs only on pull requests may be about to report on its first.
func (k Keeper) AutoMerge(ctx context.Context, name string, grace time.Duration, await Await) ([]Merging, error) {
	all, err := k.toMerge(ctx, name, nil)
	if err != nil {
		return nil, err
	}
	// The run has just looked at them, and one that it found wanting costs no further request.
	all = slices.DeleteFunc(all, func(m Merging) bool {
		return !WantsMerge(m.pull) && (!m.pull.Check.AutoMerge || m.Stance != pulls.AwaitsCI)
	})
	var wait time.Duration
	for _, m := range all {
		if m.Stance == pulls.AwaitsCI {
			wait = max(wait, min(grace, grace-time.Since(m.pull.Check.Time)))
		}
	}
	if wait >= time.Second && k.Forges.Notify != nil {
		k.Forges.Notify(fmt.Sprintf("giving CI %s to report, before merging", wait.Round(time.Second)))
	}
	if err := streams.Pause(ctx, wait); err != nil {
		return nil, err
	}
	return all, k.mergeAll(ctx, all, await)
}

func (k Keeper) toMerge(ctx context.Context, name string, repos []string) ([]Merging, error) {
	report, err := batch.Store{Queue: k.Queue}.Report(ctx, name)
	if err != nil {
		return nil, err
	}
	rows, err := report.WithFormer().Pick(repos)
	if err != nil {
		return nil, err
	}
	all := []Merging{}
	for _, row := range rows {
		m := Merging{Name: row.Name, Repo: row.Repo, URL: row.Record().URL, Stance: row.Stance}
		switch p := row.Record(); {
		case row.Former && len(repos) == 0:
			m.see(p)
			m.pull, m.Cause = pulls.Pull{}, "The batch no longer has this repository, so it is merged only if you name it."
		case p.Branch != "" && (p.Open() || len(repos) > 0):
			m.see(p)
		case p.URL != "" && p.Seen.State == "":
			m.Cause = "mm has no verdict on it for the base as that is now; apply the batch again."
		case len(repos) == 0:
			continue
		default:
			m.Cause = "It has no open pull request."
		}
		all = append(all, m)
	}
	return all, nil
}

func (m *Merging) see(p pulls.Pull) {
	m.pull = p
	m.Stance, m.Cause = p.Stance()
	switch m.Merged = m.Stance == pulls.Merged; m.Stance {
	case pulls.Closed:
		m.Cause = "It is closed."
	case pulls.Stance(pulls.Doubt):
		m.Stance = batch.NeedsReview
	}
}

// mergeAll submits all the checks before it awaits any, so that a fleet does them side by side.
func (k Keeper) mergeAll(ctx context.Context, all []Merging, await Await) error {
	finished := make([]bool, len(all))
	for round, step := range []func(*Merging) error{
		func(m *Merging) error { return k.lookAndCheck(ctx, m) },
		func(m *Merging) error { return k.mergeChecked(ctx, m, await) },
	} {
		for i := range all {
			m := &all[i]
			if finished[i] = finished[i] || !m.pull.Open(); finished[i] {
				continue
			}
			err := step(m)
			if stopsAll(err) || ctx.Err() != nil {
				notReached(all, finished)
				return cmp.Or(err, context.Cause(ctx))
			} else if err != nil {
				m.Cause, m.NoToken = safetext.Line(err.Error(), 500), errors.Is(err, batch.ErrNoToken)
			}
			finished[i] = err != nil || round == 1
		}
	}
	return nil
}

func notReached(all []Merging, finished []bool) {
	for i := range all {
		if !finished[i] && all[i].pull.Open() {
			all[i].Cause = "The merging stopped before it."
		}
	}
}

func stopsAll(err error) bool {
	_, spent := errors.AsType[*pacer.SpentError](err)
	return spent || batch.ForgeWide(err) || errors.Is(err, queue.ErrUnreachable)
}

func (k Keeper) lookAndCheck(ctx context.Context, m *Merging) error {
	p, err := k.Look(ctx, m.pull)
	if err != nil {
		return err
	}
	m.see(p)
	m.Job, err = k.Check(ctx, p)
	return err
}

func (k Keeper) mergeChecked(ctx context.Context, m *Merging, await Await) error {
	if m.Job == "" && m.Stance != pulls.Ready && m.pull.Refused == "" { // an earlier refusal may no longer hold
		return nil
	}
	for range rechecks {
		if m.Job != "" && await != nil {
			if err := await(ctx, m.Job); err != nil {
				return err
			}
		}
		p, err := k.Merge(ctx, m.pull)
		if err != nil {
			return err
		}
		if m.see(p); !Due(p) && !p.Check.Repairing {
			return nil
		}
		awaited := m.Job
		if m.Job, err = k.Check(ctx, p); err != nil || m.Job == "" {
			return err
		} else if m.Job == awaited || await == nil {
			break
		}
	}
	return k.explain(ctx, m)
}

// explain adds to the cause what has become of a check that settled nothing.
func (k Keeper) explain(ctx context.Context, m *Merging) error {
	job, err := k.Queue.Get(ctx, m.Job)
	switch {
	case err != nil:
	case job.State == queue.Waiting:
		m.Cause += fmt.Sprintf(" Job %s has a question about it.", job.ID)
	case !job.State.Ended():
		m.Cause += fmt.Sprintf(" Job %s is checking it; merge again when that has ended.", job.ID)
	default:
		m.Cause += fmt.Sprintf(" Job %[1]s did not settle that (%[2]s); try again with: mm-submit retry %[1]s", job.ID,
			safetext.Line(string(job.State)+": "+job.Detail, 300))
	}
	return err
}
