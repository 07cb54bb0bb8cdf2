package brief

import (
	"fmt"
	"go/ast"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/gate"
)

// A test that loops over a table runs all the code that any row does, so its
// coverage says little. A copy of it that can run one row alone says which rows
// fail, and what they run that the others do not.

// table is the loop of a test, with the rows that it goes through.
type table struct {
	loop *ast.RangeStmt
	rows *ast.CompositeLit
}

// tableOf returns the loop over a slice that is written out, if a test has just one such at its top.
func tableOf(test *Decl) (found *table) {
	fn, ok := test.Node.(*ast.FuncDecl)
	if !ok || fn.Body == nil {
		return nil
	}
	for _, statement := range fn.Body.List {
		loop, ok := statement.(*ast.RangeStmt)
		if !ok {
			continue
		}
		value := loop.X
		if id, ok := value.(*ast.Ident); ok {
			if value = valueOf(fn.Body, id.Name); value == nil && test.File.Find(id.Name) != nil {
				value = valueOf(test.File.Find(id.Name).Node, id.Name)
			}
		}
		if rows, ok := value.(*ast.CompositeLit); ok && len(rows.Elts) > 1 {
			if _, slice := rows.Type.(*ast.ArrayType); found != nil || !slice {
				return nil
			}
			found = &table{loop, rows}
		}
	}
	return found
}

// valueOf returns what a name is first given in a node, or nil.
func valueOf(node ast.Node, name string) ast.Expr {
	for n := range ast.Preorder(node) {
		switch n := n.(type) {
		case *ast.AssignStmt:
			if id, ok := n.Lhs[0].(*ast.Ident); ok && id.Name == name {
				return n.Rhs[0]
			}
		case *ast.ValueSpec:
			if n.Names[0].Name == name && len(n.Values) > 0 {
				return n.Values[0]
			}
		}
	}
	return nil
}

const rowHelper = `package %s

import (
	mmos "os"
	mmstrconv "strconv"
)

var mmRow int

func mmOtherRow() bool {
	only, err := mmstrconv.Atoi(mmos.Getenv(%q))
	mmRow++
	return err == nil && only >= 0 && only != mmRow-1
}
`

// rowByRow returns test files in which the failing tables heed ecosystem.RowVar, and how many rows each has.
func rowByRow(groups []*failing) (files map[string][]byte, rows map[gate.Test]int) {
	files, rows = map[string][]byte{}, map[gate.Test]int{}
	places := map[*File][]int{}
	for _, g := range groups {
		// Subtests can be run alone as they are.
		if g.test == nil || strings.Contains(g.failures[0].Test, "/") {
			continue
		}
		if t, file := tableOf(g.test), g.test.File; t != nil {
			places[file] = append(places[file], file.Offset(t.loop.Body.Lbrace)+1)
			rows[g.id()] = len(t.rows.Elts)
		}
	}
	for file, offsets := range places {
		text, name := file.Text, file.Syntax.Name.Name
		for _, at := range slices.Backward(slices.Sorted(slices.Values(offsets))) {
			text = text[:at] + " if mmOtherRow() { continue };" + text[at:]
		}
		files[file.Path] = []byte(text)
		files[path.Join(path.Dir(file.Path), "mm_rows_"+name+"_test.go")] = fmt.Appendf(nil, rowHelper, name, ecosystem.RowVar)
	}
	return files, rows
}
