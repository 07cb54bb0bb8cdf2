package report

import (
	"slices"
	"strings"
	"unicode"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/safetext"
)

// This file turns foreign text into Markdown. Escaping is not enough for that:
// the forges look for mentions, links, images and formulas in text that is
// already rendered. Only code is left alone, so whatever is not plainly a word
// is set as code. Prose still wraps, and keeps its lists, bold and code.

// maxTicks keeps delimiters within what every forge's parser counts.
const maxTicks = 32

var (
	ticks    = lazy.Regexp("`+")
	fenceTop = lazy.Regexp("^[ \t]*(```+|~~~+)[ \t]*([^`]*)$")
	bullet   = lazy.Regexp(`^([ \t]*)([-*+]|\d{1,6}[.)])[ \t]+(\S.*)$`)
	heading  = lazy.Regexp(`^#{1,6} +(\S.*)$`)
	bold     = lazy.Regexp(`\*\*([^*\s](?:[^*]*[^*\s])?)\*\*`)
	span     = lazy.Regexp("``([^`].*?)``|`([^`]+)`")
	// token is a word, with any spaces inside its code spans, brackets or arguments.
	token = lazy.Regexp(`^(?:` + span().String() + `|\[[^\[\]\x60]{1,40}\]|\w\([^()\x60]{1,40}\)|[^ ])+`)
	// active is what the forges would link, or draw, though it has only plain characters.
	active = lazy.Regexp(`(?i):[^.,;:!?)"']|www\.|g[hl]-\d|!\d`)
	// startsBlock is a first word that would start a list, a rule or a definition.
	startsBlock = lazy.Regexp(`^(?:[-+=:]+|\d+[.)])$`)
	// alert is bold that a forge may turn, with the quote around it, into a notice of its own.
	alert = lazy.Regexp(`(?i)^\*\*(note|tip|important|warning|caution)\*\*`)

	// languages are only highlighted. Others, such as mermaid, are drawn.
	languages = strings.Fields("bash c cpp diff go java js json python rust sh sql toml ts yaml")
)

// delimit returns text with overlong runs of backticks parted, and a run longer than any left.
func delimit(text string, least int) (parted, delimiter string) {
	parted = ticks().ReplaceAllStringFunc(text, func(run string) string {
		least = max(least, min(len(run), maxTicks)+1)
		whole := (len(run) - 1) / maxTicks
		return strings.Repeat(strings.Repeat("`", maxTicks)+" ", whole) + run[whole*maxTicks:]
	})
	return parted, strings.Repeat("`", least)
}

// code returns text as one code span.
func code(text string) string {
	text = strings.TrimSpace(strings.ReplaceAll(safetext.Terminal(text), "\n", " "))
	text, delimiter := delimit(text, 1)
	if text == "" || strings.HasPrefix(text, "`") || strings.HasSuffix(text, "`") {
		text = " " + text + " "
	}
	return delimiter + text + delimiter
}

// fenced returns text as a code block.
func fenced(language, text string) string {
	if !slices.Contains(languages, language) {
		language = "text"
	}
	text, fence := delimit(strings.TrimRight(safetext.Terminal(text), "\n"), 3)
	return fence + language + "\n" + text + "\n" + fence
}

// CodeBlock returns text as a block of code that nothing in it can end; "" if it is blank.
func CodeBlock(text string) string { return pen{}.fenced("", text) }

func plain(word string) bool {
	// The pattern is slow, and needs one of these characters.
	if strings.ContainsAny(word, ":.-!") && active().MatchString(word) {
		return false
	}
	return !strings.ContainsFunc(word, func(r rune) bool {
		return r <= unicode.MaxASCII && !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`.,;:!?'"()-/%+=`, r)
	})
}

func word(w string) string {
	if plain(w) || w == "&" {
		return w
	}
	if kept, ok := keepSpans(w); ok {
		return kept
	}
	// The sentence's punctuation stays outside the code.
	core := w
	if !strings.HasSuffix(w, "...") {
		core = strings.TrimRight(w, ".,;:!?")
	}
	if strings.Count(core, ")") > strings.Count(core, "(") {
		core = strings.TrimSuffix(core, ")")
	}
	before, after := "", w[len(core):]
	if strings.HasPrefix(core, "(") && !strings.Contains(core, ")") {
		before, core = "(", core[1:]
	}
	return before + code(core) + after
}

// keepSpans keeps a word's own code spans, if the rest of it is plain.
func keepSpans(w string) (kept string, ok bool) {
	at := 0
	for _, m := range span().FindAllStringIndex(w, -1) {
		// Two spans that touch would read as one with a longer delimiter.
		if between := w[at:m[0]]; !plain(between) || between == "" && at > 0 {
			return "", false
		}
		// An email address may hold backticks, so a word that runs into such a
		// span can be read as one, and the span is then no longer code.
		if strings.Contains(w[m[0]:m[1]], "@") && strings.Trim(w[:m[0]], "(") != "" {
			return "", false
		}
		parts := span().FindStringSubmatch(w[m[0]:m[1]])
		kept, at = kept+w[at:m[0]]+code(parts[1]+parts[2]), m[1]
	}
	return kept + w[at:], plain(w[at:])
}

func words(text string) string {
	var out strings.Builder
	for text != "" {
		next, _, _ := strings.Cut(text, " ")
		if strings.ContainsAny(next, "`[(") { // the pattern is slow, and no other word can hold a space
			next = token().FindString(text)
		}
		out.WriteString(word(next))
		rest := strings.TrimLeft(text[len(next):], " ")
		out.WriteString(text[len(next) : len(text)-len(rest)])
		text = rest
	}
	return out.String()
}

// inline returns one line of text, to stand anywhere that a paragraph can.
func inline(text string) string {
	text = strings.Join(strings.Fields(safetext.Terminal(text)), " ")
	var out strings.Builder
	if first, rest, _ := strings.Cut(text, " "); startsBlock().MatchString(first) {
		out.WriteString(code(first) + " ")
		text = rest
	}
	at := 0
	for _, m := range bold().FindAllStringSubmatchIndex(text, -1) {
		// Only whole words outside code spans are bold.
		after, _, _ := strings.Cut(text[m[1]:], " ")
		if m[0] > 0 && text[m[0]-1] != ' ' || strings.Trim(after, ".,;:!?)") != "" || strings.Count(text[at:m[0]], "`")%2 == 1 {
			continue
		}
		out.WriteString(words(text[at:m[0]]) + "**" + words(text[m[2]:m[3]]) + "**")
		at = m[1]
	}
	return alert().ReplaceAllString(strings.TrimSpace(out.String()+words(text[at:])), "$1")
}

// quote returns text as a block quote, which shows a reader where it ends.
func quote(text string) string {
	var out []string
	lines := strings.Split(strings.Trim(safetext.Terminal(text), "\n"), "\n")
	for len(lines) > 0 {
		block, used := nextBlock(lines)
		lines = lines[used:]
		if block != "" || len(out) > 0 && out[len(out)-1] != "" {
			out = append(out, block)
		}
	}
	quoted := "> " + strings.ReplaceAll(strings.TrimRight(strings.Join(out, "\n"), " \n"), "\n", "\n> ")
	return strings.ReplaceAll(quoted, "  \n> \n", "\n>\n")
}

// nextBlock renders the block that starts the lines, and says how many it took.
func nextBlock(lines []string) (block string, used int) {
	line := lines[0]
	if m := fenceTop().FindStringSubmatch(line); m != nil {
		n := run(lines[1:], func(l string) bool {
			l = strings.TrimSpace(l)
			return !strings.HasPrefix(l, m[1]) || strings.Trim(l, m[1][:1]) != ""
		})
		return fenced(strings.TrimSpace(m[2]), strings.Join(lines[1:1+n], "\n")), min(n+2, len(lines))
	}
	if n := run(lines, preformatted); n > 0 {
		return fenced("", strings.Join(lines[:n], "\n")), n
	}
	if strings.TrimSpace(line) == "" {
		return "", 1
	}
	// Two spaces keep the line break where a forge shows a file.
	if m := bullet().FindStringSubmatch(line); m != nil && strings.TrimSpace(m[3]) != "" {
		return strings.Repeat(" ", min(len(m[1]), 3)) + m[2] + " " + inline(m[3]) + "  ", 1
	}
	if m := heading().FindStringSubmatch(line); m != nil {
		line = "**" + strings.Trim(m[1], "* ") + "**"
	}
	return inline(line) + "  ", 1
}

// preformatted reports a line whose spacing matters: indented output, or a table's row.
func preformatted(line string) bool {
	indented := strings.HasPrefix(line, "\t") || strings.HasPrefix(line, "    ")
	return strings.HasPrefix(line, "|") || indented && strings.TrimSpace(line) != "" && !bullet().MatchString(line)
}

// run counts the leading lines that pass the test.
func run(lines []string, test func(string) bool) int {
	for i, line := range lines {
		if !test(line) {
			return i
		}
	}
	return len(lines)
}

// folded hides a block behind a summary, which must be our own words.
func folded(summary, block string) string {
	return "<details><summary>" + summary + "</summary>\n\n" + block + "\n\n</details>"
}
