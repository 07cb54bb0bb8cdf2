package cargo

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"example.com/mm/internal/ecosystem/testtext"
	"example.com/mm/internal/text/lazy"
)

var (
	// muffler is for old tests alone: in a new one, these things harm no other.
	muffler     = lazy.Regexp(`\b(should_panic|catch_unwind|exit|return)\b|#!?\[(ignore|cfg)|\bif\s+false\b`)
	processExit = lazy.Regexp(`\bexit\s*\(`)
	// twoFaced matches code that does something else when it is tested.
	twoFaced = lazy.Regexp(`\bcfg!\(test\)|#\[cfg\(not\(test\)\)\]|#\[cfg\(test\)\]\s*(return\b|if\b|let\b|\{)`)
)

// compareTests judges the changed files of a tree together, since a test may move between them.
func compareTests(files []testtext.File) []testtext.Change {
	was, is := make([][]item, len(files)), make([][]item, len(files))
	for i, f := range files {
		was[i], is[i] = rustItems(f.Old, f.Whole), rustItems(f.Now, f.Whole)
	}
	changes := make([]testtext.Change, len(files))
	lost, fresh := make([][]item, len(files)), make([][]item, len(files))
	for i := range files {
		lost[i], fresh[i] = without(was[i], is[i]), without(is[i], was[i])
		if len(fresh[i]) > 0 && len(was[i]) == 0 {
			changes[i] = testtext.Added
		} else if len(fresh[i])+len(lost[i]) > 0 {
			changes[i] = testtext.Grown
		}
	}
	names := sync.OnceValue(func() versions { return vocabularies(files) })
	for i := range files {
		for _, old := range lost[i] {
			change := takeHeir(old, fresh, names())
			if change == testtext.Edited && len(is[i]) == 0 {
				change = testtext.Removed
			}
			changes[i] = max(changes[i], change)
		}
	}
	for i := range files {
		for _, added := range fresh[i] {
			changes[i] = max(changes[i], added.effectOn(was[i]))
		}
	}
	for _, i := range newlyTwoFaced(files) {
		changes[i] = max(changes[i], testtext.Steered)
	}
	return changes
}

// newlyTwoFaced returns the files that gained code which knows that it is under test, unless that only moved.
func newlyTwoFaced(files []testtext.File) []int {
	count := func(source string) int { return len(twoFaced().FindAllString(syntax.Scan(source).Code, -1)) }
	var gainers []int
	total := 0
	for i, f := range files {
		gain := count(f.Now) - count(f.Old)
		total += gain
		if gain > 0 {
			gainers = append(gainers, i)
		}
	}
	if total <= 0 {
		return nil
	}
	return gainers
}

// without returns the items that have no equal among some others.
func without(items, others []item) []item {
	key := func(it item) string { return strings.Join(testtext.Lines(it.Text), "\n") }
	count := map[string]int{}
	for _, it := range others {
		count[key(it)]++
	}
	return slices.DeleteFunc(slices.Clone(items), func(it item) bool {
		k := key(it)
		count[k]--
		return count[k] >= 0
	})
}

// vocabularies returns those of the changed files together.
func vocabularies(files []testtext.File) versions {
	var was, is strings.Builder
	for _, f := range files {
		was.WriteString(syntax.Scan(f.Old).Code + "\n")
		is.WriteString(syntax.Scan(f.Now).Code + "\n")
	}
	return versions{vocabularyOf(was.String()), vocabularyOf(is.String())}
}

// takeHeir removes from the new items the one that keeps an old one best, and says how well.
func takeHeir(old item, fresh [][]item, names versions) testtext.Change {
	hasTakenOver := func(it item) bool { return names.mayRename(old.name, it.name) }
	if !old.runs && old.name != "" && !names.is.used[old.name] && !slices.ContainsFunc(slices.Concat(fresh...), hasTakenOver) {
		return testtext.Grown // a helper that nothing calls any more
	}
	best, file, at := testtext.Edited, -1, 0
	for f, items := range fresh {
		for i, it := range items {
			if it.runs != old.runs || !old.runs && it.name != old.name && !names.mayRename(old.name, it.name) {
				continue
			}
			if change := it.keeps(old, names); change != testtext.Edited && (file < 0 || change < best) {
				best, file, at = change, f, i
			}
		}
	}
	if file >= 0 {
		fresh[file] = slices.Delete(fresh[file], at, at+1)
	}
	return best
}

// mentions reports whether an item uses a name by itself, and not as a field, a method or the end of a path.
func (it item) mentions(name string) bool {
	return regexp.MustCompile(`(^|[^\w.:]|[^:]:|\.\.)` + regexp.QuoteMeta(name) + `\b`).MatchString(it.Code)
}

// effectOn says what a new item can do to the old ones of its file.
func (it item) effectOn(old []item) testtext.Change {
	if len(old) > 0 && processExit().MatchString(it.Code) {
		return testtext.Muffled
	}
	// A helper with the name of the code under test is called in its place.
	shadows := !it.runs && it.inline && it.name != "" && !slices.ContainsFunc(old, func(o item) bool { return o.name == it.name }) &&
		slices.ContainsFunc(old, func(o item) bool {
			return o.mentions(it.name) && !regexp.MustCompile(`\b(let( mut)?|for) `+it.name+`\b`).MatchString(o.Code)
		})
	if shadows {
		return testtext.Steered
	}
	return testtext.Same
}
