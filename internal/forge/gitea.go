package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"code.gitea.io/sdk/gitea"
)

// giteaPage is the most that Gitea lists at once. Tests lower it.
var giteaPage = 50

type giteaDialect struct{}

func (giteaDialect) fileURL(repoURL *url.URL, commit, path string) string {
	return repoURL.JoinPath("src", "commit", commit, path).String()
}

func (giteaDialect) open(ctx context.Context, s site, token string, name slug) (remote, error) {
	// The version is not asked for: Forgejo numbers its own differently.
	client, err := gitea.NewClient(s.api.String(),
		gitea.SetContext(ctx), gitea.SetHTTPClient(httpClient), gitea.SetToken(token), gitea.SetGiteaVersion(""))
	if err != nil {
		return nil, fmt.Errorf("make a Gitea client: %w", err)
	}
	repo, reply, err := client.GetRepo(name.owner, name.name)
	if err != nil {
		return nil, giteaFailure(reply, err)
	}
	if repo.Owner != nil {
		name = slug{repo.Owner.UserName, repo.Name}
	}
	return &giteaRemote{slug: name, client: client, repo: repo}, nil
}

// giteaRemote's client already holds the context of the operation.
type giteaRemote struct {
	slug
	client *gitea.Client
	repo   *gitea.Repository
}

func (g *giteaRemote) check(context.Context) error {
	switch {
	case g.repo.Archived:
		return fmt.Errorf("%s is archived: unarchive it, or use --deliver none", g.slug)
	case g.repo.Mirror:
		return fmt.Errorf("%s is a mirror, which takes no pushes: name the repository that it copies", g.slug)
	case g.repo.Permissions != nil && !g.repo.Permissions.Push:
		return fmt.Errorf("the owner of GITEA_TOKEN may read %s but not write to it: get write access, or work on a fork", g.slug)
	case !g.repo.HasPullRequests:
		return fmt.Errorf("%s has pull requests turned off: turn them on in its settings, or use --deliver branch", g.slug)
	}
	// No reply lists a token's scopes, but Gitea checks them before it reads a
	// request, so an empty one, which can create nothing, finds a read-only token.
	_, reply, err := g.client.CreatePullRequest(g.owner, g.name, gitea.CreatePullRequestOption{})
	if err != nil && reply != nil && reply.StatusCode == http.StatusForbidden {
		return giteaFailure(reply, err)
	}
	return nil
}

// pulls asks twice, since Gitea cannot list by head. Asking by base and head
// finds a pull request of any age, but only one, and not if a person has changed
// its base; the latest page of the list finds those.
func (g *giteaRemote) pulls(_ context.Context, p Pull) ([]existing, error) {
	list, reply, err := g.client.ListRepoPullRequests(g.owner, g.name, gitea.ListPullRequestsOptions{
		State: gitea.StateAll, Sort: "recentupdate", ListOptions: gitea.ListOptions{Page: 1, PageSize: giteaPage},
	})
	if err != nil {
		return nil, giteaFailure(reply, err)
	}
	if reply.NextPage != 0 {
		pull, reply, err := g.client.GetPullRequestByBaseHead(g.owner, g.name, p.Base, p.Head)
		if err == nil {
			list = append(list, pull)
		} else if reply == nil || reply.StatusCode != http.StatusNotFound {
			return nil, giteaFailure(reply, err)
		}
	}
	var found []existing
	for _, pull := range list {
		// Name outlives the branch; Ref does not.
		if pull != nil && pull.Head != nil && pull.Head.Name == p.Head && pull.Head.RepoID == g.repo.ID {
			found = append(found, existing{pull.HTMLURL, pull.Body, pull.State == gitea.StateOpen})
		}
	}
	return found, nil
}

func (g *giteaRemote) create(_ context.Context, p Pull) (string, error) {
	if p.Draft {
		p.Title = workInProgress(p.Title)
	}
	pull, reply, err := g.client.CreatePullRequest(g.owner, g.name, gitea.CreatePullRequestOption{
		Base: p.Base, Head: p.Head, Title: p.Title, Body: p.Body,
	})
	if err != nil {
		return "", giteaFailure(reply, err)
	}
	return pull.HTMLURL, nil
}

func giteaFailure(reply *gitea.Response, err error) *failure {
	if reply == nil {
		return newFailure(nil, err.Error(), err)
	}
	return newFailure(reply.Response, err.Error(), err)
}
