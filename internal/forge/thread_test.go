package forge_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/gitea"
	"example.com/mm/internal/forge/giteatest"
	"example.com/mm/internal/testing/testkit"
)

// The package trigger puts the same calls to the GitHub test server.
func TestThreadsOnGitea(t *testing.T) {
	server := giteatest.Start(t)
	hosted := server.PublicRepo(t, "api", testkit.Files{"README.md": "# api\n"})
	pat, kim, eve := server.Person(t, "pat", "pat", "api"), server.Person(t, "kim", "pat", "api"), server.Person(t, "eve", "pat", "api")
	pat.Invite("kim", sdk.AccessModeWrite)
	repo := openGitea(t, server, server.NewToken(t, "pat", "write:repository", "write:issue"), "pat/api", nil)
	thread := func(number int) forge.Thread {
		thread, err := repo.Thread(t.Context(), forge.Ref{Number: number})
		testkit.Must(t, err)
		return thread
	}
	defer func(usual int) { gitea.PageSize = usual }(gitea.PageSize)
	gitea.PageSize = 2

	issue := eve.OpenIssue("Fix it", "Please.")
	kim.Label(issue, "bug", "mm")
	pat.Unlabel(issue, "mm")
	pat.Label(issue, "mm")
	labelled := thread(issue)

	t.Run("labels", func(t *testing.T) {
		var events []string
		for _, l := range labelled.Labellings {
			events = append(events, fmt.Sprint(l.By.Login, " ", l.Label, " ", l.Added))
		}
		if want := []string{"kim bug true", "kim mm true", "pat mm false", "pat mm true"}; !slices.Equal(events, want) {
			t.Errorf("got %q", events)
		}
		for label, want := range map[string]int{"mm": 1, "absent": 0} {
			if issues, _, err := repo.Issues(t.Context(), forge.IssueFilter{Label: label}); err != nil || len(issues) != want {
				t.Errorf("%s: got %v, %v", label, issues, err)
			}
		}
	})

	t.Run("write access", func(t *testing.T) { testGiteaWriters(t, server, repo) })

	t.Run("reviews and checks", func(t *testing.T) {
		commit := hosted.Branch(t, somePull.Head, "Add CI", testkit.Files{
			".gitea/workflows/ci.yml": "on: push\njobs: {unit: {runs-on: test, steps: [{run: make}]}}\n", "a.txt": "one\n",
		})
		ensure(t, repo, somePull)
		kim.Review(2, sdk.ReviewStateRequestChanges, "No.", "a.txt", "Two.")
		pat.Review(2, sdk.ReviewStatePending, "A draft.", "a.txt", "A draft.")
		pull := thread(2)
		if c := pull.Comments; pull.Head != somePull.Head || pull.HeadCommit != commit || pull.Fork || len(c) != 2 ||
			c[0].Body != "No." || c[1].Review != c[0].ID || c[1].Path != "a.txt" || c[1].Line != 1 || c[1].Author.Login != "kim" {
			t.Errorf("got %+v", pull)
		}
		for _, state := range []sdk.StatusState{sdk.StatusFailure, sdk.StatusSuccess} {
			_, _, err := pat.Client.CreateStatus("pat", "api", commit, sdk.CreateStatusOption{State: state, Context: "mended"})
			testkit.Must(t, err)
		}
		server.FailJob(t, "pat", "api", "make", "FAIL TestMedian")
		checks, err := repo.FailedChecks(t.Context(), commit)
		if err != nil || len(checks) != 2 || checks[0] != (forge.FailedCheck{Name: "unit", Log: "make\nFAIL TestMedian"}) || !strings.Contains(checks[1].Name, "unit") {
			t.Errorf("got %+v, %v", checks, err)
		}
	})

	// Telling whether an issue is as it was labelled rests on this.
	t.Run("an edit moves the time", func(t *testing.T) {
		giteatest.Eventually(t, "the next second", func() bool { return time.Since(labelled.Updated) > time.Second })
		_, _, err := eve.Client.EditIssue("pat", "api", int64(issue), sdk.EditIssueOption{Body: new("And more.")})
		testkit.Must(t, err)
		if edited := thread(issue); !edited.Updated.After(labelled.Updated) {
			t.Errorf("it is still %s", edited.Updated)
		}
	})

	t.Run("comments", func(t *testing.T) {
		on := forge.Ref{Number: issue}
		id, err := repo.AddComment(t.Context(), on, "one")
		testkit.Must(t, errors.Join(err, repo.EditComment(t.Context(), on, id, "two")))
		if recent, err := repo.RecentComments(t.Context(), labelled.Updated); err != nil || len(recent) != 1 || recent[0].Body != "two" {
			t.Errorf("got %+v, %v", recent, err)
		}
		testkit.Must(t, errors.Join(repo.DeleteComment(t.Context(), on, id), repo.DeleteComment(t.Context(), on, id)))
		_, err = repo.Thread(t.Context(), forge.Ref{Number: 99})
		if !errors.Is(err, forge.ErrGone) || !errors.Is(repo.EditComment(t.Context(), on, id, "three"), forge.ErrGone) {
			t.Errorf("got %v", err)
		}
	})
}

func openGitea(t *testing.T, server *giteatest.Server, token, name string, notify func(string)) *forge.Repo {
	c := vars{"GITEA_URL": server.URL, "GITEA_TOKEN": token}.config()
	c.Notify = notify
	repo, err := c.ForURL(t.Context(), server.URL+"/"+name)
	testkit.Must(t, err)
	return repo
}

func testGiteaWriters(t *testing.T, server *giteatest.Server, repo *forge.Repo) {
	writers := func(repo *forge.Repo, want ...string) {
		t.Helper()
		all, err := repo.Writers(t.Context(), []string{"eve", "kim", "nobody", "pat", "../.."})
		maps.DeleteFunc(all, func(_ string, may bool) bool { return !may })
		if err != nil || !slices.Equal(slices.Sorted(maps.Keys(all)), want) {
			t.Errorf("got %v, %v, want %q", all, err, want)
		}
	}
	writers(repo, "kim", "pat")
	var told []string
	writers(openGitea(t, server, server.NewToken(t, "eve", "all"), "pat/api", func(text string) { told = append(told, text) }), "pat")
	if len(told) == 0 || !strings.Contains(told[0], "whether kim may write") {
		t.Errorf("told %q", told)
	}
	_, _, err := server.Client.CreateOrg(sdk.CreateOrgOption{Name: "acme"})
	testkit.Must(t, err)
	_, _, err = server.Client.CreateOrgRepo("acme", sdk.CreateRepoOption{Name: "web"})
	testkit.Must(t, err)
	for user, code := range map[string]string{"kim": "write", "eve": "read"} {
		units := map[string]string{"repo.code": code, "repo.issues": "write", "repo.wiki": "read"}
		team, _, err := server.Client.CreateTeam("acme", sdk.CreateTeamOption{Name: code, Permission: sdk.AccessModeRead, IncludesAllRepositories: true, UnitsMap: units})
		testkit.Must(t, err)
		_, err = server.Client.AddTeamMember(team.ID, user)
		testkit.Must(t, err)
	}
	writers(openGitea(t, server, server.NewToken(t, "pat", "write:repository", "read:organization"), "acme/web", nil), "kim", "pat")
}
