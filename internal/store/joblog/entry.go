// Package joblog is the format of a job's log. Live progress, the transcript
// and resuming on another worker are all readings of these entries.
package joblog

import (
	"context"
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/store/streams"
	"example.com/mm/queue"
)

// Format is the version that new entries carry. Raise the queue's format with
// it: an older worker fails a job whose log it cannot read, but leaves one whose record it cannot.
const Format = 1

// Kind says which fields of an Entry are set.
type Kind string

// The kinds of Entry.
const (
	// KindStage starts the stage named in Text: prepare, work, validate or publish.
	KindStage Kind = "stage"
	// KindStep is something that the worker did, in Text, and how many Seconds it took.
	KindStep Kind = "step"
	// KindWarning is something that the user should know, in Text.
	KindWarning Kind = "warning"
	// KindAgent is a step of the conversation, in Agent.
	KindAgent Kind = "agent"
	// KindGuided is a message to, or a reply of, a model that the worker leads, in Guided.
	KindGuided Kind = "guided"
	// KindGate is a judgement, in Gate.
	KindGate Kind = "gate"
)

// Entry is one line of a job's log.
type Entry struct {
	Format  int              `json:"format"`
	Time    time.Time        `json:"time"`
	Kind    Kind             `json:"kind"`
	Text    string           `json:"text,omitempty"`
	Seconds float64          `json:"seconds,omitempty"`
	Agent   *agentloop.Event `json:"agent,omitempty"`
	Guided  *Guided          `json:"guided,omitempty"`
	Gate    *Gate            `json:"gate,omitempty"`
	// Try is set on the step with which the entries of another try begin.
	Try *Try `json:"try,omitempty"`
	// Inherited marks a copy from the log of the job that this one continues.
	Inherited bool `json:"inherited,omitempty"`
	// Snapshot is set on the entry of any step that changed the workspace, so
	// that the step and its effect are stored together or not at all.
	Snapshot *Snapshot `json:"snapshot,omitempty"`
	// Carried is the pull request that the workspace began as, with the objects that the base lacks. The snapshots build on it.
	Carried *Snapshot `json:"carried,omitempty"`
}

// Event returns what was said to or by the model, whether it leads or is led; nil for any other entry.
func (e Entry) Event() *agentloop.Event {
	if e.Guided != nil {
		return e.Guided.Event
	}
	return e.Agent
}

// Guided is a step of work in which the worker leads the model. Each request there is a conversation of its own.
type Guided struct {
	// Phase is the part of the job that the step belongs to.
	Phase string `json:"phase"`
	// Event is a message or a reply, and Subject what was asked for.
	Event   *agentloop.Event `json:"event,omitempty"`
	Subject string           `json:"subject,omitempty"`
	// Failed, on a step that tested a candidate, is the fingerprint of one that was not kept.
	Failed string `json:"failed,omitempty"`
	// End is on the step that closes a phase.
	End *PhaseEnd `json:"end,omitempty"`
}

// PhaseEnd says what came of a phase of guided work.
type PhaseEnd struct {
	// Done says that nothing of the request is left for the agent.
	Done bool `json:"done,omitempty"`
	// Solved says that the phase did what it set out to, and More that the request plainly orders another change too.
	Solved bool `json:"solved,omitempty"`
	More   bool `json:"more,omitempty"`
	// Progress says that the phase left a change for the gate to judge, before other work can spoil it.
	Progress bool `json:"progress,omitempty"`
	// Answer tells what was changed, and Learned what was tried in vain.
	Answer  string `json:"answer,omitempty"`
	Learned string `json:"learned,omitempty"`
}

// Try is one start from the base. It sees only the entries that follow a Try with its Number, which for the first is 0.
type Try struct {
	Number int `json:"number"`
	// Model is set if it is not the job's own.
	Model string `json:"model,omitempty"`
	// Ended is what came of the try before.
	Ended *TryEnd `json:"ended,omitempty"`
	// Last says that the job returns to an earlier try's result. No work follows.
	Last bool `json:"last,omitempty"`
}

// TryEnd is what came of a try that was given up.
type TryEnd struct {
	Number int `json:"number"`
	// Lesson says in a line or two what went wrong.
	Lesson string `json:"lesson"`
	// Fit is its verdict, if it left a change.
	Fit *Gate `json:"fit,omitempty"`
}

// Gate is the outcome of one run of the gate.
type Gate struct {
	Verdict  verdict.Verdict   `json:"verdict"`
	Findings []verdict.Finding `json:"findings,omitempty"`
	Evidence verdict.Evidence  `json:"evidence"`
	// Repair is set when the outcome went back to the model as one of its repairs.
	Repair bool `json:"repair,omitempty"`
}

// Snapshot is the state of the workspace after a step.
type Snapshot struct {
	Tree string `json:"tree"`
	Head string `json:"head,omitempty"`
	// Pack names the stored git objects that are new since the snapshot before.
	Pack string `json:"pack,omitempty"`
	// After names the step that the snapshot follows, if that is one of those below.
	After string `json:"after,omitempty"`
}

// The values of Snapshot.After.
const (
	AfterSetup = "setup"
	AfterRun   = "run"
	// AfterGoingBack is on the snapshot that returns to the best judged change. No work follows it.
	AfterGoingBack = "back"
)

// Decode reads one stored entry.
func Decode(data []byte) (Entry, error) {
	var entry Entry
	err := streams.Decode("the job's log", data, &entry, &entry.Format, Format)
	return entry, err
}

// Read returns the whole log of a job.
func Read(ctx context.Context, q *queue.Queue, id string) ([]Entry, error) {
	entries := []Entry{}
	if err := q.LogAfter(ctx, id, 0, func(stored queue.LogEntry) error {
		entry, err := Decode(stored.Data)
		entries = append(entries, entry)
		return err
	}); err != nil {
		return nil, err
	}
	return entries, nil
}
