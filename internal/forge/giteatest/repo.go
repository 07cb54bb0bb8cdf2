package giteatest

import (
	"net/url"
	"testing"
	"time"

	"code.gitea.io/sdk/gitea"

	"example.com/mm/internal/testing/testkit"
)

// Repo is a repository of the Server's User.
type Repo struct {
	Name string
	// URL is the address to clone. AuthURL is the same with the token in it,
	// for the test's own git.
	URL, AuthURL string
	// Dir is a checkout of main, from which the files were pushed.
	Dir string

	server *Server
}

// PublicRepo creates a repository whose branch main has the files.
func (s *Server) PublicRepo(t testing.TB, name string, files testkit.Files) *Repo {
	t.Helper()
	return s.newRepo(t, name, false, files)
}

// PrivateRepo is PublicRepo for a repository that needs the token.
func (s *Server) PrivateRepo(t testing.TB, name string, files testkit.Files) *Repo {
	t.Helper()
	return s.newRepo(t, name, true, files)
}

func (s *Server) newRepo(t testing.TB, name string, private bool, files testkit.Files) *Repo {
	t.Helper()
	made, _, err := s.Client.CreateRepo(gitea.CreateRepoOption{Name: name, Private: private, DefaultBranch: "main"})
	testkit.Must(t, err)
	address, err := url.Parse(made.CloneURL)
	testkit.Must(t, err)
	address.User = url.UserPassword(s.User, s.Token)
	r := &Repo{Name: name, URL: made.CloneURL, AuthURL: address.String(), Dir: testkit.Repo(t, files), server: s}
	testkit.Git(t, r.Dir, "push", "--quiet", r.AuthURL, "main")
	Eventually(t, "Gitea to notice the first push", func() bool {
		repo, _, err := s.Client.GetRepo(s.User, name)
		return err == nil && !repo.Empty
	})
	return r
}

// Branch pushes a branch that adds the files to main, and returns its commit.
func (r *Repo) Branch(t testing.TB, name, message string, files testkit.Files) string {
	t.Helper()
	testkit.Git(t, r.Dir, "checkout", "--quiet", "-B", name, "main")
	testkit.Write(t, r.Dir, files)
	testkit.Git(t, r.Dir, "add", "--all")
	testkit.Git(t, r.Dir, "commit", "--quiet", "--message="+message)
	testkit.Git(t, r.Dir, "push", "--quiet", r.AuthURL, name)
	testkit.Git(t, r.Dir, "checkout", "--quiet", "main")
	return testkit.Git(t, r.Dir, "rev-parse", name)
}

// Pulls returns the pull requests in any state, oldest first.
func (r *Repo) Pulls(t testing.TB) []*gitea.PullRequest {
	t.Helper()
	var all []*gitea.PullRequest
	for page := 1; page != 0; {
		pulls, reply, err := r.server.Client.ListRepoPullRequests(r.server.User, r.Name,
			gitea.ListPullRequestsOptions{State: gitea.StateAll, Sort: "oldest", ListOptions: gitea.ListOptions{Page: page}})
		testkit.Must(t, err)
		all, page = append(all, pulls...), reply.NextPage
	}
	return all
}

// Merge merges a pull request once Gitea has checked it.
func (r *Repo) Merge(t testing.TB, number int64, how gitea.MergePullRequestOption) {
	t.Helper()
	Eventually(t, "the merge", func() bool {
		merged, _, _ := r.server.Client.MergePullRequest(r.server.User, r.Name, number, how)
		return merged
	})
}

// Eventually polls for something that Gitea does in the background.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
