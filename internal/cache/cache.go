// Package cache keeps a worker's cache under its cap.
// What each cache holds, and who is using it, is for the package that owns it to say.
package cache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/gate"
	"example.com/mm/internal/sandbox"
)

// Trim deletes from the cache what killed workers left, and then what was used
// longest ago, until the rest takes at most maxBytes; 0 deletes all that it can.
// What a job of any process holds stays, so the cache may remain over the cap.
// Workspaces and live sandboxes are neither counted nor touched.
//
// It needs no free space. It measures only what was used since its last call,
// and waits if another process is trimming.
func Trim(ctx context.Context, cache string, maxBytes int64) (freed int64, err error) {
	// The folder itself is locked, since a full disk has no room for a new file.
	turn := flock.New(cache, flock.SetFlag(os.O_RDONLY))
	defer turn.Close()
	if _, err := turn.TryLockContext(ctx, space.LockPoll); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, fmt.Errorf("trim the cache: %w", err)
	}
	all, err := survey(ctx, cache)
	if err != nil {
		return 0, err
	}
	total := sum(all)
	var failures []error
	for _, e := range all {
		if ctx.Err() != nil || !e.Leftover && total-freed <= maxBytes {
			break
		}
		gone, err := e.Evict(e.used)
		if err != nil {
			failures = append(failures, fmt.Errorf("trim the cache: %w", err))
		} else if gone {
			freed += e.bytes
		}
	}
	return freed, errors.Join(append(failures, ctx.Err())...)
}

// Size returns the bytes that count against the cache's cap.
func Size(ctx context.Context, cache string) (int64, error) {
	all, err := survey(ctx, cache)
	return sum(all), err
}

// survey measures the cache's entries, and returns them in the order of eviction.
func survey(ctx context.Context, cache string) ([]measured, error) {
	all, err := measure(ctx, cache, slices.Concat(
		gate.Remembered(filepath.Join(cache, "results")),
		space.FindAll(filepath.Join(cache, "git"), ".git"), // the mirrors of gitops
		sandbox.Cached(filepath.Join(cache, "sandbox")),
	))
	slices.SortStableFunc(all, func(a, b measured) int {
		switch {
		case a.Leftover == b.Leftover:
			return a.used.Compare(b.used)
		case a.Leftover:
			return -1
		}
		return 1
	})
	return all, err
}

func sum(all []measured) (bytes int64) {
	for _, e := range all {
		bytes += e.bytes
	}
	return bytes
}
