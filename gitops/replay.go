package gitops

import (
	"context"
	"os"
	"path/filepath"
	"time"
)

// Replay writes the commits from r's base to commit again, on the base of onto,
// which is a Repo of the same remote. It returns their new tip and its tree:
// that base's own, if it has the change already. Where the change does not
// merge, it fails with ErrConflict.
func (r *Repo) Replay(ctx context.Context, commit string, onto *Repo, at time.Time) (tip, tree string, err error) {
	commits, err := r.ownCommits(commit)
	if err != nil {
		return "", "", err
	}
	pack, err := r.Pack(ctx, commit)
	if err != nil {
		return "", "", err
	}
	if err := onto.Unpack(ctx, pack); err != nil {
		return "", "", err
	}
	index := filepath.Join(onto.dir, "replay-index")
	defer os.Remove(index)
	g := onto.git().withEnv("GIT_INDEX_FILE=" + index)
	if err := g.run(ctx, "read-tree", onto.base.Tree); err != nil {
		return "", "", err
	}
	tip, tree = onto.base.Commit, onto.base.Tree
	before := r.base.Tree
	for _, c := range commits {
		patch, err := r.git().output(ctx, "diff-tree", "-r", "--patch", "--binary", "--full-index", "--find-renames", before, c.TreeHash.String())
		if err != nil {
			return "", "", err
		}
		// With only an index, git runs no merge driver or filter that the repository names.
		if err := g.withInput(patch).run(ctx, "apply", "--cached", "--3way", "--whitespace=nowarn"); err != nil {
			return "", "", blame(err, ErrConflict)
		}
		merged, err := g.line(ctx, "write-tree")
		if err != nil {
			return "", "", blame(err, ErrConflict)
		}
		before = c.TreeHash.String()
		if merged == tree {
			continue
		}
		if tip, err = onto.putCommit(merged, tip, c.Message, Identity{c.Author.Name, c.Author.Email}, at); err != nil {
			return "", "", err
		}
		tree = merged
	}
	return tip, tree, nil
}
