// Package golang is the ecosystem of Go modules.
package golang

import (
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/golang/claims"
	"example.com/mm/internal/ecosystem/golang/gotest"
)

// Ecosystem is Go.
type Ecosystem struct{}

// Traits implements ecosystem.Ecosystem.
func (Ecosystem) Traits() ecosystem.Traits {
	return ecosystem.Traits{
		Name:       "Go",
		Extensions: []string{".go"},
		Manifests:  []string{"go.mod", "go.sum", "go.work", "go.work.sum"},
		Pins:       []string{"go.mod", "go.sum", "go.work"},
		Cache:      privateModulesDir,
		Vendor:     "vendor",
		Programs:   []string{"go"},
		Variables:  []string{"GOFLAGS", "GOTOOLCHAIN", "GOEXPERIMENT", "CGO_ENABLED"},
		Linters: []ecosystem.Linter{
			{Name: "golangci-lint", Config: `^\.golangci\.(ya?ml|toml|json)$`},
			{Name: "staticcheck", Config: `^staticcheck\.conf$`},
			{Name: "revive", Config: `^\.?revive\.toml$`},
		},
		OwnData:     `(^|/)testdata/fuzz/Fuzz`,
		Listing:     `(?i)testscript|analysistest|go:embed`,
		Lenient:     `--issues-exit-code`,
		Runners:     map[string]*ecosystem.Runner{"go test": runner(isBuiltTest), "go vet": runner(isBuilt)},
		StandIns:    gotest.StandIns,
		Assignments: gotest.Assignments,
		Noise: `^(ok  \t|\?   \t|PASS$|FAIL$|FAIL\t\S+\t[\d.]+s$|exit status \d+$)|` +
			`^(=== (RUN|PAUSE|CONT|NAME) |\s*--- (PASS|SKIP): |go: downloading )`,
		// A frame takes two lines: the function, then its file.
		OwnFrames:    `(?m)^(created by )?(testing\.|runtime\.|reflect\.|panic\(|main\.main\(\)\n\t_testmain).*\n(\t.*\n)?`,
		CompileError: `(?m)^\S+\.go:\d+(:\d+)?: .*(\n\t.*)*`,
		Parser:       &ecosystem.Parser{Reads: isBuilt, IsTest: isTest, SameCode: sameCode},
	}
}

func runner(checks func(file string) bool) *ecosystem.Runner {
	return &ecosystem.Runner{
		Filters: "run= skip= short list= c", Extras: "tags= race", Picks: picks, Checks: checks,
		Others: "C= o= count= timeout= p= parallel= cpu= coverpkg= coverprofile= covermode= ldflags= gcflags= vet= mod= shuffle= " +
			"bench= benchtime= exec=",
	}
}

// picks reports whether patterns of packages match that of a file.
func picks(patterns []string, file string) bool {
	dir := path.Dir(file)
	return len(patterns) == 0 && dir == "." || slices.ContainsFunc(patterns, func(p string) bool {
		return p == dir || path.Base(p) == "..." && ecosystem.Within(path.Dir(p), file)
	})
}

// Code is a tree's modules, with their source parsed.
type Code struct {
	*modules
	Source *claims.Source
}

// Read returns a *Code.
func (Ecosystem) Read(t *ecosystem.Tree) ecosystem.Projects {
	code := map[string][]byte{}
	for _, name := range t.Files {
		if isBuilt(name) {
			code[name] = t.Read(name)
		}
	}
	found := modulesOf(t)
	return &Code{found, claims.Load(code, found.DirOf)}
}

// isBuilt reports whether a file is Go code that the pattern ./... reaches.
func isBuilt(name string) bool { return path.Ext(name) == ".go" && !ecosystem.Ignored(name) }

func isTest(name string) bool { return strings.HasSuffix(name, "_test.go") }

func isBuiltTest(name string) bool { return isTest(name) && isBuilt(name) }

// NamesTests implements ecosystem.Projects.
func (t *Code) NamesTests() bool { return len(t.Source.Tests) > 0 }

const noPackages = `^(go: warning: "\./\.\.\." matched no packages\n)?(go: )?no (packages to (test|build)|main packages to build)\n$`

// Checks builds each module, and then tests each.
func (t *Code) Checks(base ecosystem.Projects) []ecosystem.Check {
	dirs := maps.Clone(base.(*Code).byDir)
	maps.Copy(dirs, t.byDir)
	var builds, tests []ecosystem.Check
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		if !t.holdsGo(dir) {
			continue
		}
		prefix := ""
		if dir != "." {
			prefix = "cd " + ecosystem.ShellWord("./"+dir) + " && "
		}
		if work, root := t.workspace(dir); work != nil && t.byDir[dir] != nil &&
			!slices.ContainsFunc(work.Use, func(use *modfile.Use) bool { return path.Join(root, use.Path) == dir }) {
			prefix += "GOWORK=off "
		}
		// With one main package, go would write its binary, perhaps over a folder or a tracked file.
		builds = append(builds, ecosystem.Check{
			ID: "go build " + dir, Command: prefix + "go build ./...", Script: prefix + "go build -o /dev/null ./...", Builds: true, Idle: noPackages,
		})
		tests = append(tests, ecosystem.Check{
			ID: "go test " + dir, Command: prefix + "go test -count=1 ./...", ForSuites: prefix + "go test -count=1", Idle: noPackages,
		})
	}
	return append(builds, tests...)
}
