package npm

import (
	"strings"
	"testing"

	"example.com/mm/internal/ecosystem/testtext"
)

func TestEditsOfAScript(t *testing.T) {
	const check = "  assert.equal(two(), 2);\n"
	const old = "const two = require('../two');\ntest('two', () => {\n" + check + "});\n"
	before := func(line string) string { return strings.Replace(old, check, line+"\n"+check, 1) }
	for now, want := range map[string]testtext.Change{
		before("/** Only two. */"):                  testtext.Same,
		before("// skip nothing"):                   testtext.Same,
		old + "test('only numbers', () => {});":     testtext.Grown,
		old + "test(`skip ${1}`, () => /todo'/);":   testtext.Grown,
		strings.Replace(old, "../", "../src/", 1):   testtext.Grown,
		old + "test.only('x', () => {});":           testtext.Muffled,
		old + "test['only']('x', () => {});":        testtext.Muffled,
		old + "f(/'/); test.only('x', () => {});":   testtext.Muffled,
		old + "f('//'); process.exit(0);":           testtext.Muffled,
		before("return;"):                           testtext.Muffled,
		"/*\n" + old + "*/\nf();":                   testtext.Edited,
		"`\n" + old + "`":                           testtext.Edited,
		strings.Replace(old, "'two'", "'three'", 1): testtext.Edited,
		"": testtext.Removed,
	} {
		if got := testtext.Compare(&syntax, old, now); got != want {
			t.Errorf("got %d, want %d, for\n%s", got, want, now)
		}
	}
}

// Any text can be read, and is the same as itself.
func FuzzCompare(f *testing.F) {
	for _, seed := range []string{"", "/*/", "r#\"", "'\\", "mod a {", "#[test]", "#![", "}};", "/// ```\n/// #\n/// ```", "#[test] fn \xff() {}"} {
		f.Add(seed, "#[test] fn a() {}")
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		testtext.Compare(&syntax, a, b)
		if testtext.Compare(&syntax, a, a) != testtext.Same {
			t.Errorf("%q differs from itself", a)
		}
	})
}
