package shortcut

import (
	"fmt"
	"path"
	"strings"

	"example.com/mm/internal/agent/elision"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
)

// markup matches the paths of files that are no source, and yet do something. Any other may well quote code in part.
const markup = `\.(ya?ml|toml|jsonc?|xml|ini|cfg|html?|s?css|less|vue|svelte|sql|proto|tf|gradle|kts|mk)$|(^|/)(Makefile|Dockerfile)$`

// droppedCode compares a new file with a deleted one of its name, or with the only one that was deleted.
func droppedCode(change ecosystem.Change, edits []edit) (remarks []ecosystem.Remark) {
	deleted, count := map[string][]byte{}, 0
	for _, e := range edits {
		if !change.Result.Has(e.path) {
			deleted[path.Base(e.path)], deleted[""], count = e.old, e.old, count+1
		}
	}
	for _, e := range edits {
		if known.LanguageOf(e.path).Extensions == nil && !matches(markup, e.path) {
			continue
		}
		if !change.Base.Has(e.path) {
			if e.old = deleted[path.Base(e.path)]; e.old == nil && count == 1 {
				e.old = deleted[""]
			}
		}
		if len(e.old) == 0 {
			continue
		}
		if line, found := elision.Find(withoutProse(string(e.old)), withoutProse(string(e.now))); found {
			detail := fmt.Sprintf("The line %q stands where code was removed.", line)
			remarks = append(remarks, ecosystem.Remark{Kind: ecosystem.CodeDropped, Subject: e.path, Detail: detail})
		}
	}
	return remarks
}

// withoutProse leaves out the lines in the middle of a comment, where an ellipsis belongs to a quotation,
// and the remarks after a whole statement, which are about that statement.
func withoutProse(text string) string {
	lines := strings.Split(text, "\n")
	sign := func(i int) string {
		if i < 0 || i >= len(lines) {
			return ""
		}
		line := strings.TrimSpace(lines[i])
		return line[:len(line)-len(strings.TrimLeft(line, "/#*"))]
	}
	var b strings.Builder
	for i, line := range lines {
		code, remark, _ := strings.Cut(line, "); //")
		if own := sign(i); own != "" && sign(i-1) == own && sign(i+1) == own && (sign(i-2) == own || sign(i+2) == own) {
			line = own
		} else if remark != "" && !strings.Contains(remark, "...") {
			line = code + ");"
		}
		b.WriteString(line + "\n")
	}
	return b.String()
}
