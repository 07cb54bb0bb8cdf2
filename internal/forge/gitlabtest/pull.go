package gitlabtest

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"example.com/mm/internal/forge/forgetest"
	"example.com/mm/internal/text/phrase"
)

// pull is what a merge request has beyond an issue.
type pull struct {
	base, head             string
	baseCommit, headCommit string
	// checked is unset whenever either commit moves, until the REST API is asked for the merge request.
	checked   bool
	squash    bool
	landed    string
	reviewers []string
	reviews   map[string]string // the reviewState of each who has one
}

var (
	draftPrefix = regexp.MustCompile(`(?i)^(\[draft\]|\(draft\)|draft:)`)
	draftCommit = regexp.MustCompile(`(?m)^(?i:\[draft\]|\(draft\)|draft:)|(fixup|squash)!\s`)
)

func (t *thread) draft() bool { return draftPrefix.MatchString(t.title) }

// refresh does what GitLab does after a push.
func (t *thread) refresh() {
	if t.pull == nil || t.state != "opened" {
		return
	}
	base, head := t.repo.Tip(t.base), cmp.Or(t.repo.Tip(t.head), t.headCommit)
	if head != t.headCommit && t.headCommit != "" {
		t.say(t.author, gitlab.Note{System: true, Body: "added commits"})
		subjects, _ := t.repo.Git("log", "--format=%s", head, "--not", t.headCommit, base) // with none, it stays as it is
		if draftCommit.Match(subjects) {
			t.act(t.author, "draft", "")
		}
	}
	t.checked = t.checked && base == t.baseCommit && head == t.headCommit
	t.baseCommit, t.headCommit = base, head
}

// review makes a reviewer of the user, as GitLab does.
func (t *thread) review(user, state string) {
	if t.reviews[user] = state; !slices.Contains(t.reviewers, user) {
		t.reviewers = append(t.reviewers, user)
	}
	t.touch()
}

func (t *thread) approvers() []string {
	return slices.DeleteFunc(slices.Clone(t.reviewers), func(user string) bool { return t.reviews[user] != "APPROVED" })
}

func (t *thread) conflicts() bool {
	return t.checked && t.state == "opened" && t.repo.MergedTree(t.baseCommit, t.headCommit) == ""
}

// status is the detailed merge status. As on the free plan, a request for changes is no obstacle.
func (t *thread) status() string {
	switch {
	case !t.checked:
		return "unchecked"
	case t.state != "opened":
		return "not_open"
	case t.draft():
		return "draft_status"
	case t.conflicts():
		return "conflict"
	case t.repo.needsApproval && len(t.approvers()) == 0:
		return "not_approved"
	case t.repo.project.OnlyAllowMergeIfPipelineSucceeds && t.headPipeline().status() != "success":
		return "ci_must_pass"
	}
	return "mergeable"
}

// merge reports whether it could.
func (t *thread) merge() bool {
	if t.checked = true; t.status() != "mergeable" {
		return false
	}
	commit, err := t.repo.Land(forgetest.Landing{
		Branch: t.base, Base: t.baseCommit, Head: t.headCommit, Squash: t.squash,
		Message: fmt.Sprintf("Merge branch '%s' into '%s'", t.head, t.base), Ref: fmt.Sprintf("refs/merge-requests/%d/head", t.number),
	})
	if err == nil {
		t.state, t.landed, t.updated = "merged", commit, now()
	}
	return err == nil
}

func (t *thread) basic() gitlab.BasicMergeRequest {
	s, project := t.repo.server, t.repo.project.ID
	mr := gitlab.BasicMergeRequest{
		IID: int64(t.number), WebURL: t.url(), Title: t.title, Description: t.body, State: t.state, Draft: t.draft(), UpdatedAt: &t.updated,
		Author: s.user(t.author), Reviewers: phrase.Each(t.reviewers, s.user), Labels: t.labels, UserNotesCount: int64(len(t.said())),
		ProjectID: project, SourceProjectID: project, TargetProjectID: project, TargetBranch: t.base, SourceBranch: t.head, SHA: t.headCommit,
		Squash: t.squash, MergeCommitSHA: t.landed,
	}
	if t.squash { // as where the project merges by fast-forward
		mr.MergeCommitSHA, mr.SquashCommitSHA = "", t.landed
	}
	return mr
}

func (t *thread) whole() gitlab.MergeRequest {
	mr := gitlab.MergeRequest{BasicMergeRequest: t.basic()}
	if p := t.headPipeline(); p != nil {
		mr.HeadPipeline = &gitlab.Pipeline{ID: p.id, ProjectID: t.repo.project.ID, Status: p.status(), SHA: p.Commit}
	}
	return mr
}

func listPulls(c call, _ gitlab.ListProjectMergeRequestsOptions) (int, any) {
	return onePage(c, matching(c, c.repo.pulls, (*thread).basic))
}

func listPullsOfCommit(c call, _ none) (int, any) {
	other := func(mr gitlab.BasicMergeRequest) bool { return mr.SHA != c.PathValue("commit") }
	return onePage(c, slices.DeleteFunc(matching(c, c.repo.pulls, (*thread).basic), other))
}

func getPull(c call, _ gitlab.GetMergeRequestsOptions) (int, any) {
	c.thread.checked = true
	return http.StatusOK, c.thread.whole()
}

func openPull(c call, o gitlab.CreateMergeRequestOptions) (int, any) {
	p := &pull{base: *o.TargetBranch, head: *o.SourceBranch, squash: *cmp.Or(o.Squash, new(false)), reviews: map[string]string{}}
	twin := slices.IndexFunc(c.repo.pulls, func(t *thread) bool { return t.state == "opened" && t.base == p.base && t.head == p.head })
	switch {
	case c.repo.roles[Login] < gitlab.DeveloperPermissions:
		return refuse(http.StatusForbidden)
	case c.repo.Tip(p.base) == "" || c.repo.Tip(p.head) == "":
		return http.StatusBadRequest, problem{map[string][]string{"source_branch": {"does not exist"}}}
	case twin >= 0:
		message := fmt.Sprintf("Another open merge request already exists for this source branch: !%d", twin+1)
		return http.StatusConflict, problem{[]string{message}}
	}
	return http.StatusCreated, c.repo.open(Login, *o.Title, *cmp.Or(o.Description, new("")), p).whole()
}

func editPull(c call, o gitlab.UpdateMergeRequestOptions) (int, any) {
	t := c.thread
	if t.updated = now(); o.Title != nil {
		t.title = strings.TrimSpace(*o.Title)
	}
	if o.Description != nil {
		t.body = t.obey(Login, *o.Description)
	}
	if o.StateEvent != nil {
		t.act(Login, *o.StateEvent, "")
	}
	if o.AddLabels != nil {
		t.label(Login, strings.Split(strings.Join(*o.AddLabels, ","), ",")...)
	}
	if o.ReviewerIDs != nil { // one who may not see the project is dropped without a word
		named := phrase.Each(*o.ReviewerIDs, func(id int64) string { return c.users[id-1] })
		t.reviewers = slices.DeleteFunc(named, func(user string) bool { return c.repo.roles[user] == gitlab.NoPermissions })
	}
	return http.StatusOK, t.whole()
}

func mergePull(c call, o gitlab.AcceptMergeRequestOptions) (int, any) {
	switch {
	case c.repo.roles[Login] < gitlab.MaintainerPermissions: // main is protected
		return refuse(http.StatusUnauthorized)
	case o.SHA == nil:
		return http.StatusBadRequest, problem{"SHA must be provided when merging"}
	case *o.SHA != c.thread.headCommit:
		return http.StatusConflict, problem{"SHA does not match HEAD of source branch: " + c.thread.headCommit}
	case !c.thread.merge():
		return refuse(http.StatusMethodNotAllowed)
	}
	return http.StatusOK, c.thread.whole()
}
