package sandbox

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// The cache folder holds:
//
//	std/                 the built standard library, for all repositories
//	repos/KEY/shared/    a repository's caches: Warm adds to them, boxes read them
//	repos/KEY/N.lock     held while box N of that repository lives
//	boxes/KEY-N/         that box's own files

// unusedFor is how long a repository's caches outlast its last job.
const unusedFor = 14 * 24 * time.Hour

func (h *Host) stdDir() string { return filepath.Join(h.opts.CacheDir, "std") }

func (h *Host) repoDir(repo string) string {
	return filepath.Join(h.opts.CacheDir, "repos", digest(repo))
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:10])
}

// slot is the folder of one box. The lowest free number is taken, so that
// without bubblewrap's fixed paths a repository's builds still meet the same few.
type slot struct {
	lock    *flock.Flock
	outside string // the box cannot write here
	dir     string // inside outside; the box can
	shared  string

	shortTmp string // see shortenTmp
}

func (h *Host) takeSlot(repo string) (*slot, error) {
	repoDir := h.repoDir(repo)
	now := time.Now()
	if err := errors.Join(os.MkdirAll(repoDir, 0o700), os.Chtimes(repoDir, now, now)); err != nil {
		return nil, err
	}
	for n := 0; ; n++ {
		s := h.slotNamed(fmt.Sprintf("%s-%d", filepath.Base(repoDir), n))
		locked, err := s.lock.TryLock()
		if err != nil {
			return nil, err
		}
		if !locked {
			continue
		}
		if err := errors.Join(s.empty(), os.MkdirAll(s.dir, 0o700)); err != nil {
			return nil, errors.Join(err, s.lock.Unlock())
		}
		return s, nil
	}
}

func (h *Host) slotNamed(name string) *slot {
	key, number, _ := strings.Cut(name, "-")
	repoDir := filepath.Join(h.opts.CacheDir, "repos", key)
	outside := filepath.Join(h.opts.CacheDir, "boxes", name)
	return &slot{
		lock:    flock.New(filepath.Join(repoDir, number+".lock")),
		outside: outside, dir: filepath.Join(outside, "box"), shared: filepath.Join(repoDir, "shared"),
	}
}

func (s *slot) empty() error {
	return errors.Join(s.removeShortTmp(), removeAll(s.outside))
}

func (s *slot) release() error {
	return errors.Join(s.empty(), s.lock.Unlock())
}

// sweep removes the boxes of killed workers, and the caches of repositories
// long unused. It is housekeeping: what fails now is tried at the next start.
func (h *Host) sweep() {
	boxes, _ := os.ReadDir(filepath.Join(h.opts.CacheDir, "boxes"))
	for _, box := range boxes {
		s := h.slotNamed(box.Name())
		if locked, _ := s.lock.TryLock(); locked {
			_ = s.release()
		}
	}
	repos, _ := os.ReadDir(filepath.Join(h.opts.CacheDir, "repos"))
	for _, repo := range repos {
		if info, err := repo.Info(); err == nil && time.Since(info.ModTime()) > unusedFor {
			_ = removeAll(filepath.Join(h.opts.CacheDir, "repos", repo.Name()))
		}
	}
}

// removeAll also removes folders without write permission, as Go's module cache has.
func removeAll(dir string) error {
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
