package guided

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"go/ast"
	"go/format"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/agent/brief"
	"example.com/mm/internal/agent/elision"
	"example.com/mm/internal/ecosystem/golang/claims"
	"example.com/mm/internal/gate"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/safetext"
)

// draft is a tree with some of its files changed.
type draft struct {
	code  *brief.Code
	files map[string]*brief.File
	// placed names the declarations and the files that were put in.
	placed []string
	// offered are the imports that came with the model's code.
	offered []*ast.ImportSpec
}

func newDraft(code *brief.Code) *draft { return &draft{code: code, files: map[string]*brief.File{}} }

// The reasons for which an answer is not even tried. Each ends a sentence about the answer.
var (
	errNoCode    = errors.New("holds no block of code")
	errNotGo     = errors.New("holds no whole declaration that parses")
	errUnchanged = errors.New("changes nothing")
	errCutOff    = errors.New("was cut off at the output limit")
)

func errElided(line string) error {
	return fmt.Errorf("has %q in place of code", safetext.Line(line, 80))
}

func (d *draft) file(name string) *brief.File {
	if file := d.files[name]; file != nil {
		return file
	}
	return d.code.File(name)
}

func (d *draft) write(name, text string) { d.files[name] = brief.Parse(name, text) }

func (d *draft) splice(file *brief.File, from, to int, text string) {
	d.write(file.Path, file.Text[:from]+text+file.Text[to:])
}

// siblings returns the Go files in a file's folder, as they are in the draft, with that file first.
func (d *draft) siblings(name string) (files []*brief.File) {
	names := d.paths()
	for _, file := range d.code.Package(path.Dir(name)) {
		names = append(names, file.Path)
	}
	for _, other := range append([]string{name}, names...) {
		if file := d.file(other); file != nil && file.Syntax != nil && path.Dir(other) == path.Dir(name) && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files
}

// find returns the declaration in some files that has any of the names of another.
// Of those whose names may repeat, it is the one that has most of the other's lines.
func find(files []*brief.File, like *brief.Decl) *brief.Decl {
	for _, file := range files {
		for _, old := range file.Decls {
			for _, name := range like.Names {
				if slices.Contains(old.Names, name) && (name != "_" && name != "init" || mostlySame(old.Code(), like.Code())) {
					return old
				}
			}
		}
	}
	return nil
}

func mostlySame(old, now string) bool {
	lines := strings.Split(formatted(old), "\n")
	if len(lines) > 2 {
		lines = lines[1 : len(lines)-1]
	}
	now = formatted(now)
	gone := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return strings.Contains(now, strings.TrimSpace(line)) })
	return 2*len(gone) <= len(lines)
}

var testName = lazy.Regexp(`^(?:Test|Example|Benchmark|Fuzz)(?:$|\P{Ll})`)

func isTest(d *brief.Decl) bool { return d.IsFunc() && testName().MatchString(d.Name()) }

// replace puts a declaration in the place of another. The old comment stays, unless the new one's is wanted and there is one.
func (d *draft) replace(old, now *brief.Decl, withDoc bool) error {
	from, text := old.Start, now.Code()
	if withDoc && now.Doc < now.Start {
		from, text = old.Doc, now.File.Text[now.Doc:now.End]
	}
	if group, ok := now.Node.(*ast.GenDecl); ok && len(old.Names) > 1 && slices.ContainsFunc(old.Names, func(name string) bool { return !slices.Contains(now.Names, name) }) {
		d.replaceSpecs(old.File.Path, now.File, group)
		return nil
	}
	before := old.File.Text[from:old.End]
	if line, found := elision.Find(before, text); found {
		return errElided(line)
	}
	if text = formatted(text); tokensOf(before) != tokensOf(text) || withDoc && strings.Contains(text, "//") && text != formatted(before) {
		d.splice(old.File, from, old.End, text)
		d.placed = append(d.placed, now.Name())
	}
	return nil
}

// replaceSpecs changes some lines of a group of constants, variables or types, and leaves the others.
func (d *draft) replaceSpecs(name string, from *brief.File, group *ast.GenDecl) {
	for _, spec := range group.Specs {
		file, names := d.file(name), brief.SpecNames(spec)
		text := from.Text[from.Offset(spec.Pos()):from.Offset(spec.End())]
		var specs []ast.Spec
		if old := file.Find(names[0]); old != nil && !old.IsFunc() {
			specs = old.Node.(*ast.GenDecl).Specs //nolint:forcetypeassert // it is no function
		}
		i := slices.IndexFunc(specs, func(old ast.Spec) bool { return slices.Equal(brief.SpecNames(old), names) })
		if i < 0 {
			d.splice(file, len(file.Text), len(file.Text), "\n"+group.Tok.String()+" "+text+"\n")
		} else if start, end := file.Offset(specs[i].Pos()), file.Offset(specs[i].End()); tokensOf(file.Text[start:end]) != tokensOf(text) {
			d.splice(file, start, end, text)
		} else {
			continue
		}
		d.placed = append(d.placed, names[0])
	}
}

// add puts a new declaration at the end of a file.
func (d *draft) add(name string, now *brief.Decl) {
	d.write(name, strings.TrimRight(d.file(name).Text, "\n")+"\n\n"+formatted(now.File.Text[now.Doc:now.End])+"\n")
	d.placed = append(d.placed, now.Name())
}

// The share of its size that a file must keep, as a rule and where the request takes something out of it.
const mostOfIt, someOfIt = 0.67, 0.33

// replaceFile gives a file a whole new text. One that is too short is taken for a part of it.
func (d *draft) replaceFile(name string, r reply, share float64) error {
	text, before := r.whole(), ""
	if old := d.file(name); old != nil {
		before = old.Text
	}
	line, elided := elision.Find(before, text)
	// A few lines of code may well be written much shorter, and the checks will tell.
	snippet := gate.IsSource(name) && strings.Count(before, "\n") <= 4
	switch {
	case text == "":
		return errNoCode
	case elided:
		return errElided(line)
	case !snippet && float64(len(text)) < share*float64(len(before)), strings.Count("\n"+text, "\n```")%2 > strings.Count("\n"+before, "\n```")%2:
		return errors.New("is only a part of the file")
	case unnamedBlocks(text) > unnamedBlocks(before):
		return errors.New("has fences that can be read in two ways")
	case brief.IsGo(name) && brief.Parse(name, text).Syntax == nil:
		return errNotGo
	}
	if before != "" { // the file ends as it did
		text = strings.TrimRight(text, "\n") + before[len(strings.TrimRight(before, "\n")):]
	}
	if text != before {
		d.write(name, text)
		d.placed = append(d.placed, name)
	}
	return nil
}

// contents returns the changed files as they are to be stored.
func (d *draft) contents(secrets *safetext.Redactor) (map[string][]byte, error) {
	contents := map[string][]byte{}
	for name, file := range d.files {
		old := d.code.File(name)
		if old == nil {
			old = brief.Parse(name, "")
		}
		text, err := secrets.Unmask(old.Text, file.Text)
		if err != nil {
			return nil, errors.New("would write " + safetext.Mask + " in place of a secret")
		}
		// A file that its owners do not format keeps its layout.
		if brief.IsGo(name) && (old.Syntax == nil || formatted(old.Text) == old.Text) {
			text = formatted(text)
		}
		if text != old.Text {
			contents[name] = old.Saved(text)
		}
	}
	if len(contents) == 0 {
		return nil, errUnchanged
	}
	return contents, nil
}

func (d *draft) paths() []string { return slices.Sorted(maps.Keys(d.files)) }

// holds reports whether a compile error is in what the draft put in.
func (d *draft) holds(f gate.Failure) bool {
	at, ok := d.code.ErrorAt(f)
	if !ok || d.files[at.File.Path] == nil {
		return false
	}
	in := d.files[at.File.Path].At(at.Line)
	return in == nil || slices.Contains(d.placed, in.Name())
}

// fingerprint is the same for drafts of one tree that differ only in comments and layout.
func (d *draft) fingerprint(tree string) string {
	hash := sha256.New()
	for _, name := range d.paths() {
		text := d.files[name].Text
		if d.files[name].Syntax != nil {
			text = tokensOf(text)
		}
		fmt.Fprintf(hash, "%s %q %q", tree, name, text)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:12])
}

func formatted(code string) string {
	if neat, err := format.Source([]byte(code)); err == nil {
		return string(neat)
	}
	return code
}

// tokensOf returns Go code without its comments and its layout.
func tokensOf(code string) string {
	words := slices.DeleteFunc(claims.Tokens([]byte(code)), func(word string) bool { return word == claims.LineEnd })
	return strings.Join(append(words, ""), " ")
}
