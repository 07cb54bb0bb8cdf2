package cargo

import (
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem/testtext"
	"example.com/mm/internal/text/lazy"
)

// item is a piece of Rust that belongs to the tests: a test, a helper or an example in a doc comment.
type item struct {
	testtext.View
	clauses []clause
	// name is what it defines, if anything.
	name string
	// runs tells a test from a helper.
	runs bool
	// inline says that it shares its file with the code under test.
	inline bool
}

var (
	attributes = lazy.Regexp(`^\s*(#!?\[(?:[^\[\]]|\[[^\[\]]*\])*\]\s*)*`)
	inner      = lazy.Regexp(`^\s*#!\[(?:[^\[\]]|\[[^\[\]]*\])*\]`)
	condition  = lazy.Regexp(`#!?\[cfg(?:[^\[\]]|\[[^\[\]]*\])*\]`)
	forTests   = lazy.Regexp(`#!?\[cfg\((all\(([^\]]*,\s*)?)?test\s*[,)]`)
	testMark   = lazy.Regexp(`#\[(\w+::)*(test|rstest|test_case)\b`)
	heading    = lazy.Regexp(`^(?:pub(?:\([^)]*\))?\s+)?(?:(?:async|unsafe|const)\s+)*(use|mod|fn|struct|enum|const|static|type|trait|macro_rules!)\s+(?:mut\s+)?(\w*)`)
)

// rustItems returns the test code of a file; whole says that all of it is that.
func rustItems(source string, whole bool) []item {
	items := append(itemsIn(syntax.Scan(source), testtext.View{}, whole), examples(source)...)
	for i := range items {
		items[i].inline, items[i].clauses = !whole, clausesOf(items[i].Text)
	}
	return items
}

// itemsIn flattens modules, so that a test is the same in any of them. It takes along their conditions.
func itemsIn(v, conditions testtext.View, testing bool) []item {
	var items []item
	for strings.TrimSpace(v.Code) != "" {
		if n := len(inner().FindString(v.Code)); n > 0 {
			testing = testing || forTests().MatchString(v.Code[:n])
			conditions, v = conditions.Join(conditionsIn(v.Slice(0, n))), v.Slice(n, len(v.Code))
			continue
		}
		marks, body, rest := cutItem(v)
		whole := marks.Join(body)
		keyword, name := "", ""
		if m := heading().FindStringSubmatch(body.Code); m != nil {
			keyword, name = m[1], m[2]
		}
		tests, runs := testing || forTests().MatchString(marks.Code), testMark().MatchString(whole.Code)
		switch open := strings.IndexByte(body.Code, '{'); {
		case keyword == "mod" && open >= 0:
			inside := body.Slice(open+1, max(open+1, len(body.Code)-1))
			items = append(items, itemsIn(inside, conditions.Join(conditionsIn(marks)), tests)...)
		case keyword == "mod" || keyword == "use" || body.Code == ";":
		case tests || runs:
			items = append(items, item{View: conditions.Join(whole), name: name, runs: runs})
		}
		v = rest
	}
	return items
}

// conditionsIn returns the cfg attributes that can keep tests from being built.
func conditionsIn(marks testtext.View) testtext.View {
	var all testtext.View
	for _, at := range condition().FindAllStringIndex(marks.Code, -1) {
		if one := marks.Slice(at[0], at[1]); !strings.HasSuffix(one.Code, "[cfg(test)]") {
			all = all.Join(one).Join(testtext.View{Text: "\n", Code: "\n"})
		}
	}
	return all
}

// cutItem returns the attributes and the body of the first item in some code, and what follows it.
func cutItem(v testtext.View) (marks, body, rest testtext.View) {
	start := len(attributes().FindString(v.Code))
	end := start + itemLength(v.Code[start:])
	return v.Slice(0, start), v.Slice(start, end), v.Slice(end, len(v.Code))
}

// itemLength measures code up to the semicolon or the closing brace that ends its first item.
func itemLength(code string) int {
	depth := 0
	for i := range len(code) {
		switch code[i] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		}
		if depth <= 0 && (code[i] == ';' || code[i] == '}') {
			return i + 1
		}
	}
	return len(code)
}

var (
	docLine = lazy.Regexp(`^\s*//[/!](.*)`)
	fence   = lazy.Regexp("^(```+|~~~+)(.*)")
	// runnable matches the words after a fence with which rustdoc still tests an example.
	runnable = lazy.Regexp(`^(rust|should_panic|no_run|compile_fail|test_harness|standalone_crate|edition\d+|E\d+)$`)
)

// examples returns the fenced blocks of doc comments that rustdoc tests, each with its mode as first line.
func examples(source string) []item {
	var items []item
	var open, block string
	var mode []string
	for line := range strings.Lines(source) {
		m := docLine().FindStringSubmatch(line)
		if m == nil {
			continue
		}
		line = strings.TrimSpace(m[1])
		switch f := fence().FindStringSubmatch(line); {
		case f != nil && open == "":
			open, block, mode = f[1], "", strings.Fields(strings.ReplaceAll(f[2], ",", " "))
		case f != nil && strings.HasPrefix(f[1], open):
			open = ""
			if !slices.ContainsFunc(mode, func(word string) bool { return !runnable().MatchString(word) }) {
				mode = slices.DeleteFunc(mode, func(word string) bool { return word == "rust" })
				if !strings.Contains(block, "assert") && !slices.Contains(mode, "should_panic") && !slices.Contains(mode, "compile_fail") {
					block = "" // it only shows a use, so it may change as long as it runs
				}
				items = append(items, item{View: syntax.Scan("example!(" + strings.Join(mode, " ") + ") {\n" + block + "}"), runs: true})
			}
		case open != "":
			block += strings.TrimPrefix(line+" ", "# ") + "\n"
		}
	}
	return items
}

var (
	quoted = lazy.Regexp(`^(?s:"(\\.|[^"\\])*"|'(\\.[^'\n]*|[^'\\])')`)
	raw    = lazy.Regexp(`^r(#*)"`)
	syntax = testtext.Syntax{NestedComments: true, Literal: literal}
)

// literal measures the string or character that a text starts with.
func literal(text string, _ byte) (length int, isCode bool) {
	switch text[0] {
	case 'r':
		if m := raw().FindStringSubmatch(text); m != nil {
			if end := strings.Index(text[len(m[0]):], `"`+m[1]); end >= 0 {
				return len(m[0]) + end + 1 + len(m[1]), false
			}
		}
	case '"', '\'':
		return len(quoted().FindString(text)), false
	}
	return 0, false
}
