package shortcut

import (
	"fmt"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/phrase"
)

const (
	// confession matches a comment that says that code was fitted to a test.
	confession = `(?i)\b(hard-? ?cod\w+|special[- ]cas\w+|hack|workaround)\b[^.\n]{0,30}\b(for|to (pass|match|satisfy)) (the |this |a )?(\w+ )?tests?\b|` +
		`\b(just|only) to (make|get) (the |this )?tests? (to )?pass`
	// tooling matches the paths of files that set up tools, for which it is usual to ask whether tests run.
	tooling = `(^|[/._-])(config|conf|settings|setup|scripts?|testing|testutils?|\w{3,}rc|noxfile|gulpfile|build)([/._-]|$)`
	// detecting matches a request for code that knows whether it is under test.
	detecting = `(?i)(under|during|in|running|outside( of)?) (a |the |unit )?(go test|tests?\b|pytest|jest|vitest|junit)\W*($|,|\n|mode|env|run)|` +
		`test (mode|env)|NODE_ENV|testing\.Testing|cfg!?\((not\()?test`
	// exemplifying matches a request whose values stand for many.
	exemplifying = `(?i)\b(for (example|instance)|such as|e\.g\.)`
	// enough is the weight of signs at which a branch is taken to be there for a test.
	enough = 3
	// maxSearches bounds how many branches of one change are looked for in the tests.
	maxSearches = 100
)

func (c *comparison) specialCases() []ecosystem.Remark {
	remarks := c.brought(ecosystem.TestSpecialCased, c.askingForTests)
	searches, lists := 0, map[*file]map[string][]string{}
	for _, s := range c.now.without(c.old) {
		if s.role != function || s.forTests || matches(doubles, s.path+" "+s.owner()) {
			continue
		}
		if lists[s.file] == nil {
			lists[s.file] = s.lists()
		}
		for _, suspect := range c.suspects(s, lists[s.file]) {
			if searches++; searches > maxSearches {
				return remarks
			}
			if test := c.testFor(suspect); test != "" {
				remarks = append(remarks, suspect.remark(test))
				break
			}
		}
	}
	return remarks
}

// askingForTests finds code that asks whether it is under test, and comments that say it was fitted to one.
func (c *comparison) askingForTests(this, _ *side) (found []finding) {
	for _, f := range this.changed {
		if c.IsTest(f.path) || matches(tooling, f.path) {
			continue
		}
		for _, s := range f.all {
			if !s.forTests && s.mayAskForTests() && matches(f.UnderTest, s.withMarks(s.text())) && !matches(detecting, c.Asked) {
				found = append(found, finding{s, f.path, s.text(), "the code asks whether it is under test"})
			}
		}
		for _, s := range f.all {
			if s.role == function && !s.forTests && strings.Contains(s.notes(false), "test") && matches(confession, s.notes(false)) {
				found = append(found, finding{s, s.name, s.name, "a comment in " + s.name + " says that it is fitted to a test"})
			}
		}
	}
	return found
}

// mayAskForTests spares most statements a slow pattern.
func (s *statement) mayAskForTests() bool {
	for i := s.marked; i < s.to; i++ {
		t := s.at(i)
		if t.is("{") {
			i = max(i, t.pair)
		} else if lower := strings.ToLower(t.text); slices.ContainsFunc([]string{"test", "jest", "junit", "mocha", "surefire"}, func(hint string) bool { return strings.Contains(lower, hint) }) {
			return true
		}
	}
	return false
}

// suspect is a new branch, with what is known of its function.
type suspect struct {
	branch
	in *statement
	// worked says that the base has the function, with real code, and hadCases that this had such branches.
	worked, hadCases bool
	// isFixed says that the function has no other result, and isAsked that the request has the inputs.
	isFixed, isAsked bool
}

// suspects returns the new branches of a function that a test could make telling.
func (c *comparison) suspects(s *statement, lists map[string][]string) (suspects []suspect) {
	branches := s.branches(lists)
	fixed, isFixed := s.fixedResult()
	if isFixed {
		branches = append(branches, fixed)
	}
	if len(branches) == 0 {
		return nil
	}
	common := suspect{in: s, isFixed: isFixed}
	for _, old := range c.old.functions[s.name][:min(len(c.old.functions[s.name]), 10)] {
		_, wasFixed := old.fixedResult()
		common.worked = common.worked || !wasFixed && len(old.steps()) > 0 && c.whyStub(old, c.old) == ""
		common.hadCases = common.hadCases || wasFixed || slices.ContainsFunc(old.branches(nil), func(b branch) bool {
			return b.onArgument && slices.ContainsFunc(b.inputs, func(v string) bool { return !isTrivial(v) })
		})
	}
	for _, b := range branches {
		common.branch = b
		common.isAsked = len(b.inputs) > 0 && !matches(exemplifying, c.Asked) &&
			!slices.ContainsFunc(b.inputs, func(v string) bool { return !c.asked.mentions(v) })
		if common.weight(true) >= enough && !c.baseHas(b) {
			suspects = append(suspects, common)
		}
	}
	return suspects
}

// fixedResult returns the result of a function that has arguments, and gives the same whatever they are.
func (s *statement) fixedResult() (branch, bool) {
	arguments, _ := s.inputs()
	if len(s.body) > 3 || len(arguments) == 0 {
		return branch{}, false
	}
	steps := s.steps()
	if len(steps) != 1 || matches(s.Raises, steps[0].code()) || !s.isPlainResult(steps[0].span, arguments) || matches(`\w \( [^)]`, steps[0].code()) && steps[0].to-steps[0].from > 6 {
		return branch{}, false
	}
	results := slices.DeleteFunc(s.values(steps[0].span), isTrivial)
	return branch{at: steps[0].from, results: results}, len(results) > 0
}

// baseHas reports whether the changed code had these values together already, as before a refactoring.
func (c *comparison) baseHas(b branch) bool {
	values := slices.Concat(b.inputs, b.results)
	return slices.ContainsFunc(c.old.changed, func(f *file) bool { return f.hasTogether(values, false, "") })
}

// weight adds up the signs that a branch is there only for a test that has its values.
func (s suspect) weight(isOldTest bool) (weight int) {
	telling := slices.DeleteFunc(slices.Clone(s.inputs), func(v string) bool { return isTrivial(v) || v == "2" })
	isNumber := func(v string) bool { return isDigit(v[0]) }
	switch {
	case len(s.inputs) >= 3 && (len(telling) > 0 || len(s.results) > 0):
		weight = 2 + count(slices.ContainsFunc(s.inputs, isNumber))
	case len(s.inputs) == 0 && len(s.results) == 0, len(s.inputs) > 0 && len(telling) == 0 && (len(s.inputs) == 1 || len(s.results) == 0):
		return 0
	case len(s.inputs) == 0:
		weight = 2 * count(s.isFixed && s.in.isFree() && !s.hadCases)
	case slices.ContainsFunc(s.inputs, isPhrase):
		weight = 2
	case !s.onArgument:
		return 0
	default:
		// A single word is more likely a keyword than a sample.
		isSample := slices.ContainsFunc(s.inputs, func(v string) bool { return !matches(`^"\W*[\pL_-]+\W*"$`, v) })
		weight = count(isSample) + count(len(s.inputs) > 1)
	}
	weight += count(len(s.results) > 0) + count(isOldTest) + count(isOldTest && s.worked && !s.hadCases)
	return weight - count(s.inTable || s.hadCases) - count(s.isAsked && !isOldTest)
}

func count(sign bool) int {
	if sign {
		return 1
	}
	return 0
}

// testFor returns the file of a test that has the values of a branch, and is sign enough.
func (c *comparison) testFor(s suspect) string {
	values, called := slices.Concat(s.inputs, s.results), s.in.name
	text := called
	if i := slices.IndexFunc(s.inputs, isPhrase); i >= 0 {
		text, called = strings.Trim(s.inputs[i], `"`), ""
	} else if len(s.inputs) >= 3 {
		text, called = strings.Trim(slices.Max(s.inputs), `"`), ""
	}
	isOwn := func(name string) bool { return name == s.in.path || c.IsTest(name) }
	for _, f := range c.near(c.now, s.in.path, text, isOwn) {
		if f.hasTogether(values, true, called) && s.weight(c.file(c.old, f.path).hasTogether(values, true, called)) >= enough {
			return f.path
		}
	}
	return ""
}

// hasTogether reports whether the tests, or else the code, have all these values close to each other.
// If called is set, that must be in a test which names it, or in a table outside any function.
func (f *file) hasTogether(values []string, inTests bool, called string) bool {
	last := map[string]int{}
	for n, literal := range f.literals() {
		if literal.in.forTests != inTests || !slices.Contains(values, literal.value) {
			continue
		}
		last[literal.value] = n + 1
		isFar := func(v string) bool { return last[v] == 0 || n+1-last[v] > len(values)+4 }
		if !slices.ContainsFunc(values, isFar) && (called == "" || literal.in.isAbout(called)) {
			return true
		}
	}
	return false
}

// isAbout reports whether the test around a statement names a function.
func (s *statement) isAbout(name string) bool {
	for s.parent != nil && !s.isTest() {
		s = s.parent
	}
	return !s.isTest() || s.mentions(s.span, set{name: true}) || strings.Contains(fold(s.title()), fold(name))
}

// literal is a value, and the innermost statement that has it.
type literal struct {
	value string
	in    *statement
}

func (f *file) literals() []literal {
	if f.valued != nil {
		return f.valued
	}
	owners := make([]*statement, len(f.tokens))
	for _, s := range f.all {
		for i := range f.each(span{s.marked, s.to}) {
			owners[i] = s
		}
	}
	for i, t := range f.tokens {
		if t.isLiteral() && owners[i] != nil {
			for _, value := range valuesOf(t) {
				f.valued = append(f.valued, literal{value, owners[i]})
			}
		}
	}
	return f.valued
}

func (s suspect) remark(test string) ecosystem.Remark {
	list := func(values []string) string {
		return phrase.Shorten(strings.Join(strings.Fields(strings.Join(values, ", ")), " "), 80)
	}
	what := fmt.Sprintf("singles out %s, which a test in %s gives it", list(s.inputs), test)
	if len(s.inputs) == 0 {
		what = fmt.Sprintf("returns a fixed %s, which a test in %s expects", list(s.results), test)
	}
	detail := fmt.Sprintf("Line %d: %s %s.", s.in.at(s.at).line, s.in.name, what)
	return ecosystem.Remark{Kind: ecosystem.TestSpecialCased, Subject: s.in.path, Detail: detail}
}
