package queue

import (
	"fmt"
	"slices"
)

// division is what a job's record holds of its parts. Each part writes to it as it starts and ends, so it is kept small.
type division struct {
	Round int `json:"round"`
	// List names the blob with the parts, and Marks has a letter for the state and the verdict of each.
	List  string `json:"list"`
	Marks string `json:"marks"`
	Start *Start `json:"start,omitempty"`
	// Spent and ByModel are what the parts that have ended used, in all rounds. Spending is that of the others, by index.
	Spent    Usage         `json:"spent"`
	ByModel  []ModelUsage  `json:"by_model,omitempty"`
	Spending map[int]Usage `json:"spending,omitempty"`
}

// Marks are stored, so these lists may only grow at their ends, to 9 each.
var (
	markedStates   = []State{Queued, Running, Waiting, Succeeded, NeedsReview, Failed, Cancelled}
	markedVerdicts = []Verdict{"", VerdictRed, VerdictSuspect, VerdictNoWorse, VerdictUnchecked, VerdictGreen}
)

const firstMark, marksPerState = '(', 9

func markOf(state State, verdict Verdict) byte {
	return byte(firstMark + marksPerState*max(slices.Index(markedStates, state), 0) + max(slices.Index(markedVerdicts, verdict), 0))
}

func unmark(mark byte) (State, Verdict) {
	n := int(mark - firstMark)
	return markedStates[n/marksPerState%len(markedStates)], markedVerdicts[n%marksPerState%len(markedVerdicts)]
}

func (d *division) count(is func(State) bool) (n int) {
	for _, mark := range []byte(d.Marks) {
		if state, _ := unmark(mark); is(state) {
			n++
		}
	}
	return n
}

func (d *division) open() int { return d.count(func(s State) bool { return !s.Ended() }) }

func (r *record) awaitsParts() bool { return r.Parts != nil && r.Parts.open() > 0 }

// note takes in how a part stands, and reports whether that is news.
func (d *division) note(index int, part Job) bool {
	if index < 0 || index >= len(d.Marks) {
		return false
	}
	mark := markOf(part.State, part.Verdict)
	if was, _ := unmark(d.Marks[index]); was.Ended() || d.Marks[index] == mark && d.Spending[index] == part.Usage {
		return false
	}
	d.Marks = d.Marks[:index] + string(mark) + d.Marks[index+1:]
	switch {
	case part.State.Ended():
		delete(d.Spending, index)
		d.Spent = d.Spent.Plus(part.Usage)
		for _, m := range part.UsageByModel {
			d.ByModel = AddUsage(d.ByModel, m)
		}
	case d.Spending == nil:
		d.Spending = map[int]Usage{index: part.Usage}
	default:
		d.Spending[index] = part.Usage
	}
	return true
}

func (d *division) usage() Usage {
	total := d.Spent
	for _, u := range d.Spending {
		total = total.Plus(u)
	}
	return total
}

// progress goes on from the words "It waits for".
func (d *division) progress() string {
	text := fmt.Sprintf("its parts: %d of %d have ended", len(d.Marks)-d.open(), len(d.Marks))
	if n := d.count(func(s State) bool { return s == Failed || s == Cancelled }); n > 0 {
		text += fmt.Sprintf(" (%d failed)", n)
	}
	return text
}
