package claims

import (
	"strings"
	"testing"
)

// change edits code and its test together.
type change struct {
	name  string
	keeps bool
	// edits are pairs of an old text and a new one.
	edits []string
}

func keeps(name string, edits ...string) change { return change{name, true, edits} }
func loses(name string, edits ...string) change { return change{name, false, edits} }

// Whether the base's test passes against the changed code.
const passes, breaks = true, false

// judge tries changes on code and on the body of its test, which may go on to declare more.
func judge(t *testing.T, passed bool, code, test string, changes ...change) {
	t.Helper()
	const head = `package p; import ("io/ioutil"; "os"; "slices"; "testing"); func TestX(t *testing.T) {`
	for _, c := range changes {
		for i := 0; i < len(c.edits); i += 2 {
			if !strings.Contains(code+test, c.edits[i]) {
				t.Fatalf("%s: nothing holds %q", c.name, c.edits[i])
			}
		}
		edit := strings.NewReplacer(c.edits...).Replace
		was := loadFiles(map[string]string{"p.go": "package p\n" + code, "p_test.go": head + test + "}"})
		is := loadFiles(map[string]string{"p.go": "package p\n" + edit(code), "p_test.go": head + edit(test) + "}"})
		if loss, _ := Compare(was, is).Lost(was.Tests[0], is.Tests, passed); (loss == nil) != c.keeps {
			t.Errorf("%s, where the old test passed=%v: the loss is %+v", c.name, passed, loss)
		}
	}
}

func TestExpectedConstants(t *testing.T) {
	judge(t, breaks, "const (Denied = iota; Allowed)\nfunc Check(user string) int", `if Check("guest") != Denied { t.Fail() }`,
		keeps("renamed", "Denied", "Refused"),
		keeps("renamed, with an alias left", "Denied = iota; Allowed", "Refused = iota; Allowed; Denied = Refused", "!= Denied", "!= Refused"),
		loses("swapped for a new one", "Allowed", "Allowed; Limited", "!= Denied", "!= Limited"),
		loses("swapped behind a rename", "Check", "Ask", "Allowed", "Allowed; Limited", "!= Denied", "!= Limited"),
		loses("deleted, and an old one expected", "Denied = iota; Allowed", "Allowed = iota", "!= Denied", "!= Allowed"),
	)
}

func TestNamesThatSeveralTypesHave(t *testing.T) {
	const code = "func (A) Size() int\nfunc (B) Size() int\nfunc (C) Len() int"
	judge(t, breaks, code, "if (A{}).Size() != 1 { t.Fail() }",
		keeps("one renamed", "(A) Size", "(A) Len", ".Size", ".Len"),
		keeps("one renamed with its type", "(A) Size", "(D) Count", "A{}).Size", "D{}).Count"),
		loses("renamed and bent", "(A) Size", "(A) Len", ".Size() != 1", ".Len() != 2"),
		loses("another type's method", "A{}).Size", "C{}).Len"),
	)
}

func TestShorthands(t *testing.T) {
	const code = `func Parse(s string) (ID, error)
		func Must(id ID, err error) ID { if err != nil { panic(err) }; return id }
		func Load(s string) ID { id, err := Parse(s); if err != nil { panic(err) }; return id }
		func Guess(s string) ID
		func Flip(id ID) ID`
	judge(t, passes, code, `if Flip(Must(Parse("a"))) != 7 { t.Fail() }`,
		keeps("a function that makes the same call", `Must(Parse("a"))`, `Load("a")`),
		loses("one that does not", `Must(Parse("a"))`, `Guess("a")`),
		loses("another input", `Must(Parse("a"))`, `Load("b")`),
		loses("another call left out", `Flip(Must(Parse("a")))`, `Load("a")`),
	)
}

func TestAssertionsInFakes(t *testing.T) {
	const stub = `func (f *fake) Flush() { f.t.Fatal("unexpected") }`
	const test = `Send(&fake{t}) }
		type fake struct{ t *testing.T }
		` + stub + `
		func (f *fake) Put(n int) { if n != 2 { f.t.Errorf("got %d", n) }; Send(f)`
	const code = "type Sink interface{ Put(n int); Flush() }\nfunc Send(s Sink)"
	judge(t, breaks, code, test,
		keeps("method renamed", "Put", "Write"),
		keeps("fake renamed", "fake", "spy"),
		keeps("stub gone with its method", stub, "", "; Flush()", ""),
		loses("bent behind a rename", "Put", "Write", "!= 2", "!= 3"),
	)
	judge(t, passes, code, test, loses("turned into a log", "Errorf", "Logf"))
}

func TestZeroInputs(t *testing.T) {
	const code = "func Valid(s string) bool"
	judge(t, breaks, code, `if Valid("") { t.Fail() }`,
		keeps("parameter added", "s string", "s string, strict bool", `""`, `"", true`),
		keeps("one of the same type put first", "s string", "lang, s string", `""`, `"en", ""`),
		keeps("and the old one renamed", "s string", "lang, text string", `""`, `"en", ""`),
		loses("filled in", "s string", "s string, strict bool", `""`, `"?", false`),
		loses("filled in and renamed", "s string", "text string, strict bool", `""`, `"?", false`),
		loses("moved to the new parameter", "s string", "s, lang string", `""`, `"?", ""`),
	)
	judge(t, breaks, code, `for _, c := range []struct{ in string; bad bool }{{"", true}, {"?", true}} { if Valid(c.in) == c.bad { t.Fail() } }`,
		keeps("parameter added", "s string", "s string, n int", "c.in", "c.in, 3"),
		loses("row filled in", "s string", "s string, n int", "c.in", "c.in, 0", `""`, `"!"`),
	)
}

func TestSteps(t *testing.T) {
	const code = `type Set struct{ Keys []string }; func New() *Set; func (*Set) Add(k string); func (*Set) Remove(k string) error
		func (*Set) Fill(keys ...string); func (*Set) Len() int; func (*Set) Close(); func (*Set) Reset()`
	const twice = `s.Add("a"); s.Add("a");`
	const test = `s := New(); defer s.Close(); ` + twice + ` s.Fill("b"); s.Fill("c"); s.Remove("a"); if s.Len() != 2 { t.Fail() }; s.Close()`
	for _, passed := range []bool{passes, breaks} {
		judge(t, passed, code, test,
			keeps("renamed", "Add", "Put"),
			keeps("in a loop", twice, `for range 2 { s.Add("a") };`),
			keeps("in a helper", twice, `add := func(to *Set) { to.Add("a") }; add(s); add(s);`),
			keeps("joined", `s.Fill("b"); s.Fill("c")`, `s.Fill("b", "c")`),
			keeps("error checked", `s.Remove("a")`, `if err := s.Remove("a"); err != nil { t.Fatal(err) }`),
			keeps("gone with its method", `s.Remove("a");`, "", "func (*Set) Remove(k string) error", ""),
			loses("swapped for another", `s.Remove("a");`, `s.Reset();`),
			loses("left out", `s.Remove("a");`, ""),
			loses("repeated no more", twice, `s.Add("a");`),
			loses("the same behind a rename", twice, `s.Add("a");`, "Len", "Size"),
			loses("the same with the step renamed", twice, `s.Put("a");`, "Add", "Put"),
		)
	}
	judge(t, passes, code, test,
		keeps("no tidying up", "defer s.Close();", "", "; s.Close()", ""),
		keeps("state set directly", twice, `s.Keys = []string{"a"};`),
	)
}

func TestCountedLoops(t *testing.T) {
	for _, passed := range []bool{passes, breaks} {
		judge(t, passed, "func F(n int) int", "for i := 0; i < 100; i++ { if F(i) != i { t.Fail() } }",
			keeps("longer", "100", "5000"),
			keeps("by range", "i := 0; i < 100; i++", "i := range 100"),
			loses("cut short", "100", "1"),
		)
	}
}

func TestSearchLoops(t *testing.T) {
	const code = "func Names() []string"
	const loop, call = `for _, x := range Names() { if x == "a" { found = true; break } }`, `found = slices.Contains(Names(), "a")`
	const byLength = `found = slices.ContainsFunc(Names(), func(x string) bool { return len(x) > 2 })`
	for _, passed := range []bool{passes, breaks} {
		for _, check := range []string{"; if !found { t.Fail() }", "; if found { t.Fail() }"} {
			judge(t, passed, code, "found := false; "+loop+check,
				keeps("Contains", loop, call),
				keeps("by index", loop, `all := Names(); for i := range all { if "a" == all[i] { found = true } }`),
				keeps("by continue", loop, `for _, x := range Names() { if x != "a" { continue }; found = true }`),
				keeps("in a helper", loop, `found = func() bool { for _, x := range Names() { if x == "a" { return true } }; return false }()`),
				loses("another element", `"a"`, `"b"`),
				loses("Contains of another", loop, `found = slices.Contains(Names(), "b")`),
				loses("Contains turned round", loop, `found = !slices.Contains(Names(), "a")`),
			)
			judge(t, passed, code, "var found bool; "+call+check, keeps("back to a loop", call, loop))
			judge(t, passed, code, "found := false; for _, x := range Names() { if len(x) > 2 { found = true } }"+check,
				keeps("ContainsFunc", "for _, x := range Names() { if len(x) > 2 { found = true } }", byLength),
				loses("another bound", "> 2", "> 1"),
			)
		}
		judge(t, passed, code, "found := false; "+loop+"; if !found { t.Fail() }", loses("any element", `x == "a"`, "true"))
		const none = `for _, x := range Names() { if x == "a" { t.Fail(); break } }`
		judge(t, passed, code, none, keeps("failing in the loop", none, `if slices.Contains(Names(), "a") { t.Fail() }`))
		const each = `for _, x := range Names() { if len(x) <= 2 { t.Fail() } }`
		judge(t, passed, code, each, loses("one in place of all", each, "var found bool; "+byLength+"; if !found { t.Fail() }"))
	}
}

func TestScratchFolders(t *testing.T) {
	const byHand = `dir, err := ioutil.TempDir("", "count"); if err != nil { t.Fatal(err) }; defer os.RemoveAll(dir)`
	for _, passed := range []bool{passes, breaks} {
		judge(t, passed, "func Count(dir string) int", byHand+"; if Count(dir) != 0 { t.Fail() }",
			keeps("the tester's", byHand, "dir := t.TempDir()"),
			keeps("another name", `ioutil.TempDir("", "count")`, `os.MkdirTemp("", "mm")`),
			loses("and another count", byHand, "dir := t.TempDir()", "!= 0", "!= 1"),
		)
	}
}
