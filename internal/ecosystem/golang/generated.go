package golang

import (
	"bytes"
	"context"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/lazy"
)

// generateScript says of each file in "$@" what a generator does to it. Its date shows whether it was written at all.
const generateScript = `kept=$(mktemp -d) && n=0 || exit
for file; do cp "$file" "$kept/$((++n))"; touch -t 200001010000 "$file" "$kept/$n"; done
go generate %s >&2 && n=0 || exit
for file; do
	n=$((n + 1))
	if ! cmp -s "$file" "$kept/$n"; then echo differs; elif [ "$file" -nt "$kept/$n" ]; then echo same; else echo untouched; fi
done`

// editedByHand finds the changed files that a generator wrote on the base, and that it does not give now.
func (i inspection) editedByHand(ctx context.Context) (remarks []ecosystem.Remark, err error) {
	byGenerator := map[string][]string{}
	for _, name := range where(i.Files, isBuilt) {
		if i.result.Has(name) && isGenerated(i.base.Read(name)) {
			dir := i.result.generatorOf(name)
			byGenerator[dir] = append(byGenerator[dir], name)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(byGenerator)) {
		files := byGenerator[dir]
		now, err := i.generate(ctx, false, dir, files)
		if err != nil {
			return nil, err
		}
		// Another version of a generator may give other text, on the base as well.
		was, err := i.generate(ctx, true, dir, where(files, func(name string) bool { return now[name] == "differs" }))
		if err != nil {
			return nil, err
		}
		for _, name := range files {
			remark := ecosystem.Remark{Kind: ecosystem.GeneratedEdited, Subject: name}
			switch {
			case was[name] == "same" || was[name] == "untouched":
				remark.Detail = "This file is generated, and `go generate` gives other text than it now has."
			case now[name] != "same" && !i.explains(name):
				remark.Detail = "This file is generated, and neither the request nor a change to its sources accounts for the edit."
			default:
				continue
			}
			remarks = append(remarks, remark)
		}
	}
	return remarks, nil
}

func isGenerated(text []byte) bool {
	head, _ := parser.ParseFile(token.NewFileSet(), "", text, parser.PackageClauseOnly|parser.ParseComments)
	return ast.IsGenerated(head)
}

var directive = lazy.Regexp(`(?m)^//go:generate .*`)

// generatorOf returns the package whose directives most likely write a file, or "": its own, else one that names it or its folder.
func (t *Code) generatorOf(name string) string {
	own := path.Dir(name)
	for _, dir := range append([]string{own}, t.packagesOf(t.moduleOf(own))...) {
		for _, s := range t.folders()[dir] {
			lines := bytes.Join(directive().FindAll(s.text, -1), nil)
			if len(lines) > 0 && dir == own || bytes.Contains(lines, []byte(path.Base(name))) || bytes.Contains(lines, []byte(path.Base(own)+"/")) {
				return dir
			}
		}
	}
	return ""
}

// generate runs a package's generators, and returns what generateScript says of some files, or nothing if they cannot run.
func (i inspection) generate(ctx context.Context, onBase bool, dir string, files []string) (map[string]string, error) {
	module := i.result.moduleOf(dir)
	if dir == "" || module == "" || len(files) == 0 {
		return nil, nil
	}
	script := i.result.enter(module) + "set --"
	for _, name := range files {
		script += " " + below(module, name)
	}
	out, ok, err := i.run(ctx, onBase, script+"\n"+fmt.Sprintf(generateScript, below(module, dir)))
	said := strings.Fields(string(out))
	if err != nil || !ok || len(said) != len(files) {
		return nil, err
	}
	outcomes := map[string]string{}
	for n, name := range files {
		outcomes[name] = said[n]
	}
	return outcomes, nil
}

var (
	generating = lazy.Regexp(`(?i)\b(re-?)?generate\b|\b(protoc|buf|sqlc|stringer|mockery|wire|\w*gen)\b`)
	// generatorInput matches the paths of what generators usually read, or are made of.
	generatorInput = lazy.Regexp(`(?i)\.(proto|sql|graphqls?|thrift|y|rl|peg|g4|tmpl|tpl|templ|ya?ml|json|csv|txt|xml)$|gen(erat\w+)?(\.go$|/)|(^|/)go\.mod$`)
)

// explains reports whether the request, or a change to what a file may be made from, accounts for an edit that no generator confirms.
func (i inspection) explains(generated string) bool {
	if generating().MatchString(string(requestOf(i.Asked))) {
		return true
	}
	s := i.result.source(generated)
	return slices.ContainsFunc(i.Files, func(name string) bool {
		if ecosystem.IsProse(name) || isTest(name) || isBuilt(name) && isGenerated(i.base.Read(name)) {
			return false
		}
		related := path.Dir(name) == path.Dir(generated) || slices.Contains(s.imports, i.result.importPath(path.Dir(name)))
		return related || generatorInput().MatchString(name) || bytes.Contains(s.text, []byte(path.Base(name)))
	})
}
