package trigger

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"golang.org/x/net/html"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/safetext"
)

// visible returns what a forge's page shows of a Markdown text, which is all that whoever labelled it has read.
// Prose and code stay as they were written. Of all else only the layout stays, and so no word.
func visible(markdown string) string {
	markdown = withinCells(safetext.Terminal(markdown))
	shown := shownBytes(markdown)
	var out strings.Builder
	for start, end := 0, 0; start < len(markdown); start = end {
		for end < len(markdown) && shown[end] == shown[start] {
			end++
		}
		if shown[start] {
			out.WriteString(markdown[start:end])
			continue
		}
		for line := range strings.Lines(markdown[start:end]) {
			opening := layoutBefore().FindString(line)
			out.WriteString(opening + layoutAfter().FindString(line[len(opening):]))
		}
	}
	return out.String()
}

// maxCells bounds a text's tables. The parser fills each short row with empty cells, so a small text can ask for many millions.
const maxCells = 200_000

// withinCells cuts a text at the line where its tables may come to more than maxCells.
func withinCells(markdown string) string {
	at, columns, cells := 0, 0, 0
	for line := range strings.Lines(markdown) {
		if strings.Trim(line, " \t\n") == "" {
			columns = 0
		} else if strings.Trim(line, "|-:> \t\n") == "" {
			columns = max(columns, strings.Count(line, "|")+1)
		}
		if cells += columns; cells > maxCells {
			return markdown[:at]
		}
		at += len(line)
	}
	return markdown
}

// The marks of headings, lists, quotations, tables, code and emphasis, at either end of what is left out.
var (
	layoutBefore = lazy.Regexp("^(?:[-\\s>#*_~`|:+=]|\\d{1,9}[.)]\\s)*")
	layoutAfter  = lazy.Regexp("[\\s*_`|]*$")
)

// shownBytes reports, for each byte of a Markdown text, whether it is text on the page.
func shownBytes(markdown string) []bool {
	shown := make([]bool, len(markdown))
	// A tag or a comment that is left open can swallow the paragraphs after it, so all the HTML is read as one, in its places.
	page := slices.Repeat([]byte("x"), len(markdown))
	mark := func(isHTML bool, segments ...text.Segment) {
		for _, s := range segments {
			for i := max(s.Start, 0); i < s.Stop; i++ {
				if shown[i] = true; isHTML {
					page[i] = markdown[i]
				}
			}
		}
	}
	all := func(s *text.Segments) []text.Segment { return s.Sliced(0, s.Len()) }
	source := []byte(markdown)
	walk(markdown, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.Text:
			mark(false, n.Segment)
		case *ast.AutoLink:
			label := "<" + string(n.Label(source)) + ">"
			if at := strings.Index(markdown[n.Pos():], label); at >= 0 {
				mark(false, text.NewSegment(n.Pos()+at, n.Pos()+at+len(label)))
			}
		case *ast.CodeBlock, *ast.FencedCodeBlock:
			mark(false, all(n.Lines())...)
		case *ast.RawHTML:
			mark(true, all(n.Segments)...)
		case *ast.HTMLBlock:
			mark(true, all(n.Lines())...)
			mark(true, n.ClosureLine)
		}
		return node.Kind() != ast.KindImage
	}, extension.Table, extension.Footnote)
	hideMarkup(string(page), shown)
	return shown
}

// undisplayed are the elements whose content a forge removes, or a browser does not display.
var undisplayed = strings.Fields("audio canvas datalist dialog frameset iframe math noembed noframes noscript nostyle object plaintext rp script style svg template title video xmp")

// hideMarkup clears shown for all of some HTML but its displayed text.
func hideMarkup(page string, shown []bool) {
	tokens := html.NewTokenizer(strings.NewReader(page))
	at, hiding, depth := 0, "", 0
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		end := at + len(tokens.Raw())
		token := tokens.Token()
		opens := kind == html.StartTagToken || kind == html.SelfClosingTagToken
		if opens && depth == 0 && hides(token) {
			hiding = token.Data
		} else if opens && depth == 0 {
			tokens.NextIsNotRawText() // a forge may drop the tag, as that of a textarea, and read on
		}
		switch {
		case kind == html.TextToken && depth == 0:
			at = end
			continue
		case token.Data != hiding:
		case opens:
			depth++
		case kind == html.EndTagToken:
			if depth--; depth == 0 {
				hiding = ""
			}
		}
		clear(shown[at:end])
		at = end
	}
	clear(shown[at:])
}

func hides(tag html.Token) bool {
	return slices.Contains(undisplayed, tag.Data) || slices.ContainsFunc(tag.Attr, func(a html.Attribute) bool { return a.Key == "hidden" })
}
