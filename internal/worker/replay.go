package worker

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/gitops"
	"example.com/mm/internal/joblog"
	"example.com/mm/internal/verdict"
	"example.com/mm/queue"
)

// maxReplays bounds the chase after a branch that others keep moving.
const maxReplays = 20

// catchUp seals a new plan for a push whose branch has moved: the change on the
// new tip if it is green there, or else as it was, on a branch of its own. It
// returns nil if the branch has the change already.
func (j *job) catchUp(ctx context.Context, p plan) (*plan, error) {
	repo, config := j.repo, j.config
	commit, patch, why, err := j.replay(ctx, p)
	switch {
	case err != nil:
		j.repo, j.config = repo, config
		j.adopt(&p)
		return nil, err
	case why != "":
		j.repo, j.config = repo, config
		return j.sidestep(ctx, p, p.Job.Base.Branch, why)
	case commit == j.Base.Commit:
		j.warn(ctx, j.Base.Branch+" has this change already, so nothing was pushed")
		j.Files = nil
		return nil, j.claim.SetPatch(ctx, nil)
	}
	p.Job.Base, p.Job.Files, p.Job.Evidence, p.Job.Findings = j.Base, j.Files, j.Evidence, j.Findings
	p.Delivery.Commit, p.Replays = commit, p.Replays+1
	if err := j.seal(ctx, &p); err != nil {
		return nil, err
	}
	return &p, j.claim.SetPatch(ctx, patch)
}

// sidestep seals a plan anew, for review on a branch with the job's own name,
// since it cannot go to the one that was asked for.
func (j *job) sidestep(ctx context.Context, p plan, asked, why string) (*plan, error) {
	unnamed := p.Job
	unnamed.Spec.Head = ""
	p.Job.State, p.Delivery.Branch = queue.NeedsReview, headOf(unnamed)
	if p.Delivery.Kind == queue.DeliverPush {
		p.Delivery.Kind, p.Delivery.Branch = queue.DeliverBranch, headOf(p.Job)
	}
	p.Job.Findings = append(slices.Clone(p.Job.Findings), queue.Finding{
		Kind: verdict.BranchMoved, Subject: asked, Detail: j.redact(why) + " The change is on a branch of its own, as it was checked.",
	})
	j.warn(ctx, why)
	j.adopt(&p)
	return &p, j.seal(ctx, &p)
}

// publisherTrailer names, in the commit of a job's ref, the job that pushed it.
const publisherTrailer = "Mm-Publisher: "

var publisherLine = regexp.MustCompile(`(?m)^` + publisherTrailer + `(\w+)$`)

// trailer says, in the commit of a job's ref, what was pushed with it.
func (p plan) trailer() string { return "Mm-Pushed: " + p.Delivery.Commit + " " + p.Delivery.Branch }

// rival returns the plan that was pushed in place of p, or nil if it was p. Two
// retries of one job can come to different plans, of which its ref lets one arrive.
func (j *job) rival(ctx context.Context, p plan, push gitops.Publication) (*plan, error) {
	if p.Standing != nil || p.Job.Spec.Deliver != queue.DeliverPush && p.Job.Spec.Head == "" {
		return nil, nil // its plan never changes
	}
	var message string
	if err := j.persist(ctx, func() (err error) {
		message, err = j.repo.PublishedMessage(ctx, push.JobRef)
		return err
	}); err != nil || strings.Contains(message, "\n"+p.trailer()+"\n") {
		return nil, err
	}
	if by := publisherLine.FindStringSubmatch(message); by != nil {
		theirs, err := readPlan(ctx, j.queue, by[1])
		if fromQueue(err) || theirs != nil && strings.Contains(message, "\n"+theirs.trailer()+"\n") {
			return theirs, err
		}
	}
	return nil, fmt.Errorf("the result of job %s has been published in another form; the commit at %s says how", p.Job.ID, push.JobRef)
}

// replay moves the job to the tip of its base branch, puts a plan's commits on
// it, and has the gate judge them there. It says why, if they may not be pushed.
func (j *job) replay(ctx context.Context, p plan) (commit string, patch []byte, why string, err error) {
	if p.Replays == maxReplays {
		return "", nil, fmt.Sprintf("The branch moved %d times while the change was being checked.", maxReplays+1), nil
	}
	began, before := time.Now(), j.repo
	if err := j.open(ctx, gitops.Base{Branch: j.Base.Branch}); errors.Is(err, gitops.ErrNoBranch) || err == nil && j.Base.Commit == "" {
		return "", nil, "The branch was deleted.", nil
	} else if err != nil {
		return "", nil, "", err
	}
	moved := fmt.Sprintf("The branch moved to %.12s", j.Base.Commit)
	commit, tree, err := before.Replay(ctx, p.Delivery.Commit, j.repo, time.Now())
	if errors.Is(err, gitops.ErrConflict) {
		return "", nil, fmt.Sprintf("%s, where %v.", moved, err), nil
	} else if err != nil {
		return "", nil, "", err
	}
	j.step(ctx, fmt.Sprintf("replayed the change on %.12s", j.Base.Commit), began)

	j.stage(ctx, "validate")
	defer j.stage(ctx, "publish")
	if err = j.configure(ctx); err == nil {
		err = j.judge(ctx, result{tree: tree, changed: true})
	}
	if err != nil && (fromQueue(err) || errors.Is(err, gitops.ErrTransient) || ctx.Err() != nil) {
		return "", nil, "", err
	} else if err != nil {
		return "", nil, fmt.Sprintf("%s, where the change could not be checked: %v.", moved, err), nil
	}
	// What was left out of the workspace is so on any base.
	j.Evidence, j.Findings = new(j.judged.Evidence), slices.Concat(j.redactFindings(j.judged.Findings), slices.DeleteFunc(slices.Clone(j.Findings), fromGate))
	outcome := joblog.Gate{Verdict: j.judged.Verdict, Findings: j.Findings, Evidence: *j.Evidence}
	if err := j.write(ctx, joblog.Entry{Kind: joblog.KindGate, Gate: &outcome}); err != nil {
		return "", nil, "", err
	}
	if j.judged.Verdict != verdict.Green {
		return "", nil, fmt.Sprintf("%s, where the change's verdict is %s.", moved, j.judged.Verdict), nil
	}
	j.Files = nil
	patch, err = j.describe(ctx, tree)
	return commit, patch, "", err
}

func fromGate(f queue.Finding) bool {
	return !slices.Contains([]string{findingLeftOut, findingSubmodule, findingUncommitted, findingUnfinished}, f.Kind)
}
