package brief

import (
	"cmp"
	"go/ast"
	"go/token"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/mm/internal/text/lazy"
)

const (
	// A test of up to wholeTest bytes is shown whole, and a statement of up to wholeStatement.
	wholeTest, wholeStatement = 450, 320
)

// excerpt is the part of a test file that explains some failures.
type excerpt struct {
	file  *File
	lines []string
	keep  map[int]bool
	// notes follow the lines that they are about.
	notes map[int][]string
	// clue is what the failure printed, by which rows of a table are known.
	clue string
	// rows, if set, are those that are known to fail.
	rows []ast.Expr
	room int
}

func newExcerpt(file *File, clue string, room int) *excerpt {
	return &excerpt{file: file, lines: strings.Split(file.Text, "\n"), keep: map[int]bool{}, notes: map[int][]string{}, clue: clue, room: room}
}

// explain adds a test or a helper: whole if it is short, else its line that failed with what leads up to that.
func (e *excerpt) explain(d *Decl, line int, note string) {
	if d.Node == nil {
		return
	}
	var trail []ast.Node // from the declaration down to the statement at the line
	for n := range ast.Preorder(d.Node) {
		_, statement := n.(ast.Stmt)
		if statement && e.file.line(n.Pos()) <= line && line <= e.file.line(n.End()) && (trail == nil || n.End() <= trail[len(trail)-1].End()) {
			trail = append(trail, n)
		}
	}
	last := e.file.line(d.Node.End())
	if len(trail) > 1 {
		last = e.file.line(trail[len(trail)-1].End())
		if e.size(trail[len(trail)-1]) > wholeStatement {
			last = line
		}
	}
	if note != "" && !slices.Contains(e.notes[last], note) {
		e.notes[last] = append(e.notes[last], note)
	}
	wanted := map[string]bool{}
	if len(d.Code()) <= wholeTest || len(trail) <= 1 {
		e.statement(d.Node)
		want(wanted, d.Node)
	} else {
		e.take(e.file.line(d.Node.Pos()), e.file.line(d.Node.Pos()))
		e.take(e.file.line(d.Node.End()), e.file.line(d.Node.End()))
		e.leadUp(trail, wanted)
	}
	e.take(last, last)
	for _, table := range e.file.Decls {
		if gen, ok := table.Node.(*ast.GenDecl); ok && gen.Tok == token.VAR && slices.ContainsFunc(table.Names, func(name string) bool { return wanted[name] }) && e.room > 0 {
			e.statement(gen)
		}
	}
}

// leadUp keeps the innermost statement of a trail, the heads of those around it,
// the earlier ones that it plainly depends on, and while there is room, the nearest of the rest.
func (e *excerpt) leadUp(trail []ast.Node, wanted map[string]bool) {
	e.statement(trail[len(trail)-1])
	want(wanted, trail[len(trail)-1])
	var rest []ast.Stmt
	for i := len(trail) - 2; i >= 0; i-- {
		var before []ast.Stmt
		switch outer := trail[i].(type) {
		case *ast.BlockStmt:
			before = outer.List
		case *ast.CaseClause:
			before = outer.Body
		default:
			e.head(outer, trail[i+1], wanted)
		}
		for _, s := range slices.Backward(before) {
			switch {
			case s.End() > trail[i+1].Pos() || e.onlyAsserts(s):
			case e.room > 0 && e.feeds(s, wanted):
				e.statement(s)
			case e.size(s) <= wholeStatement:
				rest = append(rest, s)
			}
		}
	}
	for _, s := range rest {
		if e.size(s) > e.room {
			break
		}
		e.statement(s)
	}
}

// head keeps a statement up to where another starts inside it.
func (e *excerpt) head(outer, inner ast.Node, wanted map[string]bool) {
	if loop, ok := outer.(*ast.RangeStmt); ok && e.size(loop.X) > wholeStatement {
		e.statement(loop.X)
		return
	}
	from := e.file.line(outer.Pos())
	e.take(from, min(from+3, e.file.line(inner.Pos())))
	e.take(e.file.line(outer.End()), e.file.line(outer.End()))
	for n := range ast.Preorder(outer) {
		if id, ok := n.(*ast.Ident); ok && id.Pos() < inner.Pos() {
			wanted[id.Name] = true
		}
	}
}

// want adds the variables that a node reads. The names of fields and methods are left out.
func want(wanted map[string]bool, node ast.Node) {
	ast.Inspect(node, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			want(wanted, n.X)
			return false
		case *ast.Ident:
			wanted[n.Name] = true
		}
		return true
	})
}

var asserts = lazy.Regexp(`\b(?:t|tt|tb|b)\.(?:Error|Fatal|Fail|Run|Log|Parallel)|\b(?:assert|require)\b`)

// onlyAsserts reports whether a statement checks something, and does nothing that a later one could need.
func (e *excerpt) onlyAsserts(s ast.Stmt) bool {
	check, ok := s.(*ast.IfStmt)
	acts := ok && check.Init != nil && strings.HasPrefix(e.text(check.Init), "err ")
	return !acts && e.size(s) <= wholeStatement && asserts().MatchString(e.text(s))
}

// feeds reports whether an earlier statement sets or works on a wanted variable, and then wants what that reads.
func (e *excerpt) feeds(s ast.Stmt, wanted map[string]bool) bool {
	touched := map[string]bool{}
	assign, assigns := s.(*ast.AssignStmt)
	switch s := s.(type) {
	case *ast.AssignStmt:
		for _, left := range s.Lhs {
			want(touched, left)
		}
	case *ast.DeclStmt:
		want(touched, s)
	default:
		want(touched, s)
		if e.size(s) > wholeStatement {
			return false
		}
	}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(touched)), func(name string) bool { return wanted[name] && name != "t" && name != "_" }) {
		return false
	}
	if !assigns {
		want(wanted, s)
		return true
	}
	for _, left := range assign.Lhs {
		if id, ok := left.(*ast.Ident); ok && (assign.Tok == token.DEFINE || assign.Tok == token.ASSIGN) {
			delete(wanted, id.Name)
		}
	}
	for _, right := range assign.Rhs {
		want(wanted, right)
	}
	return true
}

// statement keeps a node whole if it is short. Of a table it keeps the rows that failed, and of anything else the start.
func (e *excerpt) statement(node ast.Node) {
	from, to := e.file.line(node.Pos()), e.file.line(node.End())
	if _, whole := node.(*ast.FuncDecl); e.size(node) <= wholeStatement || whole && e.size(node) <= 2*wholeTest {
		e.take(from, to)
		return
	}
	var table *ast.CompositeLit
	for n := range ast.Preorder(node) {
		if lit, ok := n.(*ast.CompositeLit); ok && len(lit.Elts) > 1 && (table == nil || e.size(lit) > e.size(table)) {
			table = lit
		}
	}
	if table == nil || 2*e.size(table) < e.size(node) {
		e.take(from, min(to, from+10))
		return
	}
	e.take(from, min(e.file.line(table.Lbrace), from+10))
	e.take(e.file.line(table.Rbrace), e.file.line(table.Rbrace))
	for i, row := range e.failingRows(table) {
		if first := e.file.line(row.Pos()); i == 0 || e.size(row) <= max(e.room, 100) {
			e.take(first, min(e.file.line(row.End()), first+20))
		}
	}
}

// failingRows returns those that are known to fail, or else those that are most like what was printed.
func (e *excerpt) failingRows(table *ast.CompositeLit) []ast.Expr {
	if len(e.rows) > 0 && slices.Contains(table.Elts, e.rows[0]) {
		return e.rows
	}
	scores := map[ast.Expr]float64{}
	for _, row := range table.Elts {
		scores[row] = e.likeness(row)
	}
	rows := slices.SortedStableFunc(slices.Values(table.Elts), func(a, b ast.Expr) int { return cmp.Compare(scores[b], scores[a]) })
	if scores[rows[1]] > 0.8*scores[rows[0]] {
		return rows[:2]
	}
	return rows[:1]
}

// likeness says how much of a row's literals the failure printed, and what share of them.
func (e *excerpt) likeness(row ast.Node) float64 {
	found, all := 0, 1
	for n := range ast.Preorder(row) {
		if lit, ok := n.(*ast.BasicLit); ok {
			text, err := strconv.Unquote(lit.Value)
			if err != nil {
				text = lit.Value
			}
			size := min(len(text), 30)
			all += size
			if strings.Contains(e.clue, text) || strings.Contains(e.clue, strings.ReplaceAll(text, " ", "_")) || strings.Contains(e.clue, lit.Value) {
				found += size
			}
		}
	}
	return float64(found*found) / float64(all)
}

func (e *excerpt) text(n ast.Node) string {
	return e.file.Text[e.file.Offset(n.Pos()):e.file.Offset(n.End())]
}

func (e *excerpt) size(n ast.Node) int { return int(n.End() - n.Pos()) }

func (e *excerpt) take(from, to int) {
	for line := from; line <= to; line++ {
		if !e.keep[line] {
			e.keep[line], e.room = true, e.room-min(len(e.lines[line-1]), maxComplaint)
		}
	}
}

func (e *excerpt) String() string {
	var text strings.Builder
	for _, number := range slices.Sorted(maps.Keys(e.keep)) {
		line := e.lines[number-1]
		if len(line) > maxComplaint {
			line = strings.ToValidUTF8(line[:maxComplaint], "") + "…"
		}
		if strings.TrimSpace(line) != "" {
			text.WriteString(line + "\n")
		}
		indent := line[:len(line)-len(strings.TrimLeft(line, "\t "))]
		for _, note := range e.notes[number] {
			text.WriteString(indent + "// FAILS: " + strings.ReplaceAll(note, "\n", "\n"+indent+"// ") + "\n")
		}
	}
	return text.String()
}
