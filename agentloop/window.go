package agentloop

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/mm/agentloop/internal/chat"
	"example.com/mm/internal/text/phrase"
)

const (
	bytesPerToken = 4
	// eventOverhead and toolOverhead are the bytes that the protocol adds to each.
	eventOverhead, toolOverhead = 60, 80
	// maxPrompt is where history is compacted in a large window, if no threshold
	// is set. Past it, models lose the thread and each request is dear.
	maxPrompt = 120_000
	// minRoom keeps a tiny window from clipping every message to nothing.
	minRoom = 2000
	// maxShrinks is how often in a row a request is made smaller for a server that refuses it.
	maxShrinks = 8
	// flawedText is how much of a reply that was cut off or rambled is shown to
	// the model again. More would only lead it to do the same.
	flawedText = 600
)

// space divides a context window, in bytes.
type space struct {
	// request is the most that the user's request may take.
	request int
	// room is what the rest of the history may take before it is compacted.
	room int
	// limit is the size of the whole prompt at that point.
	limit int
}

// step is the most that one step's results, or one message, may take.
func (s space) step() int { return s.room * 2 / 5 }

func (a *Agent) space(window int) space {
	fixed := a.toolsSize()
	if a.events[0].Kind == KindSystem {
		fixed += a.size(a.events[0])
	}
	usable := window * 3 / 4 // The rest is for the reply, and for the error of our estimates.
	limit := min(usable, maxPrompt)
	if a.cfg.Threshold > 0 {
		// The percentage was chosen for the configured window. Of a server's smaller one it would leave too little.
		limit = min(cmp.Or(a.cfg.Window, window)*a.cfg.Threshold/100, window*9/10)
		if window < a.cfg.Window {
			limit = min(limit, usable)
		}
	}
	usable, limit = usable*bytesPerToken, limit*bytesPerToken
	s := space{request: max(minRoom, (usable-fixed)*2/3)}
	fixed += min(s.request, a.size(a.events[a.request()]))
	// A request that fills the limit by itself must not cause a compaction at every step.
	s.room = max(limit-fixed, min(limit/2, usable-fixed), minRoom)
	s.limit = fixed + s.room
	return s
}

func (a *Agent) toolsSize() int {
	size := 0
	for _, tool := range a.cfg.Tools {
		size += toolOverhead + len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	return size
}

// size is about how many bytes the events add to a request.
func (a *Agent) size(events ...Event) int {
	size := 0
	for _, event := range events {
		size += eventOverhead + len(event.Text) + callsSize(event) + len(event.Echo)
		if echoField(event, a.cfg.EchoReasoning) != "" {
			size += len(event.Reasoning)
		}
	}
	return size
}

func callsSize(event Event) int {
	size := 0
	for _, call := range event.Calls {
		size += eventOverhead + len(call.Name) + len(call.Args)
	}
	return size
}

// visibleFrom returns the index of the first event after the request that no compaction has removed.
func (a *Agent) visibleFrom() int {
	if i := lastIndex(a.events, KindCompaction); i >= 0 {
		return max(i-a.events[i].Kept, a.request()+1)
	}
	return a.request() + 1
}

// view returns the conversation as the model is to see it: all up to the
// request, the latest summary, and the events that the summary does not cover.
func (a *Agent) view() []Event {
	space, request := a.space(a.window), a.request()
	view := slices.Clone(a.events[:request+1])
	view[request].Text = phrase.Clip(view[request].Text, space.request)
	if i := lastIndex(a.events, KindCompaction); i >= 0 {
		view = append(view, a.events[i])
	}
	rest := clipped(a.events[a.visibleFrom():], space)
	return append(view, slices.DeleteFunc(rest, func(e Event) bool { return e.Kind == KindCompaction })...)
}

// warnOfClipping tells the user, once for each, if the model sees only part of the request or of the latest message.
func (a *Agent) warnOfClipping() {
	warn := func(name string, i, limit int) {
		if i >= a.warned && len(a.events[i].Text) > limit {
			a.warned = i + 1
			a.notify(fmt.Sprintf("the %s is too long for a context window of %d tokens, so the model sees only its start and its end", name, a.window))
		}
	}
	space := a.space(a.window)
	warn("request", a.request(), space.request)
	if i := lastIndex(a.events, KindUser); i >= a.visibleFrom() {
		warn("last message", i, space.step())
	}
}

// clipped returns a copy of events in which no step's results, no message and no reasoning are too long.
func clipped(events []Event, space space) []Event {
	events = slices.Clone(events)
	for _, s := range steps(events) {
		var sizes []int
		for _, event := range s.after {
			if event.Kind == KindResult {
				sizes = append(sizes, len(event.Text))
			}
		}
		share := max(200, fairShare(sizes, space.step()))
		for i, event := range s.after {
			switch event.Kind {
			case KindResult:
				s.after[i].Text = phrase.Clip(event.Text, share)
			case KindCompaction:
				s.after[i].Text = ""
			default:
				s.after[i].Text = phrase.Clip(event.Text, space.step())
			}
		}
	}
	for i, event := range events {
		// With more, a compaction could not keep the latest step.
		events[i].Reasoning = phrase.Clip(event.Reasoning, space.step()/3)
		if event.Kind == KindReply && (event.Flaw == FlawCutOff || event.Flaw == flawRambling) {
			events[i].Text, events[i].Reasoning = phrase.Clip(event.Text, flawedText), phrase.Clip(event.Reasoning, flawedText)
		}
	}
	return events
}

// fairShare returns the length to which the longest texts must be clipped for all to fit in total.
func fairShare(sizes []int, total int) int {
	left := total
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if share := left / (len(sizes) - i); size > share {
			return share
		}
		left -= size
	}
	return total
}

// tokens estimates the next request. The server's count of the one before is
// the better guide, but only upwards: Ollama counts what it has not dropped.
func (a *Agent) tokens(view []Event) int {
	tokens := (a.toolsSize() + a.size(view...)) / bytesPerToken
	if i := lastIndex(view, KindReply); i >= 0 && lastIndex(a.events, KindReply) > lastIndex(a.events, KindCompaction) {
		tokens = max(tokens, view[i].Usage.InputTokens+a.size(view[i:]...)/bytesPerToken)
	}
	return tokens
}

func (a *Agent) nextRequest() Request {
	request := Request{Events: a.view(), Sampling: a.cfg.Sampling, TextCalls: a.cfg.TextCalls, EchoReasoning: a.cfg.EchoReasoning}
	for _, tool := range a.cfg.Tools {
		tool.Description = a.redact(tool.Description)
		request.Tools = append(request.Tools, tool)
	}
	if asked := a.cfg.Sampling.MaxTokens; asked != nil {
		// vLLM refuses a request whose prompt and output cap together pass the window.
		free := a.window - a.tokens(request.Events)*9/8
		request.Sampling.MaxTokens = new(min(*asked, max(free, a.window/16)))
	}
	return request
}

// makeRoom returns a compaction if one is due before the next request.
func (a *Agent) makeRoom(last step) *Event {
	// A server may tell its window only once the model is loaded.
	if told := a.cfg.Model.Window(); told > 0 && told < a.window {
		return new(a.compact(told))
	}
	if last.has(KindCompaction) || a.tokens(a.view())*bytesPerToken <= a.space(a.window).limit {
		return nil
	}
	if compaction := a.compact(0); len(a.events)-compaction.Kept > a.visibleFrom() {
		return &compaction
	}
	return nil
}

// shrink returns the compaction that answers a server's overflow error.
func (a *Agent) shrink(last step, failure *chat.Error) (Event, error) {
	tries := 0
	for _, event := range last.after {
		if event.Kind == KindCompaction {
			tries++
		}
	}
	if tries >= maxShrinks {
		return Event{}, giveUp(ErrModel, "%s; even the shortest history does not fit, so serve the model with a larger context window", a.redact(failure.Message))
	}
	window := failure.Window
	if window <= 0 || window >= a.window {
		// All that is known is that this many tokens, as we estimate them, are too many.
		window = max(1, min(a.window, a.tokens(a.view()))*7/8)
		if failure.Window > 0 {
			window = max(window, a.window/2) // The window was right, and the estimate cannot be far out.
		}
	}
	return a.compact(window), nil
}
