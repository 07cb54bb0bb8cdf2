package window

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/interactive"
	"example.com/mm/internal/interactive/dialogue"
	"example.com/mm/internal/text/safetext"
)

// From the top, the window has the conversation, a rule, a question's choices, the input and the status line.
const (
	minWidth, minHeight = 30, 8
	// fixedRows are the rule and the status line.
	fixedRows = 2
)

func (m *model) tooSmall() bool { return m.width < minWidth || m.height < minHeight }

// arrange gives the conversation the rows that the rest leaves.
func (m *model) arrange() {
	width, height := max(m.width, minWidth), max(m.height, minHeight)
	m.input().fit(width, height/4)
	m.log.fit(width, max(height-fixedRows-len(m.choices())-m.input().Height(), 1))
}

func (m *model) choices() []string {
	if m.question == nil {
		return nil
	}
	return strings.Split(ansi.Wrap(dialogue.Choices(m.screen, m.question.Request), max(m.width, minWidth), ""), "\n")
}

// View implements tea.Model.
func (m *model) View() tea.View {
	view := tea.View{AltScreen: true, MouseMode: tea.MouseModeCellMotion}
	if m.tooSmall() {
		view.Content = ansi.Wrap("The window is too small.", max(m.width, 1), "")
		return view
	}
	above := slices.Concat(m.log.view(m.screen), []string{m.rule()}, m.choices())
	view.Content = strings.Join(append(above, m.input().View(), m.status()), "\n")
	view.Cursor = m.input().Cursor()
	view.Cursor.Y += len(above)
	return view
}

// rule carries what is out of sight: that there is more below, with its question, or else how far the plan has got.
func (m *model) rule() string {
	text, colour := progress(m.plan), dialogue.Cyan
	if m.log.top != nil {
		text, colour = "↓ more below: PgDn, or Esc for the end", cli.Yellow
		if m.question != nil {
			text += " · " + dialogue.Asking(m.question.Request).Text
		}
	}
	if text != "" {
		text = " " + ansi.Truncate(text, m.width-6, "…") + " "
	}
	rest := strings.Repeat("─", m.width-2-ansi.StringWidth(text))
	return m.screen.Paint(cli.Faint, "──") + m.screen.Paint(colour, text) + m.screen.Paint(cli.Faint, rest)
}

// progress names the first step that is not done.
func progress(plan []interactive.Step) string {
	at := slices.IndexFunc(plan, func(step interactive.Step) bool { return !step.Done })
	if at < 0 {
		return ""
	}
	return fmt.Sprintf("step %d of %d: %s", at+1, len(plan), safetext.Line(plan[at].Text, 500))
}

// status has the model and its context on the left, and the turn and its time on the right. The model's name gives way first.
func (m *model) status() string {
	if m.notice != "" {
		return m.screen.Paint(cli.Yellow, ansi.Truncate(m.notice, m.width, "…"))
	}
	var yolo, turn string
	if m.facts.yolo {
		yolo = m.screen.Paint(cli.Yellow, "yolo") + " "
	}
	if !m.began.IsZero() {
		doing := cmp.Or(m.doing, "last turn")
		if m.question != nil {
			doing = "waiting for you"
		}
		turn = fmt.Sprintf("  %s · %s", doing, m.took.Truncate(time.Second))
	}
	used, window := m.facts.context.Used, max(m.facts.context.Window, 1)
	context := fmt.Sprintf(" · context %.1fk of %dk (%d%%)", float64(used)/1000, window/1000, used*100/window)
	room := m.width - ansi.StringWidth(yolo+turn)
	left := ansi.Truncate(ansi.Truncate(m.facts.model, max(room-ansi.StringWidth(context), 8), "…")+context, max(room, 0), "…")
	gap := strings.Repeat(" ", max(room-ansi.StringWidth(left), 0))
	return ansi.Truncate(yolo+m.screen.Paint(cli.Faint, left+gap)+turn, m.width, "")
}
