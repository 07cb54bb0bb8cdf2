// Package pulls is what the fleet knows of each pull request of mm's: how it was last
// checked, how the forge last showed it, and what is left of its repairs.
package pulls

import (
	"time"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/store/kv"
	"example.com/mm/queue"
)

const (
	// Keys matches the key of every Pull.
	Keys = "pull.*.*"
	// specPrefix is before the spec of a pull request's upkeep, which is too large to read with every Pull.
	specPrefix = "pullspec."
)

// Pull is the latest pull request from one branch. It outlives its jobs.
type Pull struct {
	// Repo is the repository's address on its forge.
	Repo   string `json:"repo"`
	Branch string `json:"branch"`
	Number int    `json:"number"`
	URL    string `json:"url"`
	Batch  string `json:"batch,omitempty"`
	// Job made the change, on the commit Rests. Ours is its Standing's.
	Job   string   `json:"job"`
	Rests string   `json:"rests,omitempty"`
	Ours  []string `json:"ours,omitempty"`
	// Check is mm's own last word on it, and Seen the forge's, which lacks the description.
	Check Check      `json:"check"`
	Seen  forge.Look `json:"seen"`
	// Looked is when Seen was read, and Moved when it last differed, or ended. Stirred is when another look was last called for.
	Looked  time.Time `json:"looked,omitzero"`
	Moved   time.Time `json:"moved,omitzero"`
	Stirred time.Time `json:"stirred,omitzero"`
	// Repairs are the jobs that have had the model repair it in this Round, which a person's commit or a new request ends.
	Repairs []string `json:"repairs,omitempty"`
	Round   string   `json:"round,omitempty"`
	// Keeper is the last job that was submitted only for its upkeep.
	Keeper string `json:"keeper,omitempty"`
	// Refused is why it was not merged when it looked as Seen does.
	Refused string `json:"refused,omitempty"`
	// HadCI is set once CI has judged any of its heads. Proven is set once CI has passed on the base with it.
	HadCI  bool `json:"had_ci,omitempty"`
	Proven bool `json:"proven,omitempty"`
}

// Check is what a job found of one head on one base.
type Check struct {
	Job     string        `json:"job"`
	Time    time.Time     `json:"time"`
	Head    string        `json:"head"`
	Base    string        `json:"base"`
	Verdict queue.Verdict `json:"verdict,omitempty"`
	// RedCI is set if CI failed on Head, even if it does on Base too.
	RedCI bool `json:"red_ci,omitempty"`
	// Short is set if the change is less than was asked for. A person settles that by marking it as ready.
	Short bool `json:"short,omitempty"`
	// Trouble is empty if it may be merged, and Cause says what it is, in a plain sentence or two.
	Trouble Trouble `json:"trouble,omitempty"`
	Cause   string  `json:"cause,omitempty"`
	// Repairing is set while Job has the model at work on the trouble. Repairable is set if a later job may.
	Repairing  bool `json:"repairing,omitempty"`
	Repairable bool `json:"repairable,omitempty"`
	// AutoMerge is the config's.
	AutoMerge bool `json:"auto_merge,omitempty"`
}

// Trouble is what keeps a pull request from being green.
type Trouble string

// The troubles.
const (
	// Doubt is a change that needs review.
	Doubt Trouble = "review"
	// Conflict, Red and RedCI go back to the model.
	Conflict Trouble = "conflict"
	Red      Trouble = "red"
	RedCI    Trouble = "red_ci"
	// Unchecked is a verdict that was withdrawn, since the base moved and the change could not be checked there.
	Unchecked Trouble = "unchecked"
)

// Broken reports whether the pull request must not be merged, whatever a reviewer thinks of it.
func (t Trouble) Broken() bool { return t != "" && t != Doubt }

// Key names the record of a branch's pull request, in the repository with that address.
func Key(repo, branch string) string { return "pull." + kv.Name(repo) + "." + kv.Name(branch) }

// Key is the record's own.
func (p Pull) Key() string { return Key(p.Repo, p.Branch) }

// Open reports whether the pull request was open when it was last seen.
func (p Pull) Open() bool { return p.Seen.State == forge.PullOpen }

// See takes in a look that was begun at a time, unless it has a later one.
func (p *Pull) See(look forge.Look, at time.Time) {
	if look.Body = ""; look.Number != p.Number || at.Before(p.Looked) {
		return
	}
	if look.Updated.Equal(p.Seen.Updated) {
		look.Updated = p.Seen.Updated // which is in another zone once it has been stored
	}
	if look != p.Seen && (p.Open() || look.State != p.Seen.State) {
		p.Moved, p.Refused = at, ""
	}
	p.Seen = look
	p.Looked, p.HadCI = at, p.HadCI || look.CI == forge.CIPassing || look.CI == forge.CIFailing
}
