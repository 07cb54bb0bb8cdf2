package gitops

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// FS returns a tree's files as git stores them. Links are followed within the
// tree, a submodule is an empty folder, and an LFS file is its pointer.
func (r *Repo) FS(tree string) (fs.FS, error) {
	if err := checkHashes(tree); err != nil {
		return nil, err
	}
	if _, err := r.objects.children(treeEntry(tree)); err != nil {
		return nil, err
	}
	return treeFS{r.objects, treeEntry(tree)}, nil
}

type treeFS struct {
	objects *objects
	root    entry
}

const maxLinks = 40

// find resolves a name, following a link at its end only if asked to.
func (t treeFS) find(op, name string, follow bool) (fileInfo, error) {
	if !validPath(name) {
		return fileInfo{}, &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	e, err := t.walk(strings.Split(name, "/"), follow)
	if err != nil {
		return fileInfo{}, &fs.PathError{Op: op, Path: name, Err: err}
	}
	return fileInfo{t.objects, path.Base(name), e}, nil
}

func (t treeFS) walk(parts []string, follow bool) (entry, error) {
	trail := []entry{t.root}
	for links := 0; len(parts) > 0; {
		part := parts[0]
		parts = parts[1:]
		if part == "." || part == "" {
			continue
		}
		if part == ".." && len(trail) > 1 {
			trail = trail[:len(trail)-1]
			continue
		}
		children, err := t.objects.children(trail[len(trail)-1])
		if err != nil {
			return entry{}, err
		}
		e, ok := children[part]
		if !ok {
			return entry{}, fs.ErrNotExist
		}
		if e.mode != filemode.Symlink || !follow && len(parts) == 0 {
			trail = append(trail, e)
			continue
		}
		target, err := t.objects.blob(e.hash)
		if err != nil {
			return entry{}, err
		}
		if links++; links > maxLinks || path.IsAbs(string(target)) {
			return entry{}, fs.ErrNotExist
		}
		parts = append(strings.Split(string(target), "/"), parts...)
	}
	return trail[len(trail)-1], nil
}

func (t treeFS) Stat(name string) (fs.FileInfo, error)  { return t.find("stat", name, true) }
func (t treeFS) Lstat(name string) (fs.FileInfo, error) { return t.find("lstat", name, false) }

func (t treeFS) ReadLink(name string) (string, error) {
	info, err := t.find("readlink", name, false)
	if err != nil {
		return "", err
	}
	if info.entry.mode != filemode.Symlink {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	target, err := t.objects.blob(info.entry.hash)
	return string(target), err
}

func (t treeFS) Open(name string) (fs.File, error) {
	info, err := t.find("open", name, true)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		data, all, err := t.objects.blobStart(info.entry.hash, fileStart)
		return &openFile{info, data, all}, err
	}
	children, err := t.objects.children(info.entry)
	dir := &openDir{info: info}
	for _, child := range slices.Sorted(maps.Keys(children)) {
		dir.unread = append(dir.unread, fs.FileInfoToDirEntry(fileInfo{t.objects, child, children[child]}))
	}
	return dir, err
}

type fileInfo struct {
	objects *objects
	name    string
	entry   entry
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Mode() fs.FileMode  { return i.entry.fileMode() }
func (i fileInfo) ModTime() time.Time { return time.Time{} }
func (i fileInfo) IsDir() bool        { return i.Mode().IsDir() }
func (i fileInfo) Sys() any           { return nil }

// Size is read on demand, so that listing a folder reads no file. A blob that
// cannot be read fails when it is opened.
func (i fileInfo) Size() int64 {
	size, _ := i.objects.size(i.entry)
	return size
}

// fileStart is how much of a file is read when it is opened. Most readers of a larger one want only its start.
const fileStart = 2 << 20

type openFile struct {
	info   fileInfo
	unread []byte
	// all is set once unread goes to the file's end.
	all bool
}

func (f *openFile) Read(p []byte) (int, error) {
	if len(f.unread) == 0 && !f.all {
		data, err := f.info.objects.blob(f.info.entry.hash)
		if err != nil {
			return 0, err
		}
		f.unread, f.all = data[fileStart:], true
	}
	if len(f.unread) == 0 {
		return 0, io.EOF
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func (f *openFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *openFile) Close() error               { return nil }

type openDir struct {
	info   fileInfo
	unread []fs.DirEntry
}

func (d *openDir) Stat() (fs.FileInfo, error) { return d.info, nil }
func (d *openDir) Close() error               { return nil }

func (d *openDir) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.info.name, Err: errors.New("is a directory")}
}

func (d *openDir) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.unread) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.unread) {
		n = len(d.unread)
	}
	entries := d.unread[:n:n]
	d.unread = d.unread[n:]
	return entries, nil
}
