// Package terminal is the front of the desk for a person at a terminal, and for a script.
package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"

	"github.com/reeflective/readline"
	"golang.org/x/term"

	"example.com/mm/agentloop"
	"example.com/mm/internal/cli"
	"example.com/mm/internal/interactive"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

// errStopped is a turn that the person stopped.
var errStopped = errors.New("stopped")

// Terminal is an interactive.Front on the process's own streams. All but the answer of Once goes to standard error.
type Terminal struct {
	view
	messages input
	// conversation outlasts its turns. It is nil for one request, whose turn ends the program if it is stopped.
	conversation context.Context
}

// Present reports whether there is a terminal at which a person can be asked.
func Present() bool { return term.IsTerminal(stdin()) && isTerminal(os.Stderr) }

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// New returns the front for one request, or for a conversation.
func New(once bool) *Terminal {
	streams := !once || isTerminal(os.Stdout) && isTerminal(os.Stderr)
	return &Terminal{view: view{Clock: cli.Clock{Out: os.Stderr}, streams: streams, open: interactive.Replied, spaced: true}}
}

// Greet says where the agent works, and on what terms.
func (t *Terminal) Greet(s *interactive.Session) {
	terms := "asks before each change or command"
	if s.Yolo {
		terms = "yolo"
	}
	t.line(cli.Bold, "mm in "+safetext.Line(s.Root, 500))
	t.line(cli.Faint, safetext.Line(fmt.Sprintf("%s · profile %s · %s", cmp.Or(s.Model(), "a model"), s.Profile(), terms), 500))
	for _, warning := range s.Warnings() {
		t.Show(interactive.Event{Kind: interactive.Warning, Text: warning})
	}
}

// Recap says what state a resumed job is in, and what became of its changes.
func (t *Terminal) Recap(job *interactive.Job, changes string) {
	t.print(cli.StateColour(job.State), safetext.Line(fmt.Sprintf("job %s, %s: %s", job.ID, job.State, changes), 1000))
	for _, part := range [][2]string{{"request", job.Spec.Request}, {"cause", job.Detail}, {"answer", job.Answer}} {
		if part[1] != "" {
			t.line(cli.Faint, fmt.Sprintf("  %-8s %s", part[0], safetext.Line(part[1], 600)))
		}
	}
	if job.State == queue.Waiting {
		t.line(cli.Faint, "  It still waits in the queue. To end it there: mm-submit cancel "+safetext.Line(job.ID, 100))
		t.question(job.Question)
	}
}

func (t *Terminal) question(text string) { t.print(cli.Yellow, "? "+safetext.Terminal(text)) }

// Once runs one request, and prints its answer. Its error is a cli.Exit.
func (t *Terminal) Once(ctx context.Context, s *interactive.Session, message string) error {
	for {
		outcome, err := t.turn(ctx, s, message)
		switch {
		case errors.Is(err, errStopped) || ctx.Err() != nil:
			return cli.ExitUnreachable
		case err != nil:
			return cli.ExitFailed
		case outcome.Question == "" && t.streams:
			return nil
		case outcome.Question == "":
			_, err := fmt.Fprintln(os.Stdout, safetext.Terminal(outcome.Answer))
			return err
		case !Present():
			return cli.ExitWaiting
		}
		for message = ""; strings.TrimSpace(message) == ""; {
			if message, err = t.prompt(ctx); err != nil {
				return cli.ExitWaiting
			}
		}
	}
}

// Converse takes message after message, until the person leaves.
func (t *Terminal) Converse(ctx context.Context, s *interactive.Session) error {
	const help = "Ctrl-C stops a turn, /new forgets the conversation, and Ctrl-D or /exit leaves."
	t.line(cli.Faint, help)
	t.conversation = ctx
	for {
		message, err := t.prompt(ctx)
		switch message = strings.TrimSpace(message); {
		case ctx.Err() != nil:
			return cli.ExitUnreachable
		case errors.Is(err, readline.ErrInterrupt):
		case errors.Is(err, io.EOF), strings.EqualFold(message, "/exit"):
			return nil
		case err != nil:
			return err
		case strings.EqualFold(message, "/new"):
			s.Forget()
			t.line(cli.Faint, "A new conversation begins.")
		case strings.LastIndexAny(message, "/. \n") == 0 && message[0] == '/':
			t.line(cli.Faint, help) // a mistyped command is not worth a request
		case message != "":
			_, _ = t.turn(ctx, s, message) // it has shown how it ended
		}
	}
}

func (t *Terminal) prompt(ctx context.Context) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	t.print("")
	t.spaced = false
	return t.messages.read(ctx, t.screen().Paint(cli.Bold, "> "))
}

// turn runs a turn that Ctrl-C stops, and shows its question or its failure.
func (t *Terminal) turn(ctx context.Context, s *interactive.Session, message string) (agentloop.Outcome, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	var interrupted atomic.Bool
	go func() {
		select {
		case <-interrupts:
			interrupted.Store(true)
			stop(errStopped)
		case <-ctx.Done():
		}
	}()
	stopClock := t.Tick()
	outcome, err := s.Turn(ctx, message)
	stopClock()
	switch {
	case err != nil && (interrupted.Load() || errors.Is(err, errStopped)):
		t.print(cli.Yellow, "Stopped.")
		return outcome, errStopped
	case err != nil:
		t.print(cli.Red, safetext.Line(err.Error(), 2000))
	case outcome.Question != "":
		t.question(outcome.Question)
	}
	return outcome, err
}
