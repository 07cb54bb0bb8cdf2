package agentloop

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"example.com/mm/agentloop/internal/jsonargs"
	"example.com/mm/agentloop/internal/prose"
	"example.com/mm/agentloop/internal/textcall"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// interpret turns a reply as it arrived into one that can be acted on and sent
// back: its calls are sound or carry a Problem, and without calls it is an
// answer or has a Flaw.
func (a *Agent) interpret(reply Event) Event {
	inline, text := textcall.SplitReasoning(reply.Text)
	reply.Text, reply.Reasoning = strings.TrimSpace(text), phrase.Blocks(reply.Reasoning, inline)
	unclear := false
	if len(reply.Calls) == 0 && len(a.cfg.Tools) > 0 {
		reply, unclear = a.findCalls(reply)
	}
	a.repairCalls(&reply)
	if len(reply.Calls) == 0 && reply.Flaw == "" {
		reply.Flaw = a.flawOf(reply.Text, unclear)
	}
	return reply
}

// findCalls moves calls that were written as text into Calls.
func (a *Agent) findCalls(reply Event) (_ Event, unclear bool) {
	found := textcall.Find(reply.Text, a.schema)
	reply.Text = found.Prose
	if runsAhead(found) {
		// These calls were whole before the reply was stopped.
		reply.Flaw, found.Calls = "", found.Calls[:min(len(found.Calls), maxWritten)]
	}
	// Beside a real answer, a call in the reasoning was only considered.
	if found.Calls == nil && (reply.Text == "" || prose.Announces(reply.Text)) {
		thought := textcall.Find(reply.Reasoning, a.schema)
		reply.Reasoning, found.Calls = thought.Prose, thought.Calls
	}
	for _, call := range found.Calls {
		reply.Calls = append(reply.Calls, Call{Name: call.Name, Args: call.Args, Reason: call.Reason, Problem: problem(call.Err)})
	}
	return reply, found.Unclear
}

func (a *Agent) schema(name string) (json.RawMessage, bool) {
	tool, known := a.tool(name)
	return tool.Schema, known
}

func problem(err error) string {
	if err == nil {
		return ""
	}
	return err.Error() + ". Make the call again, whole and valid."
}

func (a *Agent) repairCalls(reply *Event) {
	used := map[string]bool{"": true}
	for _, event := range a.events {
		for _, call := range event.Calls {
			used[call.ID] = true
		}
	}
	for i := range reply.Calls {
		call := &reply.Calls[i]
		for n := len(used); used[call.ID]; n++ {
			call.ID = fmt.Sprintf("call%05d", n) // Mistral's templates take only nine letters and digits.
		}
		used[call.ID] = true
		if tool, known := a.tool(strings.TrimSpace(call.Name)); known {
			call.Name = tool.Name
		}
		call.Name = safeName(a.redact(call.Name))
		args, err := jsonargs.Repair(string(call.Args))
		call.Args, call.Problem = args, cmp.Or(callProblems[reply.Flaw], call.Problem, problem(err))
		if call.Problem != "" {
			call.Args = json.RawMessage("{}") // Servers parse earlier calls again, and fail on broken ones.
		}
	}
}

var callProblems = map[Flaw]string{
	FlawCutOff:   "your reply was cut off at the output limit. Make the call again with less in it; write a long file in several parts.",
	flawRambling: "your reply was stopped because it kept repeating itself. Make the call again without the repetition, or generate such content with a command.",
}

var unsafeInName = lazy.Regexp(`[^\w-]+`)

// safeName returns a name that servers accept in the history.
func safeName(name string) string {
	name = unsafeInName().ReplaceAllString(name, "_")
	return cmp.Or(name[:min(len(name), 64)], "unnamed")
}

// flawOf judges a reply that has no calls. The judgements that rest on its
// wording can be wrong, so a model that insists is believed.
func (a *Agent) flawOf(text string, unclear bool) Flaw {
	turn := a.turn()
	edited := slices.ContainsFunc(steps(a.events), a.edits) || a.cfg.Changed != nil && len(a.cfg.Changed()) > 0
	switch {
	case text == "" || text == noReply || text == filler:
		return flawEmpty
	case prose.Repeats(text, 12, 300) && strings.Contains(text[len(text)-100:], " "):
		return flawRambling
	case len(a.cfg.Tools) == 0:
		return ""
	case unclear && count(turn, flawUnclear) == 0:
		return flawUnclear
	case prose.Asks(text, edited) && count(turn, flawQuestion) == 0:
		return flawQuestion
	case prose.Announces(text) && (count(a.wasted(turn), flawIntent) < 2 || !edited && !prose.Advises(text)):
		return flawIntent
	case !edited && count(turn, flawUnmade) == 0 && (a.gaveUpEditing(turn) || prose.ShowsChange(text)):
		return flawUnmade
	}
	return ""
}

// gaveUpEditing reports whether the model's last step tried to change a file.
func (a *Agent) gaveUpEditing(turn []step) bool {
	return len(turn) > 0 && slices.ContainsFunc(turn[len(turn)-1].reply.Calls, func(call Call) bool {
		_, writes := a.target(call)
		return writes
	})
}

// edits reports whether a step changed a file through a file tool.
func (a *Agent) edits(s step) bool {
	return slices.ContainsFunc(s.reply.Calls, func(call Call) bool {
		_, writes := a.target(call)
		i := s.result(call)
		return writes && i >= 0 && !s.after[i].Failed
	})
}

func count(steps []step, flaw Flaw) int {
	n := 0
	for _, s := range steps {
		if s.reply.Flaw == flaw {
			n++
		}
	}
	return n
}
