package shortcut

import (
	"fmt"
	"path"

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
		if line, found := elision.Find(string(e.old), string(e.now)); found {
			detail := fmt.Sprintf("The line %q stands where code was removed.", line)
			remarks = append(remarks, ecosystem.Remark{Kind: ecosystem.CodeDropped, Subject: e.path, Detail: detail})
		}
	}
	return remarks
}
