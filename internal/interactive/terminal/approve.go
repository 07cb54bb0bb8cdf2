package terminal

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/rivo/uniseg"

	"example.com/mm/internal/agent/approval"
	"example.com/mm/internal/cli"
	"example.com/mm/internal/interactive"
)

// Ask implements interactive.Front.
func (t *Terminal) Ask(ctx context.Context, request interactive.Request) (interactive.Answer, error) {
	t.present(ctx, request)
	defer func() {
		t.Lock()
		defer t.Unlock()
		t.await("running")
	}()
	for ctx.Err() == nil {
		// What was typed before the question was there is no answer to it. An editor
		// keeps the keys that it has read ahead, so each question gets a new one.
		dropTyped()
		// An editor that was left behind with its turn would take the keys of the next message.
		line, err := new(input).read(cmp.Or(t.conversation, ctx), "  a/s/r/n? ")
		if err != nil {
			break
		}
		if answer, ok := parseAnswer(line); ok {
			return answer, nil
		}
		fmt.Fprintln(t.Out, "  Type a, s, r or n, and Enter. After r or n you can tell the model why.")
	}
	return interactive.Answer{}, errStopped
}

// parseAnswer takes a yes only if it stands alone, so that a sentence which starts with "a" allows nothing.
func parseAnswer(line string) (interactive.Answer, bool) {
	word, why, _ := strings.Cut(strings.TrimSpace(line), " ")
	choice, known := map[string]interactive.Choice{"a": interactive.Once, "s": interactive.ForSession, "r": interactive.Reject, "n": interactive.Never}[strings.ToLower(word)]
	return interactive.Answer{Choice: choice, Why: strings.TrimSpace(why)}, known && (why == "" || choice == interactive.Reject || choice == interactive.Never)
}

// present shows all of what is asked for, unless the turn is stopped meanwhile.
func (v *view) present(ctx context.Context, request interactive.Request) {
	v.Lock()
	defer v.Unlock()
	v.Restart(nil)
	for line := range strings.Lines(request.Command) {
		v.quote(ctx, cli.Bold, line)
	}
	for _, change := range request.Changes {
		v.quote(ctx, cli.Bold, interactive.Describe(change))
		v.diff(ctx, change)
	}
	if ctx.Err() != nil {
		return
	}
	v.line(cli.Yellow, "  "+request.Question)
	key := func(letter string) string { return v.screen().Paint(cli.Bold, "["+letter+"]") }
	v.line("", fmt.Sprintf("  %s once  %s %s for the session  %s reject  %s never", key("a"), key("s"), request.Call.Tool, key("r"), key("n")))
}

func (v *view) diff(ctx context.Context, change approval.Change) {
	before, after := change.Before, change.After
	// Line ends are shown only where they are not all the same.
	if both := before + after; strings.Count(both, "\r\n") == strings.Count(both, "\n") {
		before, after = strings.ReplaceAll(before, "\r\n", "\n"), strings.ReplaceAll(after, "\r\n", "\n")
	}
	colours := map[byte]cli.Colour{'+': cli.Green, '-': cli.Red, '@': cyan, '\\': cli.Faint}
	for line := range strings.Lines(strings.TrimPrefix(udiff.Unified("a", "b", before, after), "--- a\n+++ b\n")) {
		v.quote(ctx, colours[line[0]], line)
	}
}

// quote prints one line of what is to take effect, behind a bar. It does its own
// wrapping, so that no run of spaces can make a line pass for another, or for ours.
func (v *view) quote(ctx context.Context, colour cli.Colour, line string) {
	screen, bar := v.screen(), "  │ "
	for _, row := range wrap(interactive.Visible(strings.TrimSuffix(line, "\n")), v.room()) {
		if ctx.Err() != nil {
			return
		}
		v.line("", screen.Paint(cli.Faint, bar)+screen.Paint(colour, row))
		bar = "  ↪ "
	}
}

// wrap cuts a line into at least one row of at most width columns, with spaces for its tabs.
func wrap(line string, width int) (rows []string) {
	line = strings.ReplaceAll(line, "\t", "    ")
	start, used := 0, 0
	for characters := uniseg.NewGraphemes(line); characters.Next(); {
		if used += characters.Width(); used > width {
			at, _ := characters.Positions()
			rows, start, used = append(rows, line[start:at]), at, characters.Width()
		}
	}
	return append(rows, line[start:])
}
