package venv

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/mm/internal/ecosystem/python/manifest"
	"example.com/mm/internal/testing/testkit"
)

func TestAShimRunsOnlyWhereItHasAChoiceToMake(t *testing.T) {
	root := t.TempDir()
	testkit.Write(t, root, files{"version": "3.11.7\n"})
	for _, dir := range []string{"shims", "other", "versions/3.11.7/bin", "versions/3.12.1/bin"} {
		testkit.Must(t, os.MkdirAll(filepath.Join(root, dir), 0o700))
		testkit.Must(t, os.WriteFile(filepath.Join(root, dir, "python3"), []byte("#!/bin/sh\necho '{\"Program\": \""+dir+"\"}'\n"), 0o700))
	}
	t.Setenv("PYENV_ROOT", root)
	t.Setenv("PYENV_DIR", "")
	e := &env{Project: manifest.Read(os.DirFS(root), ".")}
	for _, c := range []struct{ dir, version, want string }{
		{"shims", "", "versions/3.11.7/bin"}, {"shims", "3.12.1", "versions/3.12.1/bin"}, {"other", "", "other"},
		{"shims", "3.12", "shims"}, {"shims", "system", "shims"}, {"shims", "3.12.1:3.11.7", "shims"},
	} {
		t.Setenv("PYENV_VERSION", c.version)
		if got, _ := e.probe(t.Context(), filepath.Join(root, c.dir, "python3")); got.Program != c.want {
			t.Errorf("%+v: got %q", c, got.Program)
		}
	}
}
