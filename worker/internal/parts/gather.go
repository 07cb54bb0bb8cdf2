package parts

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
	"example.com/mm/worker/internal/validate"
)

// Work is a job's parts, and the pieces of those that have passed.
type Work struct {
	Parts  []queue.Part
	Pieces []Piece
	// Digest is that of what the job was asked.
	Digest string
	// Red says that the joined parts failed the whole's checks.
	Red bool
}

// Passes reports whether a part with this verdict and these findings is joined. What fails on
// the base too, or what no check reaches, is not its fault, and shows in the whole's verdict.
func Passes(v verdict.Verdict, findings []queue.Finding) bool {
	return v != verdict.Red && v != verdict.Suspect && !validate.FallsShort(findings)
}

// gatherAtOnce is how many parts are read and unpacked side by side.
const gatherAtOnce = 4

// Gather returns the work of a job with parts, which may be an earlier one: what it has joined, and then what its
// other parts have left. Each part with no piece has LeftOut set. The work is empty if the job is past its retention.
func Gather(ctx context.Context, job attempt.Clone, id string) (Work, error) {
	whole, err := job.Queue.Get(ctx, id)
	if errors.Is(err, queue.ErrNotFound) || err == nil && whole.Spec.Repo != job.Spec.Repo {
		return Work{}, nil
	} else if err != nil {
		return Work{}, err
	}
	joined, err := load(ctx, job, id)
	if err != nil {
		return Work{}, err
	}
	has := names(joined.Pieces)
	own := make([][]Piece, len(whole.Parts))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(gatherAtOnce)
	for i, part := range whole.Parts {
		if !has[part.Name] && part.LeftOut == "" {
			group.Go(func() (err error) {
				own[i], whole.Parts[i].LeftOut, err = outcome(ctx, job, part)
				return err
			})
		}
	}
	err = group.Wait()
	return Work{whole.Parts, append(joined.Pieces, slices.Concat(own...)...), joined.Work, whole.Verdict == verdict.Red}, err
}

func names(pieces []Piece) map[string]bool {
	has := make(map[string]bool, len(pieces))
	for _, p := range pieces {
		has[p.Name] = true
	}
	return has
}

// outcome returns a part's piece, or else why it has none.
func outcome(ctx context.Context, job attempt.Clone, part queue.Part) (pieces []Piece, why string, err error) {
	if part.State == queue.Succeeded || part.State == queue.NeedsReview {
		if r, err := load(ctx, job, part.Job); err != nil || len(r.Pieces) > 0 {
			return r.Pieces, "", err
		}
	}
	ended, err := job.Queue.Get(ctx, part.Job)
	if errors.Is(err, queue.ErrNotFound) {
		return nil, "Its job is gone.", nil
	}
	return nil, safetext.Line(job.Redact(Why(ended)), 300), err
}

// Why says, in a sentence or two, what is wrong with how a part or a try has ended.
func Why(ended queue.Job) string {
	findings := slices.DeleteFunc(slices.Clone(ended.Findings), func(f queue.Finding) bool { return f.Kind == verdict.Untested })
	own := slices.IndexFunc(findings, func(f queue.Finding) bool { return validate.FallsShort([]queue.Finding{f}) })
	switch {
	case ended.State == queue.Cancelled && ended.Detail != "":
		return "It was cancelled, as " + ended.Detail + "."
	case ended.State == queue.Cancelled:
		return "It was cancelled."
	case ended.Reason == queue.ReasonModel: // the server's words hold its address, and a pull request may be public
		return "The model or its server failed."
	case ended.State == queue.Failed && (ended.Reason != queue.ReasonChecks || len(findings) == 0):
		return "It failed: " + ended.Detail + "."
	case len(findings) == 0:
		return "Its work is no longer to be had."
	case ended.Verdict == verdict.Red || ended.Verdict == verdict.Suspect:
		own = 0
	}
	f := findings[max(own, 0)]
	return "It was " + cmp.Or(string(ended.Verdict), "not checked") + ", for " + f.Subject + ": " + f.Detail
}

// Named returns parts that are yet to be done.
func Named(all []string) []queue.Part {
	return phrase.Each(all, func(name string) queue.Part { return queue.Part{Name: name} })
}

// Undone returns, once each, the names of the parts that have no piece.
func (w Work) Undone(joined []Piece) (undone []string) {
	has := names(joined)
	for _, part := range w.Parts {
		if !has[part.Name] {
			undone, has[part.Name] = append(undone, part.Name), true
		}
	}
	return undone
}

// Done returns the parts that have a piece.
func (w Work) Done(joined []Piece) []queue.Part {
	has := names(joined)
	return slices.DeleteFunc(slices.Clone(w.Parts), func(part queue.Part) bool { return !has[part.Name] })
}
