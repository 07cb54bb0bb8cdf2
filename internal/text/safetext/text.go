// Package safetext keeps text from users, repositories and models from acting:
// on a terminal, on a forge, or by giving a secret away.
package safetext

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/mm/internal/text/lazy"
)

// escapeCode matches whole sequences, so that their parameters do not stay
// behind as litter. Safety does not rest on it: Terminal drops any ESC left.
var escapeCode = lazy.Regexp(
	`(?:\x1b\[|\x{9b})[0-?]*[ -/]*[@-~]` +
		`|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)` +
		`|\x1b[()][0-~]|\x1b[78=>cM]`)

// Terminal returns s as valid UTF-8 without escape codes, controls, or the
// invisible characters that reorder or hide text. It keeps tabs, and turns
// every kind of line end into "\n".
func Terminal(s string) string {
	if strings.Contains(s, "\x1b") || strings.Contains(s, "\u009b") {
		s = escapeCode().ReplaceAllString(strings.ToValidUTF8(s, "\ufffd"), "")
	}
	return strings.Map(func(r rune) rune {
		switch {
		case ' ' <= r && r <= '~', r == '\n', r == '\t':
			return r
		case r == '\r', r == '\u0085', r == '\u2028', r == '\u2029':
			return '\n'
		case unicode.IsControl(r), hidden(r):
			return -1
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

// hidden leaves out the joiners, which scripts and emoji need.
func hidden(r rune) bool {
	isTag := r >= 0xe0000 && r <= 0xe007f
	return isTag || r == '\ufeff' || r == '\u200b' || unicode.Is(unicode.Bidi_Control, r)
}

// Line returns s as one line that is safe for a terminal and has at most limit
// characters, the last of which is "…" if any were cut.
func Line(s string, limit int) string {
	s = strings.Join(strings.Fields(Terminal(s)), " ")
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	if limit < 1 {
		return ""
	}
	return strings.TrimRight(string([]rune(s)[:limit-1]), " ") + "…"
}
