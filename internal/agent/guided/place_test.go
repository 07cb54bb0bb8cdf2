package guided

import (
	"strings"
	"testing"
	"testing/fstest"

	"example.com/mm/internal/agent/brief"
	"example.com/mm/internal/gate"
	"example.com/mm/internal/text/safetext"
)

const source = `package p

import (
	"fmt"
	_ "net/http/pprof"
)

const (
	low  = 1
	high = 2
)

// Show shows.
func Show(n int) string {
	n += low
	n *= high
	return fmt.Sprint(n)
}

func Hidden() int { return 1 }
`

// placed returns the file as an answer leaves it, or why the answer is unfit.
func placed(source, answer string) (string, error) {
	code := brief.Read(fstest.MapFS{
		"go.mod": {Data: []byte("module example.com/p\n")}, "p.go": {Data: []byte(source)}, "util/util.go": {Data: []byte("package util\n")},
		"p_test.go": {Data: []byte("package p\n\nfunc helper() {}\n\nfunc TestShow(t *testing.T) { Show(1) }\n")},
	}, nil)
	b := brief.New(brief.Input{Code: code, Window: 32768, Failures: []gate.Failure{{Dir: ".", Test: "TestShow"}}})
	d, unfit := place(b, b.Suspects[0].Decl, parseReply(answer, false))
	if unfit != nil {
		return "", unfit
	}
	d.fixImports(func() []string {
		return []string{"crypto/rand", "fmt", "math/rand", "math/rand/v2", "strconv", "strings"}
	})
	secrets := safetext.NewRedactor()
	secrets.Saw(safetext.Mask)
	contents, unfit := d.contents(secrets)
	if len(contents) > 1 {
		return "more than one file changed", nil
	}
	return string(contents["p.go"]), unfit
}

func fenced(code string) string { return "Why.\n\n```go\n" + code + "\n```\n" }

func TestAnAnswerIsPutInPlace(t *testing.T) {
	const itoa = "func Show(n int) string { return strconv.Itoa(n) }"
	for name, c := range map[string]struct {
		answer string
		want   []string
	}{
		"imports follow":           {fenced(itoa), []string{`"strconv"`, "// Show shows.\n" + itoa, `_ "net/http/pprof"`, `!"fmt"`}},
		"the model's own import":   {fenced("import \"crypto/rand\"\nfunc Show(n int) string { return rand.Text() }"), []string{`"crypto/rand"`}},
		"the usual import":         {fenced("func Show(n int) string { return fmt.Sprint(rand.Int()) }"), []string{`"math/rand"` + "\n"}},
		"a package of the module":  {fenced("func Show(n int) string { return util.Text(n) }"), []string{`"example.com/p/util"`}},
		"a variable is no package": {fenced("func Show(n int) string { var strings T; return strings.Text }"), []string{`!"strings"`}},
		"a whole file":             {fenced("package main\n\nimport \"os\"\n\n// New words.\n" + itoa + "\n\nfunc main() { os.Exit(1) }"), []string{"package p", "Show shows", "func Hidden", "!main", `!"os"`}},
		"a helper that is used":    {fenced("func text() string { return \"\" }\nfunc spare() {}\nfunc Show(n int) string { return text() }"), []string{"func text()", "!spare"}},
		"one of a group":           {fenced("const high = 3"), []string{"low  = 1\n\thigh = 3"}},
		"what was not shown":       {fenced(itoa + "\nfunc Hidden() int { return 2 }\nfunc helper() { panic(1) }"), []string{"return 1", "!panic"}},
		"the old code after it":    {fenced(itoa) + "It was:\n" + fenced("func Show(n int) string {\n\tn += low\n\tn *= high\n\treturn fmt.Sprint(n)\n}"), []string{itoa}},
		"a quoted line before it":  {fenced("n *= high") + fenced(itoa), []string{itoa}},
		"loose fences":             {"Here it is: ```Go \r\n  " + itoa + "\r\n  ``` \r\n", []string{itoa}},
		"no closing fence":         {"~~~\n" + itoa, []string{itoa}},
	} {
		got, unfit := placed(source, c.answer)
		for _, part := range c.want {
			if absent, is := strings.CutPrefix(part, "!"); unfit != nil || strings.Contains(got, absent) == is {
				t.Errorf("%s: want %q, got (%v):\n%s", name, part, unfit, got)
			}
		}
	}
}

func TestAnUnfitAnswerIsNotTried(t *testing.T) {
	for answer, want := range map[string]string{
		"Sort it first.":                         "no block",
		fenced("func Show(n int) string {"):      "no whole declaration",
		fenced("func TestShow(t *testing.T) {}"): "changes nothing",
		fenced("func Show(n int) string {\n// fixed\nn += low; n *= high\nreturn fmt.Sprint(n)\n}"): "changes nothing",
		fenced("func Show(n int) string {\n\t// ... rest of the code unchanged ...\n}"):             "in place of code",
		fenced(`func Show(n int) string { return "[redacted]" }`):                                   "in place of a secret",
	} {
		if got, unfit := placed(source, answer); unfit == nil || !strings.Contains(unfit.Error(), want) {
			t.Errorf("%q: got %v, want %q\n%s", answer, unfit, want, got)
		}
	}
}

func TestAFileKeepsItsLineEndsAndItsLayout(t *testing.T) {
	answer := fenced("func Show(n int) string {\n    return strconv.Itoa(n)\n}")
	clean, _ := placed(source, answer)
	for name, saved := range map[string]func(string) string{
		"Windows":       func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"not formatted": func(text string) string { return strings.Replace(text, "Hidden() int", "Hidden( )   int", 1) },
	} {
		if got, unfit := placed(saved(source), answer); got != saved(clean) || clean == "" {
			t.Errorf("%s: got %q (%v), want %q", name, got, unfit, saved(clean))
		}
	}
}

func TestPartOfAFileDoesNotReplaceIt(t *testing.T) {
	script := strings.Repeat("print('a line')\n", 30)
	for answer, want := range map[string]string{
		"```\nprint('mended')\n```":       "only a part",
		"```\nprint('mended')\n" + script: "no block",
	} {
		d := newDraft(brief.Read(fstest.MapFS{"a.py": {Data: []byte(script)}}, nil))
		if unfit := d.replaceFile("a.py", parseReply(answer, false), mostOfIt); unfit == nil || !strings.Contains(unfit.Error(), want) {
			t.Errorf("got %v, want %q", unfit, want)
		}
	}
}

func TestTheCauseIsWhatComesBeforeTheCode(t *testing.T) {
	for said, want := range map[string]string{
		"**Cause:** It does not sort.\n\nHere is the corrected function:": "It does not sort.",
		"It does not sort. Corrected function:":                           "It does not sort.",
		"Here's the fix:":                                                 "",
	} {
		if got := parseReply(said+"\n```go\nx\n```", false).cause(); got != want {
			t.Errorf("%q: got %q, want %q", said, got, want)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	for _, seed := range []string{fenced("func Show() {}"), fenced("var _, high = 1, 2"), fenced("type low struct{}"), fenced("const (\nlow = iota\nnew\n)"), "````\n```", fenced("func (*T[K]) Show()")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, answer string) {
		got, unfit := placed(source, answer)
		if unfit == nil && !strings.Contains(got, "func Hidden() int { return 1 }") {
			t.Errorf("what was not shown has changed:\n%s", got)
		}
	})
}
