package worker

import (
	"example.com/mm/agentloop"
	"example.com/mm/internal/brief"
	"example.com/mm/queue"
)

// reminder says what the agent's first answer plainly leaves unmet, or is "".
func (j *job) reminder(answer string) string {
	switch {
	case j.count(agentloop.KindUser) > 1:
	case j.lacksCommit():
		return "No commit has been made. Stage the files that belong in it with git add, and commit them. If there is nothing to commit, say so."
	case j.saved.Tree == j.start.Tree && brief.InEnglish(answer) && j.intent().Foreign():
		return "Give that answer again, with no tool call, in the language of this request:\n\n" + j.intent().String()
	}
	return ""
}

// lacksCommit reports whether the request orders a commit, and the job has nothing to make one of.
func (j *job) lacksCommit() bool {
	return j.intent().Commits() && j.Spec.Expect != queue.ExpectAnswer && j.saved.Head == j.start.Head && j.saved.Tree == j.start.Tree
}
