package batch

import (
	"fmt"
	"strings"

	"example.com/mm/internal/store/pulls"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

// Overview is a run with its counts. Every list and page takes them from here.
type Overview struct {
	Summary
	// Done counts the repositories whose job has ended. One that waits for an answer has not.
	Done int `json:"done"`
	// Counts are by the state of the run's own jobs, and Stances by where the repositories stand. Each adds up to Total.
	Counts  map[queue.State]int  `json:"counts"`
	Stances map[pulls.Stance]int `json:"stances"`
	// Held counts the changes of a dry run that are still to be published, and Published those that were.
	Held      int `json:"held"`
	Published int `json:"published"`
	Tokens    int `json:"tokens"`
}

// Stances are all that a Row may have, in the order in which they are shown: what is well, what needs a person, what is under way.
var Stances = []pulls.Stance{
	pulls.Merged, pulls.Ready, pulls.Stance(queue.Succeeded), Held, pulls.Stance(Skipped), pulls.Closed,
	NeedsReview, pulls.ChangesRequested, pulls.Draft, pulls.Blocked, pulls.Stale,
	pulls.Stance(pulls.Conflict), pulls.Stance(pulls.Red), pulls.Stance(pulls.RedCI), pulls.Stance(pulls.Unchecked),
	pulls.Stance(queue.Failed), pulls.Stance(queue.Cancelled), pulls.Stance(queue.Waiting),
	pulls.AwaitsCI, pulls.Repairing, pulls.Stance(queue.Running), pulls.Stance(queue.Queued), pulls.Stance(Pending),
}

// settle works out the rows, and counts them.
func (r *Report) settle() {
	r.Overview = Overview{Summary: r.Summary, Tokens: r.Tokens, Counts: map[queue.State]int{}, Stances: map[pulls.Stance]int{}}
	for i := range r.Repos {
		row := &r.Repos[i]
		row.settle()
		r.Counts[row.State]++
		r.Stances[row.Stance]++
		if row.Done() {
			r.Done++
		}
		if row.Publishable() {
			r.Held++
		} else if row.Publishes != "" && row.Worked && row.State != queue.Failed {
			r.Published++
		}
	}
}

// Tally says where the repositories stand, as in "3 ready, 1 conflict".
func (o Overview) Tally() string {
	var parts []string
	for _, stance := range Stances {
		if n := o.Stances[stance]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", stance))
		}
	}
	return strings.Join(parts, ", ")
}

// Words is State, with what would make that mislead.
func (o Overview) Words() string {
	words := o.State
	switch open := o.Total - o.Done - o.Counts[Pending]; {
	case o.State == "stopped" && o.Stop != StopForge:
		words += " by " + string(o.Stop)
	case o.State != "finished" || open == 0:
	case o.Counts[queue.Waiting] > 0:
		words = "waiting for " + phrase.Count(o.Counts[queue.Waiting], "answer")
	default:
		words = "running"
	}
	switch {
	case !o.DryRun:
		return words
	case o.Published == 0 && o.Pass != KindPublish:
		return words + ", a dry run"
	}
	return fmt.Sprintf("%s, a dry run with %d published and %d held", words, o.Published, o.Held)
}
