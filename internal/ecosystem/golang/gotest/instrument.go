package gotest

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"slices"

	"example.com/mm/internal/ecosystem/testrun"
)

// hitsSource declares a file's marks as a shared mapping of its file of hits. There they outlast a crash,
// add up over all test binaries, and are hidden from the race detector. It is Go of any version.
const hitsSource = `package %[1]s

import %[2]sSys "syscall"

var %[2]s = %[2]sMap()

func %[2]sMap() []uint8 {
	fd, _ := %[2]sSys.Open(%[4]q, %[2]sSys.O_RDWR, 0)
	defer %[2]sSys.Close(fd)
	if shared, err := %[2]sSys.Mmap(fd, 0, %[3]d, %[2]sSys.PROT_READ|%[2]sSys.PROT_WRITE, %[2]sSys.MAP_SHARED); err == nil {
		return shared
	}
	return []uint8{%[3]d: 0}
}
`

// instrumented is a file in which each block of statements starts by setting its mark. Lines keep their numbers.
type instrumented struct {
	text []byte
	// marks is another file for its package, which declares them.
	marks []byte
	// blocks has the lines of code of each.
	blocks [][]int
	funcs  []testrun.Func
}

// instrument returns nil for a file that has no statements, does not parse, or is for cgo.
func instrument(name string, text []byte, variable, hits string) *instrumented {
	fset := token.NewFileSet()
	syntax, err := parser.ParseFile(fset, name, text, parser.SkipObjectResolution)
	if err != nil || slices.ContainsFunc(syntax.Imports, func(spec *ast.ImportSpec) bool { return spec.Path.Value == `"C"` }) {
		return nil
	}
	file := fset.File(syntax.Package)
	line := func(pos token.Pos) int { return file.PositionFor(pos, false).Line }
	marked := &instrumented{}
	inserts := map[int]string{}
	for node := range ast.Preorder(syntax) {
		if fn, ok := node.(*ast.FuncDecl); ok && fn.Body != nil && len(fn.Body.List) > 0 {
			marked.funcs = append(marked.funcs, testrun.Func{Name: nameOf(fn), Line: line(fn.Pos()), From: line(fn.Body.Lbrace), To: line(fn.Body.Rbrace)})
		}
		for _, block := range blocksOf(statementsOf(node)) {
			inserts[file.Offset(block[0].Pos())] = fmt.Sprintf("%s[%d] = 1; ", variable, len(marked.blocks))
			marked.blocks = append(marked.blocks, linesOf(block, line))
		}
	}
	if len(marked.blocks) == 0 {
		return nil
	}
	// The directive makes vet name the original. A byte order mark may only come first.
	marked.text = fmt.Appendf(nil, "//line %s:1:1\n", name)
	from := len(text) - len(bytes.TrimPrefix(text, []byte("\ufeff")))
	for _, at := range slices.Sorted(maps.Keys(inserts)) {
		marked.text = append(append(marked.text, text[from:at]...), inserts[at]...)
		from = at
	}
	marked.text = append(marked.text, text[from:]...)
	marked.marks = fmt.Appendf(nil, hitsSource, syntax.Name.Name, variable, len(marked.blocks), hits)
	return marked
}

func nameOf(fn *ast.FuncDecl) string {
	if fn.Recv.NumFields() > 0 {
		for node := range ast.Preorder(fn.Recv.List[0].Type) {
			if owner, ok := node.(*ast.Ident); ok {
				return owner.Name + "." + fn.Name.Name
			}
		}
	}
	return fn.Name.Name
}

// statementsOf returns the statements that a node runs in turn. The body of a switch has none but in its clauses.
func statementsOf(node ast.Node) []ast.Stmt {
	switch node := node.(type) {
	case *ast.CaseClause:
		return node.Body
	case *ast.CommClause:
		return node.Body
	case *ast.BlockStmt:
		if !slices.ContainsFunc(node.List, isClause) {
			return node.List
		}
	}
	return nil
}

func isClause(s ast.Stmt) bool {
	switch s.(type) {
	case *ast.CaseClause, *ast.CommClause:
		return true
	}
	return false
}

// blocksOf cuts statements after each that may branch.
func blocksOf(statements []ast.Stmt) (blocks [][]ast.Stmt) {
	open := false
	for _, s := range statements {
		if _, empty := s.(*ast.EmptyStmt); empty {
			continue
		}
		if !open {
			blocks = append(blocks, nil)
		}
		blocks[len(blocks)-1] = append(blocks[len(blocks)-1], s)
		switch s.(type) {
		case *ast.AssignStmt, *ast.DeclStmt, *ast.ExprStmt, *ast.IncDecStmt, *ast.SendStmt, *ast.DeferStmt, *ast.GoStmt:
			open = true
		default:
			open = false
		}
	}
	return blocks
}

// linesOf returns the lines on which a block has code of its own, and not of a block inside it.
func linesOf(block []ast.Stmt, line func(token.Pos) int) (lines []int) {
	for _, s := range block {
		ast.Inspect(s, func(node ast.Node) bool {
			if _, braces := node.(*ast.BlockStmt); braces || node == nil {
				return false
			}
			lines = append(lines, line(node.Pos()))
			return true
		})
	}
	return slices.Compact(lines)
}

// coverage counts a line as run if any block on it ran.
func (f *instrumented) coverage(hits []byte) testrun.Coverage {
	ran := map[int]bool{}
	for i, lines := range f.blocks {
		for _, line := range lines {
			ran[line] = ran[line] || hits[i] != 0
		}
	}
	c := testrun.Coverage{Funcs: f.funcs}
	for _, line := range slices.Sorted(maps.Keys(ran)) {
		if ran[line] {
			c.Run = append(c.Run, line)
		} else {
			c.Missed = append(c.Missed, line)
		}
	}
	return c
}
