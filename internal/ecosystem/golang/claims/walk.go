package claims

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

const (
	maxSteps = 2_000_000 // of one test's walk
	maxDepth = 12        // of inlined calls
)

// claim is one way in which a test can fail.
type claim struct {
	when []condition
	at   token.Pos // the call that fails the test
}

// walker interprets one test.
type walker struct {
	source *Source
	// other is the code under test on the other side of the comparison.
	other   product
	dropped map[slot]bool
	isBase  bool

	claims []claim
	// does holds the names that the test uses and the constants that it hands
	// them; sets, the variables of the code under test that it assigns.
	does, sets map[atom]bool
	// made counts its calls, and the fields that it sets, by name.
	made     map[string]int
	recovers bool
	visited  []decl
	// turns is the highest constant that one of its loops counts to.
	steps, turns int

	file    *file
	scope   *scope
	globals map[*decl]*variable
	calls   []*frame
	// faking holds the first method of each fake that is being walked.
	faking map[*ast.FuncDecl]bool
	// search is the innermost loop over unknown elements.
	search *search
	// path says when the statement at hand is reached.
	path paths
	// guards apply until the subtest at hand ends: it may have been skipped.
	guards []condition
	// failed says that the test has already failed on this path, so that leaving early hides nothing.
	failed bool
	// exits counts the early exits so far; doubt, the enclosing blocks that may not run.
	exits, doubt int
	// looping counts the enclosing loops that are not unrolled; deferring, the deferred calls.
	looping, deferring int
}

type scope struct {
	outer *scope
	vars  map[string]*variable
}

type variable struct {
	*value
	doubt int // the walker's, where it was declared
}

// frame is one inlined call.
type frame struct {
	body    *ast.BlockStmt
	named   []*variable
	returns []returned
	// resume holds the paths that left the turn of the innermost loop early.
	resume paths
	// inSwitch says that a plain break leaves only a switch, which hides nothing after it.
	inSwitch bool
}

type returned struct {
	path   paths
	values []*value
}

func (w *walker) push() { w.scope = &scope{w.scope, map[string]*variable{}} }
func (w *walker) pop()  { w.scope = w.scope.outer }

func (w *walker) frame() *frame { return w.calls[len(w.calls)-1] }

func (w *walker) declare(name string, v *value) *variable {
	w.scope.vars[name] = &variable{v, w.doubt}
	return w.scope.vars[name]
}

// fail notes that the test fails here under these conditions.
func (w *walker) fail(at token.Pos, when paths) {
	for _, path := range w.path.and(when) {
		if !slices.ContainsFunc(path, func(c condition) bool { return c.a.idle && c.b.zero }) {
			w.claims = append(w.claims, claim{slices.Concat(path, w.guards), at})
		}
	}
	w.failed = w.failed || len(when) == 1 && len(when[0]) == 0
}

func (w *walker) block(list []ast.Stmt) {
	w.push()
	defer w.pop()
	for _, s := range list {
		if w.steps++; len(w.path) == 0 || w.steps > maxSteps {
			return
		}
		w.statement(s)
	}
}

func (w *walker) statement(s ast.Stmt) {
	switch s := s.(type) {
	case *ast.ExprStmt:
		if call, ok := ast.Unparen(s.X).(*ast.CallExpr); ok {
			w.call(call, true)
		}
	case *ast.AssignStmt:
		w.assignment(s)
	case *ast.IncDecStmt:
		w.update(s.X, (*value).loosened)
	case *ast.DeclStmt:
		w.declaration(s)
	case *ast.BlockStmt:
		w.block(s.List)
	case *ast.LabeledStmt:
		w.statement(s.Stmt)
	case *ast.DeferStmt:
		w.aside(func() { w.deferred(func() { w.call(s.Call, true) }) })
	case *ast.GoStmt:
		w.subtest(func() {
			w.guard("in a goroutine")
			w.doubtful(func() { w.call(s.Call, true) })
		})
	case *ast.SendStmt:
		sent := w.eval(s.Value)
		w.update(s.Chan, func(old *value) *value { return derive(old, sent) })
	case *ast.ReturnStmt:
		w.leaveFunction(s)
	case *ast.BranchStmt:
		leavesSwitch := s.Tok == token.BREAK && s.Label == nil && w.frame().inSwitch
		if s.Tok != token.FALLTHROUGH && !leavesSwitch && !w.failed {
			w.frame().resume = w.frame().resume.or(w.path)
			w.leave()
		}
	default:
		w.control(s)
	}
}

func (w *walker) leave() {
	w.path = nil
	w.exits++
}

func (w *walker) leaveFunction(s *ast.ReturnStmt) {
	f := w.frame()
	values := w.evalAll(s.Results)
	if len(values) == 1 && len(values[0].results) > 1 {
		values = values[0].results
	}
	for _, v := range f.named[min(len(values), len(f.named)):] {
		values = append(values, v.value)
	}
	if !w.failed {
		f.returns = append(f.returns, returned{w.path, values})
		w.leave()
	}
}

// guard adds a condition to all later claims of the subtest at hand.
func (w *walker) guard(why string) {
	w.guards = append(slices.Clip(w.guards), condition{why, true, w.path.origins(), zero})
}

// aside walks code whose failure does not settle the path at hand.
func (w *walker) aside(walk func()) {
	failed := w.failed
	w.failed = false
	walk()
	w.failed = failed
}

func (w *walker) subtest(walk func()) {
	guards := w.guards
	w.aside(walk)
	w.guards = guards
}

// doubtful walks code that may run any number of times.
func (w *walker) doubtful(walk func()) {
	w.doubt++
	w.aside(walk)
	w.doubt--
}

func (w *walker) declaration(s *ast.DeclStmt) {
	gen, ok := s.Decl.(*ast.GenDecl)
	if !ok {
		return
	}
	for _, spec := range gen.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			w.declare(spec.Name.Name, &value{typ: spec.Type})
		case *ast.ValueSpec:
			values := w.spread(spec.Values, len(spec.Names))
			for i, id := range spec.Names {
				if len(spec.Values) == 0 {
					values[i] = w.zeroOf(spec.Type)
				}
				w.declare(id.Name, values[i])
			}
		}
	}
}

var basicTypes = strings.Fields(`bool string error any byte rune uintptr float32 float64 complex64 complex128
	int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64`)

// zeroOf returns a new variable's value. One of a named type may change through its methods.
func (w *walker) zeroOf(typ ast.Expr) *value {
	switch typ := typ.(type) {
	case *ast.Ident:
		if !slices.Contains(basicTypes, typ.Name) {
			return unknown
		}
	case *ast.SelectorExpr:
		return &value{foreign: w.eval(typ).foreign}
	case *ast.ArrayType:
		if typ.Len != nil {
			return unknown
		}
	case nil, *ast.StructType, *ast.IndexExpr, *ast.IndexListExpr:
		return unknown
	}
	return zero
}

func (w *walker) assignment(s *ast.AssignStmt) {
	values := w.spread(s.Rhs, len(s.Lhs))
	for i, target := range s.Lhs {
		id, plain := target.(*ast.Ident)
		switch {
		case plain && id.Name == "_":
		case plain && s.Tok == token.DEFINE && w.scope.vars[id.Name] == nil:
			w.declare(id.Name, values[i])
		case s.Tok == token.DEFINE || s.Tok == token.ASSIGN:
			w.update(target, func(*value) *value { return values[i] })
		default:
			op := s.Tok - token.ADD_ASSIGN + token.ADD
			w.update(target, func(old *value) *value { return arithmetic(op, old, values[i]) })
		}
	}
}

// update changes the variable, or the part of one, that an expression names.
func (w *walker) update(target ast.Expr, change func(old *value) *value) {
	switch target := ast.Unparen(target).(type) {
	case *ast.Ident:
		if v := w.lookup(target.Name); v == nil {
			w.set(target.Name, change(unknown))
		} else if v.doubt < w.doubt {
			changed := change(v.value)
			w.search.assigned(v, changed, w.path)
			v.value = either(v.value, changed)
		} else {
			v.value = change(v.value)
		}
	case *ast.SelectorExpr:
		if _, ok := w.imported(target.X); ok {
			w.set(target.Sel.Name, change(unknown))
			return
		}
		w.update(target.X, func(old *value) *value { return w.withField(old, target.Sel.Name, change) })
	case *ast.IndexExpr:
		key := w.eval(target.Index)
		w.update(target.X, func(old *value) *value { return derive(old, key, change(unknown)) })
	case *ast.StarExpr:
		w.update(target.X, change)
	case *ast.UnaryExpr:
		w.update(target.X, change)
	case *ast.SliceExpr:
		w.update(target.X, change)
	}
}

// set notes an assignment to a variable that the tests do not declare.
func (w *walker) set(variable string, v *value) {
	if v.shared && v.fields == nil && len(v.atoms) == 0 {
		return // only loosened by a call
	}
	w.sets[atom{name, variable}] = true
	w.escape(v)
}
