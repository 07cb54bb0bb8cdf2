package tools

import (
	"slices"

	"example.com/mm/internal/text/lazy"
)

var (
	// controlToken matches a chat template's marks, which a server that does not
	// know the template leaves in a call's name: <|channel|>, </tool_call>, [ARGS].
	controlToken = lazy.Regexp(`<[^<>]*>?|\[/?[A-Z_]+\]`)
	// qualifiedName captures the name in to=functions.bash:0, "bash" and bash().
	qualifiedName = lazy.Regexp(`^(?:.*[.:/=])??["'\x60]?([a-z]+)(?::\d+)?[^a-z\d]*$`)
	// framedName captures a name from among the words that are left where a server drops only the marks.
	framedName = lazy.Regexp(`^(?:assistant|commentary|analysis|functions?|tools?)*([a-z]+?)(?:channel|commentary|analysis|final|constrain|json)*$`)
)

// Canonical returns the name of the tool that a model means by readFile, runCommand,
// functions.bash, edit_file<|channel|>commentary and the like. Any other name comes back unchanged.
func Canonical(name string) string {
	for _, part := range controlToken().Split(name, -1) {
		found := qualifiedName().FindStringSubmatch(fold(part))
		if found == nil {
			continue
		}
		// No alias is looked for in a frame: run_analysis is not run.
		word, framed := found[1], framedName().FindStringSubmatch(found[1])[1]
		for _, d := range definitions {
			if framed == fold(d.name) || slices.Contains(d.aliases, word) {
				return d.name
			}
		}
	}
	return name
}
