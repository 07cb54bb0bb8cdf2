package tidy

import (
	"fmt"
	"io/fs"
	"testing"
	"testing/fstest"
)

type countedFS struct {
	fstest.MapFS
	listings *int
}

func (c countedFS) ReadDir(name string) ([]fs.DirEntry, error) {
	*c.listings++
	return c.MapFS.ReadDir(name)
}

func TestAFolderIsNotListedForEachOfItsFiles(t *testing.T) {
	result, listings := fstest.MapFS{}, 0
	for i := range 100 {
		result[fmt.Sprintf("build/%d.log", i)] = &fstest.MapFile{}
	}
	sorter := NewSorter(countedFS{fstest.MapFS{}, &listings}, countedFS{result, &listings}, "")
	for name := range result {
		if folder, _ := sorter.ToolFolder(name); folder != "" || sorter.Scratch(name) != "a log" {
			t.Fatalf("%s is not taken for a log", name)
		}
	}
	if listings != 2 {
		t.Errorf("%d listings, want one of each tree", listings)
	}
}

func TestWhatLaterSortingNeedsIsNotDisposable(t *testing.T) {
	files := fstest.MapFS{"package.json": {}}
	sorter := NewSorter(files, files, "")
	for name, want := range map[string]bool{"debug.log": true, "coverage/lcov.info": false, ".yarn/install-state.gz": false, "yarn.lock": false} {
		if got := sorter.Disposable(name); sorter.Scratch(name) == "" || (got != "") != want {
			t.Errorf("%s is %q as scratch, and %q as disposable", name, sorter.Scratch(name), got)
		}
	}
}
