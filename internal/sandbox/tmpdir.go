package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"example.com/mm/internal/disk/space"
)

// shortTmpParents starts with the one that is on disk: files in memory would escape the bound on memory.
var shortTmpParents = []string{"/var/tmp", "/tmp"}

const shortTmpPrefix = "mm-"

// tmp is the box's temporary folder on this machine.
func (s *slot) tmp() string {
	if s.shortTmp != "" {
		return s.shortTmp
	}
	return filepath.Join(s.outside, "tmp")
}

// shortTmpLink leads to the short folder, so that it can be found after its worker was killed.
func (s *slot) shortTmpLink() string { return filepath.Join(s.outside, "short-tmp") }

// shortenTmp is for a box that sees the machine's paths. A Unix socket's path has
// room for 107 bytes, and a folder in the cache would take most of them.
// If no parent will do, the folder stays in the cache.
func (s *slot) shortenTmp(readable []string) error {
	for _, parent := range shortTmpParents {
		if parent = realPath(parent); under(parent, readable) {
			continue // other boxes could read it
		}
		if dir, err := os.MkdirTemp(parent, shortTmpPrefix); err == nil {
			if err := os.Symlink(dir, s.shortTmpLink()); err != nil {
				os.Remove(dir)
				return err
			}
			s.shortTmp = dir
			return nil
		}
	}
	return nil
}

func (s *slot) removeShortTmp() error {
	dir, _ := os.Readlink(s.shortTmpLink())
	if !strings.HasPrefix(filepath.Base(dir), shortTmpPrefix) || !isOwnDir(dir) {
		return nil // there was none, or the system cleared it and the name is free for anyone
	}
	return space.RemoveAll(dir)
}

func isOwnDir(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.IsDir() {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}
