package forge_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/giteatest"
	"example.com/mm/internal/forge/githubtest"
	"example.com/mm/internal/testing/testkit"
)

type recorder struct {
	writes int
	limits []time.Duration
	before func() error
}

func (r *recorder) BeforeWrite(context.Context, forge.Site) error {
	if r.writes++; r.before != nil {
		return r.before()
	}
	return nil
}

func (r *recorder) Limited(_ context.Context, _ forge.Site, wait time.Duration) {
	r.limits = append(r.limits, wait)
}

func TestPacerComesBetweenTheLookAndTheWrite(t *testing.T) {
	g := startGitHub(t)
	lost := errors.New("the job is another's")
	pacer := &recorder{}
	pacer.before = func() error {
		if seen := g.server.Requests(); seen[len(seen)-1] != "GET /repos/acme/api/pulls" {
			t.Errorf("paced after %q", seen)
		}
		if pacer.writes == 2 {
			return lost
		}
		return nil
	}
	g.Pacer = pacer
	g.server.Fail(githubtest.Fault{Method: "POST", Status: 429})
	if _, err := g.EnsurePull(t.Context(), somePull); !errors.Is(err, lost) || len(g.hosted.Pulls()) > 0 || !slices.Equal(pacer.limits, []time.Duration{time.Minute}) {
		t.Errorf("got %v, %v and the limits %v", err, g.hosted.Pulls(), pacer.limits)
	}
}

func TestEnforcedLimits(t *testing.T) {
	for _, limits := range []githubtest.Limits{{Requests: 3, Window: time.Hour}, {Writes: 1, WriteWindow: time.Hour}} {
		g := startGitHub(t)
		g.Patience = time.Minute
		g.server.Limit(limits)
		ensure(t, g.Repo, somePull)
		err := g.Rewrite(t.Context(), 1, to(forge.Text{Body: "new"}))
		if later, ok := errors.AsType[*forge.UnavailableError](err); !ok || later.Wait.Round(10*time.Minute) != time.Hour || g.server.Refused() != 1 {
			t.Errorf("%+v: got %v after %d refusals", limits, err, g.server.Refused())
		}
	}
}

func TestProbeGitHub(t *testing.T) {
	s := githubtest.Start(t)
	probe := func(token string) forge.Probe {
		return vars{"GITHUB_SERVER_URL": s.URL, "GITHUB_TOKEN": token}.config().Probe(t.Context())[0]
	}
	for _, off := range []bool{false, true} {
		for token, account := range map[string]string{s.Token: "pat", "ghs_actions": ""} {
			s.Set(githubtest.Options{Token: token, NoRateLimit: off})
			if good, bad := probe(token), probe("wrong"); good.Err != nil || good.Account != account || !errors.Is(bad.Err, forge.ErrUnauthorized) {
				t.Errorf("limits off %t: got %+v and %+v", off, good, bad)
			}
		}
	}
	s.Set(githubtest.Options{})
	s.Fail(githubtest.Fault{Status: 503})
	if p := probe(s.Token); !unavailable(p.Err) {
		t.Errorf("an outage gives %+v", p)
	}
	s.Limit(githubtest.Limits{Requests: 1, Window: time.Hour})
	c := vars{"GITHUB_SERVER_URL": s.URL, "GITHUB_TOKEN": s.Token}.config()
	c.Probe(t.Context())
	if p := c.Probe(t.Context())[0]; p.Account != "pat" || s.Refused() > 0 {
		t.Errorf("a second probe cost a request: %+v", p)
	}
}

// editAndFind rewrites pull request 1 twice, of which only the first may write.
func editAndFind(t *testing.T, r *forge.Repo, p forge.Pull, commit string) {
	t.Helper()
	pacer := &recorder{}
	r.Pacer, p.Title, p.Body = pacer, "Better", "new"
	edit := to(forge.Text{Title: p.Title, Body: p.Body})
	testkit.Must(t, r.Rewrite(t.Context(), 1, edit))
	testkit.Must(t, r.Rewrite(t.Context(), 1, edit))
	got, err := r.FindPull(t.Context(), p.Base, p.Head)
	if got == nil || *got != (forge.PullState{
		Number: 1, URL: got.URL, State: forge.PullOpen, Title: p.Title, Body: "new", Base: "main", Head: p.Head, HeadCommit: commit,
		HeadRepo: got.HeadRepo,
	}) || pacer.writes != 1 {
		t.Errorf("got %+v, %v after %d writes", got, err, pacer.writes)
	}
	if got, err := r.FindPull(t.Context(), p.Base, "absent"); got != nil || err != nil {
		t.Errorf("with none: %+v, %v", got, err)
	}
	wantError(t, r.Rewrite(t.Context(), 9, edit), "pull request 9")
}

func wantPull(t *testing.T, r *forge.Repo, number int, state string) {
	t.Helper()
	if got, err := r.FindPull(t.Context(), "main", somePull.Head); got == nil || got.Number != number || got.State != state {
		t.Errorf("got %+v, %v; want number %d, %s", got, err, number, state)
	}
}

func TestGitHubHouseRules(t *testing.T) {
	g := startGitHub(t)
	g.hosted.Collaborators("sam", "acme/core")
	p := somePull
	p.Job = "j1"
	ensure(t, g.Repo, p) // an attempt that got no further
	var notes []string
	g.Notify = func(note string) { notes = append(notes, note) }
	p.Labels, p.Reviewers = []string{"bot", strings.Repeat("x", 51)}, []string{"ghost", "@sam", "acme/core", "other/team"}
	g.server.Fail(githubtest.Fault{Method: "POST", Status: 502, After: true})
	ensure(t, g.Repo, p)
	got := g.hosted.Pulls()[0]
	if !slices.Equal(got.Labels, []string{"bot"}) || !slices.Equal(got.Reviewers, []string{"acme/core", "sam"}) || strings.Count(strings.Join(notes, ""), "did not take") != 3 {
		t.Errorf("got %+v and %q", got, notes)
	}
	g.hosted.Review(1, "sam")
	pacer := &recorder{}
	g.Pacer, p.Labels, p.Reviewers = pacer, []string{"Bot"}, []string{"sam", "acme/core"}
	ensure(t, g.Repo, p)
	p.Job, p.Labels = "j2", []string{"other"}
	if ensure(t, g.Repo, p); pacer.writes > 0 {
		t.Errorf("a repeat and another job made %d writes", pacer.writes)
	}
	editAndFind(t, g.Repo, p, testkit.Git(t, g.hosted.Dir, "rev-parse", p.Head))
	g.hosted.Close(1)
	wantPull(t, g.Repo, 1, forge.PullClosed)
	ensure(t, g.Repo, p)
	g.hosted.Merge(2)
	wantPull(t, g.Repo, 2, forge.PullMerged)
}

func TestGiteaHouseRules(t *testing.T) {
	server := giteatest.Start(t)
	hosted := server.PublicRepo(t, "api", testkit.Files{"README.md": "# api\n"})
	commit := hosted.Branch(t, somePull.Head, "Add notes", testkit.Files{"notes": "n\n"})
	server.AddUser(t, "sam")
	_, _, err := server.Client.CreateLabel("pat", "api", sdk.CreateLabelOption{Name: "Bot", Color: "#00aabb"})
	testkit.Must(t, err)
	var notes []string
	pacer := &recorder{}
	v := vars{"GITEA_URL": server.URL}
	c := v.config()
	c.Pacer, c.Notify = pacer, func(note string) { notes = append(notes, note) }
	for token, want := range map[string]error{server.Token: nil, server.NewToken(t, "pat", "write:repository"): nil, "wrong": forge.ErrUnauthorized} {
		v["GITEA_TOKEN"] = token
		if got := c.Probe(t.Context()); len(got) != 1 || !errors.Is(got[0].Err, want) {
			t.Errorf("got %+v, want %v", got, want)
		}
	}
	v["GITEA_TOKEN"] = server.Token
	repo, _ := c.ForURL(t.Context(), hosted.URL)
	if err := repo.Check(t.Context()); err != nil || pacer.writes > 0 {
		t.Errorf("the check gives %v after %d writes", err, pacer.writes)
	}

	p := somePull
	p.Job, p.Draft, p.Labels, p.Reviewers = "j1", true, []string{"bot", "absent"}, []string{"ghost", "pat", "sam", "pat/team"}
	ensure(t, repo, p)
	got := hosted.Pulls(t)[0]
	if len(got.Labels) != 1 || len(got.RequestedReviewers) != 1 || got.RequestedReviewers[0].UserName != "sam" || len(notes) != 4 {
		t.Errorf("got %v, %v and %q", got.Labels, got.RequestedReviewers, notes)
	}
	pacer.writes, p.Draft, p.Reviewers = 0, false, []string{"sam"}
	if ensure(t, repo, p); pacer.writes > 0 {
		t.Errorf("a repeat made %d writes", pacer.writes)
	}
	editAndFind(t, repo, p, commit)
	hosted.Branch(t, "release", "Begin a release", testkit.Files{"version": "1\n"})
	_, _, err = server.Client.EditPullRequest("pat", "api", 1, sdk.EditPullRequestOption{Base: "release"})
	testkit.Must(t, err)
	if got, err := repo.FindPull(t.Context(), "main", p.Head); got == nil || got.Base != "release" || ensure(t, repo, p) != got.URL {
		t.Errorf("with another base: %+v, %v", got, err)
	}
	_, _, err = server.Client.EditPullRequest("pat", "api", 1, sdk.EditPullRequestOption{Base: "main"})
	testkit.Must(t, err)
	_, _, err = server.Client.EditPullRequest("pat", "api", 1, sdk.EditPullRequestOption{State: new(sdk.StateClosed)})
	testkit.Must(t, err)
	wantPull(t, repo, 1, forge.PullClosed)
	ensure(t, repo, somePullOf("j2"))
	hosted.Merge(t, 2, sdk.MergePullRequestOption{Style: sdk.MergeStyleMerge})
	wantPull(t, repo, 2, forge.PullMerged)
}

func somePullOf(job string) forge.Pull {
	return forge.Pull{Base: "main", Head: somePull.Head, Title: "More", Body: "job " + job, Job: job}
}
