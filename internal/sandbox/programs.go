package sandbox

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// showPrograms shows the tools in a folder of the PATH. People put their projects and their own scripts
// there too, so a folder is shown whole only if it is an installation's. Of any other, a box gets the
// compiled programs, and the links that lead to one or into an installation.
func (v *view) showPrograms(dir string) {
	if !filepath.IsAbs(dir) {
		return
	}
	whole, resolved := v.showInstallation(dir), realPath(dir)
	showLibraries := sync.OnceFunc(func() { v.showLibraries(resolved) })
	entries, _ := os.ReadDir(dir) // the PATH may name folders that are not there
	for _, entry := range entries {
		if whole && entry.Type() != fs.ModeSymlink {
			continue
		}
		name := filepath.Join(dir, entry.Name())
		target, err := filepath.EvalSymlinks(name)
		if err != nil || whole && under(target, v.paths) {
			continue
		}
		if info, err := os.Stat(target); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
			continue
		}
		if project, _, ok := strings.Cut(target, "/node_modules/"); ok { // npm's own link and the packages beside it
			v.showToolchain(filepath.Join(project, "node_modules"))
		}
		if !whole && target == resolved+"/"+entry.Name() && isCompiled(target) {
			v.show(name)
			showLibraries()
		} else if v.showInstallation(filepath.Dir(target)) || isCompiled(target) {
			v.show(name)
		}
	}
}

// isCompiled reports whether a file is a program for Linux, the one system where a view is enforced.
func isCompiled(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 4)) // what cannot be read cannot be run
	return string(start) == "\x7fELF"
}

// showLibraries shows what the programs in ~/.local/bin load. That folder's share holds every application's data.
func (v *view) showLibraries(dir string) {
	if parent := filepath.Dir(dir); parent == filepath.Join(v.home, ".local") {
		v.showBeside(parent, libraries)
	}
}

var libraries = []string{"lib", "lib64", "libexec", "include"}

// showInstallation shows a folder of programs with what they load from beside it, if it is an
// installation's or in sight anyway. It does not show the whole parent, which may be a project with a .env file.
func (v *view) showInstallation(dir string) bool {
	parent := filepath.Dir(filepath.Clean(dir))
	var beside []string
	switch name := filepath.Base(dir); {
	case under(realPath(dir), v.paths):
	case name == "shims" && realPath(parent) != v.home: // pyenv, rbenv, asdf, mise
		beside = []string{"bin", "libexec", "versions", "version", "installs", "plugins", "pyenv.d", "rbenv.d"}
	case name == ".bin" && filepath.Base(parent) == "node_modules":
		beside = []string{"."}
	case (name == "bin" || name == "sbin") && v.isInstallation(realPath(parent)):
		beside = slices.Concat(libraries, []string{"share", "pyvenv.cfg"})
	case name != "bin" && v.isUnpacked(realPath(dir)):
	default:
		return false
	}
	v.showBeside(parent, beside)
	return v.showToolchain(dir)
}

func (v *view) showBeside(parent string, names []string) {
	for _, name := range names {
		v.showToolchain(filepath.Join(parent, name))
	}
}

// isInstallation reports whether a folder was made by a package manager, or has libraries and is no project.
func (v *view) isInstallation(dir string) bool {
	if dir == v.home || dir == filepath.Join(v.home, ".local") {
		return false
	}
	return has(dir, "pyvenv.cfg", "conda-meta", "lib/node_modules") || has(dir, "lib", "lib64", "libexec", "share") && !v.inProject(dir)
}

// isUnpacked reports whether a folder is a toolchain with its program at its top, as those of .NET and Zig are.
func (v *view) isUnpacked(dir string) bool {
	if !has(dir, "lib", "sdk") || v.inProject(dir) {
		return false
	}
	entries, _ := os.ReadDir(dir) // what cannot be listed has no program
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Type().IsRegular() && isCompiled(filepath.Join(dir, e.Name())) })
}

func (v *view) inProject(dir string) bool {
	// A repository around the home holds dotfiles, and is no project.
	for up := dir; !within(v.home, up); up = filepath.Dir(up) {
		if has(up, ".git") {
			return true
		}
	}
	return has(dir, ".env")
}

func has(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	})
}
