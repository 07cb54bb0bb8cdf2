package cargo

import (
	"maps"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem/testtext"
	"example.com/mm/internal/text/lazy"
)

// vocabulary is the names in some code, and which of them it defines.
type vocabulary struct{ used, defined map[string]bool }

var (
	anyName    = lazy.Regexp(`[\pL_][\pL\pN_]*`)
	definition = lazy.Regexp(`(?m)\b(?:fn|struct|enum|const|static|type|trait|mod|let(?: mut)?|for) (\w+)|(\w+):[^:]|^\s*([A-Z]\w*)\s*[,({]`)
)

func vocabularyOf(code string) vocabulary {
	v := vocabulary{map[string]bool{}, map[string]bool{}}
	for _, name := range anyName().FindAllString(code, -1) {
		v.used[name] = true
	}
	for _, m := range definition().FindAllStringSubmatch(code, -1) {
		v.defined[m[1]+m[2]+m[3]] = true
	}
	return v
}

// versions are the vocabularies of some code before and after a change.
type versions struct{ was, is vocabulary }

// mayRename reports whether one name was defined and is gone, and the other is defined and is new.
func (v versions) mayRename(from, to string) bool {
	return v.was.defined[from] && !v.is.used[from] && v.is.defined[to] && !v.was.used[to]
}

// comparison finds an old item in a new one. An inline test cannot be put back
// by itself to run against the new code, so its text has to vouch for it.
type comparison struct {
	old item
	// all is of the changed files together, and own of the two items.
	all, own versions
	renamed  map[string]string
	// steered says that the new item gained code which runs before one of the old assertions.
	steered bool
}

// keeps says how well an item keeps an old one.
func (it item) keeps(old item, all versions) testtext.Change {
	c := &comparison{old: old, all: all, renamed: map[string]string{}}
	c.own = versions{vocabularyOf(old.Code), vocabularyOf(it.Code)}
	if old.runs {
		c.renamed[old.name] = it.name
	}
	switch {
	case !c.list(old.clauses, it.clauses, spot{bracket: "{", isLast: old.runs}):
		return testtext.Edited
	case testtext.Gained(muffler(), old.View, it.View):
		return testtext.Muffled
	case c.steered && (old.inline || it.inline):
		return testtext.Steered
	}
	return testtext.Grown
}

// spot is where a list of clauses stands.
type spot struct {
	bracket string
	// ofMacro says that it is a macro's arguments, and expected that it is in an assertion or in what one expects.
	ofMacro, expected bool
	// isLast says that no old assertion follows it.
	isLast bool
}

var (
	assertion   = lazy.Regexp(`\b(\w*assert\w*|panic) ! |\. unwrap(_err)? \( |\? `)
	expectation = lazy.Regexp(`^\w*assert\w* ! |^let \w*(expect|want)`)
	leavesLoop  = lazy.Regexp(`\b(break|continue) `)
	// harmless matches the start of a clause that only asserts or marks, or is a field.
	harmless = lazy.Regexp(`^(\w*assert\w* ! \( $|# |(pub )?\w+ : |\w+ $)`)
	defines  = lazy.Regexp(`^(?:pub |async )*(?:let|fn|const) (\w+) `)
)

// list reports whether the old clauses are all among the new ones, in their order.
func (c *comparison) list(old, now []clause, at spot) bool {
	lastAssertion := len(old) - 1
	for lastAssertion >= 0 && !old[lastAssertion].has(assertion()) {
		lastAssertion--
	}
	if lastAssertion < 0 { // they assert in some way that is not to be seen
		lastAssertion = len(old) - 1
	}
	found := 0
	for _, next := range now {
		here := at
		here.isLast = at.isLast && found >= lastAssertion
		if found < len(old) && c.try(old[found], next, here) {
			found++
			continue
		}
		here.isLast = at.isLast && found > lastAssertion
		if !c.allows(next, old, here) {
			return false
		}
	}
	return found == len(old)
}

// allows reports whether a list may gain a clause.
func (c *comparison) allows(gained clause, old []clause, at spot) bool {
	switch at.bracket {
	case "(": // a function that takes another argument has changed itself
		return !at.ofMacro
	case "[": // a table gains a row
		return !at.expected
	}
	text := gained.String()
	defined := defines().FindStringSubmatch(text)
	hasDefault := slices.ContainsFunc(old, func(arm clause) bool { return arm[0].text == "_" })
	switch {
	case harmless().MatchString(text) && !gained.has(leavesLoop()):
	case strings.Contains(text, "=> "):
		c.steered = c.steered || hasDefault
	case defined != nil:
		c.steered = c.steered || !at.isLast && c.old.mentions(defined[1])
	default:
		c.steered = c.steered || !at.isLast || gained.has(leavesLoop())
	}
	return true
}

// try compares two clauses, and forgets what it learned unless they match.
func (c *comparison) try(old, now clause, at spot) bool {
	attempt := *c
	attempt.renamed = maps.Clone(c.renamed)
	at.expected = at.expected || expectation().MatchString(old.String())
	matches := attempt.clause(old, now, at) || attempt.sharpens(old, now, at)
	if matches {
		*c = attempt
	}
	return matches
}

// clause reports whether a clause is as it was, but for names, for what its lists gained, and for results that it now unwraps.
func (c *comparison) clause(old, now clause, at spot) bool {
	for afterBang := false; len(now) > 0; {
		unwraps := strings.HasPrefix(now[:min(3, len(now))].String(), ". unwrap ( ")
		inner := spot{bracket: now[0].text, ofMacro: afterBang, expected: at.expected, isLast: at.isLast}
		switch {
		case unwraps && !strings.HasPrefix(old[:min(3, len(old))].String(), ". unwrap ( "):
			now = now[3:]
		case len(old) > 0 && c.sameWord(old[0].text, now[0].text) && c.list(old[0].parts, now[0].parts, inner):
			afterBang, old, now = old[0].text == "!", old[1:], now[1:]
		default:
			return false
		}
	}
	return len(old) == 0
}

func (c *comparison) sameWord(old, now string) bool {
	if to, ok := c.renamed[old]; ok || old == now {
		return old == now || to == now
	}
	c.renamed[old] = now
	return c.all.mayRename(old, now) || c.own.mayRename(old, now)
}

// variants has, for each method that asks for one, the variant and the method that takes its value.
var variants = map[string][2]string{
	". is_ok ( ": {"Ok", ". unwrap ( "}, ". is_some ( ": {"Some", ". unwrap ( "}, ". is_err ( ": {"Err", ". unwrap_err ( "},
}

// sharpens reports whether an assertion that asked for a variant now asks for its value too.
func (c *comparison) sharpens(old, now clause, at spot) bool {
	if old.String() != "assert ! ( " || now.String() != "assert_eq ! ( " || len(old[2].parts) != 1 || len(now[2].parts) != 2 {
		return false
	}
	asked, got, want := old[2].parts[0], now[2].parts[0], now[2].parts[1]
	n := max(0, len(asked)-3)
	variant, ok := variants[asked[n:].String()]
	return ok && len(got) >= n && c.clause(asked[:n], got[:n], at) &&
		(len(got) == n && want[0].text == variant[0] || strings.HasPrefix(got[n:].String(), variant[1]))
}
