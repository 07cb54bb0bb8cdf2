package golang

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/golang/gocache"
	"example.com/mm/internal/text/lazy"
)

var buildFlag = lazy.Regexp(`^--?(race|trimpath|tags=[\w.,]+)$`)

// BuildEnv keeps the job's variables that Compile heeds. Others, such as
// GOFLAGS=-toolexec or GOPROXY, would let one job choose what later jobs find.
func (t *Toolchain) BuildEnv(jobEnv map[string]string) (map[string]string, string) {
	env := map[string]string{}
	for _, name := range []string{"CGO_ENABLED", "GOOS", "GOARCH", "GOEXPERIMENT"} {
		if value, ok := jobEnv[name]; ok {
			env[name] = value
		}
	}
	flags := slices.DeleteFunc(strings.Fields(jobEnv["GOFLAGS"]), func(flag string) bool { return !buildFlag().MatchString(flag) })
	if len(flags) > 0 {
		env["GOFLAGS"] = strings.Join(flags, " ")
	}
	return env, t.goIdentity(env)
}

// compileSteps leave in the build cache what go test, go build and go vet need.
// With -V the linker stops at once; and were there a test binary, -exec would
// keep it from running. Tests compile a package that nothing imports only
// together with its test files, and go vet keeps other facts than go test does.
var compileSteps = [][]string{
	{"go", "test", "-buildvcs=false", "-exec=true", "-ldflags=-V", "./..."},
	{"go", "list", "-buildvcs=false", "-e", "-export", "./..."},
	{"go", "vet", "-buildvcs=false", "./..."},
}

// listFormat prints, a line each: a standard package's name; and for another, "main"
// if it is a program, "C" if it links C, and its folder if it has C or assembly.
const listFormat = `{{if .Standard}}{{.ImportPath}}{{else}}{{if and .Match (not .ForTest) (eq .Name "main")}}main{{end}}
{{if or .CgoFiles .SwigFiles .SwigCXXFiles}}C
{{.Dir}}/{{else if .SFiles}}{{.Dir}}/{{end}}{{end}}`

// keepPrograms links what the check `go build` would, and gives each program to a keeper.
const keepPrograms = `out=$(mktemp -d); go build -buildvcs=false -o "$out/" ./...
for program in "$out"/*; do mv "$program" "$program.test" && %s "$program.test"; done; rm -rf "$out"`

// Warm downloads each module's dependencies.
func (t *Toolchain) Warm(ctx context.Context, w ecosystem.Warmer) {
	if t.goEnv == nil || len(w.Dirs("go.mod")) == 0 {
		return
	}
	found := modulesOf(w.Tree())
	for _, dir := range where(w.Dirs("go.mod"), found.fetches) {
		// One that its workspace leaves out is often broken for good, and so is not tried again by each job.
		if found.leftOut(dir) || !w.Download(ctx, "go", dir, "go", "mod", "download") {
			w.Run(ctx, dir, nil, found.listing(dir)...) // which fetches what it can
		}
	}
}

// fetches reports whether a module may need a library, or another Go.
func (t *modules) fetches(dir string) bool {
	file := t.manifest(dir)
	return len(file.Require) > 0 || file.Toolchain != nil || t.inWorkspace(dir) || t.byDir[dir] != nil && t.needsNewer(dir, installedVersion())
}

func (t *modules) listing(dir string) []string {
	return t.in(dir, "go", "list", "-buildvcs=false", "-e", "-deps", "-test", "-f", listFormat, "./...")
}

// FollowsTree implements ecosystem.Compiler.
func (*Toolchain) FollowsTree(ecosystem.Warmer) bool { return false }

// Usual implements ecosystem.Compiler.
func (*Toolchain) Usual(w ecosystem.Warmer) []string { return w.Dirs("go.mod") }

// Compile compiles the packages of some modules, and links their tests.
func (t *Toolchain) Compile(ctx context.Context, w ecosystem.Warmer, dirs []string) {
	dirs = where(w.Dirs("go.mod"), func(dir string) bool { return slices.Contains(dirs, dir) })
	if t.goEnv == nil || len(dirs) == 0 {
		return
	}
	found := modulesOf(w.Tree())
	if imports, ok := found.lonePackage(); ok {
		t.warmStd(ctx, w, imports) // any change to the code would compile that package again
		return
	}
	box := w.Box()
	w.Do(func() error { TrimBuilds(filepath.Join(box.Outside.Repo, buildDir)); return nil })
	var listed strings.Builder
	for _, dir := range dirs {
		w.Run(ctx, dir, &listed, found.listing(dir)...)
	}
	imports := strings.Split(listed.String(), "\n")
	var includers []string // the checkout's packages that have C or assembly
	for _, line := range imports {
		if rest, ok := strings.CutPrefix(line, box.Inside.Checkout+"/"); ok {
			includers = append(includers, filepath.Clean(rest))
		}
	}
	races := t.warmStd(ctx, w, imports)
	steps := slices.Clone(compileSteps)
	if len(w.Dirs("go.sum")) == 0 {
		steps = steps[:2] // with no dependencies, go vet has little to learn ahead
	} else if !box.FixedPaths {
		// Each box's modules then have another path, and so other keys in the build cache.
		w.Again(func() { found.compile(ctx, w, dirs, includers, compileSteps) })
	}
	// Only bubblewrap gives each checkout the same path. And Go's key for a link
	// leaves out C libraries, so a kept binary could hide a job's change to one.
	if box.FixedPaths && !slices.Contains(imports, "C") {
		keeper := builds(box.Inside).Keeper(box.Inside.Self)
		steps[0] = []string{"go", "test", "-buildvcs=false", "-exec=" + keeper, "./..."}
		// A lone program is changed by most jobs.
		if len(where(imports, func(line string) bool { return line == "main" })) > 1 {
			steps = append(steps, []string{"bash", "-c", fmt.Sprintf(keepPrograms, keeper)})
		}
	}
	if races {
		steps = append(steps, []string{"go", "list", "-buildvcs=false", "-race", "-e", "-export", "-deps", "-test", "./..."})
	}
	found.compile(ctx, w, dirs, includers, steps)
}

// lonePackage returns what the tree's code imports, if it is one package that needs no download.
func (t *modules) lonePackage() (imports []string, ok bool) {
	code := where(t.Files, isBuilt)
	if len(t.byDir) != 1 || len(code) == 0 || slices.ContainsFunc(code, func(name string) bool { return path.Dir(name) != path.Dir(code[0]) }) {
		return nil, false
	}
	for _, name := range code {
		if s := t.source(name); host.builds(s) {
			imports = append(imports, s.imports...)
		}
	}
	return imports, !t.fetches(t.moduleOf(path.Dir(code[0]))) && !slices.Contains(imports, "C")
}

// in returns a command for a module. The go command spends less of it collecting garbage.
func (t *modules) in(dir string, args ...string) []string {
	env := []string{"env", "GOGC=300"}
	if t.leftOut(dir) {
		env = append(env, "GOWORK=off")
	}
	return append(env, args...)
}

// warmStd builds packages of the standard library, and again for the race detector if the repository tests with that.
func (t *Toolchain) warmStd(ctx context.Context, w ecosystem.Warmer, imports []string) (races bool) {
	w.Do(func() error { return t.BuildStd(ctx, imports, w.Env()) })
	if len(raceLines(recipesIn(w.Tree().FS))) == 0 {
		return false
	}
	env := map[string]string{"GOFLAGS": t.Env["GOFLAGS"]}
	maps.Copy(env, w.Env())
	env["GOFLAGS"] += " -race"
	w.Do(func() error { return t.BuildStd(ctx, imports, env) })
	return true
}

func (t *modules) compile(ctx context.Context, w ecosystem.Warmer, dirs, includers []string, steps [][]string) {
	box := w.Box().Outside
	w.Do(func() error { return disguise(box.Checkout, includers) })
	w.Keep(func() error {
		return gocache.Move(filepath.Join(box.Own, buildDir), filepath.Join(box.Repo, buildDir), ecosystem.StaysWarm)
	})
	for _, dir := range dirs {
		for _, args := range steps {
			w.Run(ctx, dir, nil, t.in(dir, args...)...)
		}
	}
}

// disguise gives packages of a checkout keys that no other checkout has. C and
// assembly can include any file, and Go's key covers only the package's folder,
// so each box must compile these itself. What imports them is still found in the
// cache for as long as they compile to the same.
func disguise(checkout string, packages []string) error {
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return err
	}
	defer root.Close()
	header := "mm" + rand.Text() + ".h"
	for _, dir := range packages {
		if err := root.WriteFile(filepath.Join(dir, header), nil, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// TrimBuilds drops old entries, which Compile makes again if
// they are still needed. Boxes cannot mark what they use, so age is all there is.
func TrimBuilds(dir string) {
	const keptFor = 30 * 24 * time.Hour
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !space.Fresh(path, keptFor) {
			os.Remove(path)
		}
		return nil
	})
}
