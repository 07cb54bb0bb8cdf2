package inbox

import (
	"fmt"
	"strings"

	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/safetext"
)

// mostNamed bounds the entries, and the runs, that one message has a line for.
const mostNamed = 8

// message is what is new. Its text is in the little that Slack's markup and Mattermost's have in common.
type message struct {
	runs []batch.Overview
	// counts are of the new entries, and named the first of them. total counts all that the inbox has.
	counts map[Kind]int
	named  []Entry
	total  int
}

// Tally counts entries in words, as in "2 question, 1 ready".
func Tally(counts map[Kind]int) string {
	var parts []string
	for _, kind := range Kinds {
		if n := counts[kind]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", kind))
		}
	}
	return strings.Join(parts, ", ")
}

// plainLink is an address, as a forge gives it, that no markup can hide in.
var plainLink = lazy.Regexp(`^https?://[\w.:-]+(/[\w.-]+)+$`)

func (m message) text(redact func(string) string) string {
	var lines []string
	for _, o := range m.runs[:min(len(m.runs), mostNamed)] {
		line := fmt.Sprintf("mm: batch %s, run %d: %s.", inert(o.Name, 64), o.Run, o.Words())
		if o.Total > 0 {
			line += fmt.Sprintf(" %s; %d tokens.", o.Tally(), o.Tokens)
		}
		lines = append(lines, line)
	}
	if more := len(m.runs) - mostNamed; more > 0 {
		lines = append(lines, fmt.Sprintf("mm: %d more have ended; see `mm-submit batch list`.", more))
	}
	if len(m.counts) == 0 {
		return strings.Join(lines, "\n")
	}
	lines = append(lines, fmt.Sprintf("mm: new in the inbox: %s. It has %d in all; see `mm-submit inbox`.", Tally(m.counts), m.total))
	for _, e := range m.named {
		subject := e.Batch
		if e.Repo != "" {
			subject = batch.ShortName(e.Repo)
		}
		line := fmt.Sprintf("• %s in %s: %s", e.Kind, inert(redact(subject), 80), inert(redact(e.Cause), 200))
		if plainLink().MatchString(e.URL) {
			line += " " + e.URL
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// Slack takes a mention or a link from angle brackets and from a bare address, even in code. A word joiner breaks an address unseen.
var disarm = strings.NewReplacer("`", "'", "<", "‹", ">", "›", "&", "&\u2060", "@", "@\u2060", ":", ":\u2060", ".", ".\u2060")

// inert returns a line of text as a span of code in which nothing mentions anyone or becomes a link.
func inert(text string, limit int) string {
	if text = safetext.Line(text, limit); text == "" {
		text = "-"
	}
	return "`" + disarm.Replace(text) + "`"
}
