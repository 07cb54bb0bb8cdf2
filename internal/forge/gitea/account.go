package gitea

import (
	"context"
	"errors"
	"fmt"

	"code.gitea.io/sdk/gitea"

	"example.com/mm/internal/forge"
)

func (driver) Repos(ctx context.Context, c forge.Caller, owner string) (repos []forge.Listed, err error) {
	var all []*gitea.Repository
	err = c.Call(ctx, forge.Path{Owner: owner}, func(l *forge.Link) error {
		client := newClient(ctx, l)
		all, err = listAll(func(page gitea.ListOptions) ([]*gitea.Repository, *gitea.Response, error) {
			return client.ListOrgRepos(owner, gitea.ListOrgReposOptions{ListOptions: page})
		})
		if failed, ok := errors.AsType[*forge.Failure](err); ok && (failed.Absent() || failed.Denied()) {
			all, err = listAll(func(page gitea.ListOptions) ([]*gitea.Repository, *gitea.Response, error) {
				return client.ListUserRepos(owner, gitea.ListReposOptions{ListOptions: page})
			})
			// Gitea looks at the scopes before the name, so two refusals do not tell which of the two the owner is.
			if again, ok := errors.AsType[*forge.Failure](err); ok && lacksScope(failed) && lacksScope(again) {
				again.Explanation = fmt.Sprintf("Gitea refused the list of repositories in %s: "+
					"give GITEA_TOKEN the scope read:organization, or read:user if that is a user", owner)
			}
		}
		return forge.About(err, "the list of repositories")
	})
	for _, r := range all {
		repos = append(repos, forge.Listed{Name: r.Name, Language: r.Language, Topics: r.Topics, Fork: r.Fork || r.Mirror, Archived: r.Archived})
	}
	return repos, err
}

func (driver) Probe(ctx context.Context, c forge.Caller) (account string, err error) {
	err = c.Call(ctx, forge.Path{}, func(l *forge.Link) error {
		user, reply, err := newClient(ctx, l).GetMyUserInfo()
		if err == nil {
			account = user.UserName
			return nil
		}
		// Gitea looks at a token's scopes only after it has accepted the token.
		if failed := failure(reply, err); !lacksScope(failed) {
			return failed
		}
		return nil
	})
	return account, err
}

func lacksScope(f *forge.Failure) bool { return f.Denied() && f.Says("scope") }
