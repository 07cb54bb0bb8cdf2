// Package tidy does to a change what a careful person does before committing:
// it tells scratch files from work, and formats Go code.
package tidy

import (
	"bytes"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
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

var goCoverage = regexp.MustCompile(`^mode: (set|count|atomic)\n`)

// Scratch says what kind of leftover a file is that result has and base lacks,
// or returns "" if it belongs to the change. A file that looks like a leftover
// stays if it is a test's fixture, if the request names it, or if the base
// keeps others of its kind beside it.
func Scratch(base, result fs.FS, name, request string) string {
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
			if matches(pattern, name) && !hasSibling(base, name, pattern) {
				return kind.what
			}
		}
	}
	return ""
}

// byContent says what kind of leftover a file is, whatever its name.
func byContent(result fs.FS, name string) string {
	switch head := head(result, name, 16); {
	case isExecutable(name, head):
		return "a build product"
	case goCoverage.Match(head):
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

func hasSibling(base fs.FS, name, pattern string) bool {
	entries, _ := fs.ReadDir(base, path.Dir(name)) // a new folder has no siblings
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return matches(pattern, entry.Name()) })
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
