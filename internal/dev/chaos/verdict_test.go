//go:build linux

package chaos

import (
	"fmt"
	"slices"

	"example.com/mm/queue"
)

// holdTo fails the test for each violation, and for each record of the queue
// that does not say what the checker saw. A job that is never to be published
// leaves no trace on a remote, so only its record can show that it was not lost.
func (f *fleet) holdTo(a *audit, tasks []task, records map[string]queue.Job) {
	f.t.Helper()
	wrong := map[string]bool{}
	for _, v := range a.violations {
		f.t.Errorf("%s: %s", v.offence, v.detail)
		wrong[v.job] = true
	}
	if forks := f.model.usage().forks; forks > 0 {
		f.t.Errorf("%d times, two workers went on from different replies to the same request", forks)
	}
	explained := 0
	for _, t := range tasks {
		if err := agrees(records[t.job], t, a.landed[t.job], f.remotes[t.repo].rules); err != nil {
			f.t.Errorf("%s: %v", t, err)
			wrong[t.job] = true
		}
		if wrong[t.job] && explained < 5 {
			f.explain(t)
			explained++
		}
	}
}

func agrees(job queue.Job, t task, landed []landing, rules rules) error {
	state, reason := queue.Succeeded, queue.Reason("")
	switch {
	case t.cancelled:
		state = queue.Cancelled
	case t.kind == red:
		state, reason = queue.Failed, queue.ReasonChecks
	case t.kind == conflict, t.kind == clash, t.has(red):
		state = queue.NeedsReview
	}
	d := job.Delivery
	switch {
	case job.State != state || job.Reason != reason:
		return fmt.Errorf("it is %s (%s: %s), want %s (%s)", job.State, job.Reason, job.Detail, state, reason)
	case (d != nil) != (len(landed) > 0), d != nil && !slices.Contains(landed, landing{d.Branch, d.Commit}):
		return fmt.Errorf("its delivery is %+v, and the remote got %v", d, landed)
	case d != nil && (d.URL != "") != t.opensPull(), d != nil && (d.Branch == sharedBranch) != (t.kind == push):
		return fmt.Errorf("its delivery is %+v, which is not what was asked for", d)
	case d != nil && (d.Transcript == "") != rules.branchesOnly:
		return fmt.Errorf("its delivery is %+v, on a remote with the rules %+v", d, rules)
	}
	return agreesOnParts(job, t)
}

func agreesOnParts(job queue.Job, t task) error {
	if len(job.Parts) != len(t.parts) {
		return fmt.Errorf("it has %d parts, want %d", len(job.Parts), len(t.parts))
	}
	for _, want := range t.parts {
		i := slices.IndexFunc(job.Parts, func(p queue.Part) bool { return p.Name == want.file() })
		if i < 0 {
			return fmt.Errorf("it has no part %s", want.file())
		}
		state := queue.Succeeded
		if want.kind == red {
			state = queue.Failed
		}
		if got := job.Parts[i]; got.State != state || (got.LeftOut != "") != (want.kind == red) {
			return fmt.Errorf("its part %s, which is %s, ended as %+v", want.name, want.kind, got)
		}
	}
	return nil
}
