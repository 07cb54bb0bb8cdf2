package guided

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/agent/brief"
)

// takenAway finds the one declaration that a request renames or removes, and its whole new name.
// Files that the request names settle which of several is meant.
func takenAway(code *brief.Code, r brief.Removal, named []*brief.File) (gone *brief.Decl, to string, unfit error) {
	if r.Name == "" {
		return nil, "", nil
	}
	var all []*brief.Decl
	for _, file := range code.Holding(brief.IsGo, r.Name) {
		for _, d := range file.Decls {
			if declares(d, r.Name) && (r.Owner == "" || d.Name() == r.Owner+"."+r.Name || d.Name() == r.Name && file.Syntax.Name.Name == r.Owner) {
				all = append(all, d)
			}
		}
	}
	if inNamed := slices.DeleteFunc(slices.Clone(all), func(d *brief.Decl) bool { return !slices.Contains(named, d.File) }); len(inNamed) > 0 {
		all = inNamed
	}
	switch {
	case len(all) == 0:
		return nil, "", nil
	case len(all) > 1 || len(all[0].Names) > 1:
		return nil, "", fmt.Errorf("%s is declared more than once, or in a group, so changing it takes tools", r.Name)
	case r.Renamed && r.To == "":
		return nil, "", fmt.Errorf("the request gives no new name for %s, so changing it takes tools", r.Name)
	case r.Renamed:
		to = strings.TrimSuffix(all[0].Name(), r.Name) + r.To
	}
	return all[0], to, nil
}

// follow renames the uses of a package-level name, once the model has renamed its declaration.
// Those of a method or a field take types to find, so they are left to the compiler's errors.
func (d *draft) follow(declared *brief.File, old, now string) {
	for _, holder := range d.code.Holding(brief.IsGo, old) {
		file, set := d.file(holder.Path), token.NewFileSet()
		syntax, err := parser.ParseFile(set, file.Path, file.Text, 0)
		if err != nil {
			continue
		}
		text := file.Text
		for _, use := range slices.Backward(d.usesOf(declared, old, file.Path, syntax)) {
			at := set.File(use).Offset(use)
			text = text[:at] + now + text[at+len(old):]
		}
		if text != file.Text {
			d.write(file.Path, text)
		}
	}
}

// usesOf returns, in order, where a file uses a name that another's package no longer declares.
func (d *draft) usesOf(declared *brief.File, name, file string, syntax *ast.File) (uses []token.Pos) {
	home := path.Dir(declared.Path)
	if path.Dir(file) == home && syntax.Name.Name == declared.Syntax.Name.Name {
		for _, id := range syntax.Unresolved {
			if id.Name == name {
				uses = append(uses, id.Pos())
			}
		}
		slices.Sort(uses)
		return slices.Compact(uses)
	}
	i := slices.IndexFunc(syntax.Imports, func(spec *ast.ImportSpec) bool { return pathOf(spec) == d.importPath(home) })
	if i < 0 {
		return nil
	}
	qualifier := cmp.Or(aliasOf(syntax.Imports[i]), declared.Syntax.Name.Name)
	for n := range ast.Preorder(syntax) {
		if selector, ok := n.(*ast.SelectorExpr); ok && selector.Sel.Name == name {
			if id, ok := selector.X.(*ast.Ident); ok && id.Name == qualifier && id.Obj == nil {
				uses = append(uses, selector.Sel.Pos())
			}
		}
	}
	return uses
}
