// Package forgetest has what the test servers of all forges have in common, so that one test can run on each.
package forgetest

import (
	"bytes"
	"net/http"
	"testing"

	"example.com/mm/internal/testing/testkit"
)

// Forge is a test server.
type Forge interface {
	// Env returns the settings that point mm at it.
	Env() []string
	// Requests returns the method and path of each API request that mm has made.
	Requests() []string
	// Host creates a private repository whose branch main has the files.
	Host(t testing.TB, name string, files testkit.Files) Repo
}

// Repo is a repository on a Forge.
type Repo struct {
	// URL is the address that mm is given, and Git one that the test's own git can use.
	URL, Git string
	// DraftMark is what a person puts before a title to hold a pull request back.
	DraftMark string
	// Person returns a user who administers it, and is not the owner of mm's token.
	Person func(name string) Person
	// Pulls returns its pull requests in any state, oldest first.
	Pulls func() []Pull
	// Hook has its events sent to one more address.
	Hook func(url, secret string)
}

// Pull is a pull request as a person sees it. Head is its branch.
type Pull struct {
	Number                 int
	URL, Head, Title, Body string
	Draft, Open, Merged    bool
}

// Person is a user at work in one repository. What the forge refuses fails the test.
// A number is a pull request's, but for those of OpenIssue and Label.
type Person interface {
	OpenIssue(title, body string) (number int)
	Label(number int, names ...string)

	Approve(number int)
	RequestChanges(number int, body string)
	// Dismiss dismisses every review that stands.
	Dismiss(number int)
	// Text returns the title as it is stored, with any prefix.
	Text(number int) (title, body string, draft bool)
	Edit(number int, title, body string)
	// SetDraft presses the site's button, which may put the DraftMark before the title or takes it off.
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

// Deliver sends an event to a webhook. A refusal fails the test.
func Deliver(t testing.TB, url string, header http.Header, payload []byte) {
	t.Helper()
	request, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(payload))
	testkit.Must(t, err)
	request.Header = header
	reply, err := http.DefaultClient.Do(request)
	testkit.Must(t, err)
	if reply.Body.Close(); reply.StatusCode >= http.StatusBadRequest {
		t.Errorf("%s answered a delivery with %s", url, reply.Status)
	}
}
