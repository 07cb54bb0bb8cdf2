package gitea

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"code.gitea.io/sdk/gitea"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/text/phrase"
)

// draftMark is what makes a draft, which Gitea will not merge.
const draftMark forge.DraftMark = "WIP: "

// toPull leaves Asked empty: on Gitea a request for a review is a review.
func toPull(pull *gitea.PullRequest) forge.FoundPull {
	base, head := cmp.Or(pull.Base, new(gitea.PRBranchInfo)), cmp.Or(pull.Head, new(gitea.PRBranchInfo))
	return forge.FoundPull{Labels: labelNames(pull.Labels), PullState: forge.PullState{
		Number: int(pull.Index), URL: pull.HTMLURL, State: forge.StateOf(pull.State == gitea.StateOpen, pull.HasMerged),
		Draft: pull.Draft, Title: pull.Title, Body: pull.Body, Base: base.Name, Head: head.Name, HeadCommit: head.Sha, HeadRepo: head.RepoID,
	}}
}

func labelNames(labels []*gitea.Label) []string {
	return phrase.Each(labels, func(label *gitea.Label) string { return label.Name })
}

// Pulls has to search, since Gitea cannot list by head. The page of those last
// updated finds one whose base a person has changed. Asking by base and head
// says whether there is one of any age, but gives only one, so the list is then
// read as far as the newest.
func (g *remote) Pulls(_ context.Context, base, head string) ([]forge.FoundPull, error) {
	found, more, err := g.pullsOnPage(head, "recentupdate", 1)
	if err != nil || !more {
		return found, err
	}
	pull, reply, err := g.client.GetPullRequestByBaseHead(g.Owner, g.Name, base, head)
	if err != nil && !failure(reply, err).Absent() {
		return nil, failure(reply, err)
	}
	if err == nil && g.isFrom(pull, head) {
		found = append(found, toPull(pull))
	}
	var newest []forge.FoundPull
	for page := 1; len(found) > 0 && len(newest) == 0 && more; page++ {
		if newest, more, err = g.pullsOnPage(head, "", page); err != nil {
			return nil, err
		}
	}
	return append(newest, found...), nil
}

// pullsOnPage lists the newest first if sort is empty.
func (g *remote) pullsOnPage(head, sort string, page int) (found []forge.FoundPull, more bool, err error) {
	list, reply, err := g.client.ListRepoPullRequests(g.Owner, g.Name, gitea.ListPullRequestsOptions{
		State: gitea.StateAll, Sort: sort, ListOptions: gitea.ListOptions{Page: page, PageSize: PageSize},
	})
	if err != nil {
		return nil, false, failure(reply, err)
	}
	for _, pull := range list {
		if g.isFrom(pull, head) {
			found = append(found, toPull(pull))
		}
	}
	return found, reply.NextPage != 0, nil
}

// isFrom goes by Name, which outlives the branch; Ref does not.
func (g *remote) isFrom(pull *gitea.PullRequest, head string) bool {
	return pull != nil && pull.Head != nil && pull.Head.Name == head && pull.Head.RepoID == g.repo.ID
}

func (g *remote) CreatePull(_ context.Context, p forge.Pull) (forge.FoundPull, error) {
	if p.Draft {
		p.Title = draftMark.Add(p.Title)
	}
	pull, reply, err := g.client.CreatePullRequest(g.Owner, g.Name, gitea.CreatePullRequestOption{
		Base: p.Base, Head: p.Head, Title: p.Title, Body: p.Body,
	})
	if err != nil {
		return forge.FoundPull{}, failure(reply, err)
	}
	return toPull(pull), nil
}

func (g *remote) EditPull(_ context.Context, number int, title, body *string) (forge.PullState, error) {
	// Gitea takes an empty title for none.
	options := gitea.EditPullRequestOption{Title: *cmp.Or(title, new("")), Body: body}
	pull, reply, err := g.client.EditPullRequest(g.Owner, g.Name, int64(number), options)
	if err == nil {
		return toPull(pull).PullState, nil
	}
	failed := failure(reply, err)
	failed.Overtaken = failed.Says("already changed")
	return forge.PullState{}, failed
}

func (g *remote) Pull(_ context.Context, number int) (forge.PullState, error) {
	pull, reply, err := g.client.GetPullRequest(g.Owner, g.Name, int64(number))
	if err != nil {
		return forge.PullState{}, failure(reply, err)
	}
	return toPull(pull).PullState, nil
}

func (g *remote) ClosePull(_ context.Context, number int) error {
	_, reply, err := g.client.EditPullRequest(g.Owner, g.Name, int64(number), gitea.EditPullRequestOption{State: new(gitea.StateClosed)})
	return check(reply, err)
}

// AddLabels takes the labels that the repository or its organisation has. It makes none.
func (g *remote) AddLabels(_ context.Context, number int, names []string) ([]string, error) {
	known, err := listAll(func(page gitea.ListOptions) ([]*gitea.Label, *gitea.Response, error) {
		return g.client.ListRepoLabels(g.Owner, g.Name, gitea.ListLabelsOptions{ListOptions: page})
	})
	if err != nil {
		return nil, err
	}
	if len(forge.Without(names, labelNames(known))) > 0 {
		shared, err := listAll(func(page gitea.ListOptions) ([]*gitea.Label, *gitea.Response, error) {
			return g.client.ListOrgLabels(g.Owner, gitea.ListOrgLabelsOptions{ListOptions: page})
		})
		// The owner may be a person, or the token may not read organisations.
		if err != nil && forge.Refusal(err) == nil {
			return nil, err
		}
		known = append(known, shared...)
	}
	var ids []int64
	for _, name := range names {
		if i := slices.IndexFunc(known, func(label *gitea.Label) bool { return strings.EqualFold(label.Name, name) }); i >= 0 {
			ids = append(ids, known[i].ID)
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	labels, reply, err := g.client.AddIssueLabels(g.Owner, g.Name, int64(number), gitea.IssueLabelsOption{Labels: ids})
	return labelNames(labels), check(reply, err)
}

func (g *remote) AddReviewers(ctx context.Context, number int, names []string) ([]string, error) {
	users, teams := g.SplitReviewers(names)
	if len(users)+len(teams) == 0 {
		return nil, nil
	}
	reply, err := g.client.CreateReviewRequests(g.Owner, g.Name, int64(number), gitea.PullReviewRequestOptions{Reviewers: users, TeamReviewers: teams})
	if err != nil {
		return nil, failure(reply, err)
	}
	return g.Reviewers(ctx, number)
}

func (g *remote) listReviews(number int) ([]*gitea.PullReview, error) {
	return listAll(func(page gitea.ListOptions) ([]*gitea.PullReview, *gitea.Response, error) {
		return g.client.ListPullReviews(g.Owner, g.Name, int64(number), gitea.ListPullReviewsOptions{ListOptions: page})
	})
}

func (g *remote) Reviewers(_ context.Context, number int) (names []string, err error) {
	reviews, err := g.listReviews(number)
	for _, review := range reviews {
		if review.ReviewerTeam != nil {
			names = append(names, g.Owner+"/"+review.ReviewerTeam.Name)
		} else if review.Reviewer != nil {
			names = append(names, review.Reviewer.UserName)
		}
	}
	return names, err
}
