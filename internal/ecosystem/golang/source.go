package golang

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/mm/internal/text/lazy"
)

// source is one Go file, of which only the head is parsed.
type source struct {
	path, pkg string
	text      []byte
	imports   []string
	// constraint is its //go:build and +build lines.
	constraint string
}

var constraintLine = lazy.Regexp(`(?m)^//(?:go:build| ?\+build) (.*)$`)

// readSource takes what it can of a file with errors.
func readSource(name string, text []byte) *source {
	s := &source{path: name, text: text}
	fset := token.NewFileSet()
	head, _ := parser.ParseFile(fset, name, text, parser.ImportsOnly|parser.SkipObjectResolution)
	s.pkg = head.Name.Name
	for _, spec := range head.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		s.imports = append(s.imports, imported)
	}
	above := text
	if head.Package.IsValid() {
		above = text[:fset.Position(head.Package).Offset]
	}
	for _, line := range constraintLine().FindAllSubmatch(above, -1) {
		s.constraint += string(line[1]) + "\n"
	}
	return s
}

func byFolder(code map[string][]byte) map[string][]*source {
	folders := map[string][]*source{}
	for _, name := range slices.Sorted(maps.Keys(code)) {
		folders[path.Dir(name)] = append(folders[path.Dir(name)], readSource(name, code[name]))
	}
	return folders
}

// source reads any file of the tree. One that is missing is empty.
func (t *modules) source(name string) *source { return readSource(name, t.Read(name)) }

func (s *source) usesC() bool { return slices.Contains(s.imports, "C") }

// declaration is a name that a package declares, as F or T.M, with what its users can rely on.
type declaration struct{ name, shape string }

// declarations lists the package-level names of some files, with their methods and fields.
func declarations(files ...*source) (all []declaration) {
	for _, s := range files {
		syntax, _ := parser.ParseFile(token.NewFileSet(), s.path, s.text, parser.SkipObjectResolution)
		for _, d := range syntax.Decls {
			switch d := d.(type) {
			case *ast.FuncDecl:
				all = append(all, funcDeclaration(d))
			case *ast.GenDecl:
				for _, spec := range d.Specs {
					all = append(all, specDeclarations(spec, d.Tok)...)
				}
			}
		}
	}
	return all
}

func funcDeclaration(fn *ast.FuncDecl) declaration {
	d := declaration{fn.Name.Name, typesOf(fn.Recv) + typesOf(fn.Type.TypeParams) + typesOf(fn.Type.Params) + typesOf(fn.Type.Results)}
	if fn.Recv.NumFields() > 0 {
		d.name = bareName(fn.Recv.List[0].Type) + "." + d.name
	}
	return d
}

func specDeclarations(spec ast.Spec, keyword token.Token) (all []declaration) {
	switch spec := spec.(type) {
	case *ast.TypeSpec:
		return typeDeclarations(spec)
	case *ast.ValueSpec:
		for i, name := range spec.Names {
			shape := keyword.String() + " "
			if spec.Type != nil {
				shape += types.ExprString(spec.Type)
			} else if i < len(spec.Values) {
				shape += typeHint(spec.Values[i])
			}
			all = append(all, declaration{name.Name, shape})
		}
	}
	return all
}

func typeDeclarations(spec *ast.TypeSpec) []declaration {
	name, head := spec.Name.Name, "type"+typesOf(spec.TypeParams)
	if spec.Assign.IsValid() {
		head += "="
	}
	record, ok := spec.Type.(*ast.StructType)
	if !ok {
		return []declaration{{name, head + types.ExprString(spec.Type)}}
	}
	all := []declaration{{name, head + "struct"}}
	for _, field := range record.Fields.List {
		if len(field.Names) == 0 {
			all = append(all, declaration{name, "embeds " + types.ExprString(field.Type)})
		}
		for _, member := range field.Names {
			all = append(all, declaration{name + "." + member.Name, types.ExprString(field.Type)})
		}
	}
	return all
}

// typeHint is as much of an expression as decides its type.
func typeHint(value ast.Expr) string {
	if literal, ok := value.(*ast.BasicLit); ok {
		return literal.Kind.String()
	}
	return types.ExprString(value)
}

func typesOf(fields *ast.FieldList) string {
	var all []string
	if fields != nil {
		for _, field := range fields.List {
			all = append(all, slices.Repeat([]string{types.ExprString(field.Type)}, max(len(field.Names), 1))...)
		}
	}
	return "(" + strings.Join(all, ", ") + ")"
}

// bareName returns the T of *T[P].
func bareName(receiver ast.Expr) string {
	name, _, _ := strings.Cut(strings.Trim(types.ExprString(receiver), "(*)"), "[")
	return name
}

// missing returns the old declarations that are gone, or have another shape now.
func missing(old, now []declaration) []declaration {
	kept := map[declaration]bool{}
	for _, d := range now {
		kept[d] = true
	}
	return where(old, func(d declaration) bool { return !kept[d] })
}

func where[T any](all []T, is func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return !is(one) })
}
