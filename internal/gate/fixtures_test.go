package gate

import (
	"testing"

	"example.com/mm/internal/verdict"
)

func TestAFixtureThatGrowsBehindARename(t *testing.T) {
	t.Parallel()
	const data = "testdata/cases"
	const body = `text, _ := os.ReadFile("testdata/cases")
		for _, line := range strings.Fields(string(text)) { if in, want, _ := strings.Cut(line, "="); Twice(in) != want { t.Error(line) } }`
	p := newProject(t, edited(t, tiny, put(data, "a=aa\n"), put("tiny.go", "package tiny\n\nfunc Twice(s string) string { return s + s }\n"),
		put("tiny_test.go", testFile(`"os"; "strings"`, "TestCases", body))))
	inCode, inTest := swap("tiny.go", "Twice", "Double"), swap("tiny_test.go", "Twice", "Double")
	p.play(t, Config{Checks: []string{"go test ./..."}}, []scenario{
		when("by a case", verdict.Green, "", inCode, inTest, add(data, "b=bb\n")),
		when("to fit new output", verdict.Suspect, "expectation_changed "+data, inCode, inTest, swap("tiny.go", "s + s", `s + s + "!"`), put(data, "a=aa!\n")),
	})
}
