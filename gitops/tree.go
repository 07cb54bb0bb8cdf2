package gitops

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"example.com/mm/internal/text/phrase"
)

// entry is what a tree has under a name. The zero entry is nothing.
type entry struct {
	mode filemode.FileMode
	hash plumbing.Hash
}

func treeEntry(hash string) entry { return entry{filemode.Dir, plumbing.NewHash(hash)} }

func (e entry) exists() bool      { return e.mode != filemode.Empty }
func (e entry) isDir() bool       { return e.mode == filemode.Dir }
func (e entry) isBlob() bool      { return e.mode.IsFile() }
func (e entry) isSubmodule() bool { return e.mode == filemode.Submodule }

// leaf is the entry unless it is a folder.
func (e entry) leaf() entry {
	if e.isDir() {
		return entry{}
	}
	return e
}

func (e entry) fileMode() fs.FileMode {
	switch e.mode {
	case filemode.Dir, filemode.Submodule:
		return fs.ModeDir | 0o755
	case filemode.Symlink:
		return fs.ModeSymlink | 0o777
	case filemode.Executable:
		return 0o755
	}
	return 0o644
}

// lookup returns what the tree has at a path, following no links.
func (o *objects) lookup(tree, name string) (entry, error) {
	e := treeEntry(tree)
	for part := range strings.SplitSeq(name, "/") {
		children, err := o.children(e)
		if err != nil {
			return entry{}, err
		}
		e = children[part]
	}
	return e, nil
}

// has reports whether the tree is known to have the path.
func (o *objects) has(tree, name string) bool {
	e, _ := o.lookup(tree, name)
	return e.exists()
}

// delta is a file, link or submodule that differs between two trees.
type delta struct {
	path     string
	from, to entry
}

// These bound a comparison: a few small trees that name each other many times
// over can stand for billions of files.
const (
	maxPaths = 200_000
	maxDepth = 512
)

// diff returns what differs between two trees, reading only the folders that do.
func (o *objects) diff(from, to string) ([]delta, error) {
	var deltas []delta
	visited := 0
	var walk func(name string, depth int, from, to entry) error
	walk = func(name string, depth int, from, to entry) error {
		if from == to {
			return nil
		}
		if visited++; visited > maxPaths || depth > maxDepth {
			return fail(ErrTooLarge, "the change has over %d paths, or folders over %d deep: ignore or remove generated files", maxPaths, maxDepth)
		}
		if from.leaf() != to.leaf() {
			deltas = append(deltas, delta{name, from.leaf(), to.leaf()})
		}
		before, err := o.children(from)
		if err != nil {
			return err
		}
		after, err := o.children(to)
		if err != nil {
			return err
		}
		for _, child := range differing(before, after) {
			if err := walk(path.Join(name, child), depth+1, before[child], after[child]); err != nil {
				return err
			}
		}
		return nil
	}
	err := walk("", 0, treeEntry(from), treeEntry(to))
	return deltas, err
}

// differing returns, in order, the names under which two folders have different things.
func differing(before, after map[string]entry) (names []string) {
	for name, e := range before {
		if after[name] != e {
			names = append(names, name)
		}
	}
	for name := range after {
		if _, was := before[name]; !was {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func pathsOf(deltas []delta) []string {
	return phrase.Each(deltas, func(d delta) string { return d.path })
}

// Graft returns the tree onto with these files or folders as they are in the
// tree from. Those that from lacks are removed.
func (r *Repo) Graft(onto, from string, paths []string) (string, error) {
	if err := checkHashes(onto, from); err != nil || len(paths) == 0 {
		return onto, err
	}
	var names []string
	for _, name := range paths {
		name = strings.TrimSuffix(name, "/")
		if err := checkPath(name); err != nil {
			return "", err
		}
		names = append(names, name)
	}
	root, err := r.objects.graft(treeEntry(onto), treeEntry(from), names)
	if err == nil && !root.exists() {
		root, err = r.objects.putTree(nil)
	}
	return root.hash.String(), err
}

// With returns a tree that has these files too, in place of any that it had under their names.
// A file that was executable stays so.
func (r *Repo) With(tree string, files map[string][]byte) (string, error) {
	if err := checkHashes(tree); err != nil {
		return "", err
	}
	root := treeEntry(tree)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := checkPath(name); err != nil {
			return "", err
		}
		file, err := r.objects.lookup(tree, name)
		if err != nil {
			return "", err
		}
		if file.mode != filemode.Executable {
			file.mode = filemode.Regular
		}
		if file.hash, err = r.objects.put(plumbing.BlobObject, files[name]); err != nil {
			return "", err
		}
		for _, part := range slices.Backward(strings.Split(name, "/")) {
			if file, err = r.objects.putTree(map[string]entry{part: file}); err != nil {
				return "", err
			}
		}
		if root, err = r.objects.graft(root, file, []string{name}); err != nil {
			return "", err
		}
	}
	return root.hash.String(), nil
}

func (o *objects) graft(onto, from entry, paths []string) (entry, error) {
	if onto == from || slices.Contains(paths, "") {
		return from, nil
	}
	old, err := o.children(onto)
	if err != nil {
		return entry{}, err
	}
	children := make(map[string]entry, len(old))
	maps.Copy(children, old)
	source, err := o.children(from)
	if err != nil {
		return entry{}, err
	}
	for name, below := range byFirstPart(paths) {
		if children[name], err = o.graft(children[name], source[name], below); err != nil {
			return entry{}, err
		}
		if !children[name].exists() {
			delete(children, name)
		}
	}
	if len(children) == 0 {
		// Git keeps no empty folders, and a file in the folder's place stays.
		return onto.leaf(), nil
	}
	return o.putTree(children)
}

// byFirstPart groups what follows each first part of the paths; "" is that part itself.
func byFirstPart(paths []string) map[string][]string {
	groups := map[string][]string{}
	for _, name := range paths {
		first, rest, _ := strings.Cut(name, "/")
		groups[first] = append(groups[first], rest)
	}
	return groups
}

// validPath is fs.ValidPath for git's names, which need not be UTF-8.
func validPath(name string) bool { return fs.ValidPath(strings.ToValidUTF8(name, "_")) }

func checkPath(name string) error {
	if !validPath(name) || name == "." || strings.Contains(name, "\x00") || strings.Contains(strings.ToLower("/"+name+"/"), "/.git/") {
		return fmt.Errorf("%q is not a path in a repository", name)
	}
	return nil
}
