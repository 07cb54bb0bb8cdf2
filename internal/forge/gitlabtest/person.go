package gitlabtest

import (
	"slices"
	"strings"
	"testing"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"example.com/mm/internal/forge/forgetest"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/phrase"
)

var _ forgetest.Person = Person{}

// Person is a user at work in one project. It makes no API request.
type Person struct {
	t    testing.TB
	repo *Repo
	name string
	// onIssues has the numbers that would be of merge requests be of issues.
	onIssues bool
}

// Person gives a user a role, which may be none.
func (r *Repo) Person(t testing.TB, name string, role gitlab.AccessLevelValue) Person {
	defer r.server.lock()()
	r.roles[r.server.user(name).Username] = role
	return Person{t: t, repo: r, name: name}
}

// OnIssues returns the same user, whose Say, Note, Comments, Edit, Close and Reopen take the number of an issue.
func (p Person) OnIssues() Person {
	p.onIssues = true
	return p
}

// change tells the webhooks of it as an action, unless that is "".
func (p Person) change(number int, action string, change func(*thread)) {
	p.do(func() event {
		t := p.repo.thread(!p.onIssues, number)
		had := slices.Clone(t.labels)
		if change(t); action == "" {
			return event{}
		}
		return t.event(action, had)
	})
}

// OpenIssue implements forgetest.Person.
func (p Person) OpenIssue(title, body string) (number int) {
	p.do(func() event {
		t := p.repo.open(p.name, title, body, nil)
		number = t.number
		return t.event("open", nil)
	})
	return number
}

// Label implements forgetest.Person.
func (p Person) Label(number int, names ...string) {
	p.OnIssues().change(number, "update", func(t *thread) { t.label(p.name, names...) })
}

// Hide makes an issue confidential.
func (p Person) Hide(number int) {
	p.OnIssues().change(number, "update", func(t *thread) { t.confidential = true })
}

// Approve implements forgetest.Person.
func (p Person) Approve(number int) {
	p.change(number, "approved", func(t *thread) { t.review(p.name, "APPROVED") })
}

// RequestChanges implements forgetest.Person.
func (p Person) RequestChanges(number int, body string) {
	p.Say(number, body)
	p.change(number, "update", func(t *thread) { t.review(p.name, "REQUESTED_CHANGES") })
}

// Dismiss implements forgetest.Person, by asking each reviewer again.
func (p Person) Dismiss(number int) {
	p.change(number, "update", func(t *thread) { clear(t.reviews) })
}

// Text implements forgetest.Person.
func (p Person) Text(number int) (title, body string, draft bool) {
	p.change(number, "", func(t *thread) { title, body, draft = t.title, t.body, t.draft() })
	return title, body, draft
}

// Edit implements forgetest.Person.
func (p Person) Edit(number int, title, body string) {
	p.change(number, "update", func(t *thread) {
		t.title, t.updated = title, now()
		t.body = t.obey(p.name, body)
		t.say(p.name, gitlab.Note{System: true, Body: "changed the description"})
	})
}

// SetDraft implements forgetest.Person.
func (p Person) SetDraft(number int, draft bool) {
	p.change(number, "update", func(t *thread) { t.act(p.name, map[bool]string{true: "draft", false: "ready"}[draft], "") })
}

// UpdateBranch implements forgetest.Person.
func (p Person) UpdateBranch(number int) {
	var head, base string
	p.change(number, "", func(t *thread) { head, base = t.head, t.base })
	p.repo.UpdateBranch(p.t, head, base)
	p.change(number, "update", func(*thread) {})
}

// Say implements forgetest.Person.
func (p Person) Say(number int, body string) { p.Note(number, gitlab.Note{Body: body}) }

// Note is Say for a note that may be internal, or on a line. An ID in it is kept, if it is above all others.
func (p Person) Note(number int, note gitlab.Note) {
	p.do(func() event {
		t := p.repo.thread(!p.onIssues, number)
		p.repo.server.lastID = max(p.repo.server.lastID, note.ID-1)
		if said := t.say(p.name, note); said != nil {
			return t.noteEvent(said)
		}
		return t.event("update", t.labels)
	})
}

// Comments implements forgetest.Person.
func (p Person) Comments(number int) (texts []string) {
	p.change(number, "", func(t *thread) { texts = phrase.Each(t.said(), func(n *gitlab.Note) string { return n.Body }) })
	return texts
}

// Close implements forgetest.Person.
func (p Person) Close(number int) {
	p.change(number, "close", func(t *thread) { t.act(p.name, "close", "") })
}

// Reopen implements forgetest.Person.
func (p Person) Reopen(number int) {
	p.change(number, "reopen", func(t *thread) { t.act(p.name, "reopen", "") })
}

// Commit implements forgetest.Person.
func (p Person) Commit(branch string, files testkit.Files) string {
	commit := forgetest.Commit(p.t, p.repo.Dir, branch, files)
	p.do(func() event {
		return event{gitlab.EventTypePush, object{"object_kind": "push", "ref": "refs/heads/" + branch, "after": commit}}
	})
	return commit
}

// SetStatus implements forgetest.Person.
func (p Person) SetStatus(commit, name, state, description string) {
	p.do(func() event {
		job := Job{Name: name, Status: strings.Replace(state, "failure", "failed", 1), Description: description}
		status := p.repo.report(commit, job).status()
		return event{gitlab.EventTypePipeline, object{"object_kind": "pipeline", "object_attributes": object{"sha": commit, "status": status}}}
	})
}

// RequireApproval implements forgetest.Person.
func (p Person) RequireApproval() {
	defer p.repo.server.lock()()
	p.repo.needsApproval = true
}

// AllowMerges implements forgetest.Person, for the merge requests that are opened from then on. It knows no rebase.
func (p Person) AllowMerges(methods ...string) {
	p.repo.Configure(func(project *gitlab.Project) {
		if project.SquashOption = gitlab.SquashOptionDefaultOff; methods[0] == "squash" {
			project.SquashOption = gitlab.SquashOptionDefaultOn
		}
	})
}
