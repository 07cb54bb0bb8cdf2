package brief

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/gate"
)

type files = map[string]string

func codeOf(all files) *Code {
	fsys := fstest.MapFS{}
	for name, text := range all {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return Read(fsys, nil)
}

func shows(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, part := range wanted {
		if absent, is := strings.CutPrefix(part, "!"); strings.Contains(text, absent) == is {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

var shop = files{
	"shop.go": `package shop

// Total adds up.
func Total(prices []int) int {
	return discount(sum(prices))
}

func sum(prices []int) (n int) {
	for _, p := range prices {
		n += p
	}
	return n
}

func discount(n int) int {
	if n > 100 {
		return n - 200
	}
	return n
}

func Unrelated() {}
`,
	"shop_test.go": `package shop

import "testing"

func TestTotal(t *testing.T) {
	tests := []struct {
		prices []int
		want   int
	}{
` + strings.Repeat("\t\t{[]int{1, 2}, 3},\n", 20) + `		{[]int{700, 800}, 1480},
	}
	for _, c := range tests {
		got := Total(c.prices)
		if got != c.want {
			t.Errorf("Total(%v) = %d", c.prices, got)
		}
	}
}
`,
}

var wrongTotal = gate.Failure{Dir: ".", Test: "TestTotal", Output: "    shop_test.go:35: Total([700 800]) = 1300\n--- FAIL: TestTotal (0.00s)\n"}

func briefOn(all files, f gate.Failure, cover func(map[string][]byte, map[gate.Test]int) gate.Spectrum) *Brief {
	return New(Input{Code: codeOf(all), Request: "fix the failing test", Window: 16384, Checks: []string{"go test"}, Failures: []gate.Failure{f}, Cover: cover})
}

func TestAFailureIsToldByItsRowAndItsAssertion(t *testing.T) {
	clean := briefOn(shop, wrongTotal, nil).Text()
	shows(t, clean, "Check: go test", "{[]int{700, 800}, 1480},", "got := Total(c.prices)", "// FAILS: Total([700 800]) = 1300",
		"// Total adds up.", "return n - 200", "!{[]int{1, 2}, 3}", "!--- FAIL", "!Unrelated")
	windows := maps.Clone(shop)
	for name, text := range shop {
		windows[name] = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
	}
	if got := briefOn(windows, wrongTotal, nil).Text(); got != clean {
		t.Errorf("with CRLF and a BOM:\n%s", got)
	}
}

func TestCoverageChoosesAmongWhatATestCalls(t *testing.T) {
	b := briefOn(shop, wrongTotal, func(tests map[string][]byte, rows map[gate.Test]int) gate.Spectrum {
		if n := rows[gate.Test{Dir: ".", Name: "TestTotal"}]; n != 21 || Parse("x.go", string(tests["shop_test.go"])).Syntax == nil {
			t.Errorf("%d rows, in:\n%s", n, tests["shop_test.go"])
		}
		return gate.Spectrum{Failing: 1, Blocks: map[ecosystem.Block]gate.Hits{
			{File: "shop.go", Line: 4}: {Failing: 1, Passing: 20}, {File: "shop.go", Line: 8}: {Failing: 1, Passing: 20}, {File: "shop.go", Line: 16}: {Failing: 1},
		}}
	})
	if got := b.Suspects[0].Name(); got != "discount" {
		t.Errorf("the first suspect is %s", got)
	}
}

func TestAStackAndACompileErrorPointAtTheirFunction(t *testing.T) {
	const stack = "panic: runtime error: index out of range [3] with length 3 [recovered]\n\ngoroutine 6 [running]:\n" +
		"testing.tRunner.func1()\n\t/usr/go/src/testing/shop.go:16 +0x1\nshop.sum(...)\n\tshop.go:10\nshop.Total(...)\n\tshop.go:5\nshop.TestTotal(0x1)\n\tshop_test.go:33 +0x2\n"
	b := briefOn(shop, gate.Failure{Dir: ".", Test: "TestTotal", Output: stack}, nil)
	shows(t, b.Text(), "// FAILS: panic: runtime error: index out of range [3] with length 3\n", "in sum, at: n += p", "!goroutine", "!in discount")
	unbuilt := briefOn(shop, gate.Failure{Build: true, Output: "./shop.go:17:10: undefined: m"}, nil)
	if first, second := b.Suspects[0].Name(), unbuilt.Suspects[0].Name(); first != "sum" || second != "discount" {
		t.Errorf("the first suspects are %s and %s", first, second)
	}
}

func TestATestOutsideGoPointsAtItsFile(t *testing.T) {
	all := files{
		"ml/tests/test_stats.py": "from lab import median, units\n\ndef test_median():\n    assert median([9, 1, 5]) == 5\n", "web/tests/test_stats.py": "",
		"ml/lab/_core.py": "def median(xs):\n    return xs[1]\n", "ml/lab/units.py": "METRE = 1\n",
		"web/area.test.js": "import * as area from './area.js';\nimport './a.js';\n", "web/area.js": "\nthrow 1;\n", "web/b.js": "\nthrow 1;\n",
		"web/long.test.js": "import './long.js';\n", "web/long.js": strings.Repeat("a();\n", 2000),
	}
	for _, c := range []struct {
		failure gate.Failure
		first   string
		shows   []string
	}{
		{gate.Failure{Dir: "ml/tests/test_stats.py", Test: "test_median", Output: "tests/test_stats.py:4: AssertionError"}, "ml/lab/_core.py",
			[]string{"test_median fails, in ml/tests/test_stats.py", "assert median([9, 1, 5])"}},
		{gate.Failure{Dir: "web/area.test.js", Test: "it squares", Output: "4 !== 6"}, "web/area.js", nil},
		{gate.Failure{Dir: "web/area.test.js", Output: "at file://web/b.js:2:1"}, "web/b.js", nil},
		{gate.Failure{Dir: "web/long.test.js", Test: "it ends"}, "", []string{"worth a look: web/long.js"}},
	} {
		code := codeOf(all)
		code.Product = func(name string) bool { return !gate.IsForTests(name) }
		b, first := New(Input{Code: code, Request: "fix the failing test", Window: 16384, Failures: []gate.Failure{c.failure}}), ""
		if len(b.Suspects) > 0 {
			first = b.Suspects[0].Name()
		}
		if shows(t, b.Text(), c.shows...); first != c.first {
			t.Errorf("for %+v, the first suspect is %q", c.failure, first)
		}
	}
}

func TestTestifysReportIsCutToWhatDiffers(t *testing.T) {
	const report = "\n        \tError Trace:\tshop_test.go:35\n        \t            \t\t\tother_test.go:3\n        \tError:      \tNot equal: \n" +
		"        \t            \texpected: \"a\"\n        \t            \tactual  : \"b\"\n        \t            \t\n        \t            \tDiff:\n" +
		"        \t            \t--- Expected\n        \t            \t-a\n        \tTest:       \tTestTotal\n        \tMessages:   \tfor two\n"
	if got, want := condense(report), `Not equal: expected: "a" actual: "b" Messages: for two`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoTestAndNoGeneratedCodeIsASuspect(t *testing.T) {
	all := maps.Clone(shop)
	all["shop.go"] = "// Code generated by a tool. DO NOT EDIT.\n\n" + shop["shop.go"]
	if b := briefOn(all, wrongTotal, nil); len(b.Suspects) > 0 {
		t.Errorf("%s is offered", b.Suspects[0].Name())
	}
}

func TestTheCodeFollowsTheWindow(t *testing.T) {
	all := maps.Clone(shop)
	var calls, funcs strings.Builder
	for i := range 40 {
		fmt.Fprintf(&calls, "\tstep%d()\n", i)
		fmt.Fprintf(&funcs, "func step%d() {\n%s}\n", i, strings.Repeat("\tprintln(\"a line of some length, and more\")\n", 20))
	}
	all["shop.go"] = "package shop\n\nfunc Total([]int) int {\n" + calls.String() + "\treturn 0\n}\n" + funcs.String()
	for window, most := range map[int]int{4096: 1536, 16384: 6000, 32768: 6000, 1 << 20: 12000} {
		b := New(Input{Code: codeOf(all), Request: "fix the tests", Window: window, Failures: []gate.Failure{wrongTotal}})
		if size := len(b.Shown()); size > most+100 || size < most*3/4 {
			t.Errorf("a window of %d gets %d bytes, want about %d", window, size, most)
		}
	}
}

func TestWhatARequestNamesIsShown(t *testing.T) {
	all := files{"a.md": "one\r\n```\r\n", "dir/é.txt": "two", "other.md": "three", "long.txt": strings.Repeat("x", 4000), "image.png": "\x00", "shop.go": shop["shop.go"]}
	text := New(Input{Code: codeOf(all), Window: 32768, Request: "Compare `./a.md`, long.txt, image.png, dir/, ../other.md and missing.go with dir/é.txt, as Total does."}).Text()
	shows(t, text, "The file a.md:\n````md\none\n```\n````", "two", "func Total", "!three", "!xxx", "!func sum")
}

func TestTheMapLeavesNoPackageOut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, packages := range []int{1, 10, 60, 250} {
		all, dirs := files{}, []string{""}
		for i := range packages {
			dir := fmt.Sprintf("%sp%dx/", dirs[random.IntN(min(len(dirs), 8))], i)
			dirs = append(dirs, dir)
			for j := range 1 + random.IntN(30) {
				all[fmt.Sprintf("%sfile%d.go", dir, j)] = ""
			}
		}
		text := codeOf(all).Map(2048, 2048)
		for i := range packages {
			shows(t, text, fmt.Sprintf("p%dx", i))
		}
		if len(text) > 2200 {
			t.Errorf("the map of %d packages has %d bytes", packages, len(text))
		}
	}
}

func FuzzFailure(f *testing.F) {
	for _, seed := range []string{wrongTotal.Output, "panic: x\n\tshop.go:999\n\tshop_test.go:1\n", "shop_test.go:0: \nshop_test.go:5: y", "File \"shop.go\", line 3"} {
		f.Add(seed, "TestTotal")
		f.Add(seed, "")
	}
	f.Fuzz(func(t *testing.T, output, test string) {
		b := briefOn(shop, gate.Failure{Dir: ".", Test: test, Output: output}, nil)
		if text := b.Text(); len(text) > 12000 || !strings.HasSuffix(text, "fix the failing test") {
			t.Errorf("got:\n%s", text)
		}
		for _, s := range b.Suspects {
			if IsGoTest(s.File.Path) {
				t.Errorf("%s is offered", s.Name())
			}
		}
	})
}
