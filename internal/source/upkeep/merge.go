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
)

const (
	// mergeLease is how long a process that died in a merge keeps others from theirs.
	mergeLease = 30 * time.Second
	// ciGrace is how long CI gets to start on a commit that a merge has put on the base.
	ciGrace = 10 * time.Minute
)

// Merge looks at a pull request, and merges it if it is Ready: naming the commit that was checked, on the base
// that it was checked on. It returns the record, whose Stance says what came of that.
func (k Keeper) Merge(ctx context.Context, p pulls.Pull) (pulls.Pull, error) {
	repo, err := k.repo(ctx, p)
	if err != nil {
		return p, err
	}
	// Two that are each green on one base may be red together, and a canary is of no use if the others do not wait for it.
	locks := []string{p.Repo}
	if p.Batch != "" {
		locks = []string{p.Batch, locks[0]}
	}
	for _, name := range locks {
		release, err := kv.Of(k.Queue).Acquire(ctx, kv.Slots{Kind: "merge", Name: name, Limit: 1, Lease: mergeLease}, false)
		if err != nil {
			return p, err
		}
		defer release()
	}
	if p, err = k.Look(ctx, p); err != nil {
		return p, err
	}
	p.Refused = ""
	if stance, _ := p.Stance(); stance != pulls.Ready {
		return p, nil
	}
	why, err := k.hindrance(ctx, repo, p)
	var commit string
	if why == "" && err == nil {
		commit, err = repo.Merge(ctx, p.Seen)
	}
	if refused, ok := errors.AsType[forge.MergeRefused](err); ok {
		why = string(refused)
	} else if err != nil {
		return p, err
	}
	return k.store().Update(ctx, p, func(p *pulls.Pull) {
		if p.Refused = why; why == "" {
			p.Seen.State, p.Seen.MergeCommit, p.Moved = forge.PullMerged, commit, time.Now()
		}
	})
}

// hindrance says why a pull request that is Ready must still wait; "" if it need not.
func (k Keeper) hindrance(ctx context.Context, repo *forge.Repo, p pulls.Pull) (string, error) {
	if p.Seen.CI == forge.CINone {
		if onBase, err := repo.CIState(ctx, p.Seen.BaseCommit); err != nil {
			return "", err
		} else if onBase != forge.CINone {
			return "CI has not reported on it, as it has on " + p.Seen.Base, nil
		}
	}
	if p.Batch == "" {
		return "", nil
	}
	canary, err := batch.Store{Queue: k.Queue}.Canary(ctx, p.Batch)
	if canary == 0 || err != nil {
		return "", err
	}
	return k.canaries(ctx, p.Batch, canary)
}

// canaries holds a batch's merges to its canary: no more go ahead until CI has passed on the bases of that many.
func (k Keeper) canaries(ctx context.Context, name string, canary int) (why string, err error) {
	all, err := k.store().List(ctx)
	if err != nil {
		return "", err
	}
	var proven int
	var trying []pulls.Pull
	for _, p := range all {
		switch {
		case p.Batch != name || p.Seen.State != forge.PullMerged:
		case p.Proven:
			proven++
		default:
			trying = append(trying, p)
		}
	}
	waiting := 0
	for _, p := range trying {
		if proven >= canary {
			break
		}
		switch ci, err := k.afterMerge(ctx, p); {
		case err != nil:
			return "", err
		case ci == forge.CIFailing:
			why = fmt.Sprintf("CI fails on %s since %s was merged, and canary is %d", p.Seen.Base, p.URL, canary)
		case ci == forge.CIPending:
			waiting++
		default:
			proven++
		}
	}
	switch {
	case proven >= canary:
		return "", nil
	case why == "" && proven+waiting >= canary:
		return fmt.Sprintf("canary is %d, and CI has yet to pass on what was merged first", canary), nil
	}
	return why, nil
}

// afterMerge returns what CI says of the commit that a merged pull request put on its base, and notes it if that is well.
func (k Keeper) afterMerge(ctx context.Context, p pulls.Pull) (string, error) {
	repo, err := k.repo(ctx, p)
	if err != nil || p.Seen.MergeCommit == "" {
		return forge.CINone, err
	}
	ci, err := repo.CIState(ctx, p.Seen.MergeCommit)
	if ci == forge.CINone && p.HadCI && time.Since(p.Moved) < ciGrace {
		ci = forge.CIPending
	}
	if err == nil && (ci == forge.CINone || ci == forge.CIPassing) {
		_, err = k.store().Update(ctx, p, func(p *pulls.Pull) { p.Proven = true })
	}
	return ci, err
}
