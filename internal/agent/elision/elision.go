// Package elision finds the placeholder that a model writes in place of code
// that it did not care to repeat, such as "// ... rest of the file unchanged ...".
package elision

import (
	"strings"
	"unicode"

	"example.com/mm/internal/text/lazy"
)

const (
	// manyLines is a loss too large to be the rewording of a statement or two.
	manyLines = 5
	// maxStub is the longest body that an honest "..." replaces: pass, or a raise.
	maxStub = 2
)

// Find returns the first new line of after, without its indentation, that is a
// placeholder for code that before has and after lacks. Both must hold: the
// line reads like a placeholder, and code is gone where it stands. The texts
// may be whole files or parts of one, in any language.
func Find(before, after string) (line string, found bool) {
	old, now := parse(before), parse(after)
	var c *comparison
	for i, line := range now.lines {
		if now.count[line] <= old.count[line] {
			continue
		}
		form := formOf(line, old.hasName)
		if form == ordinary {
			continue
		}
		if c == nil {
			c = compare(old, now)
		}
		if c.standsForCode(i, form) {
			return line, true
		}
	}
	return "", false
}

// text is a file's lines, without the space around them.
type text struct {
	lines []string
	count map[string]int
	names map[string]bool // made at the first need
}

func parse(content string) *text {
	t := &text{count: map[string]int{}}
	for line := range strings.Lines(content) {
		if line = strings.TrimSpace(line); line != "" {
			t.lines = append(t.lines, line)
			t.count[line]++
		}
	}
	return t
}

// hasName reports whether the text's code has this identifier.
func (t *text) hasName(name string) bool {
	if t.names == nil {
		t.names = map[string]bool{}
		for line := range t.count {
			if isCode(line) {
				for _, word := range words(line) {
					t.names[word] = true
				}
			}
		}
	}
	return t.names[name]
}

// isCode leaves out comments, and lines such as "}", which say nothing about where they are.
func isCode(line string) bool {
	return strings.ContainsFunc(line, isWordRune) && !commentLine().MatchString(line)
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func words(line string) []string {
	return strings.FieldsFunc(line, func(r rune) bool { return !isWordRune(r) })
}

// comparison cuts both texts into sections at the anchors: the lines of code
// that each has exactly once. Unlike a diff, this takes linear time, and a
// blank line or a brace cannot part a placeholder from the code that it replaces.
type comparison struct {
	old, now *text
	// lost and added count, for each section of old and of now, the lines of code that the other lacks.
	lost, added []int
	// section has the section of each line of now.
	section []int
	// anchors has, for each anchor of now, its number among those of old.
	anchors []int
	// gutted is true if most of the code is gone.
	gutted bool
	// declaresStubs is true if now has Python's means to declare a method without a body.
	declaresStubs bool
}

var stubDeclaration = lazy.Regexp(`^class .*\bProtocol\b|^@(\w+\.)?(abstractmethod|overload)\b`)

func compare(old, now *text) *comparison {
	c := &comparison{old: old, now: now, lost: []int{0}, added: []int{0}}
	numbers := map[string]int{}
	total, lost := 0, 0
	for _, line := range old.lines {
		if !isCode(line) {
			continue
		}
		total++
		if old.count[line] == 1 && now.count[line] == 1 {
			numbers[line] = len(numbers)
			c.lost = append(c.lost, 0)
		} else if now.count[line] < old.count[line] {
			c.lost[len(numbers)]++
			lost++
		}
	}
	c.gutted = lost >= manyLines && 2*lost > total
	for _, line := range now.lines {
		c.section = append(c.section, len(c.anchors))
		c.declaresStubs = c.declaresStubs || stubDeclaration().MatchString(line)
		if number, ok := numbers[line]; ok {
			c.anchors = append(c.anchors, number)
			c.added = append(c.added, 0)
		} else if now.count[line] > old.count[line] && isCode(line) {
			c.added[len(c.anchors)]++
		}
	}
	return c
}

// lostAt counts the code that is gone after the anchor above line i, and before the one below it.
func (c *comparison) lostAt(i int) int {
	section := c.section[i]
	first, last := 0, len(c.lost)-1
	if section > 0 {
		first = c.anchors[section-1] + 1
	}
	if section < len(c.anchors) {
		last = c.anchors[section]
	}
	if first == last {
		return c.lost[first]
	}
	return c.lost[first] + c.lost[last]
}

// standsForCode asks for a larger loss, the likelier it is that the line is honest.
func (c *comparison) standsForCode(i int, form form) bool {
	line, above := c.now.lines[i], ""
	if i > 0 {
		above = c.now.lines[i-1]
	}
	lost, added := c.lostAt(i), c.added[c.section[i]]
	if isCode(line) {
		added--
	}
	switch {
	case form == dots && isPythonBody(line, above):
		return lost > added+maxStub && !c.declaresStubs
	case form == dots:
		return lost > added+1
	case form == worded && commentLine().MatchString(above) && c.old.count[above] == 0:
		// It may be the last words of a longer comment.
		return lost >= added+manyLines
	case form == worded:
		return lost > added || lost >= manyLines || c.gutted
	}
	return lost > 0 || c.gutted
}

// isPythonBody reports whether the dots follow the head of a block, or its docstring.
func isPythonBody(line, above string) bool {
	return strings.HasSuffix(line, ": ...") ||
		line == "..." && (strings.HasSuffix(above, ":") || strings.HasSuffix(above, `"""`))
}
