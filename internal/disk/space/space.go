// Package space is what the owners of caches share with package cache: how to
// tell that a disk is full, and how a cache's entry is held and evicted.
package space

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"

	"example.com/mm/internal/text/lazy"
)

// Free returns the bytes that an ordinary user can still write where dir is, or
// would be once made. It is 0 also when no inodes are left.
func Free(dir string) (int64, error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(dir, &stat)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return Free(parent)
	}
	if err == nil && stat.Blocks == 0 {
		err = errors.ErrUnsupported // it tells no sizes, as some FUSE file systems do, and is not full for that
	}
	if err != nil {
		return 0, &fs.PathError{Op: "measure the free space of", Path: dir, Err: err}
	}
	// A file system that makes inodes as it goes, such as Btrfs, counts none at all.
	if stat.Files > 0 && stat.Ffree == 0 {
		return 0, nil
	}
	return int64(stat.Bavail * uint64(stat.Bsize)), nil
}

// fullWords are those of Go, the C libraries of Linux and macOS, and Node.
var fullWords = lazy.Regexp(`(?i:no space left on device|dis[ck] quota exceeded|: quota exceeded \(os error)|\b(ENOSPC|EDQUOT): `)

// Full reports whether err is that of a full disk or a spent quota, be it our
// own or in the words of a child process.
func Full(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || err != nil && SaysFull(err.Error())
}

// SaysFull reports whether a program's output tells of a full disk.
func SaysFull(output string) bool { return fullWords().MatchString(output) }

// ErrFull is for a program that complained of a full disk.
var ErrFull = fmt.Errorf("the disk is full: %w", syscall.ENOSPC)

// FullWatch is a writer that notes whether a program complained of a full disk.
type FullWatch struct {
	last []byte // the words may span two writes
	Full bool
}

func (w *FullWatch) Write(p []byte) (int, error) {
	w.last = append(w.last, p...)
	w.Full = w.Full || SaysFull(string(w.last))
	w.last = w.last[max(0, len(w.last)-64):]
	return len(p), nil
}
