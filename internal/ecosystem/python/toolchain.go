package python

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/python/venv"
)

// homeDir is mm-venv's folder in a box's own, and holds a repository's layers under the same name.
const (
	homeDir   = "python"
	layersDir = homeDir + "/" + venv.Layers
)

type toolchain struct{}

// Find implements ecosystem.Ecosystem.
func (Ecosystem) Find(ctx context.Context, m *ecosystem.Machine) (ecosystem.Toolchain, error) {
	m.Carry("PYENV_VERSION", os.Getenv("PYENV_VERSION"))
	m.CarryHome("PYENV_ROOT", ".pyenv")
	m.Bins = append(m.Bins, homeDir+"/bin", "home/.local/bin")
	sites, seen := siteSettings(m.Home)
	pip, uv := settingsFiles(m.Home, defaultSite(ctx, seen))
	pip = append(sites, pip...)
	m.Hidden = slices.Concat(m.Hidden, seen, pip, uv, []string{filepath.Join(m.Home, ".config/pypoetry/auth.toml")})
	if os.Getenv("PIP_CONFIG_FILE") == os.DevNull {
		pip = nil
	}
	carrySources(m, readSources(pip, uv, os.Getenv))
	return toolchain{}, nil
}

// Enter puts the environment of the checkout's root first on the PATH. It is empty until something installs it.
func (toolchain) Enter(b ecosystem.Box) map[string]string {
	// If this fails, the box has no room for anything, and its commands say that the program is missing.
	bin := filepath.Join(b.Outside.Own, homeDir, "bin")
	_ = os.MkdirAll(bin, 0o700)
	_ = os.Symlink(b.Inside.Self, filepath.Join(bin, venv.Program))
	home := filepath.Join(b.Inside.Own, homeDir)
	return map[string]string{
		venv.HomeVar: home, venv.CheckoutVar: b.Inside.Checkout, "PATH": filepath.Join(venv.Dir(home, "."), "bin"),
		// Python takes a compiled file for current if its source has the same size and the same second.
		"PYTHONDONTWRITEBYTECODE": "1",
	}
}

func (toolchain) Share(_, name string, isDir bool) ecosystem.Sharing {
	switch {
	case isDir && (name == homeDir || name == layersDir):
		return ecosystem.Descend
	case isDir && path.Dir(name) == layersDir && !strings.HasPrefix(path.Base(name), venv.Unfinished):
		return ecosystem.Link
	}
	return ecosystem.Unshared
}

func (toolchain) Warm(ctx context.Context, w ecosystem.Warmer) {
	if !slices.ContainsFunc(Ecosystem{}.Traits().Pins, func(pin string) bool { return len(w.Dirs(pin)) > 0 }) {
		return
	}
	for _, p := range read(w.Tree()).all() {
		if !p.isDefault() {
			continue
		}
		// Poetry would load plugins from this folder. A download that fails is not repeated
		// for each job, since most such failures last: a package has no wheel.
		if w.Run(ctx, p.Dir, nil, "rm", "-rf", ".poetry", "poetry.toml") {
			w.Run(ctx, p.Dir, nil, strings.Fields(p.venvCommand("--download"))...)
		}
	}
	w.Do(func() error { return trim(w.Box().Outside) })
}

// layerLife is how long a layer is kept once no base commit asks for it.
const layerLife = 7 * 24 * time.Hour

// trim notes which of the repository's layers the box has used, and deletes those that none has for long.
func trim(f ecosystem.Folders) error {
	layers := filepath.Join(f.Repo, layersDir)
	for _, name := range space.Names(layers) {
		if _, err := os.Lstat(filepath.Join(f.Own, homeDir, venv.Used, name)); err == nil {
			_ = os.Chtimes(filepath.Join(layers, name), time.Time{}, time.Now()) // at worst it is made again
		}
	}
	return space.Retire(layers, layerLife, f.Own)
}
