// Package testtext compares two versions of tests by their text alone, for the languages that mm does not parse.
package testtext

import (
	"cmp"
	"iter"
	"strings"
)

// View is source text in two forms, in both of which each byte keeps its offset.
type View struct {
	// Text has its comments blanked; Code, the insides of its literals too.
	Text, Code string
}

// Slice returns a part.
func (v View) Slice(from, to int) View { return View{v.Text[from:to], v.Code[from:to]} }

// Join returns this view followed by another.
func (v View) Join(more View) View { return View{v.Text + more.Text, v.Code + more.Code} }

// Syntax describes a language's comments and literals.
type Syntax struct {
	// LineComment starts the only kind of comment. If it is empty, the comments are those of C.
	LineComment    string
	NestedComments bool
	// Literal measures the literal that a text starts with, and says whether it counts as code. last is the code before it.
	Literal func(text string, last byte) (length int, isCode bool)
}

// Span is the place of a comment or a literal.
type Span struct {
	From, To          int
	IsComment, IsCode bool
}

// Spans yields the comments and the literals, in order.
func (s Syntax) Spans(source string) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		last, closes := byte(';'), s.LineComment == ""
		for i := 0; i < len(source); {
			n, isCode := s.commentLength(source[i:], &closes), false
			isComment := n > 0
			if !isComment {
				n, isCode = s.Literal(source[i:], last)
			}
			if n > 0 && !yield(Span{i, i + n, isComment, isCode}) {
				return
			}
			if i += max(n, 1); !isComment && source[i-1] > ' ' {
				last = source[i-1]
			}
		}
	}
}

// Scan tells code from comments and literals.
func (s Syntax) Scan(source string) View {
	text, code := []byte(source), []byte(source)
	for span := range s.Spans(source) {
		if span.IsComment {
			blank(text[span.From:span.To])
			blank(code[span.From:span.To])
		} else if span.To-span.From > 2 && !span.IsCode {
			blank(code[span.From+1 : span.To-1])
		}
	}
	return View{string(text), string(code)}
}

// Quoted measures the string that a text starts with, in which a backslash escapes. It is 0 if there is none.
func Quoted(text, quote string, spansLines bool) int {
	if !strings.HasPrefix(text, quote) {
		return 0
	}
	for i := len(quote); i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case strings.HasPrefix(text[i:], quote):
			return i + len(quote)
		case text[i] == '\n' && !spansLines:
			return i // it was left open
		}
	}
	return len(text)
}

// PlainLiteral is Syntax.Literal for a language with single and double quotes, where three of them let a string span lines.
func PlainLiteral(text string, _ byte) (length int, isCode bool) {
	if text[0] != '"' && text[0] != '\'' {
		return 0, false
	}
	if strings.HasPrefix(text, `"""`) || strings.HasPrefix(text, `'''`) {
		return Quoted(text, text[:3], true), false
	}
	return Quoted(text, text[:1], false), false
}

func blank(text []byte) {
	for i := range text {
		if text[i] != '\n' {
			text[i] = ' '
		}
	}
}

// commentLength measures the comment that a text starts with. It clears
// closes at a block comment that has no end, so that none is searched for twice.
func (s Syntax) commentLength(text string, closes *bool) int {
	if strings.HasPrefix(text, cmp.Or(s.LineComment, "//")) {
		line, _, _ := strings.Cut(text, "\n")
		return len(line)
	}
	if !*closes || !strings.HasPrefix(text, "/*") {
		return 0
	}
	for i, depth := 2, 1; i+1 < len(text); i++ {
		switch pair := text[i : i+2]; {
		case pair == "*/" && depth == 1:
			return i + 2
		case pair == "*/":
			i, depth = i+1, depth-1
		case pair == "/*" && s.NestedComments:
			i, depth = i+1, depth+1
		}
	}
	*closes = false
	return 0 // code that builds has no open comment, so this is inside something else
}
