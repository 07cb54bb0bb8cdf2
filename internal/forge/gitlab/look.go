package gitlab

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/text/safetext"
)

// lookQuery stands for three requests of the REST API. Its headPipeline is also the only one that is sure to be of the head,
// since a pipeline of merged results runs on another commit.
const lookQuery = `query($path: ID!, $number: String!) {
  project(fullPath: $path) {
    mergeRequest(iid: $number) {
      webUrl state draft title description updatedAt
      targetBranch sourceBranch sourceProjectId diffHeadSha
      conflicts detailedMergeStatus
      headPipeline { status }
      approvedBy { nodes { username } }
      reviewers { nodes { mergeRequestInteraction { reviewState } } }
    }
  }
}`

// lookReply is the merge request of lookQuery. What is null there is empty here.
type lookReply struct {
	WebURL, State, Title, Description       string
	Draft, Conflicts                        bool
	UpdatedAt                               time.Time
	TargetBranch, SourceBranch, DiffHeadSHA string
	SourceProjectID                         int64
	DetailedMergeStatus                     string
	HeadPipeline                            struct{ Status string }
	ApprovedBy                              struct{ Nodes []struct{} }
	Reviewers                               struct {
		Nodes []struct{ MergeRequestInteraction struct{ ReviewState string } }
	}
}

// query returns nil for a merge request that it does not find.
func (g *remote) query(ctx context.Context, number int) (*lookReply, error) {
	var answer struct {
		gitlab.GenericGraphQLErrors
		Data struct {
			Project struct{ MergeRequest *lookReply }
		}
	}
	query := gitlab.GraphQLQuery{Query: lookQuery, Variables: map[string]any{"path": g.id(), "number": strconv.Itoa(number)}}
	reply, err := newClient(ctx, g.link.Unpaced()).GraphQL.Do(query, &answer)
	if err == nil && len(answer.Errors) > 0 { // as a rule, a part of it took too long
		return nil, forge.NewFailure(nil, answer.Errors[0].Message, nil)
	}
	return answer.Data.Project.MergeRequest, check(reply, err)
}

// find asks the REST API why a query found nothing. That is also its answer to a bad token, and for a project that has moved.
func (g *remote) find(ctx context.Context, number int) (*lookReply, error) {
	mr, err := g.query(ctx, number)
	if mr != nil || err != nil {
		return mr, err
	}
	if err = g.Load(ctx); err == nil {
		_, err = g.get(number)
	}
	if err != nil {
		return nil, forge.OrGone(err)
	}
	if mr, err = g.query(ctx, number); mr == nil && err == nil {
		err = errors.New("GitLab's GraphQL API does not show a merge request that exists: give " + tokenVar + " the scope api")
	}
	return mr, err
}

func (g *remote) Look(ctx context.Context, number int, last forge.Look) (forge.Look, error) {
	mr, err := g.find(ctx, number)
	if err != nil {
		return forge.Look{}, err
	}
	look := forge.Look{Updated: mr.UpdatedAt.UTC(), PullState: forge.PullState{
		Number: number, URL: mr.WebURL, State: stateOf(mr.State), Draft: mr.Draft, Title: mr.Title, Body: restore(mr.Description),
		Base: mr.TargetBranch, Head: mr.SourceBranch, HeadCommit: mr.DiffHeadSHA, HeadRepo: mr.SourceProjectID,
	}}
	look.Review, look.Reviewed = mr.reviews()
	look.Reviewed = look.Reviewed || last.Reviewed // GitLab forgets an approval that a push has reset
	if base, reply, err := g.client.Branches.GetBranch(g.id(), look.Base); err == nil {
		look.BaseCommit = cmp.Or(base.Commit, new(gitlab.Commit)).ID
	} else if failed := failure(reply, err); !failed.Absent() {
		return look, failed
	}
	if look.State == forge.PullOpen {
		look.CI, look.Blocked = ciOf(mr.HeadPipeline.Status), mr.blocked()
		look.Unsure = mr.State == "locked" || slices.Contains(unsure, mr.DetailedMergeStatus)
		look.Conflict = mr.Conflicts && !look.Unsure && mr.DetailedMergeStatus != "COMMITS_STATUS"
	}
	// Only the REST API names a squashed commit, and only a request to it has GitLab begin to check for conflicts.
	if look.State == forge.PullMerged || look.State == forge.PullOpen && mr.DetailedMergeStatus == "UNCHECKED" {
		whole, err := g.get(number)
		look.MergeCommit = mergeCommit(whole)
		return look, err
	}
	return look, nil
}

func (mr *lookReply) reviews() (review string, reviewed bool) {
	var standing []string
	if len(mr.ApprovedBy.Nodes) > 0 {
		standing = append(standing, forge.ReviewApproved)
	}
	if mr.DetailedMergeStatus == "REQUESTED_CHANGES" { // anyone may have, and not only a reviewer
		standing = append(standing, forge.ReviewChanges)
	}
	for _, reviewer := range mr.Reviewers.Nodes {
		switch reviewer.MergeRequestInteraction.ReviewState {
		case "REQUESTED_CHANGES":
			standing = append(standing, forge.ReviewChanges)
		case "REVIEWED", "APPROVED", "UNAPPROVED":
			reviewed = true
		}
	}
	return forge.ReviewOf(standing), reviewed || len(standing) > 0
}

// unsure are the values of detailedMergeStatus that will soon be another.
var unsure = []string{"", "UNCHECKED", "CHECKING", "PREPARING", "APPROVALS_SYNCING"}

func (mr *lookReply) blocked() string {
	switch status := mr.DetailedMergeStatus; {
	case slices.Contains(unsure, status), status == "MERGEABLE", status == "DRAFT_STATUS", status == "CONFLICT":
		return ""
	case status == "NOT_APPROVED":
		return "it needs an approving review"
	case status == "REQUESTED_CHANGES":
		return "a reviewer has asked for changes"
	case status == "NEED_REBASE":
		return "its branch must be up to date with " + mr.TargetBranch
	case status == "CI_MUST_PASS", status == "CI_STILL_RUNNING":
		return "its pipeline must pass first"
	default:
		return "a rule of " + mr.TargetBranch + " is not met: " + strings.ToLower(strings.ReplaceAll(status, "_", " "))
	}
}

// mergeCommit returns what the base got, which after a fast-forward is the head itself; "" if it is not merged.
func mergeCommit(mr *gitlab.BasicMergeRequest) string {
	if mr.State != "merged" {
		return ""
	}
	return cmp.Or(mr.MergeCommitSHA, mr.SquashCommitSHA, mr.SHA)
}

// Merge leaves the method to the project, and squashing to the merge request's own box. It never sets auto-merge.
func (g *remote) Merge(_ context.Context, look forge.Look) (string, error) {
	if g.project.MergeTrainsEnabled {
		return "", forge.MergeRefused(look.Base + " takes changes through a merge train, which this merge would skip")
	}
	options := gitlab.AcceptMergeRequestOptions{SHA: &look.HeadCommit}
	mr, reply, err := g.client.MergeRequests.AcceptMergeRequest(g.id(), int64(look.Number), &options)
	switch {
	case err != nil && failure(reply, err).Status == http.StatusUnauthorized: // the token itself has just been taken
		return "", forge.MergeRefused("the owner of " + tokenVar + " may not merge into " + look.Base)
	case err != nil:
		return "", failure(reply, err)
	case mr.State != "merged":
		return "", forge.MergeRefused("GitLab did not merge it: " + safetext.Line(cmp.Or(mr.MergeError, "it is "+mr.State), 200))
	}
	return mergeCommit(&mr.BasicMergeRequest), nil
}
