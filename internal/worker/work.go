package worker

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/internal/joblog"
	"example.com/mm/internal/outfit"
	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/shared"
	"example.com/mm/queue"
	"example.com/mm/tools"
)

// work makes the change: by the job's command, or else by the agent, until it answers or asks.
func (j *job) work(ctx context.Context) error {
	j.stage(ctx, "work")
	j.worked = true
	if j.Spec.Run != "" && j.snapshotAfter(joblog.AfterRun) == nil {
		if _, err := j.command(ctx, j.box, "run", sandbox.Command{Args: sandbox.Shell(j.Spec.Run), Timeout: j.config.Timeout}, isZero); err != nil {
			return err
		}
		if err := j.checkpoint(ctx, "saved the workspace", joblog.AfterRun, time.Now()); err != nil {
			return err
		}
	}
	if err := j.unlessDone(ctx); err != nil {
		return err
	}
	if j.Spec.Run != "" && j.count(agentloop.KindUser) == 0 {
		return nil // only failing checks bring the model in
	}
	if err := j.startAgent(ctx, ""); err != nil {
		return err
	}
	outcome, err := j.agent.Run(ctx)
	j.Answer, j.Question, j.Usage = outcome.Answer, outcome.Question, queue.Usage(j.agent.Usage())
	return err
}

// connect reaches the job's model, and spends no token.
func (j *job) connect(ctx context.Context) error {
	if j.model != nil {
		return nil
	}
	began := time.Now()
	model, err := j.w.settings.Model(j.Spec.Model, j.config.Model, j.w.local)
	if err != nil {
		return failAs(queue.ReasonModel, err)
	}
	j.modelName = model.Offered
	if cause := j.w.knownDown(j.modelName); cause != nil {
		return failAs(queue.ReasonModel, cause)
	}
	if j.model, err = outfit.Connect(ctx, j.w.settings, model, &j.config); err != nil {
		return err
	}
	j.step(ctx, "reached the model "+j.model.Name(), began)
	return nil
}

// startAgent, unless that is done, builds the agent and brings it up to date:
// with the request and any failed checks if it is new, or else with what
// happened while it was away.
func (j *job) startAgent(ctx context.Context, failed string) error {
	if j.agent != nil {
		return nil
	}
	if err := j.connect(ctx); err != nil {
		return err
	}
	kit, err := outfit.Open(ctx, outfit.Place{Settings: j.w.settings, Job: j.config, Dir: j.checkout.Spec().Dir, Box: j.box, Warn: j.warner(ctx)})
	if err != nil {
		return err
	}
	j.onClose(func() { kit.Close() })
	history, fresh := j.history(), j.count(agentloop.KindUser) == 0
	if j.agent, err = agentloop.New(j.agentConfig(kit), history); err != nil {
		return err
	}
	if fresh {
		return j.agent.Tell(ctx, j.firstMessage(kit, failed))
	}
	if reply, replies := j.claim.Reply(); j.awaitsReply() && replies == j.count(agentloop.KindQuestion) {
		if err := j.agent.Tell(ctx, reply); err != nil {
			return err
		}
	}
	// Each time that the job is put off would else add the same note again.
	for _, event := range slices.Backward(history) {
		if event.Kind == agentloop.KindReply {
			return j.agent.Note(ctx, resumedNote)
		}
		if event.Kind == agentloop.KindNudge && event.Text == resumedNote {
			break
		}
	}
	return nil
}

func (j *job) agentConfig(kit *outfit.Kit) agentloop.Config {
	// A standing worker lets go of the job, so that one whose model is up can take it.
	maxOutage := 2 * j.w.settings.Lease
	switch {
	case j.hurried():
		maxOutage = localOutage
	case j.w.local:
		maxOutage = 0
	case j.claim.Waited() > 0:
		maxOutage = j.w.settings.Lease / 3 // the outage is no longer a brief one
	}
	c := kit.Config(j.model)
	c.MaxWait, c.MaxOutage = max(c.MaxWait-j.claim.Waited(), time.Second), maxOutage
	c.Admit, c.Changed = j.admit, j.changedByAgent
	c.Record = func(ctx context.Context, event agentloop.Event) error { return j.record(ctx, kit, event) }
	return c
}

// admit waits for one of the slots that the whole fleet has at the job's model.
func (j *job) admit(ctx context.Context) (release func(), err error) {
	slots := shared.Slots{Name: j.modelName, Limit: j.w.settings.Models[j.modelName].Concurrency, Lease: j.w.settings.Lease}
	if slots.Limit == 0 {
		return func() {}, nil
	}
	return shared.Of(j.queue).Acquire(ctx, slots, j.Spec.Priority == queue.PriorityLow)
}

func (j *job) changedByAgent() []string {
	since := j.start.Tree
	if s := cmp.Or(j.snapshotAfter(joblog.AfterRun), j.snapshotAfter(joblog.AfterSetup)); s != nil {
		since = s.Tree
	}
	paths, _ := j.changedPaths(since, j.saved.Tree) // collect reports a failure
	return paths
}

// record logs a step of the agent together with what it did to the workspace.
func (j *job) record(ctx context.Context, kit *outfit.Kit, event agentloop.Event) error {
	entry := joblog.Entry{Kind: joblog.KindAgent, Agent: &event}
	wrote := func(tool tools.Tool) bool { return tool.Writes && tool.Name == event.Tool }
	if event.Kind == agentloop.KindResult && slices.ContainsFunc(kit.Tools(), wrote) {
		var err error
		if entry.Snapshot, err = j.snapshot(ctx); fromQueue(err) || ctx.Err() != nil {
			return cmp.Or(err, context.Cause(ctx))
		} else if err != nil {
			// The agent may yet delete what is in the way.
			j.warn(ctx, "the workspace could not be saved: "+err.Error())
		}
	}
	if entry.Snapshot != nil && j.gate != nil {
		j.gate.Close() // its head start was on an earlier tree
	}
	j.judgeAhead(ctx, event.Calls)
	if event.Usage.Requests > 0 {
		j.w.metrics.Used(j.modelName, queue.Usage(event.Usage))
		// Stored with the reply, so that a job that is cancelled still says what it cost.
		j.Usage.Requests += event.Usage.Requests
		j.Usage.InputTokens += event.Usage.InputTokens
		j.Usage.OutputTokens += event.Usage.OutputTokens
		j.claim.SetUsage(j.Usage)
	}
	return j.write(ctx, entry)
}

func (j *job) history() (events []agentloop.Event) {
	for _, entry := range j.entries {
		if entry.Agent != nil {
			events = append(events, *entry.Agent)
		}
	}
	return events
}

func (j *job) count(kind agentloop.Kind) (n int) {
	for _, entry := range j.entries {
		if entry.Agent != nil && entry.Agent.Kind == kind {
			n++
		}
	}
	return n
}

// awaitsReply reports whether the agent's last question has not been given its answer.
func (j *job) awaitsReply() bool {
	for _, event := range slices.Backward(j.history()) {
		if event.Kind != agentloop.KindNudge {
			return event.Kind == agentloop.KindQuestion
		}
	}
	return false
}
