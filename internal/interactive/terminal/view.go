package terminal

import (
	"fmt"
	"strings"
	"time"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/interactive"
	"example.com/mm/internal/interactive/dialogue"
	"example.com/mm/internal/text/safetext"
)

// resultLines is how much of a tool's result is shown.
const resultLines = 6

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

// room is how many characters fit on a line.
func (v *view) room() int {
	if width := v.screen().Width; width > 0 {
		return max(width-1, 24)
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
		if lines := dialogue.Calling(event.Call); lines != nil {
			v.gap()
			v.write(lines...)
			v.await("running")
		}
	case interactive.Called:
		v.write(dialogue.Digest(event, resultLines)...)
	default:
		v.write(dialogue.News(event)...)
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

// print writes lines, if there are any, after an empty one.
func (v *view) print(lines ...dialogue.Line) {
	v.Lock()
	defer v.Unlock()
	if v.Restart(nil); len(lines) > 0 {
		v.gap()
		v.write(lines...)
	}
}

// write leaves it to the terminal to wrap prose, which can then be copied as it was.
func (v *view) write(lines ...dialogue.Line) {
	screen := v.screen()
	for _, line := range lines {
		rows := []string{line.Text}
		if line.Fit != dialogue.Flow {
			rows = line.Rows(v.room())
		}
		for i, row := range rows {
			v.line(line.Paint(screen, i, row))
		}
	}
}

func (v *view) line(painted string) {
	v.endLine()
	fmt.Fprintln(v.Out, painted)
	v.spaced = painted == ""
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
		v.line("")
	}
}

// await has the clock time a wait for something.
func (v *view) await(what string) {
	v.Restart(func(took time.Duration) string { return safetext.Line(fmt.Sprintf("… %s, %s", what, took), v.room()) })
}
