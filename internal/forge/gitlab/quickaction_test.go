package gitlab

import (
	"flag"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// runs is wider than GitLab's own pattern, which knows the commands' names and spares code.
var runs = regexp.MustCompile(`(?im)^/[a-z_]+( .*)?\s*$`)

func TestNoTextIsAQuickActionAndEachComesBack(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"\n", "\n", "\n/", "\r", "\r\n", " ", "\t", "\f", "\v", "\x00", "/", joiner,
		"merge", "CLOSE", "re", "run_pipeline", "\u212a", "```", "> ", "~bug", "$1", "\xff",
	})
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			text := strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "pieces"), "")
			sent := *disarm(&text)
			stored := strings.ReplaceAll(sent, "\r", "")
			if runs.MatchString(stored) || runs.MatchString(strings.TrimSpace(stored)) {
				t.Fatalf("%q is sent as %q, which GitLab would run", text, sent)
			}
			if restore(sent) != text || strings.ReplaceAll(sent, joiner, "") != strings.ReplaceAll(text, joiner, "") {
				t.Fatalf("%q is sent as %q, and comes back as %q", text, sent, restore(sent))
			}
		}
	})
}

func TestWhatIsNoCommandCanStillBeCopied(t *testing.T) {
	if text := "/usr/bin/env sh\n// a comment\n/* too */\nsee /merge\n/run.sh"; *disarm(&text) != text {
		t.Errorf("got %q", *disarm(&text))
	}
}
