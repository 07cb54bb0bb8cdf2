// Package commitmsg writes a commit message from what a job already has: the
// model's answer, the request and the change. It calls no model.
package commitmsg

import (
	"math"
	"strings"
	"unicode/utf8"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
)

const (
	width = 72
	// A body quotes at most this many lines of each text.
	requestLines, answerLines = 30, 50
	// maxText is the most of any text that is looked at, in bytes.
	maxText = 16 << 10
)

// Input is what a message is written from.
type Input struct {
	// Title, if set, is the subject.
	Title string
	// Request is what was asked, Answer the model's last words, and Run the
	// command that made the change. Any may be empty.
	Request, Answer, Run string
	// Later is what the model said of the repairs that followed. It is never the subject.
	Later []string
	Files []File
	// Patch is the change as git prints it.
	Patch []byte
	// History is the newest subjects of the repository, whose style is followed.
	History []string
}

// File is one changed file. Status is "added", "modified" or "deleted".
type File struct{ Path, Status string }

// Write returns a subject of one line, and a body without a final line break.
// But for a Title, which is the user's own and is kept as given, neither closes
// an issue, mentions anyone, skips CI or makes a draft, and no line of the body is a trailer.
func Write(in Input) (subject, body string) {
	request, answer, run := clean(in.Request), clean(in.Answer), clean(in.Run)
	subject = safetext.Line(in.Title, math.MaxInt)
	if subject == "" {
		style := styleOf(in.History)
		first, rest, _ := strings.Cut(skipPreamble(answer), "\n")
		if said, ok := fromAnswer(first); ok {
			var whole bool
			if subject, whole = style.apply(said, in.Files); whole && !said.partial {
				answer = rest
			}
		} else if asked, ok := fromRequest(request); ok {
			subject, _ = style.apply(asked, in.Files)
		} else {
			subject, _ = style.apply(fromChange(in), in.Files)
		}
		subject = finished(subject)
	}

	var parts []string
	if text := layOut(answer, "", answerLines); text != "" {
		parts = append(parts, text)
	}
	if text := layOut(clean(strings.Join(in.Later, "\n\n")), "", answerLines); text != "" {
		parts = append(parts, "After the checks: "+text)
	}
	if text := layOut(request, "> ", requestLines); text != "" {
		parts = append(parts, "The request was:\n\n"+text)
	}
	if run != "" {
		parts = append(parts, "Made by running:\n\n"+layOut("    "+strings.ReplaceAll(run, "\n", "\n    "), "", requestLines))
	}
	// A keyword may end one line or part, and a reference start the next.
	body = safetext.Inert(strings.Join(parts, "\n\n"))
	if message := safetext.Inert(subject) + "\n\n" + body; safetext.Inert(message) != message {
		body = "The answer was:\n\n" + body
	}
	return subject, body
}

// Own returns a message that the agent wrote for a commit of its own, made as
// harmless as one from Write. A sign-off by the commit's author stays.
func Own(message, author string) string {
	lines := strings.Split(safetext.Inert(safetext.Terminal(message)), "\n")
	lines[0] = finished(lines[0])
	for i, line := range lines {
		// The subject may well begin with a scope, such as "go-git:".
		if i > 0 && line != "Signed-off-by: "+author {
			lines[i] = trailer().ReplaceAllString(line, "$1 –")
		}
	}
	return strings.Join(lines, "\n")
}

var (
	draftWord = lazy.Regexp(`(?i)^\s*(?:(draft):|\[(draft)\]|\((draft)\))`)
	fixupWord = lazy.Regexp(`(fixup|squash)!(\s)`)
)

// finished rewords a subject for which a forge would make a draft of the pull request, and makes it no longer.
func finished(subject string) string {
	return fixupWord().ReplaceAllString(draftWord().ReplaceAllString(subject, "$1$2$3,"), "$1:$2")
}

func clean(text string) string {
	return phrase.Shorten(strings.TrimSpace(safetext.Terminal(text)), maxText)
}

var (
	listItem = lazy.Regexp(`^ *(?:[-*+]|\d{1,3}[.)]) +`)
	heading  = lazy.Regexp(`^#+ +`)
	// trailer is wider than git's rule, which wants the last paragraph: forges
	// and release tools look at every line, indented or not.
	trailer = lazy.Regexp(`(?i)^([\s>*]*(?:[a-z0-9]+(?:-[a-z0-9]*)+|breaking changes?))\s*:`)
	// gitTrailer is what git itself would take, if it came in the last paragraph.
	gitTrailer = lazy.Regexp(`^([A-Za-z0-9-]+)\s*:\s*`)
	// special lines end the message for git am, are comments, or claim an origin.
	special = lazy.Regexp(`^(?:---|diff -|Index: |#|\(cherry picked from|This reverts commit)`)
)

// layOut wraps prose, indents code, and keeps at most limit lines.
func layOut(text, prefix string, limit int) string {
	var lines []string
	inFence := false
	for line := range strings.Lines(safetext.Inert(text)) {
		line = strings.TrimRight(line, " \t\n")
		switch trimmed := strings.TrimSpace(line); {
		case strings.HasPrefix(trimmed, "```") && strings.Count(trimmed, "`") < 6:
			inFence = !inFence
		case trimmed == "":
			if len(lines) > 0 && lines[len(lines)-1] != "" {
				lines = append(lines, "")
			}
		case inFence:
			lines = append(lines, shorten("    "+line))
		case !listItem().MatchString(line) && (line[0] == '\t' || strings.HasPrefix(line, "    ")):
			lines = append(lines, shorten(line))
		default:
			lines = append(lines, wrap(heading().ReplaceAllString(line, ""), width-len(prefix))...)
		}
	}
	if len(lines) > limit {
		lines = append(lines[:limit], "[…]")
	}
	for len(lines) > 0 && lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	for i, line := range lines {
		lines[i] = strings.TrimRight(defuse(prefix+line), " ")
	}
	return strings.Join(lines, "\n")
}

// defuse runs on wrapped lines, since wrapping can bring any word to the front.
func defuse(line string) string {
	line = trailer().ReplaceAllString(line, "$1 –")
	if special().MatchString(line) {
		return " " + line
	}
	return gitTrailer().ReplaceAllString(line, "$1 – ")
}

// shorten bounds a line that cannot be wrapped.
func shorten(line string) string {
	if runes := []rune(line); len(runes) > 200 {
		return string(runes[:199]) + "…"
	}
	return line
}

// wrap fills lines with words. Only a long word, such as an address, sticks out.
func wrap(text string, width int) []string {
	line := listItem().FindString(text)
	text = text[len(line):]
	if len(line) > 12 {
		line = "- "
	}
	indent, space := strings.Repeat(" ", len(line)), ""
	var lines []string
	for _, word := range pieces(text, width-len(indent)) {
		if space != "" && utf8.RuneCountInString(line+space+word) > width {
			lines, line, space = append(lines, line), indent, ""
		}
		line, space = line+space+word, " "
	}
	return append(lines, line)
}

// pieces returns the words of text. Scripts that use no spaces are parted by length.
func pieces(text string, width int) []string {
	var words []string
	for word := range strings.FieldsSeq(text) {
		runes := []rune(word)
		for len(runes) > width && len(word) > 2*utf8.RuneCountInString(word) {
			words, runes = append(words, string(runes[:width/2])), runes[width/2:]
		}
		words = append(words, shorten(string(runes)))
	}
	return words
}
