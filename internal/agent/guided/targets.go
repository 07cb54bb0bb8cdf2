package guided

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/agent/brief"
	"example.com/mm/internal/gate"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// maxTargets is how many files a model that is led may change. A larger change takes tools.
const maxTargets = 8

var (
	shortens = lazy.Regexp(`(?i)^(?:remove|delete|drop|shorten|rewrite|simplify|trim)\b`)
	// rewords matches an order after which few of a file's words may be left.
	rewords = lazy.Regexp(`(?i)^(?:rewrite|reword|translate|replace the (?:text|contents?))\b`)
	// changesTests is what lets a model change a test that is there.
	changesTests = lazy.Regexp(`(?i)^(?:change|update|adjust|rewrite|extend|rename|simplify)\b.*\btest`)
	wantsTests   = lazy.Regexp(`(?i)\b(?:with|include|including|add|write|plus)\s+(?:\w+\s+){0,3}tests?\b|^(?:a |unit )?tests?\b(?: for|$)`)
	pathWord     = lazy.Regexp(`[\w./-]*\w\.\w+|\b[A-Z]\w+file\b`)
)

// targets returns the files to change, tests last: those that the request
// shows, and those that the model picks from the map for what it leaves open.
func (e *edit) targets(ctx context.Context, b *brief.Brief) (names []string, err error) {
	names, open := e.inPart(b), false
	if len(names) == 0 {
		names, open = e.shown(b)
	}
	if open {
		picked, err := e.pick(ctx, b)
		if err != nil || len(picked) == 0 {
			return nil, err
		}
		names = append(names, picked...)
	}
	if i := slices.IndexFunc(names, brief.IsGo); i >= 0 && e.intent.Says(wantsTests()) && !slices.ContainsFunc(names, brief.IsGoTest) {
		names = append(names, strings.TrimSuffix(names[i], ".go")+"_test.go")
	}
	order := func(name string) int {
		switch {
		case brief.IsGoTest(name):
			return 2
		case e.gone != nil && e.gone.File.Path == name:
			return 0
		}
		return 1
	}
	slices.Sort(names)
	names = slices.Compact(names)
	slices.SortStableFunc(names, func(a, b string) int { return order(a) - order(b) })
	return names, nil
}

// inPart returns the files of the job's part that hold a name of the request's, or else all that are no tests.
func (e *edit) inPart(b *brief.Brief) []string {
	files := b.PartFiles()
	wanted := slices.DeleteFunc(slices.Clone(files), func(file *brief.File) bool {
		return !slices.ContainsFunc(e.intent.Names(), func(name string) bool { return strings.Contains(file.Text, name) })
	})
	if len(wanted) == 0 {
		wanted = slices.DeleteFunc(files, func(file *brief.File) bool { return file.Path != b.Part && brief.IsGoTest(file.Path) })
	}
	names := phrase.Each(wanted, func(file *brief.File) string { return file.Path })
	if len(names) > 0 {
		e.due = append(e.due, slices.Clone(names))
	}
	return names
}

// shown returns, clause by clause, the files that the request names, or else those that declare a name in it.
// It reports open if some order has no file.
func (e *edit) shown(b *brief.Brief) (names []string, open bool) {
	names = e.users(b.Code)
	var orders, lost int
	var declared bool
	for _, clause := range e.intent.Clauses() {
		if clause.Forbids() {
			continue
		}
		files := b.Code.Named(clause.String())
		for _, file := range files {
			names, e.due = append(names, file.Path), append(e.due, []string{file.Path})
		}
		// A path that is not there yet may be that of a new file.
		if len(files) == 0 && !strings.Contains(clause.String(), "/") {
			files = declaring(b, clause.Names())
			paths := phrase.Each(files, func(file *brief.File) string { return file.Path })
			names, declared = append(names, paths...), declared || len(files) > 0
			if len(paths) > 0 && clause.Change() && (e.gone == nil || clause.TakenAway().Name == "") {
				e.due = append(e.due, paths)
			}
		}
		if clause.Change() {
			orders++
			if len(files) == 0 {
				lost++
			}
		}
	}
	// The names that explain a single order show where it belongs.
	return names, len(names) == 0 || lost > 0 && (orders > 1 || !declared || strings.Contains(b.Request, "/"))
}

// users returns the files that hold the name which the request takes away.
func (e *edit) users(code *brief.Code) (names []string) {
	if e.gone == nil {
		return nil
	}
	name := e.intent.TakenAway().Name
	for _, file := range code.Holding(brief.IsGo, name) {
		if file.Syntax != nil && slices.Contains(brief.Idents(file.Syntax), name) {
			names = append(names, file.Path)
		}
	}
	return names
}

// declaring returns the files of the suspects that have any of some names.
func declaring(b *brief.Brief, names []string) (files []*brief.File) {
	for _, s := range b.Suspects {
		if slices.ContainsFunc(names, func(name string) bool { return declares(s.Decl, name) }) {
			files = append(files, s.File)
		}
	}
	return files
}

func declares(d *brief.Decl, name string) bool {
	return slices.ContainsFunc(d.Names, func(own string) bool { return own == name || strings.HasSuffix(own, "."+name) })
}

func (e *edit) pick(ctx context.Context, b *brief.Brief) (names []string, err error) {
	const task = "Which files must be changed or created for this? Name as few as will do. " +
		"Reply with their paths alone, one on each line."
	said, err := e.Host.Ask(ctx, Question{Subject: "the files to change", Briefing: b.Text(), Task: task, Enough: func(text string) bool { return len(text) > 400 }})
	if err != nil {
		return nil, err
	}
	for _, word := range pathWord().FindAllString(said.Text, 4*maxTargets) {
		name := path.Clean(strings.TrimPrefix(word, "/"))
		if named := b.Code.Named(name); len(named) > 0 {
			name = named[0].Path
		}
		// A file that is there must be text, and a new one code or prose. The worker writes go.mod itself.
		fresh := !b.Code.Has(name) && (gate.IsSource(name) || path.Ext(name) == ".md") && fs.ValidPath(name) && !strings.Contains("/"+name, "/.")
		if (fresh || b.Code.File(name) != nil) && !slices.Contains([]string{"go.mod", "go.sum"}, path.Base(name)) {
			names = append(names, name)
		}
	}
	return names, nil
}
