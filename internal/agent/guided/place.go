package guided

import (
	"slices"
	"strings"

	"example.com/mm/internal/agent/brief"
	"example.com/mm/internal/gate"
)

// place puts an answer's declarations where those of their names are. It takes
// none that the model was not shown, no test, and nothing new that is not used.
func place(b *brief.Brief, focus *brief.Decl, answer reply) (_ *draft, unfit error) {
	d, code := newDraft(b.Code), answer.goCode()
	switch {
	case len(answer.blocks) == 0:
		return d, errNoCode
	case focus.File.Syntax == nil:
		unfit = d.replaceFile(focus.File.Path, answer, mostOfIt)
	case len(code) == 0:
		return d, errNotGo
	default:
		unfit = d.fix(b, focus, code)
	}
	if unfit == nil && len(d.placed) == 0 {
		unfit = errUnchanged
	}
	return d, unfit
}

func (d *draft) fix(b *brief.Brief, focus *brief.Decl, code []*brief.File) error {
	var fresh []*brief.Decl
	// Of two versions in one answer the later is the corrected one, unless it is the old code again.
	for _, file := range code {
		d.offered = append(d.offered, file.Syntax.Imports...)
		for _, now := range file.Decls {
			shown := shownAs(b, focus, now)
			switch {
			case shown == nil && !isTest(now) && find(d.siblings(focus.File.Path), now) == nil:
				fresh = append(fresh, now)
			case shown != nil && tokensOf(shown.Code()) != tokensOf(now.Code()):
				if old := find([]*brief.File{d.file(shown.File.Path)}, now); old == nil {
					return errNotGo
				} else if err := d.replace(old, now, false); err != nil {
					return err
				}
			}
		}
	}
	for grown := true; grown; {
		grown = false
		for _, now := range fresh {
			if find(d.siblings(focus.File.Path), now) == nil && d.needs(b, now) {
				d.add(focus.File.Path, now)
				grown = true
			}
		}
	}
	return nil
}

// shownAs returns the declaration, among those that the model saw, that another is a new version of.
func shownAs(b *brief.Brief, focus, now *brief.Decl) *brief.Decl {
	for _, s := range append([]brief.Suspect{{Decl: focus}}, b.Suspects...) {
		if old := find([]*brief.File{s.File}, now); old != nil && (s.Node == nil || old == s.Decl) {
			return old
		}
	}
	return nil
}

// needs reports whether the draft uses a declaration, or the compiler missed it.
func (d *draft) needs(b *brief.Brief, now *brief.Decl) bool {
	return slices.ContainsFunc(now.Names, func(name string) bool {
		name = name[strings.LastIndexByte(name, '.')+1:]
		for _, file := range d.files {
			if name != "main" && name != "init" && name != "_" && file.Syntax != nil && slices.Contains(brief.Idents(file.Syntax), name) {
				return true
			}
		}
		return slices.ContainsFunc(b.Failures, func(f gate.Failure) bool {
			return f.Build && slices.Contains(strings.FieldsFunc(f.Output, notInName), name)
		})
	})
}

func notInName(r rune) bool { return strings.ContainsRune(" \t\n.:,()*", r) }
