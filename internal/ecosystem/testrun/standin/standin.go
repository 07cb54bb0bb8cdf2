// Package standin lets this program take the place of a build tool on a check's PATH, to follow what the tool prints.
package standin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"example.com/mm/internal/ecosystem/testrun"
)

// Call is one start of a stand-in.
type Call struct {
	testrun.Session
	Args []string

	program string
	env     []string // as it was given
}

// Serve ends the process with what run returns, if this program was started under the name. It is for an init,
// so that every program that links the gate, a test binary included, can stand in.
func Serve(name string, run func(*Call) (code int, err error)) {
	if filepath.Base(os.Args[0]) != name {
		return
	}
	code, err := serve(name, run)
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
	}
	syscall.Exit(code) // os.Exit would run the hooks of a -race or -cover build
}

func serve(name string, run func(*Call) (int, error)) (int, error) {
	c := &Call{Args: os.Args[1:], env: os.Environ()}
	settings := os.Getenv(testrun.SessionVar)
	// A runner that a test starts is that test's own business, so it gets the real one.
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return isSelf(filepath.Join(dir, name)) })
	err := errors.Join(os.Setenv("PATH", strings.Join(path, ":")), os.Unsetenv(testrun.SessionVar))
	if err != nil {
		return 1, err
	}
	if c.program, err = exec.LookPath(name); err != nil {
		return 127, err
	}
	if settings == "" {
		return c.Pass()
	}
	if err := json.Unmarshal([]byte(settings), &c.Session); err != nil {
		return 1, fmt.Errorf("read %s: %w", testrun.SessionVar, err)
	}
	return run(c)
}

func isSelf(program string) bool {
	self, _ := os.Executable() // if that is unknown, nothing is the same file
	own, _ := os.Stat(self)
	other, err := os.Stat(program)
	return err == nil && os.SameFile(own, other)
}

// Pass hands the call to the real program as it is. It returns only if that does not start.
func (c *Call) Pass() (int, error) {
	return 1, syscall.Exec(c.program, append([]string{c.program}, c.Args...), c.env)
}

// Follow runs the real program, and gives read the lines of both its outputs in their order, each with its end.
func (c *Call) Follow(args []string, read func(line string)) (code int, err error) {
	// A reader that leaves early, such as `head`, must not end this process before the report is saved.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	output := &lines{read: read}
	cmd := exec.Command(c.program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, output, output
	cmd.WaitDelay = 5 * time.Second // a process that a test left behind may hold the pipe open
	err = cmd.Run()
	output.flush()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return max(exit.ExitCode(), 1), nil
	} else if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return 1, err
	}
	return 0, nil
}

// Finish saves the report, and returns the stand-in's exit status, given the real program's.
func (c *Call) Finish(report testrun.Report, code int) (int, error) {
	if err := c.Save(report); err != nil {
		return 1, err
	}
	return status(report, c.Known, code), nil
}

// status fails for a failed suite whatever the program said, and passes if only known tests failed.
func status(report testrun.Report, known []string, code int) int {
	excused := false
	for path, suite := range report.Suites {
		failures := suite.Failures()
		unknown := func(test string) bool { return !testrun.Known(known, path, test) }
		if suite.Failed && (suite.Crashed || len(failures) == 0 || slices.ContainsFunc(failures, unknown)) {
			return max(code, 1)
		}
		excused = excused || suite.Failed
	}
	if excused && !report.BuildFailed {
		return 0
	}
	return code
}

// Below returns an absolute path as one below a root, if it is.
func Below(root, path string) (string, bool) {
	return strings.CutPrefix(filepath.Clean(path), root+"/")
}

// maxLine bounds what is held of a line. A longer one is read in parts.
const maxLine = 4 << 20

// lines is an io.Writer that passes on whole lines.
type lines struct {
	read func(string)
	held []byte
}

func (l *lines) Write(text []byte) (int, error) {
	for part := range bytes.Lines(text) {
		l.held = append(l.held, part...)
		if part[len(part)-1] == '\n' || len(l.held) > maxLine {
			l.flush()
		}
	}
	return len(text), nil
}

func (l *lines) flush() {
	if len(l.held) > 0 {
		l.read(string(l.held))
		l.held = l.held[:0]
	}
}
