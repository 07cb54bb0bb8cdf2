package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"example.com/mm/internal/forge/forgetest"
	"example.com/mm/internal/testing/testkit"
)

// Repo is a repository on the Server, private until it is published.
type Repo struct {
	// URL is the address to clone.
	URL string
	*forgetest.Bare

	server        *Server
	traits        Traits
	id            int
	owner, name   string
	pulls         []Pull
	public        bool
	collaborators []string
	rules         Rules
	methods       []string // of merging; nil allows all
	hooks         []hook

	issues   []*Issue // the pull requests among them, by number
	roles    map[string]string
	results  []result
	lastID   int
	backdate time.Duration
}

// Pull is a pull request on the Server.
type Pull struct {
	Number                       int
	URL, Base, Head, Title, Body string
	Draft, Closed, Merged        bool
	// Labels and Reviewers are sorted. Reviewers are those still awaited, teams as org/team.
	Labels, Reviewers []string
	// MergeCommit is what a merge through the API gave the base.
	MergeCommit string

	reviewed   []string
	mergedHead string
}

// Repo creates "owner/name", whose branch main has the files.
func (s *Server) Repo(t testing.TB, fullName string, files testkit.Files) *Repo {
	t.Helper()
	r := &Repo{URL: s.URL + "/" + fullName + ".git", Bare: forgetest.NewBare(t, files), server: s, roles: map[string]string{}}
	r.owner, r.name, _ = strings.Cut(fullName, "/")
	defer s.lock()()
	r.id = len(s.repos) + 1
	s.repos[strings.ToLower(fullName)] = r
	if owner := strings.ToLower(r.owner); !slices.Contains(s.owners, owner) {
		s.owners = append(s.owners, owner)
	}
	return r
}

// Publish lets anyone fetch the repository.
func (r *Repo) Publish() {
	defer r.lock()()
	r.public = true
}

// Branch makes a branch that is one commit ahead of main.
func (r *Repo) Branch(t testing.TB, name string) {
	t.Helper()
	commit := testkit.Git(t, r.Dir, "commit-tree", "main^{tree}", "-p", "main", "-m", "Work on "+name)
	testkit.Git(t, r.Dir, "update-ref", "refs/heads/"+name, commit)
}

// Pulls returns the pull requests in any state, oldest first.
func (r *Repo) Pulls() []Pull {
	defer r.lock()()
	return slices.Clone(r.pulls)
}

// Close closes a pull request, as a person who declines it does.
func (r *Repo) Close(number int) {
	defer r.lock()()
	r.pull(number).Closed = true
	r.issues[number-1].touch()
}

func (r *Repo) json() object {
	return object{
		"id": r.id, "name": r.name, "full_name": r.owner + "/" + r.name, "owner": object{"login": r.owner},
		"private": !r.public, "archived": r.server.options.Archived, "default_branch": "main",
		"html_url": strings.TrimSuffix(r.URL, ".git"), "clone_url": r.URL,
	}
}

func (p Pull) state() string {
	if p.Closed {
		return "closed"
	}
	return "open"
}

func (r *Repo) pullJSON(p Pull) object {
	end := func(branch string) object {
		return object{"ref": branch, "label": r.owner + ":" + branch, "sha": r.Tip(branch), "repo": r.json()}
	}
	head := end(p.Head)
	head["sha"] = cmp.Or(p.mergedHead, head["sha"].(string))
	if r.issues[p.Number-1].fork {
		head["repo"].(object)["id"] = -r.id
	}
	users, teams := p.reviewersJSON()
	var mergedAt any
	if p.Merged {
		mergedAt = "2020-01-01T00:00:00Z"
	}
	return object{
		"labels": p.labelsJSON(), "requested_reviewers": users, "requested_teams": teams, "merged_at": mergedAt,
		"id": r.id<<16 + p.Number, "node_id": r.nodeID(p), "number": p.Number, "html_url": p.URL, "state": p.state(),
		"title": p.Title, "body": p.Body, "draft": p.Draft, "base": end(p.Base), "head": head,
	}
}

func getRepo(c call) (int, any) {
	reply := c.repo.json()
	if c.server.options.NoPulls {
		reply["has_pull_requests"] = false
	}
	if !c.server.options.NoPermissions {
		known := !c.server.options.FalsePermissions
		reply["permissions"] = object{"admin": false, "pull": known, "push": known && !c.server.options.ReadOnly}
	}
	return http.StatusOK, reply
}

func listPulls(c call) (int, any) {
	query := c.URL.Query()
	state := cmp.Or(query.Get("state"), "open")
	// GitHub ignores a head that names no owner.
	owner, head, byHead := strings.Cut(query.Get("head"), ":")
	var matching []object
	for _, p := range slices.Backward(c.repo.pulls) {
		if (state == "all" || state == p.state()) && cmp.Or(query.Get("base"), p.Base) == p.Base &&
			(!byHead || strings.EqualFold(owner, c.repo.owner) && head == p.Head) {
			matching = append(matching, c.repo.pullJSON(p))
		}
	}
	return c.onePage(matching)
}

func openPull(c call) (int, any) {
	if c.server.options.ReadOnly || c.server.options.Archived {
		return problem(http.StatusForbidden, "Resource not accessible by personal access token")
	}
	var p Pull
	if err := json.Unmarshal(c.body, &p); err != nil {
		return problem(http.StatusBadRequest, "Problems parsing JSON")
	}
	p.Head = strings.TrimPrefix(p.Head, c.repo.owner+":")
	if detail := c.repo.refuse(p); detail != nil {
		detail["resource"] = "PullRequest"
		return problem(http.StatusUnprocessableEntity, "Validation Failed", detail)
	}
	p.Number = c.repo.newIssue(account(c.Request), p.Title, p.Body).Number
	p.URL = c.repo.page("pull", p.Number)
	c.repo.pulls = append(c.repo.pulls, p)
	return http.StatusCreated, c.repo.pullJSON(p)
}

// refuse returns why GitHub would not open the pull request, or nil.
func (r *Repo) refuse(p Pull) object {
	custom := func(message string) object { return object{"code": "custom", "message": message} }
	switch {
	case strings.TrimSpace(p.Title) == "":
		return object{"code": "missing_field", "field": "title"}
	case utf8.RuneCountInString(p.Title) > 256:
		return custom("title is too long (maximum is 256 characters)")
	case utf8.RuneCountInString(p.Body) > 65536:
		return custom("body is too long (maximum is 65536 characters)")
	case r.Tip(p.Base) == "":
		return object{"code": "invalid", "field": "base"}
	case r.Tip(p.Head) == "":
		return object{"code": "invalid", "field": "head"}
	case slices.ContainsFunc(r.pulls, func(q Pull) bool { return !q.Closed && q.Base == p.Base && q.Head == p.Head }):
		return custom(fmt.Sprintf("A pull request already exists for %s:%s.", r.owner, p.Head))
	case p.Draft && r.server.options.NoDrafts:
		return custom("Draft pull requests are not supported in this repository.")
	}
	if _, err := r.Git("merge-base", "--is-ancestor", r.Tip(p.Head), r.Tip(p.Base)); err == nil {
		return custom(fmt.Sprintf("No commits between %s and %s", p.Base, p.Head))
	}
	return nil
}
