package work

import (
	"path/filepath"
	"testing"

	"example.com/mm/agentloop"
)

func TestAJobCountsOnceHoweverOftenItResumes(t *testing.T) {
	cut := agentloop.Event{Kind: agentloop.KindReply, Flaw: agentloop.FlawCutOff}
	history := []agentloop.Event{{Kind: agentloop.KindUser}, cut, cut}
	r := trackRecord(filepath.Join(t.TempDir(), "model"))
	r.note("first", history)
	r.note("first", history)
	if r.fumbles() {
		t.Error("two fumbles were counted as four")
	}
	r.note("second", history)
	if !r.fumbles() {
		t.Error("four fumbles in two jobs are not enough")
	}
}
