package sandbox

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/mm/internal/ecosystem"
)

// walkDownloads visits what is shared of the caches under root. It follows no link.
// warmed is as in Toolchain.Share.
func (t toolchains) walkDownloads(root, warmed string, visit func(path string, entry fs.DirEntry, how ecosystem.Sharing) error) error {
	return fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." || !entry.IsDir() && !entry.Type().IsRegular() {
			return err
		}
		how := ecosystem.Unshared
		for _, tool := range t.all {
			how = cmp.Or(how, tool.Share(warmed, path, entry.IsDir()))
		}
		if how != ecosystem.Unshared {
			err = visit(path, entry, how)
		}
		if err == nil && entry.IsDir() && how != ecosystem.Descend {
			return fs.SkipDir
		}
		return err
	})
}

// lendDownloads fills a box's caches with links into the repository's, which
// the box sees at sharedSeenAs and cannot write.
func (t toolchains) lendDownloads(shared, sharedSeenAs, private string) error {
	return t.walkDownloads(shared, "", func(path string, _ fs.DirEntry, how ecosystem.Sharing) error {
		target := filepath.Join(private, path)
		switch how {
		case ecosystem.Descend:
			return os.Mkdir(target, 0o700)
		case ecosystem.Link:
			return os.Symlink(filepath.Join(sharedSeenAs, path), target)
		default:
			data, err := os.ReadFile(filepath.Join(shared, path))
			if err != nil {
				return err
			}
			return os.WriteFile(target, data, 0o600)
		}
	})
}

// keepDownloads moves what a warming box fetched into the repository's caches.
// Each entry arrives by one rename, so no box ever sees half of one.
func (t toolchains) keepDownloads(private, shared string) error {
	return t.walkDownloads(private, private, func(path string, entry fs.DirEntry, how ecosystem.Sharing) error {
		from, to := filepath.Join(private, path), filepath.Join(shared, path)
		if how == ecosystem.Descend {
			return os.MkdirAll(to, 0o700)
		}
		if entry.IsDir() {
			if _, err := os.Lstat(to); err == nil {
				return nil
			}
			// Moving a folder takes permission to write it, which a tool may withhold.
			if err := os.Chmod(from, 0o755); err != nil {
				return err
			}
		}
		return os.Rename(from, to)
	})
}
