package host

import (
	"strings"
	"testing"

	"example.com/mm/gitops"
	"example.com/mm/internal/config"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

func TestAllowList(t *testing.T) {
	for _, c := range []struct {
		pattern, repo string
		allowed       bool
	}{
		{"*", "https://git.example.com/a/b/c.git", true},
		{"git.example.com/acme/*", "https://git.example.com/acme/api.git", true},
		{" Git.Example.com/Acme/API.git ", "git@git.example.com:acme/api.git", true},
		{"git.example.com/acme/*", "ssh://git@GIT.example.com/ACME/api", true},
		{"git.example.com/acme/**", "https://git.example.com/acme/group/api", true},
		{"*.example.com/acme/*", "https://git.example.com/acme/api", true},
		{"git.example.com/acme/*", "https://git.example.com/acme/group/api", false},
		{"git.example.com/acme/*", "https://git.example.com/acme-two/api", false},
		{"git.example.com/acme/*", "https://git.example.com.other.example/acme/api", false},
		{"*.example.com/acme/*", "https://other.example/git.example.com/acme/api", false},
		{"/**", "https://git.example.com/acme/api", false},
	} {
		list, err := parseAllowList([]string{c.pattern})
		testkit.Must(t, err)
		remote, err := gitops.ParseRemote(c.repo, "")
		testkit.Must(t, err)
		if err := list.Check(remote); (err == nil) != c.allowed {
			t.Errorf("%q on %s: got %v, want allowed to be %v", c.pattern, c.repo, err, c.allowed)
		}
	}
}

func TestAllowListKeepsHostPatternsOffTheDisk(t *testing.T) {
	dir := testkit.Repo(t, nil)
	remote, err := gitops.ParseRemote(dir, "")
	testkit.Must(t, err)
	for pattern, allowed := range map[string]bool{"*/**": false, remote.Key(): true, "file://" + remote.Key(): true} {
		list, err := parseAllowList([]string{pattern})
		testkit.Must(t, err)
		if err := list.Check(remote); (err == nil) != allowed {
			t.Errorf("%q: got %v, want allowed to be %v", pattern, err, allowed)
		}
	}
}

func TestAllowListRefusesWhatIsNoPattern(t *testing.T) {
	for _, pattern := range []string{"", "**", "git.example.com", "https://git.example.com/acme/*", "git@git.example.com:acme/*", "**/api", "git.example.com/[acme"} {
		if _, err := parseAllowList([]string{pattern}); err == nil || !strings.Contains(err.Error(), "host/path") {
			t.Errorf("%q: got %v, want it refused", pattern, err)
		}
	}
}

func TestAllowListSaysThatOwnerAndNameLackAHost(t *testing.T) {
	for _, pattern := range []string{"acme/*", "acme/**", "Acme/api"} {
		if _, err := parseAllowList([]string{pattern}); err == nil || !strings.Contains(err.Error(), `"github.com/`+strings.ToLower(pattern)+`"`) {
			t.Errorf("%q: got %v, want the pattern with its host", pattern, err)
		}
	}
	for pattern, repo := range map[string]string{"{gitbox}/*": "gitbox:api.git", "gitbox/acme/*": "gitbox:acme/api", "localhost/**": "http://localhost/a/b", "gitbox:3000/**": "http://gitbox:3000/a/b"} {
		list, err := parseAllowList([]string{pattern})
		testkit.Must(t, err)
		remote, err := gitops.ParseRemote(repo, "")
		testkit.Must(t, err)
		testkit.Must(t, list.Check(remote))
	}
}

func TestAPoolAllowsWhatAnyOfItsWorkersDoes(t *testing.T) {
	h := &Host{Settings: config.Worker{Env: &config.Env{}}, Allow: AllowList{"github.com/acme/api"}}
	others := []queue.Worker{{AllowRepos: []string{"github.com/acme/w*"}}}
	for repo, allowed := range map[string]bool{"acme/api": true, "acme/web": true, "acme/vault": false} {
		if err := h.Allows(repo, others); (err == nil) != allowed {
			t.Errorf("%s: got %v", repo, err)
		}
	}
}
