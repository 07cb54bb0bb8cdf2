package manifest

import (
	"slices"
	"strconv"
	"strings"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// Range is a set of versions, as PEP 440 or Poetry writes it. The empty one has all.
type Range string

// Version is the numbers of a release.
type Version []int

// ParseVersion reads the numbers at the start of a text.
func ParseVersion(text string) (v Version) {
	for part := range strings.SplitSeq(text, ".") {
		digits := part[:len(part)-len(strings.TrimLeft(part, "0123456789"))]
		n, err := strconv.Atoi(digits)
		if err == nil {
			v = append(v, n)
		}
		if err != nil || digits != part {
			break
		}
	}
	return v
}

func (v Version) String() string { return strings.Join(phrase.Each(v, strconv.Itoa), ".") }

// first returns so many numbers, with zeros for those that the version lacks.
func (v Version) first(n int) Version {
	numbers := make(Version, n)
	copy(numbers, v)
	return numbers
}

// clause is one comparison, with an operator of PEP 440 other than ~=.
type clause struct{ operator, version string }

var clausePattern = lazy.Regexp(`([<>=!~^]*)\s*(\d[\w.*+!-]*)`)

// clauses reads a Range that has no alternatives.
func clauses(text string) (all []clause) {
	for _, m := range clausePattern().FindAllStringSubmatch(text, -1) {
		operator, version := m[1], ParseVersion(m[2])
		// fixed is how many numbers must stay as they are.
		var fixed int
		switch operator {
		case "^":
			fixed = len(version)
			if i := slices.IndexFunc(version, func(n int) bool { return n > 0 }); i >= 0 {
				fixed = i + 1
			}
		case "~":
			fixed = min(2, len(version))
		case "~=":
			fixed = len(version) - 1
		case "", "=":
			operator = "=="
		}
		if fixed <= 0 {
			all = append(all, clause{operator, m[2]})
			continue
		}
		limit := version.first(fixed)
		limit[fixed-1]++
		all = append(all, clause{">=", m[2]}, clause{"<", limit.String()})
	}
	return all
}

func (c clause) allows(v Version) bool {
	wanted := ParseVersion(c.version)
	length := max(len(v), len(wanted))
	if strings.HasSuffix(c.version, "*") {
		length = len(wanted)
	}
	switch order := slices.Compare(v.first(length), wanted.first(length)); {
	case c.operator == "!=":
		return order != 0
	case order < 0:
		return strings.HasPrefix(c.operator, "<")
	case order > 0:
		return strings.HasPrefix(c.operator, ">")
	}
	return strings.HasSuffix(c.operator, "=")
}

func (r Range) alternatives() []string {
	return strings.Split(strings.ReplaceAll(string(r), "||", "|"), "|")
}

// Allows reports whether a version is in the range.
func (r Range) Allows(v Version) bool {
	return slices.ContainsFunc(r.alternatives(), func(text string) bool {
		return !slices.ContainsFunc(clauses(text), func(c clause) bool { return !c.allows(v) })
	})
}

// specifier writes the range for pip, which has no alternatives. Of those it takes the last, by custom the newest.
func (r Range) specifier() string {
	all := r.alternatives()
	return strings.Join(phrase.Each(clauses(all[len(all)-1]), func(c clause) string { return c.operator + c.version }), ",")
}

// marker writes the range as a condition on the version of Python.
func (r Range) marker() string {
	return strings.Join(phrase.Each(r.alternatives(), func(text string) string {
		return strings.Join(phrase.Each(clauses(text), func(c clause) string {
			if len(ParseVersion(c.version)) > 2 {
				return "python_full_version " + c.operator + " '" + c.version + "'"
			}
			return "python_version " + c.operator + " '" + c.version + "'"
		}), " and ")
	}), " or ")
}
