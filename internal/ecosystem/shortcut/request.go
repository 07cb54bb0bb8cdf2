package shortcut

import (
	"slices"
	"strings"
	"unicode"
)

// request is what a job was asked to do, with its command.
type request struct {
	text string
	// words are its words as fold leaves them, and names has those and each two or three of them joined.
	words []string
	names set
}

func newRequest(text string) request {
	r := request{text: text, names: set{}}
	// A command may have a name between two of a pattern's escapes, as in \bname\b.
	for _, w := range strings.FieldsFunc(strings.ReplaceAll(text, `\b`, " "), func(r rune) bool { return !isLetter(r) && r != '_' }) {
		r.words = append(r.words, fold(w))
	}
	for i := range r.words {
		for n := 1; n <= 3 && i+n <= len(r.words); n++ {
			r.names[strings.Join(r.words[i:i+n], "")] = true
		}
	}
	return r
}

func isLetter(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// fold makes parse_url and parseURL the same.
func fold(name string) string {
	return strings.ToLower(strings.Map(func(r rune) rune {
		if isLetter(r) {
			return r
		}
		return -1
	}, name))
}

func (r request) mentions(name string) bool { return r.names[fold(name)] || r.names[fold(name)+"s"] }

// refusal matches a word after which a thing is named as what is not wanted.
const refusal = `^(no|not|t|dont|never|without|avoid|instead|replace|implement|remove|fill|finish|complete|resolve|fix|un)$`

// wants reports whether it has a word of this kind, and not just after a refusal.
func (r request) wants(kind pattern) bool {
	isRefusal := func(w string) bool { return matches(refusal, w) }
	for i, w := range r.words {
		if matches(kind, w) && !slices.ContainsFunc(r.words[max(0, i-4):i], isRefusal) {
			return true
		}
	}
	return false
}
