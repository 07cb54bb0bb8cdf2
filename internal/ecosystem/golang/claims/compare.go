package claims

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/scanner"
	"go/token"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/phrase"
)

// Comparison holds the tests of a base against those of a result.
type Comparison struct {
	base, result *Source
	dropped      map[slot]bool
	walks        map[*Test]*walker
}

// Compare prepares to compare two trees.
func Compare(base, result *Source) *Comparison {
	return &Comparison{base, result, base.product.dropped(result.product), map[*Test]*walker{}}
}

func (c *Comparison) body(t *Test) *body { return cmp.Or(c.base.bodies[t], c.result.bodies[t]) }

func (c *Comparison) walk(test *Test) *walker {
	if w := c.walks[test]; w != nil {
		return w
	}
	t := c.body(test)
	w := &walker{
		source: t.source, other: c.base.product, file: t.decl.file, path: always, calls: []*frame{{}},
		does: map[atom]bool{}, sets: map[atom]bool{}, globals: map[*decl]*variable{}, faking: map[*ast.FuncDecl]bool{},
		made: map[string]int{},
	}
	if t.source == c.base {
		w.other, w.dropped, w.isBase = c.result.product, c.dropped, true
	}
	c.walks[test] = w
	w.test(t)
	return w
}

func (w *walker) test(t *body) {
	// These run first and can change the tables, or the code under test.
	for _, d := range slices.Concat(w.file.pkg.decls["init"], w.file.pkg.decls["TestMain"]) {
		if d.fn != nil {
			w.subtest(func() { w.inline(&closure{d.fn.Type, nil, d.fn.Body, d.file, nil}, unknown, nil) })
		}
	}
	w.claims, w.recovers, w.visited, w.does = nil, false, []decl{t.decl}, map[atom]bool{}
	for d, v := range w.globals {
		if v.closure != nil || v.typ != nil {
			delete(w.globals, d)
		}
	}
	if fn := t.decl.fn; fn != nil {
		suite := &value{tester: true, fields: map[string]*value{}}
		w.inline(&closure{fn.Type, fn.Recv, fn.Body, w.file, nil}, suite, nil)
	} else {
		w.push()
		w.eval(t.decl.expr)
	}
	if t.example != nil {
		for line := range strings.Lines(t.example.Output) {
			printed := &value{pure: true, data: strings.TrimSpace(line)}
			w.fail(t.decl.fn.Pos()+token.Pos(len(w.claims)), relate("prints", printed, fromBool(t.example.Unordered)).no)
		}
	}
}

// Same reports whether two tests, with their helpers and tables, have the same
// code apart from layout and comments.
func (c *Comparison) Same(old, now *Test) bool {
	return c.digest(old) == c.digest(now)
}

func (c *Comparison) digest(test *Test) uint64 {
	t, hash := c.body(test), fnv.New64a()
	if t.example != nil {
		fmt.Fprintln(hash, t.example.Output, t.example.Unordered)
	}
	for _, d := range c.walk(test).visited {
		var node ast.Node = d.expr
		if d.fn != nil {
			node = d.fn.Body
		} else if d.expr == nil {
			continue
		}
		for _, word := range d.file.tokens(t.source.fset, node) {
			fmt.Fprintln(hash, word)
		}
	}
	return hash.Sum64()
}

// tokens returns the words and signs of a node, without those that only depend on its layout.
func (f *file) tokens(fset *token.FileSet, node ast.Node) []string {
	in := fset.File(f.FileStart)
	from := in.Offset(node.Pos())
	words := Tokens(f.text[from:max(from, in.Offset(node.End()))])
	return slices.DeleteFunc(words, func(word string) bool { return word == ";;" || word == LineEnd || word == "," })
}

// LineEnd is the token for a semicolon that only the end of a line stands for.
const LineEnd = ";\n"

// Tokens returns code without its comments and spaces: each token's kind, followed by its text if it has one.
func Tokens(text []byte) (words []string) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, 0)
	for _, tok, lit := s.Scan(); tok != token.EOF; _, tok, lit = s.Scan() {
		words = append(words, tok.String()+lit)
	}
	return words
}

// Lost says what the heirs, taken together, no longer check of a base test; nil
// if nothing. It also returns the heirs that took over any of it.
//
// passed says that the base's version passed against the result's code. Then
// the expected values are known to hold, and the heirs only have to check as
// much. Otherwise they have to check the same.
func (c *Comparison) Lost(old *Test, heirs []*Test, passed bool) (*ecosystem.Loss, []*Test) {
	m := matcher{base: c.base.product, result: c.result.product, strict: !passed}
	was := c.walk(old)
	var offers []offer
	for _, heir := range heirs {
		for _, claim := range c.walk(heir).claims {
			offers = append(offers, offer{claim: claim, heir: heir})
		}
	}
	lost, used := m.match(was.claims, offers)
	if len(lost) > 0 {
		at := c.base.fset.Position(lost[0].at)
		what := fmt.Sprintf("no longer checks what %s:%d did", at.Filename, at.Line)
		if values := lost[0].describe(); values != "" {
			what += " (" + values + ")"
		}
		if len(lost) > 1 {
			what += fmt.Sprintf(", nor %d more of its checks", len(lost)-1)
		}
		return &ecosystem.Loss{What: what, Bent: m.bent(lost[0], offers)}, nil
	}
	if len(used) == 0 || len(heirs) > 0 && heirs[0].Name == old.Name && !slices.Contains(used, heirs[0]) {
		// With no claim to go by, the heir is the first that does as much.
		if i := slices.IndexFunc(heirs, func(heir *Test) bool { return m.conduct(was, c.walk(heir)) == "" }); i >= 0 {
			return nil, append(used, heirs[i])
		}
		used = append(used, heirs[:min(1, len(heirs))]...)
	}
	together := &walker{does: map[atom]bool{}, sets: map[atom]bool{}, made: map[string]int{}}
	for _, heir := range used {
		w := c.walk(heir)
		maps.Copy(together.does, w.does)
		maps.Copy(together.sets, w.sets)
		for id, times := range w.made {
			together.made[id] += times
		}
		together.recovers, together.turns = together.recovers || w.recovers, max(together.turns, w.turns)
	}
	if what := m.conduct(was, together); what != "" || len(used) == 0 {
		return &ecosystem.Loss{What: what}, nil
	}
	return nil, used
}

// conduct compares what two tests do besides asserting, and says what was lost.
func (m matcher) conduct(old, now *walker) string {
	if now.recovers && !old.recovers && (m.strict || len(now.claims) <= len(old.claims)) {
		return "now recovers from a panic"
	}
	if old.steps > maxSteps && m.strict {
		return "is too large to compare"
	}
	if 0 < now.turns && now.turns < old.turns {
		return fmt.Sprintf("cuts a loop from %d turns to %d", old.turns, now.turns)
	}
	if id := m.lostStep(old, now); id != "" {
		return "leaves out a call of " + id + " that led up to its checks"
	}
	if !m.strict && len(old.claims) > 0 {
		return ""
	}
	does := union(slices.Collect(maps.Keys(now.does)))
	for _, a := range union(slices.Collect(maps.Keys(old.does))) {
		if !does.has(a) && (a.kind == literal || !m.superseded(a, does)) {
			return "no longer uses " + phrase.Shorten(a.text, 60)
		}
	}
	for _, a := range union(slices.Collect(maps.Keys(now.sets))) {
		if m.strict && !old.sets[a] && m.base.names[a.text] {
			return "now sets " + a.text + " in the code under test"
		}
	}
	return ""
}

// describe names the calls and values of a claim's last condition.
func (c claim) describe() string {
	if len(c.when) == 0 {
		return ""
	}
	var sides []string
	last := c.when[len(c.when)-1]
	for _, v := range []*value{last.a, last.b} {
		words := phrase.Each(slices.Concat(v.atoms.of(name), v.atoms.of(literal)), func(a atom) string { return a.text })
		if v.pure && !v.zero {
			words = []string{v.data}
		}
		if len(words) > 0 {
			sides = append(sides, phrase.Shorten(strings.Join(words, " "), 60))
		}
	}
	return strings.Join(sides, " against ")
}
