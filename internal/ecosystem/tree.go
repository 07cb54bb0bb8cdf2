package ecosystem

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// Tree is the files of a commit, or of a change to one.
type Tree struct {
	FS    fs.FS
	Files []string // sorted
}

// ListTree lists the files.
func ListTree(files fs.FS) (*Tree, error) {
	t := &Tree{FS: files}
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			t.Files = append(t.Files, name)
		} else if err != nil && !fs.ValidPath(name) {
			return nil // a name that is not UTF-8 holds no project
		}
		return err
	})
	slices.Sort(t.Files)
	return t, err
}

// Confined is the files of a folder on this machine. A link that leads out of it is not followed.
type Confined string

// Open implements fs.FS.
func (dir Confined) Open(name string) (fs.File, error) { return os.OpenInRoot(string(dir), name) }

// Ignored reports whether a path is left out of the search for projects: it is hidden, test data or a dependency's.
func Ignored(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part == "testdata" || part == "vendor" || part == "node_modules" || strings.HasPrefix(part, ".") || strings.HasPrefix(part, "_")
	})
}

// Within reports whether a file lies in a folder, at any depth.
func Within(dir, name string) bool { return dir == "." || strings.HasPrefix(name, dir+"/") }

// Above returns the folders above a path of a tree, nearest first. The root has none.
func Above(name string) (dirs []string) {
	for name != path.Dir(name) {
		name = path.Dir(name)
		dirs = append(dirs, name)
	}
	return dirs
}

// Named returns the paths of the files with this name, at any depth, that are not Ignored.
func (t *Tree) Named(name string) (paths []string) {
	for _, file := range t.Files {
		if path.Base(file) == name && !Ignored(file) {
			paths = append(paths, file)
		}
	}
	return paths
}

// Nearest returns the path of the file with one of these names that lies in the deepest folder above a file, or "".
func (t *Tree) Nearest(file string, names ...string) string {
	for _, dir := range Above(file) {
		for _, name := range names {
			if found := path.Join(dir, name); t.Has(found) {
				return found
			}
		}
	}
	return ""
}

// Dependencies maps each library that the manifests of this name list to the last one that does.
func (t *Tree) Dependencies(name string, list func(manifest string) []string) map[string]string {
	found := map[string]string{}
	for _, manifest := range t.Named(name) {
		for _, library := range list(manifest) {
			found[library] = manifest
		}
	}
	return found
}

// Has reports whether there is such a file.
func (t *Tree) Has(name string) bool {
	_, ok := slices.BinarySearch(t.Files, name)
	return ok
}

// Holds reports whether there is such a folder.
func (t *Tree) Holds(dir string) bool {
	_, err := fs.Stat(t.FS, dir)
	return err == nil
}

// Read returns a file's content without a byte order mark, or nil if it has none to give.
func (t *Tree) Read(name string) []byte {
	text, _ := fs.ReadFile(t.FS, name)
	return bytes.TrimPrefix(text, []byte("\ufeff"))
}
