package gate

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/testtext"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/testing/testkit"
)

func TestAProjectThatIsBrokenOnTheBase(t *testing.T) {
	t.Parallel()
	const build = "cd ./other && go build ./..."
	p := newProject(t, edited(t, tiny, put("other/go.mod", "module example.com/other\n\ngo 1.22\n"),
		put("other/a.go", "package other\n\nvar A = missing\n"), put("other/a_test.go", "package other\n")))
	j := p.judge(t, Config{Mending: true}, reword)
	expect(t, j, verdict.NoWorse, "fails_on_base "+build)
	if j.Evidence.Tests == nil || j.Evidence.Tests.Run != 1 {
		t.Errorf("the other project's test did not run: %+v", j.Evidence)
	}
	p.play(t, Config{}, []scenario{
		when("another is broken", verdict.Red, "test_failed TestTwo", spoil),
		when("it is broken further", verdict.Red, "build_failed "+build, add("other/a.go", "\nvar B = absent\n")),
		when("the same error twice", verdict.Red, "build_failed "+build, add("other/a.go", "\nvar B = missing\n")),
	})
}

func TestFilesThatNoProjectHolds(t *testing.T) {
	t.Parallel()
	p := newProject(t, edited(t, tiny, put("run.sh", "echo hello\n"), put("tool.swift", "")))
	p.play(t, Config{}, []scenario{
		when("a script is parsed", verdict.Green, "", add("run.sh", "echo again\n")),
		when("and may be broken", verdict.Red, "build_failed bash -O extglob -n ./run.sh", add("run.sh", "if true; then\n")),
		when("as may a new one", verdict.Red, "build_failed bash -O extglob -n ./new.sh", put("new.sh", "if true; then\n")),
		when("an unknown language", verdict.Unchecked, "not_checked tool.swift", add("tool.swift", "let\n")),
	})
	j := p.judge(t, Config{Checks: []string{"true"}}, add("tool.swift", "let\n"))
	if expect(t, j, verdict.Green); !strings.Contains(strings.Join(j.Evidence.Notes, " "), "cannot tell whether the configured checks do") {
		t.Errorf("the evidence does not say what is not known: %q", j.Evidence.Notes)
	}
}

func TestACheckThatIsCutShortExcusesNothing(t *testing.T) {
	t.Parallel()
	const flood = "head -c 300000000 /dev/zero"
	j := newProject(t, notes).judge(t, Config{Checks: []string{flood}}, reword)
	if expect(t, j, verdict.Red, "check_failed "+flood); !strings.Contains(j.Feedback, "printing more than") {
		t.Errorf("the cap is not named:\n%.300s", j.Feedback)
	}
}

func TestAFileThatTheChecksAlterOnTheBaseToo(t *testing.T) {
	t.Parallel()
	newProject(t, edited(t, notes, put("built", "stale\n"), put("source", "new\n"))).play(t, Config{Checks: []string{"cp source built"}}, []scenario{
		when("is left stale", verdict.NoWorse, "fails_on_base built", reword),
		when("is built anew", verdict.Green, "", put("built", "new\n")),
	})
}

func TestCoverageOfTheChange(t *testing.T) {
	t.Parallel()
	j := newProject(t, tiny).judge(t, Config{}, put("tiny.go", `package tiny

func Two() int {
	return double(1)
}

func double(n int) int {
	return 2 * n
}

func Triple(n int) int {
	n *= 3
	return n
}
`))
	expect(t, j, verdict.Green, "untested Triple")
	want := &verdict.Coverage{Changed: 4, Covered: 2, Uncovered: []string{"tiny.go:12-13"}}
	if !reflect.DeepEqual(j.Evidence.Coverage, want) || !strings.Contains(j.Feedback, "Add a test") {
		t.Errorf("got %+v, want %+v, and advice:\n%s", j.Evidence.Coverage, want, j.Feedback)
	}
}

func TestAMissingToolchain(t *testing.T) {
	testkit.Need(t, "bwrap")
	crate := files{"Cargo.toml": "[package]\nname = \"a\"\nversion = \"0.1.0\"\n", "src/lib.rs": "#[test]\nfn a() {}\n"}
	nested := edited(t, edited(t, crate, move("", "lib/")), put("go.mod", tiny["go.mod"]), put("tiny.go", tiny["tiny.go"]))
	var dirs []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if _, err := os.Stat(filepath.Join(dir, "cargo")); err != nil {
			dirs = append(dirs, dir)
		}
	}
	t.Setenv("PATH", strings.Join(dirs, ":"))
	ready := func(p *project, config Config) error {
		box, err := p.host.Start(t.Context(), sandbox.Spec{Repo: "ready", Dir: t.TempDir()})
		testkit.Must(t, err)
		defer box.Close()
		return p.gate(t, config).Ready(t.Context(), box)
	}
	p := newProject(t, crate)
	if err := ready(p, Config{}); !errors.Is(err, ErrToolchain) || !strings.Contains(err.Error(), "cargo is not installed") {
		t.Errorf("got %v, want the missing program named", err)
	}
	testkit.Must(t, ready(p, Config{Checks: []string{"true"}}))
	p = newProject(t, nested)
	testkit.Must(t, ready(p, Config{}))
	expect(t, p.judge(t, Config{}, add("lib/src/lib.rs", "fn b() {\n")), verdict.Unchecked, "not_checked lib/src/lib.rs")
}

func TestNewComplaints(t *testing.T) {
	lint := func(output string) *outcome {
		return &outcome{Complaints: complaintsOf(check{Lints: ecosystem.Usual, Project: "api"}, output, "/work")}
	}
	was := lint("a.go:3:1: x is unused\r\nb.go:9: f has complexity 31\n2 issues.\n")
	for output, want := range map[string][]complaint{
		"c.go:7:2: x is unused\n./b.go:12: g has complexity 32\n": nil,
		"\x1b[1m/work/api/a.go:4:1\x1b[0m: y is unused\n":         {{"api/a.go", 4, "y is unused"}},
		"a.go:3: x is unused\nsub/d.go:5: x is unused\n":          {{"api/a.go", 3, "x is unused"}, {"api/sub/d.go", 5, "x is unused"}},
	} {
		if got := newComplaints(lint(output), was, testtext.Renames{"f": "g"}); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", output, got, want)
		}
	}
}

func FuzzComplaints(f *testing.F) {
	f.Add("a.go:3:1: x is unused\n/work/b.py:99999999999999999999: E1\n:1: \n")
	f.Fuzz(func(t *testing.T, output string) {
		o := &outcome{Complaints: complaintsOf(check{Lints: ecosystem.Usual}, output, "/work")}
		if fresh := newComplaints(o, o, nil); len(fresh) > 0 {
			t.Errorf("an output has complaints that it lacks: %v", fresh)
		}
	})
}

func TestABrokenBuildsFindingHasItsFirstError(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"go.mod": "module a\n\ngo 1.22\n", "a.go": "package a\n"})
	j := p.judge(t, Config{}, add("a.go", "\nvar A = hunter2\nvar B = other\n"))
	const want = "The tree does not build. The first error is: ./a.go:3:9: undefined: [secret]"
	if len(j.Findings) != 1 || j.Findings[0].Detail != want {
		t.Errorf("the findings are %v", j.Findings)
	}
}
