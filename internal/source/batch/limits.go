package batch

import (
	"fmt"
	"slices"

	"example.com/mm/queue"
)

// Stop is why a pass left repositories unstarted. A limit goes by its key in the spec.
type Stop string

// The reasons to stop.
const (
	StopCanary      Stop = "canary"
	StopFailureRate Stop = "stopAtFailureRate"
	StopTokens      Stop = "tokenBudget"
	StopOpenPulls   Stop = "maxOpenPulls"
	// StopForge is an organisation that could not be listed, or pull requests that could not be counted.
	StopForge     Stop = "forge"
	StopCancelled Stop = "cancelled"
)

const (
	// fewestJudged keeps one early failure from being a rate of 100%.
	fewestJudged = 5
	// mostPassed is how far jobs that are stalled may take a pass over its concurrency
	// or its canary. It is small, since after an outage they all go on at once.
	mostPassed = 2
)

// tally is what the limits go by. Passed, Failed and Doubtful count only the jobs
// that say something about the change itself.
type tally struct {
	Passed   int `json:"passed"`
	Failed   int `json:"failed"`
	Doubtful int `json:"doubtful"`
	Tokens   int `json:"tokens"`
	// Open is how many pull requests of the batch are open. It is kept only under a cap.
	Open int `json:"open"`
}

// add counts a job that has left its slot. Proven is its repository's.
func (t *tally) add(slot Slot, job queue.Job, proven bool) {
	t.Tokens += job.Usage.Tokens()
	// A job that asks a question may yet open one.
	if !slot.Task.HasPull && (job.State == queue.Waiting || job.Delivery != nil && job.Delivery.URL != "") {
		t.Open++
	}
	switch {
	case job.Skipped == queue.SkipUnchanged && proven:
		t.Passed++
	case job.Skipped != "", job.Reason == queue.ReasonRepo, job.Reason == queue.ReasonPolicy && job.Base == (queue.Base{}):
		// A repository that is out of reach, or not allowed, must not stop the rest.
	case job.State == queue.Succeeded && len(job.Files) == 0 && job.Spec.Expect != queue.ExpectAnswer:
		// It has not tried the change.
	case job.State == queue.Succeeded, OutcomeOf(job).proves():
		t.Passed++
	case job.State == queue.Failed:
		t.Failed++
	default:
		t.Doubtful++
	}
}

// broken returns the limit that lets no more jobs start. Spending is what the jobs under way have used.
func (p Pass) broken(spending int) (Stop, string) {
	t, limits := p.Tally, p.Limits
	judged := t.Passed + t.Failed + t.Doubtful
	switch {
	case t.Passed < limits.Canary && judged > t.Passed:
		return StopCanary, fmt.Sprintf("%d of the first jobs did not succeed, and canary is %d. Fix the cause or lower canary", judged-t.Passed, limits.Canary)
	case limits.FailureRate > 0 && judged >= fewestJudged && float64(100*t.Failed) >= limits.FailureRate*float64(judged):
		return StopFailureRate, fmt.Sprintf("%d of %d jobs failed, and stopAtFailureRate is %g%%. Fix the cause or raise the rate", t.Failed, judged, limits.FailureRate)
	}
	return p.overspent(spending)
}

// overspent is broken for the token budget alone.
func (p Pass) overspent(spending int) (Stop, string) {
	used, budget := p.Tally.Tokens+spending, p.Limits.Tokens
	if budget == 0 || used < budget {
		return "", ""
	}
	return StopTokens, fmt.Sprintf("%d tokens were used, and tokenBudget is %d. Each new run gets the whole budget again", used, budget)
}

// room is how many more jobs may start now.
func (p Pass) room() int {
	most := p.Limits.Concurrency
	if unproven := p.Limits.Canary - p.Tally.Passed; unproven > 0 {
		most = min(most, unproven)
	}
	// A repository that is down can keep its job waiting for a day. The next must not wait for that.
	if len(p.Slots) < most+mostPassed && !slices.ContainsFunc(p.Slots, func(slot Slot) bool { return !slot.Stalled }) {
		return max(1, most-len(p.Slots))
	}
	return max(0, most-len(p.Slots))
}

// fits reports whether a task can start with no risk of passing the cap on pull requests.
func (p Pass) fits(next task) bool {
	open := p.Tally.Open
	for _, slot := range p.Slots {
		if !slot.Task.HasPull && !slot.Task.Hold {
			open++
		}
	}
	return p.Limits.OpenPulls == 0 || next.HasPull || next.Hold || open < p.Limits.OpenPulls
}
