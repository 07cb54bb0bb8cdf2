package attempt

import (
	"context"
	"strings"

	"example.com/mm/agentloop"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// conflictMark starts the reply of a model that takes the way out which the gate offers. It may be in bold, or a heading.
var conflictMark = lazy.Regexp("^[\\s#*_`\"]*CONFLICT[*_`]*:")

// rulingMark starts the step that holds a person's answer to a conflict.
const rulingMark = "a person decided: "

// IsConflict reports whether an event is a reply which says that the request and a test conflict.
func IsConflict(e *agentloop.Event) bool {
	return e != nil && e.Kind == agentloop.KindReply && len(e.Calls) == 0 && conflictMark().MatchString(e.Text)
}

// IsQuestion reports whether an event asks a person: by a tool, or as a conflict.
func IsQuestion(e *agentloop.Event) bool {
	return e != nil && e.Kind == agentloop.KindQuestion || IsConflict(e)
}

// Questions counts all that a person has been asked.
func (l Log) Questions() (n int) {
	for _, entry := range l {
		if IsQuestion(entry.Event()) && !entry.Inherited {
			n++
		}
	}
	return n
}

// Conflict is what the model said of a conflict, and a person's answer.
type Conflict struct {
	// Ruling is "" while there is no answer.
	Said, Ruling string
	// Since is the log after the ruling.
	Since Log
}

// Conflicts returns the job's conflicts, in order.
func (l Log) Conflicts() (all []Conflict) {
	for i, entry := range l {
		ruling, ruled := strings.CutPrefix(entry.Text, rulingMark)
		if event := entry.Event(); IsConflict(event) && !entry.Inherited {
			all = append(all, Conflict{Said: event.Text})
		} else if last := len(all) - 1; ruled && last >= 0 && all[last].Ruling == "" {
			all[last].Ruling, all[last].Since = ruling, l[i+1:]
		}
	}
	return all
}

// Rulings returns all that people have decided of the job's conflicts.
func (l Log) Rulings() string {
	return phrase.Paragraphs(phrase.Each(l.Conflicts(), func(c Conflict) string { return c.Ruling })...)
}

// OpenConflict returns what the model said of a conflict that has no ruling yet, or "".
func (l Log) OpenConflict() string {
	if all := l.Conflicts(); len(all) > 0 && all[len(all)-1].Ruling == "" {
		return all[len(all)-1].Said
	}
	return ""
}

// SinceRuling returns the log after the last ruling, or all of it if there is none.
func (l Log) SinceRuling() Log {
	if all := l.Conflicts(); len(all) > 0 {
		return all[len(all)-1].Since
	}
	return l
}

// HearRuling logs the answer to the open conflict, if there is one and it has come.
func (j *Journal) HearRuling(ctx context.Context) error {
	reply, replies := j.claim.Reply()
	if j.log.OpenConflict() == "" || replies < j.whole.Questions() {
		return nil
	}
	return j.Write(ctx, joblog.Entry{Kind: joblog.KindStep, Text: rulingMark + reply})
}
