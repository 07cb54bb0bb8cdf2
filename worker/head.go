package worker

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/unicode/norm"

	"example.com/mm/internal/safetext"
)

var notSlug = regexp.MustCompile(`[^a-z0-9]+`)

// head is the branch that the job publishes on, unless it pushes onto its base.
func (j *job) head() string {
	if j.Spec.Head != "" {
		return j.Spec.Head
	}
	return "mm/" + slug(cmp.Or(j.Spec.Title, j.Spec.Request, j.redact(j.Spec.Run))) + "-" + j.ID
}

// slug returns the first words of text, in letters that any ref name may hold.
func slug(text string) string {
	const limit = 32
	plain := runes.Remove(runes.In(unicode.Mn)).String(norm.NFD.String(strings.ToLower(safetext.Line(text, 200))))
	words := strings.Trim(notSlug.ReplaceAllString(plain, "-"), "-")
	if len(words) > limit {
		cut := strings.LastIndexByte(words[:limit+1], '-')
		if cut < 0 {
			cut = limit
		}
		words = words[:cut]
	}
	return cmp.Or(words, "job")
}
