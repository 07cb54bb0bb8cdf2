package supervisor

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"
)

// The worker and a supervisor share a control socket that carries only open
// files. The supervisor sends its listeners once, to say that it is ready. For
// each command, the worker sends a new socket and three standard files. On that
// socket go one request and one reply, as gobs, which keep arguments that are not
// UTF-8; ending it before the reply kills the command.

const controlFD = 3

// KillTimeout is how long a supervisor gets to kill processes before it counts as broken.
const KillTimeout = 15 * time.Second

// Config is what a supervisor is started with.
type Config struct {
	Listen              []string
	MemoryMB, Processes int
}

// Encode returns the argument that follows Role.
func (c Config) Encode() string {
	data, _ := json.Marshal(c) // strings and numbers always encode
	return string(data)
}

// Request is a command to start.
type Request struct {
	Args, Env []string
	Dir       string
	// Server means that what the command started dies when it exits.
	Server bool
}

// Reply says how a command ended.
type Reply struct {
	ExitCode int
	Limit    string
}

// SocketPair returns our end of a new socket, and the one to hand over.
func SocketPair() (*net.UnixConn, *os.File, error) {
	// macOS cannot set close-on-exec at creation, so keep forks out meanwhile.
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs := os.NewFile(uintptr(fds[1]), "socket")
	ours, err := unixConn(os.NewFile(uintptr(fds[0]), "socket"))
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return ours, theirs, nil
}

// unixConn takes over the file.
func unixConn(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	unix, ok := conn.(*net.UnixConn)
	if !ok {
		conn.Close()
		return nil, fmt.Errorf("%s is not a Unix socket", file.Name())
	}
	return unix, nil
}

// SendFiles passes open files to the other end.
func SendFiles(conn *net.UnixConn, files ...*os.File) error {
	var rights []byte
	if len(files) > 0 {
		fds := make([]int, len(files))
		for i, file := range files {
			fds[i] = int(file.Fd())
		}
		rights = syscall.UnixRights(fds...)
	}
	_, _, err := conn.WriteMsgUnix([]byte{0}, rights, nil)
	return err
}

// ReceiveFiles takes what one SendFiles passed, which must be so many files.
func ReceiveFiles(conn *net.UnixConn, count int) ([]*os.File, error) {
	rights := make([]byte, syscall.CmsgSpace(4*count))
	n, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil {
		return nil, err
	}
	if n == 0 {
		return nil, io.EOF
	}
	messages, err := syscall.ParseSocketControlMessage(rights[:size])
	if err != nil {
		return nil, err
	}
	var files []*os.File
	for _, message := range messages {
		fds, _ := syscall.ParseUnixRights(&message) // any other message shows in the count
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	if len(files) != count {
		CloseFiles(files...)
		return nil, fmt.Errorf("received %d open files, not %d", len(files), count)
	}
	return files, nil
}

// CloseFiles closes each, whatever fails.
func CloseFiles(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}
