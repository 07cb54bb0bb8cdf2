package githubtest

import (
	"crypto/rand"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"example.com/mm/internal/testing/testkit"
)

const createPull = "POST /repos/{owner}/{repo}/pulls"

func TestDescriptionCatchesMistakes(t *testing.T) {
	d := Start(t).description
	for _, c := range []struct{ pattern, query, body, want string }{
		{createPull, "", `{"head": "a", "base": "b"}`, ""},
		{createPull, "", `{"head": "a"}`, "base"},
		{createPull, "", `{"head": "a", "base": "b", "draft": "yes"}`, "boolean"},
		{createPull, "", `{"head": "a", "base": "b", "labels": []}`, "not described"},
		{"GET /repos/{owner}/{repo}/pulls", "state=all&per_page=5", "", ""},
		{"GET /repos/{owner}/{repo}/pulls", "state=merged", "", "state"},
		{"GET /repos/{owner}/{repo}/pulls", "limit=5", "", "unknown parameters"},
		{"GET /repos/{owner}/{repo}/merge_requests", "", "", "GitHub has no"},
	} {
		err := d.checkRequest(c.pattern, httptest.NewRequest(http.MethodGet, "/?"+c.query, nil), []byte(c.body))
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
	for _, reply := range []string{`{"number": "1"}`, `{"state": "merged"}`, `{"index": 1}`, `[]`} {
		if _, err := d.completeReply(createPull, http.StatusCreated, []byte(reply)); err == nil {
			t.Errorf("the reply %s passed", reply)
		}
	}
	if _, err := d.completeReply(createPull, http.StatusOK, []byte(`{}`)); err == nil {
		t.Error("a status that is not described passed")
	}
}

func TestLimitsAndRefusals(t *testing.T) {
	s := Start(t)
	repo := s.Repo(t, "acme/api", nil)
	repo.Branch(t, "work")
	testkit.Git(t, repo.Dir, "branch", "same", "main")
	for want, p := range map[string]Pull{
		"body is too long":   {Head: "work", Title: "T", Body: strings.Repeat("é", 65537)},
		"title is too long":  {Head: "work", Title: strings.Repeat("é", 257)},
		"No commits between": {Head: "same", Title: "T"},
	} {
		p.Base = "main"
		if got, _ := repo.refuse(p)["message"].(string); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := repo.refuse(Pull{Base: "main", Head: "work", Title: "T", Body: strings.Repeat("é", 65536)}); got != nil {
		t.Errorf("a body at the limit: %v", got)
	}
}

func TestGitNeedsTheToken(t *testing.T) {
	s := Start(t)
	repo := s.Repo(t, "acme/api", testkit.Files{"a.txt": "a\n"})
	anonymous := exec.Command("git", "ls-remote", repo.URL)
	anonymous.Env = append(os.Environ(), "GIT_TERMINAL_PROMPT=0", "GIT_CONFIG_GLOBAL="+os.DevNull)
	if anonymous.Run() == nil {
		t.Error("git read the repository without the token")
	}

	dir := t.TempDir()
	testkit.Git(t, dir, "clone", "--quiet", strings.Replace(repo.URL, "://", "://x:"+s.Token+"@", 1), ".")
	large := make([]byte, 2<<20) // git sends this much in chunks
	rand.Read(large)
	testkit.Write(t, dir, testkit.Files{"large": string(large)})
	testkit.Git(t, dir, "add", ".")
	testkit.Git(t, dir, "commit", "--quiet", "--message=Add a file")
	testkit.Git(t, dir, "push", "--quiet", "--atomic", "origin", "HEAD:refs/heads/work", "HEAD:refs/mm/transcripts/1")
	if got, want := repo.Tip("work"), testkit.Git(t, dir, "rev-parse", "HEAD"); got != want {
		t.Errorf("the branch is at %q, want %s", got, want)
	}
}

func TestSchemaCatchesMistakes(t *testing.T) {
	if _, err := loadSchema(); errors.Is(err, os.ErrNotExist) {
		testkit.Missing(t, "GitHub's GraphQL schema is missing: install npm's @octokit/graphql-schema beside @octokit/openapi")
	}
	for fields, want := range map[string]string{
		"isDraft": "", "draft": "Cannot query field", "reviews(states: [REJECTED]) { totalCount }": "REJECTED", "baseRef": "subfields",
	} {
		query := `query($n: Int!) { repository(owner: "a", name: "b") { pullRequest(number: $n) { ` + fields + ` } } }`
		_, err := parseGraphQL(query, object{"n": 1})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", fields, err)
		}
	}
}
