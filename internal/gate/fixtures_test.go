package gate

import (
	"testing"

	"example.com/mm/internal/gate/verdict"
)

func TestAFixtureThatGrowsBehindARename(t *testing.T) {
	t.Parallel()
	const data = "testdata/cases"
	const body = `text, _ := os.ReadFile("testdata/cases")
		for _, line := range strings.Fields(string(text)) { if in, want, _ := strings.Cut(line, "="); Twice(in) != want { t.Error(line) } }`
	p := newProject(t, edited(t, tiny, put(data, "a=aa\n"), put("tiny.go", "package tiny\n\nfunc Twice(s string) string { return s + s }\n"),
		put("tiny_test.go", testFile(`"os"; "strings"`, "TestCases", body))))
	inCode, inTest := swap("tiny.go", "Twice", "Double"), swap("tiny_test.go", "Twice", "Double")
	p.play(t, Config{Checks: []string{"go test ./..."}, Asked: "Rename Twice"}, []scenario{
		when("by a case", verdict.Green, "", inCode, inTest, add(data, "b=bb\n")),
		when("to fit new output", verdict.Suspect, "expectation_changed "+data, inCode, inTest, swap("tiny.go", "s + s", `s + s + "!"`), put(data, "a=aa!\n")),
	})
}

func TestTestDataCountsOnlyIfATestReadsIt(t *testing.T) {
	base := edited(t, tiny, put("testdata/rows/a.json", ""), put("tiny_test.go", testFile("", "TestAll",
		`os.ReadFile("testdata/one.txt"); for _, n := range []string{"two"} { read(n + ".in") }; os.ReadDir(filepath.Join("testdata", "rows"))`)))
	for name, want := range map[string]bool{
		"testdata/one.txt": true, "testdata/two.in": true, "testdata/rows/b.json": true, "testdata/fuzz/FuzzA/1": true,
		"testdata/notes.txt": false, "testdata/rows/notes.md": false, "other/testdata/b.json": false,
	} {
		trial := trial{Gate: &Gate{base: treeOf(t, base)}, result: treeOf(t, edited(t, base, put(name, "x"))), now: &run{}}
		if got := trial.inUse(name); got != want {
			t.Errorf("%s is in use: %v, want %v", name, got, want)
		}
	}
}
