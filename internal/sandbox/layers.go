package sandbox

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/mm/internal/disk/whole"
)

// The caches in a box's own folder, and under the same names in a repository's.
const (
	goBuildDir = "go-build"
	goModDir   = "go-mod"
	cargoDir   = "cargo"
	npmDir     = "npm"
)

// sharing says how an entry of a repository's cache gets into a box's.
type sharing int

const (
	skip    sharing = iota // locks, logs, and what is quickly made again
	descend                // a folder to which the box may add
	link                   // never changes, so a link to the read-only original serves
	clone                  // the tool writes it in place
)

// sharingOf takes a slash-separated path below the cache's root.
func sharingOf(path string, isDir bool) sharing {
	in := func(dir string) bool { return within(path, dir) || isDir && within(dir, path) }
	file := link
	switch {
	case in(goModDir + "/cache/download"):
		if within(path, goModDir+"/cache/download/sumdb") {
			file = clone
		} else if ext := filepath.Ext(path); ext != ".mod" && ext != ".info" && ext != ".zip" && ext != ".ziphash" {
			file = skip
		}
	case in(goModDir + "/cache"):
		return skip
	case in(goModDir):
		if isDir && strings.Contains(filepath.Base(path), "@") {
			return link // one version of one module
		}
		file = skip
	case in(cargoDir + "/registry/cache"), in(npmDir + "/_cacache/content-v2"):
	case in(cargoDir + "/registry/index"), in(npmDir + "/_cacache/index-v5"):
		file = clone
	default:
		return skip
	}
	if isDir {
		return descend
	}
	return file
}

// walkDownloads visits what is shared of the caches under root. It follows no link.
func walkDownloads(root string, visit func(path string, entry fs.DirEntry, how sharing) error) error {
	return fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." || !entry.IsDir() && !entry.Type().IsRegular() {
			return err
		}
		how := sharingOf(path, entry.IsDir())
		if how != skip {
			err = visit(path, entry, how)
		}
		if err == nil && entry.IsDir() && how != descend {
			return fs.SkipDir
		}
		return err
	})
}

// lendDownloads fills a box's caches with links into the repository's, which
// the box sees at sharedSeenAs and cannot write.
func lendDownloads(shared, sharedSeenAs, private string) error {
	return walkDownloads(shared, func(path string, _ fs.DirEntry, how sharing) error {
		target := filepath.Join(private, path)
		switch how {
		case descend:
			return os.Mkdir(target, 0o700)
		case link:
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
func keepDownloads(private, shared string) error {
	return walkDownloads(private, func(path string, entry fs.DirEntry, how sharing) error {
		from, to := filepath.Join(private, path), filepath.Join(shared, path)
		if how == descend {
			return os.MkdirAll(to, 0o700)
		}
		if entry.IsDir() {
			if _, err := os.Lstat(to); err == nil || halfExtracted(private, path) {
				return nil
			}
			// Moving a folder takes permission to write it, which Go withholds.
			if err := os.Chmod(from, 0o755); err != nil {
				return err
			}
		}
		return os.Rename(from, to)
	})
}

// halfExtracted looks for the go command's own mark of an unfinished module.
func halfExtracted(root, path string) bool {
	module, version, _ := strings.Cut(strings.TrimPrefix(path, goModDir), "@")
	_, err := os.Lstat(filepath.Join(root, goModDir, "cache/download", module, "@v", version+".partial"))
	return err == nil
}

// trimBuilds drops old entries, which the Warm that follows compiles again if
// they are still needed. Boxes cannot mark what they use, so age is all there is.
func trimBuilds(dir string) {
	const keptFor = 30 * 24 * time.Hour
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !fresh(path, keptFor) {
			os.Remove(path)
		}
		return nil
	})
}

func writeAtomically(path string, data []byte) error {
	return whole.Write(path, bytes.NewReader(data), 0o600)
}
