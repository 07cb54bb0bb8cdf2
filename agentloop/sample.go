package agentloop

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"example.com/mm/agentloop/internal/textcall"
)

// Sample asks for one reply to one message, in a conversation of its own, within
// the config's budgets. It declares no tools, and records nothing. If enough is
// set, it is shown the reply as that grows, and may end it there.
//
// A model may call one of the config's tools all the same. The reply then has
// Calls and, but for its Echo, is not redacted: it is only for an agent to Adopt.
func Sample(ctx context.Context, cfg Config, message string, enough func(text string) bool) (Event, error) {
	withTools := Agent{cfg: cfg}
	if enough != nil && cfg.Model != nil {
		cfg.Window, cfg.Model = cfg.ContextWindow(), stopping{cfg.Model, enough}
	}
	cfg.Tools, cfg.Record = nil, nil
	a, err := New(cfg, nil)
	if err != nil {
		return Event{}, err
	}
	if err := a.Tell(ctx, message); err != nil {
		return Event{}, err
	}
	if err := a.checkBudgets(); err != nil {
		return Event{}, err
	}
	for {
		event, err := a.ask(ctx, a.lastStep())
		event.Echo = a.screen(event.Echo)
		switch {
		case err != nil:
			return Event{}, err
		case event.Kind == KindCompaction:
			a.append(event)
			continue
		case len(event.Calls) > 0:
			return event, nil
		}
		if written, _ := withTools.findCalls(event); len(written.Calls) > 0 {
			return written, nil
		}
		event.Echo = nil // The conversation ends here, so nothing is sent back.
		return a.clean(event), nil
	}
}

// Adopt takes a reply that Sample returned as the model's next one.
func (a *Agent) Adopt(ctx context.Context, reply Event) error {
	return a.record(ctx, a.interpret(reply))
}

// stopping is a Model whose replies end once they hold enough.
type stopping struct {
	Model
	enough func(text string) bool
}

func (s stopping) Complete(ctx context.Context, request Request) (Event, error) {
	var text strings.Builder
	watch, stopped, checked := request.Watch, false, 0
	request.Watch = func(delta Delta) bool {
		text.WriteString(delta.Text)
		if text.Len()-checked > max(16, checked/64) {
			checked = text.Len()
			_, said := textcall.SplitReasoning(text.String())
			stopped = s.enough(said)
		}
		return watch(delta) && !stopped
	}
	reply, err := s.Model.Complete(ctx, request)
	if stopped && reply.Flaw == FlawCutOff {
		reply.Flaw = ""
	}
	return reply, err
}

var (
	failedCommand = regexp.MustCompile(`\[(?:exit code [1-9]\d*|timed out after [^\n]*)\]$`)
	mayWellFail   = regexp.MustCompile(`"command": ?"(?:[^"]*(?:&&|;|\|) *)?(?:go|make|cargo|npm|npx|node|python3?|pytest|git|grep|rg|ls|test|diff|which|\.?\./\S+)\b`)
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
		case slices.ContainsFunc(s.after, func(e Event) bool { return e.Kind == KindResult && !e.Failed && failedCommand.MatchString(e.Text) }):
			if !slices.ContainsFunc(s.reply.Calls, func(c Call) bool { return mayWellFail.Match(c.Args) }) {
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
