package dashboard

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/patch"
)

// patchOf has real git write the patch between two sets of files, as the worker has it do.
func patchOf(t *testing.T, before, after testkit.Files) string {
	dir := testkit.Repo(t, before)
	for name := range before {
		testkit.Must(t, os.Remove(filepath.Join(dir, name)))
	}
	testkit.Write(t, dir, after)
	testkit.Git(t, dir, "add", "--all")
	out := filepath.Join(t.TempDir(), "patch")
	testkit.Git(t, dir, "diff-tree", "-r", "--patch", "--binary", "--find-renames", "--output="+out, "HEAD", testkit.Git(t, dir, "write-tree"))
	patch, err := os.ReadFile(out)
	testkit.Must(t, err)
	return string(patch)
}

// wholeLines reads every part, and joins the rows of each long line.
func wholeLines(t *testing.T, diff string) (rows []patch.Line) {
	for from := 0; ; {
		part := partOf(diff, from, "")
		for _, row := range part.Rows {
			if row.Continues {
				rows[len(rows)-1].Text += row.Text
			} else {
				rows = append(rows, row.Line)
			}
			if row.Kind != patch.File && len(row.Text) > rowBytes {
				t.Fatalf("a row has %d bytes", len(row.Text))
			}
		}
		if part.Next == 0 {
			return rows
		}
		if part.Next != from+len(part.Rows) || len(part.Rows) > diffPartRows {
			t.Fatalf("the part from %d has %d rows, and the next is at %d", from, len(part.Rows), part.Next)
		}
		from = part.Next
	}
}

// versions returns two texts of a file, whose lines could pass for parts of a patch.
func versions(random *rand.Rand, name string) (before, after string) {
	lines := []string{"", "plain", "diff --git a/x b/x", "-- a/x", "++ b/x", "@@ -1 +1 @@", "rename to x", "GIT binary patch", "cr\r", "\\ back", strings.Repeat("é", rowBytes)}
	var old, now strings.Builder
	for i := range 1 + random.IntN(300) {
		// The numbered lines keep git from taking one file for another.
		line := fmt.Sprintf("%s\n%q %d\n", lines[random.IntN(len(lines))], name, i)
		for _, side := range []*strings.Builder{&old, &now} {
			if random.IntN(5) > 0 {
				side.WriteString(line)
			}
		}
	}
	return old.String() + "old end", now.String() + "new end\n"
}

func TestRowsAreTheFilesOwnLines(t *testing.T) {
	names := []string{"a.go", "b/c d.txt", "x b/y", `q"uo\te`, "tab\tnew\nline", "é\u202e.js", "`tick`", "not\xffutf8"}
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		before, after := testkit.Files{}, testkit.Files{}
		for _, name := range names {
			before[name], after[name] = versions(random, name)
		}
		diff := patchOf(t, before, after)
		var file string
		var old, now, seen []string
		for _, row := range wholeLines(t, diff) {
			if row.Kind == patch.File {
				file, seen = row.Text, append(seen, row.Text)
				old, now = strings.Split(before[file], "\n"), strings.Split(after[file], "\n")
			}
			hasOld, hasNew := row.Kind == patch.Context || row.Kind == patch.Deleted, row.Kind == patch.Context || row.Kind == patch.Added
			if hasOld != (row.Old > 0) || hasNew != (row.New > 0) || hasOld && old[row.Old-1] != row.Text || hasNew && now[row.New-1] != row.Text {
				t.Fatalf("seed %d: %q does not have the row %+.80v", seed, file, row)
			}
		}
		if !slices.Equal(seen, slices.Sorted(slices.Values(names))) {
			t.Fatalf("seed %d: the files are %q", seed, seen)
		}
		name := names[seed]
		if rows := partOf(diff, 0, asJSONHasIt(name)).Rows; len(rows) == 0 || rows[0].Text != name {
			t.Errorf("seed %d: the part for %q is not that file's", seed, name)
		}
	}
}

func TestRenamesAndBinaryFiles(t *testing.T) {
	diff := patchOf(t, testkit.Files{"old name": "same\n", "gone": "x\n"}, testkit.Files{"né": "same\n", "image": "\x00\x01", "empty": ""})
	var got []string
	for _, row := range wholeLines(t, diff) {
		got = append(got, string(row.Kind)+" "+row.Text)
	}
	want := []string{
		"file empty", "note new file mode 100644",
		"file gone", "note deleted file mode 100644", "hunk @@ -1 +0,0 @@", "deleted x",
		"file image", "note new file mode 100644", "note binary file",
		"file né", "note similarity index 100%", "note rename from old name",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the rows are %q", got)
	}
	if rows := partOf(diff, 0, "old name").Rows; len(rows) != 2 || rows[0].Text != "né" {
		t.Errorf("the part for the old name is %+v", rows)
	}
}

func FuzzRows(f *testing.F) {
	f.Add("diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1,2 @@ f\n-x\n+y\n \n\\ No newline at end of file\n")
	f.Add("diff --git \"a/\\303\" b/b\nrename from \"\\303\"\nrename to \n\ndiff --git \nGIT binary patch\nliteral 0\n")
	f.Add("@@ -99999999999999999999 +1\n+" + strings.Repeat("\x80", 2*rowBytes))
	f.Fuzz(func(t *testing.T, diff string) {
		if got, want := wholeLines(t, diff), slices.Collect(patch.Lines(diff)); !slices.Equal(got, want) {
			t.Errorf("in parts, the rows are %+v, and at once %+v", got, want)
		}
	})
}
