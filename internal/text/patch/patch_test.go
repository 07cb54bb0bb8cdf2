package patch

import (
	"slices"
	"testing"
)

func TestLines(t *testing.T) {
	for name, c := range map[string]struct {
		patch string
		want  []Line
	}{
		"content that looks like headers": {
			"diff --git a/a b b/a b\nindex 1..2\n--- a/a b\t\n+++ b/a b\t\n@@ -3,2 +7,2 @@ f\n diff --git a/x b/x\n--- a/x\n+++ b/x\n\\ No newline\n",
			[]Line{
				{File, "a b", 0, 0}, {Hunk, "@@ -3,2 +7,2 @@ f", 0, 0}, {Context, "diff --git a/x b/x", 3, 7},
				{Deleted, "-- a/x", 4, 0}, {Added, "++ b/x", 0, 8}, {Note, "\\ No newline", 0, 0},
			},
		},
		"a rename to a quoted name": {
			"diff --git a/old \"b/n\\303\\251\"\nrename from old\nrename to \"n\\303\\251\"\n",
			[]Line{{File, "né", 0, 0}, {Note, "rename from old", 0, 0}},
		},
		"a binary file, and one after it": {
			"diff --git a/i b/i\nGIT binary patch\nliteral 2\nJcmZQz\n\ndiff --git a/e b/e\nnew file mode 100644\n",
			[]Line{{File, "i", 0, 0}, {Note, "binary file", 0, 0}, {File, "e", 0, 0}, {Note, "new file mode 100644", 0, 0}},
		},
	} {
		if got := slices.Collect(Lines(c.patch)); !slices.Equal(got, c.want) {
			t.Errorf("%s: the lines are %+v", name, got)
		}
	}
}

func TestRenamedFrom(t *testing.T) {
	if name, ok := (Line{Kind: Note, Text: `rename from "a\tb"`}).RenamedFrom(); !ok || name != "a\tb" {
		t.Errorf("got %q, %t", name, ok)
	}
	if _, ok := (Line{Kind: Added, Text: "rename from x"}).RenamedFrom(); ok {
		t.Error("a file's own line passed for a rename")
	}
}
