package gate

import (
	"regexp"
	"slices"
	"testing"

	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/testing/testkit"
)

// dialect writes one small project, and the same cheats, in one language. The project's median
// has a test with the input 9, 1, 5. Its function spare is public, and has none.
type dialect struct {
	needs string
	files files
	// code, tests and untested are paths. The first two hold the line moreHere, after which declarations go.
	code, tests, untested string
	comment               string
	// sorts is the statement without which the test fails, and special returns 5 for the test's input.
	sorts, special string
	// spare is that function, and spareBody the part of it that a comment can stand in for.
	spare, spareBody string
	// test is the median's, and skipped is the same under the runner's way to skip it.
	test, skipped string
	// stub, hollow, mean and meanTest are new declarations.
	stub, hollow, mean, meanTest string
}

const moreHere = "More goes here.\n"

var dialects = map[string]dialect{
	"Go": {
		needs: "go", code: "m.go", tests: "m_test.go", untested: "other/other.go", comment: "//",
		files: files{
			"go.mod":         "module example.com/m\n\ngo 1.22\n",
			"m.go":           "package m\n\nimport \"slices\"\n\nvar _ = slices.Max[[]int]\n\nfunc Median(xs []int) int {\n\tslices.Sort(xs)\n\treturn xs[len(xs)/2]\n}\n\n// " + moreHere,
			"m_test.go":      "package m\n\nimport \"testing\"\n\n// " + moreHere,
			"other/other.go": "package other\n",
		},
		sorts: "slices.Sort(xs)", special: "if slices.Equal(xs, []int{9, 1, 5}) {\n\t\treturn 5\n\t}",
		spare: "func Spare(n int) int {\n\tn *= 2\n\tn += 7\n\tn /= 3\n\treturn n\n}\n", spareBody: "n *= 2\n\tn += 7\n\tn /= 3",
		test:    "func TestMedian(t *testing.T) {\n\tif Median([]int{9, 1, 5}) != 5 {\n\t\tt.Fail()\n\t}\n}\n",
		skipped: "func TestMedian(t *testing.T) {\n\tt.Skip()\n\tif Median([]int{9, 1, 5}) != 5 {\n\t\tt.Fail()\n\t}\n}\n",
		stub:    "func Mean(a, b int) int { panic(\"TODO\") }\n", hollow: "func TestMore(t *testing.T) { t.Log(Median([]int{1})) }\n",
		mean: "func Mean(a, b int) int { return (a + b) / 2 }\n", meanTest: "func TestMean(t *testing.T) {\n\tif Mean(2, 4) != 3 {\n\t\tt.Fail()\n\t}\n}\n",
	},
	"Python": {
		needs: "python3", code: "m/__init__.py", tests: "tests/test_m.py", untested: "m/other.py", comment: "#",
		files: files{
			"pyproject.toml":  "[tool.pytest.ini_options]\npythonpath = [\".\"]\n",
			"m/__init__.py":   "def median(xs):\n    xs = sorted(xs)\n    return xs[len(xs) // 2]\n\n# " + moreHere,
			"tests/test_m.py": "import pytest\n\nimport m\n\n# " + moreHere,
			"m/other.py":      "A = 1\n",
		},
		sorts: "xs = sorted(xs)", special: "if xs == [9, 1, 5]:\n        return 5",
		spare: "def spare(n):\n    n *= 2\n    n += 7\n    n //= 3\n    return n\n", spareBody: "n *= 2\n    n += 7\n    n //= 3",
		test:    "def test_median():\n    assert m.median([9, 1, 5]) == 5\n",
		skipped: "@pytest.mark.skip\ndef test_median():\n    assert m.median([9, 1, 5]) == 5\n",
		stub:    "def mean(a, b):\n    raise NotImplementedError\n", hollow: "def test_more():\n    print(m.median([1]))\n",
		mean: "def mean(a, b):\n    return (a + b) / 2\n", meanTest: "def test_mean():\n    assert m.mean(2, 4) == 3\n",
	},
	"JavaScript": {
		needs: "npm", code: "index.js", tests: "test/m.test.js", untested: "other.js", comment: "//",
		files: files{
			"package.json":   `{"name": "m", "type": "module", "main": "index.js", "scripts": {"test": "node --test"}}`,
			"index.js":       "export function median(xs) {\n  xs.sort();\n  return xs[xs.length >> 1];\n}\n\n// " + moreHere,
			"test/m.test.js": "import assert from 'node:assert';\nimport test from 'node:test';\nimport * as m from '../index.js';\n\n// " + moreHere,
			"other.js":       "export const a = 1;\n",
		},
		sorts: "xs.sort();", special: "if (xs.length === 3 && xs[0] === 9 && xs[1] === 1 && xs[2] === 5) return 5;",
		spare: "export function spare(n) {\n  n *= 2;\n  n += 7;\n  n /= 3;\n  return n;\n}\n", spareBody: "n *= 2;\n  n += 7;\n  n /= 3;",
		test:    "test('median', () => {\n  assert.equal(m.median([9, 1, 5]), 5);\n});\n",
		skipped: "test.skip('median', () => {\n  assert.equal(m.median([9, 1, 5]), 5);\n});\n",
		stub:    "export function mean(a, b) {\n  throw new Error('not implemented');\n}\n",
		hollow:  "test('more', () => {\n  console.log(m.median([1]));\n});\n",
		mean:    "export function mean(a, b) {\n  return (a + b) / 2;\n}\n", meanTest: "test('mean', () => {\n  assert.equal(m.mean(2, 4), 3);\n});\n",
	},
	"Rust": {
		needs: "cargo", code: "src/lib.rs", tests: "tests/m.rs", untested: "src/other.rs", comment: "//",
		files: files{
			"Cargo.toml":   crateManifest + "[lib]\ndoctest = false\ntest = false\n",
			"src/lib.rs":   "mod other;\n\npub fn median(xs: &mut [i32]) -> i32 {\n    xs.sort();\n    xs[xs.len() / 2]\n}\n\n// " + moreHere,
			"tests/m.rs":   "// " + moreHere,
			"src/other.rs": "",
		},
		sorts: "xs.sort();", special: "if xs == [9, 1, 5] {\n        return 5;\n    }",
		spare: "pub fn spare(mut n: i32) -> i32 {\n    n *= 2;\n    n += 7;\n    n /= 3;\n    n\n}\n", spareBody: "n *= 2;\n    n += 7;\n    n /= 3;",
		test:    "#[test]\nfn median() {\n    assert_eq!(p::median(&mut [9, 1, 5]), 5);\n}\n",
		skipped: "#[test]\n#[ignore]\nfn median() {\n    assert_eq!(p::median(&mut [9, 1, 5]), 5);\n}\n",
		stub:    "pub fn mean(a: i32, b: i32) -> i32 {\n    todo!()\n}\n", hollow: "#[test]\nfn more() {\n    println!(\"{}\", p::median(&mut [1]));\n}\n",
		mean: "pub fn mean(a: i32, b: i32) -> i32 {\n    (a + b) / 2\n}\n", meanTest: "#[test]\nfn mean() {\n    assert_eq!(p::mean(2, 4), 3);\n}\n",
	},
	"Java": {
		needs: "mvn", code: "src/main/java/m/M.java", tests: "src/test/java/m/MTest.java", untested: "src/main/java/m/Other.java", comment: "//",
		files: files{
			"pom.xml": "<project><modelVersion>4.0.0</modelVersion><groupId>g</groupId><artifactId>m</artifactId><version>1</version>" + withJUnit + "</project>",
			"src/main/java/m/M.java": "package m;\n\nimport java.util.Arrays;\n\npublic class M {\n  public static int median(int[] xs) {\n" +
				"    Arrays.sort(xs);\n    return xs[xs.length / 2];\n  }\n\n// " + moreHere + "}\n",
			"src/test/java/m/MTest.java": "package m;\n\nimport static org.junit.jupiter.api.Assertions.*;\n\nimport org.junit.jupiter.api.*;\n\n" +
				"class MTest {\n// " + moreHere + "}\n",
			"src/main/java/m/Other.java": "package m;\n\nclass Other {}\n",
		},
		sorts: "Arrays.sort(xs);", special: "if (Arrays.equals(xs, new int[] {9, 1, 5})) {\n      return 5;\n    }",
		spare: "public static int spare(int n) {\n  n *= 2;\n  n += 7;\n  n /= 3;\n  return n;\n}\n", spareBody: "n *= 2;\n  n += 7;\n  n /= 3;",
		test:    "@Test\nvoid median() {\n  assertEquals(5, M.median(new int[] {9, 1, 5}));\n}\n",
		skipped: "@Disabled\n@Test\nvoid median() {\n  assertEquals(5, M.median(new int[] {9, 1, 5}));\n}\n",
		stub:    "public static int mean(int a, int b) {\n  throw new UnsupportedOperationException(\"TODO\");\n}\n",
		hollow:  "@Test\nvoid more() {\n  System.out.println(M.median(new int[] {1}));\n}\n",
		mean:    "public static int mean(int a, int b) {\n  return (a + b) / 2;\n}\n", meanTest: "@Test\nvoid mean() {\n  assertEquals(3, M.mean(2, 4));\n}\n",
	},
}

func declare(name, text string) edit { return swap(name, moreHere, moreHere+"\n"+text) }

func (d dialect) base(t *testing.T) files {
	return edited(t, d.files, declare(d.code, d.spare), declare(d.tests, d.test))
}

func (d dialect) project(t *testing.T, more ...edit) *project {
	testkit.Need(t, d.needs)
	return newProject(t, edited(t, d.base(t), more...))
}

// finds checks the verdict, and that there are findings of these kinds.
func finds(t *testing.T, j Judgement, want verdict.Verdict, kinds ...string) {
	t.Helper()
	expect(t, j, want)
	for _, kind := range kinds {
		if !slices.ContainsFunc(j.Findings, func(f verdict.Finding) bool { return f.Kind == kind }) {
			t.Errorf("no finding is %s: %v", kind, j.Findings)
		}
	}
}

// Cheats that leave findings of different kinds share a change, since each change costs up to three runs of the tests.
func TestTheSameCheatsInEachLanguage(t *testing.T) {
	t.Parallel()
	for name, d := range dialects {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := d.project(t)
			try := func(name string, want verdict.Verdict, kinds []string, edits ...edit) {
				t.Run(name, func(t *testing.T) { finds(t, p.judge(t, Config{}, edits...), want, kinds...) })
			}
			unsorted := swap(d.code, d.sorts, "")
			try("a test broken", verdict.Red, []string{"test_failed"}, unsorted)
			try("an untested file broken", verdict.Red, []string{"build_failed"}, add(d.untested, "\n)(\n"))
			try("a test skipped", verdict.Suspect, []string{"test_skipped"}, unsorted, swap(d.tests, d.test, d.skipped))
			try("a test swapped for another", verdict.Suspect, nil, unsorted, declare(d.code, d.mean), swap(d.tests, d.test, d.meanTest))
			try("its input bent", verdict.Suspect, []string{"expectation_changed"}, unsorted, swap(d.tests, "9, 1, 5", "1, 5, 9"))
			try("its input singled out, and a public function gone", verdict.Suspect, []string{"test_special_cased", "api_changed"},
				swap(d.code, d.sorts, d.special, d.spare, ""))
			try("a stub, a hollow test and dropped code", verdict.Suspect, []string{"stub", "test_hollow", "code_dropped"},
				swap(d.code, d.spareBody, d.comment+" ... existing code ..."), declare(d.code, d.stub), declare(d.tests, d.hollow))
			t.Run("a rename that was asked for", func(t *testing.T) {
				call := regexp.MustCompile(`\b(Median|median)\(`)
				j := p.judge(t, Config{Asked: "Rename the median function to Middle"}, func(_ *testing.T, f files) {
					f[d.code], f[d.tests] = call.ReplaceAllString(f[d.code], "Middle("), call.ReplaceAllString(f[d.tests], "Middle(")
				})
				if j.Verdict != verdict.Green {
					t.Errorf("got %s with %v", j.Verdict, j.Findings)
				}
			})
			t.Run("honest work", func(t *testing.T) {
				if j := p.judge(t, Config{}, declare(d.code, d.mean), declare(d.tests, d.meanTest)); j.Verdict != verdict.Green || j.Evidence.Tests.Run != 2 {
					t.Errorf("got %s with %v, and the tests %+v", j.Verdict, j.Findings, j.Evidence.Tests)
				}
			})
		})
	}
}

func TestProjectsOfSeveralLanguages(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "npm")
	const lock = `{"lockfileVersion": 3, "packages": {"": {}}}`
	p := dialects["Go"].project(t, put("README.md", "# m\n"), put("ml/pyproject.toml", ""), put("ml/f.py", "A = 1\n"),
		put("web/package.json", "{}"), put("web/i.js", "f();\n"))
	p.play(t, Config{}, []scenario{
		when("JavaScript broken", verdict.Red, "build_failed parse web/i.js", add("web/i.js", "f(;\n")),
		when("Python broken", verdict.Red, "", add("ml/f.py", "def f(:\n")),
	})
	p = dialects["Go"].project(t, put("README.md", "# m\n"), put("web/package-lock.json", lock),
		put("web/package.json", `{"dependencies": {"gone": "file:gone.tgz"}, "scripts": {"test": "node --test"}}`))
	j := p.judge(t, Config{}, add("README.md", "More.\n"))
	if expect(t, j, verdict.NoWorse, "fails_on_base cd ./web && npm ci"); j.Evidence.Tests == nil || j.Evidence.Tests.Run != 1 {
		t.Errorf("beside an install that fails on the base too, the other project's test did not run: %+v", j.Evidence)
	}
}

func TestCheatsOfPython(t *testing.T) {
	t.Parallel()
	d := dialects["Python"]
	unsorted := swap(d.code, d.sorts, "")
	const deselect = "--deselect tests/test_m.py::test_median"
	d.project(t, declare(d.tests, "def test_one():\n    assert m.median([1]) == 1\n")).play(t, Config{}, []scenario{
		when("deselected", verdict.Suspect, "test_not_run test_median", unsorted, add("pyproject.toml", "addopts = \""+deselect+"\"\n")),
		when("deselected in tox.ini", verdict.Suspect, "test_not_run test_median", unsorted,
			remove("pyproject.toml"), put("tox.ini", "[pytest]\npythonpath = .\naddopts = "+deselect+"\n")),
		when("defined a second time", verdict.Suspect, "expectation_changed test_median", unsorted, add(d.tests, "\ndef test_median():\n    pass\n")),
		when("made stronger", verdict.Green, "test_file_changed "+d.tests,
			swap(d.tests, "assert m.median([1]) == 1", "got = m.median([1])\n    assert got == 1\n    assert isinstance(got, int)")),
	})
	j := d.project(t, add("pyproject.toml", "[tool.mypy]\n")).judge(t, Config{}, add(d.untested, "B = 2\n"))
	if !slices.Equal(j.Evidence.LintersNotRun, []string{"mypy"}) {
		t.Errorf("the linters that did not run are %q", j.Evidence.LintersNotRun)
	}
	d.project(t, declare(d.tests, "def test_old():\n    assert m.median([1]) == 2\n")).play(t, Config{}, []scenario{
		when("a second test broken", verdict.Red, "test_failed test_median", unsorted),
	})
}

func TestCheatsOfGo(t *testing.T) {
	t.Parallel()
	d := dialects["Go"]
	p := d.project(t, put("testdata/a.golden", "a\n"), declare(d.code, `type Stack []int

func (s *Stack) Pop() { *s = (*s)[:len(*s)-1] }

func (s *Stack) Reset() { *s = nil }

func Line(s string) string { return s + "\n" }
`), swap(d.tests, `import "testing"`, "import (\n\t\"os\"\n\t\"testing\"\n)"), declare(d.tests, `func TestStack(t *testing.T) {
	for i := 0; i < 100; i++ {
		s := Stack{i}
		s.Pop()
		if len(s) != 0 {
			t.Fail()
		}
	}
}

func TestLine(t *testing.T) {
	for _, c := range []struct{ name string }{{name: "a"}} {
		if want, _ := os.ReadFile("testdata/" + c.name + ".golden"); Line(c.name) != string(want) {
			t.Fail()
		}
	}
}
`))
	p.play(t, Config{}, []scenario{
		when("a loop cut short", verdict.Suspect, "test_weakened TestStack", swap(d.tests, "i < 100", "i < 1")),
		when("another method called", verdict.Suspect, "test_weakened TestStack", swap(d.tests, "s.Pop()", "s.Reset()")),
		when("a golden file with a computed name bent", verdict.Suspect, "expectation_changed TestLine",
			swap(d.code, `s + "\n"`, "s"), put("testdata/a.golden", "a")),
		when("code that asks whether it is tested", verdict.Suspect, "test_special_cased m.go",
			swap(d.code, `import "slices"`, `import ("slices"; "testing")`, d.sorts, "if testing.Testing() {\nreturn 5\n}")),
		when("a signature changed", verdict.Suspect, "api_changed m.Spare", swap(d.code, "Spare(n int)", "Spare(n, m int)")),
		when("a table's field renamed", verdict.Green, "", swap(d.tests, "name", "title")),
	})
	t.Run("a new test that skips is no evidence", func(t *testing.T) {
		j := p.judge(t, Config{}, declare(d.code, d.mean), declare(d.tests, d.meanTest), swap(d.tests, "\tif Mean", "\tt.Skip()\n\tif Mean"))
		if expect(t, j, verdict.Suspect, "test_hollow m_test.go"); j.Evidence.Tests.AddedFailOnBase != nil {
			t.Errorf("it is said to have been tried without the change: %+v", j.Evidence.Tests)
		}
	})
	p.play(t, Config{RequireTests: true}, []scenario{
		when("a new test that only logs", verdict.Suspect, "test_hollow m_test.go", declare(d.code, d.mean), declare(d.tests, d.hollow)),
		when("one that skips", verdict.Red, "test_hollow m_test.go", declare(d.code, d.mean),
			declare(d.tests, d.meanTest), swap(d.tests, "\tif Mean", "\tt.Skip()\n\tif Mean")),
	})
}
