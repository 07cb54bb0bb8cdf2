//go:build linux

package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"example.com/mm/internal/forge/githubtest"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

// fleet is all that one test runs: NATS, the forge, the model and the workers.
type fleet struct {
	t *testing.T
	setup
	// dir is in the environment or the mounts of every process that a worker starts.
	dir, logs string

	nats               *cluster
	github             *githubtest.Server
	repos              []*githubtest.Repo
	remotes            []*remote
	model              *model
	forgeURL, modelURL string
	submitter          string

	mu      sync.Mutex
	workers map[string]*process // by token; those that have ended too
	latest  map[string]*process // by machine
}

// setup is what differs between fleets.
type setup struct {
	nodes, concurrency int
	repositories       []rules
	lease, drain       time.Duration
	// worker is the path of mm-worker.
	worker string
	// intercept decides what becomes of each request to the model or the forge.
	intercept func(*call)
	begun     func(task string)
}

// settings lifts two limits that are meant for gentler days: the pace that
// GitHub asks for, and the attempts after which a job is blamed for its workers' deaths.
// The audit knows each job that there is, so the workers submit none.
const settings = `git: {name: mm, email: mm@example.com}
sandbox: {mode: bubblewrap}
pace: {github: {gap: 10ms, perHour: 20000}}
limits: {attempts: 50}
triggers: {upkeep: false}
`

func newFleet(t *testing.T, s setup) *fleet {
	testkit.Need(t, "bwrap")
	f := &fleet{t: t, setup: s, dir: t.TempDir(), logs: t.ArtifactDir(), submitter: program(t, "mm-submit")}
	f.workers, f.latest = map[string]*process{}, map[string]*process{}
	testkit.Write(t, f.dir, testkit.Files{"worker.yaml": settings})
	f.github = githubtest.Start(t)
	for i, rules := range s.repositories {
		repo := f.github.Repo(t, repoName(i), project)
		f.repos, f.remotes = append(f.repos, repo), append(f.remotes, watch(t, repo.Dir, rules, repo.Pulls))
	}
	forge, err := url.Parse(f.github.URL)
	testkit.Must(t, err)
	f.model = newModel(s.begun)
	f.forgeURL, f.modelURL = f.front(httputil.NewSingleHostReverseProxy(forge)), f.front(f.model)
	f.nats = startCluster(t, s.nodes, f.logs)
	t.Cleanup(func() {
		for _, p := range f.living() {
			p.kill()
		}
	})
	return f
}

func repoName(i int) string { return fmt.Sprint("acme/repo", i+1) }

func (f *fleet) env(machine, natsURL string) []string {
	home := filepath.Join(f.dir, machine)
	return []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "NATS_URL=" + natsURL,
		"HOME=" + home, "MM_HOME=" + filepath.Join(home, "mm"), "MM_CACHE=" + filepath.Join(home, "cache"),
	}
}

// startWorker starts a worker, on whatever disk the machine's last one left behind.
func (f *fleet) startWorker(machine, natsURL string) (*process, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	token := fmt.Sprintf("ghp_madeUpForWorker%021d", len(f.workers))
	env := append(f.env(machine, natsURL), "OPENAI_BASE_URL="+f.modelURL+"/v1", "OPENAI_API_KEY="+token,
		"GITHUB_SERVER_URL="+f.forgeURL, "GITHUB_API_URL="+f.forgeURL+"/api/v3", "GITHUB_TOKEN="+token)
	p, err := start(filepath.Join(f.logs, machine+".log"), env, f.worker, "--verbose", "--allow-repo=*",
		"--config="+filepath.Join(f.dir, "worker.yaml"), fmt.Sprint("--concurrency=", f.concurrency), "--lease="+f.lease.String(), "--drain="+f.drain.String())
	if err == nil {
		f.workers[token], f.latest[machine] = p, p
	}
	return p, err
}

func (f *fleet) complain(err error) {
	if err != nil {
		f.t.Error(err)
	}
}

// keepRunning starts a machine's worker again whenever it ends, as a service manager does.
func (f *fleet) keepRunning(machine, natsURL string) {
	for {
		p, err := f.startWorker(machine, natsURL)
		if f.complain(err); err != nil {
			return
		}
		select {
		case <-p.ended:
		case <-f.t.Context().Done():
			return
		}
		if !p.struck.Load() {
			f.t.Errorf("%s ended by itself (%s):\n%s", machine, p.cmd.ProcessState, f.lastWords(machine))
			return
		}
	}
}

func (f *fleet) workerWith(token string) *process {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.workers[token]
}

func (f *fleet) workerOn(machine string) *process {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.latest[machine]
}

func (f *fleet) living() (workers []*process) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, p := range f.workers {
		if !p.hasEnded() {
			workers = append(workers, p)
		}
	}
	return workers
}

// mm runs mm-submit, and returns its standard output.
func (f *fleet) mm(args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(f.t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, f.submitter, args...)
	cmd.Env, cmd.SysProcAttr = f.env("submitter", f.nats.url()), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("mm-submit %s: %w: %s", strings.Join(args, " "), err, exit.Stderr)
	}
	return out, err
}

// submit sets the task's job. As a script would, it tries again under the same
// key when the queue is out of reach, and gives up on any other failure.
func (f *fleet) submit(t *task) error {
	args := []string{"--detach", "--json", "--key", t.name, "--repo", f.forgeURL + "/" + repoName(t.repo) + ".git", t.request()}
	if t.kind.pushes() {
		args = append(args, "--deliver", "push", "--branch", sharedBranch)
	}
	if t.has(retried) {
		args = append(args, "--tries", "2")
	}
	if t.kind == divided {
		f.model.learn(*t)
		args = append(args, "--each", `printf '%s\n' `+strings.Join(phrase.Each(t.parts, task.file), " "), "--each-check", `test -s "$MM_PART"`)
	}
	var out []byte
	var err error
	eventually(patience, func() bool {
		const outOfReach = 5
		out, err = f.mm(args...)
		exit, failed := errors.AsType[*exec.ExitError](err)
		return !failed || exit.ExitCode() != outOfReach
	})
	if err != nil {
		return err
	}
	var job queue.Job
	err = json.Unmarshal(out, &job)
	t.job = job.ID
	return err
}

// await returns the task's job once it has ended, and fails if patience runs out with no word to the model.
func (f *fleet) await(t task) (job queue.Job) {
	for {
		before := f.model.usage()
		out, err := f.mm("wait", "--json", t.job) // its exit code only repeats the job's state
		if json.Unmarshal(out, &job) == nil {
			return job
		} else if f.model.usage() == before {
			f.t.Errorf("%s did not end: %v", t, err)
			return job
		}
	}
}

// awaitAcks waits until no message is left that could wake a worker.
func (f *fleet) awaitAcks() {
	var left string
	var err error
	if !eventually(patience, func() bool {
		left, err = f.nats.leftInQueue(f.t.Context())
		return err == nil && left == ""
	}) {
		f.t.Errorf("every job has ended, and the work queue is not empty (error: %v): %s", err, left)
	}
}

// decline has the person delete a pull request's branch and close it. In the
// other order there is an instant in which GitHub takes a second pull request
// from a request that is already on its way, and no client can prevent that.
func (f *fleet) decline(repo int, pull githubtest.Pull) error {
	err := f.remotes[repo].deleteBranch(pull.Head)
	f.repos[repo].Close(pull.Number)
	return err
}

// judge runs the checker. The workers that are still there must be idle, with no process of any job.
func (f *fleet) judge(tasks []task) *audit {
	a, err := check(f.remotes, tasks, f.t.TempDir())
	testkit.Must(f.t, err)
	var idle []int
	for _, p := range f.living() {
		idle = append(idle, p.cmd.Process.Pid)
	}
	a.checkProcesses(f.dir, idle, patience/6)
	return a
}

// explain logs what the fleet itself has to say about a task that went wrong.
func (f *fleet) explain(t task) {
	status, _ := f.mm("status", t.job) // whatever they print helps
	log, _ := f.mm("logs", t.job)
	f.t.Logf("%s:\n%s%s", t, status, log)
}

// lastWords returns the end of a machine's log.
func (f *fleet) lastWords(machine string) []byte {
	log, _ := os.ReadFile(filepath.Join(f.logs, machine+".log")) // empty will do
	return log[max(0, len(log)-2000):]
}
