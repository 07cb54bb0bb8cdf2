package shortcut

import (
	"regexp"
	"sync"

	"example.com/mm/internal/ecosystem"
)

type pattern = ecosystem.Pattern

// expressions has each pattern that was used, so that a program pays for none when it starts.
var expressions sync.Map

func compiled(p pattern) *regexp.Regexp {
	re, ok := expressions.Load(p)
	if !ok {
		re, _ = expressions.LoadOrStore(p, regexp.MustCompile(string(p)))
	}
	return re.(*regexp.Regexp)
}

// matches is false for an empty pattern.
func matches(p pattern, text string) bool { return p != "" && compiled(p).MatchString(text) }

// group returns what the groups of this name matched first.
func group(p pattern, name, text string) string {
	if p == "" {
		return ""
	}
	re := compiled(p)
	for i, found := range re.FindStringSubmatch(text) {
		if found != "" && re.SubexpNames()[i] == name {
			return found
		}
	}
	return ""
}
