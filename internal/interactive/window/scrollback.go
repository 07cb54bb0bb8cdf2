package window

import (
	"slices"
	"strings"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/interactive/dialogue"
	"example.com/mm/internal/text/safetext"
)

// when says in which state of the calls a line is shown.
type when int

const (
	always when = iota
	folded
	unfolded
)

// line is cut into rows only when it comes into sight.
type line struct {
	dialogue.Line
	when when
	// rows are for width, which is 0 before there are any.
	rows  []string
	width int
}

// place is a row of a line. The end of all is the first row of the line after the last.
type place struct{ line, row int }

func (p place) before(q place) bool { return p.line < q.line || p.line == q.line && p.row < q.row }

// scrollback is the conversation. Showing it costs what is in sight, however long it has grown.
type scrollback struct {
	lines         []line
	width, height int
	unfolded      bool
	// top is the first row in sight, or nil while the view follows the end.
	top *place
	// streaming is set while the last line takes more words.
	streaming bool
}

func (s *scrollback) add(when when, lines ...dialogue.Line) {
	s.endStream()
	for _, l := range lines {
		s.lines = append(s.lines, line{Line: l, when: when})
	}
}

// gap leaves one empty line.
func (s *scrollback) gap() {
	if s.endStream(); len(s.lines) > 0 && s.lines[len(s.lines)-1].Line != (dialogue.Line{}) {
		s.add(always, dialogue.Line{})
	}
}

func (s *scrollback) paragraph(lines ...dialogue.Line) {
	if len(lines) > 0 {
		s.gap()
		s.add(always, lines...)
	}
}

// fold hides count lines from first on, until the calls are unfolded.
func (s *scrollback) fold(first, count int) {
	for i := range count {
		s.lines[first+i].when = unfolded
	}
	s.lines = slices.Insert(s.lines, first, line{Line: dialogue.More(count), when: folded})
}

// stream adds the next piece of a text. A change of colour starts a paragraph.
func (s *scrollback) stream(colour cli.Colour, text string) {
	look := dialogue.Line{Colour: colour}
	if text = safetext.Terminal(text); !s.streaming || s.lines[len(s.lines)-1].Colour != colour {
		if text = strings.TrimLeft(text, "\n "); text == "" {
			return
		}
		s.paragraph(look)
	}
	pieces := look.Like(text)
	s.lines[len(s.lines)-1].extend(pieces[0].Text)
	for _, piece := range pieces[1:] {
		s.lines = append(s.lines, line{Line: piece})
	}
	s.streaming = true
}

func (s *scrollback) endStream() {
	for s.streaming && s.lines[len(s.lines)-1].Text == "" {
		s.lines = s.lines[:len(s.lines)-1]
	}
	s.streaming = false
}

// extend cuts only the last row anew.
func (l *line) extend(text string) {
	l.Text += text
	if last := len(l.rows) - 1; last >= 0 {
		tail := l.Line
		tail.Text = l.rows[last] + text
		l.rows = append(l.rows[:last], tail.Rows(l.width)...)
	}
}

// rows returns those of line i, and none if it is hidden.
func (s *scrollback) rows(i int) []string {
	l := &s.lines[i]
	if l.when != always && (l.when == unfolded) != s.unfolded {
		return nil
	}
	if l.width != s.width {
		l.rows, l.width = l.Rows(s.width), s.width
	}
	return l.rows
}

// move returns the place n rows further on, or back, as far as there are any.
func (s *scrollback) move(p place, n int) place {
	for p.row += n; p.row < 0 && p.line > 0; {
		p.line--
		p.row += len(s.rows(p.line))
	}
	for p.row = max(p.row, 0); p.line < len(s.lines) && p.row >= len(s.rows(p.line)); p.line++ {
		p.row -= len(s.rows(p.line))
	}
	return p
}

// lastPage is where the view starts while it follows the end.
func (s *scrollback) lastPage() place { return s.move(place{line: len(s.lines)}, -s.height) }

func (s *scrollback) first() place {
	if s.top == nil {
		return s.lastPage()
	}
	return *s.top
}

func (s *scrollback) scroll(rows int) { s.top = new(s.move(s.first(), rows)) }

// fit gives the view its size. It keeps the line at its top, and follows the end again once that is in sight.
func (s *scrollback) fit(width, height int) {
	if s.width, s.height = width, height; s.top == nil {
		return
	}
	if s.top.line < len(s.lines) {
		s.top.row = min(s.top.row, max(len(s.rows(s.top.line))-1, 0))
	}
	if !s.move(*s.top, 0).before(s.lastPage()) {
		s.top = nil
	}
}

// view returns as many painted rows as the view is high.
func (s *scrollback) view(screen cli.Screen) []string {
	rows := make([]string, s.height)
	for i, p := 0, s.move(s.first(), 0); i < len(rows) && p.line < len(s.lines); i, p = i+1, s.move(p, 1) {
		rows[i] = s.lines[p.line].Paint(screen, p.row, s.rows(p.line)[p.row])
	}
	return rows
}
