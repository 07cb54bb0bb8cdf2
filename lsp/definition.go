package lsp

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// The declarations of one result share these bounds.
const (
	maxDeclarationLines = 100
	maxDeclarationBytes = 6000
)

func (q *query) definition(ctx context.Context, t target) (string, error) {
	found, err := t.definitions(ctx)
	if err != nil {
		return "", err
	}
	if len(found) == 0 {
		found = []location{{t.conn.uri(t.name), span{Start: t.at}}}
	}
	sortPlaces(found)
	parts := make([]string, len(found))
	for i, at := range found {
		if parts[i], err = q.declaration(ctx, t.conn, at, len(found)); err != nil {
			return "", err
		}
	}
	return strings.Join(slices.Compact(parts), "\n"), nil
}

// declaration shows all of what is declared at a place, as one of so many. Its
// lines are as in the file, so that an edit can quote them.
func (q *query) declaration(ctx context.Context, c *conn, at location, among int) (string, error) {
	name, outside := c.name(at.URI)
	if outside != nil {
		return q.describe(at), nil
	}
	if err := c.show(ctx, name); err != nil {
		return "", err
	}
	symbols, err := c.outline(ctx, name)
	if err != nil && !isRefusal(err) {
		return "", err
	}
	whole, _ := extentAt(symbols, at.Range.Start)
	text := q.source(name)
	first, last := whole.Start.Line, min(whole.End.Line, len(text.lines)-1)
	if whole.End.Character == 0 {
		last--
	}
	if last <= first {
		return q.describe(at), nil
	}
	lines := []string{text.line(first)}
	for n, size := first+1, len(lines[0]); n <= last; n++ {
		if size += len(text.line(n)) + 1; size > maxDeclarationBytes/among || len(lines) >= maxDeclarationLines/among {
			q.note(`the declaration goes on; to read on: read_file {"path":%q,"start":%d,"end":%d}`, name, n+1, last+1)
			break
		}
		lines = append(lines, text.line(n))
	}
	return fmt.Sprintf("%s:%d-%d:\n%s", name, first+1, first+len(lines), strings.Join(lines, "\n")), nil
}

// extentAt returns the range of the symbol whose name is at a position. No outline has a local variable.
func extentAt(symbols []symbol, at position) (span, bool) {
	for _, s := range symbols {
		if inner, ok := extentAt(s.Children, at); ok {
			return inner, true
		}
		switch name := s.SelectionRange; {
		case name == nil && s.start().Line == at.Line:
			// A flat symbol does not say where its name is.
			return s.Location.Range, true
		case name != nil && name.Start.Line == at.Line && name.Start.Character <= at.Character && at.Character <= name.End.Character:
			return s.Range, true
		}
	}
	return span{}, false
}
