package cargo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/ecosystem"
)

// builtDir holds a repository's built dependencies as RECIPE/TARGET, each a whole target folder. To build them is to
// run their build scripts and macros, so they are lent only to a checkout with the same recipe, which would run the same.
const builtDir = "cargo-built"

// recipeLife is how long builds are kept once the base has another recipe, and buildLife how long in any case.
const recipeLife, buildLife = 2 * ecosystem.StaysWarm, 30 * 24 * time.Hour

// mostRecipes is how many keep their builds. In a busy repository each base may have another, and a build may take gigabytes.
const mostRecipes = 3

// lend shows cargo.sh, in a folder of the box's own, where the checkout's built dependencies are. Without that the box builds them itself.
func lend(b ecosystem.Box, dir string) {
	if len(space.Names(filepath.Join(b.Outside.Repo, builtDir))) == 0 {
		return
	}
	if built, err := recipeFolder(b.Outside.Checkout, b.Env); err == nil && os.Symlink(b.Inside.Checkout, filepath.Join(dir, "checkout")) == nil {
		_ = os.Symlink(filepath.Join(b.Inside.Repo, built), filepath.Join(dir, "built"))
	}
}

// BuildEnv implements ecosystem.Compiler.
func (*toolchain) BuildEnv(map[string]string) (map[string]string, string) {
	return nil, compilerIdentity()
}

// FollowsTree implements ecosystem.Compiler.
func (*toolchain) FollowsTree(w ecosystem.Warmer) bool { return len(w.Dirs(manifestName)) > 0 }

// Usual implements ecosystem.Compiler.
func (*toolchain) Usual(w ecosystem.Warmer) (dirs []string) {
	if len(w.Dirs(manifestName)) > 0 {
		for _, usual := range cratesOf(w.Tree()).usual() {
			dirs = append(dirs, usual.dir)
		}
	}
	return dirs
}

// Compile builds the dependencies of some workspaces, as their checks need them.
func (t *toolchain) Compile(ctx context.Context, w ecosystem.Warmer, dirs []string) {
	if !t.installed || len(w.Dirs(manifestName)) == 0 {
		return
	}
	found := cratesOf(w.Tree())
	// A checkout at the desk may have a build of its own.
	dirs = slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
		return found.workspaces[dir] == nil || found.workspaces[dir].dir != dir || found.Holds(path.Join(dir, "target")) || !found.usesLibraries(dir)
	})
	if len(dirs) == 0 || !w.Box().FixedPaths {
		return
	}
	box := w.Box()
	folder, err := recipeFolder(box.Outside.Checkout, nil)
	if errors.Is(err, errNoRecipe) {
		return
	}
	cache := filepath.Join(box.Outside.Repo, folder)
	w.Do(func() error {
		if err != nil {
			return err
		}
		return errors.Join(trim(cache, box.Outside.Own), strip(box.Outside.Checkout))
	})
	contained := true
	for _, dir := range dirs {
		kept := filepath.Join(cache, strings.ReplaceAll(filepath.Join(box.Inside.Checkout, dir, "target"), "/", "%"))
		if _, err := os.Lstat(kept); err == nil || !w.Run(ctx, dir, nil, "cargo", "fetch") {
			continue
		}
		script := fmt.Sprintf(containedScript, strings.Join(found.building(found.workspaces[dir]), "\n"))
		contained = contained && w.Run(ctx, dir, nil, "bash", "-c", script, "bash", box.Inside.Checkout, box.Inside.Own, box.Inside.Tmp)
		w.Keep(func() error {
			target := filepath.Join(box.Outside.Checkout, dir, "target")
			// A build script could have made it a link to any folder of the worker's.
			if resolved, _ := filepath.EvalSymlinks(target); resolved != target || !contained {
				return os.MkdirAll(kept, 0o700) // so that it is not tried again
			}
			return os.Rename(target, kept)
		})
	}
}

// containedScript runs commands, and fails if they leave anything in the folders "$@" but for cargo's own
// files. Another box would lack that, although cargo would take the build script that made it for done.
const containedScript = `began=$(mktemp)
%s
[ -z "$(find "$@" \( -name target -o -path "$CARGO_HOME/.*" -o -path "$CARGO_HOME/registry/index" \) -prune \
	-o ! -type d -cnewer "$began" -print -quit)" ]`

// usesLibraries reports whether a workspace may depend on a crate that is not the tree's.
func (t *crates) usesLibraries(dir string) bool {
	return slices.ContainsFunc(t.workspaces[dir].members, func(c *crate) bool {
		return slices.ContainsFunc(c.dependencies(), func(d dependency) bool { return d.path == "" })
	})
}

// building returns commands that need the same of a workspace's dependencies as its checks do.
func (t *crates) building(w *workspace) []string {
	commands := []string{"cargo build --workspace --keep-going"}
	if t.hasTests(w) {
		commands = append(commands, "cargo build --workspace --tests --examples --profile test --keep-going")
	}
	if !slices.Contains(t.usual(), w) {
		return commands
	}
	for _, linter := range t.linters(w, nil) {
		if _, targets, ok := strings.Cut(linter.Command, "cargo clippy"); ok {
			commands = append(commands, "cargo check --keep-going"+targets)
		}
	}
	return append(commands, t.featureChecks(w)...)
}

// trim notes that a recipe's folder is in use, and moves old builds into a folder that is about to be deleted.
func trim(current, trash string) error {
	err := errors.Join(os.MkdirAll(current, 0o700), os.Chtimes(current, time.Time{}, time.Now()))
	all := filepath.Dir(current)
	var ages []time.Duration
	for _, name := range space.Names(all) {
		ages = append(ages, time.Since(space.Entry{Path: filepath.Join(all, name)}.Used()))
	}
	life := recipeLife
	if slices.Sort(ages); len(ages) > mostRecipes {
		life = min(life, ages[mostRecipes])
	}
	return errors.Join(err, space.Retire(all, life, trash), space.Retire(current, buildLife, trash))
}
