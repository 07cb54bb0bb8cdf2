package cargo

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/lazy"
)

// A checkout's recipe is all of it that can bear on how its dependencies are built: the manifests, and any
// other file that a dependency's build script or macro may look for. Those are built with nothing else in sight.

var (
	// outsideRecipe matches what only a crate's own build or people read.
	outsideRecipe = lazy.Regexp(`\.(rs|md)$|(^|/)(tests|benches|examples)/|^\.\w+/workflows/`)
	// leadsOutside matches a link's target, or cargo's settings, where they name such a folder.
	leadsOutside  = lazy.Regexp(`(^|[/"'])(tests|benches|examples)([/"']|$)`)
	cargoSettings = lazy.Regexp(settingsPattern)
	// buildVariable is one that build scripts heed, and do not all declare.
	buildVariable = lazy.Regexp(`^(CARGO|RUST|CC|CXX|CMAKE|PKG_CONFIG|BINDGEN)|FLAGS$|_(DIR|STATIC)$`)
)

var errNoRecipe = errors.New("a dependency may be led to files outside the recipe")

// inRecipe goes by a file's path within the nearest crate, which may itself be an example.
func inRecipe(checkout, name string) bool {
	for dir := path.Dir(name); dir != "." && outsideRecipe().MatchString(name); dir = path.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(checkout, dir, manifestName)); err == nil {
			name = name[len(dir)+1:]
			break
		}
	}
	return !outsideRecipe().MatchString(name)
}

// eachFile visits a checkout's files and links, but for those of git and of builds.
func eachFile(checkout string, visit func(name string, entry fs.DirEntry) error) error {
	return fs.WalkDir(ecosystem.Confined(checkout), ".", func(name string, entry fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case err != nil:
			return err
		case entry.IsDir() && (base == ".git" || isBuildFolder(checkout, name)):
			return fs.SkipDir
		case entry.IsDir() || base == ".git":
			return nil
		}
		return visit(name, entry)
	})
}

func isBuildFolder(checkout, dir string) bool {
	if path.Base(dir) != "target" {
		return false
	}
	_, err := os.Lstat(filepath.Join(checkout, dir, "CACHEDIR.TAG"))
	return err == nil
}

// recipeFolder returns where the builds for a checkout and a job's variables are, below a repository's caches.
func recipeFolder(checkout string, env map[string]string) (string, error) {
	hash := sha256.New()
	fmt.Fprintln(hash, compilerIdentity())
	for _, entry := range ecosystem.Environ(env) {
		if name, _, _ := strings.Cut(entry, "="); buildVariable().MatchString(name) {
			fmt.Fprintf(hash, "%q\n", entry)
		}
	}
	err := eachFile(checkout, func(name string, entry fs.DirEntry) error {
		if !inRecipe(checkout, name) {
			return nil
		}
		var text strings.Builder // of a file that can name another
		content := io.Writer(hash)
		if !entry.Type().IsRegular() || cargoSettings().MatchString(name) {
			content = io.MultiWriter(hash, &text)
		}
		size, err := copyEntry(content, checkout, name, entry)
		fmt.Fprintf(hash, "%q %v %d\n", name, entry.Type(), size)
		if leadsOutside().MatchString(text.String()) {
			return errNoRecipe
		}
		return err
	})
	return filepath.Join(builtDir, fmt.Sprintf("%.10x", hash.Sum(nil))), err
}

// copyEntry writes a file's content, or a link's target.
func copyEntry(to io.Writer, checkout, name string, entry fs.DirEntry) (int64, error) {
	if !entry.Type().IsRegular() {
		target, err := os.Readlink(filepath.Join(checkout, name))
		if err != nil {
			return 0, err
		}
		return io.Copy(to, strings.NewReader(target))
	}
	file, err := os.OpenInRoot(checkout, name)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return io.Copy(to, file)
}

func compilerIdentity() string {
	program, _ := exec.LookPath("rustc")
	return space.Versions(append(rustupCompilers(), program)...) + os.Getenv("RUSTUP_TOOLCHAIN")
}

// unbuildable stands for each of the repository's own sources, so that cargo can take none of its crates for built.
const unbuildable = `compile_error!("only the dependencies are built");`

// strip leaves nothing in a checkout but its recipe, and the names of its Rust files.
func strip(checkout string) error {
	return eachFile(checkout, func(name string, _ fs.DirEntry) error {
		if inRecipe(checkout, name) {
			return nil
		}
		file := filepath.Join(checkout, name)
		if err := os.Remove(file); err != nil || !isRust(name) {
			return err
		}
		return os.WriteFile(file, []byte(unbuildable), 0o600)
	})
}
