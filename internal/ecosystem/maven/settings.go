package maven

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"net"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/text/lazy"
)

// settings are the part of a settings.xml that says where artifacts come from. It holds no credential.
type settings struct {
	XMLName         xml.Name          `xml:"settings"`
	LocalRepository string            `xml:"localRepository,omitempty"`
	Proxies         []proxy           `xml:"proxies>proxy"`
	Mirrors         []mirror          `xml:"mirrors>mirror"`
	Profiles        []settingsProfile `xml:"profiles>profile"`
	Active          []string          `xml:"activeProfiles>activeProfile"`
}

type proxy struct {
	ID       string `xml:"id,omitempty"`
	Active   string `xml:"active,omitempty"`
	Protocol string `xml:"protocol"`
	Host     string `xml:"host"`
	Port     string `xml:"port"`
	Except   string `xml:"nonProxyHosts"`
}

type mirror struct {
	ID      string `xml:"id"`
	Of      string `xml:"mirrorOf"`
	URL     string `xml:"url"`
	Blocked bool   `xml:"blocked,omitempty"`
}

type settingsProfile struct {
	ID        string       `xml:"id"`
	ByDefault bool         `xml:"activation>activeByDefault"`
	Libraries []repository `xml:"repositories>repository"`
	Plugins   []repository `xml:"pluginRepositories>pluginRepository"`
}

type repository struct {
	ID        string  `xml:"id"`
	URL       string  `xml:"url"`
	Releases  *policy `xml:"releases"`
	Snapshots *policy `xml:"snapshots"`
}

type policy struct {
	Enabled string `xml:"enabled,omitempty"`
}

var variable = lazy.Regexp(`\$\{env\.(\w+)\}`)

func expand(value string) string {
	return variable().ReplaceAllStringFunc(strings.TrimSpace(value), func(whole string) string {
		return os.Getenv(variable().FindStringSubmatch(whole)[1])
	})
}

// readSettings joins settings files. An earlier one wins, and one that cannot be opened counts as empty.
func readSettings(files ...string) (all settings, err error) {
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			continue
		}
		var s settings
		if err := decode(text, &s, expand); err != nil {
			return all, fmt.Errorf("read Maven's settings; fix %s: %w", file, err)
		}
		all.Proxies, all.Mirrors = append(all.Proxies, s.Proxies...), append(all.Mirrors, s.Mirrors...)
		all.Profiles, all.Active = append(all.Profiles, s.Profiles...), append(all.Active, s.Active...)
	}
	all.Profiles = slices.DeleteFunc(all.Profiles, func(p settingsProfile) bool { return !p.ByDefault && !slices.Contains(all.Active, p.ID) })
	return all, nil
}

// sources returns where the URLs are that Maven may fetch from.
func (s settings) sources() (urls []*string) {
	for i, m := range s.Mirrors {
		if !m.Blocked {
			urls = append(urls, &s.Mirrors[i].URL)
		}
	}
	for _, p := range s.Profiles {
		for _, list := range [][]repository{p.Libraries, p.Plugins} {
			for i := range list {
				urls = append(urls, &list[i].URL)
			}
		}
	}
	return urls
}

// replacesCentral reports whether a mirror takes the place of Maven's default repository.
func (s settings) replacesCentral() bool {
	return slices.ContainsFunc(s.Mirrors, func(m mirror) bool {
		of := strings.Split(strings.Join(strings.Fields(m.Of), ""), ",")
		return !slices.Contains(of, "!central") &&
			slices.ContainsFunc(of, func(id string) bool { return id == "central" || id == "*" || id == "external:*" })
	})
}

// proxyFor returns the first active proxy that does not leave out a host, or nil.
func (s settings) proxyFor(host string) *url.URL {
	for _, p := range s.Proxies {
		excepted := slices.ContainsFunc(strings.Split(p.Except, "|"), func(pattern string) bool {
			matched, _ := path.Match(strings.TrimSpace(pattern), host)
			return matched
		})
		if strings.TrimSpace(p.Active) != "false" && !excepted {
			return &url.URL{Scheme: "http", Host: net.JoinHostPort(strings.TrimSpace(p.Host), cmp.Or(strings.TrimSpace(p.Port), "8080"))}
		}
	}
	return nil
}
