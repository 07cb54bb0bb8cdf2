package brief

import (
	"slices"
	"strings"

	"example.com/mm/internal/gate"
)

// PartFiles returns the text files of the job's part: itself, or the source files in it. Those that hold a name of the request's come first.
func (b *Brief) PartFiles() []*File {
	if b.Part == "" {
		return nil
	} else if file := b.Code.File(b.Part); file != nil {
		return []*File{file}
	}
	inside := func(name string) bool {
		return strings.HasPrefix(name, b.Part+"/") || b.Part == "." && !strings.Contains(name, "/")
	}
	paths := slices.DeleteFunc(slices.Clone(b.Code.Paths), func(name string) bool { return !inside(name) || !gate.IsSource(name) })
	var named, others []*File
	names := IntentOf(b.Request).Names()
	for _, name := range paths[:min(len(paths), maxPartFiles)] {
		switch file := b.Code.File(name); {
		case file == nil:
		case slices.ContainsFunc(names, func(name string) bool { return strings.Contains(file.Text, name) }):
			named = append(named, file)
		default:
			others = append(others, file)
		}
	}
	return append(named, others...)
}

// maxPartFiles bounds how many of a folder's files are read.
const maxPartFiles = 200

// inPart reports whether a file belongs to the job's part. With no part, all do.
func (b *Brief) inPart(name string) bool {
	return b.Part == "" || b.Part == "." || name == b.Part || strings.HasPrefix(name, b.Part+"/")
}
