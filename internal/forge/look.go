package forge

import (
	"context"
	"fmt"
	"slices"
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
	// BaseCommit is the tip of the base branch now, or "" if that branch is gone.
	BaseCommit string
	// CI is CINone, CIPassing, CIPending or CIFailing, of HeadCommit. Only an open pull request has it.
	CI string
	// Review sums up each reviewer's latest standing review, whether or not a rule asks for reviews. A request for
	// changes wins. A dismissed review does not stand, nor does an approval that the forge marks as stale.
	Review string
	// Reviewed means that anyone has submitted a review, even one that no longer stands.
	Reviewed bool
	// ReviewsSeen is only for the next Look, which can tell by it that Review still holds.
	ReviewsSeen int
	// Conflict is set only where the forge says so for sure.
	Conflict bool
	// Unsure means that the forge is still working out whether it can be merged, or has one answer for that and a conflict.
	Unsure bool
	// Blocked is why the forge's own rules would refuse a merge, in a few words, where it says so.
	Blocked     string
	MergeCommit string
	Updated     time.Time
}

// Look reads where a pull request stands. Last is the previous Look, or empty, and may lack Title and Body.
// While nothing has changed it takes at most two requests, unless the token has to ask for each kind of CI by itself.
// A pull request or a repository that is gone gives ErrGone.
func (r *Repo) Look(ctx context.Context, number int, last Look) (Look, error) {
	look, err := peek(ctx, r, fmt.Sprint("pull request ", number), func(at Remote) (Look, error) { return at.Look(ctx, number, last) })
	return look, r.nameGone(number, err)
}

// ReviewOf sums up the reviews that stand.
func ReviewOf(standing []string) string {
	for _, verdict := range []string{ReviewChanges, ReviewApproved} {
		if slices.Contains(standing, verdict) {
			return verdict
		}
	}
	return ""
}
