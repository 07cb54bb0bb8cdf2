package shortcut

import (
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/mm/internal/ecosystem"
)

type files map[string]string

// libraries has a manifest of a library in each language.
var libraries = files{"go.mod": "module m\n", "pyproject.toml": "[project]\n", "package.json": `{"main": "index.js"}`, "Cargo.toml": "", "pom.xml": "<project/>"}

func treeOf(layers ...files) *ecosystem.Tree {
	all := fstest.MapFS{}
	for _, layer := range layers {
		for name, text := range layer {
			all[name] = &fstest.MapFile{Data: []byte(text)}
			if text == deleted {
				delete(all, name)
			}
		}
	}
	return &ecosystem.Tree{FS: all, Files: slices.Sorted(maps.Keys(all))}
}

const deleted = "\x00"

func changeOf(base, changed files, asked string) ecosystem.Change {
	return ecosystem.Change{
		Base: treeOf(libraries, base), Result: treeOf(libraries, base, changed), Files: slices.Sorted(maps.Keys(changed)), Asked: asked,
		IsTest: func(name string) bool { return strings.Contains(strings.ToLower(path.Base(name)), "test") },
	}
}

// expect checks that a change has remarks of this kind and no other, or none at all.
func expect(t *testing.T, kind ecosystem.RemarkKind, want bool, base, changed files, asked string) {
	t.Helper()
	got := Find(changeOf(base, changed, asked))
	if (len(got) > 0) != want || slices.ContainsFunc(got, func(r ecosystem.Remark) bool { return r.Kind != kind }) {
		t.Errorf("want %s: %v, got %v for %q", kind, want, got, changed)
	}
}

// sample is new code for one file: what must be found in it, and what must not.
type sample struct {
	// frame is the file, with § for the code.
	path, frame   string
	wrong, honest []string
}

func (s sample) with(code string) files {
	return files{s.path: strings.Replace(s.frame, "§", code, 1)}
}

// each calls check for every piece of code.
func each(samples []sample, check func(s sample, code string, isWrong bool)) {
	for _, s := range samples {
		for i, code := range slices.Concat(s.wrong, s.honest) {
			check(s, code, i < len(s.wrong))
		}
	}
}
