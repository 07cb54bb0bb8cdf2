// Package terminal is the front of the desk for a person at a terminal, and for a script.
package terminal

import (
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
	"example.com/mm/internal/interactive/dialogue"
	"example.com/mm/internal/text/safetext"
)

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
func (t *Terminal) Greet(s *interactive.Session) { t.write(dialogue.Greeting(s)...) }

// Recap says what state a resumed job is in, and what became of its changes.
func (t *Terminal) Recap(job *interactive.Job, changes string) {
	t.print(dialogue.Recap(job, changes)...)
}

// Once runs one request, and prints its answer. Its error is a cli.Exit.
func (t *Terminal) Once(ctx context.Context, s *interactive.Session, message string) error {
	for {
		outcome, err := t.turn(ctx, s, message)
		switch {
		case errors.Is(err, dialogue.ErrStopped) || ctx.Err() != nil:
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
	help := dialogue.Line{Colour: cli.Faint, Text: dialogue.Help}
	t.write(help)
	t.conversation = ctx
	for {
		message, err := t.prompt(ctx)
		switch intent := dialogue.IntentOf(message); {
		case ctx.Err() != nil:
			return cli.ExitUnreachable
		case errors.Is(err, readline.ErrInterrupt):
		case errors.Is(err, io.EOF), intent == dialogue.Leave:
			return nil
		case err != nil:
			return err
		case intent == dialogue.Forget:
			s.Forget()
			t.write(dialogue.Line{Colour: cli.Faint, Text: dialogue.Forgotten})
		case intent == dialogue.Mistyped:
			t.write(help)
		case intent == dialogue.Message:
			_, _ = t.turn(ctx, s, message) // it has shown how it ended
		}
	}
}

func (t *Terminal) prompt(ctx context.Context) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	t.gap()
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
			stop(dialogue.ErrStopped)
		case <-ctx.Done():
		}
	}()
	stopClock := t.Tick()
	outcome, err := s.Turn(ctx, message)
	stopClock()
	if err != nil && interrupted.Load() {
		err = dialogue.ErrStopped
	}
	t.print(dialogue.Ending(outcome, err)...)
	return outcome, err
}
