package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/mm/internal/sandbox/supervisor"
)

const (
	defaultMaxOutput = 256 << 20
	restartedNews    = "The sandbox stopped and was started again: background processes and temporary files are gone."
)

// Command is one program to run in a Box.
type Command struct {
	Args []string
	// Dir is relative to the checkout.
	Dir string
	// Env adds NAME=value entries to the box's environment.
	Env []string
	// Stdin is empty if nil.
	Stdin io.Reader
	// Stdout and Stderr are dropped if nil. The same writer for both gets one
	// pipe, which keeps the order.
	Stdout, Stderr io.Writer
	// Timeout is unlimited if 0.
	Timeout time.Duration
	// MaxOutput is the number of bytes on either stream after which the command is killed; 0 means 256 MiB.
	MaxOutput int64
	// Setup opens the package sources while it runs, even if the network is off.
	Setup bool
}

// Result says how a command ended.
type Result struct {
	// ExitCode is 127 for a missing program, and 128 plus the number of a fatal signal.
	ExitCode int
	TimedOut bool
	// Limit is a sentence for the model if a bound other than time was hit, a
	// connection was refused, or the box had to start again. It may tell of a
	// background process, so only ExitCode says whether this command failed.
	Limit string
	// Refused says that Limit tells only of a refused connection, as it would in any other run.
	Refused bool
	// DiskFull says that the disk was seen to be full while the command ran. Limit then says so too.
	DiskFull bool
	Duration time.Duration
}

// Shell returns the Args that run a script with bash.
func Shell(script string) []string { return []string{"bash", "-c", script} }

// Script is Shell for a command from a config, a batch or a flag. As in CI systems, it fails at the first line or part of a pipe that fails.
func Script(script string) []string {
	// `! lint | grep X` asks what grep finds. Were lint's failure the pipe's, it would pass.
	if line := strings.TrimSpace(script); strings.HasPrefix(line, "!") && !strings.Contains(line, "\n") {
		return []string{"bash", "-e", "-c", script}
	}
	return []string{"bash", "-e", "-o", "pipefail", "-c", script}
}

// Run returns when the command exits, even if a background child still holds
// its output; that child lives on. A timeout, or the end of ctx, kills the
// command and all that it started. An error means that ctx ended, a writer
// failed or the sandbox itself broke.
func (b *Box) Run(ctx context.Context, cmd Command) (Result, error) {
	began := time.Now()
	streams, err := openStreams(cmd)
	if err != nil {
		return Result{}, err
	}
	p, err := b.begin(ctx, cmd, false, streams.theirs)
	streams.closeTheirs()
	if err != nil {
		return Result{}, errors.Join(err, streams.finish())
	}
	defer p.conn.Close()
	defer p.endSetup()

	var result Result
	var timeout <-chan time.Time
	if cmd.Timeout > 0 {
		timeout = time.After(cmd.Timeout)
	}
	poll := time.NewTicker(diskPoll)
	defer poll.Stop()
	for running := true; running; {
		running = false
		select {
		case <-poll.C:
			running = true
		case <-p.done:
		case <-timeout:
			result.TimedOut = true
		case <-streams.failed:
		case <-ctx.Done():
		}
		result.DiskFull = result.DiskFull || b.diskFull()
	}
	p.kill()
	err = streams.finish()
	result.ExitCode, result.Limit, result.Duration = p.reply.ExitCode, p.reply.Limit, time.Since(began)
	if result.DiskFull {
		result.Limit = strings.TrimSpace(result.Limit + " " + diskFullNews)
	}
	if p.restarted {
		result.Limit = cmp.Or(result.Limit, restartedNews)
	}
	if errors.Is(err, errTooMuchOutput) {
		result.ExitCode, err = supervisor.ExitKilled, nil
		result.Limit = fmt.Sprintf("The command was killed for printing more than %d bytes.", cmp.Or(cmd.MaxOutput, defaultMaxOutput))
	}
	if p.err != nil {
		p.session.stop()
		result.ExitCode, result.Limit = supervisor.ExitKilled, restartedNews
		_, _, err = b.running(ctx)
	}
	if result.Limit == "" {
		result.Limit = p.session.gateway.refusedSince(began)
		result.Refused = result.Limit != ""
	}
	return result, cmp.Or(ctx.Err(), err)
}

// placed is a call, with where it runs.
type placed struct {
	*call
	session   *session
	restarted bool
	endSetup  func()
}

func (b *Box) begin(ctx context.Context, cmd Command, server bool, stdio [3]*os.File) (placed, error) {
	if len(cmd.Args) == 0 {
		return placed{}, errors.New("the command is empty")
	}
	if cmd.Dir != "" && !filepath.IsLocal(cmd.Dir) {
		return placed{}, fmt.Errorf("the folder %q is not inside the checkout", cmd.Dir)
	}
	if err := ctx.Err(); err != nil {
		return placed{}, err
	}
	for attempt := 0; ; attempt++ {
		s, restarted, err := b.running(ctx)
		if err != nil {
			return placed{}, err
		}
		dir := filepath.Join(b.Dir(), cmd.Dir)
		req := supervisor.Request{Args: cmd.Args, Dir: dir, Env: b.environment(s, dir, cmd), Server: server}
		p := placed{session: s, restarted: restarted, endSetup: func() {}}
		if cmd.Setup {
			p.endSetup = s.gateway.beginSetup()
		}
		if p.call, err = s.begin(req, stdio[0], stdio[1], stdio[2]); err == nil {
			return p, nil
		}
		p.endSetup()
		if !errors.Is(err, errSupervisorGone) || attempt > 0 {
			return placed{}, err
		}
		s.stop()
	}
}
