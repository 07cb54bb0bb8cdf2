// Package jsonargs turns what a model wrote as a call's arguments into a JSON object.
package jsonargs

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/kaptinlin/jsonrepair"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// The reasons why arguments cannot be used, worded for the model.
var (
	ErrCutOff    = errors.New("its arguments stop before their end")
	ErrSyntax    = errors.New(`its arguments are not valid JSON (inside a string, write each " as \")`)
	ErrNotObject = errors.New("its arguments are not one JSON object")
)

// maxRepair bounds what is left for the library once the strings are set
// aside. Real arguments leave a few hundred bytes, and the library recurses.
const maxRepair = 16 << 10

var (
	wrapping = lazy.Regexp("^```\\w*|```$")
	debris   = lazy.Regexp(`^(?:[\s}\],;]|</?[\w|]+>)*$`)
)

// Repair returns text as a compact JSON object. It fixes syntax only where the
// meaning is certain, and never completes arguments that stop short.
func Repair(text string) (json.RawMessage, error) {
	text = strings.TrimSpace(wrapping().ReplaceAllString(strings.TrimSpace(text), ""))
	var inner string
	var list []json.RawMessage
	switch {
	case text == "" || text == "null":
		return json.RawMessage("{}"), nil
	case json.Unmarshal([]byte(text), &inner) == nil:
		return Repair(inner)
	case json.Unmarshal([]byte(text), &list) == nil && len(list) == 1 && list[0][0] == '{':
		text = string(list[0])
	}
	object, rest, err := Cut(text)
	switch {
	case err != nil:
		return nil, err
	case debris().MatchString(rest):
		return object, nil
	case string(object) == "{}" && strings.HasPrefix(rest, "{"): // Some servers open each call with empty arguments.
		return Repair(rest)
	}
	return nil, ErrNotObject
}

// Cut reads the object at the start of text, fixing it as Repair does, and returns what follows it.
func Cut(text string) (object json.RawMessage, rest string, err error) {
	text = strings.TrimLeft(text, " \t\r\n")
	if !strings.HasPrefix(text, "{") {
		return nil, text, ErrNotObject
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	if decoder.Decode(&object) == nil {
		return phrase.MapStrings(object, nil), text[decoder.InputOffset():], nil
	}
	// The library guesses at strings: it takes some for Windows paths and doubles
	// their backslashes. So it sees only the structure, with numbers for strings.
	skeleton, values, rest, err := mask(text)
	if err != nil {
		return nil, "", err
	}
	if len(skeleton) > maxRepair {
		return nil, rest, ErrSyntax
	}
	fixed, err := jsonrepair.Repair(skeleton)
	if err != nil || !json.Valid([]byte(fixed)) || fixed[0] != '{' || guessed(skeleton, fixed) {
		return nil, rest, ErrSyntax
	}
	next, intact := 0, true
	object = phrase.MapStrings(json.RawMessage(fixed), func(s string) string {
		if next < len(values) && s == placeholder(next) {
			next++
			return values[next-1]
		}
		intact = intact && !strings.Contains(s, "§")
		return s
	})
	if !intact || next != len(values) {
		return nil, rest, ErrSyntax
	}
	return object, rest, nil
}

// guessed reports whether the library made up a value that was missing, or dropped an ellipsis.
func guessed(before, after string) bool {
	nulls := strings.Count(before, "null") + strings.Count(before, "None")
	return strings.Count(after, "null") > nulls || strings.Count(after, ":") != strings.Count(before, ":") ||
		strings.Count(after, "...") != strings.Count(before, "...")
}

func placeholder(n int) string { return "§" + strconv.Itoa(n) }

// gemmaQuote is what Gemma writes on both sides of a string, which has no escapes.
const gemmaQuote = `<|"|>`

// mask copies the object at the start of text with a placeholder for each string.
func mask(text string) (skeleton string, values []string, rest string, err error) {
	var out strings.Builder
	for depth := 0; text != ""; {
		if c := text[0]; c != '"' && c != '\'' && !strings.HasPrefix(text, gemmaQuote) {
			out.WriteByte(c)
			text = text[1:]
			switch c {
			case '{', '[':
				depth++
			case '}', ']':
				depth--
			}
			if depth == 0 {
				return out.String(), values, text, nil
			}
			continue
		}
		var value string
		if value, text, err = cutString(text); err != nil {
			return "", nil, "", err
		}
		out.WriteString(`"` + placeholder(len(values)) + `"`)
		values = append(values, value)
	}
	return "", nil, "", ErrCutOff
}

var (
	// afterString is what may follow a string. Anything else means that the quote
	// which seemed to close it was part of it, and then its end is anyone's guess.
	afterString = lazy.Regexp(`^(?:\s*(?:[,:}\]]|$)|\s+"\w+"\s*:)`)
	escape      = lazy.Regexp(`(?s)(?:\\u[0-9a-fA-F]{4})+|\\.`)
)

// cutString reads a quoted string that may hold raw line ends, and escapes that JSON lacks.
func cutString(text string) (value, rest string, err error) {
	if body, ok := strings.CutPrefix(text, gemmaQuote); ok {
		if value, rest, ok = strings.Cut(body, gemmaQuote); !ok {
			return "", "", ErrCutOff
		}
		return value, rest, nil
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case text[0]:
			if !afterString().MatchString(text[i+1:]) {
				return "", "", ErrSyntax
			}
			return escape().ReplaceAllStringFunc(text[1:i], unescape), text[i+1:], nil
		}
	}
	return "", "", ErrCutOff
}

func unescape(sequence string) string {
	var value string
	switch {
	case sequence == `\'`:
		return "'"
	case json.Unmarshal([]byte(`"`+sequence+`"`), &value) == nil:
		return value
	}
	return sequence // As in a regular expression's \d, the backslash is meant.
}
