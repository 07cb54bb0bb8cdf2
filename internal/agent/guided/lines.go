package guided

import (
	"context"
	"slices"
	"strings"

	"example.com/mm/internal/agent/brief"
	"example.com/mm/internal/gate"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

const (
	// shortFile is the size up to which a file is as soon written again as its lines are.
	shortFile = 1000
	// maxSpots bounds the places of one file that are asked for one by one, and maxSpot the lines of each.
	maxSpots, maxSpot = 20, 12
)

var (
	substitutes = lazy.Regexp(`(?i)\b(?:replace|rename|swap|instead of|in place of)\b`)
	// codeWord is a word that no sentence has, unless it speaks of code.
	codeWord = lazy.Regexp(`\w+(?:(?:\.|::)\w+)+|\w+(?:\{\}|\()|\w*(?:[a-z][A-Z]|_)\w+`)
)

// spot is the lines of a file from one up to another, counted from 0.
type spot struct{ from, to int }

// spotsIn returns the lines that are wanted, each with the rest of any call that it opens. It leaves out Go's imports, which the worker mends.
func spotsIn(file *brief.File, wanted func(number int, line string) bool) (spots []spot) {
	at, lines := 0, strings.Split(file.Text, "\n")
	if file.Syntax != nil {
		at = strings.Count(file.Text[:headEnd(file)], "\n") + 1
	}
	for ; at < len(lines); at++ {
		if !wanted(at+1, lines[at]) {
			continue
		}
		s, open := spot{at, at + 1}, 0
		for end := at; end < min(at+maxSpot, len(lines)); end++ {
			if open += strings.Count(lines[end], "(") - strings.Count(lines[end], ")"); open <= 0 {
				s.to = end + 1
				break
			}
		}
		spots, at = append(spots, s), s.to-1
	}
	return spots
}

// linesToDo returns the spots of a part's file that are to be asked for, and the order that goes with them: at
// first those that hold code which the request names, and then once more those that do not compile.
func (e *edit) linesToDo(b *brief.Brief, file *brief.File) (spots []spot, order string) {
	if !e.isPart || !e.intent.Says(substitutes()) || len(file.Text) <= shortFile {
		return nil, ""
	}
	if e.draft.files[file.Path] == nil {
		words := codeWord().FindAllString(strings.ReplaceAll(b.Request, b.Part, " "), -1)
		return spotsIn(file, func(_ int, line string) bool {
			return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(line, word) })
		}), "with the request applied to it"
	}
	if slices.Contains(e.mended, file.Path) {
		return nil, ""
	}
	e.mended = append(e.mended, file.Path)
	return spotsIn(file, func(number int, _ string) bool {
		return slices.ContainsFunc(b.Failures, func(f gate.Failure) bool {
			at, ok := b.Code.ErrorAt(f)
			return ok && at.File.Path == file.Path && at.Line == number
		})
	}), "corrected, so that it compiles"
}

// substitute does a part's request to replace one thing by another, a line at a time, and reports whether that changed the file.
// A model writes a line far sooner than its function, and cannot drop or reword what it does not write.
func (e *edit) substitute(ctx context.Context, b *brief.Brief, name string) (changed bool, err error) {
	file := e.draft.file(name)
	if file == nil {
		return false, nil
	}
	spots, order := e.linesToDo(b, file)
	if len(spots) > maxSpots {
		return false, nil
	}
	lines, answers := strings.Split(file.Text, "\n"), map[string]string{}
	for _, s := range slices.Backward(spots) {
		old := unindent(strings.Join(lines[s.from:s.to], "\n"))
		if _, asked := answers[old]; !asked {
			said, err := e.Host.Ask(ctx, Question{
				Subject: "a line of " + name, Briefing: b.Around(""),
				Task: "This is from " + name + ":\n" + phrase.Fence(brief.Language(name), old) +
					"\nGive just that, " + order + ", in one code block, with no comment and nothing else.",
				Enough: func(text string) bool {
					answer := parseReply(text, false)
					return answer.prose > maxProse || slices.ContainsFunc(answer.blocks, func(b block) bool { return b.closed && unindent(b.text) != old })
				},
			})
			if err != nil {
				return false, err
			}
			answers[old] = newLines(old, said.Text)
		}
		if now := answers[old]; now != "" {
			indent := lines[s.from][:len(lines[s.from])-len(strings.TrimLeft(lines[s.from], " \t"))]
			lines = slices.Replace(lines, s.from, s.to, phrase.Each(strings.Split(now, "\n"), func(line string) string { return indent + line })...)
		}
	}
	now := brief.Parse(name, strings.Join(lines, "\n"))
	if now.Text == file.Text || file.Syntax != nil && now.Syntax == nil {
		return false, nil
	}
	e.draft.files[name] = now
	return true, nil
}

// newLines returns what a reply puts in the place of old lines; "" if it has nothing else of about their size.
func newLines(old, said string) string {
	unclosed := func(text string) int { return strings.Count(text, "{") - strings.Count(text, "}") }
	for _, b := range parseReply(said, false).blocks {
		now := unindent(b.text)
		if b.closed && now != old && strings.Count(now, "\n") <= strings.Count(old, "\n") && unclosed(now) == unclosed(old) {
			return now
		}
	}
	return ""
}

// unindent takes the first line's indentation off all the lines.
func unindent(text string) string {
	text = strings.TrimRight(strings.TrimLeft(text, "\n"), " \t\n")
	bare := strings.TrimLeft(text, " \t")
	return strings.ReplaceAll(bare, "\n"+text[:len(text)-len(bare)], "\n")
}
