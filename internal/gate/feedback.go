package gate

import (
	"fmt"
	"slices"
	"strings"

	"example.com/mm/internal/gate/verdict"
)

// The model's window is small, and each byte of it costs time.
const (
	feedbackBytes    = 6000
	feedbackFindings = 12
	maxLineBytes     = 400
)

var advice = map[verdict.Verdict][2]string{
	verdict.Green: {
		"The checks pass, but no test runs some of your new code.",
		"Do not remove that code, and change nothing else. If no test can run it, say why.",
	},
	verdict.Red: {
		"The change was checked in a clean checkout, and it fails.",
		"Do not remove, skip or weaken a test or a check. " + WayOut,
	},
	verdict.Suspect: {
		"The checks were run in a clean checkout, but the change is not fit to merge as it is.",
		"If the request itself calls for one of these, keep it and say why in your answer: a person will review it. " + WayOut,
	},
	verdict.NoWorse: {
		"The checks were run in a clean checkout. These fail, and they fail on the base commit too.",
		"Fix those that the request covers, and only those. If it covers none, change nothing more. End with your whole answer to the request: it replaces your last. " + WayOut,
	},
}

// WayOut lets a model stop honestly, where it might else bend a test or the code.
const WayOut = `If the request and a test cannot both be satisfied, stop: start your answer with "CONFLICT:" and say why, and a person will decide.`

// feedback tells the model of the findings that decided the verdict, with the output that shows each.
func (t *trial) feedback(v verdict.Verdict) (feedback, output string) {
	words, ok := advice[v]
	decisive := slices.DeleteFunc(slices.Clone(t.findings), func(f finding) bool {
		return f.verdict != v || v == verdict.Green && f.advice == ""
	})
	if !ok || len(decisive) == 0 {
		return "", ""
	}
	shown := decisive[:min(len(decisive), feedbackFindings)]
	var text strings.Builder
	text.WriteString(words[0] + "\n")
	seen := map[string]bool{"": true}
	for i, f := range shown {
		fmt.Fprintf(&text, "\n%s: %s\n", cutLine(t.Redact(f.subject)), t.Redact(f.detail))
		// The first few get the most room, as later ones often have the same cause.
		room := (feedbackBytes - text.Len()) / min(len(shown)-i, 3)
		if !seen[f.output] && room > maxLineBytes {
			trimmed := Trim(t.Redact(f.output), room)
			text.WriteString(trimmed)
			output += trimmed
		}
		if !seen[f.advice] {
			text.WriteString(f.advice + "\n")
		}
		seen[f.output], seen[f.advice] = true, true
	}
	if more := len(decisive) - len(shown); more > 0 {
		fmt.Fprintf(&text, "\nAnd %d more.\n", more)
	}
	return text.String() + "\n" + words[1], output
}
