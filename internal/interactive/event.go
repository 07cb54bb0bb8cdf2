package interactive

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"example.com/mm/agentloop"
	"example.com/mm/internal/report"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/safetext"
)

// Front is how a person meets a Session. It is called from one goroutine at a time.
type Front interface {
	Show(Event)
	// Ask waits for the person's answer. An error stops the turn.
	Ask(context.Context, Request) (Answer, error)
}

// Kind says what an Event tells of.
type Kind int

// The kinds of Event.
const (
	// Waiting begins a wait, for what Text names.
	Waiting Kind = iota
	// Thought and Words are the next piece, in Text, of the model's reasoning and of its reply.
	Thought
	Words
	// Replied ends a reply. Text is all its words, unless they are the turn's answer, and Context is as it left it.
	Replied
	// Calling begins a Call, and Called ends it with its result in Text, which may have Failed.
	Calling
	Called
	// Planned is the plan's new Steps.
	Planned
	// Note is passing news in Text, and Warning is news that matters.
	Note
	Warning
)

// Event is one thing that happened. Its text is as the model or a file gave it: a Front must make it safe.
type Event struct {
	Kind    Kind
	Text    string
	Call    Call
	Failed  bool
	Steps   []Step
	Context Context
}

// Context says how many tokens of the model's window the conversation fills.
type Context struct{ Used, Window int }

// Context is as of the model's last reply.
func (s *Session) Context() Context {
	c := Context{Window: agentloop.Config{Model: s.model, Window: s.config.Context.Window}.ContextWindow()}
	for _, event := range s.history {
		if event.Kind == agentloop.KindReply {
			c.Used = event.Usage.InputTokens + event.Usage.OutputTokens
		}
		c.Window = min(c.Window, cmp.Or(event.Window, c.Window))
	}
	return c
}

// Call is a use of a tool, as the model asked for it.
type Call struct {
	ID, Tool string
	// Subject is the argument that says most about it, and Reason why the model makes it, if it said.
	Subject, Reason string
}

// Title names the call in one line of at most limit characters.
func (c Call) Title(limit int) string { return safetext.Line(c.Tool+" "+c.Subject, limit) }

// Step is one step of a plan.
type Step struct {
	Text string
	Done bool
}

func callOf(call agentloop.Call) Call {
	// A model that calls tools natively gives its reason among the arguments, if at all.
	var args struct{ Reason, Description, Explanation, Justification string }
	_ = json.Unmarshal(call.Args, &args) // arguments of the wrong type are shown as none
	reason := cmp.Or(call.Reason, args.Reason, args.Description, args.Explanation, args.Justification)
	return Call{ID: call.ID, Tool: call.Name, Subject: report.CallSubject(call), Reason: reason}
}

var checkbox = lazy.Regexp(`^(?:[-*] |\d+[.)] )?\[([ xX]?)\]\s*`)

// stepsOf reads the plan tool's result, which has a step to a line after its heading.
func stepsOf(result string) (steps []Step) {
	for _, line := range strings.Split(result, "\n")[1:] {
		step := Step{Text: line}
		if box := checkbox().FindStringSubmatch(line); box != nil {
			step = Step{Text: line[len(box[0]):], Done: strings.EqualFold(box[1], "x")}
		}
		steps = append(steps, step)
	}
	return steps
}
