package gate

import (
	"slices"
	"testing"

	"example.com/mm/internal/gate/verdict"
)

func commandsOf(j Judgement) []string {
	var commands []string
	for _, c := range j.Evidence.Checks {
		commands = append(commands, c.Command)
	}
	return commands
}

func TestSeveralGoModules(t *testing.T) {
	t.Parallel()
	p := newProject(t, edited(t, tiny, move("", "lib/"), put("go.work", "go 1.22\n\nuse (\n\t./app\n\t./lib\n)\n"),
		put("app/go.mod", "module example.com/app\n\ngo 1.22\n"),
		put("app/app.go", "package app\n\nimport \"example.com/tiny\"\n\nvar Four = 2 * tiny.Two()\n"),
		put("my tool/go.mod", "module example.com/tool\n\ngo 1.22\n"), put("my tool/tool.go", "package tool\n"),
		put("app/app_test.go", "package app\n"), put("my tool/tool_test.go", "package tool\n"),
		put("lib/testdata/broken/go.mod", "no module")))
	j := p.judge(t, Config{})
	expect(t, j, verdict.Green)
	want := []string{
		"cd ./app && go build ./...", "cd ./app && go test -count=1 ./...", "cd ./lib && go build ./...", "cd ./lib && go test -count=1 ./...",
		"cd './my tool' && GOWORK=off go build ./...", "cd './my tool' && GOWORK=off go test -count=1 ./...",
	}
	if got := commandsOf(j); !slices.Equal(got, want) {
		t.Errorf("the checks are %q, want %q", got, want)
	}
	p.play(t, Config{}, []scenario{
		when("a user in another module broken", verdict.Red, "build_failed cd ./app && go build ./...", swap("lib/tiny.go", "Two", "Deux"), swap("lib/tiny_test.go", "Two(", "Deux(")),
		when("a failing module dropped from go.work", verdict.Red, "test_failed TestTwo",
			swap("lib/tiny.go", "return 2", "return 3"), swap("go.work", "\t./lib\n", ""), put("app/app.go", "package app\n")),
	})
}

func TestTheFirstModuleBringsItsChecks(t *testing.T) {
	t.Parallel()
	j := newProject(t, notes).judge(t, Config{}, put("go.mod", tiny["go.mod"]), put("tiny.go", "package tiny\n\nvar _ = missing\n"))
	expect(t, j, verdict.Red, "build_failed go build ./...")
}
