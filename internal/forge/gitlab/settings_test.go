package gitlab_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/gitea"
	"example.com/mm/internal/forge/github"
	"example.com/mm/internal/forge/gitlab"
	"example.com/mm/internal/forge/gitlabtest"
)

type vars map[string]string

func (v vars) forges() forge.Config {
	return forge.New(forge.Env{
		Get:    func(name string) string { return v[name] },
		Secret: func(names ...string) (string, error) { return v[names[0]], nil },
	}, github.Kind, gitea.Kind, gitlab.Kind)
}

func TestTheTokenIsForTheServerThatIsNamed(t *testing.T) {
	for name, value := range (vars{
		"GITLAB_URL": "git.example.com", "GITLAB_HOST": "git.example.com/", "GL_HOST": "https://git.example.com",
		"CI_SERVER_URL": "https://git.example.com",
	}) {
		config := vars{"GITLAB_TOKEN": "made-up", name: value}.forges()
		if s := config.InUse().Servers[0]; s.Web.String() != "https://git.example.com" {
			t.Errorf("%s: the server is %s", name, s.Web)
		}
	}
}

func TestAServerThatNobodyNamedIsLeftAloneUntilItIsNeeded(t *testing.T) {
	config := vars{"GITLAB_TOKEN": "made-up"}.forges()
	for _, c := range []struct{ repo, first string }{
		{"https://git.example.com/acme/api", "GitHub"}, {"https://gitlab.com/acme/api", "GitLab"},
	} {
		ok(config.ForURL(t.Context(), c.repo))(t) // it makes no request
		if first := config.InUse().Servers[0].Name; first != c.first {
			t.Errorf("after %s, the first to be probed is %s", c.repo, first)
		}
	}
}

func TestGitLabsSettingsSpareTheOtherForges(t *testing.T) {
	v := vars{"GITHUB_TOKEN": "made-up", "GITLAB_URL": "git@git.example.com:acme/api.git"}
	if ok(v.forges().ForURL(t.Context(), "https://github.com/acme/api"))(t) == nil {
		t.Error("GitHub is gone")
	}
	v["GITLAB_TOKEN"] = "made-up"
	if _, err := v.forges().ForURL(t.Context(), "https://git.example.com/acme/api"); err == nil {
		t.Error("with a token, a bad address must be told")
	}

	t.Log("in Gitea Actions, GitHub's variables name the Gitea, which is probed once")
	lab, other := gitlabtest.Start(t), httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	v = vars{
		"GITLAB_URL": lab.URL, "GITLAB_TOKEN": lab.Token,
		"GITEA_URL": other.URL, "GITEA_TOKEN": "made-up", "GITHUB_SERVER_URL": other.URL, "GITHUB_TOKEN": "made-up",
	}
	if probes := v.forges().Probe(t.Context()); len(probes) != 2 {
		t.Errorf("got %+v", probes)
	}
}
