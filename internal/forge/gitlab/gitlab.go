package gitlab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"example.com/mm/internal/forge"
)

// driver implements forge.Driver.
type driver struct{}

func (driver) FileURL(repoURL *url.URL, commit, path string) string {
	return repoURL.JoinPath("-", "blob", commit, path).String()
}

// bearer sends a token in the header that suits every kind of token, and that forge.NewFailure keeps out of messages.
type bearer string

func (bearer) Init(context.Context, *gitlab.Client) error { return nil }

func (b bearer) Header(context.Context) (key, value string, _ error) {
	return "Authorization", "Bearer " + string(b), nil
}

// unlimited stands in for the client's own limiter: the waiting is the Link's.
type unlimited struct{}

func (unlimited) Wait(context.Context) error { return nil }

func newClient(ctx context.Context, l *forge.Link) *gitlab.Client {
	// The address has been parsed, and no other option can fail.
	client, _ := gitlab.NewAuthSourceClient(bearer(l.Token), gitlab.WithBaseURL(l.Server.API.String()), gitlab.WithHTTPClient(l.Client()),
		gitlab.WithoutRetries(), gitlab.WithCustomLimiter(unlimited{}), gitlab.WithRequestOptions(gitlab.WithContext(ctx)))
	return client
}

func (driver) At(ctx context.Context, l *forge.Link, name forge.Path) forge.Remote {
	return &remote{name: name, link: l, client: newClient(ctx, l)}
}

// remote implements forge.Remote. Its client already holds the context of the operation.
type remote struct {
	name    forge.Path
	link    *forge.Link
	client  *gitlab.Client
	project *gitlab.Project
	loaded  time.Time // by the server's clock
	// failed are the pipelines that FailedJobs has been through, and jobs those of their jobs that it has named.
	failed, jobs []int64
}

// id is how the API's routes name the project.
func (g *remote) id() string { return g.name.String() }

func pathOf(project *gitlab.Project) forge.Path {
	return forge.Path{Owner: path.Dir(project.PathWithNamespace), Name: path.Base(project.PathWithNamespace)}
}

func (g *remote) Load(context.Context) error {
	project, reply, err := g.client.Projects.GetProject(g.id(), nil)
	if err != nil {
		return failure(reply, err)
	}
	g.project, g.name, g.loaded = project, pathOf(project), forge.ServerTime(reply.Header)
	return nil
}

func (g *remote) Check(context.Context) error {
	switch {
	case g.project.Archived:
		return forge.ErrArchived(g.name)
	case g.project.MergeRequestsAccessLevel == gitlab.DisabledAccessControl:
		return forge.ErrNoPulls(g.name)
	}
	token, reply, err := g.client.PersonalAccessTokens.GetSinglePersonalAccessToken()
	if err != nil {
		if failed := failure(reply, err); failed.Status < 400 || failed.Status >= 500 || failed.Limited() {
			return failed
		}
		return nil // an OAuth token cannot describe itself
	}
	if !slices.Contains(token.Scopes, "api") && !slices.Contains(token.Scopes, "granular") {
		return fmt.Errorf("%s may not write to %s: give it the scope api", tokenVar, g.name)
	}
	// One who is no member may be an administrator. The dry run of the push tells.
	member, err := g.member(token.UserID)
	if member != nil && !writes(member) {
		return fmt.Errorf("the owner of %s may read %s but not write to it: give it the Developer role, or work on a fork", tokenVar, g.name)
	}
	return err
}

// member returns a user's membership, direct or through a group, or nil.
func (g *remote) member(user int64) (*gitlab.ProjectMember, error) {
	member, reply, err := g.client.ProjectMembers.GetInheritedProjectMember(g.id(), user)
	if err != nil && !failure(reply, err).Absent() {
		return nil, failure(reply, err)
	}
	return member, nil
}

func writes(member *gitlab.ProjectMember) bool {
	return member != nil && member.State == "active" && member.AccessLevel >= gitlab.DeveloperPermissions
}

// userID returns 0 if there is no such user.
func (g *remote) userID(login string) (int64, error) {
	users, reply, err := g.client.Users.ListUsers(&gitlab.ListUsersOptions{Username: &login})
	if len(users) != 1 {
		return 0, check(reply, err)
	}
	return users[0].ID, nil
}

func (g *remote) MayWrite(_ context.Context, login string) (bool, error) {
	id, err := g.userID(login)
	if id == 0 {
		return false, err
	}
	member, err := g.member(id)
	return writes(member), err
}

// pages reads every page of a list.
func pages[T any](list func(gitlab.ListOptions) ([]T, *gitlab.Response, error)) (all []T, err error) {
	for page := int64(1); page != 0; {
		items, reply, err := list(gitlab.ListOptions{Page: page, PerPage: 100})
		if err != nil {
			return nil, failure(reply, err)
		}
		all, page = append(all, items...), reply.NextPage
	}
	return all, nil
}

func timeOf(t *time.Time) time.Time { return cmp.Or(t, new(time.Time)).UTC() }

// check is failure for a call that may have worked.
func check(reply *gitlab.Response, err error) error {
	if err == nil {
		return nil
	}
	return failure(reply, err)
}

func failure(reply *gitlab.Response, err error) *forge.Failure {
	if reply == nil {
		return forge.NewFailure(nil, err.Error(), err)
	}
	cause := err
	if query, ok := errors.AsType[*gitlab.GraphQLResponseError](err); ok {
		cause = query.Err
	}
	refusal, ok := errors.AsType[*gitlab.ErrorResponse](cause)
	if !ok {
		return forge.NewFailure(reply.Response, err.Error(), err)
	}
	// A message may also be a list or a table, which the client has put into words.
	var said struct {
		Message     string
		Description string `json:"error_description"`
	}
	_ = json.Unmarshal(refusal.Body, &said)
	message := cmp.Or(said.Message, said.Description, refusal.Message)
	if !json.Valid(refusal.Body) {
		message = "" // the status says as much
	}
	return forge.NewFailure(reply.Response, strings.TrimPrefix(message, fmt.Sprint(reply.StatusCode, " ")), err)
}
