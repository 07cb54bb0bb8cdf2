package ecosystem

import (
	"strings"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

var plainWord = lazy.Regexp(`^[\w./-]+$`)

// ShellWord quotes a word for a check's script, if it needs that.
func ShellWord(word string) string {
	if plainWord().MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// ShellWords quotes each word that needs it, and joins them.
func ShellWords(words []string) string { return strings.Join(phrase.Each(words, ShellWord), " ") }

// InFolder returns a command that runs in a project's folder.
func InFolder(dir, command string) string {
	if dir == "." {
		return command
	}
	return "cd " + ShellWord("./"+dir) + " && " + command
}
