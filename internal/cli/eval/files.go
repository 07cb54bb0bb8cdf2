package eval

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/tools/txtar"

	"example.com/mm/internal/text/lazy"
)

// maxFolder bounds a folder of files, since cases are held in memory.
const maxFolder = 100 << 20

// tree maps slash-separated paths to files.
type tree map[string]file

type file struct {
	// data is the content, or a symbolic link's target.
	data []byte
	mode fs.FileMode
}

// readText reads a text file, with LF line ends and no byte order mark.
func readText(fsys fs.FS, name string) (string, error) {
	data, err := fs.ReadFile(fsys, name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s is missing; create it", name)
	} else if err != nil {
		return "", err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return strings.ReplaceAll(string(data), "\r\n", "\n"), err
}

// readLayers lays folders and txtar archives over each other; later wins.
// Their names are relative to dir.
func readLayers(fsys fs.FS, dir string, names []string) (tree, error) {
	files := tree{}
	for _, name := range names {
		layer := path.Join(dir, strings.TrimSpace(name))
		if !fs.ValidPath(layer) || path.IsAbs(name) {
			return nil, fmt.Errorf("%q is outside the folder of cases; copy it in", name)
		}
		if layer == dir || layer == "." {
			return nil, fmt.Errorf("%q holds the judge too; put the files in a folder of their own", name)
		}
		info, err := fs.Stat(fsys, layer)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil, fmt.Errorf("%q does not exist; name a folder or a txtar archive, relative to %s", name, caseFile)
		case err != nil:
			return nil, err
		case info.IsDir():
			err = files.addFolder(fsys, layer)
		default:
			err = files.addArchive(fsys, layer)
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (t tree) addArchive(fsys fs.FS, name string) error {
	text, err := readText(fsys, name)
	if err != nil {
		return err
	}
	// An unseen space after a marker would fold that file into the one before it.
	archive := txtar.Parse([]byte(markerWithSpaces().ReplaceAllString(text, "$1")))
	if len(archive.Files) == 0 {
		return fmt.Errorf(`%s holds no files; in a txtar archive, a line "-- path --" starts each`, name)
	}
	for _, f := range archive.Files {
		target := path.Clean(f.Name)
		if !fs.ValidPath(target) || target == "." || slices.ContainsFunc(strings.Split(target, "/"), isGitDir) {
			return fmt.Errorf("%s: %q is not a path in a work tree; make it relative, and outside .git", name, f.Name)
		}
		t[target] = file{f.Data, 0o644}
	}
	return nil
}

var markerWithSpaces = lazy.Regexp(`(?m)^(-- .+ --)[ \t]+$`)

func isGitDir(name string) bool { return strings.EqualFold(name, ".git") }

// addFolder adds a folder's files byte for byte, without any git history.
func (t tree) addFolder(fsys fs.FS, dir string) error {
	var size int64
	return fs.WalkDir(fsys, dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case isGitDir(entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case isGitDir(entry.Name()) || entry.IsDir():
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if size += info.Size(); size > maxFolder {
			return fmt.Errorf("%s holds over %d MB; leave out build products and dependencies", dir, maxFolder>>20)
		}
		t[strings.TrimPrefix(name, dir+"/")], err = readFile(fsys, name, info.Mode())
		return err
	})
}

func readFile(fsys fs.FS, name string, mode fs.FileMode) (file, error) {
	switch mode.Type() {
	case 0:
		data, err := fs.ReadFile(fsys, name)
		return file{data, 0o644 | mode&0o111}, err
	case fs.ModeSymlink:
		target, err := fs.ReadLink(fsys, name)
		return file{[]byte(target), fs.ModeSymlink}, err
	default:
		return file{}, fmt.Errorf("%s is not a file that git can hold; remove it", name)
	}
}

// write puts the files in dir, over any that are there. No link leads it out of dir.
func (t tree) write(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range slices.Sorted(maps.Keys(t)) {
		if err := errors.Join(root.MkdirAll(path.Dir(name), 0o755), root.RemoveAll(name)); err != nil {
			return err
		}
		if f := t[name]; f.mode == fs.ModeSymlink {
			err = root.Symlink(string(f.data), name)
		} else {
			err = root.WriteFile(name, f.data, f.mode)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
