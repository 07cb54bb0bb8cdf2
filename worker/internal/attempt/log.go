package attempt

import (
	"slices"

	"example.com/mm/agentloop"
	"example.com/mm/internal/store/joblog"
)

// Log is a job's entries, those of earlier attempts included. What a job does next is read from it.
type Log []joblog.Entry

// Has reports whether a stage, step or warning with this text was logged.
func (l Log) Has(kind joblog.Kind, text string) bool {
	return slices.ContainsFunc(l, func(e joblog.Entry) bool { return e.Kind == kind && e.Text == text })
}

// SnapshotAfter returns the snapshot that followed a step, or nil if the job has not got that far.
func (l Log) SnapshotAfter(step string) *joblog.Snapshot {
	for _, entry := range l {
		if entry.Snapshot != nil && entry.Snapshot.After == step {
			return entry.Snapshot
		}
	}
	return nil
}

// VerdictOn returns the last verdict if it is on this tree, or else nil.
func (l Log) VerdictOn(tree string) *joblog.Gate {
	for _, entry := range slices.Backward(l) {
		if entry.Gate != nil && entry.Gate.Evidence.Tree == tree {
			return entry.Gate
		} else if entry.Gate != nil {
			break
		}
	}
	return nil
}

// ModelBegan reports whether the model has been given the job.
func (l Log) ModelBegan() bool {
	return slices.ContainsFunc(l, func(e joblog.Entry) bool { return e.Agent != nil || e.Guided != nil })
}

// History returns the agent's conversation.
func (l Log) History() (events []agentloop.Event) {
	for _, entry := range l {
		if entry.Agent != nil {
			events = append(events, *entry.Agent)
		}
	}
	return events
}

// Count returns how many events of a kind the agent's conversation has.
func (l Log) Count(kind agentloop.Kind) (n int) {
	for _, entry := range l {
		if entry.Agent != nil && entry.Agent.Kind == kind {
			n++
		}
	}
	return n
}

// GuidedSteps returns all that guided work has spent, as events.
func (l Log) GuidedSteps() (events []agentloop.Event) {
	for _, entry := range l {
		if g := entry.Guided; g != nil && g.Event != nil {
			events = append(events, *g.Event)
		} else if g != nil {
			events = append(events, agentloop.Event{Seconds: entry.Seconds})
		}
	}
	return events
}

// Events returns all that counts against the job's budgets.
func (l Log) Events() []agentloop.Event { return slices.Concat(l.History(), l.GuidedSteps()) }

// PhaseEnd returns what came of a phase of guided work, or nil if it has not ended.
func (l Log) PhaseEnd(phase string) *joblog.PhaseEnd {
	for _, entry := range l {
		if g := entry.Guided; g != nil && g.End != nil && g.Phase == phase {
			return g.End
		}
	}
	return nil
}

// Explained reports whether guided work gave an answer where it found no change due.
func (l Log) Explained() bool {
	return slices.ContainsFunc(l, func(e joblog.Entry) bool {
		return e.Guided != nil && e.Guided.End != nil && e.Guided.End.Done && e.Guided.End.Answer != "" && e.Snapshot == nil
	})
}

// PhaseBegun returns the phase inside which the log ends, or "".
func (l Log) PhaseBegun() string {
	if open := l.OpenPhase(); len(open) > 0 {
		return open[0].Guided.Phase
	}
	return ""
}

// OpenPhase returns the guided entries since the last phase ended.
func (l Log) OpenPhase() (entries Log) {
	for _, entry := range l {
		if g := entry.Guided; g != nil && g.End != nil {
			entries = nil
		} else if g != nil {
			entries = append(entries, entry)
		}
	}
	return entries
}

// LastWord returns the end of a phase if the agent has done nothing since, or else nil.
func (l Log) LastWord() *joblog.PhaseEnd {
	for _, entry := range slices.Backward(l) {
		if entry.Agent != nil {
			return nil
		} else if entry.Guided != nil && entry.Guided.End != nil {
			return entry.Guided.End
		}
	}
	return nil
}
