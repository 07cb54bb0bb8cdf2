// Package textcall finds the tool calls and the reasoning that a server left
// in a reply's text, and writes calls as text for models without tool calling.
package textcall

import (
	"encoding/json"
	"strings"

	"example.com/mm/agentloop/internal/jsonargs"
	"example.com/mm/agentloop/internal/prose"
	"example.com/mm/internal/text/lazy"
)

// Call is a call that was written as text.
type Call struct {
	Name   string
	Args   json.RawMessage
	Reason string
	// Err says why the call cannot be read; only Name may then be set.
	Err error
}

// Schemas returns the JSON Schema of a tool's arguments, and whether there is such a tool.
type Schemas func(name string) (json.RawMessage, bool)

func (s Schemas) has(name string) bool {
	_, known := s(name)
	return known
}

// Found is what a text holds.
type Found struct {
	// Prose is the text before the calls, or all of it if there are none.
	Prose string
	Calls []Call
	// Unclear is set when a call starts a line but prose follows it, or ends a
	// sentence, so that it may be meant or quoted. It is not among Calls.
	Unclear bool
	// Guess is what follows the calls: the model imagining their results.
	Guess string
}

var (
	opener = lazy.Regexp(`<tool_call>\s*(?:\{|<function=|$)|<function=|<\|tool_call>|\bTOOL:?[ \t]*\{|(?m:^)\{\s*"name"`)
	// closers may trail a call without being prose.
	closers = lazy.Regexp(`^(?:\s|</tool_call>|<tool_call\|>|</function>|</think>|<\|\w+\|?>|<\w+\|>)*`)
	// citing ends the words with which an answer brings in an example.
	citing      = lazy.Regexp(`(?i)\b(?:for example|for instance|an example|e\.g|such as|looks? like(?: this)?|like (?:this|so)|(?:format|syntax|form) is|(?:this|following) (?:format|syntax|form)|would (?:be|write|send)|contains|says|reads)[\s:,]*$`)
	fenced      = lazy.Regexp("(?s)^```[\\w-]*\\s*(.*?)\\s*```$")
	objectLine  = lazy.Regexp(`(?m)^\[?\{`)
	fenceLine   = lazy.Regexp("(?m)^```.*")
	sentenceEnd = lazy.Regexp(`[.!?:…。：>]$`)
	fence       = lazy.Regexp("(?m)^[ \t]*(?:```|~~~)")
)

const space = " \t\r\n"

// maxQuoted bounds the work on a text that is full of examples.
const maxQuoted = 200

// Find returns the calls that text makes. One in a code block, a code span or
// a quotation, or that is brought in as an example, is not made but shown.
func Find(text string, schemas Schemas) Found {
	whole := strings.TrimSpace(text)
	if m := fenced().FindStringSubmatch(whole); m != nil {
		whole = m[1] // A reply that is one code block has no answer to quote it in.
	}
	if calls := bareJSON(whole, schemas); calls != nil {
		return Found{Calls: calls}
	}
	if calls, rest := sequence(whole, schemas); calls != nil && rest == "" {
		return Found{Calls: calls}
	}
	found := Found{Prose: text}
	text = strings.TrimRight(text, space)
	end := 0
	for _, at := range opener().FindAllStringIndex(text, maxQuoted) {
		before := text[:at[0]]
		if at[0] < end {
			continue
		}
		calls, rest := sequence(text[at[0]:], schemas)
		if calls == nil {
			continue
		}
		if calls[len(calls)-1].Err == nil {
			end = len(text) - len(rest)
		}
		if quoted(before) {
			continue
		}
		lead := strings.TrimSpace(before)
		startsLine := strings.TrimSpace(lastLine(before)) == ""
		endsLine := strings.TrimSpace(lastLine(text[:len(text)-len(rest)])) == ""
		switch {
		case rest == "" && (startsLine || calls[0].Err == nil && (sentenceEnd().MatchString(lead) || prose.Announces(lead))):
			return Found{Prose: lead, Calls: calls}
		case startsLine && endsLine && (lead == "" || strings.HasPrefix(text[at[0]:], "TOOL")):
			return Found{Prose: lead, Calls: calls, Guess: rest}
		case startsLine, rest == "" && calls[0].Err == nil:
			found.Unclear = true
		}
	}
	found.Unclear = found.Unclear || holdsBareCall(text, schemas)
	return found
}

// holdsBareCall reports whether a line of prose starts a call in plain JSON that is not brought in as an example.
func holdsBareCall(text string, schemas Schemas) bool {
	for _, at := range objectLine().FindAllStringIndex(text, maxQuoted) {
		object, _, err := jsonargs.Cut(text[at[1]-1:])
		lead := strings.TrimRight(fenceLine().ReplaceAllString(text[max(0, at[0]-300):at[0]], ""), space)
		if err == nil && bareJSON(string(object), schemas) != nil && !citing().MatchString(lead) {
			return true
		}
	}
	return false
}

// Opened reports whether text has the start of a call or an open code block,
// either of which may go on with the content of a file.
func Opened(text string) bool { return inFence(text) || opener().MatchString(text) }

func quoted(before string) bool {
	line, lead := lastLine(before), before[max(0, len(before)-300):]
	return inFence(before) || strings.Count(line, "`")%2 == 1 ||
		strings.HasPrefix(strings.TrimSpace(line), ">") || strings.HasPrefix(line, "    ") ||
		citing().MatchString(lead) && !prose.Announces(lead)
}

func inFence(before string) bool { return len(fence().FindAllStringIndex(before, -1))%2 == 1 }

func lastLine(text string) string { return text[strings.LastIndexByte(text, '\n')+1:] }

// sequence reads the calls that follow one another at the start of text.
func sequence(text string, schemas Schemas) (calls []Call, rest string) {
	for {
		call, after, ok := one(text, schemas)
		if !ok {
			return calls, text
		}
		calls = append(calls, call)
		if call.Err != nil {
			return calls, "" // There is no telling where a broken call ends.
		}
		text = strings.TrimLeft(after, space)
		for !strings.HasPrefix(text, gemmaOpen) {
			closer := closers().FindString(text)
			if closer == "" {
				break
			}
			closer, _, _ = strings.Cut(closer, gemmaOpen)
			text = text[len(closer):]
		}
	}
}
