package claims

import (
	"go/ast"
	"go/token"
	"go/types"
)

// maxUnrolled bounds the counted loops that are walked turn by turn.
const maxUnrolled = 2000

// control walks a statement that branches or loops.
func (w *walker) control(s ast.Stmt) {
	w.push()
	defer w.pop()
	switch s := s.(type) {
	case *ast.IfStmt:
		w.statement(s.Init)
		w.branch(truthOf(w.eval(s.Cond)), func() { w.block(s.Body.List) }, func() { w.statement(s.Else) })
	case *ast.SwitchStmt:
		w.statement(s.Init)
		tag := fromBool(true)
		if s.Tag != nil {
			tag = w.eval(s.Tag)
		}
		w.cases(s.Body, func(e ast.Expr) truth { return equality(tag, w.eval(e)) })
	case *ast.TypeSwitchStmt:
		w.typeSwitch(s)
	case *ast.SelectStmt:
		for _, clause := range s.Body.List {
			if clause, ok := clause.(*ast.CommClause); ok {
				w.switches(func() {
					w.branch(relate("select", unknown, zero), func() { w.block(append([]ast.Stmt{clause.Comm}, clause.Body...)) }, func() {})
				})
			}
		}
	case *ast.RangeStmt:
		w.loop(w.eval(s.X), s.Key, s.Value, s.Body)
	case *ast.ForStmt:
		w.forLoop(s)
	}
}

// branch walks both sides of a choice, or the one that is taken if that is known.
func (w *walker) branch(t truth, then, otherwise func()) {
	if t.known() {
		if len(t.yes) > 0 {
			then()
		} else {
			otherwise()
		}
		return
	}
	entry, exits, failed := w.path, w.exits, w.failed
	var after paths
	bothFail := true
	side := func(when paths, walk func()) {
		w.path, w.failed = entry.and(when), failed
		walk()
		after, bothFail = after.or(w.path), bothFail && w.failed
	}
	w.doubt++
	side(t.yes, then)
	// A test that fails if t holds checks the other side whenever it matters.
	if w.failed && !failed {
		t.no = always
	}
	side(t.no, otherwise)
	w.doubt--
	w.path, w.failed = after, bothFail
	if w.exits == exits {
		w.path = entry
	}
}

// turn walks one turn of a loop, which break and continue leave.
func (w *walker) turn(walk func()) {
	f := w.frame()
	entry, exits, outer, returns := w.path, w.exits, f.resume, len(f.returns)
	f.resume = nil
	w.push()
	walk()
	w.pop()
	if len(f.returns) == returns && (len(w.path) > 0 || len(f.resume) > 0) {
		w.path, w.exits = entry, exits
	} else {
		w.path = w.path.or(f.resume)
	}
	f.resume = outer
}

// cases walks the clauses of a switch as a chain of ifs.
func (w *walker) cases(body *ast.BlockStmt, matches func(ast.Expr) truth) {
	var fallback []ast.Stmt
	var from func(i int)
	from = func(i int) {
		if i == len(body.List) {
			w.block(fallback)
			return
		}
		clause, ok := body.List[i].(*ast.CaseClause)
		if !ok {
			return
		}
		if clause.List == nil {
			fallback = clause.Body
		}
		t := known(false)
		for _, e := range clause.List {
			t = t.or(matches(e))
		}
		w.branch(t, func() { w.block(clause.Body) }, func() { from(i + 1) })
	}
	w.switches(func() { from(0) })
}

// switches walks a switch. A break leaves only it, but a continue leaves the loop's turn too.
func (w *walker) switches(walk func()) {
	f := w.frame()
	outer := f.inSwitch
	f.inSwitch = true
	walk()
	f.inSwitch = outer
}

func (w *walker) typeSwitch(s *ast.TypeSwitchStmt) {
	w.statement(s.Init)
	subject := unknown
	for node := range ast.Preorder(s.Assign) {
		if assertion, ok := node.(*ast.TypeAssertExpr); ok {
			subject = w.eval(assertion.X)
			break
		}
	}
	w.statement(s.Assign)
	w.cases(s.Body, func(e ast.Expr) truth { return relate("is", subject, w.typeValue(e)) })
}

// typeValue stands for a type in a type assertion.
func (w *walker) typeValue(e ast.Expr) *value {
	if w.source.product.names[typeName(e)] {
		return unknown.with(name, typeName(e))
	}
	return unknown.with(position, types.ExprString(e))
}

// forLoop reads `for i := 0; i < n; i++` as `for i := range n`.
func (w *walker) forLoop(s *ast.ForStmt) {
	w.statement(s.Init)
	cond, compares := s.Cond.(*ast.BinaryExpr)
	post, steps := s.Post.(*ast.IncDecStmt)
	if compares && steps && cond.Op == token.LSS && post.Tok == token.INC && w.eval(cond.X).zero {
		w.loop(w.eval(cond.Y), cond.X, nil, s.Body)
		return
	}
	w.loosenAssigned(s)
	t := known(true)
	if s.Cond != nil {
		t = truthOf(w.eval(s.Cond))
	}
	w.repeat(t, s.Body)
}

func (w *walker) loop(over *value, key, elem ast.Expr, body *ast.BlockStmt) {
	bind := func(target ast.Expr, v *value) {
		if id, ok := target.(*ast.Ident); ok {
			w.declare(id.Name, v)
		}
	}
	n, counted := over.integer()
	if over.list {
		n = len(over.elems)
	}
	if over.list || counted && (n <= 0 || over.lengthOf != nil && n <= maxUnrolled) {
		for i := 0; i < n && len(w.path) > 0 && w.steps < maxSteps; i++ {
			w.unrolled(func() {
				bind(key, fromInt(i))
				if over.keys != nil {
					bind(key, over.keys[i])
				}
				if over.list {
					bind(elem, over.elems[i])
				}
				w.block(body.List)
			})
		}
		return
	}
	t := known(true)
	if over.lengthOf != nil {
		over = over.lengthOf
	}
	if counted {
		over, w.turns = unknown, max(w.turns, n)
	} else {
		t = equality(derive(over), zero).not()
	}
	bind(key, elementOf(over))
	bind(elem, elementOf(over))
	w.searchLoop(over, t, body)
}

func (w *walker) unrolled(walk func()) {
	f := w.frame()
	outer := f.inSwitch
	f.inSwitch = false
	w.aside(func() { w.turn(walk) })
	f.inSwitch = outer
}

// repeat walks, once, a body that runs while t holds.
func (w *walker) repeat(t truth, body *ast.BlockStmt) {
	w.looping++
	defer func() { w.looping-- }()
	w.doubtful(func() {
		w.branch(t, func() { w.unrolled(func() { w.block(body.List) }) }, func() {})
	})
}

// loosenAssigned forgets the values that an earlier turn of a loop may have changed.
func (w *walker) loosenAssigned(loop ast.Node) {
	loosen := func(e ast.Expr) {
		if id, ok := e.(*ast.Ident); ok {
			if v := w.lookup(id.Name); v != nil {
				v.value = v.loosened()
			}
		}
	}
	for node := range ast.Preorder(loop) {
		switch s := node.(type) {
		case *ast.IncDecStmt:
			loosen(s.X)
		case *ast.AssignStmt:
			for _, target := range s.Lhs {
				if s.Tok != token.DEFINE {
					loosen(target)
				}
			}
		}
	}
}
