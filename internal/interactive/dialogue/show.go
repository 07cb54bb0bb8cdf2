package dialogue

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"example.com/mm/agentloop"
	"example.com/mm/internal/agent/approval"
	"example.com/mm/internal/cli"
	"example.com/mm/internal/interactive"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

// Cyan is the colour of calls.
const Cyan cli.Colour = "36"

const indent = "  "

// ErrStopped is a turn that the person stopped.
var ErrStopped = errors.New("stopped")

// Greeting says where the agent works, and on what terms.
func Greeting(s *interactive.Session) []Line {
	terms := "asks before each change or command"
	if s.Yolo {
		terms = "yolo"
	}
	lines := []Line{
		{Colour: cli.Bold, Text: "mm in " + safetext.Line(s.Root, 500)},
		{Colour: cli.Faint, Text: fmt.Sprintf("%s · profile %s · %s", Model(s), safetext.Line(s.Profile(), 100), terms)},
	}
	for _, warning := range s.Warnings() {
		lines = append(lines, News(interactive.Event{Kind: interactive.Warning, Text: warning})...)
	}
	return lines
}

// Model names the session's model.
func Model(s *interactive.Session) string { return cmp.Or(safetext.Line(s.Model(), 200), "a model") }

// Recap says what state a resumed job is in, and what became of its changes.
func Recap(job *interactive.Job, changes string) []Line {
	state := safetext.Line(fmt.Sprintf("job %s, %s: %s", job.ID, job.State, changes), 1000)
	lines := []Line{{Colour: cli.StateColour(job.State), Text: state}}
	for _, part := range [][2]string{{"request", job.Spec.Request}, {"cause", job.Detail}, {"answer", job.Answer}} {
		if part[1] != "" {
			lines = append(lines, aside(fmt.Sprintf("%-8s %s", part[0], safetext.Line(part[1], 600))))
		}
	}
	if job.State == queue.Waiting {
		lines = append(lines, aside("It still waits in the queue. To end it there: mm-submit cancel "+safetext.Line(job.ID, 100)), Line{})
		lines = append(lines, question(job.Question)...)
	}
	return lines
}

func aside(text string) Line { return Line{Lead: indent, Colour: cli.Faint, Text: text} }

func question(text string) []Line {
	return Line{Lead: "? ", LeadColour: cli.Yellow, Colour: cli.Yellow}.Like(safetext.Terminal(text))
}

// Ending tells of a turn that ended in anything but an answer.
func Ending(outcome agentloop.Outcome, err error) []Line {
	switch {
	case errors.Is(err, ErrStopped):
		return []Line{{Colour: cli.Yellow, Text: "Stopped."}}
	case err != nil:
		return []Line{{Colour: cli.Red, Text: safetext.Line(err.Error(), 2000)}}
	case outcome.Question != "":
		return question(outcome.Question)
	}
	return nil
}

// News shows a plan, a note or a warning.
func News(event interactive.Event) (lines []Line) {
	switch event.Kind {
	case interactive.Note:
		return []Line{{Colour: cli.Faint, Fit: Clip, Text: safetext.Line(event.Text, 1000)}}
	case interactive.Warning:
		return []Line{{Colour: cli.Yellow, Text: "warning: " + safetext.Line(event.Text, 1000)}}
	}
	for _, step := range event.Steps {
		line := Line{Lead: indent + "[ ] ", Text: safetext.Line(step.Text, 500)}
		if step.Done {
			line.Lead, line.LeadColour, line.Colour = indent+"[x] ", cli.Green, cli.Green
		}
		lines = append(lines, line)
	}
	return lines
}

// Calling names a call in its first line, and then gives the reason for it. A question has no lines, since it follows.
func Calling(call interactive.Call) []Line {
	if call.Tool == "ask_user" {
		return nil
	}
	lead := "● " + safetext.Line(call.Tool, 40) + " "
	lines := []Line{{Lead: lead, LeadColour: Cyan, Fit: Clip, Text: safetext.Line(call.Subject, 4000)}}
	if call.Reason != "" {
		lines = append(lines, aside(safetext.Line(call.Reason, 500)))
	}
	return lines
}

// Result is all of a call's result. A plan's is left to News.
func Result(event interactive.Event) []Line {
	text, look := strings.Trim(safetext.Terminal(event.Text), "\n"), aside("")
	if text == "" || event.Call.Tool == "plan" && !event.Failed {
		return nil
	}
	if event.Failed {
		look.Colour = cli.Yellow
	}
	return look.Like(text)
}

// Digest is about keep rows of a call's result.
func Digest(event interactive.Event, keep int) []Line {
	if event.Call.Tool == "read_file" && !event.Failed {
		return nil
	}
	lines := Result(event)
	more, head := len(lines)-keep, keep/3
	if more > 1 {
		// The end of a command's output says how it went.
		lines = append(append(lines[:head:head], More(more)), lines[head+more:]...)
	}
	for i := range lines {
		if event.Failed && more <= 0 {
			lines[i].Text = safetext.Line(lines[i].Text, 500)
		} else {
			lines[i].Fit = Clip
		}
	}
	return lines
}

// More stands for lines that are left out.
func More(lines int) Line { return aside(fmt.Sprintf("… %d more lines", lines)) }

// Proposal is all of what a request would have take effect.
func Proposal(request interactive.Request) (lines []Line) {
	for line := range strings.Lines(request.Command) {
		lines = append(lines, quote(cli.Bold, line))
	}
	colours := map[byte]cli.Colour{'+': cli.Green, '-': cli.Red, '@': Cyan, '\\': cli.Faint}
	for _, change := range request.Changes {
		lines = append(lines, quote(cli.Bold, interactive.Describe(change)))
		for line := range strings.Lines(diff(change)) {
			lines = append(lines, quote(colours[line[0]], line))
		}
	}
	return lines
}

func diff(change approval.Change) string {
	before, after := change.Before, change.After
	// Line ends are shown only where they are not all the same.
	if both := before + after; strings.Count(both, "\r\n") == strings.Count(both, "\n") {
		before, after = strings.ReplaceAll(before, "\r\n", "\n"), strings.ReplaceAll(after, "\r\n", "\n")
	}
	return strings.TrimPrefix(udiff.Unified("a", "b", before, after), "--- a\n+++ b\n")
}

func quote(colour cli.Colour, line string) Line {
	return Line{Lead: "  │ ", LeadColour: cli.Faint, Colour: colour, Fit: Quote, Text: interactive.Visible(strings.TrimSuffix(line, "\n"))}
}

// Asking is the question that follows a Proposal.
func Asking(request interactive.Request) Line {
	return Line{Lead: indent, Colour: cli.Yellow, Text: safetext.Line(request.Question, 10000)}
}

// Choices lists the four answers, painted.
func Choices(screen cli.Screen, request interactive.Request) string {
	key := func(letter string) string { return screen.Paint(cli.Bold, "["+letter+"]") }
	tool := safetext.Line(request.Call.Tool, 40)
	return fmt.Sprintf("  %s once  %s %s for the session  %s reject  %s never", key("a"), key("s"), tool, key("r"), key("n"))
}
