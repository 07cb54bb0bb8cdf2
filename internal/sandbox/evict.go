package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/ecosystem/known"
)

const (
	// unusedFor is how long a repository's caches outlast its last job.
	unusedFor = 14 * 24 * time.Hour
	// awaitsBox is how long warmed caches are held for a box that has not started.
	awaitsBox = time.Hour
)

// Cached lists what the cache in dir holds, for the worker that keeps it under a cap.
func Cached(dir string) []space.Entry {
	entries := append(boxEntries(dir), repoEntries(dir)...)
	for _, t := range known.Traits() {
		if t.Cache != "" {
			entries = append(entries, usable(filepath.Join(dir, t.Cache))...)
		}
	}
	return append(entries, usable(filepath.Join(dir, "std"))...)
}

func usable(path string) []space.Entry { return space.Find(path, path+space.InUse) }

func repoEntries(dir string) (entries []space.Entry) {
	for _, key := range space.Names(filepath.Join(dir, "repos")) {
		entries = append(entries, usable(filepath.Join(dir, "repos", key, "shared"))...)
	}
	return entries
}

// boxEntries are leftovers: a box whose lock is free is that of a killed worker.
func boxEntries(dir string) (entries []space.Entry) {
	for _, name := range space.Names(filepath.Join(dir, "boxes")) {
		s := slotNamed(dir, name)
		_ = os.MkdirAll(filepath.Dir(s.lock.Path()), 0o700) // it is missing only if someone deleted it
		for _, e := range space.Find(s.outside, s.lock.Path()) {
			e.Leftover, e.Clear = true, s.removeShortTmp
			entries = append(entries, e)
		}
	}
	return entries
}

// sweep removes the boxes of killed workers, and the caches of repositories
// long unused. It is housekeeping: what fails now is tried at the next start.
func (h *Host) sweep() {
	for _, e := range append(boxEntries(h.opts.CacheDir), repoEntries(h.opts.CacheDir)...) {
		if used := e.Used(); e.Leftover || time.Since(used) > unusedFor {
			_, _ = e.Evict(used)
		}
	}
}

// cacheHold keeps the caches that a repository's boxes read from eviction.
type cacheHold struct{ std, repo *space.Hold }

func (h *Host) holdCaches(ctx context.Context, repo string) (*cacheHold, error) {
	std, err := space.Take(ctx, h.stdDir()+space.InUse)
	if err != nil {
		return nil, err
	}
	own, err := space.Take(ctx, h.sharedDir(repo)+space.InUse)
	if err != nil {
		return nil, errors.Join(err, std.Close())
	}
	return &cacheHold{std, own}, nil
}

// release lets go of the standard library last. It is then evicted after every
// repository, whose caches would count as warm though they lacked it.
func (c *cacheHold) release() error { return errors.Join(c.repo.Close(), c.std.Close()) }

// holdForBox holds the caches until a box starts on the checkout. Were they evicted
// after Warm, a box with no network would lack the repository's dependencies.
func (h *Host) holdForBox(ctx context.Context, spec Spec) error {
	hold, err := h.holdCaches(ctx, spec.Repo)
	if err != nil {
		return err
	}
	checkout := realPath(spec.Dir)
	timer := time.AfterFunc(awaitsBox, func() { h.stopAwaiting(checkout) })
	release := func() {
		timer.Stop()
		_ = hold.release() // closing the file ends the lock in any case
	}
	if earlier, ok := h.awaited.Swap(checkout, release); ok {
		earlier.(func())()
	}
	return nil
}

func (h *Host) stopAwaiting(checkout any) {
	if release, ok := h.awaited.LoadAndDelete(checkout); ok {
		release.(func())()
	}
}
