package lsp

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// maxUses bounds how many uses of a name are traced to their definitions.
const maxUses = 100

// target is a place at which a server can be asked about a symbol.
type target struct {
	conn *conn
	name string
	at   position
	// scope has the names that can qualify a declaration: its type, module, package and folders.
	scope []string
	// use is where the name was found, if that led here.
	use *target
}

func (t target) params() positionParams {
	return positionParams{documentID{t.conn.uri(t.name)}, t.at}
}

func (t target) definitions(ctx context.Context) ([]location, error) {
	var found list[location]
	err := t.conn.call(ctx, "textDocument/definition", t.params(), &found)
	return found, err
}

// find returns the one symbol that the request means.
func (q *query) find(ctx context.Context) (target, error) {
	if q.word == "" && (q.file == "" || q.Line <= 0) {
		return target{}, fmt.Errorf("%s needs symbol, the name of a function, type or variable", q.Action)
	}
	var found []target
	err := q.eachServer(ctx, q.mentioning, func(c *conn, names []string) error {
		targets, err := q.findWith(ctx, c, names)
		found = append(found, targets...)
		return err
	})
	switch {
	case err != nil:
		return target{}, err
	case len(found) == 1:
		return found[0], nil
	case len(found) == 0 && q.word == "":
		return target{}, fmt.Errorf("nothing is declared at %s:%d; give symbol", q.file, q.Line)
	case len(found) == 0:
		return target{}, fmt.Errorf("no symbol %s was found%s; the action symbols searches for part of a name", q.Symbol, q.where())
	}
	lines := phrase.Each(found, func(t target) string { return q.describeLine(t.name, t.at.Line) })
	return target{}, fmt.Errorf("%d symbols fit; call again with the path and line of one:\n%s", len(found), strings.Join(lines, "\n"))
}

func (q *query) where() string {
	if q.file == "" && q.folder == "." {
		return ""
	}
	return " in " + q.Path
}

// findWith looks in the files that mention the name. Their outlines are exact
// where a server's own search is fuzzy and capped, and opening them makes a
// TypeScript server load each project that a rename must reach.
func (q *query) findWith(ctx context.Context, c *conn, names []string) ([]target, error) {
	if err := c.show(ctx, names[:min(len(names), maxOpen)]...); err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !q.inFolder(name) || q.file != "" && name != q.file })
	if len(names) > maxOpen {
		var err error
		if names, err = q.likeliest(ctx, c, names); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(c.show(ctx, names...), c.ready(ctx, 0)); err != nil {
		return nil, err
	}
	declared, err := q.declarations(ctx, c, names)
	if err != nil {
		return nil, err
	}
	used := q.uses(c, names)
	offLine := func(t target) bool { return t.at.Line != q.Line-1 }
	attempts := [][]target{slices.DeleteFunc(slices.Clone(declared), offLine), slices.DeleteFunc(slices.Clone(used), offLine)}
	if q.word != "" {
		// A line that is out of date does no harm while the name is unique.
		attempts = append(attempts, declared, used)
	}
	for i, targets := range attempts {
		isUse := i%2 == 1
		if targets, err = distinct(ctx, targets, isUse); len(targets) > 0 || err != nil {
			return targets, err
		}
	}
	return nil, nil
}

// likeliest picks, from too many files, first those in which the server's own search finds the name.
func (q *query) likeliest(ctx context.Context, c *conn, names []string) ([]string, error) {
	symbols, err := c.search(ctx, q.word)
	var first []string
	for _, s := range symbols {
		name, _ := c.name(s.Location.URI)
		if i := slices.Index(names, name); i >= 0 && slices.Contains(nameParts(s.Name), q.word) {
			first, names = append(first, name), slices.Delete(names, i, i+1)
		}
	}
	return append(first, names...)[:maxOpen], err
}

func (c *conn) search(ctx context.Context, text string) ([]symbol, error) {
	var symbols []symbol
	err := c.call(ctx, "workspace/symbol", struct {
		Query string `json:"query"`
	}{text}, &symbols)
	return symbols, err
}

func (c *conn) outline(ctx context.Context, name string) ([]symbol, error) {
	var symbols []symbol
	err := c.call(ctx, "textDocument/documentSymbol", documentParams{documentID{c.uri(name)}}, &symbols)
	return symbols, err
}

var packageClause = lazy.Regexp(`(?m)^package (\w+)`)

// goPackage returns a Go file's package, which gopls leaves out of outlines.
func goPackage(text string) (symbol, bool) {
	at := packageClause().FindStringSubmatchIndex(text)
	if at == nil {
		return symbol{}, false
	}
	return symbol{Name: text[at[2]:at[3]], SelectionRange: &span{Start: position{Line: strings.Count(text[:at[0]], "\n")}}}, true
}

func (q *query) declarations(ctx context.Context, c *conn, names []string) ([]target, error) {
	var found []target
	packages := map[string]bool{}
	for _, name := range names {
		symbols, err := c.outline(ctx, name)
		if err != nil && !isRefusal(err) {
			return nil, err
		}
		scope := pathParts(name)
		if pkg, ok := goPackage(q.source(name).text); ok {
			scope = append(scope, pkg.Name)
			if pkg.Name == q.word && pkg.Name != "main" && !packages[path.Dir(name)] {
				symbols, packages[path.Dir(name)] = append(symbols, pkg), true
			}
		}
		found = append(found, q.declaredIn(target{conn: c, name: name, scope: scope}, symbols)...)
	}
	return slices.DeleteFunc(found, func(t target) bool {
		return len(q.qualifiers) > 0 && !slices.Contains(t.scope, q.qualifiers[len(q.qualifiers)-1])
	}), nil
}

func (q *query) declaredIn(parent target, symbols []symbol) []target {
	var found []target
	for _, s := range symbols {
		parts, t := nameParts(s.Name), parent
		if _, owner, ok := strings.Cut(s.Name, " for "); ok {
			// The methods of "impl Trait for Type" are the type's.
			parts = nameParts(owner)
		}
		t.scope = slices.Concat(parent.scope, nameParts(s.ContainerName), parts)
		found = append(found, q.declaredIn(t, s.Children)...)
		// "impl Sample" and "describe('mean') callback" declare nothing.
		if len(parts) == 0 || strings.Contains(s.Name, " ") || q.word != "" && parts[len(parts)-1] != q.word {
			continue
		}
		// A flat symbol starts at its keyword, not at its name.
		for _, t.at = range q.source(t.name).occurrences(parts[len(parts)-1]) {
			if start := s.start(); t.at.Line > start.Line || t.at.Line == start.Line && t.at.Character >= start.Character {
				t.scope = t.scope[:len(t.scope)-1]
				found = append(found, t)
				break
			}
		}
	}
	return found
}

// uses finds what no outline has: local variables, and symbols of dependencies.
func (q *query) uses(c *conn, names []string) []target {
	var found []target
	for _, name := range names {
		text := q.source(name)
		for _, at := range text.occurrences(q.word) {
			before := strings.TrimRight(text.text[:text.offset(at)], ".:")
			if len(q.qualifiers) == 0 || at.Line == q.Line-1 || strings.HasSuffix(before, q.qualifiers[len(q.qualifiers)-1]) {
				found = append(found, target{conn: c, name: name, at: at})
			}
		}
	}
	return found
}

// distinct keeps one target for each definition, at the definition itself if it can.
// A use with no definition is in a comment or a string, and is dropped.
func distinct(ctx context.Context, targets []target, areUses bool) ([]target, error) {
	if areUses {
		targets = targets[:min(len(targets), maxUses)]
	}
	var kept []target
	var keys []location
	for _, t := range targets {
		definitions, err := t.definitions(ctx)
		if err != nil && !isRefusal(err) {
			return nil, err
		}
		if len(definitions) == 0 && areUses {
			continue
		}
		key := location{t.conn.uri(t.name), span{Start: t.at}}
		if len(definitions) > 0 {
			key = location{definitions[0].URI, span{Start: definitions[0].Range.Start}}
			if t, err = t.moveTo(ctx, definitions[0]); err != nil {
				return nil, err
			}
		}
		if !slices.Contains(keys, key) {
			kept, keys = append(kept, t), append(keys, key)
		}
	}
	return kept, nil
}

// moveTo goes to a definition if the same name is written there: a rename at an import would only make an alias.
func (t target) moveTo(ctx context.Context, definition location) (target, error) {
	name, outside := t.conn.name(definition.URI)
	if outside != nil || strings.Contains(name, "node_modules/") {
		return t, nil
	}
	err := t.conn.show(ctx, name)
	moved := target{conn: t.conn, name: name, at: definition.Range.Start, use: &t}
	if moved.word() == t.word() {
		return moved, err
	}
	return t, err
}

func (t target) word() string {
	text := t.conn.open[t.name]
	rest := text.text[text.offset(t.at):]
	return rest[:len(rest)-len(strings.TrimLeftFunc(rest, isWordRune))]
}
