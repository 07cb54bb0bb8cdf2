package worker

import (
	"context"

	"example.com/mm/agentloop"
	"example.com/mm/internal/brief"
	"example.com/mm/queue"
)

// reminder says what the agent's first answer plainly leaves unmet, or is "".
func (j *job) reminder(answer string) string {
	switch idle := j.saved.Head == j.start.Head && len(j.changedByAgent()) == 0; {
	case j.count(agentloop.KindUser) > 1:
	case j.intent().Commits() && j.Spec.Expect != queue.ExpectAnswer && idle:
		return "No commit has been made. Stage the files that belong in it with git add, and commit them. If there is nothing to commit, say so."
	case idle && brief.InEnglish(answer) && j.intent().Foreign():
		return "Give that answer again, with no tool call, in the language of this request:\n\n" + j.intent().String()
	}
	return ""
}

// remind gives the agent one more turn, if its answer needs that. A model that can do no more keeps its first answer.
func (j *job) remind(ctx context.Context, first agentloop.Outcome) (agentloop.Outcome, error) {
	note := j.reminder(first.Answer)
	if note == "" || first.Question != "" {
		return first, nil
	}
	if err := j.agent.Tell(ctx, note); err != nil {
		return first, err
	}
	second, err := j.agent.Run(ctx)
	if err != nil && spent(err) && len(j.changedByAgent()) == 0 {
		return first, nil
	}
	return second, err
}
