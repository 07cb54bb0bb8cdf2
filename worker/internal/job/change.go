package job

import (
	"cmp"
	"context"

	"example.com/mm/internal/agent/brief"
	"example.com/mm/internal/config"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
	"example.com/mm/worker/internal/validate"
	"example.com/mm/worker/internal/work"
	"example.com/mm/worker/internal/workspace"
)

// result is the candidate that a job ends with, and the part of the log that led to it.
type result struct {
	validate.Candidate
	log attempt.Log
}

// rounds takes turns at work and validate, in one workspace.
type rounds struct {
	*job
	clone     attempt.Clone
	ws        *workspace.Workspace
	validator *validate.Validator
	session   *work.Session // nil until the job needs its model
}

const nothingBetter = "the work after it came to nothing better"

// change makes the job's change, and repairs it for as long as it may. It returns nil if
// the job ends with no gate: the agent asked a question, or only its answer was wanted.
func (j *job) change(ctx context.Context, clone attempt.Clone, ws *workspace.Workspace, validator *validate.Validator) (*result, error) {
	r := &rounds{job: j, clone: clone, ws: ws, validator: validator}
	defer r.validator.DropHeadStart()
	if best := r.best(); best != nil && j.Log().SnapshotAfter(joblog.AfterGoingBack) != nil {
		return r.goBack(ctx, *best, nothingBetter)
	}
	last, err := r.takeTurns(ctx)
	switch best := r.best(); {
	case best == nil || ctx.Err() != nil || attempt.FromQueue(err):
	case err != nil && (best.Finished || attempt.ModelSpent(err)):
		return r.goBack(ctx, *best, err.Error())
	case last != nil && best.Beats(last.Candidate):
		return r.goBack(ctx, *best, nothingBetter)
	}
	return last, err
}

// takeTurns goes on until a verdict does not go back to the model.
func (r *rounds) takeTurns(ctx context.Context) (*result, error) {
	for withModel := r.modelGoesFirst(); ; withModel = true {
		if err := r.begin(ctx); err != nil {
			return nil, err
		}
		outcome, err := r.work(ctx, withModel)
		if err != nil {
			return nil, err
		}
		if outcome.Question != "" && r.Spec.Part != nil {
			r.record.Question = ""
			return nil, errAsked(outcome.Question)
		} else if outcome.Question != "" || r.Spec.Expect == queue.ExpectAnswer {
			return nil, r.stopUnchecked(ctx)
		}
		candidate, again, err := r.validate(ctx, outcome)
		if err != nil {
			return nil, err
		}
		if !again {
			return &result{candidate, r.Log()}, nil
		}
	}
}

// modelGoesFirst is false where it takes a verdict to call for the model.
func (r *rounds) modelGoesFirst() bool {
	if r.clone.Carries() && r.Spec.Keeps != queue.KeepFollowing {
		return r.Log().ModelBegan()
	}
	return r.Spec.Run == "" || r.Log().ModelBegan() || r.Spec.Continues != "" && r.Spec.Request != ""
}

// begin starts a round of work with the job's command, unless that has run.
func (r *rounds) begin(ctx context.Context) error {
	r.Stage("work")
	r.unsaved = r.ws
	if err := r.ws.Run(ctx); err != nil {
		return err
	}
	return r.unlessDone(ctx, r.clone)
}

// work has the model go on until it answers or asks.
func (r *rounds) work(ctx context.Context, withModel bool) (outcome work.Outcome, err error) {
	if !withModel {
		return outcome, nil // only failing checks bring it in
	}
	if r.session == nil {
		if !r.model.Reached() {
			r.model, err = work.Connect(ctx, r.clone)
		}
		if err == nil {
			err = r.logCarried(ctx, r.clone)
		}
		if err == nil {
			r.session, err = work.Open(ctx, r.clone, r.ws, r.validator, r.model)
		}
		if err != nil {
			return outcome, err
		}
	}
	outcome, err = r.session.Work(ctx)
	r.record.Answer, r.record.Question, r.record.Usage = outcome.Answer, outcome.Question, outcome.Usage
	r.record.UsageByModel = outcome.UsageByModel
	r.describe(outcome.Change)
	return outcome, err
}

// validate gives the workspace its verdict. It reports again when that goes to the model.
func (r *rounds) validate(ctx context.Context, outcome work.Outcome) (c validate.Candidate, again bool, err error) {
	r.Stage("validate")
	defer func() { r.describe(c.Change) }()
	if c, err = r.validator.Validate(ctx, r.ws, outcome.Unfinished); err != nil {
		return c, false, err
	}
	if r.session == nil {
		again, failure := r.callsForModel(ctx, c)
		if attempt.FromQueue(failure) {
			return c, false, failure
		}
		return c, again, cmp.Or(r.Write(ctx, c.Entry(again, again && c.Verdict == verdict.NoWorse)), failure)
	}
	if r.config.Strategy != config.StrategyGuided {
		repairs := r.config.Validate.Repairs
		again = validate.MayRepair(r.Log(), c.Verdict, repairs, outcome.SawFailures) ||
			r.Spec.Run == "" && r.Spec.Part == nil && !r.clone.Carries() && validate.MayAskForTests(r.Log(), c, repairs)
	}
	if err := r.Write(ctx, c.Entry(again, again)); err != nil || !again {
		return c, false, err
	}
	return c, true, r.session.Tell(ctx, c.Feedback)
}

// callsForModel reports whether a change that no model has worked on goes to one.
func (r *rounds) callsForModel(ctx context.Context, c validate.Candidate) (bool, error) {
	if r.clone.Carries() {
		return r.repairs(ctx, r.clone, c)
	} else if !r.needsModel(c) {
		return false, nil
	}
	err := r.mayRedo(ctx, r.clone)
	return err == nil, err
}

// needsModel reports whether the checks failed after the job's command, and there is a request and a model to fix that.
func (r *rounds) needsModel(c validate.Candidate) bool {
	if r.Spec.Request == "" || c.Verdict != verdict.Red && c.Verdict != verdict.NoWorse {
		return false
	}
	if r.config.Strategy == config.StrategyGuided && len(brief.IntentOf(r.Spec.Request).Covered(c.Survey.Failures)) == 0 {
		return false
	}
	if len(r.Host.Settings.Models) == 0 {
		r.Warn("a model could try to fix this, but " + config.ErrNoModel.Error())
		return false
	}
	return true
}

func (r *rounds) best() *validate.Earlier {
	return validate.Best(r.Log(), r.clone.StartTree(), r.ws.Start())
}

// goBack ends the work with an earlier change. Unless that was finished, a person should look at it, whatever its verdict.
func (r *rounds) goBack(ctx context.Context, best validate.Earlier, why string) (*result, error) {
	r.Warn(why)
	if err := r.ws.GoBack(ctx, best.Workspace, "went back to the change that was judged "+string(best.Verdict)); err != nil {
		return nil, err
	}
	unfinished := ""
	if !best.Finished {
		unfinished = "this is the best change that was judged, and not the last: " + why
	}
	c, err := r.validator.Validate(ctx, r.ws, unfinished)
	if err == nil {
		err = r.Write(ctx, c.Entry(false, false))
	}
	r.describe(c.Change)
	return &result{c, best.Log}, err
}

func (r *rounds) stopUnchecked(ctx context.Context) error {
	if err := r.ws.Save(ctx); err != nil {
		return err
	}
	change, err := r.ws.Collect(ctx)
	r.describe(change)
	r.record.State = queue.Succeeded
	if r.record.Question != "" {
		r.record.State = queue.Waiting
	}
	return err
}

// describe puts a change that was collected into the record, with the last verdict only if that is on this very change.
func (j *job) describe(change workspace.Change) {
	if change.Tree == "" {
		return
	}
	j.record.Files, j.record.Findings, j.record.Verdict, j.record.Evidence = change.Files, j.RedactFindings(change.Findings), "", nil
	if judged := j.Log().VerdictOn(change.Tree); judged != nil {
		j.record.Findings, j.record.Verdict, j.record.Evidence = j.RedactFindings(judged.Findings), judged.Verdict, new(judged.Evidence)
	}
}
