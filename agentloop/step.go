package agentloop

import "slices"

// step is a reply and the events that follow it, up to the next reply. Those
// before the first reply are a step too, whose reply is the zero Event.
type step struct {
	reply Event
	after []Event
}

func steps(events []Event) []step {
	all := []step{{}}
	start := 0
	for i, event := range events {
		if event.Kind == KindReply {
			all = append(all, step{reply: event})
			start = i + 1
		}
		all[len(all)-1].after = events[start : i+1]
	}
	return all
}

func (a *Agent) lastStep() step {
	all := steps(a.events[max(0, lastIndex(a.events, KindReply)):])
	return all[len(all)-1]
}

// request returns the index of the user's first message, or -1.
func (a *Agent) request() int {
	return slices.IndexFunc(a.events, func(e Event) bool { return e.Kind == KindUser })
}

// turn returns the steps that the model has taken since the user last spoke.
func (a *Agent) turn() []step { return steps(a.events[lastIndex(a.events, KindUser)+1:])[1:] }

func lastIndex(events []Event, kind Kind) int {
	for i, event := range slices.Backward(events) {
		if event.Kind == kind {
			return i
		}
	}
	return -1
}

func (s step) has(kind Kind) bool { return lastIndex(s.after, kind) >= 0 }

// result returns the index in after of what came of a call, or -1. What comes
// of a question is the user's next message.
func (s step) result(call Call) int {
	asked := false
	for i, event := range s.after {
		if event.Kind == KindResult && event.CallID == call.ID || event.Kind == KindUser && asked {
			return i
		}
		asked = asked || event.Kind == KindQuestion && event.CallID == call.ID
	}
	return -1
}

func (s step) pending() (Call, bool) {
	for _, call := range s.reply.Calls {
		if s.result(call) < 0 {
			return call, true
		}
	}
	return Call{}, false
}

func (s step) outcome() (Outcome, bool) {
	if i := lastIndex(s.after, KindQuestion); i > lastIndex(s.after, KindUser) {
		return Outcome{Question: s.after[i].Text}, true
	}
	if s.reply.Kind == KindReply && len(s.reply.Calls) == 0 && s.reply.Flaw == "" && !s.has(KindUser) {
		return Outcome{Answer: s.reply.Text}, true
	}
	return Outcome{}, false
}
