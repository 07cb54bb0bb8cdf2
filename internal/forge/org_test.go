package forge_test

import (
	"fmt"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/gitea"
	"example.com/mm/internal/forge/giteatest"
	"example.com/mm/internal/forge/githubtest"
	"example.com/mm/internal/testing/testkit"
)

func wantListed(t *testing.T, c forge.Config, org, want string) {
	t.Helper()
	repos, err := c.OrgRepos(t.Context(), org)
	testkit.Must(t, err)
	var got []string
	for _, r := range repos {
		got = append(got, fmt.Sprintf("%s%v%s%s", r.Name, r.Topics, map[bool]string{true: " fork"}[r.Fork], map[bool]string{true: " archived"}[r.Archived]))
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("%s has %q, want %s", org, got, want)
	}
}

func wantCI(t *testing.T, r *forge.Repo, commit, want string) {
	t.Helper()
	if got, err := r.CIState(t.Context(), commit); got != want || err != nil {
		t.Errorf("CI is %q (%v), want %s", got, err, want)
	}
}

func TestGitHubListsAnOwnersRepositoriesAndSumsUpCI(t *testing.T) {
	g := startGitHub(t)
	c := vars{"GITHUB_SERVER_URL": g.server.URL, "GITHUB_TOKEN": g.server.Token}.config()
	g.server.Repo(t, githubtest.Login+"/private", nil)
	wantListed(t, c, githubtest.Login, "private[]")
	wantListed(t, c, g.server.URL+"/orgs/ACME", "api[]")
	_, err := c.OrgRepos(t.Context(), "https://git.example.com/acme")
	wantError(t, err, "no forge is set up")

	commit := testkit.Git(t, g.hosted.Dir, "rev-parse", "main")
	wantCI(t, g.Repo, commit, forge.CINone)
	g.hosted.Job(t, commit, "docs", "skipped", "")
	wantCI(t, g.Repo, commit, forge.CIPassing)
	g.hosted.Status(commit, "deploy", "pending", "")
	wantCI(t, g.Repo, commit, forge.CIPending)
	g.hosted.Job(t, commit, "test", "timed_out", "")
	wantCI(t, g.Repo, commit, forge.CIFailing)
}

func TestGiteaListsAnOwnersRepositoriesAndClosesAPull(t *testing.T) {
	server := giteatest.Start(t)
	c, admin := vars{"GITEA_URL": server.URL, "GITEA_TOKEN": server.Token}.config(), server.Client
	must := func(_ any, _ *sdk.Response, err error) { testkit.Must(t, err) }
	hosted, org, yes := server.PrivateRepo(t, "own", testkit.Files{"main.go": "package main\n"}), "acme", true
	must(admin.CreateOrg(sdk.CreateOrgOption{Name: org}))
	must(admin.CreateOrgRepo(org, sdk.CreateRepoOption{Name: "web", Private: true}))
	must(admin.CreateOrgRepo(org, sdk.CreateRepoOption{Name: "old"}))
	must(admin.EditRepo(org, "old", sdk.EditRepoOption{Archived: &yes}))
	must(admin.CreateFork(server.User, "own", sdk.CreateForkOption{Organization: &org}))
	_, err := admin.SetRepoTopics(org, "web", []string{"ui"})
	testkit.Must(t, err)
	defer func(was int) { gitea.PageSize = was }(gitea.PageSize)
	gitea.PageSize = 2
	wantListed(t, c, server.URL+"/acme", "old[] archived, own[] fork, web[ui]")
	wantListed(t, c, server.URL+"/"+server.User, "own[]")
	giteatest.Eventually(t, "the language to be listed", func() bool {
		repos, err := c.OrgRepos(t.Context(), server.URL+"/"+server.User)
		return err == nil && repos[0].Language == "Go"
	})
	_, err = c.OrgRepos(t.Context(), server.URL+"/acne")
	wantError(t, err, "check that it exists")
	narrow := vars{"GITEA_URL": server.URL, "GITEA_TOKEN": server.NewToken(t, server.User, "write:repository")}.config()
	_, err = narrow.OrgRepos(t.Context(), server.URL+"/acme")
	wantError(t, err, "the scope read:organization, or read:user")

	commit := hosted.Branch(t, "mm/tidy", "Tidy", testkit.Files{"a": "a"})
	r, err := c.ForURL(t.Context(), hosted.URL)
	testkit.Must(t, err)
	ensure(t, r, forge.Pull{Base: "main", Head: "mm/tidy", Title: "Tidy", Body: "why"})
	wantCI(t, r, commit, forge.CINone)
	for _, step := range [][2]string{{"pending", forge.CIPending}, {"failure", forge.CIFailing}, {"success", forge.CIPassing}} {
		must(admin.CreateStatus(server.User, "own", commit, sdk.CreateStatusOption{Context: "test", State: sdk.StatusState(step[0])}))
		wantCI(t, r, commit, step[1])
	}
	testkit.Must(t, r.ClosePull(t.Context(), 1))
	if pull, err := r.PullByNumber(t.Context(), 1); err != nil || pull.State != forge.PullClosed || pull.Body != "why" || pull.HeadCommit != commit {
		t.Errorf("got %+v and the error %v", pull, err)
	}
}
