package gate

import (
	"testing"

	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/testing/testkit"
)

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
