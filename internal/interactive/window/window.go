// Package window is the front of the desk that fills the terminal. The session runs on the caller's
// goroutine and Bubble Tea on another, which alone touches the model while the window is open.
package window

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/interactive"
	"example.com/mm/internal/interactive/dialogue"
)

const help = "PgUp, PgDn and the wheel scroll. Ctrl-O unfolds calls. Ctrl-J starts a line."

// Window is an interactive.Front on standard input and standard error, which must be a terminal.
type Window struct {
	model *model
	// plain shows what happens while the window is not open.
	plain   interactive.Front
	program atomic.Pointer[tea.Program]
}

// New returns a window that Converse opens.
func New(plain interactive.Front) *Window {
	return &Window{model: newModel(cli.NewScreen(os.Stderr)), plain: plain}
}

// Greet says where the agent works, and on what terms.
func (w *Window) Greet(s *interactive.Session) {
	w.model.log.add(always, dialogue.Greeting(s)...)
	w.model.help()
}

// Recap says what state a resumed job is in, and what became of its changes.
func (w *Window) Recap(job *interactive.Job, changes string) {
	w.model.log.paragraph(dialogue.Recap(job, changes)...)
}

// Show implements interactive.Front.
func (w *Window) Show(event interactive.Event) {
	if program := w.program.Load(); program != nil {
		program.Send(event)
	} else if event.Kind == interactive.Warning {
		w.plain.Show(event)
	}
}

// Ask implements interactive.Front.
func (w *Window) Ask(ctx context.Context, request interactive.Request) (interactive.Answer, error) {
	answers := make(chan interactive.Answer, 1)
	if program := w.program.Load(); program != nil {
		program.Send(&question{Request: request, proposal: dialogue.Proposal(request), answers: answers})
	}
	select {
	case answer := <-answers:
		return answer, nil
	case <-ctx.Done():
		return interactive.Answer{}, dialogue.ErrStopped
	}
}

// Converse takes message after message, until the person leaves.
func (w *Window) Converse(ctx context.Context, s *interactive.Session) error {
	w.model.facts = factsOf(s)
	err := w.while(ctx, func(next order) ended {
		if next.forget {
			s.Forget()
			return ended{facts: factsOf(s)}
		}
		outcome, err := s.Turn(next.ctx, next.message)
		if err != nil && next.ctx.Err() != nil {
			err = dialogue.ErrStopped
		}
		return ended{lines: dialogue.Ending(outcome, err), facts: factsOf(s)}
	})
	if ctx.Err() != nil {
		return cli.ExitUnreachable
	}
	return err
}

// while keeps the window open and obeys its orders. However it ends, in a panic too, the terminal is given back.
func (w *Window) while(ctx context.Context, obey func(order) ended) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	w.model.life = ctx
	// Colour is decided where text is painted.
	program := tea.NewProgram(w.model, tea.WithOutput(os.Stderr), tea.WithoutSignalHandler(), tea.WithColorProfile(colorprofile.ANSI))
	w.program.Store(program)
	closed := make(chan error, 1)
	go func() {
		_, err := program.Run()
		// After Ctrl-Z, Bubble Tea leaves it hidden on a terminal whose two screens each have their own.
		fmt.Fprint(os.Stderr, ansi.ShowCursor)
		w.program.Store(nil)
		cancel()
		closed <- err
	}()
	go relay(ctx, program)
	defer func() {
		cancel()
		if failure := <-closed; failure != nil {
			err = fmt.Errorf("the window: %w", failure)
		}
	}()
	for {
		select {
		case next := <-w.model.orders:
			program.Send(obey(next))
		case <-ctx.Done():
			return nil
		}
	}
}

// relay makes an interrupt from elsewhere a Ctrl-C, and closes the window when ctx ends.
func relay(ctx context.Context, program *tea.Program) {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	for {
		select {
		case <-interrupts:
			program.Send(tea.KeyPressMsg{Code: 'c', Mod: tea.ModCtrl})
		case <-ctx.Done():
			program.Send(tea.QuitMsg{})
			return
		}
	}
}

func factsOf(s *interactive.Session) facts {
	return facts{model: dialogue.Model(s), yolo: s.Yolo, context: s.Context()}
}
