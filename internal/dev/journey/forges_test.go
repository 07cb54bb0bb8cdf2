package journey_test

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"example.com/mm/internal/forge/forgetest"
	"example.com/mm/internal/forge/giteatest"
	"example.com/mm/internal/forge/githubtest"
	"example.com/mm/internal/forge/gitlabtest"
	"example.com/mm/internal/testing/scripted"
	"example.com/mm/internal/testing/testkit"
)

// forges are by their keys under pace.
var forges = map[string]func(testing.TB) forgetest.Forge{
	"github": func(t testing.TB) forgetest.Forge { return githubtest.Start(t) },
	"gitea":  func(t testing.TB) forgetest.Forge { return giteatest.StartCounted(t) },
	"gitlab": func(t testing.TB) forgetest.Forge { return gitlabtest.Start(t) },
}

// TestForges tells the same stories on each forge, from a submit, a label or a batch to the merge.
// Those of one forge share its server, and take turns so that each can count the requests.
func TestForges(t *testing.T) {
	testkit.Need(t, "bwrap")
	for key, start := range forges {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			server := start(t)
			for name, story := range map[string]func(*team){
				"nights":  fiveNights,
				"command": commandNights,
				"quiet":   quietNight,
				"slashes": slashesStayText,
				"webhook": func(m *team) { standingWorkers(m, true) },
				"polling": func(m *team) { standingWorkers(m, false) },
			} {
				t.Run(name, func(t *testing.T) { story(newTeam(t, key, server)) })
			}
		})
	}
}

// team is the people who use mm on one forge, with their machine and their model.
type team struct {
	*testing.T
	forge     forgetest.Forge
	model     *mender
	dir, home string
	// settings are the worker's, but for its triggers.
	settings string
}

func newTeam(t *testing.T, key string, server forgetest.Forge) *team {
	m := &team{T: t, forge: server, model: startMender(t), dir: t.TempDir()}
	m.settings = fmt.Sprintf("git: {name: mm, email: mm@example.com}\npace: {%s: {gap: 1ms, perHour: 20000}}\n", key)
	m.freshHome()
	return m
}

// freshHome forgets all that mm has stored, as a new CI runner does.
func (m *team) freshHome() {
	m.home = m.TempDir()
	testkit.Write(m, m.home, testkit.Files{"worker.yaml": m.settings})
}

// hookSecret has the form that the strictest forge asks for.
var hookSecret = "whsec_" + base64.StdEncoding.EncodeToString([]byte("a webhook's key, which is made up"))

func (m *team) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(bin, program), args...)
	cmd.Dir = m.dir
	cmd.Env = append(m.forge.Env(), "PATH="+os.Getenv("PATH"), "HOME="+m.dir, "MM_HOME="+m.home, "GIT_CONFIG_NOSYSTEM=1",
		"OPENAI_BASE_URL="+m.model.url, "MM_WEBHOOK_SECRET="+hookSecret)
	return cmd
}

// anyExit is for a command whose exit code is not the point.
const anyExit = -1

// mm runs mm-submit with --json, and returns what it printed.
func (m *team) mm(exit int, args ...string) gjson.Result {
	m.Helper()
	var stdout, stderr strings.Builder
	cmd := m.command("mm-submit", append(args, "--json")...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	testkit.Must(m, cmd.Start())
	defer time.AfterFunc(patience+time.Duration(*quietPulls)*10*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait() // the exit code is checked below
	if got := cmd.ProcessState.ExitCode(); got != exit && exit != anyExit || !gjson.Valid(stdout.String()) {
		m.Fatalf("mm-submit %s exited with %d, want %d\n%s%s", strings.Join(args, " "), got, exit, &stderr, &stdout)
	}
	return gjson.Parse(stdout.String())
}

// startWorker runs one until the test ends, and returns the address of its webhook. It must log no error.
func (m *team) startWorker(triggers string, repos ...*project) (hook string) {
	dir := m.TempDir()
	testkit.Write(m, dir, testkit.Files{"worker.yaml": m.settings + "triggers: " + triggers + "\n"})
	args := []string{"--config", filepath.Join(dir, "worker.yaml"), "--http", "127.0.0.1:0"}
	for _, p := range repos {
		args = append(args, "--allow-repo", strings.TrimSuffix(strings.TrimPrefix(p.URL, "http://"), ".git"))
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	testkit.Must(m, err)
	defer log.Close()
	cmd := m.command("mm-worker", args...)
	cmd.Stderr = log
	testkit.Must(m, cmd.Start())
	m.Cleanup(func() {
		if text := m.read(log.Name()); m.Failed() || strings.Contains(text, `"level":"error"`) {
			m.Errorf("a worker logged:\n%s", text)
		}
		_ = cmd.Process.Signal(syscall.SIGTERM) // both fail only for a worker that has died, which the story shows
		_ = cmd.Wait()
	})
	var found []string
	m.await("the worker to serve", func() bool {
		found = regexp.MustCompile(`"url":"([^"]+)".*serving HTTP`).FindStringSubmatch(m.read(log.Name()))
		return found != nil
	})
	return found[1] + "/webhook"
}

func (m *team) read(file string) string {
	data, err := os.ReadFile(file)
	testkit.Must(m, err)
	return string(data)
}

func (m *team) await(what string, done func() bool) {
	m.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) {
			m.Fatalf("gave up waiting for %s", what)
		}
	}
}

// want fails the test, and goes on, unless something holds.
func (m *team) want(holds bool, format string, args ...any) {
	m.Helper()
	if !holds {
		m.Errorf(format, args...)
	}
}

// mender is a scripted model that chooses its script by the request, since jobs come in any order.
// Each of its runs is one command, and then an answer.
type mender struct {
	url     string
	scripts map[string]*scripted.Server // by their cues
}

// rename takes the base's side of a conflict, and then does the request, but in frozen.use.
const rename = `sed -i -e '/^<<<<<<< /,/^=======/d' -e '/^>>>>>>> /d' -e s/old/new/ *.txt [ab].use`

func startMender(t *testing.T) *mender {
	cues := [][2]string{
		{`"role":"tool"`, ""},
		{"so that CI passes", "echo tried >> style.md"},
		{"Sign the README", "echo Signed >> README.md"},
		{"", rename},
	}
	m := &mender{scripts: map[string]*scripted.Server{}}
	for _, cue := range cues {
		step := scripted.Say("Say new")
		if cue[1] != "" {
			args, err := json.Marshal(map[string]string{"command": cue[1]})
			testkit.Must(t, err)
			step = scripted.Use("bash", string(args))
		}
		step.Repeat = true
		m.scripts[cue[0]] = scripted.New(scripted.Options{}, step)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the script refuses a request that broke off
		r.Body = io.NopCloser(bytes.NewReader(body))
		first := slices.IndexFunc(cues, func(cue [2]string) bool { return bytes.Contains(body, []byte(cue[0])) })
		m.scripts[cues[first][0]].ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	m.url = server.URL + "/v1"
	return m
}

// runs counts the runs whose first request holds a text.
func (m *mender) runs(text string) (n int) {
	for _, script := range m.scripts {
		for _, request := range script.Requests() {
			if request.Messages[len(request.Messages)-1].Role == "user" && strings.Contains(request.Text(), text) {
				n++
			}
		}
	}
	return n
}

// A project passes its check if each file *.use has the name that api.txt has.
const (
	request = "Rename old to new."
	check   = `validate: {repairs: 0, checks: ['for f in *.use; do grep -qwf api.txt $f || { echo "$f calls what is gone"; exit 1; }; done']}`
)

// What people commit to main. It passes the check with each.
var (
	harmless  = testkit.Files{"README.md": "Read me again.\n"}
	caller    = testkit.Files{"b.use": "call old\n"}
	unfixable = testkit.Files{"frozen.use": "call old\n"}
	clash     = testkit.Files{"a.use": "call old twice\n"}
)

// project is a repository, with what its people have done there.
type project struct {
	forgetest.Repo
	team *team
	name string
	kim  forgetest.Person
	// mirror is the test's own copy, as of the last fetch.
	mirror string
	// commits and words are what kim has put on the pull request's branch, and into its description.
	commits, words []string
}

// project creates a repository whose .mm.yaml has more lines.
func (m *team) project(name string, config ...string) *project {
	repo := m.forge.Host(m.T, filepath.Base(m.Name())+"-"+name, testkit.Files{
		".mm.yaml": strings.Join(append(config, "strategy: agent", check), "\n"), "api.txt": "old\n", "a.use": "call old\n", "README.md": "Read me.\n",
	})
	return &project{Repo: repo, team: m, name: name}
}

// person is kim, who is invited only to where she is needed.
func (p *project) person() forgetest.Person {
	if p.kim == nil {
		p.kim = p.Person("kim")
	}
	return p.kim
}

// pull returns the latest pull request, or an empty one.
func (p *project) pull() (last forgetest.Pull) {
	if all := p.Pulls(); len(all) > 0 {
		last = all[len(all)-1]
	}
	return last
}

func (p *project) git(args ...string) string { return testkit.Git(p.team, p.mirror, args...) }

// fetch returns all the refs that mm could have pushed.
func (p *project) fetch() string {
	if p.mirror == "" {
		p.mirror = p.team.TempDir()
		p.git("init", "--quiet", "--bare")
	}
	p.git("fetch", "--quiet", "--prune", p.Git, "+refs/heads/*:refs/heads/*", "+refs/mm/*:refs/mm/*")
	return p.git("for-each-ref", "refs/heads/mm", "refs/mm")
}

// head returns the commit that the pull request's branch is at.
func (p *project) head() string {
	p.fetch()
	return p.git("rev-parse", p.pull().Head)
}

// try runs git, and reports whether that succeeded.
func (p *project) try(args ...string) (string, bool) {
	out, err := exec.Command("git", append([]string{"-C", p.mirror}, args...)...).Output()
	return strings.TrimSpace(string(out)), err == nil
}

// passes is the project's check, on a tree.
func (p *project) passes(tree string) bool {
	lacking, _ := p.try("grep", "-Lw", p.git("show", tree+":api.txt"), tree, "--", "*.use")
	return lacking == ""
}

func readsGreen(pull forgetest.Pull) bool { return strings.Contains(pull.Body, "✅ **Green") }

// audit checks what must hold whenever mm is done, without asking mm. It returns the pull request, and fetch's refs.
func (p *project) audit() (pull forgetest.Pull, refs string) {
	m := p.team
	m.Helper()
	pull, refs = p.pull(), p.fetch()
	m.want(p.passes("main"), "%s: main is broken", p.name)
	for _, commit := range p.commits {
		_, kept := p.try("merge-base", "--is-ancestor", commit, pull.Head)
		m.want(kept, "%s: a person's commit is lost", p.name)
	}
	for _, words := range p.words {
		m.want(strings.Contains(pull.Body, words), "%s: %q is lost from\n%s", p.name, words, pull.Body)
	}
	if pull.Open {
		merged, clean := p.try("merge-tree", "--write-tree", "main", pull.Head)
		sound := clean && p.passes(merged)
		m.want(sound || pull.Draft && !readsGreen(pull), "%s: merging it would break main, and it reads\n%s", p.name, pull.Body)
	}
	return pull, refs
}

// wantGreen also wants the pull request to be open, and no draft.
func (p *project) wantGreen() {
	p.team.Helper()
	pull := p.pull()
	p.team.want(pull.Open && !pull.Draft && readsGreen(pull), "%s is not open, ready and green: %+v", p.name, pull)
}

// held reports whether the pull request is a draft that gives a cause.
func (p *project) held(cause string) bool {
	pull := p.pull()
	line, _, _ := strings.Cut(pull.Body, "\n")
	return pull.Open && pull.Draft && !readsGreen(pull) && strings.Contains(line, "Do not merge") && strings.Contains(line, cause)
}

// told counts the comments on the pull request that hold a text.
func (p *project) told(text string) int {
	return len(slices.DeleteFunc(p.person().Comments(p.pull().Number), func(c string) bool { return !strings.Contains(c, text) }))
}

// writeBatch writes the spec of the batch say, and returns its file.
func (m *team) writeBatch(repos []*project, lines ...string) string {
	spec := "name: say\ntitle: Say new\n" + strings.Join(lines, "\n") + "\nrepos:\n"
	for _, p := range repos {
		spec += "- " + p.URL + "\n"
	}
	testkit.Write(m, m.dir, testkit.Files{"say.yaml": spec})
	return "say.yaml"
}

// row returns a project's part of a batch's report.
func (p *project) row(report gjson.Result) gjson.Result {
	return report.Get(fmt.Sprintf("repos.#(repo==%q)", p.URL))
}

// wantOutcome takes a reason for skipping or failing, or else a state.
func (p *project) wantOutcome(report gjson.Result, want string) {
	p.team.Helper()
	row := p.row(report)
	got := cmp.Or(row.Get("skipped").Str, row.Get("reason").Str, row.Get("state").Str)
	p.team.want(got == want, "%s: got %s, want %s, in %s", p.name, got, want, row.Get("@ugly"))
}
