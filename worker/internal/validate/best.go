package validate

import (
	"example.com/mm/gitops"
	"example.com/mm/internal/gate"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/worker/internal/attempt"
)

// Earlier is a change whose verdict is in the log.
type Earlier struct {
	joblog.Gate
	// Workspace is as it then was, and Log is the log up to the verdict.
	Workspace gitops.Snapshot
	Log       attempt.Log
	// Finished says that it met the request: it went back only for tests, and no person has had a say since.
	Finished bool
}

// Best returns the best judged change that could be published, the later of equals; nil if there is none.
// The base, and the workspace as the job found it, are no changes.
func Best(log attempt.Log, baseTree string, start gitops.Snapshot) (best *Earlier) {
	now := start
	for i, entry := range log {
		if s := entry.Snapshot; s != nil && s.After == joblog.AfterGoingBack {
			break
		} else if s != nil {
			now = gitops.Snapshot{Tree: s.Tree, Head: s.Head}
		}
		g := entry.Gate
		if g == nil || g.Verdict == verdict.Red || g.Evidence.Tree == start.Tree || g.Evidence.Tree == baseTree {
			continue
		}
		if best == nil || !gate.Better(best.Verdict, best.Evidence, g.Verdict, g.Evidence) {
			best = &Earlier{*g, now, log[:i+1], g.Verdict == verdict.Green && g.Repair && log[i:].Questions() == 0}
		}
	}
	return best
}

// Beats reports whether an earlier change is better than the last candidate.
func (e Earlier) Beats(last Candidate) bool {
	return e.Evidence.Tree != last.Change.Tree && (!last.Change.Changed || gate.Better(e.Verdict, e.Evidence, last.Verdict, last.Evidence))
}
