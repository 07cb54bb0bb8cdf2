package journey_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"example.com/mm/internal/testing/testkit"
)

// patience bounds every wait, so that a journey that hangs fails with its log.
const patience = 5 * time.Minute

// process is a program whose output goes to files.
type process struct {
	cmd            *exec.Cmd
	stdout, stderr string
}

// environ returns the script's variables, which testscript shows only to a program that it runs.
func (j *journey) environ() []string {
	file := filepath.Join(j.t.TempDir(), "env") // not standard output, which would fill the log
	j.ts.Check(j.ts.Exec("sh", "-c", `env > "$0"`, file))
	return strings.Split(strings.TrimSpace(j.ts.ReadFile(file)), "\n")
}

// launch starts a program. An argument "<FILE" is its standard input.
func (j *journey) launch(args []string) *process {
	dir := j.t.TempDir()
	p := &process{stdout: filepath.Join(dir, "stdout"), stderr: filepath.Join(dir, "stderr")}
	var stdin io.Reader
	if file, ok := strings.CutPrefix(args[len(args)-1], "<"); ok {
		stdin, args = strings.NewReader(j.ts.ReadFile(file)), args[:len(args)-1]
	}
	p.cmd = exec.Command(filepath.Join(j.bin, args[0]), args[1:]...)
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdin = j.ts.MkAbs("."), j.environ(), stdin
	for path, stream := range map[string]*io.Writer{p.stdout: &p.cmd.Stdout, p.stderr: &p.cmd.Stderr} {
		file, err := os.Create(path)
		j.ts.Check(err)
		defer file.Close()
		*stream = file
	}
	j.ts.Check(p.cmd.Start())
	limit := time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() })
	j.ts.Defer(func() {
		limit.Stop()
		// Both fail, harmlessly, for a program that has been waited for.
		_ = p.cmd.Process.Signal(syscall.SIGTERM)
		_ = p.cmd.Wait()
	})
	return p
}

func (j *journey) run(_ bool, args []string) { j.await(j.launch(args[1:]), j.number(args[0])) }

func (j *journey) start(_ bool, args []string) { j.background[args[0]] = j.launch(args[1:]) }

func (j *journey) finish(_ bool, args []string) { j.await(j.background[args[0]], j.number(args[1])) }

func (j *journey) signal(_ bool, args []string) {
	signals := map[string]os.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL}
	j.ts.Check(j.background[args[0]].cmd.Process.Signal(signals[args[1]]))
}

func (j *journey) logged(_ bool, args []string) {
	p, pattern := j.background[args[0]], regexp.MustCompile(args[1])
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		text := j.ts.ReadFile(p.stderr)
		if j.noteJob(text); pattern.MatchString(text) {
			return
		}
		if time.Now().After(deadline) {
			j.ts.Fatalf("%s never logged %s:\n%s", args[0], pattern, text)
		}
	}
}

// await waits for a program, and makes its output the script's stdout and stderr.
func (j *journey) await(p *process, want int) {
	_ = p.cmd.Wait() // the exit code is checked below
	stdout, stderr := j.ts.ReadFile(p.stdout), j.ts.ReadFile(p.stderr)
	if got := p.cmd.ProcessState.ExitCode(); got != want {
		j.ts.Fatalf("exit code %d, want %d\n[stderr]\n%s[stdout]\n%s", got, want, stderr, stdout)
	}
	j.printed = stdout
	j.noteJob(stderr)
	if job := gjson.Parse(stdout); job.IsObject() && job.Get("state").Exists() {
		j.ts.Setenv("JOB", job.Get("id").Str)
		j.checkDelivery(job)
	}
	_, _ = io.WriteString(j.ts.Stdout(), stdout) // these are buffers
	_, _ = io.WriteString(j.ts.Stderr(), stderr)
}

var jobLine = regexp.MustCompile(`(?m)^job (\w+)$`)

func (j *journey) noteJob(progress string) {
	if match := jobLine.FindStringSubmatch(progress); match != nil {
		j.ts.Setenv("JOB", match[1])
	}
}

// checkDelivery holds every job of every journey to the promise: the tree on
// the remote is the one that was checked, and it was not red.
func (j *journey) checkDelivery(job gjson.Result) {
	branch := job.Get("delivery.branch").Str
	if j.ts.Setenv("BRANCH", branch); branch == "" {
		return
	}
	remote, dir := job.Get("spec.repo").Str, j.t.TempDir()
	if j.forge.git != "" {
		remote = j.forge.git
	}
	testkit.Git(j.t, dir, "init", "--quiet", "--bare")
	testkit.Git(j.t, dir, "fetch", "--quiet", remote, "refs/heads/"+branch)
	got := testkit.Git(j.t, dir, "log", "-1", "--format=%H %T %(trailers:key=Mm-Job,valueonly)", "FETCH_HEAD")
	want := job.Get("delivery.commit").Str + " " + job.Get("evidence.tree").Str + " "
	// A retry may publish the commit of the job that it repeats.
	if got != want+job.Get("id").Str && got != want+job.Get("retry_of").Str || job.Get("verdict").Str == "red" {
		j.ts.Fatalf("the remote has the commit, tree and job\n%s, and the job, which is %s, says\n%s", got, job.Get("verdict"), want)
	}
}

var expectation = regexp.MustCompile(`(?s)^([^=~]+)([=~])(.*)$`)

func (j *journey) job(_ bool, args []string) {
	if !gjson.Valid(j.printed) {
		j.ts.Fatalf("standard output is not one JSON value:\n%s", j.printed)
	}
	for _, arg := range args {
		parts := expectation.FindStringSubmatch(arg)
		value := gjson.Get(j.printed, parts[1])
		got := value.String()
		if value.Type == gjson.Null || value.Type == gjson.JSON {
			got = value.Get("@ugly").Raw
		}
		if !value.Exists() || parts[2] == "=" && got != parts[3] || parts[2] == "~" && !regexp.MustCompile(parts[3]).MatchString(got) {
			j.ts.Fatalf("%s is %q, want %s", parts[1], got, arg)
		}
	}
}

func (j *journey) keep(_ bool, args []string) {
	j.ts.Setenv(args[0], gjson.Get(j.printed, args[1]).String())
}
