package cargo

import (
	"maps"
	"path"
	"slices"

	"github.com/pelletier/go-toml/v2"
)

// crate is what the gate reads of a Cargo.toml.
type crate struct {
	dir string

	crateDependencies
	Target    map[string]crateDependencies
	Workspace *workspaceTable
	Package   *packageTable
	Features  map[string][]string
	Lints     lintTable

	Lib                       cargoTarget
	Bin, Test, Example, Bench []cargoTarget
}

type workspaceTable struct {
	crateDependencies
	Members, Exclude []string
	Package          packageTable
	Lints            lintTable
}

type packageTable struct {
	Autobins, Autotests, Autoexamples, Autobenches *bool
	// Each of these is a string, or else false or a table that inherits the workspace's.
	Build, Edition any
	RustVersion    any `toml:"rust-version"`
}

type lintTable struct{ Clippy map[string]any }

// crateDependencies map a name to a version or to a table.
type crateDependencies struct {
	Dependencies map[string]any
	Dev          map[string]any `toml:"dev-dependencies"`
	Build        map[string]any `toml:"build-dependencies"`
}

type cargoTarget struct {
	Name, Path             string
	Test, Doctest, Harness *bool
	RequiredFeatures       []string `toml:"required-features"`
}

func crateOf(dir string, text []byte) *crate {
	c := &crate{dir: dir}
	_ = toml.Unmarshal(text, c) // if it is broken, cargo says so
	return c
}

// plain returns a setting if it is a string.
func plain(setting any) string {
	text, _ := setting.(string)
	return text
}

func isOff(setting *bool) bool { return setting != nil && !*setting }

// dependency is one entry of a manifest's lists.
type dependency struct {
	name, path string
	optional   bool
}

func (c *crate) dependencies() (all []dependency) {
	lists := slices.AppendSeq([]crateDependencies{c.crateDependencies}, maps.Values(c.Target))
	if c.Workspace != nil {
		lists = append(lists, c.Workspace.crateDependencies)
	}
	for _, list := range lists {
		for _, set := range []map[string]any{list.Dependencies, list.Dev, list.Build} {
			for name, entry := range set {
				table, _ := entry.(map[string]any)
				all = append(all, dependency{name, plain(table["path"]), table["optional"] == true})
			}
		}
	}
	return all
}

// hasFeatures reports whether it has code that a plain build may leave out.
func (c *crate) hasFeatures() bool {
	for name := range c.Features {
		if name != "default" && !slices.Contains(c.Features["default"], name) {
			return true
		}
	}
	return slices.ContainsFunc(c.dependencies(), func(d dependency) bool { return d.optional })
}

// switchedOff counts the settings that keep cargo from running tests.
func (c *crate) switchedOff() (n int) {
	var switches []*bool
	if c.Package != nil {
		switches = append(switches, c.Package.Autotests)
	}
	for _, target := range slices.Concat([]cargoTarget{c.Lib}, c.Bin, c.Test) {
		switches = append(switches, target.Test, target.Doctest, target.Harness)
	}
	return len(slices.DeleteFunc(switches, func(on *bool) bool { return !isOff(on) }))
}

// lists reports whether one of a workspace's patterns matches a crate's folder.
func (c *crate) lists(patterns []string, dir string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(path.Join(c.dir, pattern), dir)
		return matched
	})
}
