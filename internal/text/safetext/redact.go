package safetext

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Mask stands where a secret was.
const Mask = "[redacted]"

// A Redactor finds secrets: whatever has the shape of one, and those that it
// knows, as they are, quoted, URL-encoded, in hex, or anywhere inside base64,
// and across line breaks. It is safe for concurrent use. A nil Redactor goes by shapes alone.
type Redactor struct {
	parent *Redactor
	mu     sync.RWMutex
	forms  []form
	// masked is set once a model may have seen a mask, and literal once it was asked to write that very text.
	masked, literal atomic.Bool
}

// NewRedactor returns a Redactor that knows the secrets.
func NewRedactor(secrets ...string) *Redactor {
	r := &Redactor{}
	for _, secret := range secrets {
		r.Add(secret)
	}
	return r
}

// Child returns the Redactor of one job. It knows all that r does and will, and keeps what it learns to itself.
func (r *Redactor) Child() *Redactor { return &Redactor{parent: r} }

// Grade says how sure it is that something must not be published.
type Grade int

// The grades, from the least sure.
const (
	// Guessed is by the words around a value, or is a signed web token.
	Guessed Grade = iota
	// Generated is a private key. Anyone can make one, and tests do.
	Generated
	// Issued has the form of one service's keys.
	Issued
	// Given is a value that the job was given.
	Given
	// Own is one of the worker's secrets.
	Own
)

type span struct{ start, end int }

// Found is a secret in a text.
type Found struct {
	span
	Grade Grade
	// What names the rule that found it, or says whose it is.
	What  string
	known bool
}

// find returns the secrets of a text in order. Of those that overlap it makes one, of the highest grade.
func (r *Redactor) find(path, text string) []Found {
	return join(append(r.byValue(text), byShape(path, text)...))
}

func join(found []Found) (joined []Found) {
	slices.SortFunc(found, func(a, b Found) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.What, b.What)) })
	for _, next := range found {
		if len(joined) == 0 || next.start >= joined[len(joined)-1].end {
			joined = append(joined, next)
			continue
		}
		last := &joined[len(joined)-1]
		last.end = max(last.end, next.end)
		if next.Grade > last.Grade {
			last.Grade, last.What, last.known = next.Grade, next.What, next.known
		}
	}
	return joined
}

// Redact returns text with Mask in place of each secret.
func (r *Redactor) Redact(text string) string {
	found := r.find("", text)
	if len(found) > 0 && r != nil {
		r.masked.Store(true)
	}
	return mask(text, found)
}

// RedactOwn masks the worker's secrets alone, in a text whose other keys are the repository's and must stay whole.
func (r *Redactor) RedactOwn(text string) string {
	return mask(text, slices.DeleteFunc(join(r.byValue(text)), func(f Found) bool { return f.Grade != Own }))
}

func mask(text string, found []Found) string {
	return replace(text, found, func(int) string { return Mask })
}

// replace puts with(i) in the place of found[i].
func replace(text string, found []Found, with func(i int) string) string {
	if len(found) == 0 {
		return text
	}
	var out strings.Builder
	done := 0
	for i, f := range found {
		out.WriteString(text[done:f.start])
		out.WriteString(with(i))
		done = f.end
	}
	out.WriteString(text[done:])
	return out.String()
}
