// Package joblog is the format of a job's log. Live progress, the transcript
// and resuming on another worker are all readings of these entries.
package joblog

import (
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/internal/verdict"
)

// Format is the version that new entries carry.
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
	Gate    *Gate            `json:"gate,omitempty"`
	// Snapshot is set on the entry of any step that changed the workspace, so
	// that the step and its effect are stored together or not at all.
	Snapshot *Snapshot `json:"snapshot,omitempty"`
}

// Gate is the outcome of one run of the gate.
type Gate struct {
	Verdict  verdict.Verdict   `json:"verdict"`
	Findings []verdict.Finding `json:"findings,omitempty"`
	Evidence verdict.Evidence  `json:"evidence"`
}

// Snapshot is the state of the workspace after a step.
type Snapshot struct {
	Tree string `json:"tree"`
	Head string `json:"head,omitempty"`
	// Pack names the stored git objects that are new since the snapshot before.
	Pack string `json:"pack,omitempty"`
}
