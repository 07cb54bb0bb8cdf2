package journey_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"
)

func init() {
	commands["reply"] = (*journey).reply           // reply ANSWER EXIT PROGRAM ARG...: run it at a terminal, and answer its question
	commands["foreground"] = (*journey).foreground // foreground NAME PROGRAM ARG...: start it as a shell does, in a group of its own
	commands["suspended"] = (*journey).suspended   // suspended NAME: wait until that program has stopped
}

func (j *journey) reply(_ bool, args []string) {
	cmd := exec.Command(filepath.Join(j.bin, args[2]), args[3:]...)
	cmd.Dir, cmd.Env = j.ts.MkAbs("."), j.environ()
	terminal, err := pty.Start(cmd)
	j.ts.Check(err)
	defer terminal.Close()
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	var shown strings.Builder
	screen := bufio.NewReader(io.TeeReader(terminal, &shown))
	for err == nil && !strings.Contains(shown.String(), "[y/N]") {
		_, err = screen.ReadString(']')
	}
	fmt.Fprintln(terminal, args[0])
	_, _ = io.Copy(io.Discard, screen) // a terminal's end is an error
	_ = cmd.Wait()                     // the exit code is checked below
	if fmt.Fprint(j.ts.Stdout(), shown.String()); err != nil || cmd.ProcessState.ExitCode() != j.number(args[1]) {
		j.ts.Fatalf("want a question and the exit code %s; got %v and %d", args[1], err, cmd.ProcessState.ExitCode())
	}
}

func (j *journey) foreground(_ bool, args []string) {
	output, err := os.Create(filepath.Join(j.t.TempDir(), "output"))
	j.ts.Check(err)
	defer output.Close()
	cmd := exec.CommandContext(j.t.Context(), filepath.Join(j.bin, args[1]), args[2:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = j.ts.MkAbs("."), j.environ(), output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	j.ts.Check(cmd.Start())
	j.background[args[0]] = &process{cmd: cmd, stdout: output.Name(), stderr: output.Name()}
}

func (j *journey) suspended(_ bool, args []string) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", j.background[args[0]].cmd.Process.Pid))
		if j.ts.Check(err); strings.Contains(string(status), "T (stopped)") {
			return
		}
	}
	j.ts.Fatalf("%s was never suspended", args[0])
}
