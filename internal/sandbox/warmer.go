package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/ecosystem"
)

// warmer is an ecosystem.Warmer. It remembers the first error of the sandbox itself.
type warmer struct {
	manifests
	host *Host
	spec Spec
	// key changes with all that the caches are filled from.
	key      string
	deadline time.Time
	tree     *ecosystem.Tree
	err      error

	// fetching opens the package sources, and failed says that a download did.
	fetching, failed bool
	// start starts the current pass's box, and keep is what is left to do once that has ended.
	start func() (*Box, error)
	box   *Box
	keep  []func() error
	again []func()
}

// pass runs steps in an ordinary box, on a copy of the checkout, since the tools update their lock files.
// The box starts when a step needs it. It lasts through the pass of a step's Again, which so gets the next slot.
func (w *warmer) pass(ctx context.Context, steps func()) {
	if w.err != nil {
		return
	}
	w.box, w.keep, w.again = nil, nil, nil
	w.start = func() (*Box, error) { return w.host.startOnCopy(ctx, w.spec) }
	steps()
	if w.box == nil {
		return
	}
	defer w.box.Close()
	w.box.session.stop()
	for _, step := range w.keep {
		w.Do(step)
	}
	for _, steps := range w.again {
		w.pass(ctx, steps)
	}
}

func (w *warmer) Tree() *ecosystem.Tree {
	if w.tree == nil {
		var err error
		w.tree, err = ecosystem.ListTree(withoutGit{ecosystem.Confined(w.spec.Dir)})
		w.err = cmp.Or(w.err, err)
	}
	return w.tree
}

func (w *warmer) Env() map[string]string { return w.spec.Env }

func (w *warmer) Box() ecosystem.Box {
	if w.box == nil && w.err == nil {
		w.box, w.err = w.start()
	}
	if w.box == nil {
		return ecosystem.Box{}
	}
	return w.box.described()
}

func (w *warmer) Again(steps func()) { w.again = append(w.again, steps) }

func (w *warmer) Keep(step func() error) { w.keep = append(w.keep, step) }

func (w *warmer) Do(step func() error) {
	if w.err == nil {
		err := step()
		w.err = cmp.Or(w.err, err)
	}
}

func (w *warmer) Run(ctx context.Context, dir string, stdout io.Writer, args ...string) (ok bool) {
	w.Box()
	cmd := Command{Dir: dir, Args: args, Stdout: stdout, Setup: w.fetching}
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

func (w *warmer) Download(ctx context.Context, program, dir string, args ...string) (ok bool) {
	if _, err := exec.LookPath(program); err != nil {
		return false
	}
	ok = w.Run(ctx, dir, nil, args...)
	w.failed = w.failed || !ok
	return ok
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
