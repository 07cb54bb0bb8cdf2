// Package cargo is the ecosystem of Rust's crates.
package cargo

import "example.com/mm/internal/ecosystem"

// Ecosystem is Rust with Cargo.
type Ecosystem struct{}

// Traits implements ecosystem.Ecosystem.
func (Ecosystem) Traits() ecosystem.Traits {
	return ecosystem.Traits{
		Name:       "Rust",
		Extensions: []string{".rs"},
		Manifests:  []string{manifestName, "Cargo.lock"},
		Pins:       []string{manifestName, "Cargo.lock"},
		Vendor:     "vendor",
		Idioms:     &idioms,
		Programs:   []string{"cargo", "rustc"},
		Installed:  rustupCompilers,
		Variables:  []string{"RUSTUP_TOOLCHAIN"},
		Linters:    []ecosystem.Linter{{Name: "clippy", Config: clippyConfig}, {Name: "rustfmt", Config: rustfmtConfig}},
		Settings:   settingsPattern,
		Builds:     `^cargo (build|check)( [^;&|]*)?$`,
		Runners: map[string]*ecosystem.Runner{"cargo test": {
			Filters: "lib bins bin= test= tests doc examples example= p= package= exclude= skip= " +
				"ignored no-run list no-default-features",
			Extras:      "workspace all all-features features= F= include-ignored",
			Others:      "j= jobs= target= target-dir= profile= manifest-path= color= test-threads= format= message-format= config=",
			CoveredBy:   map[string]string{"workspace": "all", "all": "workspace", "features=": "all-features"},
			NamesFilter: true,
		}},
		StandIns:     []string{"cargo"},
		CompileError: `(?m)^\S+\.rs:\d+:\d+: error.*(\n([ \d]|\.\.\.|help:|note:).*)*`,
		Noise:        `^(\s*(Checking|Compiling|Downloaded|Downloading|Updating|Locking|Finished) |test .* \.\.\. ok$)`,
		InlineTests:  compareTests,
		Declared:     `(?s)(^|/)src/.*\.rs$`,
	}
}

const (
	manifestName    = "Cargo.toml"
	settingsPattern = `(^|/)\.cargo/config(\.toml)?$`
)
