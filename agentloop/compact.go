package agentloop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/mm/internal/text/phrase"
)

// compact replaces older steps with a summary. learned is a smaller window
// that applies from now on, or 0. The summary is built from the record, with
// no model: it costs nothing, cannot fail, and invents nothing.
func (a *Agent) compact(learned int) Event {
	space := a.space(cmp.Or(learned, a.window))
	// Where the server counts more tokens than the bytes suggest, fewer bytes are kept.
	view := a.view()
	room := space.room * ((a.toolsSize() + a.size(view...)) / bytesPerToken) / max(1, a.tokens(view))
	room = max(room, minRoom)

	from := a.visibleFrom()
	visible := clipped(a.events[from:], space)
	kept := 0
	for i := len(visible) - 1; i >= 0; i-- {
		if !standsAlone(visible[i:]) {
			continue
		}
		// The latest step gets more, since the model has not seen its results yet.
		budget := room / 3
		if kept == 0 {
			budget = space.room * 3 / 5
		}
		if a.size(visible[i:]...) > budget {
			break
		}
		kept = len(visible) - i
	}
	removed := a.events[a.request()+1 : len(a.events)-kept]
	return Event{Kind: KindCompaction, Text: a.summary(removed, room, kept == 0), Kept: kept, Window: learned}
}

// standsAlone reports whether history can start with these events, which it
// cannot if that parts a result from its call.
func standsAlone(events []Event) bool {
	if events[0].Kind == KindUser {
		first := steps(events)[0]
		return !first.has(KindResult) && !first.has(KindQuestion)
	}
	return events[0].Kind == KindReply
}

// digest is what a summary tells of removed events.
type digest struct {
	messages, changed, read, steps []string
	plan, lastResult               string
}

func (a *Agent) digest(events []Event) digest {
	var d digest
	for _, s := range steps(events) {
		if s.reply.Text != "" && s.reply.Flaw == "" {
			d.steps = append(d.steps, "You said: "+brief(s.reply.Text, 240))
		}
		for _, call := range s.reply.Calls {
			if i := s.result(call); i >= 0 {
				path, writes := a.target(call)
				d.addCall(call, s.after[i], path, writes)
			}
		}
		for _, event := range s.after {
			switch {
			case event.Kind == KindQuestion:
				d.messages = append(d.messages, "(you asked) "+event.Text)
			case event.Kind == KindUser, event.Kind == KindNudge && event.Flaw == "":
				d.messages = append(d.messages, event.Text)
			}
		}
	}
	return d
}

func (d *digest) addCall(call Call, result Event, path string, writes bool) {
	outcome := "gave"
	switch {
	case result.Failed:
		outcome = "failed"
	case call.Name == "plan":
		d.plan = string(call.Args)
	case writes && !slices.Contains(d.changed, path):
		d.changed = append(d.changed, path)
	case !writes && path != "" && !slices.Contains(d.read, path):
		d.read = append(d.read, path)
	}
	d.steps = append(d.steps, fmt.Sprintf("%s %s %s: %s", call.Name, brief(string(call.Args), 140), outcome, brief(result.Text, 160)))
	d.lastResult = result.Text
}

// summary describes removed events in at most about two fifths of room. If no
// step is kept, it also has the last result, which the model has yet to see.
func (a *Agent) summary(removed []Event, room int, withResult bool) string {
	if len(removed) == 0 {
		return ""
	}
	d := a.digest(removed)
	if a.cfg.Changed != nil {
		d.changed = a.cfg.Changed()
	}
	sizes := phrase.Each(d.messages, func(message string) int { return len(message) })
	share := max(120, fairShare(sizes, room/5))
	for i, message := range d.messages {
		d.messages[i] = phrase.Clip(message, share)
	}
	if !withResult {
		d.lastResult = ""
	}
	return phrase.Blocks(
		"[Your earlier steps on this request were removed to save space. Their changes are still in the workspace. Go on from where they end.]",
		section("The user also said", latest(d.messages, max(600, room/4))),
		section("Your plan", phrase.Clip(d.plan, max(600, room/12))),
		section("Files that you changed", phrase.Clip(strings.Join(d.changed, ", "), max(300, room/24))),
		section("Files that you read", phrase.Clip(strings.Join(d.read, ", "), room/48)),
		section("The last of the removed steps", latest(d.steps, min(room/12, 6000))),
		section("The last result", phrase.Clip(d.lastResult, room/4)),
	)
}

func section(title, body string) string {
	if body == "" {
		return ""
	}
	return title + ":\n" + body
}

// latest lists as many of the last items as fit in size, and at least one.
func latest(items []string, size int) string {
	start := len(items)
	for start > 0 && (start == len(items) || size >= len(items[start-1])) {
		start--
		size -= len(items[start])
	}
	if start == len(items) {
		return ""
	}
	return "- " + strings.Join(items[start:], "\n- ")
}

func brief(text string, size int) string {
	return strings.Join(strings.Fields(phrase.Clip(text, size)), " ")
}
