package work

import (
	"testing"

	"example.com/mm/agentloop"
)

func TestTheAnswerBeforeAReminderIsReadFromTheLog(t *testing.T) {
	user := func(text string) agentloop.Event { return agentloop.Event{Kind: agentloop.KindUser, Text: text} }
	history := []agentloop.Event{
		user("Was ist das?"), {Kind: agentloop.KindReply, Text: "A parser."},
		user(remindOfLanguage + "Was ist das?"), {Kind: agentloop.KindReply, Text: "Ein"},
		user("A check fails."),
	}
	for i, want := range []string{"", "", "A parser.", "A parser.", ""} {
		if got := answerBeforeReminder(history[:i+1]); got != want {
			t.Errorf("after %d events: got %q, want %q", i+1, got, want)
		}
	}
}
