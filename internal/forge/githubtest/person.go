package githubtest

import (
	"maps"
	"testing"
	"time"

	"example.com/mm/internal/forge/forgetest"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/phrase"
)

var _ forgetest.Person = Person{}

// Person is a user at work in one repository. It makes no API request.
type Person struct {
	t    testing.TB
	repo *Repo
	name string
}

// Person returns a user who administers the repository.
func (r *Repo) Person(t testing.TB, name string) Person {
	r.Role(name, "admin")
	return Person{t, r, name}
}

func (p Person) change(number int, change func(*Pull)) {
	defer p.repo.lock()()
	change(p.repo.pull(number))
	p.repo.issues[number-1].touch()
}

// Approve implements forgetest.Person.
func (p Person) Approve(number int) { p.repo.Issue(number).Review(p.name, "APPROVED", "") }

// OpenIssue implements forgetest.Person.
func (p Person) OpenIssue(title, body string) int {
	return p.repo.OpenIssue(p.name, title, body).Number
}

// Label implements forgetest.Person.
func (p Person) Label(number int, names ...string) {
	issue := p.repo.Issue(number)
	issue.Label(p.name, names...)
	for _, name := range names {
		p.send(issue.Payload(p.name, "labeled", object{"label": object{"name": name}}))
	}
}

// RequestChanges implements forgetest.Person.
func (p Person) RequestChanges(number int, body string) {
	p.repo.Issue(number).Review(p.name, "CHANGES_REQUESTED", body)
}

// Dismiss implements forgetest.Person.
func (p Person) Dismiss(number int) {
	p.change(number, func(*Pull) {
		i := p.repo.issues[number-1]
		i.reviews = phrase.Each(i.reviews, func(review object) object {
			if review["state"] == "APPROVED" || review["state"] == "CHANGES_REQUESTED" {
				review = maps.Clone(review) // a reply may still be reading the old one
				review["state"] = "DISMISSED"
			}
			return review
		})
	})
}

// Text implements forgetest.Person.
func (p Person) Text(number int) (title, body string, draft bool) {
	defer p.repo.lock()()
	pull := p.repo.pull(number)
	return pull.Title, pull.Body, pull.Draft
}

// Edit implements forgetest.Person.
func (p Person) Edit(number int, title, body string) {
	p.change(number, func(pull *Pull) { pull.Title, pull.Body = title, body })
}

// SetDraft implements forgetest.Person.
func (p Person) SetDraft(number int, draft bool) {
	p.change(number, func(pull *Pull) { pull.Draft = draft })
}

// UpdateBranch implements forgetest.Person.
func (p Person) UpdateBranch(number int) {
	p.change(number, func(pull *Pull) { p.repo.UpdateBranch(p.t, pull.Head, pull.Base) })
}

// Say implements forgetest.Person.
func (p Person) Say(number int, body string) {
	issue, now := p.repo.Issue(number), time.Now().Truncate(time.Second)
	p.send(issue.Payload(p.name, "created", object{"comment": object{"id": issue.Say(p.name, body), "body": body, "created_at": now}}))
}

// Comments implements forgetest.Person.
func (p Person) Comments(number int) []string {
	return phrase.Each(p.repo.Issue(number).Comments(), func(c Comment) string { return c.Body })
}

// Close implements forgetest.Person.
func (p Person) Close(number int) { p.repo.Close(number) }

// Reopen implements forgetest.Person.
func (p Person) Reopen(number int) {
	p.change(number, func(pull *Pull) { pull.Closed = pull.Merged })
}

// Commit implements forgetest.Person.
func (p Person) Commit(branch string, files testkit.Files) string {
	commit := forgetest.Commit(p.t, p.repo.Dir, branch, files)
	p.send(p.repo.payload(object{"ref": "refs/heads/" + branch, "after": commit}))
	return commit
}

// SetStatus implements forgetest.Person.
func (p Person) SetStatus(commit, name, state, description string) {
	p.repo.Status(commit, name, state, description)
	p.send(p.repo.payload(object{"sha": commit, "context": name, "state": state}))
}

// RequireApproval implements forgetest.Person.
func (p Person) RequireApproval() {
	defer p.repo.lock()()
	p.repo.rules.Approval = true
}

// AllowMerges implements forgetest.Person.
func (p Person) AllowMerges(methods ...string) {
	defer p.repo.lock()()
	p.repo.methods = methods
}
