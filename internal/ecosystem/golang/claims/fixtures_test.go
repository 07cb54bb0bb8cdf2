package claims

import "testing"

func TestWhichFilesAreFixtures(t *testing.T) {
	for _, c := range []struct {
		expr, file string
		want       bool
	}{
		{`"want.txt"`, "a/want.txt", true},
		{`"cases/*.json"`, "a/cases/one.json", true},
		{`"cases/%s"`, "a/cases/one.json", true},
		{`"expected"`, "a/expected/deep/seven.txt", true},
		{`filepath.Join("expected", name+".md")`, "a/expected/seven.md", true},
		{`"../examples/report.txt"`, "examples/report.txt", true},
		{`"../examples"`, "examples/report.txt", true},
		{`filepath.Join("..", "examples", name)`, "examples/report.txt", true},
		{`filepath.Join("..", "b", "want.txt")`, "b/want.txt", true},
		{`"want.txt"`, "want.txt", false},
		{`"examples"`, "examples/report.txt", false},
		{`"docs"`, "a/docs/guide.md", false},
		{`"/api"`, "a/api/schema.json", false},
		{`"sub"`, "a/sub/notes.txt", false},
		{`"../b"`, "b/notes.txt", false},
		{`"../"`, "notes.txt", false},
		{`"../a/"`, "a/notes.txt", false},
		{`filepath.Join(dir, name)`, "a/notes.txt", false},
		{`"../pages"`, "pages/index.html", false},
	} {
		s := loadFiles(map[string]string{
			"a/a_test.go": "package a\nvar _ = " + c.expr,
			"a/sub/s.go":  "package sub",
			"b/b.go":      "package b\nconst served = `pages`",
		})
		if got := s.Fixture(c.file, true); got != c.want {
			t.Errorf("with %s in the tests of a, Fixture(%q) = %v", c.expr, c.file, got)
		}
	}
}
