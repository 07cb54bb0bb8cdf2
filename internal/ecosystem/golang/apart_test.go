package golang

import (
	"cmp"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/testing/testkit"
)

func TestWhichModulesAreApart(t *testing.T) {
	t.Parallel()
	const work = "go 1.22\nuse ./app\nuse ./lib\nuse ./mid\n"
	mod := func(name, more string) string { return "module a.test/" + name + "\ngo 1.22\n" + more }
	code := func(imported, body string) string { return "package p\nimport \"" + imported + "\"\n" + body }
	test := func(imported, body string) files { return files{"app/a_test.go": code(imported, body)} }
	usesLib, usesMid := code("a.test/lib/sub", ""), code("a.test/mid", "")
	base := files{"go.work": work, "app/go.mod": mod("app", ""), "lib/go.mod": mod("lib", ""), "mid/go.mod": mod("mid", "")}
	for name, c := range map[string]struct {
		files   files
		changed string
		apart   bool
	}{
		"nothing between them":     {apart: true},
		"dots that are no path":    {files: test("math", "// see ../lib\nvar _, _ = \"wait...\", math.Abs"), apart: true},
		"a link in prose":          {files: files{"app/README.md": "[lib](../lib)"}, apart: true},
		"a symlink that stays":     {files: files{"app/x": "-> data/y"}, apart: true},
		"a published version":      {files: files{"go.work": "go 1.22\n", "app/a.go": usesLib}, apart: true},
		"a library's test changed": {files: files{"app/a.go": usesLib}, changed: "lib/a_test.go", apart: true},
		"a library's test roams":   {files: files{"app/a.go": usesMid, "mid/a_test.go": code("os/exec", "")}, apart: true},

		"a package that is gone":   {files: files{"app/a.go": usesLib}, changed: "lib/sub/gone.go"},
		"through another":          {files: files{"app/a.go": usesMid, "mid/a.go": usesLib}},
		"through a hidden package": {files: files{"app/_x/a.go": usesLib}},
		"only required":            {files: files{"app/go.mod": mod("app", "require a.test/lib v1.0.0\n")}},
		"an old go.mod":            {files: files{"app/go.mod": "module a.test/app\ngo 1.16\nrequire b.test/x v1.0.0\n"}},
		"a raised library": {files: files{
			"app/go.mod": mod("app", "require b.test/x v1.0.0\n"), "mid/go.mod": mod("mid", "require a.test/lib v1.0.0 // indirect\n"),
		}},
		"replaced by go.work":   {files: files{"go.work": work + "replace b.test/x => ./lib\n", "app/a.go": code("b.test/x", "")}},
		"replaced by a member":  {files: files{"mid/go.mod": mod("mid", "replace b.test/x => ../lib\n"), "app/a.go": code("b.test/x", "")}},
		"replaced from outside": {files: files{"app/go.mod": mod("app", "replace b.test/x => /x\n"), "app/a.go": code("b.test/x", "")}},
		"a hidden module": {changed: "_x/a.go", files: files{
			"app/go.mod": mod("app", "replace a.test/x => ../_x\n"), "app/a.go": code("a.test/x", ""), "_x/go.mod": mod("x", ""),
		}},
		"another's go.mod":     {changed: "lib/go.mod"},
		"vendored code":        {changed: "vendor/b.test/x/a.go"},
		"a path in pieces":     {files: test("path", `var _ = path.Join("..", "lib")`)},
		"a path in a format":   {files: test("os", `var _ = "%s../lib"`)},
		"an embedded test":     {files: files{"app/a.go": usesLib, "lib/a.go": code("embed", "")}, changed: "lib/a_test.go"},
		"an escaped path":      {files: test("os", `var _ = "\x2e./lib"`)},
		"a path in data":       {files: files{"app/testdata/a.yaml": "root: ..\n"}},
		"data too large":       {files: files{"app/big": strings.Repeat("x", maxScanned+1)}},
		"the working folder":   {files: test("os", "var _ = os.Getwd")},
		"its variable":         {files: test("os", `var _ = os.Getenv("PWD")`)},
		"its own source":       {files: test("runtime", "var _ = runtime.Caller")},
		"a process":            {files: test("syscall", "var _ = syscall.Exec")},
		"scripts":              {files: test("github.com/rogpeppe/go-internal/testscript", "")},
		"cgo":                  {files: files{"app/a.go": code("C", "")}},
		"assembly":             {files: files{"app/a.s": "TEXT"}},
		"a helper that roams":  {files: files{"app/a_test.go": usesMid, "mid/a.go": code("os/exec", "")}},
		"an absolute symlink":  {files: files{"app/x": "-> /x"}},
		"a symlink further in": {files: files{"app/in/go.mod": mod("in", ""), "app/in/x": "-> ../../lib"}},
		"a submodule":          {files: files{".gitmodules": "path = app/x\n"}},
	} {
		all, stored := maps.Clone(base), fstest.MapFS{}
		maps.Copy(all, c.files)
		for name, text := range all {
			stored[name] = &fstest.MapFile{Data: []byte(text)}
			if target, ok := strings.CutPrefix(text, "-> "); ok {
				stored[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
			}
		}
		tree, err := ecosystem.ListTree(stored)
		testkit.Must(t, err)
		if got := (Ecosystem{}).Read(tree).(*Code).Apart([]string{cmp.Or(c.changed, "lib/a.go")}); slices.Contains(got, "app") != c.apart {
			t.Errorf("%s: apart are %q", name, got)
		}
	}
}
