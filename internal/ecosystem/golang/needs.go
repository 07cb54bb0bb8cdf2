package golang

import (
	"bytes"
	"go/scanner"
	"go/token"
	"io/fs"
	"path"
	"slices"
	"strconv"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/lazy"
)

// scope is a module's folder, as the one that is tested or as a library of that.
type scope struct {
	dir    string
	tested bool
}

// needs is what a module takes from outside its folder.
type needs struct {
	// paths are the packages that it imports and the modules that it requires.
	paths []string
	// roams says that it may read any file of the tree. Paths is then incomplete.
	roams bool
}

// maxScanned is the size of the largest file that is searched for paths.
const maxScanned = 4 << 20

var (
	// wayOut is a path that climbs, or one that leads to the name of the working folder.
	wayOut = lazy.Regexp(`(^|[^.\w])\.\.($|[^.\w])|\w\.\./|PWD\b|/proc/`)
	// roamingImport is a package that starts programs, includes C, or looks for a repository or its modules.
	roamingImport = lazy.Regexp(`^(C|plugin|go/build|go/importer|net/http/cgi)$|` +
		`exec|script|cmd(test)?$|/sh(/|$)|go/packages|analysistest|testcontainers|docker|envtest|terratest|go-git`)
	// roamingNames start a program or tell where the checkout is, by package.
	roamingNames = map[string][]string{
		"os":                    {"Getwd", "StartProcess"},
		"path/filepath":         {"Abs"},
		"runtime":               {"Caller", "Callers", "FuncForPC"},
		"syscall":               {"Getwd", "Getcwd", "Exec", "ForkExec", "StartProcess"},
		"golang.org/x/sys/unix": {"Getwd", "Getcwd", "Exec"},
	}
)

func (t *modules) needsOf(s scope) (n needs) {
	if bytes.Contains(t.Read(".gitmodules"), []byte(s.dir+"/")) {
		return needs{roams: true} // the tree does not have a submodule's files
	}
	for _, r := range t.manifest(s.dir).Require {
		n.paths = append(n.paths, r.Mod.Path)
	}
	for _, name := range t.Files {
		// Tests can read the files of a module below their own.
		if !ecosystem.Within(s.dir, name) || !s.tested && (isTest(name) || !t.owns(s.dir, name)) {
			continue
		}
		if t.leadsOut(name) {
			return needs{roams: true}
		}
		if path.Ext(name) == ".go" && t.owns(s.dir, name) {
			code := t.source(name)
			if code.roams() {
				return needs{roams: true}
			}
			n.paths = append(n.paths, code.imports...)
		}
	}
	n.paths = slices.Compact(slices.Sorted(slices.Values(n.paths)))
	return n
}

// leadsOut reports whether a file is a link that may leave its module, assembly, which can include any file, or data that names a way out.
func (t *modules) leadsOut(name string) bool {
	if target, err := fs.ReadLink(t.FS, name); err == nil {
		dir := path.Dir(name)
		return path.IsAbs(target) || wayOut().MatchString(target) || t.moduleOf(path.Join(dir, target)) != t.moduleOf(dir)
	}
	if path.Ext(name) == ".go" || isManifest(name) || ecosystem.IsProse(name) && !ecosystem.Ignored(name) {
		return false
	}
	if info, err := fs.Stat(t.FS, name); err != nil || info.Size() > maxScanned || path.Ext(name) == ".s" {
		return true
	}
	text, err := fs.ReadFile(t.FS, name)
	return err != nil || wayOut().Match(text)
}

// roams reports whether the code may start a program, or find a path outside its module.
func (s *source) roams() bool {
	var names []string
	for _, imported := range s.imports {
		if roamingImport().MatchString(imported) {
			return true
		}
		names = append(names, roamingNames[imported]...)
	}
	var words scanner.Scanner
	words.Init(token.NewFileSet().AddFile(s.path, -1, len(s.text)), s.text, nil, 0)
	for {
		switch _, kind, word := words.Scan(); kind {
		case token.EOF:
			return false
		case token.IDENT:
			if slices.Contains(names, word) {
				return true
			}
		case token.STRING:
			if text, err := strconv.Unquote(word); err != nil || wayOut().MatchString(text) {
				return true
			}
		}
	}
}
