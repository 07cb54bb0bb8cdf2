// Package upkeep keeps mm's open pull requests true until they are merged. It looks at each
// on its forge, submits a job for one that has changed, and merges those that are ready.
//
// The job does the rest: it merges the pull request with its base, checks that, repairs it, and
// stores what it found in the pull request's record. A batch's own jobs do the same.
package upkeep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/store/pulls"
	"example.com/mm/queue"
)

// Keeper looks after the pull requests of one queue. It is safe for concurrent use.
type Keeper struct {
	Queue  *queue.Queue
	Forges forge.Config
}

func (k Keeper) store() pulls.Store { return pulls.Store{Queue: k.Queue} }

func (k Keeper) repo(ctx context.Context, p pulls.Pull) (*forge.Repo, error) {
	repo, err := k.Forges.ForURL(ctx, p.Repo)
	if repo == nil && err == nil {
		err = fmt.Errorf("%w for %s; set %s", batch.ErrNoToken, p.Repo, k.Forges.Settings(false))
	}
	return repo, err
}

// Look asks the forge where a pull request stands, and returns its record with that. One that is gone counts as closed.
func (k Keeper) Look(ctx context.Context, p pulls.Pull) (pulls.Pull, error) {
	repo, err := k.repo(ctx, p)
	if err != nil {
		return p, err
	}
	began := time.Now()
	look, err := repo.Look(ctx, p.Number, p.Seen)
	if errors.Is(err, forge.ErrGone) {
		look, err = p.Seen, nil
		look.State = forge.PullClosed
	}
	if err != nil {
		return p, err
	}
	return k.store().Update(ctx, p, func(p *pulls.Pull) { p.See(look, began) })
}

// Due reports whether a job could tell more of a pull request than its record does, or repair it.
func Due(p pulls.Pull) bool {
	return p.Open() && p.Seen.BaseCommit != "" && !p.Check.Repairing && (!p.Current() || p.Check.Repairable)
}

// Check submits the job for a pull request that is Due, or is broken and no draft, and returns its id, or that of the one which is
// at work on it. Whoever asks, and however often, there is one job for what the record shows. It returns "" if none is due.
func (k Keeper) Check(ctx context.Context, p pulls.Pull) (id string, err error) {
	if p.Check.Repairing {
		return p.Check.Job, nil
	}
	if busy, err := k.store().AtWork(ctx, p.Keeper); err != nil {
		return "", err
	} else if busy {
		return p.Keeper, nil
	}
	if unmarked := p.Open() && p.Check.Trouble.Broken() && !p.Seen.Draft; !Due(p) && !unmarked {
		return "", nil
	}
	spec, found, err := k.store().Spec(ctx, p.Key())
	if !found {
		return "", err
	}
	spec.Branch, spec.Head, spec.Standing = p.Seen.Base, p.Branch, &queue.Standing{}
	seen := fmt.Sprint(p.Key(), p.Number, p.Check.Job, p.Seen.HeadCommit, p.Seen.BaseCommit, p.Seen.CI == forge.CIFailing)
	job, err := k.Queue.Submit(ctx, spec, queue.SubmitOptions{Key: "upkeep/" + kv.Name(seen+spec.Work(""))})
	if err != nil {
		return "", err
	}
	if p.Keeper != job.ID {
		_, err = k.store().Update(ctx, p, func(p *pulls.Pull) { p.Keeper = job.ID })
	}
	return job.ID, err
}

// stirKey is written to wake the workers.
const stirKey = "stirred"

// Stir has the pull requests that a webhook's event may have changed looked at soon, and reports whether there are any.
func Stir(ctx context.Context, q *queue.Queue, repo string, stir forge.Stir) (found bool, err error) {
	store := pulls.Store{Queue: q}
	all, err := store.Of(ctx, repo)
	for _, p := range all {
		about := p.Number == stir.Number || p.Open() && (stir.Branch == p.Branch || stir.Branch == p.Seen.Base || stir.Commit == p.Seen.HeadCommit)
		if about && err == nil {
			found = true
			_, err = store.Update(ctx, p, func(p *pulls.Pull) { p.Stirred = time.Now() })
		}
	}
	if found && err == nil {
		err = kv.Put(ctx, kv.Of(q), stirKey, time.Now())
	}
	return found, err
}
