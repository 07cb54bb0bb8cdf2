package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/google/go-github/v66/github"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/text/phrase"
)

// draftMark at least shows a draft where the account's plan has no drafts, or the token may not set one.
const draftMark forge.DraftMark = "WIP: "

func (g *remote) found(pull *github.PullRequest) forge.FoundPull {
	e := forge.FoundPull{Labels: labelNames(pull.Labels), PullState: forge.PullState{
		Number: pull.GetNumber(), URL: pull.GetHTMLURL(), State: forge.StateOf(pull.GetState() == "open", pull.MergedAt != nil),
		Draft: pull.GetDraft() || draftMark.On(pull.GetTitle()), Flagged: pull.GetDraft(),
		Title: pull.GetTitle(), Body: pull.GetBody(), Base: pull.GetBase().GetRef(),
		Head: pull.GetHead().GetRef(), HeadCommit: pull.GetHead().GetSHA(), HeadRepo: pull.GetHead().GetRepo().GetID(),
	}}
	e.Asked = phrase.Each(pull.RequestedReviewers, (*github.User).GetLogin)
	for _, team := range pull.RequestedTeams {
		e.Asked = append(e.Asked, g.Owner+"/"+team.GetSlug())
	}
	return e
}

func labelNames(labels []*github.Label) []string { return phrase.Each(labels, (*github.Label).GetName) }

func (g *remote) Pulls(ctx context.Context, _, head string) ([]forge.FoundPull, error) {
	// The list starts with the newest, so one page has all that can matter.
	list, reply, err := g.client.PullRequests.List(ctx, g.Owner, g.Name, &github.PullRequestListOptions{
		State: "all", Head: g.Owner + ":" + head, ListOptions: github.ListOptions{PerPage: 100},
	})
	if err != nil {
		return nil, failure(reply, err)
	}
	var found []forge.FoundPull
	for _, pull := range list {
		// GitHub ignores a filter that it does not understand.
		if from := pull.GetHead(); from.GetRef() == head && from.GetRepo().GetID() == g.repo.GetID() {
			found = append(found, g.found(pull))
		}
	}
	return found, nil
}

func (g *remote) CreatePull(ctx context.Context, p forge.Pull) (forge.FoundPull, error) {
	pull, reply, err := g.client.PullRequests.Create(ctx, g.Owner, g.Name, &github.NewPullRequest{
		Base: &p.Base, Head: &p.Head, Title: &p.Title, Body: &p.Body, Draft: &p.Draft,
	})
	if err == nil {
		return g.found(pull), nil
	}
	failed := failure(reply, err)
	switch {
	case p.Draft && failed.Says("draft pull requests are not supported"):
		p.Draft, p.Title = false, draftMark.Add(p.Title)
		return g.CreatePull(ctx, p)
	case failed.Says("actions is not permitted"):
		failed.Explanation = fmt.Sprintf("GitHub Actions may not open pull requests in %s: allow it under Settings, Actions, General, or use another token", g.Path)
	case failed.Says("no commits between"):
		failed.Explanation = fmt.Sprintf("GitHub sees nothing to merge in %s (%s): the base already has this change, so delete the branch", g.Path, failed)
	}
	return forge.FoundPull{}, failed
}

func (g *remote) EditPull(ctx context.Context, number int, title, body *string) (forge.PullState, error) {
	pull, reply, err := g.client.PullRequests.Edit(ctx, g.Owner, g.Name, number, &github.PullRequest{Title: title, Body: body})
	return g.found(cmp.Or(pull, new(github.PullRequest))).PullState, check(reply, err)
}

// Flag implements forge.Flagger. The REST API has no way to.
func (g *remote) Flag(ctx context.Context, draft bool) error {
	mutation := "markPullRequestReadyForReview"
	if draft {
		mutation = "convertPullRequestToDraft"
	}
	query := "mutation($id: ID!) { " + mutation + "(input: {pullRequestId: $id}) { clientMutationId } }"
	_, _, err := graph[struct{}](ctx, g.client, query, variables{ID: g.pullID}, "")
	return err
}

func (g *remote) Pull(ctx context.Context, number int) (forge.PullState, error) {
	pull, reply, err := g.client.PullRequests.Get(ctx, g.Owner, g.Name, number)
	g.pullID = pull.GetNodeID()
	return g.found(cmp.Or(pull, new(github.PullRequest))).PullState, check(reply, err)
}

func (g *remote) ClosePull(ctx context.Context, number int) error {
	_, reply, err := g.client.PullRequests.Edit(ctx, g.Owner, g.Name, number, &github.PullRequest{State: github.String("closed")})
	return check(reply, err)
}

func (g *remote) AddLabels(ctx context.Context, number int, names []string) ([]string, error) {
	// The library sends a bare list, which GitHub's description no longer has.
	path := fmt.Sprintf("repos/%s/issues/%d/labels", g.Path, number)
	var labels []*github.Label
	reply, err := send(ctx, g.client, http.MethodPost, path, map[string][]string{"labels": names}, &labels)
	return labelNames(labels), check(reply, err)
}

func (g *remote) AddReviewers(ctx context.Context, number int, names []string) ([]string, error) {
	users, teams := g.SplitReviewers(names)
	if len(users)+len(teams) == 0 {
		return nil, nil
	}
	pull, reply, err := g.client.PullRequests.RequestReviewers(ctx, g.Owner, g.Name, number,
		github.ReviewersRequest{Reviewers: users, TeamReviewers: teams})
	if err != nil {
		return nil, failure(reply, err)
	}
	has := g.found(pull).Asked
	// A team that hands reviews out to its members is not listed itself.
	for _, team := range teams {
		has = append(has, g.Owner+"/"+team)
	}
	return has, nil
}

func (g *remote) Reviewers(ctx context.Context, number int) ([]string, error) {
	reviews, err := g.listReviews(ctx, number)
	return phrase.Each(reviews, func(review *github.PullRequestReview) string { return review.GetUser().GetLogin() }), err
}

func (g *remote) listReviews(ctx context.Context, number int) ([]*github.PullRequestReview, error) {
	return pages(func(page github.ListOptions) ([]*github.PullRequestReview, *github.Response, error) {
		return g.client.PullRequests.ListReviews(ctx, g.Owner, g.Name, number, &page)
	})
}
