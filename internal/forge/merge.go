package forge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// MergeRefused is the cause for which a pull request was not merged.
type MergeRefused string

func (e MergeRefused) Error() string { return string(e) }

// Merge merges a pull request if its head, its base and its CI are still as the caller has seen them, and returns the commit that
// the base got. It never overrides the forge's rules, and is safe to repeat. It also gives a MergeRefused for a draft,
// and for one with changes requested.
func (r *Repo) Merge(ctx context.Context, seen Look) (commit string, err error) {
	m, number := merger{Repo: r, seen: seen}, seen.Number
	err = r.tend(ctx, number, func(l *Link, at Remote) error {
		var look Look
		due, err := l.due(ctx, func() (due bool, err error) {
			look, err = m.vet(ctx, at)
			return look.State == PullOpen, err
		})
		if commit = look.MergeCommit; !due {
			return About(err, "pull request %d", number)
		}
		commit, err = at.Merge(ctx, look)
		refused := Refusal(err)
		if refused == nil || refused.misaddressed() {
			return About(err, "the merge of pull request %d", number)
		}
		// Another worker, or a try whose reply was lost, may have got there first.
		if look, err = at.Look(ctx, number, look); err == nil && look.State == PullMerged && look.HeadCommit == seen.HeadCommit {
			commit = look.MergeCommit
			return nil
		}
		return MergeRefused(cmp.Or(refused.Explanation, r.Server.Name+" refused the merge: "+cmp.Or(refused.message, refused.Error())))
	})
	if err != nil {
		return "", err
	}
	return commit, nil
}

// merger is one call of Merge.
type merger struct {
	*Repo
	seen Look
}

// vet returns a Look that is open and may be merged, or is merged already. It gives an unsure forge 16 seconds.
func (m merger) vet(ctx context.Context, at Remote) (look Look, err error) {
	for wait := time.Second / 4; ; wait *= 2 {
		if look, err = at.Look(ctx, m.seen.Number, look); err != nil {
			return look, err
		}
		if why := m.obstacle(look); why != "" {
			return look, MergeRefused(why)
		}
		if !look.Unsure {
			return look, nil
		}
		if wait > 8*time.Second {
			return look, MergeRefused(fmt.Sprintf("it conflicts with %s, or %s is still checking that", look.Base, m.Server.Name))
		}
		if err := m.sleep(ctx, wait); err != nil {
			return look, fmt.Errorf("stopped while waiting for %s: %w", m.Server.Name, err)
		}
	}
}

// obstacle does not leave the rules to the forge, which may let an administrator's token pass them unasked.
func (m merger) obstacle(look Look) string {
	switch {
	case look.State == PullClosed:
		return "it is closed"
	case look.HeadCommit != m.seen.HeadCommit:
		return fmt.Sprintf("its head is %.12s, and no longer %.12s", look.HeadCommit, m.seen.HeadCommit)
	case look.State == PullMerged:
		return ""
	case m.TextOf(look.PullState).Draft:
		return "it is a draft"
	case look.Review == ReviewChanges:
		return "a reviewer has asked for changes"
	case look.Conflict:
		return "it conflicts with " + look.Base
	case look.Base != m.seen.Base || look.BaseCommit != m.seen.BaseCommit:
		return "its base has just moved"
	case look.CI != m.seen.CI && look.CI != CIPassing:
		return "its CI is now " + look.CI
	}
	return look.Blocked
}

// MergeMethod is one of a forge's ways to merge.
type MergeMethod struct {
	Name    string
	Allowed bool
	// Replays is set if it copies the commits one by one. That leaves out merge commits, and what was mended in them.
	Replays bool
}

// ChooseMethod returns the name of the usual method, or else of the first that is allowed, but never one that would
// leave out a part of the branch. It calls hasMerges, which says whether the branch has merge commits, only if that matters.
func ChooseMethod(usual string, methods []MergeMethod, hasMerges func() (bool, error)) (string, error) {
	methods = slices.DeleteFunc(slices.Clone(methods), func(m MergeMethod) bool { return !m.Allowed })
	if len(methods) == 0 {
		return "", MergeRefused("the repository allows no way of merging that fits this branch")
	}
	chosen := methods[max(slices.IndexFunc(methods, func(m MergeMethod) bool { return m.Name == usual }), 0)]
	if !chosen.Replays {
		return chosen.Name, nil
	}
	if merges, err := hasMerges(); err != nil || !merges {
		return chosen.Name, err
	}
	if i := slices.IndexFunc(methods, func(m MergeMethod) bool { return !m.Replays }); i >= 0 {
		return methods[i].Name, nil
	}
	return "", MergeRefused("the repository allows only rebasing, which would leave out this branch's merge commits")
}
