package config

import "strings"

// within reports whether a value is in a range, or not set.
func within[T int | float64](value *T, low, high T) bool {
	return value == nil || low <= *value && *value <= high
}

// rule is one condition on a config's value.
type rule struct {
	key  string
	kept bool
	want string
}

func firstBroken(rules ...rule) (key, want string) {
	for _, r := range rules {
		if !r.kept {
			return r.key, r.want
		}
	}
	return "", ""
}

func oneOf(names []string) string { return "one of " + strings.Join(names, ", ") }
