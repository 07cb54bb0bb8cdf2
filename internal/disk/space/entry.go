package space

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// The endings of names that stand beside an entry's own.
const (
	// Evicted is what was taken out of use and is being deleted.
	Evicted = ".evicted"
	// Staged is an entry that is still being made.
	Staged = ".new"
	// InUse is the lock file that the entry's users hold.
	InUse = ".use"
)

// LockPoll is how often a lock that is taken is tried again.
const LockPoll = 20 * time.Millisecond

// Entry is a file or folder of a cache that stays or goes as a whole.
type Entry struct {
	Path string
	// Lock is the file that the entry's users lock; "" if none needs to. It is never
	// deleted, or two processes could each lock a different file of that name.
	Lock string
	// Leftover marks what is of no use to anyone once its lock is free.
	Leftover bool
	// Clear, if set, runs under the lock just before the entry goes.
	Clear func() error
}

// Find returns the entry at path, if there is one, and what a killed Evict left of it.
func Find(path, lock string) []Entry {
	var found []Entry
	for _, e := range []Entry{{Path: path, Lock: lock}, {Path: path + Evicted, Leftover: true}} {
		if _, err := os.Lstat(e.Path); err == nil {
			found = append(found, e)
		}
	}
	return found
}

// FindAll returns the entries in dir whose names end with the suffix, and those left Staged.
func FindAll(dir, suffix string) []Entry {
	var entries []Entry
	for _, name := range Names(dir) {
		path, staged := strings.CutSuffix(filepath.Join(dir, name), Staged)
		if !strings.HasSuffix(path, suffix) {
			continue
		}
		for _, e := range Find(filepath.Join(dir, name), path+InUse) {
			e.Leftover = e.Leftover || staged
			entries = append(entries, e)
		}
	}
	return entries
}

// Used returns when the entry was last held or let go, or else written.
func (e Entry) Used() time.Time {
	for _, path := range []string{e.Lock, e.Path} {
		if info, err := os.Stat(path); err == nil {
			return info.ModTime()
		}
	}
	return time.Time{}
}

// Idle reports whether no process holds the entry just now.
func (e Entry) Idle() bool {
	if e.Lock == "" {
		return true
	}
	lock := flock.New(e.Lock)
	defer lock.Close()
	idle, _ := lock.TryLock() // a lock that cannot be tried may be held
	return idle
}

// Evict deletes the entry, unless it is held or was used after the given time.
// The entry leaves its place by one rename, so its users find all of it or none.
func (e Entry) Evict(unusedSince time.Time) (gone bool, err error) {
	if e.Lock == "" {
		return true, RemoveAll(e.Path)
	}
	aside := e.Path + Evicted
	if err := RemoveAll(aside); err != nil {
		return false, err
	}
	if gone, err = e.moveTo(aside, unusedSince); !gone {
		return false, err
	}
	return true, RemoveAll(aside)
}

func (e Entry) moveTo(aside string, unusedSince time.Time) (bool, error) {
	_, missing := os.Stat(e.Lock) // then trying the lock makes the file, which is no use of the entry
	lock := flock.New(e.Lock)
	defer lock.Close()
	if idle, err := lock.TryLock(); !idle {
		return false, err
	}
	if missing == nil && e.Used().After(unusedSince) {
		return false, nil
	}
	if e.Clear != nil {
		if err := e.Clear(); err != nil {
			return false, err
		}
	}
	err := os.Rename(e.Path, aside)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Names lists the entries of a folder, each once, whether it is there or was being evicted.
func Names(dir string) []string {
	files, _ := os.ReadDir(dir) // a cache that was never used has no folder
	var names []string
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), Evicted))
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Hold keeps an entry from eviction. The kernel ends it if its process dies.
type Hold struct{ lock *flock.Flock }

// Take holds the entry that has this lock file. Any number may hold it at once.
func Take(ctx context.Context, lockFile string) (*Hold, error) {
	if err := os.MkdirAll(filepath.Dir(lockFile), 0o700); err != nil {
		return nil, err
	}
	h := &Hold{flock.New(lockFile)}
	if _, err := h.lock.TryRLockContext(ctx, LockPoll); err != nil {
		return nil, err
	}
	h.touch()
	return h, nil
}

// Close lets go. It may be called again.
func (h *Hold) Close() error {
	if h.lock.RLocked() {
		h.touch()
	}
	return h.lock.Close()
}

func (h *Hold) touch() {
	now := time.Now()
	_ = os.Chtimes(h.lock.Path(), now, now) // the entry would only be evicted out of turn
}

// RemoveAll also removes folders without write permission, as Go's module cache has.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the second removal reports what is left
		}
		return nil
	})
	return os.RemoveAll(dir)
}
