//go:build linux

package chaos

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"example.com/mm/internal/testing/testkit"
)

var (
	seed    = flag.Uint64("seed", 1, "chooses the storm's jobs and faults")
	jobs    = flag.Int("jobs", 16, "how many jobs go through the storm")
	parts   = flag.Int("parts", fewParts, "how many parts the migration has")
	mutants = flag.Bool("mutants", false, "build workers that lack a fence, and see that the checker catches each")
)

// patience bounds every wait, so that a fleet that hangs fails with its logs.
const patience = 3 * time.Minute

// root is the module's folder.
const root = "../../.."

// bin holds the programs under test.
var bin string

func TestMain(m *testing.M) {
	// These tests mostly wait for leases, so more can run than there are cores. The command line still wins.
	err := flag.Set("test.parallel", "8")
	if err == nil {
		bin, err = os.MkdirTemp("", "mm-bin")
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	defer os.RemoveAll(bin)
	m.Run()
}

var buildPrograms = sync.OnceValue(func() error {
	return build("-o", bin, "./cmd/...", "github.com/nats-io/nats-server/v2")
})

func build(args ...string) error {
	// Without debug tables, linking takes half the time.
	cmd := exec.Command("go", append([]string{"build", "-ldflags=-s -w"}, args...)...)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building the programs: %w\n%s", err, out)
	}
	return nil
}

func program(t *testing.T, name string) string {
	testkit.Must(t, buildPrograms())
	return filepath.Join(bin, name)
}

// process is a program that runs until it is signalled, or else until the test ends.
type process struct {
	cmd   *exec.Cmd
	ended chan struct{}
	// struck is set while a fault has hold of the process, and stays set if that ends it.
	struck atomic.Bool
}

// start adds the program's output to the file log.
func start(log string, env []string, args ...string) (*process, error) {
	file, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	p := &process{cmd: exec.Command(args[0], args[1:]...), ended: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = env, file, file
	// A test that times out runs no cleanup.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // ProcessState has the outcome
		close(p.ended)
	}()
	return p, nil
}

func (p *process) signal(s syscall.Signal) {
	_ = p.cmd.Process.Signal(s) // fails only if it has ended
}

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.ended
}

// freeze returns once the process has stopped, which is some time after the signal is sent.
func (p *process) freeze() {
	p.signal(syscall.SIGSTOP)
	eventually(patience, func() bool {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", p.cmd.Process.Pid)) // the pattern is well formed
		return p.hasEnded() || !slices.ContainsFunc(threads, func(file string) bool {
			status, err := os.ReadFile(file)
			// A thread that waits for a child to start runs none of the program until it too has stopped.
			return err == nil && !stopped.Match(status)
		})
	})
}

var stopped = regexp.MustCompile(`State:\s+[TD]`)

func (p *process) hasEnded() bool { return closed(p.ended) }

// stop sends SIGTERM, and wants a clean exit.
func (p *process) stop() error {
	p.signal(syscall.SIGTERM)
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.signal(syscall.SIGQUIT) // puts its stacks in its log
		<-p.ended
		return fmt.Errorf("process %d was still there %s after SIGTERM", p.cmd.Process.Pid, patience)
	}
	if !p.cmd.ProcessState.Success() {
		return fmt.Errorf("process %d answered SIGTERM with %s", p.cmd.Process.Pid, p.cmd.ProcessState)
	}
	return nil
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// eventually polls for a state of another process, and reports whether it came within the limit.
func eventually(limit time.Duration, reached func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := 20 * time.Millisecond; !reached(); pause = min(2*pause, 250*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
