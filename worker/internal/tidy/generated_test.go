package tidy

import (
	"strings"
	"testing"
	"testing/fstest"
)

// tree takes paths, each of which may have its content after an =.
func tree(files string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for file := range strings.FieldsSeq(files) {
		name, content, _ := strings.Cut(file, "=")
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return fsys
}

func TestFoldersThatToolsFill(t *testing.T) {
	for _, c := range []struct{ base, added, name, want string }{
		{"", "py/build/bdist.linux/a.py", "py/build/lib/a.py", "py/build"},
		{"", "", "build/release.py", ""},
		{"htmlcov/index.html", "", "htmlcov/more.html", ""},
		{"", "", "src/stats.egg-info/PKG-INFO", "src/stats.egg-info"},
		{"", "", "tests/fixtures/old.egg-info/PKG-INFO", ""},
		{"", "coverage/lcov.info", "coverage/lcov-report/index.html", "coverage"},
		{"", "", "coverage/parse.js", ""},
		{"", ".yarn/install-state.gz", ".yarn/unplugged/a/index.js", ".yarn/unplugged"},
		{"", ".yarn/install-state.gz", ".yarn/patches/a.patch", ""},
		{"", "", "cache/lru.py", ""},
	} {
		if got, _ := NewSorter(tree(c.base), tree(c.base+" "+c.added+" "+c.name), "").ToolFolder(c.name); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestANewLockfileStaysOnlyIfItIsWanted(t *testing.T) {
	for _, c := range []struct {
		why, base, result, name, request string
		stays                            bool
	}{
		{"an install wrote it", "py/pyproject.toml", "py/pyproject.toml", "py/uv.lock", "Fix the deadlock", false},
		{"the wrong manager wrote it", "package.json yarn.lock", "package.json yarn.lock", "package-lock.json", "", false},
		{"a new project", "", "Cargo.toml", "Cargo.lock", "", true},
		{"the manifest changed", "package.json=a", "package.json=b", "yarn.lock", "", true},
		{"it replaces another", "package.json yarn.lock", "package.json", "pnpm-lock.yaml", "", true},
		{"it was asked for", "Cargo.toml", "Cargo.toml", "Cargo.lock", "cargo generate-lockfile", true},
	} {
		if got := NewSorter(tree(c.base), tree(c.result+" "+c.name), c.request).Scratch(c.name); (got == "") != c.stays {
			t.Errorf("%s: got %q", c.why, got)
		}
	}
}
