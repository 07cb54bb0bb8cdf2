package interactive

import (
	"strings"

	"example.com/mm/internal/text/lazy"
)

// markup is where a call written as text, or inline reasoning, may begin.
var markup = lazy.Regexp(`(?m)^[ \t]*(?:TOOL\b|[{<])|<(?:\||tool|function|/?think)`)

// prose picks, from a reply that is still arriving, the words that are meant for a person.
type prose struct {
	shown strings.Builder
	// unsure has arrived and is not yet shown; once held, the rest waits for the whole reply.
	unsure string
	held   bool
}

// add returns what can be shown now that a piece has come.
func (p *prose) add(piece string) string {
	if p.held {
		return ""
	}
	if p.unsure += piece; p.shown.Len() == 0 {
		p.unsure = strings.TrimLeft(p.unsure, " \t\r\n")
	}
	// The last word may be the start of a marker. It keeps the space before it, so a line's start is known.
	end := strings.LastIndexAny(p.unsure, " \n")
	const longestMarker = 12
	if len(p.unsure)-end > longestMarker {
		end = len(p.unsure)
	}
	lead := ""
	if p.shown.Len() > 0 {
		lead = "." // unsure does not start a line
	}
	if at := markup().FindStringIndex(lead + p.unsure); at != nil {
		end, p.held = at[0]-len(lead), true
	}
	sure := strings.TrimRight(p.unsure[:max(end, 0)], " \t\r\n")
	p.unsure = p.unsure[len(sure):]
	p.shown.WriteString(sure)
	return sure
}

// rest returns what is left to show of the reply's words as the loop understood them.
func (p *prose) rest(whole string) string {
	shown := p.shown.String()
	if rest, ok := strings.CutPrefix(whole, shown); ok {
		return rest
	}
	if strings.Contains(shown, whole) {
		return ""
	}
	return "\n\n" + whole
}
