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
	told := toldVerdicts(log)
	if v == verdict.NoWorse {
		return told[verdict.NoWorse] == 0 && repairs > 0 && !seen
	}
	return (v == verdict.Red || v == verdict.Suspect) && told[verdict.Red]+told[verdict.Suspect] < repairs
}

// MayAskForTests reports whether a change that would succeed goes back to the agent, once, for its untested code.
// A model that was led is not asked: it is slow to write a test, and seldom writes a sound one.
func MayAskForTests(log attempt.Log, c Candidate, repairs int) bool {
	untested := StateOf(c.Verdict, c.Findings) == queue.Succeeded && verdict.Has(c.Findings, verdict.Untested)
	return untested && repairs > 0 && log.LastWord() == nil && toldVerdicts(log)[verdict.Green] == 0
}

// toldVerdicts counts the verdicts that went back to the model. One counts once the model has been told it: a worker may die in between.
func toldVerdicts(log attempt.Log) map[verdict.Verdict]int {
	told := map[verdict.Verdict]int{}
	var untold *joblog.Gate
	for _, entry := range log {
		if entry.Gate != nil {
			untold = entry.Gate
		} else if untold != nil && untold.Repair && entry.Agent != nil && entry.Agent.Kind == agentloop.KindUser {
			told[untold.Verdict]++
			untold = nil
		}
	}
	return told
}

// StateOf returns the state that a change earns, if it is not red. Some findings make even a green one need review.
func StateOf(v verdict.Verdict, findings []queue.Finding) queue.State {
	if v == verdict.Green && !verdict.Has(findings, verdict.Shortfalls...) {
		return queue.Succeeded
	}
	return queue.NeedsReview
}

// FallsShort reports whether findings show that a change is less than was asked for, or than was made.
func FallsShort(findings []queue.Finding) bool {
	return verdict.Has(findings, workspace.FindingSubmodule, verdict.Unfinished, verdict.NoChange)
}

// OnAnyBase returns the findings that are not the gate's, and so hold wherever the change is put.
func OnAnyBase(findings []queue.Finding) []queue.Finding {
	kinds := []string{
		workspace.FindingLeftOut, workspace.FindingSubmodule, workspace.FindingUncommitted, verdict.Unfinished, verdict.BranchMoved, verdict.PartLeftOut,
	}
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
