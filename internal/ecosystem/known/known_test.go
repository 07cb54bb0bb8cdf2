package known

import (
	"testing"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/golang"
)

// These are found by type assertion, which a changed signature would fail in silence.
var (
	_ ecosystem.Reporting = (*golang.Code)(nil)
	_ ecosystem.Parsed    = (*golang.Code)(nil)
	_ ecosystem.Covering  = (*golang.Code)(nil)
	_ ecosystem.Compiler  = (*golang.Toolchain)(nil)
	_ ecosystem.Proxy     = (*golang.Toolchain)(nil)
)

func TestFilesAreKnownByTheirPaths(t *testing.T) {
	type kind struct{ manifest, pin, vendored, settings bool }
	for name, want := range map[string]kind{
		"go.mod":                      {manifest: true, pin: true},
		"a/Cargo.toml":                {manifest: true, pin: true},
		"web/package-lock.json":       {manifest: true, pin: true},
		"vendor/a.test/lib/lib.go":    {vendored: true},
		"web/node_modules/a/index.js": {vendored: true},
		".cargo/config.toml":          {settings: true},
		"web/jest.config.js":          {settings: true},
		"myvendor/vendor.go":          {},
		"config.toml":                 {},
	} {
		if got := (kind{IsManifest(name), IsPin(name), IsVendored(name), Settings().MatchString(name)}); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestACommandThatAlsoTestsIsNoBuild(t *testing.T) {
	for command, want := range map[string]bool{
		"cargo check --workspace": true, "npm run build": true, "npm run build && npm test": false, "cargo test": false,
	} {
		if got := Builds().MatchString(command); got != want {
			t.Errorf("%s: got %v, want %v", command, got, want)
		}
	}
}
