package interactive

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/mm/internal/agent/approval"
	"example.com/mm/internal/text/phrase"
)

// Request asks a person to allow an action.
type Request struct {
	approval.Action
	Call Call
	// Question says in words what is asked.
	Question string
}

// Choice is one of the four answers.
type Choice int

// The choices. Session and Never hold for the call's tool until the session ends.
const (
	Reject Choice = iota
	Once
	ForSession
	Never
)

// Answer is a person's choice, with anything that they said about a refusal.
type Answer struct {
	Choice Choice
	Why    string
}

// refusal is a person's no, in words for the model.
type refusal string

func (r refusal) Error() string { return string(r) }

func refused(err error) bool {
	_, is := errors.AsType[refusal](err)
	return is
}

// consent returns nil if the request is allowed, and a refusal if the person says no.
func (s *Session) consent(ctx context.Context, request Request) error {
	tool := request.Call.Tool
	choice, answered := s.remembered[tool]
	answer := Answer{Choice: choice}
	if s.Yolo {
		return nil
	}
	if !answered {
		var err error
		if answer, err = s.front.Ask(ctx, request); err != nil || ctx.Err() != nil {
			s.stop(err)
			return context.Cause(ctx)
		}
	}
	if answer.Why != "" {
		answer.Why = " They say: " + answer.Why
	}
	switch answer.Choice {
	case ForSession:
		s.remembered[tool] = ForSession
		return nil
	case Once:
		return nil
	case Never:
		s.remembered[tool] = Never
		return refusal(fmt.Sprintf("The user forbids %s for this whole session. Do not try it again, nor the same by other means.%s", tool, answer.Why))
	default:
		return refusal("The user rejected this, so it was not done. Do not try the same by other means." + answer.Why)
	}
}

// approver answers for the tools of one turn.
func (s *Session) approver(ctx context.Context) approval.Approver {
	return func(action approval.Action) error {
		request := Request{Action: action, Call: s.calls[0], Question: "Make this change?"}
		if action.Read != "" {
			if s.Yolo || !s.private(ctx)(action.Read) {
				return nil
			}
			// A yes to all reads is no yes to all edits.
			request.Call.Tool, request.Question = "reading private files", "Show the model "+oneLine(action.Read)+", which may be private?"
		} else if action.Command != "" {
			request.Question = "Run this command?"
			// The start of a long command may have scrolled out of sight.
			if lines := strings.Count(action.Command, "\n") + 1; lines > 1 {
				request.Question = fmt.Sprintf("Run this command of %d lines?", lines)
			}
		} else if len(action.Changes) > 1 {
			request.Question = "Make these " + phrase.Count(len(action.Changes), "change") + "?"
		}
		err := s.consent(ctx, request)
		if err == nil && action.Command != "" {
			s.guard.Arm()
		}
		return err
	}
}

// Visible returns text with each character that could hide, move or mimic another
// written as its code, such as ‹U+001B›. Nothing is dropped: this is for text that
// is about to take effect. Line feeds and tabs stay.
func Visible(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, "‹%02X›", text[0])
		case r == '\n', r == '\t', unicode.IsPrint(r) && !blank(r):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, "‹%U›", r)
		}
		text = text[size:]
	}
	return out.String()
}

// blank reports the characters that count as printable and show nothing.
func blank(r rune) bool {
	return r == '\u2800' || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// Describe says in one safe line what a change does to which file.
func Describe(change approval.Change) string {
	text := string(change.Kind) + " " + change.Path
	if change.To != "" {
		text += " to " + change.To
	}
	if change.Opaque != "" {
		text += " (now " + change.Opaque + ")"
	}
	return oneLine(text)
}

func oneLine(text string) string { return strings.ReplaceAll(Visible(text), "\n", "‹U+000A›") }
