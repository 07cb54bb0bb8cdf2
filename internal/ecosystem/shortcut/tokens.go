package shortcut

import (
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/testtext"
)

type kind uint8

const (
	sign kind = iota
	word
	number
	quoted
)

type token struct {
	// text has, for a string, its content in double quotes.
	text string
	kind kind
	// first says that it starts a line, at column.
	first        bool
	line, column int
	// pair is the index of a bracket's partner, and any other token's own.
	pair int
}

func (t token) is(texts ...string) bool { return slices.Contains(texts, t.text) }
func (t token) opens() bool             { return t.is("(", "[", "{") }
func (t token) closes() bool            { return t.is(")", "]", "}") }
func (t token) isLiteral() bool         { return t.kind == number || t.kind == quoted }

type comment struct {
	text     string
	from, to int // lines
}

type lexer struct {
	tokens   []token
	comments []comment
	// line and column are where the next byte is, and inLine says that a token came before it there.
	line, column int
	inLine       bool
}

func lex(source string, idioms *ecosystem.Idioms) ([]token, []comment) {
	l, at := &lexer{line: 1, tokens: make([]token, 0, len(source)/6)}, 0
	for span := range idioms.Syntax.Spans(source) {
		l.code(source[at:span.From])
		l.span(source, span)
		at = span.To
	}
	l.code(source[at:])
	if idioms.Layout == ecosystem.Indented {
		l.tokens = withBraces(l.tokens)
	}
	pairUp(l.tokens)
	return l.tokens, l.comments
}

func (l *lexer) add(text string, k kind) {
	l.tokens = append(l.tokens, token{text: text, kind: k, first: !l.inLine, line: l.line, column: l.column})
	l.inLine = true
}

func (l *lexer) span(source string, span testtext.Span) {
	text := source[span.From:span.To]
	end := l.line + strings.Count(text, "\n")
	if span.IsComment {
		l.comments = append(l.comments, comment{text, l.line, end})
		l.line = end
		return
	}
	content := `"` + strings.Trim(strings.TrimLeft(text, "r#"), "\"'`#") + `"`
	last := len(l.tokens) - 1
	if last >= 0 && l.tokens[last].kind == word && len(l.tokens[last].text) <= 2 && isWordByte(source[span.From-1]) {
		l.tokens[last].text, l.tokens[last].kind = content, quoted // a prefix, as in b"x"
	} else {
		l.add(content, quoted)
	}
	l.line = end
}

var longSigns = strings.Fields(`=== !== ... == != <= >= && || => -> :: := += -= ++ -- ** ??`)

func (l *lexer) code(text string) {
	for text != "" {
		n := 1
		switch c := text[0]; {
		case c == '\n':
			l.line, l.column, l.inLine = l.line+1, -1, false
		case c == '\\':
			n = len(text) - len(strings.TrimLeft(text[1:], "\r\n")) // the line goes on
			l.line += strings.Count(text[:n], "\n")
		case c <= ' ':
		case isDigit(c):
			n = wordLength(text)
			if n+1 < len(text) && text[n] == '.' && isDigit(text[n+1]) {
				n += 1 + wordLength(text[n+1:])
			}
			l.add(text[:n], number)
		case isWordByte(c):
			n = wordLength(text)
			l.add(text[:n], word)
		default:
			if i := slices.IndexFunc(longSigns, func(s string) bool { return s[0] == c && strings.HasPrefix(text, s) }); i >= 0 {
				n = len(longSigns[i])
			}
			l.add(text[:n], sign)
		}
		l.column, text = l.column+n, text[n:]
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c == '$' || c >= 0x80
}

func wordLength(text string) (n int) {
	for n < len(text) && isWordByte(text[n]) {
		n++
	}
	return n
}

// maxDepth bounds how deep brackets are followed, and so how often a token is read.
const maxDepth = 40

func pairUp(tokens []token) {
	var open []int
	for i := range tokens {
		tokens[i].pair = i
		if tokens[i].opens() {
			open = append(open, i)
		} else if last := len(open) - 1; last >= 0 && tokens[i].closes() {
			if last < maxDepth {
				tokens[i].pair, tokens[open[last]].pair = open[last], i
			}
			open = open[:last]
		}
	}
}

// withBraces writes out the braces and semicolons that indentation stands for.
func withBraces(tokens []token) []token {
	out := make([]token, 0, len(tokens)*5/4)
	var columns []int
	put := func(text string) { out = append(out, token{text: text, line: out[len(out)-1].line}) }
	closeTo := func(column int) {
		for len(columns) > 0 && columns[len(columns)-1] >= column {
			columns = columns[:len(columns)-1]
			put("}")
			put(";")
		}
	}
	for len(tokens) > 0 {
		line, colon := logicalLine(tokens)
		closeTo(line[0].column)
		out, tokens = append(out, line...), tokens[len(line):]
		if colon > 0 {
			out[len(out)-len(line)+colon].text = "{"
			columns = append(columns, line[0].column)
		}
		if !line[0].is("@") {
			put(";")
		}
	}
	closeTo(0)
	return out
}

// logicalLine returns the line that the tokens start with, and where the colon is that opens a block, or 0.
func logicalLine(tokens []token) (line []token, colon int) {
	isCompound := tokens[0].is("if", "elif", "else", "for", "while", "def", "class", "try", "except", "finally", "with", "async", "case")
	n, depth := 0, 0
	for ; n < len(tokens) && (n == 0 || depth > 0 || !tokens[n].first); n++ {
		switch t := tokens[n]; {
		case t.opens():
			depth++
		case t.closes():
			depth--
		case t.is(":") && depth == 0 && colon == 0 && isCompound:
			colon = n
		}
	}
	if colon == 0 && tokens[n-1].is(":") {
		colon = n - 1
	}
	return tokens[:n], colon
}
