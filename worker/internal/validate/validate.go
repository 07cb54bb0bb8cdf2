// Package validate turns a workspace into a candidate: a change with its verdict.
package validate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"example.com/mm/internal/agent/brief"
	"example.com/mm/internal/gate"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
	"example.com/mm/worker/internal/workspace"
)

// Candidate is a change that the gate has judged.
type Candidate struct {
	Change workspace.Change
	// Judgement has the findings of the gate and of the workspace, masked.
	gate.Judgement
}

// Validator judges the trees of one clone.
type Validator struct {
	job  attempt.Clone
	gate *gate.Gate // nil until it is needed
	// The last judgement, which stands as long as its base and tree do.
	last      gate.Judgement
	lastTrees [2]string
}

// New returns a Validator. If its Gate is given a head start, DropHeadStart must follow.
func New(job attempt.Clone) *Validator { return &Validator{job: job} }

// Ready makes sure that the worker has the toolchains with which the workspace would be judged.
func (v *Validator) Ready(ctx context.Context, ws *workspace.Workspace) error {
	err := v.Gate().Ready(ctx, ws.Box())
	if errors.Is(err, gate.ErrToolchain) {
		return attempt.FailAs(queue.ReasonSetup, err)
	}
	return err
}

// Validate saves, formats and collects the workspace, and has the gate judge it. If the work is known
// to be unfinished, that says why. Beside an error, the candidate has its change if that was collected.
func (v *Validator) Validate(ctx context.Context, ws *workspace.Workspace, unfinished string) (c Candidate, err error) {
	if err := ws.Save(ctx); err != nil {
		return c, err
	}
	if err := ws.Format(ctx); err != nil {
		return c, err
	}
	if c.Change, err = ws.Collect(ctx); err != nil {
		return c, err
	}
	commit := ""
	if c.Change.Changed {
		if commit, err = c.Change.Commit(ctx, v.job, "Check the change"); err != nil {
			return c, err
		}
	}
	if c.Judgement, err = v.judgeCommit(ctx, c.Change, commit); err != nil {
		return c, err
	}
	findings := slices.Concat(c.Findings, c.Change.Findings)
	if !c.Change.Changed && !v.job.Carries() && brief.IntentOf(v.job.Spec.Request).Commits() {
		unfinished = "a commit was asked for, and none was made"
	}
	if unfinished != "" {
		findings = append(findings, queue.Finding{Kind: verdict.Unfinished, Subject: "the request", Detail: "Not finished: " + unfinished + "."})
	}
	if !c.Change.Changed && !v.job.Carries() && owesChange(v.job.Spec, v.job.Log().Explained()) {
		findings = append(findings, noChange)
	}
	c.Findings = v.job.RedactFindings(findings)
	return c, nil
}

// ValidateCommit is Validate for a change that no workspace holds, and that has its commits. It stores the patch with the job.
func (v *Validator) ValidateCommit(ctx context.Context, change workspace.Change, commit string) (c Candidate, err error) {
	c.Change = change
	if c.Change.Diff, err = v.job.Diff(ctx, change.Tree); err != nil {
		return c, err
	}
	if err := v.job.Claim.SetPatch(ctx, c.Change.Patch); err != nil {
		return c, err
	}
	c.Judgement, err = v.judgeCommit(ctx, change, commit)
	c.Findings = v.job.RedactFindings(slices.Concat(c.Findings, change.Findings))
	return c, err
}

// judgeCommit first refuses what may not leave the worker, whatever its verdict.
func (v *Validator) judgeCommit(ctx context.Context, change workspace.Change, commit string) (gate.Judgement, error) {
	if change.Changed {
		size, err := v.job.CheckOutgoing(ctx, commit, "nothing was published; replace that secret, and find out how it got there")
		if err := cmp.Or(err, v.job.CheckSize(size)); err != nil {
			return gate.Judgement{}, err
		}
	}
	return v.Judge(ctx, change.Tree, change.Changed)
}

// Entry returns the candidate's verdict for the log. What the checks printed is left out if the model is told that next.
func (c Candidate) Entry(told, repair bool) joblog.Entry {
	outcome := &joblog.Gate{Verdict: c.Verdict, Findings: c.Findings, Evidence: c.Evidence, Repair: repair}
	entry := joblog.Entry{Kind: joblog.KindGate, Gate: outcome}
	if !told {
		entry.Text = c.Output
	}
	return entry
}

// Judge has the gate judge a tree, which the job may or may not have changed.
func (v *Validator) Judge(ctx context.Context, tree string, changed bool) (gate.Judgement, error) {
	// If the job changed nothing, the user's uncommitted work is no more its fault than the base is.
	base := v.job.StartTree()
	if !changed {
		base = tree
	}
	if v.lastTrees == [2]string{base, tree} {
		return v.last, nil
	}
	judged, err := v.gateOn(base).Judge(ctx, tree)
	if errors.Is(err, gate.ErrSetup) {
		return judged, attempt.Failf(queue.ReasonSetup, "%v", err)
	} else if err == nil {
		v.last, v.lastTrees = judged, [2]string{base, tree}
	}
	return judged, err
}

// Last returns the last judgement, of whatever tree.
func (v *Validator) Last() gate.Judgement { return v.last }

// Gate returns the gate that compares with the base commit.
func (v *Validator) Gate() *gate.Gate { return v.gateOn(v.job.StartTree()) }

// DropHeadStart ends any judging that was begun ahead of time.
func (v *Validator) DropHeadStart() {
	if v.gate != nil {
		v.gate.Close()
	}
}

func (v *Validator) gateOn(base string) *gate.Gate {
	if v.gate != nil && v.gate.Base == base {
		return v.gate
	}
	v.DropHeadStart()
	job, rules := v.job, v.job.Config.Validate
	v.gate = gate.New(gate.Options{
		Repo: job.Repo, Base: base, Sandbox: job.Host.Sandbox, Dir: job.Path("gate"), Memo: job.Host.CacheDir("results"),
		Environment: job.Host.Sandbox.Fingerprint(), Redact: job.Redact, Step: job.Step,
		Config: gate.Config{
			Setup: job.Config.Setup, Env: job.Env(), Checks: rules.Checks, Require: rules.Require, Timeout: rules.Timeout,
			KnownFailing: rules.KnownFailing, RequireTests: rules.RequireTests, Protect: rules.Protect,
			Asked: phrase.Paragraphs(job.Spec.Request, job.Spec.Run, job.Spec.Background, job.Whole().Rulings()), Part: job.PartName(),
			Mending: brief.IntentOf(job.Spec.Request).AboutFailure(),
		},
	})
	return v.gate
}
