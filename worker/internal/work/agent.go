package work

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"example.com/mm/agentloop"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
	"example.com/mm/tools"
	"example.com/mm/worker/internal/attempt"
)

// startAgent, unless that is done, builds the agent and brings it up to date:
// with the request and any failed checks if it is new, or else with what
// happened while it was away.
func (s *Session) startAgent(ctx context.Context, failed string) error {
	if s.agent != nil {
		return nil
	}
	history, first := s.job.Log().History(), ""
	var err error
	if s.job.Log().Count(agentloop.KindUser) == 0 {
		if first, err = s.firstMessage(ctx, failed); err != nil {
			return err
		}
	}
	c := s.modelConfig()
	c.Earlier, c.Changed, c.Record = append(s.job.Log().GuidedSteps(), s.carried()), s.changedByAgent, s.record
	c.Admit = func(ctx context.Context) (func(), error) {
		if s.fumbles() {
			return nil, errFumbles
		}
		return s.admit(ctx)
	}
	if s.agent, err = agentloop.New(c, history); err != nil {
		return err
	}
	if first != "" {
		return s.agent.Tell(ctx, first)
	}
	if words, ok := s.job.Log().WentOn(); ok && s.job.Log().Own().Count(agentloop.KindUser) == 0 {
		failed = phrase.Paragraphs(goOnNote, resumedNote, words, failed)
	}
	if failed != "" {
		return s.agent.Tell(ctx, failed)
	}
	if reply, replies := s.job.Claim.Reply(); awaitsReply(history) && replies == s.job.Whole().Questions() {
		if err := s.agent.Tell(ctx, reply); err != nil {
			return err
		}
	}
	if s.agentRan {
		return nil
	}
	// Each time that the job is deferred would else add the same note again.
	for _, event := range slices.Backward(history) {
		if event.Kind == agentloop.KindReply {
			return s.agent.Note(ctx, resumedNote)
		}
		if event.Kind == agentloop.KindNudge && event.Text == resumedNote {
			break
		}
	}
	return nil
}

func (s *Session) changedByAgent() []string {
	paths, _ := s.job.ChangedPaths(s.agentBegan(), s.ws.Saved().Tree) // collect reports a failure
	return paths
}

// agentBegan returns the last tree that is not the agent's work.
func (s *Session) agentBegan() string {
	since := s.ws.Start().Tree
	log := s.job.Log()
	if after := cmp.Or(log.SnapshotAfter(joblog.AfterRun), log.SnapshotAfter(joblog.AfterSetup)); after != nil {
		since = after.Tree
	}
	for _, entry := range log {
		if entry.Guided != nil && entry.Snapshot != nil {
			since = entry.Snapshot.Tree
		}
	}
	return since
}

// record logs a step of the agent together with what it did to the workspace.
func (s *Session) record(ctx context.Context, event agentloop.Event) error {
	entry := joblog.Entry{Kind: joblog.KindAgent, Agent: &event}
	wrote := func(tool tools.Tool) bool { return tool.Writes && tool.Name == event.Tool }
	if event.Kind == agentloop.KindResult && slices.ContainsFunc(s.kit.Tools(), wrote) {
		var err error
		if entry.Snapshot, err = s.ws.Snapshot(ctx); attempt.FromQueue(err) || ctx.Err() != nil {
			return cmp.Or(err, context.Cause(ctx))
		} else if err != nil {
			// The agent may yet delete what is in the way.
			s.job.Warn("the workspace could not be saved: " + err.Error())
		}
	}
	if entry.Snapshot != nil {
		s.validator.DropHeadStart() // which was on an earlier tree
	}
	s.judgeAhead(ctx, event.Calls)
	s.charge(event.Usage)
	if err := s.job.Write(ctx, entry); err != nil || !attempt.IsConflict(&event) {
		return err
	}
	return errConflict // before the loop can take it for a question that nobody reads
}

var testsAll = lazy.Regexp(`go test [^;&|]*\./\.\.\.`)

// judgeAhead gives the gate a head start when the agent is about to run all the
// tests on its change, which is often its last step. That takes cores that no job needs.
func (s *Session) judgeAhead(ctx context.Context, calls []agentloop.Call) {
	tests := func(call agentloop.Call) bool { return call.Name == "bash" && testsAll().Match(call.Args) }
	spare := 2*int(s.job.Host.Busy.Load()) <= runtime.GOMAXPROCS(0)
	if spare && s.job.Spec.Expect != queue.ExpectAnswer && s.ws.Saved().Tree != s.ws.Start().Tree && slices.ContainsFunc(calls, tests) {
		s.validator.Gate().Begin(ctx, s.ws.Saved().Tree)
	}
}

// awaitsReply reports whether the agent's last question has not been given its answer.
func awaitsReply(history []agentloop.Event) bool {
	for _, event := range slices.Backward(history) {
		if event.Kind != agentloop.KindNudge {
			return attempt.IsQuestion(&event)
		}
	}
	return false
}
