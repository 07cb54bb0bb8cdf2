package gitlab

import "example.com/mm/internal/text/lazy"

// GitLab takes a line such as "/merge" in a description or a note for a command, and runs it with the token's rights.
// So every text is sent through disarm, and read back through restore: the rest of mm sees just what it wrote.
//
// All lines of that shape are disarmed. The commands vary with GitLab's version, and so does what it takes for code,
// where it looks for none. It drops carriage returns before it looks.
const (
	joiner  = "\u2060" // invisible, and no space that could be trimmed
	indent  = `(?m)^([\pZ\p{Cc}]*)`
	command = `(` + joiner + `*/[\r\pL\pN_-]+(?:$|[\pZ\p{Cc}]))`
)

var (
	armed    = lazy.Regexp(indent + command)
	disarmed = lazy.Regexp(indent + joiner + command)
)

// disarm returns a text, or nil for none, as the client's options take it.
func disarm(text *string) *string {
	if text == nil {
		return nil
	}
	return new(armed().ReplaceAllString(*text, "${1}"+joiner+"${2}"))
}

func restore(text string) string { return disarmed().ReplaceAllString(text, "${1}${2}") }
