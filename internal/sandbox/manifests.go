package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
)

// manifests are the files that say what a checkout depends on.
type manifests struct {
	files  []string
	digest string
	tree   string // Spec.Tree
}

// manifestsOf remembers each repository's last, since looking walks the whole checkout.
func (h *Host) manifestsOf(spec Spec) (manifests, error) {
	if found, ok := h.recallManifests(spec); ok {
		return found, nil
	}
	found, err := findManifests(spec.Dir)
	if err == nil {
		found.tree = spec.Tree
		h.manifestsMu.Lock()
		defer h.manifestsMu.Unlock()
		h.manifests[spec.Repo] = found
	}
	return found, err
}

func (h *Host) recallManifests(spec Spec) (manifests, bool) {
	h.manifestsMu.Lock()
	defer h.manifestsMu.Unlock()
	found, ok := h.manifests[spec.Repo]
	return found, ok && spec.Tree != "" && found.tree == spec.Tree
}

func findManifests(dir string) (manifests, error) {
	var found manifests
	root := os.DirFS(dir)
	err := fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := entry.Name()
		if entry.IsDir() && path != "." && ecosystem.Ignored(name) {
			return fs.SkipDir
		}
		if !entry.Type().IsRegular() || !known.IsPin(name) {
			return nil
		}
		content, err := fs.ReadFile(root, path)
		found.files, found.digest = append(found.files, path), space.Key(found.digest, path, string(content))
		return err
	})
	if err != nil {
		return manifests{}, fmt.Errorf("look for dependencies in %s: %w", dir, err)
	}
	return found, nil
}

// Dirs returns the folders that hold a manifest of this name.
func (m manifests) Dirs(name string) []string {
	var dirs []string
	for _, path := range m.files {
		if filepath.Base(path) == name {
			dirs = append(dirs, filepath.Dir(path))
		}
	}
	return dirs
}
