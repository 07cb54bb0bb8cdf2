package github

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/go-github/v66/github"

	"example.com/mm/internal/forge"
)

var errNoOrg = errors.New("there is no such organisation")

// Repos makes each page a call of its own, so that a rate limit costs only the page that met it.
func (*driver) Repos(ctx context.Context, c forge.Caller, owner string) (repos []forge.Listed, err error) {
	route := "orgs/" + owner + "/repos?type=all"
	for page := 1; page != 0; {
		err := c.Call(ctx, forge.Path{Owner: owner}, func(l *forge.Link) error {
			// With the oldest first, a new repository shifts no page.
			path := fmt.Sprintf("%s&sort=created&direction=asc&per_page=100&page=%d", route, page)
			var list []*github.Repository
			reply, err := send(ctx, newClient(l), http.MethodGet, path, nil, &list)
			if err != nil && strings.HasPrefix(route, "orgs/") && failure(reply, err).Absent() {
				return errNoOrg
			} else if err != nil {
				return forge.About(failure(reply, err), "the list of repositories")
			}
			for _, r := range list {
				repos = append(repos, forge.Listed{
					Name: r.GetName(), Language: r.GetLanguage(), Topics: r.Topics,
					Fork: r.GetFork() || r.GetMirrorURL() != "", Archived: r.GetArchived(),
				})
			}
			page = reply.NextPage
			return nil
		})
		if errors.Is(err, errNoOrg) {
			route, err = userRoute(ctx, c, owner)
		}
		if err != nil {
			return nil, err
		}
	}
	return repos, nil
}

// userRoute is where a person's repositories are listed. Private ones are only in the list of one's own.
func userRoute(ctx context.Context, c forge.Caller, owner string) (route string, err error) {
	route = "users/" + owner + "/repos?type=owner"
	err = c.Call(ctx, forge.Path{Owner: owner}, func(l *forge.Link) error {
		user, reply, err := newClient(l).Users.Get(ctx, "")
		if err != nil && !failure(reply, err).Denied() {
			return failure(reply, err)
		}
		if strings.EqualFold(user.GetLogin(), owner) {
			route = "user/repos?affiliation=owner"
		}
		return nil
	})
	return route, err
}

func (d *driver) Probe(ctx context.Context, c forge.Caller) (account string, err error) {
	if d.app != nil {
		err = c.Retry(ctx, forge.Path{}, func(*forge.Link) error {
			account, err = d.app.account(ctx)
			return err
		})
		// An installation that was removed shows only when its token is used.
		if err != nil || d.app.installation == "" {
			return account, err
		}
	}
	err = c.Call(ctx, forge.Path{}, func(l *forge.Link) error {
		user, err := d.user(ctx, l)
		account = cmp.Or(account, user)
		return err
	})
	return account, err
}

func (a *app) account(ctx context.Context) (string, error) {
	client, err := a.client()
	if err != nil {
		return "", err
	}
	self, reply, err := client.Apps.Get(ctx, "")
	if err != nil {
		return "", appFailure(reply, err)
	}
	return self.GetSlug() + "[bot]", nil
}

// user first asks for the rate limit, which is free and needs no permission.
func (d *driver) user(ctx context.Context, l *forge.Link) (account string, err error) {
	client := newClient(l)
	_, reply, err := client.RateLimit.Get(ctx)
	accepted := err == nil
	// An Enterprise server with its limits off has no such route, and there the next request is free.
	if !accepted && !failure(reply, err).Absent() {
		return "", failure(reply, err)
	}
	key := sha256.Sum256([]byte(l.Token))
	if accepted && isInstallationToken(l.Token) {
		return "", nil
	}
	if known, ok := d.accounts.Load(key); ok && accepted {
		return fmt.Sprint(known), nil
	}
	user, reply, err := client.Users.Get(ctx, "")
	if err != nil {
		switch failed := failure(reply, err); {
		case failed.Denied(): // a good token that is no person's
		case accepted:
			return "", nil
		default:
			return "", failed
		}
	}
	d.accounts.Store(key, user.GetLogin())
	return user.GetLogin(), nil
}
