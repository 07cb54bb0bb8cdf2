package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"example.com/mm/agentloop"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/text/phrase"
)

// JSONL returns transcript.jsonl: the log, an entry a line.
func JSONL(log []joblog.Entry) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for i, entry := range log {
		if entry.Agent = withoutEcho(entry.Agent); entry.Guided != nil {
			entry.Guided = new(*entry.Guided)
			entry.Guided.Event = withoutEcho(entry.Guided.Event)
		}
		if err := encoder.Encode(entry); err != nil {
			return nil, fmt.Errorf("write entry %d of the transcript: %w", i+1, err)
		}
	}
	return out.Bytes(), nil
}

// withoutEcho copies an event, less what only the model's server can read. To a forge, that looks like a key.
func withoutEcho(event *agentloop.Event) *agentloop.Event {
	if event != nil {
		event = new(*event)
		event.Echo = nil
	}
	return event
}

// Masked returns a copy of a log with mask applied to each of its texts. That
// comes before any rendering, whose escapes would hide a secret's shape.
func Masked(log []joblog.Entry, mask func(string) string) ([]joblog.Entry, error) {
	lines, err := JSONL(log)
	if err != nil {
		return nil, err
	}
	masked := make([]joblog.Entry, len(log))
	for i, line := range slices.Collect(bytes.Lines(lines)) {
		if err := json.Unmarshal(phrase.MapStrings(line, mask), &masked[i]); err != nil {
			return nil, fmt.Errorf("mask entry %d of the transcript: %w", i+1, err)
		}
	}
	return masked, nil
}
