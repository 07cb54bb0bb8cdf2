package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/mm/internal/config"
	"example.com/mm/internal/gate"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
	"example.com/mm/worker/internal/parts"
	"example.com/mm/worker/internal/validate"
	"example.com/mm/worker/internal/work"
	"example.com/mm/worker/internal/workspace"
)

// bestOfTries makes the job's change, each time in a fresh workspace, until one will do or no try is left.
func (j *job) bestOfTries(ctx context.Context, clone attempt.Clone, ws *workspace.Workspace, v *validate.Validator) (*result, error) {
	for !j.Log().Try().Last {
		made, err := j.change(ctx, clone, ws, v)
		if ctx.Err() != nil || !j.wantsAnother(made, err) {
			return made, err
		}
		ends := append(j.Whole().TryEnds(), j.endOf(made, err))
		next, words := nextTry(j.config, ends, j.Whole().Used())
		if words == "" {
			return made, err
		}
		j.unsaved = nil
		ws.Close()
		if err := j.Write(ctx, joblog.Entry{Kind: joblog.KindStep, Text: words, Try: &next}); err != nil {
			return nil, err
		}
		if next.Last {
			break
		}
		j.model = work.Model{}
		j.describe(workspace.Change{Tree: clone.StartTree()})
		if ws, err = workspace.Open(ctx, clone); err == nil {
			err = ws.SetUp(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return j.recall(ctx, clone)
}

// wantsAnother reports whether a try has ended in a way that a fresh start might better.
func (j *job) wantsAnother(made *result, err error) bool {
	switch {
	case !j.Whole().ModelBegan() || j.Spec.Expect == queue.ExpectAnswer:
		return false
	case err != nil:
		return attempt.ModelSpent(err) || slices.Contains([]queue.Reason{queue.ReasonNoChange, queue.ReasonPolicy}, attempt.ReasonOf(err))
	case made == nil: // a question
		return false
	case j.Spec.Part != nil:
		return !parts.Passes(made.Verdict, made.Findings)
	}
	// Where no check reaches the change, none would tell a better one.
	checked := made.Verdict == verdict.Green || made.Verdict == verdict.Unchecked
	return !checked || validate.FallsShort(made.Findings) || made.Refusal(j.Spec.Expect) != nil
}

// endOf sums up a try that did not do.
func (j *job) endOf(made *result, err error) joblog.TryEnd {
	end, ended := joblog.TryEnd{Number: j.Log().Try().Number}, j.record
	if err != nil {
		ended.State, ended.Reason = queue.Failed, attempt.ReasonOf(err)
		ended.Detail, _, _ = strings.Cut(err.Error(), ";") // what follows is advice for a person
	} else if made.Change.Changed {
		end.Fit = &joblog.Gate{Verdict: made.Verdict, Evidence: made.Evidence}
	}
	if len(ended.Files) > 0 {
		files := phrase.Each(ended.Files, func(f queue.FileChange) string { return f.Path })
		end.Lesson = "It changed " + safetext.Line(strings.Join(files, ", "), 150) + ". "
	}
	end.Lesson = j.Redact(end.Lesson + safetext.Line(parts.Why(ended), 300))
	return end
}

// nextTry returns what follows the tries that have ended, and says so in words. Those are empty if the last one stands.
func nextTry(cfg config.Job, ends []joblog.TryEnd, used queue.Usage) (next joblog.Try, words string) {
	last := ends[len(ends)-1]
	next = joblog.Try{Number: last.Number + 1, Ended: &last}
	switch {
	case cfg.MaxTokens > 0 && used.Tokens() >= cfg.MaxTokens:
	case len(ends) < cfg.Tries:
		return next, fmt.Sprintf("try %d of %d starts afresh, since the last did not pass. %s", len(ends)+1, cfg.Tries, last.Lesson)
	case len(ends) == cfg.Tries && cfg.EscalateTo != "":
		next.Model = cfg.EscalateTo
		return next, fmt.Sprintf("the model %s starts afresh, since the last try did not pass. %s", next.Model, last.Lesson)
	}
	best := len(ends) - 1
	for i, end := range slices.Backward(ends) {
		if fit, than := end.Fit, ends[best].Fit; fit != nil && beats(*fit, than) {
			best = i
		}
	}
	if best == len(ends)-1 {
		return next, ""
	}
	next.Number, next.Last = ends[best].Number, true
	return next, fmt.Sprintf("went back to try %d, which is the best, and was judged %s", best+1, ends[best].Fit.Verdict)
}

// beats reports whether one try is better than another, which is nil if it left no change. One that is suspect
// may pass only because it changed the tests, so it never beats an honest failure.
func beats(one joblog.Gate, other *joblog.Gate) bool {
	switch {
	case other == nil:
		return one.Verdict != verdict.Red && one.Verdict != verdict.Suspect
	case one.Verdict != other.Verdict && (one.Verdict == verdict.Suspect || other.Verdict == verdict.Suspect):
		return other.Verdict == verdict.Suspect
	}
	return gate.Better(one.Verdict, one.Evidence, other.Verdict, other.Evidence)
}

// recall returns the change of the try that the job has gone back to, with the verdict that it had.
func (j *job) recall(ctx context.Context, clone attempt.Clone) (*result, error) {
	change, err := workspace.Salvage(ctx, clone)
	if err != nil {
		return nil, err
	}
	judged := j.Log().VerdictOn(change.Tree)
	if judged == nil {
		return nil, errors.New("the best try's change is not the one that was judged")
	}
	j.describe(change)
	judgement := gate.Judgement{Verdict: judged.Verdict, Findings: judged.Findings, Evidence: judged.Evidence}
	return &result{validate.Candidate{Change: change, Judgement: judgement}, j.Log()}, nil
}
