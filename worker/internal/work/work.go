// Package work has a model change a workspace: as an agent with tools, or led by the worker.
package work

import (
	"context"
	"errors"
	"slices"

	"example.com/mm/agentloop"
	"example.com/mm/internal/agent/brief"
	"example.com/mm/internal/agent/guided"
	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/config"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
	"example.com/mm/tools"
	"example.com/mm/worker/internal/attempt"
	"example.com/mm/worker/internal/validate"
	"example.com/mm/worker/internal/workspace"
)

// Outcome is where the model's work stands. It holds beside an error too.
type Outcome struct {
	Answer, Question string
	// Usage is all that the job has spent.
	Usage queue.Usage
	// UsageByModel is set if the job may escalate.
	UsageByModel []queue.ModelUsage
	// Unfinished says why the work is known to have ended short of the request, or is "".
	Unfinished string
	// SawFailures says that the model has dealt with, or been shown, what fails on the base.
	SawFailures bool
	// Change is set if the workspace was collected on the way.
	Change workspace.Change
}

// Session is a model at work in one workspace.
type Session struct {
	job       attempt.Clone
	ws        *workspace.Workspace
	validator *validate.Validator
	model     Model
	config    config.Job
	intent    brief.Intent
	kit       *setup.Kit
	// calledIn is set if the checks after the job's command have called for the model.
	calledIn bool

	agent *agentloop.Agent // nil until it is needed, as is guide
	guide *guided.Guide
	// known is the workspace as the model is briefed on it, until the agent has begun.
	known *guided.State
	// agentRan is set once the agent has worked in this checkout.
	agentRan bool
	outcome  Outcome
}

// Open gives a model its tools. They are closed with the attempt.
func Open(ctx context.Context, job attempt.Clone, ws *workspace.Workspace, v *validate.Validator, model Model) (*Session, error) {
	if err := job.HearRuling(ctx); err != nil {
		return nil, err
	}
	kit, err := setup.Open(ctx, ws.Place(model.config))
	if err != nil {
		return nil, err
	}
	claimed := job.Claimed()
	request, _ := ruledRequest(job)
	s := &Session{
		job: job, ws: ws, validator: v, model: model, config: model.config, intent: brief.IntentOf(request), kit: kit,
		calledIn: job.Mends() && !job.Log().ModelBegan() && job.Spec.Continues == "",
		outcome:  Outcome{Answer: claimed.Answer, Question: claimed.Question, Usage: job.Whole().Used()},
	}
	job.OnClose(func() {
		s.trackRecord().note(job.ID, job.Log().Own().History())
		kit.Close()
	})
	// A config that gives the model no way to write is not got round by leading it.
	if s.config.Strategy == config.StrategyAuto && !slices.ContainsFunc(kit.Tools(), func(tool tools.Tool) bool { return tool.Writes }) {
		s.config.Strategy = config.StrategyAgent
	}
	return s, nil
}

// Work goes on until the model answers or asks.
func (s *Session) Work(ctx context.Context) (Outcome, error) {
	s.outcome.Change = workspace.Change{}
	err := s.think(ctx)
	if errors.Is(err, errConflict) {
		s.outcome.Answer, s.outcome.Question, err = "", phrase.Clip(s.job.Log().OpenConflict(), maxConflict), nil
	}
	s.outcome.Usage = s.job.Whole().Used()
	if s.config.EscalateTo != "" {
		s.outcome.UsageByModel = s.job.Whole().UsedByModel(s.model.own)
	}
	s.outcome.Unfinished = s.unfinished()
	// Guided work has dealt with all that the request covers, and a question covers nothing.
	s.outcome.SawFailures = s.job.Log().LastWord() != nil || s.intent.Question() && s.known != nil && s.known.Survey.Ran
	return s.outcome, err
}

// Tell gives the agent the gate's feedback, for its next Work.
func (s *Session) Tell(ctx context.Context, feedback string) error {
	if s.agent == nil {
		return s.startAgent(ctx, feedback)
	}
	return s.agent.Tell(ctx, feedback)
}
