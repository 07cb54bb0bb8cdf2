package claims

import (
	"go/ast"
	"slices"
)

// search is a loop that may be looking for an element. What it finds is read
// as slices.Contains or slices.ContainsFunc would say it.
type search struct {
	over *value
	// outer are the conditions under which the loop's body is reached.
	outer []condition
	flags map[*variable]*mark
}

// mark is a variable that was a known boolean before the loop.
type mark struct {
	start bool
	// flipped says when the loop sets it to the opposite; spoilt, that it does more to it.
	flipped paths
	spoilt  bool
}

func elementOf(list *value) *value { return list.with(lossy, "element") }

// searchLoop walks the body of a loop over unknown elements, which runs if t holds.
func (w *walker) searchLoop(over *value, t truth, body *ast.BlockStmt) {
	s := &search{over, slices.Concat(slices.Concat(w.path, t.yes)...), map[*variable]*mark{}}
	for node := range ast.Preorder(body) {
		if id, ok := node.(*ast.Ident); ok {
			if v := w.local(id.Name); v != nil && (v.zero || v.isBool()) {
				s.flags[v] = &mark{start: v.filled}
			}
		}
	}
	f, entry, enclosing := w.frame(), w.path, w.search
	earlier := len(f.returns)
	w.loosenAssigned(body)
	w.search = s
	w.repeat(t, body)
	w.search = enclosing
	for v, m := range s.flags {
		if len(m.flipped) == 0 || m.spoilt {
			continue
		}
		found := s.some(m.flipped)
		if m.start {
			found = found.not()
		}
		v.value = found.value()
	}
	if answers := f.returns[earlier:]; len(answers) == 1 && len(answers[0].values) == 1 && answers[0].values[0].isBool() {
		found := s.some(answers[0].path)
		answers[0].path, w.path = entry.and(found.yes), entry.and(found.no)
	}
}

// assigned notes that a variable is set on the path at hand.
func (s *search) assigned(v *variable, to *value, when paths) {
	if s == nil || s.flags[v] == nil {
		return
	}
	m := s.flags[v]
	m.flipped, m.spoilt = m.flipped.or(when), m.spoilt || !to.isBool() || to.filled == m.start
}

// some says when any element takes one of these paths.
func (s *search) some(hits paths) truth {
	t := known(false)
	for _, path := range hits {
		own := slices.DeleteFunc(slices.Clone(path), func(c condition) bool { return slices.Contains(s.outer, c) })
		t = t.or(s.hit(own))
	}
	return t
}

func (s *search) hit(when []condition) truth {
	if len(when) == 0 {
		return equality(derive(s.over), zero).not()
	}
	if c := when[0]; len(when) == 1 && c.relation == equal && c.holds {
		switch element := elementOf(s.over).key(); element {
		case c.a.key():
			return relate("Contains", s.over, c.b)
		case c.b.key():
			return relate("Contains", s.over, c.a)
		}
	}
	// That no element fits is not the same as that one does not, so it has a relation of its own.
	t := truth{yes: paths{when}}
	for _, c := range when {
		t.no = t.no.or(paths{{{"some " + c.relation, !c.holds, c.a, c.b}}})
	}
	return t
}

// containsFunc evaluates slices.ContainsFunc with a function of the tests.
func (w *walker) containsFunc(list *value, fits *closure) *value {
	var result *value
	w.doubtful(func() { result = w.inline(fits, unknown, []*value{elementOf(list)}) })
	return (&search{over: list}).some(truthOf(result).yes).value()
}

// findsElement reports whether now asks with Contains what a loop asked of each element.
func (m matcher) findsElement(was, now condition) bool {
	same := func(element, sought *value) bool {
		return element.atoms.has(atom{lossy, "element"}) && m.sameSide(element, now.a) && m.sameSide(sought, now.b)
	}
	return was.relation == equal && was.holds && now.relation == "Contains" && now.holds && (same(was.a, was.b) || same(was.b, was.a))
}
