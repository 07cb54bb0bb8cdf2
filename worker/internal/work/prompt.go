package work

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/agent/brief"
	"example.com/mm/internal/agent/guided"
	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/gate"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

const resumedNote = "Your work was moved to a fresh checkout. Its files and commits are as you left them, " +
	"but nothing is staged, and stashes, other branches, ignored files, files outside it and running processes are gone."

const goOnNote = "Go on with the request from where you stopped."

// maxUncommitted is how much of the first message names the user's changed files, in characters.
const maxUncommitted = 600

// How long a job waits for the checks before it begins: if its request speaks of tests or of a fault, and if not.
const usefulWait, briefWait = 30 * time.Second, 3 * time.Second

// firstMessage is the briefing for the agent, with what was learned before it and any verdict that called for it.
func (s *Session) firstMessage(ctx context.Context, failed string) (string, error) {
	state, err := s.lookAround(ctx)
	if err != nil {
		return "", err
	}
	b, err := s.guide.Brief(ctx, state)
	if err != nil {
		return "", err
	}
	s.guide.Close()
	if failed == "" && s.calledIn && len(state.Failures) == 0 {
		failed = s.validator.Last().Feedback
	}
	var before []string
	if end := s.job.Log().PhaseEnd(phaseRepair); end != nil && end.Answer != "" {
		before = append(before, "This has been done already, and is in the files:\n"+end.Answer, end.Learned)
	} else if end != nil {
		before = append(before, end.Learned)
	}
	return phrase.Paragraphs(b.Text(), phrase.Paragraphs(before...), failed), nil
}

// lookAround, unless that is done, finds out what fails in the workspace, and which of it the job is to fix.
func (s *Session) lookAround(ctx context.Context) (_ *guided.State, err error) {
	if s.known != nil {
		return s.known, nil
	}
	s.openGuide()
	state := &guided.State{Tree: s.ws.Start().Tree}
	if s.ws.Saved().Tree != s.ws.Start().Tree {
		if s.outcome.Change, err = s.ws.Collect(ctx); err != nil {
			return nil, err
		}
		state.Tree = s.outcome.Change.Tree
	}
	if s.job.Mends() {
		var judged gate.Judgement
		judged, err = s.validator.Judge(ctx, state.Tree, state.Tree != s.ws.Start().Tree || s.job.Carries())
		state.Survey = judged.Survey
	} else {
		state.Survey, err = s.guide.Gate.Survey(ctx, state.Tree, s.surveyWait())
	}
	if err != nil {
		return nil, err
	}
	if s.job.Spec.Expect != queue.ExpectAnswer {
		state.Failures = s.intent.Covered(state.Survey.Failures)
	}
	covered := func(f gate.Failure) bool { return slices.ContainsFunc(state.Failures, f.Same) }
	state.Others = slices.DeleteFunc(slices.Clone(state.Survey.Failures), covered)
	s.known = state
	return state, nil
}

// surveyWait is how long the checks are worth waiting for. What is remembered of them costs no wait.
func (s *Session) surveyWait() time.Duration {
	switch intent := s.intent; {
	case s.job.Spec.Expect == queue.ExpectAnswer:
		return 0
	case intent.AboutFailure(), s.job.Log().PhaseBegun() == phaseRepair:
		return s.config.Validate.Timeout
	case s.job.Spec.Part != nil:
		return 0
	case intent.MayUseSurvey(), len(s.config.Validate.Require) > 0 && !intent.Question():
		return usefulWait
	case intent.Question(), intent.OnlyProse():
		return 0
	}
	return briefWait
}

func (s *Session) openGuide() {
	if s.guide != nil {
		return
	}
	request, note := ruledRequest(s.job)
	in := brief.Input{
		Request: request, After: phrase.Paragraphs(note, s.circumstances()), Part: s.job.PartName(), Facts: s.facts(), Window: s.modelConfig().ContextWindow(),
	}
	switch s.job.Spec.Expect {
	case queue.ExpectAnswer:
		in.Wanted = "Only your answer is wanted; changes are thrown away."
	case queue.ExpectChange:
		in.Wanted = "A change to the files is wanted; words alone will not do."
	}
	if s.job.Spec.Background != "" {
		in.After = phrase.Blocks(in.After, "Background to that request:\n"+s.job.Spec.Background)
	}
	s.guide = &guided.Guide{Repo: s.job.Repo, Gate: s.validator.Gate(), Secrets: s.job.Secrets, Input: in, AfterCommand: s.job.Spec.Run != "" && !s.job.Carries()}
	s.job.OnClose(s.guide.Close)
}

// circumstances follow the request, since they differ between jobs whose prompts begin alike.
func (s *Session) circumstances() string {
	var lines []string
	if name := s.job.PartName(); name != "" {
		lines = append(lines, "Do this only for "+name+", which commands have in $MM_PART. The rest is done elsewhere.")
	}
	if s.job.Spec.Keeps == queue.KeepFollowing {
		lines = append(lines, s.job.Base().Branch+" has been merged in. Any conflicts stand between marker lines, and must be resolved.")
	}
	if _, ok := s.job.Log().WentOn(); ok {
		lines = append(lines, "Some of this has been done already, and is in the files.")
	}
	ends := s.job.Whole().TryEnds()
	for _, end := range ends[max(0, len(ends)-2):] {
		lines = append(lines, "An earlier try at this was thrown away. "+end.Lesson)
	}
	return strings.Join(slices.Compact(lines), "\n")
}

// facts are what the model is told of the job before its request.
func (s *Session) facts() (facts []string) {
	if s.job.Spec.Uncommitted != nil {
		paths, _ := s.job.ChangedPaths(s.job.BaseTree(), s.ws.Start().Tree) // collect reports a failure
		names := cmp.Or(safetext.Line(strings.Join(paths, ", "), maxUncommitted), "no file")
		facts = append(facts, "The user's uncommitted changes, none of them staged, are in: "+names)
	}
	if s.job.Spec.Expect != queue.ExpectAnswer {
		facts = append(facts, setup.Demands(s.config.Validate)...)
	}
	if s.job.Spec.Run != "" {
		facts = append(facts, "This command has been run to begin the work: "+s.job.Spec.Run)
	}
	return facts
}
