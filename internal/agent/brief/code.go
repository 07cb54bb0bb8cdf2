package brief

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// maxSource is the largest file that is read at all.
	maxSource = 1 << 20
	// maxFiles bounds the walk of a folder that nobody has tidied, as at the desk.
	maxFiles = 200_000
)

// Code is a tree of files, with its Go declarations read as they are needed.
type Code struct {
	fs fs.FS
	// Paths are all the files, sorted. A folder of dependencies stands for its files, with a slash at its end.
	Paths []string
	// Product reports whether a file may be offered for change: it is no test, and the project's own.
	Product func(name string) bool
	files   map[string]*File
	hidden  func(name string) bool
}

// File is a text file. Its Text has plain line ends and no byte order mark.
type File struct {
	Path, Text string
	// Syntax is nil unless this is Go that parses. Without it, Decls is just Whole.
	Syntax *ast.File
	Decls  []*Decl
	Whole  *Decl
	tokens *token.File
	bom    bool
	crlf   bool
}

// Decl is a top-level declaration of Go, or a whole file of any other kind.
type Decl struct {
	File *File
	// Node is nil for a whole file.
	Node ast.Decl
	// Names are those that it declares; a method's is Type.Method.
	Names []string
	// Doc, Start and End are offsets in the file: of its comment, of its code, and of the end of that.
	Doc, Start, End int
}

// Read lists a tree. With no product test, all but Go's test files are product.
func Read(files fs.FS, product func(string) bool) *Code {
	c := &Code{fs: files, Product: product, files: map[string]*File{}}
	if product == nil {
		c.Product = func(name string) bool { return !IsGoTest(name) }
	}
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error { // what could be read is enough
		switch {
		case err != nil || name == ".":
		case len(c.Paths) >= maxFiles:
			return fs.SkipAll
		case !entry.IsDir():
			c.Paths = append(c.Paths, name)
		case entry.Name() == ".git":
			return fs.SkipDir
		case slices.Contains([]string{"node_modules", "vendor", ".venv", "__pycache__"}, entry.Name()):
			c.Paths = append(c.Paths, name+"/")
			return fs.SkipDir
		}
		return nil
	})
	slices.Sort(c.Paths)
	return c
}

// Without takes files out of the tree, and returns it.
func (c *Code) Without(hidden func(name string) bool) *Code {
	c.hidden, c.Paths = hidden, slices.DeleteFunc(c.Paths, hidden)
	return c
}

// IsGoTest reports whether a file holds Go tests.
func IsGoTest(name string) bool { return strings.HasSuffix(name, "_test.go") }

// Has reports whether there is anything at a path, be it a folder or a file that is not text.
func (c *Code) Has(name string) bool {
	_, err := fs.Lstat(c.fs, name)
	return err == nil
}

// File returns a plain text file, or nil if there is none at that path.
func (c *Code) File(name string) *File {
	file, known := c.files[name]
	if !known {
		if text := c.read(name); text != nil {
			file = Parse(name, string(text))
		}
		c.files[name] = file
	}
	return file
}

func (c *Code) read(name string) []byte {
	if c.hidden != nil && c.hidden(name) {
		return nil
	}
	if info, err := fs.Lstat(c.fs, name); err != nil || !info.Mode().IsRegular() || info.Size() > maxSource {
		return nil
	}
	text, err := fs.ReadFile(c.fs, name)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 || bytes.HasPrefix(text, []byte("version https://git-lfs.")) {
		return nil
	}
	return append([]byte{}, text...)
}

// Holding returns the files, among those whose paths are wanted, that hold any of the texts; with no texts, all of them.
func (c *Code) Holding(wanted func(name string) bool, texts ...string) (files []*File) {
	for _, name := range c.Paths {
		if !wanted(name) {
			continue
		}
		if len(texts) > 0 {
			if content := c.read(name); !slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(content, []byte(text)) }) {
				continue
			}
		}
		if file := c.File(name); file != nil {
			files = append(files, file)
		}
	}
	return files
}

// Package returns the Go files of a folder.
func (c *Code) Package(dir string) []*File {
	return c.Holding(func(name string) bool { return IsGo(name) && path.Dir(name) == dir })
}

// IsGo reports whether a file is Go code, and no test data.
func IsGo(name string) bool {
	return path.Ext(name) == ".go" && !strings.Contains("/"+name, "/testdata/")
}

const bom = "\ufeff"

// Parse reads a file's text.
func Parse(name, text string) *File {
	f := &File{Path: name}
	text, f.bom = strings.CutPrefix(text, bom)
	f.crlf = 2*strings.Count(text, "\r\n") > strings.Count(text, "\n")
	f.Text = text
	if f.crlf {
		f.Text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	f.Whole = &Decl{File: f, End: len(f.Text)}
	if path.Ext(name) == ".go" {
		set := token.NewFileSet()
		if syntax, err := parser.ParseFile(set, name, f.Text, parser.ParseComments|parser.SkipObjectResolution); err == nil {
			f.Syntax, f.tokens = syntax, set.File(syntax.Pos())
			for _, node := range syntax.Decls {
				f.add(node)
			}
			return f
		}
	}
	f.Decls = []*Decl{f.Whole}
	return f
}

// Saved returns a new text for the file, with the line ends and the byte order mark that the file has.
func (f *File) Saved(text string) []byte {
	if f.crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if f.bom {
		text = bom + text
	}
	return []byte(text)
}

func (f *File) add(node ast.Decl) {
	d := &Decl{File: f, Node: node, Start: f.Offset(node.Pos()), End: f.Offset(node.End())}
	var doc *ast.CommentGroup
	switch node := node.(type) {
	case *ast.FuncDecl:
		doc, d.Names = node.Doc, []string{node.Name.Name}
		if node.Recv != nil && len(node.Recv.List) > 0 {
			d.Names[0] = Idents(node.Recv.List[0].Type, "_")[0] + "." + node.Name.Name
		}
	case *ast.GenDecl:
		if node.Tok == token.IMPORT {
			return
		}
		doc = node.Doc
		for _, spec := range node.Specs {
			d.Names = append(d.Names, SpecNames(spec)...)
		}
	}
	d.Doc = d.Start
	if doc != nil {
		d.Doc = f.Offset(doc.Pos())
	}
	if len(d.Names) > 0 {
		f.Decls = append(f.Decls, d)
	}
}

// SpecNames returns the names that one line of a const, var or type declares.
func SpecNames(spec ast.Spec) (names []string) {
	switch spec := spec.(type) {
	case *ast.TypeSpec:
		names = []string{spec.Name.Name}
	case *ast.ValueSpec:
		for _, name := range spec.Names {
			names = append(names, name.Name)
		}
	}
	return names
}

// Idents returns the identifiers in a node, in order, and then the extra ones.
func Idents(node ast.Node, extra ...string) (names []string) {
	for n := range ast.Preorder(node) {
		if id, ok := n.(*ast.Ident); ok {
			names = append(names, id.Name)
		}
	}
	return append(names, extra...)
}

// Offset returns where in the text a position of the file's syntax is.
func (f *File) Offset(pos token.Pos) int { return f.tokens.Offset(pos) }

func (f *File) line(pos token.Pos) int { return f.tokens.PositionFor(pos, false).Line }

// At returns the declaration that holds a line, or nil.
func (f *File) At(line int) *Decl {
	for _, d := range f.Decls {
		if d.Node == nil || f.line(d.Node.Pos()) <= line && line <= f.line(d.Node.End()) {
			return d
		}
	}
	return nil
}

// Find returns the declaration of a name, or nil.
func (f *File) Find(name string) *Decl {
	if i := slices.IndexFunc(f.Decls, func(d *Decl) bool { return slices.Contains(d.Names, name) }); i >= 0 {
		return f.Decls[i]
	}
	return nil
}

// Name is how a sentence refers to the declaration.
func (d *Decl) Name() string {
	if d.Node == nil {
		return d.File.Path
	}
	return d.Names[0]
}

// Code returns the declaration without its comment.
func (d *Decl) Code() string { return d.File.Text[d.Start:d.End] }

// IsFunc reports whether it is a function or a method.
func (d *Decl) IsFunc() bool {
	_, ok := d.Node.(*ast.FuncDecl)
	return ok
}

// bare returns the names by which code uses the declaration.
func (d *Decl) bare() []string {
	if f, ok := d.Node.(*ast.FuncDecl); ok {
		return []string{f.Name.Name}
	}
	return d.Names
}
