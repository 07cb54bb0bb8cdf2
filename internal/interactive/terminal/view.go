package terminal

import (
	"fmt"
	"strings"
	"time"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/interactive"
	"example.com/mm/internal/text/safetext"
)

const (
	cyan cli.Colour = "36"
	// resultLines is how much of a tool's result is shown.
	resultLines = 6
)

// view prints a session's events.
type view struct {
	// The clock's lock guards all of the view.
	cli.Clock
	// streams is false when the answer goes elsewhere, so that words wait until it is known that they are not it.
	streams bool

	// open is the kind of the text whose last line is not ended; Replied if there is none.
	open interactive.Kind
	// spaced is set while the last line is an empty one.
	spaced bool
}

// screen is looked at anew each time, since a window can be resized.
func (v *view) screen() cli.Screen { return cli.NewScreen(v.Out) }

// room is how many characters fit on a line after an indent.
func (v *view) room() int {
	if width := v.screen().Width; width > 0 {
		return max(width-5, 20)
	}
	return 160
}

// Show implements interactive.Front.
func (v *view) Show(event interactive.Event) {
	v.Lock()
	defer v.Unlock()
	v.Restart(nil)
	switch event.Kind {
	case interactive.Waiting:
		v.endLine()
		v.await(event.Text)
	case interactive.Thought, interactive.Words:
		if !v.streams {
			v.await("the model is writing")
			return
		}
		v.stream(event.Kind, event.Text)
	case interactive.Replied:
		if !v.streams && event.Text != "" {
			v.stream(interactive.Words, event.Text)
		}
		v.endLine()
	case interactive.Calling:
		v.calling(event.Call)
	case interactive.Called:
		v.called(event)
	case interactive.Planned:
		for _, step := range event.Steps {
			if text := safetext.Line(step.Text, 500); step.Done {
				v.line(cli.Green, "  [x] "+text)
			} else {
				v.line("", "  [ ] "+text)
			}
		}
	case interactive.Note:
		v.line(cli.Faint, safetext.Line(event.Text, v.room()))
	case interactive.Warning:
		v.line(cli.Yellow, "warning: "+safetext.Line(event.Text, 1000))
	}
}

func (v *view) stream(kind interactive.Kind, text string) {
	if text = safetext.Terminal(text); v.open != kind {
		if text = strings.TrimLeft(text, "\n "); text == "" {
			return
		}
		v.gap()
	}
	v.open, v.spaced = kind, false
	if kind == interactive.Thought {
		text = v.screen().Paint(cli.Faint, text)
	}
	fmt.Fprint(v.Out, text)
}

func (v *view) calling(call interactive.Call) {
	if call.Tool == "ask_user" {
		return // the question follows
	}
	v.gap()
	screen := v.screen()
	tool, subject, _ := strings.Cut(call.Title(v.room()), " ")
	v.line("", strings.TrimSpace(screen.Paint(cyan, "● "+tool)+" "+subject))
	if call.Reason != "" {
		v.line(cli.Faint, "  "+safetext.Line(call.Reason, 500))
	}
	v.await("running")
}

func (v *view) called(event interactive.Event) {
	text := strings.Trim(safetext.Terminal(event.Text), "\n")
	if text == "" || event.Call.Tool == "plan" && !event.Failed {
		return
	}
	lines, colour := strings.Split(text, "\n"), cli.Faint
	switch more := len(lines) - resultLines; {
	case event.Failed && more <= 0:
		for _, line := range lines {
			v.line(cli.Yellow, "  "+safetext.Line(line, 500))
		}
		return
	case event.Call.Tool == "read_file" && !event.Failed:
		return
	case more > 1:
		// The end of a command's output says how it went.
		lines = append(append(lines[:2:2], fmt.Sprintf("… %d more lines", more)), lines[2+more:]...)
	}
	if event.Failed {
		colour = cli.Yellow
	}
	for _, line := range lines {
		rows := wrap(line, v.room()-1)
		if len(rows) > 1 {
			rows[0] += "…"
		}
		v.line(colour, "  "+rows[0])
	}
}

// print writes lines of safe text after an empty one.
func (v *view) print(colour cli.Colour, lines ...string) {
	v.Lock()
	defer v.Unlock()
	v.Restart(nil)
	v.gap()
	for _, line := range lines {
		v.line(colour, line)
	}
}

func (v *view) line(colour cli.Colour, text string) {
	v.endLine()
	fmt.Fprintln(v.Out, v.screen().Paint(colour, text))
	v.spaced = text == ""
}

func (v *view) endLine() {
	if v.open != interactive.Replied {
		fmt.Fprintln(v.Out)
	}
	v.open = interactive.Replied
}

func (v *view) gap() {
	v.endLine()
	if !v.spaced {
		v.line("", "")
	}
}

// await has the clock time a wait for something.
func (v *view) await(what string) {
	v.Restart(func(took time.Duration) string { return safetext.Line(fmt.Sprintf("… %s, %s", what, took), v.room()) })
}
