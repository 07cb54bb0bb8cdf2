package space

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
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
