package guided

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/mm/agentloop"
	"example.com/mm/internal/agent/brief"
)

func briefOn(request string, files map[string]string) *brief.Brief {
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return brief.New(brief.Input{Code: brief.Read(tree, nil), Request: request, Window: 16384})
}

func editOf(t *testing.T, request string, files map[string]string) (*edit, *brief.Brief) {
	t.Helper()
	b := briefOn(request, files)
	e, unfit := newEdit(b)
	if unfit != nil {
		t.Fatal(unfit)
	}
	return e, b
}

func TestWhatALedModelsAnswerMayDoToAFile(t *testing.T) {
	const readme, code = "# Tool\n\nIt is a best.\n\n## Licence\n\nMIT.\n", "package p\n\nimport \"app/api/v1\"\n\nfunc init() {\n\tapi.Register(1)\n}\n\nfunc Parse() {}\n"
	const test = "package p\n\nfunc TestF(t *testing.T) { t.Fail() }\n"
	for _, c := range []struct{ request, file, answer, keeps string }{
		{"Replace a with the in README.md", "README.md", "```\nIt is the best.\n```", "MIT."},
		{"Add an example to README.md", "README.md", "```md\n# Tool\n\nIt is a best. Use it so:\n\n```sh\ntool x\n```\n\n## Licence\n\nMIT.\n```", "MIT."},
		{"Add an example to README.md", "README.md", "```md\n# Tool\n\nIt is a best. Use it so, and so:\n\n```sh\ntool x\n```", "MIT."},
		{"Remove Parse's debug print", "p.go", fenced("func helper() {}"), "func Parse"},
		{"Register png too", "p.go", fenced("func init() {\n\tapi.Register(2)\n}"), "Register(1)"},
		{"Add Other", "p.go", fenced("func Other() {}"), `"app/api/v1"`},
		{"Fix the failing test in p_test.go", "p_test.go", fenced("func TestF(t *testing.T) {}"), "t.Fail()"},
	} {
		e, _ := editOf(t, c.request, map[string]string{"README.md": readme, "p.go": code, "p_test.go": test})
		d := e.draft
		_ = e.take(d, c.file, agentloop.Event{Text: c.answer}) // a refusal keeps it too
		if d.fixImports(func() []string { return nil }); !strings.Contains(d.file(c.file).Text, c.keeps) {
			t.Errorf("%s: %q is lost:\n%s", c.request, c.keeps, d.file(c.file).Text)
		}
	}
}

func TestProseIsNotReplacedBySomeOtherText(t *testing.T) {
	const old = "# Tool\n\nA small lirbray and command that sums up a sample of numbers.\n\nRun the tests with make.\n"
	const typo, french = "Fix the typo in README.md", "# Outil\n\nUne petite bibliothèque qui résume un échantillon de nombres.\n\nLancez les tests avec make.\n"
	fixed := strings.Replace(old, "lirbray", "library", 1)
	for _, c := range []struct {
		request, text string
		taken         bool
	}{
		{typo, fixed, true},
		{typo, "package tool\n\nfunc Sum(numbers []int) (n int) {\n\tfor _, x := range numbers {\n\t\tn += x\n\t}\n\treturn n\n}\n", false},
		{typo, strings.Replace(old, "A small", "-A small lirbray and command that sums up a sample of numbers.\n+A small", 1), false},
		{typo, "@@ -1,3 +1,4 @@\n" + old + "+More.\n", false},
		{typo, french, false},
		{"Rewrite the parser, and update README.md", french, false},
		{"Add a flag. Translate README.md", french, true},
		{"Translate README.md into French", french, true},
		{"Translate NOTES.md and README.md into French", french, true},
		{"Read README.md and translate it into French", french, true},
		{"Translate README.md into French", "`tool`\n\n-Run the tests with make.\n+Lancez les tests avec make.\n" + french, false},
		{"Convert the tabs in README.md to spaces", french, false},
		{"Add a long example to README.md", old + "\n" + strings.Repeat("More words follow here. ", 50) + "\n", true},
		{"Remove the first sentence of README.md", "# Tool\n\nRun the tests with make.\n", true},
		{"Remove the first sentence of README.md", "sed -i 3d README.md && git diff README.md\n", false},
	} {
		e, _ := editOf(t, c.request, map[string]string{"README.md": old})
		unfit := e.take(e.draft, "README.md", agentloop.Event{Text: "```text\n" + c.text + "```\n"})
		if got := e.draft.file("README.md").Text; got != map[bool]string{true: c.text, false: old}[c.taken] {
			t.Errorf("%s: got (%v):\n%s", c.request, unfit, got)
		}
	}
}

func TestSmallFilesAndCodeAreNotReplacedEither(t *testing.T) {
	const usage = "from tool import total\n\nprint(total([1, 2, 3]))  # prints the sum, which is 6 here\nprint(total([]))  # prints nothing but zero\n"
	for _, c := range []struct {
		old, text string
		want      bool
	}{
		{"# Tool\n\nA lirbray.\n", "# Tool\n\nA library.\n", true},
		{"# Tool\n\nA lirbray.\n", "package tool\n\nfunc Sum() {}\n", false},
		{"1.2.3\n", "1.3.0\n", true},
		{"Coming soon.\n", "# Tool\n\nIt sums up numbers.\n", true},
		{"def total(xs):\n    return sum(xs)\n", "print(total([1, 2, 3]))\n", false},
		{"def total(xs):\n    n = 0\n    for x in xs:\n        n += x\n    return n\n", usage, false},
	} {
		if got := isVersionOf(c.old, c.text); got != c.want {
			t.Errorf("%q by %q: got %v", c.old, c.text, got)
		}
	}
}

func TestANewNameIsFollowedToItsUsesAlone(t *testing.T) {
	d := newDraft(brief.Read(fstest.MapFS{
		"go.mod":    {Data: []byte("module m\n")},
		"p/p.go":    {Data: []byte("package p\n\nfunc New() {}\n\nfunc a(x T) { Old(); x.Old(); _ = T{Old: Old} }\n\nfunc b(Old int) int { return Old }\n")},
		"main.go":   {Data: []byte("package main\n\nimport q \"m/p\"\n\nfunc main() { q.Old(); other.Old(); Old() }\n")},
		"else/e.go": {Data: []byte("package p\n\nvar _ = Old\n")},
	}, nil))
	d.follow(d.file("p/p.go"), "Old", "New")
	got := d.file("p/p.go").Text + d.file("main.go").Text
	for _, want := range []string{"{ New(); x.Old(); _ = T{Old: New} }", "return Old", "q.New(); other.Old(); Old()"} {
		if !strings.Contains(got, want) || len(d.files) != 2 {
			t.Errorf("want %q, in two files; got %v:\n%s", want, d.paths(), got)
		}
	}
}

func TestEachOrderGetsItsFiles(t *testing.T) {
	files := map[string]string{"README.md": "# p\n", "parse.go": "package p\n\nfunc Parse() {}\n", "format.go": "package p\n\nfunc Format() {}\n"}
	for request, want := range map[string]string{
		"Fix the typo in README.md":                       "README.md",
		"Describe Parse in README.md":                     "README.md",
		"Add a Mean function and mention it in README.md": "README.md ?",
		"Make Parse and Format accept nil":                "format.go parse.go",
		"Add a flag, and make Parse accept nil":           "parse.go ?",
		"Add Valid. It calls Parse. Do not touch Format.": "parse.go",
		"Add cmd/p/main.go, which calls Parse":            "parse.go ?",
		"Add a flag":                                      "?",
	} {
		e, b := editOf(t, request, files)
		names, open := e.shown(b)
		if slices.Sort(names); open {
			names = append(names, "?")
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%q: got %q, want %q", request, got, want)
		}
	}
}

func TestOnlyTheDeclarationThatIsNamedGoes(t *testing.T) {
	files := map[string]string{"p.go": "package p\n\nfunc (w *Writer) Close() {}\n\nfunc (r *Reader) Close() {}\n"}
	for _, c := range []struct {
		request, answer, want string
		complete              bool
	}{
		{"Rename Reader.Close to Shutdown", "func (r *Reader) Shutdown() {}", "Writer.Close Reader.Shutdown", true},
		{"Rename Reader.Close to Shutdown", "func (r *Reader) Stop() {}", "Writer.Close Reader.Close Reader.Stop", false},
		{"Remove Reader.Close", "type Reader struct{}", "Writer.Close Reader", true},
	} {
		e, _ := editOf(t, c.request, files)
		unfit := e.take(e.draft, "p.go", agentloop.Event{Text: fenced(c.answer)})
		var names []string
		for _, d := range e.draft.file("p.go").Decls {
			names = append(names, d.Name())
		}
		if complete := e.complete([]string{"p.go"}); unfit != nil || strings.Join(names, " ") != c.want || complete != c.complete {
			t.Errorf("%q: got %q (%v), complete: %v; want %q, %v", c.request, names, unfit, complete, c.want, c.complete)
		}
	}
	for _, request := range []string{"Remove Close", "Rename Reader.Close to something clearer"} {
		if _, unfit := newEdit(briefOn(request, files)); unfit == nil {
			t.Errorf("%q is done by guess", request)
		}
	}
}

func TestAFileIsPassedOverOnlyIfTheModelSawNothingToChange(t *testing.T) {
	targets := []string{"p.go"}
	for request, want := range map[string]bool{"Add a flag": true, "Add a flag to p.go": false, "Make Parse accept nil": false} {
		e, b := editOf(t, request, map[string]string{"p.go": "package p\n\nfunc Parse() {}\n"})
		if e.shown(b); e.complete(targets) {
			t.Errorf("%q: a file with no usable answer counts as done", request)
		}
		if e.left = targets; e.complete(targets) != want {
			t.Errorf("%q: complete with the file unchanged: %v", request, !want)
		}
	}
}

func TestEachOrderNeedsOneChangedFile(t *testing.T) {
	files := map[string]string{"a.go": "package p\n\nfunc Parse() {}\n", "b.go": "package p\n\ntype Config struct{}\n\nfunc Mean() {}\n"}
	for _, c := range []struct {
		request, file, code string
		want                bool
	}{
		{"Make Parse return a Config", "a.go", "func Parse() Config { return Config{} }", true},
		{"Rename Mean to Average and make Parse accept nil", "b.go", "func Average() {}", false},
		{"Rename Mean to Average, as in Parse", "b.go", "func Average() {}", true},
	} {
		e, b := editOf(t, c.request, files)
		targets, _ := e.shown(b)
		unfit := e.take(e.draft, c.file, agentloop.Event{Text: fenced(c.code)})
		if e.left = targets; unfit != nil || e.complete(targets) != c.want {
			t.Errorf("%q (%v): complete: %v", c.request, unfit, !c.want)
		}
	}
}

func TestCodeThatWasNotShownStays(t *testing.T) {
	long := "package p\n\nfunc Parse() {}\n\nfunc normalize() {\n" + strings.Repeat("\tstep()\n", 1000) + "}\n"
	e, b := editOf(t, "Make Parse trim", map[string]string{"p.go": long})
	q, _ := e.questionFor(b, "p.go")
	unfit := e.take(e.draft, "p.go", agentloop.Event{Text: fenced("func Parse() { normalize() }\nfunc normalize() { trim() }")})
	if got := e.draft.file("p.go").Text; unfit != nil || strings.Contains(q.Briefing, "step()") || got != strings.Replace(long, "{}", "{ normalize() }", 1) {
		t.Errorf("got (%v):\n%.200s", unfit, got)
	}
}

func TestWordsAfterAMarkdownFileStayOutOfIt(t *testing.T) {
	const old, fixed = "# Tool\n\nA lirbray.\n\n```\ntool x\n```\n", "# Tool\n\nA library.\n\n```\ntool x\n```\n"
	for after, want := range map[string]string{
		"":                                      fixed,
		"\nThe change:\n```diff\n-a\n+b\n```\n": fixed,
		"\nThe change:\n```\nlibrary\n```\n":    old,
	} {
		e, _ := editOf(t, "Fix the typo in README.md", map[string]string{"README.md": old})
		unfit := e.take(e.draft, "README.md", agentloop.Event{Text: "```md\n" + fixed + "```\n" + after})
		if got := e.draft.file("README.md").Text; got != want {
			t.Errorf("%q: got (%v):\n%s", after, unfit, got)
		}
	}
}

func TestALineThatACommandTookOutDoesNotComeBack(t *testing.T) {
	const base, changed = "package p\n\n// It is 30.\nfunc T() int {\n\treturn 30\n}\n", "package p\n\n// It is 60.\nfunc T() int {\n\treturn 60\n}\n"
	for line, want := range map[string]bool{"return  30 // as it was": true, "return int(60)": false} {
		d := newDraft(briefOn("", map[string]string{"p.go": changed}).Code)
		d.write("p.go", strings.Replace(changed, "return 60", line, 1))
		if got := d.undoes(briefOn("", map[string]string{"p.go": base}).Code); got != want {
			t.Errorf("%q: got %v", line, got)
		}
	}
}
