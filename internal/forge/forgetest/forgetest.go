// Package forgetest has what the test servers of all forges have in common, so that one test can run on each.
package forgetest

import (
	"testing"

	"example.com/mm/internal/testing/testkit"
)

// Person is a user at work on the pull requests of one repository. What the forge refuses fails the test.
type Person interface {
	Approve(number int)
	RequestChanges(number int, body string)
	// Dismiss dismisses every review that stands.
	Dismiss(number int)
	// Text returns the title as it is stored, with any prefix.
	Text(number int) (title, body string, draft bool)
	Edit(number int, title, body string)
	// SetDraft presses the site's button, which on Gitea puts "WIP: " before the title or takes it off.
	SetDraft(number int, draft bool)
	// UpdateBranch merges the base into the pull request's branch.
	UpdateBranch(number int)
	Say(number int, body string)
	// Comments returns the texts of the comments, oldest first.
	Comments(number int) []string
	Close(number int)
	Reopen(number int)

	// Commit pushes files to a branch, which starts from main if it is new, and returns the commit.
	Commit(branch string, files testkit.Files) string
	// SetStatus reports a check of a commit as pending, success or failure, in place of the last report of that name.
	SetStatus(commit, name, state, description string)
	// RequireApproval protects main, so that a merge needs one approval. Pushes to it still work.
	RequireApproval()
	// AllowMerges allows only these of "merge", "squash" and "rebase". The first is the default.
	AllowMerges(methods ...string)
}

// Commit is Person.Commit for the repository that git finds at an address.
func Commit(t testing.TB, address, branch string, files testkit.Files) string {
	t.Helper()
	dir := t.TempDir()
	testkit.Git(t, dir, "clone", "--quiet", address, ".")
	if testkit.Git(t, dir, "for-each-ref", "refs/remotes/origin/"+branch) != "" {
		testkit.Git(t, dir, "checkout", "--quiet", "--detach", "origin/"+branch)
	}
	testkit.Write(t, dir, files)
	testkit.Git(t, dir, "add", "--all")
	testkit.Git(t, dir, "commit", "--quiet", "--message=Work by hand on "+branch)
	testkit.Git(t, dir, "push", "--quiet", "origin", "HEAD:refs/heads/"+branch)
	return testkit.Git(t, dir, "rev-parse", "HEAD")
}
