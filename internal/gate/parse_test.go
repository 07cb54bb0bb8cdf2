package gate

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"pgregory.net/rapid"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/testing/testkit"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func treeOf(t interface{ Fatal(...any) }, f files) *tree {
	fsys := fstest.MapFS{}
	for name, content := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
	}
	loaded, err := loadTree(fsys)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

// Whatever its manifests hold, a tree gets the checks that its base has.
func FuzzManifests(f *testing.F) {
	for _, seed := range []string{
		"", "\ufeffnull", `{"scripts": {"test": 1}, "dependencies": []}`, `{"scripts": null, "jest": {}}`, "module x\nrequire y v1\nreplace y => ../..\n",
		"go 1.22\nuse ../..\n", "[workspace]\nmembers = [\"[\"]\n[dependencies]\na = 1\n", "all: all\n\t$(MAKE) all\n", "\v:\n\tx", "A = $(A)\nall:;$(A) \\",
	} {
		f.Add(seed)
	}
	base := edited(nil, tiny, put("Cargo.toml", ""), put("package.json", `{"scripts": {"test": "make"}}`))
	f.Fuzz(func(t *testing.T, text string) {
		result := maps.Clone(base)
		for _, name := range []string{"go.mod", "go.work", "Cargo.toml", "package.json", "Makefile", "test.sh"} {
			result[name] = text
		}
		was, is := treeOf(t, base), treeOf(t, result)
		checks, baseChecks := Config{Require: []string{"make; sh test.sh"}}.checks(was, is)
		for _, old := range baseChecks {
			if !slices.ContainsFunc(checks, func(c check) bool { return c.ID == old.ID }) {
				t.Errorf("the check %s is lost", old.Command)
			}
		}
		steps, _ := readRecipes(is, checks).steps()
		for _, file := range slices.Concat(slices.Collect(maps.Values(steps)), slices.Collect(maps.Values(is.dependencies()))) {
			if !is.Has(file) {
				t.Errorf("%q is not a file of the tree", file)
			}
		}
		merged := was.scripted[0].Restored(is.Tree)["package.json"]
		var restored struct{ Scripts map[string]string }
		if _ = json.Unmarshal([]byte(merged), &restored); merged != "" && restored.Scripts["test"] != "make" {
			t.Errorf("the base's script is not in %s", merged)
		}
	})
}

func TestAMakefileLeadsToTheStepsOfItsTargetAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 6).Draw(t, "targets")
		next := rapid.SliceOfN(rapid.IntRange(0, n-1), n, n).Draw(t, "next")
		text := ".PHONY: t0\nTOOL ?= tool\n"
		for i, to := range next {
			text += fmt.Sprintf(rapid.SampledFrom([]string{
				"t%[1]d: t%[2]d # why\n\t@$(TOOL) s%[1]d\n", "t%[1]d:\n\t$(MAKE) t%[2]d && \\\n\t\tA=b ${TOOL} s%[1]d\n", "\nt%[1]d: t%[2]d; tool s%[1]d\n",
			}).Draw(t, "form"), i, to)
		}
		text = strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end"))
		want := map[string]string{}
		for i, turn := 0, 0; turn < n; i, turn = next[i], turn+1 {
			want[fmt.Sprintf("tool s%d", i)] = "Makefile"
		}
		got, ignored := readRecipes(treeOf(t, files{"Makefile": text}), []check{{Script: "make"}}).steps()
		if !maps.Equal(got, want) || ignored != 0 {
			t.Fatalf("got %v and %d ignored, want %v, from\n%s", got, ignored, want, text)
		}
	})
}

func TestAShellReadsAQuotedWordBack(t *testing.T) {
	words := rapid.SliceOfN(rapid.StringOf(rapid.RuneFrom([]rune("a./ '\"\\$`*~#;\né"))), 50, 50).Example(1)
	script := `printf '%s\0'`
	for _, word := range words {
		script += " " + ecosystem.ShellWord(word)
	}
	cmd := exec.Command(testkit.Need(t, "bash"), "-c", script)
	cmd.Dir = t.TempDir()
	out, err := cmd.Output()
	if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(out) != want {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
}

func FuzzTrim(f *testing.F) {
	for _, seed := range []string{"", "\x1b[31mFAIL\x1b[0m\r\n", strings.Repeat("é", 999), "\xff\n", strings.Repeat("error: a\nb\n", 400), "testing.tRunner()\n\tx.go:1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) {
		if got := Trim(output, 1000); len(got) > 1000+len(gap) || !utf8.ValidString(got) {
			t.Errorf("got %d bytes: %q", len(got), got)
		}
	})
}

func TestTrimmingKeepsAnErrorAmidNoise(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lines []string
		for i := range rapid.IntRange(0, 200).Draw(t, "lines") {
			lines = append(lines, fmt.Sprintf("step %d is done", i))
		}
		const failure = "    a_test.go:7: got 1"
		lines = slices.Insert(lines, rapid.IntRange(0, len(lines)).Draw(t, "at"), failure)
		if got := Trim(strings.Join(lines, "\n"), 500); !strings.Contains(got, failure) {
			t.Fatalf("the failure is not in\n%s", got)
		}
	})
}

func TestCompileErrorsAreComparedWithoutTheirPlaces(t *testing.T) {
	const output = "# a/b\nb/b.go:3:1: undefined: x/y\n./c.go:10: cannot use f\n\thave (int)\nc.go:11:2: too many errors\n"
	want := []string{"b.go: undefined: x/y", "c.go: cannot use f", "c.go: too many errors"}
	if got := complaints(output); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if errs := compileErrors(Failure{}, output); len(errs) != 2 || errs[1].Output != "./c.go:10: cannot use f\n\thave (int)" {
		t.Errorf("got %+v", errs)
	}
}
