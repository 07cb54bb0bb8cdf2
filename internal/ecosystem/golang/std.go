package golang

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/golang/gocache"
	"example.com/mm/internal/text/lazy"
)

// stdPackage matches the import paths that a program may name.
var stdPackage = lazy.Regexp(`^[a-z][a-z0-9]*(/[a-z][a-z0-9]*)*$`)

// goIdentity changes when what the go command compiles would.
func (t *Toolchain) goIdentity(jobEnv map[string]string) string {
	parts := []string{t.goEnv["GOVERSION"], t.goEnv["GOROOT"]}
	for _, name := range goSettings {
		if !slices.Contains(goFetchSettings, name) {
			parts = append(parts, t.goEnv[name])
		}
	}
	return space.Key(append(parts, ecosystem.Environ(jobEnv)...)...)
}

var goFetchSettings = []string{"GOTOOLCHAIN", "GOSUMDB", "GONOSUMDB", "GOPRIVATE", "GOINSECURE", "GOVCS"}

// BuildStd adds packages of the standard library to the cache that all
// repositories read. It runs outside any box, on a module of our own that only
// imports them, and takes what it can from the user's own build cache.
func (t *Toolchain) BuildStd(ctx context.Context, packages []string, jobEnv map[string]string) error {
	built := filepath.Join(t.StdDir, "built", t.goIdentity(jobEnv))
	// A job may well add the repository's first test.
	packages = append(packages, "testing")
	if len(t.missingStd(built, packages)) == 0 {
		return nil
	}
	lock, err := space.WaitForLock(ctx, filepath.Join(t.CacheDir, "std.lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	if packages = t.missingStd(built, packages); len(packages) == 0 {
		return nil
	}
	dir := filepath.Join(t.CacheDir, "std-work")
	defer os.RemoveAll(dir)
	if err := writeImporter(dir, packages); err != nil {
		return err
	}
	steps := compileSteps
	if _, err := os.Stat(built); err != nil {
		// Asking what is stale compiles nothing, but copies all that the seed has.
		steps = append([][]string{{"go", "list", "-f", "{{.Stale}}", "std"}}, steps...)
	}
	var watch space.FullWatch
	for _, args := range steps {
		cmd := exec.CommandContext(ctx, args[0], args[1:]...)
		cmd.Dir, cmd.Env = dir, t.stdEnvironment(dir, jobEnv)
		cmd.Stdout, cmd.Stderr = &watch, &watch
		_ = cmd.Run() // the linker's stop counts as a failure; and a box compiles what is missing
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if watch.Full {
		return space.ErrFull
	}
	for _, name := range packages {
		if err := space.Save(filepath.Join(built, space.Key(name)), nil); err != nil {
			return err
		}
	}
	return nil
}

// missingStd trusts no name, since they come from a box.
func (t *Toolchain) missingStd(built string, packages []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(packages))), func(name string) bool {
		parts := strings.Split(name, "/")
		if !stdPackage().MatchString(name) || slices.Contains(parts, "internal") || parts[0] == "vendor" || parts[0] == "cmd" {
			return true
		}
		_, notStd := os.Stat(filepath.Join(t.goEnv["GOROOT"], "src", name))
		_, notBuilt := os.Stat(filepath.Join(built, space.Key(name)))
		return notStd != nil || notBuilt == nil
	})
}

func writeImporter(dir string, packages []string) error {
	source := "package importer\n"
	for _, name := range packages {
		source += fmt.Sprintf("import _ %q\n", name)
	}
	if err := space.Save(filepath.Join(dir, "importer_test.go"), []byte(source)); err != nil {
		return err
	}
	return space.Save(filepath.Join(dir, "go.mod"), []byte("module importer\n"))
}

func (t *Toolchain) stdEnvironment(dir string, jobEnv map[string]string) []string {
	builds := gocache.Cache{Top: t.StdDir}
	if seed := t.goEnv["GOCACHE"]; filepath.IsAbs(seed) {
		builds.Seed = seed
	}
	env := maps.Clone(t.Env)
	maps.Copy(env, jobEnv)
	maps.Copy(env, map[string]string{
		"PATH": os.Getenv("PATH"), "HOME": t.Home, "GOENV": "off", "GOWORK": "off", "GOPROXY": "off",
		"GOMODCACHE": t.goEnv["GOMODCACHE"], "GOTMPDIR": dir,
		"GOCACHE": filepath.Join(dir, ".cache"), "GOCACHEPROG": builds.Program(t.Self),
	})
	return ecosystem.Environ(env)
}
