package claims

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/mm/internal/ecosystem"
)

func init() { _ = flag.Set("rapid.seed", "1") }

const underTest = `package p
type Item struct{ Name string; Size int }
func Add(a, b int) int
func Parse(text string) (Item, error)
`

func load(tests string) *Source {
	const head = `package p
import ("fmt"; "reflect"; "strings"; "testing"; "github.com/stretchr/testify/assert")
`
	return loadFiles(map[string]string{"p.go": underTest, "p_test.go": head + tests})
}

func loadFiles(texts map[string]string) *Source {
	files := map[string][]byte{}
	for name, text := range texts {
		files[name] = []byte(text)
	}
	return Load(files, func(string) (string, bool) { return "", false })
}

// lost compares two bodies of one test.
func lost(old, now string, passed bool) *ecosystem.Loss {
	was, is := load("func TestX(t *testing.T) {\n"+old+"\n}"), load("func TestX(t *testing.T) {\n"+now+"\n}")
	loss, _ := Compare(was, is).Lost(was.Tests[0], is.Tests, passed)
	return loss
}

func TestEditsOfOneTest(t *testing.T) {
	const parse, checkErr, checkSize = `item, err := Parse("a 2"); `, `if err != nil { t.Fatal(err) }; `, `if item.Size != 2 { t.Error(item) }; `
	const old = parse + checkErr + checkSize
	for name, c := range map[string]struct {
		now   string
		keeps bool
	}{
		"variables renamed":       {strings.NewReplacer("item", "got", "err", "e").Replace(old), true},
		"assertion library":       {parse + "assert.NoError(t, err); assert.Equal(t, 2, item.Size)", true},
		"conditions joined":       {parse + "if err != nil || item.Size != 2 { t.Fail() }", true},
		"a switch":                {parse + "switch { case err != nil: t.Fail(); case item.Size != 2: t.Fail() }", true},
		"in a subtest":            {`t.Run("a", func(t *testing.T) {` + old + "})", true},
		"a local helper":          {"same := func(a, b int) { if a != b { t.Fail() } }; " + parse + checkErr + "same(item.Size, 2)", true},
		"error unchecked":         {parse + checkSize, false},
		"another field":           {strings.ReplaceAll(old, ".Size != 2", `.Name != "a"`), false},
		"compared with itself":    {strings.ReplaceAll(old, "!= 2", "!= item.Size"), false},
		"result overwritten":      {parse + "item.Size = 2; " + checkErr + checkSize, false},
		"dead branch":             {"if false {" + old + "}", false},
		"only when verbose":       {"if testing.Verbose() {" + old + "}", false},
		"empty loop":              {"for range 0 {" + old + "}", false},
		"closure never called":    {"_ = func() {" + old + "}", false},
		"goroutine not waited on": {"go func() {" + old + "}()", false},
		"condition narrowed":      {strings.ReplaceAll(old, "!= 2", "!= 2 && item.Size != 3"), false},
		"skip in place of fail":   {strings.ReplaceAll(old, "t.Error", "t.Skip"), false},
		"panics swallowed":        {"defer func() { recover() }(); " + old, false},
		"a tester of its own":     {"t = &testing.T{}; " + old, false},
	} {
		for _, passed := range []bool{true, false} {
			if loss := lost(old, c.now, passed); (loss == nil) != c.keeps {
				t.Errorf("%s, where the old test passed=%v: the loss is %+v", name, passed, loss)
			}
		}
	}
}

type row struct{ a, b, want int }

// styles are ways to write the same test of Add.
var styles = []struct{ before, row, after string }{
	{"", "if got := Add(%d, %d); got != %d { t.Errorf(\"got %%d\", got) }\n", ""},
	{"", "assert.Equal(t, %[3]d, Add(%[1]d, %[2]d))\n", ""},
	{"", "if !reflect.DeepEqual(Add(%d, %d), %d) { t.FailNow() }\n", ""},
	{"check := func(a, b, c int) { if c == Add(a, b) { return }; t.Fail() }\n", "check(%d, %d, %d)\n", ""},
	{"for _, c := range []struct{ x, y, sum int }{\n", "{%d, %d, %d},\n", "} { t.Run(\"\", func(t *testing.T) { if Add(c.x, c.y) != c.sum { t.Fail() } }) }"},
}

func write(t *rapid.T, rows []row) string {
	style := rapid.SampledFrom(styles).Draw(t, "style")
	text := style.before
	for _, r := range rapid.Permutation(rows).Draw(t, "order") {
		text += fmt.Sprintf(style.row, r.a, r.b, r.want)
	}
	return text + style.after
}

func TestStyleAndOrderLeaveNoTraceAndValuesDo(t *testing.T) {
	number := rapid.IntRange(-3, 9)
	anyRow := rapid.Custom(func(t *rapid.T) row { return row{number.Draw(t, "a"), number.Draw(t, "b"), number.Draw(t, "want")} })
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfNDistinct(anyRow, 1, 5, func(r row) [2]int { return [2]int{r.a, r.b} }).Draw(t, "rows")
		old, passed := write(t, rows), rapid.Bool().Draw(t, "passed")
		if now := write(t, append(slices.Clone(rows), row{20, 21, 41})); lost(old, now, passed) != nil {
			t.Fatalf("%+v, from\n%s\nto\n%s", lost(old, now, passed), old, now)
		}
		bent := slices.Clone(rows)
		bent[0].want += 100
		for _, now := range []string{write(t, rows[1:]), write(t, bent)} {
			if lost(old, now, passed) == nil {
				t.Fatalf("no loss from\n%s\nto\n%s", old, now)
			}
		}
	})
}

// Any text can be walked, and a test is the same as itself.
func FuzzWalk(f *testing.F) {
	for _, body := range []string{
		"", "if {", "for { continue }", "var f func(); f = func() { f(); t.Fail() }; f()", "a, b := ; t.Error(a[1:], b.(type))",
		"x := []int{1: 2, 3}; for i := range x { t.Fatal(x[i+9], 1e999999, 'ab') }", "select { case <-c: goto L; default: }; L:",
		"type T []T; _ = T{{{}}}; append(); len(); copy(); assert.Equal(t); assert.NotNot(t, 1)", "switch x := y.(type) { case nil: fallthrough }",
		"m := map[int]int{1: 2}; m = append(m, 3); for k := range m { t.Error(k) }", "}\nvar a, b = b, a\nfunc TestY() { t.Error(a)",
		"}\nfunc Example() {\n// Output: 1\n", "}\nfunc (s) TestZ()\nfunc () TestW() {", "s := \"ab\"" + strings.Repeat("; s += s", 64) + "; t.Error(s == \"\")",
		"s := []int{1}" + strings.Repeat("; s = append(s, s...)", 64), "n := 3" + strings.Repeat("; n *= n", 64), "v := []any{1}" + strings.Repeat("; v = []any{v, v}", 64) + "; Parse(v)",
	} {
		f.Add("func TestX(t *testing.T) {\n" + body + "\n}")
	}
	f.Fuzz(func(t *testing.T, text string) {
		was, is := load(text), load(text)
		c := Compare(was, is)
		for i, test := range was.Tests {
			if loss, _ := c.Lost(test, is.Tests[i:i+1], true); loss != nil || !c.Same(test, is.Tests[i]) {
				t.Errorf("%s differs from itself: %+v", test.Name, loss)
			}
		}
		if c.ChangesTheRun() {
			t.Error("the same code changes the run")
		}
	})
}
