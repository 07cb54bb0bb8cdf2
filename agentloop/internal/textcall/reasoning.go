package textcall

import (
	"strings"

	"example.com/mm/internal/text/lazy"
)

var thoughtTags = [][2]string{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<|channel>thought", "<channel|>"},
}

var loneCloser = lazy.Regexp(`</think>[ \t]*(?:\r?\n|$)`)

// SplitReasoning separates the reasoning at the start of a reply from the rest.
func SplitReasoning(text string) (reasoning, rest string) {
	for _, tags := range thoughtTags {
		if body, ok := strings.CutPrefix(strings.TrimSpace(text), tags[0]); ok {
			reasoning, rest, _ = strings.Cut(body, tags[1])
			return strings.TrimSpace(reasoning), strings.TrimSpace(rest)
		}
	}
	// Some chat templates write the opening tag themselves, at the end of the prompt.
	at := loneCloser().FindStringIndex(text)
	if at == nil {
		return "", text
	}
	before := text[:at[0]]
	inCall := opener().MatchString(before) && !strings.HasSuffix(strings.TrimSpace(before), "</tool_call>")
	if inCall || inFence(before) || strings.Contains(before, "<think>") {
		return "", text
	}
	return strings.TrimSpace(before), strings.TrimSpace(text[at[1]:])
}
