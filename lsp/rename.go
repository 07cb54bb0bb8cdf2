package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const maxMentions = 15

func (q *query) rename(ctx context.Context, t target) (string, error) {
	q.word = t.word()
	if q.word == q.NewName {
		return "", fmt.Errorf("the symbol is already named %s", q.word)
	}
	operations, err := q.planRename(ctx, t)
	if err == nil {
		err = q.client.dir.approve(ctx, operations)
	}
	if err != nil {
		return "", fmt.Errorf("nothing was renamed: %w", err)
	}
	summary, err := q.client.dir.apply(operations)
	if err != nil {
		return "", err
	}
	result := fmt.Sprintf("Renamed %s to %s.\n%s", q.word, q.NewName, strings.Join(summary, "\n"))
	if left := q.mentions(); len(left) > 0 {
		result += fmt.Sprintf("\nThe word %s is still in these lines. Check them: they may be uses that the server missed, "+
			"or only comments, keys and other symbols.\n%s", q.word, strings.Join(left, "\n"))
	}
	return result, nil
}

func (q *query) planRename(ctx context.Context, t target) ([]operation, error) {
	// The definition of the variable in `const { total } = x` is x's key, but a request for that line means the variable.
	if use := t.use; use != nil && use.name == q.file && use.at.Line == q.Line-1 && (use.name != t.name || use.at != t.at) {
		operations, err := use.renameOperations(ctx, q.NewName)
		if i, _ := findEdit(operations, q.word+": "+q.NewName); err == nil && i >= 0 {
			return t.throughExports(ctx, operations, q.NewName)
		}
	}
	operations, err := t.renameOperations(ctx, q.NewName)
	if err != nil {
		return nil, err
	}
	return t.throughExports(ctx, operations, q.NewName)
}

// renameOperations asks until the server has the text of every file in its answer from us.
// Positions in a file that it read by itself could count a byte order mark, or another encoding.
func (t target) renameOperations(ctx context.Context, newName string) ([]operation, error) {
	params := struct {
		positionParams
		NewName string `json:"newName"`
	}{t.params(), newName}
	for {
		var edit struct {
			Changes         map[string][]textEdit
			DocumentChanges []operation
		}
		if err := t.conn.call(ctx, "textDocument/rename", params, &edit); err != nil {
			return nil, err
		}
		operations := edit.DocumentChanges
		if len(operations) == 0 {
			for _, uri := range slices.Sorted(maps.Keys(edit.Changes)) {
				operations = append(operations, operation{TextDocument: documentID{uri}, Edits: edit.Changes[uri]})
			}
		}
		if len(operations) == 0 {
			return nil, fmt.Errorf("%s cannot rename this symbol", t.conn.server.name())
		}
		opened := len(t.conn.open)
		for _, op := range operations {
			if name, outside := t.conn.name(op.TextDocument.URI); outside == nil {
				if err := t.conn.show(ctx, name); err != nil {
					return nil, err
				}
			}
		}
		if len(t.conn.open) == opened {
			return operations, nil
		}
	}
}

// mentions lists what a rename leaves: no server looks at documents, or at code that a build tag excludes.
func (q *query) mentions() []string {
	clear(q.texts)
	var lines []string
	for _, name := range q.mentioning(q.client.dir.scan().names()) {
		for _, at := range q.source(name).occurrences(q.word) {
			if len(lines) == maxMentions {
				return append(lines, "and more; grep finds them")
			}
			lines = slices.Compact(append(lines, q.describeLine(name, at.Line)))
		}
	}
	return lines
}

type textEdit struct {
	Range   span
	NewText string
}

func (s source) edited(edits []textEdit) (string, error) {
	slices.SortStableFunc(edits, func(a, b textEdit) int {
		return cmp.Compare(s.offset(a.Range.Start), s.offset(b.Range.Start))
	})
	crlf := strings.HasSuffix(s.text[:s.offset(position{Line: 1})], "\r\n")
	var result strings.Builder
	done := 0
	for _, e := range slices.Compact(edits) {
		start, end := s.offset(e.Range.Start), s.offset(e.Range.End)
		if start < done || end < start {
			return "", errors.New("the server's edits overlap")
		}
		text := e.NewText
		if crlf && !strings.Contains(text, "\r") {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		result.WriteString(s.text[done:start] + text)
		done = end
	}
	return result.String() + s.text[done:], nil
}
