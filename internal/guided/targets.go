package guided

import (
	"context"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/mm/internal/brief"
	"example.com/mm/internal/gate"
)

// maxTargets is how many files a model that is led may change. A larger change takes tools.
const maxTargets = 8

var (
	shortens = regexp.MustCompile(`(?i)^(?:remove|delete|drop|shorten|rewrite|simplify|trim)\b`)
	// changesTests is what lets a model change a test that is there.
	changesTests = regexp.MustCompile(`(?i)^(?:change|update|adjust|rewrite|extend|rename|simplify)\b.*\btest`)
	wantsTests   = regexp.MustCompile(`(?i)\b(?:with|include|including|add|write|plus)\s+(?:\w+\s+){0,3}tests?\b|^(?:a |unit )?tests?\b(?: for|$)`)
	pathWord     = regexp.MustCompile(`[\w./-]*\w\.\w+|\b[A-Z]\w+file\b`)
)

// targets returns the files to change, tests last: those that the request
// shows, or else those that the model picks from the map.
func (e *edit) targets(ctx context.Context, b *brief.Brief) (names []string, err error) {
	for _, file := range b.Code.Named(b.Request) {
		names = append(names, file.Path)
	}
	if gone := e.gone; slices.ContainsFunc(b.Suspects, func(s brief.Suspect) bool { return declares(s.Decl, gone) }) {
		for _, file := range b.Code.Holding(brief.IsGo, gone) {
			if file.Syntax != nil && slices.Contains(brief.Idents(file.Syntax), gone) {
				names = append(names, file.Path)
			}
		}
	} else if len(names) == 0 && len(b.Suspects) > 0 && !strings.Contains(b.Request, "/") {
		names = []string{b.Suspects[0].File.Path}
	}
	if len(names) == 0 {
		if names, err = e.pick(ctx, b); err != nil {
			return nil, err
		}
		e.picked = true
	}
	if i := slices.IndexFunc(names, brief.IsGo); i >= 0 && e.intent.Says(wantsTests) && !slices.ContainsFunc(names, brief.IsGoTest) {
		names = append(names, strings.TrimSuffix(names[i], ".go")+"_test.go")
	}
	order := func(name string) int {
		switch file := b.Code.File(name); {
		case brief.IsGoTest(name):
			return 2
		case file != nil && slices.ContainsFunc(file.Decls, func(d *brief.Decl) bool { return declares(d, e.gone) }):
			return 0
		}
		return 1
	}
	slices.Sort(names)
	names = slices.Compact(names)
	slices.SortStableFunc(names, func(a, b string) int { return order(a) - order(b) })
	return names, nil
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
	for _, word := range pathWord.FindAllString(said.Text, 4*maxTargets) {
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
