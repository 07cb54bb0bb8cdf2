package github

import (
	"cmp"
	"context"
	"time"

	"github.com/google/go-github/v66/github"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/text/phrase"
)

func toAuthor(user *github.User) forge.Author {
	if user.GetLogin() == "ghost" {
		return forge.Author{}
	}
	return forge.Author{Login: user.GetLogin(), Bot: user.GetType() == "Bot"}
}

func toIssue(issue *github.Issue) forge.Issue {
	return forge.Issue{
		Ref: forge.Ref{Number: issue.GetNumber()}, URL: issue.GetHTMLURL(), Title: issue.GetTitle(), Body: issue.GetBody(),
		Author: toAuthor(issue.User), Open: issue.GetState() == "open", IsPull: issue.IsPullRequest(), Labels: labelNames(issue.Labels),
		Replies: issue.GetComments(), Updated: issue.GetUpdatedAt().Time,
	}
}

func (g *remote) Issues(ctx context.Context, filter forge.IssueFilter) ([]forge.Issue, time.Time, error) {
	options := github.IssueListByRepoOptions{State: "all", Since: filter.Since.UTC()}
	if filter.Label != "" {
		options = github.IssueListByRepoOptions{State: "open", Labels: []string{filter.Label}}
	}
	list, err := pages(func(page github.ListOptions) ([]*github.Issue, *github.Response, error) {
		options.ListOptions = page
		return g.client.Issues.ListByRepo(ctx, g.Owner, g.Name, &options)
	})
	return phrase.Each(list, toIssue), forge.ServerTime(g.header), err
}

func (g *remote) Issue(ctx context.Context, ref forge.Ref) (forge.Issue, int64, error) {
	issue, reply, err := g.client.Issues.Get(ctx, g.Owner, g.Name, ref.Number)
	if err != nil {
		return forge.Issue{}, 0, failure(reply, err)
	}
	// GitHub redirects to an issue that was transferred, and it is then another repository's.
	if reply.Request.Response != nil {
		return forge.Issue{}, 0, forge.ErrGone
	}
	return toIssue(issue), g.repo.GetID(), nil
}

func (g *remote) Comments(ctx context.Context, on forge.Ref) ([]forge.Comment, error) {
	return g.comments(ctx, on.Number, nil)
}

func (g *remote) RecentComments(ctx context.Context, since time.Time) ([]forge.Comment, error) {
	return g.comments(ctx, 0, &since)
}

// comments lists those of the whole repository if number is 0.
func (g *remote) comments(ctx context.Context, number int, since *time.Time) (comments []forge.Comment, err error) {
	list, err := pages(func(page github.ListOptions) ([]*github.IssueComment, *github.Response, error) {
		return g.client.Issues.ListComments(ctx, g.Owner, g.Name, number, &github.IssueListCommentsOptions{Since: since, ListOptions: page})
	})
	for _, c := range list {
		comments = append(comments, forge.Comment{
			Kind: forge.CommentPlain, ID: c.GetID(), Author: toAuthor(c.User), URL: c.GetHTMLURL(), Body: c.GetBody(), Time: c.GetCreatedAt().Time,
		})
	}
	return comments, err
}

func (g *remote) Labellings(ctx context.Context, number int) (labellings []forge.Labelling, err error) {
	events, err := pages(func(page github.ListOptions) ([]*github.IssueEvent, *github.Response, error) {
		return g.client.Issues.ListIssueEvents(ctx, g.Owner, g.Name, number, &page)
	})
	for _, e := range events {
		if kind := e.GetEvent(); kind == "labeled" || kind == "unlabeled" {
			labellings = append(labellings, forge.Labelling{
				ID: e.GetID(), Label: e.GetLabel().GetName(), Added: kind == "labeled", By: toAuthor(e.Actor), Time: e.GetCreatedAt().Time,
			})
		}
	}
	return labellings, err
}

func (g *remote) Reviews(ctx context.Context, number int) (comments []forge.Comment, err error) {
	// The reviews come first, so that each one listed has all its line comments in the second list.
	reviews, err := g.listReviews(ctx, number)
	if err != nil {
		return nil, err
	}
	submitted := map[int64]forge.Comment{}
	for _, r := range reviews {
		if r.GetState() != "PENDING" {
			submitted[r.GetID()] = forge.Comment{
				Kind: forge.CommentReview, ID: r.GetID(), Review: r.GetID(), Author: toAuthor(r.User), URL: r.GetHTMLURL(), Body: r.GetBody(),
				Time: r.GetSubmittedAt().Time, Settled: r.GetState() == "DISMISSED",
			}
			comments = append(comments, submitted[r.GetID()])
		}
	}
	lines, err := pages(func(page github.ListOptions) ([]*github.PullRequestComment, *github.Response, error) {
		return g.client.PullRequests.ListComments(ctx, g.Owner, g.Name, number, &github.PullRequestListCommentsOptions{ListOptions: page})
	})
	for _, c := range lines {
		if review, ok := submitted[c.GetPullRequestReviewID()]; ok {
			comments = append(comments, forge.Comment{
				Kind: forge.CommentLine, ID: c.GetID(), Review: review.ID, Author: toAuthor(c.User), URL: c.GetHTMLURL(), Body: c.GetBody(),
				Time: forge.Later(c.GetCreatedAt().Time, review.Time), Settled: review.Settled,
				Path: c.GetPath(), Line: cmp.Or(c.GetLine(), c.GetOriginalLine()), Hunk: c.GetDiffHunk(),
			})
		}
	}
	return comments, err
}

func (g *remote) MayWrite(ctx context.Context, login string) (bool, error) {
	level, reply, err := g.client.Repositories.GetPermissionLevel(ctx, g.Owner, g.Name, login)
	if err != nil && !failure(reply, err).Absent() {
		return false, failure(reply, err)
	}
	// GitHub gives the role maintain as write, and triage as read.
	return level.GetPermission() == "admin" || level.GetPermission() == "write", nil
}

func (g *remote) AddComment(ctx context.Context, on forge.Ref, body string) (int64, error) {
	comment, reply, err := g.client.Issues.CreateComment(ctx, g.Owner, g.Name, on.Number, &github.IssueComment{Body: &body})
	return comment.GetID(), check(reply, err)
}

func (g *remote) EditComment(ctx context.Context, _ forge.Ref, id int64, body string) error {
	_, reply, err := g.client.Issues.EditComment(ctx, g.Owner, g.Name, id, &github.IssueComment{Body: &body})
	return check(reply, err)
}

func (g *remote) DeleteComment(ctx context.Context, _ forge.Ref, id int64) error {
	reply, err := g.client.Issues.DeleteComment(ctx, g.Owner, g.Name, id)
	return check(reply, err)
}
