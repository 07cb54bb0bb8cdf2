package python

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/python/venv"
	"example.com/mm/internal/text/phrase"
)

func pyenvRoot(home string) string {
	return cmp.Or(os.Getenv("PYENV_ROOT"), filepath.Join(home, ".pyenv"))
}

// managed returns the prefixes that pyenv, asdf and mise keep behind their shims.
func managed(home string) []string {
	prefixes := glob(pyenvRoot(home), "versions/*")
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.Base(dir) == "shims" {
			prefixes = slices.Concat(prefixes, glob(dir, "../versions/*"), glob(dir, "../installs/python/*"))
		}
	}
	return prefixes
}

// interpreters returns the worker's, each under its own name and under that which it links to.
func interpreters(home string) (programs []string) {
	bins := phrase.Each(managed(home), func(prefix string) string { return filepath.Join(prefix, "bin") })
	for _, program := range venv.Interpreters(append(filepath.SplitList(os.Getenv("PATH")), bins...), "") {
		if target, err := filepath.EvalSymlinks(program); err == nil && filepath.IsAbs(program) {
			programs = append(programs, program, target)
		}
	}
	return programs
}

func prefixOf(program string) string { return filepath.Dir(filepath.Dir(program)) }

func glob(parts ...string) []string {
	found, _ := filepath.Glob(filepath.Join(parts...)) // a folder whose name is no pattern has none
	return found
}

// siteSettings returns the files that `pip config --site` writes: those of the interpreters that a project may
// get, and those of all that boxes see, which include Python 2 and the environments that pyenv and conda keep.
func siteSettings(home string) (used, seen []string) {
	prefixes := managed(home)
	for _, program := range interpreters(home) {
		prefixes, used = append(prefixes, prefixOf(program)), append(used, filepath.Join(prefixOf(program), pipConf))
	}
	for _, prefix := range slices.Compact(slices.Sorted(slices.Values(prefixes))) {
		for _, dir := range append(glob(prefix, "envs/*"), prefix) {
			seen = append(seen, filepath.Join(dir, pipConf))
		}
	}
	slices.Reverse(used) // so that the first on the PATH overrides the others
	return used, seen
}

// defaultSite returns which of those files is that of python3, which may be a shim. It asks only if there is any.
func defaultSite(ctx context.Context, files []string) string {
	var prefix string
	if !slices.ContainsFunc(files, func(file string) bool { return len(contentOf(file)) > 0 }) ||
		ecosystem.AskJSON(ctx, &prefix, "python3", "-I", "-c", "import json, sys; print(json.dumps(sys.prefix))") != nil {
		return ""
	}
	return filepath.Join(prefix, pipConf)
}

// installed returns what changes when a Python behind a shim does, or is swapped for another, or gains a package.
func installed() []string {
	home := os.Getenv("HOME")
	paths := []string{filepath.Join(pyenvRoot(home), "version")}
	for _, program := range interpreters(home) {
		paths = slices.Concat(paths, []string{program}, glob(prefixOf(program), "lib/python3*/*-packages"))
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}
