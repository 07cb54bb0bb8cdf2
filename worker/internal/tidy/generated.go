package tidy

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/text/lazy"
)

// toolFolders are what an install, a build or a test run fills. A folder whose name
// is in common use is known by a file beside it or in it.
var toolFolders = []struct{ what, pattern, sign string }{
	{"a build product", "build", "bdist.*"},
	{"made by an install", "*.egg-info", ""},
	{"made by an install", ".eggs", ""},
	{"made by an install", "unplugged", "../install-state.gz"},
	{"made by an install", "cache", "../install-state.gz"},
	{"made by a test run", ".hypothesis", ""},
	{"a coverage report or profile", "htmlcov", ""},
	{"a coverage report or profile", ".nyc_output", ""},
	{"a coverage report or profile", "coverage", "lcov.info"},
	{"a coverage report or profile", "coverage", "coverage-*.json"},
}

// ToolFolder returns the folder that holds a new file, and what kind of leftover that is,
// if a tool filled it and the base lacks it. Otherwise both are "".
func (s Sorter) ToolFolder(name string) (folder, what string) {
	for part := range strings.SplitSeq(path.Dir(name), "/") {
		if folder = path.Join(folder, part); slices.Contains(fixtureFolders, part) {
			break
		}
		for _, kind := range toolFolders {
			signed := func() bool {
				return kind.sign == "" || s.result.hasSibling(path.Join(folder, kind.sign), path.Base(kind.sign))
			}
			if matches(kind.pattern, folder) && !exists(s.base.FS, folder) && signed() {
				return folder, kind.what
			}
		}
	}
	return "", ""
}

// lockfiles maps each to its manifest.
var lockfiles = map[string]string{
	"package-lock.json": "package.json", "pnpm-lock.yaml": "package.json", "yarn.lock": "package.json",
	"uv.lock": "pyproject.toml", "poetry.lock": "pyproject.toml", "Cargo.lock": "Cargo.toml",
}

// strayLock reports whether a new file is a lockfile that an install wrote for a project which keeps none.
func strayLock(base, result fs.FS, name, request string) bool {
	manifest, dir := lockfiles[path.Base(name)], path.Dir(name)
	if manifest == "" || asksForLock().MatchString(request) {
		return false
	}
	for other, of := range lockfiles {
		if other = path.Join(dir, other); of == manifest && exists(base, other) && !exists(result, other) {
			return false // the project moves to another package manager
		}
	}
	before, err := fs.ReadFile(base, path.Join(dir, manifest))
	after, _ := fs.ReadFile(result, path.Join(dir, manifest)) // one that is gone differs
	return err == nil && bytes.Equal(before, after)
}

var asksForLock = lazy.Regexp(`(?i)\b(?:lock|pin(?:s|ned|ning)?\b)`)

func exists(fsys fs.FS, name string) bool {
	_, err := fs.Lstat(fsys, name)
	return err == nil
}
