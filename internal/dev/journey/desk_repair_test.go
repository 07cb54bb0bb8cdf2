package journey_test

import (
	"net/http/httptest"
	"path/filepath"
	"testing"

	"example.com/mm/internal/testing/scripted"
	"example.com/mm/internal/testing/testkit"
)

// A repair of a pull request comes to the desk with the pull request's files, as its model saw them.
func TestDeskResumesARepair(t *testing.T) {
	testkit.Need(t, "bwrap")
	giveUp, hang := scripted.Step{Say: "I cannot.", Repeat: true}, scripted.Step{Hang: true}
	edit := scripted.Use("bash", `{"command": "echo Tried > README.md"}`)
	const tries, setUp = "tries: 2", "setup: ['echo built > out.txt']"
	for name, c := range map[string]struct {
		config, readme string
		steps          []scripted.Step
	}{
		"failed":                  {"", "Read me.\n", []scripted.Step{giveUp}},
		"failed after an edit":    {setUp, "Tried\n", []scripted.Step{edit, giveUp}},
		"failed in two tries":     {tries, "Read me.\n", []scripted.Step{giveUp}},
		"cancelled":               {"", "Tried\n", []scripted.Step{edit, hang}},
		"cancelled after setup":   {setUp, "Tried\n", []scripted.Step{edit, hang}},
		"cancelled in a next try": {tries, "Read me.\n", []scripted.Step{edit, scripted.Say("Try"), hang}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newTeam(t, "github", forges["github"](t))
			play := func(steps ...scripted.Step) *scripted.Server {
				script := scripted.New(scripted.Options{}, steps...)
				server := httptest.NewServer(script)
				t.Cleanup(server.Close)
				m.model.url = server.URL + "/v1"
				return script
			}
			p := m.project("api", c.config)
			spec := m.writeBatch([]*project{p}, "request: "+request)
			m.mm(0, "batch", "apply", spec)
			p.person().Commit("main", unfixable)

			script, repair := play(c.steps...), m.command("mm-submit", "batch", "apply", spec)
			testkit.Must(t, repair.Start())
			t.Cleanup(func() { _ = repair.Process.Kill() }) // it has ended, unless the test failed
			m.await("the model to be asked", func() bool { return len(script.Requests()) >= len(c.steps) })
			id := m.mm(0, "list").Get("0.id").Str
			if c.steps[len(c.steps)-1].Hang {
				m.mm(0, "cancel", id)
			}
			m.want(repair.Wait() != nil, "the repair succeeded")

			p.fetch()
			desk := filepath.Join(m.dir, "desk")
			testkit.Git(t, m.dir, "clone", "--no-local", "--single-branch", "--branch", "main", p.mirror, desk)
			play(scripted.Say("Noted."))
			resume := m.command("mm-worker", "agent", "--resume", id, "-p", "Go on.")
			resume.Dir, resume.Env = desk, append(resume.Env, "AGENT_YOLO=true")
			out, err := resume.CombinedOutput()
			api, readme := m.read(filepath.Join(desk, "api.txt")), m.read(filepath.Join(desk, "README.md"))
			m.want(err == nil && api == "new\n" && readme == c.readme, "api.txt has %q and README.md %q: %v\n%s", api, readme, err, out)
		})
	}
}
