// Package supervisor is the first process of a sandbox, and how the worker talks
// to it. It imports little, so that its init runs before most others: that halves
// the time that this binary takes to become a supervisor.
package supervisor

import (
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// Exit codes as shells give them.
const (
	exitCannotRun = 126
	ExitNotFound  = 127
	exitSignalled = 128
	ExitKilled    = exitSignalled + int(syscall.SIGKILL)
)

// supervisor is the first process of a box: it starts commands, reaps orphans
// and holds the box to its bounds.
type supervisor struct {
	config Config
	forks  chan func() // run on the one thread that all commands descend from

	mu      sync.Mutex
	running map[int]*child // by process id
	count   uint64
	news    string // a bound that a background process hit, for the next reply
}

// child is a command that has not been reaped.
type child struct {
	pid   int
	tag   uint64 // inherited by all that it starts
	limit string
	done  chan Reply
}

// Role is the first argument with which this binary runs as a supervisor. The second is an encoded Config.
const Role = "--mm-sandbox-supervisor"

func init() {
	if len(os.Args) < 3 || os.Args[1] != Role {
		return
	}
	// Not os.Exit: in a binary built for tests, its hooks sleep or write coverage files.
	if err := Run(os.Args[2], func() error { return nil }); err != nil {
		fmt.Fprintln(os.Stderr, "mm sandbox:", err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

// Run serves commands until the worker hangs up. It first calls confine, on the thread that they all descend from.
func Run(encodedConfig string, confine func() error) error {
	runtime.GOMAXPROCS(2)
	s := &supervisor{forks: make(chan func()), running: map[int]*child{}}
	if err := json.Unmarshal([]byte(encodedConfig), &s.config); err != nil {
		return err
	}
	control, err := unixConn(os.NewFile(controlFD, "control"))
	if err != nil {
		return err
	}
	// Signals are caught and dropped. Were they ignored, commands would inherit that.
	signal.Notify(make(chan os.Signal, 1))
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	if err := errors.Join(withholdInheritedFiles(), protectSupervisor(), s.startForking(confine)); err != nil {
		return err
	}
	if err := sendListeners(control, s.config.Listen); err != nil {
		return err
	}
	go s.reap(exits)
	go s.watch()
	for {
		files, err := ReceiveFiles(control, 4)
		if err != nil {
			s.mu.Lock() // for good: nothing may start after this
			s.killAll()
			return nil
		}
		go s.serve(files[0], files[1:])
	}
}

// withholdInheritedFiles keeps from commands the open files that whatever
// started the worker left to it, such as a lock or a CI runner's socket.
func withholdInheritedFiles() error {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

func (s *supervisor) startForking(confine func() error) error {
	ready := make(chan error)
	go func() {
		runtime.LockOSThread()
		leaveKeyring()
		ready <- confine()
		for fork := range s.forks {
			fork()
		}
	}()
	return <-ready
}

func sendListeners(control *net.UnixConn, addresses []string) error {
	var files []*os.File
	defer func() { CloseFiles(files...) }()
	for _, address := range addresses {
		tcp, err := net.ResolveTCPAddr("tcp", address)
		if err != nil {
			return err
		}
		listener, err := net.ListenTCP("tcp", tcp)
		if err != nil {
			return err
		}
		file, err := listener.File()
		listener.Close()
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	return SendFiles(control, files...)
}

func (s *supervisor) serve(socket *os.File, stdio []*os.File) {
	defer CloseFiles(stdio...)
	conn, err := unixConn(socket)
	if err != nil {
		return
	}
	defer conn.Close()
	var req Request
	if gob.NewDecoder(conn).Decode(&req) != nil {
		return
	}
	var result Reply
	if c, err := s.start(req, stdio); err != nil {
		fmt.Fprintln(stdio[2], err)
		result.ExitCode = exitCannotRun
		if errors.Is(err, fs.ErrNotExist) {
			result.ExitCode = ExitNotFound
		}
	} else {
		CloseFiles(stdio...)
		result = s.await(c, conn, req.Server)
	}
	_ = gob.NewEncoder(conn).Encode(result) // the worker may have stopped listening
}

func (s *supervisor) await(c *child, conn net.Conn, server bool) Reply {
	hungUp := make(chan struct{})
	go func() {
		_, _ = conn.Read(make([]byte, 1)) // nothing more is ever sent
		close(hungUp)
	}()
	select {
	case result := <-c.done:
		if server {
			killCommand(c)
		}
		return result
	case <-hungUp:
		killCommand(c)
		return <-c.done
	}
}

func (s *supervisor) start(req Request, stdio []*os.File) (*child, error) {
	if _, err := os.Stat(req.Dir); err != nil {
		return nil, err
	}
	program, err := lookPath(req.Args[0], req.Env)
	if err != nil {
		return nil, err
	}
	attr := &syscall.ProcAttr{
		Dir: req.Dir, Env: req.Env,
		Files: []uintptr{stdio[0].Fd(), stdio[1].Fd(), stdio[2].Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count++
	c := &child{tag: s.count, done: make(chan Reply, 1)}
	forked := make(chan error)
	s.forks <- func() {
		tagChildren(c.tag)
		var err error
		c.pid, err = syscall.ForkExec(program, req.Args, attr)
		forked <- err
	}
	if err := <-forked; err != nil {
		return nil, fmt.Errorf("%s: %w", req.Args[0], err)
	}
	s.running[c.pid] = c
	s.started(c)
	return c, nil
}

type notFoundError string

func (e notFoundError) Error() string { return string(e) + ": command not found" }
func (notFoundError) Unwrap() error   { return fs.ErrNotExist }

// lookPath searches the command's PATH, where exec.LookPath would search ours.
func lookPath(name string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, entry := range env {
		dirs, ok := strings.CutPrefix(entry, "PATH=")
		if !ok {
			continue
		}
		for _, dir := range filepath.SplitList(dirs) {
			path := filepath.Join(dir, name)
			if info, err := os.Stat(path); err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
				return path, nil
			}
		}
	}
	return "", notFoundError(name)
}

func (s *supervisor) reap(exits <-chan os.Signal) {
	for range exits {
		for s.reapOne() {
			continue
		}
	}
}

func (s *supervisor) reapOne() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	var status syscall.WaitStatus
	pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
	if pid <= 0 {
		return errors.Is(err, syscall.EINTR)
	}
	if c := s.running[pid]; c != nil {
		delete(s.running, pid)
		result := Reply{ExitCode: status.ExitStatus(), Limit: c.limit}
		if status.Signaled() {
			result.ExitCode = exitSignalled + int(status.Signal())
		}
		if result.Limit == "" {
			result.Limit, s.news = s.news, ""
		}
		c.done <- result
	}
	return true
}
