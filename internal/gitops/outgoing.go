package gitops

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"
)

// Item is one thing that a push would send: a file, or with no Path, a commit's message.
type Item struct {
	Path string
	// Data is a message, a file's content, or a link's target.
	Data []byte
}

// Outgoing calls visit with each message and each new version of a file that a
// push of the commit would send, and with the content of LFS files. It returns
// their total size, or visit's first error. The commit is one from Commit or CommitFiles.
func (r *Repo) Outgoing(ctx context.Context, commit string, visit func(Item) error) (size int64, err error) {
	seen := map[plumbing.Hash]bool{}
	err = r.eachCommit(ctx, commit, func(_, message string, deltas []delta) error {
		size += int64(len(message))
		if err := visit(Item{Data: []byte(message)}); err != nil {
			return err
		}
		for _, d := range deltas {
			if !d.to.exists() {
				continue
			}
			contents, err := r.contents(d.to)
			if err != nil {
				return err
			}
			for _, data := range contents {
				if !seen[d.to.hash] {
					size += int64(len(data))
				}
				if err := visit(Item{Path: d.path, Data: data}); err != nil {
					return err
				}
			}
			seen[d.to.hash] = true
		}
		return nil
	})
	return size, err
}

// contents returns an entry's data and, for an LFS pointer, the file that it stands for.
func (r *Repo) contents(e entry) ([][]byte, error) {
	if !e.isBlob() {
		return [][]byte{nil}, nil
	}
	data, err := r.objects.blob(e.hash)
	if oid := lfsOID(data); err == nil && r.holdsLFS(oid) {
		large, err := os.ReadFile(filepath.Join(r.dir, lfsPath(oid)))
		return [][]byte{data, large}, err
	}
	return [][]byte{data}, err
}

// eachCommit goes from a commit of ours back to the base, with what each changes.
func (r *Repo) eachCommit(ctx context.Context, hash string, visit func(hash, message string, deltas []delta) error) error {
	for hash != "" && hash != r.base.Commit && ctx.Err() == nil {
		commit, err := r.objects.commit(hash)
		if err != nil {
			return err
		}
		if len(commit.ParentHashes) > 1 {
			return fmt.Errorf("%.12s is a merge, so Commit did not write it", hash)
		}
		parent, before := firstParent(commit), EmptyTree
		if parent != "" {
			previous, err := r.objects.commit(parent)
			if err != nil {
				return err
			}
			before = previous.TreeHash.String()
		}
		deltas, err := r.objects.diff(before, commit.TreeHash.String())
		if err != nil {
			return err
		}
		if err := visit(hash, commit.Message, deltas); err != nil {
			return err
		}
		hash = parent
	}
	return ctx.Err()
}
