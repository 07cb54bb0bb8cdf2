package window

import (
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/interactive"
	"example.com/mm/internal/interactive/dialogue"
	"example.com/mm/internal/text/safetext"
)

// foldedProposal is how many lines of a diff or a command stay in sight once it is answered.
const foldedProposal = 12

// question is a request for approval that waits for its answer.
type question struct {
	interactive.Request
	proposal []dialogue.Line
	answers  chan<- interactive.Answer

	// reply is apart from the draft, so that nothing typed for the one ends up in the other.
	reply *input
	// first is the number of the proposal's first line in the scrollback.
	first int
}

func (m *model) ask(q *question) tea.Cmd {
	m.question, q.reply, q.first = q, newInput(dialogue.AnswerPrompt), len(m.log.lines)
	m.log.add(always, q.proposal...)
	m.log.add(always, dialogue.Asking(q.Request))
	if m.log.top == nil {
		m.log.top = &place{line: q.first} // it is read from its start; if all of it fits, the view follows on
	}
	return m.holdBack()
}

// input returns where keys go.
func (m *model) input() *input {
	if m.question != nil && m.gate.open {
		return m.question.reply
	}
	return m.draft
}

// holdBack keeps keys from a question until they can be meant for it.
func (m *model) holdBack() tea.Cmd {
	if m.question == nil {
		return nil
	}
	return m.gate.shut()
}

// typed notes that the person is still writing the draft, if that is so.
func (m *model) typed() tea.Cmd {
	if m.gate.open {
		return nil
	}
	return m.holdBack()
}

func (m *model) answer() {
	q := m.question
	answer, ok := dialogue.ParseAnswer(q.reply.text())
	typed := strings.TrimSpace(q.reply.take())
	if !ok {
		m.notice = dialogue.AnswerHelp
		return
	}
	m.dismiss()
	m.log.add(always, dialogue.Line{Lead: dialogue.AnswerPrompt, LeadColour: cli.Faint}.Like(safetext.Terminal(typed))...)
	q.answers <- answer
}

// dismiss takes a question away, and folds what it showed.
func (m *model) dismiss() {
	q := m.question
	if q == nil {
		return
	}
	if more := len(q.proposal) - foldedProposal; more > 1 {
		m.log.fold(q.first+foldedProposal, more)
	}
	m.question, m.log.top = nil, nil
}

const (
	// pause is how long the keyboard must rest before a question takes keys.
	pause = 400 * time.Millisecond
	// probeTimeout is how long a terminal that does not answer is waited for.
	probeTimeout = 2 * time.Second
)

// gate tells the keys that were typed after a question appeared from those before. It waits for a pause in the
// typing, and then asks the terminal where its cursor is. However slow the line, the reply comes after each key
// that was typed before the terminal had shown the question.
type gate struct {
	open, pasting bool
	// round counts the starts of the wait, so that the timers of an earlier one do nothing.
	round int
	// probed is set once this round has asked the terminal, and unanswered counts the replies still to come.
	probed     bool
	unanswered int
}

// paused and timedOut are the timers of a round.
type (
	paused   int
	timedOut int
)

func (g *gate) shut() tea.Cmd {
	g.round++
	g.open, g.probed = false, false
	return after(pause, paused(g.round))
}

func (g *gate) update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case paused:
		if int(msg) == g.round {
			g.probed = true
			g.unanswered++
			return tea.Batch(tea.RequestCursorPosition, after(probeTimeout, timedOut(g.round)))
		}
	case tea.CursorPositionMsg:
		g.unanswered = max(g.unanswered-1, 0)
		g.open = g.open || g.probed && g.unanswered == 0 && !g.pasting
	case timedOut:
		g.open = g.open || int(msg) == g.round && !g.pasting
	}
	return nil
}

func after(wait time.Duration, msg tea.Msg) tea.Cmd {
	return tea.Tick(wait, func(time.Time) tea.Msg { return msg })
}
