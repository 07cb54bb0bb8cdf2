package python

import (
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"testing"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/phrase"
)

func TestBoxesGetTheWorkersIndexWithoutItsPassword(t *testing.T) {
	dir := t.TempDir()
	testkit.Write(t, dir, files{
		"pip.conf": "[global]\nindex_url = https://me:hunter2@pip.test/simple\nproxy = http://me:hunter2@proxy.test\n[install]\nfind-links =\n  /wheels\n",
		"uv.toml":  "[[index]]\nurl = 'https://uv.test/simple'\ndefault = true\n[[index]]\nurl = 'https://torch.test'\nexplicit = true\n",
	})
	for name, c := range map[string]struct {
		pip, uv   string
		env, want map[string]string
		hosts     []string
	}{
		"pip's file": {pip: "pip.conf", uv: "uv.toml", hosts: []string{"pip.test"}, want: map[string]string{
			"PIP_INDEX_URL": "https://pip.test/simple", "UV_DEFAULT_INDEX": "https://pip.test/simple", "PIP_FIND_LINKS": "/wheels",
		}},
		"uv's file and variable": {uv: "uv.toml", env: map[string]string{"UV_INDEX": "own=https://token@own.test"}, hosts: []string{"uv.test", "own.test"}, want: map[string]string{
			"PIP_INDEX_URL": "https://uv.test/simple", "UV_DEFAULT_INDEX": "https://uv.test/simple",
			"PIP_EXTRA_INDEX_URL": "https://own.test", "UV_INDEX": "https://own.test",
		}},
		"none, so PyPI": {hosts: []string{"pypi.org", "files.pythonhosted.org"}},
		"pip's variable": {uv: "uv.toml", env: map[string]string{"PIP_INDEX_URL": "https://env.test"}, hosts: []string{"env.test"}, want: map[string]string{
			"PIP_INDEX_URL": "https://env.test", "UV_DEFAULT_INDEX": "https://env.test",
		}},
	} {
		m := &ecosystem.Machine{Env: map[string]string{}}
		carrySources(m, readSources([]string{filepath.Join(dir, c.pip)}, []string{filepath.Join(dir, c.uv)}, func(key string) string { return c.env[key] }))
		hosts := phrase.Each(m.Sources, func(u *url.URL) string { return u.User.String() + u.Host })
		if !maps.Equal(m.Env, c.want) || !slices.Equal(hosts, c.hosts) {
			t.Errorf("%s: got %v and %v", name, m.Env, hosts)
		}
	}
}
