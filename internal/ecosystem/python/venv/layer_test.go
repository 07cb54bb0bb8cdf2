package venv

import (
	"slices"
	"testing"

	"example.com/mm/internal/ecosystem/python/manifest"
)

func TestOnlyNamesGoIntoALayer(t *testing.T) {
	for line, want := range map[string]bool{
		"six": true, "a[b] >=1, <2 ; os_name == 'a/b'": true, "six==1 --hash=sha256:00": true,
		"a @ git+https://example.com/a": false, "./a": false, "a/b": false, "a-1.0.tar.gz": false, "-e .": false, "a --config-settings=b=c": false,
		`a (>=1!2.0+b,!=3.*) ; (python_version < "3.9") --hash=sha256:0a --hash=sha256:1b`: true, "a==1.zip": false, "a[b -e .]": false,
		"six; python_version>'3'\n./tool": false, "six\n": false, "six;\r./tool": false, "six;\f./tool": false, "six;\u2028./tool": false,
		"six;\u0085./tool": false, `six; a\`: false, "six; ${A}": false, "six; a --hash=a '-e' .": false, "six; # coding: utf-7": false,
	} {
		if got := isFromIndex(line); got != want {
			t.Errorf("%q: got %v", line, got)
		}
	}
}

func TestCandidates(t *testing.T) {
	programs := []string{"/a/python3", "/a/python3.9", "/b/python3", "/b/python3.12", "/c/python3.10"}
	for wanted, want := range map[manifest.Range][]string{
		"":         {"/a/python3", "/b/python3.12", "/c/python3.10", "/a/python3.9"},
		"==3.10.*": {"/a/python3", "/c/python3.10"},
	} {
		if got := candidates(programs, wanted); !slices.Equal(got, want) {
			t.Errorf("%q: got %q", wanted, got)
		}
	}
}
