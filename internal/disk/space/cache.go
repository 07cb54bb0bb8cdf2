package space

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"example.com/mm/internal/disk/whole"
)

// Key names a cache entry after all that it depends on.
func Key(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:10])
}

// Fresh reports whether a file exists and is younger than age.
func Fresh(path string, age time.Duration) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()) < age
}

// Versions returns a text that changes when any of some files, such as programs, is replaced.
func Versions(paths ...string) string {
	var text strings.Builder
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&text, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return text.String()
}

// Retire moves a folder's entries that are not Fresh into one that is about to be deleted.
// Each leaves by one rename, so that no reader meets half of it.
func Retire(dir string, age time.Duration, trash string) (err error) {
	for _, name := range Names(dir) {
		if entry := filepath.Join(dir, name); !Fresh(entry, age) {
			err = errors.Join(err, os.Rename(entry, filepath.Join(trash, "old-"+Key(entry))))
		}
	}
	return err
}

// WaitForLock takes the lock that lets one process at a time fill a cache.
func WaitForLock(ctx context.Context, path string) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	_, err := lock.TryLockContext(ctx, LockPoll)
	return lock, err
}

// Save writes a private file, whole or not at all.
func Save(path string, data []byte) error {
	return whole.Write(path, bytes.NewReader(data), 0o600)
}
