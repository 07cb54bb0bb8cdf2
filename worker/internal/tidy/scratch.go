// Package tidy does to a change what a careful person does before committing:
// it tells scratch files from work, and formats Go code.
package tidy

import (
	"bytes"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/text/lazy"
)

// scratchNames are the names of files that tools and people leave behind, by what they are.
var scratchNames = []struct {
	what     string
	patterns []string
}{
	{"a build product", []string{"*.o", "*.pyc", "*.class", "*.tsbuildinfo", "__debug_bin*", "dependency-reduced-pom.xml"}},
	{"made by an install", []string{".pnp.cjs", ".pnp.loader.mjs", "install-state.gz"}},
	{"made by a test run", []string{".eslintcache", "junit.xml", "*.snap.new", "*.pending-snap"}},
	{"a coverage report or profile", []string{"cover*.out", "c.out", "cover.html", "coverage.html", "coverage.xml", "*.coverprofile", "lcov.info", ".coverage", ".coverage.*", "*.prof", "*.pprof", "*.profraw", "trace.out"}},
	{"a log", []string{"*.log", "nohup.out", "*.pid"}},
	{"a backup or temporary file", []string{"*.bak", "*.backup", "*.orig", "*.rej", "*~", ".*.sw[op]", "*.tmp", ".ds_store"}},
}

// fixtureFolders hold what tests read, which may be a file of any kind.
var fixtureFolders = []string{"testdata", "fixtures", "__fixtures__", "__snapshots__"}

// executableMagic begins ELF and Mach-O programs.
var executableMagic = []string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe"}

var goCoverage = lazy.Regexp(`^mode: (set|count|atomic)\n`)

// Sorter tells which of the files that a result has and its base lacks are leftovers.
type Sorter struct {
	base, result listed
	request      string
}

// NewSorter returns one for the change that a request led to.
func NewSorter(base, result fs.FS, request string) Sorter {
	return Sorter{listed{base, map[[2]string]bool{}}, listed{result, map[[2]string]bool{}}, request}
}

// Scratch says what kind of leftover a new file is, or returns "" if it belongs
// to the change. A file that looks like a leftover stays if it is a test's
// fixture, if the request names it, or if the base keeps others of its kind beside it.
func (s Sorter) Scratch(name string) string {
	base, result, request := s.base.FS, s.result.FS, s.request
	if slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(dir string) bool { return slices.Contains(fixtureFolders, dir) }) {
		return ""
	}
	// A program's name is often in the request, which does not ask for its binary.
	if what := byContent(result, name); what != "" {
		return what
	}
	if strings.Contains(request, path.Base(name)) {
		return ""
	}
	if strayLock(base, result, name, request) {
		return "made by an install"
	}
	for _, kind := range scratchNames {
		for _, pattern := range kind.patterns {
			if matches(pattern, name) && !s.base.hasSibling(name, pattern) {
				return kind.what
			}
		}
	}
	return ""
}

// Disposable is Scratch for a file that is not to be kept even until the change is sorted.
// It spares a lockfile, which later work may call for, and a file by which ToolFolder knows a folder.
func (s Sorter) Disposable(name string) string {
	for _, kind := range toolFolders {
		if kind.sign != "" && matches(path.Base(kind.sign), name) {
			return ""
		}
	}
	if lockfiles[path.Base(name)] != "" {
		return ""
	}
	return s.Scratch(name)
}

// byContent says what kind of leftover a file is, whatever its name.
func byContent(result fs.FS, name string) string {
	switch head := head(result, name, 16); {
	case isExecutable(name, head):
		return "a build product"
	case goCoverage().Match(head):
		return "a coverage report or profile"
	}
	return ""
}

func isExecutable(name string, head []byte) bool {
	return matches("*.exe", name) && bytes.HasPrefix(head, []byte("MZ")) ||
		slices.ContainsFunc(executableMagic, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) })
}

func matches(pattern, name string) bool {
	ok, _ := path.Match(pattern, strings.ToLower(path.Base(name))) // the patterns are ours, and valid
	return ok
}

// listed is a tree whose folders are searched once for each pattern, and not once for each of their files.
type listed struct {
	fs.FS
	found map[[2]string]bool // by folder and pattern
}

func (l listed) hasSibling(name, pattern string) bool {
	key := [2]string{path.Dir(name), pattern}
	found, known := l.found[key]
	if !known {
		entries, _ := fs.ReadDir(l.FS, path.Dir(name)) // a new folder has no siblings
		found = slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return matches(pattern, entry.Name()) })
		l.found[key] = found
	}
	return found
}

// head returns the first bytes of a file, or none if it is not one that can be read.
func head(fsys fs.FS, name string, size int64) []byte {
	file, err := fsys.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, size))
	return data
}
