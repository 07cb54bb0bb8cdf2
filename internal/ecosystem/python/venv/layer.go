package venv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/ecosystem/python/manifest"
	"example.com/mm/internal/text/lazy"
)

// wanted is one call of pip.
type wanted struct {
	lines, constraints []string
	// exact says that the lines come from a lockfile, and so are all that is needed.
	exact bool
}

// Unfinished starts the name of a layer that is being made.
const Unfinished = "new-"

// partial is a file in a layer that lacks some of what was wanted.
const partial = ".partial"

// maxWithoutWheel bounds the packages that a layer leaves out, each of which costs another call of pip.
const maxWithoutWheel = 4

var noWheel = lazy.Regexp(`No matching distribution found for (\S+)`)

// cached returns the cache's folder for a key, which fill makes if it is missing.
func (e *env) cached(key []string, fill func(dir string) error) (string, error) {
	dir := filepath.Join(e.home, Layers, space.Key(key...))
	if _, err := os.Stat(dir); err == nil {
		return dir, space.Save(filepath.Join(e.home, Used, filepath.Base(dir)), nil)
	}
	draft := filepath.Join(e.home, Layers, Unfinished+filepath.Base(dir))
	defer os.RemoveAll(draft)
	if err := errors.Join(os.RemoveAll(draft), os.MkdirAll(draft, 0o700)); err != nil {
		return "", err
	}
	if err := fill(draft); err != nil {
		return "", err
	}
	return dir, os.Rename(draft, dir)
}

// isFromIndex reports whether a line only names a package. Any other could make pip run code, or fetch from where the repository likes.
func isFromIndex(line string) bool {
	m := plainRequirement().FindStringSubmatch(line)
	// pip takes all from the first word with a dash for options, even inside quotes.
	return m != nil && !archive().MatchString(m[1]) && !strings.Contains(m[1]+m[2], " -")
}

var (
	// plainRequirement is a name with its extras and versions, then a marker, then hashes.
	plainRequirement = lazy.Regexp(`^( *[A-Za-z0-9][\w.-]* *(?:\[[\w., -]*\] *)?(?:[(<>=!~][\w.,*+()<>=!~ -]*?)?)` +
		`(;[\w.,*+()<>=!~'"/ -]*?)?(?: +--hash=\w+:[[:xdigit:]]+)*$`)
	archive = lazy.Regexp(`(?i)\.(whl|zip|tar|t[gbxl]z)\b`)
)

// choosesSource reports whether a line changes where the other lines' packages come from.
func choosesSource(line string) bool {
	return strings.HasPrefix(line, "-") && !strings.HasPrefix(line, "-e") && !strings.HasPrefix(line, "--editable")
}

// layer returns a folder with those of the wanted packages that the worker's index has as wheels. Making it runs none of their code.
func (e *env) layer(ctx context.Context, w wanted) (string, error) {
	if slices.ContainsFunc(w.lines, choosesSource) || slices.ContainsFunc(w.constraints, func(line string) bool { return !isFromIndex(line) }) {
		return "", errors.New("the requirements name a source of their own")
	}
	key := slices.Concat([]string{e.python.Program, e.python.Build, fmt.Sprint(w.exact)}, w.lines, []string{""}, w.constraints)
	return e.cached(key, func(dir string) error {
		wheels := w
		wheels.lines = slices.DeleteFunc(slices.Clone(w.lines), func(line string) bool { return !isFromIndex(line) })
		for tries := 0; ; tries++ {
			err := e.pip(ctx, wheels, "--only-binary=:all:", "--ignore-installed", "--target", dir)
			if err == nil && len(wheels.lines) < len(w.lines) {
				return os.WriteFile(filepath.Join(dir, partial), nil, 0o600)
			} else if err == nil {
				return nil
			}
			fewer := withoutMissing(wheels.lines, err.Error())
			if tries == maxWithoutWheel || len(fewer) == 0 || len(fewer) == len(wheels.lines) {
				return err
			}
			wheels.lines = fewer
		}
	})
}

// withoutMissing leaves out the package that pip says it did not find.
func withoutMissing(lines []string, said string) []string {
	m := noWheel().FindStringSubmatch(said)
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return m != nil && manifest.NameOf(line) == manifest.NameOf(m[1]) })
}

// pip installs into the environment, unless the flags say otherwise.
func (e *env) pip(ctx context.Context, w wanted, flags ...string) error {
	if len(w.lines) == 0 {
		return nil
	}
	program, err := e.pipProgram(ctx, slices.Contains(flags, "--target"))
	if err != nil {
		return err
	}
	args := slices.Concat(program, []string{"install", "--quiet", "--disable-pip-version-check", "--no-input", "--no-warn-script-location"}, flags)
	if w.exact {
		args = append(args, "--no-deps")
	}
	for flag, lines := range map[string][]string{"requirement": w.lines, "constraint": w.constraints} {
		file := filepath.Join(e.home, flag+"s.txt")
		if err := os.WriteFile(file, []byte(strings.Join(lines, "\n")), 0o600); err != nil {
			return err
		}
		args = append(args, "--"+flag, file)
	}
	if _, err := output(e.command(ctx, args...)); err != nil {
		return fmt.Errorf("pip install: %w", err)
	}
	return nil
}

// pipProgram spares an environment a pip of its own, which takes seconds to install, if the worker's is new enough to serve it.
func (e *env) pipProgram(ctx context.Context, forLayer bool) ([]string, error) {
	workers := []string{e.python.Program, "-I", "-m", "pip"}
	switch {
	case forLayer && e.python.Pip != "":
		return workers, nil
	case forLayer:
		return nil, fmt.Errorf("%s has no pip; install it on the worker", e.python.Program)
	case manifest.Range(">=22.3").Allows(manifest.ParseVersion(e.python.Pip)):
		return append(workers, "--python", e.program()), nil
	}
	if _, err := output(e.command(ctx, e.program(), "-I", "-m", "ensurepip")); err != nil {
		return nil, fmt.Errorf("%s has neither pip 22.3 nor ensurepip; install one on the worker: %w", e.python.Program, err)
	}
	return []string{e.program(), "-I", "-m", "pip"}, nil
}
