package brief

import (
	"cmp"
	"go/ast"
	"go/token"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/mm/internal/gate"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// Suspect is code that may hold the fault, or that a request is about.
type Suspect struct {
	*Decl
	// Score says how likely that is, beside the scores of others.
	Score float64
}

// What each kind of evidence adds to a score. Coverage adds about 1 at most.
const (
	byCompiler = 3.0
	byStack    = 1.2
	byRequest  = 0.6
	byCall     = 0.4
	byTestName = 0.3
	byMessage  = 0.3
	byFileName = 0.08
	// fade is what is left of a score with each step away from its cause.
	fade = 0.7
)

// ranking gathers the evidence.
type ranking struct {
	*Code
	// named are the product's Go declarations, by the names that code uses for them.
	named  map[string][]*Decl
	scores map[*Decl]float64
	// reached is the part of each score that comes from following names.
	reached map[*Decl]float64
}

func (c *Code) newRanking(holding ...string) *ranking {
	r := &ranking{Code: c, named: map[string][]*Decl{}, scores: map[*Decl]float64{}}
	for _, file := range c.Holding(func(name string) bool { return IsGo(name) && c.Product(name) }, holding...) {
		for _, d := range file.Decls {
			for _, name := range d.bare() {
				r.named[name] = append(r.named[name], d)
			}
		}
	}
	return r
}

// suspects returns the product's code that has any score, the highest first.
func (r *ranking) suspects() (all []Suspect) {
	for d, score := range r.scores {
		if r.Product(d.File.Path) && (d.File.Syntax == nil || !ast.IsGenerated(d.File.Syntax)) {
			all = append(all, Suspect{d, score})
		}
	}
	slices.SortFunc(all, func(a, b Suspect) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), strings.Compare(a.File.Path, b.File.Path), a.Start-b.Start)
	})
	return all
}

func (r *ranking) byNames(names []string) {
	for _, name := range names {
		// A name that is declared all over says little.
		if decls := r.named[name]; len(decls) <= 8 {
			for _, d := range decls {
				r.scores[d] += byRequest / math.Sqrt(float64(len(decls)))
			}
		}
	}
}

func (r *ranking) byFailures(groups []*failing) {
	placed, reached, alike := map[*Decl]float64{}, map[*Decl]float64{}, map[*Decl]float64{}
	var printed strings.Builder
	for _, g := range groups {
		if g.text == "" {
			break
		}
		for _, f := range g.failures[:min(len(g.failures), 10)] {
			r.place(f, placed)
			printed.WriteString(f.Output)
			if f.Build {
				_, message, _ := strings.Cut(f.Output, ": ")
				r.reach(identifier().FindAllString(message, -1), "", byCall, 1, reached)
			}
		}
		if g.test != nil {
			r.reachFrom(g, reached)
		} else if !g.failures[0].Build {
			r.reachFiles(g, reached)
		}
	}
	r.reachInits(reached)
	for d := range reached {
		for _, g := range groups {
			if g.test != nil {
				alike[d] = max(alike[d], likeness(d, g))
			}
		}
		if d.Node != nil && prints(d, printed.String()) {
			alike[d] += byMessage
		}
	}
	r.reached = reached
	// Each kind of evidence adds the best score that it gives a declaration.
	for _, kind := range []map[*Decl]float64{placed, reached, alike} {
		for d, score := range kind {
			r.scores[d] += score
		}
	}
}

// reachInits scores each init as high as the variables to which it gives their values.
func (r *ranking) reachInits(scores map[*Decl]float64) {
	for _, init := range r.named["init"] {
		for _, name := range Idents(init.Node) {
			for _, d := range r.named[name] {
				if !d.IsFunc() && d.File == init.File && scores[d] > scores[init] {
					scores[init] = scores[d]
				}
			}
		}
	}
}

var identifier = lazy.Regexp(`[\pL_][\pL\pN_]*`)

// place scores the code at the places that a failure names. In a Go stack, the first is the innermost.
func (r *ranking) place(f gate.Failure, scores map[*Decl]float64) {
	score := byStack
	if f.Build {
		score = byCompiler
	}
	seen := map[*Decl]bool{}
	for _, p := range r.Places(f) {
		d := p.File.At(p.Line)
		if d == nil && p.Line > 0 && !f.Build {
			continue
		} else if d == nil {
			d = p.File.Whole
		}
		if r.Product(p.File.Path) && !seen[d] && (p.Line > 0 || f.Test == "" && gate.IsSource(p.File.Path)) {
			seen[d], scores[d] = true, max(scores[d], score)
			score *= fade * fade
		}
	}
}

// reachFrom scores what a test calls, and most what its failing lines call, through its helpers too.
func (r *ranking) reachFrom(g *failing, scores map[*Decl]float64) {
	dir := path.Dir(g.test.File.Path)
	used := Idents(g.test.Node)
	for _, file := range r.Package(dir) {
		for _, d := range file.Decls {
			if IsGoTest(file.Path) && d.Node != nil && slices.Contains(used, d.bare()[0]) {
				used = append(used, Idents(d.Node)...)
			}
		}
	}
	shown := identifier().FindAllString(g.text, -1)
	const depth = 6
	r.reach(used, dir, byCall*fade, depth, scores)
	r.reach(slices.DeleteFunc(used, func(name string) bool { return !slices.Contains(shown, name) }), dir, byCall, depth, scores)
}

// reach follows names through the code, to a depth. Nothing is type-checked, so a name stands for all that have it.
func (r *ranking) reach(names []string, dir string, score float64, depth int, scores map[*Decl]float64) {
	if depth == 0 {
		return
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		decls := r.named[name]
		// What the package has itself is what it means. From other packages it can use exported names only.
		if own := slices.DeleteFunc(slices.Clone(decls), func(d *Decl) bool { return path.Dir(d.File.Path) != dir }); len(own) > 0 || dir != "" && !token.IsExported(name) {
			decls = own
		}
		share := score / math.Sqrt(float64(len(decls)))
		for _, d := range decls {
			if share > scores[d] && share > 0.02 {
				scores[d] = share
				r.reach(Idents(d.Node), path.Dir(d.File.Path), share*fade, depth-1, scores)
			}
		}
	}
}

// reachFiles scores source files outside Go: those that a failure's own files name, as a test names the module
// that it imports, and more if they share the test file's name, or define what its failing lines call.
func (r *ranking) reachFiles(g *failing, scores map[*Decl]float64) {
	f := g.failures[0]
	f.Output += "\n" + f.Check + "\n" + f.Dir
	words := map[string]bool{}
	for _, p := range r.Places(f) {
		if !r.Product(p.File.Path) {
			for _, w := range stem().FindAllString(p.File.Text, -1) {
				words[w] = true
			}
		}
	}
	found := map[*Decl]float64{}
	for _, file := range r.Holding(func(name string) bool { return words[stemOf(name)] && r.isOtherProduct(name) }) {
		found[file.Whole] = byCall
		if strings.Contains(stemOf(f.Dir), stemOf(file.Path)) {
			found[file.Whole] += byTestName
		}
	}
	for _, file := range r.defining(g.text, path.Ext(f.Dir)) {
		found[file.Whole] += byCall
	}
	for d, score := range found {
		scores[d] = max(scores[d], score)
	}
}

func (r *ranking) isOtherProduct(name string) bool {
	return gate.IsSource(name) && !IsGo(name) && r.Product(name)
}

// defining returns the files, of one extension, that define a function which some text calls. A name that is defined all over says little.
func (r *ranking) defining(text, extension string) (files []*File) {
	const most = 3
	called := phrase.Each(call().FindAllStringSubmatch(text, -1), func(match []string) string { return match[1] })
	if len(called) == 0 {
		return nil
	}
	definers := map[string][]*File{}
	for _, file := range r.Holding(func(name string) bool { return path.Ext(name) == extension && r.isOtherProduct(name) }, called...) {
		for _, match := range definition().FindAllStringSubmatch(file.Text, -1) {
			definers[match[1]] = append(definers[match[1]], file)
		}
	}
	for _, name := range called {
		for _, file := range definers[name] {
			if len(definers[name]) <= most && !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return files
}

var (
	stem       = lazy.Regexp(`[\w-]+`)
	call       = lazy.Regexp(`(\w+)\(`)
	definition = lazy.Regexp(`\b(?:def|fn|function|class|export const) (\w+)`)
)

func stemOf(name string) string { return stem().FindString(path.Base(name)) }

var camelWord = lazy.Regexp(`\p{Lu}+[^\p{Lu}\PL]*|[^\p{Lu}\PL]+`)

// likeness scores a declaration by how much of its name a test's name has, and by their files' names.
func likeness(d *Decl, g *failing) (score float64) {
	if strings.TrimSuffix(g.test.File.Path, "_test.go")+".go" == d.File.Path {
		score = byFileName
	}
	if d.Node == nil {
		return score
	}
	test, words := strings.ToLower(g.failures[0].Test), camelWord().FindAllString(d.bare()[0], -1)
	shared := 0
	for _, w := range words {
		if len(w) > 2 && strings.Contains(test, strings.ToLower(w)) {
			shared++
		}
	}
	share := float64(shared) / float64(max(len(words), 1))
	return score + byTestName*share*share
}

var verb = lazy.Regexp(`%[-+# \d.\[\]]*\w`)

// prints reports whether some output has a message that a declaration holds.
func prints(d *Decl, output string) bool {
	for n := range ast.Preorder(d.Node) {
		if lit, ok := n.(*ast.BasicLit); ok && lit.Kind == token.STRING {
			text, _ := strconv.Unquote(lit.Value)
			if slices.ContainsFunc(verb().Split(text, -1), func(part string) bool { return len(part) >= 10 && strings.Contains(output, part) }) {
				return true
			}
		}
	}
	return false
}

// bySpectrum scores each function by how well its blocks tell failing tests from passing ones
// (Ochiai's measure): by the best of them, and by how many there are that do.
func (r *ranking) bySpectrum(s gate.Spectrum) {
	if s.Failing == 0 {
		return
	}
	measures := map[*Decl][]float64{}
	for block, hits := range s.Blocks {
		if file := r.File(block.File); file != nil && hits.Failing > 0 && file.At(block.Line) != nil {
			d := file.At(block.Line)
			measures[d] = append(measures[d], float64(hits.Failing)/math.Sqrt(float64(s.Failing*(hits.Failing+hits.Passing))))
		}
	}
	for d := range r.scores {
		if d.IsFunc() && r.scores[d] < byStack && measures[d] == nil {
			r.scores[d] /= 4 // no failing test ran it, though one that crashed may have
		} else if d.IsFunc() {
			r.scores[d] -= 0.85 * r.reached[d] // that a test may call it says little once it is known what ran
		}
	}
	for d, blocks := range measures {
		slices.Sort(blocks) // so that the sum does not depend on the map's order
		squares := 0.0
		for _, measure := range blocks {
			squares += measure * measure
		}
		r.scores[d] += slices.Max(blocks) + 0.1*math.Log2(1+squares) + 0.02*math.Log2(float64(len(blocks)))
	}
}

// bySize lowers the scores of code that is too plain to be wrong, and of types, which are shown for their users' sake.
func (r *ranking) bySize() {
	for _, d := range slices.Collect(maps.Keys(r.scores)) {
		switch {
		case d.Node == nil || r.scores[d] >= byCompiler:
		case d.IsFunc():
			r.scores[d] *= 0.75 + 0.25*min(1, float64(strings.Count(d.Code(), "\n"))/12)
		default:
			r.scores[d] *= 0.5
		}
	}
}
