package cargo

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/testing/testkit"
)

var (
	_ ecosystem.Aiming     = (*crates)(nil)
	_ ecosystem.Inspecting = (*crates)(nil)
	_ ecosystem.Pinned     = (*crates)(nil)
)

type files = testkit.Files

const (
	pkg    = "[package]\nname = \"p\"\nedition = \"2021\"\n"
	tested = "#[test]\nfn t() {}\n"
)

func read(t *testing.T, contents files) *crates {
	t.Helper()
	disk := fstest.MapFS{}
	for name, text := range contents {
		disk[name] = &fstest.MapFile{Data: []byte(text)}
	}
	tree, err := ecosystem.ListTree(disk)
	testkit.Must(t, err)
	return Ecosystem{}.Read(tree).(*crates)
}

func TestWhichWorkspacesAreCheckedByDefault(t *testing.T) {
	base := files{
		"rs/Cargo.toml":          "[workspace]\nmembers = [\"crates/*\"]\nexclude = [\"apart\"]\n",
		"rs/crates/a/Cargo.toml": pkg + "[dependencies]\nb = { path = \"../../b\" }\n",
		"rs/b/Cargo.toml":        pkg, "rs/b/src/lib.rs": tested,
		"rs/apart/Cargo.toml": pkg, "rs/apart/src/lib.rs": "/// ```\n/// f();\n/// ```\n",
		"rs/stray/Cargo.toml": pkg, "rs/stray/src/lib.rs": tested,
		"untested/Cargo.toml": pkg, "untested/src/lib.rs": "",
		"examples/a/Cargo.toml": pkg, "examples/a/src/lib.rs": tested,
		"tool/Cargo.toml": pkg, "tool/src/lib.rs": tested,
	}
	for name, c := range map[string]struct{ removed, want string }{
		"as it is":             {"", "rs rs/apart tool"},
		"a manifest is gone":   {"tool/Cargo.toml", "rs rs/apart tool"},
		"its tests are gone":   {"tool/src/lib.rs", "rs rs/apart tool"},
		"a whole crate is too": {"tool/Cargo.toml tool/src/lib.rs", "rs rs/apart"},
	} {
		result := maps.Clone(base)
		for file := range strings.FieldsSeq(c.removed) {
			delete(result, file)
		}
		var dirs []string
		for _, check := range read(t, result).Checks(read(t, base)) {
			dirs = append(dirs, check.Project)
		}
		if got := strings.Join(slices.Compact(dirs), " "); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestWhenEachFileIsCompiled(t *testing.T) {
	want := map[reach]string{
		always:    "build.rs cli.rs src/a.rs src/a/b/mod.rs src/bin/x/main.rs src/in/c.rs src/lib.rs src/odd.rs",
		inTests:   "src/included.rs src/tests.rs tests/common/mod.rs tests/it.rs tests/ui/bad.rs",
		sometimes: "benches/b.rs examples/gated.rs src/inner.rs src/sys.rs src/unix.rs src/win.rs src/win/more.rs",
		never:     "src/b.rs src/commented.rs src/lost.rs tests/other/lost.rs",
	}
	tree := files{"Cargo.toml": pkg + "[[bin]]\nname = \"cli\"\npath = \"./cli.rs\"\n[[example]]\nname = \"gated\"\nrequired-features = [\"f\"]\n"}
	for _, names := range want {
		for name := range strings.FieldsSeq(names) {
			tree[name] = ""
		}
	}
	maps.Copy(tree, files{
		"src/lib.rs": "#![cfg_attr(docsrs, feature(doc_cfg))]\npub(crate) mod a;\nmod r#in { mod c; }\n#[path = \"odd.rs\"] mod even;\n// mod commented;\n" +
			"#[cfg(test)] mod tests;\n#[cfg(windows)] mod win;\nmod inner;\ncfg_if! { if #[cfg(unix)] { mod unix; } }\n" +
			"#[cfg_attr(unix, path = \"sys.rs\")] mod os;\ninclude!(\"included.rs\");\n",
		"src/a.rs": "mod b;", "src/win.rs": "mod more;", "src/inner.rs": "#![cfg(unix)]",
		"tests/it.rs": "mod common;\nfn t() { compile_fail(\"tests/ui/*.rs\"); }",
	})
	crates := read(t, tree)
	got := crates.byReach(crates.workspaces["."], crates.Files)
	for r, names := range want {
		if strings.Join(got[r], " ") != names {
			t.Errorf("reach %d: got %v, want %s", r, got[r], names)
		}
	}
}

func TestWhatAChangeCallsFor(t *testing.T) {
	const build, ci = "cargo build --workspace [src/lib.rs]", ".github/workflows/ci.yml"
	for name, c := range map[string]struct {
		more    files
		changed string
		want    []string
	}{
		"prose": {files{"README.md": ""}, "README.md", nil},
		"code":  {nil, "src/lib.rs", []string{build}},
		"features": {files{"Cargo.toml": pkg + "[features]\ndefault = [\"std\"]\nstd = []\nmore = []\n"}, "src/lib.rs", []string{
			build, "cargo check --workspace --all-targets --all-features --keep-going []", "cargo check --workspace --no-default-features --keep-going []",
		}},
		"an example": {files{"examples/a/Cargo.toml": pkg, "examples/a/src/main.rs": "", ci: "cargo clippy"}, "examples/a/src/main.rs", []string{
			"cd ./examples/a && cargo build --workspace [examples/a/src/main.rs]",
		}},
		"its users": {files{
			"b/Cargo.toml": pkg + "[dependencies]\np = { path = \"..\" }\n", "c/Cargo.toml": pkg + "[dependencies]\np = \"1\"\n",
			"a/Cargo.toml": "[workspace.dependencies]\nb = { path = \"../b\" }\n",
		}, "src/lib.rs", []string{build, "cd ./b && cargo build --workspace []", "cd ./a && cargo build --workspace []"}},
		"linters in CI": {files{ci: "- run: cargo clippy --all-targets -- -D warnings\n- run: cargo fmt --all -- --check\n"}, "src/lib.rs", []string{
			build, "cargo clippy --workspace --all-targets []", "cargo fmt --all --check []",
		}},
		"a nightly rustfmt": {files{"rustfmt.toml": "", ci: "- run: cargo +nightly fmt --check\n# cargo clippy\n"}, "src/lib.rs", []string{build}},
	} {
		tree := files{"Cargo.toml": pkg, "src/lib.rs": tested}
		maps.Copy(tree, c.more)
		var got []string
		for _, a := range read(t, tree).Aim(nil, ecosystem.Change{Files: []string{c.changed}}) {
			got = append(got, fmt.Sprint(a.Command, " ", a.Files))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAManifestThatRunsFewerTests(t *testing.T) {
	const members = "[workspace]\nmembers = [\"a\", \"b\"]\n"
	for now, want := range map[string]int{
		"[workspace]\nmembers = [\"*\"]\n":                    0,
		members + "exclude = [\"fuzz\"]\n":                    0,
		"[workspace]\nmembers = [\"a\"]\n":                    1,
		"[workspace]\nmembers = [\"*\"]\nexclude = [\"b\"]\n": 1,
		members + pkg + "autotests = false\n":                 1,
	} {
		with := func(root string) *crates {
			return read(t, files{"Cargo.toml": root, "a/Cargo.toml": pkg, "b/Cargo.toml": pkg})
		}
		if got := with(members).Weakened(with(now), []string{"Cargo.toml"}); len(got) != want {
			t.Errorf("%s: got %v", now, got)
		}
	}
}

func FuzzModules(f *testing.F) {
	for _, seed := range []string{"mod a;", "mod a {", "x! mod a;", "#[path = \"lib.rs\"] mod a;", "#![cfg(", "m!{mod a;", "#[a] mod"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		aimed := read(t, files{"Cargo.toml": pkg, "src/lib.rs": source}).Aim(nil, ecosystem.Change{Files: []string{"src/lib.rs"}})
		if !slices.ContainsFunc(aimed, func(a ecosystem.Aimed) bool { return len(a.Files) == 1 }) {
			t.Errorf("no check has the root of %q", source)
		}
	})
}
