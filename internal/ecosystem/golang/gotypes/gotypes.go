// Package gotypes type-checks Go packages from source, for any system and build
// tags, and compares their APIs. It compiles nothing, so it needs no warm cache.
// A check's script starts it in the sandbox: it is this very program, under Name.
package gotypes

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/tools/go/packages"
)

// Name is the program's. It takes "check" or "api", and then folders, or the files of one program.
const Name = "mm-go-types"

func init() {
	verbs := map[string]func(io.Writer, []string) error{"check": check, "api": writeAPI}
	if filepath.Base(os.Args[0]) != Name || len(os.Args) < 3 || verbs[os.Args[1]] == nil {
		return
	}
	debug.SetGCPercent(400) // nearly all that it allocates stays in use
	if err := verbs[os.Args[1]](os.Stdout, os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0) // os.Exit would run the hooks of a -race or -cover build
}

// loaded are the packages that were asked for.
type loaded struct {
	roots []*packages.Package
	here  string
	dirs  map[string]bool
}

func isFile(operand string) bool {
	info, err := os.Stat(operand)
	return err == nil && !info.IsDir()
}

func load(operands []string, tests bool) (*loaded, error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	l := &loaded{here: here, dirs: map[string]bool{}}
	for _, operand := range operands {
		if isFile(operand) {
			operand = filepath.Dir(operand)
		}
		l.dirs[filepath.Join(here, operand)] = true
	}
	l.roots, err = packages.Load(&packages.Config{
		Mode:  packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedTypes | packages.NeedTypesSizes | packages.NeedModule,
		Tests: tests, Env: append(os.Environ(), "GOPACKAGESDRIVER=off"), ParseFile: l.parse,
	}, operands...)
	return l, err
}

// parse leaves out the bodies of other packages' functions. The errors that this causes there are never read.
func (l *loaded) parse(fset *token.FileSet, name string, text []byte) (*ast.File, error) {
	file, err := parser.ParseFile(fset, name, text, parser.SkipObjectResolution)
	// What cgo writes lies elsewhere, and names its source in a line directive.
	if !l.dirs[filepath.Dir(name)] && !l.dirs[filepath.Dir(fset.Position(file.Package).Filename)] {
		for _, d := range file.Decls {
			if fn, ok := d.(*ast.FuncDecl); ok {
				fn.Body = nil
			}
		}
	}
	return file, err
}

// complaints returns a package's errors as the compiler prints them.
func (l *loaded) complaints(p *packages.Package) (lines []string) {
	// After a syntax error, type errors are noise.
	unparsed := slices.ContainsFunc(p.Errors, func(e packages.Error) bool { return e.Kind == packages.ParseError })
	// A program that is run by its name may import what its module does not require.
	unresolved := p.PkgPath == "command-line-arguments" && slices.ContainsFunc(p.Errors, func(e packages.Error) bool {
		return strings.HasPrefix(e.Msg, "could not import ")
	})
	for _, e := range p.Errors {
		place, inside := strings.CutPrefix(e.Pos, l.here+"/")
		if inside && (e.Kind == packages.ParseError || !unparsed && !unresolved) && !strings.HasPrefix(e.Msg, "\t") {
			lines = append(lines, place+": "+strings.ReplaceAll(e.Msg, l.here+"/", ""))
		}
	}
	return lines
}

// check prints the errors of packages and their tests.
func check(out io.Writer, operands []string) error {
	l, err := load(operands, true)
	if err != nil {
		return err
	}
	var lines []string
	for _, p := range l.roots {
		lines = append(lines, l.complaints(p)...)
		if p.Name == "" && len(p.Errors) > 0 {
			err = p.Errors[0] // it was not found
		}
	}
	for _, line := range slices.Compact(slices.Sorted(slices.Values(lines))) {
		fmt.Fprintln(out, line)
	}
	if len(lines) > 0 {
		return fmt.Errorf("%s does not compile", strings.Join(operands, " "))
	}
	return err
}
