package gitops

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// LeftOut is something in a checkout that a snapshot does not hold, though git
// would not ignore it.
type LeftOut struct {
	Path string
	// Why is a phrase for the user, such as "a nested repository".
	Why string
	// Submodule is set when work on a submodule was left out, as opposed to clutter.
	Submodule bool
}

// statusEntry is a path at which the work tree differs from the index.
type statusEntry struct {
	path               string
	untracked, deleted bool
	// submodule: the work tree has a repository there. dirtySubmodule: its files changed.
	submodule, dirtySubmodule bool
	// blob is the index's hash for a file whose mode did not change.
	blob string
}

func status(ctx context.Context, g git, options ...string) ([]statusEntry, error) {
	records, err := g.records(ctx, append([]string{"status", "--porcelain=v2", "-z", "--no-renames"}, options...)...)
	return parseStatus(records), err
}

func parseStatus(records []string) []statusEntry {
	var entries []statusEntry
	for _, record := range records {
		if name, ok := strings.CutPrefix(record, "? "); ok {
			entries = append(entries, statusEntry{path: name, untracked: true})
		} else if f := strings.SplitN(record, " ", 11); f[0] == "u" && len(f) == 11 {
			entries = append(entries, statusEntry{path: f[10]})
		} else if f := strings.SplitN(record, " ", 9); f[0] == "1" && len(f) == 9 && !strings.HasSuffix(f[1], ".") {
			// 1, states, submodule, mode in HEAD, index and work tree, hash in HEAD and index, path
			e := statusEntry{path: f[8], deleted: strings.HasSuffix(f[1], "D"), submodule: f[5] == "160000", dirtySubmodule: strings.Contains(f[2], "M")}
			if f[4] == f[5] && !e.submodule {
				e.blob = f[7]
			}
			entries = append(entries, e)
		}
	}
	return entries
}

var (
	bulkNames = []string{"node_modules", "bower_components", ".pnpm-store", ".next", ".nuxt", ".parcel-cache", ".turbo",
		"__pycache__", ".venv", ".tox", ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".gradle", ".terraform", ".gocache", ".gomodcache"}
	// bulkMarkers give away Cargo's target folder and Python's environments, whatever their names.
	bulkMarkers = []string{"CACHEDIR.TAG", ".rustc_info.json", "pyvenv.cfg"}
)

// bulkFolders returns the outermost folders of dependencies or caches that hold
// any of the paths, but for those that the repository is known to keep.
func bulkFolders(paths []string, known func(dir string) bool) []string {
	found := map[string]bool{}
	for _, name := range paths {
		if dir := path.Dir(name); dir != "." && slices.Contains(bulkMarkers, path.Base(name)) {
			found[dir] = true
		}
		// Maven's folder has no marker, but its compiler always writes this one into it.
		if dir, _, ok := strings.Cut(name, "/maven-status/"); ok {
			found[dir] = true
		}
		end := 0
		for part := range strings.SplitSeq(path.Dir(name), "/") {
			end += len(part) + 1
			if slices.Contains(bulkNames, part) {
				found[name[:end-1]] = true
				break
			}
		}
	}
	var dirs []string
	for _, dir := range slices.Sorted(maps.Keys(found)) {
		if !within(dir, dirs) && !known(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// movedTo reports whether a deleted file was in a bulk folder named as dir is,
// which may then be that folder in a new place.
func movedTo(dir, deleted string) bool {
	was := bulkFolders([]string{deleted}, func(string) bool { return false })
	return len(was) > 0 && path.Base(was[0]) == path.Base(dir)
}

func within(name string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		return len(name) > len(dir) && name[len(dir)] == '/' && name[:len(dir)] == dir
	})
}

// staging is how to bring an index up to date with its work tree.
type staging struct {
	add, remove []string
	// submodules are at another commit than the index says, and nested are new repositories.
	submodules, nested []string
	bulk               []string
}

// planStaging sorts out the entries. The forced files count towards bulk folders
// too: a folder that was added first and ignored later is no more wanted for that.
func planStaging(entries []statusEntry, known func(dir string) bool, forced ...string) staging {
	untracked := slices.Clone(forced)
	var deleted []string
	for _, e := range entries {
		if e.untracked {
			untracked = append(untracked, e.path)
		} else if e.deleted {
			deleted = append(deleted, e.path)
		}
	}
	s := staging{bulk: bulkFolders(untracked, func(dir string) bool {
		return known(dir) || slices.ContainsFunc(deleted, func(name string) bool { return movedTo(dir, name) && known(path.Dir(name)) })
	})}
	for _, e := range entries {
		switch {
		case e.deleted:
			s.remove = append(s.remove, e.path)
		case within(e.path, s.bulk):
		case e.submodule:
			s.submodules = append(s.submodules, e.path)
		case strings.HasSuffix(e.path, "/"):
			s.nested = append(s.nested, strings.TrimSuffix(e.path, "/"))
		default:
			s.add = append(s.add, e.path)
		}
	}
	return s
}

// restage has git convert a file afresh, though it has not changed.
func (s *staging) restage(name string) {
	s.remove, s.add = append(s.remove, name), append(s.add, name)
}

// apply updates the index. It weighs the files first, to refuse a huge one unread.
func (s *staging) apply(ctx context.Context, g git, root *os.Root, limit int64) error {
	var add []string
	var scale scale
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s.add))) {
		info, err := root.Lstat(name)
		if err != nil || info.Mode().Type()&^(fs.ModeSymlink|fs.ModeDir) != 0 {
			// It is gone by now, or is a pipe or a socket, which git cannot hold.
			s.remove = append(s.remove, name)
			continue
		}
		scale.add(name, info.Size())
		add = append(add, name)
	}
	if err := scale.check(limit); err != nil {
		return err
	}
	if len(s.remove) > 0 {
		if err := g.withPaths(s.remove).run(ctx, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
			return err
		}
	}
	if len(add) == 0 {
		return nil
	}
	return g.withPaths(add).run(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
}

// scale adds up the sizes of files, and remembers the largest.
type scale struct {
	total, most int64
	largest     string
}

func (s *scale) add(name string, size int64) {
	s.total += size
	if size > s.most {
		s.most, s.largest = size, name
	}
}

func (s *scale) check(limit int64) error {
	if s.total > limit {
		return tooLarge(limit, s.largest)
	}
	return nil
}

// writingTo returns a git whose index, new objects and LFS files are in dir.
func (g git) writingTo(dir string) git {
	return g.withEnv("GIT_INDEX_FILE="+filepath.Join(dir, "index"), "GIT_OBJECT_DIRECTORY="+filepath.Join(dir, "objects")).
		withConfig("lfs.storage=" + filepath.Join(dir, "lfs"))
}

// copyIndex keeps the file's time, by which git knows which entries it cannot trust.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	if err := copyFile(from, to); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}
