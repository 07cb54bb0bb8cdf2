package window

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
)

// A paste beyond these is kept aside, since the text area draws all that it holds at each key. So is one with tabs, which it would change.
const (
	maxPasteLines = 10
	maxPasteBytes = 1000
)

// input is a text of several lines that is being written, with a history.
type input struct {
	textarea.Model
	// pastes are pairs of a label in the text and what it stands for.
	pastes []string
	// history ends with the text being written, and at is the entry shown.
	history []string
	at      int
	width   int
}

func newInput(prompt string) *input {
	area := textarea.New()
	area.SetStyles(textarea.Styles{Cursor: textarea.CursorStyle{Blink: true}})
	area.SetVirtualCursor(false)
	area.SetPromptFunc(len(prompt), func(info textarea.PromptInfo) string {
		if info.LineNumber == 0 {
			return prompt
		}
		return ""
	})
	area.ShowLineNumbers, area.DynamicHeight, area.MaxWidth, area.MaxContentHeight = false, true, 0, 10000
	area.KeyMap.InsertNewline.SetKeys("ctrl+j", "alt+enter", "shift+enter")
	// The clipboard is the terminal's business, and a selection would not show.
	keys := &area.KeyMap
	for _, binding := range []interface{ Unbind() }{
		&keys.Paste, &keys.CopySelection, &keys.SelectAll,
		&keys.SelectCharacterForward, &keys.SelectCharacterBackward, &keys.SelectWordForward, &keys.SelectWordBackward,
	} {
		binding.Unbind()
	}
	area.Focus()
	return &input{Model: area, history: []string{""}}
}

// fit lets the input grow to a height.
func (in *input) fit(width, height int) {
	if in.width != width || in.MaxHeight != height {
		in.width, in.MaxHeight = width, height
		in.SetWidth(width)
		in.update(nil)
	}
}

// update also scrolls the cursor into sight.
func (in *input) update(msg tea.Msg) { in.Model, _ = in.Update(msg) } // its commands are for the clipboard and a drawn cursor

func (in *input) press(key tea.KeyPressMsg) {
	switch name, row := key.String(), in.LineInfo(); {
	case (name == "up" || name == "ctrl+p") && in.Line() == 0 && row.RowOffset == 0:
		in.recall(in.at - 1)
	case (name == "down" || name == "ctrl+n") && in.Line() == in.LineCount()-1 && row.RowOffset == row.Height-1:
		in.recall(in.at + 1)
	case name == "backspace":
		for range max(in.labelBehind(), 1) {
			in.update(key)
		}
	default:
		in.update(key)
	}
}

// labelBehind returns the length of the paste's label that ends at the cursor, or 0.
func (in *input) labelBehind() int {
	behind := string([]rune(strings.Split(in.Value(), "\n")[in.Line()])[:in.Column()])
	for i := 0; i < len(in.pastes); i += 2 {
		if strings.HasSuffix(behind, in.pastes[i]) {
			return utf8.RuneCountInString(in.pastes[i])
		}
	}
	return 0
}

func (in *input) recall(at int) {
	if at >= 0 && at < len(in.history) {
		if in.at == len(in.history)-1 {
			in.history[in.at] = in.Value()
		}
		in.at = at
		in.SetValue(in.history[at])
		in.update(nil)
	}
}

func (in *input) paste(text string) {
	text = safetext.Terminal(text)
	lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
	if lines > maxPasteLines || len(text) > maxPasteBytes || strings.Contains(text, "\t") {
		label := fmt.Sprintf("[paste %d: %s]", len(in.pastes)/2+1, phrase.Count(lines, "line"))
		in.pastes, text = append(in.pastes, label, text), label
	}
	in.update(tea.PasteMsg{Content: text})
}

// text returns what is written, with each paste in the place of its label.
func (in *input) text() string { return strings.NewReplacer(in.pastes...).Replace(in.Value()) }

// clear drops what is written.
func (in *input) clear() {
	in.Reset()
	in.at = len(in.history) - 1
}

// take moves what is written to the history, and returns it with its labels.
func (in *input) take() string {
	written := in.Value()
	in.history = append(in.history[:len(in.history)-1], written, "")
	in.clear()
	return written
}
