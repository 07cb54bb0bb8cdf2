package lsp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/mm/internal/agent/workdir"
	"example.com/mm/internal/text/safetext"
)

const (
	startTimeout = 20 * time.Second
	// requestTimeout covers the first indexing of a large workspace.
	requestTimeout = 5 * time.Minute
)

type spawner = func(ctx context.Context, args []string) (io.ReadWriteCloser, error)

// Options says where and how servers run.
type Options struct {
	// Root is the workspace on this machine.
	Root string
	// SeenAs is its path for the servers; empty means Root.
	SeenAs string
	// Spawn starts a program in the workspace and returns its standard input and
	// output. Closing them stops it.
	Spawn func(ctx context.Context, args []string) (io.ReadWriteCloser, error)
	// Servers are the servers to choose from; nil means Defaults.
	Servers []Server
	// Memo, if set, is a folder in which to remember the servers that started, so that Open need not try them each time.
	Memo string
}

// Request is one question, or a rename.
type Request struct {
	// Action is one of Actions.
	Action string
	// Symbol is a name, which may be qualified: Mean, Sample.Mean, stats::mean.
	Symbol string
	// Path and Line, from 1, choose among symbols of one name. Path is also
	// the file for symbols, and the file or folder for diagnostics.
	Path    string
	Line    int
	NewName string
}

// Actions returns what a Request can ask for.
func Actions() []string {
	return []string{"definition", "references", "hover", "symbols", "diagnostics", "rename"}
}

// Client is the language servers of one workspace. It serves one request at a time.
type Client struct {
	dir      workspace
	spawn    spawner
	warnings []string
	usable   bool
	initial  scan

	mu     sync.Mutex
	slots  []*slot
	closed bool
}

// slot is a server, running or not.
type slot struct {
	server  Server
	command []string // the one that last started
	conn    *conn
	// linked is true once the server is to run withLinkedLibrary.
	linked bool
}

// Open finds out which servers the workspace needs, and whether they start.
// That takes only a greeting: no server reads the workspace before the first request.
func Open(ctx context.Context, options Options) (*Client, error) {
	if options.Spawn == nil {
		return nil, errors.New("language servers need Options.Spawn")
	}
	if options.Servers == nil {
		options.Servers = Defaults()
	}
	c := &Client{spawn: options.Spawn}
	for _, server := range options.Servers {
		if err := server.Check(); err != nil {
			return nil, err
		}
		c.slots = append(c.slots, &slot{server: server})
	}
	var err error
	if c.dir.Dir, err = workdir.Open(options.Root, options.SeenAs); err != nil {
		return nil, err
	}
	c.initial = c.dir.scan()
	c.probe(ctx, options.Memo)
	if err := ctx.Err(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Client) probe(ctx context.Context, memo string) {
	needed := c.slotsFor(c.initial, "")
	failures := make([]error, len(needed))
	var group sync.WaitGroup
	for i, s := range needed {
		greeting := greetingOf(memo, s.server)
		if greeting.known() {
			continue
		}
		group.Go(func() {
			var greeted *conn
			if greeted, failures[i] = c.start(ctx, s); failures[i] == nil {
				greeted.close()
				greeting.remember()
			}
		})
	}
	group.Wait()
	for i, err := range failures {
		if err == nil {
			c.usable = true
			continue
		}
		c.warnings = append(c.warnings, fmt.Sprintf("%v; for lsp on %s files, %s", err, needed[i].server.Extensions[0], needed[i].server.advice()))
	}
}

// Usable says whether a server starts for any language of the workspace.
func (c *Client) Usable() bool { return c.usable }

// Warnings names, a line each, the servers that the workspace needs and that do not start.
func (c *Client) Warnings() []string { return slices.Clone(c.warnings) }

// Close stops the servers.
func (c *Client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	for _, s := range c.slots {
		if s.conn != nil {
			s.conn.close()
		}
	}
	return c.dir.Close()
}

// start tries each program of the command's name: the first may be a stub, as rustup's is.
func (c *Client) start(ctx context.Context, s *slot) (*conn, error) {
	commands := [][]string{s.command}
	if s.command == nil {
		commands = candidates(s.server.Command)
	}
	var first error
	for _, command := range commands {
		ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("it did not answer within %s", startTimeout))
		args := command
		if s.linked {
			args = withLinkedLibrary(command)
		}
		started, err := dial(ctx, c.dir, c.spawn, s.server, args)
		cancel()
		if err == nil {
			s.command = command
			return started, nil
		}
		if first == nil {
			first = err
		}
	}
	return nil, fmt.Errorf("the language server %s cannot start (%s)", s.server.name(), safetext.Line(first.Error(), 300))
}

func candidates(command []string) [][]string {
	commands := [][]string{command}
	if strings.Contains(command[0], "/") {
		return commands
	}
	var seen []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		program, err := exec.LookPath(filepath.Join(dir, command[0]))
		if err != nil || !filepath.IsAbs(dir) {
			continue
		}
		target, _ := filepath.EvalSymlinks(program)
		if len(seen) > 0 && !slices.Contains(seen, target) {
			commands = append(commands, append([]string{program}, command[1:]...))
		}
		seen = append(seen, target)
	}
	return commands
}

// slotsFor returns the servers for a file, or for the workspace if name is no file.
func (c *Client) slotsFor(files scan, name string) []*slot {
	var slots []*slot
	for _, s := range c.slots {
		if s.server.handles(name) {
			return []*slot{s}
		}
		if files.needs(s.server) {
			slots = append(slots, s)
		}
	}
	return slots
}

// connect returns a slot's server, running and up to date.
func (c *Client) connect(ctx context.Context, s *slot, files scan) (*conn, error) {
	if s.conn == nil || s.conn.dead() {
		if s.conn != nil {
			s.conn.close()
		}
		started, err := c.start(ctx, s)
		if err != nil {
			return nil, err
		}
		s.conn = started
		if err := started.begin(ctx, files); err != nil {
			return nil, err
		}
	}
	if err := s.conn.sync(ctx, files); err != nil || s.linked || !s.conn.lacksLibrary() {
		return s.conn, err
	}
	s.conn.close()
	s.conn, s.linked = nil, true
	return c.connect(ctx, s, files)
}

// Do carries out a request. Its result and its error are written for a model.
func (c *Client) Do(ctx context.Context, request Request) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return "", errors.New("the language servers are closed")
	}
	if !slices.Contains(Actions(), request.Action) {
		return "", fmt.Errorf("there is no action %q; the actions are %s", request.Action, strings.Join(Actions(), ", "))
	}
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout,
		fmt.Errorf("the language server was not ready within %s; use grep and edit_file instead", requestTimeout))
	defer cancel()
	result, err := c.attempt(ctx, request)
	if errors.Is(err, errCrashed) {
		// No file changes before the server's last answer, so this repeats nothing.
		result, err = c.attempt(ctx, request)
	}
	return result, err
}

func (c *Client) attempt(ctx context.Context, request Request) (string, error) {
	q, err := c.newQuery(request)
	if err != nil {
		return "", err
	}
	var result string
	switch request.Action {
	case "symbols":
		result, err = q.symbols(ctx)
	case "diagnostics":
		result, err = q.diagnostics(ctx)
	default:
		result, err = q.aboutSymbol(ctx)
	}
	notes := strings.Join(q.notes, "")
	if err != nil {
		return "", fmt.Errorf("%w%s", err, notes)
	}
	return result + notes, nil
}
