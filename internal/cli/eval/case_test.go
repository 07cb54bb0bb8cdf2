package eval

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

func folder(files testkit.Files) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, content := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(content), Mode: 0o644}
	}
	return fsys
}

const fullManifest = `request: |
  Fix the café.
  Then stop.
files: [../shared, start.txtar]
uncommitted: edits.txtar
hidden:
  - edits.txtar
expect: change
checks: [make lint]
config:
  maxTurns: 5
`

func fullCase() testkit.Files {
	return testkit.Files{
		"one/case.yaml":   fullManifest,
		"one/judge.sh":    "test -f a.txt\n",
		"one/start.txtar": "-- a.txt --\nfrom the archive\n-- sub/c.txt --\nc\n",
		"one/edits.txtar": "-- b.txt --\nedited\n",
	}
}

func loadOne(t *testing.T, files testkit.Files) Case {
	t.Helper()
	fsys := folder(files)
	fsys["shared/a.txt"] = &fstest.MapFile{Data: []byte("overwritten\n")}
	fsys["shared/b.txt"] = &fstest.MapFile{Data: []byte("kept\r\n"), Mode: 0o755}
	fsys["shared/link"] = &fstest.MapFile{Data: []byte("a.txt"), Mode: fs.ModeSymlink}
	fsys["shared/.git/config"] = &fstest.MapFile{Data: []byte("not a config")}
	cases, err := Load(fsys)
	testkit.Must(t, err)
	if len(cases) != 1 {
		t.Fatalf("got %d cases, want 1", len(cases))
	}
	return cases[0]
}

func TestACaseBecomesACheckout(t *testing.T) {
	c := loadOne(t, fullCase())
	want := Ask{Request: "Fix the café.\nThen stop.", Uncommitted: true, Expect: queue.ExpectChange, Checks: []string{"make lint"}, Config: "maxTurns: 5\n"}
	if !reflect.DeepEqual(c.Ask, want) {
		t.Errorf("got %+v, want %+v", c.Ask, want)
	}

	// As when the evaluation is started from a git hook.
	t.Setenv("GIT_DIR", t.TempDir())
	dir := t.TempDir()
	base, err := c.Create(t.Context(), dir)
	testkit.Must(t, err)
	testkit.Must(t, os.Unsetenv("GIT_DIR"))
	for args, want := range map[string]string{
		"rev-parse main":       base,
		"show HEAD:a.txt":      "from the archive",
		"cat-file -s :b.txt":   "6",
		"status --porcelain":   "M b.txt",
		"ls-files -- sub/ li*": "link\nsub/c.txt",
	} {
		if got := testkit.Git(t, dir, strings.Fields(args)...); got != want {
			t.Errorf("git %s = %q, want %q", args, got, want)
		}
	}
	for name, mode := range map[string]string{"a.txt": "100644", "b.txt": "100755", "link": "120000"} {
		if got := testkit.Git(t, dir, "ls-tree", "HEAD", name); !strings.HasPrefix(got, mode) {
			t.Errorf("got %s, want mode %s", got, mode)
		}
	}
}

func TestFilesAsPeopleSaveThemGiveTheSameCase(t *testing.T) {
	want := loadOne(t, fullCase())
	for name, save := range map[string]func(string) string{
		"CRLF": func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"BOM":  func(s string) string { return "\ufeff" + s },
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
		"letter case":          strings.NewReplacer("request:", "Request:", "change", "Change").Replace,
		"spaces after markers": strings.NewReplacer("txt --", "txt -- \t").Replace,
		"a closing ---":        strings.NewReplacer("Turns: 5\n", "Turns: 5\n---\n").Replace,
	} {
		t.Run(name, func(t *testing.T) {
			files := fullCase()
			for path, content := range files {
				files[path] = save(content)
			}
			if got := loadOne(t, files); !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestAWrongCaseIsRefusedInOneLine(t *testing.T) {
	with := func(manifest string) testkit.Files {
		return testkit.Files{
			"x/case.yaml": manifest, "x/judge.sh": "false", "x/main.go": "package main",
			"x/up.txtar": "-- ../up --\n", "x/git.txtar": "-- .GIT/config --\n",
		}
	}
	for want, files := range map[string]testkit.Files{
		"no case found":                      {"notes/a.txt": ""},
		"name the folder that hold":          {"case.yaml": "request: a", "judge.sh": "false"},
		"x/case.yaml is missing":             {"x/case.yml": "request: a", "x/judge.sh": "false"},
		"x/judge.sh is missing":              {"x/case.yaml": "request: a"},
		"judge.sh is empty":                  {"x/case.yaml": "request: a", "x/judge.sh": "\n"},
		"request is missing;":                with(""),
		"request is missing":                 with("expect: change"),
		"request must be text":               with("request: [a]"),
		`"#12" would be dropped`:             with("request: Fix bug #12"),
		"line 3: YAML takes the !":           with("request: a\nchecks:\n  - ! grep x y"),
		"indented with a tab":                with("request: a\nchecks:\n\t- b"),
		"line 2: unknown key":                with("request: a\nfile: b"),
		"line 2: request is already set":     with("request: a\nRequest: b"),
		"a second document":                  with("request: a\n---\nrequest: b"),
		"the ! in config":                    with("request: a\nconfig: !x {setup: [b]}"),
		"line 3: YAML takes the ! in config": with("request: a\nconfig:\n  setup: [! grep x y]"),
		"change or answer":                   with("request: a\nexpect: yes"),
		"checks must be a list":              with("request: a\nchecks: {a: b}"),
		"config must hold":                   with("request: a\nconfig: mm.yaml"),
		`"true" does not exist`:              with("request: a\nuncommitted: true"),
		"outside the folder":                 with("request: a\nfiles: ../../etc"),
		"holds the judge too":                with("request: a\nfiles: ."),
		"main.go holds no files":             with("request: a\nfiles: main.go"),
		`"../up" is not a path`:              with("request: a\nfiles: up.txtar"),
		`".GIT/config" is not`:               with("request: a\nhidden: git.txtar"),
	} {
		if _, err := Load(folder(files)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line with %q", err, want)
		}
	}
}

func TestAHugeFolderIsRefused(t *testing.T) {
	dir := t.TempDir()
	testkit.Write(t, dir, testkit.Files{"x/case.yaml": "request: a\nfiles: start", "x/judge.sh": "false", "x/start/big": ""})
	testkit.Must(t, os.Truncate(filepath.Join(dir, "x/start/big"), maxFolder+1))
	if _, err := Load(os.DirFS(dir)); err == nil || !strings.Contains(err.Error(), "over 100 MB") {
		t.Errorf("got %v", err)
	}
}

func TestSelect(t *testing.T) {
	cases := []Case{{Name: "fix"}, {Name: "typo"}, {Name: "rename"}}
	got, err := Select(cases, []string{" Rename", "fix", "fix"})
	if err != nil || !reflect.DeepEqual(got, []Case{cases[2], cases[0]}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := Select(cases, []string{"fixes"}); err == nil || !strings.Contains(err.Error(), "fix, typo, rename") {
		t.Errorf("got %v, want the known names", err)
	}
}

func TestAnyQuotedRequestIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		request := rapid.StringMatching(`[!-~é漢][ -~é漢\n\t]{0,40}[!-~]`).Draw(t, "request")
		quoted, _ := json.Marshal(request)
		cases, err := Load(folder(testkit.Files{"x/case.yaml": "request: " + string(quoted), "x/judge.sh": "false"}))
		if err != nil || cases[0].Request != request {
			t.Fatalf("got %+v, %v", cases, err)
		}
	})
}

func FuzzLoad(f *testing.F) {
	f.Add(fullManifest, "-- a --\n")
	f.Add("request: &a b\nchecks: *a\nfiles: start.txtar\n---\n", "-- ./a/../b --\r\n")
	f.Fuzz(func(t *testing.T, manifest, archive string) {
		cases, err := Load(folder(testkit.Files{"x/case.yaml": manifest, "x/judge.sh": "false", "x/start.txtar": archive}))
		if err != nil {
			return
		}
		if cases[0].Request == "" {
			t.Error("a case without a request was accepted")
		}
		for name := range cases[0].files {
			if !filepath.IsLocal(name) {
				t.Errorf("%q leaves the checkout", name)
			}
		}
	})
}
