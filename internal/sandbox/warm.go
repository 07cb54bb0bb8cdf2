package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
)

const warmTimeout = 20 * time.Minute

// Warm downloads the repository's dependencies and compiles what it can: the
// only way into its caches. Spec.Dir must be a clean checkout of a base commit,
// and is left unchanged. No code of the repository runs. It is best effort: a
// repository that does not build is not an error.
func (h *Host) Warm(ctx context.Context, spec Spec) error {
	found, err := h.manifestsOf(spec)
	if err != nil || len(found.files) == 0 {
		return err
	}
	env, key := map[string]string{}, []string{found.digest, h.mode}
	for _, compiler := range ecosystem.Those[ecosystem.Compiler](h.tools.all) {
		heeded, part := compiler.BuildEnv(spec.Env)
		maps.Copy(env, heeded)
		key = append(key, part)
	}
	spec = Spec{Repo: spec.Repo, Dir: spec.Dir, Env: env}
	if err := h.holdForBox(ctx, spec); err != nil {
		return err
	}
	// The stamp lies in the caches, so that it is evicted with them.
	stampPath := filepath.Join(h.sharedDir(spec.Repo), "warm", space.Key(key...))
	if space.Fresh(stampPath, ecosystem.StaysWarm) {
		return nil
	}
	lock, err := space.WaitForLock(ctx, filepath.Join(h.repoDir(spec.Repo), "warm.lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	if space.Fresh(stampPath, ecosystem.StaysWarm) {
		return nil
	}
	for _, compiler := range ecosystem.Those[ecosystem.Compiler](h.tools.all) {
		compiler.Trim(h.sharedDir(spec.Repo))
	}
	w := &warmer{host: h, manifests: found, deadline: time.Now().Add(warmTimeout)}
	defer w.close()
	w.pass(ctx, spec, func() {
		for _, tool := range h.tools.all {
			tool.Warm(ctx, w)
		}
	})
	for _, steps := range w.again {
		w.pass(ctx, spec, steps)
	}
	if w.err != nil {
		return fmt.Errorf("warm the repository's caches: %w", w.err)
	}
	if w.incomplete {
		return nil
	}
	return space.Save(stampPath, nil)
}

// warmer runs Warm's commands, and remembers the first error of the sandbox itself.
type warmer struct {
	manifests
	host       *Host
	box        *Box // of the current pass
	used       []*Box
	again      []func()
	deadline   time.Time
	incomplete bool // a download failed, so the next job tries again
	err        error
}

// pass runs steps in an ordinary box, on a copy of the checkout, since the tools
// update their lock files. Then it moves the box's caches into the repository's.
func (w *warmer) pass(ctx context.Context, spec Spec, steps func()) {
	if w.err != nil {
		return
	}
	if w.box, w.err = w.host.startOnCopy(ctx, spec); w.err != nil {
		return
	}
	w.used = append(w.used, w.box)
	steps()
	if w.err != nil {
		return
	}
	w.box.session.stop()
	w.err = w.host.tools.keepDownloads(w.box.slot.dir, w.box.slot.shared)
	for _, compiler := range ecosystem.Those[ecosystem.Compiler](w.host.tools.all) {
		w.err = errors.Join(w.err, compiler.Keep(w.Box()))
	}
}

func (w *warmer) Box() ecosystem.Box { return w.box.described() }

func (w *warmer) Again(steps func()) { w.again = append(w.again, steps) }

func (w *warmer) Do(step func() error) {
	if w.err == nil {
		w.err = step()
	}
}

func (w *warmer) close() {
	for _, b := range w.used {
		b.Close()
	}
}

func (h *Host) startOnCopy(ctx context.Context, spec Spec) (*Box, error) {
	slot, err := h.takeSlot(ctx, spec.Repo)
	if err != nil {
		return nil, err
	}
	source := withoutGit{os.DirFS(spec.Dir)}
	spec.Dir = filepath.Join(slot.outside, "checkout")
	if err := os.CopyFS(spec.Dir, source); err != nil {
		return nil, errors.Join(err, slot.release())
	}
	return h.startIn(ctx, slot, spec)
}

// withoutGit is a checkout without its .git folders.
type withoutGit struct{ fs.FS }

func (f withoutGit) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(f.FS, name)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == ".git" }), err
}

func (f withoutGit) ReadLink(name string) (string, error)   { return fs.ReadLink(f.FS, name) }
func (f withoutGit) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(f.FS, name) }

func (w *warmer) Run(ctx context.Context, dir string, stdout io.Writer, args ...string) (ok bool) {
	cmd := Command{Dir: dir, Args: args, Stdout: stdout, Setup: true}
	if cmd.Timeout = time.Until(w.deadline); w.err != nil || cmd.Timeout <= 0 {
		return false
	}
	var watch space.FullWatch
	cmd.Stderr = &watch
	if cmd.Stdout == nil {
		cmd.Stdout = &watch
	}
	var result Result
	result, w.err = w.box.Run(ctx, cmd)
	// A tool may leave half a download under its final name, so nothing of this pass is kept.
	if w.err == nil && (result.DiskFull || watch.Full) {
		w.err = space.ErrFull
	}
	return w.err == nil && result.ExitCode == 0
}

func (w *warmer) Download(ctx context.Context, program, dir string, args ...string) {
	if _, err := exec.LookPath(program); err == nil && !w.Run(ctx, dir, nil, args...) {
		w.incomplete = true
	}
}

// manifests are the files that say what a checkout depends on.
type manifests struct {
	files  []string
	digest string
	tree   string // Spec.Tree
}

// manifestsOf remembers each repository's last, since looking walks the whole checkout.
func (h *Host) manifestsOf(spec Spec) (manifests, error) {
	h.manifestsMu.Lock()
	found, ok := h.manifests[spec.Repo]
	h.manifestsMu.Unlock()
	if ok && spec.Tree != "" && found.tree == spec.Tree {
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
