package giteatest

import (
	"slices"
	"testing"

	"code.gitea.io/sdk/gitea"

	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/phrase"
)

// Person is a user at work in one repository.
type Person struct {
	Client *gitea.Client
	Token  string

	t           testing.TB
	server      *Server
	owner, repo string
}

// Person returns a user, who is signed up if need be, in the repository owner/repo.
func (s *Server) Person(t testing.TB, name, owner, repo string) Person {
	t.Helper()
	if s.tokens[name] == "" {
		s.AddUser(t, name)
	}
	return Person{Client: s.client(t, gitea.SetToken(s.tokens[name])), Token: s.tokens[name], t: t, server: s, owner: owner, repo: repo}
}

// Invite makes a user a collaborator.
func (p Person) Invite(user string, access gitea.AccessMode) {
	_, err := p.Client.AddCollaborator(p.owner, p.repo, user, gitea.AddCollaboratorOption{Permission: &access})
	testkit.Must(p.t, err)
}

// OpenIssue returns the new issue's number.
func (p Person) OpenIssue(title, body string) int {
	issue, _, err := p.Client.CreateIssue(p.owner, p.repo, gitea.CreateIssueOption{Title: title, Body: body})
	testkit.Must(p.t, err)
	return int(issue.Index)
}

// Label adds labels to an issue at once, and creates those that the repository lacks.
func (p Person) Label(number int, names ...string) {
	_, _, err := p.Client.AddIssueLabels(p.owner, p.repo, int64(number), gitea.IssueLabelsOption{Labels: phrase.Each(names, p.labelID)})
	testkit.Must(p.t, err)
}

// Unlabel takes a label off an issue.
func (p Person) Unlabel(number int, name string) {
	_, err := p.Client.DeleteIssueLabel(p.owner, p.repo, int64(number), p.labelID(name))
	testkit.Must(p.t, err)
}

func (p Person) labelID(name string) int64 {
	labels, _, err := p.Client.ListRepoLabels(p.owner, p.repo, gitea.ListLabelsOptions{})
	testkit.Must(p.t, err)
	if i := slices.IndexFunc(labels, func(l *gitea.Label) bool { return l.Name == name }); i >= 0 {
		return labels[i].ID
	}
	label, _, err := p.Client.CreateLabel(p.owner, p.repo, gitea.CreateLabelOption{Name: name, Color: "#336699"})
	testkit.Must(p.t, err)
	return label.ID
}

// Say comments on an issue or a pull request.
func (p Person) Say(number int, body string) {
	_, _, err := p.Client.CreateIssueComment(p.owner, p.repo, int64(number), gitea.CreateIssueCommentOption{Body: body})
	testkit.Must(p.t, err)
}

// Review writes a review, with a comment on the first line of a file.
func (p Person) Review(number int, state gitea.ReviewStateType, body, path, onLine string) {
	_, _, err := p.Client.CreatePullReview(p.owner, p.repo, int64(number), gitea.CreatePullReviewOptions{
		State: state, Body: body, Comments: []gitea.CreatePullReviewComment{{Path: path, Body: onLine, NewLineNum: 1}},
	})
	testkit.Must(p.t, err)
}

// Comments returns the texts of the comments on an issue or a pull request, oldest first.
func (p Person) Comments(number int) []string {
	comments, _, err := p.Client.ListIssueComments(p.owner, p.repo, int64(number), gitea.ListIssueCommentOptions{})
	testkit.Must(p.t, err)
	return phrase.Each(comments, func(c *gitea.Comment) string { return c.Body })
}
