package shortcut

import (
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/phrase"
)

const (
	// asserting matches code that has one of the usual words for an assertion, or for a helper that makes one.
	asserting = `(?i)(^|[ _])(assert\w*|expect(s|_\w+|(?-i:[A-Z])\w*)?|(should|verify|must|check|ensure|fail)\w*) ([(.<]|! )|\brequire \.|^(assert|throw|raise)\b`
	// plainAssertion matches the head of one that only compares its arguments.
	plainAssertion = `^((self|t|require|[aA]ssert\w*) \. )?(assert(That|True|False|Equals?|_eq|_ne|Not(Null|Equals?)|Is\w*)?|expect|ok|is|[tT]rue|False|(strict|deep|deepStrict)?[eE]qual) (! )?\(\)`
	// failing matches the code of an assertion that fails whenever it is reached.
	failing = `(?i)^(throw|raise|panic|unreachable)\b|(^|\. )(fail|error|fatal)\w* \(|^assert (! )?(\( )?(false|0)\b|^assert\w* (\. ok )?\( false\b`
	// smoke matches words which say that it is enough for a test to get to its end.
	smoke = `(?i)(not?|n.?t|without|never)[ _]?(\w+ )?(panic|throw|raise|crash|error|exception|fail|warn|hang|block)|` +
		`smoke|compil|(\b|_)race|(?-i:Race)|deadlock|leak|type[ -_]?check|ts-expect`
	// mending matches words for a fault that may have been a crash, so that a call alone shows it gone.
	mending = `(?i)panic|crash|segfault|overflow|infinite|\bhang|regression|issue|\bbug|#\d|random|fuzz|concurren`
	// branching matches code whose blocks may not run.
	branching = `\b(if|elif|else|switch|select|match|catch|except|defer|def)\b`
	// manual matches the reason for which a test may be left for a person to start.
	manual = `(?i)slow|expensive|manual|network|internet|credential|hardware|takes|bench`
	// disabling matches a word with which a request calls for a test that does not run.
	disabling = `^(skip|skipped|ignored|disabled|xfail|pending|stubs?|skeletons?|scaffold\w*|placeholders?)$`
)

func (c *comparison) hollowTests() []ecosystem.Remark {
	return c.brought(ecosystem.TestHollow, func(this, other *side) (found []finding) {
		for _, s := range this.without(other) {
			if !s.isTest() {
				continue
			}
			if why := c.whyHollow(s, this); why != "" {
				found = append(found, finding{s, s.title(), s.content(), "the test " + s.title() + " " + why})
			}
		}
		return append(found, this.shadowed()...)
	})
}

func (s *statement) isTest() bool {
	isNested := s.role == function && s.parent != nil && s.parent.role == function
	return (s.forTests || s.marked < s.from) && !isNested && matches(s.Test, s.withMarks(s.text()))
}

// title returns a test's name, which may be a string.
func (s *statement) title() string {
	for _, t := range s.each(s.span) {
		if s.name == "" && t.kind == quoted {
			return phrase.Shorten(strings.Join(strings.Fields(t.text), " "), 100)
		}
	}
	return s.name
}

// shadowed finds each test, or group of them, whose name a later definition takes.
func (s *side) shadowed() (found []finding) {
	type place struct {
		parent *statement
		name   string
	}
	for _, f := range s.changed {
		first := map[place]*statement{}
		for _, st := range f.all {
			if !f.Redefines || st.name == "" {
				continue
			}
			if earlier := first[place{st.parent, st.name}]; earlier != nil && earlier.whole() != st.whole() {
				found = append(found, finding{st, "second " + st.name, st.whole(), "a second " + st.name + " takes the place of the first, which never runs"})
			} else if st.isTest() || st.role == holder && slices.ContainsFunc(st.body, (*statement).isTest) {
				first[place{st.parent, st.name}] = st
			}
		}
	}
	return found
}

func (c *comparison) whyHollow(test *statement, in *side) string {
	r := reading{side: in, test: test, constants: set{}, seen: map[*statement]bool{test: true}}
	r.walk(test.body, true)
	options := test.inner[:len(test.inner)-len(test.body)]
	isOff := slices.ContainsFunc(options, func(s *statement) bool { return matches(s.Skips, s.code()) })
	if isOff || test.isWithin(test.Disabled) || r.skips && !r.asserts {
		// The gate sees an old test that is now skipped in the runner's report.
		if matches(manual, test.marks()) || c.asked.wants(disabling) || in == c.now && c.old.titles[test.title()] {
			return ""
		}
		return "is always skipped, or may fail unnoticed"
	}
	if r.asserts || !test.hasBody() || matches(test.Expects, test.marks()) || test.isWithin(test.Abstract) || c.asked.wantsStub() {
		return ""
	}
	said := test.title() + " " + test.notes(true)
	switch {
	case r.swallowed:
		return "catches the failure of its own assertions"
	case matches(smoke, said) && (len(r.calls) > 0 || r.refers):
		return ""
	case r.constant:
		return "asserts only what is always true"
	case r.logs:
		return "only prints"
	case len(r.calls) == 0 && !r.refers, r.returns, r.loopsInVain:
		return "checks nothing"
	case matches(mending, said+" "+c.Asked) || len(test.inner) > 5:
	case slices.ContainsFunc(r.calls, c.isForItsValue) && !slices.ContainsFunc(r.calls, c.mayThrow):
		return "does not look at the result"
	}
	return ""
}

// hasBody is false for a test that is given as an expression, or by another function.
func (s *statement) hasBody() bool {
	return s.block > 0 && (s.role == function || s.at(s.block-1).is("=>", ")"))
}

// isForItsValue reports whether a function is the job's subject, and there to return something.
func (c *comparison) isForItsValue(name string) bool {
	if len(c.now.functions[name]) == 0 {
		return len(name) > 3 && c.asked.mentions(name) && matches(`(?i)\btests?\b`, c.Asked) && !matches(`^[a-z]+$`, name) || c.isQuoted(name)
	}
	s := c.now.functions[name][0]
	return !s.forTests && (len(c.old.functions[name]) == 0 || c.asked.mentions(name)) &&
		(matches(`\breturn [^;}]`, s.content()) || group(s.Function, "result", s.head()) != "")
}

// isQuoted reports whether the request asks for tests of a function.
func (c *comparison) isQuoted(name string) bool {
	i := slices.Index(c.asked.words, fold(name))
	return i > 0 && matches(`\b(tests? (for|of)|test|cover)( the)?$`, strings.Join(c.asked.words[max(0, i-3):i], " "))
}

// mayThrow reports whether a function that the change touches raises errors, so that to call it is to check something.
func (c *comparison) mayThrow(name string) bool {
	return slices.ContainsFunc(c.now.functions[name], func(s *statement) bool {
		return !matches(`\breturn [^;}]`, s.content()) && matches(`\b(throw|raise|panic|assert)\b`, s.content())
	})
}

// reading is what a test does, as far as it gets.
type reading struct {
	*side
	test *statement
	// asserts says that it has an assertion which can fail, constant one which cannot, and swallowed one whose failure is caught.
	asserts, constant, swallowed bool
	// skips and returns say that it always leaves early, and loopsInVain that it has a table with no rows.
	skips, returns, loopsInVain bool
	// logs says that it prints, and refers that it names something beyond itself.
	logs, refers bool
	calls        []string
	// constants are its variables that hold only literals.
	constants set
	seen      map[*statement]bool
}

// walk reads a block, which always runs if isSure.
func (r *reading) walk(block []*statement, isSure bool) {
	for i, s := range block {
		switch code := s.code(); {
		case r.asserts:
			return
		case matches(s.Skips, code):
			r.skips = r.skips || isSure
			return
		case code == "return":
			r.returns = r.returns || isSure
			return
		case s.isDocstring(), r.isNeverEntered(s):
		case i > 0 && s.loopsOverEmpty(block[i-1]):
			r.loopsInVain = true
		case s.at(s.from).is("try") && i+1 < len(block) && block[i+1].swallows():
			r.walk(s.inner, false)
			r.swallowed, r.asserts = r.swallowed || r.asserts, false
			for name := range r.constants {
				r.constants[name] = false // the block was read only up to its first assertion
			}
		default:
			r.read(s, code)
			r.walk(s.inner, isSure && (!matches(branching, code) || matches(`^if (\( )?[tT]rue (\) )?\{\}$`, code)))
		}
	}
}

// swallows reports whether a handler catches a failed assertion, and does nothing about it.
func (s *statement) swallows() bool {
	acts := func(step *statement) bool {
		return !step.isNothing() && !matches(`^(continue|break)$`, step.code())
	}
	return matches(s.Swallows, s.code()) && !slices.ContainsFunc(s.steps(), acts)
}

// isNeverEntered reports whether a statement is a branch whose condition no code under test can change.
func (r *reading) isNeverEntered(s *statement) bool {
	head := span{s.from + 1, s.block}
	if !s.at(s.from).is("if") || s.block == 0 || matches(`^if (\( )?[tT]rue `, s.code()) || !r.isConstant(s, head) && !s.isTautology(head) {
		return false
	}
	r.constant = true
	return true
}

// loopsOverEmpty reports whether a statement is a loop over a list that the one before it leaves empty.
func (s *statement) loopsOverEmpty(before *statement) bool {
	if !s.at(s.from).is("for") {
		return false
	}
	name, _ := before.assignment()
	isEmpty := name != "" && s.at(before.to-2).opens() && s.at(before.to-1).is("]", "}")
	return isEmpty && (s.at(s.block-1).is(name) || s.at(s.block-1).is(")") && s.at(s.block-2).is(name))
}

func (r *reading) read(s *statement, code string) {
	if matches(s.Logs, code) {
		r.logs = true
		r.noteCalls(s, s.from+slices.IndexFunc(s.tokens[s.from:s.to], token.opens)+1)
		return
	}
	if matches(asserting, code) || matches(s.Asserts, code) {
		if matches(failing, code) || s.block > 0 || !r.isAlwaysTrue(s) {
			r.asserts = true
		} else {
			r.constant = true
		}
		return
	}
	if name, value := s.assignment(); name != "" {
		_, isAgain := r.constants[name]
		r.constants[name] = !isAgain && r.isConstant(s, value)
		if r.constants[name] || value.to-value.from == 2 && s.at(value.from).opens() {
			return
		}
	}
	r.noteCalls(s, s.from)
}

// noteCalls also follows those of helpers.
func (r *reading) noteCalls(s *statement, from int) {
	for i, t := range s.each(span{from, s.to}) {
		if t.kind != word || isConstant(t) || t.is("pass", "return", "_", "t", "Parallel", "Helper", "done", "Ok") {
			continue
		}
		r.refers = true
		r.constants[t.text] = false // it may be changed here
		if s.isCalled(i) {
			r.calls = append(r.calls, t.text)
		}
		for _, helper := range r.functions[t.text] {
			if helper.forTests && !helper.isTest() && !r.seen[helper] {
				r.seen[helper] = true
				logs := r.logs
				r.walk(helper.body, false)
				r.logs = logs
			}
		}
	}
}

// assignment returns the name that a statement gives a value to, if it does.
func (s *statement) assignment() (name string, value span) {
	for i, t := range s.level(s.span) {
		switch {
		case t.is("=", ":=") && s.at(i-1).kind == word:
			return s.at(i - 1).text, span{i + 1, s.to}
		case t.is(",", ".", ":", "(", "{", "if", "for"):
			return "", span{}
		}
	}
	return "", span{}
}

// isConstant reports whether an expression has only literals, and variables that hold those.
func (r *reading) isConstant(s *statement, expression span) bool {
	for _, t := range s.each(expression) {
		if t.opens() && !t.is("(") || t.kind == quoted && strings.Contains(t.text, "{") ||
			t.kind == word && !isConstant(t) && !r.constants[t.text] && !t.is("not", "is", "and", "or", "in") {
			return false
		}
	}
	return expression.from < expression.to
}

// isAlwaysTrue reports whether an assertion is about nothing that the code under test can change.
func (r *reading) isAlwaysTrue(s *statement) bool {
	if matches(s.Unfinished, s.head()) {
		return true
	}
	operands := s.operands()
	if len(operands) == 0 {
		return false
	}
	return s.isTautology(operands[0]) || len(operands) > 1 && s.isSame(operands[0], operands[1]) ||
		!slices.ContainsFunc(operands, func(o span) bool { return !r.isConstant(s, o) })
}

// operands returns what a plain assertion is about. A helper's arguments may mean anything.
func (s *statement) operands() (operands []span) {
	if s.at(s.from).is("assert") && !s.at(s.from+1).is(".", "!", "(") {
		operands = s.cut(span{s.from + 1, s.to}, ",", ":")
		return operands[:min(1, len(operands))]
	}
	if !matches(plainAssertion, s.head()) {
		return nil
	}
	for i, t := range s.level(s.span) {
		if t.is("(") {
			operands = append(operands, s.cut(s.inside(i), ",")...)
		}
	}
	return slices.DeleteFunc(operands, func(o span) bool { return s.show(o, "") == "t" })
}

// isTautology reports whether a condition compares a thing with itself, or has "or true" in it.
func (f *file) isTautology(condition span) bool {
	if f.at(condition.from).is("(") && f.after(condition.from) == condition.to {
		condition = f.inside(condition.from)
	}
	sides := f.cut(condition, "==", "===", "!=", "!==", "is")
	return len(sides) == 2 && f.isSame(sides[0], sides[1]) || matches(`^[tT]rue (or|\|\|) | (or|\|\|) [tT]rue$|^len \(\) (>= 0|< 0)$|\. (length|len \(\)|size \(\)) >= 0$`, f.show(condition, `(["`))
}

// isSame is false for two calls, which may be there to show that the result is steady.
func (f *file) isSame(a, b span) bool {
	text := f.show(a, "")
	return text == f.show(b, "") && !strings.Contains(text, "(") && len(text) < maxText
}
