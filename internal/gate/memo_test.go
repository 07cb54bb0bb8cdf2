package gate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/testing/testkit"
)

func TestTheBaseRunsOnlyWhenNeededAndOnce(t *testing.T) {
	t.Parallel()
	p := newProject(t, notes)
	failing := Config{Checks: []string{"false"}}
	eachMemo := func(do func(path string) error) {
		paths, err := filepath.Glob(filepath.Join(p.memo, "*"))
		testkit.Must(t, err)
		for _, path := range paths {
			testkit.Must(t, do(path))
		}
	}
	step := func(name string, config Config, want verdict.Verdict, runs bool) {
		t.Helper()
		expect(t, p.judge(t, config, add("README.md", name)), want)
		if got := p.ranBase(); got != runs {
			t.Errorf("%s: the base ran: %v, want %v", name, got, runs)
		}
	}
	step("all passes", Config{Checks: []string{"true"}}, verdict.Green, false)
	step("a required check fails", Config{Require: []string{"false"}}, verdict.Red, false)
	step("first failure", failing, verdict.NoWorse, true)
	step("another job", failing, verdict.NoWorse, false)
	step("other checks", Config{Checks: []string{"exit 2"}}, verdict.NoWorse, true)
	step("other setup", Config{Checks: failing.Checks, Setup: []string{"true"}}, verdict.NoWorse, true)
	step("other env", Config{Checks: failing.Checks, Env: map[string]string{"A": "b"}}, verdict.NoWorse, true)
	refused := Config{Checks: []string{`exec 3<>"/dev/tcp/127.0.0.1/${HTTPS_PROXY##*:}"; printf 'CONNECT a.test:443 HTTP/1.0\r\n\r\n' >&3; cat <&3; false`}}
	step("the sandbox refuses a connection", refused, verdict.NoWorse, true)
	step("it would again", refused, verdict.NoWorse, false)
	p.environment = "with a database"
	step("other worker settings", failing, verdict.NoWorse, true)
	eachMemo(func(path string) error { return os.Truncate(path, 10) })
	step("memo damaged", failing, verdict.NoWorse, true)
	eachMemo(func(path string) error { return os.Chtimes(path, time.Time{}, time.Now().Add(-memoLife-time.Hour)) })
	step("memo stale", failing, verdict.NoWorse, true)
	step("memo fresh again", failing, verdict.NoWorse, false)
}

func TestTheMemoKeepsResultsAndNoOutput(t *testing.T) {
	t.Parallel()
	p := newProject(t, edited(t, tiny, put("old_test.go", testFile("", "TestOld", `t.Error("hunter2")`))))
	config := Config{Checks: []string{"go test ./..."}}
	j := p.judge(t, config, comment)
	expect(t, j, verdict.NoWorse, "fails_on_base TestOld")
	if !p.ranBase() || !strings.Contains(j.Feedback, "[secret]") {
		t.Errorf("the base did not run, or the feedback is not redacted:\n%s", j.Feedback)
	}
	expect(t, p.judge(t, config, spoil), verdict.Red, "test_failed TestTwo", "fails_on_base TestOld")
	paths, _ := filepath.Glob(filepath.Join(p.memo, "*"))
	if p.ranBase() || len(paths) == 0 {
		t.Fatalf("the base ran again, or has no memo: %q", paths)
	}
	for _, path := range paths {
		if text, err := os.ReadFile(path); err != nil || strings.Contains(string(text), "hunter2") {
			t.Errorf("the memo holds what a test printed: %s %v", text, err)
		}
	}
}

// A cached pass must not outlive the breaking of a program that the test starts.
func TestGosTestCacheTakesNoPart(t *testing.T) {
	t.Parallel()
	p := newProject(t, edited(t, tiny, put("tool", "true\n"),
		put("tiny_test.go", testFile(`"os/exec"`, "TestTool", `if exec.Command("sh", "tool").Run() != nil { t.Fail() }`))))
	config := Config{Checks: []string{"go test ./...", "echo false > tool; ! go test ./...; echo true > tool"}}
	j := p.judge(t, config)
	if len(j.Evidence.Checks) != 2 || !j.Evidence.Checks[0].Passed || strings.Join(j.Evidence.Tests.Failing, " ") != "TestTool" {
		t.Errorf("the second run did not see the broken program: %+v %+v", j.Evidence.Checks, j.Evidence.Tests)
	}
}

func TestWhatAJobWritesToACacheReachesNoCheck(t *testing.T) {
	t.Parallel()
	p := newProject(t, tiny)
	const places = `"$HOME" "$TMPDIR" "$GOMODCACHE" "$GOCACHE" "$CARGO_HOME" "$npm_config_cache"`
	const plant = `for d in ` + places + `; do mkdir -p "$d" && touch "$d/planted" || exit; done; go env -w GOFLAGS=-run=None`
	const clean = `for d in ` + places + `; do test ! -e "$d/planted" || exit; done; test ! -s "$(go env GOENV)"`
	checkout, err := p.repo.Checkout(t.Context(), t.TempDir(), p.repo.Base().Tree)
	testkit.Must(t, err)
	agent, err := p.host.Start(t.Context(), sandbox.Around(checkout))
	testkit.Must(t, err)
	defer agent.Close()
	if result, err := agent.Run(t.Context(), sandbox.Command{Args: sandbox.Shell(plant), Timeout: time.Hour}); err != nil || result.ExitCode != 0 {
		t.Fatalf("the caches could not be written: %+v %v", result, err)
	}
	expect(t, p.judge(t, Config{Require: []string{clean, plant}}, reword), verdict.Green)
	// Nor does what an earlier run of the gate wrote.
	expect(t, p.judge(t, Config{Checks: []string{}, Require: []string{clean, "test ! -e " + p.memo}}, reword), verdict.Green)
}

func TestAChangedHeaderInAnotherFolderIsCompiled(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "cc")
	p := newProject(t, files{
		"go.mod": "module example.com/c\n\ngo 1.24\n", "include/one.h": "#define ONE 1\n",
		"c/c.go":      "package c\n\n// #include \"../include/one.h\"\nimport \"C\"\n\nconst One = C.ONE\n",
		"c/c_test.go": "package c\n\nimport \"testing\"\n\nfunc TestOne(t *testing.T) {\n\tif One != 1 {\n\t\tt.Fatal(One)\n\t}\n}\n",
	})
	expect(t, p.judge(t, Config{}, swap("include/one.h", "1", "2")), verdict.Red)
}

func TestAToolchainThatIsUpgradedInPlaceVoidsTheMemo(t *testing.T) {
	p := newProject(t, notes)
	bin := t.TempDir()
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	g := p.gate(t, Config{})
	testkit.Must(t, g.readBase())
	for _, program := range []string{"python3", "java", "mvn", "node", "cargo"} {
		var keys [2]string
		for i, version := range []string{"9", "10"} {
			testkit.Must(t, os.WriteFile(filepath.Join(bin, program), []byte("#!/bin/sh\necho "+version+"\n"), 0o700))
			keys[i] = g.memoKey(nil)
		}
		if keys[0] == keys[1] {
			t.Errorf("the base's results outlive an upgrade of %s", program)
		}
	}
}
