package python

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/testing/testkit"
)

func TestEachInterpretersOwnSettingsAreHiddenAndRead(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Must(t, err)
	python := testkit.Need(t, "python3")
	testkit.Must(t, exec.CommandContext(t.Context(), python, "-m", "venv", "--without-pip", filepath.Join(home, "env")).Run())
	settings := files{
		"env/pip.conf":                          "[global]\nindex-url = https://me:hunter2@default.test\n",
		".pyenv/versions/3.9.1/pip.conf":        "[global]\nindex-url = https://me:hunter2@other.test\ntimeout = 7\n",
		".pyenv/versions/3.9.1/envs/a/pip.conf": "[global]\nno-index = true\n",
		".pyenv/versions/2.7.18/pip.conf":       "[global]\nno-index = true\n",
		"mise/installs/python/3.12/pip.conf":    "[global]\nno-index = true\n",
		".pip/pip.conf":                         "[global]\nindex-url = https://user.test\n",
	}
	testkit.Write(t, home, settings)
	testkit.Write(t, home, files{".pyenv/versions/3.9.1/bin/python3": ""})
	t.Setenv("PATH", filepath.Join(home, "env/bin")+":"+filepath.Join(home, "mise/shims"))
	for _, name := range []string{"PYENV_ROOT", "VIRTUAL_ENV", "XDG_CONFIG_HOME", "PIP_INDEX_URL", "PIP_TIMEOUT", "PIP_NO_INDEX"} {
		t.Setenv(name, "")
	}
	for _, named := range []string{"", os.DevNull} {
		t.Setenv("PIP_CONFIG_FILE", named)
		m := &ecosystem.Machine{Home: home, Env: map[string]string{}}
		_, err := Ecosystem{}.Find(t.Context(), m)
		testkit.Must(t, err)
		for name := range settings {
			if !slices.Contains(m.Hidden, filepath.Join(home, name)) {
				t.Errorf("with PIP_CONFIG_FILE=%s, %s is not hidden", named, name)
			}
		}
		read := m.Env["PIP_INDEX_URL"] == "https://default.test" && m.Env["PIP_TIMEOUT"] == "7"
		if read != (named == "") || m.Env["PIP_NO_INDEX"] != "" {
			t.Errorf("with PIP_CONFIG_FILE=%s, boxes get %v", named, m.Env)
		}
	}
}

func TestWhatIsBehindAShimCountsAsInstalled(t *testing.T) {
	root := t.TempDir()
	t.Setenv("PYENV_ROOT", root)
	testkit.Write(t, root, files{"versions/3.9.1/bin/python3": "", "versions/3.9.1/lib/python3.9/site-packages/a.py": ""})
	got := Ecosystem{}.Traits().Installed()
	for _, name := range []string{"version", "versions/3.9.1/bin/python3", "versions/3.9.1/lib/python3.9/site-packages"} {
		if !slices.Contains(got, filepath.Join(root, name)) {
			t.Errorf("%s is not among %q", name, got)
		}
	}
}
