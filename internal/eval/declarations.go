package eval

import (
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// Declaration is a top-level func, type, var or const of a Go file. A group in parentheses is one.
type Declaration struct {
	// Name is such as "Parse" or "Version.String". A group has the name of its first member.
	Name string
	// Text is its source, without its doc comment.
	Text string
}

// Declarations returns those of a Go file, as far as it parses.
func Declarations(source []byte) []Declaration {
	positions := token.NewFileSet()
	parsed, _ := parser.ParseFile(positions, "", source, parser.SkipObjectResolution) // the compiler reports errors
	var found []Declaration
	for _, decl := range parsed.Decls {
		file := positions.File(decl.Pos())
		if name := declaredName(decl); name != "" && decl.Pos() < decl.End() {
			found = append(found, Declaration{name, string(source[file.Offset(decl.Pos()):file.Offset(decl.End())])})
		}
	}
	return found
}

// declaredName is empty for imports, and for what does not parse.
func declaredName(decl ast.Decl) string {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		if decl.Recv.NumFields() == 0 {
			return decl.Name.Name
		}
		return strings.TrimPrefix(types.ExprString(decl.Recv.List[0].Type), "*") + "." + decl.Name.Name
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				return spec.Name.Name
			case *ast.ValueSpec:
				return spec.Names[0].Name
			}
		}
	}
	return ""
}

// Changed returns the declarations of before that are changed or gone in after.
// New comments, a new layout or a new place are no change.
func Changed(before, after []Declaration) []Declaration {
	kept := map[string]bool{}
	for _, d := range after {
		kept[d.tokens()] = true
	}
	return slices.DeleteFunc(slices.Clone(before), func(d Declaration) bool { return kept[d.tokens()] })
}

func (d Declaration) tokens() string {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(d.Text)), []byte(d.Text), nil, 0)
	var words []string
	for {
		switch _, kind, literal := s.Scan(); kind {
		case token.EOF:
			return strings.Join(words, " ")
		case token.SEMICOLON, token.COMMA:
			// These come and go with line breaks.
		default:
			words = append(words, kind.String(), literal)
		}
	}
}
