package job

import (
	"context"
	"strings"
	"time"

	"example.com/mm/internal/report/commitmsg"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
	"example.com/mm/worker/internal/parts"
	"example.com/mm/worker/internal/publish"
	"example.com/mm/worker/internal/work"
)

// handIn leaves the piece of a part that has passed for its whole job to join.
func (j *job) handIn(ctx context.Context, clone attempt.Clone, made *result, account work.Account) error {
	if !parts.Passes(made.Verdict, made.Findings) {
		return nil
	}
	of := j.Spec.Part
	piece := parts.Piece{Name: of.Name, From: clone.StartTree(), To: made.Change.Tree, Job: of.Job, Time: time.Now().Truncate(time.Second)}
	if made.Change.Changed {
		subject, body, err := publish.Message(clone, made.Change.Diff, account.First, account.Later)
		if err != nil {
			return err
		}
		if !strings.Contains(subject, of.Name) {
			subject += " (" + of.Name + ")"
		}
		j.record.Title, piece.Message = subject, commitmsg.Own(subject, "")+"\n\n"+body
	}
	return parts.Keep(ctx, clone, parts.Chain{piece})
}

// errAsked fails a part whose model has a question, since hundreds might ask it at once.
func errAsked(question string) error {
	return attempt.Failf(queue.ReasonNoChange, "a part cannot wait for an answer, and its model asked: %s", question)
}
