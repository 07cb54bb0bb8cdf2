package gitops

import (
	"context"
	"math"
	"os"
	"path"
	"path/filepath"
	"time"
)

// Merge returns the tree onto with the change that leads from one tree to another.
// Where that does not merge, it fails with ErrConflict.
func (r *Repo) Merge(ctx context.Context, onto, from, to string) (string, error) {
	return r.merge(ctx, r, onto, from, to)
}

// merge takes the change from source, and needs only its result in r.
func (r *Repo) merge(ctx context.Context, source *Repo, onto, from, to string) (string, error) {
	if err := checkHashes(onto, from, to); err != nil || onto == from {
		return to, err
	}
	deltas, err := source.objects.diff(from, to)
	if err != nil {
		return "", err
	}
	if apart, err := r.untouched(onto, deltas); err != nil {
		return "", err
	} else if apart {
		return r.Graft(onto, to, pathsOf(deltas))
	}
	patch, err := source.git().output(ctx, "diff-tree", "-r", "--patch", "--binary", "--full-index", "--find-renames", from, to)
	if err != nil {
		return "", err
	}
	index := filepath.Join(r.dir, "merge-index")
	defer os.Remove(index)
	g := r.git().withEnv("GIT_INDEX_FILE=" + index)
	if err := g.run(ctx, "read-tree", onto); err != nil {
		return "", err
	}
	// With only an index, git runs no merge driver or filter that the repository names.
	if err := g.withInput(patch).run(ctx, "apply", "--cached", "--3way", "--whitespace=nowarn"); err != nil {
		return "", blame(err, ErrConflict)
	}
	merged, err := g.line(ctx, "write-tree")
	return merged, blame(err, ErrConflict)
}

// untouched reports whether a tree has each file as the deltas found it, and nothing in the way of a new one.
func (r *Repo) untouched(tree string, deltas []delta) (bool, error) {
	for _, d := range deltas {
		if e, err := r.objects.lookup(tree, d.path); err != nil || e != d.from {
			return false, err
		}
		for dir := path.Dir(d.path); dir != "." && !d.from.exists(); dir = path.Dir(dir) {
			if e, err := r.objects.lookup(tree, dir); err != nil || e.exists() && !e.isDir() {
				return false, err
			}
		}
	}
	return true, nil
}

// Replay writes the commits from r's base to commit again, on the base of onto,
// which is a Repo of the same remote. It returns their new tip and its tree:
// that base's own, if it has the change already. Where the change does not
// merge, it fails with ErrConflict.
func (r *Repo) Replay(ctx context.Context, commit string, onto *Repo, at time.Time) (tip, tree string, err error) {
	commits, err := r.ownCommits(commit, math.MaxInt)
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
	tip, tree = onto.base.Commit, onto.base.Tree
	before := r.base.Tree
	for _, c := range commits {
		merged, err := onto.merge(ctx, r, tree, before, c.TreeHash.String())
		if err != nil {
			return "", "", err
		}
		before = c.TreeHash.String()
		if merged == tree {
			continue
		}
		if tip, err = onto.putCommit(merged, c.Message, Identity{c.Author.Name, c.Author.Email}, at, tip); err != nil {
			return "", "", err
		}
		tree = merged
	}
	return tip, tree, nil
}
