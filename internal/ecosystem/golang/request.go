package golang

import (
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem/golang/gotypes"
	"example.com/mm/internal/text/lazy"
)

// request is what a job asks for, without what it asks to leave alone.
type request string

var (
	forbidding = lazy.Regexp(`(?i)\b(without|don['’]t|do not|must not|never|no|keep(ing)?|preserv(e|ing))\s([^.,;:\n]|\.\S)*`)
	aboutAPI   = lazy.Regexp(`(?i)\bbreaking[ -]change|\bunexport|\bmajor version|` +
		`\b(break|chang|redesign|rework|renam|remov|delet|drop|shrink|simplif)\w*\s([^.;\n]*\s)?` +
		`(signatures?\b|exported\b|deprecated\b|dead code\b|api\s*($|[.,;:\n]|(of|to|so|for|in|and)\b)|unused (code|func|method|type|export|const|decl|symbol))`)
	kindOfName = lazy.Regexp(`(?i)^(func|function|method|type|struct|interface|field|const|constant|var|variable|package|option)s?$`)
)

func requestOf(asked string) request { return request(forbidding().ReplaceAllString(asked, "")) }

// changesAPI reports whether it is plainly about changing what a package offers.
func (r request) changesAPI() bool { return aboutAPI().MatchString(string(r)) }

// names reports whether it speaks of F, or of the M of T.M. In another case, as in "the median function", the word must be marked as a name.
func (r request) names(name string) bool {
	name = lastName(name)
	// In a command, \b before a name is no part of it.
	words := identifier().FindAllString(strings.ReplaceAll(string(r), `\b`, " "), -1)
	for i, word := range words {
		around := words[max(i-1, 0):min(i+2, len(words))]
		if word == name || strings.EqualFold(word, name) && slices.ContainsFunc(around, kindOfName().MatchString) {
			return true
		}
	}
	return false
}

// covers reports whether it accounts for a break: it names what broke, or a type that came into its signature or left it.
func (r request) covers(b gotypes.Break) bool {
	owner, _, _ := strings.Cut(b.Name, ".")
	if r.names(b.Name) || b.How == "added" && r.names(owner) {
		return true
	}
	old, now, _ := strings.Cut(strings.TrimPrefix(b.How, "changed from "), " to ")
	was, is := typeName().FindAllString(old, -1), typeName().FindAllString(now, -1)
	return slices.ContainsFunc(slices.Concat(was, is), func(name string) bool {
		return slices.Contains(was, name) != slices.Contains(is, name) && (r.names(name) || r.names(strings.ToLower(name)))
	})
}

var typeName = lazy.Regexp(`\b\p{Lu}\w+`)
