package forge

import (
	"context"
	"slices"
	"strings"

	"code.gitea.io/sdk/gitea"
)

// giteaExisting leaves asked empty: on Gitea a request for a review is a review.
func giteaExisting(pull *gitea.PullRequest) existing {
	e := existing{labels: giteaLabels(pull.Labels), PullState: PullState{
		Number: int(pull.Index), URL: pull.HTMLURL, State: stateOf(pull.State == gitea.StateOpen, pull.HasMerged),
		Draft: pull.Draft, Body: pull.Body,
	}}
	if pull.Base != nil {
		e.Base = pull.Base.Name
	}
	if pull.Head != nil {
		e.HeadCommit = pull.Head.Sha
	}
	return e
}

func giteaLabels(labels []*gitea.Label) (names []string) {
	for _, label := range labels {
		names = append(names, label.Name)
	}
	return names
}

// pulls has to search, since Gitea cannot list by head. The page of those last
// updated finds one whose base a person has changed. Asking by base and head
// says whether there is one of any age, but gives only one, so the list is then
// read as far as the newest.
func (g *giteaRemote) pulls(_ context.Context, base, head string) ([]existing, error) {
	found, more, err := g.pullsOnPage(head, "recentupdate", 1)
	if err != nil || !more {
		return found, err
	}
	pull, reply, err := g.client.GetPullRequestByBaseHead(g.owner, g.name, base, head)
	if err != nil && !giteaFailure(reply, err).absent() {
		return nil, giteaFailure(reply, err)
	}
	if err == nil && g.isFrom(pull, head) {
		found = append(found, giteaExisting(pull))
	}
	var newest []existing
	for page := 1; len(found) > 0 && len(newest) == 0 && more; page++ {
		if newest, more, err = g.pullsOnPage(head, "", page); err != nil {
			return nil, err
		}
	}
	return append(newest, found...), nil
}

// pullsOnPage lists the newest first if sort is empty.
func (g *giteaRemote) pullsOnPage(head, sort string, page int) (found []existing, more bool, err error) {
	list, reply, err := g.client.ListRepoPullRequests(g.owner, g.name, gitea.ListPullRequestsOptions{
		State: gitea.StateAll, Sort: sort, ListOptions: gitea.ListOptions{Page: page, PageSize: giteaPage},
	})
	if err != nil {
		return nil, false, giteaFailure(reply, err)
	}
	for _, pull := range list {
		if g.isFrom(pull, head) {
			found = append(found, giteaExisting(pull))
		}
	}
	return found, reply.NextPage != 0, nil
}

// isFrom goes by Name, which outlives the branch; Ref does not.
func (g *giteaRemote) isFrom(pull *gitea.PullRequest, head string) bool {
	return pull != nil && pull.Head != nil && pull.Head.Name == head && pull.Head.RepoID == g.repo.ID
}

func (g *giteaRemote) create(_ context.Context, p Pull) (existing, error) {
	if p.Draft {
		p.Title = workInProgress(p.Title)
	}
	pull, reply, err := g.client.CreatePullRequest(g.owner, g.name, gitea.CreatePullRequestOption{
		Base: p.Base, Head: p.Head, Title: p.Title, Body: p.Body,
	})
	if err != nil {
		return existing{}, giteaFailure(reply, err)
	}
	return giteaExisting(pull), nil
}

func (g *giteaRemote) edit(number int, p Pull) error {
	pull, reply, err := g.client.GetPullRequest(g.owner, g.name, int64(number))
	if err != nil {
		return giteaFailure(reply, err).about("pull request %d", number)
	}
	title := retitle(pull.Title, p.Title, p.Draft)
	if title == pull.Title && p.Body == pull.Body {
		return nil
	}
	if _, reply, err = g.client.EditPullRequest(g.owner, g.name, pull.Index, gitea.EditPullRequestOption{Title: title, Body: &p.Body}); err != nil {
		return giteaFailure(reply, err).about("the change to pull request %d", number)
	}
	return nil
}

// addLabels takes the labels that the repository or its organisation has. It makes none.
func (g *giteaRemote) addLabels(_ context.Context, number int, names []string) ([]string, error) {
	known, err := giteaAll(func(page gitea.ListOptions) ([]*gitea.Label, *gitea.Response, error) {
		return g.client.ListRepoLabels(g.owner, g.name, gitea.ListLabelsOptions{ListOptions: page})
	})
	if err != nil {
		return nil, err
	}
	if len(without(names, giteaLabels(known))) > 0 {
		shared, err := giteaAll(func(page gitea.ListOptions) ([]*gitea.Label, *gitea.Response, error) {
			return g.client.ListOrgLabels(g.owner, gitea.ListOrgLabelsOptions{ListOptions: page})
		})
		// The owner may be a person, or the token may not read organisations.
		if err != nil && refusal(err) == nil {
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
	labels, reply, err := g.client.AddIssueLabels(g.owner, g.name, int64(number), gitea.IssueLabelsOption{Labels: ids})
	if err != nil {
		return nil, giteaFailure(reply, err)
	}
	return giteaLabels(labels), nil
}

func (g *giteaRemote) addReviewers(ctx context.Context, number int, names []string) ([]string, error) {
	users, teams := g.splitReviewers(names)
	if len(users)+len(teams) == 0 {
		return nil, nil
	}
	reply, err := g.client.CreateReviewRequests(g.owner, g.name, int64(number), gitea.PullReviewRequestOptions{Reviewers: users, TeamReviewers: teams})
	if err != nil {
		return nil, giteaFailure(reply, err)
	}
	return g.reviewers(ctx, number)
}

func (g *giteaRemote) reviewers(_ context.Context, number int) (names []string, err error) {
	reviews, err := giteaAll(func(page gitea.ListOptions) ([]*gitea.PullReview, *gitea.Response, error) {
		return g.client.ListPullReviews(g.owner, g.name, int64(number), gitea.ListPullReviewsOptions{ListOptions: page})
	})
	for _, review := range reviews {
		if review.ReviewerTeam != nil {
			names = append(names, g.owner+"/"+review.ReviewerTeam.Name)
		} else if review.Reviewer != nil {
			names = append(names, review.Reviewer.UserName)
		}
	}
	return names, err
}
