package work

import (
	"context"
	"strings"

	"example.com/mm/agentloop"
	"example.com/mm/internal/agent/brief"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
)

const (
	remindToCommit   = "No commit has been made. Stage the files that belong in it with git add, and commit them. If there is nothing to commit, say so."
	remindOfLanguage = "Give that answer again, with no tool call, in the language of this request:\n\n"
)

// reminder says what the agent's first answer plainly leaves unmet, or is "".
func (s *Session) reminder(answer string) string {
	note := ""
	switch intent := s.intent; {
	case s.job.Log().Count(agentloop.KindUser) > 1:
	case intent.Commits() && s.job.Spec.Expect != queue.ExpectAnswer:
		note = remindToCommit
	case brief.InEnglish(answer) && intent.Foreign():
		note = remindOfLanguage + intent.String()
	}
	if note == "" || s.ws.Saved().Head != s.ws.Start().Head || len(s.changedByAgent()) > 0 {
		return ""
	}
	return note
}

// runReminding runs the agent, for one more turn if its answer needs that. A model that can do no more keeps its first answer.
func (s *Session) runReminding(ctx context.Context) (agentloop.Outcome, error) {
	outcome, err := s.agent.Run(ctx)
	if err == nil && outcome.Question == "" {
		if note := s.reminder(outcome.Answer); note != "" {
			if err := s.agent.Tell(ctx, note); err != nil {
				return outcome, err
			}
			outcome, err = s.agent.Run(ctx)
		}
	}
	first := answerBeforeReminder(s.job.Log().History())
	if first != "" && err != nil && attempt.ModelSpent(err) && len(s.changedByAgent()) == 0 {
		return agentloop.Outcome{Answer: first}, nil
	}
	return outcome, err
}

// answerBeforeReminder returns "" unless the last thing that the agent was told is a reminder.
func answerBeforeReminder(history []agentloop.Event) (first string) {
	answer := ""
	for _, e := range history {
		switch {
		case e.Kind == agentloop.KindReply:
			answer = e.Text
		case e.Kind != agentloop.KindUser:
		case e.Text == remindToCommit || strings.HasPrefix(e.Text, remindOfLanguage):
			first = answer
		default:
			first = ""
		}
	}
	return first
}
