package window

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"golang.org/x/term"
	"pgregory.net/rapid"

	"example.com/mm/internal/agent/approval"
	"example.com/mm/internal/cli"
	"example.com/mm/internal/interactive"
	"example.com/mm/internal/interactive/dialogue"
	"example.com/mm/internal/testing/testkit"
)

var enter = tea.KeyPressMsg{Code: tea.KeyEnter}

func key(r rune) tea.KeyPressMsg { return tea.KeyPressMsg{Code: r, Text: string(r)} }

func words(text string) interactive.Event {
	return interactive.Event{Kind: interactive.Words, Text: text}
}

func sized(width, height int) *model {
	m := newModel(cli.Screen{})
	m.gets(tea.WindowSizeMsg{Width: width, Height: height})
	return m
}

func (m *model) gets(msgs ...tea.Msg) {
	for _, msg := range msgs {
		m.Update(msg)
	}
}

func (m *model) isAsked(command string) <-chan interactive.Answer {
	request, answers := interactive.Request{Action: approval.Action{Command: command}, Question: "Run?"}, make(chan interactive.Answer, 1)
	m.gets(&question{Request: request, proposal: dialogue.Proposal(request), answers: answers})
	return answers
}

func TestOnlyKeysAfterAQuestionAnswerIt(t *testing.T) {
	reply, small, large := tea.CursorPositionMsg{}, tea.WindowSizeMsg{Width: 9, Height: 3}, tea.WindowSizeMsg{Width: 80, Height: 24}
	for name, c := range map[string]struct {
		before  []tea.Msg
		answers bool
	}{
		"at once":                     {nil, false},
		"before the terminal's reply": {[]tea.Msg{paused(1)}, false},
		"after it":                    {[]tea.Msg{paused(1), reply}, true},
		"at a silent terminal":        {[]tea.Msg{paused(1), timedOut(1)}, true},
		"in the flow of typing":       {[]tea.Msg{key('x'), paused(1), reply, timedOut(1)}, false},
		"in the flow of editing":      {[]tea.Msg{tea.KeyPressMsg{Code: tea.KeyBackspace}, paused(1), reply}, false},
		"after an old reply":          {[]tea.Msg{paused(1), key('x'), paused(2), reply}, false},
		"after a pause in the typing": {[]tea.Msg{paused(1), key('x'), paused(2), reply, reply}, true},
		"during a paste":              {[]tea.Msg{tea.PasteStartMsg{}, paused(1), reply, timedOut(1)}, false},
		"on coming back":              {[]tea.Msg{paused(1), reply, tea.ResumeMsg{}}, false},
		"with no room":                {[]tea.Msg{paused(1), reply, small}, false},
		"as room is made":             {[]tea.Msg{small, paused(1), reply, large}, false},
	} {
		m := sized(80, 24)
		answers := m.isAsked("true")
		if m.gets(append(c.before, key('a'), enter)...); len(answers) == 1 != c.answers {
			t.Errorf("%s: %d answers", name, len(answers))
		}
	}
}

func TestTheViewStaysWhileOneReadsAbove(t *testing.T) {
	m := sized(80, 24)
	m.gets(words(strings.Repeat("one\ntwo\nthree\n", 30)), tea.MouseWheelMsg{Button: tea.MouseWheelUp})
	read := m.log.view(m.screen)
	m.gets(words(strings.Repeat("more\n", 40)))
	m.isAsked("true")
	if now := m.log.view(m.screen); !slices.Equal(now, read[:len(now)]) || !strings.Contains(m.rule(), "Run?") {
		t.Errorf("the view went from %q to %q, above %q", read, now, m.rule())
	}
}

func TestAPasteIsSentAsItCameOrDeletedWhole(t *testing.T) {
	m := sized(80, 24)
	m.gets(key('x'), tea.PasteMsg{Content: "a\tb\r\n"}, tea.PasteMsg{Content: "c\td"})
	m.gets(tea.KeyPressMsg{Code: tea.KeyBackspace}, key('y'), enter)
	if got := (<-m.orders).message; got != "xa\tb\ny" {
		t.Errorf("sent %q", got)
	}
	if m.gets(key('z'), enter); len(m.orders) > 0 || m.draft.text() != "z" {
		t.Errorf("during a turn, %d orders and the draft %q", len(m.orders), m.draft.text())
	}
}

func TestTheViewFillsTheWindowExactly(t *testing.T) {
	text := rapid.StringMatching("([a \n\t请é😀\r]|\x1b\\[5m|👍🏽|long-word-long-word){0,60}")
	keys := rapid.SampledFrom([]tea.KeyPressMsg{
		{Code: tea.KeyPgUp}, {Code: tea.KeyPgDown}, {Code: tea.KeyUp}, {Code: tea.KeyBackspace}, {Code: tea.KeyHome, Mod: tea.ModCtrl},
		{Code: 'o', Mod: tea.ModCtrl}, {Code: 'j', Mod: tea.ModCtrl}, key('请'),
	})
	rapid.Check(t, func(t *rapid.T) {
		m := sized(80, 24)
		shown := func(t *rapid.T) {
			kind, said := rapid.IntRange(0, int(interactive.Warning)).Draw(t, "kind"), text.Draw(t, "text")
			call, steps := interactive.Call{Tool: "bash", Subject: said, Reason: said}, []interactive.Step{{Text: said}}
			m.gets(interactive.Event{Kind: interactive.Kind(kind), Text: said, Call: call, Steps: steps})
		}
		t.Repeat(map[string]func(*rapid.T){
			"show":    shown,
			"press":   func(t *rapid.T) { m.gets(keys.Draw(t, "key")) },
			"paste":   func(t *rapid.T) { m.gets(tea.PasteMsg{Content: text.Draw(t, "text")}) },
			"ask":     func(t *rapid.T) { m.isAsked(text.Draw(t, "text")) },
			"dismiss": func(*rapid.T) { m.dismiss(); m.arrange() },
			"resize": func(t *rapid.T) {
				width, height := rapid.IntRange(minWidth, 90).Draw(t, "width"), rapid.IntRange(minHeight, 30).Draw(t, "height")
				m.gets(tea.WindowSizeMsg{Width: width, Height: height})
			},
			"": func(t *rapid.T) {
				view := m.View()
				rows := strings.Split(view.Content, "\n")
				wrong := func(row string) bool { return ansi.StringWidth(row) > m.width || strings.Contains(row, "\x1b") }
				if len(rows) != m.height || slices.ContainsFunc(rows, wrong) || view.Cursor.Y >= m.height-1 {
					t.Fatalf("at %d by %d, with the cursor at %v:\n%s", m.width, m.height, view.Cursor.Position, view.Content)
				}
			},
		})
	})
}

func TestStreamedWordsBreakAsTheWholeDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := append([]string{"a"}, rapid.SliceOf(rapid.StringMatching(`[ab 请\t]{0,20}`)).Draw(t, "pieces")...)
		log := scrollback{width: 12}
		for _, piece := range pieces {
			log.stream("", piece)
			log.rows(0)
		}
		if want := (dialogue.Line{Text: strings.Join(pieces, "")}).Rows(12); !slices.Equal(log.rows(0), want) {
			t.Fatalf("got %q, want %q", log.rows(0), want)
		}
	})
}

func longConversation(lines int) *model {
	m := sized(200, 50)
	m.gets(words(strings.Repeat("Some words of an earlier reply.\n", lines)))
	return m
}

func TestOnlyWhatIsInSightIsCut(t *testing.T) {
	m := longConversation(100_000)
	m.gets(words("more"), tea.WindowSizeMsg{Width: 80, Height: 24}, tea.KeyPressMsg{Code: tea.KeyHome, Mod: tea.ModCtrl})
	m.View()
	if cut := len(slices.DeleteFunc(m.log.lines, func(l line) bool { return l.rows == nil })); cut == 0 || cut > 100 {
		t.Errorf("%d lines were cut into rows", cut)
	}
}

func BenchmarkWord(b *testing.B) {
	for _, lines := range []int{100, 1_000_000} {
		b.Run(fmt.Sprint(lines), func(b *testing.B) {
			for m := longConversation(lines); b.Loop(); m.View() {
				m.gets(words("word "))
			}
		})
	}
}

func TestAPanicGivesTheTerminalBack(t *testing.T) {
	for name, breakIt := range map[string]func(*model){
		"in the session": func(*model) {},
		"in the window":  func(m *model) { m.log.streaming = true }, // with no line to stream to
	} {
		t.Run(name, func(t *testing.T) {
			outside, inside, err := pty.Open()
			testkit.Must(t, err)
			defer outside.Close()
			before, err := term.GetState(int(inside.Fd()))
			testkit.Must(t, err)
			defer func(in, out *os.File) { os.Stdin, os.Stderr = in, out }(os.Stdin, os.Stderr)
			os.Stdin, os.Stderr = inside, inside
			printed := make(chan []byte)
			go func() {
				screen := bufio.NewReader(outside)
				_, _ = screen.ReadString('>') // the prompt
				fmt.Fprint(outside, "go\r")
				rest, _ := io.ReadAll(screen) // a terminal's end is an error
				printed <- rest
			}()
			w := New(nil)
			breakIt(w.model)
			func() {
				defer func() {
					if recover() == nil && err == nil {
						t.Error("the panic was swallowed")
					}
				}()
				err = w.while(t.Context(), func(order) ended { panic("a fault") })
			}()
			now, _ := term.GetState(int(inside.Fd())) // nil is not equal
			inside.Close()
			if rest := string(<-printed); !reflect.DeepEqual(now, before) || !strings.Contains(rest, ansi.ResetModeAltScreenSaveCursor) {
				t.Errorf("the terminal has the settings %v, after %q", now, rest)
			}
		})
	}
}
