package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Issue is an issue, or the side of a pull request that is one. Its methods are what people do on the site.
type Issue struct {
	Number int

	repo                   *Repo
	author, title, body    string
	closed, fork           bool
	updated                time.Time
	labels                 []string
	comments               []Comment
	events, reviews, lines []object
}

// Comment is a comment that is part of no review.
type Comment struct {
	ID           int
	Author, Body string

	created time.Time
}

// Line is a review's comment on a line.
type Line struct {
	Path, Body string
	Line       int
}

func (r *Repo) lock() (unlock func()) { return r.server.lock() }

// Role gives a user the permission admin, write or read. Others have none, but for Login, who may write.
func (r *Repo) Role(user, permission string) {
	defer r.lock()()
	r.roles[user] = permission
}

// Backdate makes all that is done in the repository from now on seem that long ago.
func (r *Repo) Backdate(by time.Duration) {
	defer r.lock()()
	r.backdate = by
}

// OpenIssue has a user open an issue.
func (r *Repo) OpenIssue(user, title, body string) *Issue {
	defer r.lock()()
	return r.newIssue(user, title, body)
}

// OpenPull has a user open a pull request from head, of a fork or not, onto main.
func (r *Repo) OpenPull(user, head, body string, fork bool) *Issue {
	defer r.lock()()
	i := r.newIssue(user, "Work on "+head, body)
	i.fork = fork
	r.pulls = append(r.pulls, Pull{Number: i.Number, URL: r.page("pull", i.Number), Base: "main", Head: head, Title: i.title, Body: body})
	return i
}

// Issue returns the issue or pull request with a number.
func (r *Repo) Issue(number int) *Issue {
	defer r.lock()()
	return r.issues[number-1]
}

func (r *Repo) newIssue(user, title, body string) *Issue {
	i := &Issue{Number: len(r.issues) + 1, repo: r, author: user, title: title, body: body}
	r.issues = append(r.issues, i)
	i.touch()
	return i
}

func (r *Repo) page(kind string, number int) string {
	return fmt.Sprintf("%s/%s/%d", strings.TrimSuffix(r.URL, ".git"), kind, number)
}

// pull returns nil if the number is an issue's.
func (r *Repo) pull(number int) *Pull {
	if at := slices.IndexFunc(r.pulls, func(p Pull) bool { return p.Number == number }); at >= 0 {
		return &r.pulls[at]
	}
	return nil
}

// touch notes a change, and returns a new id for it.
func (i *Issue) touch() (id int) {
	i.updated = time.Now().Add(-i.repo.backdate).UTC().Truncate(time.Second)
	i.repo.lastID++
	return i.repo.lastID
}

// Edit replaces the issue's body, which leaves no event.
func (i *Issue) Edit(body string) {
	defer i.repo.lock()()
	i.body = body
	i.touch()
}

// Close closes an issue.
func (i *Issue) Close() {
	defer i.repo.lock()()
	i.closed = true
	i.touch()
}

// Label has a user add labels.
func (i *Issue) Label(user string, labels ...string) {
	defer i.repo.lock()()
	i.labels = union(i.labels, labels)
	for _, label := range labels {
		i.event("labeled", user, label)
	}
}

// Unlabel has a user take a label off.
func (i *Issue) Unlabel(user, label string) {
	defer i.repo.lock()()
	i.labels = slices.DeleteFunc(i.labels, func(name string) bool { return name == label })
	i.event("unlabeled", user, label)
}

func (i *Issue) event(kind, user, label string) {
	id := i.touch()
	i.events = append(i.events, object{"id": id, "event": kind, "actor": userJSON(user), "created_at": i.updated, "label": object{"name": label}})
}

// Say has a user comment, and returns the comment's id.
func (i *Issue) Say(user, body string) int {
	defer i.repo.lock()()
	return i.say(user, body).ID
}

func (i *Issue) say(user, body string) Comment {
	id := i.touch()
	c := Comment{ID: id, Author: user, Body: body, created: i.updated}
	i.comments = append(i.comments, c)
	return c
}

// Review has a user write a review, whose state is such as COMMENTED or PENDING.
func (i *Issue) Review(user, state, body string, lines ...Line) {
	defer i.repo.lock()()
	review := i.touch()
	i.reviews = append(i.reviews, object{"id": review, "user": userJSON(user), "state": state, "body": body, "submitted_at": i.updated})
	for _, line := range lines {
		id := i.touch()
		i.lines = append(i.lines, object{
			"id": id, "pull_request_review_id": review, "user": userJSON(user), "body": line.Body, "created_at": i.updated,
			"path": line.Path, "line": line.Line, "diff_hunk": fmt.Sprintf("@@ -0,0 +%d @@\n+a line of %s", line.Line, line.Path),
		})
	}
}

// Comments returns the comments, oldest first.
func (i *Issue) Comments() []Comment {
	defer i.repo.lock()()
	return slices.Clone(i.comments)
}

// Payload returns the delivery for what a user just did to the issue, with any further fields.
func (i *Issue) Payload(user, action string, more map[string]any) []byte {
	defer i.repo.lock()()
	payload := object{"action": action, "issue": i.json(), "repository": i.repo.json(), "sender": userJSON(user)}
	maps.Copy(payload, more)
	data, _ := json.Marshal(payload) // it holds only plain values
	return data
}

func userJSON(login string) object {
	if strings.HasSuffix(login, "[bot]") {
		return object{"login": login, "type": "Bot"}
	}
	return object{"login": login, "type": "User"}
}

// account is whose a request's token is.
func account(r *http.Request) string {
	if strings.HasPrefix(bearer(r), "ghs_") {
		return "github-actions[bot]"
	}
	return Login
}

func (i *Issue) json() object {
	p := Pull{Title: i.title, Body: i.body, Closed: i.closed, Labels: i.labels, URL: i.repo.page("issues", i.Number)}
	reply := object{"number": i.Number, "user": userJSON(i.author), "comments": len(i.comments), "updated_at": i.updated}
	if pull := i.repo.pull(i.Number); pull != nil {
		p, reply["pull_request"] = *pull, object{"html_url": pull.URL}
	}
	reply["title"], reply["body"], reply["state"], reply["labels"], reply["html_url"] = p.Title, p.Body, p.state(), p.labelsJSON(), p.URL
	return reply
}

func (i *Issue) commentJSON(c Comment) object {
	return object{
		"id": c.ID, "user": userJSON(c.Author), "body": c.Body, "created_at": c.created,
		"html_url": fmt.Sprintf("%s#issuecomment-%d", i.repo.page("issues", i.Number), c.ID),
	}
}

// onePage answers with the page of a list that a request asks for.
func (c call) onePage(all []object) (int, any) {
	query := c.URL.Query()
	size, _ := strconv.Atoi(query.Get("per_page"))
	page, _ := strconv.Atoi(query.Get("page"))
	size, page = min(cmp.Or(max(size, 0), 30), 100), max(page, 1)
	if page*size < len(all) {
		query.Set("page", strconv.Itoa(page+1))
		c.header.Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, c.server.URL, c.URL.Path, query.Encode()))
	}
	// The reply is encoded after the server is unlocked.
	return http.StatusOK, append([]object{}, all[min((page-1)*size, len(all)):min(page*size, len(all))]...)
}

// since is the zero time if the request names none.
func (c call) since() time.Time {
	since, _ := time.Parse(time.RFC3339, c.URL.Query().Get("since"))
	return since
}

func listIssues(c call) (int, any) {
	state, label := cmp.Or(c.URL.Query().Get("state"), "open"), c.URL.Query().Get("labels")
	var all []object
	for _, i := range slices.Backward(c.repo.issues) {
		labelled := label == "" || slices.ContainsFunc(i.labels, func(name string) bool { return strings.EqualFold(name, label) })
		if reply := i.json(); labelled && !i.updated.Before(c.since()) && (state == "all" || state == reply["state"]) {
			all = append(all, reply)
		}
	}
	return c.onePage(all)
}

func (c call) listComments(issues ...*Issue) (int, any) {
	var all []object
	for _, i := range issues {
		for _, said := range i.comments {
			if !said.created.Before(c.since()) {
				all = append(all, i.commentJSON(said))
			}
		}
	}
	return c.onePage(all)
}

func commentText(body []byte) (text string, ok bool) {
	var c struct{ Body string }
	err := json.Unmarshal(body, &c)
	return c.Body, err == nil && c.Body != "" && utf8.RuneCountInString(c.Body) <= 65536
}

func refuseComment() (int, any) {
	return problem(http.StatusUnprocessableEntity, "Validation Failed", object{"resource": "IssueComment", "code": "unprocessable", "field": "data"})
}

func postComment(c call) (int, any) {
	text, ok := commentText(c.body)
	if !ok {
		return refuseComment()
	}
	return http.StatusCreated, c.issue.commentJSON(c.issue.say(account(c.Request), text))
}

func changeComment(c call) (int, any) {
	for _, i := range c.repo.issues {
		at := slices.IndexFunc(i.comments, func(said Comment) bool { return strconv.Itoa(said.ID) == c.PathValue("comment_id") })
		if at < 0 {
			continue
		}
		i.touch()
		if c.Method == http.MethodDelete {
			i.comments = slices.Delete(i.comments, at, at+1)
			return http.StatusNoContent, nil
		}
		text, ok := commentText(c.body)
		if !ok {
			return refuseComment()
		}
		i.comments[at].Body = text
		return http.StatusOK, i.commentJSON(i.comments[at])
	}
	return problem(http.StatusNotFound, "Not Found")
}

func getPermission(c call) (int, any) {
	user, usual := c.PathValue("username"), "none"
	if user == Login {
		usual = "write"
	}
	role := cmp.Or(c.repo.roles[user], usual)
	return http.StatusOK, object{"permission": role, "role_name": role, "user": nil}
}

// NextID sets the id of the next comment, review or event.
func (r *Repo) NextID(id int) {
	defer r.lock()()
	r.lastID = id - 1
}
