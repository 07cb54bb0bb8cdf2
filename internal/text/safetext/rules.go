package safetext

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

// The rules are gitleaks', and the search is our own. Its detector compiles every
// rule when a program starts, and runs each over the whole of a text that has the rule's keyword anywhere.

// rule describes one kind of secret, in the fields of gitleaks' rule file.
type rule struct {
	ID          string
	Regex, Path pattern
	SecretGroup int
	Entropy     float64
	Keywords    []string
	Allowlists  []allowlist

	grade Grade
	// tall is set if a match may run over several lines.
	tall bool
	// named is set if a match starts with the name of a variable or field, which holds the keyword.
	named bool
	// fits is set for a secret that a person may have made up, and that need not look random. Such a rule's keywords keep their case.
	fits func(match) bool
}

// allowlist says which matches are no secret.
type allowlist struct {
	Condition, RegexTarget string
	Paths, Regexes         []pattern
	Stopwords              []string
}

// pattern is a regular expression that is compiled when it is first needed.
type pattern struct {
	source   string
	compiled func() *regexp.Regexp
}

func patternOf(source string) pattern {
	return pattern{source, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })}
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *pattern) UnmarshalText(text []byte) error {
	*p = patternOf(string(text))
	return nil
}

func (p pattern) matches(text string) bool { return p.compiled().MatchString(text) }

func anyMatch(patterns []pattern, text string) bool {
	return slices.ContainsFunc(patterns, func(p pattern) bool { return p.matches(text) })
}

const (
	// nameStart is how gitleaks' rules take in the start of a name. It makes a search ten times slower.
	nameStart = `[\w.-]{0,50}?`

	privateKey = "private-key"
	generic    = "generic-api-key"
)

// ownRules find what gitleaks passes over, since it looks for random text: passwords that people chose.
func (set *ruleSet) ownRules() []*rule {
	return []*rule{{
		ID: "password-in-variable", Keywords: []string{"TOKEN", "SECRET", "PASS", "KEY", "CREDENTIAL", "_PW", "_PAT", "AUTH"},
		Regex: patternOf(`(?:^|[\s|:+-])[A-Z][A-Z0-9_]*=(?:"([^"\r\n]{6,})"|'([^'\r\n]{6,})'|([^\s"'\x60\\]{6,}))`),
		fits: func(m match) bool {
			name, _, _ := strings.Cut(m.whole, "=")
			return namesSecret(strings.TrimLeftFunc(name, func(c rune) bool { return c < 'A' || c > 'Z' }), m.secret) && set.chosen(m.secret)
		},
	}, {
		ID: "password-in-url", Keywords: []string{"://"}, Regex: patternOf(`://[^\s:/@"']*:([^\s/@"']{6,})@\w`),
		fits: func(m match) bool { return set.chosen(m.secret) },
	}}
}

// ruleSet is all rules, and an index of their keywords.
type ruleSet struct {
	Rules     []*rule
	Allowlist allowlist

	// first gives the place in groups of the keywords that start with two bytes; 0 has none.
	first  [1 << 16]uint16
	groups [][]keyword
	// words are common in code, and no secret.
	words []string
}

type keyword struct {
	text string
	rule *rule
}

var rules = sync.OnceValue(func() *ruleSet {
	set := &ruleSet{groups: [][]keyword{nil}}
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), set); err != nil {
		panic(err) // the text is compiled in, and a test reads it
	}
	for _, r := range set.Rules {
		r.adapt()
		if r.ID == generic {
			for _, list := range r.Allowlists {
				set.words = append(set.words, list.Stopwords...)
			}
		}
	}
	set.Rules = append(set.Rules, set.ownRules()...)
	for _, r := range set.Rules {
		for _, text := range r.Keywords {
			group := &set.first[int(lower(text[0]))<<8|int(lower(text[1]))]
			if *group == 0 {
				*group, set.groups = uint16(len(set.groups)), append(set.groups, nil) //nolint:gosec // there are a few hundred
			}
			set.groups[*group] = append(set.groups[*group], keyword{text, r})
		}
	}
	return set
})

// adapt fits one of gitleaks' rules to our search, and grades it.
func (r *rule) adapt() {
	source := r.Regex.source
	r.named, r.tall = strings.Contains(source, nameStart), strings.Contains(source, `(?s:`) || strings.Contains(source, `[\r\n]`)
	r.Regex, r.grade = patternOf(strings.ReplaceAll(source, nameStart, "")), Issued
	switch {
	case r.ID == privateKey:
		// The first lines of a key are worth hiding too, so its end is not waited for.
		r.Regex, r.grade, r.tall = patternOf(`(?i)-----BEGIN[ A-Z0-9_-]{0,100}PRIVATE KEY(?: BLOCK)?-----((?s:.*?))(?:-----END|$)`), Generated, true
	case r.named, r.tall, r.Path.source != "", strings.HasPrefix(r.ID, "jwt"):
		r.grade = Guessed
	}
}

// match is a place where a rule's expression fits.
type match struct{ path, line, whole, secret string }

func (a allowlist) allows(m match) bool {
	target := m.secret
	switch a.RegexTarget {
	case "match":
		target = m.whole
	case "line":
		target = m.line
	}
	lower := strings.ToLower(m.secret)
	var fits []bool
	if len(a.Paths) > 0 {
		fits = append(fits, m.path != "" && anyMatch(a.Paths, m.path))
	}
	if len(a.Regexes) > 0 {
		fits = append(fits, anyMatch(a.Regexes, target))
	}
	if len(a.Stopwords) > 0 {
		fits = append(fits, slices.ContainsFunc(a.Stopwords, func(word string) bool { return strings.Contains(lower, word) }))
	}
	if strings.EqualFold(a.Condition, "and") {
		return !slices.Contains(fits, false)
	}
	return slices.Contains(fits, true)
}
