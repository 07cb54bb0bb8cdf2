package agentloop_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/internal/testing/scripted"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/tools"
)

const (
	request = "Add subtracts; make it add."
	broken  = "package sum\n\nfunc Add(a, b int) int { return a - b }\n"
	fixed   = "package sum\n\nfunc Add(a, b int) int { return a + b }\n"
	answer  = "Make Add add"

	fixArgs = `{"path":"sum.go","edits":[{"old":"a - b","new":"a + b"}]}`
)

var (
	read = scripted.Use("read_file", `{"path":"sum.go"}`)
	fix  = scripted.Use("edit_file", fixArgs)
	done = scripted.Say(answer)
)

func bash(command string) scripted.Step {
	return scripted.Use("bash", `{"command":`+string(toJSON(command))+`}`)
}

func write(path, content string) scripted.Step {
	return scripted.Use("write_file", string(toJSON(map[string]string{"path": path, "content": content})))
}

// after is step, to be played only to a request that ends with the expected words.
func after(expect string, step scripted.Step) scripted.Step {
	step.Expect = expect
	return step
}

func forever(steps ...scripted.Step) []scripted.Step {
	steps[len(steps)-1].Cycle = len(steps)
	return steps
}

func failure(status int, body string) scripted.Step {
	return scripted.Step{Status: status, Body: toJSON(body)}
}

func toJSON[T any](value T) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// rig is an agent's world: a workspace with a bug, the real tools, and the
// real client on a scripted server. Its events are stored as JSON, as a worker's are.
type rig struct {
	t      *testing.T
	dir    string
	server *scripted.Server
	// routes may add to the server's, before the first agent is made.
	routes *http.ServeMux
	url    string
	cfg    agentloop.Config
	events []agentloop.Event
	news   []string
}

func newRig(t *testing.T, steps ...scripted.Step) *rig {
	return rigWith(t, scripted.Options{}, steps...)
}

func rigWith(t *testing.T, options scripted.Options, steps ...scripted.Step) *rig {
	t.Helper()
	r := &rig{t: t, dir: t.TempDir(), server: scripted.New(options, steps...), routes: http.NewServeMux()}
	r.routes.Handle("/", r.server)
	listener := httptest.NewServer(r.routes)
	t.Cleanup(listener.Close)
	r.url = listener.URL + "/v1"
	testkit.Write(t, r.dir, testkit.Files{"sum.go": broken})
	set, err := tools.New(t.Context(), []string{"bash", "read_file", "write_file", "edit_file", "plan", "ask_user"}, tools.Env{Root: r.dir, Shell: r.shell})
	testkit.Must(t, err)
	t.Cleanup(func() { set.Close() })
	r.cfg = agentloop.Config{
		Tools: set.Tools(), System: "You fix code.", MaxTurns: 200, MaxWait: time.Minute,
		Notify: func(text string) { r.news = append(r.news, text) },
		Record: func(_ context.Context, event agentloop.Event) error {
			r.events = append(r.events, agentloop.Event{})
			return json.Unmarshal(toJSON(event), &r.events[len(r.events)-1])
		},
	}
	return r
}

func (r *rig) shell(ctx context.Context, script string, _ time.Duration, output io.Writer) (tools.Exit, error) {
	cmd := exec.CommandContext(ctx, "bash", "-c", script)
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.dir, output, output
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return tools.Exit{Code: exit.ExitCode()}, nil
	}
	return tools.Exit{}, err
}

// agent returns a new agent that resumes from the events so far.
func (r *rig) agent() *agentloop.Agent {
	r.t.Helper()
	if r.cfg.Model == nil {
		client, err := agentloop.Connect(r.t.Context(), agentloop.Endpoint{BaseURL: r.url})
		testkit.Must(r.t, err)
		r.cfg.Model = client
	}
	agent, err := agentloop.New(r.cfg, r.events)
	testkit.Must(r.t, err)
	return agent
}

func (r *rig) tell(text string) (agentloop.Outcome, error) {
	r.t.Helper()
	agent := r.agent()
	testkit.Must(r.t, agent.Tell(r.t.Context(), text))
	return agent.Run(r.t.Context())
}

func (r *rig) file(name string) string {
	data, _ := os.ReadFile(filepath.Join(r.dir, name))
	return string(data)
}

// mustFix runs the request, and checks that the bug is gone and the answer came through.
func (r *rig) mustFix() {
	r.t.Helper()
	r.checkFixed(r.tell(request))
}

func (r *rig) checkFixed(outcome agentloop.Outcome, err error) {
	r.t.Helper()
	testkit.Must(r.t, err)
	if got := r.file("sum.go"); got != fixed || outcome.Answer != answer {
		r.t.Fatalf("outcome %+v, with sum.go:\n%s", outcome, got)
	}
	if breaks, compactions := r.breaks(), len(r.only(agentloop.KindCompaction)); breaks > compactions+r.adaptations() {
		r.t.Errorf("%d requests do not extend the one before, with %d compactions", breaks, compactions)
	}
}

func (r *rig) breaks() int {
	n, requests := 0, r.server.Requests()
	for i := 1; i < len(requests); i++ {
		if !requests[i].Extends(requests[i-1]) {
			n++
		}
	}
	return n
}

func (r *rig) adaptations() int {
	return strings.Count(strings.Join(r.news, "\n"), ", so ")
}

func (r *rig) only(kind agentloop.Kind) []agentloop.Event {
	var events []agentloop.Event
	for _, event := range r.events {
		if event.Kind == kind {
			events = append(events, event)
		}
	}
	return events
}

func (r *rig) lastRequest() scripted.Request {
	requests := r.server.Requests()
	return requests[len(requests)-1]
}

func (r *rig) serve(pattern, body string) {
	r.routes.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
}

func wantError(t *testing.T, err, reason error, words string) {
	t.Helper()
	if !errors.Is(err, reason) || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "\n") {
		t.Fatalf("got the error %q, want one line for %q with %q", err, reason, words)
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}
