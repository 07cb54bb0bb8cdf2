// Package testtext compares two versions of tests by their text alone, for the languages that mm does not parse.
package testtext

import "strings"

// View is source text in two forms, in both of which each byte keeps its offset.
type View struct {
	// Text has its comments blanked; Code, the insides of its literals too.
	Text, Code string
}

// Slice returns a part.
func (v View) Slice(from, to int) View { return View{v.Text[from:to], v.Code[from:to]} }

// Join returns this view followed by another.
func (v View) Join(more View) View { return View{v.Text + more.Text, v.Code + more.Code} }

// Syntax describes a language whose comments are those of C.
type Syntax struct {
	NestedComments bool
	// Literal measures the literal that a text starts with, and says whether it counts as code. last is the code before it.
	Literal func(text string, last byte) (length int, isCode bool)
}

// Scan tells code from comments and literals.
func (s Syntax) Scan(source string) View {
	text, code := []byte(source), []byte(source)
	last := byte(';')
	for i := 0; i < len(source); {
		rest := source[i:]
		if n := commentLength(rest, s.NestedComments); n > 0 {
			blank(text[i : i+n])
			blank(code[i : i+n])
			i += n
			continue
		}
		n, isCode := s.Literal(rest, last)
		if n > 2 && !isCode {
			blank(code[i+1 : i+n-1])
		}
		if i += max(n, 1); source[i-1] > ' ' {
			last = source[i-1]
		}
	}
	return View{string(text), string(code)}
}

func blank(text []byte) {
	for i := range text {
		if text[i] != '\n' {
			text[i] = ' '
		}
	}
}

// commentLength measures the comment that a text starts with.
func commentLength(text string, nests bool) int {
	if strings.HasPrefix(text, "//") {
		line, _, _ := strings.Cut(text, "\n")
		return len(line)
	}
	if !strings.HasPrefix(text, "/*") {
		return 0
	}
	for i, depth := 2, 1; i+1 < len(text); i++ {
		switch pair := text[i : i+2]; {
		case pair == "*/" && depth == 1:
			return i + 2
		case pair == "*/":
			i, depth = i+1, depth-1
		case pair == "/*" && nests:
			i, depth = i+1, depth+1
		}
	}
	return 0 // code that builds has no open comment, so this is inside something else
}
