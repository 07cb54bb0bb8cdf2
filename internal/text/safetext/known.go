package safetext

import (
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"slices"
	"sort"
	"strconv"
	"strings"

	"example.com/mm/internal/text/lazy"
)

const (
	// minSecret spares the placeholders that local model servers take as keys
	// ("none", "ollama"), which would otherwise be cut out of ordinary text.
	minSecret = 8
	// minKeyLine tells the payload of a key file from its headings.
	minKeyLine = 40
)

// placeholders are the longer ones that servers' manuals suggest, and that their containers start with.
var placeholders = []string{
	"anything", "whatever", "placeholder", "required", "notneeded", "notrequired", "nokeyrequired", "sknokeyrequired",
	"lmstudio", "llamacpp", "localhost", "dummykey", "skdummy", "yourapikey", "postgres", "postgresql", "rabbitmq", "keycloak",
}

// form is one way to write a known secret.
type form struct {
	text  string
	grade Grade
	what  string
}

// Add makes one of the worker's secrets known, unless it is shorter than 8 bytes or a common word.
func (r *Redactor) Add(secret string) {
	grade := Own
	if len(secret) < 16 {
		grade = Given // a repository may have such a text by chance
	}
	r.learn(secret, grade, "one of the worker's secrets")
}

var wordLike = lazy.Regexp(`^[A-Za-z][a-z]{0,15}$`)

// isWord reports whether a value is one that source code has anyway. To mask it there would hide nothing, and would tell it.
func (set *ruleSet) isWord(value string) bool {
	word := strings.NewReplacer("-", "", "_", "", ".", "").Replace(strings.ToLower(value))
	common := func(stem string) bool {
		ending, fits := strings.CutPrefix(word, stem)
		return fits && slices.Contains([]string{"", "s", "d", "ed", "ing", "ion", "ment", "me", "it"}, ending)
	}
	return slices.Contains(placeholders, word) || wordLike().MatchString(value) && slices.ContainsFunc(set.words, common)
}

func (r *Redactor) learn(secret string, grade Grade, what string) {
	if secret = strings.TrimSpace(secret); len(unwrap(secret)) < minSecret || rules().isWord(secret) {
		return
	}
	texts := encodings(secret)
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if len(line) >= minKeyLine && !strings.Contains(line, " ") && strings.Trim(line, "*-=#") != "" {
			texts = append(texts, line)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, text := range texts {
		if f := (form{unwrap(text), grade, what}); !slices.Contains(r.forms, f) {
			r.forms = append(r.forms, f)
		}
	}
}

// Forget undoes Add, for a secret of one line that has expired.
func (r *Redactor) Forget(secret string) {
	texts := encodings(secret)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forms = slices.DeleteFunc(r.forms, func(f form) bool { return slices.Contains(texts, f.text) })
}

func encodings(secret string) []string {
	quoted, query, hexed := strconv.Quote(secret), url.QueryEscape(secret), hex.EncodeToString([]byte(secret))
	forms := []string{
		secret, quoted[1 : len(quoted)-1], hexed, strings.ToUpper(hexed),
		query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(secret), url.User(secret).String(),
	}
	for _, enc := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		forms = append(forms, enc.EncodeToString([]byte(secret)))
		// Inside longer data, such as "user:secret", the secret starts at one of
		// three offsets. Take the characters that depend on the secret alone.
		for offset := range 3 {
			text := enc.EncodeToString(append(make([]byte, offset), secret...))
			forms = append(forms, text[(offset*8+5)/6:(offset+len(secret))*8/6])
		}
	}
	return forms
}

// unwrap removes line breaks, which base64 and terminals put inside long words.
func unwrap(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, "\n", ""), "\r", "")
}

// byValue finds the known secrets, those of the parent included.
func (r *Redactor) byValue(text string) (found []Found) {
	flat := unwrap(text)
	for ; r != nil; r = r.parent {
		r.mu.RLock()
		for _, f := range r.forms {
			for from := 0; ; from++ {
				i := strings.Index(flat[from:], f.text)
				if i < 0 {
					break
				}
				from += i
				found = append(found, Found{span{from, from + len(f.text)}, f.grade, f.what, true})
			}
		}
		r.mu.RUnlock()
	}
	if len(found) == 0 || len(flat) == len(text) {
		return found
	}
	// breaks has, for each line break, the offset in flat of the byte that follows it.
	var breaks []int
	for i := range len(text) {
		if text[i] == '\n' || text[i] == '\r' {
			breaks = append(breaks, i-len(breaks))
		}
	}
	for i := range found {
		f := &found[i]
		f.span = span{f.start + sort.SearchInts(breaks, f.start+1), f.end + sort.SearchInts(breaks, f.end)}
	}
	return found
}
