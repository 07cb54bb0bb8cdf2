package maven

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// plan works out what a tree's usual builds would download.
type plan struct {
	*builds
	// caches hold the local repository: what this box fetched, and what earlier ones did.
	caches []fs.FS
}

func folderOf(a artifact) string {
	return path.Join(repositoryDir, strings.ReplaceAll(a.Group, ".", "/"), a.Name, a.Version)
}

func (p plan) parentOf(child *pom) *pom {
	if local := p.localParent(child); local != nil || child.Parent == nil {
		return local
	}
	return p.fetched(child.Parent.artifact)
}

// fetched returns an artifact's pom from the local repository, or nil.
func (p plan) fetched(a artifact) *pom {
	for _, cache := range p.caches {
		if text, err := fs.ReadFile(cache, path.Join(folderOf(a), a.Name+"-"+a.Version+".pom")); err == nil {
			return pomOf("", text)
		}
	}
	return nil
}

func (p plan) models() (all []model) {
	for _, root := range p.usual() {
		for _, dir := range p.modules(root) {
			all = append(all, modelOf(p.poms[dir], p.parentOf))
		}
	}
	return all
}

// parents fetches the poms that the modules inherit from. Each brings its own parents.
func (p plan) parents() []stub {
	var missing []dependency
	for _, m := range p.models() {
		if last := m[len(m)-1]; last.Parent != nil {
			missing = append(missing, dependency{artifact: last.Parent.artifact, Type: "pom"})
		}
	}
	return oneEach(missing)
}

// oneEach gives each artifact a stub, so that no version displaces another.
func oneEach(all []dependency) (stubs []stub) {
	for _, d := range all {
		if d.isExact() && d.Version != "" {
			stubs = append(stubs, stub{Dependencies: []dependency{d}})
		}
	}
	return distinct(stubs)
}

func distinct(stubs []stub) []stub {
	seen := map[string]bool{}
	return slices.DeleteFunc(stubs, func(s stub) bool {
		key := fmt.Sprint(s)
		defer func() { seen[key] = true }()
		return seen[key]
	})
}

// isExact reports whether nothing in it is left to a property, or to this machine.
func (d dependency) isExact() bool {
	return d.Group != "" && d.Name != "" && d.Scope != "system" && !strings.Contains(fmt.Sprint(d), "${")
}

const standardGroup = "org.apache.maven.plugins"

// standardPlugins are Maven's own steps up to the tests. They are all that runs, with no code and no settings to work on.
var standardPlugins = []string{"maven-resources-plugin", compilerPlugin, surefirePlugin}

// libraries fetches each module's dependencies. Its other plugins are fetched as if they were libraries too.
func (p plan) libraries() (stubs []stub) {
	var plugins []dependency
	for _, m := range p.models() {
		s := p.stubOf(m)
		for _, name := range standardPlugins {
			if a := m.pinned(artifact{Name: name}); a.Version != "" && !strings.Contains(a.Version, "${") {
				s.Plugins = append(s.Plugins, artifact{standardGroup, name, a.Version})
			}
		}
		stubs, plugins = append(stubs, s), append(plugins, m.otherPlugins()...)
		if newest := m.newestPlugins(); len(newest) > 0 {
			stubs = append(stubs, stub{Packaging: "pom", Plugins: newest}) // which has no versions of its own for them
		}
	}
	return append(distinct(stubs), oneEach(plugins)...)
}

// stubOf returns a project with those of a module's dependencies whose versions can be told.
func (p plan) stubOf(m model) stub {
	s := stub{Managed: p.managed(m, 0)}
	imports := slices.ContainsFunc(s.Managed, func(d dependency) bool { return d.Scope == "import" })
	for _, d := range p.external(m, func(s section) []dependency { return s.Dependencies }) {
		if d.Version != "" || imports || slices.ContainsFunc(s.Managed, d.isSame) {
			s.Dependencies = append(s.Dependencies, d)
		}
	}
	return s
}

func (d dependency) isSame(other dependency) bool {
	return d.key() == other.key() && d.Type == other.Type && d.Classifier == other.Classifier
}

// external returns, of a list that a module inherits, the entries that are not the tree's own modules.
func (p plan) external(m model, list func(section) []dependency) (found []dependency) {
	for _, s := range m.sections() {
		for _, d := range list(s) {
			d.artifact, d.Classifier, d.Scope = m.resolve(d.artifact), m.expand(d.Classifier), m.expand(d.Scope)
			if d.isExact() && p.named(d.artifact) == nil && !slices.ContainsFunc(found, d.isSame) {
				found = append(found, d)
			}
		}
	}
	return found
}

// managed returns the versions that a module pins, with those that it imports from the tree's own modules.
func (p plan) managed(m model, depth int) []dependency {
	found := p.external(m, func(s section) []dependency { return s.Managed })
	for _, s := range m.sections() {
		for _, d := range s.Managed {
			if own := p.named(m.resolve(d.artifact)); d.Scope == "import" && own != nil && depth == 0 {
				found = append(found, p.managed(modelOf(own, p.parentOf), depth+1)...)
			}
		}
	}
	return slices.DeleteFunc(found, func(d dependency) bool { return d.Version == "" })
}

// pinned returns a plugin with the version that a module gives it.
func (m model) pinned(a artifact) artifact {
	a.Version = m.first(func(s section) (versions []string) {
		for _, p := range slices.Concat(s.Plugins, s.ManagedPlugins) {
			if p.Name == a.Name {
				versions = append(versions, p.Version)
			}
		}
		return versions
	})
	if a.Group == "" {
		a.Group = standardGroup
	}
	return m.resolve(a)
}

// otherPlugins returns the plugins and extensions that a module adds to its build, and their own dependencies.
func (m model) otherPlugins() (found []dependency) {
	for _, s := range m.sections() {
		for _, a := range s.Extensions {
			found = append(found, dependency{artifact: m.resolve(a)})
		}
		for _, p := range s.Plugins {
			if (len(p.Executions) > 0 || p.Extensions == "true") && !slices.Contains(standardPlugins, p.Name) {
				found = append(found, dependency{artifact: m.pinned(p.artifact)})
			}
			for _, d := range p.Dependencies {
				found = append(found, dependency{artifact: m.resolve(d.artifact)})
			}
		}
	}
	return found
}

// publisher is an extension that takes away Maven's own versions of the standard plugins.
const publisher = "central-publishing-maven-plugin"

// newestPlugins returns the standard plugins for which Maven will look up the newest version that it can run.
func (m model) newestPlugins() (found []artifact) {
	if !slices.ContainsFunc(m.otherPlugins(), func(d dependency) bool { return d.Name == publisher }) {
		return nil
	}
	for _, name := range standardPlugins {
		if a := m.pinned(artifact{Name: name}); a.Version == "" {
			found = append(found, a)
		}
	}
	return found
}

// pluginLibraries fetches what the fetched plugins need. Unlike a library, a plugin gets
// its optional dependencies, and its own pom manages the versions of all the indirect ones.
func (p plan) pluginLibraries() (stubs []stub) {
	var plugins []artifact
	for _, m := range p.models() {
		for _, d := range m.otherPlugins() {
			plugins = append(plugins, d.artifact)
		}
		for _, a := range m.newestPlugins() {
			for _, a.Version = range p.versions(a) {
				plugins = append(plugins, a)
			}
		}
	}
	for _, a := range plugins {
		s := p.stubOf(modelOf(p.fetched(a), p.parentOf))
		s.Dependencies = slices.DeleteFunc(s.Dependencies, func(d dependency) bool { return d.Scope == "test" || d.Scope == "provided" })
		if len(s.Dependencies) > 0 {
			stubs = append(stubs, s)
		}
	}
	return distinct(stubs)
}

// runners fetches what is only asked for as plugins run: their libraries, Surefire's provider for the framework, and JUnit's launcher.
func (p plan) runners() []stub {
	var wanted []dependency
	add := func(group, name string, versionsOf artifact) {
		for _, version := range p.versions(versionsOf) {
			wanted = append(wanted, dependency{artifact: artifact{group, name, version}})
		}
	}
	const platform, jupiter = "org.junit.platform", "org.junit.jupiter"
	add(platform, "junit-platform-launcher", artifact{Group: platform, Name: "junit-platform-commons"})
	add(jupiter, "junit-jupiter-engine", artifact{Group: jupiter, Name: "junit-jupiter-api"})
	for _, provider := range []struct{ name, group, framework string }{
		{"surefire-junit-platform", platform, "junit-platform-commons"}, {"surefire-junit4", "junit", "junit"}, {"surefire-testng", "org.testng", "testng"},
	} {
		if len(p.versions(artifact{Group: provider.group, Name: provider.framework})) > 0 {
			add("org.apache.maven.surefire", provider.name, artifact{Group: standardGroup, Name: surefirePlugin})
		}
	}
	return append(oneEach(wanted), p.pluginLibraries()...)
}

// versions returns those of an artifact whose jar is in the local repository.
func (p plan) versions(a artifact) (found []string) {
	jars, _ := fs.Glob(p.caches[0], folderOf(a)+"/*/*.jar") // the pattern is well formed
	for _, jar := range jars {
		found = append(found, path.Base(path.Dir(jar)))
	}
	return found
}
