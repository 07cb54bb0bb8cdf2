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

// Merge merges a pull request if its head is still that commit, and returns the commit that the base got.
// It never overrides the forge's rules, and is safe to repeat. It also gives a MergeRefused for a draft, for one
// with changes requested, and if the base or CI changes while it waits, since the caller went by those.
func (r *Repo) Merge(ctx context.Context, number int, head string) (commit string, err error) {
	m := merger{Repo: r, number: number, head: head}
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
		if look, err = at.Look(ctx, number, look); err == nil && look.State == PullMerged && look.HeadCommit == head {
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

// merger is one call of Merge. It outlasts a try.
type merger struct {
	*Repo
	number int
	head   string
	first  *Look
}

// vet returns a Look that is open and may be merged, or is merged already. It gives an unsure forge 16 seconds.
func (m *merger) vet(ctx context.Context, at Remote) (look Look, err error) {
	for wait := time.Second / 4; ; wait *= 2 {
		if look, err = at.Look(ctx, m.number, look); err != nil {
			return look, err
		}
		if m.first == nil {
			m.first = new(look)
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
func (m *merger) obstacle(look Look) string {
	switch {
	case look.State == PullClosed:
		return "it is closed"
	case look.HeadCommit != m.head:
		return fmt.Sprintf("its head is %.12s, and no longer %.12s", look.HeadCommit, m.head)
	case look.State == PullMerged:
		return ""
	case m.TextOf(look.PullState).Draft:
		return "it is a draft"
	case look.Review == ReviewChanges:
		return "a reviewer has asked for changes"
	case look.Conflict:
		return "it conflicts with " + look.Base
	case look.Base != m.first.Base || look.BaseCommit != m.first.BaseCommit:
		return "its base has just moved"
	case look.CI != m.first.CI && look.CI != CIPassing:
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
