package cargo

import (
	"regexp"
	"slices"
	"strings"

	"example.com/mm/internal/text/lazy"
)

// token is a word, a literal or a sign of Rust, or a pair of brackets with what they hold.
type token struct {
	text  string
	parts []clause
}

// clause is a statement, an argument, a field or a row.
type clause []token

var word = lazy.Regexp(`^(?:[\pL\pN_]+|::|=>|==|&&|\|\|)`)

// clausesOf reads code without comments, and leaves out what cannot decide a test: layout, messages, borrows and copies.
func clausesOf(code string) []clause {
	var all []clause
	for code != "" { // more than once only after a stray closing bracket
		var some []clause
		some, code = readClauses(code)
		all = append(all, some...)
	}
	return all
}

// readClauses reads up to a closing bracket, and returns what follows that.
func readClauses(code string) (all []clause, rest string) {
	var current clause
	end := func() {
		if current = current.plain(); len(current) > 0 {
			all = append(all, current)
		}
		current = nil
	}
	for code = strings.TrimSpace(code); code != ""; code = strings.TrimSpace(code) {
		n, _ := literal(code, 0)
		if n == 0 {
			n = max(1, len(word().FindString(code)))
		}
		t := token{text: code[:n]}
		code = code[n:]
		switch t.text {
		case ")", "]", "}":
			end()
			return all, code
		case ",", ";":
			end()
			continue
		case "(", "[", "{":
			t.parts, code = readClauses(code)
		}
		if current.endsBefore(t) {
			end()
		}
		current = append(current, t)
	}
	end()
	return all, ""
}

// endsBefore reports whether a clause needs no sign to end it: it is an attribute, or a block that the token does not carry on.
func (c clause) endsBefore(next token) bool {
	if len(c) == 0 {
		return false
	}
	last := c[len(c)-1].text
	return c[0].text == "#" && last == "[" || last == "{" && next.text != "else" && (isName(next.text) || next.text == "#")
}

var wholeName = lazy.Regexp(`^[\pL_][\pL\pN_]*$`)

func isName(text string) bool { return wholeName().MatchString(text) }

// String shows brackets by their opening one alone.
func (c clause) String() string {
	var b strings.Builder
	for _, t := range c {
		b.WriteString(t.text + " ")
	}
	return b.String()
}

// has reports whether a clause, or one inside it, matches a pattern.
func (c clause) has(pattern *regexp.Regexp) bool {
	return pattern.MatchString(c.String()) || slices.ContainsFunc(c, func(t token) bool {
		return slices.ContainsFunc(t.parts, func(part clause) bool { return part.has(pattern) })
	})
}

var (
	idleStatement = lazy.Regexp(`^(use |e?print(ln)? ! \( $)`)
	idleAttribute = lazy.Regexp(`^(allow|expect|derive|inline|cfg|cfg_attr|ignore|track_caller|rustfmt) `)
	conversions   = strings.Fields("clone to_string to_owned into as_str as_ref")
)

// plain returns one form of the many in which a clause can ask the same; nil if it asks nothing.
func (c clause) plain() (out clause) {
	isIdle := len(c) == 2 && c[0].text == "#" && len(c[1].parts) > 0 && idleAttribute().MatchString(c[1].parts[0].String())
	if isIdle || idleStatement().MatchString(c.String()) {
		return nil
	}
	for _, t := range c {
		out = append(out, t)
		n := len(out)
		switch called := t.text == "(" && n > 2; {
		case t.text == "&" || t.text == "mut":
			out = out[:n-1]
		case t.text == "::" && n > 1 && slices.Contains([]string{"crate", "super", "self"}, out[n-2].text):
			out = out[:n-2]
		case called && out[n-3].text == "." && slices.Contains(conversions, out[n-2].text):
			out = out[:n-3]
		case called && out[n-3].text == "." && out[n-2].text == "expect":
			out[n-2].text, out[n-1].parts = "unwrap", nil
		case called && out[n-2].text == "!":
			out[n-3].text, out[n-1].parts = plainMacro(out[n-3].text, t.parts)
		}
	}
	return out
}

// plainMacro takes the message out of an assertion, and gives a comparison one form.
func plainMacro(macro string, args []clause) (string, []clause) {
	switch {
	case macro == "panic" || macro == "unreachable":
		return "panic", nil
	case macro == "assert" && len(args) > 0:
		at := slices.IndexFunc(args[0], func(t token) bool { return t.text == "==" })
		if at > 0 && at < len(args[0])-1 && !strings.Contains(args[0].String(), "||") && !strings.Contains(args[0].String(), "&&") {
			return plainMacro("assert_eq", []clause{args[0][:at], args[0][at+1:]})
		}
		return macro, args[:1]
	case macro == "assert_eq" && len(args) > 1 && args[1].String() == "true ":
		return "assert", args[:1]
	case macro == "assert_eq" && len(args) > 1 && args[1].String() == "false ":
		return "assert", []clause{append(clause{{text: "!"}}, args[0]...)}
	case (macro == "assert_eq" || macro == "assert_ne") && len(args) > 1:
		return macro, args[:2]
	}
	return macro, args
}
