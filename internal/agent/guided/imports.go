package guided

import (
	"bytes"
	"cmp"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/tools/go/ast/astutil"

	"example.com/mm/internal/agent/brief"
	"example.com/mm/internal/text/lazy"
)

// fixImports adds the imports that the draft's Go files lack, and drops those that they no longer use.
// goimports would do that by running go, outside the sandbox, on the repository's own settings.
func (d *draft) fixImports(standard func() []string) {
	for _, name := range d.paths() {
		file := d.files[name]
		if file.Syntax == nil {
			continue
		}
		set := token.NewFileSet()
		syntax, err := parser.ParseFile(set, name, file.Text, parser.ParseComments)
		if err != nil {
			continue
		}
		used, changed := d.qualifiers(file, syntax), false
		for _, spec := range slices.Clone(syntax.Imports) {
			imported, alias := pathOf(spec), aliasOf(spec)
			if known := cmp.Or(alias, nameOf(imported)); used[known] {
				delete(used, known)
			} else if d.surelyUnused(name, spec, standard) {
				changed = astutil.DeleteNamedImport(set, syntax, alias, imported) || changed
			}
		}
		for _, missing := range slices.Sorted(maps.Keys(used)) {
			if alias, imported := d.importFor(name, missing, standard); imported != "" {
				changed = astutil.AddNamedImport(set, syntax, alias, imported) || changed
			}
		}
		var printed bytes.Buffer
		if changed && format.Node(&printed, set, syntax) == nil {
			// Only the head is taken, so that the rest keeps its layout.
			fixed := brief.Parse(name, printed.String())
			d.write(name, fixed.Text[:headEnd(fixed)]+file.Text[headEnd(file):])
		}
	}
}

// headEnd returns where a file's imports end, or else its package clause, with the rest of that line.
func headEnd(file *brief.File) int {
	end := file.Syntax.Name.End()
	for _, node := range file.Syntax.Decls {
		if group, ok := node.(*ast.GenDecl); ok && group.Tok == token.IMPORT {
			end = group.End()
		}
	}
	line, _, _ := strings.Cut(file.Text[file.Offset(end):], "\n")
	if strings.HasPrefix(strings.TrimSpace(line), "//") {
		return file.Offset(end) + len(line)
	}
	return file.Offset(end)
}

// qualifiers returns each x of an x.Y that neither the file nor the rest of its package declares.
func (d *draft) qualifiers(file *brief.File, syntax *ast.File) map[string]bool {
	used := map[string]bool{}
	for n := range ast.Preorder(syntax) {
		if selector, ok := n.(*ast.SelectorExpr); ok {
			if id, ok := selector.X.(*ast.Ident); ok && id.Obj == nil {
				used[id.Name] = true
			}
		}
	}
	for _, sibling := range d.siblings(file.Path) {
		if sibling.Syntax.Name.Name == syntax.Name.Name {
			maps.DeleteFunc(used, func(name string, _ bool) bool { return sibling.Find(name) != nil })
		}
	}
	return used
}

// surelyUnused reports whether an import whose guessed name is not used can be dropped: that guess must be right.
func (d *draft) surelyUnused(name string, spec *ast.ImportSpec, standard func() []string) bool {
	imported, alias, old := pathOf(spec), aliasOf(spec), d.code.File(name)
	switch {
	case alias == "_" || alias == "." || imported == "C":
		return false
	case alias != "" || old == nil || !strings.Contains(old.Text, spec.Path.Value):
		return true
	}
	// If the file still has the name though no package does, the name was guessed wrong.
	stillNamed := slices.Contains(brief.Idents(d.file(name).Syntax), nameOf(imported))
	usedBefore := old.Syntax != nil && slices.Contains(brief.Idents(old.Syntax), nameOf(imported)) && strings.Contains(old.Text, nameOf(imported)+".")
	return usedBefore && !stillNamed || slices.Contains(standard(), imported)
}

// importFor finds the package that a file means by a name: as its neighbours
// import it, in the standard library, in the repository, or as the model imported it.
func (d *draft) importFor(file, name string, standard func() []string) (alias, imported string) {
	isIt := func(spec *ast.ImportSpec) bool { return cmp.Or(aliasOf(spec), nameOf(pathOf(spec))) == name }
	specs := slices.DeleteFunc(slices.Clone(d.offered), func(spec *ast.ImportSpec) bool { return !isIt(spec) })
	offered := ""
	if len(specs) > 0 {
		offered = pathOf(specs[0])
	}
	for _, sibling := range d.siblings(file) {
		if i := slices.IndexFunc(sibling.Syntax.Imports, isIt); i >= 0 {
			return aliasOf(sibling.Syntax.Imports[i]), pathOf(sibling.Syntax.Imports[i])
		}
	}
	known := slices.DeleteFunc(slices.Concat(standard(), d.ownPackages(path.Dir(file))), func(p string) bool { return nameOf(p) != name })
	switch {
	case slices.Contains(known, offered):
		return "", offered
	case len(known) > 0:
		// Of math/rand and crypto/rand the shorter is the usual one, and of the two templates, text's.
		return "", slices.MinFunc(known, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(b, a)) })
	case offered != "":
		return aliasOf(specs[0]), offered
	}
	return "", ""
}

// ownPackages returns the import paths of the repository's packages, but for one.
func (d *draft) ownPackages(except string) (paths []string) {
	seen := map[string]bool{except: true}
	for _, name := range slices.Concat(d.code.Paths, d.paths()) {
		if dir := path.Dir(name); brief.IsGo(name) && !seen[dir] {
			seen[dir], paths = true, append(paths, d.importPath(dir))
		}
	}
	return paths
}

// importPath returns that of a folder, or "" if no module holds it.
func (d *draft) importPath(dir string) string {
	if mod := d.file(path.Join(dir, "go.mod")); mod != nil {
		return modfile.ModulePath([]byte(mod.Text))
	}
	if dir != "." {
		if parent := d.importPath(path.Dir(dir)); parent != "" {
			return parent + "/" + path.Base(dir)
		}
	}
	return ""
}

func pathOf(spec *ast.ImportSpec) string {
	imported, _ := strconv.Unquote(spec.Path.Value)
	return imported
}

func aliasOf(spec *ast.ImportSpec) string {
	if spec.Name == nil {
		return ""
	}
	return spec.Name.Name
}

var trimmings = lazy.Regexp(`[./]v\d+$|[.-]go$`)

// nameOf guesses a package's name from its path.
func nameOf(imported string) string {
	return strings.TrimPrefix(path.Base(trimmings().ReplaceAllString(imported, "")), "go-")
}
