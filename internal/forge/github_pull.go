package forge

import (
	"context"
	"fmt"
	"net/http"

	"github.com/google/go-github/v66/github"
)

func (g *githubRemote) existing(pull *github.PullRequest) existing {
	e := existing{labels: githubLabels(pull.Labels), PullState: PullState{
		Number: pull.GetNumber(), URL: pull.GetHTMLURL(), State: stateOf(pull.GetState() == "open", pull.MergedAt != nil),
		Draft: pull.GetDraft(), Base: pull.GetBase().GetRef(), HeadCommit: pull.GetHead().GetSHA(), Body: pull.GetBody(),
	}}
	for _, user := range pull.RequestedReviewers {
		e.asked = append(e.asked, user.GetLogin())
	}
	for _, team := range pull.RequestedTeams {
		e.asked = append(e.asked, g.owner+"/"+team.GetSlug())
	}
	return e
}

func githubLabels(labels []*github.Label) (names []string) {
	for _, label := range labels {
		names = append(names, label.GetName())
	}
	return names
}

func (g *githubRemote) pulls(ctx context.Context, _, head string) ([]existing, error) {
	// The list starts with the newest, so one page has all that can matter.
	list, reply, err := g.client.PullRequests.List(ctx, g.owner, g.name, &github.PullRequestListOptions{
		State: "all", Head: g.owner + ":" + head, ListOptions: github.ListOptions{PerPage: 100},
	})
	if err != nil {
		return nil, githubFailure(reply, err)
	}
	var found []existing
	for _, pull := range list {
		// GitHub ignores a filter that it does not understand.
		if from := pull.GetHead(); from.GetRef() == head && from.GetRepo().GetID() == g.repo.GetID() {
			found = append(found, g.existing(pull))
		}
	}
	return found, nil
}

func (g *githubRemote) create(ctx context.Context, p Pull) (existing, error) {
	pull, reply, err := g.client.PullRequests.Create(ctx, g.owner, g.name, &github.NewPullRequest{
		Base: &p.Base, Head: &p.Head, Title: &p.Title, Body: &p.Body, Draft: &p.Draft,
	})
	if err == nil {
		return g.existing(pull), nil
	}
	failed := githubFailure(reply, err)
	if p.Draft && failed.says("draft pull requests are not supported") {
		p.Draft, p.Title = false, workInProgress(p.Title)
		return g.create(ctx, p)
	}
	return existing{}, failed
}

func (g *githubRemote) edit(ctx context.Context, number int, p Pull) error {
	pull, reply, err := g.client.PullRequests.Get(ctx, g.owner, g.name, number)
	if err != nil {
		return githubFailure(reply, err).about("pull request %d", number)
	}
	title := retitle(pull.GetTitle(), p.Title, p.Draft && !pull.GetDraft())
	if title == pull.GetTitle() && p.Body == pull.GetBody() {
		return nil
	}
	if _, reply, err = g.client.PullRequests.Edit(ctx, g.owner, g.name, number, &github.PullRequest{Title: &title, Body: &p.Body}); err != nil {
		return githubFailure(reply, err).about("the change to pull request %d", number)
	}
	return nil
}

func (g *githubRemote) addLabels(ctx context.Context, number int, names []string) ([]string, error) {
	// The library sends a bare list, which GitHub's description no longer has.
	path := fmt.Sprintf("repos/%s/issues/%d/labels", g.slug, number)
	request, err := g.client.NewRequest(http.MethodPost, path, map[string][]string{"labels": names})
	if err != nil {
		return nil, err
	}
	var labels []*github.Label
	if reply, err := g.client.Do(ctx, request, &labels); err != nil {
		return nil, githubFailure(reply, err)
	}
	return githubLabels(labels), nil
}

func (g *githubRemote) addReviewers(ctx context.Context, number int, names []string) ([]string, error) {
	users, teams := g.splitReviewers(names)
	if len(users)+len(teams) == 0 {
		return nil, nil
	}
	pull, reply, err := g.client.PullRequests.RequestReviewers(ctx, g.owner, g.name, number,
		github.ReviewersRequest{Reviewers: users, TeamReviewers: teams})
	if err != nil {
		return nil, githubFailure(reply, err)
	}
	has := g.existing(pull).asked
	// A team that hands reviews out to its members is not listed itself.
	for _, team := range teams {
		has = append(has, g.owner+"/"+team)
	}
	return has, nil
}

func (g *githubRemote) reviewers(ctx context.Context, number int) (names []string, err error) {
	for page := 1; page != 0; {
		reviews, reply, err := g.client.PullRequests.ListReviews(ctx, g.owner, g.name, number, &github.ListOptions{Page: page, PerPage: 100})
		if err != nil {
			return nil, githubFailure(reply, err)
		}
		for _, review := range reviews {
			names = append(names, review.GetUser().GetLogin())
		}
		page = reply.NextPage
	}
	return names, nil
}
