// Package journey_test runs the built programs as users do. Each file in
// testdata/journeys is one behaviour, told in testscript's language with the
// commands listed in commands below. The model is always a scripted one.
package journey_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/mm/internal/forge/githubtest"
	"example.com/mm/internal/testing/scripted"
	"example.com/mm/internal/testing/testkit"
)

var commands = map[string]func(*journey, bool, []string){
	// Programs, in programs_test.go.
	"run":    (*journey).run,    // run EXIT PROGRAM ARG...: run it, and expect that exit code
	"start":  (*journey).start,  // start NAME PROGRAM ARG...: run it in the background
	"logged": (*journey).logged, // logged NAME REGEXP: wait until its standard error matches
	"signal": (*journey).signal, // signal NAME INT|TERM|KILL
	"finish": (*journey).finish, // finish NAME EXIT: wait for its end
	"job":    (*journey).job,    // job PATH=VALUE|PATH~REGEXP...: check the JSON last printed
	"keep":   (*journey).keep,   // keep NAME PATH: set a variable to a value in that JSON
	// The model, in model_test.go.
	"model":    (*journey).serveModel, // model SCRIPT...: serve these steps, or add them
	"requests": (*journey).requests,   // requests N: the model has been asked just that often
	"asked":    (*journey).asked,      // asked N: wait for that many requests
	"saw":      (*journey).saw,        // [!] saw REGEXP: some request matches
	"prompts":  (*journey).prompts,    // prompts BYTES: the first request fits, and each extends the last
	// Repositories and servers, in servers_test.go.
	"project":  (*journey).project,  // project [failing|passing]: commit ./repo, with the sample in it
	"nats":     (*journey).nats,     // nats [CONFIG]: start a nats-server, and set NATS_URL
	"gitea":    (*journey).gitea,    // gitea [private] FOLDER: put it on a Gitea, and set REPO
	"github":   (*journey).github,   // github FOLDER: the same on the GitHub test server
	"pulls":    (*journey).pulls,    // pulls: print the pull requests of REPO as JSON
	"follow":   (*journey).follow,   // follow REGEXP: print the page at the link that matches in a pull request
	"postgres": (*journey).postgres, // postgres: start a PostgreSQL, and set PGPORT
	"expand":   (*journey).expand,   // expand FILE: replace ${NAME} in it
	"needs":    (*journey).needs,    // needs PROGRAM
	// Batches and schedules, in batch_test.go.
	"org":     (*journey).org,     // org COUNT FOLDER [NTH FOLDER]: fill the organisation acme, every nth from the second folder
	"tally":   (*journey).tally,   // tally: print its pull requests and the requests so far, as JSON
	"limit":   (*journey).limit,   // limit REQUESTS WRITES WINDOW: enforce these rate limits
	"refused": (*journey).refused, // refused: wait until a request has gone over the latest limits
	"settle":  (*journey).settle,  // settle merge|close|retarget|red N: do so to the pull request of its nth repository
	"overdue": (*journey).overdue, // overdue SPEC: store its nightly schedule as if that was a week ago
	"fired":   (*journey).fired,   // fired: wait until a worker has fired it
	// The morning, in inbox_test.go.
	"pat":    (*journey).pat,    // pat approve|object N; pat commit N BRANCH FILE TEXT; pat ci N REF STATE: a person, in its nth repository
	"chat":   (*journey).chat,   // chat: start a chat's webhook, and set CHAT_URL
	"posted": (*journey).posted, // posted N: wait for that many messages, and print all that there are as JSON
	// Issues and comments, in threads_test.go.
	"as":       (*journey).as,       // as USER VERB ARG...: do something on the forge
	"told":     (*journey).told,     // told N REGEXP: wait until mm's last comment on N matches, and print them all as JSON
	"hook":     (*journey).hook,     // hook NAME json|form: have Gitea send REPO's events to that worker
	"branch":   (*journey).branch,   // branch: set BRANCH to the head of the last pull request
	"workflow": (*journey).workflow, // workflow: run the example workflow's last step on event.json
	"restore":  (*journey).restore,  // restore FILE: put a queue from testdata/stored into NATS; in stored_test.go
	// A fleet's troubles, in fleet_test.go.
	"get":    (*journey).get,    // get NAME PATH STATUS: wait until that worker's route answers so, and print it
	"spoil":  (*journey).spoil,  // spoil METHOD STATUS|lost...: the GitHub test server fails its next such requests
	"rotate": (*journey).rotate, // rotate TOKEN: it takes only this token from now on
	"app":    (*journey).app,    // app: log in to it as an App; again, expire that App's tokens
}

// journey is the state of one script.
type journey struct {
	ts *testscript.TestScript
	t  *testing.T
	// bin holds its programs.
	bin string

	acme organisation

	background map[string]*process
	printed    string // the standard output of the last program to end
	model      *scripted.Server
	measured   int // how many of its requests prompts has looked at
	forge      forge
	hub        *githubtest.Server
	hubApp     *githubtest.App
	posts      chan string // to the chat
	messages   []string
}

// bin holds the programs under test.
var bin string

func TestMain(m *testing.M) { os.Exit(buildAndRun(m)) }

func buildAndRun(m *testing.M) (code int) {
	var err error
	if bin, err = os.MkdirTemp("", "mm-bin"); err != nil {
		fmt.Println(err)
		return 1
	}
	defer os.RemoveAll(bin)
	if err := build("-o", bin, "../../../cmd/...", "github.com/nats-io/nats-server/v2"); err != nil {
		fmt.Println(err)
		return 1
	}
	return m.Run()
}

func build(args ...string) error {
	if out, err := exec.Command("go", append([]string{"build"}, args...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("building the programs: %w\n%s", err, out)
	}
	return nil
}

func TestJourneys(t *testing.T) {
	testkit.Need(t, "bwrap")
	files, err := filepath.Glob("testdata/journeys/*.txtar")
	testkit.Must(t, err)
	for _, name := range racing() {
		if !slices.Contains(files, "testdata/journeys/"+name+".txtar") {
			t.Errorf("MM_RACE_JOURNEYS names %q, which is no journey", name)
		}
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			t.Parallel()
			j := &journey{t: t, bin: bin, background: map[string]*process{}}
			cmds := map[string]func(*testscript.TestScript, bool, []string){}
			for name, command := range commands {
				cmds[name] = func(ts *testscript.TestScript, neg bool, args []string) {
					if j.ts = ts; neg && name != "saw" {
						ts.Fatalf("%s cannot be negated", name)
					}
					command(j, neg, args)
				}
			}
			testscript.RunT(inline{t}, testscript.Params{Files: []string{file}, Cmds: cmds, Setup: j.setUp, RequireExplicitExec: true})
		})
	}
}

// inline runs a script in the test that it is given, which the journey's servers belong to.
type inline struct{ *testing.T }

func (i inline) Run(_ string, script func(testscript.T)) { script(i) }
func (inline) Parallel()                                 {}
func (inline) Verbose() bool                             { return testing.Verbose() }

// setUp gives the script a home of its own, and the toolchain settings of whoever runs the tests.
func (j *journey) setUp(env *testscript.Env) error {
	if slices.Contains(racing(), filepath.Base(j.t.Name())) {
		if err := j.watchForRaces(env); err != nil {
			return err
		}
	}
	home := filepath.Join(env.WorkDir, "home")
	testkit.Write(j.t, home, testkit.Files{".gitconfig": "[user]\nname = Sam Roe\nemail = sam@example.com\n[init]\ndefaultBranch = main\n"})
	env.Setenv("HOME", home)
	env.Setenv("MM_HOME", filepath.Join(home, "mm"))
	env.Setenv("MM_CACHE", filepath.Join(testkit.CacheDir(j.t), "journeys"))
	env.Setenv("PATH", j.bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	settings, err := goSettings()
	for name, value := range settings {
		env.Setenv(name, value)
	}
	return err
}

var goSettings = sync.OnceValues(func() (settings map[string]string, err error) {
	out, err := exec.Command("go", "env", "-json", "GOCACHE", "GOFLAGS", "GOTOOLCHAIN").Output()
	if err != nil {
		return nil, err
	}
	return settings, json.Unmarshal(out, &settings)
})

func (j *journey) needs(_ bool, args []string) { testkit.Need(j.t, args[0]) }

var variable = regexp.MustCompile(`\$\{\w+\}`)

func (j *journey) expanded(text string) string {
	return variable.ReplaceAllStringFunc(text, func(name string) string { return j.ts.Getenv(name[2 : len(name)-1]) })
}

func (j *journey) expand(_ bool, args []string) {
	j.ts.Check(os.WriteFile(j.ts.MkAbs(args[0]), []byte(j.expanded(j.ts.ReadFile(args[0]))), 0o600))
}

func (j *journey) number(text string) int {
	n, err := strconv.Atoi(text)
	j.ts.Check(err)
	return n
}

func (j *journey) setenv(pairs []string) {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		j.ts.Setenv(name, value)
	}
}
