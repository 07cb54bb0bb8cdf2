// Package job takes a claimed job through its stages: prepare, work, validate and publish.
// The stages return values, and this package makes the job's last record of them.
package job

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"example.com/mm/internal/config"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
	"example.com/mm/worker/internal/publish"
	"example.com/mm/worker/internal/validate"
	"example.com/mm/worker/internal/work"
	"example.com/mm/worker/internal/workspace"
)

// job is one attempt, with all that its end depends on.
type job struct {
	*attempt.Attempt
	// record is what will be stored when the attempt ends.
	record queue.Job
	// Each of these is empty until a stage has returned it.
	clone  attempt.Clone
	config config.Job
	target publish.Target
	model  work.Model
	// unsaved is a workspace whose work is to be kept if the job is cut short.
	unsaved *workspace.Workspace
}

// errPublished ends a job early, with the state that it has: it published an earlier one's result.
var errPublished = errors.New("the result was published")

// run returns nil once the record's state is final.
func (j *job) run(ctx context.Context) error {
	if j.Claim.HasOpenParts() {
		return errDivided
	}
	if err := j.Load(ctx, j.Queue); err != nil {
		return err
	}
	// A sealed job's branch may be out already, so publishing has attempts of its own.
	if n, limit := j.record.Attempts, j.Host.Settings.Limits.Attempts; n > 2*limit || n > limit && !j.Sealed() {
		return j.giveUp(ctx, limit)
	}
	pending, err := publish.Pending(ctx, j.Attempt, j.record)
	if pending != nil {
		j.record.Delivery = pending.Arrived
	}
	if err != nil {
		return err
	} else if pending != nil {
		return j.resume(ctx, *pending)
	}

	clone, err := j.prepare(ctx)
	if err != nil {
		return err
	}
	switch how, err := j.approach(ctx, clone); {
	case err != nil:
		return err
	case how == carry:
		return j.keepUp(ctx, clone)
	case j.Spec.Each != "":
		return j.runWhole(ctx, clone)
	}
	if err := j.hold(ctx, afresh); err != nil {
		return err
	}
	return j.makeChange(ctx, clone)
}

// makeChange takes a job from its workspace to its end.
func (j *job) makeChange(ctx context.Context, clone attempt.Clone) error {
	validator := validate.New(clone)
	ws, err := j.openWorkspace(ctx, clone, validator)
	if err != nil {
		return err
	}
	made, err := j.bestOfTries(ctx, clone, ws, validator)
	if err != nil || made == nil {
		return err
	}
	return j.finish(ctx, clone, made)
}

// finish ends a job with the change that it has made.
func (j *job) finish(ctx context.Context, clone attempt.Clone, made *result) error {
	account := work.AccountOf(ctx, clone, made.log, made.Change.Patch)
	j.record.Answer = account.String()
	state := validate.StateOf(made.Verdict, made.Findings)
	if j.target.Open != nil && !made.Change.Changed && state == queue.Succeeded && (clone.Carries() || j.Spec.Run != "" || j.Spec.Expect == "") {
		return j.closeAsDone(ctx, clone)
	}
	if err := made.Refusal(j.Spec.Expect); err != nil {
		return err
	}
	if j.record.State = state; clone.Carries() {
		if done, err := j.finishKeeping(ctx, clone, made); done {
			return err
		}
	}
	switch {
	case j.Spec.Part != nil:
		return j.handIn(ctx, clone, made, account)
	case !made.Change.Changed:
		j.leaveStanding()
		return nil
	}
	own, err := made.Change.Own(ctx, clone)
	if err != nil {
		return err
	}
	subject, body, err := publish.Message(clone, own, account.First, account.Later)
	j.record.Title = subject
	if err != nil || j.Spec.Deliver == queue.DeliverNone {
		return err
	}
	if clone, err = j.signed(ctx, clone); err != nil {
		return err
	}
	commit, err := made.Change.Commit(ctx, clone, subject+"\n\n"+body)
	if err != nil {
		return err
	}
	return j.deliver(ctx, clone, made.Change.Tree, commit)
}

// prepare fetches the base, and finds out what of the repository could stop the job before a token is spent.
func (j *job) prepare(ctx context.Context) (clone attempt.Clone, err error) {
	if j.Spec.Part != nil {
		if _, err := j.Claim.ReportPart(ctx, j.Whole().Used()); err != nil {
			return clone, err
		}
	}
	j.Stage("prepare")
	if warning := j.Host.Sandbox.Warning(); warning != "" {
		j.Warn(warning)
	}
	base, err := j.Inherit(ctx, j.record.Base)
	if err != nil {
		return clone, err
	}
	if clone, err = j.Fetch(ctx, base); err != nil {
		return clone, err
	}
	j.record.Base = clone.Base()
	clone, misconfigured := clone.Configure(ctx)
	if misconfigured == nil || j.Spec.Standing != nil { // whose open pull request then has its verdict withdrawn
		j.clone, j.config = clone, clone.Config
		j.target, err = publish.Check(ctx, clone)
	}
	if err = cmp.Or(misconfigured, err); err != nil {
		return clone, attempt.FailAs(queue.ReasonRepo, err)
	}
	return clone, j.checkCondition(ctx, clone)
}

// openWorkspace reaches the model, and builds the workspace, as an earlier attempt left it if there was one.
func (j *job) openWorkspace(ctx context.Context, clone attempt.Clone, v *validate.Validator) (ws *workspace.Workspace, err error) {
	if j.Spec.Run == "" {
		if err := j.unlessDone(ctx, clone); err != nil {
			return nil, err
		}
	}
	// A later try reaches its model as it starts, so that a failure there loses no earlier one's result.
	if j.Spec.Run == "" && !clone.Carries() && len(j.Whole().TryEnds()) == 0 {
		if j.model, err = work.Connect(ctx, clone); err != nil {
			return nil, err
		}
	}
	var reading sync.WaitGroup
	checked := j.Spec.Expect != queue.ExpectAnswer
	if checked {
		reading.Go(v.Gate().ReadAhead)
	}
	if ws, err = pinAndOpen(ctx, clone, j.record); err == nil {
		err = ws.SetUp(ctx)
	}
	reading.Wait()
	if err == nil && checked {
		err = v.Ready(ctx, ws)
	}
	return ws, err
}

// pinAndOpen stores the job's base, from which any later attempt starts, if its branch could be pushed.
// That waits for the network and the workspace for the disk, so they run together. No snapshot is logged before both are done.
func pinAndOpen(ctx context.Context, clone attempt.Clone, record queue.Job) (*workspace.Workspace, error) {
	unlessRefused, refuse := context.WithCancel(ctx)
	defer refuse()
	pinned := make(chan error, 1)
	go func() {
		err := attempt.FailAs(queue.ReasonRepo, publish.CheckHead(ctx, clone))
		if err == nil {
			err = clone.Claim.Update(ctx, record)
		}
		pinned <- err
		if err != nil {
			refuse()
		}
	}()
	ws, err := workspace.Open(unlessRefused, clone)
	return ws, cmp.Or(<-pinned, err)
}

// deliver seals a commit, and publishes it.
func (j *job) deliver(ctx context.Context, clone attempt.Clone, tree, commit string) error {
	if !j.Spec.Hold {
		j.Stage("publish")
	}
	commit, err := j.ontoBranch(ctx, clone, tree, commit)
	if err != nil {
		return err
	}
	plan, err := publish.NewPlan(ctx, clone, j.target, j.record, commit)
	if err != nil {
		return err
	}
	delivery := publish.Delivery{Plan: plan, Arrived: j.record.Delivery}
	if !j.Spec.Hold {
		clone, delivery, err = publish.Deliver(ctx, clone, j.target.Forge, delivery)
	}
	j.record, j.config = delivery.Record(j.Attempt), clone.Config
	return attempt.FailAs(queue.ReasonPublish, err)
}

// resume goes on with a plan that an earlier attempt, or an earlier job, sealed.
func (j *job) resume(ctx context.Context, delivery publish.Delivery) error {
	defer func() { j.record = delivery.Record(j.Attempt) }()
	if j.Spec.Hold {
		return nil
	}
	j.Stage("publish")
	clone, delivery, err := publish.Trace(ctx, j.Attempt, delivery)
	if err == nil {
		clone, err = clone.Configure(ctx)
	}
	if err == nil {
		clone, delivery, err = publish.Deliver(ctx, clone, nil, delivery)
		j.config = clone.Config
	}
	return attempt.FailAs(queue.ReasonPublish, err)
}
