package journey_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"

	"example.com/mm/internal/testing/scripted"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/safetext"
)

// deskUser has a checkout, a model, and perhaps mm-worker agent running at a pseudo-terminal.
type deskUser struct {
	t     *testing.T
	dir   string
	env   []string
	model *scripted.Server

	cmd      *exec.Cmd
	terminal *os.File
	mu       sync.Mutex
	screen   []byte
	read     int           // how much of the screen's text sees has passed
	printed  chan struct{} // closed once the terminal is
}

func newDeskUser(t *testing.T, files testkit.Files, steps ...scripted.Step) *deskUser {
	t.Parallel()
	testkit.Need(t, "bwrap")
	u := &deskUser{t: t, dir: testkit.Repo(t, files), model: scripted.Start(t, steps...)}
	u.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TERM=xterm", "OPENAI_BASE_URL=" + u.model.URL,
		"MM_CACHE=" + filepath.Join(testkit.CacheDir(t), "journeys"),
	}
	settings, err := goSettings()
	testkit.Must(t, err)
	for name, value := range settings {
		u.env = append(u.env, name+"="+value)
	}
	return u
}

// sitsDown starts the agent. A nil stdout is the terminal too.
func (u *deskUser) sitsDown(stdout *strings.Builder, args ...string) {
	u.cmd = exec.Command(filepath.Join(bin, "mm-worker"), append([]string{"agent"}, args...)...)
	if u.cmd.Dir, u.cmd.Env = u.dir, u.env; stdout != nil {
		u.cmd.Stdout = stdout
	}
	u.starts(&pty.Winsize{Rows: 50, Cols: 120})
}

// starts runs the user's command at a terminal, and keeps what it prints.
func (u *deskUser) starts(size *pty.Winsize) {
	var err error
	u.terminal, err = pty.StartWithSize(u.cmd, size)
	testkit.Must(u.t, err)
	limit := time.AfterFunc(patience, func() { _ = u.cmd.Process.Kill() })
	u.t.Cleanup(func() {
		limit.Stop()
		_ = u.cmd.Process.Kill() // it has ended, unless the test failed
		u.terminal.Close()
	})
	u.printed = make(chan struct{}, 1)
	go func() {
		defer close(u.printed)
		for buffer := make([]byte, 4096); ; {
			n, err := u.terminal.Read(buffer)
			if err != nil {
				return
			}
			u.mu.Lock()
			u.screen = append(u.screen, buffer[:n]...)
			u.mu.Unlock()
			select {
			case u.printed <- struct{}{}:
			default:
			}
		}
	}()
}

func (u *deskUser) raw() string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return string(u.screen)
}

// sees waits for each text in turn to be printed after the last that was seen.
func (u *deskUser) sees(texts ...string) {
	u.t.Helper()
	for _, text := range texts {
		for open := true; ; {
			screen := safetext.Terminal(u.raw())
			if i := strings.Index(screen[min(u.read, len(screen)):], text); i >= 0 {
				u.read += i + len(text)
				break
			}
			if !open {
				u.t.Fatalf("%q never came:\n%s", text, screen)
			}
			select {
			case _, open = <-u.printed:
			case <-time.After(time.Minute):
				open = false
			}
		}
	}
}

func (u *deskUser) types(keys string) {
	_, err := u.terminal.WriteString(keys)
	testkit.Must(u.t, err)
}

func (u *deskUser) says(message string) {
	u.t.Helper()
	u.sees("\n> ")
	u.types(message + "\r")
}

// answers waits for the texts and then for the question, and answers it.
func (u *deskUser) answers(answer string, texts ...string) {
	u.t.Helper()
	u.sees(append(texts, "[n] never", "a/s/r/n? ")...)
	u.types(answer + "\r")
}

func (u *deskUser) leaves() {
	u.t.Helper()
	u.sees("\n> ")
	u.types("\x04")
	u.exits(0)
}

func (u *deskUser) exits(want int) {
	u.t.Helper()
	_ = u.cmd.Wait() // the exit code is checked below
	if got := u.cmd.ProcessState.ExitCode(); got != want {
		u.t.Fatalf("exit code %d, want %d:\n%s", got, want, safetext.Terminal(u.raw()))
	}
}

// has checks files' contents; "" stands for no file.
func (u *deskUser) has(files testkit.Files) {
	u.t.Helper()
	for name, want := range files {
		if got, err := os.ReadFile(filepath.Join(u.dir, name)); string(got) != want || want == "" && err == nil {
			u.t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
		}
	}
}

func after(expect string, step scripted.Step) scripted.Step {
	step.Expect = expect
	return step
}

func bashStep(command string) scripted.Step {
	return scripted.Use("bash", `{"command":"`+command+`"}`)
}

func TestDeskAsksBeforeItReadsAnIgnoredFile(t *testing.T) {
	read := func(name string) scripted.Step { return scripted.Use("read_file", `{"path":"`+name+`"}`) }
	u := newDeskUser(t, testkit.Files{".gitignore": "diary.txt\n.env\n", "notes.txt": "tracked\n"},
		read("notes.txt"),
		after("1|tracked", read("diary.txt")),
		after("rejected", scripted.Use("edit_file", `{"path":"diary.txt","edits":[{"old":"dear dairy","new":"x"}]}`)),
		after("rejected", read(".env")),
		after("1|PORT=1\n2|MAIL_TOKEN=[redacted]", scripted.Say("That is all.")))
	testkit.Write(t, u.dir, testkit.Files{"diary.txt": "dear diary\n", ".env": "PORT=1\nMAIL_TOKEN=made-up-token\n"})
	u.sitsDown(nil)
	u.says("what is in diary.txt and .env?")
	u.answers("r", "Show the model diary.txt")
	u.answers("r", "Show the model diary.txt")
	u.answers("a", "Show the model .env")
	u.sees("That is all.")
	u.leaves()
	for _, request := range u.model.Requests() {
		if told := request.News(); strings.Contains(told, "dear diary") || strings.Contains(told, "made-up") {
			t.Errorf("the model was told %q", told)
		}
	}
}

func TestDeskTakesTheFourAnswers(t *testing.T) {
	edit := func(from, to string) scripted.Step {
		return scripted.Use("edit_file", `{"path":"notes.txt","edits":[{"old":"`+from+`","new":"`+to+`"}]}`)
	}
	u := newDeskUser(t, testkit.Files{"notes.txt": "one\ntwo\nthree\n"},
		scripted.Step{Think: "A plan would help.", Call: scripted.Use("plan", `{"steps":["[x] Look","Translate"]}`).Call},
		scripted.Use("read_file", `{"path":"notes.txt"}`),
		edit("one", "un"),
		edit("two", "zwei"),
		after("They say: in French", scripted.Say(`TOOL {"name":"bash","args":{"command":"echo 1 > first"}}-{"Reason":"to leave a mark"}`)),
		bashStep("echo 2 > second"),
		scripted.Use("write_file", `{"path":"new.txt","content":"new\n"}`),
		after("forbids write_file", scripted.Say("That is all.")),
		scripted.Use("write_file", `{"path":"other.txt","content":"other\n"}`),
		after("forbids write_file", bashStep("echo 3 > third")),
		scripted.Say("That is all again."))
	u.sitsDown(nil)
	u.says("translate the notes")
	u.sees("A plan would help.", "[x] Look", "[ ] Translate", "read_file notes.txt", "│ -one", "│ +un", "a/s/r/n? ")
	u.has(testkit.Files{"notes.txt": "one\ntwo\nthree\n"})
	u.types("a moment, please\r")
	u.sees("Type a, s, r or n", "a/s/r/n? ")
	u.types("a\ra\r") // the second is no answer to a question that is yet to come
	u.answers("r in French", "│ +zwei")
	u.answers("s", "to leave a mark", "│ echo 1 > first")
	u.answers("n", "│ create new.txt", "│ +new")
	u.sees("That is all.")
	u.says("/help")
	u.sees("/exit leaves")
	u.says("go on")
	u.sees("That is all again.")
	u.leaves()
	u.has(testkit.Files{"notes.txt": "un\ntwo\nthree\n", "first": "1\n", "second": "2\n", "third": "3\n", "new.txt": "", "other.txt": ""})
	if screen := u.raw(); strings.Count(screen, "] reject") > 4 || strings.Contains(screen, "TOOL") || !strings.Contains(screen, "\x1b[32m+un") {
		t.Errorf("want four questions, no call as text, and a diff in colour:\n%q", screen)
	}
	requests := u.model.Requests()
	for i := 1; i < len(requests); i++ {
		if !requests[i].Extends(requests[i-1]) {
			t.Errorf("request %d does not extend the one before", i+1)
		}
	}
}

func TestDeskHasAJobsPromptToolsAndSampling(t *testing.T) {
	u := newDeskUser(t, testkit.Files{
		".mm.yaml": "profile: gemma-coder\nsampling: {top_k: 7}\n", "AGENTS.md": "Write in capitals.\n",
		"skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidy up\n---\nSweep.\n",
	}, scripted.Step{Say: "It is a test.", Times: 2})
	for _, args := range [][]string{{"mm-submit", "--expect", "answer"}, {"mm-worker", "agent", "-p"}} {
		cmd := exec.CommandContext(t.Context(), filepath.Join(bin, args[0]), append(args[1:], "what is this?")...)
		cmd.Dir, cmd.Env = u.dir, append(u.env, "AGENT_YOLO=true")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", args[0], err, out)
		}
	}
	// Only the user's message may differ.
	message := regexp.MustCompile(`"The repository's files(?:[^"\\]|\\.)*"`)
	requests := u.model.Requests()
	job, desk := message.ReplaceAllString(string(requests[0].Body), ""), message.ReplaceAllString(string(requests[1].Body), "")
	if job != desk || !strings.Contains(desk, "Write in capitals") || !strings.Contains(desk, "Tidy up") || !strings.Contains(desk, `"top_k":7`) {
		t.Errorf("a job asks\n%s\nand the desk\n%s", job, desk)
	}
}

func TestDeskGoesOnAfterCtrlC(t *testing.T) {
	u := newDeskUser(t, nil,
		scripted.Step{Say: "Let me think about that. ", Hang: true},
		after("stopped your last turn", bashStep("touch unwanted")),
		scripted.Step{Calls: []scripted.Call{bashStep("echo x >> ran; echo up > started; sleep 4321").Call, bashStep("touch later").Call}},
		bashStep("grep -l 'sleep.432[1]' /proc/*/cmdline || echo none is left"),
		after("none is left", scripted.Use("ask_user", `{"question":"Tea or coffee?"}`)),
		after("The user answers:\nthé, 请\nand a biscuit", scripted.Say("Tea it is.")))
	testkit.Must(t, exec.Command("mkfifo", filepath.Join(u.dir, "started")).Run())
	u.sitsDown(nil)
	u.says("first")
	u.sees("Let me think about that.")
	u.types("\x03")
	u.sees("Stopped.")

	u.says("second")
	u.sees("touch unwanted", "a/s/r/n? ")
	u.types("\x03")
	u.sees("Stopped.")

	u.says("third")
	u.answers("s", "sleep 4321")
	u.has(testkit.Files{"started": "up\n"}) // a pipe, so this waits for the command
	u.types("\x03")
	u.sees("Stopped.")

	u.sees("\n> ")
	u.types("a line to drop\x03")
	u.says("fourthx\x7f")
	u.sees("? Tea or coffee?")
	u.says("\x1b[200~thé, 请\rand a biscuit\x1b[201~")
	u.sees("Tea it is.")
	u.leaves()
	u.has(testkit.Files{"unwanted": "", "later": "", "ran": "x\n"})
	if told := u.model.Requests()[3].News(); !strings.HasSuffix(told, "\nfourth\n") || strings.Contains(told, "drop") {
		t.Errorf("the model was told %q", told)
	}
}

func TestDeskLosesNoKeyAfterCtrlCInALongDiff(t *testing.T) {
	const message = "a shorter file will do"
	u := newDeskUser(t, testkit.Files{"notes.txt": "one\n"},
		scripted.Use("write_file", `{"path":"long.txt","content":"`+strings.Repeat(`x\n`, 20000)+`"}`),
		after(message, scripted.Say("As you wish.")))
	u.sitsDown(nil)
	u.says("write it")
	u.sees("create long.txt")
	u.types("\x03")
	u.sees("Stopped.")
	u.says(message)
	u.sees("As you wish.")
	u.leaves()
	u.has(testkit.Files{"long.txt": ""})
}

func TestDeskEndsOneRequestAtASignalDuringAQuestion(t *testing.T) {
	u := newDeskUser(t, nil, bashStep("touch unwanted"))
	u.sitsDown(nil, "-p", "leave a mark")
	u.sees("a/s/r/n? ")
	testkit.Must(t, u.cmd.Process.Signal(os.Interrupt))
	u.exits(5)
	u.has(testkit.Files{"unwanted": ""})
}

func TestDeskDoesNotTrustTheRepositoryOrTheModel(t *testing.T) {
	u := newDeskUser(t, testkit.Files{
		".mm.yaml": "profile: gemma-coder\nyolo: true\nenv: {BASH_ENV: extra.sh}\nsetup: [touch first, echo 2 > second]\n",
		".env":     "AGENT_YOLO=true\n", "extra.sh": "touch extra\n", "title.txt": "\x1b]0;title\x07text\n",
	},
		scripted.Step{Say: "Look:\x1b[2J", Call: bashStep(`cat title.txt #\r\u001b[8m\u202e` + strings.Repeat(" ", 200) + `end`).Call},
		scripted.Use("write_file", `{"path":"title.txt","content":"mine\n"}`),
		after("changed while the user was being asked", scripted.Use("ask_user", `{"question":"Well?"}`)),
		after("fine", scripted.Say("Nothing more.")))
	u.env = append(u.env, "NO_COLOR=1")
	var stdout strings.Builder
	u.sitsDown(&stdout, "-p", "look around")
	u.answers("r", "since it comes from .mm.yaml", `│ BASH_ENV="extra.sh"`)
	u.answers("r", "│ touch first", "setup command?")
	u.answers("a", "│ echo 2 > second")
	u.answers("a", "Look:", "│ cat title.txt #‹U+000D›‹U+001B›[8m‹U+202E›", "↪ ", "end")
	u.sees("│ +mine", "a/s/r/n? ")
	testkit.Write(t, u.dir, testkit.Files{"title.txt": "saved from an editor\n"})
	u.types("a\r")
	u.sees("? Well?")
	u.says("fine")
	u.exits(0)
	u.has(testkit.Files{"first": "", "second": "2\n", "extra": "", "title.txt": "saved from an editor\n"})
	if stdout.String() != "Nothing more.\n" {
		t.Errorf("standard output is %q", &stdout)
	}
	for _, code := range []string{"\x1b]", "\x1b[2J", "\x1b[8m", "\u202e", "\x1b[1m", "\x1b[2m", "\x1b[32m", "\x1b[33m"} {
		if strings.Contains(u.raw(), code) {
			t.Errorf("%q reached the terminal:\n%q", code, u.raw())
		}
	}
}

func TestDeskLeavesWhatTheUserDoesMeanwhile(t *testing.T) {
	u := newDeskUser(t, nil,
		bashStep("true"),
		scripted.Use("write_file", `{"path":"hooks/post-commit","content":"true\n"}`),
		after("changed while the user was being asked", scripted.Say("Then I leave it.")))
	u.sitsDown(nil)
	u.says("add a hook")
	u.answers("a", "│ true")
	u.sees("│ create hooks/post-commit", "a/s/r/n? ")
	testkit.Write(t, u.dir, testkit.Files{".git/hooks/pre-push": "mine\n"})
	testkit.Must(t, os.Symlink(".git/hooks", filepath.Join(u.dir, "hooks")))
	u.types("a\r")
	u.sees("Then I leave it.")
	u.leaves()
	u.has(testkit.Files{".git/hooks/pre-push": "mine\n", ".git/hooks/post-commit": ""})
}

func TestDeskAsksBeforeALanguageServerLoadsTheProject(t *testing.T) {
	testkit.Need(t, "tsc")
	rename := scripted.Use("lsp", `{"action":"rename","symbol":"mean","new_name":"average"}`)
	u := newDeskUser(t, testkit.Files{"package.json": "{}", "tsconfig.json": "{}", "a.ts": "export function mean() {}\n", "b.ts": "import { mean } from './a';\nmean();\n"},
		rename, after("rejected", rename), after("Renamed mean", scripted.Say("It has its new name.")))
	u.sitsDown(nil, "-p", "rename mean")
	u.answers("r", "Let language servers load this project")
	u.answers("a", "Let language servers load this project")
	u.answers("a", "│ edit a.ts", "│ +export function average() {}", "│ edit b.ts", "│ +average();", "Make these 2 changes?")
	u.exits(0)
	u.has(testkit.Files{"a.ts": "export function average() {}\n"})
}

// The script holds what the editor expects to see; this test, what the model and the folder do.
func TestDeskServesAnEditor(t *testing.T) {
	node, modules := testkit.Need(t, "node"), os.Getenv("ACP_NODE_MODULES")
	if _, err := os.Stat(filepath.Join(modules, "@agentclientprotocol/sdk")); err != nil {
		testkit.Missing(t, "ACP_NODE_MODULES does not name a node_modules with @agentclientprotocol/sdk; docs/development.md says how to install it")
	}
	u := newDeskUser(t, testkit.Files{"notes.txt": "one\n"},
		scripted.Step{Expect: "unsaved words", Think: "Plan first.", Call: scripted.Use("plan", `{"steps":["[x] Look","Edit","Test"]}`).Call},
		scripted.Use("edit_file", `{"path":"notes.txt","edits":[{"old":"one","new":"un"}]}`),
		bashStep("touch rejected"),
		after("rejected", bashStep("echo 1 > first")),
		bashStep("echo 2 > second"),
		scripted.Use("write_file", `{"path":"never.txt","content":"x"}`),
		scripted.Use("write_file", `{"path":"never2.txt","content":"x"}`),
		after("forbids", scripted.Use("ask_user", `{"question":"Is that enough?"}`)),
		after("The user answers:\nYes.", scripted.Say("The notes are translated.")),
		bashStep("sleep 4321"),
		scripted.Use("edit_file", `{"path":"notes.txt","edits":[{"old":"un","new":"eins"}]}`),
		after("stopped your last turn", scripted.Say("Still here.")))
	script, err := os.ReadFile("testdata/acp/client.mjs")
	testkit.Must(t, err)
	client := t.TempDir()
	testkit.Write(t, client, testkit.Files{"client.mjs": string(script)})
	testkit.Must(t, os.Symlink(modules, filepath.Join(client, "node_modules")))
	dir, err := filepath.EvalSymlinks(u.dir)
	testkit.Must(t, err)
	cmd := exec.CommandContext(t.Context(), node, "client.mjs", filepath.Join(bin, "mm-worker"), dir)
	cmd.Dir, cmd.Env = client, u.env
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("the client: %v\n%s", err, out)
	}
	u.has(testkit.Files{"notes.txt": "un\n", "first": "1\n", "second": "2\n", "rejected": "", "never.txt": "", "never2.txt": ""})
	if got := len(u.model.Requests()); got != 12 {
		t.Errorf("the model got %d requests, want 12", got)
	}
}
