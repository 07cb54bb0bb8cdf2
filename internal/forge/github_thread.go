package forge

import (
	"cmp"
	"context"
	"time"

	"github.com/google/go-github/v66/github"
)

// githubPages reads every page of a list, which an error calls what.
func githubPages[T any](what string, list func(github.ListOptions) ([]T, *github.Response, error)) (all []T, err error) {
	for page := 1; page != 0; {
		items, reply, err := list(github.ListOptions{Page: page, PerPage: 100})
		if err != nil {
			return nil, githubFailure(reply, err).about("%s", what)
		}
		all, page = append(all, items...), reply.NextPage
	}
	return all, nil
}

func githubAuthor(user *github.User) Author {
	if user.GetLogin() == "ghost" {
		return Author{}
	}
	return Author{Login: user.GetLogin(), Bot: user.GetType() == "Bot"}
}

func githubIssue(issue *github.Issue) Issue {
	return Issue{
		Number: issue.GetNumber(), URL: issue.GetHTMLURL(), Title: issue.GetTitle(), Body: issue.GetBody(), Author: githubAuthor(issue.User),
		Open: issue.GetState() == "open", IsPull: issue.IsPullRequest(), Labels: githubLabels(issue.Labels),
		Replies: issue.GetComments(), Updated: issue.GetUpdatedAt().Time,
	}
}

func (g *githubRemote) issues(ctx context.Context, filter IssueFilter) (issues []Issue, now time.Time, err error) {
	options := github.IssueListByRepoOptions{State: "all", Since: filter.Since.UTC()}
	if filter.Label != "" {
		options = github.IssueListByRepoOptions{State: "open", Labels: []string{filter.Label}}
	}
	list, err := githubPages("the list of issues", func(page github.ListOptions) ([]*github.Issue, *github.Response, error) {
		options.ListOptions = page
		return g.client.Issues.ListByRepo(ctx, g.owner, g.name, &options)
	})
	for _, issue := range list {
		issues = append(issues, githubIssue(issue))
	}
	return issues, forgeTime(g.header), err
}

func (g *githubRemote) thread(ctx context.Context, number int) (t Thread, err error) {
	issue, reply, err := g.client.Issues.Get(ctx, g.owner, g.name, number)
	if err != nil {
		return t, githubFailure(reply, err).about("issue %d", number).orGone()
	}
	// GitHub redirects to an issue that was transferred, and it is then another repository's.
	if reply.Request.Response != nil {
		return t, ErrGone
	}
	t = Thread{Issue: githubIssue(issue), RepoID: g.repo.GetID()}
	if t.Comments, err = g.comments(ctx, number, nil); err != nil {
		return t, err
	}
	if t.IsPull {
		err = g.addPull(ctx, &t)
	} else if len(t.Labels) > 0 {
		t.Labellings, err = g.labellings(ctx, number)
	}
	return t, err
}

// comments lists those of the whole repository if number is 0.
func (g *githubRemote) comments(ctx context.Context, number int, since *time.Time) (comments []Comment, err error) {
	list, err := githubPages("the comments on issues", func(page github.ListOptions) ([]*github.IssueComment, *github.Response, error) {
		return g.client.Issues.ListComments(ctx, g.owner, g.name, number, &github.IssueListCommentsOptions{Since: since, ListOptions: page})
	})
	for _, c := range list {
		comments = append(comments, Comment{
			Kind: CommentPlain, ID: c.GetID(), Author: githubAuthor(c.User), URL: c.GetHTMLURL(), Body: c.GetBody(), Time: c.GetCreatedAt().Time,
		})
	}
	return comments, err
}

func (g *githubRemote) labellings(ctx context.Context, number int) (labellings []Labelling, err error) {
	events, err := githubPages("the events of issues", func(page github.ListOptions) ([]*github.IssueEvent, *github.Response, error) {
		return g.client.Issues.ListIssueEvents(ctx, g.owner, g.name, number, &page)
	})
	for _, e := range events {
		if kind := e.GetEvent(); kind == "labeled" || kind == "unlabeled" {
			labellings = append(labellings, Labelling{
				ID: e.GetID(), Label: e.GetLabel().GetName(), Added: kind == "labeled", By: githubAuthor(e.Actor), Time: e.GetCreatedAt().Time,
			})
		}
	}
	return labellings, err
}

func (g *githubRemote) addPull(ctx context.Context, t *Thread) error {
	pull, reply, err := g.client.PullRequests.Get(ctx, g.owner, g.name, t.Number)
	if err != nil {
		return githubFailure(reply, err).about("pull request %d", t.Number)
	}
	t.Base = pull.GetBase().GetRef()
	t.Head, t.HeadCommit, t.Fork = pull.GetHead().GetRef(), pull.GetHead().GetSHA(), pull.GetHead().GetRepo().GetID() != g.repo.GetID()
	// The reviews come first, so that each one listed has all its line comments in the second list.
	reviews, err := githubPages("the reviews of pull requests", func(page github.ListOptions) ([]*github.PullRequestReview, *github.Response, error) {
		return g.client.PullRequests.ListReviews(ctx, g.owner, g.name, t.Number, &page)
	})
	if err != nil {
		return err
	}
	submitted := map[int64]Comment{}
	for _, r := range reviews {
		if r.GetState() != "PENDING" {
			submitted[r.GetID()] = Comment{
				Kind: CommentReview, ID: r.GetID(), Review: r.GetID(), Author: githubAuthor(r.User), URL: r.GetHTMLURL(), Body: r.GetBody(),
				Time: r.GetSubmittedAt().Time, Settled: r.GetState() == "DISMISSED",
			}
			t.Comments = append(t.Comments, submitted[r.GetID()])
		}
	}
	lines, err := githubPages("the line comments of pull requests", func(page github.ListOptions) ([]*github.PullRequestComment, *github.Response, error) {
		return g.client.PullRequests.ListComments(ctx, g.owner, g.name, t.Number, &github.PullRequestListCommentsOptions{ListOptions: page})
	})
	for _, c := range lines {
		if review, ok := submitted[c.GetPullRequestReviewID()]; ok {
			t.Comments = append(t.Comments, Comment{
				Kind: CommentLine, ID: c.GetID(), Review: review.ID, Author: githubAuthor(c.User), URL: c.GetHTMLURL(), Body: c.GetBody(),
				Time: later(c.GetCreatedAt().Time, review.Time), Settled: review.Settled,
				Path: c.GetPath(), Line: cmp.Or(c.GetLine(), c.GetOriginalLine()), Hunk: c.GetDiffHunk(),
			})
		}
	}
	return err
}

func (g *githubRemote) mayWrite(ctx context.Context, login string) (bool, error) {
	level, reply, err := g.client.Repositories.GetPermissionLevel(ctx, g.owner, g.name, login)
	if err != nil {
		if failed := githubFailure(reply, err); !failed.absent() {
			return false, failed.about("the permissions of its users")
		}
	}
	// GitHub gives the role maintain as write, and triage as read.
	return level.GetPermission() == "admin" || level.GetPermission() == "write", nil
}

func (g *githubRemote) addComment(ctx context.Context, number int, body string) (int64, error) {
	comment, reply, err := g.client.Issues.CreateComment(ctx, g.owner, g.name, number, &github.IssueComment{Body: &body})
	if err != nil {
		return 0, githubFailure(reply, err).about("a comment on issue %d", number)
	}
	return comment.GetID(), nil
}

func (g *githubRemote) editComment(ctx context.Context, id int64, body string) error {
	if _, reply, err := g.client.Issues.EditComment(ctx, g.owner, g.name, id, &github.IssueComment{Body: &body}); err != nil {
		return githubFailure(reply, err).about("the change to comment %d", id).orGone()
	}
	return nil
}

func (g *githubRemote) deleteComment(ctx context.Context, id int64) error {
	if reply, err := g.client.Issues.DeleteComment(ctx, g.owner, g.name, id); err != nil {
		return githubFailure(reply, err).about("the deletion of comment %d", id).orGone()
	}
	return nil
}
