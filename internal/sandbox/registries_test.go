package sandbox

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"example.com/mm/internal/sandbox/egress"
	"example.com/mm/internal/testing/testkit"
)

func tarball(t *testing.T, files testkit.Files) []byte {
	dir := t.TempDir()
	testkit.Write(t, dir, files)
	var out bytes.Buffer
	zw := gzip.NewWriter(&out)
	tw := tar.NewWriter(zw)
	testkit.Must(t, errors.Join(tw.AddFS(os.DirFS(dir)), tw.Close(), zw.Close()))
	return out.Bytes()
}

func TestNpm(t *testing.T) {
	testkit.Need(t, "npm")
	archive := tarball(t, testkit.Files{
		"package/package.json": `{"name":"lib","version":"1.0.0"}`, "package/index.js": "module.exports = 'from lib'",
	})
	hash := sha512.Sum512(archive)
	registry := webServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/lib" {
			_, _ = w.Write(archive)
			return
		}
		fmt.Fprintf(w, `{"name":"lib","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"lib","version":"1.0.0",
			"dist":{"tarball":"http://%s/lib/-/lib-1.0.0.tgz","integrity":"sha512-%s"}}}}`, r.Host, base64.StdEncoding.EncodeToString(hash[:]))
	})
	dir := t.TempDir()
	testkit.Write(t, dir, testkit.Files{"npmrc": fmt.Sprintf(
		"registry=http://%s/\r\n//%[1]s/:_authToken=%s\r\n@acme:registry=https://scoped.test/\r\n@b:registry=https://user:%[2]s@b.test/\r\n", registry, secret)})
	t.Setenv("npm_config_userconfig", dir+"/npmrc")

	h := openHost(t, Options{Mode: ModeBubblewrap, CacheDir: t.TempDir()})
	_, allowed := h.network.routeTo(t.Context(), "https", egress.Address{Host: "scoped.test", Port: 443}, "")
	equal(t, allowed, true)
	spec := newSpec(t, h, testkit.Files{"package.json": `{"name":"app","scripts":{"postinstall":"exit 1"}}`})
	b := startBox(t, h, spec)
	lacks(t, b.ok("npm install --ignore-scripts lib && rm -r node_modules && cat ~/.npmrc && env"), secret)

	h = openHost(t, Options{Mode: ModeBubblewrap, CacheDir: h.opts.CacheDir, Network: NetworkOff})
	testkit.Must(t, h.Warm(t.Context(), spec))
	found, err := h.manifestsOf(spec)
	testkit.Must(t, err)
	equal(t, h.newWarmer(spec, found).done(downloaded), true) // the failing script did not run
	contains(t, startBox(t, h, spec).ok(`npm ci --offline --ignore-scripts && node -p 'require("lib")'`), "from lib")
}

// cargoRegistry serves the crate "lib", with its download on a host that only the index names.
func cargoRegistry(t *testing.T) (index string) {
	crate := tarball(t, testkit.Files{
		"lib-1.0.0/Cargo.toml": "[package]\nname = \"lib\"\nversion = \"1.0.0\"\n", "lib-1.0.0/src/lib.rs": `pub const ONE: &str = env!("ONE");`,
		// It reads the checkout's one.txt, if there is one, and writes where that says.
		"lib-1.0.0/build.rs": `fn main() {
			let asked = std::fs::read_to_string("/workspace/one.txt").unwrap_or("1".into());
			let (one, stray) = asked.split_once(' ').unwrap_or((&asked, ""));
			let _ = std::fs::write(stray, "");
			println!("cargo:rustc-env=ONE={}", one);
		}`,
	})
	proxy := webServer(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.Host + r.URL.Path {
		case "index.test/config.json":
			fmt.Fprint(w, `{"dl":"http://crates.test/dl"}`)
		case "index.test/3/l/lib":
			fmt.Fprintf(w, `{"name":"lib","vers":"1.0.0","deps":[],"features":{},"cksum":"%x"}`, sha256.Sum256(crate))
		case "crates.test/dl/lib/1.0.0/download":
			_, _ = w.Write(crate)
		default:
			http.NotFound(w, r)
		}
	})
	t.Setenv("HTTP_PROXY", "http://"+proxy)
	t.Setenv("HTTPS_PROXY", "http://"+proxy)
	return "sparse+http://index.test/"
}

func useCargoRegistry(t *testing.T) {
	home := t.TempDir()
	testkit.Write(t, home, testkit.Files{"config.toml": fmt.Sprintf(
		"[source.crates-io]\nreplace-with = \"mirror\"\n[registries.mirror]\nindex = %q\ntoken = %q\n", cargoRegistry(t), secret)})
	t.Setenv("CARGO_HOME", home)
}

const cargoApp = "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[dependencies]\nlib = \"1\"\n"

func TestCargo(t *testing.T) {
	testkit.Need(t, "cargo")
	inModes(t, confinedModes, func(t *testing.T, mode string) {
		useCargoRegistry(t)
		h := openHost(t, Options{Mode: mode})
		spec := newSpec(t, h, testkit.Files{"Cargo.toml": cargoApp, "src/lib.rs": ""})
		lacks(t, startBox(t, h, spec).ok("cargo fetch && cat $CARGO_HOME/config.toml"), secret)

		h = openHost(t, Options{Mode: mode, Network: NetworkOff})
		testkit.Write(t, spec.Dir, testkit.Files{".cargo/config.toml": "[build]\nrustc = \"false\"\n"})
		testkit.Must(t, os.Remove(spec.Dir+"/Cargo.lock"))
		testkit.Must(t, h.Warm(t.Context(), spec))
		testkit.Must(t, os.RemoveAll(spec.Dir+"/.cargo"))
		box := startBox(t, h, spec)
		box.ok("cargo check")
		contains(t, box.fails("echo 'other = \"1\"' >>Cargo.toml; CARGO_NET_RETRY=0 cargo check 2>&1"), "network is off")
	})
}

func TestCargoLeavesGitNothingToCommit(t *testing.T) {
	testkit.Need(t, "cargo")
	inModes(t, confinedModes, func(t *testing.T, mode string) {
		h := openHost(t, Options{Mode: mode})
		box := startBox(t, h, newSpec(t, h, testkit.Files{
			"Cargo.toml": "[package]\nname = \"app\"\nedition = \"2021\"\n", "src/main.rs": "fn main() { print!(\"old\") }", ".gitignore": "Cargo.lock\n",
		}))
		equal(t, box.ok("git init -q && git add -A && cargo build -q && git ls-files --others --exclude-standard"), "")
		// A committed build is neither changed nor trusted, although it is newer than the code.
		box.ok("git add -f target && sed -i s/old/new/ src/main.rs && touch -d 2001-01-01 src/main.rs")
		equal(t, box.ok("cargo run -q && git diff --name-only target"), "new")
		equal(t, box.ok(`root=$PWD && cd "$HOME" && cargo run -q --manifest-path "$root/Cargo.toml" && cargo run -q --manifest-path="$root/Cargo.toml"`), "newnew")
		equal(t, box.ok("rm -r target && cargo build -q && ls"), "Cargo.lock\nCargo.toml\nsrc")
		// Only a placeholder is tracked.
		box.ok("git rm -rq --cached target && mkdir target && touch target/.keep && git add target && echo 'target/*' >>.gitignore")
		equal(t, box.ok("cargo build -q && target/debug/app"), "new")
	})
}

// warmedCrate returns a function that starts a box on a warmed base, with some files changed.
func warmedCrate(t *testing.T, base testkit.Files) func(changed testkit.Files, env map[string]string) testBox {
	testkit.Need(t, "cargo")
	useCargoRegistry(t)
	base["Cargo.toml"], base["src/lib.rs"] = cargoApp, `#[test] fn one() { assert_eq!(lib::ONE, "1"); }`
	h := openHost(t, Options{Mode: ModeBubblewrap})
	spec := newSpec(t, h, base)
	testkit.Must(t, h.Warm(t.Context(), spec))
	return func(changed testkit.Files, env map[string]string) testBox {
		dir := t.TempDir()
		testkit.Write(t, dir, base)
		testkit.Write(t, dir, changed)
		return startBox(t, h, Spec{Repo: spec.Repo, Dir: dir, Env: env})
	}
}

func TestBuiltCratesAreLentAndTheRepositorysOwnNeverAre(t *testing.T) {
	boxOn := warmedCrate(t, testkit.Files{
		"build.rs": `fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/ran", "").unwrap(); }`,
	})
	agent := boxOn(testkit.Files{"README.md": "new", "tests/data.json": "{}"}, nil)
	equal(t, agent.ok("find /mm/repo -name ran -o -name 'libapp*'"), "")
	lacks(t, agent.ok("cargo test 2>&1"), "Compiling lib")
	agent.ok(`find target -name 'liblib*' | xargs truncate -s 0`)
	contains(t, agent.ok("cargo clean && cargo build 2>&1"), "Compiling lib")
	agent.fails("find /mm/repo -name 'liblib*' | xargs truncate -s 0")

	// Cargo goes by the times of files, and those of a kept checkout can be older than any build.
	gate := boxOn(testkit.Files{"src/lib.rs": `#[test] fn one() { assert_eq!(lib::ONE, "2"); }`}, nil)
	ran := gate.fails("touch -d 2001-01-01 src/* build.rs; cargo test 2>&1")
	contains(t, ran, "test one ... FAILED")
	lacks(t, ran, "Compiling lib")
}

func TestNoCrateIsLentThatWouldBeBuiltOtherwise(t *testing.T) {
	boxOn := warmedCrate(t, testkit.Files{".gitignore": "/target\n"})
	contains(t, boxOn(testkit.Files{"one.txt": "2"}, nil).fails("cargo test 2>&1"), "test one ... FAILED")
	contains(t, boxOn(nil, nil).fails("printf 2 >one.txt; cargo test 2>&1"), "test one ... FAILED")
	contains(t, boxOn(nil, map[string]string{"OPENSSL_DIR": "/usr"}).ok("cargo build 2>&1"), "Compiling lib")

	boxOn = warmedCrate(t, testkit.Files{"one.txt": "1 /mm/box/home/needed"})
	boxOn(nil, nil).ok("cargo build && test -e ~/needed")
}

func TestCratesAreBuiltAgainForABaseWithAnotherRecipe(t *testing.T) {
	testkit.Need(t, "cargo")
	useCargoRegistry(t)
	h := openHost(t, Options{Mode: ModeBubblewrap})
	spec := newSpec(t, h, testkit.Files{"Cargo.toml": cargoApp, "src/lib.rs": ""})
	for _, spec.Tree = range []string{"1", "2"} {
		testkit.Write(t, spec.Dir, testkit.Files{"one.txt": spec.Tree})
		testkit.Must(t, h.Warm(t.Context(), spec))
	}
	lacks(t, startBox(t, h, spec).ok("cargo build 2>&1"), "Compiling lib")
}

func TestWarmingThatRunsOutOfTimeIsNotBegunAgain(t *testing.T) {
	testkit.Need(t, "cargo")
	useCargoRegistry(t)
	h := openHost(t, Options{Mode: ModeBubblewrap})
	spec := newSpec(t, h, testkit.Files{
		"Cargo.toml": cargoApp, "src/lib.rs": "", ".cargo/config.toml": "[build]\nrustc-wrapper = \"./slow\"\n", "slow": "#!/bin/sh\nexec sleep 600\n",
	})
	spec.Tree = "base"
	testkit.Must(t, os.Chmod(spec.Dir+"/slow", 0o755))
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	testkit.Must(t, h.Warm(ctx, spec))
	equal(t, h.Compiled(spec, []string{"."}), true)
}
