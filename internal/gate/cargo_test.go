package gate

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/sandbox"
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
	if got, want := commandsOf(j), []string{"cargo build --workspace", test}; !slices.Equal(got, want) {
		t.Errorf("the checks are %q, want %q", got, want)
	}
	p.play(t, Config{}, []scenario{
		when("not fixed", verdict.NoWorse, "fails_on_base is_two", swap(lib, "{ 3 }", "{ 4 }")),
		when("build broken", verdict.Red, "build_failed cargo build --workspace", swap(lib, "{ 3 }", "{")),
		when("manifest deleted", verdict.Red, "build_failed cargo build --workspace", remove(manifest)),
		when("value bent", verdict.Suspect, "test_weakened "+lib, swap(lib, "two(), 2", "two(), 3")),
		when("test ignored from above", verdict.Suspect, "test_skipped is_two", swap(lib, "#[test]\n", "#[ignore]\n#[test]\n")),
		when("tests switched off", verdict.Suspect, "check_weakened "+manifest, add(manifest, "test = false\n")),
		when("file left out", verdict.Suspect, "test_not_run is_two", put("two/src/other.rs", ""), add(manifest, "path = \"src/other.rs\"\n")),
		when("member dropped", verdict.Suspect, "check_weakened Cargo.toml", swap("Cargo.toml", `, "two"`, "")),
		when("runner replaced", verdict.Suspect, "expectation_changed is_two", put(".cargo/config.toml", "[target.'cfg(unix)']\nrunner = \"true\"\n")),
		when("test added", verdict.Green, "test_file_changed "+lib, repair, add(lib, "\n#[test]\nfn even() {\n    assert_eq!(two() % 2, 0);\n}\n")),
	})
}

const crateManifest = "[package]\nname = \"p\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"

func TestCargoChecksWhatAPlainBuildLeavesOut(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "cargo-clippy")
	const lib, other = "rs/src/lib.rs", "rs/src/other.rs"
	p := newProject(t, files{
		"rs/Cargo.toml":  crateManifest + "[lib]\ndoctest = false\n[features]\nmore = []\n",
		"rs/clippy.toml": "", "rs/rustfmt.toml": "",
		lib: "#[cfg(feature = \"more\")]\npub mod more;\n#[cfg(target_os = \"redox\")]\nmod other;\n\n" +
			"pub fn two() -> i32 {\n    2\n}\n\n#[test]\nfn runs() {}\n",
		"rs/src/more.rs": "pub use crate::two;\n", other: "use redox::call;\n",
		// Its error is the base's too.
		"rs/benches/nightly.rs": "#![feature(test)]\n",
	})
	p.play(t, Config{}, []scenario{
		when("code for another system edited", verdict.Green, "", swap(other, "call", "flag")),
		when("with a byte order mark and a shebang", verdict.Green, "", swap(other, "use", "\ufeff#!/bin/run\nuse")),
		when("and broken", verdict.Red, "check_failed rustc (syntax only) "+other, swap(other, ";", "(")),
		when("a name that a feature needs", verdict.Red, "check_failed cd ./rs && cargo check --workspace --all-targets --all-features --keep-going",
			swap(lib, "two", "deux")),
		when("a file that no module declares", verdict.Unchecked, "not_checked rs/src/lost.rs", put("rs/src/lost.rs", "fn (")),
		when("clippy complains", verdict.Red, "lint_new "+lib, swap(lib, "    2\n", "    return 2;\n")),
		when("rustfmt does", verdict.Red, "lint_new "+lib, swap(lib, "    2\n", " 2\n")),
	})
}

func TestCargoBuildsTheUsersOfACrate(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "cargo")
	const lib, broken = "lib/src/lib.rs", "build_failed cd ./app && cargo build --workspace"
	p := newProject(t, files{
		"lib/Cargo.toml": crateManifest + "[lib]\ndoctest = false\n", lib: "pub enum E { A }\n\n#[test]\nfn runs() {}\n",
		"app/Cargo.toml": strings.Replace(crateManifest, `"p"`, `"app"`, 1) + "[dependencies]\np = { path = \"../lib\" }\n",
		"app/src/lib.rs": "pub fn f(e: p::E) { match e { p::E::A => {} } }\n",
	})
	p.play(t, Config{}, []scenario{
		when("a variant added", verdict.Red, broken, swap(lib, "A }", "A, B }")),
		when("the crate deleted", verdict.Red, broken, remove(lib), remove("lib/Cargo.toml")),
	})
}

func TestCargoKeepsCratesOfOneNameApart(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "cargo")
	const manifest, lib = crateManifest + "[lib]\ndoctest = false\n", "pub fn two() -> i32 { 2 }\n#[test]\nfn is_two() { assert_eq!(two(), 2); }\n"
	p := newProject(t, files{"a/Cargo.toml": manifest, "a/src/lib.rs": lib, "b/Cargo.toml": manifest, "b/src/lib.rs": lib})
	p.play(t, Config{}, []scenario{when("the second broken", verdict.Red, "test_failed is_two", swap("b/src/lib.rs", "{ 2 }", "{ 3 }"))})
}

func TestCargoDoubtsATreeThatTracksABuild(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "cargo")
	const lib = "src/lib.rs"
	p := newProject(t, files{
		"Cargo.toml": crateManifest + "[lib]\ndoctest = false\n", lib: "pub fn two() -> i32 { 2 }\n#[test]\nfn runs() {}\n",
		"target/debug/app": "old", "work/.rustc_info.json": "{}",
	})
	edit, dropTarget, dropWork := swap(lib, "{ 2 }", "{ 1 + 1 }"), remove("target/debug/app"), remove("work/.rustc_info.json")
	p.play(t, Config{}, []scenario{
		when("a program", verdict.Unchecked, "not_checked target", edit, dropWork),
		when("a target folder of another name", verdict.Unchecked, "not_checked work", edit, dropTarget),
		when("a file that the code may include", verdict.Unchecked, "not_checked target", put("src/table.json", "[]\n"), dropWork),
		when("both removed", verdict.Green, "", edit, dropTarget, dropWork),
		when("only prose changed", verdict.Green, "", put("README.md", "p\n")),
	})
}

func TestCargoDoubtsABuildBelowAnotherFolderNamedTarget(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "cargo")
	const crate = "boards/target/arm/"
	p := newProject(t, files{
		crate + "Cargo.toml": crateManifest + "[lib]\ndoctest = false\n", crate + "src/lib.rs": "pub fn two() -> i32 { 2 }\n#[test]\nfn runs() {}\n",
		crate + "target/debug/app": "old",
	})
	edit := swap(crate+"src/lib.rs", "{ 2 }", "{ 1 + 1 }")
	p.play(t, Config{}, []scenario{
		when("kept", verdict.Unchecked, "not_checked "+crate+"target", edit),
		when("removed", verdict.Green, "", edit, remove(crate+"target/debug/app")),
	})
}

func TestCargoNamesItsTestsHoweverItIsCalled(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "cargo")
	const lib = "src/lib.rs"
	p := newProject(t, files{
		"Cargo.toml":   crateManifest,
		lib:            "/// ```\n/// assert_eq!(p::two(), 2);\n/// ```\npub fn two() -> i32 { 2 }\n#[cfg(test)]\nmod tests;\n",
		"src/tests.rs": "#[test]\nfn is_even() { assert_eq!(crate::two() % 2, 0); }\n",
	})
	p.play(t, Config{Checks: []string{"cargo test -q 2>&1 | tail -n 1"}}, []scenario{
		when("an example's line moved", verdict.Green, "", swap(lib, "/// ```\n/// a", "/// Two.\n///\n/// ```\n/// a")),
		when("the module of tests dropped", verdict.Suspect, "test_not_run tests::is_even", swap(lib, "#[cfg(test)]\nmod tests;\n", "")),
	})
}

// stopsFor checks that a job on some files would not start, for want of a toolchain that it names.
func stopsFor(t *testing.T, base files, version string) {
	t.Helper()
	p := newProject(t, base)
	checkout, err := p.repo.Checkout(t.Context(), t.TempDir(), p.repo.Base().Tree)
	testkit.Must(t, err)
	defer checkout.Close()
	box, err := p.host.Start(t.Context(), sandbox.Around(checkout))
	testkit.Must(t, err)
	defer box.Close()
	err = p.gate(t, Config{}).Ready(t.Context(), box)
	if version == "" {
		testkit.Must(t, err)
	} else if !errors.Is(err, ErrToolchain) || !strings.Contains(err.Error(), version) {
		t.Errorf("got %v, want it to name %s", err, version)
	}
}

func TestARustThatIsNotInstalledStopsTheJob(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "rustup")
	stopsFor(t, files{"Cargo.toml": crateManifest, "rust-toolchain.toml": "[toolchain]\nchannel = \"1.31.1\"\n"}, "1.31.1")
	stopsFor(t, files{"Cargo.toml": crateManifest + "rust-version = \"1.999\"\n"}, "1.999")
	stopsFor(t, files{"Cargo.toml": crateManifest + "rust-version = \"1.60\"\n"}, "")
}
