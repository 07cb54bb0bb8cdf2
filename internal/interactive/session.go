package interactive

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/gitops"
	"example.com/mm/internal/agent/approval"
	"example.com/mm/internal/agent/brief"
	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/interactive/gitguard"
	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
	"example.com/mm/tools"
)

// maxOutage is how long a person is kept waiting for a server that is down.
const maxOutage = 45 * time.Second

const stoppedNote = "(The user stopped your last turn.)"

// Session is one conversation at a Desk. It is not safe for concurrent use.
type Session struct {
	*Desk
	host  *sandbox.Host
	front Front
	model *agentloop.Client
	git   gitView
	guard *gitguard.Guard

	// Set by the first turn.
	box   *sandbox.Box
	kit   *setup.Kit
	tools []tools.Tool

	secrets    *safetext.Redactor
	history    []agentloop.Event
	remembered map[string]Choice // by tool
	// note goes to the model with the user's next message.
	note string

	// These belong to the turn under way.
	stop  context.CancelCauseFunc
	calls []Call // of the last reply, with no result yet; the first is running
	prose *prose
	// outbox is nil until the agent runs git.
	outbox *gitops.Outbox
}

// Open reaches the model. All that may need approval waits for the first turn.
func (d *Desk) Open(ctx context.Context, host *sandbox.Host, front Front) (*Session, error) {
	settings, name := d.choices.Settings, d.choices.Model
	if job := d.choices.Job; job != nil && settings.Models[job.Spec.Model].URL != "" {
		name = cmp.Or(name, job.Spec.Model)
	}
	model, err := settings.Model(name, d.config.Model, true)
	if err != nil {
		return nil, err
	}
	s := &Session{Desk: d, host: host, front: front, secrets: setup.Secrets(settings, d.config.Env), remembered: map[string]Choice{}}
	if s.model, err = setup.Connect(ctx, settings, model, &d.config); err != nil {
		return nil, err
	}
	if err := s.protectGit(); err != nil {
		s.git.close()
		return nil, err
	}
	return s, nil
}

// Model returns the model's name, if the server has told it.
func (s *Session) Model() string { return s.model.Name() }

// Warnings says, a line each, what the user should know before the first turn.
func (s *Session) Warnings() []string {
	if weaker := s.host.Warning(); weaker != "" {
		return append([]string{weaker}, s.warnings...)
	}
	return s.warnings
}

// Turn gives the agent a message, and lets it work until it answers or asks.
// However a turn ends, the conversation can go on.
func (s *Session) Turn(ctx context.Context, message string) (outcome agentloop.Outcome, err error) {
	if message = strings.TrimSpace(message); message == "" || len(message) > queue.MaxRequest {
		return outcome, errors.New("a message must have some text, and at most 256 KiB; put more in a file, and name that")
	}
	s.secrets.Asked(message)
	ctx, s.stop = context.WithCancelCause(ctx)
	defer s.stop(nil)
	s.warn(s.guard.Report()...)
	defer s.endTurn(ctx)
	if err := s.prepare(ctx); err != nil {
		return outcome, err
	}
	// The agent is built from the record each time, as a job's is on another worker.
	agent, err := agentloop.New(s.agentConfig(), s.history)
	if err != nil {
		return outcome, err
	}
	if len(s.history) == 0 {
		window := s.agentConfig().ContextWindow()
		message = brief.New(brief.Input{Code: brief.Read(s.kit.Files(), nil).Without(s.private(ctx)), Request: message, Facts: s.facts(), Window: window}).Text()
	}
	if err := agent.Tell(ctx, phrase.Paragraphs(s.note, message)); err != nil {
		return outcome, err
	}
	s.note = ""
	outcome, err = agent.Run(approval.With(ctx, s.approver(ctx)))
	if err != nil && len(s.calls) > 0 {
		s.front.Show(Event{Kind: Called, Call: s.calls[0], Text: "stopped", Failed: true})
	}
	s.closeCalls()
	if err != nil && ctx.Err() != nil {
		s.note = stoppedNote
	}
	return outcome, err
}

// Forget starts the conversation anew. The sandbox and the remembered answers stay.
func (s *Session) Forget() { s.history, s.note = nil, "" }

func (s *Session) facts() []string {
	var facts []string
	if !s.checkout {
		facts = append(facts, "This folder is not a git checkout.")
	} else {
		facts = append(facts, howToCommit)
	}
	if s.subdir != "" && s.subdir != "." {
		facts = append(facts, "The user is in the folder "+s.subdir+".")
	}
	return append(facts, setup.Demands(s.config.Validate)...)
}

// agentConfig gives each turn the budgets of a whole job.
func (s *Session) agentConfig() agentloop.Config {
	c := s.kit.Config(s.model)
	for _, event := range s.history {
		c.MaxTurns += event.Usage.Requests
		c.Timeout += time.Duration(event.Seconds * float64(time.Second))
		c.MaxWait += time.Duration(event.Waited * float64(time.Second))
		if c.MaxTokens > 0 {
			c.MaxTokens += event.Usage.InputTokens + event.Usage.OutputTokens
		}
	}
	if !s.Yolo {
		c.Timeout = 0 // the loop would count the time in which the person thinks
	}
	c.Tools, c.MaxOutage, c.Record, c.Stream = s.tools, maxOutage, s.record, s.stream
	c.Admit = func(context.Context) (func(), error) {
		s.prose = new(prose)
		s.front.Show(Event{Kind: Waiting, Text: "waiting for the model"})
		return func() {}, nil
	}
	return c
}

func (s *Session) stream(delta agentloop.Delta) {
	if delta.Reasoning != "" {
		s.front.Show(Event{Kind: Thought, Text: delta.Reasoning})
	}
	s.say(s.prose.add(delta.Text))
}

func (s *Session) say(words string) {
	if words != "" {
		s.front.Show(Event{Kind: Words, Text: words})
	}
}

// record keeps a step of the loop, and tells the front of it.
func (s *Session) record(_ context.Context, event agentloop.Event) error {
	s.history = append(s.history, event)
	switch event.Kind {
	case agentloop.KindReply:
		s.say(s.prose.rest(event.Text))
		replied := Event{Kind: Replied, Context: s.Context()}
		if len(event.Calls) > 0 || event.Flaw != "" {
			replied.Text = event.Text
		}
		s.front.Show(replied)
		for _, call := range event.Calls {
			s.calls = append(s.calls, callOf(call))
		}
		s.announce()
	case agentloop.KindResult, agentloop.KindQuestion:
		call := s.calls[0]
		s.calls = s.calls[1:]
		if event.Kind == agentloop.KindQuestion {
			s.front.Show(Event{Kind: Called, Call: call})
			return nil
		}
		s.front.Show(Event{Kind: Called, Call: call, Text: event.Text, Failed: event.Failed})
		if call.Tool == "plan" && !event.Failed {
			s.front.Show(Event{Kind: Planned, Steps: stepsOf(event.Text)})
		}
		if call.Tool == "bash" {
			s.warn(s.guard.Undo()...)
		}
		s.announce()
	case agentloop.KindNudge:
		s.front.Show(Event{Kind: Note, Text: "to the model: " + event.Text})
	case agentloop.KindCompaction:
		s.front.Show(Event{Kind: Note, Text: "compacted the conversation"})
	}
	return nil
}

func (s *Session) announce() {
	if len(s.calls) > 0 {
		s.front.Show(Event{Kind: Calling, Call: s.calls[0]})
	}
}

// closeCalls gives a result to each call that has none, which the loop would else run before the next message.
func (s *Session) closeCalls() {
	for _, call := range s.calls {
		s.history = append(s.history, agentloop.Event{
			Kind: agentloop.KindResult, CallID: call.ID, Tool: call.Tool, Failed: true,
			Text: "The turn ended before this call did, so it ran in part or not at all.",
		})
	}
	s.calls = nil
}

func (s *Session) warn(texts ...string) {
	for _, text := range texts {
		s.front.Show(Event{Kind: Warning, Text: text})
	}
}

// Close ends all that the agent started.
func (s *Session) Close() {
	s.closeBox()
	if s.choices.Once {
		s.warn(s.guard.Undo()...)
	} else {
		s.warn(s.guard.Report()...)
	}
	s.guard.Close()
	s.git.close()
}

func (s *Session) closeBox() {
	if s.kit != nil {
		s.kit.Close()
	}
	if s.box != nil {
		s.box.Close()
	}
	s.kit, s.box = nil, nil
}
