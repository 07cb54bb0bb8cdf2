package tools

import (
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/mm/internal/text/lazy"
)

var (
	// lineNumber matches what read_file, cat -n or grep -n puts before a line.
	lineNumber = lazy.Regexp(`(?m)^ *(\d+)[|\t:→]`)
	// pageEnd matches what read_file puts after a part of a file.
	pageEnd = lazy.Regexp(`\n\[(?:\d+ more lines; to read on: .*|the last line is \d+)\]\s*$`)
	// tableTypes are the extensions of files whose rows may well begin with "1|".
	tableTypes = []string{".csv", ".psv", ".tsv", ".tbl", ".dat", ".txt", ".log", ".out", ".golden"}
)

func isNumbered(text string) bool {
	return len(lineNumber().FindAllString(text, -1)) == height(strings.Trim(text, "\n"))
}

func height(text string) int { return strings.Count(text, "\n") + 1 }

// firstNumber needs a text that has one.
func firstNumber(text string) int {
	n, _ := strconv.Atoi(lineNumber().FindStringSubmatch(text)[1])
	return n
}

// dropNumbers leaves a number that is too far from first to have been copied with it.
func dropNumbers(text string, first, span int) string {
	return lineNumber().ReplaceAllStringFunc(text, func(prefix string) string {
		if n := firstNumber(prefix); first <= n && n <= first+span {
			return ""
		}
		return prefix
	})
}

func withoutNumbers(e edit) edit {
	e.new = dropNumbers(e.new, firstNumber(e.old), height(e.old+e.new))
	e.old = lineNumber().ReplaceAllString(e.old, "")
	return e
}

// unnumbered returns a file's new content without the line numbers that were
// copied into it. Lines that the model added may have none.
func unnumbered(name, before, content string) (string, error) {
	listing := strings.Trim(content, "\n")
	numbers := lineNumber().FindAllStringIndex(listing, -1)
	if len(numbers) == 0 || 2*len(numbers) < height(listing) {
		return content, nil
	}
	if pageEnd().MatchString(content) {
		return "", errors.New("content is only a part of the file, as read_file showed it; use edit_file to change a part")
	}
	bare := dropNumbers(content, firstNumber(content), height(before+content))
	// read_file does not show the last line's end.
	if !strings.HasSuffix(content, "\n") && strings.HasSuffix(before, "\n") {
		bare += "\n"
	}
	// The numbers may be data. The old text settles that, if it shares a line with either reading.
	gain := sharedLines(before, bare) - sharedLines(before, content)
	likely := strings.HasPrefix(listing, "1|") && !isNumbered(before) && !slices.Contains(tableTypes, strings.ToLower(path.Ext(name)))
	if bare == before || gain > 0 || gain == 0 && likely {
		return bare, nil
	}
	return content, nil
}

// sharedLines counts the lines of b, other than blank ones, that a has too.
func sharedLines(a, b string) (n int) {
	has := map[string]int{}
	for line := range strings.Lines(a) {
		has[strings.TrimSpace(line)]++
	}
	for line := range strings.Lines(b) {
		if line = strings.TrimSpace(line); line != "" && has[line] > 0 {
			has[line]--
			n++
		}
	}
	return n
}
