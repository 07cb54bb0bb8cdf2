// Package agentloop runs a coding agent: it asks a model, runs the tools that
// the model calls, and goes on until there is an answer or a question. It
// absorbs the slips of small models and their servers, keeps the conversation
// inside the context window, and can resume from any point of its own record.
package agentloop

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/mm/agentloop/internal/chat"
	"example.com/mm/internal/text/phrase"
)

// The reasons for which an agent gives up. Test for them with errors.Is.
var (
	// ErrBudget is running out of turns, active time or tokens.
	ErrBudget = errors.New("the agent's budget is spent")
	// ErrLoop is a model that went on repeating itself after a warning.
	ErrLoop = errors.New("the model is in a loop")
	// ErrModel is a model or server that gives no usable reply.
	ErrModel = errors.New("the model failed")
)

// ErrNoCredit is why a Client's request fails if its account cannot pay. An agent waits, as in an outage.
var ErrNoCredit = chat.ErrNoCredit

// ending is one of the reasons to give up, in the words of its own case.
type ending struct {
	reason  error
	message string
}

func (e ending) Error() string { return e.message }
func (e ending) Unwrap() error { return e.reason }

func giveUp(reason error, format string, args ...any) error {
	return ending{reason, fmt.Sprintf(format, args...)}
}

// UnavailableError is the cause of an ErrModel that lies with the server and
// not with the conversation: it is down, busy or out of credit, or refuses the key. The agent
// can go on from its record once that is fixed. A Model of the caller's own
// returns one to have the agent wait, and ask again.
type UnavailableError struct {
	// Wait is how long the server asked to be left alone, if it did.
	Wait time.Duration
	// Faulty is set for a server that is up and fails the request, which may be the request's doing.
	Faulty bool
	// Cause says, in a line, what is wrong.
	Cause string
}

func (e *UnavailableError) Error() string { return cmp.Or(e.Cause, "the model is unavailable") }

// classified gives an UnavailableError of the caller's own Model the form of a Client's failure.
func classified(err error) error {
	e, ok := errors.AsType[*UnavailableError](err)
	switch {
	case !ok:
		return err
	case e.Faulty:
		return &chat.Error{Kind: chat.Faulty, Message: err.Error()}
	}
	return &chat.Error{Kind: chat.Busy, Message: err.Error(), RetryAfter: e.Wait}
}

// modelError is an ErrModel for a request's failure, whose words are cause.
func modelError(err error, cause, message string) error {
	if e, ok := errors.AsType[*chat.Error](err); ok && (e.BadKey || e.Kind == chat.Unreachable || e.Kind == chat.Busy || e.Kind == chat.Faulty) {
		err = &UnavailableError{Wait: e.RetryAfter, Faulty: e.Kind == chat.Faulty, Cause: cause}
	}
	return ending{errors.Join(ErrModel, err), message}
}

// Outcome is how a run ended. Exactly one of its fields is set.
type Outcome struct {
	Answer string
	// Question waits for its answer, which is given with Tell.
	Question string
}

// Agent is one conversation. It is not safe for concurrent use.
type Agent struct {
	cfg    Config
	events []Event
	// window is the context window in tokens. Only a compaction changes it,
	// since it decides how messages are clipped.
	window int
	// warned is how many of the events the user has been told of, if they are clipped.
	warned int
	// written holds the arguments of redacted calls as the model wrote them, by the calls' ids.
	written map[string]json.RawMessage
	keys    turnKeys
}

// New returns an agent that goes on where history ends. Any prefix of the
// recorded events will do: calls that have no result are run, and the model is
// not asked again for a reply that is there.
func New(cfg Config, history []Event) (*Agent, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	a := &Agent{cfg: cfg, written: map[string]json.RawMessage{}, window: cfg.ContextWindow()}
	for i, event := range history {
		if event.Kept < 0 || event.Kept > i {
			return nil, fmt.Errorf("event %d of the history is a compaction of events that are missing; pass the history from its start", i+1)
		}
		a.append(a.clean(event))
	}
	return a, nil
}

// Tell adds a message from the user: the request, a failed check, or the answer to a question.
func (a *Agent) Tell(ctx context.Context, text string) error { return a.say(ctx, KindUser, text) }

// Note adds something that the model should know the next time that it is
// asked. Unlike Tell, it neither answers a question nor reopens finished work.
func (a *Agent) Note(ctx context.Context, text string) error { return a.say(ctx, KindNudge, text) }

func (a *Agent) say(ctx context.Context, kind Kind, text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("the message for the agent is empty")
	}
	if len(a.events) == 0 && a.cfg.System != "" {
		if err := a.record(ctx, Event{Kind: KindSystem, Text: a.cfg.System}); err != nil {
			return err
		}
	}
	return a.record(ctx, Event{Kind: kind, Text: text})
}

// Run works until the model answers or asks. If the history already ends that
// way, it makes no request. Each round does one thing and records it, and what
// to do next is read from the record alone, which is what makes resuming safe.
func (a *Agent) Run(ctx context.Context) (Outcome, error) {
	if a.request() < 0 {
		return Outcome{}, errors.New("the agent has no request; call Tell first")
	}
	for ctx.Err() == nil {
		last := a.lastStep()
		if outcome, ok := last.outcome(); ok {
			return outcome, nil
		}
		event, err := a.next(ctx, last)
		if err != nil {
			return Outcome{}, err
		}
		if err := a.record(ctx, event); err != nil {
			return Outcome{}, err
		}
	}
	return Outcome{}, context.Cause(ctx)
}

func (a *Agent) next(ctx context.Context, last step) (Event, error) {
	if call, ok := last.pending(); ok {
		return a.runTool(ctx, call, last)
	}
	nudge, err := a.review(last)
	if err != nil {
		return Event{}, err
	}
	if err := a.checkBudgets(); err != nil {
		return Event{}, err
	}
	if nudge != nil {
		return *nudge, nil
	}
	if compaction := a.makeRoom(last); compaction != nil {
		return *compaction, nil
	}
	return a.ask(ctx, last)
}

// Usage returns the total over the whole history.
func (a *Agent) Usage() Usage { return UsageOf(a.events) }

// UsageOf adds up what some events used.
func UsageOf(events []Event) Usage {
	var total Usage
	for _, event := range events {
		total.Requests += event.Usage.Requests
		total.InputTokens += event.Usage.InputTokens
		total.OutputTokens += event.Usage.OutputTokens
	}
	return total
}

func (a *Agent) record(ctx context.Context, event Event) error {
	event = a.clean(event)
	if a.cfg.Record != nil {
		if err := a.cfg.Record(ctx, event); err != nil {
			return fmt.Errorf("record the agent's %s: %w", event.Kind, err)
		}
	}
	a.append(event)
	return nil
}

func (a *Agent) append(event Event) {
	a.events = append(a.events, event)
	a.window = cmp.Or(event.Window, a.window)
	a.window = smallest(a.window, a.cfg.Window)
}

// clean redacts an event, and gives it the bytes that it will have once it has been stored as JSON.
func (a *Agent) clean(event Event) Event {
	event.Text, event.Reasoning, event.Tool = a.redact(event.Text), a.redact(event.Reasoning), a.redact(event.Tool)
	event.Echo, event.Calls = a.screen(event.Echo), slices.Clone(event.Calls)
	for i := range event.Calls {
		call := &event.Calls[i]
		call.Name, call.Reason, call.Problem = a.redact(call.Name), a.redact(call.Reason), a.redact(call.Problem)
		written := phrase.MapStrings(call.Args, nil)
		call.Args, call.Extra = phrase.MapStrings(call.Args, a.redact), phrase.MapStrings(call.Extra, nil)
		if !bytes.Equal(call.Args, written) {
			call.Redacted, a.written[call.ID] = true, written
		}
	}
	return event
}

// screen takes out of an Echo the parts that hold a secret.
func (a *Agent) screen(echo json.RawMessage) json.RawMessage {
	if echo == nil {
		return nil
	}
	return phrase.MapStrings(chat.Screen(echo, func(text string) bool { return a.redact(text) != text }), nil)
}

func (a *Agent) redact(text string) string {
	text = strings.ToValidUTF8(text, "\ufffd")
	if a.cfg.Redact == nil || text == "" {
		return text
	}
	return a.cfg.Redact(text)
}

func (a *Agent) notify(text string) {
	if a.cfg.Notify != nil {
		a.cfg.Notify(a.redact(text))
	}
}
