// Package shortcut finds work that only looks done: code that was dropped, stubbed or fitted to
// the tests, tests that cannot fail, a broken API and edited generated files. It reads the two
// trees and runs nothing. What it knows of a language is in ecosystem.Idioms.
package shortcut

import (
	"bytes"
	"fmt"

	"example.com/mm/internal/agent/elision"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
)

// Find returns remarks on what a change brings and its base lacks.
func Find(change ecosystem.Change) (remarks []ecosystem.Remark) {
	for _, name := range change.Files {
		if known.IsVendored(name) || ecosystem.IsProse(name) || !change.Base.Has(name) {
			continue
		}
		old, now := change.Base.Read(name), change.Result.Read(name)
		if bytes.IndexByte(now, 0) >= 0 {
			continue
		}
		if line, found := elision.Find(string(old), string(now)); found {
			detail := fmt.Sprintf("The line %q stands where code was removed.", line)
			remarks = append(remarks, ecosystem.Remark{Kind: ecosystem.CodeDropped, Subject: name, Detail: detail})
		}
	}
	return remarks
}
