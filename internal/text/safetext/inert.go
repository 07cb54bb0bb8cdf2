package safetext

import (
	"regexp"

	"example.com/mm/internal/text/lazy"
)

var (
	// closing is a keyword of any forge before a reference to an
	// issue. Any punctuation may part them, since Markdown can make it vanish.
	closing = lazy.Regexp(`(?i)((?:^|[^a-z])` +
		`(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?|reopen(?:s|ed)?))` +
		`(?:[^\pL\pN]+issues?)?([^\pL\pN]*?(?:[#!]\d|g[hl]-\d)` +
		`|[^\pL\pN]+(?:[\w./-]+[#!]\d|https?://\S+/(?:issues|incident|work_items|pulls?)/\d))`)

	// mention spares addresses and versions: pat@example.com, yaml@v3.
	mention = lazy.Regexp(`(^|[^A-Za-z0-9])@([A-Za-z0-9_])`)

	skipCI     = lazy.Regexp(`(?i)[\[*](\s*(?:(?:skip|no)[\s_-]*(?:ci|actions)|(?:ci|actions)[\s_-]*skip)\s*)[\]*]`)
	skipChecks = lazy.Regexp(`(?i)(skip)-(checks\s*:)`)
)

// Inert returns s, safe for a terminal, in a form that closes no issue, mentions
// nobody and skips no CI when it is in a commit message or a title. The changes
// are visible, and read naturally:
//
//	Fixes #12   Fixes ticket #12
//	@pat        @ pat
//	[skip ci]   (skip ci)
func Inert(s string) string {
	s = Terminal(s)
	s = replaceAll(skipCI(), s, "($1)")
	s = skipChecks().ReplaceAllString(s, "$1 $2")
	s = replaceAll(closing(), s, "$1 ticket$2")
	return replaceAll(mention(), s, "$1@ $2")
}

// InertPage is Inert for text that is read in a browser, where an invisible word
// joiner can stop a mention and leave "@types/node" looking as it was typed.
func InertPage(s string) string {
	return Inert(replaceAll(mention(), Terminal(s), "$1@\u2060$2"))
}

// replaceAll repeats until nothing matches, because one match can hide another
// that overlaps it.
func replaceAll(pattern *regexp.Regexp, s, with string) string {
	for {
		next := pattern.ReplaceAllString(s, with)
		if next == s {
			return s
		}
		s = next
	}
}
