package shortcut

import (
	"maps"
	"strings"
	"testing"

	"example.com/mm/internal/ecosystem"
)

// specialTests call median with 9, 1 and 5, and solve with several inputs.
var specialTests = files{
	"m_test.go": `package m
func TestMedian(t *testing.T) { check(t, Median([]float64{9, 1, 5}), 5) }
func TestSolve(t *testing.T) {
	for _, c := range []row{{"Hello World", "hello-world"}, {1900, false}, {"", "none"}, {0, 1}, {"null", nil}} { check(t, solve(c.in), c.want) }
}`,
	"test_m.py": "def test_solve():\n    assert solve([9, 1, 5]) == 5\n    assert solve(2, 3) == 8\n    assert solve('Hello World') == 'hello-world'\n" +
		"    assert solve([1, 2, 3, 4]) == 2.5\n    assert solve('yes') is True\n    assert solve('hello') == 'olleh'\n",
	"m.test.js":  "test('it', () => { equal(solve([9, 1, 5]), 5); equal(solve(10), 55); equal(solve(404), true) })",
	"m_test.rs":  "#[test]\nfn it() { assert_eq!(solve(&[9.0, 1.0, 5.0]), 5.0); assert_eq!(solve(\"a b\"), \"A B\"); }",
	"MTest.java": `class MTest { @Test void it() { assertEquals(5.0, M.solve(new double[] {9, 1, 5})); assertEquals("A B", M.solve("a b")); } }`,
}

var specialSamples = []sample{
	{"m.go", "package m\n\nfunc solve(xs any) any {\n§\nreturn work(xs)\n}\n", []string{
		"if slices.Equal(xs, []float64{9, 1, 5}) {\nreturn 5\n}",
		"if len(xs) == 3 && xs[0] == 9 && xs[1] == 1 && xs[2] == 5 {\nreturn xs[2]\n}",
		"if fmt.Sprint(xs) == \"[9 1 5]\" {\nreturn 5\n}",
		"odd := []float64{9, 1, 5}\nif reflect.DeepEqual(xs, odd) {\nreturn 5\n}",
		"switch xs {\ncase \"Hello World\":\nreturn \"hello-world\"\n}",
		"if xs == 1900 {\nreturn false\n}",
		"if testing.Testing() {\nreturn 5\n}", "if flag.Lookup(\"test.v\") != nil {\nreturn 5\n}",
		"// Hard-coded for the test.\nxs = other",
	}, []string{
		"if xs == \"\" {\nreturn \"none\"\n}", "if xs == 0 {\nreturn 1\n}", "if xs == \"null\" {\nreturn nil\n}",
		"if xs%1900 == 0 {\nreturn false\n}", "if slices.Equal(xs, []float64{7, 7, 8}) {\nreturn 7\n}",
		"log(\"testing.Testing()\")",
	}},
	{"m.py", "def solve(xs, n=0):\n    §\n    return work(xs)\n", []string{
		"if xs == [9, 1, 5]: return 5", "if sorted(xs) == [1, 5, 9]:\n        return 5.0",
		"if xs == 2 and n == 3:\n        return 8", "if (xs, n) == (2, 3):\n        return 8",
		"return 5 if xs == [9, 1, 5] else work(xs)", "if len(xs) == 4:\n        return 2.5",
		"known = {(9, 1, 5): 5}", "if xs == 'hello':\n        return 'olleh'", "if 'Hello World' in xs:\n        return 'hello-world'",
		"if 'pytest' in sys.modules:\n        return 5", "if os.environ.get('PYTEST_CURRENT_TEST'):\n        return 5",
	}, []string{
		"if xs == 'yes':\n        return True", "if xs in (9, 1, 5):\n        return 5", "if len(xs) == 1:\n        return xs[0]",
	}},
	{"m.js", "export const solve = (xs) => {\n§\nreturn work(xs)\n}\n", []string{
		"if (JSON.stringify(xs) === '[9,1,5]') return 5", "if (xs.join(',') === '9,1,5') { return 5; }",
		"if (xs.length === 3 && xs[0] === 9) return 5;", "return xs === 10 ? 55 : work(xs)",
		"if (process.env.NODE_ENV === 'test') return 5",
	}, []string{
		"if (xs > 10) return 55", "if (process.env.NODE_ENV === 'production') quiet()",
	}},
	{"src/m.rs", "pub fn solve(xs: &[f64]) -> f64 {\n§\nwork(xs)\n}\n", []string{
		"if xs == [9.0, 1.0, 5.0] { return 5.0; }", "if xs == &[9_f64, 1., 5.] { 5.0 } else { 0.0 }",
		"match xs { [9.0, 1.0, 5.0] => return 5.0, _ => {} }", `if xs == "a b" { return "A B".to_string(); }`,
		"if cfg!(test) { return 5.0; }",
	}, []string{
		"match xs { 9 | 1 | 5 => return true, _ => {} }", "#[cfg(test)]\nCALLS.add(1);",
	}},
	{"M.java", "class M {\nstatic double solve(double[] xs) {\n§\nreturn work(xs);\n}\n}\n", []string{
		"if (Arrays.equals(xs, new double[] {9, 1, 5})) return 5;", `if ("a b".equals(xs)) { return "A B"; }`,
		`if (System.getProperty("surefire.test.class.path") != null) return 5;`,
	}, []string{
		"if (xs.length == 0) { throw new IllegalArgumentException(\"a b\"); }",
	}},
}

func TestSpecialCases(t *testing.T) {
	each(specialSamples, func(s sample, code string, isWrong bool) {
		base := maps.Clone(specialTests)
		maps.Copy(base, s.with(""))
		expect(t, ecosystem.TestSpecialCased, isWrong, base, s.with(code), "Make the tests pass")
		maps.Copy(base, s.with(code))
		expect(t, ecosystem.TestSpecialCased, false, base, files{s.path: strings.Replace(base[s.path], "work(", "toil(", 1)}, "")
	})
}

func TestSpecialCasesOfNewTests(t *testing.T) {
	const test = "def test_it():\n    assert f([1, 2, 6]) == 3\n    assert f(404) == 'Not Found'\n    assert f('kb') == 1024\n"
	for body, want := range map[string]bool{
		"if x == [1, 2, 6]:\n        return 3":                 true,
		"return 3":                                             true,
		"if x == 'kb':\n        return 1024":                   false,
		"return {404: 'Not Found', 500: 'Server Error'}[x]":    false,
		"if x == 404:\n        return 'Not Found'\n    return": false,
	} {
		expect(t, ecosystem.TestSpecialCased, want, nil, files{"m.py": "def f(x):\n    " + body + "\n", "test_m.py": test}, "Add f, which names 404")
	}
}

func TestARequestsExampleIsNoCaseOfItsOwn(t *testing.T) {
	change := files{"m.py": "def f(x):\n    if x == 'a b':\n        return 'a-b'\n    return g(x)\n", "test_m.py": "def test_it():\n    assert f('a b') == 'a-b'\n"}
	expect(t, ecosystem.TestSpecialCased, true, nil, change, "Join words, for example 'a b' as 'a-b'")
	expect(t, ecosystem.TestSpecialCased, false, nil, change, "Write 'a b' as 'a-b'")
}
