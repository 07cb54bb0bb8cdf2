package gotest

import (
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/testing/testkit"
)

const signs = `package p

const Limit = 1

// Sign is run in part.
func Sign(n int) int {
	switch {
	case n < 0:
		return -1
	case n == 0:
		// A comment is no code.
		return 0
	}
	return 1
}

type T struct{}

func (*T) Idle() {
	println(
		"never",
	)
}
`

// ordered panics unless its variables are initialised in the order in which they stand.
const ordered = "package p\n\nvar n int\nvar _ = func() int { n = Sign(1); return 0 }()\nvar _ = func() int { return 1 / n }()\n"

func TestCoverageComesFromTheSameRun(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "go")
	s := testrun.Session{Bin: filepath.Join(t.TempDir(), "bin"), Root: t.TempDir(), Reports: t.TempDir(), Cover: []string{"p/p.go", "p/p_plan9.go", "p/gone.go", "a.py"}}
	testkit.Write(t, s.Root, testkit.Files{
		"go.mod": "module m\n\ngo 1.12\n", "p/p.go": signs, "p/a.go": ordered, "p/p_plan9.go": "package p\n\nfunc f() { f() }\n",
		"q/q_test.go": "package q\n\nimport (\"m/p\"; \"testing\")\n\nfunc TestSign(t *testing.T) { p.Sign(-1) }\n",
	})
	testkit.Must(t, testrun.Install(s.Bin, StandIns))
	run := func(script string) (string, map[string]testrun.Coverage) {
		args, env := s.Command(Assignments, []string{"bash", "-c", script})
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env = s.Root, append(os.Environ(), env...)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		reports, err := s.Collect()
		testkit.Must(t, err)
		return string(out), reports[0].Coverage
	}
	want := map[string]testrun.Coverage{"p/p.go": {
		Run: []int{7, 9, 14}, Missed: []int{12, 20, 21},
		Funcs: []testrun.Func{{Name: "Sign", Line: 6, From: 6, To: 15}, {Name: "T.Idle", Line: 19, From: 19, To: 23}},
	}}
	if out, got := run("go test ./..."); !reflect.DeepEqual(got, want) || strings.Contains(out, "cover") {
		t.Errorf("got %+v, want %+v; it printed %q", got, want, out)
	}
	if out, got := run("go test -coverpkg=./p -coverprofile=own ./q && cat own"); got != nil || !strings.Contains(out, "% of statements") || !strings.Contains(out, "m/p/p.go:") {
		t.Errorf("with the user's own flags, got %+v and %q", got, out)
	}
}

func FuzzInstrument(f *testing.F) {
	for _, seed := range []string{
		signs, "\ufeff" + signs, "package p;func f(){L:for{select{default:break L}};;}", "package p // x\nvar f = func() { goto L; L: }\n// end",
		"package p\n//line x.y:90\nfunc f() { switch any(f).(type) {} }", "package p\nfunc f()", "package",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, code string) {
		if marked := instrument("/p.go", []byte(code), "hits", "/hits"); marked != nil {
			if _, err := parser.ParseFile(token.NewFileSet(), "", marked.text, 0); err != nil {
				t.Errorf("%v in\n%s", err, marked.text)
			}
		}
	})
}
