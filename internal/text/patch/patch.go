// Package patch reads a patch as git writes it, line by line. It takes any text, and a
// file's own cannot pass for a header, since each of its lines is behind a sign.
package patch

import (
	"iter"
	"strconv"
	"strings"

	"example.com/mm/internal/text/lazy"
)

// Kind says what a Line is.
type Kind string

// The kinds of line. The dashboard's API shows these names.
const (
	// File begins a file's part. Its Text is the name that the file has after the change.
	File Kind = "file"
	// Note is any other line that is not of a file's content, such as one that gives a mode.
	Note Kind = "note"
	// Hunk is a hunk's header.
	Hunk    Kind = "hunk"
	Added   Kind = "added"
	Deleted Kind = "deleted"
	Context Kind = "context"
)

// Line is a line of a patch, without its sign and its end.
type Line struct {
	Kind Kind   `json:"kind"`
	Text string `json:"text"`
	// Old and New are the line's numbers, on the sides that have it.
	Old int `json:"old,omitempty"`
	New int `json:"new,omitempty"`
}

// RenamedFrom returns a file's old name, if this is the line that gives it.
func (l Line) RenamedFrom() (name string, ok bool) {
	name, ok = strings.CutPrefix(l.Text, "rename from ")
	return unquote(name), ok && l.Kind == Note
}

var (
	hunkHeader = lazy.Regexp(`^@@ -(\d+)(?:,\d+)? \+(\d+)`)
	// repeated starts a line that tells no more than the File line, or only hashes.
	repeated = lazy.Regexp(`^(index|---|\+\+\+|rename to) `)
)

// Lines returns the lines of a patch. A binary file's data is one Note.
func Lines(patch string) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		var (
			before, after  int // the next line's numbers
			inHunk, binary bool
		)
		for rest := patch; rest != ""; {
			var text string
			text, rest, _ = strings.Cut(rest, "\n")
			line := Line{Kind: Note, Text: text}
			switch {
			case strings.HasPrefix(text, fileHeader):
				line = Line{Kind: File, Text: fileName(text, rest)}
				inHunk, binary = false, false
			case binary, text == "":
				continue
			case inHunk && text[0] == '+':
				line = Line{Kind: Added, Text: text[1:], New: after}
				after++
			case inHunk && text[0] == '-':
				line = Line{Kind: Deleted, Text: text[1:], Old: before}
				before++
			case inHunk && text[0] == ' ':
				line = Line{Kind: Context, Text: text[1:], Old: before, New: after}
				before, after = before+1, after+1
			case hunkHeader().MatchString(text):
				numbers := hunkHeader().FindStringSubmatch(text)
				before, _ = strconv.Atoi(numbers[1]) // they are digits
				after, _ = strconv.Atoi(numbers[2])
				line.Kind, inHunk = Hunk, true
			case text == "GIT binary patch":
				line.Text, binary = "binary file", true
			case repeated().MatchString(text):
				continue
			}
			if !yield(line) {
				return
			}
		}
	}
}

const fileHeader = "diff --git "

// fileName returns the name that a file has after the change, given its header and the text that follows.
func fileName(header, rest string) string {
	// A rename is told within the next five lines: two of modes, the similarity, from and to.
	for range 5 {
		var line string
		if line, rest, _ = strings.Cut(rest, "\n"); strings.HasPrefix(line, fileHeader) {
			break
		}
		if name, ok := strings.CutPrefix(line, "rename to "); ok {
			return unquote(name)
		}
	}
	// Otherwise the header has the same name twice, which may hold spaces.
	both := header[len(fileHeader):]
	return strings.TrimPrefix(unquote(strings.TrimPrefix(both[len(both)/2:], " ")), "b/")
}

// unquote undoes git's quoting of a name, whose escapes are all Go's too.
func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}
