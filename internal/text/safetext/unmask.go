package safetext

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unique"

	"example.com/mm/internal/text/lazy"
)

// ErrMask is written for a model.
var ErrMask = errors.New(Mask + " stands for a secret that you were not shown, and cannot be written. " +
	"Leave the lines that have it as they are, and edit around them")

var aboutMasks = lazy.Regexp(`(?i)redact|mask|\bhid(?:e|den|ing)|censor|scrub|saniti[sz]|obscur`)

// Asked notes a request. One about hiding secrets may call for the very text of a mask. In any other, that text is a mask.
func (r *Redactor) Asked(request string) {
	r.Saw(request)
	if aboutMasks().MatchString(strings.ReplaceAll(request, Mask, "")) && strings.Contains(request, Mask) {
		r.literal.Store(true)
	}
}

// Saw notes text that a model was given before this Redactor was made.
func (r *Redactor) Saw(text string) {
	if strings.Contains(text, Mask) {
		r.masked.Store(true)
	}
}

// Unmask returns a file's new text with the secrets of its old one in place of the masks that stand for
// them. It fails with ErrMask if it cannot tell which secret a mask stands for.
func (r *Redactor) Unmask(before, after string) (string, error) {
	if !strings.Contains(after, Mask) {
		return after, nil
	}
	old, now := r.slots(before), r.slots(after)
	values, unplaced := now.place(old)
	text := replace(after, now.found, func(i int) string { return values[i] })
	kept := r.slots(text).values()
	if len(unplaced) > 0 && !r.mayWriteMask(old, now, unplaced, kept) {
		return "", ErrMask
	}
	// On a line that was changed, a secret may no longer look like one.
	for _, value := range values {
		if r != nil && value != Mask && !kept[value] {
			r.learn(value, Guessed, "a secret that the file had")
		}
	}
	return text, nil
}

// place returns the value of each slot, and which of them are masks that stand for nothing in the old text.
func (s slots) place(old slots) (values []string, unplaced []int) {
	known, placed := old.byContext(), map[string]bool{}
	// Slots that look alike are told apart by their order, unless some are seen to have moved.
	inOrder := slices.EqualFunc(old.contexts, s.contexts, func(a, b contexts) bool { return a[byRun] == b[byRun] })
	values = make([]string, len(s.found))
	for i := range values {
		if values[i] = s.value(i); values[i] == Mask {
			c := s.contexts[i]
			values[i] = cmp.Or(known[c[byParagraph]], known[c[byRun]], known[c[byLine]])
		}
		placed[values[i]], inOrder = true, inOrder && (values[i] == "" || values[i] == old.value(i))
	}
	for i := range values {
		switch moved := known[s.contexts[i][byWord]]; {
		case values[i] != "":
		case inOrder:
			values[i] = old.value(i)
		case moved != "" && !placed[moved]: // a like word is too little to copy a secret by
			values[i], placed[moved] = moved, true
		default:
			values[i], unplaced = Mask, append(unplaced, i)
		}
	}
	return values, unplaced
}

// mayWriteMask reports whether the masks that are new in a file are only text. kept are the values that the file would have.
func (r *Redactor) mayWriteMask(old, now slots, unplaced []int, kept map[string]bool) bool {
	had := old.values()
	for value := range had {
		if !kept[value] && value != Mask {
			return false
		}
	}
	if r == nil || r.literal.Load() || !r.masked.Load() {
		return true
	}
	// Code that masks secrets itself has the text, but not as a secret's value.
	return had[Mask] && !slices.ContainsFunc(unplaced, func(i int) bool {
		return sureName().MatchString(strings.TrimRight(now.contexts[i][byWord].word, `=:"'`))
	})
}

// slots are the places where a model would see a mask in a text.
type slots struct {
	text     string
	found    []Found
	contexts []contexts
}

// contexts tell a slot from others, from the most exact way to the least.
type contexts [4]context

const (
	byParagraph = iota // by its place in a run of masked lines, and the few lines above that
	byRun              // the same, with one line above
	byLine
	byWord // the one before it
)

type context struct {
	way, row, rows, column int
	above, line            unique.Handle[string]
	word                   string
}

func (s slots) value(i int) string { return s.text[s.found[i].start:s.found[i].end] }

func (s slots) values() map[string]bool {
	values := map[string]bool{}
	for i := range s.found {
		values[s.value(i)] = true
	}
	return values
}

var wordBefore = lazy.Regexp(`[\w.-]+\W*$`)

func (r *Redactor) slots(text string) slots {
	found := r.find("", text)
	at := 0
	for part := range strings.SplitAfterSeq(text, Mask) {
		at += len(part)
		if strings.HasSuffix(part, Mask) {
			found = append(found, Found{span: span{at - len(Mask), at}})
		}
	}
	s := slots{text: text, found: join(found)}
	lines := strings.Split(mask(text, s.found), "\n")
	for i, line := range lines {
		lines[i] = strings.Join(strings.Fields(line), " ")
	}
	for first, last := 0, 0; first < len(lines); first++ {
		end := first
		for end < len(lines) && strings.Contains(lines[end], Mask) {
			end++
		}
		if end > first {
			s.contexts = append(s.contexts, contextsOf(lines[max(first-4, last):first], lines[first:end])...)
			first, last = end, end
		}
	}
	return s
}

// contextsOf returns those of the slots in a run of masked lines.
func contextsOf(above, run []string) (all []contexts) {
	paragraph, last := unique.Make(strings.Join(above, "\n")), unique.Make(strings.Join(above[max(len(above)-1, 0):], ""))
	for row, text := range run {
		line, parts := unique.Make(text), strings.Split(text, Mask)
		for column, before := range parts[:len(parts)-1] {
			word := wordBefore().FindString(before[max(len(before)-lookBehind, 0):])
			all = append(all, contexts{
				{way: byParagraph, row: row, rows: len(run), column: column, above: paragraph, line: line},
				{way: byRun, row: row, rows: len(run), column: column, above: last, line: line},
				{way: byLine, column: column, line: line},
				{way: byWord, word: strings.ReplaceAll(word, " ", "")},
			})
		}
	}
	return all
}

// byContext returns the value that each context stands for, which is "" if there are several.
func (s slots) byContext() map[context]string {
	values := map[context]string{{way: byWord}: ""}
	for i, all := range s.contexts {
		for _, c := range all {
			if other, seen := values[c]; !seen {
				values[c] = s.value(i)
			} else if other != s.value(i) {
				values[c] = ""
			}
		}
	}
	return values
}
