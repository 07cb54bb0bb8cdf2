package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
	"example.com/mm/worker/internal/parts"
	"example.com/mm/worker/internal/publish"
	"example.com/mm/worker/internal/validate"
	"example.com/mm/worker/internal/work"
	"example.com/mm/worker/internal/workspace"
)

// errDivided ends the attempt of a job that is to wait for its parts.
var errDivided = errors.New("the job waits for its parts")

const (
	// maxRounds bounds how often a part that clashes with others is done.
	maxRounds = 3
	// maxLeftOut is how many parts that were left out have a finding of their own.
	maxLeftOut = 25
)

// runWhole is run for a job with parts. Its first attempt queues them, and one after their end joins them.
func (j *job) runWhole(ctx context.Context, clone attempt.Clone) error {
	validator := validate.New(clone)
	if j.Claim.Round() > 0 {
		if found := j.branchAsFound(); found != "" && !j.Whole().Has(joblog.KindStep, found) {
			return attempt.Skipf(queue.SkipTouched, "%s or its pull request has changed since the job began; a retry keeps the parts that are done", j.Spec.Head)
		}
		if _, err := workspace.OpenBare(ctx, clone); err != nil { // which warms the caches
			return err
		}
		own, err := parts.Gather(ctx, clone, j.ID)
		if err != nil {
			return err
		}
		return j.join(ctx, clone, validator, own)
	}
	earlier, carried, err := j.carry(ctx, clone)
	if err != nil {
		return err
	}
	closeListing := j.Scope()
	todo, carried, err := j.listParts(ctx, clone, validator, earlier, carried)
	done := earlier.Done(carried)
	open, last := j.target.Open, j.Spec.Standing
	switch {
	case err != nil:
		return err
	case len(todo) > 0:
		return j.divide(ctx, clone, carried, append(done, parts.Named(todo)...))
	case open != nil && j.record.RetryOf == "" && asksTheSame(open, j.Spec) && open.Has(clone, carried.Tree(clone)):
		// All is done that the pull request can have. The next job builds on this one, so that retention does not lose the work.
		j.record.Parts = done
		if err := parts.Keep(ctx, clone, carried); err != nil {
			return err
		}
		closeListing()
		return j.keepUp(ctx, clone)
	case len(carried) == 0:
		return attempt.Skipf(queue.SkipNoParts, "the each command printed nothing")
	case last != nil && last.Base == j.record.Base.Commit && last.Reason == "" && j.record.RetryOf == "" && len(done) == len(earlier.Parts):
		j.record.Parts = done
		unchanged := attempt.Skipf(queue.SkipUnchanged, "no part is left, and nothing has changed since job %s", last.Job)
		return cmp.Or(parts.Keep(ctx, clone, carried), unchanged)
	}
	return j.join(ctx, clone, validator, parts.Work{Parts: done, Pieces: carried})
}

// branchAsFound says in words what a standing branch has, which must not change while the parts are done; "" for any other branch.
func (j *job) branchAsFound() string {
	if s := j.target.Standing; s != nil {
		return describeBranch(j.Spec.Head, s)
	}
	return ""
}

func describeBranch(name string, s *publish.Standing) string {
	text := fmt.Sprintf("%s is at %.12s", name, s.Tip)
	if s.Tip == "" {
		text = name + " does not exist yet"
	}
	if s.Merged > 0 {
		text += fmt.Sprintf(", and its pull requests up to number %d are merged or closed", s.Merged)
	}
	return text
}

// carry returns the work of the job that this one repeats or follows on a standing branch, and as much of that as goes on today's base.
func (j *job) carry(ctx context.Context, clone attempt.Clone) (earlier parts.Work, carried parts.Chain, err error) {
	from, last := j.record.RetryOf, j.Spec.Standing
	// A retry that failed before it had parts leaves those of the job before it.
	for next := from; next != "" && err == nil && earlier.Parts == nil; {
		from = next
		if earlier, err = workOf(ctx, clone, from); err == nil {
			next, err = retried(ctx, clone.Queue, from)
		}
	}
	if err == nil && earlier.Parts == nil && last != nil {
		from = last.Job
		if earlier, err = workOf(ctx, clone, from); j.record.RetryOf == "" && earlier.Digest != j.Spec.Work("") {
			earlier = parts.Work{} // it was asked for something else
		}
	}
	if err != nil {
		return earlier, nil, err
	}
	if standing := j.target.Standing; standing != nil && standing.Over && from == last.Job {
		// What was merged is the base's affair now, even where someone has undone it.
		earlier.Parts = slices.DeleteFunc(earlier.Parts, func(p queue.Part) bool { return p.LeftOut == "" })
		return earlier, nil, nil
	}
	merged, err := parts.Merge(ctx, clone, earlier.Pieces)
	if len(merged.Chain) > 0 {
		j.Step("kept "+phrase.Count(len(merged.Chain), "part")+" of an earlier job", 0)
	}
	return earlier, merged.Chain, err
}

// retried returns the id of the job that another repeats; "" if there is none, or the other is gone.
func retried(ctx context.Context, q *queue.Queue, id string) (string, error) {
	job, err := q.Get(ctx, id)
	if errors.Is(err, queue.ErrNotFound) {
		return "", nil
	}
	return job.RetryOf, err
}

// workOf returns the work of an earlier job, which may only have published that of another.
func workOf(ctx context.Context, clone attempt.Clone, id string) (parts.Work, error) {
	maker, err := publish.Maker(ctx, clone.Queue, id)
	if err != nil {
		return parts.Work{}, err
	}
	return parts.Gather(ctx, clone, maker)
}

// listParts makes sure that parts could be done and published. It returns the names of those to do, and the pieces that stay.
func (j *job) listParts(ctx context.Context, clone attempt.Clone, v *validate.Validator, earlier parts.Work, carried parts.Chain) (todo []string, kept parts.Chain, err error) {
	if err := publish.CheckHead(ctx, clone); err != nil {
		return nil, nil, attempt.FailAs(queue.ReasonRepo, err)
	}
	ws, err := workspace.OpenBare(ctx, clone.From(carried.Tree(clone)))
	if err == nil {
		err = ws.RunSetup(ctx)
	}
	if err == nil {
		err = v.Ready(ctx, ws)
	}
	var printed []string
	if err == nil {
		printed, err = ws.ListParts(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	// A finished part that is printed again may have more to do: if the base has changed it, or if it left the whole red.
	again := carried.Among(printed)
	if !earlier.Red || j.record.RetryOf == "" {
		if again, err = ws.StillFailing(ctx, again); err != nil {
			return nil, nil, err
		}
	}
	if kept, err = carried.Without(ctx, clone, again); err != nil {
		return nil, nil, err
	}
	if todo = earlier.Undone(kept); j.record.RetryOf == "" || len(todo) == 0 {
		lost := parts.Work{Parts: parts.Named(carried.Names())}.Undone(kept)
		todo = parts.Work{Parts: parts.Named(append(printed, lost...))}.Undone(kept)
	}
	if len(todo) > 0 && j.Spec.Run == "" {
		j.model, err = work.Connect(ctx, clone)
	}
	return todo, kept, err
}

// divide starts a round for the parts that have no state. They begin with the chain's work.
func (j *job) divide(ctx context.Context, clone attempt.Clone, chain parts.Chain, all []queue.Part) error {
	result, err := parts.Stow(ctx, clone, chain)
	if err != nil {
		return err
	}
	start, err := parts.Start(ctx, clone, chain)
	if err != nil {
		return err
	}
	j.Stage("work")
	todo := slices.DeleteFunc(slices.Clone(all), func(p queue.Part) bool { return p.State != "" })
	if found := j.branchAsFound(); found != "" && j.Claim.Round() == 0 {
		if err := j.Write(ctx, joblog.Entry{Kind: joblog.KindStep, Text: found}); err != nil {
			return err
		}
	}
	if j.Claim.Round() == 0 {
		j.Step("queued "+phrase.Count(len(todo), "part"), 0)
	} else {
		j.Step("queued "+phrase.Count(len(todo), "part")+" again, on the work of the others", 0)
	}
	if err := j.Claim.Divide(ctx, j.record, all, start, result); err != nil {
		return err
	}
	return errDivided
}

// join puts the parts' work together. It starts another round for those that clash, or else ends the job.
func (j *job) join(ctx context.Context, clone attempt.Clone, validator *validate.Validator, w parts.Work) error {
	j.Stage("validate")
	asked := j.Spec.Work("")
	for i := range w.Pieces {
		w.Pieces[i].Work = cmp.Or(w.Pieces[i].Work, asked)
	}
	joined, err := parts.Join(ctx, clone, validator, w.Pieces)
	if err != nil {
		return err
	}
	// With nothing joined, a second go would start where the first did.
	again := len(joined.Clashes) > 0 && j.Claim.Round() < maxRounds && (joined.Chain.Tree(clone) != clone.BaseTree() || j.Claim.Round() == 0)
	for i, part := range w.Parts {
		if why := joined.Clashes[part.Name]; why != "" && again {
			w.Parts[i] = queue.Part{Name: part.Name}
		} else if why != "" {
			w.Parts[i].State, w.Parts[i].LeftOut = queue.NeedsReview, why
		}
	}
	if again {
		return j.divide(ctx, clone, joined.Chain, w.Parts)
	}
	if err := parts.Keep(ctx, clone, joined.Chain); err != nil {
		return err
	}
	j.record.Parts = w.Parts
	return j.finishWhole(ctx, clone, validator, joined.Chain)
}

// finishWhole gives the joined tree its verdict, and publishes it.
func (j *job) finishWhole(ctx context.Context, clone attempt.Clone, validator *validate.Validator, chain parts.Chain) (err error) {
	change := workspace.Change{Tree: chain.Tree(clone), Findings: leftOut(j.record.Parts)}
	if change.Changed = change.Tree != clone.BaseTree(); !change.Changed && len(change.Findings) > 0 {
		j.describe(change)
		return attempt.Failf(queue.ReasonChecks, "no part that passed has changed anything, so nothing was published; the findings say why")
	}
	commit := ""
	if change.Changed {
		if clone, err = j.signed(ctx, clone); err != nil {
			return err
		}
		if commit, err = chain.Commit(ctx, clone); err != nil {
			return err
		}
	}
	c, err := validator.ValidateCommit(ctx, change, commit)
	if err == nil {
		err = j.Write(ctx, c.Entry(false, false))
	}
	j.describe(c.Change)
	if err == nil {
		err = c.Refusal(j.Spec.Expect)
	}
	if err != nil {
		return err
	}
	j.record.State = validate.StateOf(c.Verdict, c.Findings)
	if !change.Changed {
		j.leaveStanding()
		return nil
	}
	if j.record.Title, _, err = publish.Message(clone, c.Change.Diff, "", nil); err != nil || j.Spec.Deliver == queue.DeliverNone {
		return err
	}
	return j.deliver(ctx, clone, change.Tree, commit)
}

// leftOut returns the findings for the parts that are not in the change.
func leftOut(all []queue.Part) (findings []queue.Finding) {
	left := slices.DeleteFunc(slices.Clone(all), func(p queue.Part) bool { return p.LeftOut == "" })
	for _, part := range left[:min(len(left), maxLeftOut)] {
		findings = append(findings, queue.Finding{Kind: verdict.PartLeftOut, Subject: part.Name, Detail: part.LeftOut})
	}
	if more := len(left) - maxLeftOut; more > 0 {
		findings = append(findings, queue.Finding{Kind: verdict.PartLeftOut, Subject: fmt.Sprintf("%d more", more), Detail: "The job's parts say why."})
	}
	return findings
}
