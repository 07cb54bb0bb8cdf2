package testtext

import (
	"regexp"
	"slices"
	"strings"

	"example.com/mm/internal/text/lazy"
)

// Change is what became of the tests of a file.
type Change int

// The changes. Those from Removed on may have weakened a test.
const (
	Same Change = iota
	// Added means that the file had no tests.
	Added
	// Grown means that they were only added to, or moved.
	Grown
	Removed
	// Edited means that lines were changed or lost.
	Edited
	// Muffled means that they gained something that can keep a test from running or from failing.
	Muffled
	// Steered means that they gained code which can alter what an old assertion sees.
	Steered
)

// File is a changed source file. A version that does not exist is empty.
type File struct {
	Old, Now string
	// Whole says that it holds nothing but tests.
	Whole bool
}

var (
	// muffler matches what keeps a test from running or from failing in the common frameworks.
	muffler = lazy.Regexp(`\b(skip|skipif|skipIf|only|todo|xit|xtest|xdescribe|xfail|Disabled|Ignore|catch|except|exit)\b|` +
		`/\*|\breturn\s*(;|\n|})|\bif\s*\(?\s*(false|False|0)\b`)
	lineComment = lazy.Regexp(`(?m)^\s*(//|#( |$)).*$`)
	// importLine matches a line that only imports, and not an assertion that has a require in it.
	importLine = lazy.Regexp(`^(import|use|from) |^((const|let|var) [^=;]+= ?)?require\([^()]*\)(\.\w+)*$|^\} from ['"].*['"]$`)
)

// Compare judges two versions of a file that holds nothing but tests. syntax may be nil.
func Compare(syntax *Syntax, old, now string) Change {
	was, is := read(syntax, old), read(syntax, now)
	switch before, after := Lines(was.Text), Lines(is.Text); {
	case slices.Equal(before, after) && (syntax != nil || was.Text == is.Text):
		return Same
	case len(before) == 0:
		return Added
	case len(after) == 0:
		return Removed
	case !is.Keeps(was):
		return Edited
	case Gained(muffler(), was, is):
		return Muffled
	}
	return Grown
}

func read(syntax *Syntax, source string) View {
	if syntax != nil {
		return syntax.Scan(source)
	}
	source = lineComment().ReplaceAllString(source, "")
	return View{source, source}
}

// Gained reports whether code matches a pattern more often than it did.
func Gained(pattern *regexp.Regexp, was, is View) bool {
	return len(pattern.FindAllString(is.Code, -1)) > len(pattern.FindAllString(was.Code, -1))
}

// Lines returns the lines that are not empty, without what depends on layout.
func Lines(text string) []string {
	var all []string
	for line := range strings.Lines(text) {
		if line = squeeze(line); line != "" {
			all = append(all, line)
		}
	}
	return all
}

// squeeze returns a line without what depends on layout.
func squeeze(line string) string {
	return strings.TrimRight(strings.Join(strings.Fields(line), " "), ",;")
}

// Keeps reports whether the view has all the lines of an older one.
// It compares the code too, since a line that was wrapped in a string is still in the text.
func (v View) Keeps(old View) bool {
	return keepsLines(old.Text, v.Text) && keepsLines(old.Code, v.Code)
}

// keepsLines reports whether a text has all the lines of an older one, in their order, imports aside.
func keepsLines(old, now string) bool {
	rest := Lines(now)
	for _, line := range Lines(old) {
		if importLine().MatchString(line) {
			continue
		}
		i := slices.Index(rest, line)
		if i < 0 {
			return false
		}
		rest = rest[i+1:]
	}
	return true
}
