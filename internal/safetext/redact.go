package safetext

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	// Mask stands where a secret was.
	Mask = "[redacted]"

	// minSecret spares the placeholders that local model servers take as keys
	// ("none", "ollama"), which would otherwise be cut out of ordinary text.
	minSecret = 8
	// minKeyLine tells the payload of a key file from its headings.
	minKeyLine = 40
)

// placeholders are the longer ones that servers' manuals suggest.
var placeholders = []string{
	"anything", "whatever", "placeholder", "required", "notneeded", "notrequired", "nokeyrequired", "sknokeyrequired",
	"lmstudio", "llamacpp", "localhost", "dummykey", "skdummy", "yourapikey",
}

// A Redactor finds known secrets: as they are, quoted, URL-encoded, in hex, or
// anywhere inside base64, and across line breaks. It is safe for concurrent use.
// A nil Redactor knows none.
type Redactor struct {
	mu    sync.RWMutex
	forms []string
}

// NewRedactor returns a Redactor that knows the secrets.
func NewRedactor(secrets ...string) *Redactor {
	r := &Redactor{}
	for _, secret := range secrets {
		r.Add(secret)
	}
	return r
}

// Add makes a secret known, unless it is shorter than 8 bytes or a well-known placeholder.
func (r *Redactor) Add(secret string) {
	secret = strings.TrimSpace(secret)
	word := strings.NewReplacer("-", "", "_", "", ".", "").Replace(strings.ToLower(secret))
	if len(unwrap(secret)) < minSecret || slices.Contains(placeholders, word) {
		return
	}
	forms := encodings(secret)
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if len(line) >= minKeyLine && !strings.Contains(line, " ") && strings.Trim(line, "*-=#") != "" {
			forms = append(forms, line)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, form := range forms {
		if form = unwrap(form); !slices.Contains(r.forms, form) {
			r.forms = append(r.forms, form)
		}
	}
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

// Holds reports whether data has a known secret in it.
func (r *Redactor) Holds(data []byte) bool {
	return len(r.find(string(data))) > 0
}

// Redact returns s with Mask in place of each known secret.
func (r *Redactor) Redact(s string) string {
	spans := r.find(s)
	if len(spans) == 0 {
		return s
	}
	var out strings.Builder
	at := 0 // in unwrap(s)
	for i := range len(s) {
		isBreak := s[i] == '\n' || s[i] == '\r'
		switch {
		case len(spans) == 0 || at < spans[0].start || at == spans[0].start && isBreak:
			out.WriteByte(s[i])
		case at == spans[0].start:
			out.WriteString(Mask)
		}
		if !isBreak {
			at++
		}
		if len(spans) > 0 && at == spans[0].end {
			spans = spans[1:]
		}
	}
	return out.String()
}

type span struct{ start, end int }

// find returns where the secrets are in unwrap(s), in order, overlaps joined.
func (r *Redactor) find(s string) []span {
	if r == nil {
		return nil
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	s = unwrap(s)
	var found []span
	for _, form := range r.forms {
		for from := 0; ; from++ {
			i := strings.Index(s[from:], form)
			if i < 0 {
				break
			}
			from += i
			found = append(found, span{from, from + len(form)})
		}
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var joined []span
	for _, next := range found {
		if last := len(joined) - 1; last >= 0 && next.start < joined[last].end {
			joined[last].end = max(joined[last].end, next.end)
		} else {
			joined = append(joined, next)
		}
	}
	return joined
}
