package gitops

import (
	"bytes"
	"context"
	"hash/maphash"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// Item is one thing that a push would send: a file, or with no Path, a commit's message.
type Item struct {
	Path string
	// Data is a message, a file's content, or a link's target. Before is what the file held, and nil if it is new.
	Data, Before []byte
}

// Added returns the size of the lines that the item has and its earlier version lacks, less any start that they share.
func (item Item) Added() (size int64) {
	if len(item.Before) == 0 {
		return int64(len(item.Data))
	}
	// Most of a large file is the same at its start, and need not be hashed.
	const block = 64 << 10
	for len(item.Data) > block && len(item.Before) > block && bytes.Equal(item.Data[:block], item.Before[:block]) {
		item.Data, item.Before = item.Data[block:], item.Before[block:]
	}
	seed, had := maphash.MakeSeed(), map[uint64]int32{}
	for line := range bytes.Lines(item.Before) {
		had[maphash.Bytes(seed, line)]++
	}
	for line := range bytes.Lines(item.Data) {
		if key := maphash.Bytes(seed, line); had[key] > 0 {
			had[key]--
		} else {
			size += int64(len(line))
		}
	}
	return size
}

// Outgoing calls visit with each message and each new version of a file that a
// push of the commit would send, and with the content of LFS files. It returns
// what they add in all, or visit's first error. The commit is one from Commit or CommitFiles.
func (r *Repo) Outgoing(ctx context.Context, commit string, visit func(Item) error) (size int64, err error) {
	seen := map[plumbing.Hash]bool{}
	err = r.eachCommit(ctx, commit, func(message string, deltas []delta) error {
		if err := visit(Item{Data: []byte(message)}); err != nil {
			return err
		}
		added, err := r.visitFiles(deltas, seen, visit)
		size += int64(len(message)) + added
		return err
	})
	return size, err
}

// Differing is Outgoing for the files in which one tree differs from another.
func (r *Repo) Differing(from, to string, visit func(Item) error) (size int64, err error) {
	deltas, err := r.objects.diff(from, to)
	if err != nil {
		return 0, err
	}
	return r.visitFiles(deltas, map[plumbing.Hash]bool{}, visit)
}

// visitFiles returns what the deltas add. Content that was seen, or that only moves, adds nothing.
func (r *Repo) visitFiles(deltas []delta, seen map[plumbing.Hash]bool, visit func(Item) error) (size int64, err error) {
	moved := map[plumbing.Hash]bool{}
	for _, d := range deltas {
		moved[d.from.hash] = true
	}
	for _, d := range deltas {
		if !d.to.exists() {
			continue
		}
		contents, err := r.contents(d.to)
		if err != nil {
			return size, err
		}
		item := Item{Path: d.path}
		if d.from.isBlob() {
			if item.Before, err = r.objects.blob(d.from.hash); err != nil {
				return size, err
			}
		}
		for _, item.Data = range contents {
			if !seen[d.to.hash] && !moved[d.to.hash] {
				size += item.Added()
			}
			if err := visit(item); err != nil {
				return size, err
			}
		}
		seen[d.to.hash] = true
	}
	return size, nil
}

// Tracked returns those of the values, each of one line, that some file of the base holds.
func (r *Repo) Tracked(ctx context.Context, values []string) ([]string, error) {
	g := r.git().withInput([]byte(strings.Join(values, "\n") + "\n"))
	found, err := g.output(ctx, "grep", "--fixed-strings", "--text", "--only-matching", "-h", "-f", "-", r.base.Tree)
	if failed(err) { // as it does when it finds none
		return nil, nil
	}
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return !bytes.Contains(found, []byte(value)) }), err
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
func (r *Repo) eachCommit(ctx context.Context, hash string, visit func(message string, deltas []delta) error) error {
	for hash != "" && hash != r.base.Commit && ctx.Err() == nil {
		commit, err := r.objects.commit(hash)
		if err != nil {
			return err
		}
		parent := firstParent(commit)
		if len(commit.ParentHashes) > 1 { // what it merges is on the remote
			parent = r.base.Commit
		}
		before, err := r.treeOf(parent)
		if err != nil {
			return err
		}
		deltas, err := r.objects.diff(before, commit.TreeHash.String())
		if err != nil {
			return err
		}
		if err := visit(commit.Message, deltas); err != nil {
			return err
		}
		hash = parent
	}
	return ctx.Err()
}
