package guided

import (
	"cmp"
	"errors"
	"go/ast"
	"go/token"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/mm/agentloop"
	"example.com/mm/internal/agent/brief"
	"example.com/mm/internal/text/lazy"
)

// take puts an answer for a file into a draft.
func (e *edit) take(d *draft, name string, said agentloop.Event) (unfit error) {
	file := d.file(name)
	answer, share := parseReply(said.Text, path.Ext(name) == ".md"), mostOfIt
	if e.intent.Says(shortens()) {
		share = someOfIt
	}
	switch code := answer.goCode(); {
	case said.Flaw == agentloop.FlawCutOff:
		return errCutOff
	case len(answer.blocks) == 0:
		return errNoCode
	case file != nil && file.Syntax == nil && !e.mayReplace(file, answer.whole()):
		return errors.New("is some other text, and not a new version of the file")
	case !brief.IsGo(name) || file != nil && file.Syntax == nil:
		unfit = d.replaceFile(name, answer, share)
	case len(code) == 0:
		return errNotGo
	default:
		if file == nil {
			d.write(name, "package "+packageFor(d, name, code)+"\n")
		}
		unfit = e.merge(d, name, code)
	}
	if unfit == nil && len(d.placed) == 0 {
		return errUnchanged
	}
	return unfit
}

// mayReplace reports whether a text may take a file's place. No check would notice another text in place of prose or untested code.
func (e *edit) mayReplace(old *brief.File, text string) bool {
	return (!isDiff(text) || isDiff(old.Text)) && (e.mayReword(old) || isVersionOf(old.Text, text))
}

// mayReword reports whether the request calls for other words, and has no order of another kind for the file.
func (e *edit) mayReword(file *brief.File) bool {
	may := e.intent.Says(rewords())
	for _, clause := range e.intent.Clauses() {
		if clause.Change() && slices.ContainsFunc(e.draft.code.Named(clause.String()), func(named *brief.File) bool { return named.Path == file.Path }) {
			if may = clause.Says(rewords()); may {
				break
			}
		}
	}
	return may
}

// isVersionOf reports whether a text has enough words of an old one to be an edit of it.
func isVersionOf(old, text string) bool {
	const fewWords = 3 // of a setting or a placeholder, of which none may stay
	was, is := strings.Fields(old), strings.Fields(text)
	left, kept := map[string]int{}, 0
	for _, word := range was {
		left[word]++
	}
	for _, word := range is {
		if left[word]--; left[word] >= 0 {
			kept++
		}
	}
	return len(was) <= fewWords || 3*kept >= min(len(was), len(is))
}

// isDiff reports whether a text is a diff, and does not just show one in a block.
func isDiff(text string) bool {
	own, _, _ := strings.Cut(text, "```")
	return diffLines().MatchString(own)
}

// diffLines matches a diff's head, or a line that is taken out with its replacement.
var diffLines = lazy.Regexp(`\A(?:--- |diff |@@ )|(?m)^-.*\n\+`)

var notInPackageName = lazy.Regexp(`^\PL+|[^\pL\pN]`)

// packageFor chooses the package of a new Go file: that of its neighbours, or else the model's.
func packageFor(d *draft, name string, code []*brief.File) string {
	if siblings := d.siblings(name); len(siblings) > 0 {
		return strings.TrimSuffix(siblings[0].Syntax.Name.Name, "_test")
	}
	if said := code[0].Syntax.Name.Name; said != noPackage {
		return said
	}
	if slices.ContainsFunc(code, func(file *brief.File) bool { return file.Find("main") != nil }) {
		return "main"
	}
	return cmp.Or(notInPackageName().ReplaceAllString(path.Base(path.Dir(name)), ""), "main")
}

// merge puts declarations into a file. Those that belong in another file are left out, as are tests among the code.
func (e *edit) merge(d *draft, name string, code []*brief.File) error {
	for _, file := range code {
		d.offered = append(slices.Clone(d.offered), file.Syntax.Imports...)
		for _, now := range file.Decls {
			old, here := find(d.siblings(name), now), d.file(name)
			if old == nil && now.Name() == e.to {
				old = e.goneIn(here)
			}
			switch {
			case !e.belongs(d, here, now, old):
			case old == nil:
				d.add(name, now)
			default:
				if err := d.replace(old, now, true); err != nil {
					return err
				}
				if now.Name() == e.to && old.Name() != e.to && token.IsIdentifier(e.to) {
					d.follow(here, old.Name(), e.to)
				}
			}
		}
	}
	if old := e.goneIn(d.file(name)); old != nil && e.to == "" && find(code, old) == nil {
		d.splice(old.File, old.Doc, old.End, "")
		d.placed = append(d.placed, old.Name())
	}
	return nil
}

// goneIn returns the declaration that the request renames or removes, if a file still has it.
func (e *edit) goneIn(file *brief.File) *brief.Decl {
	if e.gone == nil || e.gone.File.Path != file.Path {
		return nil
	}
	return file.Find(e.gone.Name())
}

// belongs reports whether a declaration that was given for a file is to go there, in place of old if that is set.
func (e *edit) belongs(d *draft, file *brief.File, now, old *brief.Decl) bool {
	switch {
	case old != nil:
		original := d.code.File(file.Path)
		if original == nil || original.Find(old.Name()) == nil {
			return old.File == file // it is the model's own
		}
		// A test that was there is changed only to follow a name, or where the request says so.
		frozen := isTest(old) && e.gone == nil && !e.isPart && !e.intent.Says(changesTests())
		shown, partly := e.partly[file.Path]
		return old.File == file && !frozen && (!partly || slices.Contains(shown, old.Name()))
	case isTest(now):
		return brief.IsGoTest(file.Path) && (e.gone == nil || e.intent.Says(wantsTests()))
	case now.Name() == "main":
		return file.Syntax.Name.Name == "main" && !brief.IsGoTest(file.Path)
	}
	// What another file was just given is not wanted here too.
	_, isFunc := now.Node.(*ast.FuncDecl)
	return !isFunc || find(slices.Collect(maps.Values(d.files)), now) == nil
}
