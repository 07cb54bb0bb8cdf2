package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"example.com/mm/internal/sandbox/supervisor"
	"example.com/mm/internal/text/phrase"
)

// Spawn starts a server that speaks on its standard input and output. It lives
// until Close, not until ctx ends. Once it has died, Read's error has the end of
// its standard error.
func (b *Box) Spawn(ctx context.Context, args []string) (io.ReadWriteCloser, error) {
	var ours, theirs [3]*os.File
	defer func() { supervisor.CloseFiles(theirs[:]...) }()
	var errs [3]error
	theirs[0], ours[0], errs[0] = os.Pipe()
	ours[1], theirs[1], errs[1] = os.Pipe()
	ours[2], theirs[2], errs[2] = os.Pipe()
	err := errors.Join(errs[:]...)
	var p placed
	if err == nil {
		p, err = b.begin(ctx, Command{Args: args}, true, theirs)
	}
	if err != nil {
		supervisor.CloseFiles(ours[:]...)
		return nil, err
	}
	s := &server{name: args[0], call: p.call, stdin: ours[0], stdout: ours[1]}
	s.stderrCopy = startCopy(ours[2], &s.stderr, func() {})
	return s, nil
}

type server struct {
	name          string
	call          *call
	stdin, stdout *os.File
	stderr        phrase.Ending
	stderrCopy    *outputCopy
	endOnce       sync.Once
}

func (s *server) Write(p []byte) (int, error) { return s.stdin.Write(p) }

func (s *server) Read(p []byte) (int, error) {
	n, err := s.stdout.Read(p)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	// A dying process closes its files just before its exit code is known.
	select {
	case <-s.call.done:
	case <-time.After(time.Second):
	}
	s.end()
	if s.call.err != nil {
		return n, fmt.Errorf("%s ended with the sandbox: %s", s.name, s.stderr.String())
	}
	return n, fmt.Errorf("%s exited with code %d: %s", s.name, s.call.reply.ExitCode, cmp.Or(s.call.reply.Limit, s.stderr.String()))
}

func (s *server) end() {
	s.endOnce.Do(func() {
		s.call.kill()
		s.call.conn.Close()
		_ = s.stderrCopy.finish() // a tail never fails
	})
}

func (s *server) Close() error {
	supervisor.CloseFiles(s.stdin, s.stdout)
	s.end()
	return nil
}
