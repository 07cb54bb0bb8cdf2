package gitlabtest

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
)

// thread is an issue or a merge request.
type thread struct {
	repo                       *Repo
	number                     int
	title, body, author, state string
	updated                    time.Time
	confidential               bool
	labels                     []string
	events                     []gitlab.LabelEvent
	notes                      []*gitlab.Note
	// pull is nil for an issue.
	*pull
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

func (r *Repo) series(pull bool) *[]*thread {
	if pull {
		return &r.pulls
	}
	return &r.issues
}

// thread returns nil if there is none.
func (r *Repo) thread(pull bool, number int) *thread {
	all := *r.series(pull)
	if number < 1 || number > len(all) {
		return nil
	}
	all[number-1].refresh()
	return all[number-1]
}

func (r *Repo) open(author, title, body string, p *pull) *thread {
	series := r.series(p != nil)
	t := &thread{repo: r, number: len(*series) + 1, title: strings.TrimSpace(title), author: author, state: "opened", updated: now(), pull: p}
	*series = append(*series, t)
	t.refresh()
	t.body = t.obey(author, body)
	return t
}

func (t *thread) url() string {
	if t.pull != nil {
		return fmt.Sprintf("%s/-/merge_requests/%d", t.repo.project.WebURL, t.number)
	}
	return fmt.Sprintf("%s/-/issues/%d", t.repo.project.WebURL, t.number)
}

// touch is what a note or a label does to the time, which is nothing within a minute of its last move.
func (t *thread) touch() {
	if time.Since(t.updated) > time.Minute {
		t.updated = now()
	}
}

var quickAction = regexp.MustCompile(`(?i)^/(close|reopen|merge|ready|draft|approve|label|title)(?: (.*?))?\s*$`)

// obey runs the quick actions of a text, outside its blocks of code, and returns what is stored of it. One of mm's also fails the test.
func (t *thread) obey(user, text string) string {
	var kept strings.Builder
	inCode := false
	for line := range strings.Lines(strings.ReplaceAll(text, "\r", "")) {
		inCode = inCode != strings.HasPrefix(line, "```")
		action := quickAction.FindStringSubmatch(line)
		if action == nil || inCode {
			kept.WriteString(line)
			continue
		}
		if user == Login {
			t.repo.server.t.Errorf("mm's token ran the quick action %q on %s", line, t.url())
		}
		t.act(user, strings.ToLower(action[1]), action[2])
	}
	return strings.TrimRight(kept.String(), " \t\n")
}

func (t *thread) act(user, action, argument string) {
	switch t.updated = now(); {
	case t.state == "merged":
	case action == "close":
		t.state = "closed"
	case action == "reopen":
		t.state = "opened"
	case action == "title":
		t.title = argument
	case action == "label":
		t.label(user, strings.TrimPrefix(argument, "~"))
	case t.pull == nil:
	case action == "ready":
		t.title = strings.TrimSpace(draftPrefix.ReplaceAllString(t.title, ""))
	case action == "draft" && !t.draft():
		t.title = "Draft: " + t.title
	case action == "approve":
		t.review(user, "APPROVED")
	case action == "merge":
		t.merge()
	}
}

func (t *thread) label(user string, names ...string) {
	for _, name := range names {
		if s := t.repo.server; !slices.Contains(t.labels, name) {
			t.labels = append(t.labels, name)
			t.events = append(t.events, gitlab.LabelEvent{
				ID: s.nextID(), Action: "add", CreatedAt: new(now()), User: *s.user(user), Label: gitlab.LabelEventLabel{Name: name},
			})
		}
	}
	t.touch()
}

// say returns nil for a note that had nothing but quick actions.
func (t *thread) say(user string, note gitlab.Note) *gitlab.Note {
	if note.Body = t.obey(user, note.Body); note.Body == "" {
		return nil
	}
	s := t.repo.server
	note.ID, note.Author, note.CreatedAt = s.nextID(), gitlab.NoteAuthor{ID: s.user(user).ID, Username: user}, new(now())
	t.notes = append(t.notes, &note)
	t.touch()
	return &note
}

func (t *thread) said() []*gitlab.Note {
	return slices.DeleteFunc(slices.Clone(t.notes), func(n *gitlab.Note) bool { return n.System })
}

func (t *thread) issue() gitlab.Issue {
	return gitlab.Issue{
		ID: t.repo.project.ID<<16 + int64(t.number), IID: int64(t.number), WebURL: t.url(), Title: t.title, Description: t.body, State: t.state,
		Author: &gitlab.IssueAuthor{Username: t.author}, Labels: t.labels, Confidential: t.confidential, UpdatedAt: &t.updated,
		UserNotesCount: int64(len(t.said())),
	}
}

// matching returns those that a list's filters let pass, the newest first.
func matching[T any](c call, all []*thread, show func(*thread) T) (found []T) {
	since, _ := time.Parse(time.RFC3339, c.FormValue("updated_after")) // with none, all are after it
	for _, t := range slices.Backward(all) {
		t.refresh()
		labelled := c.FormValue("labels") == "" || slices.Contains(t.labels, c.FormValue("labels"))
		if labelled && c.asks("state", t.state) && !t.updated.Before(since) && (t.pull == nil || c.asks("source_branch", t.head)) {
			found = append(found, show(t))
		}
	}
	return found
}

func listIssues(c call, _ gitlab.ListProjectIssuesOptions) (int, any) {
	if c.repo.project.IssuesAccessLevel == gitlab.DisabledAccessControl {
		return refuse(http.StatusForbidden)
	}
	return onePage(c, matching(c, c.repo.issues, (*thread).issue))
}

func getIssue(c call, _ none) (int, any) { return http.StatusOK, c.thread.issue() }

func listLabelEvents(c call, _ gitlab.ListLabelEventsOptions) (int, any) {
	return onePage(c, c.thread.events)
}

func listNotes[O any](c call, _ O) (int, any) {
	notes := slices.Clone(c.thread.notes)
	if c.FormValue("sort") != "asc" {
		slices.Reverse(notes)
	}
	return onePage(c, notes)
}

// listEvents has only those of notes.
func listEvents(c call, _ gitlab.ListProjectVisibleEventsOptions) (int, any) {
	var events []gitlab.ProjectEvent
	for _, t := range slices.Concat(c.repo.issues, c.repo.pulls) {
		for _, n := range t.said() {
			if c.asks("action", "commented") && n.CreatedAt.Format(time.DateOnly) > c.FormValue("after") {
				events = append(events, gitlab.ProjectEvent{ActionName: "commented on", Note: gitlab.ProjectEventNote{
					ID: n.ID, Body: n.Body, Author: gitlab.ProjectEventNoteAuthor{Username: n.Author.Username}, CreatedAt: n.CreatedAt,
				}})
			}
		}
	}
	return onePage(c, events)
}

func (c call) postNote(body string) (int, any) {
	if note := c.thread.say(Login, gitlab.Note{Body: body}); note != nil {
		return http.StatusCreated, note
	}
	return http.StatusAccepted, none{}
}

func (c call) note() int {
	return slices.IndexFunc(c.thread.notes, func(n *gitlab.Note) bool { return n.ID == c.number("note") })
}

func (c call) editNote(body string) (int, any) {
	if c.note() < 0 {
		return refuse(http.StatusNotFound)
	}
	note := c.thread.notes[c.note()]
	note.Body = c.thread.obey(Login, body)
	c.thread.touch()
	return http.StatusOK, note
}

func deleteNote(c call, _ none) (int, any) {
	at := c.note()
	if at < 0 {
		return refuse(http.StatusNotFound)
	}
	c.thread.notes = slices.Delete(c.thread.notes, at, at+1)
	return http.StatusNoContent, nil
}
