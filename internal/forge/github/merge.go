package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/go-github/v66/github"

	"example.com/mm/internal/forge"
)

// methodsQuery asks for the branch's protection twice, since only an administrator may read branchProtectionRule.
const methodsQuery = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    viewerDefaultMergeMethod mergeCommitAllowed squashMergeAllowed rebaseMergeAllowed
    pullRequest(number: $number) {
      baseRef { refUpdateRule { requiresLinearHistory } branchProtectionRule { requiresLinearHistory } }
    }
  }
}`

type methodsReply struct {
	ViewerDefaultMergeMethod                                   string
	MergeCommitAllowed, SquashMergeAllowed, RebaseMergeAllowed bool
	PullRequest                                                struct {
		BaseRef struct {
			RefUpdateRule, BranchProtectionRule struct{ RequiresLinearHistory bool }
		}
	}
}

// rule is one rule of a ruleset.
type rule struct {
	Type       string
	Parameters struct {
		Methods []string `json:"allowed_merge_methods"`
	}
}

func (r rule) forbids(method string) bool {
	methods := r.Parameters.Methods
	return r.Type == "required_linear_history" && method == "merge" || len(methods) > 0 && !slices.Contains(methods, method)
}

func (g *remote) Merge(ctx context.Context, look forge.Look) (string, error) {
	method, err := g.mergeMethod(ctx, look)
	if err != nil {
		return "", err
	}
	options := &github.PullRequestOptions{SHA: look.HeadCommit, MergeMethod: method}
	result, reply, err := g.client.PullRequests.Merge(ctx, g.Owner, g.Name, look.Number, "", options)
	return result.GetSHA(), check(reply, err)
}

// mergeMethod heeds the base branch's rules too, which GitHub would let an administrator break.
func (g *remote) mergeMethod(ctx context.Context, look forge.Look) (string, error) {
	repo, _, err := queryPull[methodsReply](ctx, g, methodsQuery, look.Number, "baseRef")
	if err != nil {
		return "", err
	}
	rules, err := pages(func(page github.ListOptions) (rules []rule, reply *github.Response, err error) {
		path := fmt.Sprintf("repos/%s/rules/branches/%s?per_page=%d&page=%d", g.Path, url.PathEscape(look.Base), page.PerPage, page.Page)
		reply, err = send(ctx, g.client, http.MethodGet, path, nil, &rules)
		return rules, reply, err
	})
	// A plan or a server without rulesets refuses the question.
	if err != nil && forge.Refusal(err) == nil {
		return "", err
	}
	base := repo.PullRequest.BaseRef
	linear := base.RefUpdateRule.RequiresLinearHistory || base.BranchProtectionRule.RequiresLinearHistory
	methods := []forge.MergeMethod{
		{Name: "squash", Allowed: repo.SquashMergeAllowed},
		{Name: "merge", Allowed: repo.MergeCommitAllowed && !linear},
		{Name: "rebase", Allowed: repo.RebaseMergeAllowed, Replays: true},
	}
	methods = slices.DeleteFunc(methods, func(m forge.MergeMethod) bool {
		return slices.ContainsFunc(rules, func(r rule) bool { return r.forbids(m.Name) })
	})
	return forge.ChooseMethod(strings.ToLower(repo.ViewerDefaultMergeMethod), methods, func() (bool, error) {
		commits, err := pages(func(page github.ListOptions) ([]*github.RepositoryCommit, *github.Response, error) {
			return g.client.PullRequests.ListCommits(ctx, g.Owner, g.Name, look.Number, &page)
		})
		return slices.ContainsFunc(commits, func(c *github.RepositoryCommit) bool { return len(c.Parents) > 1 }), err
	})
}
