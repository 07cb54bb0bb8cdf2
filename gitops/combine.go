package gitops

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Markers is a regular expression for the lines with which Combine marks a conflict.
const Markers = `^(<{7}|>{7}) mm: `

// Combine is Merge, but leaves the conflicts in their files, between markers, and names those files.
// It fails with ErrConflict only for what cannot be marked, such as a binary file.
func (r *Repo) Combine(ctx context.Context, onto, from, to string) (tree string, conflicts []string, err error) {
	if tree, err = r.Merge(ctx, onto, from, to); !errors.Is(err, ErrConflict) {
		return tree, nil, err
	}
	// A patch follows only its own renamings.
	if tree, err = r.Merge(ctx, to, from, onto); !errors.Is(err, ErrConflict) {
		return tree, nil, err
	}
	deltas, err := r.objects.diff(from, to)
	if err != nil {
		return "", nil, err
	}
	var whole []string
	texts := map[string][]byte{}
	for _, d := range deltas {
		theirs, err := r.objects.lookup(onto, d.path)
		if err != nil {
			return "", nil, err
		}
		if apart, err := r.untouched(onto, []delta{d}); err != nil {
			return "", nil, err
		} else if apart || theirs == d.to {
			whole = append(whole, d.path)
			continue
		}
		var clean bool
		if texts[d.path], clean, err = r.mergeFile(ctx, d, theirs); err != nil {
			return "", nil, err
		} else if !clean {
			conflicts = append(conflicts, d.path)
		}
	}
	if tree, err = r.Graft(onto, to, whole); err == nil {
		tree, err = r.With(tree, texts)
	}
	return tree, conflicts, err
}

// mergeFile merges a delta with another version of its file. A file that one side has deleted counts as empty there.
func (r *Repo) mergeFile(ctx context.Context, d delta, theirs entry) (text []byte, clean bool, err error) {
	unfit := fail(ErrConflict, "%q conflicts, and is no text file", d.path)
	if !d.from.exists() && !theirs.exists() { // a file is where its folder should be
		return nil, false, unfit
	}
	dir, err := os.MkdirTemp(r.dir, "merge")
	if err != nil {
		return nil, false, err
	}
	defer os.RemoveAll(dir)
	for name, e := range map[string]entry{"ours": d.to, "fork": d.from, "theirs": theirs} {
		var data []byte
		if e.mode == filemode.Regular || e.mode == filemode.Executable {
			data, err = r.objects.blob(e.hash)
		} else if e.exists() {
			return nil, false, unfit
		}
		if bytes.IndexByte(data, 0) >= 0 {
			return nil, false, unfit
		}
		if err := errors.Join(err, os.WriteFile(filepath.Join(dir, name), data, 0o600)); err != nil {
			return nil, false, err
		}
	}
	ours := filepath.Join(dir, "ours")
	merging := r.git().run(ctx, "merge-file", "--diff3", "-L", "mm: the pull request", "-L", "mm: before both", "-L", "mm: the base branch",
		ours, filepath.Join(dir, "fork"), filepath.Join(dir, "theirs"))
	if merging != nil && !failed(merging) {
		return nil, false, merging
	}
	if text, err = os.ReadFile(ours); merging != nil && !bytes.Contains(text, []byte("<<<<<<< mm: ")) {
		return nil, false, unfit
	}
	return text, merging == nil, err
}
