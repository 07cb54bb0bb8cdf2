package worker

import (
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"example.com/mm/internal/disk/space"
)

// scratch is the folder of one attempt at a job. It is locked while in use, so
// that a worker can tell what a killed one left behind.
type scratch struct {
	dir  string
	lock *flock.Flock
}

func newScratch(parent, id string) (*scratch, error) {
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

func scratchAt(dir string) *scratch {
	return &scratch{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
}

func (s *scratch) path(name string) string { return filepath.Join(s.dir, name) }

// remove deletes the folder. What it cannot delete is left to the next sweep.
func (s *scratch) remove() {
	defer s.lock.Close()
	_ = space.RemoveAll(s.dir)
}

// sweep deletes the folders that no process holds. It passes over new ones,
// whose makers may be about to lock them.
func sweep(parent string) {
	entries, _ := os.ReadDir(parent) // before the first job there is no such folder
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < time.Minute {
			continue
		}
		s := scratchAt(filepath.Join(parent, entry.Name()))
		if free, _ := s.lock.TryLock(); free {
			s.remove()
		}
	}
}
