package gitlabtest

import (
	"cmp"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"example.com/mm/internal/forge/forgetest"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/phrase"
)

// Repo is a private project on the Server.
type Repo struct {
	// URL is the address to clone.
	URL string
	*forgetest.Bare

	server        *Server
	project       gitlab.Project
	firstPath     string
	languages     gitlab.ProjectLanguages
	roles         map[string]gitlab.AccessLevelValue
	issues, pulls []*thread
	pipelines     []*pipeline
	needsApproval bool
	hooks         []hook
}

// Repo creates a project at a path such as "group/subgroup/name", whose branch main has the files.
func (s *Server) Repo(t testing.TB, path string, files testkit.Files) *Repo {
	t.Helper()
	r := &Repo{URL: s.URL + "/" + path + ".git", Bare: forgetest.NewBare(t, files), server: s, firstPath: path}
	r.roles = map[string]gitlab.AccessLevelValue{Login: gitlab.MaintainerPermissions}
	defer s.lock()()
	r.project = gitlab.Project{ID: int64(len(s.repos) + 1), PathWithNamespace: path, WebURL: s.URL + "/" + path, DefaultBranch: "main"}
	s.repos = append(s.repos, r)
	return r
}

// Host implements forgetest.Forge, with a project in a subgroup.
func (s *Server) Host(t testing.TB, name string, files testkit.Files) forgetest.Repo {
	t.Helper()
	r := s.Repo(t, "acme/platform/"+name, files)
	return forgetest.Repo{
		URL: r.URL, Git: r.Dir, DraftMark: "Draft: ", Pulls: r.Pulls, Hook: r.Hook,
		Person: func(name string) forgetest.Person { return r.Person(t, name, gitlab.MaintainerPermissions) },
	}
}

// Pulls returns the merge requests in any state, oldest first, with their texts as they are stored.
func (r *Repo) Pulls() []forgetest.Pull {
	defer r.server.lock()()
	return phrase.Each(r.pulls, func(t *thread) forgetest.Pull {
		t.refresh()
		return forgetest.Pull{
			Number: t.number, URL: t.url(), Head: t.head, Title: t.title, Body: t.body,
			Draft: t.draft(), Open: t.state == "opened", Merged: t.state == "merged",
		}
	})
}

// Configure changes the project's settings. A new PathWithNamespace moves it.
func (r *Repo) Configure(change func(*gitlab.Project)) {
	defer r.server.lock()()
	change(&r.project)
}

// Backdate has each issue and merge request last changed, and labelled, that much earlier.
func (r *Repo) Backdate(by time.Duration) {
	defer r.server.lock()()
	for _, t := range slices.Concat(r.issues, r.pulls) {
		t.updated = t.updated.Add(-by)
		for i, event := range t.events {
			t.events[i].CreatedAt = new(event.CreatedAt.Add(-by))
		}
	}
}

// SetLanguages sets the share of each.
func (r *Repo) SetLanguages(shares gitlab.ProjectLanguages) {
	defer r.server.lock()()
	r.languages = shares
}

func getUser(call, none) (int, any) { return http.StatusOK, gitlab.User{ID: 1, Username: Login} }

func getToken(c call, _ none) (int, any) {
	return http.StatusOK, gitlab.PersonalAccessToken{UserID: 1, Active: true, Scopes: []string{cmp.Or(c.options.Scope, "api")}}
}

func listUsers(c call, _ gitlab.ListUsersOptions) (int, any) {
	var users []*gitlab.BasicUser
	for _, login := range c.users {
		if strings.EqualFold(login, c.FormValue("username")) {
			users = append(users, c.user(login))
		}
	}
	return onePage(c, users)
}

func getMember(c call, _ none) (int, any) {
	for login, role := range c.repo.roles {
		if user := c.user(login); user.ID == c.number("user") && role > gitlab.NoPermissions {
			return http.StatusOK, gitlab.ProjectMember{ID: user.ID, Username: login, State: user.State, AccessLevel: role}
		}
	}
	return refuse(http.StatusNotFound)
}

func getProject(c call, _ none) (int, any) { return http.StatusOK, c.repo.project }

func getLanguages(c call, _ none) (int, any) { return http.StatusOK, c.repo.languages }

func getBranch(c call, _ none) (int, any) {
	tip := c.repo.Tip(c.PathValue("branch"))
	if tip == "" {
		return refuse(http.StatusNotFound)
	}
	return http.StatusOK, gitlab.Branch{Name: c.PathValue("branch"), Commit: &gitlab.Commit{ID: tip}}
}

// Login is the one owner who is a person.
func listUserProjects(c call, _ gitlab.ListProjectsOptions) (int, any) {
	return c.listProjects(c.PathValue("user"), c.PathValue("user") == Login, false)
}

func listGroupProjects(c call, _ gitlab.ListGroupProjectsOptions) (int, any) {
	return c.listProjects(c.PathValue("group"), c.PathValue("group") != Login, c.FormValue("include_subgroups") == "true")
}

func (c call) listProjects(owner string, exists, deep bool) (int, any) {
	below := slices.DeleteFunc(phrase.Each(c.repos, func(r *Repo) gitlab.Project { return r.project }), func(p gitlab.Project) bool {
		return !strings.HasPrefix(p.PathWithNamespace, owner+"/")
	})
	if !exists || len(below) == 0 {
		return refuse(http.StatusNotFound)
	}
	return onePage(c, slices.DeleteFunc(below, func(p gitlab.Project) bool { return !deep && path.Dir(p.PathWithNamespace) != owner }))
}
