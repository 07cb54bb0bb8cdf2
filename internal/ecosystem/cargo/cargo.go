// Package cargo is the ecosystem of Rust's crates.
package cargo

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"example.com/mm/internal/ecosystem"
)

// Ecosystem is Rust with Cargo.
type Ecosystem struct{}

// Traits implements ecosystem.Ecosystem.
func (Ecosystem) Traits() ecosystem.Traits {
	return ecosystem.Traits{
		Name:       "Rust",
		Extensions: []string{".rs"},
		Manifests:  []string{manifestName, "Cargo.lock"},
		Pins:       []string{"Cargo.lock"},
		Vendor:     "vendor",
		Idioms:     &idioms,
		Programs:   []string{"cargo"},
		Variables:  []string{"RUSTUP_TOOLCHAIN"},
		Linters:    []ecosystem.Linter{{Name: "clippy", Config: `^\.?clippy\.toml$`}},
		Settings:   `(^|/)\.cargo/config(\.toml)?$`,
		Builds:     `^cargo (build|check)( [^;&|]*)?$`,
		Runners: map[string]*ecosystem.Runner{"cargo test": {
			Filters: "lib bins bin= test= tests doc examples example= p= package= exclude= skip= " +
				"ignored no-run list no-default-features",
			Extras:      "workspace all all-features features= F= include-ignored",
			Others:      "j= jobs= target= target-dir= profile= manifest-path= color= test-threads= format= message-format= config=",
			CoveredBy:   map[string]string{"workspace": "all", "all": "workspace", "features=": "all-features"},
			NamesFilter: true,
		}},
		Ran:         ran,
		Noise:       `^(\s*(Compiling|Downloaded|Downloading|Updating|Locking|Finished) |test .* \.\.\. ok$)`,
		InlineTests: compareTests,
		Declared:    `(?s)(^|/)src/.*\.rs$`,
	}
}

const manifestName = "Cargo.toml"

type crates struct{ *ecosystem.Tree }

// Read implements ecosystem.Ecosystem.
func (Ecosystem) Read(t *ecosystem.Tree) ecosystem.Projects { return crates{t} }

func (t crates) Checks(base ecosystem.Projects) []ecosystem.Check {
	if !t.Has(manifestName) && !base.(crates).Has(manifestName) {
		return nil
	}
	return []ecosystem.Check{{Command: "cargo build --workspace", Builds: true}, {Command: "cargo test --workspace --no-fail-fast"}}
}

func (t crates) NamesTests() bool { return len(t.Named(manifestName)) > 0 }

func (t crates) Dependencies() map[string]string {
	return t.Tree.Dependencies(manifestName, func(name string) []string { return crateOf(t.Read(name)).dependencies() })
}

func (t crates) Weakened(later ecosystem.Projects, changed []string) (found []ecosystem.Weakening) {
	result := later.(crates)
	for _, name := range changed {
		if path.Base(name) != manifestName || !t.Has(name) || !result.Has(name) {
			continue
		}
		was, is := crateOf(t.Read(name)), crateOf(result.Read(name))
		dropped := func(manifest string) bool {
			return t.Has(manifest) && was.hasMember(name, manifest) && !is.hasMember(name, manifest)
		}
		if is.switchedOff() > was.switchedOff() || slices.ContainsFunc(result.Files, dropped) {
			found = append(found, ecosystem.Weakening{Subject: name, Detail: "This manifest now keeps cargo from running some tests.", OfCheck: true})
		}
	}
	return found
}

// docTests stands for all examples in doc comments, which cargo names by their file and line.
const docTests = "doc tests"

var testLine = regexp.MustCompile(`^test (\S+)( - .*)? \.\.\. (.*)`)

// ran goes by a test's own name, which outlasts a move to another module.
func ran(line string) string {
	m := testLine.FindStringSubmatch(line)
	switch {
	// What a test's child process prints can stand where the result should, so all but "ignored" counts.
	case m == nil || strings.Contains(m[3], "ignored"):
		return ""
	case strings.Contains(m[2], "(line "):
		return docTests
	}
	return m[1][strings.LastIndexByte(m[1], ':')+1:]
}

// crate is what the gate reads of a Cargo.toml.
type crate struct {
	crateDependencies
	Target    map[string]crateDependencies
	Workspace struct {
		crateDependencies
		Members, Exclude []string
	}
	Package   struct{ Autotests *bool }
	Lib       cargoTarget
	Bin, Test []cargoTarget
}

// crateDependencies map a name to a version or to a table.
type crateDependencies struct {
	Dependencies map[string]any
	Dev          map[string]any `toml:"dev-dependencies"`
	Build        map[string]any `toml:"build-dependencies"`
}

type cargoTarget struct{ Test, Doctest, Harness *bool }

func crateOf(text []byte) crate {
	var c crate
	_ = toml.Unmarshal(text, &c) // if it is broken, cargo says so
	return c
}

func (c crate) dependencies() []string {
	var names []string
	for _, d := range slices.AppendSeq([]crateDependencies{c.crateDependencies, c.Workspace.crateDependencies}, maps.Values(c.Target)) {
		for _, set := range []map[string]any{d.Dependencies, d.Dev, d.Build} {
			names = slices.AppendSeq(names, maps.Keys(set))
		}
	}
	return names
}

// switchedOff counts the settings that keep cargo from running tests.
func (c crate) switchedOff() int {
	switches := []*bool{c.Package.Autotests}
	for _, target := range slices.Concat([]cargoTarget{c.Lib}, c.Bin, c.Test) {
		switches = append(switches, target.Test, target.Doctest, target.Harness)
	}
	return len(slices.DeleteFunc(switches, func(on *bool) bool { return on == nil || *on })) + len(c.Workspace.Exclude)
}

// hasMember reports whether the workspace, whose manifest is root, lists another manifest's crate.
func (c crate) hasMember(root, manifest string) bool {
	return slices.ContainsFunc(c.Workspace.Members, func(member string) bool {
		matched, _ := path.Match(path.Join(path.Dir(root), member, "Cargo.toml"), manifest)
		return matched
	})
}
