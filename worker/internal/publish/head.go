package publish

import (
	"cmp"
	"strings"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/unicode/norm"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
)

var notSlug = lazy.Regexp(`[^a-z0-9]+`)

// headOf is the branch that a job publishes on, unless it pushes onto its base.
func headOf(job queue.Job) string {
	if job.Spec.Head != "" {
		return job.Spec.Head
	}
	return "mm/" + slug(cmp.Or(job.Spec.Title, attempt.Worded(job.Spec), job.Spec.Run)) + "-" + job.ID
}

// slug returns the first words of text, in letters that any ref name may hold.
func slug(text string) string {
	const limit = 32
	plain := runes.Remove(runes.In(unicode.Mn)).String(norm.NFD.String(strings.ToLower(safetext.Line(text, 200))))
	words := strings.Trim(notSlug().ReplaceAllString(plain, "-"), "-")
	if len(words) > limit {
		cut := strings.LastIndexByte(words[:limit+1], '-')
		if cut < 0 {
			cut = limit
		}
		words = words[:cut]
	}
	return cmp.Or(words, "job")
}
