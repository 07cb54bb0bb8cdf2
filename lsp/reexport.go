package lsp

import (
	"context"
	"slices"
)

// throughExports carries a rename past each `export { new as old }` at which a
// TypeScript server stops it, by renaming the exported name too. The server has
// one setting for that alias and for { old: new }, which a correct rename needs.
func (t target) throughExports(ctx context.Context, operations []operation, newName string) ([]operation, error) {
	alias := newName + " as " + t.word()
	var followed []location
	for {
		i, j := findEdit(operations, alias)
		if i < 0 {
			return operations, nil
		}
		at := location{operations[i].TextDocument.URI, operations[i].Edits[j].Range}
		name, outside := t.conn.name(at.URI)
		if outside != nil {
			return operations, nil // applying them fails, and says why
		}
		operations[i].Edits[j].NewText = newName
		if slices.Contains(followed, at) {
			continue
		}
		followed = append(followed, at)
		more, err := target{conn: t.conn, name: name, at: at.Range.Start}.renameOperations(ctx, newName)
		if err != nil {
			return nil, err
		}
		operations = merged(operations, more)
	}
}

// findEdit returns the indexes of an operation and of its edit that writes text, or -1.
func findEdit(operations []operation, text string) (int, int) {
	for i, op := range operations {
		if j := slices.IndexFunc(op.Edits, func(e textEdit) bool { return e.NewText == text }); j >= 0 {
			return i, j
		}
	}
	return -1, -1
}

// merged adds the edits of places that have none yet. All count positions in the
// unchanged text, so those of one file must be in one operation.
func merged(operations, more []operation) []operation {
	for _, op := range more {
		i := slices.IndexFunc(operations, func(o operation) bool { return o.Kind == "" && o.TextDocument == op.TextDocument })
		if i < 0 {
			operations = append(operations, op)
			continue
		}
		for _, edit := range op.Edits {
			if !slices.ContainsFunc(operations[i].Edits, func(e textEdit) bool { return e.Range == edit.Range }) {
				operations[i].Edits = append(operations[i].Edits, edit)
			}
		}
	}
	return operations
}
