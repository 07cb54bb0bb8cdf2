package python

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/testing/testkit"
)

// warmer notes the commands that it is given.
type warmer struct {
	ecosystem.Warmer
	checkout string
	ran      []string
}

func (w *warmer) Tree() *ecosystem.Tree {
	tree, _ := ecosystem.ListTree(ecosystem.Confined(w.checkout))
	return tree
}
func (*warmer) Dirs(string) []string { return []string{"."} }
func (*warmer) Do(func() error)      {}

func (w *warmer) Run(_ context.Context, dir string, _ io.Writer, args ...string) bool {
	w.ran = append(w.ran, dir+": "+strings.Join(args, " "))
	return true
}

func TestWarmingReadsNothingOutsideTheCheckout(t *testing.T) {
	w, outside := &warmer{checkout: t.TempDir()}, t.TempDir()
	testkit.Write(t, outside, files{"test_a.py": forPytest})
	testkit.Write(t, w.checkout, files{"in/pyproject.toml": "", "in/test_a.py": forPytest, "out/pyproject.toml": ""})
	testkit.Must(t, os.Symlink(outside+"/test_a.py", w.checkout+"/out/test_a.py"))
	toolchain{}.Warm(t.Context(), w)
	if want := []string{"in: rm -rf .poetry poetry.toml", "in: mm-venv --download pytest"}; !slices.Equal(w.ran, want) {
		t.Errorf("ran %q, want %q", w.ran, want)
	}
}
