package job

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/text/patch"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
	"example.com/mm/worker/internal/publish"
	"example.com/mm/worker/internal/workspace"
)

// approach is what a job does about the open pull request of its standing branch.
type approach string

const (
	// afresh does the work from the base, and replaces the pull request's.
	afresh approach = "its work is done anew"
	// carry merges the pull request with the base, checks that, and repairs it.
	carry approach = "its work is kept"
	// rehearse runs the job's command to find out: afresh if that has news, and else carry.
	rehearse approach = "rehearse"
)

// approachTo decides. Retry is set for a job that repeats or continues another.
func approachTo(open *publish.Open, spec queue.Spec, base string, retry bool) approach {
	same, last := asksTheSame(open, spec), spec.Standing
	// The retry of a pull request in trouble is one more go at that, unless it cannot be merged at all.
	redo := retry && (!open.Record.Check.Trouble.Broken() || open.Stuck != "" || spec.Continues != "")
	// One who submits a command means it to run once. A batch's runs again on a new base, and not for news of CI:
	// if it never makes the same twice, each push would call for the next.
	ran := spec.Batch == "" || open.Record.Check.Base == base && !retry
	// Whether a commit with no Work was asked the same shows only once the command has run.
	unsure := open.Work == "" && spec.Run != "" && last.Base == base
	switch {
	case open.Theirs != "" || open.Dropped && open.Shared:
		return carry
	case spec.Keeps != "" && (spec.Keeps != queue.KeepRunning || !same || open.Dropped):
		return carry
	case spec.Keeps != "" && ran && open.Clean():
		return carry
	case spec.Keeps == "" && (redo || !same && !unsure || open.Dropped || spec.Each != ""):
		return afresh
	case last.Reason == queue.ReasonPublish && last.Base == base && last.Work != "": // which has a result to finish publishing
		return afresh
	case spec.Run == "":
		return carry
	case !open.Clean():
		return afresh
	}
	return rehearse
}

// asksTheSame reports whether a job is asked what its pull request was made for.
func asksTheSame(open *publish.Open, spec queue.Spec) bool {
	asked, _, _ := strings.Cut(cmp.Or(open.Work, spec.Standing.Work), "-")
	return asked == spec.Work("") || open.Work == "" && asked == spec.Work(open.Tree)
}

// afterRehearsal decides, given the tree that the job's command makes on the base, and the workOfChange for that.
func afterRehearsal(open *publish.Open, spec queue.Spec, tree, work string) approach {
	if work == open.Work || tree == open.Merged && asksTheSame(open, spec) || open.Work == "" && spec.Standing.Work == spec.Work(tree) {
		return carry
	}
	return afresh
}

// workOfChange names what a job was asked, and the lines that its command changed between two trees. That is the same wherever
// in their files those lines are, so it outlasts a base that moves.
func workOfChange(ctx context.Context, clone attempt.Clone, before, after string) (string, error) {
	lines, err := clone.Repo.Patch(ctx, before, after)
	return clone.Spec.Work("") + "-" + patch.Digest(string(lines)), err
}

// signed returns the clone with the Work for its commits, if they are to have any.
func (j *job) signed(ctx context.Context, clone attempt.Clone) (_ attempt.Clone, err error) {
	ran := j.Log().SnapshotAfter(joblog.AfterRun)
	switch {
	case j.target.Forge == nil && j.target.Standing == nil, j.Spec.Keeps == queue.KeepFollowing: // a follow-up is a person's work
	case clone.Carries():
		clone.Work = cmp.Or(j.target.Open.Work, j.Spec.Work(""))
	case ran == nil:
		clone.Work = j.Spec.Work("")
	default:
		before := cmp.Or(j.Log().SnapshotAfter(joblog.AfterSetup), &joblog.Snapshot{Tree: clone.BaseTree()})
		clone.Work, err = workOfChange(ctx, clone, before.Tree, ran.Tree)
	}
	return clone, err
}

const foundMark = "the pull request is at "

// approach returns carry or afresh, and the same in every attempt.
func (j *job) approach(ctx context.Context, clone attempt.Clone) (approach, error) {
	open := j.target.Open
	for _, entry := range j.Whole().Own() {
		if found, ok := strings.CutPrefix(entry.Text, foundMark); ok && entry.Kind == joblog.KindStep {
			if tip, how, _ := strings.Cut(found, ", and "); open != nil && tip == open.Tip[:12] {
				return approach(how), nil
			}
			return "", attempt.Skipf(queue.SkipTouched, "%s or its pull request has changed since the job began, so it is left alone", j.Spec.Head)
		}
	}
	if open == nil {
		return afresh, nil
	}
	how := approachTo(open, j.Spec, j.record.Base.Commit, j.record.RetryOf != "")
	if how == carry && (j.Spec.Continues != "" || j.Whole().ModelBegan()) {
		return "", attempt.Skipf(queue.SkipTouched, "%s has a commit that this job did not make, so it is left alone", j.Spec.Head)
	} else if how != rehearse {
		return how, nil
	}
	before, after, err := workspace.Rehearse(ctx, clone)
	if err != nil {
		return "", err
	}
	work, err := workOfChange(ctx, clone, before, after)
	return afterRehearsal(open, j.Spec, after, work), err
}

// hold makes an approach that of any later attempt too.
func (j *job) hold(ctx context.Context, how approach) error {
	if j.target.Open == nil {
		return nil
	}
	step := fmt.Sprintf("%s%.12s, and %s", foundMark, j.target.Open.Tip, how)
	if j.Whole().Has(joblog.KindStep, step) {
		return nil
	}
	return j.Write(ctx, joblog.Entry{Kind: joblog.KindStep, Text: step})
}
