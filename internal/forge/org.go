package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"code.gitea.io/sdk/gitea"
	"github.com/google/go-github/v66/github"
)

// Listed is a repository as the list of its owner's describes it.
type Listed struct {
	// Name is without the owner, and URL is the address to clone.
	Name, URL string
	// Language is the one that most of it is written in.
	Language string
	Topics   []string
	// Fork is set on a mirror too: both are copies of a repository elsewhere.
	Fork, Archived bool
}

// OrgRepos lists, by name, the repositories that the token may see of an
// organisation or a user. Org is a name on GitHub, or the address of its page.
func (c Config) OrgRepos(ctx context.Context, org string) (repos []Listed, err error) {
	s, owner, err := c.orgSite(ctx, org)
	if err != nil {
		return nil, err
	}
	if s.id().IsGitea() {
		repos, err = c.caller(s).giteaRepos(ctx, owner)
	} else {
		repos, err = c.caller(s).githubRepos(ctx, owner)
	}
	for i, repo := range repos {
		// The forge's own word for it may be an address that the token is not for.
		repos[i].URL = s.web.JoinPath(owner, repo.Name+".git").String()
	}
	// A repository that is made or deleted between two pages can bring another twice.
	slices.SortFunc(repos, func(a, b Listed) int { return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	return slices.CompactFunc(repos, func(a, b Listed) bool { return a.Name == b.Name }), err
}

func (c Config) orgSite(ctx context.Context, org string) (s site, owner string, err error) {
	sites, err := c.sites()
	if err != nil {
		return s, "", err
	}
	address := org
	if !strings.Contains(org, "://") {
		address = sites[len(sites)-1].web.String() + "/" + org
	}
	u, err := url.Parse(address)
	if err != nil {
		return s, "", fmt.Errorf("%q is not an organisation's name or address", org)
	}
	// GitHub shows some of an organisation's pages under /orgs.
	u.Path = strings.Replace(u.Path, "/orgs/", "/", 1)
	repo, err := c.find(ctx, u.JoinPath("any"))
	if err != nil {
		return s, "", err
	}
	if repo == nil {
		return s, "", fmt.Errorf("no forge is set up for the organisation %s; set GITHUB_TOKEN, or for Gitea set GITEA_URL and GITEA_TOKEN and give the organisation's address", address)
	}
	return repo.site, repo.slug.owner, nil
}

var errNoOrg = errors.New("there is no such organisation")

// githubRepos makes each page a call of its own, so that a rate limit costs only the page that met it.
func (c caller) githubRepos(ctx context.Context, owner string) (repos []Listed, err error) {
	route := "orgs/" + owner + "/repos?type=all"
	for page := 1; page != 0; {
		err := c.call(ctx, slug{owner: owner}, func(l *link) error {
			client := l.github()
			// With the oldest first, a new repository shifts no page.
			request, err := client.NewRequest(http.MethodGet, fmt.Sprintf("%s&sort=created&direction=asc&per_page=100&page=%d", route, page), nil)
			if err != nil {
				return err
			}
			var list []*github.Repository
			reply, err := client.Do(ctx, request, &list)
			if err != nil && strings.HasPrefix(route, "orgs/") && githubFailure(reply, err).absent() {
				return errNoOrg
			} else if err != nil {
				return githubFailure(reply, err).about("the list of repositories")
			}
			for _, r := range list {
				repos = append(repos, Listed{Name: r.GetName(), Language: r.GetLanguage(), Topics: r.Topics, Fork: r.GetFork() || r.GetMirrorURL() != "", Archived: r.GetArchived()})
			}
			page = reply.NextPage
			return nil
		})
		if errors.Is(err, errNoOrg) {
			route, err = c.userRoute(ctx, owner)
		}
		if err != nil {
			return nil, err
		}
	}
	return repos, nil
}

// userRoute is where a person's repositories are listed. Private ones are only in the list of one's own.
func (c caller) userRoute(ctx context.Context, owner string) (route string, err error) {
	route = "users/" + owner + "/repos?type=owner"
	err = c.call(ctx, slug{owner: owner}, func(l *link) error {
		user, reply, err := l.github().Users.Get(ctx, "")
		if err != nil && !githubFailure(reply, err).denied() {
			return githubFailure(reply, err)
		}
		if strings.EqualFold(user.GetLogin(), owner) {
			route = "user/repos?affiliation=owner"
		}
		return nil
	})
	return route, err
}

func (c caller) giteaRepos(ctx context.Context, owner string) (repos []Listed, err error) {
	var all []*gitea.Repository
	err = c.call(ctx, slug{owner: owner}, func(l *link) error {
		client, err := l.gitea(ctx)
		if err != nil {
			return err
		}
		all, err = giteaAll(func(page gitea.ListOptions) ([]*gitea.Repository, *gitea.Response, error) {
			return client.ListOrgRepos(owner, gitea.ListOrgReposOptions{ListOptions: page})
		})
		if failed, ok := errors.AsType[*failure](err); ok && (failed.absent() || failed.denied()) {
			all, err = giteaAll(func(page gitea.ListOptions) ([]*gitea.Repository, *gitea.Response, error) {
				return client.ListUserRepos(owner, gitea.ListReposOptions{ListOptions: page})
			})
		}
		if failed, ok := errors.AsType[*failure](err); ok {
			return failed.about("the list of repositories")
		}
		return err
	})
	for _, r := range all {
		repos = append(repos, Listed{Name: r.Name, Language: r.Language, Topics: r.Topics, Fork: r.Fork || r.Mirror, Archived: r.Archived})
	}
	return repos, err
}
