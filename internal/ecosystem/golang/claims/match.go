package claims

import (
	"slices"
	"strings"

	"example.com/mm/internal/text/phrase"
)

// reshaped marks a value of a struct whose fields differ between the two sides.
const reshaped = "reshaped"

// matcher decides whether a claim of the result keeps one of the base.
type matcher struct {
	base, result product
	// strict demands the same inputs in the same order, unless a signature changed.
	strict bool
}

// offer is a claim of the result, which can keep one claim of the base.
type offer struct {
	claim
	heir *Test
	// same says that it is a claim of the base, unchanged.
	same bool
}

func (c claim) key() string {
	keys := phrase.Each(c.when, condition.key)
	slices.Sort(keys)
	return strings.Join(slices.Compact(keys), "\x02")
}

// match pairs each old claim with an offer of its own, and returns the claims
// left over and the heirs whose offers were taken.
func (m matcher) match(old []claim, offers []offer) (lost []claim, used []*Test) {
	open := pairSame(old, offers)
	holder := map[int]claim{}
	var place func(c claim, tried map[int]bool) bool
	place = func(c claim, tried map[int]bool) bool {
		// A free offer first; then one whose holder can move elsewhere.
		for _, evict := range []bool{false, true} {
			for i, o := range offers {
				if other, held := holder[i]; held == evict && !o.same && !tried[i] && m.keeps(c, o.claim) {
					tried[i] = true
					if !held || place(other, tried) {
						holder[i] = c
						return true
					}
				}
			}
		}
		return false
	}
	for _, c := range open {
		if place(c, map[int]bool{}) {
			continue
		}
		i := slices.IndexFunc(offers, func(o offer) bool { return !m.strict && !o.same && m.implies(o.claim, c) })
		if i < 0 {
			lost = append(lost, c)
		} else if !slices.Contains(used, offers[i].heir) {
			used = append(used, offers[i].heir)
		}
	}
	for i, o := range offers {
		if _, held := holder[i]; (held || o.same) && !slices.Contains(used, o.heir) {
			used = append(used, o.heir)
		}
	}
	return lost, used
}

// pairSame marks the offers that repeat an old claim, and returns the other old claims.
func pairSame(old []claim, offers []offer) (open []claim) {
	free := map[string][]int{}
	for i, o := range offers {
		key := o.key()
		free[key] = append(free[key], i)
	}
	type site struct {
		key string
		at  int
	}
	seen := map[site]bool{}
	for _, c := range old {
		key := c.key()
		// One line that checks the same thing for each row is one check.
		here := site{key, int(c.at)}
		if same := free[key]; len(same) > 0 && !seen[here] {
			offers[same[0]].same, free[key] = true, same[1:]
		} else if !seen[here] {
			open = append(open, c)
		}
		seen[here] = true
	}
	return open
}

// keeps reports whether now fails whenever old would: it has no condition that old lacks.
func (m matcher) keeps(old, now claim) bool {
	if len(now.when) == 0 {
		return len(old.when) == 0 // an unconditional failure is one that the walk did not understand
	}
	return !slices.ContainsFunc(now.when, func(c condition) bool { return !m.among(c, old) })
}

func (m matcher) among(now condition, old claim) bool {
	return slices.ContainsFunc(old.when, func(was condition) bool {
		if was.relation != now.relation || was.holds != now.holds {
			return m.findsElement(was, now)
		}
		return m.sameSide(was.a, now.a) && m.sameSide(was.b, now.b) ||
			was.relation == equal && m.sameSide(was.a, now.b) && m.sameSide(was.b, now.a)
	})
}

// sameSide reports whether one side of a condition still stands for the same thing.
func (m matcher) sameSide(old, now *value) bool {
	was, is := old.atoms, now.atoms
	switch {
	case old.pure && now.pure:
		return old.data == now.data
	case !is.of(lossy).within(was) || !was.of(literal).within(is):
		return false
	case old.pure: // now wrapped, perhaps in a new constructor
		known := func(a atom) bool { return m.base.names[a.text] }
		return !old.zero && is.of(literal).within(was) && !slices.ContainsFunc(is.of(name), known)
	case now.pure:
		return len(was.of(name)) == 0 && len(was.of(literal)) > 0 && is.of(literal).within(was)
	case len(was.of(name)) > 0 && len(is.of(name)) == 0:
		return false
	case slices.ContainsFunc(was.of(name), func(a atom) bool { return !is.has(a) && !m.replaced(a, was, is) }):
		return false
	case !m.strict:
		return true
	case m.newShape(was, is):
		return is.of(literal).within(was) || !filledIn(old.inputs, now.inputs)
	}
	return is.of(literal).within(was) && slices.Equal(was.of(sequence), is.of(sequence)) && was.of(position).within(is)
}

// newShape reports whether a value now goes through a signature that it did not
// before, which may need more inputs, or the same in another order.
func (m matcher) newShape(was, is atoms) bool {
	return is.has(atom{position, reshaped}) || slices.ContainsFunc(is.of(name), func(now atom) bool {
		signature := m.result.signature(now.text)
		return !slices.ContainsFunc(was.of(name), func(old atom) bool { return m.base.signature(old.text) == signature })
	})
}

// implies reports whether now pins down the whole of a value of which old checked
// a part or a property. As both tests pass, it then checks at least as much.
func (m matcher) implies(now, old claim) bool {
	var pins []condition
	for _, c := range now.when {
		if !m.among(c, old) {
			pins = append(pins, c)
		}
	}
	if len(pins) != 1 || pins[0].relation != equal || pins[0].holds {
		return false
	}
	whole, want := pins[0].a, pins[0].b
	if whole.pure || len(whole.atoms.of(name)) == 0 && len(want.atoms.of(name)) > 0 {
		whole, want = want, whole
	}
	wholeOf := func(part *value) bool {
		return !part.pure && !whole.pure && !slices.Equal(whole.atoms.of(name), want.atoms.of(name)) == (len(whole.atoms.of(name)) > 0) &&
			part.atoms.of(literal).within(whole.atoms) && whole.atoms.within(part.atoms)
	}
	return slices.ContainsFunc(old.when, func(c condition) bool {
		// If now still has the condition, the pin only narrows it.
		kept := slices.ContainsFunc(now.when, func(is condition) bool { return m.among(is, claim{when: []condition{c}}) })
		return !kept && !contradicts(c, whole, want) && (wholeOf(c.a) || wholeOf(c.b))
	})
}

// contradicts reports whether a condition pins the same value down to something other than want.
func contradicts(c condition, got, want *value) bool {
	other := func(a, b *value) bool { return a.key() == got.key() && b.pure && want.pure && b.data != want.data }
	return c.relation == equal && !c.holds && (other(c.a, c.b) || other(c.b, c.a))
}

// bent reports whether a changed offer checks the same thing as old, against another value.
func (m matcher) bent(old claim, offers []offer) bool {
	if len(old.when) == 0 {
		return false
	}
	was := old.when[len(old.when)-1]
	return slices.ContainsFunc(offers, func(o offer) bool {
		if o.same || len(o.when) != len(old.when) {
			return false
		}
		is := o.when[len(o.when)-1]
		return is.relation == was.relation && is.holds == was.holds &&
			(was.b.pure && is.b.pure && m.sameSide(was.a, is.a) || was.a.pure && is.a.pure && m.sameSide(was.b, is.b))
	})
}
