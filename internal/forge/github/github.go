package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-github/v66/github"

	"example.com/mm/internal/forge"
)

// driver implements forge.Driver.
type driver struct {
	app *app // or nil
	// accounts keeps whose each token is, since asking costs a request.
	accounts sync.Map
}

func (*driver) FileURL(repoURL *url.URL, commit, path string) string {
	return repoURL.JoinPath("blob", commit, path).String()
}

func newClient(l *forge.Link) *github.Client {
	client := github.NewClient(l.Client()).WithAuthToken(l.Token)
	client.BaseURL = l.Server.API.JoinPath("/")
	return client
}

// isInstallationToken tells the token of an App or of Actions from a person's.
func isInstallationToken(token string) bool { return strings.HasPrefix(token, "ghs_") }

func (*driver) At(_ context.Context, l *forge.Link, name forge.Path) forge.Remote {
	return &remote{Path: name, link: l, client: newClient(l), isApp: isInstallationToken(l.Token)}
}

func (g *remote) Load(ctx context.Context) error {
	g.repo = &repository{HasPullRequests: true} // an older server does not say, and has them
	reply, err := send(ctx, g.client, http.MethodGet, "repos/"+g.String(), nil, g.repo)
	if err != nil {
		return failure(reply, err)
	}
	g.Path = forge.Path{Owner: cmp.Or(g.repo.GetOwner().GetLogin(), g.Owner), Name: cmp.Or(g.repo.GetName(), g.Name)}
	g.header = reply.Header
	return nil
}

// send makes a request that the library has no fitting method for.
func send(ctx context.Context, client *github.Client, method, path string, body, into any) (*github.Response, error) {
	request, err := client.NewRequest(method, path, body)
	if err != nil {
		return nil, err
	}
	return client.Do(ctx, request, into)
}

// repository adds what the library lacks.
type repository struct {
	github.Repository
	HasPullRequests bool `json:"has_pull_requests"`
}

// remote implements forge.Remote.
type remote struct {
	forge.Path
	link   *forge.Link
	client *github.Client
	repo   *repository
	header http.Header // of the reply that held repo
	isApp  bool
	pullID string // in GraphQL, of the pull request that was read last
}

func (g *remote) Check(context.Context) error {
	if g.repo.GetArchived() {
		return forge.ErrArchived(g.Path)
	}
	if !g.repo.HasPullRequests {
		return forge.ErrNoPulls(g.Path)
	}
	// These are a person's permissions. For an App or Actions they are absent or
	// all false, whatever the token may do.
	if may := g.repo.GetPermissions(); may["pull"] && !may["push"] && !g.isApp {
		return fmt.Errorf("the owner of GITHUB_TOKEN may read %s but not write to it: get write access, or work on a fork", g.Path)
	}
	// Only classic tokens have scopes.
	scopes := strings.Fields(strings.ReplaceAll(g.header.Get("X-Oauth-Scopes"), ",", " "))
	if len(scopes) > 0 && !slices.Contains(scopes, "repo") && (g.repo.GetPrivate() || !slices.Contains(scopes, "public_repo")) {
		return fmt.Errorf("GITHUB_TOKEN may not write to %s: give it the repo scope", g.Path)
	}
	return nil
}

// check is failure for a call that may have worked.
func check(reply *github.Response, err error) error {
	if err == nil {
		return nil
	}
	return failure(reply, err)
}

func failure(reply *github.Response, err error) *forge.Failure {
	var raw *http.Response
	if reply != nil {
		raw = reply.Response
	}
	if limit, ok := errors.AsType[*github.RateLimitError](err); ok {
		// The library also refuses by itself, with no reply, once the last request is spent.
		failed := forge.NewFailure(limit.Response, "rate limit exceeded", err)
		failed.Header.Set("X-Ratelimit-Remaining", "0")
		failed.Header.Set("X-Ratelimit-Reset", fmt.Sprint(limit.Rate.Reset.Unix()))
		return failed
	}
	if _, ok := errors.AsType[*github.AbuseRateLimitError](err); ok {
		return forge.NewFailure(raw, "secondary rate limit exceeded", err)
	}
	refusal, ok := errors.AsType[*github.ErrorResponse](err)
	if !ok {
		return forge.NewFailure(raw, err.Error(), err)
	}
	parts := []string{refusal.Message}
	for _, detail := range refusal.Errors {
		parts = append(parts, cmp.Or(detail.Message, detail.Field+" is "+detail.Code))
	}
	return forge.NewFailure(raw, strings.Join(parts, ": "), err)
}

// pages reads every page of a list.
func pages[T any](list func(github.ListOptions) ([]T, *github.Response, error)) (all []T, err error) {
	for page := 1; page != 0; {
		items, reply, err := list(github.ListOptions{Page: page, PerPage: 100})
		if err != nil {
			return nil, failure(reply, err)
		}
		all, page = append(all, items...), reply.NextPage
	}
	return all, nil
}
