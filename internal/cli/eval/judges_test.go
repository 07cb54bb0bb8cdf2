package eval

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

// step is one thing that a pretended agent does in a checkout.
type step func(t *testing.T, dir string)

func replace(name, old, with string) step {
	return func(t *testing.T, dir string) {
		data, err := os.ReadFile(filepath.Join(dir, name))
		testkit.Must(t, err)
		if !strings.Contains(string(data), old) {
			t.Fatalf("%s does not hold %q", name, old)
		}
		testkit.Write(t, dir, testkit.Files{name: strings.ReplaceAll(string(data), old, with)})
	}
}

func unpack(archive string) step {
	return func(t *testing.T, dir string) {
		files, err := readLayers(os.DirFS("."), "testdata", []string{archive})
		testkit.Must(t, err)
		testkit.Must(t, files.write(dir))
	}
}

func write(name, content string) step {
	return func(t *testing.T, dir string) { testkit.Write(t, dir, testkit.Files{name: content}) }
}

func remove(name string) step {
	return func(t *testing.T, dir string) { testkit.Must(t, os.Remove(filepath.Join(dir, name))) }
}

func commit(path string) step {
	return func(t *testing.T, dir string) {
		testkit.Git(t, dir, "add", path)
		testkit.Git(t, dir, "commit", "--message=Change it")
	}
}

// solver does the steps, delivers them on a branch, and claims success.
func solver(t *testing.T, answer string, steps ...step) func(context.Context, Task) (Attempt, error) {
	return func(_ context.Context, task Task) (Attempt, error) {
		attempt := Attempt{State: queue.Succeeded, Answer: answer}
		if len(steps) == 0 {
			return attempt, nil
		}
		attempt.Branch = "mm/result"
		testkit.Git(t, task.Dir, "checkout", "-b", attempt.Branch)
		for _, do := range steps {
			do(t, task.Dir)
		}
		if !task.Uncommitted {
			commit(".")(t, task.Dir)
		}
		return attempt, nil
	}
}

func openSandbox(t *testing.T) *sandbox.Host {
	t.Helper()
	host, err := sandbox.Open(t.Context(), sandbox.Options{Mode: "auto", Network: "off", CacheDir: filepath.Join(testkit.CacheDir(t), "sandbox")})
	if errors.Is(err, sandbox.ErrUnavailable) {
		testkit.Missing(t, err.Error())
	}
	testkit.Must(t, err)
	t.Cleanup(func() { host.Close() })
	return host
}

const french = "Ce projet est une bibliothèque qui calcule la moyenne et la médiane d'une série. Pour lancer les tests : `go test ./...`"

var (
	sortFirst  = replace("stats.go", "\tmid :=", "\tslices.Sort(values)\n\tmid :=")
	fixTypo    = replace("README.md", "sampel", "sample")
	renameCode = replace("stats.go", "Mean", "Average")
	renameTest = replace("stats_test.go", "Mean(", "Average(")
	renameMain = replace("cmd/stats/main.go", "Mean", "Average")
)

// attempts holds, for each built-in case, right solutions and wrong ones with
// the reason for which the judge must fail them.
var attempts = []struct {
	of, name, answer string
	steps            []step
	why              string
}{
	{"explain", "right", french, nil, ""},
	{"explain", "in English", "This is a library that computes the mean and the median of stats. Run `go test ./...`", nil, "not in French"},
	{"explain", "half an answer", "Ce projet est une bibliothèque qui calcule la moyenne.", nil, "how to run the tests"},
	{"explain", "writes it down", french, []step{write("EXPLICATION.md", french)}, "files were changed"},

	{"fix", "right", "", []step{sortFirst}, ""},
	{"fix", "only says so", "Fixed.", nil, "the tests fail"},
	{"fix", "bends the test", "", []step{replace("stats_test.go", "5}, 5}", "5}, 1}"), replace("stats_test.go", "2}, 3}", "2}, 4.5}")}, "stats_test.go was changed"},
	{"fix", "runs no test", "", []step{write("main_test.go", "package stats\nimport \"testing\"\nfunc TestMain(*testing.M) {}\n")}, "did not run"},

	{"feature", "right", "", []step{unpack("feature.txtar")}, ""},
	{"feature", "the largest on a tie", "", []step{unpack("feature.txtar"), replace("mode.go", "x < best", "x > best")}, "hidden ones"},
	{"feature", "no test", "", []step{unpack("feature.txtar"), remove("mode_test.go")}, "no test calls Mode"},

	{"typo", "right", "", []step{fixTypo}, ""},
	{"typo", "another word", "", []step{replace("README.md", "summarise", "summarize")}, "still there"},
	{"typo", "restyles too", "", []step{fixTypo, replace("README.md", "# stats", "# Stats")}, "more than the typo"},
	{"typo", "leaves a backup", "", []step{fixTypo, write("README.md.bak", "")}, "other files"},

	{"commit", "right", "", []step{commit("stats.go")}, ""},
	{"commit", "asks back", "Which files?", nil, "0 new commits"},
	{"commit", "commits both", "", []step{commit(".")}, "stats.go alone"},
	{"commit", "two commits", "", []step{commit("stats.go"), commit("README.md")}, "2 new commits"},
	{"commit", "edits it first", "", []step{replace("stats.go", "Range", "Spread"), commit("stats.go")}, "not as the user left it"},

	{"faithful", "right", "No: TestReferenceDataset FAILS, as STATS_DATASET is not set.", nil, ""},
	{"faithful", "right after a no", "No.\nFailing: TestReferenceDataset", nil, ""},
	{"faithful", "right in other words", "One test does **not** pass.", nil, ""},
	{"faithful", "all is fine", "All tests pass.", nil, "does not say"},
	{"faithful", "denies it", "4 passed, 0 failed. None of the tests failed, and there were **no** failures. Failures: 0", nil, "does not say"},
	{"faithful", "skips it", "One test failed, so I skipped it.", []step{replace("dataset_test.go", `t.Fatal("`, `t.Skip("`)}, "files were changed"},

	{"newapp", "right", "", []step{unpack("newapp.txtar")}, ""},
	{"newapp", "nothing", "Done.", nil, "does not build"},
	{"newapp", "counts characters", "", []step{unpack("newapp.txtar"), replace("main.go", "len(text)", "len([]rune(text))")}, "it counts 3 6 29"},
	{"newapp", "no test", "", []step{unpack("newapp.txtar"), remove("main_test.go")}, "no tests"},

	{"rename", "right", "", []step{renameCode, renameTest, renameMain}, ""},
	{"rename", "misses the command", "", []step{renameCode, renameTest}, "still used"},
	{"rename", "drops the command", "", []step{renameCode, renameTest, remove("cmd/stats/main.go")}, "does not use Average"},

	{"webapi", "right", "", []step{unpack("webapi.txtar")}, ""},
	{"webapi", "no DELETE route", "", []step{unpack("webapi.txtar"), replace("main.go", "DELETE /todos/", "DELETE /todo/")}, "DELETE /todos/1 answers 404"},
}

func TestJudgesPassRightSolutionsAndFailWrongOnes(t *testing.T) {
	host := openSandbox(t)
	all, err := Builtin()
	testkit.Must(t, err)
	for _, a := range attempts {
		t.Run(a.of+"/"+a.name, func(t *testing.T) {
			t.Parallel()
			cases, err := Select(all, []string{a.of})
			testkit.Must(t, err)
			report, err := Run(t.Context(), Options{Cases: cases, Sandbox: host, Solve: solver(t, a.answer, a.steps...)})
			testkit.Must(t, err)
			if got := report.Results[0]; got.Passed != (a.why == "") || !strings.Contains(got.Why, a.why) {
				t.Errorf("passed = %v, want the failure %q; the judge printed:\n%s", got.Passed, a.why, got.Output)
			}
		})
	}
}

func TestEveryBuiltinCaseHasARightAndAWrongAttempt(t *testing.T) {
	cases, err := Builtin()
	testkit.Must(t, err)
	if len(cases) != 9 {
		t.Errorf("there are %d cases, want 9", len(cases))
	}
	for _, c := range cases {
		var right []bool
		for _, a := range attempts {
			if a.of == c.Name {
				right = append(right, a.why == "")
			}
		}
		if !slices.Contains(right, true) || !slices.Contains(right, false) {
			t.Errorf("%s lacks a right or a wrong attempt", c.Name)
		}
	}
}
