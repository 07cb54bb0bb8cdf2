package lsp

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/mm/internal/testing/testkit"
)

// Each project uses its function after characters of two UTF-16 units, in a
// file with CRLF, and on the first line of a file with a byte order mark.

var goFiles = testkit.Files{
	"go.mod": "module example.com/demo\n\ngo 1.22\n",
	"stats/stats.go": `package stats

// Mean is the sum over the count.
func Mean(xs []float64) float64 {
	total := 0.0
	for _, x := range xs {
		total += x
	}
	return total / float64(len(xs))
}

type Sample struct{ Values []float64 }

func (s *Sample) Size() int { return len(s.Values) }

type Pair[T any] struct{}

func (Pair[T]) Size() int { return 2 }
`,
	"stats/marked.go": "\uFEFFpackage stats; var Zero = Mean(nil)\n",
	"main.go":         "package main\r\n\r\nimport \"example.com/demo/stats\"\r\n\r\nfunc main() { println(\"é😀\", stats.Mean(nil), stats.Mean(nil)) }\r\n",
	"README.md":       "Call Mean.\n",
}

var rustFiles = testkit.Files{
	"Cargo.toml": "[package]\nname = \"demo\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
	"src/lib.rs": "mod marked;\r\npub mod stats;\r\n\r\npub fn both() -> (&'static str, u32) { (\"é😀\", stats::mean(1, 3)) }\r\n",
	"src/stats.rs": `/// Half of the sum.
pub fn mean(a: u32, b: u32) -> u32 {
    if a > b { a } else { b }
}

pub struct Sample;
pub struct Pair;

impl Sample {
    pub fn size(&self) -> u32 { 1 }
}

impl Pair {
    pub fn size(&self) -> u32 { 2 }
}

pub fn show() -> String { format!("{}", mean(1, 3)) }

#[test]
fn larger() { assert_eq!(mean(1, 3), 3); }
`,
	"src/marked.rs": "\uFEFFpub fn zero() -> u32 { crate::stats::mean(0, 0) }\n",
}

var typeScriptFiles = testkit.Files{
	"tsconfig.json": `{"compilerOptions": {"strict": true, "lib": ["es5"], "types": []}}`,
	"src/stats.ts": `/** Half of the sum. */
export function mean(a: number, b: number): number {
  return (a + b) / 2;
}

export class Sample { size(): number { return 1; } }
export class Pair { size(): number { return 2; } }
`,
	"src/index.ts":  "export { mean } from \"./stats\";\n",
	"src/app.ts":    "import { mean } from \"./index\";\r\n\r\nexport const both = [\"é😀\", mean(1, 3)];\r\n",
	"src/marked.ts": "\uFEFFimport { mean } from \"./stats\"; export const zero = mean(0, 0);\n",
}

var pythonFiles = testkit.Files{
	"pyproject.toml":       "[project]\nname = \"demo\"\nversion = \"1\"\n",
	"src/demo/__init__.py": "from .stats import mean\n\n__all__ = [\"mean\"]\n",
	"src/demo/stats.py": `def mean(a, b):
    """Half of the sum."""
    return (a + b) / 2


class Sample:
    def size(self):
        return 1


class Pair:
    def size(self):
        return 2
`,
	"src/demo/app.py":    "from demo import mean\r\n\r\nboth = [\"é😀\", mean(1, 3)]\r\n",
	"src/demo/marked.py": "\uFEFFfrom . import stats; zero = stats.mean(0, 0)\n",
}

func TestLongDeclarationIsCut(t *testing.T) {
	p := realProject(t, testkit.Files{
		"go.mod": goFiles["go.mod"],
		"a.go":   "package a\n\nfunc Long() {\n" + strings.Repeat("\tprintln()\n", 300) + "}\n",
	})
	result := p.says(Request{Action: "definition", Symbol: "Long"}, "a.go:3-102:\n", `read_file {"path":"a.go","start":103,"end":304}`)
	if n := strings.Count(result, "println"); n != maxDeclarationLines-1 {
		t.Errorf("%d lines of the body are shown", n)
	}
}

func TestGo(t *testing.T) {
	p := realProject(t, goFiles)
	p.says(Request{Action: "references", Symbol: "Mean"}, "main.go:5: func main()", "stats/marked.go:1:", "stats/stats.go:4:")
	p.says(Request{Action: "definition", Symbol: "stats.Mean()"}, "stats/stats.go:4-10:\nfunc Mean(", "\n\t\ttotal += x\n", "len(xs))\n}")
	p.says(Request{Action: "definition", Symbol: "Mean", Path: "main.go", Line: 99}, "stats/stats.go:4-10:")
	p.says(Request{Action: "definition", Symbol: "total"}, "stats/stats.go:5: total := 0.0")
	p.says(Request{Action: "hover", Symbol: "Mean"}, "the sum over the count")
	p.says(Request{Action: "hover", Symbol: "total"}, "stats/stats.go:5:", "var total float64")
	p.says(Request{Action: "definition", Symbol: "println"}, "builtin.go:")
	p.says(Request{Action: "symbols", Path: "stats/stats.go"}, "stats/stats.go:4: function Mean", "12: field Sample.Values")
	p.says(Request{Action: "symbols", Symbol: "sampl"}, "stats/stats.go:12: struct")
	p.refuses(Request{Action: "references", Symbol: "Size"}, "2 symbols fit", "stats/stats.go:14:", "stats/stats.go:18:")
	p.says(Request{Action: "definition", Symbol: "Pair.Size"}, "stats/stats.go:18:")
	p.says(Request{Action: "definition", Symbol: "Size", Path: "stats/stats.go", Line: 14}, "stats/stats.go:14:")
	p.says(Request{Action: "references", Path: "stats/stats.go", Line: 4}, "main.go:5:")
	p.refuses(Request{Action: "hover", Symbol: "Median"}, "no symbol Median")
	p.refuses(Request{Action: "hover", Symbol: "count"}, "no symbol count")

	p.refuses(Request{Action: "rename", Symbol: "Mean", NewName: "Sample"}, "nothing was renamed", "conflicts")
	p.refuses(Request{Action: "rename", Symbol: "println", NewName: "say"}, "nothing was renamed")
	holds(t, p.root, goFiles)
	p.says(Request{Action: "rename", Symbol: "Mean", NewName: "Average"}, "main.go: edits: 2", "README.md:1: Call Mean.")
	holds(t, p.root, replaced(goFiles, "Mean(", "Average(", "Mean is", "Average is"))
	p.says(Request{Action: "diagnostics"}, "No problems found (files checked: 3)")

	testkit.Write(t, p.root, testkit.Files{"stats/late.go": "package stats\n\nvar Late = Mean(nil)\n"})
	p.says(Request{Action: "diagnostics"}, "stats/late.go:3: error: undefined: Mean")
	testkit.Write(t, p.root, testkit.Files{"stats/late.go": "package stats\n\nvar Late = Average(nil)\n"})
	p.says(Request{Action: "references", Symbol: "Average"}, "stats/late.go:3:")
	testkit.Must(t, os.Remove(filepath.Join(p.root, "stats/stats.go")))
	p.says(Request{Action: "diagnostics", Path: "stats/late.go"}, "undefined: Average")
}

func TestRust(t *testing.T) {
	p := realProject(t, rustFiles)
	// The first request meets the indexing.
	p.says(Request{Action: "rename", Symbol: "mean", NewName: "average"}, "Renamed mean to average", linkedLibraryLimit)
	holds(t, p.root, replaced(rustFiles, "mean", "average"))
	p.says(Request{Action: "rename", Symbol: "stats", NewName: "numbers"}, "src/stats.rs: moved to src/numbers.rs")
	holds(t, p.root, replaced(rustFiles, "mean", "average", "stats", "numbers"))

	p.says(Request{Action: "references", Symbol: "numbers::average"}, "src/lib.rs:4:", "src/marked.rs:1:", "src/numbers.rs:2:")
	p.says(Request{Action: "hover", Symbol: "average"}, "Half of the sum")
	p.refuses(Request{Action: "definition", Symbol: "size"}, "2 symbols fit")
	p.says(Request{Action: "definition", Symbol: "Pair::size"}, "src/numbers.rs:14:")
	p.says(Request{Action: "definition", Symbol: "Pair"}, "src/numbers.rs:7:")
	p.says(Request{Action: "definition", Symbol: "larger"}, "\n#[test]\nfn larger()")
	p.says(Request{Action: "symbols", Path: "src/numbers.rs"}, "2: function average", "Sample.size")
	p.says(Request{Action: "symbols", Symbol: "aver"}, "src/numbers.rs:2: function average")
	p.says(Request{Action: "diagnostics"}, "No problems found")
	testkit.Write(t, p.root, testkit.Files{"src/marked.rs": "pub fn zero() -> u32 { \"none\" }\npub fn one() -> u32 { mean(1, 1) }\n"})
	p.says(Request{Action: "diagnostics"}, "src/marked.rs:1: error: expected u32", "src/marked.rs:2: error:")
}

func TestPython(t *testing.T) {
	p := realProject(t, pythonFiles)
	p.says(Request{Action: "rename", Symbol: "mean", NewName: "average"}, "Renamed mean to average", `src/demo/__init__.py:3: __all__ = ["mean"]`)
	holds(t, p.root, replaced(pythonFiles, "mean(", "average(", "import mean", "import average"))
	testkit.Write(t, p.root, replaced(pythonFiles, "mean", "average"))
	p.says(Request{Action: "references", Symbol: "average"}, "src/demo/app.py:3:", "src/demo/marked.py:1:")
	p.says(Request{Action: "definition", Symbol: "average", Path: "src/demo/app.py"}, "src/demo/stats.py:1-3:", "\n    return (a + b) / 2")
	p.says(Request{Action: "hover", Symbol: "average"}, "Half of the sum")
	p.refuses(Request{Action: "hover", Symbol: "size"}, "2 symbols fit")
	p.says(Request{Action: "definition", Symbol: "Pair.size"}, "src/demo/stats.py:12-13:")
	p.says(Request{Action: "symbols", Path: "src/demo/stats.py"}, "1: function average", "7: method Sample.size")
	p.says(Request{Action: "symbols", Symbol: "aver"}, "src/demo/stats.py:1: function average")
	p.says(Request{Action: "diagnostics"}, "No problems found (files checked: 4)")
	testkit.Write(t, p.root, testkit.Files{"src/demo/stats.py": "def average(a):\n    return a\n"})
	p.says(Request{Action: "diagnostics", Path: "src/demo/app.py"}, "src/demo/app.py:3: error: Too many positional arguments")
}

func TestTypeScript(t *testing.T) {
	checkTypeScript(t, realProject(t, typeScriptFiles))
}

func TestTypeScriptLanguageServer(t *testing.T) {
	testkit.Need(t, "typescript-language-server")
	checkTypeScript(t, realProject(t, typeScriptFiles, Server{
		Command:    []string{"typescript-language-server", "--stdio"},
		Extensions: []string{".ts"},
		Options: map[string]any{
			"disableAutomaticTypingAcquisition": true,
			"tsserver":                          map[string]any{"useSyntaxServer": "never"},
		},
	}))
}

func checkTypeScript(t *testing.T, p *project) {
	p.says(Request{Action: "rename", Symbol: "mean", NewName: "average"}, "Renamed mean to average")
	holds(t, p.root, replaced(typeScriptFiles, "mean", "average"))
	p.says(Request{Action: "references", Symbol: "average"}, "src/app.ts:3:", "src/marked.ts:1:")
	p.says(Request{Action: "definition", Symbol: "average", Path: "src/app.ts"}, "src/stats.ts:2-4:", "\n  return (a + b) / 2;\n}")
	p.says(Request{Action: "hover", Symbol: "average"}, "Half of the sum")
	p.refuses(Request{Action: "hover", Symbol: "size"}, "2 symbols fit")
	p.says(Request{Action: "definition", Symbol: "Pair.size"}, "src/stats.ts:7:")
	p.says(Request{Action: "symbols", Path: "src/stats.ts"}, "2: function average", "6: method Sample.size")
	p.says(Request{Action: "symbols", Symbol: "aver"}, "src/stats.ts:2: function average")
	p.says(Request{Action: "diagnostics"}, "No problems found (files checked: 4)")
	testkit.Write(t, p.root, testkit.Files{"src/stats.ts": "export function average(a: string): number { return 0; }\n"})
	p.says(Request{Action: "diagnostics", Path: "src/app.ts"}, "src/app.ts:3: error: Expected 1 arguments")
}

func TestRenameWithoutTSConfig(t *testing.T) {
	files := testkit.Files{
		"package.json": `{"type": "module"}`,
		"stats.js":     "export function mean(a, b) { return (a + b) / 2; }\n",
		"app.js":       "import { mean } from \"./stats.js\";\nmean(1, 2);\n",
	}
	p := realProject(t, files)
	p.says(Request{Action: "rename", Symbol: "mean", NewName: "average"})
	holds(t, p.root, replaced(files, "mean", "average"))
}

func TestServerRestartsAfterACrash(t *testing.T) {
	p := realProject(t, goFiles)
	if len(p.started) != 1 || p.started[0].cmd.ProcessState == nil {
		t.Fatal("Open should greet one server and leave none running")
	}
	request := Request{Action: "references", Symbol: "Mean"}
	before := p.says(request, "main.go:5:")
	p.says(request)
	if len(p.started) != 2 {
		t.Fatalf("two requests started %d servers", len(p.started)-1)
	}
	testkit.Must(t, p.started[1].cmd.Process.Kill())
	if after := p.says(request); after != before {
		t.Errorf("after the crash:\n%s\nbefore:\n%s", after, before)
	}
	testkit.Must(t, p.Close())
	if p.started[2].cmd.ProcessState == nil {
		t.Error("Close left the server running")
	}
}

func TestNameThatManyFilesUse(t *testing.T) {
	files := testkit.Files{"go.mod": goFiles["go.mod"], "z.go": "package demo\n\nfunc Mean() int { return 0 }\n"}
	for i := range maxOpen + 10 {
		files[fmt.Sprintf("use%d.go", i)] = "package demo\n\nvar _ = Mean()\n"
	}
	p := realProject(t, files)
	p.says(Request{Action: "rename", Symbol: "Mean", NewName: "Average"})
	holds(t, p.root, replaced(files, "Mean", "Average"))
}

func TestWarningsAreShownForChangedFiles(t *testing.T) {
	const selfAssignment = "package demo\n\nfunc _(a int) { a = a }\n"
	p := realProject(t, testkit.Files{"go.mod": goFiles["go.mod"], "old.go": selfAssignment})
	p.says(Request{Action: "diagnostics"}, "No problems found")
	p.says(Request{Action: "diagnostics", Path: "old.go"}, "old.go:3: warning: self-assignment")
	testkit.Write(t, p.root, testkit.Files{"new.go": selfAssignment})
	p.says(Request{Action: "diagnostics"}, "new.go:3: warning: self-assignment")
}

func TestRenameGoPackage(t *testing.T) {
	files := testkit.Files{
		"go.mod":         goFiles["go.mod"],
		"stats/mean.go":  "package stats\n\nfunc Mean() {}\n",
		"stats/other.go": "package stats\n",
		"main.go":        "package main\n\nimport \"example.com/demo/stats\"\n\nfunc main() { stats.Mean() }\n",
	}
	p := realProject(t, files)
	p.says(Request{Action: "rename", Symbol: "stats", NewName: "numbers"})
	holds(t, p.root, replaced(files, "stats", "numbers"))
}

func TestRenameRustModuleWithAFolder(t *testing.T) {
	files := testkit.Files{
		"Cargo.toml":        rustFiles["Cargo.toml"],
		"src/lib.rs":        "pub mod stats;\npub use stats::mean::mean;\n",
		"src/stats/mod.rs":  "pub mod mean;\n",
		"src/stats/mean.rs": "pub fn mean() {}\npub trait Run { fn go(); }\nimpl Run for Job { fn go() {} }\npub struct Job;\n",
	}
	p := realProject(t, files, rustWithoutLibrary())
	p.says(Request{Action: "rename", Symbol: "stats", NewName: "numbers"}, "src/stats: moved to src/numbers")
	holds(t, p.root, replaced(files, "stats", "numbers"))
	p.refuses(Request{Action: "rename", Symbol: "mean", NewName: "average"}, "2 symbols fit")
	p.says(Request{Action: "references", Symbol: "mean", Path: "src/numbers/mean.rs"}, "src/lib.rs:2:")
	p.says(Request{Action: "hover", Symbol: "Run::go"}, "src/numbers/mean.rs:2:")
	p.says(Request{Action: "hover", Symbol: "Job::go"}, "src/numbers/mean.rs:3:")
}
