package window

import (
	"context"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/interactive"
	"example.com/mm/internal/interactive/dialogue"
	"example.com/mm/internal/text/safetext"
)

// foldedResult is how many lines of a result a folded call keeps.
const foldedResult = 3

// order is work for the session: a message for a turn that ends with ctx, or to forget.
type order struct {
	ctx     context.Context
	message string
	forget  bool
}

// ended is the session's reply to an order.
type ended struct {
	lines []dialogue.Line
	facts facts
}

// facts are what the status line says of the session.
type facts struct {
	model   string
	yolo    bool
	context interactive.Context
}

// second moves the clock of the order that began at this time.
type second time.Time

// model is all that the window shows.
type model struct {
	screen        cli.Screen
	width, height int

	life context.Context
	// orders has room for the one order that can be under way.
	orders chan order
	// stop is nil while there is no order.
	stop  context.CancelFunc
	began time.Time
	took  time.Duration
	doing string

	facts facts
	log   scrollback
	plan  []interactive.Step
	// notice answers the last key.
	notice string

	draft    *input
	question *question
	gate     gate
}

func newModel(screen cli.Screen) *model {
	return &model{screen: screen, life: context.Background(), orders: make(chan order, 1), draft: newInput("> ")}
}

// Init implements tea.Model.
func (m *model) Init() tea.Cmd { return nil }

// Update implements tea.Model.
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		if m.tooSmall() {
			cmd = m.holdBack() // a question was out of sight
		}
		m.width, m.height = msg.Width, msg.Height
	case tea.ResumeMsg:
		cmd = m.holdBack()
	case tea.KeyPressMsg:
		m.notice = ""
		cmd = m.press(msg)
	case tea.PasteStartMsg:
		m.gate.pasting = true
	case tea.PasteMsg:
		m.gate.pasting = false
		m.input().paste(msg.Content)
		cmd = m.typed()
	case tea.MouseWheelMsg:
		m.log.scroll(map[tea.MouseButton]int{tea.MouseWheelUp: -3, tea.MouseWheelDown: 3}[msg.Button])
	case interactive.Event:
		m.show(msg)
	case *question:
		cmd = m.ask(msg)
	case ended:
		m.end(msg)
	case second:
		if m.stop != nil && m.began.Equal(time.Time(msg)) {
			cmd = m.tick()
		}
	default:
		cmd = m.gate.update(msg)
	}
	m.arrange()
	return m, cmd
}

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	switch page := max(m.log.height-1, 1); key.String() {
	case "ctrl+c":
		m.interrupt()
	case "ctrl+z":
		if cli.CanSuspend() {
			return tea.Suspend
		}
		m.notice = "There is no shell to go back to."
	case "ctrl+l":
		return tea.ClearScreen
	case "ctrl+o":
		m.log.unfolded = !m.log.unfolded
	case "pgup":
		m.log.scroll(-page)
	case "pgdown":
		m.log.scroll(page)
	case "shift+up":
		m.log.scroll(-1)
	case "shift+down":
		m.log.scroll(1)
	case "ctrl+home":
		m.log.top = &place{}
	case "ctrl+end", "esc":
		m.log.top = nil
	default:
		return m.write(key)
	}
	return nil
}

// write takes a key that is meant for the input.
func (m *model) write(key tea.KeyPressMsg) tea.Cmd {
	in := m.input()
	switch name := key.String(); {
	case name == "ctrl+d" && in.Value() == "" && m.stop == nil:
		return tea.Quit
	case name == "ctrl+d" && in.Value() == "":
		m.interrupt()
	case m.tooSmall(): // nothing is written or answered blindly
	case name == "enter" && in == m.draft:
		return tea.Batch(m.typed(), m.submit())
	case name == "enter":
		m.answer()
	default:
		in.press(key)
		return m.typed()
	}
	return nil
}

func (m *model) interrupt() {
	if m.stop == nil {
		m.draft.clear()
		return
	}
	m.stop()
	m.doing = "stopping"
	m.dismiss()
}

func (m *model) submit() tea.Cmd {
	text := m.draft.text()
	intent := dialogue.IntentOf(text)
	switch {
	case intent == dialogue.Nothing:
		return nil
	case intent == dialogue.Leave:
		return tea.Quit
	case m.question != nil:
		m.notice = "That came too soon to be an answer, and is kept for your next message."
		return nil
	case m.stop != nil:
		m.notice = "The agent is still at work. Ctrl-C stops it."
		return nil
	}
	you := dialogue.Line{Lead: "> ", LeadColour: cli.Bold, Colour: cli.Bold}
	m.log.top = nil
	m.log.gap()
	m.log.add(folded, you.Like(safetext.Terminal(strings.TrimSpace(m.draft.take())))...)
	m.log.add(unfolded, you.Like(safetext.Terminal(strings.TrimSpace(text)))...)
	switch intent {
	case dialogue.Mistyped:
		m.help()
		return nil
	case dialogue.Forget:
		m.plan = nil
		m.log.add(always, dialogue.Line{Colour: cli.Faint, Text: dialogue.Forgotten})
	}
	next := order{message: text, forget: intent == dialogue.Forget}
	next.ctx, m.stop = context.WithCancel(m.life)
	m.began, m.doing = time.Now(), "working"
	m.orders <- next
	return m.tick()
}

func (m *model) help() {
	m.log.add(always, dialogue.Line{Colour: cli.Faint}.Like(dialogue.Help+"\n"+help)...)
}

func (m *model) tick() tea.Cmd {
	began := m.began
	m.took = time.Since(began)
	return tea.Tick(time.Second-m.took%time.Second, func(time.Time) tea.Msg { return second(began) })
}

func (m *model) end(end ended) {
	m.stop()
	m.dismiss()
	m.stop, m.doing, m.notice, m.took, m.facts = nil, "", "", time.Since(m.began), end.facts
	m.log.endStream()
	m.log.paragraph(end.lines...)
}

func (m *model) show(event interactive.Event) {
	switch event.Kind {
	case interactive.Waiting:
		m.log.endStream()
		m.doing = safetext.Line(event.Text, 100)
	case interactive.Thought:
		m.log.stream(cli.Faint, event.Text)
		m.doing = "thinking"
	case interactive.Words:
		m.log.stream("", event.Text)
		m.doing = "writing"
	case interactive.Replied:
		m.log.endStream()
		m.facts.context = event.Context
	case interactive.Calling:
		if lines := dialogue.Calling(event.Call); lines != nil {
			m.log.gap()
			m.log.add(folded, lines...)
			lines[0].Fit = dialogue.Flow
			m.log.add(unfolded, lines...)
		}
		m.doing = "running"
	case interactive.Called:
		m.log.add(folded, dialogue.Digest(event, foldedResult)...)
		m.log.add(unfolded, dialogue.Result(event)...)
	case interactive.Planned:
		m.plan = event.Steps
		fallthrough
	default:
		m.log.add(always, dialogue.News(event)...)
	}
}
