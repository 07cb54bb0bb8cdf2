package maven

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strings"

	"example.com/mm/internal/text/lazy"
)

// pom is what mm reads of a pom.xml.
type pom struct {
	// file is its path in the tree, if it is the tree's.
	file string

	artifact
	section
	Packaging string    `xml:"packaging"`
	Parent    *parent   `xml:"parent"`
	Profiles  []profile `xml:"profiles>profile"`
}

type artifact struct {
	Group   string `xml:"groupId,omitempty"`
	Name    string `xml:"artifactId"`
	Version string `xml:"version,omitempty"`
}

func (a artifact) key() string { return a.Group + ":" + a.Name }

type parent struct {
	artifact
	RelativePath string `xml:"relativePath"`
}

// section is what both a project and a profile may hold.
type section struct {
	Modules        []string     `xml:"modules>module"`
	Properties     element      `xml:"properties"`
	Dependencies   []dependency `xml:"dependencies>dependency"`
	Managed        []dependency `xml:"dependencyManagement>dependencies>dependency"`
	Sources        string       `xml:"build>sourceDirectory"`
	TestSources    string       `xml:"build>testSourceDirectory"`
	Plugins        []plugin     `xml:"build>plugins>plugin"`
	Extensions     []artifact   `xml:"build>extensions>extension"`
	ManagedPlugins []plugin     `xml:"build>pluginManagement>plugins>plugin"`
}

type profile struct {
	section
	ID        string `xml:"id"`
	ByDefault string `xml:"activation>activeByDefault"`
}

type dependency struct {
	artifact
	Type       string     `xml:"type,omitempty"`
	Classifier string     `xml:"classifier,omitempty"`
	Scope      string     `xml:"scope,omitempty"`
	Exclusions []artifact `xml:"exclusions>exclusion"`
}

type plugin struct {
	artifact
	Configuration element      `xml:"configuration"`
	Dependencies  []dependency `xml:"dependencies>dependency"`
	// Extensions is "true" if Maven loads the plugin whatever it is to do.
	Extensions string `xml:"extensions"`
	Executions []struct {
		Phase         string  `xml:"phase"`
		Configuration element `xml:"configuration"`
	} `xml:"executions>execution"`
}

// element is XML whose names are not known beforehand.
type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

// values returns the text of the children with a name, and that of their own children.
func (e element) values(name string) (found []string) {
	for _, child := range e.Children {
		if child.XMLName.Local != name {
			continue
		}
		if len(child.Children) == 0 {
			found = append(found, child.Text)
		}
		for _, item := range child.Children {
			found = append(found, item.Text)
		}
	}
	return found
}

// slashed takes a path as Windows writes it, as Maven does on any system.
func slashed(name string) string { return strings.ReplaceAll(name, `\`, "/") }

func pomOf(file string, text []byte) *pom {
	p := &pom{file: file}
	_ = decode(text, p, strings.TrimSpace) // if it is broken, Maven says so
	p.Sources, p.TestSources = slashed(p.Sources), slashed(p.TestSources)
	if p.Parent != nil {
		p.Group, p.Version = cmp.Or(p.Group, p.Parent.Group), cmp.Or(p.Version, p.Parent.Version)
	}
	return p
}

// sections returns those that always count, or else all; one that overrides another comes first.
func (p *pom) sections(all bool) (found []section) {
	for _, profile := range p.Profiles {
		if all || strings.EqualFold(profile.ByDefault, "true") {
			found = append(found, profile.section)
		}
	}
	return append(found, p.section)
}

// settings returns the values that a section gives a plugin's parameter, in any execution.
func (s section) settings(pluginName, parameter string) (found []string) {
	for _, p := range slices.Concat(s.Plugins, s.ManagedPlugins) {
		if p.Name != pluginName {
			continue
		}
		found = append(found, p.Configuration.values(parameter)...)
		for _, e := range p.Executions {
			found = append(found, e.Configuration.values(parameter)...)
		}
	}
	return found
}

// model is a pom followed by its parents, as far as they are known.
type model []*pom

func modelOf(p *pom, parentOf func(*pom) *pom) (m model) {
	const deepest = 20 // parents may form a circle
	for ; p != nil && len(m) < deepest; p = parentOf(p) {
		m = append(m, p)
	}
	return m
}

func (m model) sections() (found []section) {
	for _, p := range m {
		found = append(found, p.sections(false)...)
	}
	return found
}

// first returns the value that wins, with its properties filled in.
func (m model) first(of func(section) []string) string {
	for _, s := range m.sections() {
		if value := cmp.Or(of(s)...); value != "" {
			return m.expand(value)
		}
	}
	return ""
}

var reference = lazy.Regexp(`\$\{([^${}]+)\}`)

// expand fills in the properties that it knows. The project's folder is ".".
func (m model) expand(text string) string {
	const rounds, longest = 8, 1 << 10 // properties may name each other without end
	for i := 0; i < rounds && len(text) < longest && strings.Contains(text, "${"); i++ {
		text = reference().ReplaceAllStringFunc(text, func(whole string) string { return cmp.Or(m.property(whole[2:len(whole)-1]), whole) })
	}
	return strings.TrimSpace(text)
}

func (m model) property(name string) string {
	switch p := m[0]; strings.TrimPrefix(name, "project.") {
	case "basedir":
		return "."
	case "groupId":
		return p.Group
	case "version":
		return p.Version
	}
	for _, s := range m.sections() {
		// Of a property that is set twice, the last counts.
		if values := s.Properties.values(name); len(values) > 0 && values[len(values)-1] != "" {
			return values[len(values)-1]
		}
	}
	return ""
}

func (m model) resolve(a artifact) artifact {
	return artifact{m.expand(a.Group), m.expand(a.Name), m.expand(a.Version)}
}
