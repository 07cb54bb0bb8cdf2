package gitlab

import (
	"context"
	"net/http"
	"slices"
	"strings"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/text/phrase"
)

// draftMark is one of the prefixes that make a draft. GitLab has no flag beside them.
const draftMark forge.DraftMark = "Draft: "

// stateOf counts one that is locked as open: GitLab is trying to merge it.
func stateOf(state string) string {
	return forge.StateOf(state == "opened" || state == "locked", state == "merged")
}

func toPull(mr *gitlab.BasicMergeRequest) forge.FoundPull {
	return forge.FoundPull{Labels: mr.Labels, Asked: logins(mr.Reviewers), PullState: forge.PullState{
		Number: int(mr.IID), URL: mr.WebURL, State: stateOf(mr.State), Draft: mr.Draft, Title: mr.Title, Body: restore(mr.Description),
		Base: mr.TargetBranch, Head: mr.SourceBranch, HeadCommit: mr.SHA, HeadRepo: mr.SourceProjectID,
	}}
}

func logins(users []*gitlab.BasicUser) []string {
	return phrase.Each(users, func(user *gitlab.BasicUser) string { return user.Username })
}

// basic takes what the client returns of a call about one merge request. After an error it is empty.
func basic(mr *gitlab.MergeRequest, reply *gitlab.Response, err error) (*gitlab.BasicMergeRequest, error) {
	if err != nil {
		return new(gitlab.BasicMergeRequest), failure(reply, err)
	}
	return &mr.BasicMergeRequest, nil
}

func (g *remote) get(number int) (*gitlab.BasicMergeRequest, error) {
	return basic(g.client.MergeRequests.GetMergeRequest(g.id(), int64(number), nil))
}

func (g *remote) update(number int, options gitlab.UpdateMergeRequestOptions) (forge.FoundPull, error) {
	mr, err := basic(g.client.MergeRequests.UpdateMergeRequest(g.id(), int64(number), &options))
	return toPull(mr), err
}

func (g *remote) list(options gitlab.ListProjectMergeRequestsOptions) ([]*gitlab.BasicMergeRequest, error) {
	return pages(func(page gitlab.ListOptions) ([]*gitlab.BasicMergeRequest, *gitlab.Response, error) {
		options.ListOptions, options.State = page, new("all")
		return g.client.MergeRequests.ListProjectMergeRequests(g.id(), &options)
	})
}

func (g *remote) Pulls(_ context.Context, _, head string) ([]forge.FoundPull, error) {
	all, err := g.list(gitlab.ListProjectMergeRequestsOptions{SourceBranch: &head})
	fromFork := func(mr *gitlab.BasicMergeRequest) bool { return mr.SourceProjectID != g.project.ID }
	return phrase.Each(slices.DeleteFunc(all, fromFork), toPull), err
}

func (g *remote) Pull(_ context.Context, number int) (forge.PullState, error) {
	mr, err := g.get(number)
	return toPull(mr).PullState, err
}

// CreatePull ticks the boxes that the project's own form would. It names the project as the target, which on a fork might be another.
func (g *remote) CreatePull(_ context.Context, p forge.Pull) (forge.FoundPull, error) {
	if p.Draft {
		p.Title = draftMark.Add(p.Title)
	}
	squash := g.project.SquashOption == gitlab.SquashOptionAlways || g.project.SquashOption == gitlab.SquashOptionDefaultOn
	mr, err := basic(g.client.MergeRequests.CreateMergeRequest(g.id(), &gitlab.CreateMergeRequestOptions{
		TargetProjectID: &g.project.ID, TargetBranch: &p.Base, SourceBranch: &p.Head, Title: &p.Title, Description: disarm(&p.Body),
		Squash: &squash, RemoveSourceBranch: &g.project.RemoveSourceBranchAfterMerge,
	}))
	return toPull(mr), err
}

func (g *remote) EditPull(_ context.Context, number int, title, body *string) (forge.PullState, error) {
	pull, err := g.update(number, gitlab.UpdateMergeRequestOptions{Title: title, Description: disarm(body)})
	if refused := forge.Refusal(err); refused != nil {
		refused.Overtaken = refused.Status == http.StatusConflict
	}
	return pull.PullState, err
}

func (g *remote) ClosePull(_ context.Context, number int) error {
	_, err := g.update(number, gitlab.UpdateMergeRequestOptions{StateEvent: new("close")})
	return err
}

// AddLabels makes the labels that the project lacks. It leaves out a name with a comma, of which GitLab would make two.
func (g *remote) AddLabels(_ context.Context, number int, names []string) ([]string, error) {
	labels := gitlab.LabelOptions(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.Contains(name, ",") }))
	if len(labels) == 0 {
		return nil, nil
	}
	pull, err := g.update(number, gitlab.UpdateMergeRequestOptions{AddLabels: &labels})
	return pull.Labels, err
}

// AddReviewers sends the whole list, with those first who are on it: a plan that takes only one keeps the first. A group cannot be asked.
func (g *remote) AddReviewers(_ context.Context, number int, names []string) ([]string, error) {
	mr, err := g.get(number)
	if err != nil {
		return nil, err
	}
	ids := phrase.Each(mr.Reviewers, func(user *gitlab.BasicUser) int64 { return user.ID })
	users, _ := g.name.SplitReviewers(forge.Without(names, logins(mr.Reviewers)))
	for _, login := range users {
		if id, err := g.userID(login); err != nil {
			return nil, err
		} else if id != 0 {
			ids = append(ids, id)
		}
	}
	if len(ids) == len(mr.Reviewers) {
		return logins(mr.Reviewers), nil
	}
	pull, err := g.update(number, gitlab.UpdateMergeRequestOptions{ReviewerIDs: &ids})
	return pull.Asked, err
}

func (g *remote) Reviewers(_ context.Context, number int) ([]string, error) {
	mr, err := g.get(number)
	return logins(mr.Reviewers), err
}
