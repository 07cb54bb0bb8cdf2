package npm

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/mm/internal/testing/testkit"
)

func TestTheWarmedCopyHasNoScripts(t *testing.T) {
	const scripted, bare = `{"name": "a", "scripts": {"prepare": "p"}}`, `{"name":"a"}`
	dir, outside := t.TempDir(), t.TempDir()
	testkit.Write(t, outside, files{"other.json": scripted})
	testkit.Write(t, dir, files{
		"package.json": scripted, "vendor/a/package.json": "\ufeff" + scripted, "broken/package.json": scripted + ",",
		"in/real.json": scripted, "out/i.js": "",
	})
	testkit.Must(t, os.Symlink("real.json", dir+"/in/package.json"))
	testkit.Must(t, os.Symlink(outside+"/other.json", dir+"/out/package.json"))
	_, err := readForWarming(dir)
	testkit.Must(t, err)
	for folder, want := range (files{".": bare, "vendor/a": bare, "in": bare, "broken": "", "out": ""}) {
		if got, _ := os.ReadFile(filepath.Join(dir, folder, manifestName)); string(got) != want {
			t.Errorf("%s has %q, want %q", folder, got, want)
		}
	}
}

func TestAConfinedNpmStartsNoProgram(t *testing.T) {
	testkit.Need(t, "npm")
	b := newBench(t, files{confineName: confine, manifestName: `{"scripts": {"prepare": "touch ran"}}`})
	const run = "npm run prepare --no-update-notifier"
	if out, ok := b.run(`! NODE_OPTIONS="--require ./confine.cjs" ` + run + " && [ ! -e ran ] && " + run + " && [ -e ran ]"); !ok {
		t.Errorf("the script must run only without the preload:\n%s", out)
	}
}

func TestWarmingReadsNothingOutsideTheCheckout(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	testkit.Write(t, outside, files{pnpmWorkspace: "packages: [a]"})
	testkit.Write(t, dir, files{manifestName: "{}", "a/package.json": "{}"})
	testkit.Must(t, os.Symlink(filepath.Join(outside, pnpmWorkspace), filepath.Join(dir, pnpmWorkspace)))
	read, err := readForWarming(dir)
	testkit.Must(t, err)
	if root := read.byDir["a"].root; root != "a" {
		t.Errorf("a is installed in %q, as a file outside the checkout says", root)
	}
}
