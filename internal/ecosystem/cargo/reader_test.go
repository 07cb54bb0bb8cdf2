package cargo

import (
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/testing/testkit"
)

const started = `{"reason":"compiler-artifact","target":{"name":"p","doctest":true,"src_path":"/w/src/lib.rs"},"profile":{"test":false}}
{"reason":"compiler-artifact","target":{"name":"p","src_path":"/w/src/main.rs"},"profile":{"test":false},"executable":"/t/p"}
{"reason":"compiler-artifact","target":{"name":"p","src_path":"/w/src/lib.rs"},"profile":{"test":true},"executable":"/t/deps/p-1"}
{"reason":"build-finished"}
`

func reportOf(root, output string) testrun.Report {
	r := newReader(root, io.Discard, io.Discard)
	for line := range strings.Lines(output) {
		r.read(line)
	}
	return r.end()
}

func TestEachTestIsReadFromCargosOutput(t *testing.T) {
	const (
		unit, docs = "     Running unittests src/lib.rs (target/deps/p-1)\n", "   Doc-tests p\n"
		result     = "test result: ok. 1 passed; 0 failed; finished in 0.50s\n"
		failed     = "error: test failed, to rerun pass `--lib`\n"
	)
	type tests = map[string]testrun.Status
	for name, c := range map[string]struct {
		output          string
		want            tests
		failed, crashed bool
	}{
		"all kinds": {
			unit + "running 3 tests\ntest a::ok - should panic ... ok\ntest slow ... ignored, why\ntest bad ... FAILED\n\nfailures:\n\n" +
				"---- bad stdout ----\ntest quoted ... ok\n\nfailures:\n    bad\n\n" + result + failed,
			tests{"a::ok": "pass", "slow": "skip", "bad": "fail"}, true, false,
		},
		"children print in between": {
			unit + "running 2 tests\nno end of linetest a ... hello\nok\ntest b ... hello\nFAILED\nfailures:\n    b\n" + result + failed,
			tests{"a": "pass", "b": "fail"}, true, false,
		},
		"a test exits": {unit + "running 3 tests\ntest a ... ok\ntest b ... ", tests{"a": "pass", "b": "fail"}, true, true},
		"own harness":  {unit + "all wrong\n" + failed, tests{wholeProgram: "fail"}, true, false},
		"examples": {
			docs + "running 4 tests\ntest src/a.rs - a::P<T>::f (line 10) - compile ... ok\ntest src/a.rs - a::P<T>::f (line 2) ... ignored\n" +
				"test src/a.rs - a::P<T>::f (line 9) ... FAILED\ntest src/lib.rs - (line 1) ... ok\n" + result + failed,
			tests{"a::P::f (example 1)": "fail", "a::P::f (example 2)": "pass", "a::P::f (ignored example 1)": "skip", "(example 1)": "pass"}, true, false,
		},
	} {
		s := reportOf("/w", started+c.output).Suites["src/lib.rs"]
		if s == nil || !maps.Equal(s.Tests, c.want) || s.Failed != c.failed || s.Crashed != c.crashed {
			t.Errorf("%s: got %+v, want %v", name, s, c.want)
		}
	}
}

func TestACompileErrorStartsWithItsPlaceInTheCheckout(t *testing.T) {
	root := t.TempDir()
	testkit.Write(t, root, files{"rs/a/src/b.rs": ""})
	line := `{"reason":"compiler-message","target":{"src_path":"` + root + `/rs/a/src/lib.rs"},"message":{"level":"error",` +
		`"rendered":"error[E0425]: no x\n --> a/src/b.rs:3:4\n\n","spans":[{"file_name":"a/src/b.rs","line_start":3,"column_start":4,"is_primary":true}]}}` + "\n"
	s := reportOf(root, line+line).Suites["rs/a/src/lib.rs"]
	got := regexp.MustCompile(string(Ecosystem{}.Traits().CompileError)).FindAllString(s.BuildOutput, -1)
	if want := []string{"rs/a/src/b.rs:3:4: error[E0425]: no x\n --> a/src/b.rs:3:4"}; !s.Unbuilt || !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhatTheStandInAsksOfCargo(t *testing.T) {
	const json = "--message-format=json --color=never"
	for _, c := range []struct {
		args string
		only []string
		want string
	}{
		{"+stable -q --config a=b t --color always -p x -- --format terse --skip y", nil, "+stable --config a=b test " + json + " -p x --no-fail-fast -- --skip y"},
		{"test --no-fail-fast", []string{"a::b", "P::f (example 2)"}, "test " + json + " --no-fail-fast -- b f"},
		{"test", []string{"a::b", "(example 1)"}, "test " + json + " --no-fail-fast --"},
		{"build -v", nil, "build " + json},
		{"build --message-format=json", nil, ""},
		{"test -- --list", nil, ""},
		{"run -- test", nil, ""},
	} {
		got := ""
		if command := parseCommand(strings.Fields(c.args)); command.reports() {
			got = strings.Join(command.reporting(c.only), " ")
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.args, got, c.want)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, seed := range []string{"", "---- a stdout ----\nfailures:\n", "test a/b - c/d (line 1) ... ok\n", `{"reason":`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) {
		for name := range reportOf("/w", started+"   Doc-tests p\nrunning 1 test\n"+output).Suites["src/lib.rs"].Tests {
			if strings.Contains(name, "/") {
				t.Errorf("the name %q has a slash", name)
			}
		}
	})
}
