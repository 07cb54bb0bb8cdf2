package work

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"example.com/mm/agentloop"
	"example.com/mm/internal/agent/guided"
	"example.com/mm/internal/config"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
)

// The phases of guided work. Each happens once in a job, at most.
const (
	// phaseRepair comes before the agent, for a known failure.
	phaseRepair = "repair"
	// phaseLead takes the agent's place, for a model that cannot or may not use tools.
	phaseLead = "lead"
)

const (
	// How many samples in a row may bring no progress: with the agent still to come, and without.
	fewSamples, manySamples = 10, 30
)

// think has the model work on the job, in the way that its strategy says, until
// there is an answer or a question. What to do next is read from the log.
func (s *Session) think(ctx context.Context) error {
	if s.job.Log().OpenConflict() != "" {
		return errConflict // the worker that heard it died
	}
	strategy := s.config.Strategy
	if err := s.judgeProgress(ctx); err != nil {
		return err
	}
	var call *agentloop.Event
	log := s.job.Log()
	ledBefore := log.PhaseBegun() == phaseLead || log.PhaseEnd(phaseLead) != nil || log.PhaseEnd(phaseRepair) != nil
	if strategy == config.StrategyAuto && log.Count(agentloop.KindUser) == 0 && !ledBefore {
		var err error
		if call, err = s.repairFirst(ctx); err != nil {
			return err
		}
	}
	lead := strategy == config.StrategyGuided || s.job.Log().PhaseBegun() == phaseLead || call == nil && s.leadsAtOnce()
	for ; ; lead = true {
		if lead && s.job.Log().PhaseEnd(phaseLead) == nil {
			if err := s.lead(ctx); err != nil {
				return err
			}
		}
		if end := s.job.Log().LastWord(); end != nil && (end.Done || strategy == config.StrategyGuided) {
			return s.takeGuided(*end)
		}
		if err := s.runAgent(ctx, call); !errors.Is(err, errFumbles) {
			return err
		}
		s.agent, call = nil, nil // it is built again with what leading it spent
	}
}

// runAgent lets the model lead, from the tool call that it made when it was to be led, if it made one.
func (s *Session) runAgent(ctx context.Context, call *agentloop.Event) error {
	if err := s.startAgent(ctx, ""); err != nil {
		return err
	}
	s.agentRan = true
	if call != nil {
		if err := s.agent.Adopt(ctx, *call); err != nil {
			return err
		}
	}
	outcome, err := s.runReminding(ctx)
	s.outcome.Answer, s.outcome.Question = outcome.Answer, outcome.Question
	if (errors.Is(err, errFumbles) || err == nil && outcome.Question != "") && s.brokeSyntax() {
		return cmp.Or(s.undoAgent(ctx), errFumbles)
	}
	if err == nil && outcome.Answer != "" && s.wantsChange() && s.onProbation() && s.onlyTalked(outcome.Answer) {
		return errFumbles
	}
	return err
}

// wantsChange reports whether the request is known to need a change that has not been made.
func (s *Session) wantsChange() bool {
	if end := s.job.Log().PhaseEnd(phaseRepair); end != nil && end.Solved {
		return end.More
	}
	if s.job.Mends() { // the command has done what was asked
		return s.known != nil && len(s.known.Failures) > 0
	}
	return s.job.Spec.Part != nil || s.job.Log().Repair().Order != "" || s.job.Spec.Expect == queue.ExpectChange ||
		s.job.Spec.Expect != queue.ExpectAnswer && (s.intent.Change() || s.intent.AboutFailure())
}

// unfinished says why the work is known to have ended short of the request, or "".
func (s *Session) unfinished() string {
	end := s.job.Log().PhaseEnd(phaseLead)
	if end != nil && !end.Done && (s.job.Log().LastWord() != nil || s.wantsChange() && len(s.changedByAgent()) == 0) {
		return "the model was led, and did not do all that was asked"
	}
	return ""
}

// repairFirst leads the model through the failures that the request covers, on half of the job's budgets.
func (s *Session) repairFirst(ctx context.Context) (call *agentloop.Event, err error) {
	state, err := s.lookAround(ctx)
	if err != nil || len(state.Failures) == 0 && s.job.Log().PhaseBegun() == "" {
		return nil, err
	}
	l := s.newLeader(phaseRepair)
	result, err := s.guide.Repair(ctx, state, fewSamples)
	if errors.Is(err, agentloop.ErrBudget) || errors.Is(err, guided.ErrCalled) {
		err = nil
	}
	done := result.Solved && s.isAll(state)
	return l.call, l.end(ctx, state, result, done, err)
}

// isAll reports whether fixing a state's failures is all that is left of the job.
func (s *Session) isAll(state *guided.State) bool {
	return s.job.Mends() || s.intent.Beyond(state.Failures).Empty()
}

// lead has the model do the whole request without tools.
func (s *Session) lead(ctx context.Context) error {
	s.known = nil
	start, err := s.lookAround(ctx)
	if err != nil {
		return err
	}
	l := s.newLeader(phaseLead)
	if s.config.Strategy == config.StrategyAuto {
		if err := l.Report(ctx, guided.Trial{Text: "the model gets nowhere with tools, so mm leads it"}); err != nil {
			return err
		}
	}
	result, err := s.leadFrom(ctx, start)
	// What does not pass is of no use to an agent that goes on.
	if s.config.Strategy == config.StrategyAuto && !result.Solved && result.Answer == "" {
		result.State = start
	}
	return l.end(ctx, start, result, result.Solved, err)
}

func (s *Session) leadFrom(ctx context.Context, state *guided.State) (result guided.Result, err error) {
	if s.job.Spec.Expect == queue.ExpectAnswer || s.intent.Question() && s.job.Spec.Expect != queue.ExpectChange {
		return s.guide.Explain(ctx, state)
	}
	result.State = state
	switch {
	case len(state.Failures) > 0:
		result, err = s.guide.Repair(ctx, state, manySamples)
		// With no sample taken, the failure pointed at no code.
		if err != nil || s.job.Mends() || s.isAll(state) && (result.Solved || result.Samples > 0) {
			return result, err
		}
	case s.job.Mends() || s.intent.OnlyAboutFailure() && (!state.Survey.Ran || s.intent.Qualified()):
		return result, nil
	case s.intent.OnlyAboutFailure():
		result.Solved, result.Answer = true, "The checks were run, and nothing that the request speaks of fails. No file was changed."
		return result, nil
	case !s.wantsChange():
		if asks, sure, err := s.guide.OnlyAsks(ctx); err != nil || !sure {
			return result, err
		} else if asks {
			return s.guide.Explain(ctx, state)
		}
	}
	repaired := result.Answer
	result, err = s.guide.Edit(ctx, result.State)
	if result.Answer == "" && !result.Solved {
		result.Answer = repaired
	}
	return result, err
}

// takeGuided ends the model's work with a phase's outcome.
func (s *Session) takeGuided(end joblog.PhaseEnd) error {
	s.outcome.Answer, s.outcome.Question = end.Answer, ""
	changed := slices.ContainsFunc(s.job.Log(), func(e joblog.Entry) bool { return e.Guided != nil && e.Snapshot != nil })
	if !end.Done && !changed && !s.job.Mends() {
		return attempt.Failf(queue.ReasonNoChange, "the model gave nothing that could be used; try strategy: auto, or a larger model")
	}
	return nil
}
