package guided

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/internal/brief"
	"example.com/mm/internal/gate"
	"example.com/mm/internal/phrase"
)

const (
	// triesPerFile is how often a file is asked for before it is passed over, and editRounds how often the checks are run.
	triesPerFile, editRounds = 3, 6
	// surveyWait is how long the checks may take on a candidate. Slower ones are left to the gate.
	surveyWait = 2 * time.Minute
)

// edit is one run of Edit.
type edit struct {
	*Guide
	intent brief.Intent
	start  *State
	draft  *draft
	// gone is the name that the request removes or, if renamed is set, renames.
	gone    string
	renamed bool
	// picked is set if the model chose the files.
	picked bool
}

// Edit has the model make a change file by file, and write again the files that
// the checks then complain of.
func (g *Guide) Edit(ctx context.Context, s *State) (Result, error) {
	result := Result{State: s}
	b, err := g.Brief(ctx, s)
	if err != nil {
		return result, err
	}
	e := &edit{Guide: g, intent: brief.IntentOf(b.Request), start: s, draft: newDraft(b.Code)}
	e.gone, e.renamed = e.intent.TakenAway()
	targets, err := e.targets(ctx, b)
	switch {
	case err != nil:
		return result, err
	case len(targets) == 0 || len(targets) > maxTargets:
		return result, g.Host.Report(ctx, Trial{Text: fmt.Sprintf("there are %s to change, and a model that is led takes 1 to %d", phrase.Count(len(targets), "file"), maxTargets)})
	}
	now := s
	for round, todo := 0, targets; round < editRounds && len(todo) > 0; round++ {
		for i, name := range todo {
			if round == 0 && i > 0 && e.draft.files[name] != nil {
				continue // the worker has followed a new name there
			}
			if err := e.rewrite(ctx, now, name); err != nil {
				return result, err
			}
		}
		if now, err = e.check(ctx, now); err != nil || now == s {
			return result, err
		}
		if result.State == s || badness(now) <= badness(result.State) {
			result.State, result.Solved = now, len(now.Failures) == 0 && e.complete(targets)
		}
		if todo, err = e.implicated(ctx, now, targets, round); err != nil {
			return result, err
		}
	}
	return result, nil
}

// complete reports whether each file that had to change has. Of those that the model picked, only the tests had to.
func (e *edit) complete(targets []string) bool {
	return !slices.ContainsFunc(targets, func(name string) bool {
		return e.draft.files[name] == nil && (!e.picked || brief.IsGoTest(name) && e.intent.Says(wantsTests))
	})
}

func badness(s *State) (n int) {
	for _, f := range s.Failures {
		if n++; f.Build {
			n += 100
		}
	}
	return n
}

// check stores the draft, and finds out what it breaks. It returns the last state if the draft is no different.
func (e *edit) check(ctx context.Context, last *State) (*State, error) {
	began := time.Now()
	e.addModule()
	tree, unfit, err := e.store(ctx, e.start.Tree, e.draft)
	if unfit != nil || err != nil || tree == last.Tree {
		return last, err
	}
	survey, err := e.Gate.Survey(ctx, tree, surveyWait)
	if err != nil {
		return nil, err
	}
	// What failed before is not the draft's doing, though the job may not have waited to find that out.
	if start := e.start; len(survey.Failures) > 0 && !start.Survey.Ran {
		if start.Survey, err = e.Gate.Survey(ctx, start.Tree, surveyWait); err != nil {
			return nil, err
		}
		start.Others = start.Survey.Failures
	}
	now := &State{Tree: tree, Survey: survey}
	now.Failures = slices.DeleteFunc(slices.Clone(survey.Failures), func(f gate.Failure) bool { return slices.ContainsFunc(e.start.Others, f.Same) })
	text := "changed " + strings.Join(e.draft.paths(), ", ")
	if len(now.Failures) > 0 {
		text += "; failing: " + summary(now.Failures)
	}
	return now, e.Host.Report(ctx, Trial{Text: text, Took: time.Since(began)})
}

// addModule writes the go.mod that new Go code lacks.
func (e *edit) addModule() {
	isModule := func(name string) bool { return path.Base(name) == "go.mod" }
	if slices.ContainsFunc(e.draft.paths(), brief.IsGo) && !slices.ContainsFunc(e.draft.code.Paths, func(name string) bool { return isModule(name) || brief.IsGo(name) }) {
		e.draft.write("go.mod", "module app\n\ngo 1.22\n")
	}
}

// implicated returns the files to ask for again. A compile error names its
// file. For a failing test, the code and the tests that the model wrote take turns.
func (e *edit) implicated(ctx context.Context, now *State, targets []string, round int) (names []string, err error) {
	if len(now.Failures) == 0 {
		return nil, nil
	}
	b, err := e.Brief(ctx, now)
	if err != nil {
		return nil, err
	}
	for _, f := range now.Failures {
		if at, ok := b.Code.ErrorAt(f); ok && !slices.Contains(names, at.File.Path) && len(names) < maxTargets {
			names = append(names, at.File.Path)
		}
	}
	if len(names) > 0 {
		return names, nil
	}
	// A test that was there before is never what is wrong.
	ownTests := !slices.ContainsFunc(now.Failures, func(f gate.Failure) bool {
		return slices.ContainsFunc(e.draft.code.Package(f.Dir), func(file *brief.File) bool { return file.Find(f.TopTest()) != nil })
	})
	tests := ownTests && round%2 == 0 && slices.ContainsFunc(targets, brief.IsGoTest)
	return slices.DeleteFunc(slices.Clone(targets), func(name string) bool { return brief.IsGoTest(name) != tests || e.draft.files[name] == nil }), nil
}

// rewrite asks for one file's change until the answer is of use.
func (e *edit) rewrite(ctx context.Context, now *State, name string) error {
	// A model seldom mends a test of its own, and often writes a sound one at the next go.
	if brief.IsGoTest(name) && e.gone == "" {
		now = e.start
		delete(e.draft.files, name)
	}
	b, err := e.Brief(ctx, now)
	if err != nil {
		return err
	}
	q, unfit := e.questionFor(b, name)
	for tries := 0; tries < triesPerFile && q.Task != ""; tries++ {
		q.Repeats = tries
		said, err := e.Host.Ask(ctx, q)
		if err != nil {
			return err
		}
		next := &draft{code: e.draft.code, files: maps.Clone(e.draft.files), offered: e.draft.offered}
		if unfit = e.take(next, name, said); unfit == nil {
			e.draft = next
			return nil
		}
		if err := e.Host.Report(ctx, Trial{Text: "the answer for " + name + " " + unfit.Error()}); err != nil {
			return err
		}
	}
	if q.Task == "" {
		return e.Host.Report(ctx, Trial{Text: name + " " + unfit.Error()})
	}
	return nil
}

// questionFor shows a file, after what has been written for the others.
func (e *edit) questionFor(b *brief.Brief, name string) (q Question, unfit error) {
	room, file := brief.CodeRoom(b.Window), e.draft.file(name)
	var shown []string
	for _, other := range e.draft.paths() {
		if text := e.written(other); other != name && text != "" && len(text) < room {
			shown, room = append(shown, "Written already, in "+other+":\n"+phrase.Fence(brief.Language(other), text)), room-len(text)
		}
	}
	room = brief.CodeRoom(b.Window)
	switch {
	case file == nil:
		q.Task = "Write the new file " + name + ", whole, in one code block, and nothing else."
		if brief.IsGo(name) {
			q.Task += " Use only the standard library."
		}
	case file.Syntax != nil:
		shown = append(shown, e.relevant(b, file, room))
		q.Task = "Do the part of this that belongs in " + name + ". Give only the functions and other declarations that are new or changed there, each whole, in one code block, and nothing else."
	case len(file.Text) > room:
		return Question{}, errors.New("is too long to be written again whole")
	default:
		shown = append(shown, brief.Show(file))
		q.Task = "Give " + name + " with that change and no other, whole, in one code block, and nothing else."
	}
	if brief.IsGoTest(name) && e.intent.Says(wantsTests) {
		q.Task += " Write one short test of the plainest case."
	}
	if path.Ext(name) != ".md" {
		q.Enough = func(text string) bool {
			answer := parseReply(text, false)
			return brief.IsGo(name) && answer.circles() || answer.prose > maxProse || len(answer.blocks) > 0 && len(answer.after) > 8*maxChatter
		}
	}
	q.Subject, q.Briefing = name, b.Around(phrase.Blocks(shown...))
	return q, nil
}

// written returns what the draft has in a file that the tree did not.
func (e *edit) written(name string) string {
	old := e.draft.code.File(name)
	var texts []string
	for _, d := range e.draft.files[name].Decls {
		if old == nil || !strings.Contains(old.Text, d.Code()) {
			texts = append(texts, d.Code())
		}
	}
	return phrase.Blocks(texts...)
}

// relevant shows a Go file whole if it fits, and else those of its declarations that hold a name of the request's or an error.
func (e *edit) relevant(b *brief.Brief, file *brief.File, room int) string {
	if len(file.Text) <= room {
		return brief.Show(file)
	}
	names := e.intent.Names()
	texts := []string{file.Text[file.Offset(file.Syntax.Package):headEnd(file)]}
	for _, d := range file.Decls {
		named := slices.ContainsFunc(brief.Idents(d.Node), func(id string) bool { return slices.Contains(names, id) })
		suspect := slices.ContainsFunc(b.Suspects, func(s brief.Suspect) bool { return s.File.Path == file.Path && s.Name() == d.Name() })
		if text := file.Text[d.Doc:d.End]; (named || suspect) && len(text) <= room {
			texts, room = append(texts, text), room-len(text)
		}
	}
	return "Parts of " + file.Path + ":\n" + phrase.Fence("go", phrase.Blocks(texts...))
}

// take puts an answer for a file into a draft.
func (e *edit) take(d *draft, name string, said agentloop.Event) (unfit error) {
	file := d.file(name)
	answer, share := parseReply(said.Text, path.Ext(name) == ".md"), mostOfIt
	if e.intent.Says(shortens) {
		share = someOfIt
	}
	switch code := answer.goCode(); {
	case said.Flaw == agentloop.FlawCutOff:
		return errors.New("was cut off at the output limit")
	case len(answer.blocks) == 0:
		return errNoCode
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

var notInPackageName = regexp.MustCompile(`^\PL+|[^\pL\pN]`)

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
	return cmp.Or(notInPackageName.ReplaceAllString(path.Base(path.Dir(name)), ""), "main")
}

// merge puts declarations into a file. Those that belong in another file are left out, as are tests among the code.
func (e *edit) merge(d *draft, name string, code []*brief.File) error {
	given := func(old *brief.Decl) bool { return find(code, old) != nil }
	for _, file := range code {
		d.offered = append(slices.Clone(d.offered), file.Syntax.Imports...)
		for _, now := range file.Decls {
			old, here := find(d.siblings(name), now), d.file(name)
			if i := slices.IndexFunc(here.Decls, func(old *brief.Decl) bool { return e.dropped(old) && !given(old) }); e.renamed && old == nil && i >= 0 && isTest(now) == isTest(here.Decls[i]) {
				old = here.Decls[i] // it has a new name
			}
			switch {
			case !e.belongs(d, here, now, old):
			case old == nil:
				d.add(name, now)
			default:
				if err := d.replace(old, now, true); err != nil {
					return err
				}
				if old.Name() == e.gone && now.Name() != old.Name() && token.IsIdentifier(now.Name()) {
					d.follow(here, old.Name(), now.Name())
				}
			}
		}
	}
	here := d.file(name)
	if i := slices.IndexFunc(here.Decls, func(old *brief.Decl) bool { return e.dropped(old) && !given(old) }); i >= 0 && !e.renamed {
		d.splice(here, here.Decls[i].Doc, here.Decls[i].End, "")
		d.placed = append(d.placed, e.gone)
	}
	return nil
}

// dropped reports whether a declaration is the one that the request renames or removes.
func (e *edit) dropped(d *brief.Decl) bool { return len(d.Names) == 1 && declares(d, e.gone) }

// belongs reports whether a declaration that was given for a file is to go there, in place of old if that is set.
func (e *edit) belongs(d *draft, file *brief.File, now, old *brief.Decl) bool {
	switch {
	case old != nil:
		// A test that was there is changed only to follow a name, or where the request says so.
		original := d.code.File(file.Path)
		frozen := isTest(old) && original != nil && original.Find(old.Name()) != nil && e.gone == "" && !e.intent.Says(changesTests)
		return old.File == file && !frozen
	case isTest(now):
		return brief.IsGoTest(file.Path) && (e.gone == "" || e.intent.Says(wantsTests))
	case now.Name() == "main":
		return file.Syntax.Name.Name == "main" && !brief.IsGoTest(file.Path)
	}
	// What another file was just given is not wanted here too.
	_, isFunc := now.Node.(*ast.FuncDecl)
	return !isFunc || find(slices.Collect(maps.Values(d.files)), now) == nil
}
