package claims

import (
	"go/ast"
	"maps"
	"slices"
	"strings"
)

// step is a function under test that was called on a value for its effect, and how often.
type step struct {
	name  string
	times int
}

// many stands for the calls of a loop whose turns are not known.
const many = maxSteps

func timesOf(steps []step, id string) int {
	if i := slices.IndexFunc(steps, func(s step) bool { return s.name == id }); i >= 0 {
		return steps[i].times
	}
	return 0
}

// mergeSteps returns the steps of both lists, each with its higher count.
func mergeSteps(a, b []step) []step {
	if len(a) == 0 {
		return b
	}
	for _, s := range b {
		if timesOf(a, s.name) < s.times {
			a = append(slices.DeleteFunc(slices.Clone(a), func(old step) bool { return old.name == s.name }), s)
		}
	}
	return a
}

// noteCall counts a call of the code under test. One that is made for its effect
// becomes a step of the variables that it is given.
func (w *walker) noteCall(c invocation) {
	variadic := slices.ContainsFunc(w.source.product.shapes[c.name], func(s shape) bool {
		return len(s.parts) > 0 && strings.HasPrefix(s.parts[len(s.parts)-1].typ, "...")
	})
	switch {
	case w.looping > 0 || c.Ellipsis.IsValid():
		w.made[c.name] = many
	case variadic: // one call can do the work of several
		w.made[c.name] += max(len(c.args), 1)
	default:
		w.made[c.name]++
	}
	if !c.statement || w.deferring > 0 {
		return
	}
	var changed []*variable
	for _, e := range append([]ast.Expr{c.on}, c.Args...) {
		if v := w.rootOf(e); v != nil && !v.pure && !v.tester && v.closure == nil && !slices.Contains(changed, v) {
			changed = append(changed, v)
			after := *v.value
			after.steps = mergeSteps(v.steps, []step{{c.name, timesOf(v.steps, c.name) + 1}})
			v.value = &after
		}
	}
}

// rootOf returns the variable that an expression names, or names a field of.
func (w *walker) rootOf(e ast.Expr) *variable {
	switch e := e.(type) {
	case *ast.Ident:
		return w.lookup(e.Name)
	case *ast.SelectorExpr:
		return w.rootOf(e.X)
	case *ast.UnaryExpr:
		return w.rootOf(e.X)
	}
	return nil
}

// deferred walks code that runs after the test's assertions, and so prepares none of them.
func (w *walker) deferred(walk func()) {
	w.deferring++
	walk()
	w.deferring--
}

// lostStep returns a call that led up to an assertion and was simply left out; "" if none.
// A test that calls a new function, or sets a field, may reach the same state by that, so it loses no step.
func (m matcher) lostStep(old, now *walker) string {
	var needed []step
	for _, c := range old.claims {
		for _, cond := range c.when {
			needed = mergeSteps(mergeSteps(needed, cond.a.steps), cond.b.steps)
		}
	}
	made := maps.Clone(now.made)
	for id, times := range now.made {
		isNew := old.made[id] == 0 && len(m.base.shapes[id]) == 0
		for was := range old.made {
			if old.made[id] == 0 && m.renamed(was, id) {
				made[was], isNew = made[was]+times, false
			}
		}
		if isNew {
			return ""
		}
	}
	for _, s := range needed {
		gone := made[s.name] == 0 && len(m.result.origins[s.name]) < len(m.base.origins[s.name])
		if made[s.name] < s.times && !gone {
			return s.name
		}
	}
	return ""
}
