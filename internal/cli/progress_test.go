package cli

import (
	"strings"
	"testing"

	"example.com/mm/agentloop"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/testing/testkit"
)

func TestProgressNamesWhatACallIsAbout(t *testing.T) {
	for _, argument := range []string{"path", "file", "file_path", "command", "cmd"} {
		var out strings.Builder
		progress := NewProgress(NewScreen(&out))
		call := agentloop.Call{ID: "1", Name: "tool", Args: []byte(`{"` + argument + `":"stats.go"}`)}
		for _, event := range []agentloop.Event{
			{Kind: agentloop.KindReply, Calls: []agentloop.Call{call}},
			{Kind: agentloop.KindResult, CallID: call.ID, Tool: call.Name},
		} {
			testkit.Must(t, progress.See(joblog.Entry{Kind: joblog.KindAgent, Agent: &event}))
		}
		if !strings.Contains(out.String(), "tool stats.go") {
			t.Errorf("with the argument %s, the progress is:\n%s", argument, &out)
		}
	}
}
