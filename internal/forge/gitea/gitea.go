package gitea

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"code.gitea.io/sdk/gitea"

	"example.com/mm/internal/forge"
)

// PageSize is the most that Gitea lists at once. Tests lower it.
var PageSize = 50

// driver implements forge.Driver.
type driver struct{}

func (driver) FileURL(repoURL *url.URL, commit, path string) string {
	return repoURL.JoinPath("src", "commit", commit, path).String()
}

func newClient(ctx context.Context, l *forge.Link) *gitea.Client {
	// The version is not asked for: Forgejo numbers its own differently. Nothing else here can fail.
	client, _ := gitea.NewClient(l.Server.API.String(),
		gitea.SetContext(ctx), gitea.SetHTTPClient(l.Client()), gitea.SetToken(l.Token), gitea.SetGiteaVersion(""))
	return client
}

func (driver) At(ctx context.Context, l *forge.Link, name forge.Path) forge.Remote {
	return &remote{Path: name, link: l, client: newClient(ctx, l)}
}

// remote implements forge.Remote. Its client already holds the context of the operation.
type remote struct {
	forge.Path
	link   *forge.Link
	client *gitea.Client
	repo   *gitea.Repository
	// mergeBase is that of the pull request that was looked at last.
	mergeBase string
}

func (g *remote) Load(context.Context) error {
	repo, reply, err := g.client.GetRepo(g.Owner, g.Name)
	if err != nil {
		return failure(reply, err)
	}
	g.repo = repo
	if repo.Owner != nil {
		g.Path = forge.Path{Owner: repo.Owner.UserName, Name: repo.Name}
	}
	return nil
}

// CheckPush implements forge.PushChecker.
func (g *remote) CheckPush() error {
	switch {
	case g.repo.Archived:
		return forge.ErrArchived(g.Path)
	case g.repo.Mirror:
		return fmt.Errorf("%s is a mirror, which takes no pushes: name the repository that it copies", g.Path)
	case g.repo.Permissions != nil && !g.repo.Permissions.Push:
		return fmt.Errorf("the owner of GITEA_TOKEN may read %s but not write to it: get write access, or work on a fork", g.Path)
	}
	return nil
}

func (g *remote) Check(ctx context.Context) error {
	if err := g.CheckPush(); err != nil {
		return err
	}
	if !g.repo.HasPullRequests {
		return forge.ErrNoPulls(g.Path)
	}
	// No reply lists a token's scopes, but Gitea checks them before it reads a
	// request, so an empty one, which can create nothing, finds a read-only token.
	_, reply, err := newClient(ctx, g.link.Unpaced()).CreatePullRequest(g.Owner, g.Name, gitea.CreatePullRequestOption{})
	if err != nil && reply != nil && reply.StatusCode == http.StatusForbidden {
		return failure(reply, err)
	}
	return nil
}

// listAll reads every page of a list. It goes by the count, since some lists have no Link header.
func listAll[T any](list func(gitea.ListOptions) ([]T, *gitea.Response, error)) (all []T, err error) {
	for page := 1; ; page++ {
		items, reply, err := list(gitea.ListOptions{Page: page, PageSize: PageSize})
		if err != nil {
			return nil, failure(reply, err)
		}
		all = append(all, items...)
		total, _ := strconv.Atoi(reply.Header.Get("X-Total-Count"))
		if len(items) == 0 || reply.NextPage == 0 && len(all) >= total {
			return all, nil
		}
	}
}

// check is failure for a call that may have worked.
func check(reply *gitea.Response, err error) error {
	if err == nil {
		return nil
	}
	return failure(reply, err)
}

func failure(reply *gitea.Response, err error) *forge.Failure {
	if reply == nil {
		return forge.NewFailure(nil, err.Error(), err)
	}
	return forge.NewFailure(reply.Response, err.Error(), err)
}

// send makes a request for a path under the repository, where the SDK lacks or misreads the reply. The caller closes the body.
func (g *remote) send(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	address := g.link.Server.API.JoinPath("api/v1/repos", g.Owner, g.Name).String() + path
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "token "+g.link.Token)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	reply, err := g.link.Client().Do(request)
	if err != nil {
		return nil, forge.NewFailure(nil, "", err)
	}
	if reply.StatusCode != http.StatusOK {
		defer reply.Body.Close()
		var refusal struct{ Message string }
		_ = json.NewDecoder(reply.Body).Decode(&refusal) // the status is enough without it
		return nil, forge.NewFailure(reply, refusal.Message, nil)
	}
	return reply, nil
}

// fetchJSON reads one value through send.
func fetchJSON[T any](ctx context.Context, g *remote, path string) (value T, header http.Header, err error) {
	reply, err := g.send(ctx, http.MethodGet, path, nil)
	if err != nil {
		return value, nil, err
	}
	defer reply.Body.Close()
	if err := json.NewDecoder(reply.Body).Decode(&value); err != nil {
		return value, nil, forge.NewFailure(nil, err.Error(), err)
	}
	return value, reply.Header, nil
}

// fetchAll reads a list through send, up to its first empty page: the
// timeline drops entries after it has cut a page, and counts only that page.
func fetchAll[T any](ctx context.Context, g *remote, path string) (all []T, err error) {
	for page := 1; ; page++ {
		items, _, err := fetchJSON[[]T](ctx, g, fmt.Sprintf("%s?limit=%d&page=%d", path, PageSize, page))
		if err != nil {
			return nil, err
		}
		if len(items) == 0 {
			return all, nil
		}
		all = append(all, items...)
	}
}
