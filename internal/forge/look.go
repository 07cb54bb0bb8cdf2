package forge

import (
	"context"
	"time"
)

// The values of Look.Review, which is "" with neither.
const (
	ReviewApproved = "approved"
	ReviewChanges  = "changes_requested"
)

// Look is where a pull request stands.
type Look struct {
	PullState
	// BaseCommit is the tip of the base branch now.
	BaseCommit string
	// CI is CINone, CIPassing, CIPending or CIFailing, of HeadCommit. Only an open pull request has it.
	CI string
	// Review sums up each reviewer's latest standing review, whether or not a rule asks for reviews. A request for changes wins.
	Review string
	// Reviewed means that anyone has submitted a review, even one that no longer stands.
	Reviewed bool
	// Conflict is set only where the forge says so for sure.
	Conflict bool
	// Blocked is why the forge's own rules would refuse a merge, in a few words, where it says so.
	Blocked     string
	MergeCommit string
	Updated     time.Time
}

// Look reads where a pull request stands. Last is the previous Look, or empty, and may lack Title and Body.
// While nothing has changed it takes at most two requests. A pull request or a repository that is gone gives ErrGone.
func (r *Repo) Look(ctx context.Context, number int, _ Look) (look Look, err error) {
	if look.PullState, err = r.PullByNumber(ctx, number); err == nil && look.State == PullOpen {
		look.CI, err = r.CIState(ctx, look.HeadCommit)
	}
	return look, err
}
