package journey_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"example.com/mm/internal/forge/gitlabtest"
	"example.com/mm/internal/testing/testkit"
)

// The example's own script, but for the step that installs mm, with nothing kept from one run to the next.
func TestTheExampleForGitLabCI(t *testing.T) {
	testkit.Need(t, "bwrap")
	t.Parallel()
	m := newTeam(t, "gitlab", gitlabtest.Start(t))
	var example struct {
		MM struct{ Script []string } `yaml:"mm"`
	}
	testkit.Must(t, yaml.Unmarshal([]byte(m.read("../../../deploy/gitlab/mm.yml")), &example))
	payload := filepath.Join(m.dir, "payload")
	trigger := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a part of it is no JSON, which fails the run
		m.want(os.WriteFile(payload, body, 0o600) == nil, "the payload was not saved")
	}))
	defer trigger.Close()
	pipeline := func(says string) {
		t.Helper()
		cmd := exec.Command("bash", "-eo", "pipefail", "-c", example.MM.Script[0]+example.MM.Script[2])
		cmd.Env = append(m.command("").Env, "PATH="+bin+":"+os.Getenv("PATH"), "TMPDIR="+t.TempDir(),
			"TRIGGER_PAYLOAD="+payload, "CI_SERVER_HOST=example.com")
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), says) {
			t.Fatalf("want %q, and got %v:\n%s", says, err, out)
		}
	}
	p := m.project("api")
	p.Hook(trigger.URL, hookSecret)
	issue := p.person().OpenIssue("Say new $(touch pwned)", request)
	pipeline("starts no job")
	p.kim.Label(issue, "mm")
	pipeline("/-/merge_requests/1")
	p.wantGreen()
	pipeline("starts no job")

	p.kim.Say(1, "/mm Sign the README")
	pipeline("queued a job")
	m.want(p.told("Pushed") == 1 && strings.HasSuffix(p.git("show", p.head()+":README.md"), "Signed"), "the follow-up: %q", p.kim.Comments(1))
	m.want(m.model.runs("") == 2, "the model ran %d times", m.model.runs(""))
}
