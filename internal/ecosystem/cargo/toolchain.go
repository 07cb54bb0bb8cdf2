package cargo

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/lazy"
)

// cargoDir is CARGO_HOME in a box's own folder, and holds a repository's caches under the same name.
const cargoDir = "cargo"

type toolchain struct {
	*ecosystem.Machine
	cargoHome string
	installed bool
	sources
}

// Find implements ecosystem.Ecosystem.
func (Ecosystem) Find(_ context.Context, m *ecosystem.Machine) (ecosystem.Toolchain, error) {
	t := &toolchain{Machine: m, cargoHome: cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(m.Home, ".cargo"))}
	_, err := exec.LookPath("cargo")
	t.installed = err == nil
	m.Carry("RUSTUP_TOOLCHAIN", os.Getenv("RUSTUP_TOOLCHAIN"))
	m.CarryPaths("CARGO_HTTP_CAINFO")
	m.CarryHome("RUSTUP_HOME", ".rustup")
	m.Bins = append(m.Bins, cargoDir+"/bin")
	for _, name := range []string{"credentials", "credentials.toml", "config", "config.toml"} {
		m.Hidden = append(m.Hidden, filepath.Join(t.cargoHome, name))
	}
	return t, t.readCargoConfig()
}

// rustupCompilers returns the programs that change when rustup updates a toolchain, as those on the PATH do not.
func rustupCompilers() []string {
	home := cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(os.Getenv("HOME"), ".rustup"))
	found, _ := filepath.Glob(filepath.Join(home, "toolchains/*/bin/rustc")) // a home that is no pattern has none
	return found
}

// cargoConfig is the part of the worker's Cargo settings that boxes get: where
// crates come from, and no token.
type cargoConfig struct {
	Source     map[string]*cargoSource `toml:"source,omitempty"`
	Registries map[string]*cargoSource `toml:"registries,omitempty"`
}

type cargoSource struct {
	ReplaceWith   string `toml:"replace-with,omitempty"`
	Registry      string `toml:"registry,omitempty"`
	Index         string `toml:"index,omitempty"`
	Directory     string `toml:"directory,omitempty"`
	LocalRegistry string `toml:"local-registry,omitempty"`
}

var mayHoldCredential = lazy.Regexp(`(?i)token|secret|passw|key|\benv\b|://[^/\s]*@`)

func (t *toolchain) readCargoConfig() error {
	path := filepath.Join(t.cargoHome, "config")
	content, err := os.ReadFile(path)
	if err != nil {
		path += ".toml"
		if content, err = os.ReadFile(path); err != nil {
			return nil // Cargo's defaults, or no Cargo
		}
	}
	if !mayHoldCredential().Match(content) {
		t.Harmless = append(t.Harmless, path)
	}
	var config cargoConfig
	if err := toml.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &config); err != nil {
		return fmt.Errorf("read Cargo's settings; fix %s: %w", path, err)
	}
	for _, sources := range []map[string]*cargoSource{config.Source, config.Registries} {
		for _, source := range sources {
			t.addCargoSource(source)
		}
	}
	if standard := config.Source["crates-io"]; standard != nil {
		t.replacesDefault = standard.ReplaceWith != ""
	}
	t.Files[cargoDir+"/config.toml"], err = toml.Marshal(config)
	return err
}

func (t *toolchain) addCargoSource(source *cargoSource) {
	for _, location := range []*string{&source.Registry, &source.Index} {
		*location = t.AddSource(*location)
		if index, ok := strings.CutPrefix(*location, "sparse+"); ok {
			t.indexes = append(t.indexes, index)
		}
	}
	for _, dir := range []*string{&source.Directory, &source.LocalRegistry} {
		if *dir != "" && !filepath.IsAbs(*dir) {
			*dir = filepath.Join(t.cargoHome, "..", *dir)
		}
		t.Paths = append(t.Paths, *dir)
	}
}

//go:embed cargo.sh
var wrapper []byte

func (t *toolchain) Enter(b ecosystem.Box) map[string]string {
	env := map[string]string{"CARGO_HOME": filepath.Join(b.Inside.Own, cargoDir), "RUSTUP_AUTO_INSTALL": "0"}
	const bin = "cargo-bin"
	if dir := filepath.Join(b.Outside.Own, bin); t.installed && os.Mkdir(dir, 0o700) == nil && os.WriteFile(filepath.Join(dir, "cargo"), wrapper, 0o700) == nil {
		lend(b, dir)
		env["PATH"] = filepath.Join(b.Inside.Own, bin)
	}
	return env
}

// Offline implements ecosystem.Isolated. Without a lock file, cargo would ask for news although it has all the crates.
func (*toolchain) Offline(b ecosystem.Box) map[string]string {
	if _, err := os.Lstat(filepath.Join(b.Outside.Checkout, "Cargo.lock")); err == nil {
		return nil
	}
	return map[string]string{"CARGO_NET_OFFLINE": "true"}
}

var shared = map[string]ecosystem.Sharing{cargoDir + "/registry/cache": ecosystem.Link, cargoDir + "/registry/index": ecosystem.Clone}

func (t *toolchain) Share(_, path string, isDir bool) ecosystem.Sharing {
	return ecosystem.ShareFolders(shared, path, isDir)
}

func (t *toolchain) Warm(ctx context.Context, w ecosystem.Warmer) {
	dirs := w.Dirs("Cargo.lock")
	// A library often has no lock file.
	if slices.Contains(w.Dirs(manifestName), ".") && !slices.Contains(dirs, ".") {
		dirs = append(dirs, ".")
	}
	for _, dir := range dirs {
		// From inside the checkout, Cargo would obey a .cargo/config.toml that can name programs to run.
		const fetch = `manifest=$PWD/Cargo.toml && cd "$HOME" && exec cargo fetch --manifest-path "$manifest"`
		w.Download(ctx, "cargo", dir, "bash", "-c", fetch)
	}
}
