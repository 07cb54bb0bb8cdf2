package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

// Markdown returns transcript.md: the job and all of its log, with nothing cut.
// It is safe to print on a terminal.
func Markdown(job queue.Job, log []joblog.Entry) []byte {
	parts := []string{"# Job " + code(job.ID), facts(job)}
	if job.Spec.Request != "" {
		parts = append(parts, "## Request", quote(job.Spec.Request))
	}
	if job.Spec.Run != "" {
		parts = append(parts, "## Command", fenced("sh", job.Spec.Run))
	}
	inherited := false
	for _, entry := range withoutEmptyStage(log) {
		if entry.Inherited && !inherited {
			parts = append(parts, "## Copied from job "+code(job.Spec.Continues))
		} else if inherited && !entry.Inherited {
			parts = append(parts, "## This job's own work")
		}
		parts, inherited = append(parts, pen{}.entry(entry)), entry.Inherited
	}
	return []byte(phrase.Blocks(append(parts, allParts(job))...) + "\n")
}

// withoutEmptyStage drops a last stage that has no step yet, as "publish" has in the transcript that it pushes.
func withoutEmptyStage(log []joblog.Entry) []joblog.Entry {
	if last := len(log) - 1; last >= 0 && log[last].Kind == joblog.KindStage {
		return log[:last]
	}
	return log
}

func facts(job queue.Job) string {
	var lines []string
	add := func(label, value string, render func(string) string) {
		if value != "" {
			lines = append(lines, "- "+label+": "+render(value))
		}
	}
	add("Title", job.Title, inline)
	if of := job.Spec.Part; of != nil {
		lines = append(lines, "- Part: "+code(of.Name)+" of job "+code(of.Job))
	}
	add("Repository", job.Spec.Repo, code)
	add("Base branch", job.Base.Branch, code)
	add("Base commit", job.Base.Commit, code)
	if !job.Created.IsZero() {
		lines = append(lines, "- Submitted: "+job.Created.UTC().Format(time.DateTime)+" UTC")
	}
	add("State", string(job.State), code)
	add("Reason", string(job.Reason), code)
	add("Cause", job.Detail, inline)
	add("Verdict", string(job.Verdict), code)
	if job.Usage.Requests > 0 {
		lines = append(lines, "- Usage: "+usage(job.Usage))
	}
	if len(job.UsageByModel) > 1 {
		for _, m := range job.UsageByModel {
			lines = append(lines, "- Usage of "+code(m.Model)+": "+usage(m.Usage))
		}
	}
	return strings.Join(lines, "\n")
}

// excerpt folds as much of the try that made the change as fits in limit bytes. Where that
// is not all, it cuts long texts first, and then the middle of the log.
func excerpt(log []joblog.Entry, limit int) string {
	note := ""
	if slices.ContainsFunc(log, func(e joblog.Entry) bool { return e.Try != nil && e.Try.Ended != nil }) {
		note = "*This is the try that made the change. The whole transcript has the others.*"
	}
	log = withoutEmptyStage(joblog.Kept(log))
	limit -= 200 + len(note) // the fold and the note of a gap
	var first, last []string
	for _, each := range []int{8000, 2000, 600} {
		var whole bool
		if first, last, whole = ends(log, pen{limit: each}, limit); whole {
			if text := phrase.Blocks(slices.Concat(first, last)...); text != "" {
				return folded("Transcript", phrase.Blocks(note, text))
			}
			return ""
		}
	}
	gap := fmt.Sprintf("*%s left out here.*", phrase.Count(len(log)-len(first)-len(last), "step"))
	return folded("Transcript, shortened", phrase.Blocks(slices.Concat([]string{note}, first, []string{gap}, last)...))
}

// ends takes entries from both ends of the log in turn, while they fit.
func ends(log []joblog.Entry, p pen, limit int) (first, last []string, whole bool) {
	for len(log) > 0 {
		fromStart := len(first) < len(last)
		next := log[len(log)-1]
		if fromStart {
			next = log[0]
		}
		text := p.entry(next)
		if limit -= len(text) + 2; limit < 0 {
			break
		}
		if fromStart {
			first, log = append(first, text), log[1:]
		} else {
			last, log = append(last, text), log[:len(log)-1]
		}
	}
	slices.Reverse(last)
	return first, last, len(log) == 0
}

// pen writes log entries: whole, or for a pull request with each text Inert and
// within limit bytes.
type pen struct{ limit int }

func (p pen) write(text string, render func(string) string) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	if p.limit == 0 {
		return render(text)
	}
	markdown, _ := fit(text, p.limit, render)
	return markdown
}

func (p pen) code(text string) string   { return p.write(text, code) }
func (p pen) inline(text string) string { return p.write(text, inline) }

func (p pen) quote(text string) string {
	// Prose is made safe word by word. A text this long is seldom prose, and a block of code costs less.
	const longest = 32 << 10
	if p.limit == 0 && len(text) > longest {
		return fenced("text", text)
	}
	return p.write(text, quote)
}

func (p pen) fenced(language, text string) string {
	return p.write(text, func(text string) string { return fenced(language, text) })
}

func (p pen) entry(e joblog.Entry) string {
	switch {
	case e.Kind == joblog.KindGuided && e.Event() != nil && e.Event().Kind == agentloop.KindUser:
		return phrase.Blocks("**To the model, in a new conversation:**", p.quote(e.Event().Text))
	case e.Event() != nil:
		return p.event(*e.Event())
	case e.Gate != nil && e.Text != "":
		return phrase.Blocks(p.gate(*e.Gate), p.output(e.Text))
	case e.Gate != nil:
		return p.gate(*e.Gate)
	case e.Kind == joblog.KindStage && p.limit == 0:
		return "## Stage: " + p.inline(e.Text)
	case e.Kind == joblog.KindStage:
		return "#### Stage: " + p.inline(e.Text)
	case e.Try != nil && e.Try.Ended != nil && p.limit == 0:
		return phrase.Blocks("## End of a try", "**mm:** "+p.inline(e.Text))
	case e.Kind == joblog.KindWarning:
		return "**Warning:** " + p.inline(e.Text)
	case e.Text == "":
		return ""
	}
	if first, rest, ok := strings.Cut(strings.TrimSpace(e.Text), "\n"); ok {
		return phrase.Blocks("**mm:** "+p.inline(first)+took(e.Seconds), p.fenced("", rest))
	}
	return "**mm:** " + p.inline(e.Text) + took(e.Seconds)
}

func took(seconds float64) string {
	if seconds < 0.05 {
		return ""
	}
	return " (" + duration(seconds) + ")"
}

func (p pen) event(e agentloop.Event) string {
	switch e.Kind {
	case agentloop.KindSystem:
		if p.limit > 0 {
			return ""
		}
		return folded("System prompt", p.fenced("", e.Text))
	case agentloop.KindReply:
		return p.reply(e)
	case agentloop.KindResult:
		label := "Result of "
		if e.Failed {
			label = "❌ Error from "
		}
		if strings.TrimSpace(e.Text) == "" {
			return label + p.code(e.Tool) + took(e.Seconds) + ": empty"
		}
		return phrase.Blocks(label+p.code(e.Tool)+took(e.Seconds)+":", p.output(e.Text))
	case agentloop.KindUser:
		return phrase.Blocks("**To the model:**", p.quote(e.Text))
	case agentloop.KindNudge:
		return phrase.Blocks("**mm corrects the model:**", p.quote(e.Text))
	case agentloop.KindQuestion:
		return phrase.Blocks("**The model asks:**", p.quote(e.Text))
	case agentloop.KindCompaction:
		return phrase.Blocks("**This summary replaced the older messages:**", p.quote(e.Text))
	}
	return phrase.Blocks(p.code(string(e.Kind)), p.quote(e.Text))
}

// output folds a long text, so that the steps around it can be followed.
func (p pen) output(text string) string {
	if lines := strings.Count(strings.TrimRight(text, "\n"), "\n") + 1; lines > 25 {
		return folded(phrase.Count(lines, "line"), p.fenced("", text))
	}
	return p.fenced("", text)
}

func (p pen) reply(e agentloop.Event) string {
	var parts []string
	if thought := p.quote(e.Reasoning); thought != "" && p.limit == 0 {
		parts = append(parts, folded("Reasoning", thought))
	}
	if said := p.quote(e.Text); said != "" {
		parts = append(parts, "**Model**"+took(e.Seconds)+":", said)
	}
	for _, call := range e.Calls {
		parts = append(parts, p.call(call))
	}
	if len(parts) == 0 {
		return "**Model**" + took(e.Seconds) + ": an empty reply"
	}
	return phrase.Blocks(parts...)
}

// call shows short arguments beside the tool's name, and the others as blocks
// of real lines, where JSON would give one line full of escapes.
func (p pen) call(c agentloop.Call) string {
	title := "**Calls** " + p.code(c.Name)
	var args map[string]json.RawMessage
	if json.Unmarshal(c.Args, &args) != nil {
		return phrase.Blocks(title, p.fenced("json", string(c.Args)))
	}
	parts := []string{p.quote(c.Reason)}
	for _, key := range slices.Sorted(maps.Keys(args)) {
		var text string
		if json.Unmarshal(args[key], &text) != nil {
			text = string(args[key])
		}
		switch diff := editsAsDiff(args[key]); {
		case key == "command":
			parts = append(parts, p.fenced("sh", text))
		case key == "edits" && diff != "":
			parts = append(parts, p.fenced("diff", diff))
		case len(text) <= 80 && !strings.Contains(text, "\n"):
			title += " · " + p.inline(key) + " " + p.code(text)
		default:
			parts = append(parts, p.code(key)+":", p.output(text))
		}
	}
	return phrase.Blocks(title, phrase.Blocks(parts...))
}

// editsAsDiff returns "" for anything but a plain list of old and new texts.
func editsAsDiff(raw json.RawMessage) string {
	var edits []struct{ Old, New string }
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&edits) != nil {
		return ""
	}
	var hunks []string
	for _, edit := range edits {
		hunks = append(hunks, marked("-", edit.Old)+marked("+", edit.New))
	}
	return strings.Join(hunks, "\n")
}

func marked(sign, text string) string {
	var out strings.Builder
	for line := range strings.Lines(safetext.Terminal(text)) {
		out.WriteString(sign + strings.TrimSuffix(line, "\n") + "\n")
	}
	return out.String()
}

func (p pen) gate(g joblog.Gate) string {
	lines := phrase.Each(g.Evidence.Checks, func(check verdict.Check) string { return checkLine(check, p.code) })
	listAll := names
	if p.limit == 0 {
		listAll = func(all []string) string { return strings.Join(phrase.Each(all, code), ", ") }
	}
	lines = append(lines, evidenceLines(g.Evidence, listAll, p.inline)...)
	for _, finding := range g.Findings {
		lines = append(lines, findingLine(finding, p.code, p.inline))
	}
	title := "**Verdict:** " + p.code(string(g.Verdict))
	if p.limit > 0 {
		return phrase.Blocks(title, list(lines, len(lines), 2*p.limit, func(line string) string { return line }))
	}
	if len(lines) == 0 {
		return title
	}
	return title + "\n\n- " + strings.Join(lines, "\n- ")
}
