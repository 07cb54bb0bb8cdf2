package dialogue

import (
	"strings"
	"testing"

	"github.com/rivo/uniseg"
	"pgregory.net/rapid"

	"example.com/mm/internal/interactive"
)

func TestParseAnswer(t *testing.T) {
	for line, want := range map[string]interactive.Answer{
		"a": {Choice: interactive.Once}, " S ": {Choice: interactive.ForSession}, "r": {Choice: interactive.Reject},
		"N  use the Makefile ": {Choice: interactive.Never, Why: "use the Makefile"},
	} {
		if got, ok := ParseAnswer(line); !ok || got != want {
			t.Errorf("%q gives %v, %v", line, got, ok)
		}
	}
	for _, line := range []string{"", "y", "no", "a moment", "s please", "a\na"} {
		if got, ok := ParseAnswer(line); ok {
			t.Errorf("%q is taken for %v", line, got)
		}
	}
}

func TestIntentOf(t *testing.T) {
	for line, want := range map[string]Intent{
		" \n": Nothing, " /EXIT ": Leave, "/new": Forget, "/nwe": Mistyped, "/new idea": Message, "/etc/hosts": Message, "fix it": Message,
	} {
		if got := IntentOf(line); got != want {
			t.Errorf("%q gives %v, want %v", line, got, want)
		}
	}
}

func TestRowsLoseNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line, width := rapid.StringMatching(`[a é请😀]{0,80}`).Draw(t, "line"), rapid.IntRange(2, 30).Draw(t, "width")
		rows := Line{Lead: "> ", Text: line, Fit: rapid.SampledFrom([]Fit{Flow, Quote}).Draw(t, "fit")}.Rows(width + 2)
		if strings.Join(rows, "") != line {
			t.Fatalf("got %q", rows)
		}
		for _, row := range rows {
			if uniseg.StringWidth(row) > width {
				t.Fatalf("%q is too wide", row)
			}
		}
	})
}
