package tools

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// tabWidth is how many spaces a model is taken to write for a tab, when its edit does not show it.
const tabWidth = 4

// refit completes a loose match, which runs from old's first word to its last,
// with new in the file's own whitespace.
func (v view) refit(c change, e edit) change {
	body := strings.Trim(e.old, space)
	lead, trail, _ := strings.Cut(e.old, body)
	text := e.new

	lineStart := strings.LastIndexByte(v.text[:c.start], '\n') + 1
	wholeFirstLine := strings.Trim(v.text[lineStart:c.start], space) == ""
	if wholeFirstLine {
		i := strings.LastIndexByte(lead, '\n') + 1
		c.start, body, text = lineStart, lead[i:]+body, strings.TrimPrefix(text, lead[:i])
	} else {
		text = strings.TrimPrefix(text, lead)
	}

	rest, _, ended := strings.Cut(v.text[c.end:], "\n")
	if text == "" && wholeFirstLine && ended && strings.Contains(trail, "\n") && strings.Trim(rest, space) == "" {
		c.end += len(rest) + 1
	} else if trimmed, same := strings.CutSuffix(text, trail); same {
		text = trimmed
	} else if strings.Contains(trail, "\n") {
		text = strings.TrimSuffix(strings.TrimRight(text, " \t"), "\n")
	}
	c.text = reindent(text, body, v.text[c.start:c.end])
	return c
}

// row is a line with words on it, and the blank lines before it.
type row struct{ blanks, indent, words string }

// rows splits a text. Whitespace after the last words makes a row without any.
func rows(text string) []row {
	var all []row
	for text != "" {
		rest := strings.TrimLeft(text, space)
		lead := text[:len(text)-len(rest)]
		i := strings.LastIndexByte(lead, '\n') + 1
		words, _, _ := strings.Cut(rest, "\n")
		all, text = append(all, row{lead[:i], lead[i:], words}), rest[len(words):]
	}
	return all
}

// reindent learns, from how the model wrote the lines that were found, how to write its new ones.
// A line that it only repeats comes back as the file has it.
func reindent(text, written, found string) string {
	theirs, ours := rows(written), rows(strings.TrimRight(found, space))
	if len(theirs) != len(ours) {
		theirs, ours = theirs[:1], []row{{indent: ours[0].indent, words: theirs[0].words}}
	}
	same, indents := map[row][]row{}, map[string]string{}
	for i, r := range theirs {
		same[r], indents[r.indent] = append(same[r], ours[i]), ours[i].indent
	}
	var result strings.Builder
	for i, r := range rows(text) {
		switch twins := same[r]; {
		case len(twins) > 0:
			same[r], r = twins[1:], twins[0]
		case r.words == "":
		case i == 0 && r.indent == theirs[0].indent:
			// Models often leave out the indentation of the first line alone.
			r.indent = ours[0].indent
		default:
			r.indent = translateIndent(r.indent, indents)
		}
		result.WriteString(r.blanks + r.indent + r.words)
	}
	return result.String()
}

// translateIndent goes from the nearest known depth to the wanted one, in the file's kind of whitespace.
func translateIndent(indent string, known map[string]string) string {
	if ours, ok := known[indent]; ok {
		return ours
	}
	distance := func(other string) int { return max(len(other)-len(indent), len(indent)-len(other)) }
	depths := slices.Sorted(maps.Keys(known))
	nearest := slices.MinFunc(depths, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	theirs := slices.MaxFunc(depths, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	ours := known[theirs]
	if ours == "" {
		return indent[min(len(nearest), len(indent)):]
	}
	steps := len(indent) - len(nearest)
	switch written := (theirs + indent)[0]; {
	case written == ' ' && ours[0] == '\t':
		steps /= spacesPerTab(len(theirs), len(ours))
	case written == '\t' && ours[0] == ' ':
		steps *= spacesPerTab(len(ours), len(theirs))
	}
	return strings.Repeat(ours[:1], max(len(known[nearest])+steps, 0))
}

// spacesPerTab takes the widths of one indentation in both kinds of whitespace.
func spacesPerTab(spaces, tabs int) int {
	if tabs > 0 && spaces >= 2*tabs && spaces%tabs == 0 {
		return spaces / tabs
	}
	return tabWidth
}
