package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

const (
	maxSymbols = 100
	maxHover   = 80 // lines
	// pushWait and pushQuiet are for a server that gives no sign of having reported all.
	pushWait  = 20 * time.Second
	pushQuiet = time.Second
)

var identifier = lazy.Regexp(`^(?:\S+(?:\.|::))?((?:r?#)?[\pL_$][\pL\pN\pM_$]*)(?:\(\))?$`)

func (q *query) aboutSymbol(ctx context.Context) (string, error) {
	if q.Action == "rename" {
		// A qualifier is harmless, but a server may put any other text into the code.
		if !identifier().MatchString(q.NewName) {
			return "", errors.New("rename needs new_name, a plain name such as Average")
		}
		q.NewName = identifier().FindStringSubmatch(q.NewName)[1]
	}
	t, err := q.find(ctx)
	if err != nil {
		return "", err
	}
	switch q.Action {
	case "definition":
		return q.definition(ctx, t)
	case "references":
		return q.references(ctx, t)
	case "hover":
		return q.hover(ctx, t)
	}
	return q.rename(ctx, t)
}

func sortPlaces(places []location) {
	slices.SortFunc(places, func(a, b location) int {
		return cmp.Or(cmp.Compare(a.URI, b.URI), cmp.Compare(a.Range.Start.Line, b.Range.Start.Line))
	})
}

func (q *query) describeAll(places []location) string {
	sortPlaces(places)
	return strings.Join(slices.Compact(phrase.Each(places, q.describe)), "\n")
}

func (q *query) references(ctx context.Context, t target) (string, error) {
	params := struct {
		positionParams
		Context struct {
			IncludeDeclaration bool `json:"includeDeclaration"`
		} `json:"context"`
	}{positionParams: t.params()}
	params.Context.IncludeDeclaration = true
	var found []location
	err := t.conn.call(ctx, "textDocument/references", params, &found)
	return cmp.Or(q.describeAll(found), "No references."), err
}

func (q *query) hover(ctx context.Context, t target) (string, error) {
	var result struct{ Contents list[markup] }
	err := t.conn.call(ctx, "textDocument/hover", t.params(), &result)
	parts := []string{q.describeLine(t.name, t.at.Line)}
	for _, part := range result.Contents {
		parts = append(parts, strings.Split(strings.TrimSpace(part.Value), "\n")...)
	}
	if len(parts) > maxHover {
		parts = parts[:maxHover]
		q.note("the text goes on; definition tells where to read it")
	}
	return strings.Join(parts, "\n"), err
}

func (q *query) symbols(ctx context.Context) (string, error) {
	var lines []string
	choose := func(names []string) []string {
		return slices.DeleteFunc(names, func(name string) bool { return !q.inFolder(name) || q.file != "" })
	}
	err := q.eachServer(ctx, choose, func(c *conn, names []string) error {
		if q.word != "" && q.file == "" {
			found, err := q.searchSymbols(ctx, c, names)
			lines = append(lines, found...)
			return err
		}
		if len(names) > maxSymbols {
			return errors.New("symbols needs the path of a file or a small folder, or symbol with part of a name")
		}
		for _, name := range names {
			if err := c.show(ctx, name); err != nil {
				return err
			}
			symbols, err := c.outline(ctx, name)
			if err != nil {
				return err
			}
			lines = append(lines, outlineLines(name, "", symbols)...)
		}
		return nil
	})
	return cmp.Or(strings.Join(lines, "\n"), "No symbols."), err
}

func outlineLines(name, parent string, symbols []symbol) []string {
	slices.SortStableFunc(symbols, func(a, b symbol) int { return cmp.Compare(a.start().Line, b.start().Line) })
	var lines []string
	for _, s := range symbols {
		lines = append(lines, fmt.Sprintf("%s:%d: %s %s%s", name, s.start().Line+1, s.kind(), parent, s.Name))
		// What is inside a function is its own business.
		if kind := s.kind(); kind != "function" && kind != "method" {
			lines = append(lines, outlineLines(name, parent+strings.TrimPrefix(s.Name, "impl ")+".", s.Children)...)
		}
	}
	return lines
}

func (q *query) searchSymbols(ctx context.Context, c *conn, names []string) ([]string, error) {
	// A TypeScript server searches only the projects of open files.
	mentions := q.mentioning(slices.Clone(names))
	if err := errors.Join(c.show(ctx, append(mentions[:min(len(mentions), maxOpen)], names[0])...), c.ready(ctx, 0)); err != nil {
		return nil, err
	}
	symbols, err := c.search(ctx, q.word)
	var lines []string
	for _, s := range symbols {
		if name, outside := c.name(s.Location.URI); outside == nil && q.files[name] != nil && q.inFolder(name) {
			lines = append(lines, outlineLines(name, "", []symbol{s})...)
		}
	}
	if len(lines) >= maxSymbols {
		lines = lines[:maxSymbols]
		q.note("only the first %d symbols are shown", maxSymbols)
	}
	return lines, err
}

func (q *query) diagnostics(ctx context.Context) (string, error) {
	var lines []string
	checked := 0
	err := q.eachServer(ctx, q.toCheck, func(c *conn, names []string) error {
		if err := errors.Join(c.show(ctx, names...), c.ready(ctx, 0)); err != nil {
			return err
		}
		found, err := c.diagnose(ctx, names)
		for _, name := range names {
			if _, ok := found[name]; !ok && err == nil {
				q.note("%s gave no report on %s", c.server.name(), name)
				continue
			}
			checked++
			// Hints, and warnings about old code, would send a model after work that nobody asked for.
			mildest := severityError
			if name == q.file || q.changed(name) {
				mildest = severityWarning
			}
			lines = append(lines, diagnosticLines(name, found[name], mildest)...)
		}
		return err
	})
	return cmp.Or(strings.Join(lines, "\n"), fmt.Sprintf("No problems found (files checked: %d). A build or a test may still find some.", checked)), err
}

func (q *query) changed(name string) bool { return q.client.initial.differs(name, q.files[name]) }

// toCheck chooses the files for diagnostics: if there are too many, the changed ones first.
func (q *query) toCheck(names []string) []string {
	names = slices.DeleteFunc(names, func(name string) bool { return !q.inFolder(name) || q.file != "" })
	if len(names) <= maxOpen {
		return names
	}
	q.note("only %d of %d files were checked, changed ones first; give a path for others", maxOpen, len(names))
	var changed, others []string
	for _, name := range names {
		if q.changed(name) {
			changed = append(changed, name)
		} else {
			others = append(others, name)
		}
	}
	return append(changed, others...)[:maxOpen]
}

func diagnosticLines(name string, found []diagnostic, mildest int) []string {
	slices.SortStableFunc(found, func(a, b diagnostic) int { return cmp.Compare(a.Range.Start.Line, b.Range.Start.Line) })
	var lines []string
	for _, d := range found {
		level := "error"
		if d.Severity == severityWarning {
			level = "warning"
		}
		if d.Severity <= mildest {
			lines = append(lines, fmt.Sprintf("%s:%d: %s: %s", name, d.Range.Start.Line+1, level, strings.Join(strings.Fields(d.Message), " ")))
		}
	}
	return slices.Compact(lines)
}

// diagnose returns the reports on open files. A file with no report is absent.
func (c *conn) diagnose(ctx context.Context, names []string) (map[string][]diagnostic, error) {
	found := map[string][]diagnostic{}
	if !c.pulls {
		return found, c.collectPushed(ctx, names, found)
	}
	for _, name := range names {
		var report struct{ Items []diagnostic }
		err := c.call(ctx, "textDocument/diagnostic", documentParams{documentID{c.uri(name)}}, &report)
		if err == nil {
			found[name] = report.Items
		} else if !isRefusal(err) {
			return nil, err
		}
	}
	return found, nil
}

func (c *conn) collectPushed(ctx context.Context, names []string, found map[string][]diagnostic) error {
	// A server need not repeat a report that has not changed, but it makes one for a file just opened.
	for _, name := range names {
		if err := errors.Join(c.hide(ctx, name), c.show(ctx, name)); err != nil {
			return err
		}
	}
	patience, cancel := context.WithTimeout(ctx, pushWait)
	defer cancel()
	err := c.await(patience, pushQuiet, func() bool {
		for _, name := range names {
			if report, ok := c.pushed[name]; ok {
				found[name] = report
			}
		}
		return len(found) == len(names)
	})
	if patience.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
