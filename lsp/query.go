package lsp

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/mm/internal/agent/workdir"
	"example.com/mm/internal/text/lazy"
)

// query is one attempt at a Request.
type query struct {
	Request
	client *Client
	files  scan
	// file is Path if that is a file, and folder is Path if that is a folder, else ".".
	file, folder string
	// word is Symbol's last part, and qualifiers are those before it.
	word       string
	qualifiers []string
	texts      map[string]source
	notes      []string
}

func (c *Client) newQuery(request Request) (*query, error) {
	q := &query{Request: request, client: c, files: c.dir.scan(), folder: ".", texts: map[string]source{}}
	if parts := nameParts(request.Symbol); len(parts) > 0 {
		q.word, q.qualifiers = parts[len(parts)-1], parts[:len(parts)-1]
	}
	name, err := c.dir.Resolve(strings.TrimSuffix(request.Path, "/..."))
	if err != nil {
		return nil, err
	}
	info, err := c.dir.Stat(name)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; path can be left out", workdir.Explain(name, err))
	case info.IsDir():
		q.folder = name
	case !slices.ContainsFunc(c.slots, func(s *slot) bool { return s.server.handles(name) }):
		return nil, fmt.Errorf("no language server reads %s; leave path out, or use grep", name)
	default:
		q.file = name
		_, _, err = c.dir.ReadText(name)
	}
	return q, err
}

var (
	// decoration is what surrounds a name in a signature: type arguments, and all from its parameters on.
	decoration = lazy.Regexp(`\[[^\]]*\]|<[^>]*>|([\pL\pN_$\]>])\(.*`)
	keywords   = strings.Fields("func fn function def type struct class interface enum trait impl mod const var let pub export async crate self this")
)

// nameParts turns "(*Sample).Mean()" or "fn stats::mean" into the names that it holds.
func nameParts(symbol string) []string {
	parts := strings.FieldsFunc(decoration().ReplaceAllString(symbol, "$1"), func(r rune) bool { return !isWordRune(r) })
	for len(parts) > 1 && slices.Contains(keywords, parts[0]) {
		parts = parts[1:]
	}
	return parts
}

func isWordRune(r rune) bool {
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// occurrences returns where a whole word is in a text.
func (s source) occurrences(word string) []position {
	if word == "" || !strings.Contains(s.text, word) {
		return nil
	}
	var found []position
	for n := range s.lines {
		line := s.line(n)
		for from, units := 0, 0; ; {
			i := strings.Index(line[from:], word)
			if i < 0 {
				break
			}
			before, _ := utf8.DecodeLastRuneInString(line[:from+i])
			after, _ := utf8.DecodeRuneInString(line[from+i+len(word):])
			units += width(line[from : from+i])
			if !isWordRune(before) && !isWordRune(after) {
				found = append(found, position{n, units})
			}
			from, units = from+i+len(word), units+width(word)
		}
	}
	return found
}

// source returns a file's text, which is empty if it cannot be read.
func (q *query) source(name string) source {
	if _, ok := q.texts[name]; !ok {
		text, _, _ := q.client.dir.ReadText(name)
		q.texts[name] = newSource(text)
	}
	return q.texts[name]
}

// mentioning returns those of the files that hold the symbol's name.
func (q *query) mentioning(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		text, _, _ := q.client.dir.ReadText(name)
		return !strings.Contains(text, q.word) || len(newSource(text).occurrences(q.word)) == 0
	})
}

func (q *query) inFolder(name string) bool {
	return q.folder == "." || strings.HasPrefix(name, q.folder+"/")
}

// eachServer runs work on every server that choose gives files for. A server
// that cannot start is only a note, if another one has answered.
func (q *query) eachServer(ctx context.Context, choose func(sources []string) []string, work func(*conn, []string) error) error {
	slots := q.client.slotsFor(q.files, q.file)
	if len(slots) == 0 {
		return errors.New("the workspace has no file for a language server; use grep")
	}
	var failures []error
	answered := false
	for _, s := range slots {
		names := choose(q.files.sources(s.server))
		if q.file != "" && !slices.Contains(names, q.file) {
			names = append(names, q.file)
		}
		if len(names) == 0 {
			continue
		}
		c, err := q.client.connect(ctx, s, q.files)
		if c == nil {
			failures = append(failures, err)
			continue
		}
		if err == nil {
			err = work(c, names)
		}
		if err != nil {
			return err
		}
		answered = true
		if trouble := c.health(); trouble != "" {
			q.note("%s warns: %s", s.server.name(), trouble)
		}
		if s.linked && !c.lacksLibrary() && (q.Action == "rename" || q.Action == "references") {
			q.note(linkedLibraryLimit)
		}
	}
	if !answered {
		return errors.Join(failures...)
	}
	for _, err := range failures {
		q.note("%v, so its files were left out", err)
	}
	return nil
}

func (q *query) note(format string, args ...any) {
	q.notes = append(q.notes, "\n["+fmt.Sprintf(format, args...)+"]")
}

// describe shows a place as grep -n would. One outside the workspace is only named.
func (q *query) describe(at location) string {
	name, err := q.client.dir.name(at.URI)
	if err != nil {
		return fmt.Sprintf("%s:%d", name, at.Range.Start.Line+1)
	}
	return q.describeLine(name, at.Range.Start.Line)
}

func (q *query) describeLine(name string, line int) string {
	// The line is not cut: the caller redacts secrets, and could not find half of one.
	return fmt.Sprintf("%s:%d: %s", name, line+1, strings.TrimSpace(q.source(name).line(line)))
}

// pathParts returns the names by which a file can qualify a symbol: its folders and its own.
func pathParts(name string) []string {
	return strings.Split(strings.TrimSuffix(name, path.Ext(name)), "/")
}
