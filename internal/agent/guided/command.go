package guided

import (
	"slices"
	"strings"
	"unicode"

	"example.com/mm/internal/agent/brief"
	"example.com/mm/internal/gate"
)

// followsCommand reports whether what a command broke can be fixed in the suspects. Tests that
// it left behind must follow it instead: code that it changed could only pass them by being undone.
func (r *repair) followsCommand(b *brief.Brief) bool {
	changed := func(s brief.Suspect) bool {
		old := r.base.File(s.File.Path)
		return old != nil && old.Text != s.File.Text
	}
	return slices.ContainsFunc(r.Failures, func(f gate.Failure) bool {
		if at, ok := b.Code.ErrorAt(f); ok {
			return b.Code.Product(at.File.Path)
		}
		return f.Build || !slices.ContainsFunc(b.Suspects, changed)
	})
}

// undoes reports whether a draft brings back a line that was taken out since the base.
func (d *draft) undoes(base *brief.Code) bool {
	for name, file := range d.files {
		first, before := linesOf(base.File(name)), linesOf(d.code.File(name))
		for line, n := range linesOf(file) {
			if first[line] > before[line] && n > before[line] {
				return true
			}
		}
	}
	return false
}

// linesOf counts the lines of a file that hold a word, whatever their layout and, in Go, their comments.
func linesOf(file *brief.File) map[string]int {
	counts := map[string]int{}
	if file == nil {
		return counts
	}
	for line := range strings.Lines(file.Text) {
		if file.Syntax != nil {
			line = tokensOf(line)
		}
		if strings.ContainsFunc(line, unicode.IsLetter) {
			counts[strings.Join(strings.Fields(line), "")]++
		}
	}
	return counts
}
