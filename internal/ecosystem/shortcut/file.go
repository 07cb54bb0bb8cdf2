package shortcut

import (
	"iter"
	"sort"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/phrase"
)

// file is source code as a tree of statements. That is looser than a parser's, and the same for all languages.
type file struct {
	*ecosystem.Idioms
	path     string
	tokens   []token
	comments []comment
	// top has the outermost statements, and all has every one, each before those inside it.
	top, all []*statement
	// These are made when they are first asked for.
	valued  []literal
	offered exports
	bound   set
}

// span is the tokens from one index up to another.
type span struct{ from, to int }

type statement struct {
	*file
	span
	// marked is where its annotations, attributes or decorators start, before from.
	marked int
	parent *statement
	// inner are the statements of all its blocks, and body those of the last.
	inner, body []*statement
	// block is where the last block opens, or 0.
	block int
	role  role
	name  string
	// forTests says that only tests are built with it.
	forTests bool
}

type role int

const (
	plain role = iota
	function
	holder
)

func parse(path string, source []byte, idioms *ecosystem.Idioms, forTests bool) *file {
	f := &file{Idioms: idioms, path: path}
	f.tokens, f.comments = lex(string(source), idioms)
	f.top = f.split(span{0, len(f.tokens)}, nil, forTests)
	return f
}

// at returns an empty token beyond the file's ends.
func (f *file) at(i int) token {
	if i < 0 || i >= len(f.tokens) {
		return token{pair: i}
	}
	return f.tokens[i]
}

// after returns the index that follows a token, or the brackets that it opens.
func (f *file) after(i int) int { return max(i, f.at(i).pair) + 1 }

// inside returns what the bracket at an index encloses.
func (f *file) inside(i int) span { return span{i + 1, max(i+1, f.at(i).pair)} }

// level yields the tokens that no bracket within the span encloses.
func (f *file) level(s span) iter.Seq2[int, token] {
	return func(yield func(int, token) bool) {
		for i := s.from; i < s.to && yield(i, f.at(i)); {
			i = f.after(i)
		}
	}
}

// each yields all tokens of the span.
func (f *file) each(s span) iter.Seq2[int, token] {
	return func(yield func(int, token) bool) {
		for i := max(s.from, 0); i < min(s.to, len(f.tokens)) && yield(i, f.tokens[i]); {
			i++
		}
	}
}

// cut parts a span at each of these tokens that no bracket encloses.
func (f *file) cut(s span, separators ...string) (parts []span) {
	for i, t := range f.level(s) {
		if t.is(separators...) {
			parts, s.from = append(parts, span{s.from, i}), i+1
		}
	}
	if s.from < s.to {
		parts = append(parts, s)
	}
	return parts
}

func (f *file) split(block span, parent *statement, forTests bool) (statements []*statement) {
	for i := block.from; i < block.to; {
		if f.at(i).is(";", ",") {
			i++
			continue
		}
		s := &statement{file: f, marked: i, parent: parent}
		s.from = min(f.afterMarks(i), block.to)
		s.to = f.end(span{s.from, block.to})
		s.forTests = forTests || s.marked < s.from && matches(f.ForTests, s.marks())
		f.all, statements = append(f.all, s), append(statements, s)
		s.findBlocks()
		s.classify()
		i = max(s.to, i+1)
	}
	return statements
}

// afterMarks passes over any number of @a.b(c) and #[a].
func (f *file) afterMarks(i int) int {
	for {
		switch {
		case f.at(i).is("#") && f.at(i+1).is("["):
			i = f.after(i + 1)
		case f.at(i).is("#") && f.at(i+1).is("!"):
			i = f.after(i + 2)
		case f.at(i).is("@") && !f.at(i+1).is("interface"):
			for i += 2; f.at(i).is(".", "("); i = f.after(i) {
				if f.at(i).is(".") {
					i++
				}
			}
		default:
			return i
		}
	}
}

// end returns where the statement ends that a span starts with.
func (f *file) end(s span) int {
	start := s.from
	if f.at(start).is("else") {
		start++
	}
	// Such a head may have semicolons of its own.
	inHead := f.Layout == ecosystem.Lines && f.at(start).is("if", "for", "switch") && !f.at(start+1).is("(", "await")
	for i, t := range f.level(s) {
		if t.is(";") && !inHead || i > s.from && f.breaksBefore(i) {
			return i
		}
	}
	return s.to
}

func (f *file) breaksBefore(i int) bool {
	last, t := f.at(i-1), f.at(i)
	starts := t.kind != sign || t.is("@", "#")
	switch {
	case f.Layout == ecosystem.Indented:
		return false
	case last.is("}"):
		return starts && (t.first || !t.is("as", "from", "in", "satisfies", "extends")) || t.first && t.is("(", "[", "*", "&")
	case last.is(",") && f.at(i-2).is("}"):
		return t.first
	case f.Layout == ecosystem.Lines && t.first && !t.is("extends", "implements"):
		return starts && (last.kind != sign || last.closes() || last.is("++", "--", ">") || last.is(":") && t.is("return", "if"))
	}
	return false
}

func (s *statement) findBlocks() {
	for i := s.from; i < s.to; i++ {
		if t := s.at(i); t.is("{") && t.pair > i {
			s.block, s.body = i, s.split(s.inside(i), s, s.forTests)
			s.inner = append(s.inner, s.body...)
			i = t.pair
		}
	}
}

func (s *statement) classify() {
	if s.block == 0 && s.parent != nil && s.parent.parent != nil && s.parent.parent.parent != nil {
		return // too deep to be worth a look
	}
	if s.at(s.from).is("if", "else", "elif", "for", "while", "switch", "catch", "return", "try", "with", "case", "throw", "synchronized") {
		return
	}
	head := s.head()
	if s.name = group(s.Type, "name", head); s.name != "" {
		s.role = holder
	} else if s.name = group(s.Function, "name", head); s.name != "" {
		s.role = function
	}
}

// maxText bounds what a pattern is shown of one statement.
const maxText = 600

// show writes tokens with a space between each two. Brackets that start with one of empty are left so.
func (f *file) show(s span, empty string) string {
	var b strings.Builder
	for i := s.from; i < s.to && b.Len() < maxText; i++ {
		t := f.at(i)
		if i > s.from {
			b.WriteByte(' ')
		}
		if t.kind == quoted && strings.Contains(empty, `"`) {
			t.text = `""`
		}
		b.WriteString(phrase.Head(t.text, maxText))
		if t.pair > i && strings.Contains(empty, t.text) {
			i = t.pair
			b.WriteString(f.at(i).text)
		}
	}
	return b.String()
}

func (s *statement) text() string  { return s.show(s.span, "{") }
func (s *statement) code() string  { return s.show(s.span, `{"`) }
func (s *statement) head() string  { return s.show(s.span, `{(["`) }
func (s *statement) marks() string { return s.show(span{s.marked, s.from}, "") }

// withMarks puts the marks before a view of the statement.
func (s *statement) withMarks(view string) string { return strings.TrimSpace(s.marks() + " " + view) }

// isWithin reports whether a pattern matches the marks and text of the statement or of one that holds it.
func (s *statement) isWithin(p pattern) bool {
	return s != nil && (matches(p, s.withMarks(s.text())) || s.parent.isWithin(p))
}

// whole returns all its tokens as one text, by which to know it again.
func (s *statement) whole() string {
	var b strings.Builder
	for _, t := range s.each(span{s.marked, s.to}) {
		b.WriteString(t.text)
		b.WriteByte(' ')
	}
	return b.String()
}

func (s *statement) line() int { return s.at(s.from).line }

// notes returns the comments within the statement, and with above those that lead up to it too.
func (s *statement) notes(above bool) string {
	first, last := s.at(s.marked).line, s.at(s.to-1).line
	i := sort.Search(len(s.comments), func(i int) bool { return s.comments[i].to >= first })
	for ; above && i > 0 && s.comments[i-1].to == first-1 && s.comments[i-1].from > s.at(s.marked-1).line; i-- {
		first = s.comments[i-1].from
	}
	var b strings.Builder
	for ; i < len(s.comments) && s.comments[i].from <= last && b.Len() < 4*maxText; i++ {
		b.WriteString(s.comments[i].text + "\n")
	}
	if len(s.body) > 0 && s.body[0].isDocstring() {
		b.WriteString(s.body[0].text())
	}
	return b.String()
}

func (s *statement) isDocstring() bool {
	return s.Layout == ecosystem.Indented && s.to == s.from+1 && s.at(s.from).kind == quoted
}

// parameters returns those of a function, and where their list ends.
func (s *statement) parameters() (list []span, end int) {
	named, angles := false, 0
	for i, t := range s.level(s.span) {
		switch {
		case !named:
			named = t.text == s.name && !s.at(i+1).is(s.name, ".")
		case t.is("<"):
			angles++
		case t.is(">"):
			angles--
		case t.is("(") && angles == 0:
			return s.commas(s.inside(i)), s.after(i)
		case t.is("=>"):
			return []span{{i - 1, i}}, i
		}
	}
	return nil, s.to
}

// commas parts a list, but not the arguments of a type in it.
func (f *file) commas(list span) (items []span) {
	angles := 0
	for _, part := range f.cut(list, ",") {
		if angles > 0 {
			items[len(items)-1].to = part.to
		} else {
			items = append(items, part)
		}
		for _, t := range f.level(part) {
			if t.is("<") {
				angles++
			} else if t.is(">") && angles > 0 {
				angles--
			}
		}
	}
	return items
}

// inputs returns the names of a function's parameters, and where those end.
func (s *statement) inputs() (names set, end int) {
	names = set{}
	list, end := s.parameters()
	for _, parameter := range list {
		name := s.at(parameter.from).text
		if s.API != nil {
			name = group(s.API.Parameter, "name", s.show(span{s.afterMarks(parameter.from), parameter.to}, "{"))
		}
		if name != "" && name != "self" && name != "cls" {
			names[name] = true
		}
	}
	return names, end
}

type set map[string]bool

// mentions reports whether a span has any of these words.
func (f *file) mentions(s span, words set) bool {
	for _, t := range f.each(s) {
		if words[t.text] {
			return true
		}
	}
	return false
}

func isConstant(t token) bool {
	return t.isLiteral() || t.is("true", "True", "false", "False", "nil", "null", "None", "undefined")
}

// isCalled reports whether a token is the name in a call.
func (f *file) isCalled(i int) bool {
	t := f.at(i)
	return t.kind == word && (f.at(i+1).is("(") || f.at(i+1).is("!") && f.at(i+2).opens()) &&
		!t.is("if", "for", "while", "func", "function", "async", "return", "in", "not", "and", "or", "catch", "switch")
}
