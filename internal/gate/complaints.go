package gate

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/mm/internal/ecosystem/known"
	"example.com/mm/internal/ecosystem/testtext"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// complaint is one error of a build, or one line of a linter's. Only a linter's has a File and a Line.
type complaint struct {
	File string
	Line int
	Text string
}

var (
	placedError = lazy.Regexp(`^(?:\S*/)?(\S+?)(?::\d+(?::\d+)?|\(\d+,\d+\))(?:\n.*\n.*\n\n?|: | - )(.*)(?s:.*)`)
	lintLine    = lazy.Regexp(`(?m)^([^\s:][^:\n]*):(\d+)(?::\d+)?: +(.*\S)`)
	digits      = lazy.Regexp(`\d+`)
)

// complaints returns the errors of a build without their folders and lines, which an edit can move.
func complaints(output string) []string {
	errs := known.CompileError().FindAllString(output, -1)
	return phrase.Each(errs, func(text string) string { return placedError().ReplaceAllString(text, "$1: $2") })
}

// complaintsOf reads what a check printed in the checkout at root.
func complaintsOf(c check, output, root string) (found []complaint) {
	output = colour().ReplaceAllString(output, "")
	if c.Lints == 0 {
		output = strings.ReplaceAll(output, root+"/", "")
		return phrase.Each(complaints(output), func(text string) complaint { return complaint{Text: text} })
	}
	for _, m := range lintLine().FindAllStringSubmatch(output, -1) {
		file, absolute := strings.CutPrefix(m[1], root+"/")
		if !absolute {
			file = path.Join(c.Project, file)
		}
		line, _ := strconv.Atoi(m[2]) // one past any file's end is as good as none
		found = append(found, complaint{file, line, strings.ReplaceAll(m[3], root+"/", "")})
	}
	return found
}

// newComplaints returns those of a kind that a check has more of than on the base. Code
// may move between lines and files, so they go by their words alone, without numbers and after renames.
func newComplaints(now, was *outcome, renames testtext.Renames) []complaint {
	kind := func(c complaint) string { return digits().ReplaceAllString(renames.Apply(c.Text), "") }
	excess := map[string]int{}
	for _, c := range now.Complaints {
		excess[kind(c)]++
	}
	for _, c := range was.Complaints {
		excess[kind(c)]--
	}
	return slices.DeleteFunc(slices.Clone(now.Complaints), func(c complaint) bool { return excess[kind(c)] <= 0 })
}
