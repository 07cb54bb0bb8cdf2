package host

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"example.com/mm/internal/cache"
	"example.com/mm/internal/disk/space"
)

// Scratch is the folder of one attempt at a job. It is locked while in use, so
// that a worker can tell what a killed one left behind.
type Scratch struct {
	dir  string
	lock *flock.Flock
}

// NewScratch makes a folder for a job.
func (h *Host) NewScratch(id string) (*Scratch, error) {
	parent := h.CacheDir("jobs")
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, id+"-")
	if err != nil {
		return nil, err
	}
	s := scratchAt(dir)
	return s, s.lock.Lock()
}

func scratchAt(dir string) *Scratch {
	return &Scratch{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
}

// Path returns the place of a name in the folder.
func (s *Scratch) Path(name string) string { return filepath.Join(s.dir, name) }

// Gone reports whether someone has deleted the folder.
func (s *Scratch) Gone() bool { return missing(s.lock.Path()) }

// MirrorsGone reports whether the cache has no folder of mirrors.
func (h *Host) MirrorsGone() bool { return missing(h.CacheDir("git")) }

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// Remove deletes the folder. What it cannot delete is left to the next sweep.
func (s *Scratch) Remove() {
	defer s.lock.Close()
	_ = space.RemoveAll(s.dir)
}

// sweep deletes the folders that no process holds. It passes over new ones,
// whose makers may be about to lock them.
func (h *Host) sweep() {
	parent := h.CacheDir("jobs")
	entries, _ := os.ReadDir(parent) // before the first job there is no such folder
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < time.Minute {
			continue
		}
		s := scratchAt(filepath.Join(parent, entry.Name()))
		if free, _ := s.lock.TryLock(); free {
			s.Remove()
		}
	}
}

// TrimCache holds the cache to its cap, at most once a minute.
func (h *Host) TrimCache(ctx context.Context) {
	last, now := h.trimmed.Load(), time.Now().Unix()
	if now-last < 60 || !h.trimmed.CompareAndSwap(last, now) {
		return
	}
	h.sweep()
	freed, err := cache.Trim(ctx, h.Settings.Env.Cache, int64(h.Settings.CacheMB)<<20)
	err = cmp.Or(context.Cause(ctx), err)
	if freed > 0 || err != nil && ctx.Err() == nil {
		h.Log.Info().Err(err).Int64("freedMB", freed>>20).Msg("trimmed the cache")
	}
}
