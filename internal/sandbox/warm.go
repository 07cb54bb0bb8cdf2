package sandbox

import (
	"context"
	"fmt"
	"maps"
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
	// warmed names the stamp of a Warm in which no download failed.
	warmed = "warmed"
)

// Warm downloads the repository's dependencies and compiles its usual projects. It and
// Compile are the only ways into the repository's caches. Spec.Dir must be a clean checkout
// of a base commit, and is left unchanged. None of its sources is run. It is best
// effort: a repository that does not build is not an error.
func (h *Host) Warm(ctx context.Context, spec Spec) error {
	found, err := h.manifestsOf(spec)
	if err != nil || len(found.files) == 0 {
		return err
	}
	if err := h.holdForBox(ctx, spec); err != nil {
		return err
	}
	w := h.newWarmer(spec, found)
	return w.unless(ctx, func() bool { return w.done(warmed) }, func() {
		whole := w.download(ctx)
		w.compile(ctx, w.lacking(w.usual(), whole), whole)
		if whole {
			w.stamp(warmed)
		}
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
	return w.unless(ctx, func() bool { return w.compiled(projects) }, func() {
		whole := w.done(warmed)
		w.compile(ctx, w.lacking(projects, whole), whole)
	})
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
	if w.deadline = time.Now().Add(warmTimeout); !done() {
		work()
	}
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

// download reports whether all was fetched. If not, the next job repeats only the toolchains that failed.
func (w *warmer) download(ctx context.Context) (whole bool) {
	var fetched []string
	whole, w.fetching = true, true
	w.pass(ctx, func() {
		w.Keep(func() error { return w.host.tools.keepDownloads(w.box.slot.dir, w.box.slot.shared) })
		for i, tool := range w.host.tools.all {
			work := fmt.Sprint("download ", i)
			if w.failed = false; w.done(work) {
				continue
			}
			if tool.Warm(ctx, w); w.failed {
				whole = false
			} else {
				fetched = append(fetched, work)
			}
		}
	})
	if w.fetching = false; !whole {
		for _, work := range fetched {
			w.stamp(work)
		}
	}
	return whole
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

// compiling names the work on a project. What was compiled while a download was missing is done again once that is there.
func compiling(dir string, whole bool) string { return fmt.Sprint("compile ", whole, " ", dir) }

func (w *warmer) lacking(dirs []string, whole bool) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(dirs))), func(dir string) bool { return w.done(compiling(dir, whole)) })
}

func (w *warmer) compiled(dirs []string) bool { return len(w.lacking(dirs, w.done(warmed))) == 0 }

func (w *warmer) compile(ctx context.Context, dirs []string, whole bool) {
	for _, compiler := range w.host.compilers() {
		w.pass(ctx, func() { compiler.Compile(ctx, w, dirs) })
	}
	for _, dir := range dirs {
		w.stamp(compiling(dir, whole))
	}
}
