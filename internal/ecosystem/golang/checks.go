package golang

import (
	"maps"
	"slices"

	"example.com/mm/internal/ecosystem"
)

const noPackages = `^(go: warning: "\./\.\.\." matched no packages\n)?(go: )?no (packages to (test|build)|main packages to build)\n$`

// Checks builds and tests each module that has code.
func (t *Code) Checks(base ecosystem.Projects) (checks []ecosystem.Check) {
	dirs := maps.Clone(base.(*Code).byDir)
	maps.Copy(dirs, t.byDir)
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		if t.holds(dir, isBuilt) {
			checks = append(checks, t.build(dir), t.test(dir))
		}
	}
	return checks
}

func (t *modules) build(dir string) ecosystem.Check {
	// With one main package, go would write its binary, perhaps over a folder or a tracked file.
	// A stamp of the commit would have every program linked again.
	return ecosystem.Check{
		ID: "go build " + dir, Command: t.prefix(dir) + "go build ./...", Script: t.prefix(dir) + "go build -buildvcs=false -o /dev/null ./...",
		Project: dir, Needs: "go", Builds: true, Idle: noPackages,
	}
}

func (t *modules) test(dir string) ecosystem.Check {
	command := t.prefix(dir) + "go test -count=1"
	return ecosystem.Check{
		ID: "go test " + dir, Command: command + " ./...", Script: command + " ./...", ForSuites: command,
		Project: dir, Needs: "go", Idle: noPackages,
	}
}

// prefix is what makes a simple command run in a module.
func (t *modules) prefix(dir string) (prefix string) {
	if t.leftOut(dir) {
		prefix = "GOWORK=off "
	}
	return ecosystem.InFolder(dir, prefix)
}

// enter starts a script that runs in a module, and has nothing to do in a tree that lacks it.
func (t *modules) enter(dir string) string {
	script := "set -o pipefail\ncd " + ecosystem.ShellWord("./"+dir) + " 2>/dev/null || exit 0\n"
	if t.leftOut(dir) {
		script += "export GOWORK=off\n"
	}
	return script
}
