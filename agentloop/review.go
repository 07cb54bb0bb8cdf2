package agentloop

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// maxWasted is how many replies in a row may bring neither an answer nor a call that can be run.
const maxWasted = 6

var nudges = map[Flaw]string{
	flawEmpty:     "Your reply was empty. Call a tool to go on, or give your final answer if the work is done.",
	FlawCutOff:    "Your reply was cut off at the output limit. Think less, then make one call or give a shorter answer.",
	flawUnparsed:  "Your tool call could not be parsed. Make it again in the exact format, with valid arguments.",
	flawUnclear:   "The call in your reply was not run, because it stood inside your text. To run it, send it alone, as your whole reply. If it was an example, give your answer again in full.",
	flawQuestion:  "Nobody reads a question in a reply. Make the most reasonable choice yourself and go on. If the work is done, give your answer again in full, without the question.",
	flawIntent:    "You said what you will do, but called no tool. Make the call now, or give your final answer if the work is done.",
	flawUnmade:    "No file has changed. If the request needs a change, make it now with a tool call. If it needs none, give your answer again in full.",
	flawRambling:  "Your reply kept repeating itself. Do not go on with it. Make one call, or give a short final answer.",
	flawRepeating: "You are repeating calls that tell you nothing new, and will be stopped if you go on. Try something different, or give your final answer and say what is in the way.",
}

// review looks at the model's latest steps. It returns a nudge if one is due,
// or an error if nudges have not helped.
func (a *Agent) review(last step) (*Event, error) {
	turn := a.turn()
	if len(turn) == 0 {
		return nil, nil
	}
	flaw := last.reply.Flaw
	if len(last.reply.Calls) > 0 {
		flaw = "" // Their results say what was wrong.
	}
	// The same calls with results that differ may be a wait for something, so they get longer.
	outcomes, calls := a.keysOf(turn)
	same, stale := circling(outcomes)
	alike, _ := circling(calls)
	wasted := a.wasted(turn)
	switch {
	case len(wasted) >= maxWasted && count(wasted, flawEmpty)+count(wasted, flawUnparsed) == len(wasted):
		return nil, giveUp(ErrModel, "the model gave %d empty or unreadable replies in a row; check the server's chat template, or try toolCalls: text", len(wasted))
	case len(wasted) >= maxWasted:
		return nil, giveUp(ErrLoop, "the model gave %d replies in a row with no answer and no usable call, despite being told", len(wasted))
	case count(wasted, flawRambling) >= 3:
		return nil, giveUp(ErrLoop, "the model kept repeating the same words, despite being told")
	case flaw == "" && (same >= 5 || same >= 3 && stale >= 7 || alike >= 9):
		return nil, giveUp(ErrLoop, "the model kept repeating the same calls (the last was %s), despite being told", last.reply.Calls[0].Name)
	case flaw == "" && (same >= 2 || alike >= 6):
		flaw = flawRepeating
	}
	if flaw == "" || slices.ContainsFunc(last.after, func(e Event) bool { return e.Kind == KindNudge && e.Flaw != "" }) {
		return nil, nil
	}
	text := nudges[flaw]
	if _, canAsk := a.tool("ask_user"); canAsk && flaw == flawQuestion {
		text += " Only if you cannot go on without the user, call ask_user."
	}
	return &Event{Kind: KindNudge, Flaw: flaw, Text: text}, nil
}

// wasted returns the steps at the end of turn in which no tool ran.
func (a *Agent) wasted(turn []step) []step {
	runnable := func(call Call) bool {
		_, known := a.tool(call.Name)
		return known && call.Problem == ""
	}
	start := len(turn)
	for start > 0 && !slices.ContainsFunc(turn[start-1].reply.Calls, runnable) {
		start--
	}
	return turn[start:]
}

// circling measures the run of steps at the end of turn that the model had all
// taken before: stale is its length, and repeats counts those with nothing new
// since their last time. So a test run again after each new edit never counts,
// and a cycle of any length does.
func circling(turn []stepKey) (repeats, stale int) {
	taken := make(map[stepKey]int, len(turn))
	newest := 0
	for i, k := range turn {
		if before, ok := taken[k]; !ok {
			newest, repeats, stale = i, 0, 0
		} else if stale++; before >= newest {
			repeats++
		}
		taken[k] = i
	}
	return repeats, stale
}

// stepKey is the same for steps that are alike.
type stepKey [sha256.Size]byte

// turnKeys are the keys of the steps that follow the user's message at an index.
type turnKeys struct {
	user            int
	outcomes, calls []stepKey
}

// keysOf works out only the keys of new steps, so that a late one costs no more than an early one.
func (a *Agent) keysOf(turn []step) (outcomes, calls []stepKey) {
	k := &a.keys
	if user := lastIndex(a.events, KindUser); user != k.user {
		*k = turnKeys{user: user}
	}
	known := max(len(k.calls)-1, 0) // the last step may have grown
	k.outcomes, k.calls = k.outcomes[:known], k.calls[:known]
	for _, s := range turn[known:] {
		k.outcomes, k.calls = append(k.outcomes, sha256.Sum256([]byte(a.outcomeKey(s)))), append(k.calls, sha256.Sum256([]byte(callsKey(s))))
	}
	return k.outcomes, k.calls
}

func callsKey(s step) string {
	var key strings.Builder
	key.WriteString(string(s.reply.Flaw))
	for _, call := range s.reply.Calls {
		fmt.Fprintf(&key, "%s%s", call.Name, call.Args)
	}
	return key.String()
}

// noise is what differs between two runs of a command that did the same: times and addresses.
var noise = lazy.Regexp(`\d[\d.]* ?(?:[nµm]?s|m)\b|\d\d:\d\d:\d\d[\d.]*|0x[0-9a-f]+|\(cached\)`)

// outcomeKey is callsKey with the results, except those of file changes: the
// second of two identical writes has another result, and is no less a repeat.
func (a *Agent) outcomeKey(s step) string {
	key := callsKey(s)
	for _, call := range s.reply.Calls {
		if _, writes := a.target(call); !writes && s.result(call) >= 0 {
			key += noise().ReplaceAllString(phrase.Clip(s.after[s.result(call)].Text, 1000), "")
		}
	}
	return key
}
