package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"example.com/mm/internal/forge/forgetest"
	"example.com/mm/internal/text/phrase"
)

// Rules protect every branch that a pull request is for. As on GitHub, the merge of an administrator passes them unasked.
type Rules struct {
	// Approval asks for one, UpToDate for a branch that has the base's tip, and Check for a status of that name to pass.
	Approval, UpToDate bool
	Check              string
	// Linear forbids merge commits, and Queue any merge but a merge queue's.
	Linear, Queue bool
	// Methods, if set, are the ways of merging that a ruleset allows.
	Methods []string
}

// Protect replaces the repository's rules.
func (r *Repo) Protect(rules Rules) {
	defer r.lock()()
	r.rules = rules
}

// allowed returns the ways of merging in the repository's settings, the default first.
func (r *Repo) allowed() []string {
	if r.methods == nil {
		return []string{"merge", "squash", "rebase"}
	}
	return r.methods
}

// headOf is the branch's tip, until a merge fixes it.
func (r *Repo) headOf(p Pull) string {
	if p.mergedHead != "" {
		return p.mergedHead
	}
	return r.Tip(p.Head)
}

// verdicts returns each reviewer's latest, if it stands, and counts the submitted reviews.
func (r *Repo) verdicts(p Pull) (standing []string, submitted int) {
	latest := map[any]string{}
	for _, review := range r.reviews(p) {
		state := review["state"].(string)
		if state != "PENDING" {
			submitted++
		}
		if state != "PENDING" && state != "COMMENTED" {
			latest[review["user"].(object)["login"]] = state
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Values(latest)), func(state string) bool { return state == "DISMISSED" }), submitted
}

// decision is nil unless a rule asks for reviews.
func (r *Repo) decision(p Pull) any {
	switch standing, _ := r.verdicts(p); {
	case !r.rules.Approval:
		return nil
	case len(standing) == 0:
		return "REVIEW_REQUIRED"
	default:
		return slices.Max(standing) // a request for changes wins
	}
}

// mergeState returns a MergeStateStatus.
func (r *Repo) mergeState(p Pull, base, head string) string {
	passed := func(ci result) bool { return ci.commit == head && ci.name == r.rules.Check && ci.state == "success" }
	switch {
	case r.MergedTree(base, head) == "":
		return "DIRTY"
	case r.rules.Approval && r.decision(p) != "APPROVED", r.rules.Check != "" && !slices.ContainsFunc(r.results, passed):
		return "BLOCKED"
	case r.rules.UpToDate:
		if _, err := r.Git("merge-base", "--is-ancestor", base, head); err != nil {
			return "BEHIND"
		}
	}
	return "CLEAN"
}

// breaksRule reports whether only an administrator could merge in that way.
func (r *Repo) breaksRule(state, method string) bool {
	return state != "CLEAN" || r.rules.Queue || r.rules.Linear && method == "merge" ||
		r.rules.Methods != nil && !slices.Contains(r.rules.Methods, method)
}

func mergePull(c call) (int, any) {
	var asked struct {
		SHA    string
		Method string `json:"merge_method"`
	}
	r, p := c.repo, c.repo.pull(c.issue.Number)
	if p == nil || json.Unmarshal(c.body, &asked) != nil {
		return problem(http.StatusNotFound, "Not Found")
	}
	base, head, method := r.Tip(p.Base), r.headOf(*p), cmp.Or(asked.Method, "merge")
	switch state := r.mergeState(*p, base, head); {
	case c.server.options.ReadOnly || c.server.options.Archived:
		return problem(http.StatusForbidden, "Resource not accessible by personal access token")
	case p.Closed || state == "DIRTY":
		return problem(http.StatusMethodNotAllowed, "Pull Request is not mergeable")
	case p.Draft:
		return problem(http.StatusMethodNotAllowed, "Pull Request is still a draft")
	case cmp.Or(asked.SHA, head) != head:
		return problem(http.StatusConflict, "Head branch was modified. Review and try the merge again.")
	case !slices.Contains(r.allowed(), method):
		return problem(http.StatusMethodNotAllowed, "This way of merging is not allowed on this repository.")
	case r.breaksRule(state, method) && r.roles[account(c.Request)] != "admin":
		return problem(http.StatusMethodNotAllowed, "Repository rule violations found")
	}
	commit, err := r.land(*p, method, base, head)
	if err != nil {
		return problem(http.StatusMethodNotAllowed, "Base branch was modified. Review and try the merge again.")
	}
	p.Closed, p.Merged, p.MergeCommit, p.mergedHead = true, true, commit, head
	c.issue.touch()
	return http.StatusOK, object{"sha": commit, "merged": true, "message": "Pull Request successfully merged"}
}

// land moves the base branch. A rebase gives one commit, as a squash does, under the subject of the branch's last.
func (r *Repo) land(p Pull, method, base, head string) (string, error) {
	message := fmt.Sprintf("%s (#%d)", p.Title, p.Number)
	switch method {
	case "merge":
		message = fmt.Sprintf("Merge pull request #%d from %s/%s", p.Number, r.owner, p.Head)
	case "rebase":
		subject, _ := r.Git("log", "-1", "--format=%s", head) // without one, git refuses the commit
		message = string(subject)
	}
	return r.Land(forgetest.Landing{
		Branch: p.Base, Base: base, Head: head, Message: message, Squash: method != "merge", Ref: fmt.Sprintf("refs/pull/%d/head", p.Number),
	})
}

func listCommits(repo *Repo, p *Pull, _ change) (int, any) {
	out, _ := repo.Git("rev-list", "--reverse", "--parents", repo.Tip(p.Base)+".."+repo.headOf(*p)) // a branch that is gone has none
	commits := []object{}
	for line := range strings.Lines(string(out)) {
		ids := strings.Fields(line)
		parents := phrase.Each(ids[1:], func(id string) object { return object{"sha": id} })
		commits = append(commits, object{"sha": ids[0], "parents": parents})
	}
	return http.StatusOK, commits
}

func listRules(c call) (int, any) {
	rules := []object{}
	if methods := c.repo.rules.Methods; methods != nil {
		rules = append(rules, object{"type": "pull_request", "parameters": object{
			"allowed_merge_methods": methods, "required_approving_review_count": 0, "dismiss_stale_reviews_on_push": false,
			"require_code_owner_review": false, "require_last_push_approval": false, "required_review_thread_resolution": false,
		}})
	}
	return http.StatusOK, rules
}
