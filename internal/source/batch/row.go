package batch

import (
	"cmp"
	"time"

	"example.com/mm/internal/config"
	"example.com/mm/internal/store/pulls"
	"example.com/mm/queue"
)

// Row is one repository of a run.
type Row struct {
	// Name is the shortest end of Repo that tells it from the others: owner/name, as a rule.
	Name string `json:"name"`
	Repo string `json:"repo"`
	// Outcome is that of the run's own job, but its Verdict, Cause and Digest go with Stance.
	Outcome
	// Stance is where the repository stands, whichever run brought it there: its pull request's stance, a state, or Held.
	Stance pulls.Stance `json:"stance"`
	// ChangeJob is the job to open for that: the one that made the change, or that failed to. ChangeFiles counts its files.
	ChangeJob   string `json:"change_job"`
	ChangeFiles int    `json:"change_files"`
	// Pull is the batch's latest pull request there, which an earlier run may have opened.
	Pull *Pull `json:"pull"`
	// Patch is for the caller to fill in.
	Patch string `json:"patch,omitempty"`
	// Latest is set if the run's latest pass came to this repository.
	Latest bool `json:"-"`
	// Former is set on a row that WithFormer has added.
	Former bool `json:"-"`
	// Since is when ChangeJob ended.
	Since time.Time `json:"-"`

	repo    config.BatchRepo
	memory  memory
	record  pulls.Pull
	reached bool
}

// Pull is a batch's pull request in one repository, as it was last seen. It has only its URL if that was when it was pushed.
type Pull struct {
	URL string `json:"url"`
	// State is open, merged or closed. While it is open, CI is passing, failing, pending or none.
	State string `json:"state"`
	CI    string `json:"ci"`
	// Review is approved, changes_requested or empty.
	Review   string       `json:"review"`
	Conflict bool         `json:"conflict"`
	Stance   pulls.Stance `json:"stance"`
}

// Held is the stance of a dry run's green change. NeedsReview stands for a pull request's doubt too.
const (
	Held        pulls.Stance = "held"
	NeedsReview              = pulls.Stance(queue.NeedsReview)
)

// Record returns that of the row's pull request. It has no Branch if the upkeep knows of none.
func (r Row) Record() pulls.Pull { return r.record }

// Before returns, for a repository that the run has yet to reach, the row that an earlier run left; else the row itself.
func (r Row) Before() Row {
	if !r.reached && r.memory.Last.Job != "" {
		r.reached = true
		r.settle()
	}
	return r
}

// settle works out all that the row shows.
func (r *Row) settle() {
	m, p := r.memory, r.record
	if r.Outcome = m.Last; !r.reached {
		r.Outcome = Outcome{State: Pending}
	}
	work := r.Outcome
	if work.Repeats && m.Made.Job != "" && (work.State == queue.Failed) == (m.Made.State == queue.Failed) {
		work = m.Made
	}
	stance, cause := stanceOf(p)
	if r.Stance, r.Pull = pulls.Stance(work.State), pullOf(p, stance); work.State == queue.Succeeded && work.Publishable() {
		r.Stance = Held
	}
	if stance != "" && r.yields(work, stance) {
		r.Stance, work = stance, cmp.Or(m.Pushed, Outcome{Job: cmp.Or(p.Job, work.Job)})
		if stance != NeedsReview || work.Verdict != p.Check.Verdict || work.Cause == "" { // else the job has the same to say, and more
			work.Cause = cause
		}
		if p.Check.Job != "" {
			work.Verdict = p.Check.Verdict
		}
		if work.Commit != p.Seen.HeadCommit {
			work.Digest = "" // its diff may be another by now
		}
	} else if work.State == Skipped {
		work.Cause = work.Detail
	}
	r.ChangeJob, r.ChangeFiles, r.Verdict, r.Cause, r.Digest = work.Job, work.Files, work.Verdict, work.Cause, work.Digest
	r.Since = work.Ended
}

// yields reports whether the pull request, which has a stance, says more of the repository than the last work there does.
func (r *Row) yields(work Outcome, stance pulls.Stance) bool {
	switch p := r.record; {
	case !work.Done(), work.Held && work.State != Skipped:
		return false
	case work.State != queue.Failed && !work.NoChange:
		return true
	case !p.Open():
		return p.Moved.After(r.Ended)
	default:
		return broken(stance) || stance == pulls.Repairing || !work.Worked && p.Check.Time.After(r.Ended)
	}
}

// broken reports whether a stance is that of a pull request which must not be merged.
func broken(stance pulls.Stance) bool {
	t := pulls.Trouble(stance)
	return t == pulls.Conflict || t == pulls.Red || t == pulls.RedCI || t == pulls.Unchecked
}

// stanceOf is empty if there is no pull request, or nothing is known of it that its job does not say.
func stanceOf(p pulls.Pull) (pulls.Stance, string) {
	stance, cause := p.Stance()
	switch {
	case p.Seen.State == "", unseen(p) && stance == pulls.AwaitsCI, p.Check.Job == "" && (stance == pulls.Stale || stance == pulls.Draft):
		return "", ""
	case stance == pulls.Stance(pulls.Doubt):
		return NeedsReview, cause
	}
	return stance, cause
}

// unseen reports whether nobody has asked the forge since mm pushed.
func unseen(p pulls.Pull) bool {
	return p.Check.Job != "" && p.Looked.Equal(p.Check.Time) && p.Moved.Equal(p.Check.Time)
}

func pullOf(p pulls.Pull, stance pulls.Stance) *Pull {
	switch {
	case p.URL == "":
		return nil
	case unseen(p):
		return &Pull{URL: p.URL}
	case !p.Open():
		return &Pull{URL: p.URL, State: p.Seen.State, Stance: stance}
	}
	conflict := p.Seen.Conflict || p.Check.Trouble == pulls.Conflict
	return &Pull{URL: p.URL, State: p.Seen.State, CI: p.Seen.CI, Review: p.Seen.Review, Conflict: conflict, Stance: stance}
}
