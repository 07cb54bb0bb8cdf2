package maven

import (
	"regexp"

	"example.com/mm/internal/ecosystem/testtext"
)

var (
	quoted = regexp.MustCompile(`^(?:"""(?s:\\.|[^\\])*?"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+')`)
	syntax = testtext.Syntax{Literal: literal}
)

// literal measures the text block, string or character that a text starts with.
func literal(text string, _ byte) (length int, isCode bool) {
	if text[0] != '"' && text[0] != '\'' {
		return 0, false
	}
	return len(quoted.FindString(text)), false
}
