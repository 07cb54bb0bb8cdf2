package forge

import (
	"context"
	"strings"
)

// Text is the part of a pull request that a person can edit too.
type Text struct {
	// Title lacks mm's own DraftMark, and keeps any other prefix.
	Title, Body string
	Draft       bool
}

// TextOf returns a pull request's text.
func (r *Repo) TextOf(p PullState) Text {
	title, marked := strings.CutPrefix(p.Title, string(r.Server.DraftMark))
	return Text{Title: title, Body: p.Body, Draft: p.Draft || marked}
}

// Rewrite changes the text of an open pull request.
func (r *Repo) Rewrite(ctx context.Context, number int, edit func(Text) Text) error {
	old, err := r.PullByNumber(ctx, number)
	if err != nil || old.State != PullOpen {
		return err
	}
	want := edit(r.TextOf(old))
	return r.EditPull(ctx, number, Pull{Title: want.Title, Body: want.Body, Draft: want.Draft})
}
