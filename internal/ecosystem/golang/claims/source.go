// Package claims works out what Go tests assert, so that two versions of a
// test can be compared by meaning and not by text.
//
// It walks each test as an interpreter would, with helpers inlined and tables
// unrolled, and notes every way in which the test can fail: a claim. A claim
// holds the conditions that lead to the failure, and each condition the inputs,
// calls and expected values that it derives from. Names of variables, messages
// and the style of an assertion leave no trace. Nothing is type-checked, since
// the tests of one side often do not compile against the code of the other.
package claims

import (
	"bytes"
	"go/ast"
	"go/build"
	"go/doc"
	"go/parser"
	"go/token"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/lazy"
)

// Source is the Go code of one tree.
type Source struct {
	fset     *token.FileSet
	packages map[string]*pkg // by folder
	dirOf    func(importPath string) (string, bool)
	product  product
	// Tests are the tree's tests, fuzz tests and examples with an output.
	Tests  []*Test
	bodies map[*Test]*body
}

// pkg is one folder of Go files.
type pkg struct {
	dir   string
	files []*file
	// helper marks a package that exists for the tests of others.
	helper bool
	// decls are the package-level names that tests may be made of; methods are under ".Name".
	decls map[string][]decl
	// methods are the same methods, by the name of their type.
	methods map[string][]decl
	// literals are the strings and joined paths in its test files, once asked for.
	literals map[string]bool
}

type file struct {
	*ast.File
	pkg     *pkg
	path    string
	text    []byte
	test    bool
	plain   bool              // a plain `go test` on this machine compiles it
	imports map[string]string // local name → import path
}

// decl is a package-level function, or a variable, constant or type with its expression.
type decl struct {
	file *file
	fn   *ast.FuncDecl
	expr ast.Expr
	typ  bool
}

// Test is one top-level test. A suite's method and a package-level block of specs run under another.
type Test = ecosystem.Test

// body is the code of a Test.
type body struct {
	source  *Source
	decl    decl
	example *doc.Example
}

// Load parses Go files, given by path. dirOf gives the folder of an import path
// inside the tree. Of a file with errors, it takes what can be parsed.
func Load(files map[string][]byte, dirOf func(importPath string) (string, bool)) *Source {
	s := &Source{fset: token.NewFileSet(), packages: map[string]*pkg{}, dirOf: dirOf, bodies: map[*Test]*body{}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		s.parse(name, files[name])
	}
	s.markHelpers()
	s.product = newProduct()
	for _, dir := range slices.Sorted(maps.Keys(s.packages)) {
		p := s.packages[dir]
		for _, f := range p.files {
			s.index(f)
			if f.test {
				s.findTests(f)
			} else {
				s.product.add(f)
			}
		}
	}
	return s
}

var majorVersion = lazy.Regexp(`[/.]v\d+$`)

func (s *Source) parse(name string, text []byte) {
	syntax, _ := parser.ParseFile(s.fset, name, text, parser.ParseComments|parser.SkipObjectResolution)
	if syntax == nil || syntax.Name == nil {
		return
	}
	dir := path.Dir(name)
	if s.packages[dir] == nil {
		s.packages[dir] = &pkg{dir: dir, decls: map[string][]decl{}, methods: map[string][]decl{}}
	}
	f := &file{File: syntax, pkg: s.packages[dir], path: name, text: text, test: strings.HasSuffix(name, "_test.go"), imports: map[string]string{}}
	f.plain = f.built()
	for _, spec := range syntax.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		local := strings.TrimPrefix(path.Base(majorVersion().ReplaceAllString(imported, "")), "go-")
		if spec.Name != nil {
			local = spec.Name.Name
		}
		if local == "." || local == "_" {
			local += imported
		}
		f.imports[local] = imported
	}
	f.pkg.files = append(f.pkg.files, f)
}

var helperName = lazy.Regexp(`^(test.*|.*(test|testing|testutils?|testhelpers?)|fixtures?|golden|asserts?)$`)

// markHelpers finds the packages that import "testing" or are named like test
// helpers, and that only tests and other such packages import.
func (s *Source) markHelpers() {
	users := map[*pkg][]*file{}
	for _, p := range s.packages {
		for _, f := range p.files {
			for _, imported := range f.imports {
				if dir, ok := s.dirOf(imported); ok && dir != p.dir {
					users[s.packages[dir]] = append(users[s.packages[dir]], f)
				}
				p.helper = p.helper || !f.test && imported == "testing"
			}
		}
		p.helper = p.dir != "." && (p.helper || helperName().MatchString(path.Base(p.dir)))
	}
	inProduct := func(f *file) bool { return !f.test && !f.pkg.helper }
	for changed := true; changed; {
		changed = false
		for _, p := range s.packages {
			if p.helper && (len(users[p]) == 0 || slices.ContainsFunc(users[p], inProduct)) {
				p.helper, changed = false, true
			}
		}
	}
}

// index notes the declarations of a file that tests may be made of.
func (s *Source) index(f *file) {
	add := func(name string, d decl) {
		d.file = f
		f.pkg.decls[name] = append(f.pkg.decls[name], d)
	}
	for _, d := range f.Decls {
		switch d := d.(type) {
		case *ast.FuncDecl:
			if d.Body == nil || !f.test && !f.pkg.helper && !takesTester(d.Type) {
				continue
			}
			if d.Recv != nil {
				for _, receiver := range d.Recv.List {
					owner := typeName(receiver.Type)
					f.pkg.methods[owner] = append(f.pkg.methods[owner], decl{file: f, fn: d})
				}
				add("."+d.Name.Name, decl{fn: d})
			} else {
				add(d.Name.Name, decl{fn: d})
			}
		case *ast.GenDecl:
			if f.test || f.pkg.helper {
				indexSpecs(d.Specs, add)
			}
		}
	}
}

func indexSpecs(specs []ast.Spec, add func(string, decl)) {
	for _, spec := range specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			add(spec.Name.Name, decl{expr: spec.Type, typ: true})
		case *ast.ValueSpec:
			for i, name := range spec.Names {
				d := decl{}
				if len(spec.Values) > 0 {
					d.expr = spec.Values[min(i, len(spec.Values)-1)]
				}
				add(name.Name, d)
			}
		}
	}
}

func (s *Source) findTests(f *file) {
	add := func(name string, reports bool, d decl, example *doc.Example) {
		test := &Test{Language: "Go", Dir: f.pkg.dir, Name: name, Reports: reports, Built: f.plain}
		s.Tests, s.bodies[test] = append(s.Tests, test), &body{s, d, example}
	}
	examples := map[string]*doc.Example{}
	for _, example := range doc.Examples(f.File) {
		if example.Output != "" || example.EmptyOutput {
			examples["Example"+example.Name] = example
		}
	}
	for _, d := range f.Decls {
		fn, ok := d.(*ast.FuncDecl)
		if !ok || fn.Body == nil {
			continue
		}
		switch name := fn.Name.Name; {
		case fn.Recv != nil && len(fn.Recv.List) == 1 && hasTestPrefix(name, "Test") && fn.Type.Results == nil:
			add(typeName(fn.Recv.List[0].Type)+"."+name, false, decl{file: f, fn: fn}, nil)
		case fn.Recv != nil || name == "TestMain":
		case hasTestPrefix(name, "Test") || hasTestPrefix(name, "Fuzz") || examples[name] != nil:
			add(name, true, decl{file: f, fn: fn}, examples[name])
		}
	}
	for _, d := range f.pkg.decls["_"] {
		if call, ok := d.expr.(*ast.CallExpr); ok && d.file == f && len(call.Args) > 1 {
			if title, ok := call.Args[0].(*ast.BasicLit); ok {
				add(title.Value, false, d, nil)
			}
		}
	}
}

func (f *file) built() bool {
	machine := build.Default
	machine.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(f.text)), nil }
	ok, _ := machine.MatchFile(path.Split(f.path))
	return ok
}

func hasTestPrefix(name, prefix string) bool {
	rest, ok := strings.CutPrefix(name, prefix)
	first, _ := utf8.DecodeRuneInString(rest)
	return ok && !unicode.IsLower(first)
}

// typeName returns the bare name in a type such as *pkg.Name[T].
func typeName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	case *ast.StarExpr:
		return typeName(e.X)
	case *ast.IndexExpr:
		return typeName(e.X)
	case *ast.IndexListExpr:
		return typeName(e.X)
	}
	return ""
}

// isTester reports whether a type is *testing.T or one of its kin.
func isTester(e ast.Expr) bool {
	if star, ok := e.(*ast.StarExpr); ok {
		e = star.X
	}
	name := typeName(e)
	_, qualified := e.(*ast.SelectorExpr)
	return name == "TestingT" || qualified && slices.Contains([]string{"T", "TB", "B", "F", "C"}, name)
}

func takesTester(fn *ast.FuncType) bool {
	return slices.ContainsFunc(fn.Params.List, func(f *ast.Field) bool { return isTester(f.Type) })
}
