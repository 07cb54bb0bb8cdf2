package outfit

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestSmallFilesThatARequestNamesAreShown(t *testing.T) {
	workspace := fstest.MapFS{
		"a.md": {Data: []byte("one\r\n")}, "dir/é.go": {Data: []byte("two")}, "other.md": {Data: []byte("three")},
		"long.txt": {Data: []byte(strings.Repeat("x", maxNamed))}, "image.png": {Data: []byte("\x00")},
	}
	got := namedFiles(workspace, "Compare `./a.md`, long.txt, image.png, dir/, ../other.md and missing.go with a.md and dir/é.go.")
	if want := "<file path=\"a.md\">\none\n</file>\n\n<file path=\"dir/é.go\">\ntwo\n</file>"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNamesAreFoundInAnyLetterCase(t *testing.T) {
	workspace := fstest.MapFS{"agents.md": {}, "QWEN.MD": {}, "QWEN.md": {}}
	for name, want := range map[string]string{"AGENTS.md": "agents.md", "QWEN.md": "QWEN.md", "CLAUDE.md": ""} {
		if got := FindName(workspace, name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
