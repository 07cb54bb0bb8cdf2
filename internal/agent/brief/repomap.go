package brief

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/text/safetext"
)

// Map lists a tree. It names as many files as fit in detail bytes, and every
// folder in up to most bytes; past that, the deepest folders are counted.
func (c *Code) Map(detail, most int) string {
	if len(c.Paths) == 0 {
		return "The repository is empty."
	}
	folders := map[string][]string{}
	for _, name := range c.Paths {
		// What is in a folder of test data says little of the project.
		if before, _, ok := strings.Cut("/"+name, "/testdata/"); ok {
			name = strings.TrimPrefix(before+"/testdata/", "/")
		}
		dir, file := path.Split(safetext.Line(name, 300))
		folders[dir] = append(folders[dir], file)
	}
	if text := listFiles(folders, func(string) bool { return true }); len(text) <= detail {
		return "The repository's files:\n" + text
	}
	if text := listFiles(folders, func(name string) bool { return !IsGoTest(name) }); len(text) <= detail {
		return "The repository's files, less those of Go tests:\n" + text
	}
	root := &folder{}
	for dir := range folders {
		root.add(dir)
	}
	text := root.list(len(folders))
	for depth := 8; len(text) > most && depth > 0; depth-- {
		text = root.list(depth)
	}
	top := fmt.Sprintf("%d files", len(folders[""]))
	if names := strings.Join(folders[""], " "); len(names) <= max(detail-len(text), detail/3) {
		top = names
	}
	return strings.TrimSuffix("At the top of the repository: "+top+"\nIts folders: "+text, "\nIts folders: ")
}

func listFiles(folders map[string][]string, shown func(string) bool) string {
	var lines []string
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		names := strings.Join(slices.DeleteFunc(slices.Clone(folders[dir]), func(name string) bool { return name == "" || !shown(name) }), " ")
		if dir != "" && names != "" {
			dir += ": "
		}
		lines = append(lines, dir+names)
	}
	return strings.Join(lines, "\n")
}

type folder struct {
	children map[string]*folder
	// below counts the folders with files under this one.
	below int
}

func (f *folder) add(dir string) {
	for part := range strings.SplitSeq(dir, "/") {
		if part == "" {
			continue
		}
		f.below++
		if f.children == nil {
			f.children = map[string]*folder{}
		}
		if f.children[part] == nil {
			f.children[part] = &folder{}
		}
		f = f.children[part]
	}
}

// list writes the folders below as a shell's braces would, down to a depth.
func (f *folder) list(depth int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(f.children)) {
		switch child := f.children[name]; {
		case child.below == 0:
		case depth <= 1:
			name += fmt.Sprintf("/(%d more)", child.below)
		case len(child.children) == 1:
			name += "/" + child.list(depth-1)
		default:
			name += "/{" + child.list(depth-1) + "}"
		}
		parts = append(parts, name)
	}
	return strings.Join(parts, ",")
}
