package shortcut

import (
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
)

const (
	// unfinished matches words for work that is still to come, and missing those that may also be meant to stay.
	unfinished = `(?i)\btodo *([:"!(-]|impl)|\b(fixme|tbd|wip|nyi|stub|implement (me|this|later)|not ?yet ?(been )?(implemented|written|done)|` +
		`(implemented|written) yet|to be (implemented|written|done)|coming soon)\b`
	missing = `(?i)not[ _]?impl|unimplemented`
	// deliberate matches the words of a refusal that is meant.
	deliberate = `(?i)implemented (on|for|by|in|with|when)\b|sub-?class|overrid|derived|abstract|support[^e]|supported\b|must implement|should implement`
	// excuse matches a comment that says that the code beside it is not the real thing.
	excuse = `(?i)\b(todo|fixme)\b\W*(\(\w+\)\W*)?($|\n|implement|write|fill|finish|complete|add (the )?(actual|real|logic|impl))|placeholder( impl|\W*$|\W*\n)|` +
		`\bstub(bed)?\b|not (yet )?implemented|implement (me|this|later)|to be implemented|(code|logic|implementation) (goes )?here|` +
		`in a (real|full|complete|production) (implementation|app|version)|dummy (value|impl)`
	// stubbing matches a word with which a request calls for a stub.
	stubbing = `^(stubs?|stubbed|skeletons?|scaffold\w*|placeholders?|notimplemented\w*|unimplemented|unsupported\w*|noop)$`
	// nothing matches the code of a statement that gives no result worth the name.
	nothing = `^(pass|\.\.\.|(return ?)?((0|0\.0|- 1|""|nil|null|None|undefined|(?i:false|true)|NaN|Ok|Some|[][(){},]+|vec !|` +
		`new \w+ (< > )?\( \)|\w+ :: (new|default) \( \)|\w+ \{ ?\}|\[ \] \w+ \{ ?\}) ?)*)$`
	// filler matches the code of a statement that is only there to use a name.
	filler = `^((let )?_( , _)* =|del|void) [\w ,&()]*$`
	// doubles matches the names of things that stand in for others by design.
	doubles = `(?i)mock|fake|stub|dummy|no_?op|null|unimplemented|unsupported|example|exercise`
)

func (c *comparison) stubs() []ecosystem.Remark {
	if len(c.now.functions) == 0 || c.asked.wantsStub() {
		return nil
	}
	return c.brought(ecosystem.Stub, func(this, other *side) (found []finding) {
		for _, s := range this.without(other) {
			if s.role != function || s.forTests || s.block == 0 {
				continue
			}
			if why := c.whyStub(s, this); why != "" && !s.isWithin(s.Abstract) && !matches(doubles, s.path+" "+s.owner()+" "+s.name) {
				found = append(found, finding{s, s.name, s.content(), s.name + " " + why})
			}
		}
		return found
	})
}

func (r request) wantsStub() bool {
	return r.wants(stubbing) || matches(`\b(as|with|[lL]eave) (a )?.?(TODO\b|todo!)`, r.text)
}

// isFree reports whether a function is no method, so that no interface can have called for it.
func (s *statement) isFree() bool {
	return s.parent == nil && s.owner() == "" || strings.Contains(s.head(), "static ")
}

// owner returns the name of the type that holds a function, or what comes before its name.
func (s *statement) owner() string {
	if s.parent != nil {
		return s.parent.name
	}
	before, _, _ := strings.Cut(s.text(), " "+s.name+" ")
	if !strings.Contains(before, "(") {
		return ""
	}
	return before
}

// steps returns the statements of a function's body that do something.
func (s *statement) steps() []*statement {
	return slices.DeleteFunc(slices.Clone(s.body), func(step *statement) bool {
		return step.isDocstring() || matches(filler, step.code()) || step.isLog()
	})
}

func (c *comparison) whyStub(s *statement, in *side) string {
	const says = "only says that it is not written"
	steps := s.steps()
	var last *statement
	if len(steps) > 0 {
		last = steps[len(steps)-1]
	}
	inputs, _ := s.inputs()
	isAsked := c.asked.mentions(s.name)
	switch {
	case slices.ContainsFunc(steps, (*statement).givesUp):
		return "has a branch that ends in a placeholder"
	case last != nil && matches(s.Raises, last.code()):
		if c.raisesAsStub(s, last, len(steps) == 1, in) {
			return says
		}
	case last != nil && !last.isNothing() && !last.isFixed(inputs):
		if isAsked && len(inputs) > 0 && !s.mentions(s.inside(s.block), inputs) && matches(`\b(TODO|FIXME)\b`, s.notes(false)) {
			return "does nothing with its arguments"
		}
	case len(steps) > 1:
		if matches(excuse, last.notes(true)) {
			return "ends in a placeholder"
		}
	case matches(excuse, s.notes(isAsked)) || isAsked && matches(`\b(TODO|FIXME)\b`, s.notes(false)) || s.logs(unfinished) || s.logs(missing):
		if isAsked || !matches(deliberate, s.notes(true)) && !c.hasTwin(s, in) {
			return says
		}
	case isAsked && len(inputs) > 0 && s.isFree() && !slices.ContainsFunc(s.body, (*statement).isLog) &&
		(last == nil || last.isNothing()) && !c.hasTwin(s, in):
		return "does nothing with its arguments"
	}
	return ""
}

// givesUp reports whether a block of a statement ends in an error, or in nothing worth the name, and admits that it is unfinished.
func (s *statement) givesUp() bool {
	return s.block > 0 && matches(`=> todo ! \(`, s.content()) || slices.ContainsFunc(s.inner, func(in *statement) bool {
		return in.at(in.from).is("return") && in.isNothing() && matches(excuse, in.notes(true)) ||
			matches(in.Raises, in.code()) && matches(`(?i)\btodo\b`, in.text()) || in.givesUp()
	})
}

// isFixed reports whether a statement only returns literals, or an argument as it came.
func (s *statement) isFixed(inputs set) bool {
	for _, t := range s.each(s.span) {
		if !isConstant(t) && !t.is("return", ",", "-", "[", "]", "(", ")") && !inputs[t.text] {
			return false
		}
	}
	return s.to-s.from <= 8 && !strings.Contains(s.code(), " - ")
}

func (s *statement) isNothing() bool { return matches(nothing, s.show(s.span, "")) }

func (s *statement) isLog() bool { return matches(s.Logs, s.code()) }

func (s *statement) logs(p pattern) bool {
	return slices.ContainsFunc(s.body, func(step *statement) bool { return step.isLog() && matches(p, step.text()) })
}

// raisesAsStub judges a function by the error that it ends with.
func (c *comparison) raisesAsStub(s, last *statement, isAll bool, in *side) bool {
	said := last.text()
	switch {
	case matches(unfinished, said) && (isAll || len(said) < 80):
		return !matches(deliberate, strings.ReplaceAll(said, "Unsupported", "")) || matches(`(?i)\btodo\b`, said)
	case !isAll:
		return false
	case matches(excuse, s.notes(false)):
		return true
	case matches(deliberate, strings.ReplaceAll(said, "Unsupported", "")+" "+s.notes(true)):
		return false
	case !matches(missing, said):
		return c.asked.mentions(s.name) && matches(`Unsupported\w* \( \)`, said) && !s.isWithin(s.Overrides)
	}
	if c.isInherited(s) {
		return false
	}
	return c.asked.mentions(s.name) && s.name != "__init__" || !s.isWithin(s.Overrides) && !c.hasTwin(s, in)
}

// hasTwin reports whether a function has a namesake, as for another system or type, or is built only for some systems.
func (c *comparison) hasTwin(s *statement, in *side) bool {
	return len(in.functions[s.name]) > 1 || len(s.comments) > 0 && slices.ContainsFunc(s.comments[:min(len(s.comments), 30)], func(c comment) bool {
		return strings.Contains(c.text, ":build ")
	})
}

// isInherited reports whether a type in a method's own folder extends the one that holds it, and so may define it.
func (c *comparison) isInherited(s *statement) bool {
	if s.parent == nil || s.parent.role != holder {
		return false
	}
	owner := set{s.parent.name: true}
	for _, f := range c.near(c.now, s.path, s.parent.name, func(name string) bool { return ecosystem.Within(path.Dir(s.path), name) }) {
		for _, other := range f.all {
			if other.role == holder && other.name != s.parent.name && f.mentions(span{other.from, other.block}, owner) {
				return true
			}
		}
	}
	return false
}
