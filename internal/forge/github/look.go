package github

import (
	"context"
	"time"

	"example.com/mm/internal/forge"
)

// lookQuery asks for the base's ref, since baseRefOid, like base.sha in REST, does not follow the branch.
const lookQuery = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      url state isDraft title body updatedAt
      baseRefName baseRef { target { oid } }
      headRefName headRefOid headRepository { databaseId }
      mergeable mergeStateStatus isMergeQueueEnabled mergeCommit { oid }
      reviewDecision
      latestOpinionatedReviews(first: 100) { nodes { state } }
      reviews(first: 1, states: [APPROVED, CHANGES_REQUESTED, COMMENTED, DISMISSED]) { totalCount }
      commits(last: 1) { nodes { commit { oid statusCheckRollup { state } } } }
    }
  }
}`

// lookReply is the pull request of lookQuery. What is null there is empty here.
type lookReply struct {
	URL, State, Title, Body              string
	IsDraft, IsMergeQueueEnabled         bool
	UpdatedAt                            time.Time
	BaseRefName, HeadRefName, HeadRefOID string
	BaseRef                              struct{ Target struct{ OID string } }
	HeadRepository                       struct{ DatabaseID int64 }
	Mergeable, MergeStateStatus          string
	MergeCommit                          struct{ OID string }
	ReviewDecision                       string
	LatestOpinionatedReviews             struct{ Nodes []struct{ State string } }
	Reviews                              struct{ TotalCount int }
	Commits                              struct {
		Nodes []struct {
			Commit struct {
				OID               string
				StatusCheckRollup struct{ State string }
			}
		}
	}
}

var (
	verdicts = map[string]string{"APPROVED": forge.ReviewApproved, "CHANGES_REQUESTED": forge.ReviewChanges}
	rollups  = map[string]string{
		"": forge.CINone, "SUCCESS": forge.CIPassing, "EXPECTED": forge.CIPending, "PENDING": forge.CIPending,
		"ERROR": forge.CIFailing, "FAILURE": forge.CIFailing,
	}
)

func (g *remote) Look(ctx context.Context, number int, _ forge.Look) (forge.Look, error) {
	repo, denied, err := queryPull[struct{ PullRequest lookReply }](ctx, g, lookQuery, number, "commits")
	if err != nil {
		return forge.Look{}, err
	}
	p := repo.PullRequest
	var standing []string
	for _, review := range p.LatestOpinionatedReviews.Nodes {
		standing = append(standing, verdicts[review.State])
	}
	look := forge.Look{
		PullState: forge.PullState{
			Number: number, URL: p.URL, State: forge.StateOf(p.State == "OPEN", p.State == "MERGED"),
			Draft: p.IsDraft || draftMark.On(p.Title), Flagged: p.IsDraft, Title: p.Title, Body: p.Body,
			Base: p.BaseRefName, Head: p.HeadRefName, HeadCommit: p.HeadRefOID, HeadRepo: p.HeadRepository.DatabaseID,
		},
		BaseCommit: p.BaseRef.Target.OID, MergeCommit: p.MergeCommit.OID, Updated: p.UpdatedAt.UTC(),
		Review: forge.ReviewOf(standing), Reviewed: p.Reviews.TotalCount > 0,
	}
	if look.State != forge.PullOpen {
		return look, nil
	}
	look.Conflict, look.Blocked = p.Mergeable == "CONFLICTING", p.blocked()
	look.Unsure = !look.Conflict && (p.Mergeable == "UNKNOWN" || p.MergeStateStatus == "UNKNOWN")
	if last := p.Commits.Nodes; !denied && len(last) == 1 && last[0].Commit.OID == look.HeadCommit {
		look.CI = rollups[last[0].Commit.StatusCheckRollup.State]
	}
	if look.CI == "" {
		look.CI, err = g.CIState(ctx, look.HeadCommit)
	}
	return look, forge.About(err, "the statuses of commits")
}

func (p lookReply) blocked() string {
	switch {
	case p.ReviewDecision == "REVIEW_REQUIRED":
		return "it needs an approving review"
	case p.ReviewDecision == "CHANGES_REQUESTED":
		return "a reviewer has asked for changes"
	case p.MergeStateStatus == "BEHIND":
		return "its branch must be up to date with " + p.BaseRefName
	case p.MergeStateStatus == "BLOCKED":
		return "a rule of " + p.BaseRefName + " is not met"
	case p.IsMergeQueueEnabled:
		return p.BaseRefName + " takes changes only through its merge queue"
	}
	return ""
}
