package gate

import (
	"iter"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem/known"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

var (
	colour = lazy.Regexp(`\x1b\[[0-9;?]*[A-Za-z]`)
	alarm  = lazy.Regexp(`(?i)\b(error|fail(ed|ure)?|panic(ked)?|not ok|assert\w*|expected)\b|\.\w+:\d+`)
)

// Trim keeps what matters of some output, within about limit bytes: its start,
// its end, and the lines between them that tell of a failure.
func Trim(output string, limit int) string {
	var lines []string
	for line := range strings.Lines(known.OwnFrames().ReplaceAllString(colour().ReplaceAllString(output, ""), "")) {
		line = strings.TrimRight(line, " \t\r\n")
		if line != "" && !known.Noise().MatchString(line) {
			lines = append(lines, cutLine(line)+"\n")
		}
	}
	lines = slices.Compact(lines)
	keep := choose(lines, limit)
	var text strings.Builder
	for i, line := range lines {
		if keep[i] {
			text.WriteString(line)
		} else if i == 0 || keep[i-1] {
			text.WriteString(gap)
		}
	}
	return text.String()
}

const gap = "[…]\n"

func choose(lines []string, limit int) []bool {
	keep := make([]bool, len(lines))
	used := 0
	take := func(i, until int) bool {
		if i < len(lines) && !keep[i] {
			cost := len(lines[i]) + len(gap)
			if used+cost > until {
				return false
			}
			keep[i], used = true, used+cost
		}
		return true
	}
	fill := func(order iter.Seq2[int, string], until int) {
		for i := range order {
			if !take(i, until) {
				return
			}
		}
	}
	fill(slices.All(lines), limit/5)
	fill(slices.Backward(lines), 2*limit/5)
	for i, line := range lines {
		if alarm().MatchString(line) && (!take(i, limit) || !take(i+1, limit) || !take(i+2, limit)) {
			break
		}
	}
	fill(slices.All(lines), limit)
	return keep
}

func cutLine(line string) string { return strings.ToValidUTF8(phrase.Shorten(line, maxLineBytes), "") }

func lastLine(output string) string {
	output = strings.TrimSpace(colour().ReplaceAllString(output, ""))
	return cutLine(output[strings.LastIndexByte(output, '\n')+1:])
}
