// Package report writes what people read about a job: its pull request's
// description and its transcript. Text from users, repositories and models stays
// text in both. Secrets must be redacted before they get here.
package report

import (
	"cmp"
	"fmt"
	"strings"

	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

// Sizes are in bytes, of which a text has at least as many as characters. The
// parts' limits add up to well under maxBody; the transcript gets what is left.
const (
	maxBody     = 62_000 // a forge may refuse more than 65,536 characters
	maxStatus   = 600    // with the hidden marks
	maxRequest  = 8_000
	maxAnswer   = 10_000
	maxParts    = 8_000 // a job with parts has no answer
	maxList     = 5_000
	maxTemplate = 11_000

	// maxDescription and maxTitle are what every forge takes, in characters.
	maxDescription, maxTitle = 65_000, 250

	// The first screen shows this much of the request.
	askedBytes, askedLines = 360, 4
)

// NewText returns the text of a new pull request.
func NewText(r Revision, template string) Text {
	t := Revise(Text{}, r)
	// The template is Markdown that is meant to show as such. Last of all, it can hide nothing of ours.
	t.Body = phrase.Blocks(t.Body, shownTemplate(template)) + "\n"
	return t
}

func shownTemplate(template string) string {
	return head(strings.TrimSpace(safetext.InertPage(template)), maxTemplate)
}

// RevisionOf describes a job's change, and leaves room for a template. It holds as much of
// the log as fits, and with no transcriptURL says how to get the whole from the job.
func RevisionOf(job queue.Job, log []joblog.Entry, transcriptURL, template string) Revision {
	work := phrase.Blocks(asked(job.Spec), joined(job, len(log) > 0), changed(job.Files), checked(job.Evidence))
	found := findings(OtherFindings(job))
	if job.Verdict == verdict.Suspect {
		work, found = found, work // the findings are then why it is a draft
	}
	closes := ""
	if job.Spec.Closes > 0 {
		closes = fmt.Sprintf("Closes #%d.", job.Spec.Closes)
	}
	top, bottom := phrase.Blocks(closes, work, found, answer(job.Answer)), footer(job, transcriptURL, len(log) > 0)
	room := maxBody - maxStatus - len(top) - len(bottom) - len(shownTemplate(template))
	return Revision{Standing: Judged(job), Title: job.Title, Details: phrase.Blocks(top, excerpt(log, room), bottom)}
}

func asked(spec queue.Spec) string {
	var opening, rest, command string
	if request := strings.TrimSpace(safetext.Terminal(spec.Request)); request != "" {
		lines := strings.SplitN(head(request, askedBytes), "\n", askedLines+1)
		start := strings.Join(lines[:min(len(lines), askedLines)], "\n")
		if start != request {
			start = strings.TrimSpace(start) + " …"
			all, whole := fit(request, maxRequest, quote)
			rest = folded("The whole request", all)
			if !whole {
				rest = folded("More of the request", all)
			}
		}
		opening, _ = fit(start, 3*askedBytes, quote)
	}
	if spec.Run != "" {
		command, _ = fit(spec.Run, 2*askedBytes, func(text string) string { return "Run this command:\n\n" + fenced("sh", text) })
	}
	return section("Request", phrase.Blocks(opening, rest, command))
}

func section(title, content string) string {
	if content == "" {
		return ""
	}
	return "#### " + title + "\n\n" + content
}

func changed(files []queue.FileChange) string {
	var added, deleted int
	for _, file := range files {
		added += file.Added
		deleted += file.Deleted
	}
	title := "Changes"
	if len(files) > 1 {
		title = fmt.Sprintf("Changes: %d files%s", len(files), lineCounts(added, deleted))
	}
	return section(title, list(files, 3, maxList, func(file queue.FileChange) string {
		line := name(file.Path)
		if file.Status == "added" || file.Status == "deleted" {
			line += " (" + file.Status + ")"
		}
		return line + lineCounts(file.Added, file.Deleted)
	}))
}

func lineCounts(added, deleted int) (text string) {
	if added > 0 {
		text += fmt.Sprintf(" +%d", added)
	}
	if deleted > 0 {
		text += fmt.Sprintf(" −%d", deleted)
	}
	return text
}

func checked(evidence *verdict.Evidence) string {
	if evidence == nil {
		return ""
	}
	checks := list(evidence.Checks, 8, maxList, func(c verdict.Check) string { return checkLine(c, name) })
	facts := evidenceLines(*evidence, names, sentence)
	rest := list(facts, 12, 2*maxList, func(line string) string { return line })
	if checks != "" && rest != "" && !strings.HasSuffix(checks, "</details>") {
		return section("Checks", checks+"\n"+rest)
	}
	return section("Checks", phrase.Blocks(checks, rest))
}

func checkLine(c verdict.Check, name func(string) string) string {
	mark, outcome := "✅", "passed in "+duration(c.Seconds)
	if !c.Passed {
		mark, outcome = "❌", "failed after "+duration(c.Seconds)
	}
	if c.Required {
		outcome += " (required)"
	}
	if c.FailsOnBase {
		outcome += ", and fails without this change too"
	}
	return mark + " " + name(c.Command) + " " + outcome
}

// evidenceLines gives all the evidence but the checks, a line for each kind.
func evidenceLines(e verdict.Evidence, names func([]string) string, sentence func(string) string) []string {
	var lines []string
	add := func(label string, all []string) {
		if len(all) > 0 {
			lines = append(lines, label+": "+names(all))
		}
	}
	if t := e.Tests; t != nil {
		line := fmt.Sprintf("Tests: %d run, %d skipped", t.Run, t.Skipped)
		for i, tests := range [][]string{t.Fixed, t.Added, t.Changed} {
			line += fmt.Sprintf(", %d %s", len(tests), []string{"fixed", "added", "changed"}[i])
			if len(tests) > 0 {
				line += " (" + names(tests) + ")"
			}
		}
		lines = append(lines, line)
		add("Failing", t.Failing)
		if len(t.Added) > 0 {
			lines = append(lines, withoutChange(t.AddedFailOnBase))
		}
	}
	if c := e.Coverage; c != nil {
		lines = append(lines, fmt.Sprintf("The tests ran %d of %s", c.Covered, phrase.Count(c.Changed, "changed line")))
		add("Lines that no test ran", c.Uncovered)
	}
	add("Dependencies added", e.DependenciesAdded)
	add("Linters configured but not run", e.LintersNotRun)
	for _, note := range e.Notes {
		lines = append(lines, sentence(note))
	}
	return lines
}

func withoutChange(fail *bool) string {
	switch {
	case fail == nil:
		return "The new tests were not run without the change"
	case *fail:
		return "The new tests fail without the change"
	}
	return "⚠️ The new tests pass without the change too, so they may not test it"
}

func findings(all []verdict.Finding) string {
	return section("Findings", list(all, 5, 2*maxList, func(f verdict.Finding) string { return findingLine(f, name, sentence) }))
}

func findingLine(f verdict.Finding, name, sentence func(string) string) string {
	kind := cmp.Or(strings.TrimSpace(strings.ReplaceAll(f.Kind, "_", " ")), "finding")
	line := sentence(strings.ToUpper(kind[:1]) + kind[1:])
	if f.Subject != "" {
		line += " " + name(f.Subject)
	}
	if f.Detail != "" {
		line += ": " + sentence(f.Detail)
	}
	return line
}

func answer(text string) string {
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	markdown, _ := fit(text, maxAnswer, quote)
	return section("The model's answer, which mm did not check", markdown)
}

func footer(job queue.Job, transcriptURL string, hasExcerpt bool) string {
	parts := []string{"mm job " + name(job.ID)}
	if transcriptURL != "" {
		address := strings.NewReplacer("(", "%28", ")", "%29", " ", "%20").Replace(transcriptURL)
		parts = append([]string{"[The whole transcript](" + address + ")"}, parts...)
	} else if hasExcerpt {
		parts = append([]string{"The whole transcript: " + name("mm-submit transcript "+job.ID)}, parts...)
	}
	if job.Evidence != nil && job.Evidence.Tree != "" {
		parts = append(parts, "checked git tree "+name(head(job.Evidence.Tree, 12)))
	}
	if job.Usage.Requests > 0 {
		parts = append(parts, usage(job.Usage))
	}
	return "---\n\n" + strings.Join(parts, " · ")
}

func usage(u queue.Usage) string {
	if u.InputTokens+u.OutputTokens == 0 {
		return phrase.Count(u.Requests, "model request")
	}
	return fmt.Sprintf("%s, %d tokens in, %d out", phrase.Count(u.Requests, "model request"), u.InputTokens, u.OutputTokens)
}
