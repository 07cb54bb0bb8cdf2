package maven

import (
	"fmt"
	"strings"
	"testing"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/testing/testkit"
)

func find(t *testing.T, settings string) (*ecosystem.Machine, *toolchain) {
	t.Helper()
	testkit.Need(t, "mvn")
	m := &ecosystem.Machine{Home: t.TempDir(), Files: map[string][]byte{}}
	testkit.Write(t, m.Home, files{".m2/settings.xml": tag("settings", settings)})
	found, err := Ecosystem{}.Find(t.Context(), m)
	testkit.Must(t, err)
	return m, found.(*toolchain)
}

func TestBoxesGetTheWorkersSourcesAndNoCredential(t *testing.T) {
	t.Setenv("MIRROR", "mirror.test")
	profile := func(id string) string {
		return tag("profile", tag("id", id), tag("properties", tag("token", "hunter2")),
			tag("repositories", tag("repository", tag("id", id), tag("url", "https://"+id+".test/"))))
	}
	m, found := find(t, tag("servers", tag("server", tag("password", "hunter2")))+
		tag("mirrors", tag("mirror", tag("id", "m"), tag("mirrorOf", "x, central"), tag("url", "https://u:hunter2@${env.MIRROR}/m")))+
		tag("proxies", tag("proxy", tag("host", "proxy.test"), tag("password", "hunter2"), tag("nonProxyHosts", "a|on.*")))+
		tag("profiles", profile("on"), profile("off"))+tag("activeProfiles", tag("activeProfile", "on")))
	if got, want := fmt.Sprint(m.Sources), "[https://mirror.test/m https://on.test/]"; got != want {
		t.Errorf("the sources are %s, want %s", got, want)
	}
	if text := fmt.Sprintf("%s", m.Files); strings.Contains(text, "hunter2") || !strings.Contains(text, "https://mirror.test/m") {
		t.Errorf("boxes get %s", text)
	}
	for host, want := range map[string]string{"mirror.test": "http://proxy.test:8080", "on.test": "<nil>", "other.test": "<nil>"} {
		if got := fmt.Sprint(found.ProxyFor(host)); got != want {
			t.Errorf("the proxy for %s is %s, want %s", host, got, want)
		}
	}
}

func TestMavensOwnRepositoryIsTheDefaultSource(t *testing.T) {
	if m, _ := find(t, ""); len(m.Sources) != 1 || m.Sources[0].Scheme != "https" {
		t.Errorf("the sources are %v", m.Sources)
	}
}
