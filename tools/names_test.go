package tools

import (
	"slices"
	"testing"
)

func FuzzCanonical(f *testing.F) {
	for _, seed := range []string{"edit_file<|channel|>commentary", "functions.bash:0", "[TOOL_CALLS]readFile[ARGS]", "json", "<", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, given string) {
		got := Canonical(given)
		if got != given && !slices.Contains(Names(), got) || Canonical(got) != got {
			t.Errorf("%q gives %q, and that gives %q", given, got, Canonical(got))
		}
		for _, name := range Names() {
			if got := Canonical(name + "<|channel|>" + given); got != name {
				t.Errorf("%s before a mark and %q gives %q", name, given, got)
			}
		}
	})
}
