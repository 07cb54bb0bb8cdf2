package gitops

import (
	"slices"
	"strings"
	"unicode"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// maxGist, in bytes, leaves room in a job's detail for the cause and the fix.
const maxGist = 700

var (
	noise    = lazy.Regexp(`^(hint:|To |From |Done$|Please make sure|error: failed to push some|and the repository exists|(remote: )?(Total \d|Delta compression|Enumerating objects|[A-Za-z ]+: +\d+%))`)
	prefix   = lazy.Regexp(`^(remote:|fatal:|error:|! \[[a-z ]+\] +\w+ ->|\s)+`)
	password = lazy.Regexp(`://[^/@\s]*@`)
	rule     = lazy.Regexp(`^[-—─=*#_]{2,}$`)
	// fileName also finds a ref's name, and so git's own line with the reason.
	fileName = lazy.Regexp(`\w/[\w.]|\.[A-Za-z]\w*|\w:\d|\)$`)
)

// gist makes one short line of what git printed. Servers write part of that, so
// control characters are taken out. Of too many lines, those that name a file are
// the last to go, and links the first.
func gist(output string) string {
	var lines []string
	for line := range strings.FieldsFuncSeq(output, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = plainLine(line); line != "" && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	byWorth := slices.SortedStableFunc(slices.Values(lines), func(a, b string) int { return worth(b) - worth(a) })
	room, kept := maxGist, map[string]bool{}
	for _, line := range byWorth {
		if kept[line] = len(line)+len("; ") <= room; kept[line] {
			room -= len(line) + len("; ")
		}
	}
	text := strings.Join(slices.DeleteFunc(lines, func(line string) bool { return !kept[line] }), "; ")
	if slices.ContainsFunc(byWorth, func(line string) bool { return !kept[line] }) {
		text += "…"
	}
	return text
}

// plainLine returns the words of a line, and "" for one that tells nothing.
func plainLine(line string) string {
	if noise().MatchString(line) {
		return ""
	}
	words := strings.FieldsFunc(prefix().ReplaceAllString(strings.ToValidUTF8(line, "?"), ""), func(r rune) bool { return !unicode.IsPrint(r) || r == ' ' })
	line = password().ReplaceAllString(strings.TrimSuffix(strings.Join(slices.DeleteFunc(words, rule().MatchString), " "), "."), "://")
	if len(line) <= maxGist/2 {
		return line
	}
	head, tail := phrase.Ends(line, maxGist/2)
	return head + "…" + tail
}

func worth(line string) int {
	switch {
	case strings.Contains(line, "://"):
		return 0
	case fileName().MatchString(line):
		return 2
	}
	return 1
}
