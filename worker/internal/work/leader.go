package work

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/internal/agent/guided"
	"example.com/mm/internal/config"
	"example.com/mm/internal/gate"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/worker/internal/attempt"
)

// leader is the host of one phase of guided work. The workspace
// changes only when the phase ends. So a worker that takes over starts the phase
// again, is given the logged replies in place of new ones, and soon is where the last one stopped.
type leader struct {
	s     *Session
	phase string
	// replies are the logged ones that are yet to be given again, by subject, and reports counts the logged trials likewise.
	replies map[string][]agentloop.Event
	reports int
	failed  map[string]bool
	// briefing is the last one that was logged.
	briefing string
	// call is the reply that ended the phase by calling a tool.
	call *agentloop.Event
}

// flawCalled marks a reply that called a tool where none could be run.
const flawCalled agentloop.Flaw = "called_tool"

func (s *Session) newLeader(phase string) *leader {
	l := &leader{s: s, phase: phase, replies: map[string][]agentloop.Event{}, failed: map[string]bool{}}
	for _, entry := range s.job.Log() {
		if entry.Guided != nil {
			l.failed[entry.Guided.Failed] = true
		}
	}
	// After a ruling, the phase starts afresh.
	for _, entry := range s.job.Log().SinceRuling().OpenPhase() {
		if event := entry.Guided.Event; event == nil {
			l.reports++
		} else if event.Kind == agentloop.KindReply {
			l.replies[entry.Guided.Subject] = append(l.replies[entry.Guided.Subject], *event)
		}
	}
	s.guide.Host = l
	return l
}

// Ask implements guided.Host.
func (l *leader) Ask(ctx context.Context, q guided.Question) (agentloop.Event, error) {
	subject := l.s.job.Redact(q.Subject)
	if logged := l.replies[subject]; len(logged) > 0 {
		l.replies[subject] = logged[1:]
		return logged[0], nil
	}
	c := l.samplingConfig(q)
	// It is logged once the budgets have let it through, and not again for each attempt.
	logged := false
	c.Admit = func(admitting context.Context) (func(), error) {
		if !logged {
			logged, l.reports = true, 0
			if err := l.logQuestion(ctx, c.System, q); err != nil {
				return nil, err
			}
		}
		return l.s.admit(admitting)
	}
	reply, err := agentloop.Sample(ctx, c, phrase.Blocks(q.Briefing, q.Task), q.Enough)
	if err != nil {
		return reply, err
	}
	if len(reply.Calls) > 0 && l.phase == phaseRepair {
		l.call = &reply
		return reply, guided.ErrCalled
	}
	if len(reply.Calls) > 0 {
		reply.Flaw = flawCalled
	}
	reply.Calls, reply.Text, reply.Reasoning = nil, l.s.job.Redact(reply.Text), l.s.job.Redact(reply.Reasoning)
	l.s.charge(reply.Usage)
	if err := l.logEvent(ctx, subject, reply); err != nil || !attempt.IsConflict(&reply) {
		return reply, err
	}
	return reply, errConflict
}

func (l *leader) samplingConfig(q guided.Question) agentloop.Config {
	c := l.s.modelConfig()
	c.System, c.Earlier = phrase.Blocks(guided.System, l.s.kit.Rules), l.s.job.Log().Events()
	c.Earlier = append(c.Earlier, l.s.carried())
	if l.phase == phaseRepair { // which leaves half of each budget to the agent
		c.MaxTurns, c.MaxTokens, c.Timeout = (c.MaxTurns+1)/2, (c.MaxTokens+1)/2, (c.Timeout+1)/2
	}
	// A model that repeats itself is sampled more freely. Where the server's own temperature is in use, it may take no other.
	if t := c.Sampling.Temperature; t != nil && *t < 1 {
		c.Sampling.Temperature = new(min(1, *t+0.2*float64(q.Repeats)))
	}
	return c
}

// logQuestion logs a request. A briefing that is sent again is logged once.
func (l *leader) logQuestion(ctx context.Context, system string, q guided.Question) error {
	if l.briefing == "" {
		if err := l.logEvent(ctx, "", agentloop.Event{Kind: agentloop.KindSystem, Text: system}); err != nil {
			return err
		}
	}
	briefing := q.Briefing
	if briefing == l.briefing {
		briefing = "[The same briefing.]"
	}
	l.briefing = q.Briefing
	return l.logEvent(ctx, q.Subject, agentloop.Event{Kind: agentloop.KindUser, Text: phrase.Blocks(briefing, q.Task)})
}

func (l *leader) logEvent(ctx context.Context, subject string, event agentloop.Event) error {
	event.Text = l.s.job.Redact(event.Text)
	step := &joblog.Guided{Phase: l.phase, Event: &event, Subject: l.s.job.Redact(subject)}
	return l.s.job.Write(ctx, joblog.Entry{Kind: joblog.KindGuided, Guided: step})
}

// Report implements guided.Host.
func (l *leader) Report(ctx context.Context, t guided.Trial) error {
	l.failed[t.Failed] = true
	if l.reports > 0 {
		l.reports--
		return nil
	}
	trial := &joblog.Guided{Phase: l.phase, Failed: t.Failed}
	return l.s.job.Write(ctx, joblog.Entry{Kind: joblog.KindStep, Text: t.Text, Seconds: t.Took.Seconds(), Guided: trial})
}

// Failed implements guided.Host.
func (l *leader) Failed(candidate string) bool { return l.failed[candidate] }

// Judge implements guided.Host.
func (l *leader) Judge(ctx context.Context, tree string) (gate.Judgement, error) {
	return l.s.validator.Judge(ctx, tree, true)
}

// end closes the phase, and puts its result into the workspace. A cause that
// ends the job is returned, after what was achieved before it has been kept.
func (l *leader) end(ctx context.Context, from *guided.State, result guided.Result, done bool, cause error) error {
	if cause != nil && !attempt.ModelSpent(cause) {
		return cause
	}
	l.s.known = result.State
	if l.s.job.Log().PhaseBegun() == "" && l.phase == phaseRepair {
		return cause // there was nothing to ask for
	}
	began := time.Now()
	snapshot, err := l.s.ws.Move(ctx, from.Tree, result.Tree)
	if err != nil {
		return err
	}
	end := &joblog.PhaseEnd{Done: done, Answer: l.s.job.Redact(result.Answer), Learned: l.s.job.Redact(result.Learned)}
	rest := l.s.intent.Beyond(from.Failures)
	end.Solved, end.More = result.Solved, rest.Change() && l.s.intent.AboutFailure()
	// What still hangs or does not build would only be red.
	unfit := func(f gate.Failure) bool { return f.Hung || f.Build }
	goesOn := l.s.config.Strategy == config.StrategyAuto || cause != nil
	end.Progress = snapshot != nil && !done && goesOn && !slices.ContainsFunc(result.Failures, unfit)
	entry := joblog.Entry{
		Kind: joblog.KindStep, Text: l.closingWords(result, done, snapshot != nil), Seconds: time.Since(began).Seconds(),
		Guided: &joblog.Guided{Phase: l.phase, End: end}, Snapshot: snapshot,
	}
	if err := l.s.job.Write(ctx, entry); err != nil {
		return err
	}
	return cmp.Or(l.s.judgeProgress(ctx), cause)
}

// judgeProgress has the gate judge what a phase has just left unfinished, unless that is done.
func (s *Session) judgeProgress(ctx context.Context) error {
	for _, entry := range slices.Backward(s.job.Log()) {
		if g := entry.Guided; g != nil && g.End != nil && g.End.Progress {
			candidate, err := s.validator.Validate(ctx, s.ws, "")
			s.outcome.Change = candidate.Change
			if err != nil {
				return err
			}
			return s.job.Write(ctx, candidate.Entry(false, false))
		} else if g != nil || entry.Gate != nil || entry.Agent != nil {
			break
		}
	}
	return nil
}

func (l *leader) closingWords(result guided.Result, done, changed bool) string {
	switch {
	case done && changed:
		return "put the change into the workspace"
	case done:
		return "took that for the answer"
	case l.s.config.Strategy == config.StrategyGuided && changed:
		return "gave up, and kept the best change"
	case l.s.config.Strategy == config.StrategyGuided:
		return "gave up"
	case l.call != nil:
		return "the model called a tool, so the agent takes over"
	case result.Solved:
		return "the failure is fixed; the agent does the rest of the request"
	case changed:
		return "kept what was fixed; the agent takes over"
	}
	return "that did not help; the agent takes over"
}
