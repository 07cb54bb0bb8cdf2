package giteatest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"code.gitea.io/sdk/gitea"

	"example.com/mm/internal/forge/forgetest"
	"example.com/mm/internal/testing/testkit"
)

var _ forgetest.Person = Person{}

// Person returns a user who administers the repository. Gitea takes no verdict from a pull request's
// own author, so a reviewer must not be the Server's User.
func (r *Repo) Person(t testing.TB, name string) Person {
	t.Helper()
	s := r.server
	p := s.Person(t, name, s.User, r.Name)
	if name != s.User {
		s.Person(t, s.User, s.User, r.Name).Invite(name, gitea.AccessModeAdmin)
	}
	return p
}

func (p Person) must(_ any, _ *gitea.Response, err error) {
	p.t.Helper()
	testkit.Must(p.t, err)
}

// Approve implements forgetest.Person.
func (p Person) Approve(number int) { p.judge(number, gitea.ReviewStateApproved, "") }

// RequestChanges implements forgetest.Person.
func (p Person) RequestChanges(number int, body string) {
	p.judge(number, gitea.ReviewStateRequestChanges, body)
}

// judge names the commit, since Gitea's own idea of the head lags behind a push.
func (p Person) judge(number int, state gitea.ReviewStateType, body string) {
	options := gitea.CreatePullReviewOptions{State: state, Body: body, CommitID: p.pull(number).Head.Sha}
	p.must(p.Client.CreatePullReview(p.owner, p.repo, int64(number), options))
}

// Dismiss implements forgetest.Person.
func (p Person) Dismiss(number int) {
	reviews, _, err := p.Client.ListPullReviews(p.owner, p.repo, int64(number), gitea.ListPullReviewsOptions{})
	testkit.Must(p.t, err)
	for _, r := range reviews {
		if !r.Dismissed && (r.State == gitea.ReviewStateApproved || r.State == gitea.ReviewStateRequestChanges) {
			_, err := p.Client.DismissPullReview(p.owner, p.repo, int64(number), r.ID, gitea.DismissPullReviewOptions{})
			testkit.Must(p.t, err)
		}
	}
}

func (p Person) pull(number int) *gitea.PullRequest {
	pull, _, err := p.Client.GetPullRequest(p.owner, p.repo, int64(number))
	testkit.Must(p.t, err)
	return pull
}

// Text implements forgetest.Person.
func (p Person) Text(number int) (title, body string, draft bool) {
	pull := p.pull(number)
	return pull.Title, pull.Body, pull.Draft
}

func (p Person) change(number int, options gitea.EditPullRequestOption) {
	p.must(p.Client.EditPullRequest(p.owner, p.repo, int64(number), options))
}

// Edit implements forgetest.Person.
func (p Person) Edit(number int, title, body string) {
	p.change(number, gitea.EditPullRequestOption{Title: title, Body: &body})
}

// SetDraft implements forgetest.Person.
func (p Person) SetDraft(number int, draft bool) {
	title := strings.TrimPrefix(p.pull(number).Title, "WIP: ")
	if draft {
		title = "WIP: " + title
	}
	p.change(number, gitea.EditPullRequestOption{Title: title})
}

// UpdateBranch implements forgetest.Person.
func (p Person) UpdateBranch(number int) {
	before := p.pull(number).Head.Sha
	_, err := p.Client.UpdatePullRequest(p.owner, p.repo, int64(number))
	if testkit.Must(p.t, err); p.pull(number).Head.Sha == before {
		p.t.Fatalf("the branch of pull request %d was not updated", number)
	}
}

// Close implements forgetest.Person.
func (p Person) Close(number int) {
	p.change(number, gitea.EditPullRequestOption{State: new(gitea.StateClosed)})
}

// Reopen implements forgetest.Person.
func (p Person) Reopen(number int) {
	p.change(number, gitea.EditPullRequestOption{State: new(gitea.StateOpen)})
}

// Commit implements forgetest.Person.
func (p Person) Commit(branch string, files testkit.Files) string {
	address := strings.Replace(p.server.URL, "://", "://x:"+p.Token+"@", 1) + "/" + p.owner + "/" + p.repo + ".git"
	return forgetest.Commit(p.t, address, branch, files)
}

// SetStatus implements forgetest.Person.
func (p Person) SetStatus(commit, name, state, description string) {
	status := gitea.CreateStatusOption{Context: name, State: gitea.StatusState(state), Description: description}
	p.must(p.Client.CreateStatus(p.owner, p.repo, commit, status))
}

// RequireApproval implements forgetest.Person.
func (p Person) RequireApproval() {
	rule := gitea.CreateBranchProtectionOption{RuleName: "main", EnablePush: true, RequiredApprovals: 1}
	p.must(p.Client.CreateBranchProtection(p.owner, p.repo, rule))
}

// AllowMerges implements forgetest.Person.
func (p Person) AllowMerges(methods ...string) {
	has := func(method string) *bool { return new(slices.Contains(methods, method)) }
	p.must(p.Client.EditRepo(p.owner, p.repo, gitea.EditRepoOption{
		HasPullRequests: new(true), DefaultMergeStyle: new(gitea.MergeStyle(methods[0])),
		AllowMerge: has("merge"), AllowSquash: has("squash"), AllowRebase: has("rebase"),
		AllowRebaseMerge: new(false), AllowFastForwardOnlyMerge: has("fast-forward-only"),
	}))
}

// DependOn makes an issue or a pull request wait for another of the repository. The SDK cannot name the repository.
func (p Person) DependOn(number, other int) {
	send(p.t, http.MethodPost, fmt.Sprintf("%s/api/v1/repos/%s/%s/issues/%d/dependencies", p.server.direct, p.owner, p.repo, number),
		http.Header{"Authorization": {"token " + p.Token}, "Content-Type": {"application/json"}},
		fmt.Appendf(nil, `{"owner": %q, "repo": %q, "index": %d}`, p.owner, p.repo, other))
}
