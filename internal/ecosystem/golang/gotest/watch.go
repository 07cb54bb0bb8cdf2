package gotest

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// watchName is the name under which this program runs a test binary and watches it for a hang.
// go test's own -timeout would do for a whole package, but tests can read that one, and some then fail.
const watchName = "mm-watch-tests"

// hangLine starts what is printed for a test that is given up on. It is how go test words its own timeout.
const hangLine = "panic: test timed out"

func watch(limit string, args []string) (int, error) {
	patience, err := time.ParseDuration(limit)
	if err != nil {
		return 1, err
	}
	output, pipe, err := os.Pipe()
	if err != nil {
		return 1, err
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, pipe, pipe
	if err := cmd.Start(); err != nil {
		return 1, err
	}
	pipe.Close()
	moves, copied := make(chan int), make(chan struct{})
	go func() {
		defer close(moves)
		follow(bufio.NewReader(output), func(running int) { moves <- running })
	}()
	go func() {
		defer close(copied)
		supervise(cmd.Process, moves, patience)
	}()
	code, err := exitCode(cmd.Wait())
	// A process that a test left behind may hold the pipe open.
	_ = output.SetReadDeadline(time.Now().Add(5 * time.Second))
	<-copied
	return code, err
}

// idleFactor is how much longer a test may wait than it may compute. Waiting is what most slow tests do.
const idleFactor = 10

// supervise stops a test binary in which no test has started or ended for too long.
func supervise(p *os.Process, moves <-chan int, patience time.Duration) {
	const ticks = 10 // in each patience
	clock := time.NewTicker(max(patience/ticks, time.Millisecond))
	defer clock.Stop()
	for running, silent, busy, used := 0, 0, 0, ""; ; {
		select {
		case now, open := <-moves:
			if !open {
				return
			}
			running, silent, busy = now, 0, 0
			continue
		case <-clock.C:
		}
		if now := processorTime(p.Pid); now != used {
			used, busy = now, busy+1
		}
		if silent++; running > 0 && (busy >= ticks && 2*busy > silent || silent >= idleFactor*ticks) {
			fmt.Printf("\n%s after %s\n", hangLine, time.Duration(silent)*patience/ticks)
			_ = p.Signal(syscall.SIGQUIT) // which prints the stacks
			time.AfterFunc(time.Second, func() { _ = p.Kill() })
			running = 0
		}
	}
}

// processorTime returns a text that changes as a process computes, or "" on a system that does not tell.
func processorTime(pid int) string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 12 {
		return string(fields[11]) + " " + string(fields[12])
	}
	return ""
}

// follow passes a test binary's output on, and reports how many tests are under way whenever one starts or ends.
func follow(output *bufio.Reader, moved func(running int)) {
	const mark = "\x16" // with which the binary sets its own lines apart under -json
	for running := 0; ; {
		line, err := output.ReadSlice('\n')
		_, _ = os.Stdout.Write(line)
		if _, own, marked := bytes.Cut(line, []byte(mark)); marked {
			switch own = bytes.TrimSpace(own); {
			case bytes.HasPrefix(own, []byte("=== RUN")):
				running++
				moved(running)
			case bytes.HasPrefix(own, []byte("--- ")):
				running--
				moved(running)
			}
		}
		if err != nil && err != bufio.ErrBufferFull { //nolint:errorlint // ReadSlice returns it bare
			return
		}
	}
}
