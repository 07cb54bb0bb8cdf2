package cache

import (
	"context"
	"io/fs"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"example.com/mm/internal/disk/space"
)

// measured is an entry with its size, as of its last use.
type measured struct {
	space.Entry
	used  time.Time
	bytes int64
}

// known has a map[string]measured for each cache: the entries that were idle when
// last measured, by path. Such an entry cannot change without being used again,
// and a full cache has too many files to visit after every job.
var known sync.Map

func measure(ctx context.Context, cache string, entries []space.Entry) ([]measured, error) {
	stored, _ := known.Load(cache)
	before, _ := stored.(map[string]measured)
	now := map[string]measured{}
	var all []measured
	for _, e := range entries {
		m, ok := before[e.Path]
		used := e.Used()
		if !ok || e.Leftover || !used.Equal(m.used) {
			if ok = e.Idle(); !ok && e.Leftover {
				continue // its maker is still at work
			}
			// Trying a lock makes its file if that was missing, which moves the time.
			m = measured{Entry: e, used: e.Used()}
			ok = ok && m.used.Equal(used)
			var err error
			if m.bytes, err = sizeOf(ctx, e.Path); err != nil {
				return nil, err
			}
		}
		all = append(all, m)
		if ok {
			now[e.Path] = m
		}
	}
	known.Store(cache, now)
	return all, nil
}

// sizeOf counts blocks, as du does: most files of a build cache are far smaller than one.
func sizeOf(ctx context.Context, root string) (bytes int64, err error) {
	err = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // a job may be moving files
		}
		if info, err := entry.Info(); err == nil {
			if stat, ok := info.Sys().(*syscall.Stat_t); ok {
				bytes += stat.Blocks * 512
			}
		}
		return ctx.Err()
	})
	return bytes, err
}
