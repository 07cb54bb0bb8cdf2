package venv

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/python/manifest"
)

var (
	//go:embed probe.py
	probeScript string
	//go:embed editable.py
	editableScript string
)

var pytest = wanted{lines: []string{"pytest"}}

func (e *env) program() string { return filepath.Join(e.dir, "bin", "python") }

// ready installs the project, unless it is installed as its manifests now describe it.
func (e *env) ready(ctx context.Context, afresh, wantsPytest bool) error {
	plan, stamp := e.Plan(), filepath.Join(e.dir, "installed")
	key := space.Key(fmt.Sprint(plan), string(e.File(manifest.Pyproject)), string(e.File(manifest.SetupPy)), string(e.File(plan.Lock)))
	if was, _ := os.ReadFile(stamp); afresh || string(was) != key {
		if err := e.install(ctx); err != nil {
			return err
		}
		if err := space.Save(stamp, []byte(key)); err != nil {
			return err
		}
	}
	if !wantsPytest || e.command(ctx, e.program(), "-I", "-c", "import importlib.util as u; exit(not u.find_spec('pytest'))").Run() == nil {
		return nil
	}
	if err := e.choosePython(ctx); err != nil {
		return err
	}
	return e.provide(ctx, pytest)
}

// download makes the layers that an install will ask for.
func (e *env) download(ctx context.Context, wantsPytest bool) error {
	if err := e.choosePython(ctx); err != nil {
		return err
	}
	plan, err := e.plan(ctx)
	if err != nil {
		return err
	}
	all := requirementsOf(plan)
	for _, p := range e.packages(plan) {
		all = append(all, buildTools(p))
	}
	namesPytest := slices.ContainsFunc(plan.Requirements, func(line string) bool { return manifest.NameOf(line) == "pytest" })
	if wantsPytest && !namesPytest && (!e.isBare(plan) || !e.workerHas("pytest")) {
		all = append(all, pytest)
	}
	for _, w := range all {
		_, failure := e.layer(ctx, w)
		err = errors.Join(err, failure)
	}
	return err
}

func (e *env) workerHas(module string) bool {
	return slices.ContainsFunc(e.python.Sites, func(site string) bool { return exists(filepath.Join(site, module)) })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isBare reports whether a project says nothing of what it needs. It then gets the worker's own packages.
func (e *env) isBare(plan manifest.Plan) bool {
	return plan.Lock == "" && len(plan.Requirements) == 0 && len(e.packages(plan)) == 0
}

// requirementsOf parts a lockfile's lines that have no hash, such as those for git, from the rest, as pip demands.
func requirementsOf(plan manifest.Plan) (all []wanted) {
	parts := map[bool][]string{}
	for _, line := range plan.Requirements {
		apart := plan.Lock != "" && !strings.Contains(line, "--hash") && !choosesSource(line)
		parts[apart] = append(parts[apart], line)
	}
	for _, apart := range []bool{false, true} {
		if len(parts[apart]) > 0 {
			all = append(all, wanted{parts[apart], plan.Constraints, plan.Lock != ""})
		}
	}
	return all
}

func (e *env) packages(plan manifest.Plan) (packages []*manifest.Project) {
	for _, dir := range plan.Local {
		if p := manifest.Read(e.files, dir); p.IsPackage() {
			packages = append(packages, p)
		}
	}
	return packages
}

func buildTools(p *manifest.Project) wanted {
	return wanted{lines: append(p.Backend().Requires, "installer")}
}

func (e *env) install(ctx context.Context) error {
	if err := e.choosePython(ctx); err != nil {
		return err
	}
	plan, err := e.plan(ctx)
	if err != nil {
		return err
	}
	if _, err := output(e.command(ctx, e.python.Program, "-I", "-m", "venv", "--clear", "--without-pip", e.dir)); err != nil {
		return fmt.Errorf("make a virtual environment: %w", err)
	}
	for _, w := range requirementsOf(plan) {
		if err := e.provide(ctx, w); err != nil {
			return err
		}
	}
	var names []string
	for _, p := range e.packages(plan) {
		name, err := e.build(ctx, p)
		if err != nil {
			return err
		}
		if p.Dir == e.Dir && len(plan.Extras) > 0 {
			name += "[" + strings.Join(plan.Extras, ",") + "]"
		}
		names = append(names, name)
	}
	if plan.Dynamic {
		if err := e.pip(ctx, wanted{lines: names, constraints: plan.Constraints}); err != nil {
			return err
		}
	}
	return e.addSources(plan)
}

// addSources puts the checkout's projects before the layers, where a dependency may have brought a release of one of them.
// After the layers comes what the job's own commands install.
func (e *env) addSources(plan manifest.Plan) error {
	var sources []string
	for _, dir := range plan.Local {
		sources = append(sources, filepath.Join(e.checkout, dir))
		if !manifest.Read(e.files, dir).IsPackage() {
			sources = append(sources, filepath.Join(e.checkout, dir, "src"))
		}
	}
	last := []string{e.python.UserSite}
	if e.isBare(plan) {
		last = append(last, e.python.Sites...)
	}
	return errors.Join(e.addPathFile("1-sources", strings.Join(sources, "\n")), e.addSites("3-others", last...))
}

// addSites puts folders of packages on the environment's path, each with its own .pth files.
func (e *env) addSites(name string, dirs ...string) error {
	var text strings.Builder
	for _, dir := range dirs {
		fmt.Fprintf(&text, "import site; site.addsitedir(%s)\n", strconv.QuoteToASCII(dir))
	}
	return e.addPathFile(name, text.String())
}

// addPathFile writes a .pth file. Python reads them in the order of their names, so those of editable installs come before these.
func (e *env) addPathFile(name, text string) error {
	sites, _ := filepath.Glob(filepath.Join(e.dir, "lib/*/site-packages"))
	if len(sites) == 0 {
		return fmt.Errorf("%s has no site-packages", e.dir)
	}
	return os.WriteFile(filepath.Join(sites[0], "~mm-"+name+".pth"), []byte(text), 0o600)
}

// provide links a layer into the environment, and has pip install what that lacks.
func (e *env) provide(ctx context.Context, w wanted) error {
	layer, err := e.layer(ctx, w)
	if err != nil {
		return e.pip(ctx, w) // which may build from source, and says why if it cannot
	}
	earlier, _ := filepath.Glob(filepath.Join(e.dir, "lib/*/site-packages/~mm-2-*"))
	if err := errors.Join(e.addSites(fmt.Sprint("2-layer", len(earlier)), layer), e.addPrograms(layer)); err != nil {
		return err
	}
	if exists(filepath.Join(layer, partial)) {
		return e.pip(ctx, w)
	}
	return nil
}

// addPrograms makes a layer's scripts, which name the worker's Python, run with the environment's.
func (e *env) addPrograms(layer string) error {
	entries, _ := os.ReadDir(filepath.Join(layer, "bin")) // it may have none
	for _, entry := range entries {
		from, to := filepath.Join(layer, "bin", entry.Name()), filepath.Join(e.dir, "bin", entry.Name())
		if entry.IsDir() || exists(to) {
			continue
		}
		command := ecosystem.ShellWord(from)
		if bytes.Contains(startOf(from), []byte(e.python.Program)) {
			command = ecosystem.ShellWord(e.program()) + " " + command
		}
		if err := os.WriteFile(to, []byte("#!/bin/sh\nexec "+command+" \"$@\"\n"), 0o700); err != nil {
			return err
		}
	}
	return nil
}

func startOf(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start := make([]byte, 512)
	n, _ := file.Read(start) // what cannot be read is no script
	return start[:n]
}

// build installs a package of the checkout as editable, and returns a requirement for it.
func (e *env) build(ctx context.Context, p *manifest.Project) (string, error) {
	dir := filepath.Join(e.checkout, p.Dir)
	defer removeNew(dir, "*.egg-info", "*/*.egg-info")()
	if tools, err := e.layer(ctx, buildTools(p)); err == nil {
		backend := p.Backend()
		cmd := e.command(ctx, slices.Concat([]string{e.program(), "-I", "-B", "-c", editableScript, tools, backend.Name}, backend.Path)...)
		cmd.Dir, cmd.Env = dir, append(cmd.Env, "PATH="+filepath.Join(tools, "bin")+":"+os.Getenv("PATH"))
		if out, err := output(cmd); err == nil {
			out = strings.TrimSpace(out)
			return out[strings.LastIndexByte(out, '\n')+1:], nil
		}
	}
	// pip knows more ways to build, and says what is wrong.
	line := "--editable " + strings.ReplaceAll(dir, " ", `\ `)
	return line, e.pip(ctx, wanted{lines: []string{line}, exact: true})
}

// removeNew returns a function that deletes what has come to match the patterns since.
func removeNew(dir string, patterns ...string) func() {
	list := func() (paths []string) {
		for _, pattern := range patterns {
			found, _ := filepath.Glob(filepath.Join(dir, pattern))
			paths = append(paths, found...)
		}
		return paths
	}
	before := list()
	return func() {
		for _, path := range list() {
			if !slices.Contains(before, path) {
				_ = os.RemoveAll(path) // it is only litter
			}
		}
	}
}
