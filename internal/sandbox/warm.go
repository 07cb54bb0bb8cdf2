package sandbox

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/ecosystem"
)

const (
	warmTimeout = 20 * time.Minute
	// fewProjects is how many Warm compiles. A job seldom reaches all of more, so they are left to Compile.
	fewProjects = 4
	// downloaded names the stamp which says that no download is missing.
	downloaded = "downloaded"
)

// Warm downloads the repository's dependencies and compiles its usual projects. It and Compile are the only
// ways into the repository's caches. Spec.Dir must be a clean checkout of a base commit, and is left unchanged.
// A repository that does not build is no error.
func (h *Host) Warm(ctx context.Context, spec Spec) error {
	found, err := h.manifestsOf(spec)
	if err != nil || len(found.files) == 0 {
		return err
	}
	if err := h.holdForBox(ctx, spec); err != nil {
		return err
	}
	w := h.newWarmer(spec, found)
	return w.unless(ctx, func() bool { return w.done(downloaded) && w.compiled([]string{"."}) }, func() {
		if !w.done(downloaded) {
			w.download(ctx)
		}
		w.compile(ctx, w.usual())
	})
}

// Compile is the second half of Warm, for the projects in some folders.
func (h *Host) Compile(ctx context.Context, spec Spec, projects []string) error {
	found, err := h.manifestsOf(spec)
	if err != nil || len(found.files) == 0 {
		return err
	}
	hold, err := h.holdCaches(ctx, spec.Repo)
	if err != nil {
		return err
	}
	defer func() { _ = hold.release() }() // closing the file ends the lock in any case
	w := h.newWarmer(spec, found)
	return w.unless(ctx, func() bool { return w.compiled(projects) }, func() { w.compile(ctx, projects) })
}

// Compiled reports whether Compile is known to have nothing to do. It needs no Spec.Dir.
func (h *Host) Compiled(spec Spec, projects []string) bool {
	found, ok := h.recallManifests(spec)
	return ok && (len(found.files) == 0 || h.newWarmer(spec, found).compiled(projects))
}

func (h *Host) compilers() []ecosystem.Compiler {
	return ecosystem.Those[ecosystem.Compiler](h.tools.all)
}

func (h *Host) newWarmer(spec Spec, found manifests) *warmer {
	env, key := map[string]string{}, []string{found.digest, h.mode}
	for _, compiler := range h.compilers() {
		heeded, part := compiler.BuildEnv(spec.Env)
		maps.Copy(env, heeded)
		key = append(key, part)
	}
	return &warmer{host: h, manifests: found, spec: Spec{Repo: spec.Repo, Dir: spec.Dir, Env: env}, key: space.Key(key...)}
}

// unless does some work that is not done, as the only one on the repository's caches.
func (w *warmer) unless(ctx context.Context, done func() bool, work func()) error {
	if done() {
		return nil
	}
	lock, err := space.WaitForLock(ctx, filepath.Join(w.host.repoDir(w.spec.Repo), "warm.lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	if done() {
		return nil
	}
	// Commands end before ctx does, so that what they have made is kept and not begun again by each job.
	left := warmTimeout
	if end, ok := ctx.Deadline(); ok {
		left = min(left, time.Until(end)*9/10)
	}
	w.deadline = time.Now().Add(left)
	w.dropOldStamps()
	work()
	if w.err != nil {
		return fmt.Errorf("warm the repository's caches: %w", w.err)
	}
	return nil
}

// A stamp says that some work is done. It lies in the caches, so that it is evicted with them.
func (w *warmer) stampPath(work string) string {
	return filepath.Join(w.host.sharedDir(w.spec.Repo), "warm", space.Key(w.key, work))
}

func (w *warmer) done(work string) bool { return space.Fresh(w.stampPath(work), ecosystem.StaysWarm) }

func (w *warmer) stamp(work string) { w.Do(func() error { return space.Save(w.stampPath(work), nil) }) }

func (w *warmer) dropOldStamps() {
	dir := filepath.Dir(w.stampPath(""))
	for _, name := range space.Names(dir) {
		if stamp := filepath.Join(dir, name); !space.Fresh(stamp, ecosystem.StaysWarm) {
			os.Remove(stamp)
		}
	}
}

// download fetches for each toolchain. After a failure, the next job repeats only those that failed.
func (w *warmer) download(ctx context.Context) {
	var fetched []string
	w.fetching = true
	w.pass(ctx, func() {
		w.Keep(func() error { return w.host.tools.keepDownloads(w.box.slot.dir, w.box.slot.shared) })
		for i, tool := range w.host.tools.all {
			work := fmt.Sprint("download ", i)
			if w.failed = false; !w.done(work) {
				tool.Warm(ctx, w)
			}
			if !w.failed {
				fetched = append(fetched, work)
			}
		}
	})
	if w.fetching = false; len(fetched) == len(w.host.tools.all) {
		fetched = []string{downloaded}
	}
	for _, work := range slices.DeleteFunc(fetched, w.done) {
		w.stamp(work)
	}
}

func (w *warmer) usual() []string {
	dirs := []string{"."}
	for _, compiler := range w.host.compilers() {
		if usual := compiler.Usual(w); len(usual) <= fewProjects {
			dirs = append(dirs, usual...)
		}
	}
	return dirs
}

// compiling names a compiler's work on a project. What was compiled while a download was missing is done again once that is there.
func (w *warmer) compiling(compiler ecosystem.Compiler, dir string) string {
	work := fmt.Sprintf("compile %T %t %q", compiler, w.done(downloaded), dir)
	if compiler.FollowsTree(w) {
		work += w.manifests.tree
	}
	return work
}

func (w *warmer) lacking(compiler ecosystem.Compiler, dirs []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(dirs))), func(dir string) bool { return w.done(w.compiling(compiler, dir)) })
}

func (w *warmer) compiled(dirs []string) bool {
	return !slices.ContainsFunc(w.host.compilers(), func(c ecosystem.Compiler) bool { return len(w.lacking(c, dirs)) > 0 })
}

func (w *warmer) compile(ctx context.Context, dirs []string) {
	for _, compiler := range w.host.compilers() {
		lacking := w.lacking(compiler, dirs)
		w.pass(ctx, func() { compiler.Compile(ctx, w, lacking) })
		for _, dir := range lacking {
			w.stamp(w.compiling(compiler, dir))
		}
	}
}
