package venv

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem/python/manifest"
	"example.com/mm/internal/text/lazy"
)

// interpreter is one of the worker's Pythons, as probe.py describes it.
type interpreter struct {
	Program string
	// Build changes with any upgrade.
	Build   string
	Version manifest.Version
	// Sites hold the worker's own packages, and UserSite those that a job's commands have installed.
	Sites    []string
	UserSite string
	// Pip is the version of its pip, if it has one.
	Pip string
}

var versioned = lazy.Regexp(`^python3\.\d+$`)

// Interpreters returns each python3 and python3.N in some folders and in pyenv's, in that order.
func Interpreters(dirs []string, pyenvRoot string) (programs []string) {
	if pyenvRoot != "" {
		more, _ := filepath.Glob(filepath.Join(pyenvRoot, "versions/*/bin")) // a strange name finds none
		dirs = slices.Concat(dirs, more)
	}
	for _, dir := range dirs {
		found, _ := filepath.Glob(filepath.Join(dir, "python3*"))
		for _, program := range found {
			if name := filepath.Base(program); name == "python3" || versioned().MatchString(name) {
				programs = append(programs, program)
			}
		}
	}
	return programs
}

// candidates orders the programs that may be a wanted version: the worker's default, and then the newest first.
func candidates(programs []string, wanted manifest.Range) []string {
	versionOf := func(program string) manifest.Version {
		return manifest.ParseVersion(strings.TrimPrefix(filepath.Base(program), "python"))
	}
	others := slices.DeleteFunc(slices.Clone(programs), func(program string) bool {
		v := versionOf(program)
		return len(v) < 2 || !wanted.Allows(v) && !wanted.Allows(append(v, 99))
	})
	slices.SortStableFunc(others, func(a, b string) int { return slices.Compare(versionOf(b), versionOf(a)) })
	if i := slices.IndexFunc(programs, func(program string) bool { return filepath.Base(program) == "python3" }); i >= 0 {
		return append([]string{programs[i]}, others...)
	}
	return others
}

// choosePython takes the version in .python-version if the worker has it, and otherwise any that the project allows.
func (e *env) choosePython(ctx context.Context) error {
	if e.python.Program != "" {
		return nil
	}
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return !filepath.IsAbs(dir) || strings.HasPrefix(dir, e.home) || dir == os.Getenv("MM_BIN")
	})
	programs := Interpreters(dirs, os.Getenv("PYENV_ROOT"))
	for _, wanted := range slices.Compact([]manifest.Range{e.Preferred(), ""}) {
		for _, program := range candidates(programs, wanted) {
			if found, ok := e.probe(ctx, program); ok && wanted.Allows(found.Version) && e.Python().Allows(found.Version) {
				e.python = found
				return nil
			}
		}
	}
	return fmt.Errorf("the project in %s needs Python %s, which the worker lacks; put one on its PATH, or install it with pyenv", e.Dir, e.Python())
}

func (e *env) probe(ctx context.Context, program string) (found interpreter, ok bool) {
	cmd := e.command(ctx, behindShim(program), "-I", "-c", probeScript)
	cmd.Dir = "/" // where no file of the repository's steers a version manager
	out, err := cmd.Output()
	return found, err == nil && json.Unmarshal(out, &found) == nil
}

// behindShim returns what a shim of pyenv's would start, which takes it longer than Python needs to run.
// Any choice but that of one installed version is left to the shim.
func behindShim(program string) string {
	root := os.Getenv("PYENV_ROOT")
	if root == "" || filepath.Dir(program) != filepath.Join(root, "shims") || os.Getenv("PYENV_DIR") != "" || exists("/.python-version") {
		return program
	}
	global, _ := os.ReadFile(filepath.Join(root, "version")) // without it, no version is found
	version := cmp.Or(os.Getenv("PYENV_VERSION"), strings.TrimSpace(string(global)))
	if target := filepath.Join(root, "versions", version, "bin", filepath.Base(program)); exists(target) {
		return target
	}
	return program
}
