package forge_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/forgetest"
	"example.com/mm/internal/forge/gitea"
	"example.com/mm/internal/forge/giteatest"
	"example.com/mm/internal/forge/githubtest"
	"example.com/mm/internal/testing/testkit"
)

func to(text forge.Text) func(forge.Text) forge.Text {
	return func(forge.Text) forge.Text { return text }
}

// tended is a repository on either forge, which mm reaches with an administrator's token.
type tended struct {
	*forge.Repo
	t        *testing.T
	sam, kim forgetest.Person
	address  string // for git
	requests func() []string
	pacer    *recorder
	// number and head are of the pull request that was opened last, and last is its last Look.
	number int
	head   string
	last   forge.Look
}

func tendGitHub(t *testing.T) (*tended, *onGitHub) {
	g := startGitHub(t)
	g.hosted.Role(githubtest.Login, "admin")
	r := &tended{Repo: g.Repo, t: t, sam: g.hosted.Person(t, "sam"), kim: g.hosted.Person(t, "kim"), address: g.hosted.Dir}
	r.requests, r.pacer = g.server.Requests, &recorder{}
	r.Pacer = r.pacer
	return r, g
}

func tendGitea(t *testing.T) (*tended, *giteatest.Server) {
	server := giteatest.StartCounted(t)
	hosted := server.PrivateRepo(t, "api", testkit.Files{"README.md": "# api\n"})
	repo, err := vars{"GITEA_URL": server.URL, "GITEA_TOKEN": server.Token}.config().ForURL(t.Context(), hosted.URL)
	testkit.Must(t, err)
	r := &tended{Repo: repo, t: t, sam: hosted.Person(t, "sam"), kim: hosted.Person(t, "kim"), address: hosted.AuthURL}
	r.requests, r.pacer = server.Requests, &recorder{}
	r.Pacer, r.Sleep = r.pacer, nil // Gitea checks a pull request in real time
	return r, server
}

// open opens a pull request that adds a file with the branch's name.
func (r *tended) open(branch string) {
	r.head = r.sam.Commit(branch, testkit.Files{branch: "new\n"})
	ensure(r.t, r.Repo, forge.Pull{Base: "main", Head: branch, Title: "Tidy", Body: "why"})
	r.number, r.last = r.number+1, forge.Look{}
}

// look goes by the last one, as it would be stored.
func (r *tended) look() forge.Look {
	r.t.Helper()
	look, err := r.Look(r.t.Context(), r.number, r.last)
	testkit.Must(r.t, err)
	r.last = look
	r.last.Title, r.last.Body = "", ""
	return look
}

// whileWaiting does something during the next wait for the Pacer.
func (r *tended) whileWaiting(do func()) {
	r.pacer.before = func() error {
		r.pacer.before = nil
		do()
		return nil
	}
}

// seen is a look that has the head which the test last knew.
func (r *tended) seen() forge.Look {
	look := r.look()
	look.HeadCommit = r.head
	return look
}

func (r *tended) wantRefusal(cause string) {
	r.t.Helper()
	r.wantRefusalOf(r.seen(), cause)
}

func (r *tended) wantRefusalOf(seen forge.Look, cause string) {
	r.t.Helper()
	_, err := r.Merge(r.t.Context(), seen)
	if refused, ok := errors.AsType[forge.MergeRefused](err); !ok || !strings.Contains(string(refused), cause) ||
		r.look().State == forge.PullMerged {
		r.t.Fatalf("got %v, want a refusal with %q", err, cause)
	}
}

// wantMerge returns the subject of main's new tip, which must have that many parents, and the branch's file.
func (r *tended) wantMerge(parents int) (subject string) {
	r.t.Helper()
	commit, err := r.Merge(r.t.Context(), r.seen())
	testkit.Must(r.t, err)
	dir, look := r.t.TempDir(), r.look()
	testkit.Git(r.t, dir, "clone", "--quiet", "--bare", r.address, ".")
	testkit.Git(r.t, dir, "cat-file", "-e", "main:"+look.Head)
	ids, subject, _ := strings.Cut(testkit.Git(r.t, dir, "log", "-1", "--format=%H %P%n%s", "main"), "\n")
	if ids := strings.Fields(ids); ids[0] != commit || len(ids) != 1+parents ||
		look.State != forge.PullMerged || look.MergeCommit != commit {
		r.t.Errorf("merged as %s; main and its parents are %s; the look is %+v", commit, ids, look)
	}
	return subject
}

func TestUpkeepOnEitherForge(t *testing.T) {
	both := func(t *testing.T, r *tended) {
		looksFollow(t, r)
		rewritesKeepWhatPeopleDid(t, r)
		mergesKeepTheRules(t, r)
		methodsFitTheBranch(t, r)
		goneIsGone(t, r)
	}
	t.Run("GitHub", func(t *testing.T) {
		r, _ := tendGitHub(t)
		both(t, r)
	})
	t.Run("Gitea", func(t *testing.T) {
		r, server := tendGitea(t)
		both(t, r)
		onlyOnGitea(t, r, server)
	})
}

func looksFollow(t *testing.T, r *tended) {
	r.open("first")
	base := r.sam.Commit("main", testkit.Files{"other": "1\n"})
	status := func(state string) func() { return func() { r.sam.SetStatus(r.head, "test", state, "") } }
	want := forge.Look{PullState: forge.PullState{State: forge.PullOpen}, CI: forge.CINone}
	for i, step := range []struct {
		do     func()
		change func()
	}{
		{func() {}, func() {}},
		{status("pending"), func() { want.CI = forge.CIPending }},
		{status("failure"), func() { want.CI = forge.CIFailing }},
		{status("success"), func() { want.CI = forge.CIPassing }},
		{func() { r.sam.Approve(1) }, func() { want.Review, want.Reviewed = forge.ReviewApproved, true }},
		{func() { r.kim.RequestChanges(1, "No.") }, func() { want.Review = forge.ReviewChanges }},
		{func() { r.sam.Approve(1) }, func() {}},
		{func() { r.kim.Approve(1) }, func() { want.Review = forge.ReviewApproved }},
		{func() { r.sam.SetDraft(1, true) }, func() { want.Draft = true }},
		{func() { r.sam.SetDraft(1, false); r.sam.Close(1) }, func() { want.Draft, want.State, want.CI = false, forge.PullClosed, "" }},
		{func() { r.sam.Reopen(1) }, func() { want.State, want.CI = forge.PullOpen, forge.CIPassing }},
	} {
		step.do()
		step.change()
		first, before, writes := r.look(), len(r.requests()), r.pacer.writes
		for _, got := range []forge.Look{first, r.look()} {
			if got.State != want.State || got.Draft != want.Draft || got.CI != want.CI ||
				got.Review != want.Review || got.Reviewed != want.Reviewed ||
				got.BaseCommit != base || got.HeadCommit != r.head || got.Body != "why" ||
				got.Conflict || got.Updated.IsZero() || got.HeadRepo == 0 {
				t.Fatalf("step %d: got %+v, want %+v", i, got, want)
			}
		}
		quiet := r.last.Updated.Equal(first.Updated) // Gitea notes a push in the background
		if made := r.requests()[before:]; len(made) == 0 || quiet && len(made) > 2 || r.pacer.writes != writes {
			t.Errorf("step %d: a quiet look took %q and %d writes", i, made, r.pacer.writes-writes)
		}
	}
	r.sam.UpdateBranch(1)
	if got := r.look(); got.HeadCommit == r.head || got.CI != forge.CINone || got.Review != forge.ReviewApproved {
		t.Errorf("after Update branch: %+v", got)
	}
	r.sam.Dismiss(1)
	if got := r.look(); got.Review != "" || !got.Reviewed {
		t.Errorf("with the reviews dismissed: %+v", got)
	}
	if r.sam.Say(1, "Hello."); !slices.Equal(r.kim.Comments(1), []string{"Hello."}) {
		t.Errorf("the comments are %q", r.kim.Comments(1))
	}
}

func rewritesKeepWhatPeopleDid(t *testing.T, r *tended) {
	note := func(draft bool) func(forge.Text) forge.Text {
		return func(old forge.Text) forge.Text {
			return forge.Text{Title: old.Title, Body: old.Body + "+", Draft: draft}
		}
	}
	keep := func(old forge.Text) forge.Text { return note(old.Draft)(old) }
	retitle := func(title string) func() { return func() { r.sam.Edit(1, title, "mine") } }
	for i, step := range []struct {
		meanwhile func()
		edit      func(forge.Text) forge.Text
		want      forge.Text
	}{
		{func() {}, note(true), forge.Text{Title: "Tidy", Body: "why+", Draft: true}},
		{func() {}, note(false), forge.Text{Title: "Tidy", Body: "why++"}},
		{retitle("WIP: do not merge"), keep, forge.Text{Title: "do not merge", Body: "mine+", Draft: true}},
		{retitle("[skip]  Two  spaces"), keep, forge.Text{Title: "[skip]  Two  spaces", Body: "mine+"}},
		{func() {}, to(forge.Text{Title: "New\nline"}), forge.Text{Title: "New line"}},
		{func() { r.sam.SetDraft(1, true) }, keep, forge.Text{Title: "New line", Body: "+", Draft: true}},
		{func() { r.sam.Close(1) }, note(false), forge.Text{Title: "New line", Body: "+", Draft: true}},
	} {
		r.whileWaiting(step.meanwhile)
		testkit.Must(t, r.Rewrite(t.Context(), 1, step.edit))
		if got := r.TextOf(r.look().PullState); got != step.want {
			t.Fatalf("step %d: got %+v, want %+v", i, got, step.want)
		}
	}
}

func mergesKeepTheRules(t *testing.T, r *tended) {
	r.head = r.look().HeadCommit
	r.wantRefusal("closed")
	r.sam.Reopen(1)
	r.wantRefusal("draft")
	r.sam.SetDraft(1, false)
	r.sam.RequireApproval()
	r.wantRefusal("approv")
	r.kim.Approve(1)
	r.whileWaiting(func() { r.sam.RequestChanges(1, "Wait.") })
	r.wantRefusal("asked for changes")
	r.sam.Approve(1)
	r.whileWaiting(func() { r.sam.Commit("main", testkit.Files{"other": "2\n"}) })
	r.wantRefusal("base has just moved")
	r.whileWaiting(func() { r.sam.SetStatus(r.head, "late", "failure", "") })
	r.wantRefusal("CI is now failing")
	r.sam.SetStatus(r.head, "late", "success", "")
	r.head = r.last.BaseCommit
	r.wantRefusal("no longer")

	r.head = r.last.HeadCommit
	r.sam.AllowMerges("rebase")
	r.wantRefusal("only rebasing")
	r.sam.AllowMerges("rebase", "merge")
	writes := r.pacer.writes
	r.wantMerge(2)
	if r.wantMerge(2); r.pacer.writes != writes+1 {
		t.Errorf("a merge and its repeat made %d writes", r.pacer.writes-writes)
	}
}

func methodsFitTheBranch(t *testing.T, r *tended) {
	for method, want := range map[string]string{"squash": "Tidy (#", "rebase": "Work by hand on rebase"} {
		r.open(method)
		r.kim.Approve(r.number)
		r.sam.AllowMerges(method, "merge")
		if got := r.wantMerge(1); !strings.HasPrefix(got, want) {
			t.Errorf("with the default %s, main got %q", method, got)
		}
	}
}

func goneIsGone(t *testing.T, r *tended) {
	for _, path := range []forge.Path{r.Path, {Owner: r.Path.Owner, Name: "gone"}} {
		repo := &forge.Repo{Caller: r.Caller, Path: path}
		_, looked := repo.Look(t.Context(), 99, forge.Look{})
		_, merged := repo.Merge(t.Context(), forge.Look{PullState: forge.PullState{Number: 99}})
		for _, err := range []error{looked, merged, repo.Rewrite(t.Context(), 99, to(forge.Text{}))} {
			if !errors.Is(err, forge.ErrGone) {
				t.Errorf("%s: got %v", path, err)
			}
		}
	}
}

func onlyOnGitea(t *testing.T, r *tended, server *giteatest.Server) {
	r.open("last")
	// Gitea refuses an edit that another overtakes.
	var writers errgroup.Group
	for _, body := range []string{"a", "b", "c", "d"} {
		repo := *r.Repo
		repo.Pacer, repo.Notify, repo.Sleep = nil, nil, noSleep
		writers.Go(func() error { return repo.Rewrite(t.Context(), r.number, to(forge.Text{Body: body})) })
	}
	testkit.Must(t, writers.Wait())

	r.sam.Edit(r.number, "[WIP] Mine", "why")
	testkit.Must(t, r.Rewrite(t.Context(), r.number, func(old forge.Text) forge.Text { return forge.Text{Title: old.Title, Body: "new"} }))
	if title, body, draft := r.sam.Text(r.number); title != "[WIP] Mine" || body != "new" || !draft {
		t.Errorf("a person's own prefix: %q, %q, %t", title, body, draft)
	}
	r.sam.Edit(r.number, "Tidy", "why")
	r.kim.Approve(r.number)

	sam := server.Person(t, "sam", "pat", "api")
	sam.DependOn(r.number, sam.OpenIssue("First this", ""))
	r.sam.AllowMerges("fast-forward-only")
	r.wantRefusal("depends on")
	r.sam.Commit("main", testkit.Files{"other": "3\n"})
	r.wantRefusal("no way of merging")

	r.head = r.sam.Commit("last", testkit.Files{"last": "changed\n"})
	giteatest.Eventually(t, "the approval to be stale", func() bool { return r.look().Review == "" })

	defer func(was int) { gitea.PageSize = was }(gitea.PageSize)
	gitea.PageSize = 1
	for name, state := range map[string]string{"a": "success", "b": "success", "c": "failure"} {
		r.sam.SetStatus(r.head, name, state, "")
	}
	wantCI(t, r.Repo, r.head, forge.CIFailing)

	r.sam.Commit("main", testkit.Files{"last": "other\n"})
	giteatest.Eventually(t, "the conflict to be noticed", func() bool { return r.look().Unsure })
	r.Sleep = noSleep
	r.wantRefusal("conflicts with main")
}

func TestGitHubsRulesHoldForAnAdministrator(t *testing.T) {
	r, g := tendGitHub(t)
	r.open("work")
	r.sam.Commit("main", testkit.Files{"other": "1\n"})
	for want, rules := range map[string]githubtest.Rules{
		"approving review": {Approval: true}, "up to date": {UpToDate: true},
		"a rule of main": {Check: "test"}, "merge queue": {Queue: true},
	} {
		if g.hosted.Protect(rules); !strings.Contains(r.look().Blocked, want) {
			t.Errorf("%+v: blocked by %q", rules, r.last.Blocked)
		}
		r.wantRefusal(want)
	}
	g.hosted.Protect(githubtest.Rules{Linear: true, Methods: []string{"merge"}})
	r.wantRefusal("no way of merging")
	g.hosted.Protect(githubtest.Rules{Linear: true})
	g.server.Set(githubtest.Options{Checking: true})
	r.wantRefusal("still checking")
	g.server.Set(githubtest.Options{ReadOnly: true})
	r.wantRefusal("Resource not accessible")
	g.server.Set(githubtest.Options{})
	g.server.Fail(githubtest.Fault{Method: "PUT", Meanwhile: func() { r.sam.Commit("work", testkit.Files{"late": "1\n"}) }})
	r.wantRefusal("Head branch was modified")
	r.head = r.last.HeadCommit
	g.server.Fail(githubtest.Fault{Method: "PUT", After: true})
	r.wantMerge(1)

	r.open("clash")
	if r.sam.Commit("main", testkit.Files{"clash": "other\n"}); !r.look().Conflict {
		t.Errorf("no conflict in %+v", r.last)
	}
	r.wantRefusal("conflicts with main")
}

func TestAMergeGoesByWhatItsCallerSaw(t *testing.T) {
	r, _ := tendGitHub(t)
	r.open("work")
	seen := r.look()
	r.sam.SetStatus(r.head, "test", "failure", "")
	r.wantRefusalOf(seen, "its CI is now failing")
	r.sam.Commit("main", testkit.Files{"other": "1\n"})
	r.wantRefusalOf(seen, "its base has just moved")
}

func TestGitHubsDrafts(t *testing.T) {
	r, g := tendGitHub(t)
	r.open("work")
	const text, flag = "PATCH /repos/acme/api/pulls/1", "POST /graphql"
	rewrite := func(draft bool, wantTitle, wantBody string, wantFlag bool, wantWrites ...string) {
		t.Helper()
		before := len(r.requests())
		testkit.Must(t, r.Rewrite(t.Context(), 1, func(old forge.Text) forge.Text {
			return forge.Text{Title: old.Title, Body: old.Body + "+", Draft: draft}
		}))
		writes := slices.DeleteFunc(r.requests()[before:], func(request string) bool { return strings.HasPrefix(request, "GET") })
		if title, body, flagged := r.sam.Text(1); title != wantTitle || body != wantBody || flagged != wantFlag ||
			!slices.Equal(writes, wantWrites) {
			t.Fatalf("got %q, %q, %t after %q", title, body, flagged, writes)
		}
	}
	g.server.Fail(githubtest.Fault{Method: "PATCH", After: true}, githubtest.Fault{Method: "POST", Status: 502})
	rewrite(true, "Tidy", "why+", true, text, flag, flag)
	r.sam.Edit(1, "WIP: mine", "")
	g.server.Fail(githubtest.Fault{Method: "POST", After: true})
	rewrite(false, "WIP: mine", "+", false, flag, text)
	r.wantRefusal("draft")

	r.sam.Edit(1, "Tidy", "")
	g.server.Set(githubtest.Options{NoDrafts: true})
	rewrite(true, "WIP: Tidy", "+", false, text, flag, text)
	rewrite(true, "WIP: Tidy", "++", false, text)
	rewrite(false, "Tidy", "+++", false, text)
}

func TestGitHubLookWithLessAccess(t *testing.T) {
	r, g := tendGitHub(t)
	r.open("work")
	g.hosted.Job(t, r.head, "test", "failure", "")
	if g.server.Set(githubtest.Options{FineGrained: true}); r.look().CI != forge.CIFailing {
		t.Errorf("a token that may not read checks sees %+v", r.last)
	}
	g.server.Set(githubtest.Options{})
	g.server.Limit(githubtest.Limits{Requests: 1, Window: 2 * time.Hour})
	r.look()
	_, err := r.Look(t.Context(), 1, r.last)
	if later, ok := errors.AsType[*forge.UnavailableError](err); !ok || later.Wait.Round(time.Hour) != 2*time.Hour {
		t.Errorf("over the limit: %v", err)
	}
}

func TestGraphQLFaults(t *testing.T) {
	for _, c := range []struct {
		api, path string
		status    int
		reply     string
		want      string
	}{
		{"", "/graphql", 200, `{"errors":[{"type":"RATE_LIMIT","code":"graphql_rate_limit","message":"Over."}]}`, "is limiting requests"},
		{"/api/v3", "/api/graphql", 200, `{"data":null,"errors":[{"message":"Something went wrong"}]}`, "is failing"},
		{"", "/graphql", 200, `{"errors":[{"message":"No such field","extensions":{"code":"undefinedField"}}]}`, "No such field"},
		{"", "/graphql", 200, `{"data":{},"errors":[{"type":"FORBIDDEN","path":["repository"],"message":"SAML"}]}`, "403 SAML"},
		{"", "/graphql", 200, `{}`, "no data"},
		{"", "/graphql", 404, `{"message":"Not Found"}`, "404 Not Found"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != c.path {
				t.Errorf("asked at %s, want %s", r.URL.Path, c.path)
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(c.status)
			_, _ = w.Write([]byte(c.reply)) // a failure shows in the client
		}))
		config := vars{"GITHUB_SERVER_URL": server.URL, "GITHUB_API_URL": server.URL + c.api, "GITHUB_TOKEN": "made-up"}.config()
		repo, err := config.ForURL(t.Context(), server.URL+"/acme/api")
		testkit.Must(t, err)
		_, err = repo.Look(t.Context(), 1, forge.Look{})
		wantError(t, err, c.want)
		server.Close()
	}
}
