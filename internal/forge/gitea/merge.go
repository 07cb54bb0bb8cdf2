package gitea

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"code.gitea.io/sdk/gitea"

	"example.com/mm/internal/forge"
)

// Merge leaves the rules to Gitea, which holds an administrator to them unless it is asked to force the merge.
func (g *remote) Merge(ctx context.Context, look forge.Look) (string, error) {
	path := fmt.Sprintf("/pulls/%d", look.Number)
	method, err := forge.ChooseMethod(string(g.repo.DefaultMergeStyle), []forge.MergeMethod{
		{Name: "squash", Allowed: g.repo.AllowSquash},
		{Name: "merge", Allowed: g.repo.AllowMerge},
		{Name: "fast-forward-only", Allowed: g.repo.AllowFastForwardOnlyMerge && g.mergeBase == look.BaseCommit},
		{Name: "rebase", Allowed: g.repo.AllowRebase, Replays: true},
		{Name: "rebase-merge", Allowed: g.repo.AllowRebaseMerge, Replays: true},
	}, func() (bool, error) {
		commits, err := listAll(func(page gitea.ListOptions) ([]*gitea.Commit, *gitea.Response, error) {
			options := gitea.ListPullRequestCommitsOptions{ListOptions: page}
			return g.client.ListPullRequestCommits(g.Owner, g.Name, int64(look.Number), options)
		})
		return slices.ContainsFunc(commits, func(c *gitea.Commit) bool { return len(c.Parents) > 1 }), err
	})
	if err != nil {
		return "", err
	}
	options, err := json.Marshal(gitea.MergePullRequestOption{Style: gitea.MergeStyle(method), HeadCommitId: look.HeadCommit})
	if err != nil {
		return "", err
	}
	reply, err := g.send(ctx, http.MethodPost, path+"/merge", options) // the SDK drops the cause of a refusal
	if err != nil {
		return "", g.whyNotMerged(ctx, look, err)
	}
	reply.Body.Close()
	merged, _, err := fetchJSON[struct {
		Commit string `json:"merge_commit_sha"`
	}](ctx, g, path)
	return merged.Commit, err
}

// whyNotMerged puts words to the refusals for which Gitea has none.
func (g *remote) whyNotMerged(ctx context.Context, look forge.Look, err error) error {
	failed, ok := errors.AsType[*forge.Failure](err)
	switch {
	case !ok:
	case failed.Status == http.StatusConflict && !failed.Says(" "): // in place of a message, it sends git's output
		failed.Explanation = "it conflicts with " + look.Base
	case failed.Status == http.StatusInternalServerError:
		// An open dependency is answered as a fault of the server. If they cannot be listed, that answer stands.
		needs, _ := fetchAll[gitea.Issue](ctx, g, fmt.Sprintf("/issues/%d/dependencies", look.Number))
		if slices.ContainsFunc(needs, func(issue gitea.Issue) bool { return issue.State == gitea.StateOpen }) {
			return forge.MergeRefused("it depends on an issue or a pull request that is still open")
		}
	}
	return err
}
