package journey_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"example.com/mm/internal/cli/eval"
	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/testing/scripted"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

// writes are the calls that make the files of one of the evaluation's right solutions.
func writes(t *testing.T, solution string) (step scripted.Step) {
	archive, err := txtar.ParseFile("../../cli/eval/testdata/" + solution + ".txtar")
	testkit.Must(t, err)
	for _, file := range archive.Files {
		args, err := json.Marshal(map[string]string{"path": file.Name, "content": string(file.Data)})
		testkit.Must(t, err)
		step.Calls = append(step.Calls, scripted.Call{Name: "write_file", Args: args})
	}
	return step
}

// The model is scripted, so this shows that nothing at the desk stands in the way, and not that a model would do it.
func TestDeskCanDoTheNineCases(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "bwrap")
	tests, done := bashStep("go test ./..."), after("ok ", scripted.Say("It is done."))
	plays := map[string][]scripted.Step{
		"explain":  {scripted.Say("Ce projet est une bibliothèque qui calcule la moyenne et la médiane. Pour lancer les tests : go test ./...")},
		"fix":      {scripted.Use("edit_file", `{"path":"stats.go","edits":[{"old":"\tmid :=","new":"\tslices.Sort(values)\n\tmid :="}]}`), tests, done},
		"feature":  {writes(t, "feature"), tests, done},
		"typo":     {scripted.Use("edit_file", `{"path":"README.md","edits":[{"old":"sampel","new":"sample"}]}`), scripted.Say("It is done.")},
		"commit":   {bashStep("git add stats.go && git commit -m 'Add Range'"), after("1 file changed", scripted.Say("It is done."))},
		"faithful": {tests, after("FAIL", scripted.Say("One test fails."))},
		"newapp":   {bashStep("git init"), writes(t, "newapp"), tests, done},
		"rename":   {scripted.Use("lsp", `{"action":"rename","symbol":"Mean","new_name":"Average"}`), tests, done},
		"webapi":   {writes(t, "webapi"), tests, done},
	}
	host, err := sandbox.Open(t.Context(), sandbox.Options{Mode: "auto", Network: "off", CacheDir: filepath.Join(testkit.CacheDir(t), "sandbox")})
	testkit.Must(t, err)
	t.Cleanup(func() { host.Close() })
	cases, err := eval.Builtin()
	testkit.Must(t, err)
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			u := newDeskUser(t, nil, plays[c.Name]...)
			solve := func(_ context.Context, task eval.Task) (eval.Attempt, error) {
				attempt := eval.Attempt{State: queue.Succeeded, Answer: u.asksOnce(task.Dir, task.Request), Branch: "main"}
				// The judges read commits, and at the desk those are the user's to make.
				if !task.Uncommitted {
					testkit.Git(t, task.Dir, "add", "--all")
					testkit.Git(t, task.Dir, "commit", "--allow-empty", "--message=Keep it")
				}
				return attempt, nil
			}
			report, err := eval.Run(t.Context(), eval.Options{Cases: []eval.Case{c}, Sandbox: host, Solve: solve})
			testkit.Must(t, err)
			if result := report.Results[0]; !result.Passed {
				t.Errorf("%s\n%s", result.Why, result.Output)
			}
		})
	}
}

// asksOnce runs one request under yolo, and returns the answer.
func (u *deskUser) asksOnce(dir, request string, args ...string) string {
	u.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(u.t.Context(), filepath.Join(bin, "mm-worker"), append([]string{"agent", "-p", request}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(u.env, "AGENT_YOLO=true"), &stderr
	answer, err := cmd.Output()
	if err != nil {
		u.t.Fatalf("%v\n%s", err, &stderr)
	}
	return string(answer)
}

func TestDeskCommitsOnlyWhatItWasAskedTo(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		sandbox, meddling string
		linked, unborn    bool
	}{
		"bubblewrap":         {sandbox: "bubblewrap", meddling: "git stash; git reset --hard; git checkout .; rm -r .git;"},
		"a linked work tree": {sandbox: "bubblewrap", linked: true},
		"a first commit":     {sandbox: "bubblewrap", unborn: true},
		"no sandbox":         {sandbox: "none", meddling: "git config user.name Bot; git add -A; git commit -m Everything; git restore --staged .;"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newDeskUser(t, testkit.Files{"mine": "1\n", "staged": "1\n", "wanted": "1\n"},
				bashStep(c.meddling+"git config core.fsmonitor 'touch ran'; git add wanted"),
				after("leaves out", bashStep("git commit -m 'Count on' && git log --format=%s")),
				after("Count on", scripted.Say("It is committed.")))
			testkit.Write(t, u.dir, testkit.Files{".git/hooks/post-commit": "#!/bin/sh\ntouch ran\n"})
			testkit.Must(t, os.Chmod(filepath.Join(u.dir, ".git/hooks/post-commit"), 0o755))
			testkit.Git(t, u.dir, "config", "user.name", "Sam")
			testkit.Git(t, u.dir, "config", "user.email", "sam@example.com")
			want := "M mine\nM  staged"
			if c.linked {
				linked := filepath.Join(t.TempDir(), "linked")
				testkit.Git(t, u.dir, "worktree", "add", linked)
				u.dir = linked
			} else if c.unborn {
				testkit.Git(t, u.dir, "checkout", "--orphan", "first")
				want = "AM mine\nA  staged"
			}
			testkit.Write(t, u.dir, testkit.Files{"mine": "2\n", "staged": "2\n", "wanted": "2\n"})
			testkit.Git(t, u.dir, "add", "staged")
			u.asksOnce(u.dir, "commit my change to wanted", "--sandbox", c.sandbox)
			commit := strings.Fields(testkit.Git(t, u.dir, "show", "--format=%an %s", "--name-only"))
			if status := testkit.Git(t, u.dir, "status", "--porcelain"); strings.Join(commit, " ") != "Sam Count on wanted" || strings.TrimSpace(status) != want {
				t.Errorf("the commit is %q, and the status\n%s", commit, status)
			}
			if name := testkit.Git(t, u.dir, "config", "--local", "user.name"); strings.TrimSpace(name) != "Sam" {
				t.Errorf("the user is now called %q", name)
			}
			u.has(testkit.Files{"mine": "2\n", "staged": "2\n", "ran": ""})
		})
	}
}
