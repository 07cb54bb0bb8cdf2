package dialogue

import (
	"strings"

	"example.com/mm/internal/interactive"
)

// What both fronts say about typing.
const (
	Help         = "Ctrl-C stops a turn, /new forgets the conversation, and Ctrl-D or /exit leaves."
	Forgotten    = "A new conversation begins."
	AnswerPrompt = "  a/s/r/n? "
	AnswerHelp   = "Type a, s, r or n, and Enter. After r or n you can tell the model why."
)

// Intent is what a person means by a line at the prompt.
type Intent int

// The intents.
const (
	Nothing Intent = iota
	Message
	Forget
	Leave
	// Mistyped is a word after a slash that is no command, and not worth a request.
	Mistyped
)

// IntentOf tells commands from messages.
func IntentOf(line string) Intent {
	switch line = strings.TrimSpace(line); {
	case line == "":
		return Nothing
	case strings.EqualFold(line, "/exit"):
		return Leave
	case strings.EqualFold(line, "/new"):
		return Forget
	case strings.LastIndexAny(line, "/. \n") == 0 && line[0] == '/':
		return Mistyped
	}
	return Message
}

var choices = map[string]interactive.Choice{
	"a": interactive.Once, "s": interactive.ForSession, "r": interactive.Reject, "n": interactive.Never,
}

// ParseAnswer takes a yes only if it stands alone, so that a sentence which starts with "a" allows nothing.
func ParseAnswer(line string) (interactive.Answer, bool) {
	word, why, _ := strings.Cut(strings.TrimSpace(line), " ")
	choice, known := choices[strings.ToLower(word)]
	refuses := choice == interactive.Reject || choice == interactive.Never
	return interactive.Answer{Choice: choice, Why: strings.TrimSpace(why)}, known && (why == "" || refuses)
}
