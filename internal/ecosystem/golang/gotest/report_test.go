package gotest

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/testing/testkit"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func TestTheStandInReportsAndPrintsAsGoDoes(t *testing.T) {
	testkit.Need(t, "go")
	dir := t.TempDir()
	const head = "package p\n\nimport \"testing\"\n\n"
	testkit.Write(t, dir, testkit.Files{
		"go.mod": "module m\n\ngo 1.22\n",
		"mixed/p_test.go": head + `func TestPass(t *testing.T) { t.Log("quiet") }
			func TestSkip(t *testing.T) { t.Skip() }
			func TestFail(t *testing.T) { t.Error("loud") }`,
		"panics/p_test.go": head + "func TestPanic(t *testing.T) { panic(1) }\nfunc TestHidden(t *testing.T) {}",
		"broken/p_test.go": head + "func TestBroken(t *testing.T) { missing() }",
	})
	s := testrun.Session{Bin: filepath.Join(t.TempDir(), "bin"), Reports: t.TempDir()}
	testkit.Must(t, testrun.Install(s.Bin, StandIns))
	run := func(args, env []string) string {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
		out, _ := cmd.Output() // the scripts print their status
		return regexp.MustCompile(`\d+\.\d+s`).ReplaceAllString(string(out), "0s")
	}
	const script = "go test ./mixed; echo $?"
	if got, want := run(s.Command(Assignments, []string{"bash", "-c", script})), run([]string{"bash", "-c", script}, nil); !slices.Equal(sortedLines(got), sortedLines(want)) {
		t.Errorf("the stand-in prints\n%s\nand go\n%s", got, want)
	}
	run(s.Command(Assignments, []string{"bash", "-c", "go test ./panics ./broken >/dev/null || true"}))
	reports, err := s.Collect()
	testkit.Must(t, err)
	all := map[string]*testrun.Suite{}
	for _, report := range reports {
		maps.Copy(all, report.Suites)
	}
	if len(all) != 3 {
		t.Fatalf("got %v, want three packages", all)
	}
	if p := all["m/mixed"]; p.Crashed || !maps.Equal(p.Tests, map[string]testrun.Status{"TestPass": testrun.Pass, "TestSkip": testrun.Skip, "TestFail": testrun.Fail}) {
		t.Errorf("mixed: %+v", p)
	}
	if p := all["m/panics"]; !p.Crashed || !maps.Equal(p.Tests, map[string]testrun.Status{"TestPanic": testrun.Fail}) {
		t.Errorf("panics: %+v", p)
	}
	if p := all["m/broken"]; !p.Unbuilt || !strings.Contains(p.BuildOutput, "undefined: missing") {
		t.Errorf("broken: %+v", p)
	}
}

// sortedLines sets order aside: with -json, go prints a test's log before its result.
func sortedLines(text string) []string { return slices.Sorted(strings.Lines(text)) }

func TestInterleavedEventsGiveEachTestItsResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := map[string]map[string]testrun.Status{}
		var queues [][]event
		for _, pkg := range []string{"a", "a/b"} {
			want[pkg] = rapid.MapOf(rapid.StringMatching(`Test[A-Cé]`), rapid.SampledFrom([]testrun.Status{testrun.Pass, testrun.Skip, testrun.Fail})).Draw(t, "tests")
			var events []event
			end := testrun.Pass
			for _, test := range slices.Sorted(maps.Keys(want[pkg])) {
				events = append(events, event{Action: "run", Package: pkg, Test: test},
					event{Action: "output", Package: pkg, Test: test, Output: rapid.SampledFrom([]string{"x", "panic: only printed\n", "--- PASS: TestA\n"}).Draw(t, "output")},
					event{Action: string(want[pkg][test]), Package: pkg, Test: test})
				if want[pkg][test] == testrun.Fail {
					end = testrun.Fail
				}
			}
			queues = append(queues, append(events, event{Action: "output", Package: pkg, Output: strings.ToUpper(string(end)) + "\n"}, event{Action: string(end), Package: pkg}))
		}
		var stream bytes.Buffer
		for len(queues) > 0 {
			i := rapid.IntRange(0, len(queues)-1).Draw(t, "turn")
			line, _ := json.Marshal(queues[i][0])
			fmt.Fprintf(&stream, "%s\n%s", line, rapid.SampledFrom([]string{"", "no event\n", "{}\n"}).Draw(t, "noise"))
			if queues[i] = queues[i][1:]; len(queues[i]) == 0 {
				queues = slices.Delete(queues, i, i+1)
			}
		}
		report, err := read(&stream, func([]byte, *event) {})
		for pkg, tests := range want {
			if p := report.Suites[pkg]; err != nil || !maps.Equal(p.Tests, tests) || p.Crashed || p.Failed != (len(p.Failures()) > 0) {
				t.Fatalf("got %+v, %v; want %v", p, err, tests)
			}
		}
	})
}

// With -json asked for, any stream passes through whole; and no crash is excused.
func FuzzRead(f *testing.F) {
	const run, end = `{"Action":"run","Package":"p","Test":"TestA"}` + "\n", `{"Action":"fail","Package":"p"}`
	for _, seed := range []string{"", "null\n", "\xff{", run + end, run + run[:20], `{"Action":"fail","Package":"p","FailedBuild":"q"}`, `{"Action":"pass","Package":"p","Test":"/"}` + "\n" + end} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		var text strings.Builder
		out := printer{stdout: &text, json: true}
		report, err := read(strings.NewReader(stream), out.print)
		if err != nil || text.String() != stream {
			t.Errorf("printed %q, %v", text.String(), err)
		}
		for _, p := range report.Suites {
			if p.Crashed && excused(report, p.Failures()) {
				t.Errorf("a crash is excused: %+v", p)
			}
		}
	})
}

func TestGosFlagsAreReadWhereverTheyStand(t *testing.T) {
	parts := rapid.SampledFrom([]string{"-v", "-run -count", "--tags=a,b", "-timeout 1m", "./...", "-count 2", "-test.count=3", "-race"})
	rapid.Check(t, func(t *rapid.T) {
		own := rapid.SliceOf(parts).Draw(t, "own")
		rest := rapid.SampledFrom([]string{"", " -args -count=9 x", " -- -v"}).Draw(t, "rest")
		start := strings.Join(append([]string{rapid.SampledFrom([]string{"test", "-C build test"}).Draw(t, "verb")}, own...), " ")
		want := start + " -json -count=1" + rest
		if slices.Contains(own, "-count 2") || slices.Contains(own, "-test.count=3") {
			want = start + " -json" + rest
		}
		c := parseCall(strings.Fields(start+rest), "")
		if got := strings.Join(c.reporting(testrun.Session{}), " "); got != want || c.verb != "test" || c.packages != slices.Contains(own, "./...") || c.on("v") != slices.Contains(own, "-v") {
			t.Fatalf("got %q from %+v, want %q", got, c, want)
		}
	})
}

func FuzzParseCall(f *testing.F) {
	for _, seed := range []string{"", "test -run", "- -- -", "test -args", "-C", "test -=x"} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, line, goflags string) {
		args := strings.Fields(line)
		got := parseCall(args, goflags).reporting(testrun.Session{})
		if !slices.Contains(got, "-json") || len(got) <= len(args) || len(got) > len(args)+2 {
			t.Errorf("%q became %q", args, got)
		}
	})
}

func TestAPatternNamesATestBeforeItsSubtests(t *testing.T) {
	const want = `^TestA$|^TestA$/^b\(1\)$`
	if got := AnyOf([]string{"TestA/b(1)", "TestA", "TestA"}); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
