package trigger

import (
	"slices"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
)

var commandLine = lazy.Regexp(`(?im)^[ \t]*(/mm)(?:[:,]?(?:[\s\p{Zs}]+|$))`)

// parseCommand reports whether a line of a comment starts with /mm where a reader
// sees it as prose: not in code, a quotation or HTML. The request is all that
// follows the command, and then all that came before it.
func parseCommand(comment string) (request string, ok bool) {
	comment = safetext.Terminal(comment)
	lines := commandLine().FindAllStringSubmatchIndex(comment, -1)
	if lines == nil || isOurs(comment) {
		return "", false
	}
	prose := map[int]bool{} // by where it starts
	walk(comment, func(node ast.Node) bool {
		if words, ok := node.(*ast.Text); ok {
			prose[words.Segment.Start] = true
		}
		return node.Kind() != ast.KindCodeSpan && node.Kind() != ast.KindImage
	})
	at := slices.IndexFunc(lines, func(line []int) bool { return prose[line[2]] })
	if at < 0 {
		return "", false
	}
	return phrase.Paragraphs(comment[lines[at][1]:], comment[:lines[at][0]]), true
}

func isRequest(c forge.Comment) bool {
	_, ok := parseCommand(c.Body)
	return ok
}

// mayAsk is for a comment whose author is yet to be vetted. Markdown can be written to take long to parse.
func mayAsk(comment string) bool { return commandLine().MatchString(safetext.Terminal(comment)) }

// walk visits the nodes of a Markdown text, and the children of those for which enter is true.
func walk(markdown string, enter func(ast.Node) bool, extensions ...goldmark.Extender) {
	// The walk has no error but that of the function.
	_ = ast.Walk(goldmark.New(goldmark.WithExtensions(extensions...)).Parser().Parse(text.NewReader([]byte(markdown))), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering && !enter(node) {
			return ast.WalkSkipChildren, nil
		}
		return ast.WalkContinue, nil
	})
}
