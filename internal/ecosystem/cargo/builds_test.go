package cargo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"example.com/mm/internal/testing/testkit"
)

func TestOldBuildsAndUnusedRecipesGo(t *testing.T) {
	const day = 24 * time.Hour
	dir := t.TempDir()
	testkit.Write(t, dir, testkit.Files{"current/week/a": "", "current/year/a": "", "recent/a/a": "", "unused/a/a": ""})
	for name, age := range map[string]time.Duration{"current": 7 * day, "current/week": 7 * day, "current/year": 365 * day, "recent": day, "unused": 3 * day} {
		testkit.Must(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Now().Add(-age)))
	}
	testkit.Must(t, trim(filepath.Join(dir, "current"), t.TempDir()))
	if kept, _ := fs.Glob(os.DirFS(dir), "*/*"); fmt.Sprint(kept) != "[current/week recent/a]" {
		t.Errorf("it keeps %s", kept)
	}
}

func TestOnlyTheLatestRecipesKeepTheirBuilds(t *testing.T) {
	dir := t.TempDir()
	for hours, name := range []string{"c", "a", "d", "b"} {
		testkit.Write(t, dir, testkit.Files{name + "/build": ""})
		testkit.Must(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Now().Add(-time.Duration(hours+1)*time.Hour)))
	}
	testkit.Must(t, trim(filepath.Join(dir, "new"), t.TempDir()))
	if kept, _ := fs.Glob(os.DirFS(dir), "*"); fmt.Sprint(kept) != "[a c new]" {
		t.Errorf("it keeps %s", kept)
	}
}

func TestACheckoutThatLeadsDependenciesToItsTestsHasNoRecipe(t *testing.T) {
	for _, c := range []struct {
		link, settings string
		want           error
	}{
		{"../LICENSE", "[alias]\nall = \"test --tests\"\n", nil},
		{"tests/one.txt", "", errNoRecipe},
		{"../examples", "", errNoRecipe},
		{"LICENSE", "[env]\nDATA = { value = \"tests/data\", relative = true }\n", errNoRecipe},
	} {
		dir := t.TempDir()
		testkit.Write(t, dir, testkit.Files{".cargo/config.toml": c.settings})
		testkit.Must(t, os.Symlink(c.link, filepath.Join(dir, "link")))
		if _, err := recipeFolder(dir, nil); !errors.Is(err, c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestTheRecipeHasTheFilesOfACrateAmongTheExamples(t *testing.T) {
	dir := t.TempDir()
	want := map[string]bool{
		"Cargo.toml": true, "data/a.proto": true, "src/lib.rs": false, "tests/data.json": false, "examples/data.json": false,
		"examples/app/Cargo.toml": true, "examples/app/Cargo.lock": true, "examples/app/.cargo/config.toml": true,
		"examples/app/src/main.rs": false, "examples/app/tests/data.json": false,
	}
	for name := range want {
		testkit.Write(t, dir, testkit.Files{name: "x"})
	}
	testkit.Must(t, strip(dir))
	for name, kept := range want {
		if text, _ := os.ReadFile(filepath.Join(dir, name)); (string(text) == "x") != kept {
			t.Errorf("%s holds %q", name, text)
		}
	}
}
