package maven

import (
	"archive/zip"
	"context"
	"encoding/xml"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
)

// repositoryDir is the local repository in a box's own folder, and under the same name in a repository's caches.
const repositoryDir = "maven"

// mavenrc is read by Maven's launcher, and by its wrapper. Java heeds none of HOME, TMPDIR and HTTPS_PROXY, and the
// proxy's port is only known in the box. The settings take the place of the global ones, which are hidden, so that
// a project may still name its own with -s. The optimising compiler does not pay off in a run of Maven.
// Without it stack frames are larger, and javac would overflow the usual stack on a long chain of calls.
const mavenrc = `sed "s/@PORT@/${HTTPS_PROXY##*:}/g" "$HOME/.m2/sandbox.in" >"$HOME/.m2/sandbox.$$" &&
	mv "$HOME/.m2/sandbox.$$" "$HOME/.m2/sandbox.xml"
set -- "$@" -gs "$HOME/.m2/sandbox.xml"
MAVEN_OPTS="-Duser.home=$HOME -XX:TieredStopAtLevel=1 -Xss16m $MAVEN_OPTS"
`

type toolchain struct {
	// installed says that the worker has Maven.
	installed bool
	settings  settings
	hosts     []string // of its sources
}

// Find implements ecosystem.Ecosystem.
func (Ecosystem) Find(_ context.Context, m *ecosystem.Machine) (ecosystem.Toolchain, error) {
	// A JDK and Maven need more of their folders than the programs and libraries that boxes get for being on the PATH.
	if jdk := ecosystem.HomeOf("java"); jdk != "" && exists(filepath.Join(jdk, "release")) {
		m.Paths = append(m.Paths, jdk)
	}
	home := ecosystem.HomeOf("mvn")
	if home == "" {
		return &toolchain{}, nil
	}
	if exists(filepath.Join(home, "bin/m2.conf")) {
		m.Paths = append(m.Paths, filepath.Join(home, "boot"), filepath.Join(home, "conf/logging"))
	}
	global := filepath.Join(home, "conf/settings.xml")
	m.Hidden = append(m.Hidden, global, filepath.Join(m.Home, ".m2/settings-security.xml"))
	s, err := readSettings(filepath.Join(m.Home, ".m2/settings.xml"), global)
	if err != nil {
		return nil, err
	}
	t := &toolchain{installed: true, settings: s}
	sources := s.sources()
	if central := centralOf(home); central != "" && !s.replacesCentral() {
		sources = append(sources, &central)
	}
	for _, source := range sources {
		*source = t.addSource(m, strings.TrimSpace(*source))
	}
	m.Files["home/.mavenrc"] = []byte(mavenrc)
	m.Files["home/.m2/sandbox.in"], err = xml.Marshal(s.inBox())
	return t, err
}

// jdks returns the file that names its version, of each JDK that Maven may use.
func jdks() []string {
	return []string{filepath.Join(os.Getenv("JAVA_HOME"), "/release"), filepath.Join(ecosystem.HomeOf("java"), "/release")}
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

// centralOf returns the URL of Maven's default repository, from the pom that all others inherit.
func centralOf(home string) string {
	jars, _ := filepath.Glob(filepath.Join(home, "lib/maven-model-builder*.jar")) // a home that is no pattern has none
	if len(jars) == 0 {
		return ""
	}
	jar, err := zip.OpenReader(jars[0])
	if err != nil {
		return ""
	}
	defer jar.Close()
	var super struct {
		URL string `xml:"repositories>repository>url"`
	}
	text, _ := fs.ReadFile(jar, "org/apache/maven/model/pom-4.0.0.xml") // without it, there is no URL
	_ = decoder(text).Decode(&super)
	return super.URL
}

func (t *toolchain) addSource(m *ecosystem.Machine, source string) string {
	source = m.AddSource(source)
	if u, err := url.Parse(source); err == nil && u.Scheme == "file" {
		m.Paths = append(m.Paths, u.Path)
	} else if err == nil {
		t.hosts = append(t.hosts, u.Hostname())
	}
	return source
}

// inBox returns the settings with the box's own proxy and local repository.
func (s settings) inBox() settings {
	s.LocalRepository, s.Proxies = "${user.home}/../"+repositoryDir, nil
	for _, protocol := range []string{"http", "https"} {
		s.Proxies = append(s.Proxies, proxy{ID: protocol, Protocol: protocol, Host: "127.0.0.1", Port: "@PORT@", Except: "localhost|127.*"})
	}
	return s
}

// ProxyFor implements ecosystem.Proxied.
func (t *toolchain) ProxyFor(host string) *url.URL {
	if !slices.Contains(t.hosts, host) {
		return nil
	}
	return t.settings.proxyFor(host)
}

func (t *toolchain) Enter(b ecosystem.Box) map[string]string {
	// Only this variable reaches the JVMs that run the tests. Each says on stderr that it is set, so it is used only where it must be.
	if !t.installed || b.Inside.Tmp == "/tmp" {
		return nil
	}
	return map[string]string{"JAVA_TOOL_OPTIONS": `-Djava.io.tmpdir="` + b.Inside.Tmp + `"`}
}

// Share leaves out snapshots, which change, and Maven's notes on where a file came from or was missing.
func (t *toolchain) Share(_, file string, isDir bool) ecosystem.Sharing {
	switch name := path.Base(file); {
	case !ecosystem.Within(repositoryDir, file+"/") || strings.HasSuffix(name, "-SNAPSHOT") || strings.HasPrefix(name, "."):
		return ecosystem.Unshared
	case isDir:
		return ecosystem.Descend
	case slices.Contains([]string{".jar", ".pom"}, path.Ext(name)):
		return ecosystem.Link
	}
	return ecosystem.Unshared
}
