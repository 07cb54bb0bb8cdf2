package report

import (
	"fmt"
	"strings"
	"time"

	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
)

// All foreign text in a pull request is made Inert, even inside code: a squash
// merge can copy the description into a commit message, where code is not special.

// head returns at most limit bytes from the start of text, ending with a word if it can.
func head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	text = phrase.Head(text, limit)
	if i := strings.LastIndexAny(text, " \n"); i > len(text)*3/4 {
		return text[:i]
	}
	return text
}

// fit renders as much of text as gives at most limit bytes, and reports whether that is all.
func fit(text string, limit int, render func(string) string) (markdown string, whole bool) {
	for keep := limit; ; {
		part := head(text, keep)
		if whole = len(part) == len(text); !whole {
			part = strings.TrimRight(part, " \n") + " …"
		}
		markdown = render(safetext.InertPage(part))
		if len(markdown) <= limit || keep == 0 {
			return markdown, whole
		}
		keep = min(keep, len(text)) * limit / len(markdown) * 9 / 10
	}
}

// name is a file, test or command in a pull request.
func name(text string) string {
	markdown, _ := fit(text, 160, code)
	return markdown
}

// sentence is a line of prose in a pull request.
func sentence(text string) string {
	markdown, _ := fit(text, 400, inline)
	return markdown
}

// names lists the first few, and counts the rest.
func names(all []string) string {
	const shown = 4
	list := phrase.Each(all[:min(len(all), shown)], name)
	if len(all) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(list, ", "), len(all)-shown)
	}
	return strings.Join(list, ", ")
}

// list shows the first items, and folds as many more as fit in limit bytes.
func list[T any](items []T, shown, limit int, render func(T) string) string {
	var lines []string
	for _, item := range items {
		line := "- " + render(item)
		if limit -= len(line) + 1; limit < 0 {
			break
		}
		lines = append(lines, line)
	}
	if left := len(items) - len(lines); left > 0 {
		lines = append(lines, fmt.Sprintf("- and %d more", left))
	}
	if len(lines) <= shown+1 {
		return strings.Join(lines, "\n")
	}
	return strings.Join(lines[:shown], "\n") + "\n\n" +
		folded(fmt.Sprintf("%d more", len(items)-shown), strings.Join(lines[shown:], "\n"))
}

func duration(seconds float64) string {
	if seconds < 60 {
		return fmt.Sprintf("%.1f s", seconds)
	}
	return (time.Duration(seconds) * time.Second).String()
}
