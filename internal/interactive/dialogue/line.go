// Package dialogue is what the plain terminal and the window have in common: the lines that they
// show a person, made safe, and the meaning of the lines that the person types.
package dialogue

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/rivo/uniseg"

	"example.com/mm/internal/cli"
)

// Fit says what becomes of a line that is too wide.
type Fit int

const (
	// Flow breaks it between words.
	Flow Fit = iota
	// Quote breaks it at the edge and marks each further row, so that no run of spaces can make it pass for another line, or for ours.
	Quote
	// Clip leaves out the rest.
	Clip
)

// Line is safe text with no line feed, behind a Lead such as an indent or a bar.
type Line struct {
	Lead, Text         string
	LeadColour, Colour cli.Colour
	Fit                Fit
}

// Like returns a line of l's look for each line of a safe text. Only the first has the lead.
func (l Line) Like(text string) (lines []Line) {
	for l.Text = range strings.SplitSeq(text, "\n") {
		lines = append(lines, l)
		l.Lead = l.indent()
	}
	return lines
}

func (l Line) indent() string { return strings.Repeat(" ", uniseg.StringWidth(l.Lead)) }

// Rows cuts the text into at least one row, each of which fits behind the lead in width columns.
func (l Line) Rows(width int) (rows []string) {
	text, room := strings.ReplaceAll(l.Text, "\t", "    "), width-len(l.indent())
	if l.Fit == Clip {
		room--
	}
	for {
		end := fitting(text, room)
		if end == len(text) {
			return append(rows, text)
		}
		if l.Fit == Clip {
			return []string{text[:end] + "…"}
		}
		if space := strings.LastIndexByte(text[:end], ' '); l.Fit == Flow && space > 0 {
			end = space + 1
		}
		rows, text = append(rows, text[:end]), text[end:]
	}
}

// fitting returns how many bytes of text fit in room columns, and at least one character's.
func fitting(text string, room int) (end int) {
	for state := -1; end < len(text); {
		var character string
		var width int
		if character, _, width, state = uniseg.FirstGraphemeClusterInString(text[end:], state); len(character) > 1 {
			// Terminals differ on joined characters, and what is taken for too narrow falls off the edge.
			width = max(width, ansi.StringWidthWc(character))
		}
		if room -= width; room < 0 && end > 0 {
			break
		}
		end += len(character)
	}
	return end
}

// Paint returns the line's row number i, whose text is given, as it goes to the screen.
func (l Line) Paint(screen cli.Screen, i int, row string) string {
	lead := l.Lead
	if i > 0 && l.Fit == Quote {
		lead = "  ↪ "
	} else if i > 0 {
		lead = l.indent()
	}
	return screen.Paint(l.LeadColour, lead) + screen.Paint(l.Colour, row)
}
