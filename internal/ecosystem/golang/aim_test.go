package golang

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/phrase"
)

// These are found by type assertion, which a changed signature would fail in silence.
var (
	_ ecosystem.Aiming     = (*Code)(nil)
	_ ecosystem.Inspecting = (*Code)(nil)
	_ ecosystem.Pinned     = (*Code)(nil)
)

type files = testkit.Files

func codeOf(t testing.TB, all files) *Code {
	tree := fstest.MapFS{}
	for name, text := range all {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	listed, err := ecosystem.ListTree(tree)
	testkit.Must(t, err)
	return Ecosystem{}.Read(listed).(*Code)
}

// with returns some files after edits, of which an empty one deletes.
func with(base, edits files) files {
	all := maps.Clone(base)
	maps.Copy(all, edits)
	maps.DeleteFunc(all, func(_, text string) bool { return text == "" })
	return all
}

func changeOf(t testing.TB, base, edits files) (was, is *Code, change ecosystem.Change) {
	was, is = codeOf(t, base), codeOf(t, with(base, edits))
	return was, is, ecosystem.Change{Base: was.Tree, Result: is.Tree, Files: slices.Sorted(maps.Keys(edits))}
}

const (
	goMod = "module a.test/m\n\ngo 1.22\n"
	lib   = "package lib\n\nfunc One() int { return 1 }\n"
	user  = "package user\n\nimport \"a.test/m/lib\"\n\nvar _ = lib.One\n"
)

var (
	small   = files{"go.mod": goMod, "lib/lib.go": lib, "lib/lib_test.go": "package lib\n", "user/user.go": user}
	newBody = files{"lib/lib.go": strings.Replace(lib, "1", "2 - 1", 1)}
	renamed = files{"lib/lib.go": strings.Replace(lib, "One", "Uno", 1)}
)

func tagged(constraint, text string) string { return "//go:build " + constraint + "\n\n" + text }

func TestWhichModulesAreCheckedByDefault(t *testing.T) {
	base := files{"go.mod": goMod, "a.go": lib, "empty/go.mod": goMod, "tools/go.mod": goMod, "tools/a.go": lib}
	for _, dir := range []string{"api", "examples/x", "lib/testdata/y"} {
		maps.Copy(base, files{dir + "/go.mod": goMod, dir + "/a.go": lib, dir + "/a_test.go": "package lib\n"})
	}
	was, is, _ := changeOf(t, base, files{"api/a_test.go": ""})
	got := phrase.Each(is.Checks(was), func(c ecosystem.Check) string { return c.Project + ": " + c.Command })
	want := []string{".: go build ./...", ".: go test -count=1 ./..."}
	for _, dir := range []string{"api", "examples/x", "tools"} {
		want = append(want, dir+": cd ./"+dir+" && go build ./...", dir+": cd ./"+dir+" && go test -count=1 ./...")
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhatAChangeCallsFor(t *testing.T) {
	const windows, vet = "type-check GOOS=windows GOARCH=amd64 ", "go vet ./lib"
	example := files{"examples/go.mod": "module a.test/ex\n\nreplace a.test/m => ../\n", "examples/e_windows.go": user}
	for name, c := range map[string]struct {
		base, edits files
		own         bool
		want        []string // besides the default checks
	}{
		"prose":                          {base: files{"lib/x_windows.go": lib}, edits: files{"README.md": "x"}},
		"a body":                         {edits: newBody, want: []string{vet}},
		"a body, beside another system":  {base: files{"lib/x_windows.go": "package lib\n"}, edits: newBody, want: []string{windows + "./lib", vet}},
		"a body, beside tagged tests":    {base: files{"lib/x_test.go": tagged("slow", "package lib\n")}, edits: newBody, want: []string{vet}},
		"a body, below another system":   {base: files{"user/x_windows.go": user}, edits: newBody, want: []string{vet}},
		"a rename, below another system": {base: files{"user/x_windows.go": user}, edits: renamed, want: []string{windows + "./user", vet}},
		"a rename, below tagged tests": {
			base: files{"e2e/x_test.go": tagged("db && !short", user)}, edits: renamed, want: []string{"type-check -tags=db ./e2e", vet},
		},
		"a rename that reaches no other system": {base: files{"far/x_windows.go": "package far\n"}, edits: renamed, want: []string{vet}},
		"one system's file":                     {edits: files{"lib/x_windows.go": "package lib\n"}, want: []string{windows + "./lib ./user", vet}},
		"one system's file deleted": {
			base: files{"lib/x_windows.go": "package lib\n"}, edits: files{"lib/x_windows.go": ""}, want: []string{windows + "./lib ./user", vet},
		},
		"two files for one system": {
			base:  files{"lib/a_windows.go": "package lib\n", "lib/b.go": tagged("windows || plan9", "package lib\n")},
			edits: newBody, want: []string{windows + "./lib", vet},
		},
		"another system's C": {edits: files{"c/x_windows.go": "package c\n\nimport \"C\"\n"}, want: []string{"gofmt -e ./c/x_windows.go"}},
		"an old Go's file":   {edits: files{"old/x.go": tagged("!go1.5", "package old\n")}, want: []string{"gofmt -e ./old/x.go"}},
		"a generator": {
			base:  files{"lib/other.go": tagged("ignore", "package main\n\nfunc main() {}\n"), "lib/part.go": tagged("ignore", "package main\n")},
			edits: files{"lib/gen.go": tagged("ignore", "package main\n\nfunc main() {}\n")}, want: []string{"type-check ./lib/gen.go ./lib/part.go", vet},
		},
		"a hidden package":              {edits: files{"_old/x.go": lib}, want: []string{"gofmt -e ./_old/x.go"}},
		"test data":                     {edits: files{"lib/testdata/x.go": "func {"}},
		"another module's other system": {base: example, edits: renamed, want: []string{"cd ./examples && " + windows + ".", vet}},
		"a published version":           {base: with(example, files{"examples/go.mod": "module a.test/ex\n"}), edits: renamed, want: []string{vet}},
		"a syntax error":                {edits: files{"lib/lib.go": lib + "func ("}, want: []string{"gofmt -e ./lib/lib.go", vet}},
		"races in a user's tests": {
			base: files{"Makefile": "\tgo test -race", "user/user_test.go": "package user\n"}, edits: newBody, want: []string{vet, "go test -race ./lib ./user"},
		},
		"bad layout":        {edits: files{"lib/lib.go": lib + "var  x int\n"}, want: []string{vet, "gofmt -l ./lib/lib.go"}},
		"bad layout before": {base: files{"lib/lib.go": lib + "\n"}, edits: files{"lib/lib.go": lib + "var  x int\n"}, want: []string{vet}},
		"a requirement":     {edits: files{"go.mod": goMod + "require b.test/x v1.0.0\n"}, want: []string{"go mod tidy -diff"}},
		"a library dropped": {
			base:  files{"go.mod": goMod + "require b.test/x v1.0.0\n", "lib/lib.go": "package lib\n\nimport _ \"b.test/x\"\n"},
			edits: newBody, want: []string{vet, "go mod tidy -diff"},
		},
		"the same libraries": {base: files{"go.mod": goMod + "require b.test/x v1.0.0\n"}, edits: newBody, want: []string{vet}},
		"linters": {
			base: files{".golangci.yml": "x", "revive.toml": "x", "user/staticcheck.conf": "x"}, edits: newBody, want: []string{vet, "golangci-lint ./lib", "revive ./lib"},
		},
		"a linter set up anew":          {edits: with(newBody, files{".golangci.yml": "x"}), want: []string{vet}},
		"races in CI":                   {base: files{".github/workflows/ci.yml": "run: go test -short -race ./..."}, edits: newBody, want: []string{vet, "go test -race -short ./lib"}},
		"races in a variable":           {base: files{"Makefile": "FLAGS ?= -race"}, edits: newBody, want: []string{vet, "go test -race ./lib"}},
		"races, with the user's checks": {base: files{"Makefile": "\tgo test -race"}, edits: newBody, own: true, want: []string{vet}},
		"races in no test":              {base: files{"Makefile": "# go test -race\n\tgo build -race ."}, edits: newBody, want: []string{vet}},
	} {
		was, is, change := changeOf(t, with(small, c.base), c.edits)
		change.OwnChecks = c.own
		var got, covered []string
		for _, a := range is.Aim(was, change) {
			if covered = append(covered, a.Files...); !slices.ContainsFunc(is.Checks(was), func(c ecosystem.Check) bool { return c.ID == a.ID }) {
				got = append(got, a.Command)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		for _, file := range change.Files {
			if isOwnCode(file) && is.Has(file) && !slices.Contains(covered, file) {
				t.Errorf("%s: no check has %s", name, file)
			}
		}
	}
}

func TestTheNearestConfigurationThatBuildsAFile(t *testing.T) {
	if host.os != "linux" {
		t.Skip("the table is for a Linux worker")
	}
	for constraint, want := range map[string]string{
		"!linux": "GOOS=darwin GOARCH=arm64", "!unix": "GOOS=windows GOARCH=amd64", "js && wasm": "GOOS=js GOARCH=wasm", "!cgo": "CGO_ENABLED=0",
		"a || b": "-tags=a", "a && b && !c": "-tags=a,b", "freebsd && a": "GOOS=freebsd GOARCH=amd64 -tags=a", "s390x": "GOOS=linux GOARCH=s390x",
		"ignore": "none", "gccgo": "none", "a && !a": "none", "go1.999": "none",
	} {
		got := "none"
		if c, ok := targetOf(readSource("x.go", []byte(tagged(constraint, lib)))); ok {
			got = c.String()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", constraint, got, want)
		}
	}
}

func FuzzAim(f *testing.F) {
	for _, seed := range []string{"x", "\xff", lib, tagged("a &&", lib), "// +build a,b\n\n" + lib, "package", "package p\nfunc () F[", "package p\nimport 1\ntype T struct{ *"} {
		f.Add(seed, goMod)
		f.Add(lib, seed)
	}
	f.Fuzz(func(t *testing.T, code, manifest string) {
		was, is, change := changeOf(t, small, files{"lib/new.go": code + "\n", "go.mod": manifest})
		if !slices.ContainsFunc(is.Aim(was, change), func(a ecosystem.Aimed) bool { return slices.Contains(a.Files, "lib/new.go") }) {
			t.Error("no check has the file")
		}
	})
}

func TestOnlyANewerGoIsLookedFor(t *testing.T) {
	for _, c := range []struct {
		line, work, installed string
		want                  int
	}{
		{"1.22", "", "go1.22.3", 0}, {"1.22.4", "", "go1.22.3", 1}, {"1.22", "1.23", "go1.22.3", 1}, {"1.22", "", "", 1}, {"1.20", "", "", 0},
	} {
		all := files{"go.mod": "module m\ngo " + c.line, "a.go": lib}
		if c.work != "" {
			all["go.work"] = "go " + c.work + "\nuse .\n"
		}
		if got := codeOf(t, all).newerThan(c.installed); len(got) != c.want {
			t.Errorf("%+v: got %d checks", c, len(got))
		}
	}
}

func TestALoweredGoLine(t *testing.T) {
	for line, want := range map[string]int{"go 1.21": 1, "": 1, "go 1.22": 0, "go 1.22.1": 0, "go 1.23": 0} {
		was, is, change := changeOf(t, files{"go.mod": "module m\ngo 1.22.0"}, files{"go.mod": "module m\n" + line})
		if got := was.Weakened(is, change.Files); len(got) != want {
			t.Errorf("%q: got %v", line, got)
		}
	}
}

func TestAPackageIsUsedByTheModulesThatBuildWithItsCopy(t *testing.T) {
	const user = "package user\nimport _ \"a.test/lib\"\n"
	for name, c := range map[string]struct {
		work, manifest string
		want           []string
	}{
		"a published version":     {"", "require a.test/lib v1.0.0", []string{"lib"}},
		"a replace in go.mod":     {"", "replace a.test/lib => ../lib", []string{"lib", "user"}},
		"a member of go.work":     {"use ./user\nuse ./lib", "", []string{"lib", "user"}},
		"a replace in go.work":    {"use ./user\nreplace a.test/lib => ./lib", "", []string{"lib", "user"}},
		"a go.work that lacks it": {"use ./lib\nreplace a.test/lib => ./lib", "", []string{"lib"}},
	} {
		all := files{"lib/go.mod": "module a.test/lib", "lib/lib.go": "package lib", "user/go.mod": "module a.test/user\n" + c.manifest, "user/user.go": user}
		if c.work != "" {
			all["go.work"] = c.work
		}
		if got := codeOf(t, all).withImporters([]string{"lib"}); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
