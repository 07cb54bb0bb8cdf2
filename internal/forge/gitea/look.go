package gitea

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"code.gitea.io/sdk/gitea"

	"example.com/mm/internal/forge"
)

// staleLag is how long after it has noted a push Gitea may take to mark reviews as stale.
const staleLag = 5 * time.Second

// Look never sets Conflict or Blocked. Gitea calls a pull request not mergeable for a conflict, for a draft and while it
// is checking, and tells of its rules only by refusing a merge. Its base.sha is the branch's tip.
func (g *remote) Look(ctx context.Context, number int, last forge.Look) (forge.Look, error) {
	pull, reply, err := g.client.GetPullRequest(g.Owner, g.Name, int64(number))
	if err != nil {
		return forge.Look{}, forge.OrGone(failure(reply, err))
	}
	g.mergeBase = pull.MergeBase
	look := forge.Look{
		PullState: toPull(pull).PullState, BaseCommit: cmp.Or(pull.Base, new(gitea.PRBranchInfo)).Sha,
		MergeCommit: *cmp.Or(pull.MergedCommitID, new("")), Updated: cmp.Or(pull.Updated, new(time.Time)).UTC(),
		Review: last.Review, Reviewed: last.Reviewed, ReviewsSeen: pull.ReviewComments,
	}
	// Updated is in whole seconds. What Gitea calls review comments are the submitted reviews, so they tell two in one second apart.
	if !look.Updated.Equal(last.Updated) || look.ReviewsSeen != last.ReviewsSeen || look.HeadCommit != last.HeadCommit {
		if err := g.readReviews(&look, forge.ServerTime(reply.Header)); err != nil {
			return look, forge.About(err, "the reviews of pull request %d", number)
		}
	}
	if look.State == forge.PullOpen {
		look.Unsure = !pull.Mergeable && !pull.Draft
		look.CI, err = g.CIState(ctx, look.HeadCommit)
	}
	return look, forge.About(err, "the statuses of commits")
}

func (g *remote) readReviews(look *forge.Look, now time.Time) error {
	reviews, err := g.listReviews(look.Number)
	slices.SortFunc(reviews, func(a, b *gitea.PullReview) int { return cmp.Compare(a.ID, b.ID) })
	look.Reviewed = false
	standing := map[int64]string{} // by reviewer
	for _, r := range reviews {
		look.Reviewed = look.Reviewed || r.State != gitea.ReviewStatePending && r.State != gitea.ReviewStateRequestReview
		reviewer, approves := cmp.Or(r.Reviewer, new(gitea.User)).ID, r.State == gitea.ReviewStateApproved
		switch {
		case !approves && r.State != gitea.ReviewStateRequestChanges:
		case r.Dismissed || approves && r.Stale:
			delete(standing, reviewer)
		case approves:
			standing[reviewer] = forge.ReviewApproved
			if r.CommitID != look.HeadCommit && now.Sub(look.Updated) < staleLag {
				look.ReviewsSeen = -1 // so that the next Look reads them again
			}
		default:
			standing[reviewer] = forge.ReviewChanges
		}
	}
	look.Review = forge.ReviewOf(slices.Collect(maps.Values(standing)))
	return err
}
