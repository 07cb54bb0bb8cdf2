package agentloop

import (
	"slices"

	"example.com/mm/internal/text/lazy"
)

var (
	failedCommand = lazy.Regexp(`\[(?:exit code [1-9]\d*|timed out after [^\n]*)\]$`)
	mayWellFail   = lazy.Regexp(`"command": ?"(?:[^"]*(?:&&|;|\|) *)?(?:go|make|cargo|npm|npx|node|python3?|pytest|git|grep|rg|ls|test|diff|which|\.?\./\S+)\b`)
)

// Fumbles counts the replies in a conversation that came to nothing, being
// neither an answer nor a call that worked, and those that made a call that worked.
// A search or a test that exits with an error may be either, and counts as neither.
// Any other command that does counts as half a fumble.
func Fumbles(history []Event) (fumbled, worked int) {
	commands := 0
	for _, s := range steps(history)[1:] {
		switch {
		case slices.ContainsFunc(s.after, func(e Event) bool { return e.Kind == KindNudge && e.Flaw == flawRepeating }):
			fumbled++
		case slices.ContainsFunc(s.after, func(e Event) bool { return e.Kind == KindResult && !e.Failed && failedCommand().MatchString(e.Text) }):
			if !slices.ContainsFunc(s.reply.Calls, func(c Call) bool { return mayWellFail().Match(c.Args) }) {
				commands++
			}
		case slices.ContainsFunc(s.after, func(e Event) bool { return e.Kind == KindResult && !e.Failed || e.Kind == KindQuestion }):
			worked++
		case s.reply.Flaw != "" || s.has(KindResult):
			fumbled++
		}
	}
	return fumbled + (commands+1)/2, worked
}
