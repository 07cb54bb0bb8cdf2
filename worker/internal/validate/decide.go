package validate

import (
	"slices"

	"example.com/mm/agentloop"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
	"example.com/mm/worker/internal/workspace"
)

// MayRepair reports whether a verdict goes back to the model: red and suspect up to
// so many times, and no_worse once, unless the model has seen those old failures.
func MayRepair(log attempt.Log, v verdict.Verdict, repairs int, seen bool) bool {
	var failures, noWorse int
	// An outcome counts once the model has been told it: a worker may die in between.
	var untold *joblog.Gate
	for _, entry := range log {
		switch {
		case entry.Gate != nil:
			untold = entry.Gate
		case untold == nil || !untold.Repair || entry.Agent == nil || entry.Agent.Kind != agentloop.KindUser:
		case untold.Verdict == verdict.NoWorse:
			noWorse, untold = noWorse+1, nil
		default:
			failures, untold = failures+1, nil
		}
	}
	if v == verdict.NoWorse {
		return noWorse == 0 && repairs > 0 && !seen
	}
	return (v == verdict.Red || v == verdict.Suspect) && failures < repairs
}

// StateOf returns the state that a change earns, if it is not red. Some findings make even a green one need review.
func StateOf(v verdict.Verdict, findings []queue.Finding) queue.State {
	holdsBack := func(f queue.Finding) bool {
		return slices.Contains([]string{workspace.FindingSubmodule, findingUnfinished, verdict.BranchMoved}, f.Kind)
	}
	if v == verdict.Green && !slices.ContainsFunc(findings, holdsBack) {
		return queue.Succeeded
	}
	return queue.NeedsReview
}

// OnAnyBase returns the findings that are not the gate's, and so hold wherever the change is put.
func OnAnyBase(findings []queue.Finding) []queue.Finding {
	kinds := []string{workspace.FindingLeftOut, workspace.FindingSubmodule, workspace.FindingUncommitted, findingUnfinished, verdict.BranchMoved}
	return slices.DeleteFunc(slices.Clone(findings), func(f queue.Finding) bool { return !slices.Contains(kinds, f.Kind) })
}

// Refusal returns the failure of a job that ends with this candidate; nil if it may be published.
func (c Candidate) Refusal(expect queue.Expect) error {
	if c.Verdict != verdict.Red && !c.Change.Changed && expect == queue.ExpectChange {
		return attempt.Failf(queue.ReasonNoChange, "a change was expected, and none was made")
	} else if c.Verdict != verdict.Red {
		return nil
	}
	for _, check := range c.Evidence.Checks {
		if !check.Passed && (check.Required || !check.FailsOnBase) {
			return attempt.Failf(queue.ReasonChecks, "%q fails, so nothing was published", check.Command)
		}
	}
	return attempt.Failf(queue.ReasonChecks, "the verdict is red, so nothing was published; the findings say why")
}
