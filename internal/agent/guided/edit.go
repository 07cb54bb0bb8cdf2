package guided

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/agent/brief"
	"example.com/mm/internal/gate"
	"example.com/mm/internal/text/phrase"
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
	// isPart says that the job is one part of a larger change, which may well reach into tests.
	isPart bool
	// gone is the declaration that the request removes or renames, if any, and to is its new name.
	gone *brief.Decl
	to   string
	// partly has, for each file that is too long to show, the declarations that were shown.
	partly map[string][]string
	// due holds sets of files, in each of which the request shows that one must change.
	due [][]string
	// left are the files in which the model saw nothing to change.
	left []string
	// mended are the files whose compile errors have been asked for line by line.
	mended []string
}

func newEdit(b *brief.Brief) (e *edit, unfit error) {
	e = &edit{intent: brief.IntentOf(b.Request), draft: newDraft(b.Code), partly: map[string][]string{}}
	if e.isPart = b.Part != ""; !e.isPart { // the users of a name lie in many parts
		e.gone, e.to, unfit = takenAway(b.Code, e.intent.TakenAway(), b.Code.Named(b.Request))
	}
	return e, unfit
}

// Edit has the model make a change file by file, and write again the files that
// the checks then complain of.
func (g *Guide) Edit(ctx context.Context, s *State) (Result, error) {
	result := Result{State: s}
	b, err := g.Brief(ctx, s)
	if err != nil {
		return result, err
	}
	e, unfit := newEdit(b)
	if unfit != nil {
		return result, g.Host.Report(ctx, Trial{Text: unfit.Error()})
	}
	e.Guide, e.start = g, s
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

// complete reports whether all is done that is known to be asked. The model may have
// seen no need to change a file, unless an order names it or its code, or asks for its tests.
func (e *edit) complete(targets []string) bool {
	if e.gone != nil {
		file := e.draft.file(e.gone.File.Path)
		if file.Find(e.gone.Name()) != nil || e.to != "" && file.Find(e.to) == nil {
			return false
		}
	}
	return !slices.ContainsFunc(targets, func(name string) bool {
		due := e.owes(name) || brief.IsGoTest(name) && e.intent.Says(wantsTests())
		return e.draft.files[name] == nil && (due || !slices.Contains(e.left, name))
	})
}

// owes reports whether a file is in a set that is due, and of which none has changed.
func (e *edit) owes(name string) bool {
	return slices.ContainsFunc(e.due, func(set []string) bool {
		return slices.Contains(set, name) && !slices.ContainsFunc(set, func(other string) bool { return e.draft.files[other] != nil })
	})
}

func badness(s *State) (n int) {
	for _, f := range s.Failures {
		n++
		if f.Build {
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
		start.Others = slices.DeleteFunc(slices.Clone(start.Survey.Failures), func(f gate.Failure) bool { return f.Required })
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
	// A model seldom fixes a test of its own, and often writes a sound one at the next go.
	if brief.IsGoTest(name) && e.gone == nil {
		now = e.start
		delete(e.draft.files, name)
	}
	b, err := e.Brief(ctx, now)
	if err != nil {
		return err
	}
	if changed, err := e.substitute(ctx, b, name); changed || err != nil {
		return err
	}
	q, unfit := e.questionFor(b, name)
	// Only once the draft has broken a test. Any sooner, a small model would take this for the easy answer.
	if q.Task != "" && slices.ContainsFunc(now.Failures, e.start.Survey.Passed) {
		q.Task += "\n" + gate.WayOut
	}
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
		if errors.Is(unfit, errUnchanged) {
			e.left = append(e.left, name)
			if len(e.draft.files) > 0 && len(now.Failures) == 0 && !brief.IsGoTest(name) && !e.owes(name) {
				return nil // the change is in another file
			}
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
	if brief.IsGoTest(name) && e.intent.Says(wantsTests()) {
		q.Task += " Write one short test of the plainest case."
	}
	if path.Ext(name) == ".md" {
		q.Task += " Name the language of each new code block inside it."
	} else {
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
	delete(e.partly, file.Path)
	if len(file.Text) <= room {
		return brief.Show(file)
	}
	names, shown := e.intent.Names(), []string{}
	texts := []string{file.Text[file.Offset(file.Syntax.Package):headEnd(file)]}
	for _, d := range file.Decls {
		named := slices.ContainsFunc(brief.Idents(d.Node), func(id string) bool { return slices.Contains(names, id) })
		suspect := slices.ContainsFunc(b.Suspects, func(s brief.Suspect) bool { return s.File.Path == file.Path && s.Name() == d.Name() })
		if text := file.Text[d.Doc:d.End]; (named || suspect) && len(text) <= room {
			texts, shown, room = append(texts, text), append(shown, d.Name()), room-len(text)
		}
	}
	e.partly[file.Path] = shown
	return "Parts of " + file.Path + ":\n" + phrase.Fence("go", phrase.Blocks(texts...))
}
