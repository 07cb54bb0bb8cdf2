package attempt

import (
	"testing"

	"example.com/mm/agentloop"
	"example.com/mm/internal/store/joblog"
)

func TestWhichRepliesTellOfAConflict(t *testing.T) {
	for text, want := range map[string]bool{
		"CONFLICT: TestMedian wants 3.": true, "\n**CONFLICT:** it does": true, "## **CONFLICT**: it does": true,
		"Conflict: resolve it in Merge": false, "There is no CONFLICT: all pass": false, "CONFLICT (content): a.go": false,
	} {
		if got := IsConflict(&agentloop.Event{Kind: agentloop.KindReply, Text: text}); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
	if IsConflict(&agentloop.Event{Kind: agentloop.KindResult, Text: "CONFLICT: printed by a command"}) {
		t.Error("a tool's result passes for the model's words")
	}
}

func TestAConflictIsOpenUntilItsRuling(t *testing.T) {
	first := joblog.Entry{Agent: &agentloop.Event{Kind: agentloop.KindReply, Text: "CONFLICT: one"}}
	second := joblog.Entry{Guided: &joblog.Guided{Event: &agentloop.Event{Kind: agentloop.KindReply, Text: "CONFLICT: two"}}}
	asked := joblog.Entry{Agent: &agentloop.Event{Kind: agentloop.KindQuestion}}
	ruling, step := joblog.Entry{Text: rulingMark + "Keep it."}, joblog.Entry{Text: "checked out"}
	for name, c := range map[string]struct {
		log              Log
		open             string
		questions, since int
	}{
		"none":            {Log{asked, step}, "", 1, 2},
		"unanswered":      {Log{asked, first, step}, "CONFLICT: one", 2, 0},
		"answered":        {Log{first, step, ruling, step}, "", 1, 1},
		"another follows": {Log{first, ruling, second}, "CONFLICT: two", 2, 0},
	} {
		if open, n, since := c.log.OpenConflict(), c.log.Questions(), c.log.SinceRuling(); open != c.open || n != c.questions || len(since) != c.since {
			t.Errorf("%s: %q is open, of %d questions, and %d entries follow", name, open, n, len(since))
		}
	}
}
