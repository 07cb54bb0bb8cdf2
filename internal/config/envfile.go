package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"example.com/mm/internal/text/lazy"
)

var (
	variableName = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_.]*$`)
	// reference is what godotenv expands.
	reference = lazy.Regexp(`\$\{?([A-Z0-9_]+)`)
	// placeholder stands for a variable that the file uses and does not set. No text holds a NUL.
	placeholder = lazy.Regexp("\x00([A-Z0-9_]+)\x00")
)

// parseEnvFile returns the variables of a .env file by their names in capitals.
// $NAME and ~/ mean what they do in a shell, where outer gives the variables
// that the file does not set. No error quotes a value, which may be a secret.
func parseEnvFile(text string, outer func(string) string) (map[string]string, error) {
	lines := lineBreak().Split(text, -1)
	vars, err := parseEnvLines(lines, outer)
	if err == nil {
		return vars, nil
	}
	// The fault is on the line after the longest start that parses.
	good := len(lines) - 1
	for ; good > 0; good-- {
		_, earlier := parseEnvLines(lines[:good], outer)
		if earlier == nil {
			break
		}
		err = earlier
	}
	return nil, fmt.Errorf("line %d: %w", good+1, err)
}

func parseEnvLines(lines []string, outer func(string) string) (map[string]string, error) {
	text := strings.Join(lines, "\n") + "\n"
	// godotenv looks no further than the text, and expands what it lacks to nothing.
	var unset strings.Builder
	for _, found := range reference().FindAllStringSubmatch(text, -1) {
		fmt.Fprintf(&unset, "%s=\x00%[1]s\x00\n", found[1])
	}
	parsed, err := godotenv.Unmarshal(unset.String() + text)
	if err != nil {
		return nil, errEnvSyntax
	}
	vars := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(parsed)) {
		if parsed[name] == "\x00"+name+"\x00" {
			continue
		}
		if !variableName().MatchString(name) {
			return nil, errEnvSyntax
		}
		value, err := envValue(parsed[name], outer)
		if err != nil {
			return nil, fmt.Errorf("the value of %s %w", name, err)
		}
		vars[strings.ToUpper(name)] = cmp.Or(vars[strings.ToUpper(name)], value)
	}
	return vars, nil
}

var (
	errEnvSyntax = errors.New("expected NAME=value, with any quote closed")
	errUnset     = errors.New("uses a variable that is not set; if its $ is meant as it is, put the value in single quotes")
	errCurly     = errors.New("begins with a curly quote; use straight quotes, or none")
)

func envValue(value string, outer func(string) string) (_ string, err error) {
	switch {
	case strings.HasPrefix(value, "# "): // godotenv takes a comment after an empty value for the value
		return "", nil
	case strings.TrimLeft(value, "“”„‘’") != value:
		return "", errCurly
	case strings.HasPrefix(value, "~/"):
		value = "\x00HOME\x00" + value[1:]
	}
	value = placeholder().ReplaceAllStringFunc(value, func(marked string) string {
		expanded := outer(strings.Trim(marked, "\x00"))
		if expanded == "" {
			err = errUnset
		}
		return expanded
	})
	return value, err
}
