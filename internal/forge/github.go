package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/go-github/v66/github"

	"example.com/mm/internal/safetext"
)

// githubAPI returns where a GitHub server has its API.
func githubAPI(web *url.URL) string {
	if web.Host == "github.com" || strings.HasSuffix(web.Host, ".ghe.com") {
		return "https://api." + web.Host
	}
	return web.String() + "/api/v3"
}

type githubDialect struct{}

func (githubDialect) fileURL(repoURL *url.URL, commit, path string) string {
	return repoURL.JoinPath("blob", commit, path).String()
}

func (githubDialect) open(ctx context.Context, s site, token string, name slug) (remote, error) {
	// WithAuthToken copies the client, redirect policy and all, before it changes it.
	base := *httpClient
	client := github.NewClient(&base).WithAuthToken(token)
	client.BaseURL = s.api.JoinPath("/")
	repo, reply, err := client.Repositories.Get(ctx, name.owner, name.name)
	if err != nil {
		return nil, githubFailure(reply, err)
	}
	return &githubRemote{
		client: client, repo: repo, header: reply.Header, isApp: strings.HasPrefix(token, "ghs_"),
		slug: slug{cmp.Or(repo.GetOwner().GetLogin(), name.owner), cmp.Or(repo.GetName(), name.name)},
	}, nil
}

type githubRemote struct {
	slug
	client *github.Client
	repo   *github.Repository
	header http.Header // of the reply that held repo
	isApp  bool
}

func (g *githubRemote) check(context.Context) error {
	if g.repo.GetArchived() {
		return fmt.Errorf("%s is archived: unarchive it, or use --deliver none", g.slug)
	}
	// These are a person's permissions. For an App or Actions they are absent or
	// all false, whatever the token may do.
	if may := g.repo.GetPermissions(); may["pull"] && !may["push"] && !g.isApp {
		return fmt.Errorf("the owner of GITHUB_TOKEN may read %s but not write to it: get write access, or work on a fork", g.slug)
	}
	// Only classic tokens have scopes.
	scopes := strings.Fields(strings.ReplaceAll(g.header.Get("X-Oauth-Scopes"), ",", " "))
	if len(scopes) > 0 && !slices.Contains(scopes, "repo") && (g.repo.GetPrivate() || !slices.Contains(scopes, "public_repo")) {
		return fmt.Errorf("GITHUB_TOKEN may not write to %s: give it the repo scope", g.slug)
	}
	return nil
}

func (g *githubRemote) pulls(ctx context.Context, p Pull) ([]existing, error) {
	// The list starts with the newest, so one page has all that can matter.
	list, reply, err := g.client.PullRequests.List(ctx, g.owner, g.name, &github.PullRequestListOptions{
		State: "all", Head: g.owner + ":" + p.Head, ListOptions: github.ListOptions{PerPage: 100},
	})
	if err != nil {
		return nil, githubFailure(reply, err)
	}
	var found []existing
	for _, pull := range list {
		// GitHub ignores a filter that it does not understand.
		if head := pull.GetHead(); head.GetRef() == p.Head && head.GetRepo().GetID() == g.repo.GetID() {
			found = append(found, existing{pull.GetHTMLURL(), pull.GetBody(), pull.GetState() == "open"})
		}
	}
	return found, nil
}

func (g *githubRemote) create(ctx context.Context, p Pull) (string, error) {
	pull, reply, err := g.client.PullRequests.Create(ctx, g.owner, g.name, &github.NewPullRequest{
		Base: &p.Base, Head: &p.Head, Title: &p.Title, Body: &p.Body, Draft: &p.Draft,
	})
	if err == nil {
		return pull.GetHTMLURL(), nil
	}
	failed := githubFailure(reply, err)
	if p.Draft && failed.says("draft pull requests are not supported") {
		p.Draft, p.Title = false, workInProgress(p.Title)
		return g.create(ctx, p)
	}
	return "", failed
}

// workInProgress marks a title as a draft's: Gitea then blocks merging, and a
// GitHub plan without drafts at least shows it.
func workInProgress(title string) string {
	return safetext.Line("WIP: "+strings.TrimPrefix(title, "WIP: "), maxTitle)
}

func githubFailure(reply *github.Response, err error) *failure {
	var raw *http.Response
	if reply != nil {
		raw = reply.Response
	}
	if limit, ok := errors.AsType[*github.RateLimitError](err); ok {
		// The library also refuses by itself, with no reply, once the last request is spent.
		failed := newFailure(limit.Response, "rate limit exceeded", err)
		failed.header.Set("X-Ratelimit-Remaining", "0")
		failed.header.Set("X-Ratelimit-Reset", fmt.Sprint(limit.Rate.Reset.Unix()))
		return failed
	}
	if _, ok := errors.AsType[*github.AbuseRateLimitError](err); ok {
		return newFailure(raw, "secondary rate limit exceeded", err)
	}
	refusal, ok := errors.AsType[*github.ErrorResponse](err)
	if !ok {
		return newFailure(raw, err.Error(), err)
	}
	parts := []string{refusal.Message}
	for _, detail := range refusal.Errors {
		parts = append(parts, cmp.Or(detail.Message, detail.Field+" is "+detail.Code))
	}
	return newFailure(raw, strings.Join(parts, ": "), err)
}
