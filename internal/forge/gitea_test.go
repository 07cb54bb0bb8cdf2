package forge_test

import (
	"errors"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/gitea"
	"example.com/mm/internal/forge/giteatest"
	"example.com/mm/internal/testing/testkit"
)

func TestGiteaUnderSubPath(t *testing.T) {
	server := giteatest.StartUnder(t, "/git")
	hosted := server.PublicRepo(t, "api", testkit.Files{"README.md": "# api\n"})
	commit := hosted.Branch(t, somePull.Head, "Add notes", testkit.Files{"my notes#1%.md": "# Some notes\n"})
	open := func(token, address string) *forge.Repo {
		t.Helper()
		repo, err := vars{"GITEA_URL": server.URL + "/", "GITEA_TOKEN": token}.config().ForURL(t.Context(), address)
		if repo == nil {
			t.Fatalf("no forge for %s: %v", address, err)
		}
		return repo
	}
	repo := open(server.NewToken(t, server.User, "write:repository"), hosted.URL)

	wantError(t, repo.Check(t.Context()), "")
	wantError(t, open("not-a-token", hosted.URL).Check(t.Context()), "refused the token")
	wantError(t, open(server.Token, server.URL+"/pat/typo").Check(t.Context()), "did not find pat/typo")
	wantError(t, open(server.AddUser(t, "sam"), hosted.URL).Check(t.Context()), "may read pat/api but not write")
	reader := server.NewToken(t, server.User, "read:repository")
	wantError(t, open(reader, hosted.URL).Check(t.Context()), "write:repository")
	_, err := repo.EnsurePull(t.Context(), forge.Pull{Base: "main", Head: "absent", Title: "T"})
	wantError(t, err, "or a branch of it")

	if page := server.Get(t, repo.FileURL(commit, "my notes#1%.md")); !strings.Contains(page, "Some notes") {
		t.Error("FileURL does not show the file")
	}

	draft := somePull
	draft.Draft, draft.Title, draft.Job = true, strings.Repeat("é", 300), "j1"
	first := ensure(t, open(server.Token, "ssh://git@127.0.0.1:2222/pat/api.git"), draft)
	same := func(when string) {
		t.Helper()
		if again, pulls := ensure(t, repo, draft), hosted.Pulls(t); again != first || len(pulls) != 1 || pulls[0].HTMLURL != first {
			t.Fatalf("%s: got %s and %d pull requests, want only %s", when, again, len(pulls), first)
		}
	}
	same("repeated")
	if got := hosted.Pulls(t)[0]; !got.Draft || got.Title != "WIP: "+strings.Repeat("é", 244)+"…" {
		t.Errorf("draft %t, title %q", got.Draft, got.Title)
	}

	at := repo.Server.Driver.At(t.Context(), &forge.Link{Caller: repo.Caller, Token: server.Token}, repo.Path)
	testkit.Must(t, at.Load(t.Context()))
	_, err = at.CreatePull(t.Context(), draft)
	if failed, ok := errors.AsType[*forge.Failure](err); !ok || !failed.Exists() {
		t.Errorf("losing a race to open it gives %v, which is not known as such", err)
	}

	_, _, err = server.Client.EditPullRequest(server.User, "api", 1, sdk.EditPullRequestOption{State: new(sdk.StateClosed), Body: &draft.Body})
	testkit.Must(t, err)
	same("closed")
	_, _, err = server.Client.DeleteRepoBranch(server.User, "api", draft.Head)
	testkit.Must(t, err)
	same("branch deleted")
	if hosted.Pulls(t)[0].State != sdk.StateClosed {
		t.Error("the pull request was opened again")
	}

	// Once it has left the list's first page, it is found by its branches.
	gitea.PageSize = 1
	defer func() { gitea.PageSize = 50 }()
	testkit.Git(t, hosted.Dir, "push", "--quiet", hosted.AuthURL, "main:refs/heads/release/1", commit+":refs/heads/mm/next")
	next := forge.Pull{Base: "release/1", Head: "mm/next", Title: "Next"}
	second := ensure(t, repo, next)
	if second == first || ensure(t, repo, next) != second || ensure(t, repo, draft) != first {
		t.Errorf("with two pull requests, one was not found")
	}

	_, _, err = server.Client.EditRepo(server.User, "api", sdk.EditRepoOption{Name: new("core")})
	testkit.Must(t, err)
	if got := ensure(t, repo, draft); !strings.HasSuffix(got, "/pat/core/pulls/1") {
		t.Errorf("after a renaming: %s", got)
	}
}
