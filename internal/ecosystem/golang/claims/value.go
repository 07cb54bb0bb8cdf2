package claims

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"slices"
	"strconv"
	"strings"

	"example.com/mm/internal/text/phrase"
)

// atom is one thing that a value derives from.
type atom struct {
	kind atomKind
	text string
}

type atomKind byte

const (
	literal  atomKind = '=' // a constant other than a zero value
	name     atomKind = '.' // a function, field or other name of the code under test
	lossy    atomKind = '~' // a step that can make different values equal, such as len
	position atomKind = '#' // which result, element or foreign field was picked
	sequence atomKind = ',' // constants in the order in which they were given
	blank    atomKind = '0' // a parameter that was given a zero value
	nonblank atomKind = '1' // a parameter that was given other constants
)

// atoms is a sorted set that is never changed in place.
type atoms []atom

func compareAtoms(a, b atom) int {
	return cmp.Or(cmp.Compare(a.kind, b.kind), strings.Compare(a.text, b.text))
}

func union(sets ...atoms) atoms {
	all := slices.Concat(sets...)
	slices.SortFunc(all, compareAtoms)
	return slices.Compact(all)
}

func (s atoms) has(a atom) bool {
	_, ok := slices.BinarySearchFunc(s, a, compareAtoms)
	return ok
}

func (s atoms) of(kind atomKind) atoms {
	from, _ := slices.BinarySearchFunc(s, atom{kind, ""}, compareAtoms)
	to, _ := slices.BinarySearchFunc(s, atom{kind + 1, ""}, compareAtoms)
	return s[from:to]
}

func (s atoms) within(other atoms) bool {
	return !slices.ContainsFunc(s, func(a atom) bool { return !other.has(a) })
}

// value is what the walk knows of an expression. It is never changed once made.
type value struct {
	atoms atoms
	// inputs and steps say how the code under test was brought to yield it. They
	// stay apart from the atoms because a test may restyle them more freely.
	inputs atoms
	steps  []step
	// pure says that the value is written out in full; data is then its text.
	pure bool
	data string
	// constant is set for a known boolean, number or string. zero is set for
	// any known zero value, and filled for a value that is known not to be one.
	constant     constant.Value
	zero, filled bool

	// list marks a slice or map whose entries are known.
	list        bool
	keys, elems []*value
	// fields are those of a struct that the tests declare. If it is shared,
	// other code may have changed them.
	fields map[string]*value
	shared bool
	// methods are those of such a struct.
	methods []decl
	// assigned are the fields of any other struct that the test has just set.
	assigned []string

	closure  *closure
	typ      ast.Expr // the value is a type
	truth    *truth
	results  []*value // of an inlined call
	callee   string   // the function under test that returned it
	lengthOf *value
	diffOf   []*value // the two values that a diff compares

	tester  bool // it can fail the test: a *testing.T, or an asserter made from one
	foreign bool // it comes from outside the tree
	// idle marks a result that a test need not go on checking: the error of
	// setting up a file, or one that its function no longer returns.
	idle bool
}

var (
	unknown = &value{}
	zero    = &value{pure: true, zero: true, data: "0"}
)

// A few lines can double a value again and again, and the walk runs in the worker itself.
const (
	maxData    = 4096   // bytes of a value's text
	maxEntries = 20_000 // of a list that append builds
)

// brief returns a text, or for a long one its start and its hash.
func brief(text string) string {
	if len(text) <= maxData {
		return text
	}
	return fmt.Sprintf("%.80s…%x", text, sha256.Sum256([]byte(text)))
}

func fromConstant(c constant.Value) *value {
	var text string
	switch c.Kind() {
	case constant.Unknown:
		return unknown
	case constant.String:
		text = strconv.Quote(constant.StringVal(c))
	case constant.Float:
		f, _ := constant.Float64Val(c)
		text = strconv.FormatFloat(f, 'g', -1, 64)
		if whole := constant.ToInt(c); whole.Kind() == constant.Int {
			text = whole.ExactString()
		}
	default:
		text = c.ExactString()
	}
	if text == "0" || text == `""` || text == "false" {
		return &value{pure: true, zero: true, data: zero.data, constant: c}
	}
	text = brief(text)
	return &value{atoms: atoms{{literal, text}}, pure: true, filled: true, data: text, constant: c}
}

func fromBool(b bool) *value { return fromConstant(constant.MakeBool(b)) }
func fromInt(n int) *value   { return fromConstant(constant.MakeInt64(int64(n))) }

// integer returns the value of a known whole number.
func (v *value) integer() (int, bool) {
	if v.constant == nil || v.constant.Kind() != constant.Int {
		return 0, v.zero
	}
	n, ok := constant.Int64Val(v.constant)
	return int(n), ok
}

func (v *value) is(kind constant.Kind) bool { return v.constant != nil && v.constant.Kind() == kind }

func (v *value) isBool() bool { return v.is(constant.Bool) }

func (v *value) number() bool { return v.is(constant.Int) || v.is(constant.Float) }

// derive returns a value of which only its origins are known.
func derive(from ...*value) *value {
	sets := make([]atoms, len(from))
	var inputs []atoms
	var steps []step
	for i, v := range from {
		sets[i], steps = v.atoms, mergeSteps(steps, v.steps)
		if len(v.inputs) > 0 {
			inputs = append(inputs, v.inputs)
		}
	}
	return &value{atoms: union(sets...), inputs: union(inputs...), steps: steps}
}

// with returns a value derived from v and one more atom.
func (v *value) with(kind atomKind, text string) *value {
	return &value{atoms: union(v.atoms, atoms{{kind, text}}), inputs: v.inputs, steps: v.steps}
}

// loosened returns v after code that the walk does not follow may have changed it.
func (v *value) loosened() *value {
	if v.closure != nil || v.typ != nil {
		return v
	}
	return &value{atoms: v.atoms, inputs: v.inputs, steps: v.steps, fields: v.fields, methods: v.methods, shared: true, tester: v.tester, foreign: v.foreign}
}

// either returns a value that may be a or b.
func either(a, b *value) *value {
	if a == b || a.pure && b.pure && a.data == b.data {
		return a
	}
	v := derive(a, b)
	if len(a.atoms) > 0 && !slices.Equal(a.atoms.of(name), b.atoms.of(name)) {
		v = v.with(lossy, "overwritten")
	}
	v.tester = b.tester && (a.tester || len(a.atoms) == 0)
	v.foreign, v.idle, v.closure = b.foreign, b.idle, cmp.Or(b.closure, a.closure)
	return v
}

// listOf returns a slice, or with keys a map, of known entries.
func listOf(keys, elems []*value) *value {
	v := derive(slices.Concat(keys, elems)...)
	v.pure = allPure(keys) && allPure(elems)
	if v.pure {
		texts := dataOf(elems)
		for i, key := range keys {
			texts[i] = key.data + ":" + texts[i]
		}
		if keys != nil {
			slices.Sort(texts)
		}
		v.data = braced(texts)
		if keys == nil && len(elems) > 1 {
			v.atoms = v.with(sequence, brief(strings.Join(texts, ","))).atoms
		}
	}
	v.list, v.keys, v.elems, v.filled = true, keys, elems, true
	return v
}

func braced(texts []string) string { return brief("{" + strings.Join(texts, ",") + "}") }

func allPure(values []*value) bool {
	return !slices.ContainsFunc(values, func(v *value) bool { return !v.pure })
}

func dataOf(values []*value) []string {
	return phrase.Each(values, func(v *value) string { return v.data })
}

// arithmetic applies a binary operator that is neither logical nor a comparison.
func arithmetic(op token.Token, a, b *value) *value {
	numbers := a.number() && b.number() && (op == token.ADD || op == token.SUB || op == token.MUL)
	texts := op == token.ADD && a.is(constant.String) && b.is(constant.String)
	if (numbers || texts) && len(a.constant.ExactString())+len(b.constant.ExactString()) <= maxData {
		return fromConstant(constant.BinaryOp(a.constant, op, b.constant))
	}
	v := derive(a, b)
	if a.pure && b.pure {
		v.pure, v.data = true, brief("("+a.data+op.String()+b.data+")")
		return v
	}
	if op == token.ADD && (a.is(constant.String) || b.is(constant.String)) {
		return v
	}
	return v.with(lossy, op.String())
}
