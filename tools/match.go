package tools

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"example.com/mm/internal/text/phrase"
)

const (
	space = " \t\n\r"
	// maxListed is how many places an ambiguous edit is shown.
	maxListed = 10
	// maxNearest is how many lines a failed edit is shown.
	maxNearest = 30
)

// locate finds where an edit applies: exactly, or else after forgiving a slip.
func (v view) locate(e edit) (changes []change, note string, err error) {
	e.old, e.new = strings.ReplaceAll(e.old, "\r\n", "\n"), strings.ReplaceAll(e.new, "\r\n", "\n")
	if e.old == "" {
		if v.text != "" {
			return nil, "", errors.New("old is empty; to insert, give a neighbouring line as old and repeat it in new")
		}
		return []change{{text: e.new}}, "line 1", nil
	}
	changes, forgiven := v.search(e)
	if len(changes) == 0 && isNumbered(e.old) {
		e = withoutNumbers(e)
		changes, _ = v.search(e)
		forgiven = " (line numbers left out)"
	}
	switch {
	case len(changes) == 0:
		return nil, "", v.notFound(e)
	case len(changes) == 1:
		return changes, fmt.Sprintf("line %d%s", v.lineAt(changes[0].start), forgiven), nil
	case e.all && forgiven == "":
		return changes, phrase.Count(len(changes), "place"), nil
	}
	var lines []string
	for _, c := range changes[:min(len(changes), maxListed)] {
		lines = append(lines, strconv.Itoa(v.lineAt(c.start)))
	}
	return nil, "", fmt.Errorf(`old matches %d places (lines %s); add neighbouring lines to old, or "replace_all": true to the edit`,
		len(changes), strings.Join(lines, ", "))
}

func (v view) search(e edit) (changes []change, forgiven string) {
	// Overlapping matches make an edit ambiguous, too.
	for _, at := range indexes(v.text, e.old, !e.all) {
		changes = append(changes, change{at, at + len(e.old), e.new})
	}
	if len(changes) > 0 {
		return changes, ""
	}
	return v.searchLoosely(e), " (whitespace differed)"
}

func indexes(text, part string, overlapping bool) []int {
	var found []int
	for from := 0; part != ""; {
		i := strings.Index(text[from:], part)
		if i < 0 {
			break
		}
		found = append(found, from+i)
		// Two matches settle the matter; looking for more overlaps could take quadratic time.
		from += i + len(part)
		if overlapping && len(found) == 1 {
			from -= len(part) - 1
		}
	}
	return found
}

// squeeze makes each run of whitespace, and each end of the text, one space.
// offsets[i] is where byte i of the result is in text.
func squeeze(text string) (squeezed string, offsets []int32) {
	out, offsets := []byte{' '}, []int32{0}
	for i := range len(text) + 1 {
		b := byte(' ')
		if i < len(text) && strings.IndexByte(space, text[i]) < 0 {
			b = text[i]
		}
		if b != ' ' || out[len(out)-1] != ' ' {
			out, offsets = append(out, b), append(offsets, int32(i))
		}
	}
	return string(out), offsets
}

// searchLoosely takes any run of whitespace for any other.
func (v view) searchLoosely(e edit) []change {
	words, _ := squeeze(e.old)
	if words = strings.Trim(words, " "); words == "" {
		return nil
	}
	text, offsets := squeeze(v.text)
	spaceBefore, spaceAfter := strings.TrimLeft(e.old, space) != e.old, strings.TrimRight(e.old, space) != e.old
	var changes []change
	for _, at := range indexes(text, words, true) {
		end := at + len(words)
		// "  x = 1" must not be found in "max = 1".
		if spaceBefore && text[at-1] != ' ' || spaceAfter && text[end] != ' ' {
			continue
		}
		changes = append(changes, change{start: int(offsets[at]), end: int(offsets[end-1]) + 1})
	}
	if len(changes) == 1 {
		changes[0] = v.refit(changes[0], e)
	}
	return changes
}

func (v view) notFound(e edit) error {
	if v.text == "" {
		return errors.New("old is not in the file, which is empty")
	}
	problem := "old is not in the file"
	if strings.Trim(e.new, space) != "" && !strings.Contains(e.old, e.new) && strings.Count(v.text, e.new) == 1 {
		problem += ", but new is: this edit may have been made already"
	}
	lines := splitLines(v.text)
	height := min(len(splitLines(e.old)), maxNearest, len(lines))
	first, ok := nearest(lines, e.old, height)
	if !ok {
		return errors.New(problem + "; nothing like it is either, so read the file again")
	}
	return fmt.Errorf("%s. The nearest lines are:\n%s", problem, numbered(lines, first-1, first+height))
}

// nearest returns the first line, from 1, of the height lines that are most like
// text. Counting shared runs of three bytes takes time linear in the file.
func nearest(lines []string, text string, height int) (first int, ok bool) {
	const run = 3
	wanted := map[string]bool{}
	for i := 0; i+run <= len(text); i++ {
		wanted[text[i:i+run]] = true
	}
	scores := make([]float64, len(lines))
	var sum, best float64
	for n, line := range lines {
		line = strings.Trim(line, space)
		shared := 0.0
		for i := 0; i+run <= len(line); i++ {
			if wanted[line[i:i+run]] {
				shared++
			}
		}
		scores[n] = shared * shared / float64(len(line)+1)
		sum += scores[n]
		if n >= height {
			sum -= scores[n-height]
		}
		if sum > best {
			best, first, ok = sum, max(n-height+2, 1), true
		}
	}
	return first, ok
}
