package claims

import (
	"go/ast"
	"path"
	"strconv"
	"strings"

	"example.com/mm/internal/ecosystem"
)

// Fixture reports whether tests name a file and no other code does. With byFolder, they may name a folder that holds it.
func (s *Source) Fixture(name string, byFolder bool) bool {
	for literal := range s.product.literals {
		if mentions(literal, name) {
			return false
		}
	}
	for _, p := range s.packages {
		above := p.dir == "." || strings.HasPrefix(name, p.dir+"/")
		for literal := range p.testLiterals() {
			if (above || strings.Contains(literal, "..")) && (isPathOf(p, literal, name) || byFolder && s.leadsTo(p, literal, name)) {
				return true
			}
		}
	}
	return false
}

// leadsTo reports whether a string in a package's tests, read as a path from
// the folder in which they run, is a folder of data that holds a file.
func (s *Source) leadsTo(p *pkg, literal, name string) bool {
	if !relativePath(literal) {
		return false
	}
	folder := strings.TrimSuffix(strings.TrimSuffix(path.Join(p.dir, literal), "/%s"), "/*")
	if !strings.HasPrefix(name, folder+"/") || strings.HasPrefix(p.dir+"/", folder+"/") {
		return false
	}
	// A bare word may be anything, and "docs" is a likelier word than a folder of golden files.
	if !strings.Contains(literal, "/") && ecosystem.IsProse(name) && !p.literals[path.Base(name)] {
		return false
	}
	// What lies beside or below Go code belongs to that code.
	for dir := path.Dir(name); dir != path.Dir(folder); dir = path.Dir(dir) {
		if s.Has(dir) {
			return false
		}
	}
	return true
}

func relativePath(literal string) bool {
	return strings.Trim(literal, "*./") != "" && !path.IsAbs(literal)
}

func isPathOf(p *pkg, literal, name string) bool {
	matched, _ := path.Match(path.Join(p.dir, literal), name) // a string that is no pattern matches nothing
	return matched && relativePath(literal)
}

func (p *pkg) testLiterals() map[string]bool {
	if p.literals != nil {
		return p.literals
	}
	p.literals = map[string]bool{}
	for _, f := range p.files {
		if !f.test {
			continue
		}
		f.literals(p.literals)
		for node := range ast.Preorder(f.File) {
			if call, ok := node.(*ast.CallExpr); ok && typeName(call.Fun) == "Join" {
				p.literals[joined(call.Args)] = true
			}
		}
	}
	return p.literals
}

// joined returns the path that the leading strings of a call to Join make.
func joined(args []ast.Expr) string {
	var elems []string
	for _, arg := range args {
		lit, ok := arg.(*ast.BasicLit)
		if !ok {
			return path.Join(elems...) + "/"
		}
		text, _ := strconv.Unquote(lit.Value)
		elems = append(elems, text)
	}
	return path.Join(elems...)
}

// mentions reports whether a string could be a path or a pattern for a file or its folder.
func mentions(literal, name string) bool {
	pattern := path.Clean(strings.TrimPrefix(literal, "all:"))
	for rest := name; pattern != "*" && pattern != "."; {
		if matched, _ := path.Match(pattern, rest); matched || strings.HasPrefix(rest, pattern+"/") {
			return true
		}
		var more bool
		if _, rest, more = strings.Cut(rest, "/"); !more {
			break
		}
	}
	return false
}
