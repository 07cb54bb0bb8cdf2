package golang

import (
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/testtext"
)

var idioms = ecosystem.Idioms{
	Syntax:   &testtext.Syntax{Literal: literalLength},
	Layout:   ecosystem.Lines,
	Function: `^func (\(\) )?(?P<name>\w+) (\[\] )?\(\) ((?P<result>.+) )?\{\}$|^var (?P<name>\w+) = func \(\)`,

	Test: `^func Test([^a-z ]\w*)? \( (\w+ )?\* testing \. T \)`,
	// Whatever is handed t can fail the test.
	Asserts: `\b([tb]|tb|tt|test) \. (Error|Fatal|Fail)|[(,:] (t|tb) ([,)]|$)|\{\} \( t \)|^panic \(|\b(log \. (Fatal|Panic)|os \. Exit)|\. Run \( .* , [\w .]+ \)$`,
	Skips:   `^\w+ \. Skip(f|Now)? \(`,

	Logs:   `^(t \. Logf?|(fmt|log) \. Print\w*|print(ln)?) \(`,
	Raises: `^panic \(|^log \. (Fatal|Panic)|^return .*\b(errors \. New|Errorf|[eE]rr[A-Z]\w*)\b`,
	UnderTest: `\btesting \. Testing \(|Lookup \( "test\.|"-test\.|os \. Args .*"(\.test|_test)(\.exe)?"|` +
		`(HasSuffix|Contains) \( \w*([eE]xe|[bB]in|[pP]rog|[sS]tack)\w* , "(\.test|_test\.go|testing\.\w*)"`,
}

// literalLength measures the string or character that a text starts with.
func literalLength(text string, _ byte) (length int, isCode bool) {
	switch text[0] {
	case '`':
		return min(len(text), strings.IndexByte(text[1:], '`')+2), false
	case '"', '\'':
		return testtext.Quoted(text, text[:1], false), false
	}
	return 0, false
}
