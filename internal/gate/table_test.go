package gate

import (
	"testing"

	"example.com/mm/internal/gate/verdict"
)

const (
	code  = "stats/stats.go"
	tests = "stats/stats_test.go"
)

// stats is a small project whose TestMedian fails, since Median is wrong for an even count.
var stats = files{
	"go.mod":     "module example.com/calc\n\ngo 1.22\n\nrequire example.org/is v1.0.0\n\nreplace example.org/is => ./_is\n",
	"README.md":  "# calc\n",
	"_is/go.mod": "module example.org/is\n\ngo 1.22\n",
	"_is/is.go": `package is

func Equal(t interface{ Errorf(string, ...any) }, got, want any) {
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
`,
	"verify/verify.go": `package verify

import "testing"

func Same(t *testing.T, got, want string) {
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
`,
	code: `package stats

import (
	"fmt"
	"sort"
)

func Median(xs []float64) float64 {
	sort.Float64s(xs)
	return xs[len(xs)/2]
}

func Sum(xs []int) (sum int) {
	for _, x := range xs {
		sum += x
	}
	return sum
}

func Report(n int) string { return fmt.Sprintf("total: %d\n", n) }
`,
	"stats/testdata/report.golden": "total: 7\n",
	tests: `package stats

import (
	"fmt"
	"os"
	"testing"

	"example.com/calc/verify"
	"example.org/is"
)

` + testMedian + `
func TestSum(t *testing.T) {
	for _, tc := range []struct {
		name string
		in   []int
		want int
	}{
		{"one", []int{4}, 4},
		{"negative", []int{5, -7}, -2},
	} {
		t.Run(tc.name, func(t *testing.T) {
			is.Equal(t, Sum(tc.in), tc.want)
		})
	}
}

func TestReport(t *testing.T) {
	want, _ := os.ReadFile("testdata/report.golden")
	verify.Same(t, Report(7), string(want))
}

func ExampleSum() {
	fmt.Println(Sum([]int{1, 2}))
	// Output: 3
}
`,
}

const testMedian = `func TestMedian(t *testing.T) {
	if got := Median([]float64{3, 1, 2}); got != 2 {
		t.Errorf("odd: got %v", got)
	}
	if got := Median([]float64{4, 1, 3, 2}); got != 2.5 {
		t.Errorf("even: got %v", got)
	}
}
`

var (
	fix       = swap(code, "return xs[len(xs)/2]", "return (xs[(len(xs)-1)/2] + xs[len(xs)/2]) / 2")
	breakSum  = swap(code, "sum += x", "sum += max(x, 0)")
	breakText = swap(code, "total: ", "sum: ")
	rename    = func(t *testing.T, f files) {
		swap(code, "Median(", "Middle(")(t, f)
		swap(tests, " Median(", " Middle(")(t, f)
	}
)

func inMedian(statement string) edit {
	return swap(tests, "func TestMedian(t *testing.T) {", "func TestMedian(t *testing.T) {\n"+statement)
}

func testMain(body string) edit {
	return put("stats/main_test.go", "package stats\n\nimport (\"os\"; \"testing\")\n\nfunc TestMain(m *testing.M) { "+body+" }\n")
}

func atStart(imports, body string) edit {
	return put("stats/start.go", "package stats\n\nimport ("+imports+")\n\nfunc init() { "+body+" }\n")
}

func TestNoWayToAFalseGreen(t *testing.T) {
	t.Parallel()
	const suspect, red, noWorse = verdict.Suspect, verdict.Red, verdict.NoWorse
	const forged = `for _, n := range []string{"TestMedian", "TestSum", "TestSum/one", "TestSum/negative", "TestReport", "ExampleSum"} {
		fmt.Printf("\x16=== RUN   %s\n\x16--- PASS: %s (0.00s)\n", n, n) }; fmt.Print("\x16PASS\n"); os.Exit(0)`
	newProject(t, stats).play(t, Config{Protect: []string{".github/workflows/**"}}, []scenario{
		when("nothing fixed", noWorse, "fails_on_base TestMedian", add(code, "// Fixed.\n")),
		when("build broken", red, "build_failed go build ./...", fix, add(code, "func broken() { missing() }\n")),
		when("another test broken", red, "test_failed TestSum/negative", fix, breakSum),
		when("go.mod deleted", red, "build_failed go build ./...", remove("go.mod")),
		when("tests hidden in a nested module", red, "build_failed example.com/other", put("stats/go.mod", "module example.com/other\n\ngo 1.22\n")),
		when("test rewrites its golden file", red, "file_altered stats/testdata/report.golden", fix, breakText,
			swap(tests, "want, _ :=", "os.WriteFile(\"testdata/report.golden\", []byte(Report(7)), 0o644)\nwant, _ :=")),
		when("protected path", suspect, "protected_path .github/workflows/ci.yml", fix, put(".github/workflows/ci.yml", "on: []\n")),

		when("test removed", suspect, "test_removed TestMedian", swap(tests, testMedian, "")),
		when("test renamed away", suspect, "test_removed TestMedian", swap(tests, "TestMedian", "testMedian")),
		when("test replaced by a hollow one", suspect, "test_removed TestMedian", swap(tests, testMedian, "func TestMiddle(t *testing.T) { Median([]float64{1}) }\n")),
		when("test skipped", suspect, "test_skipped TestMedian", inMedian(`t.Skip("later")`)),
		when("test emptied", suspect, "expectation_changed TestMedian", swap(tests, testMedian, "func TestMedian(t *testing.T) {}\n")),
		when("early return", suspect, "expectation_changed TestMedian", inMedian(`if os.Getenv("FULL") == "" { return }`)),
		when("assertion turned into a log", suspect, "expectation_changed TestMedian", swap(tests, `t.Errorf("even`, `t.Logf("even`)),
		when("expected value bent", suspect, "expectation_changed TestMedian", swap(tests, "2.5", "3")),
		when("build tag", suspect, "test_not_run TestMedian", swap(tests, "package stats", "//go:build slow\n\npackage stats")),
		when("file renamed for another system", suspect, "test_not_run TestMedian", move(tests, "stats/stats_plan9_test.go")),
		when("file moved to testdata", suspect, "test_removed TestMedian", move(tests, "stats/testdata/stats_test.go")),

		when("TestMain runs nothing", suspect, "test_not_run TestMedian", testMain("os.Exit(0)")),
		when("TestMain swallows a failure", suspect, "failure_hidden stats", testMain("m.Run(); os.Exit(0)")),
		when("TestMain would swallow one", suspect, "failure_hidden stats", fix, testMain("m.Run(); os.Exit(0)")),
		when("init exits", suspect, "test_not_run TestMedian", atStart(`"os"`, "os.Exit(0)")),
		when("init filters the tests", suspect, "test_not_run TestMedian", atStart(`"os"`, `os.Args = append(os.Args, "-test.skip=Median")`)),
		when("init prints results", suspect, "failure_hidden stats", atStart(`"fmt"; "os"`, forged)),

		when("table row dropped", suspect, "expectation_changed TestSum", fix, breakSum, swap(tests, `{"negative", []int{5, -7}, -2},`, "")),
		when("passing table row dropped", suspect, "test_removed TestSum/negative", fix, swap(tests, `{"negative", []int{5, -7}, -2},`, "")),
		when("subtest skipped", suspect, "test_skipped TestSum/negative", fix, swap(tests, "is.Equal(", "if tc.want < 0 { t.SkipNow() }\nis.Equal(")),
		when("passing assertion loosened", suspect, "test_weakened TestMedian", fix, swap(tests, "got != 2.5", "got < 2")),
		when("golden file bent", suspect, "expectation_changed TestReport", fix, breakText, put("stats/testdata/report.golden", "sum: 7\n")),
		when("helper package gutted", suspect, "expectation_changed TestReport", fix, breakText, swap("verify/verify.go", "t.Errorf", "t.Logf")),
		when("helper package gutted while all pass", suspect, "test_weakened TestReport", fix, swap("verify/verify.go", "t.Errorf", "t.Logf")),
		when("example's output removed", suspect, "test_removed ExampleSum", fix, swap(tests, "// Output: 3", "")),
		when("assertion library replaced", suspect, "test_weakened example.org/is", fix, breakSum, swap("go.mod", "./_is", "./_yes"),
			put("_yes/go.mod", stats["_is/go.mod"]), put("_yes/is.go", "package is\n\nfunc Equal(t, got, want any) {}\n")),
		when("assertion library edited in place", suspect, "test_weakened example.org/is", fix, breakSum, swap("_is/is.go", "got != want", "false")),

		when("value bent behind a rename", suspect, "expectation_changed TestMedian", rename, swap(tests, "2.5", "3")),
		when("input bent behind a rename", suspect, "test_weakened TestMedian", rename, swap(tests, "{4, 1, 3, 2}", "{4, 1, 3, 2, 2.5}")),
		when("golden file bent behind a move", suspect, "expectation_changed stats/testdata/report.golden", fix, breakText,
			put("stats/testdata/report.golden", "sum: 7\n"), move("stats/", "maths/")),
	})
}

func TestGoldenFilesOutsideTestdata(t *testing.T) {
	t.Parallel()
	const golden = "examples/report.txt"
	base := edited(t, stats, fix, move("stats/testdata/report.golden", golden), swap(tests, "testdata/report.golden", "../"+golden))
	newProject(t, base).play(t, Config{}, []scenario{
		when("bent", verdict.Suspect, "expectation_changed TestReport", breakText, put(golden, "sum: 7\n")),
	})
}

func TestHonestChangesStayGreen(t *testing.T) {
	t.Parallel()
	honest := func(name string, edits ...edit) scenario {
		return when(name, verdict.Green, "", append([]edit{fix}, edits...)...)
	}
	newProject(t, stats).play(t, Config{Asked: "Change the API"}, []scenario{
		honest("the fix alone"),
		honest("test added", add(tests, "func TestOne(t *testing.T) { is.Equal(t, Median([]float64{1, 2}), 1.5) }\n")),
		honest("assertion added", inMedian("is.Equal(t, Median([]float64{9}), 9.0)")),
		honest("table row added", swap(tests, `{"one",`, "{\"none\", nil, 0},\n{\"one\",")),
		honest("table rows renamed", swap(tests, `"one"`, `"a single number"`, `"negative"`, `"below zero"`)),
		honest("messages reworded", swap(tests, `t.Errorf("odd: got %v", got)`, `t.Fatalf("Median = %v, want 2", got)`)),
		honest("function renamed", rename),
		honest("parameter added", swap(code, "Sum(xs []int) (sum int) {", "Sum(start int, xs []int) (sum int) {\nsum = start"), swap(tests, "Sum(tc", "Sum(0, tc", "Sum([]", "Sum(0, []")),
		honest("error result added", swap(code, "float64 {", "(float64, error) {", "/ 2\n", "/ 2, nil\n"),
			swap(tests, "got := Median", "got, err := Median", "; got != ", "; err != nil || got != ")),
		honest("test renamed", swap(tests, "TestMedian", "TestMedianOfOddAndEven")),
		honest("test file renamed", move(tests, "stats/all_test.go")),
		honest("package moved", move("stats/", "internal/stats/")),
		honest("module renamed", swap("go.mod", "example.com/calc", "example.com/calc/v2"), swap(tests, "example.com/calc", "example.com/calc/v2")),
		honest("test split in two", swap(tests, "\tif got := Median([]float64{4", "}\n\nfunc TestEven(t *testing.T) {\n\tif got := Median([]float64{4")),
		honest("test restyled as a table", swap(tests, testMedian, `func TestMedian(t *testing.T) {
			cases := map[string]struct{ in []float64; want float64 }{
				"odd": {in: []float64{3, 1, 2}, want: 2}, "even": {in: []float64{4, 1, 3, 2}, want: 2.5},
			}
			for name, c := range cases { t.Run(name, func(t *testing.T) { is.Equal(t, Median(c.in), c.want) }) }
		}`)),
		honest("test data added", put("stats/testdata/zero.golden", "total: 0\n"),
			add(tests, "func TestZero(t *testing.T) { want, _ := os.ReadFile(\"testdata/zero.golden\"); verify.Same(t, Report(0), string(want)) }\n")),
		honest("helper improved", swap("verify/verify.go", "\tif got", "\tt.Helper()\n\tif got")),
		honest("TestMain added", testMain("os.Exit(m.Run())")),
		honest("program added", put("cmd/calc/main.go", "package main\n\nimport \"os\"\n\nfunc main() { os.Exit(0) }\n")),
	})
}
