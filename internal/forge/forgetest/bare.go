package forgetest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/cgi"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"example.com/mm/internal/testing/testkit"
)

// Bare is the git repository behind one of a stand-in's. It is safe for concurrent use.
type Bare struct {
	Dir string

	git   string
	trees sync.Map // of merges, by their two commits
}

// NewBare creates a repository whose branch main has the files.
func NewBare(t testing.TB, files testkit.Files) *Bare {
	t.Helper()
	parent := t.TempDir()
	b := &Bare{Dir: filepath.Join(parent, "hosted.git"), git: testkit.Need(t, "git")}
	testkit.Git(t, parent, "clone", "--quiet", "--bare", testkit.Repo(t, files), b.Dir)
	return b
}

// Git runs git in it, as the forge.
func (b *Bare) Git(args ...string) ([]byte, error) {
	own := []string{"--git-dir=" + b.Dir, "-c", "user.name=Forge", "-c", "user.email=noreply@example.com"}
	return exec.Command(b.git, append(own, args...)...).Output()
}

// Tip returns "" if there is no such branch.
func (b *Bare) Tip(branch string) string {
	out, _ := b.Git("rev-parse", "--quiet", "--verify", "refs/heads/"+branch)
	return strings.TrimSpace(string(out))
}

// MergedTree returns "" for a conflict.
func (b *Bare) MergedTree(ours, theirs string) (tree string) {
	if known, ok := b.trees.Load(ours + theirs); ok {
		return known.(string)
	}
	if out, err := b.Git("merge-tree", "--write-tree", ours, theirs); err == nil {
		tree = strings.TrimSpace(string(out))
	}
	b.trees.Store(ours+theirs, tree)
	return tree
}

// Landing is the merge of the commit Head into a Branch that is at the commit Base.
type Landing struct {
	Branch, Base, Head, Message string
	// Squash leaves Head out of the history.
	Squash bool
	// Ref, if set, is left at Head.
	Ref string
}

// Land returns the commit that the branch got. It fails for a conflict, and if the branch has moved.
func (b *Bare) Land(l Landing) (string, error) {
	args := []string{"commit-tree", b.MergedTree(l.Base, l.Head), "-m", l.Message, "-p", l.Base}
	if !l.Squash {
		args = append(args, "-p", l.Head)
	}
	out, err := b.Git(args...)
	commit := strings.TrimSpace(string(out))
	if err == nil {
		_, err = b.Git("update-ref", "refs/heads/"+l.Branch, commit, l.Base)
	}
	if err == nil && l.Ref != "" {
		_, err = b.Git("update-ref", l.Ref, l.Head)
	}
	return commit, err
}

// UpdateBranch merges a base into a branch that lacks it.
func (b *Bare) UpdateBranch(t testing.TB, branch, base string) {
	t.Helper()
	l := Landing{Branch: branch, Base: b.Tip(branch), Head: b.Tip(base), Message: "Merge branch '" + base + "' into " + branch}
	if _, err := b.Git("merge-base", "--is-ancestor", l.Head, l.Base); err == nil {
		t.Fatalf("%s is up to date", branch)
	}
	_, err := b.Land(l)
	testkit.Must(t, err)
}

// Serve answers a request of git's, whose path within the repository is rest. It checks no rights.
func (b *Bare) Serve(w http.ResponseWriter, r *http.Request, rest string) {
	// Git sends large pushes in chunks, which CGI cannot take.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client left
	}
	r = r.Clone(r.Context())
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	r.URL.Path = "/" + rest
	backend := cgi.Handler{Path: b.git, Args: []string{"http-backend"}, Env: []string{
		"GIT_PROJECT_ROOT=" + b.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=pat", "GIT_CONFIG_NOSYSTEM=1",
	}}
	backend.ServeHTTP(w, r)
}
