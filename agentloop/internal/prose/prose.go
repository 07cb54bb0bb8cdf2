// Package prose recognises replies that are words but no answer: a question, a
// statement of intent, or the same passage over and over. It goes by the form
// of the text and by English phrases, so callers must let the model overrule it.
package prose

import (
	"slices"
	"strings"

	"example.com/mm/internal/text/lazy"
)

var (
	codeBlock = lazy.Regexp("(?s)```.*?(?:```|$)")
	options   = lazy.Regexp(`(?:\n\s*(?:[-*•]|\w[.)])\s[^\n?]*)+$`)
	sentence  = lazy.Regexp(`[.!?]\s+|\n`)

	question = lazy.Regexp(`(?i)[?？؟][*_)]*$|\bplease (?:specify|clarify|confirm|provide|tell me)\b|\b(?:let me know|tell me) (?:which|what|how|where|whether)\b|\b(?:could|can) you (?:please )?(?:specify|clarify|confirm|provide|tell me)\b`)
	courtesy = lazy.Regexp(`(?i)\b(?:anything|something) else\b|\bany (?:other|further|more) \w+`)
	offer    = lazy.Regexp(`(?i)^\W*(?:would you like|do you want|want me to|shall i|should i also)\b`)

	intent = lazy.Regexp(`(?i)(?:^|[,:;] )\W*(?:(?:ok|okay|now|next|first|then|so)\W+)*` +
		`(?:i(?: will|['’]ll| need to| am going to|['’]m going to)|let me|let['’]s|we need to) ` +
		`(?:(?:now|first|also|then|next|just|quickly|try to|need to|go ahead and|proceed to) )*` +
		`(?:add|analy[sz]e|apply|begin|build|call|change|check|commit|correct|create|delete|do|edit|examine|execute|explore|find|fix|implement|inspect|investigate|list|look|make|modify|open|proceed|read|remove|rename|replace|re-?run|review|rewrite|run|search|see|sort|start|take|test|try|update|use|verify|view|write)\b`)
	agenda    = lazy.Regexp(`(?i)\b(?:i will|i['’]ll|i need to|my plan(?: is)?)(?: now| do this| do the following)?:\W*$`)
	advice    = lazy.Regexp(`(?i)\bwe need to\b`)
	presents  = lazy.Regexp(`(?i)\bhere(?: is|['’]s| are) (?:the|a|an|my) (?:\w+ )?(?:change|correct|edit|fix|modifi|patch|updat)[^\n]*\s+` + "```")
	plans     = lazy.Regexp(`(?i)\bhere(?: is|['’]s| are) (?:the|a|my) (?:plan|steps)\b[^\n]*:\s*\n`)
	condition = lazy.Regexp(`(?i)\b(?:if|once|when) you\b`)
)

// last returns the final sentence outside code blocks.
func last(text string) string {
	sentences := sentence().Split(strings.TrimSpace(text), -1)
	return sentences[len(sentences)-1]
}

// Asks reports whether text ends by asking the user something. Once the work
// is done, an offer to do more is not a question.
func Asks(text string, done bool) bool {
	text = strings.TrimSpace(codeBlock().ReplaceAllString(text, ""))
	end := last(options().ReplaceAllString(text, ""))
	return question().MatchString(end) && !courtesy().MatchString(end) && (!done || !offer().MatchString(end))
}

// Announces reports whether text ends by saying what the model is about to do.
func Announces(text string) bool {
	text = strings.TrimSpace(codeBlock().ReplaceAllString(text, ""))
	end := last(options().ReplaceAllString(text, ""))
	if options().MatchString(text) {
		return agenda().MatchString(end) // Most lists at the end of a reply are reports.
	}
	return intent().MatchString(end) && !condition().MatchString(end)
}

// Advises reports whether text ends by saying what "we" need to do, which may be an answer's advice.
func Advises(text string) bool { return advice().MatchString(last(text)) }

// ShowsChange reports whether text presents a change, or the steps to one, as if that made it.
func ShowsChange(text string) bool { return presents().MatchString(text) || plans().MatchString(text) }

// tail is how much of a text Repeats looks at.
const tail = 64 << 10

// Repeats reports whether text ends in one passage written at least times
// times, which together take at least size bytes.
func Repeats(text string, times, size int) bool {
	return periodic([]byte(text[max(0, len(text)-tail):]), times, size)
}

// Counts is Repeats for a passage that differs each time in its numbers.
func Counts(text string, times, size int) bool {
	digit := func(c byte) bool { return '0' <= c && c <= '9' }
	return periodic(slices.DeleteFunc([]byte(text[max(0, len(text)-tail):]), digit), times, size)
}

func periodic(s []byte, times, size int) bool {
	slices.Reverse(s)
	// border[i] is the length of the longest proper prefix of s[:i+1] that is also
	// its suffix, which makes i+1-border[i] the shortest period of s[:i+1].
	border := make([]int32, len(s))
	for i := 1; i < len(s); i++ {
		k := border[i-1]
		for k > 0 && s[i] != s[k] {
			k = border[k-1]
		}
		if s[i] == s[k] {
			k++
		}
		border[i] = k
		if length := i + 1; length >= size && length >= times*(length-int(k)) {
			return true
		}
	}
	return false
}
