// Package golang is the ecosystem of Go modules.
package golang

import (
	"path"
	"slices"
	"strings"
	"sync"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/golang/claims"
	"example.com/mm/internal/ecosystem/golang/gotest"
	"example.com/mm/internal/ecosystem/golang/gotypes"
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
		Idioms:     &idioms,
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
		StandIns:    append(slices.Clone(gotest.StandIns), gotypes.Name),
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
	// folders has the files that ./... reaches, whatever their build constraints.
	folders func() map[string][]*source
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
	return &Code{found, claims.Load(code, found.DirOf), sync.OnceValue(func() map[string][]*source { return byFolder(code) })}
}

// isBuilt reports whether a file is Go code that the pattern ./... reaches.
func isBuilt(name string) bool { return path.Ext(name) == ".go" && !ecosystem.Ignored(name) }

func isTest(name string) bool { return strings.HasSuffix(name, "_test.go") }

func isBuiltTest(name string) bool { return isTest(name) && isBuilt(name) }

// NamesTests implements ecosystem.Projects.
func (t *Code) NamesTests() bool { return len(t.Source.Tests) > 0 }
