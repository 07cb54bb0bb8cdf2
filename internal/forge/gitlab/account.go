package gitlab

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"example.com/mm/internal/forge"
)

// Repos takes in a group's subgroups, and leaves out the projects that others have shared with it.
func (driver) Repos(ctx context.Context, c forge.Caller, owner string) (repos []forge.Listed, err error) {
	var all []*gitlab.Project
	err = c.Call(ctx, forge.Path{Owner: owner}, func(l *forge.Link) error {
		client := newClient(ctx, l)
		all, err = pages(func(page gitlab.ListOptions) ([]*gitlab.Project, *gitlab.Response, error) {
			options := gitlab.ListGroupProjectsOptions{ListOptions: page, IncludeSubGroups: new(true), WithShared: new(false)}
			return client.Groups.ListGroupProjects(owner, &options)
		})
		if failed, ok := errors.AsType[*forge.Failure](err); ok && failed.Absent() && !strings.Contains(owner, "/") {
			all, err = pages(func(page gitlab.ListOptions) ([]*gitlab.Project, *gitlab.Response, error) {
				return client.Projects.ListUserProjects(owner, &gitlab.ListProjectsOptions{ListOptions: page})
			})
		}
		return forge.About(err, "the list of repositories")
	})
	for _, p := range all {
		name := pathOf(p)
		repos = append(repos, forge.Listed{
			Owner: name.Owner, Name: name.Name, Topics: p.Topics, Fork: p.ForkedFromProject != nil || p.Mirror,
			Archived: p.Archived || p.MarkedForDeletionOn != nil,
		})
	}
	return repos, err
}

// Language implements forge.Linguist.
func (driver) Language(ctx context.Context, c forge.Caller, repo forge.Path) (most string, err error) {
	err = c.Call(ctx, repo, func(l *forge.Link) error {
		shares, reply, err := newClient(ctx, l).Projects.GetProjectLanguages(repo.String())
		if err != nil || shares == nil {
			return forge.About(check(reply, err), "the list of languages")
		}
		for _, language := range slices.Sorted(maps.Keys(*shares)) {
			if (*shares)[language] > (*shares)[most] {
				most = language
			}
		}
		return nil
	})
	return most, err
}

func (driver) Probe(ctx context.Context, c forge.Caller) (account string, err error) {
	err = c.Call(ctx, forge.Path{}, func(l *forge.Link) error {
		user, reply, err := newClient(ctx, l).Users.CurrentUser()
		if err == nil {
			account = user.Username
		}
		return check(reply, err)
	})
	return account, err
}
