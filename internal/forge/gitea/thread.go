package gitea

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"code.gitea.io/sdk/gitea"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/text/phrase"
)

// actionsUser is the id of the account behind the token of a Gitea Actions run.
const actionsUser = -2

// toAuthor takes the name that imported text had on its first forge, where its poster is only the importer.
func toAuthor(user *gitea.User, original string) forge.Author {
	if user == nil || original != "" || user.ID <= 0 && user.ID != actionsUser {
		return forge.Author{}
	}
	return forge.Author{Login: user.UserName, Bot: user.ID == actionsUser}
}

func toIssue(issue *gitea.Issue) forge.Issue {
	return forge.Issue{
		Ref: forge.Ref{Number: int(issue.Index)}, URL: issue.HTMLURL, Title: issue.Title, Body: issue.Body,
		Author: toAuthor(issue.Poster, issue.OriginalAuthor), Open: issue.State == gitea.StateOpen, IsPull: issue.PullRequest != nil,
		Labels: labelNames(issue.Labels), Replies: issue.Comments, Updated: issue.Updated,
	}
}

func toComment(c *gitea.Comment) forge.Comment {
	return forge.Comment{
		Kind: forge.CommentPlain, ID: c.ID, Author: toAuthor(c.Poster, c.OriginalAuthor), URL: c.HTMLURL, Body: c.Body, Time: c.Created,
	}
}

func (g *remote) Issues(_ context.Context, filter forge.IssueFilter) (issues []forge.Issue, now time.Time, err error) {
	options := gitea.ListIssueOption{State: gitea.StateAll, Since: filter.Since.UTC()}
	if filter.Label != "" {
		options = gitea.ListIssueOption{State: gitea.StateOpen, Labels: []string{filter.Label}}
	}
	list, err := listAll(func(page gitea.ListOptions) ([]*gitea.Issue, *gitea.Response, error) {
		options.ListOptions = page
		list, reply, err := g.client.ListRepoIssues(g.Owner, g.Name, options)
		if err == nil && now.IsZero() {
			now = forge.ServerTime(reply.Header)
		}
		return list, reply, err
	})
	for _, issue := range list {
		// Gitea ignores a label that the repository lacks.
		if filter.Label == "" || len(forge.Without([]string{filter.Label}, labelNames(issue.Labels))) == 0 {
			issues = append(issues, toIssue(issue))
		}
	}
	return issues, now, err
}

func (g *remote) Issue(_ context.Context, ref forge.Ref) (forge.Issue, int64, error) {
	issue, reply, err := g.client.GetIssue(g.Owner, g.Name, int64(ref.Number))
	if err != nil {
		return forge.Issue{}, 0, failure(reply, err)
	}
	return toIssue(issue), g.repo.ID, nil
}

// Comments needs no paging: this list has none.
func (g *remote) Comments(_ context.Context, on forge.Ref) ([]forge.Comment, error) {
	all := gitea.ListIssueCommentOptions{ListOptions: gitea.ListOptions{Page: -1}}
	list, reply, err := g.client.ListIssueComments(g.Owner, g.Name, int64(on.Number), all)
	return phrase.Each(list, toComment), check(reply, err)
}

func (g *remote) RecentComments(_ context.Context, since time.Time) ([]forge.Comment, error) {
	list, err := listAll(func(page gitea.ListOptions) ([]*gitea.Comment, *gitea.Response, error) {
		return g.client.ListRepoIssueComments(g.Owner, g.Name, gitea.ListIssueCommentOptions{ListOptions: page, Since: since.UTC()})
	})
	return phrase.Each(list, toComment), err
}

func (g *remote) Labellings(ctx context.Context, number int) (labellings []forge.Labelling, err error) {
	type entry struct {
		gitea.Comment
		Type  string
		Label *gitea.Label
	}
	timeline, err := fetchAll[entry](ctx, g, fmt.Sprintf("/issues/%d/timeline", number))
	for _, e := range timeline {
		if e.Type == "label" && e.Label != nil {
			labellings = append(labellings, forge.Labelling{
				ID: e.ID, Label: e.Label.Name, Added: e.Body == "1", By: toAuthor(e.Poster, e.OriginalAuthor), Time: e.Created,
			})
		}
	}
	return labellings, err
}

func (g *remote) Reviews(ctx context.Context, number int) (comments []forge.Comment, err error) {
	// What Gitea calls the time of submitting is that of the review's first draft.
	type review struct {
		gitea.PullReview
		Updated time.Time `json:"updated_at"`
	}
	reviews, err := fetchAll[review](ctx, g, fmt.Sprintf("/pulls/%d/reviews", number))
	for _, r := range reviews {
		if r.State == gitea.ReviewStatePending || r.State == gitea.ReviewStateRequestReview {
			continue
		}
		comments = append(comments, forge.Comment{
			Kind: forge.CommentReview, ID: r.ID, Review: r.ID, Author: toAuthor(r.Reviewer, ""), URL: r.HTMLURL, Body: r.Body, Time: r.Updated, Settled: r.Dismissed,
		})
		if r.CodeCommentsCount == 0 {
			continue
		}
		lines, reply, err := g.client.ListPullReviewComments(g.Owner, g.Name, int64(number), r.ID)
		if err != nil {
			return nil, failure(reply, err)
		}
		slices.SortFunc(lines, func(a, b *gitea.PullReviewComment) int { return cmp.Compare(a.ID, b.ID) })
		// A reviewer's next verdict dismisses the last, and its line comments still stand.
		if r.Dismissed {
			r.Updated = r.Submitted
		}
		for _, c := range lines {
			comments = append(comments, forge.Comment{
				Kind: forge.CommentLine, ID: c.ID, Review: r.ID, Author: toAuthor(c.Reviewer, ""), URL: c.HTMLURL, Body: c.Body,
				Time: forge.Later(c.Created, r.Updated), Settled: c.Resolver != nil,
				Path: c.Path, Line: int(cmp.Or(c.LineNum, c.OldLineNum)), Hunk: c.DiffHunk,
			})
		}
	}
	return comments, err
}

// MayWrite takes one whose permission the token may not see for a reader, and says so.
func (g *remote) MayWrite(_ context.Context, login string) (bool, error) {
	if strings.EqualFold(login, g.Owner) {
		return true, nil
	}
	level, reply, err := g.client.CollaboratorPermission(g.Owner, g.Name, login)
	if err == nil {
		if level != nil && writes(level.Permission) {
			return true, nil
		}
		return g.writesByTeam(login)
	}
	switch failed := failure(reply, err); {
	case failed.Denied():
		g.link.Tell("Gitea does not say whether %s may write to %s, so they count as a stranger: make the owner of GITEA_TOKEN an administrator of the repository", login, g.Path)
	case !failed.Absent():
		return false, failed
	}
	return false, nil
}

func writes(mode gitea.AccessMode) bool {
	return mode == gitea.AccessModeWrite || mode == gitea.AccessModeAdmin || mode == gitea.AccessModeOwner
}

// writesByTeam finds what the permission leaves out: a team that has write access to the code but not to every other unit.
func (g *remote) writesByTeam(login string) (bool, error) {
	// A refusal means that the owner is a person, or that the token may not read organisations.
	unlessRefused := func(reply *gitea.Response, err error) error {
		if failed := failure(reply, err); failed.Limited() || failed.Status < 400 || failed.Status >= 500 {
			return failed
		}
		return nil
	}
	teams, reply, err := g.client.GetRepoTeams(g.Owner, g.Name)
	if err != nil {
		return false, unlessRefused(reply, err)
	}
	for _, team := range teams {
		if !writes(gitea.AccessMode(team.UnitsMap["repo.code"])) {
			continue
		}
		if _, reply, err := g.client.GetTeamMember(team.ID, login); err == nil {
			return true, nil
		} else if err := unlessRefused(reply, err); err != nil {
			return false, err
		}
	}
	return false, nil
}

func (g *remote) AddComment(_ context.Context, on forge.Ref, body string) (int64, error) {
	comment, reply, err := g.client.CreateIssueComment(g.Owner, g.Name, int64(on.Number), gitea.CreateIssueCommentOption{Body: body})
	if err != nil {
		return 0, failure(reply, err)
	}
	return comment.ID, nil
}

func (g *remote) EditComment(_ context.Context, _ forge.Ref, id int64, body string) error {
	_, reply, err := g.client.EditIssueComment(g.Owner, g.Name, id, gitea.EditIssueCommentOption{Body: body})
	return check(reply, err)
}

func (g *remote) DeleteComment(_ context.Context, _ forge.Ref, id int64) error {
	reply, err := g.client.DeleteIssueComment(g.Owner, g.Name, id)
	return check(reply, err)
}
