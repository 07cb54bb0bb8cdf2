package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Listed is a repository as the list of its owner's describes it.
type Listed struct {
	// Name is without the owner, and URL is the address to clone.
	Name, URL string
	// Owner is set where that may be a subgroup of the one that was asked for.
	Owner string
	// Language is the one that most of it is written in, if the list says. Config.Language knows in any case.
	Language string
	Topics   []string
	// Fork is set on a mirror too: both are copies of a repository elsewhere.
	Fork, Archived bool
}

// OrgRepos lists, by name, the repositories that the token may see of an
// organisation or a user. Org is a name on the first kind of forge, or the address of its page.
func (c Config) OrgRepos(ctx context.Context, org string) (repos []Listed, err error) {
	s, owner, err := c.findOrg(ctx, org)
	if err != nil {
		return nil, err
	}
	repos, err = s.Driver.Repos(ctx, c.caller(s), owner)
	for i, repo := range repos {
		// The forge's own word for it may be an address that the token is not for.
		repos[i].URL = s.Web.JoinPath(cmp.Or(repo.Owner, owner), repo.Name+".git").String()
	}
	// A repository that is made or deleted between two pages can bring another twice.
	slices.SortFunc(repos, func(a, b Listed) int {
		return cmp.Or(strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)), strings.Compare(a.Owner, b.Owner))
	})
	return slices.CompactFunc(repos, func(a, b Listed) bool { return a.URL == b.URL }), err
}

// Language returns the one that most of a listed repository is written in, which may take a request.
func (c Config) Language(ctx context.Context, listed Listed) (string, error) {
	repo, err := c.ForURL(ctx, listed.URL)
	if repo != nil {
		if linguist, ok := repo.Server.Driver.(Linguist); ok {
			return linguist.Language(ctx, repo.Caller, repo.Path)
		}
	}
	return listed.Language, err
}

func (c Config) findOrg(ctx context.Context, org string) (_ *Server, owner string, err error) {
	if c.err != nil {
		return nil, "", c.err
	}
	home, address := c.Servers[len(c.Servers)-1], org
	if !strings.Contains(org, "://") {
		address = home.Web.String() + "/" + org
	}
	u, err := url.Parse(address)
	if err != nil {
		return nil, "", fmt.Errorf("%q is not an organisation's name or address", org)
	}
	for _, s := range c.Servers {
		if owner, ok := strings.CutPrefix(u.Path, s.Web.Path+s.OwnerPages); ok && s.OwnerPages != "" && s.isAt(u.Hostname()) {
			u.Path = s.Web.Path + "/" + owner
		}
	}
	repo, err := c.find(ctx, u.JoinPath("any"))
	if err != nil {
		return nil, "", err
	}
	if repo == nil {
		return nil, "", fmt.Errorf("no forge is set up for the organisation %s; set %s, and give its address unless it is on %s", address, c.Settings(false), home.Name)
	}
	return repo.Server, repo.Path.Owner, nil
}
