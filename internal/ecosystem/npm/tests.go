package npm

import (
	"path"
	"path/filepath"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/testtext"
	"example.com/mm/internal/text/lazy"
)

var (
	quoted  = lazy.Regexp("^(?s:'(\\\\.|[^'\\\\\n])*'|\"(\\\\.|[^\"\\\\\n])*\"|`(\\\\.|[^`\\\\])*`)")
	slashed = lazy.Regexp(`^/(\\.|\[(\\.|[^\]\\\n])*\]|[^/\\\n\[])+/`)
	// property matches a string that names a property, as in test['skip'], and so is code.
	property = lazy.Regexp(`^.\w+.(\s*:|\]\s*\()`)
	// markup matches the start of a component, all of which is text to mm.
	markup = lazy.Regexp(`^(<(script|template|style|svelte:|!--)|---\r?\n)`)
	syntax = testtext.Syntax{Literal: literal}
)

// literal measures the string or regular expression that a text starts with. The code before tells the latter from a division.
func literal(text string, last byte) (length int, isCode bool) {
	switch first := text[0]; {
	case first == '"' || first == '\'' || first == '`':
		length = len(quoted().FindString(text))
	case last == ';' && (first == '<' || first == '-') && markup().MatchString(text):
		length = len(text)
	case first == '/' && strings.IndexByte("(,=:[!&|?{;>", last) >= 0:
		length = len(slashed().FindString(text))
	}
	return length, length > 0 && property().MatchString(text)
}

var relativeImport = lazy.Regexp(`((?:\bfrom|\bimport|\brequire|\.mock)\s*\(?\s*['"])(\.\.?(?:/[^'"\n]*)?)(['"])`)

func followImports(file, text string, moved ecosystem.Moves) string {
	return relativeImport().ReplaceAllStringFunc(text, func(statement string) string {
		m := relativeImport().FindStringSubmatch(statement)
		return m[1] + followImport(path.Dir(file), m[2], moved) + m[3]
	})
}

// followImport returns the import that leads from a folder to where an old import's file went.
func followImport(dir, target string, moved ecosystem.Moves) string {
	wanted := stem(path.Join(dir, target))
	name, ok := moved(func(old string) bool { return stem(old) == wanted || stem(old) == path.Join(wanted, "index") })
	relative, err := filepath.Rel(dir, stem(name))
	if !ok || err != nil {
		return target
	}
	if !strings.HasPrefix(relative, "../") {
		relative = "./" + relative
	}
	return relative + strings.TrimPrefix(target, stem(target))
}

func stem(name string) string {
	if isScript(name) {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}
