package gitlab_test

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	client "gitlab.com/gitlab-org/api/client-go/v3"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/gitlab"
	"example.com/mm/internal/forge/gitlabtest"
	"example.com/mm/internal/report/commitmsg"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/phrase"
)

// site is a project in a subgroup, with the merge request !1 and the issue #1. Its waits take no time.
type site struct {
	*forge.Repo
	t      *testing.T
	server *gitlabtest.Server
	hosted *gitlabtest.Repo
	config forge.Config
	kim    gitlabtest.Person
	head   string
	token  string
	told   []string
	waits  []time.Duration
	writes int
}

func (s *site) BeforeWrite(context.Context, forge.Site) error { s.writes++; return nil }

func (*site) Limited(context.Context, forge.Site, time.Duration) {}

func start(t *testing.T) *site {
	s := &site{t: t, server: gitlabtest.Start(t)}
	s.hosted, s.token = s.server.Repo(t, "acme/platform/api", testkit.Files{"a": "a\n"}), s.server.Token
	s.server.Set(gitlabtest.Options{PageSize: 2})
	s.config = forge.New(forge.Env{
		Get:    func(string) string { return s.server.URL + "/api/v4/" },
		Secret: func(...string) (string, error) { return s.token, nil },
	}, gitlab.Kind)
	s.config.Options = forge.Options{
		Pacer: s, Notify: func(text string) { s.told = append(s.told, text) },
		Sleep: func(_ context.Context, wait time.Duration) error { s.waits = append(s.waits, wait); return nil },
	}
	s.Repo = ok(s.config.ForURL(t.Context(), "git@127.0.0.1:acme/platform/api.git"))(t)
	s.kim = s.hosted.Person(t, "kim", client.DeveloperPermissions)
	s.kim.OpenIssue("An issue", "")
	s.kim.AllowMerges("squash")
	s.head = s.kim.Commit("mm/x", testkit.Files{"a": "b\n"})
	ok(s.EnsurePull(t.Context(), forge.Pull{Base: "main", Head: "mm/x", Title: "Tidy", Body: "/merge"}))(t)
	return s
}

func ok[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		testkit.Must(t, err)
		return value
	}
}

func (s *site) want(got, want any) {
	s.t.Helper()
	if !reflect.DeepEqual(got, want) {
		s.t.Errorf("got %#v, want %#v", got, want)
	}
}

func (s *site) fails(err error, words string) {
	s.t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		s.t.Errorf("got %v, want %q", err, words)
	}
}

// look looks until GitLab is sure.
func (s *site) look() forge.Look {
	s.t.Helper()
	ok(s.Look(s.t.Context(), 1, forge.Look{}))(s.t)
	return ok(s.Look(s.t.Context(), 1, forge.Look{}))(s.t)
}

func (s *site) bodies(on forge.Ref) []string {
	return phrase.Each(ok(s.Thread(s.t.Context(), on))(s.t).Comments, func(c forge.Comment) string { return c.Body })
}

func TestAPersonsSlashesAreCommandsAndOursAreNot(t *testing.T) {
	s := start(t)
	const text = "So:\n/merge\n/close\n/title Mine"
	for _, on := range []forge.Ref{{Number: 1}, s.PullRef(1)} {
		id := ok(s.AddComment(t.Context(), on, text))(t)
		s.want(s.bodies(on), []string{text})
		testkit.Must(t, s.EditComment(t.Context(), on, id, "/close"))
		s.want(s.bodies(on), []string{"/close"})
		s.want(len(ok(s.RecentComments(t.Context(), time.Now().Add(-time.Hour)))(t)), 1)
		testkit.Must(t, errors.Join(s.DeleteComment(t.Context(), on, id), s.DeleteComment(t.Context(), on, id)))
		s.want(errors.Is(s.EditComment(t.Context(), on, id, "again"), forge.ErrGone), true)
	}

	t.Log("an edit takes a person's line out of its block of code")
	s.kim.Edit(1, "Draft: Tidy", "```\n/ready\n```")
	testkit.Must(t, s.Rewrite(t.Context(), 1, func(old forge.Text) forge.Text {
		old.Body = "```\n" + old.Body
		return old
	}))
	s.want(s.TextOf(s.look().PullState), forge.Text{Title: "Tidy", Body: "```\n```\n/ready\n```", Draft: true})

	s.kim.Say(1, "/ready\n/merge")
	s.want(s.look().State, forge.PullMerged)
}

func TestNoCommitOfOursMakesADraft(t *testing.T) {
	s := start(t)
	push := func(message string) (draft bool) {
		commit := testkit.Git(t, s.hosted.Dir, "commit-tree", "mm/x^{tree}", "-p", "mm/x", "-m", message)
		testkit.Git(t, s.hosted.Dir, "update-ref", "refs/heads/mm/x", commit)
		return s.look().Draft
	}
	for _, subject := range []string{"fixup! Tidy", "Draft: fix it", "[draft] fix it", "(draft) fix it", "Handle squash! in subjects"} {
		s.want(push(commitmsg.Own(subject, "")), false)
		s.want(push(subject), true)
		s.kim.SetDraft(1, false)
	}
	subject, _ := commitmsg.Write(commitmsg.Input{
		Answer: "Fix the parser", Files: []commitmsg.File{{Path: "draft/a.go"}}, History: slices.Repeat([]string{"draft: add a lexer"}, 9),
	})
	s.want(subject, "draft, fix the parser")
}

func TestLabelsAndReviewers(t *testing.T) {
	s := start(t)
	s.hosted.Person(t, "sam", client.ReporterPermissions)
	s.hosted.Person(t, "eve", client.NoPermissions)
	s.kim.Approve(1)
	pull := forge.Pull{Base: "main", Head: "mm/x", Labels: []string{"bot", "a,b"}, Reviewers: []string{"@sam", "eve", "nobody", "acme/team"}}
	s.want(ok(s.EnsurePull(t.Context(), pull))(t), s.server.URL+"/acme/platform/api/-/merge_requests/1")
	dropped := phrase.Each(s.told, func(text string) string { return strings.Split(text, `"`)[1] })
	s.want(dropped, []string{"a,b", "eve", "nobody", "acme/team"})
	s.want(s.look().Review, forge.ReviewApproved)
	s.want(ok(s.Thread(t.Context(), s.PullRef(1)))(t).Labels, []string{"bot"})
	s.want(ok(s.Writers(t.Context(), []string{"kim", "sam", "eve", "nobody"}))(t),
		map[string]bool{"kim": true, "sam": false, "eve": false, "nobody": false})
}

func TestWhatKeepsAMergeBack(t *testing.T) {
	s := start(t)
	refused := func(seen forge.Look, why string) {
		t.Helper()
		_, err := s.Merge(t.Context(), seen)
		_, isRefusal := errors.AsType[forge.MergeRefused](err)
		s.want(isRefusal, true)
		s.fails(err, why)
	}
	s.kim.RequireApproval()
	refused(s.look(), "needs an approving review")
	s.kim.RequestChanges(1, "No.")
	refused(s.look(), "asked for changes")
	s.kim.Approve(1)
	seen := s.look()
	s.head = s.kim.Commit("mm/x", testkit.Files{"b": "b\n"})
	refused(seen, "and no longer")
	s.hosted.Configure(func(p *client.Project) { p.OnlyAllowMergeIfPipelineSucceeds, p.MergeTrainsEnabled = true, true })
	refused(s.look(), "pipeline must pass")
	s.kim.SetStatus(s.head, "build", "success", "")
	refused(s.look(), "merge train")
	s.hosted.Configure(func(p *client.Project) { p.MergeTrainsEnabled = false })
	s.hosted.Person(t, gitlabtest.Login, client.DeveloperPermissions)
	refused(s.look(), "may not merge into main")
	s.hosted.Person(t, gitlabtest.Login, client.MaintainerPermissions)
	s.kim.Commit("main", testkit.Files{"a": "c\n"})
	refused(s.look(), "conflicts with main")
	s.kim.Commit("main", testkit.Files{"a": "a\n"})

	s.writes, seen = 0, ok(s.Look(t.Context(), 1, forge.Look{}))(t)
	commit := ok(s.Merge(t.Context(), seen))(t)
	s.want([]any{commit, s.look().MergeCommit, s.writes}, []any{s.hosted.Tip("main"), commit, 1})
	s.want(testkit.Git(t, s.hosted.Dir, "rev-list", "--merges", "main"), "") // the project squashes
	s.want(ok(s.Merge(t.Context(), seen))(t), commit)
}

func TestAMergeRequestIsGoneOnlyIfGitLabSaysSo(t *testing.T) {
	s := start(t)
	_, err := s.Look(t.Context(), 2, forge.Look{})
	s.want(errors.Is(err, forge.ErrGone), true)
	s.hosted.Configure(func(p *client.Project) { p.PathWithNamespace = "acme/moved" })
	s.want(s.look().HeadCommit, s.head)
	s.token = "expired"
	_, err = s.Look(t.Context(), 1, forge.Look{})
	s.want(errors.Is(err, forge.ErrUnauthorized), true)
	s.fails(s.config.Probe(t.Context())[0].Err, "GitLab refused the token (401 Unauthorized): set GITLAB_TOKEN")
}

func TestOnlyTheLinkTriesAgain(t *testing.T) {
	s := start(t)
	before := len(s.server.Requests())
	s.server.Fail(http.StatusBadGateway, http.StatusTooManyRequests)
	ok(s.PullByNumber(t.Context(), 1))(t)
	s.want([]any{s.waits, len(s.server.Requests()) - before}, []any{[]time.Duration{time.Second, 7 * time.Second}, 3})
}

func TestRightsAreCheckedBeforeAnyWork(t *testing.T) {
	s := start(t)
	testkit.Must(t, s.Check(t.Context()))
	s.want(s.config.Probe(t.Context())[0].Account, gitlabtest.Login)
	s.hosted.Person(t, gitlabtest.Login, client.ReporterPermissions)
	s.fails(s.Check(t.Context()), "Developer role")
	s.server.Set(gitlabtest.Options{Scope: "read_api"})
	s.fails(s.Check(t.Context()), "scope api")
	s.hosted.Configure(func(p *client.Project) { p.MergeRequestsAccessLevel = client.DisabledAccessControl })
	s.fails(s.Check(t.Context()), "turned off")
	s.hosted.Configure(func(p *client.Project) { p.Archived = true })
	s.fails(s.Check(t.Context()), "archived")
}

func TestAGroupIsListedWithItsSubgroups(t *testing.T) {
	s := start(t)
	for _, path := range []string{"acme/api", "acme/groups/web", "pat/own"} {
		s.server.Repo(t, path, nil).SetLanguages(client.ProjectLanguages{"Go": 70, "C": 10, "Shell": 20})
	}
	all := []string{"/acme/api.git", "/acme/platform/api.git", "/acme/groups/web.git"}
	for org, want := range map[string][]string{"/acme": all, "/groups/acme": all, "/acme/groups": all[2:], "/pat": {"/pat/own.git"}} {
		repos := ok(s.config.OrgRepos(t.Context(), s.server.URL+org))(t)
		s.want(phrase.Each(repos, func(r forge.Listed) string { return strings.TrimPrefix(r.URL, s.server.URL) }), want)
		s.want(ok(s.config.Language(t.Context(), repos[0]))(t), "Go")
	}
}

func TestWhatFailedInAPipeline(t *testing.T) {
	s := start(t)
	const log = "2026-01-02T03:04:05.000001Z 00O \x1b[0Ksection_start:1:step_script[collapsed=true]\r\x1b[0K\x1b[32;1m$ go test\x1b[0;m\n" +
		"2026-01-02T03:04:05.000002Z 01E FAIL\n\x1b[0Ksection_end:2:step_script\r\x1b[0KCleaning up\n\x1b[31;1mERROR: Job failed: exit code 1\n"
	run := func(p gitlabtest.Pipeline, jobs ...gitlabtest.Job) {
		p.Jobs = jobs
		s.hosted.Pipeline(p)
	}
	is := func(state string, failed ...forge.FailedCheck) {
		t.Helper()
		s.want([]any{s.look().CI, ok(s.FailedChecks(t.Context(), s.head))(t)}, []any{state, failed})
	}
	onHead, flaky := gitlabtest.Pipeline{Commit: s.head}, gitlabtest.Job{Name: "flaky", Status: "failed", Log: "no", AllowFailure: true}
	is(forge.CINone)
	run(onHead) // as for [ci skip]
	is(forge.CINone)
	run(onHead, gitlabtest.Job{Name: "optional", Status: "manual", AllowFailure: true})
	is(forge.CINone)
	run(onHead, gitlabtest.Job{Name: "gate", Status: "manual"})
	is(forge.CIPending)
	run(onHead, gitlabtest.Job{Name: "earlier", Status: "failed", Log: "no"})
	run(onHead, flaky)
	is(forge.CIPassing)
	run(onHead, flaky, gitlabtest.Job{Name: "unit", Status: "failed", Log: log}, gitlabtest.Job{Name: "vet", Status: "success", Log: "ok"},
		gitlabtest.Job{Name: "more", Status: "failed", Child: []gitlabtest.Job{{Name: "deep", Status: "failed", Log: "in the child"}}})
	s.kim.SetStatus(s.head, "style", "failure", "dull")
	is(forge.CIFailing, forge.FailedCheck{Name: "unit", Log: "$ go test\nFAIL\nERROR: Job failed: exit code 1"},
		forge.FailedCheck{Name: "deep", Log: "in the child"}, forge.FailedCheck{Name: "style", Summary: "dull"})

	t.Log("a pipeline of merged results runs on another commit")
	s.hosted.Configure(func(p *client.Project) { p.MergePipelinesEnabled = true })
	s.head = s.kim.Commit("mm/x", testkit.Files{"b": "b\n"})
	run(gitlabtest.Pipeline{Commit: "merged", Head: s.head}, gitlabtest.Job{Name: "unit", Status: "failed", Log: "together"})
	is(forge.CIFailing, forge.FailedCheck{Name: "unit", Log: "together"})

	run(gitlabtest.Pipeline{Commit: "base"}, gitlabtest.Job{Status: "running"})
	run(gitlabtest.Pipeline{Commit: "base", Source: "schedule"}, gitlabtest.Job{Status: "failed"})
	s.want(ok(s.CIState(t.Context(), "base"))(t), forge.CIPending)
	s.hosted.Configure(func(p *client.Project) { p.BuildsAccessLevel = client.DisabledAccessControl })
	s.want(ok(s.CIState(t.Context(), "base"))(t), forge.CINone)
}

func FuzzEvent(f *testing.F) {
	f.Add(`{"object_kind":"issue","object_attributes":{"iid":1,"action":"update"},"changes":{"labels":{"current":[{"title":"mm"},null]}}}`)
	f.Add(`{"object_kind":"note","object_attributes":{"noteable_type":"MergeRequest","created_at":7},"merge_request":[]}`)
	f.Add(`{"object_kind":"pipeline","object_attributes":null}`)
	f.Fuzz(func(t *testing.T, payload string) {
		e := gitlab.Kind.Webhook.Event([]byte(payload))
		if asks := e.Action != 0 || e.Stirs != (forge.Stir{}); asks != e.Touchy {
			t.Errorf("got %+v", e)
		}
	})
}
