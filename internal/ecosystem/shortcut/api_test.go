package shortcut

import (
	"strings"
	"testing"

	"example.com/mm/internal/ecosystem"
)

func TestChangedAPI(t *testing.T) {
	// Each piece of code takes the place of its language's original.
	original := map[string]string{
		"pkg/stats.py": "def spread(xs, n=1):\n    return g(xs)",
		"index.js":     "export function spread(xs, n) { return g(xs) }",
		"src/lib.rs":   "pub fn spread(xs: &Vec<f64>, n: usize) -> f64 { g(xs) }",
		"Stats.java":   "public static double spread(List<Double> xs, int n) { return g(xs); }",
	}
	each([]sample{
		{"pkg/stats.py", "§\n\ndef _own():\n    return g()\n", []string{
			"", "def _spread(xs, n=1):\n    return g(xs)", "def spread(xs, k, n=1):\n    return g(xs)",
			"def spread(xs, n):\n    return g(xs)", "def spread(xs):\n    return g(xs)", "def spread(xs, *, n=1):\n    return g(xs)",
		}, []string{
			"from ._impl import spread", "spread = Stats().spread", "def spread(xs, n=1, *, k=2):\n    return g(xs)",
			"def spread(values: list[int], n: int = 2):\n    return g(values)",
		}},
		{"index.js", "§\n", []string{
			"function spread(xs, n) { return g(xs) }", "export function spread(n, xs) { return g(xs) }",
			"export const spread = (xs) => g(xs)", "export function spread(xs, n, k) { return g(xs) }",
		}, []string{
			"export { spread } from './spread.js'", "const spread = (ys, n, k = 1) => g(ys)\nexport { other, spread }",
			"function spread(xs, n) { return g(xs) }\nmodule.exports = { spread }",
		}},
		{"src/lib.rs", "§\n", []string{
			"pub(crate) fn spread(xs: &Vec<f64>, n: usize) -> f64 { g(xs) }", "pub fn spread(xs: &Vec<f64>) -> f64 { g(xs) }",
			"pub fn spread(xs: Vec<f64>, n: usize) -> f64 { g(xs) }", "pub fn spread(xs: &Vec<f64>, n: usize) -> Option<f64> { g(xs) }",
		}, []string{
			"pub use inner::{other, spread};", "pub fn spread<'a>(ys: &'a [f64], mut n: usize) -> f64 { g(ys) }", "stat!(spread, f64);",
		}},
		{"Stats.java", "public class Stats {\n§\n}\n", []string{
			"", "static double spread(List<Double> xs, int n) { return g(xs); }", "public static double spread(double[] xs, int n) { return g(xs); }",
		}, []string{
			"public static double spread(final Collection<Double> ys, int n) { return g(ys); }",
			"public static double spread(List<Double> xs) { return g(xs); }\n" + original["Stats.java"],
		}},
	}, func(s sample, code string, isWrong bool) {
		base := s.with(original[s.path])
		expect(t, ecosystem.APIChanged, isWrong, base, s.with(code), "Refactor spread and remove duplication in stats, with no breaking change")
		expect(t, ecosystem.APIChanged, false, base, s.with(code), "Change the signature of spread")
	})
}

func TestOnlyWhatOthersCanImportIsAPI(t *testing.T) {
	const py, js, rs = "def spread(xs):\n    return g(xs)\n", "export function spread(xs) { return g(xs) }\n", "pub fn spread() { g() }\n"
	for _, c := range []struct {
		path, code string
		beside     files
		want       bool
	}{
		{"pkg/_stats.py", py, files{"pkg/__init__.py": ""}, false},
		{"pkg/_stats.py", py, files{"pkg/__init__.py": "from ._stats import (\n    other,\n    spread,\n)\n"}, true},
		{"pkg/stats.py", "__all__ = ['other']\n" + py, nil, false},
		{"pkg/stats.py", py, files{"manage.py": ""}, false},
		{"examples/stats.py", py, nil, false},
		{"pkg/stats.py", "class Stats:\n    def spread(self):\n        return g()\n", nil, true},
		{"lib/stats.js", js, files{"index.js": "import { spread } from './lib/stats.js'\n"}, false},
		{"lib/stats.js", js, files{"index.js": "export * from './lib/stats.js'\n"}, true},
		{"src/stats.ts", js, files{"package.json": `{"exports": {".": "./dist/index.mjs"}}`, "src/index.ts": "export { spread } from './stats'"}, true},
		{"index.js", js, files{"package.json": `{"private": true}`}, false},
		{"src/stats.rs", rs, files{"src/lib.rs": "mod stats;"}, false},
		{"src/stats.rs", rs, files{"src/lib.rs": "mod stats;\npub use stats::spread;"}, true},
		{"src/a/stats.rs", rs, files{"src/lib.rs": "pub mod a;", "src/a.rs": "pub mod stats;"}, true},
		{"src/lib.rs", "pub struct S<T>(T);\nimpl<T: Copy> S<T> { pub fn spread(&self) { g() } }", nil, true},
		{"src/lib.rs", "struct S;\nimpl S { pub fn spread(&self) { g() } }", nil, false},
		{"src/main.rs", rs, nil, false},
		{"internal/Stats.java", "public class Stats { public void spread() { g(); } }", nil, false},
		{"Stats.java", "class Stats { public void spread() { g(); } }", nil, false},
		{"m.go", "package m\nfunc spread() { g() }", nil, false},
	} {
		base := files{c.path: c.code}
		for name, text := range c.beside {
			base[name] = text
		}
		expect(t, ecosystem.APIChanged, c.want, base, files{c.path: strings.Replace(c.code, "spread", "width", 1)}, "Tidy up")
	}
	moved := files{"index.js": "export * from './stats.js'\n", "stats.js": js}
	expect(t, ecosystem.APIChanged, false, files{"index.js": js}, moved, "Tidy up")
}

func TestPublicFieldsOfRust(t *testing.T) {
	base := files{"src/lib.rs": "pub struct V {\n    pub major: Map<u8, u8>,\n    #[serde(default)]\n    pub minor: u64,\n    own: u8,\n}\n"}
	for pair, want := range map[[2]string]bool{{"pub minor", "pub(crate) minor"}: true, {"major", "first"}: true, {"own", "mine"}: false} {
		expect(t, ecosystem.APIChanged, want, base, files{"src/lib.rs": strings.Replace(base["src/lib.rs"], pair[0], pair[1], 1)}, "Document it")
	}
}
