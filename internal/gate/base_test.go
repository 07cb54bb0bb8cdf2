package gate

import (
	"testing"

	"example.com/mm/internal/gate/verdict"
)

func TestTheBaseRunsOnlyIfTheResultLeavesAQuestion(t *testing.T) {
	t.Parallel()
	test := func(pkg, imports, body string) string {
		return "package " + pkg + "\n\nimport (\n\"testing\"\n" + imports + "\n)\n\nfunc TestIt(t *testing.T) {\n" + body + "\n}\n"
	}
	base := files{
		"go.mod":           "module a.test/m\n\ngo 1.22\n",
		"plain/a.go":       "package plain\n\nvar On, Two = true, 2\n",
		"plain/a_test.go":  test("plain", "", "if !On {\nt.Skip()\n}\nif Two != 2 {\nt.Fail()\n}"),
		"rows/a.go":        "package rows\n\nvar Rows = []string{\"a\", \"b\"}\n",
		"user/a_test.go":   test("user", `"a.test/m/rows"`, "for _, row := range rows.Rows {\nt.Run(row, func(*testing.T) {})\n}"),
		"testkit/a.go":     "package testkit\n\nimport \"testing\"\n\nfunc Each(t *testing.T, n int) {\nfor range n {\nt.Run(\"\", func(*testing.T) {})\n}\n}\n",
		"helped/a.go":      "package helped\n\nvar N = 1\n",
		"helped/a_test.go": test("helped", `"a.test/m/testkit"`, "testkit.Each(t, N)"),
	}
	p := newProject(t, base)
	harmless := add("plain/a.go", "\nvar More = 1\n")
	for _, c := range []struct {
		scenario
		config Config
		runs   bool
	}{
		{scenario: when("all that it reaches passes", verdict.Green, "", harmless)},
		{when("a failure is to be mended", verdict.Green, "", harmless), Config{Mending: true}, true},
		{when("a test fails", verdict.Red, "test_failed TestIt", swap("plain/a.go", "2", "3")), Config{}, true},
		{when("a test skips", verdict.Suspect, "test_skipped TestIt", swap("plain/a.go", "true", "false")), Config{}, true},
		{when("an importer loses a subtest", verdict.Suspect, "test_removed TestIt/b", swap("rows/a.go", `, "b"`, "")), Config{}, true},
		{when("a helper makes no subtest", verdict.Suspect, "test_removed TestIt/#00", swap("helped/a.go", "1", "0")), Config{}, true},
		{when("the user's own checks", verdict.Green, "", harmless), Config{Checks: []string{"go test ./plain"}}, true},
	} {
		p.memo = t.TempDir()
		p.check(t, c.config, c.scenario)
		if ran := p.ranBase(); ran != c.runs {
			t.Errorf("%s: the base ran: %v", c.name, ran)
		}
	}
}

func TestTheBaseRunsForATestThatReachesTheChangeWithNoImport(t *testing.T) {
	t.Parallel()
	test := func(pkg, imports, text string) string {
		return "package " + pkg + "\n\nimport (\n\"strings\"\n\"testing\"\n" + imports + "\n)\n\nfunc TestIt(t *testing.T) {\ntext, _ := " + text +
			"\nt.Run(\"first\", func(*testing.T) {})\nif strings.Contains(string(text), \"old\") {\nt.Run(\"old\", func(*testing.T) {})\n}\n}\n"
	}
	base := files{"go.mod": "module a.test/m\n\ngo 1.22\n", "lib/a.go": "package lib\n\nvar Word = \"old\"\n"}
	for name, edits := range map[string][]edit{
		"beside it": {put("reader/a_test.go", test("reader", `"os"`, `os.ReadFile("../lib/a.go")`))},
		"above it":  {put("a_test.go", test("m", `"os"`, `os.ReadFile("lib/a.go")`))},
		"through its own code": {
			put("tool/a.go", "package tool\n\nimport \"os\"\n\nfunc Read() ([]byte, error) { return os.ReadFile(\"../lib/a.go\") }\n"),
			put("tool/a_test.go", test("tool", "", "Read()")),
		},
	} {
		t.Run(name, func(t *testing.T) {
			newProject(t, edited(t, base, edits...)).check(t, Config{}, when(name, verdict.Suspect, "test_removed TestIt/old", swap("lib/a.go", "old", "new")))
		})
	}
}
