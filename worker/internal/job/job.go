// Package job takes a claimed job through its stages: prepare, work, validate and publish.
// The stages return values, and this package makes the job's last record of them.
package job

import (
	"cmp"
	"context"
	"errors"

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

	clone, ws, err := j.prepare(ctx)
	if err != nil {
		return err
	}
	validator := validate.New(clone)
	if j.Spec.Expect != queue.ExpectAnswer {
		if err := validator.Ready(ctx, ws); err != nil {
			return err
		}
	}
	made, err := j.change(ctx, clone, ws, validator)
	if err != nil || made == nil {
		return err
	}
	account := work.AccountOf(ctx, clone, made.log, made.Change.Patch)
	j.record.Answer = account.String()
	if err := made.Refusal(j.Spec.Expect); err != nil {
		return err
	}
	j.record.State = validate.StateOf(made.Verdict, made.Findings)
	if !made.Change.Changed {
		j.leaveStanding()
		return nil
	}
	return j.publish(ctx, clone, made.Change, account)
}

// prepare finds out all that could stop the job before a token is spent, and
// then builds its workspace, as an earlier attempt left it if there was one.
func (j *job) prepare(ctx context.Context) (clone attempt.Clone, ws *workspace.Workspace, err error) {
	j.Stage("prepare")
	if warning := j.Host.Sandbox.Warning(); warning != "" {
		j.Warn(warning)
	}
	if clone, err = j.Fetch(ctx, j.record.Base); err != nil {
		return clone, nil, err
	}
	j.record.Base = clone.Base()
	if clone, err = clone.Configure(ctx); err == nil {
		j.config = clone.Config
		j.target, err = publish.Check(ctx, clone)
	}
	if err != nil {
		return clone, nil, attempt.FailAs(queue.ReasonRepo, err)
	}
	if err := workspace.CheckCondition(ctx, clone); err != nil {
		return clone, nil, err
	}
	if j.Spec.Run == "" {
		if err := j.unlessDone(ctx); err != nil {
			return clone, nil, err
		}
		if j.model, err = work.Connect(ctx, clone); err != nil {
			return clone, nil, err
		}
	}
	if ws, err = pinAndOpen(ctx, clone, j.record); err != nil {
		return clone, nil, err
	}
	return clone, ws, ws.SetUp(ctx)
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

// publish commits a change, seals it, and delivers it.
func (j *job) publish(ctx context.Context, clone attempt.Clone, change workspace.Change, account work.Account) error {
	subject, body, err := publish.Message(clone, change, account.First, account.Later)
	j.record.Title = subject
	if err != nil || j.Spec.Deliver == queue.DeliverNone {
		return err
	}
	if !j.Spec.Hold {
		j.Stage("publish")
	}
	commit, err := change.Commit(ctx, clone, subject+"\n\n"+body)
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
