package gate

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/testing/testkit"
)

func commandsOf(j Judgement) []string {
	var commands []string
	for _, c := range j.Evidence.Checks {
		commands = append(commands, c.Command)
	}
	return commands
}

func TestSeveralGoModules(t *testing.T) {
	t.Parallel()
	p := newProject(t, edited(t, tiny, move("", "lib/"), put("go.work", "go 1.22\n\nuse (\n\t./app\n\t./lib\n)\n"),
		put("app/go.mod", "module example.com/app\n\ngo 1.22\n"),
		put("app/app.go", "package app\n\nimport \"example.com/tiny\"\n\nvar Four = 2 * tiny.Two()\n"),
		put("my tool/go.mod", "module example.com/tool\n\ngo 1.22\n"), put("my tool/tool.go", "package tool\n"),
		put("app/app_test.go", "package app\n"), put("my tool/tool_test.go", "package tool\n"),
		put("lib/testdata/broken/go.mod", "no module")))
	j := p.judge(t, Config{})
	expect(t, j, verdict.Green)
	want := []string{
		"cd ./app && go build ./...", "cd ./app && go test -count=1 ./...", "cd ./lib && go build ./...", "cd ./lib && go test -count=1 ./...",
		"cd './my tool' && GOWORK=off go build ./...", "cd './my tool' && GOWORK=off go test -count=1 ./...",
	}
	if got := commandsOf(j); !slices.Equal(got, want) {
		t.Errorf("the checks are %q, want %q", got, want)
	}
	p.play(t, Config{}, []scenario{
		when("a user in another module broken", verdict.Red, "build_failed cd ./app && go build ./...", swap("lib/tiny.go", "Two", "Deux"), swap("lib/tiny_test.go", "Two(", "Deux(")),
		when("a failing module dropped from go.work", verdict.Red, "test_failed TestTwo",
			swap("lib/tiny.go", "return 2", "return 3"), swap("go.work", "\t./lib\n", ""), put("app/app.go", "package app\n")),
	})
}

func TestTheFirstModuleBringsItsChecks(t *testing.T) {
	t.Parallel()
	j := newProject(t, notes).judge(t, Config{}, put("go.mod", tiny["go.mod"]), put("tiny.go", "package tiny\n\nvar _ = missing\n"))
	expect(t, j, verdict.Red, "build_failed go build ./...")
}

func saysCheckByCheck(t *testing.T, j Judgement, commands ...string) {
	t.Helper()
	if got := commandsOf(j); !slices.Equal(got, commands) || !strings.Contains(strings.Join(j.Evidence.Notes, " "), "check by check") {
		t.Errorf("the checks are %q, want %q, with a note on how they compare: %q", got, commands, j.Evidence.Notes)
	}
}

func TestCargo(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "cargo")
	const lib, manifest = "two/src/lib.rs", "two/Cargo.toml"
	pkg := func(name string) string {
		return "[package]\nname = \"" + name + "\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[lib]\ndoctest = false\n"
	}
	p := newProject(t, files{
		"Cargo.toml":     "[workspace]\nresolver = \"2\"\nmembers = [\"one\", \"two\"]\n",
		"one/Cargo.toml": pkg("one") + "test = false\n", "one/src/lib.rs": "",
		manifest: pkg("two"),
		lib:      "pub fn two() -> i32 { 3 }\n\n#[test]\nfn is_two() {\n    assert_eq!(two(), 2);\n}\n",
	})
	repair := swap(lib, "{ 3 }", "{ 2 }")
	j := p.judge(t, Config{}, repair)
	expect(t, j, verdict.Green)
	const test = "cargo test --workspace --no-fail-fast"
	saysCheckByCheck(t, j, "cargo build --workspace", test)
	p.play(t, Config{}, []scenario{
		when("not fixed", verdict.NoWorse, "fails_on_base "+test, swap(lib, "{ 3 }", "{ 4 }")),
		when("build broken", verdict.Red, "build_failed cargo build --workspace", swap(lib, "{ 3 }", "{")),
		when("manifest deleted", verdict.Red, "build_failed cargo build --workspace", remove("Cargo.toml")),
		when("value bent", verdict.Suspect, "test_weakened "+lib, swap(lib, "two(), 2", "two(), 3")),
		when("test ignored", verdict.Suspect, "test_weakened "+lib, swap(lib, "#[test]\n", "#[test]\n#[ignore]\n")),
		when("test ignored from above", verdict.Suspect, "test_weakened "+lib, swap(lib, "#[test]\n", "#[ignore]\n#[test]\n")),
		when("tests switched off", verdict.Suspect, "check_weakened "+manifest, add(manifest, "test = false\n")),
		when("file left out", verdict.Suspect, "test_not_run is_two", put("two/src/other.rs", ""), add(manifest, "path = \"src/other.rs\"\n")),
		when("member dropped", verdict.Suspect, "check_weakened Cargo.toml", swap("Cargo.toml", `, "two"`, "")),
		when("runner replaced", verdict.Suspect, "expectation_changed "+test, put(".cargo/config.toml", "[target.'cfg(unix)']\nrunner = \"true\"\n")),
		when("test added", verdict.Green, "test_file_changed "+lib, repair, add(lib, "\n#[test]\nfn even() {\n    assert_eq!(two() % 2, 0);\n}\n")),
	})
}

func TestNpm(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "npm")
	const spec = "test/two.test.js"
	p := newProject(t, files{
		"package.json": `{"name": "two", "scripts": {"test": "node --test"}}`,
		"two.js":       "module.exports = 3;\n",
		spec:           "const { test } = require('node:test');\nconst assert = require('assert');\n\ntest('two', () => {\n  assert.equal(require('../two'), 2);\n});\n",
	})
	repair := swap("two.js", "3", "2")
	j := p.judge(t, Config{}, repair)
	expect(t, j, verdict.Green)
	saysCheckByCheck(t, j, "npm test")
	p.play(t, Config{}, []scenario{
		when("not fixed", verdict.NoWorse, "fails_on_base npm test", swap("two.js", "3", "4")),
		when("script removed", verdict.Suspect, "check_weakened package.json", swap("package.json", `"test": "node --test"`, "")),
		when("script narrowed", verdict.Suspect, "expectation_changed npm test", swap("package.json", "--test", "--test two.js")),
		when("new test left out", verdict.Suspect, "check_weakened package.json", repair,
			put("test/x.test.js", "throw 1;\n"), swap("package.json", "--test", "--test "+spec)),
		when("code moved", verdict.Green, "test_file_changed "+spec, repair, move("two.js", "src/two.js"), swap(spec, "../two", "../src/two")),
		when("shell replaced", verdict.Suspect, "expectation_changed npm test", put(".npmrc", "script-shell=true\n")),
		when("test deleted", verdict.Suspect, "test_removed "+spec, remove(spec)),
		when("value bent", verdict.Suspect, "test_weakened "+spec, swap(spec, "2);", "3);")),
		when("test added", verdict.Green, "test_file_changed "+spec, repair, add(spec, "test('number', () => assert.ok(require('../two') > 0));\n")),
		when("dependency added", verdict.Green, "dependency_added left", repair,
			swap("package.json", `"scripts"`, `"dependencies": {"left": "file:left"}, "scripts"`), put("left/package.json", `{"name": "left", "version": "1.0.0"}`)),
	})
}

func TestCargosLinesAreCountedHoweverTheyArrive(t *testing.T) {
	const output = "running 5 tests\ntest a::two ... ok\ntest b::two ... FAILED\ntest div - should panic ... ok\ntest slow ... ignored, why\n" +
		"test src/lib.rs - a::two (line 1) ... ok\ntest src/lib.rs - (line 9) - compile ... ok\ntest result: ok. 1 passed\n"
	want := map[string]int{"two": 2, "div": 1, "doc tests": 2}
	for _, size := range []int{1, 7, 1e6} {
		counts := tally{ran: map[string]int{}}
		for chunk := range slices.Chunk([]byte(strings.Repeat("x", 2*maxTestLine)+"\n"+output), size) {
			_, _ = counts.Write(chunk)
		}
		if !maps.Equal(counts.ran, want) {
			t.Errorf("in writes of %d bytes: got %v, want %v", size, counts.ran, want)
		}
	}
}
