package cargo

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/lazy"
)

// To build dependencies is to run their build scripts and macros. So they are built in a checkout that
// holds nothing but the recipe, and are lent only to one with the same recipe, which would run the same.
// A repository's caches hold them as builtDir/RECIPE/TARGET, each a whole target folder.
const builtDir = "cargo-built"

const (
	// recipeLife is how long builds are kept once the base has another recipe, and buildLife how long in any case.
	recipeLife, buildLife = 2 * ecosystem.StaysWarm, 30 * 24 * time.Hour
	// unbuildable stands for each of the repository's own sources, so that cargo can take none of its crates for built.
	unbuildable = `compile_error!("only the dependencies are built");`
)

//go:embed lend.sh
var lendScript []byte

// recipe has the files that decide which dependencies are built, and how.
type recipe map[string][]byte

var (
	recipeFile = lazy.Regexp(`(^|/)(Cargo\.(toml|lock)|rust-toolchain(\.toml)?|\.cargo/config(\.toml)?)$`)
	// buildVariable is one that build scripts heed, and do not all declare.
	buildVariable = lazy.Regexp(`^(CARGO|RUST|CC|CXX|CMAKE|PKG_CONFIG|BINDGEN)|FLAGS$|_(DIR|STATIC)$`)
)

func recipeIn(checkout string) recipe {
	r, files := recipe{}, ecosystem.Confined(checkout)
	// A file that cannot be read is in no recipe, and so in no build.
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case err != nil || name == ".":
		case entry.IsDir() && (base == "target" || base != ".cargo" && ecosystem.Ignored(base)):
			return fs.SkipDir
		case entry.Type().IsRegular() && recipeFile().MatchString(name):
			r[name], _ = fs.ReadFile(files, name)
		}
		return nil
	})
	return r
}

// folder returns where the recipe's builds are, below a repository's caches.
func (r recipe) folder(env map[string]string) string {
	parts := append(slices.DeleteFunc(ecosystem.Environ(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !buildVariable().MatchString(name)
	}), compilerIdentity())
	for _, name := range slices.Sorted(maps.Keys(r)) {
		parts = append(parts, name, string(r[name]))
	}
	return filepath.Join(builtDir, space.Key(parts...))
}

func compilerIdentity() (identity string) {
	program, _ := exec.LookPath("rustc")
	for _, name := range append(rustupCompilers(), program) {
		if info, err := os.Stat(name); err == nil {
			identity += fmt.Sprintln(name, info.Size(), info.ModTime().UnixNano())
		}
	}
	return identity + os.Getenv("RUSTUP_TOOLCHAIN")
}

// lend returns a folder for the PATH whose cargo takes the checkout's built dependencies, or "" if there are none.
func lend(b ecosystem.Box) string {
	if len(space.Names(filepath.Join(b.Outside.Repo, builtDir))) == 0 {
		return ""
	}
	const bin = "cargo-lend"
	dir, built := filepath.Join(b.Outside.Own, bin), filepath.Join(b.Inside.Repo, recipeIn(b.Outside.Checkout).folder(b.Env))
	if errors.Join(os.Mkdir(dir, 0o700), os.Symlink(built, filepath.Join(dir, "built")), os.WriteFile(filepath.Join(dir, "cargo"), lendScript, 0o700)) != nil {
		return "" // the box builds them itself
	}
	return filepath.Join(b.Inside.Own, bin)
}

// BuildEnv implements ecosystem.Compiler.
func (*toolchain) BuildEnv(map[string]string) (map[string]string, string) {
	return nil, compilerIdentity()
}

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
func (*toolchain) Compile(ctx context.Context, w ecosystem.Warmer, dirs []string) {
	if _, err := exec.LookPath("cargo"); err != nil || len(w.Dirs(manifestName)) == 0 {
		return
	}
	t := cratesOf(w.Tree())
	// A checkout at the desk may have a build of its own.
	dirs = slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
		return t.workspaces[dir] == nil || t.workspaces[dir].dir != dir || t.Holds(path.Join(dir, "target")) || !t.usesLibraries(dir)
	})
	if len(dirs) == 0 || !w.Box().FixedPaths {
		return
	}
	box := w.Box()
	r := recipeIn(box.Outside.Checkout)
	cache := filepath.Join(box.Outside.Repo, r.folder(nil))
	inside, outside := sharedTarget(box, box.Inside), sharedTarget(box, box.Outside)
	w.Do(func() error {
		return errors.Join(trim(cache, box.Outside.Own), r.replace(box.Outside.Checkout, t.Files))
	})
	for _, dir := range dirs {
		kept := filepath.Join(cache, strings.ReplaceAll(cmp.Or(inside, filepath.Join(box.Inside.Checkout, dir, "target")), "/", "%"))
		if _, err := os.Lstat(kept); err == nil {
			continue
		}
		for _, command := range t.building(t.workspaces[dir]) {
			w.Run(ctx, dir, nil, strings.Fields(command)...)
		}
		w.Keep(func() error {
			target := cmp.Or(outside, filepath.Join(box.Outside.Checkout, dir, "target"))
			// A build script could have made it a link to any folder of the worker's.
			if resolved, _ := filepath.EvalSymlinks(target); resolved != target {
				return nil
			}
			return os.Rename(target, kept)
		})
	}
}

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

// replace leaves nothing in a checkout but the recipe, and the names of the Rust files among some.
func (r recipe) replace(checkout string, files []string) (err error) {
	for _, name := range space.Names(checkout) {
		err = errors.Join(err, os.RemoveAll(filepath.Join(checkout, name)))
	}
	if err != nil {
		return err
	}
	for _, name := range files {
		if content, ok := r[name]; ok {
			err = errors.Join(err, space.Save(filepath.Join(checkout, name), content))
		} else if isRust(name) {
			err = errors.Join(err, space.Save(filepath.Join(checkout, name), []byte(unbuildable)))
		}
	}
	return err
}

// trim notes that a recipe's folder is in use, and moves old builds into a folder that is about to be deleted.
func trim(current, trash string) error {
	err := errors.Join(os.MkdirAll(current, 0o700), os.Chtimes(current, time.Time{}, time.Now()))
	for dir, life := range map[string]time.Duration{filepath.Dir(current): recipeLife, current: buildLife} {
		for _, name := range space.Names(dir) {
			if old := filepath.Join(dir, name); !space.Fresh(old, life) {
				err = errors.Join(err, os.Rename(old, filepath.Join(trash, "old-build-"+space.Key(name))))
			}
		}
	}
	return err
}
