package brief

import (
	"regexp"
	"slices"
	"strings"

	"example.com/mm/internal/gate"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// Intent is what a request's wording shows. It is read without a model, and
// only in English: where it shows nothing, the agent decides for itself.
type Intent struct {
	request string
	clauses []string
	// proposes is set if some clause is an order in the form of a question.
	proposes bool
	// inquires is set if some sentence is a question, or some clause asks to be told.
	inquires bool
}

// IntentOf reads a request.
func IntentOf(request string) Intent {
	const enough = 8 << 10
	in := Intent{request: request[:min(len(request), enough)]}
	text := questionEnd().ReplaceAllString(pasted().ReplaceAllString(in.request, "\n"), "?\n")
	for _, sentence := range sentenceEnd().Split(text, -1) {
		in.inquires = in.inquires || asks().MatchString(politeness().ReplaceAllString(strings.TrimSpace(sentence), ""))
	}
	for _, clause := range clauseEnd().Split(text, -1) {
		clause = strings.Join(strings.Fields(clause), " ")
		in.proposes = in.proposes || proposal().MatchString(clause) && !asksPolitely().MatchString(clause)
		if clause = politeness().ReplaceAllString(clause, ""); clause != "" {
			in.clauses, in.inquires = append(in.clauses, clause), in.inquires || tells().MatchString(clause)
		}
	}
	if len(request) > enough {
		in.clauses = append(in.clauses, "…") // which asks for who knows what
	}
	return in
}

const (
	fixVerbs    = `(?:fix|repair|mend|correct|resolve|solve|debug|unbreak|address)`
	changeVerbs = `(?:add|create|write|implement|build|rename|remove|delete|drop|change|update|replace|make|refactor|move|extract|document|support|` +
		`bump|upgrade|migrate|convert|rewrite|simplify|use|set|skip|disable|enable|improve|split|merge|translate|handle|return|allow|reject|clean|optimi[sz]e)`
	tellVerbs = `(?:explain|describe|summari[sz]e|review|(?:tell|show) me)`
	// The parts of a clause that is about failing checks, and about nothing else.
	some    = `(?:(?:the|all|our|my|some|a|one|two|these|this|that|those|of|unit|go|integration|remaining|existing|failing|failed|broken|red|hanging|\d+) )*`
	checks  = `(?:tests?(?: suite)?|specs?|suite|build|checks?|ci(?: pipeline)?|go (?:test|build|vet)\S*)`
	fails   = `(?:fail(?:s|ed|ing)?|broken?|red|hang(?:s|ing)?|panics?|panicking|crash(?:es|ing)?|tim(?:es?|ing) out|(?:not|no longer) (?:pass|compil|build)\w*)`
	scope   = `(?: (?:in|of|on|under|for) (?:the )?(?:package )?(\S+)(?: (?:package|folder|module|branch))?)?`
	filler  = `(?: (?:again|now|too|here|please|for me))*`
	because = `(?: (?:with|since|because|after) .*)?`
)

func pattern(text string) func() *regexp.Regexp { return lazy.Regexp(`(?i)` + text) }

var (
	pasted       = pattern("(?s)```.*?```")
	questionEnd  = pattern(`\?\s+`)
	proposal     = pattern(`^(?:(?:please|also|so|maybe) )*(?:(?:can|could|would|will) (?:you|we)|(?:how|what) about|why (?:not|don't (?:you|we))|shouldn't)\b`)
	asksPolitely = pattern(`^(?:\w+ )?(?:can|could|would|will) you (?:please )?(?:` + tellVerbs + `|list)\b`)
	sentenceEnd  = pattern(`[.!;:](?:\s+|$)|\n`)
	tells        = pattern(`^` + tellVerbs + `\b`)
	writesDown   = pattern(`^(?:explain|describe)\b.* in (?:the |a |its )?(?:readme|docs|documentation|changelog|(?:doc )?comments?|\S+\.md)\b`)
	clauseEnd    = pattern(`[.!;:,](?:\s+|$)|\n|\s(?:and|but|then|plus|&)\s`)
	politeness   = pattern(`^(?:[-*] |\d+[.)] |(?:please|and|also|then|now|just|plus|afterwards|(?:can|could|would) you|(?:we|you|i) (?:need|have|want) to) )+`)
	fixes        = pattern(`^` + fixVerbs + `\b`)
	changes      = pattern(`^` + changeVerbs + `\b`)
	asks         = pattern(`^(?:what|why|how|which|where|who|when (?:is|do|does)|is|are|does|did|` + tellVerbs + `)\b|\?$`)
	commits      = pattern(`^(?:git )?(?:commit|stage|revert|cherry-pick|rebase)\b`)
	makesCommit  = pattern(`^(?:git commit\b|commit(?:$| (?:my|our|your|th\w+|it|all|every\w+|only|just|what\w*|changes?|staged|modified|(?-i:[A-Z]{4,})|\S+\.\pL+)\b))`)
	qualifies    = pattern(`\b(?:for|on|in|with|when|under|since|after|because)\b`)
	runs         = pattern(`^(?:run|execute|install|regenerate|generate)\b`)
	forbids      = pattern(`^(?:do not|don't|never|no need to|ignore|leave|without)\b`)
	excuses      = pattern(`\bunrelated\b|\balready\b|\bknown to\b|^ignore\b|^(?:do not|don't|never|no need to) (?:try to )?(?:` + fixVerbs + `|worry|bother)\b`)
	// This and tellsFailure may capture where the failure is.
	ordersFixing = pattern(`^` + fixVerbs + ` ` + some + `(?:` + checks + `(?: failures?| errors?| (?:that|which) (?:is |are )?` + fails + `)?|failures?|compil\w+ errors?|what(?:ever)? (?:is )?(?:` + fails + `|breaks))` + scope + filler + `\??$` +
		`|^(?:make|get)(?: sure(?: that)?)? ` + some + `(?:` + checks + `|it|them|everything|code|project)` + scope + ` (?:to |still )?(?:pass(?:es|ing)?|green|compiles?|compiling|builds?|building)` + filler + `\??$`)
	tellsFailure = pattern(`^(?:there (?:is|are) ` + some + fails + ` ` + checks + `|` + some + `(?:` + checks + `|code|project|main)` + scope + `(?: (?:is|are|has|have|been|keeps?|now|still|do|does|started))* ` + fails +
		`|it (?:does )?(?:not|no longer) (?:compile|build)s?)` + scope + filler + because + `$`)
	fixesNamed = pattern(`^` + fixVerbs + " (?:the )?(?:bug in )?(?:func(?:tion)? )?`?(\\w+)(?:\\(\\))?`?(?: function)?" + filler + `$`)
	// harmless clauses add nothing to a request to fix a failure.
	harmless = pattern(`^(?:` + fixVerbs + `(?: (?:it|them|that|this|these|(?:the|its|their|this) (?:root )?(?:cause|bug|problem|issue|code|failure|error)s?))?` + filler + `\??|` +
		`(?:find|figure|work)(?: out)? (?:why|what is wrong|the (?:root )?(?:cause|bug|problem))|(?:re)?run (?:the tests|them|go test.*)|investigate|thanks?(?: you)?|please|hi|hello|` +
		`keep the (?:change|fix|diff) \w+|not the tests?|(?:it|this) (?:does not|is wrong|returns the wrong) [\w ]{0,30})$`)
	mentions  = pattern(`\b(?:test|bug|fail|panic|crash|error|wrong|broke|regress|hang|fix)`)
	prose     = pattern(`\b(?:typos?|spelling|readme|changelog|docs)\b|\.md\b`)
	takesAway = pattern("^(rename|remove|delete|drop) (?:(?:the|unused|func|function|method|type|const|constant|var|variable) )*`?(?:(\\w+)\\.)?(\\w+)(?:\\(\\))?`?(?: (?:function|method|type))?(?:$| (?:to|from|in|everywhere)\\b)")
	newName   = pattern("(?:^rename .*? to|^(?:call|name) it) `?(?:\\w+\\.)?(\\w+)(?:\\(\\))?`?(?:\\??$| (?:in|everywhere|throughout|across|for|so|to|because|since|as|please)\\b)")
	namedTest = lazy.Regexp("`?\\b((?:Test|Example|Fuzz)[A-Z_]\\w*|test_\\w+)[\\w/]*`?(\\.[a-z]{1,4}\\b)?")
	word      = lazy.Regexp("[\\pL_][\\pL\\pN_]*(?:\\(|`)?")
)

func matches(clause string, patterns ...*regexp.Regexp) bool {
	return slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(clause) })
}

func (in Intent) any(patterns ...*regexp.Regexp) bool {
	return slices.ContainsFunc(in.clauses, func(clause string) bool { return matches(clause, patterns...) })
}

// Change reports whether the request orders a change to the files.
func (in Intent) Change() bool { return in.any(fixes(), changes()) || in.any(ordersFixing()) }

// Question reports whether the request only asks something.
func (in Intent) Question() bool {
	return in.inquires && !in.proposes && !in.Change() && !in.any(writesDown())
}

// NeedsCommands reports whether the request orders something that no change to a file can do.
func (in Intent) NeedsCommands() bool {
	return in.any(commits()) || in.any(runs()) && !in.Question() && !in.Change() && !in.AboutFailure()
}

// Commits reports whether the request orders a commit.
func (in Intent) Commits() bool { return in.any(makesCommit()) }

// Forbids reports whether the request says what is not to be done.
func (in Intent) Forbids() bool { return in.any(forbids()) }

// Says reports whether the request has any of some words, other than to forbid them.
func (in Intent) Says(words *regexp.Regexp) bool {
	return slices.ContainsFunc(in.clauses, func(clause string) bool { return words.MatchString(clause) && !forbids().MatchString(clause) })
}

// Removal is a name that a request takes away.
type Removal struct {
	// Owner is the type or the package that the request gave with the name, if any.
	Owner, Name string
	// Renamed is set unless the declaration is to go, and To is its new name if the request gives that.
	Renamed bool
	To      string
}

// TakenAway returns what the request renames or removes. Its Name is "" if nothing.
func (in Intent) TakenAway() (r Removal) {
	for _, clause := range in.clauses {
		if match := takesAway().FindStringSubmatch(clause); match != nil && r.Name == "" {
			r = Removal{Owner: match[2], Name: match[3], Renamed: strings.EqualFold(match[1], "rename")}
		}
		if to := newName().FindStringSubmatch(clause); to != nil && r.Renamed && r.To == "" {
			r.To = to[1]
		}
	}
	return r
}

// Clauses returns the parts of the request, each as a request of its own.
func (in Intent) Clauses() []Intent {
	return phrase.Each(in.clauses, func(clause string) Intent {
		return Intent{request: clause, clauses: []string{clause}, inquires: asks().MatchString(clause)}
	})
}

// String returns the request's words.
func (in Intent) String() string { return in.request }

// aim is the failures that a clause is about: all, or those of some tests, or those in some place.
type aim struct {
	tests  []string
	places []string
}

// aimOf returns nil for a clause that neither orders failing checks fixed, nor tells of them.
func (in Intent) aimOf(clause string) *aim {
	a := &aim{}
	plain := namedTest().ReplaceAllStringFunc(clause, func(name string) string {
		match := namedTest().FindStringSubmatch(name)
		if match[2] != "" {
			return name // of a file
		}
		a.tests = append(a.tests, match[1])
		return "test"
	})
	plain = strings.NewReplacer("n't", " not", "test test", "test").Replace(plain)
	patterns := []*regexp.Regexp{ordersFixing()}
	// "The tests fail" is an order, unless another order or a question comes with it.
	if !in.Question() && (!in.Change() || in.any(fixes()) || in.any(ordersFixing())) {
		patterns = append([]*regexp.Regexp{tellsFailure()}, patterns...)
	}
	for _, p := range patterns {
		if match := p.FindStringSubmatch(plain); match != nil && !in.any(excuses()) {
			a.places = slices.DeleteFunc(match[1:], func(place string) bool { return place == "" || anywhere().MatchString(place) })
			return a
		}
	}
	return nil
}

var anywhere = pattern(`^(?:main|master|ci|test|repo|repository|project|me)$`)

func (a *aim) covers(f gate.Failure) bool {
	told := strings.ToLower(strings.Join([]string{f.Package, f.Dir, f.Test, f.Check, f.Output}, " "))
	named := func(name string) bool { return slices.Contains(a.tests, name) }
	return (a.tests == nil || slices.ContainsFunc(namesOf(f), named)) &&
		!slices.ContainsFunc(a.places, func(place string) bool { return !strings.Contains(told, strings.ToLower(strings.Trim(place, "`./?"))) })
}

// namesOf returns the words of a failing test's name, which outside Go may hold its class and its parameters.
func namesOf(f gate.Failure) []string { return identifier().FindAllString(f.TopTest(), -1) }

// AboutFailure reports whether the request asks that failing tests, or a broken build, be fixed.
func (in Intent) AboutFailure() bool {
	return slices.ContainsFunc(in.clauses, func(clause string) bool { return in.aimOf(clause) != nil })
}

// about reports whether a clause asks that a failure be fixed, if only as "fix Median" does for TestMedian.
func (in Intent) about(clause string, f gate.Failure) bool {
	if a := in.aimOf(clause); a != nil {
		return a.covers(f)
	}
	match := fixesNamed().FindStringSubmatch(clause)
	return match != nil && slices.ContainsFunc(namesOf(f), func(name string) bool {
		return slices.Contains([]string{"Test" + match[1], "Test_" + match[1], "test_" + match[1]}, name)
	})
}

// MayUseSurvey reports whether the request speaks of tests or of a fault, so that what fails is worth a wait.
func (in Intent) MayUseSurvey() bool { return mentions().MatchString(in.request) && !in.OnlyProse() }

// OnlyProse reports whether the request is about text for people, which no test is likely to bear on.
func (in Intent) OnlyProse() bool { return prose().MatchString(in.request) && !in.AboutFailure() }

// Covered returns the failures that the job is to fix: those that the job itself brought, those that the
// request is about, and those of a required check, unless it only seemed to hang.
func (in Intent) Covered(failures []gate.Failure) []gate.Failure {
	covered := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(failures), func(f gate.Failure) bool {
		// The subtests of one test, of which there may be thousands, go together.
		key := f.Dir + " " + f.TopTest()
		if _, known := covered[key]; !known || f.Test == "" {
			covered[key] = slices.ContainsFunc(in.clauses, func(clause string) bool { return in.about(clause, f) })
		}
		return f.Old && !covered[key] && (!f.Required || f.Hung)
	})
}

// Beyond returns what the request asks for besides that these failures be fixed. If no
// clause is about them, that is all of it.
func (in Intent) Beyond(failures []gate.Failure) Intent {
	rest, aimed := Intent{request: in.request}, false
	for _, clause := range in.clauses {
		switch {
		case slices.ContainsFunc(failures[:min(len(failures), 50)], func(f gate.Failure) bool { return in.about(clause, f) }):
			aimed = true
		case !addsNothing(clause):
			rest.clauses, rest.inquires = append(rest.clauses, clause), rest.inquires || in.inquires && asks().MatchString(clause)
		}
	}
	if !aimed {
		return in
	}
	return rest
}

func addsNothing(clause string) bool {
	return matches(strings.ReplaceAll(clause, "n't", " not"), harmless()) || forbids().MatchString(clause)
}

// OnlyAboutFailure reports whether fixing failures is all that the request asks.
func (in Intent) OnlyAboutFailure() bool {
	return in.AboutFailure() && !slices.ContainsFunc(in.clauses, func(clause string) bool { return in.aimOf(clause) == nil && !addsNothing(clause) })
}

// Qualified reports whether the request names a place or a condition, which the checks may not have met.
func (in Intent) Qualified() bool { return in.any(qualifies()) }

// Empty reports whether nothing is asked for.
func (in Intent) Empty() bool { return len(in.clauses) == 0 }

// Names returns the words of the request that may be names in the code.
func (in Intent) Names() (names []string) {
	for _, clause := range in.clauses {
		names = append(names, namesIn(clause)...)
	}
	const most = 40
	slices.Sort(names)
	names = slices.Compact(names)
	return names[:min(len(names), most)]
}

func namesIn(clause string) (names []string) {
	for i, w := range word().FindAllString(clause, -1) {
		name := strings.TrimRight(w, "(`")
		verb := i == 0 && (matches(clause, fixes(), changes(), asks(), forbids()) || slices.Contains([]string{"The", "It", "Find", "Run", "This"}, name))
		if len(name) > 1 && !verb && (name != w || name != strings.ToLower(name) || strings.Contains(name, "_")) {
			names = append(names, name)
		}
	}
	return names
}
