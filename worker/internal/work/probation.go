package work

import (
	"context"
	"errors"
	"slices"
	"strings"

	"example.com/mm/agentloop"
	"example.com/mm/internal/agent/brief"
	"example.com/mm/internal/config"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/worker/internal/attempt"
)

const (
	// maxFumbles is how many of the agent's replies may come to nothing before it has changed anything; one more if some call worked.
	maxFumbles = 2
	// maxAstray is how many replies in a row may change nothing while the agent's work does not parse.
	maxAstray = 5
)

var errFumbles = errors.New("the model cannot call tools")

// mayLead reports whether the agent may yet be replaced by leading the model.
func (s *Session) mayLead() bool {
	led, committed := s.job.Log().PhaseEnd(phaseLead) != nil, s.ws.Saved().Head != s.ws.Start().Head
	return s.config.Strategy == config.StrategyAuto && !led && !committed && !s.intent.NeedsCommands()
}

// onProbation reports whether leading the model would lose nothing: the agent has changed nothing so far.
func (s *Session) onProbation() bool { return s.mayLead() && len(s.changedByAgent()) == 0 }

// leadsAtOnce reports whether the agent's turn is spared, since earlier jobs have shown that it would come to nothing.
func (s *Session) leadsAtOnce() bool {
	end := s.job.Log().PhaseEnd(phaseRepair)
	begun, solved := s.job.Log().Count(agentloop.KindUser) > 0, end != nil && end.Solved && !end.More
	return !begun && !solved && s.onProbation() && s.trackRecord().fumbles()
}

// fumbles reports whether the model has shown that it cannot work through tools.
func (s *Session) fumbles() bool {
	fumbled, worked := agentloop.Fumbles(s.job.Log().Own().History())
	tooMany := fumbled >= min(maxFumbles+worked, maxFumbles+1) && fumbled >= worked
	return tooMany && s.onProbation() || repliesSinceChange(s.job.Log()) >= maxAstray && s.brokeSyntax()
}

// onlyTalked reports whether an answer that changed nothing is the last fumble, and no finding that nothing needs to change.
func (s *Session) onlyTalked(answer string) bool {
	history := s.job.Log().History()
	fumbled, worked := agentloop.Fumbles(history)
	called := slices.ContainsFunc(history, func(e agentloop.Event) bool { return len(e.Calls) > 0 })
	return fumbled >= worked && (fumbled > 0 || !called || strings.Contains(answer, "```"))
}

func repliesSinceChange(log attempt.Log) (n int) {
	for _, entry := range slices.Backward(log) {
		if entry.Snapshot != nil {
			break
		} else if entry.Agent != nil && entry.Agent.Kind == agentloop.KindReply {
			n++
		}
	}
	return n
}

// brokeSyntax reports whether the model may be led, and all that the agent has done is to leave Go files that no longer parse.
func (s *Session) brokeSyntax() bool {
	changed := s.changedByAgent()
	if len(changed) == 0 || !s.mayLead() {
		return false
	}
	broken := func(tree string) []string {
		files, err := s.job.Repo.FS(tree)
		if err != nil {
			return nil
		}
		code := brief.Read(files, nil)
		return slices.DeleteFunc(slices.Clone(changed), func(name string) bool {
			return !brief.IsGo(name) || code.File(name) == nil || code.File(name).Syntax != nil
		})
	}
	return len(broken(s.ws.Saved().Tree)) == len(changed) && len(broken(s.agentBegan())) == 0
}

// undoAgent puts the workspace back as the agent found it. That is the first step of leading the model.
func (s *Session) undoAgent(ctx context.Context) error {
	if err := s.agent.Note(ctx, "Your changes did not parse, and have been undone."); err != nil {
		return err
	}
	snapshot, err := s.ws.Move(ctx, s.ws.Saved().Tree, s.agentBegan())
	if err != nil {
		return err
	}
	const text = "undid the agent's change, which does not parse; mm leads the model"
	return s.job.Write(ctx, joblog.Entry{Kind: joblog.KindStep, Text: text, Guided: &joblog.Guided{Phase: phaseLead}, Snapshot: snapshot})
}
