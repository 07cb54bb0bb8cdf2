package claims

import (
	"go/constant"
	"go/token"
	"slices"
	"strings"
)

// condition is a relation between two values, which holds or does not.
type condition struct {
	relation string
	holds    bool
	a, b     *value
}

// The relations that the walk understands. Any other is the name of a function.
const (
	equal = "=="
	less  = "<"
)

// paths are alternatives, each a list of conditions that all apply.
type paths [][]condition

// maxPaths bounds the alternatives that are kept apart.
const maxPaths = 24

var always = paths{nil}

// truth says when a boolean is true and when it is false.
type truth struct{ yes, no paths }

func (t truth) not() truth { return truth{t.no, t.yes} }

func (t truth) and(u truth) truth { return truth{t.yes.and(u.yes), t.no.or(u.no)} }

func (t truth) or(u truth) truth { return truth{t.yes.or(u.yes), t.no.and(u.no)} }

func (t truth) known() bool { return len(t.yes) == 0 || len(t.no) == 0 }

func known(b bool) truth {
	if b {
		return truth{yes: always}
	}
	return truth{no: always}
}

func relate(relation string, a, b *value) truth {
	return truth{paths{{{relation, true, a, b}}}, paths{{{relation, false, a, b}}}}
}

func (p paths) and(q paths) paths {
	if len(p)*len(q) > maxPaths {
		p, q = p.blurred(), q.blurred()
	}
	var both paths
	for _, left := range p {
		for _, right := range q {
			path := slices.Clip(left)
			for _, c := range right {
				if !slices.Contains(path, c) {
					path = append(path, c)
				}
			}
			both = append(both, path)
		}
	}
	return both
}

func (p paths) or(q paths) paths {
	all := slices.Concat(p, q)
	if slices.ContainsFunc(all, func(path []condition) bool { return len(path) == 0 }) {
		return always
	}
	if len(all) > maxPaths {
		return all.blurred()
	}
	return all
}

// blurred folds alternatives into one condition that keeps only their origins.
func (p paths) blurred() paths {
	if len(p) <= 1 {
		return p
	}
	return relate("any", p.origins(), zero).yes
}

func (p paths) origins() *value {
	var all []*value
	for _, path := range p {
		for _, c := range path {
			all = append(all, c.a, c.b)
		}
	}
	return derive(all...)
}

// truthOf reads a value as a boolean.
func truthOf(v *value) truth {
	if v.truth != nil {
		return *v.truth
	}
	return equality(v, zero).not()
}

func (t truth) value() *value {
	if t.known() {
		return fromBool(len(t.yes) > 0)
	}
	v := t.yes.origins()
	v.truth = &t
	return v
}

// equality says when two values are equal, in the same form however a test words it.
func equality(a, b *value) truth {
	if a.zero || a.is(constant.Bool) {
		a, b = b, a
	}
	switch {
	case a.zero && b.zero:
		return known(true)
	case a.filled && b.zero, a.zero && b.filled:
		return known(false)
	case a.constant != nil && b.constant != nil:
		return known(a.data == b.data)
	case b.is(constant.Bool) && b.filled:
		return truthOf(a)
	case b.zero && a.truth != nil:
		return a.truth.not()
	case b.zero && a.lengthOf != nil:
		return equality(a.lengthOf, zero)
	case b.zero && a.diffOf != nil:
		return equality(a.diffOf[0], a.diffOf[1])
	}
	return relate(equal, a, b)
}

func lessThan(a, b *value) truth {
	if a.zero {
		a = fromInt(0)
	}
	if b.zero {
		b = fromInt(0)
	}
	switch {
	case a.number() && b.number():
		return known(constant.Compare(a.constant, token.LSS, b.constant))
	case a.zero && b.lengthOf != nil:
		return equality(b, zero).not()
	case a.lengthOf != nil && b.data == "1":
		return equality(a, zero)
	}
	return relate(less, a, b)
}

// comparison evaluates a comparing operator; ok is false for any other.
func comparison(op token.Token, a, b *value) (t truth, ok bool) {
	switch op {
	case token.EQL:
		return equality(a, b), true
	case token.NEQ:
		return equality(a, b).not(), true
	case token.LSS:
		return lessThan(a, b), true
	case token.GTR:
		return lessThan(b, a), true
	case token.GEQ:
		return lessThan(a, b).not(), true
	case token.LEQ:
		return lessThan(b, a).not(), true
	}
	return truth{}, false
}

// key is the same for conditions that were reached in the same way.
func (c condition) key() string {
	sides := []string{c.a.key(), c.b.key()}
	if c.relation == equal {
		slices.Sort(sides)
	}
	if !c.holds {
		sides = append(sides, "not")
	}
	return c.relation + "\x01" + strings.Join(sides, "\x01")
}

func (v *value) key() string {
	if v.pure {
		return v.data
	}
	var text strings.Builder
	for _, a := range v.atoms {
		text.WriteString("\x00" + string(rune(a.kind)) + a.text)
	}
	return text.String()
}
