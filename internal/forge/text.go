package forge

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"example.com/mm/internal/text/safetext"
)

// Text is the part of a pull request that a person can edit too.
type Text struct {
	// Title lacks mm's own DraftMark, and keeps any other prefix.
	Title, Body string
	Draft       bool
}

// TextOf returns a pull request's text. mm never marks the title of a flagged draft, so a mark there is a person's, and stays.
func (r *Repo) TextOf(p PullState) Text {
	if title, marked := strings.CutPrefix(p.Title, string(r.Server.DraftMark)); marked && !p.Flagged {
		return Text{Title: title, Body: p.Body, Draft: true}
	}
	return Text{Title: p.Title, Body: p.Body, Draft: p.Draft}
}

// Rewrite changes the text of a pull request, if that is open. It reads it afresh before each write, after any
// wait for the Pacer, and writes only what edit changed. Edit is called again whenever someone else has changed the
// text, and never on the call's own work. An empty Title keeps the old one, and a prefix in Title may keep it a draft.
//
// A flagged draft is set after the text is written and lifted before, so the text can say whose draft it is.
// A pull request or a repository that is gone gives ErrGone.
func (r *Repo) Rewrite(ctx context.Context, number int, edit func(Text) Text) error {
	w := rewriter{Repo: r, number: number, edit: edit}
	return r.tend(ctx, number, func(l *Link, at Remote) error {
		for {
			due, err := l.due(ctx, func() (bool, error) { return w.read(ctx, at) })
			if !due {
				return About(err, "pull request %d", number)
			}
			if err := w.write(ctx, at); err != nil || w.has == w.want {
				return About(err, "the change to pull request %d", number)
			}
		}
	})
}

// stored is a Text as the forge keeps it.
type stored struct {
	title, body string
	flagged     bool
}

// rewriter is one call of Rewrite. It outlasts a try.
type rewriter struct {
	*Repo
	number    int
	edit      func(Text) Text
	has, want stored
	// own are what edit was last shown, and what each write since then would make of that.
	own []stored
}

// read reports whether there is anything to write.
func (w *rewriter) read(ctx context.Context, at Remote) (bool, error) {
	pull, err := at.Pull(ctx, w.number)
	if err != nil || pull.State != PullOpen {
		return false, OrGone(err)
	}
	if w.has = (stored{pull.Title, pull.Body, pull.Flagged}); !slices.Contains(w.own, w.has) {
		_, flags := at.(Flagger)
		w.want, w.own = w.plan(pull, flags), []stored{w.has}
	}
	return w.has != w.want, nil
}

func (w *rewriter) plan(pull PullState, flags bool) stored {
	old := w.TextOf(pull)
	text := w.edit(old)
	if text.Title != old.Title {
		text.Title = cmp.Or(safetext.Line(text.Title, maxTitle), old.Title)
	}
	want := stored{title: text.Title, body: text.Body, flagged: text.Draft && (pull.Flagged || flags && !old.Draft)}
	switch {
	case text.Title == old.Title && text.Draft == old.Draft:
		want.title = pull.Title
	case text.Draft && !want.flagged:
		want.title = w.Server.DraftMark.Add(text.Title)
	}
	return want
}

// write makes one request.
func (w *rewriter) write(ctx context.Context, at Remote) error {
	text := stored{w.want.title, w.want.body, w.has.flagged}
	if flagger, ok := at.(Flagger); ok && (text == w.has || w.has.flagged && !w.want.flagged) {
		return w.flag(ctx, flagger)
	}
	w.own = append(w.own, text)
	pull, err := at.EditPull(ctx, w.number, changed(w.has.title, text.title), changed(w.has.body, text.body))
	if err == nil {
		// The forge may have tidied the text, which is no reason to write it again.
		w.has.title, w.has.body, w.want.title, w.want.body = pull.Title, pull.Body, pull.Title, pull.Body
		w.own = append(w.own, w.has)
	}
	return err
}

func (w *rewriter) flag(ctx context.Context, at Flagger) error {
	next := stored{w.has.title, w.has.body, w.want.flagged}
	w.own = append(w.own, next)
	err := at.Flag(ctx, next.flagged)
	switch {
	case err == nil:
		w.has = next
	case next.flagged && Refusal(err) != nil:
		// A plan without drafts and a token that may not set them are refused in the same words.
		w.want.title, w.want.flagged = w.Server.DraftMark.Add(w.want.title), false
		return nil
	}
	return err
}

func changed(from, to string) *string {
	if from == to {
		return nil
	}
	return &to
}
