package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"

	"example.com/mm/internal/cache"
	"example.com/mm/internal/disk/space"
)

const (
	// tooLittle is the room below which a worker takes no job.
	tooLittle = 256 << 20
	// little is soon used up by a repository's caches and two workspaces.
	little = 2 << 30
)

func (d *doctor) disk(ctx context.Context, report func(...Finding)) {
	report(d.within(ctx, quick, "disk", func(ctx context.Context) []Finding {
		folder := d.settings.Env.Cache
		if err := tryWriting(folder); space.Full(err) {
			return one(broken("disk", "the disk is full: "+err.Error(), roomFix))
		} else if err != nil {
			return one(broken("disk", "the cache cannot be written: "+err.Error(), cacheFix))
		}
		free, err := space.Free(folder)
		if err != nil {
			return one(broken("disk", err.Error(), cacheFix))
		}
		used, err := cache.Size(ctx, folder)
		if err != nil {
			return one(note("disk", "the cache could not be measured", "Lower cacheMB, or put MM_CACHE on a faster disk."))
		}
		return one(judgeRoom(folder, free, used, int64(d.settings.CacheMB)<<20))
	})...)
}

const (
	roomFix  = "Free some space, or set MM_CACHE to a folder on a larger disk. The cache is safe to delete while no job runs."
	cacheFix = "Set MM_CACHE to a folder that the worker's user may write."
)

func judgeRoom(folder string, free, used, limit int64) Finding {
	detail := fmt.Sprintf("%s free for %s, which holds %s", size(free), folder, size(used))
	switch {
	case free < tooLittle:
		return broken("disk", "only "+detail, roomFix)
	case free < little:
		return note("disk", "only "+detail, roomFix)
	case limit > 0 && free+used-little < limit:
		// The suggestion is rounded down, so that it still holds on the next run.
		return note("disk", detail+"; the disk would fill before the cache reached its cap of "+size(limit),
			fmt.Sprintf("Set cacheMB: %d in the worker's settings, or set MM_CACHE to a folder on a larger disk.", max(1, (free+used-little)>>20*9/10)))
	}
	return fine("disk", "%s", detail)
}

func size(bytes int64) string {
	if bytes < 1<<30 {
		return fmt.Sprintf("%d MB", bytes>>20)
	}
	return fmt.Sprintf("%.1f GB", float64(bytes)/(1<<30))
}

// tryWriting syncs, since a network disk or a quota may object only then.
func tryWriting(folder string) error {
	dir, err := scratch(folder)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file, err := os.CreateTemp(dir, "")
	if err != nil {
		return err
	}
	_, err = file.Write(make([]byte, 64<<10))
	return errors.Join(err, file.Sync(), file.Close())
}

// scratch makes a folder on the disk that jobs work on.
func scratch(folder string) (string, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(folder, "doctor-")
}
