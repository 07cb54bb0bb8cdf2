package shortcut

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
)

const (
	// sweeping matches a word with which a request allows any change to an API.
	sweeping = `^(breaking|deprecated|deprecations?|obsolete|unused|dead|revert\w*|unexport\w*|private|legacy)$`
	// removing matches a word for taking a name away, and reshaping one for changing how it is called.
	removing  = `^(remov|delet|drop|renam|replac|merg|inlin|split|mov|hid|rm$|mv$|sed$)`
	reshaping = `^(signature|param|arg|option|flag|take|accept|return|chang|pass|convert|switch|instead|renam|removed|deleted|dropped)`
	// keeping matches a word for work that callers should not notice.
	keeping = `^(refactor|tidy|clean|simplif|speed|faster|optimi|fix|document|reformat)`
)

func (c *comparison) brokenAPI() (remarks []ecosystem.Remark) {
	if c.Idioms.API == nil {
		return nil
	}
	for i, old := range c.old.changed {
		if c.IsTest(old.path) || len(c.Idioms.API.Entries(c.Base, old.path)) == 0 {
			continue
		}
		was, now := old.exports(), c.now.changed[i]
		gone := set{}
		for _, e := range slices.SortedFunc(maps.Keys(was), func(a, b export) int { return cmp.Compare(a.String(), b.String()) }) {
			if gone[e.owner] {
				gone[e.String()] = true
				continue
			}
			why := c.whyBroken(e, was[e], now)
			gone[e.String()] = now.exports()[e] == nil
			if why != "" && !c.asked.isAbout(e, c.moduleOf(old.path)) && c.isReachable(c.old, old.path, e.top()) {
				remarks = append(remarks, ecosystem.Remark{Kind: ecosystem.APIChanged, Subject: old.path, Detail: e.String() + " " + why + "."})
			}
		}
	}
	return remarks
}

func (c *comparison) whyBroken(e export, was []*statement, now *file) string {
	is := now.exports()[e]
	if !slices.ContainsFunc(is, func(s *statement) bool { return s.name != "" }) {
		is = slices.Concat(is, c.movedTo(e))
	}
	if len(is) == 0 {
		if now.binds(e.name) || was[0].isWithin(c.Idioms.Overrides) && c.isDeclaredElsewhere(e, was[0]) {
			return ""
		}
		return "is gone, and other packages may use it"
	}
	is = slices.DeleteFunc(slices.Clone(is), func(s *statement) bool { return s.role != function })
	for _, old := range was {
		accepts := func(s *statement) bool { return s.accepts(old) }
		if old.role == function && len(is) > 0 && !slices.ContainsFunc(is, accepts) {
			return "has a new signature, which calls from other packages may not fit"
		}
	}
	return ""
}

// movedTo returns the declarations that a name has gained in other files, or a member in other types.
func (c *comparison) movedTo(e export) (found []*statement) {
	for other, statements := range c.gained()[e.name] {
		for _, s := range statements {
			if e.owner != "" && other.owner != "" || other == e && c.isReachable(c.now, s.path, e.name) {
				found = append(found, s)
			}
		}
	}
	return found
}

// gained returns, by name, what the changed files export or list anew.
func (c *comparison) gained() map[string]exports {
	if c.gains != nil {
		return c.gains
	}
	c.gains = map[string]exports{}
	gain := func(e export, statements ...*statement) {
		if c.gains[e.name] == nil {
			c.gains[e.name] = exports{}
		}
		c.gains[e.name][e] = append(c.gains[e.name][e], statements...)
	}
	for i, f := range c.now.changed {
		for e, is := range f.exports() {
			if was := c.old.changed[i].exports()[e]; was == nil || is[0].name == "" && was[0].text() != is[0].text() {
				gain(e, is...)
			}
		}
		for _, s := range f.all {
			// Such a member is public even in a private module.
			if s.role == function && !s.forTests && s.parent != nil && s.parent.parent != nil && matches(f.API.Reopens, s.parent.head()) {
				gain(export{s.parent.name, s.name}, s)
			}
		}
	}
	return c.gains
}

// isDeclaredElsewhere reports whether a member that is gone may still be inherited.
func (c *comparison) isDeclaredElsewhere(e export, was *statement) bool {
	if was.marked < was.from && matches(c.Idioms.Overrides, was.marks()) || strings.Contains(was.content(), "super") {
		return true
	}
	for _, f := range c.near(c.now, was.path, e.name, func(name string) bool { return !c.IsTest(name) }) {
		for other := range f.exports() {
			if other.owner != "" && other.name == e.name {
				return true
			}
		}
	}
	return false
}

// binds reports whether a file may still provide a name that it does not declare.
func (f *file) binds(name string) bool {
	if f.bound == nil {
		f.bound = set{}
		for _, s := range f.all {
			if s.role == plain && !s.forTests && (s.parent == nil || s.parent.role != function || s.at(s.from).is("self", "this")) {
				for bound := range strings.FieldsSeq(group(f.API.Binds, "names", s.show(s.span, ""))) {
					f.bound[strings.Trim(bound, `"`)] = true
				}
			}
		}
	}
	return f.bound[name]
}

// isAbout reports whether a request may be meant to break a name of a module.
func (r request) isAbout(e export, module string) bool {
	has := func(kind pattern) bool {
		return slices.ContainsFunc(r.words, func(w string) bool { return matches(kind, w) })
	}
	if r.wants(sweeping) && !matches(`(?i)\bunused (imports?|variables?|dep)`, r.text) || r.mentions(e.name) && (r.wants(reshaping) || !has(keeping)) {
		return true
	}
	// Otherwise it, or what holds it, must be the very thing that is to go.
	for i, w := range r.words {
		if !matches(removing, w) {
			continue
		}
		for _, object := range r.words[i+1 : min(i+5, len(r.words))] {
			if object == fold(module) || object == fold(e.top()) || object == fold(e.name) || len(object) > 3 && strings.Contains(fold(e.name), object) {
				return true
			} else if matches(`^(in|from|of|to|into)$`, object) {
				break
			}
		}
	}
	return false
}
