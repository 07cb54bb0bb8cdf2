package agentloop

import (
	"context"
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
