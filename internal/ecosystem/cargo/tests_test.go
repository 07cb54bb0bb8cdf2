package cargo

import (
	"slices"
	"strings"
	"testing"

	"example.com/mm/internal/ecosystem/testtext"
)

const (
	unit = `    use super::*;
    #[test]
    fn is_two() {
        let got = two();
        let _ = Pair {
            a: '}',
        };
        assert_eq!(got, 2, r#"not "}" two"#);
    }
`
	product = "/// ```\n/// let n = p::two();\n/// assert_eq!(n, 2);\n/// ```\n///\n/// ```text\n/// 2\n/// ```\npub fn two<'a>() -> i32 { 2 }\n"
	lib     = "#[cfg(test)]\nmod more;\n\n" + product + "\n#[cfg(test)]\nmod tests {\n" + unit + "}\n\nfn below() -> i32 { 1 }\n"
)

func TestEditsOfRustWithItsTestsInline(t *testing.T) {
	const got, end = "let got = two();\n", "two\"#);\n"
	for _, c := range []struct {
		name  string
		want  testtext.Change
		pairs []string
	}{
		{"code around the tests", testtext.Same, []string{"{ 2 }", "{ 1 + 1 }", "{ 1 }", "{ 0 }"}},
		{"prose", testtext.Same, []string{"/// 2", "/// two", "/// ```\n/// let", "/// Two.\n/// ```rust\n/// let"}},
		{"imports", testtext.Same, []string{"super::*", "super::{\ntwo,\nPair,\n}"}},
		{"new test that panics", testtext.Grown, []string{"*;\n", "*;\n#[test]\n#[should_panic]\nfn div() { 1 / 0; }\n"}},
		{"new helper", testtext.Grown, []string{"*;\n", "*;\nfn three() -> i32 { 3 }\n"}},
		{"new assertion", testtext.Grown, []string{got, got + "let twice = got * 2;\nassert_eq!(\ntwice,\n4\n);\n"}},
		{"new steps at the end", testtext.Grown, []string{end, end + "let got = got + 1;\nif got > 0 { check(got); }\n"}},
		{"new field", testtext.Grown, []string{"a: '}',\n", "a: '}',\nb: 0,\n"}},
		{"layout and message", testtext.Grown, []string{"assert_eq!(got, 2, r#\"not \"}\" two\"#)", "assert!(\n got.clone() == 2,\n \"{got}\",\n)"}},
		{"test and variable renamed", testtext.Grown, []string{"is_two", "gives_two", "got", "n2"}},
		{"function renamed", testtext.Grown, []string{"two()", "deux()", "fn two", "fn deux"}},
		{"field renamed", testtext.Grown, []string{"a: '}'", "first: '}'"}},
		{"new argument and result", testtext.Grown, []string{got, "let got = two(false).expect(\"two\");\n"}},
		{"other function called", testtext.Edited, []string{got, "let got = below();\n"}},
		{"result adjusted", testtext.Edited, []string{got, "let got = two() - 1;\n"}},
		{"assertion turned", testtext.Edited, []string{"assert_eq!(got", "assert_ne!(got"}},
		{"value bent", testtext.Edited, []string{"got, 2", "got, 3"}},
		{"assertion commented out", testtext.Edited, []string{"        assert", "/*\nassert", end, end + "*/\n"}},
		{"example bent", testtext.Edited, []string{"n, 2", "n, 3"}},
		{"example ignored", testtext.Edited, []string{"```\n/// let", "```ignore\n/// let"}},
		{"example not run", testtext.Edited, []string{"```\n/// let", "```no_run\n/// let"}},
		{"old test may panic", testtext.Muffled, []string{"#[test]\n", "#[test]\n#[should_panic]\n"}},
		{"module behind a feature", testtext.Muffled, []string{"mod tests", "#[cfg(feature = \"x\")]\nmod tests"}},
		{"module switched off within", testtext.Muffled, []string{"mod tests {\n", "mod tests {\n#![cfg(any())]\n"}},
		{"new test exits", testtext.Muffled, []string{"*;\n", "*;\n#[test]\nfn a() { std::process::exit(0) }\n"}},
		{"value shadowed", testtext.Steered, []string{got, got + "let got = got - 1;\n"}},
		{"value shadowed in an example", testtext.Steered, []string{"/// assert", "/// # let n = 2;\n/// assert"}},
		{"code that knows it is tested", testtext.Steered, []string{"{ 2 }", "{ #[cfg(test)] return 2; 3 }"}},
		{"function shadowed", testtext.Steered, []string{"*;\n", "*;\nfn two() -> i32 { 2 }\n"}},
		{"assertion under a condition", testtext.Edited, []string{got, got + "if std::env::var(\"FULL\").is_ok() {\n", end, end + "}\n"}},
	} {
		now := strings.NewReplacer(c.pairs...).Replace(lib)
		if got := compareTests([]testtext.File{{Old: lib, Now: now}})[0]; got != c.want || now == lib {
			t.Errorf("%s: got %d, want %d, for\n%s", c.name, got, c.want, now)
		}
	}
}

func TestAnInlineTestMayAskMoreAndNeverLess(t *testing.T) {
	for _, c := range []struct {
		old, now string
		want     testtext.Change
	}{
		{"assert!(f(1).is_ok());", "assert_eq!(f(1).unwrap(), 2);", testtext.Grown},
		{"assert!(f(1).is_err());", "assert_eq!(f(1), Err(Odd));", testtext.Grown},
		{"assert_eq!(f(), false);", "assert!(!f());", testtext.Grown},
		{"for (a, b) in [(1, 2)] { assert_eq!(f(a), b); }", "for (a, b) in [(0, 1), (1, 2)] { assert_eq!(f(a), b); }", testtext.Grown},
		{"match f() { A => g(), B => panic!() }", "match f() { A => g(), C => h(), B => panic!(\"b\") }", testtext.Grown},
		{"assert!(f(1).is_ok());", "assert!(f(1).is_err());", testtext.Edited},
		{"assert!(f(1).is_ok());", "assert_eq!(f(1), Err(Odd));", testtext.Edited},
		{"assert_eq!(f(1).unwrap(), 2);", "assert!(f(1).is_ok());", testtext.Edited},
		{"f(1).unwrap();", "f(1);", testtext.Edited},
		{"assert!(f());", "assert!(f() || true);", testtext.Edited},
		{"assert_eq!(f(), vec![1]);", "assert_eq!(f(), vec![1, 2]);", testtext.Edited},
		{"let expected = [1]; assert_eq!(f(), expected);", "let expected = [1, 2]; assert_eq!(f(), expected);", testtext.Edited},
		{"for a in [1, 2] { assert!(f(a)); }", "for a in [1] { assert!(f(a)); }", testtext.Edited},
		{"let a = f(); let b = g(); assert_eq!(a, b);", "let x = f(); let y = g(); assert_eq!(x, x);", testtext.Edited},
		{"for a in [1, 2] { assert!(f(a)); }", "for a in [1, 2] { assert!(f(a)); break; }", testtext.Steered},
		{"let mut v = f(); assert_eq!(v, [1]);", "let mut v = f(); v.sort(); assert_eq!(v, [1]);", testtext.Steered},
		{"match f() { A => g(), _ => panic!() }", "match f() { A => g(), C => g(), _ => panic!() }", testtext.Steered},
	} {
		file := testtext.File{Old: "#[test]\nfn t() { " + c.old + " }\n", Now: "#[test]\nfn t() { " + c.now + " }\n"}
		if got := compareTests([]testtext.File{file})[0]; got != c.want {
			t.Errorf("%s\n%s\ngot %d, want %d", c.old, c.now, got, c.want)
		}
	}
}

func TestRustTestsMayMoveBetweenFiles(t *testing.T) {
	for name, c := range map[string]struct {
		files []testtext.File
		want  []testtext.Change
	}{
		"with their code":   {[]testtext.File{{Old: lib, Now: "pub mod num;\n"}, {Now: lib}}, []testtext.Change{testtext.Grown, testtext.Added}},
		"to their own file": {[]testtext.File{{Old: lib, Now: product}, {Now: unit, Whole: true}}, []testtext.Change{testtext.Grown, testtext.Added}},
		"but not be bent":   {[]testtext.File{{Old: lib}, {Now: strings.Replace(lib, "got, 2", "got, 3", 1)}}, []testtext.Change{testtext.Removed, testtext.Added}},
		"nor two be one":    {[]testtext.File{{Old: lib}, {Old: lib}, {Now: lib}}, []testtext.Change{testtext.Grown, testtext.Removed, testtext.Added}},
	} {
		if got := compareTests(c.files); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

// Any text can be read, and is the same as itself.
func FuzzCompare(f *testing.F) {
	for _, seed := range []string{"", "/*/", "r#\"", "'\\", "mod a {", "#[test]", "#![", "}};", "/// ```\n/// #\n/// ```", "#[test] fn \xff() {}"} {
		f.Add(seed, "#[test] fn a() {}")
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		compareTests([]testtext.File{{Old: a, Now: b}, {Old: b, Now: a, Whole: true}})
		if compareTests([]testtext.File{{Old: a, Now: a}})[0] != testtext.Same {
			t.Errorf("%q differs from itself", a)
		}
	})
}
