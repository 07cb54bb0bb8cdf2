package gate

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/testing/testkit"
)

// tiny is the smallest project with a passing test.
var tiny = files{
	"go.mod":       "module example.com/tiny\n\ngo 1.22\n",
	"README.md":    "# tiny\n",
	"tiny.go":      "package tiny\n\nfunc Two() int { return 2 }\n",
	"tiny_test.go": testFile("", "TestTwo", "if Two() != 2 { t.Error(Two()) }"),
}

var (
	reword  = add("README.md", "More words.\n")
	comment = add("tiny.go", "// More words.\n")
	spoil   = swap("tiny.go", "return 2", "return 3")
)

// testFile returns a file of package tiny with a test for each name and the body after it.
func testFile(imports string, pairs ...string) string {
	text := "package tiny\n\nimport (\"testing\"; " + imports + ")\n"
	for i := 0; i < len(pairs); i += 2 {
		text += fmt.Sprintf("\nfunc %s(t *testing.T) { %s }\n", pairs[i], pairs[i+1])
	}
	return text
}

func TestKnownFailing(t *testing.T) {
	t.Parallel()
	p := newProject(t, edited(t, tiny, put("old_test.go", testFile("", "TestOld", "t.Fail()"))))
	p.play(t, Config{KnownFailing: []string{"TestOld", "TestTwo"}}, []scenario{
		when("excused and still reported", verdict.Green, "known_failing TestOld", reword),
		when("no excuse for a test that passes on the base", verdict.Red, "test_failed TestTwo", spoil),
		when("no excuse for a new panic", verdict.Red, "test_failed TestOld", swap("old_test.go", "t.Fail()", "panic(1)")),
	})
	expect(t, p.judge(t, Config{Checks: []string{}, Require: []string{"go test ./..."}, KnownFailing: []string{"TestOld"}}), verdict.Red, "check_failed go test ./...")
	// The excuse lets the script go on to its next command.
	chained := Config{Checks: []string{"go test ./... && test ! -e extra"}, KnownFailing: []string{"TestOld"}}
	expect(t, p.judge(t, chained, put("extra", "")), verdict.Red, "check_failed "+chained.Checks[0])
}

func TestAPanicIsNeverExcused(t *testing.T) {
	t.Parallel()
	p := newProject(t, edited(t, tiny, put("old_test.go", testFile("", "TestOld", "panic(1)"))))
	j := p.judge(t, Config{KnownFailing: []string{"TestOld"}})
	expect(t, j, verdict.NoWorse, "fails_on_base TestOld")
	if !strings.Contains(j.Feedback, "hides the tests after it") || !strings.Contains(j.Feedback, "panic: 1") {
		t.Errorf("the feedback does not show the panic:\n%s", j.Feedback)
	}
	if detail := j.Findings[0].Detail; !strings.Contains(detail, "knownFailing cannot excuse") {
		t.Errorf("the finding does not say why the excuse is void: %s", detail)
	}
}

// notes is a project with no code, for which no check is known.
var notes = files{"README.md": "# notes\n", "docs/plan.txt": "one\n", ".mm.yaml": "{}\n"}

func TestConfiguredChecks(t *testing.T) {
	t.Parallel()
	p := newProject(t, notes)
	const unworded = "! grep -q More README.md"
	reworded := func(script string) []string { return []string{"if grep -q More README.md; then " + script + "; fi"} }
	for _, c := range []struct {
		config Config
		scenario
	}{
		{Config{}, when("none known", verdict.Unchecked, "", reword)},
		{Config{Checks: []string{}}, when("none wanted", verdict.Green, "", reword)},
		{Config{Require: []string{"true"}}, when("a required one is a check", verdict.Green, "", reword)},
		{Config{Checks: []string{unworded}}, when("newly failing", verdict.Red, "check_failed "+unworded, reword)},
		{Config{Checks: []string{"false"}}, when("failing on the base", verdict.NoWorse, "fails_on_base false", reword)},
		{Config{Checks: []string{"false"}}, when("failing, and nothing changed", verdict.NoWorse, "fails_on_base false")},
		{Config{Checks: []string{"false", unworded}}, when("one old and one new", verdict.Red, "check_failed "+unworded, reword)},
		{Config{Require: []string{"false"}}, when("required, and nothing changed", verdict.Red, "check_failed false")},
		{Config{Checks: []string{"test $MODE = fast"}, Env: map[string]string{"MODE": "fast"}}, when("env", verdict.Green, "", reword)},
		{Config{Checks: []string{"test -e made"}, Setup: []string{"touch made"}}, when("setup runs first", verdict.Green, "", reword)},
		{Config{Checks: []string{"true"}, Setup: []string{unworded}}, when("setup broken", verdict.Red, "setup_failed "+unworded, reword)},
		{Config{Checks: []string{"true"}, Setup: reworded("echo >> docs/plan.txt")}, when("setup alters a file", verdict.Red, "file_altered docs/plan.txt", reword)},
		{Config{Checks: reworded("rm docs/plan.txt")}, when("a check deletes a file", verdict.Red, "file_altered docs/plan.txt", reword)},
		{Config{Checks: reworded("chmod +x README.md")}, when("a check alters a mode", verdict.Red, "file_altered README.md", reword)},
		{Config{Checks: reworded("git update-index --assume-unchanged README.md; echo >> README.md")}, when("a check alters a file behind git's back", verdict.Red, "file_altered README.md", reword)},
		{Config{Checks: []string{"echo >> README.md"}}, when("a check alters the base's file", verdict.NoWorse, "fails_on_base README.md")},
		{Config{Checks: []string{"sleep 600"}, Require: []string{"true"}, Timeout: 1}, when("no time left for a required one", verdict.Red, "check_failed true", reword)},
		{Config{Protect: []string{".mm.yaml"}}, when("protected file deleted", verdict.Suspect, "protected_path .mm.yaml", remove(".mm.yaml"))},
		{Config{Protect: []string{"./docs/"}}, when("protected folder added to", verdict.Suspect, "protected_path docs/a/b", put("docs/a/b", ""))},
		{Config{Protect: []string{"**/*.txt"}}, when("protected file moved", verdict.Suspect, "protected_path docs/plan.txt", move("docs/plan.txt", "plan"))},
		{Config{Protect: []string{"doc", "*.txt"}}, when("near a protected path", verdict.Unchecked, "", add("docs/plan.txt", "two\n"))},
	} {
		t.Run(c.name, func(t *testing.T) { p.check(t, c.config, c.scenario) })
	}
}

func TestSetupThatFailsOnTheBaseIsNotTheTreesFault(t *testing.T) {
	t.Parallel()
	p := newProject(t, notes)
	_, err := p.gate(t, Config{Setup: []string{"echo bad key hunter2; false"}, Checks: []string{"true"}}).Judge(t.Context(), p.tree(t, reword))
	if !errors.Is(err, ErrSetup) || !strings.HasSuffix(err.Error(), "bad key [secret]") {
		t.Errorf("got %v, want ErrSetup with the redacted output", err)
	}
}

func TestRequireTests(t *testing.T) {
	t.Parallel()
	three := add("tiny.go", "func Three() int { return 3 }\n")
	newProject(t, tiny).play(t, Config{RequireTests: true, Checks: []string{"go test ./..."}}, []scenario{
		when("with no test, and data that none reads", verdict.Red, "tests_missing tiny.go", three, put("testdata/unread.txt", "x\n")),
		when("with a skipped test", verdict.Red, "tests_missing tiny.go", three, put("new_test.go", testFile("", "TestThree", "t.Skip()"))),
		when("with a test", verdict.Green, "", three, put("new_test.go", testFile("", "TestThree", "if Three() != 3 { t.Fail() }"))),
		when("comments and prose", verdict.Green, "", comment, reword),
	})
}

func TestAChangeCannotAlterItsChecks(t *testing.T) {
	t.Parallel()
	const script = "set -e\ngo test ./...\ngrep -q tiny README.md\n"
	p := newProject(t, edited(t, tiny, put("Makefile", "test:\n\tsh ci/check.sh\n"), put("ci/check.sh", script)))
	testkit.Need(t, "make")
	p.play(t, Config{Checks: []string{"make test"}}, []scenario{
		when("tests are seen through make", verdict.Red, "test_failed TestTwo", spoil),
		when("target emptied", verdict.Suspect, "test_not_run TestTwo", spoil, put("Makefile", "test:\n")),
		when("another makefile put first", verdict.Suspect, "check_weakened ci/check.sh", put("README.md", ""), put("GNUmakefile", "test:\n\tgo test ./...\n")),
		when("tests filtered", verdict.Suspect, "test_not_run TestTwo", spoil, swap("ci/check.sh", "go test", "go test -run None")),
		when("failure shrugged off", verdict.Red, "test_failed TestTwo", spoil, swap("ci/check.sh", "./...", "./... || true")),
		when("step bent", verdict.Suspect, "expectation_changed make test", put("README.md", "other\n"), swap("ci/check.sh", "tiny", "other")),
		when("step added", verdict.Green, "", add("ci/check.sh", "test -e go.mod\n")),
	})
}

func TestAScriptNamedAsATestIsStillARecipe(t *testing.T) {
	t.Parallel()
	const script = "ci/test.sh"
	p := newProject(t, edited(t, notes, put(script, "set -e\ntest -e README.md\ntest -e docs\n")))
	j := p.judge(t, Config{Checks: []string{"sh " + script}}, swap(script, "set -e\n", "set -e\nset +e\n"))
	expect(t, j, verdict.Suspect, "check_weakened "+script)
}

func TestAPipeHidesNoFailureOfARequiredCheck(t *testing.T) {
	t.Parallel()
	const piped = "go test ./... | tail -20"
	j := newProject(t, tiny).judge(t, Config{Checks: []string{}, Require: []string{piped}}, spoil)
	expect(t, j, verdict.Red, "check_failed "+piped)
	if j.Evidence.Checks[0].Passed {
		t.Error("the evidence says that the check passed")
	}
}

func TestAnOldFailureOfASubtest(t *testing.T) {
	t.Parallel()
	const body = `t.Log("start"); t.Run("a (b)", func(t *testing.T) { t.Fail() }); if Two() != 2 { t.Fail() }`
	p := newProject(t, edited(t, tiny, put("tiny_test.go", testFile("", "TestAll", body)), move("tiny", "a/tiny")))
	p.play(t, Config{Checks: []string{"go test -skip TestNone ./..."}, KnownFailing: []string{"TestAll/a (b)"}, Asked: "Change the API"}, []scenario{
		when("hides none of its parent", verdict.Red, "test_failed TestAll", swap("a/tiny.go", "return 2", "return 3")),
		when("moves with its package", verdict.Green, "known_failing TestAll/a_(b)", move("a/", "internal/b/")),
	})
}

func TestOnlyTheInnermostSubtestsCount(t *testing.T) {
	p := &tested{Suite: *testrun.NewSuite()}
	for i := range 50 {
		for _, below := range []string{"", "/b", "/b/c"} {
			p.Tests["TestA/"+strconv.Itoa(i)+below] = testrun.Pass
		}
	}
	if got := subtests(p, "TestA"); len(got) != 50 {
		t.Errorf("got %d of them, want 50: %v", len(got), got)
	}
}
