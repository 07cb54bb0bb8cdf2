package maven

import (
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/testtext"
	"example.com/mm/internal/text/lazy"
)

const modifiers = `^((public|protected|private|static|final|abstract|default|synchronized|native|sealed|non - sealed|volatile|transient|@ \w+( \(\))?) )*`

var syntax = testtext.Syntax{Literal: testtext.PlainLiteral}

var idioms = ecosystem.Idioms{
	Syntax:   &syntax,
	Function: modifiers + `(< .*? > )?(void |(?P<result>[\w.]+( [\w .,<>?&\[\]]*)?) )??(?P<name>\w+) \(\)( throws [\w .,]+)?( \{\})?$`,
	Type:     modifiers + `(class|(@ )?interface|enum|record) (?P<name>\w+) `,
	Value:    modifiers + `\w[\w .,<>?\[\]]* (?P<name>\w+)( = |$)`,

	Test:     `@ (\w+ \. )*(Test|ParameterizedTest|RepeatedTest) |^public void test\w* \( \)`,
	Disabled: `@ (Disabled|Ignore) |@ Test \( enabled = false`,
	Expects:  `expected|[tT]imeout`,
	Asserts:  `\. (andExpect|then\w*) \(`,
	Skips:    `^(\w+ \. )*(assumeTrue \( false|assumeFalse \( true|abort \()`,
	Swallows: `^catch \( .*\b(Throwable|Error|Assertion\w*Error)\b`,

	Logs:      `^(System \. (out|err)|log|logger|LOG|LOGGER) \. \w+ \(|^\w+ \. printStackTrace \(`,
	Raises:    `^throw `,
	Abstract:  `(^| )(interface \w|default [\w<])`,
	Overrides: `@ Override\b|\bclass .*\b(extends|implements)\b`,
	UnderTest: `"[^"]*(org\.junit|org\.testng|surefire)[^"]*" \)|(getClassName|getMethodName) \( \) \. \w+ \( "[^"]*([tT]est|junit)`,

	API: &ecosystem.API{
		Entries:   inLibrary,
		IsPublic:  isVisible,
		Parameter: `^(final )?(@ \w+ )*(?P<type>.*) (?P<name>\w+)$`,
		Widens: ` to (Object|Iterable|Collection|CharSequence|Number|[A-Z]\d?)\b| to .*(\?|\.\.\.)|^\w+(List|Map|Set)\b.* to (List|Map|Set)\b|` +
			`^int to (long|double)$|^float to double$|^(List|Map|Set|Collection|Class) to \w+ <`,
	},
}

func isVisible(owner, declaration, _ string) bool {
	has := func(text, word string) bool { return strings.Contains(" "+text, " "+word+" ") }
	return has(declaration, "public") || has(declaration, "protected") && !has(owner, "final") || has(owner, "interface") && !has(declaration, "private")
}

// application matches what only the POM of a program has.
var application = lazy.Regexp(`<packaging>(war|ear)<|<mainClass>|spring-boot-maven-plugin|quarkus-maven-plugin`)

func inLibrary(t *ecosystem.Tree, file string) []string {
	if pom := t.Nearest(file, "pom.xml"); pom == "" || application().Match(t.Read(pom)) {
		return nil
	}
	return []string{file}
}
