package phrase

import (
	"bytes"
	"encoding/json"
	"strings"

	"example.com/mm/internal/text/lazy"
)

var literal = lazy.Regexp(`"(?:[^"\\]|\\.)*"`)

// MapStrings rewrites each string of a valid JSON value with f, which may be
// nil. The result is compact, keeps the order of keys, and is the same however
// the strings were escaped, so storing a call does not change its bytes.
func MapStrings(value json.RawMessage, f func(string) string) json.RawMessage {
	var compact bytes.Buffer
	if json.Compact(&compact, value) != nil {
		return value
	}
	return literal().ReplaceAllFunc(compact.Bytes(), func(quoted []byte) []byte {
		var s string
		_ = json.Unmarshal(quoted, &s) // Compact has checked it.
		if f != nil {
			s = f(s)
		}
		return []byte(Quote(s))
	})
}

// Quote returns s as a JSON string, leaving <, > and & readable.
func Quote(s string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // Every string can be encoded.
	return strings.TrimSuffix(out.String(), "\n")
}
