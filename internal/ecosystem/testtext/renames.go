package testtext

import (
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"example.com/mm/internal/text/lazy"
)

var identifier = lazy.Regexp(`[\pL_$][\pL\pN_$]*`)

// Renames maps old names to the ones that took their place.
type Renames map[string]string

// Learn adds the names that one file's code has lost, each for one that it did not have, in lines that are otherwise the same.
func (r Renames) Learn(syntax *Syntax, old, now string) {
	old, now = read(syntax, old).Code, read(syntax, now).Code
	had, has := namesIn(old), namesIn(now)
	for _, edit := range udiff.Lines(old, now) {
		was, is := Lines(old[edit.Start:edit.End]), Lines(edit.New)
		for i := range min(len(was), len(is)) {
			if identifier().ReplaceAllString(was[i], "_") != identifier().ReplaceAllString(is[i], "_") {
				continue
			}
			names := identifier().FindAllString(is[i], -1)
			for n, name := range identifier().FindAllString(was[i], -1) {
				if !has[name] && !had[names[n]] {
					r[name] = names[n]
				}
			}
		}
	}
}

func namesIn(code string) map[string]bool {
	names := map[string]bool{}
	for _, name := range identifier().FindAllString(code, -1) {
		names[name] = true
	}
	return names
}

// Apply returns a text with the new names.
func (r Renames) Apply(text string) string {
	return identifier().ReplaceAllStringFunc(text, func(name string) string {
		if now, ok := r[name]; ok {
			return now
		}
		return name
	})
}

// Follow returns the old version of a file of tests, with the new names in those lines where the later version has them.
// Its literals stay as they were, since they may be what a test expects.
func (r Renames) Follow(syntax *Syntax, old, now string) string {
	if len(r) == 0 || syntax == nil {
		return old
	}
	later, code := namesIn(syntax.Scan(now).Code), syntax.Scan(old).Code
	followed := maps.Clone(r)
	maps.DeleteFunc(followed, func(_, name string) bool { return !later[name] })
	kept := Lines(now)
	var out strings.Builder
	at := 0
	for line := range strings.Lines(old) {
		inCode := code[at : at+len(line)]
		at += len(line)
		if slices.Contains(kept, squeeze(line)) {
			out.WriteString(line) // the name means something else here
			continue
		}
		end := 0
		for _, span := range identifier().FindAllStringIndex(inCode, -1) {
			out.WriteString(line[end:span[0]] + followed.Apply(line[span[0]:span[1]]))
			end = span[1]
		}
		out.WriteString(line[end:])
	}
	return out.String()
}

// Likeness returns the share, from 0 to 1, of their lines that two texts have in common.
func Likeness(a, b []string) float64 {
	unmatched, common := map[string]int{}, 0
	for _, line := range a {
		unmatched[line]++
	}
	for _, line := range b {
		if unmatched[line]--; unmatched[line] >= 0 {
			common++
		}
	}
	return float64(common) / float64(max(len(a), len(b), 1))
}
