package gitops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/object"

	"example.com/mm/internal/text/lazy"
)

// Branch is what a branch adds to the base.
type Branch struct {
	Tip string
	// Work is the Plan.Work of its newest commit that has one.
	Work string
	// Shared is set if it has any commit of someone else's. Theirs is the newest of those that does more than merge the base.
	Shared bool
	Theirs string
	// ByHand is the newest such commit that no program made: neither a bot, nor mm under another Identity.
	ByHand string
	// Dropped is set if it rests on commits that were taken off the base branch.
	Dropped bool
	// Tree is the tip's, and Fork that of the newest commit that the base has too; "" if there is none.
	Tree, Fork string
}

// Known is what the caller knows of a branch.
type Known struct {
	// Email is that of our Identity, and Ours are commits that are ours with all before them.
	Email string
	Ours  []string
	// Bases are commits that the base branch has been at.
	Bases []string
}

var workTrailer = lazy.Regexp(`\nMm-Work: (\S+)\n`)

// ReadBranch fetches a branch whose tip is known, and tells our commits from those of others.
func (r *Repo) ReadBranch(ctx context.Context, name, tip string, known Known) (b Branch, err error) {
	if _, missing := r.objects.commit(tip); missing != nil {
		if err := r.fetchListed(ctx, name, tip); err != nil {
			return b, err
		}
	}
	b.Tip = tip
	if b.Tree, err = r.treeOf(tip); err != nil {
		return b, err
	}
	if b.Fork, err = r.forkTree(ctx, tip, r.base.Commit); err != nil {
		return b, err
	}
	bases := r.held(known.Bases)
	if b.Dropped, err = r.restsOnDropped(ctx, tip, bases); err != nil {
		return b, err
	}
	added, err := r.commitsBeyond(ctx, tip, bases)
	if err != nil {
		return b, err
	}
	unknown, err := r.commitsBeyond(ctx, tip, append(bases, r.held(known.Ours)...))
	for _, c := range added {
		work := workTrailer().FindStringSubmatch(c.Message)
		if work != nil && b.Work == "" {
			b.Work = work[1]
		}
		// To amend or to rebase a commit changes its committer, or at least the time.
		ours := work != nil && c.Committer.Email == known.Email && c.Committer.String() == c.Author.String() && c.Committer.When.Equal(c.Author.When)
		if ours || !slices.ContainsFunc(unknown, func(u *object.Commit) bool { return u.Hash == c.Hash }) {
			continue
		}
		if b.Shared = true; b.ByHand != "" || r.onlyMerges(ctx, c) {
			continue
		}
		if b.Theirs = cmp.Or(b.Theirs, c.Hash.String()); work == nil && !strings.HasSuffix(c.Author.Name, "[bot]") {
			b.ByHand = c.Hash.String()
		}
	}
	return b, err
}

// held returns those of some commits that the Repo has.
func (r *Repo) held(commits []string) []string {
	return slices.DeleteFunc(slices.Clone(commits), func(hash string) bool {
		_, err := r.objects.commit(hash)
		return err != nil || checkHashes(hash) != nil
	})
}

// commitsBeyond returns those of tip's commits that neither the base nor the others have, the newest first.
func (r *Repo) commitsBeyond(ctx context.Context, tip string, others []string) (commits []*object.Commit, err error) {
	listed, err := r.git().line(ctx, append([]string{"rev-list", "--topo-order", tip, "--not", r.base.Commit}, others...)...)
	for hash := range strings.FieldsSeq(listed) {
		c, err := r.objects.commit(hash)
		if err != nil {
			return nil, err
		}
		commits = append(commits, c)
	}
	return commits, err
}

// fork returns the newest commit that two have in common; "" if there is none.
func (r *Repo) fork(ctx context.Context, a, b string) (string, error) {
	hash, err := r.git().line(ctx, "merge-base", a, b)
	if failed(err) {
		return "", nil
	}
	return hash, err
}

func (r *Repo) forkTree(ctx context.Context, a, b string) (string, error) {
	hash, err := r.fork(ctx, a, b)
	if hash == "" {
		return "", err
	}
	return r.treeOf(hash)
}

// treeOf returns a commit's tree; for no commit, EmptyTree.
func (r *Repo) treeOf(commit string) (string, error) {
	if commit == "" {
		return EmptyTree, nil
	}
	c, err := r.objects.commit(commit)
	if err != nil {
		return "", err
	}
	return c.TreeHash.String(), nil
}

func (r *Repo) restsOnDropped(ctx context.Context, tip string, bases []string) (bool, error) {
	for _, old := range bases {
		if old == r.base.Commit {
			continue
		}
		shared, err := r.fork(ctx, tip, old)
		if err != nil {
			return false, err
		}
		if kept, err := r.Follows(ctx, shared); !kept {
			return err == nil, err
		}
	}
	return false, nil
}

// onlyMerges reports whether a commit is a merge that adds nothing of its own. In doubt, it is not.
func (r *Repo) onlyMerges(ctx context.Context, c *object.Commit) bool {
	if len(c.ParentHashes) != 2 {
		return false
	}
	ours, theirs := c.ParentHashes[0].String(), c.ParentHashes[1].String()
	fork, err := r.forkTree(ctx, ours, theirs)
	to, err1 := r.treeOf(ours)
	onto, err2 := r.treeOf(theirs)
	if errors.Join(err, err1, err2) != nil {
		return false
	}
	merged, conflicts, err := r.Combine(ctx, onto, fork, to)
	return err == nil && len(conflicts) == 0 && merged == c.TreeHash.String()
}

// CommitOn writes a plan's tree on top of a branch, so that no commit of that is lost, and returns the new tip.
// It merges the base if the branch lacks that: in a commit of its own, if merged is the tree of a clean merge.
// It passes over the plan's Head, Omit, Title and Clean.
func (r *Repo) CommitOn(ctx context.Context, plan Plan, tip, merged string) (string, error) {
	current, err := r.descends(ctx, tip, r.base.Commit)
	switch {
	case err != nil:
		return "", err
	case current:
		return r.putCommit(plan.Tree, plan.finished(""), plan.Identity, plan.Time, tip)
	case merged == "" || merged == plan.Tree:
		return r.putCommit(plan.Tree, plan.finished(""), plan.Identity, plan.Time, tip, r.base.Commit)
	}
	if tip, err = r.putCommit(merged, plan.finished("Merge branch '"+r.base.Branch+"'"), plan.Identity, plan.Time, tip, r.base.Commit); err != nil {
		return "", err
	}
	return r.putCommit(plan.Tree, plan.finished(""), plan.Identity, plan.Time, tip)
}
