package worker

import (
	"cmp"
	"strings"

	"example.com/mm/internal/outfit"
	"example.com/mm/internal/safetext"
	"example.com/mm/queue"
)

const resumedNote = "Your work was moved to a fresh checkout. Its files and commits are as you left them, " +
	"but nothing is staged, and stashes, other branches, ignored files, files outside it and running processes are gone."

// maxUncommitted is how much of the first message names the user's changed files, in characters.
const maxUncommitted = 600

// firstMessage is the request with all that the model is told of the job, and any checks that failed.
func (j *job) firstMessage(kit *outfit.Kit, failed string) string {
	background := j.Spec.Background
	if background != "" {
		background = "Background to that request:\n" + background
	}
	return kit.FirstMessage(j.facts(), j.Spec.Request, background, failed)
}

// facts are what the model is told of the job before its request.
func (j *job) facts() (facts []string) {
	if j.Spec.Uncommitted != nil {
		paths, _ := j.changedPaths(j.repo.Base().Tree, j.start.Tree) // collect reports a failure
		facts = append(facts, "The user's uncommitted changes are in: "+cmp.Or(safetext.Line(strings.Join(paths, ", "), maxUncommitted), "no file"))
	}
	switch j.Spec.Expect {
	case queue.ExpectAnswer:
		facts = append(facts, "Only your answer is wanted; changes are thrown away.")
	case queue.ExpectChange:
		facts = append(facts, "A change to the files is wanted; words alone will not do.")
	}
	if j.Spec.Expect != queue.ExpectAnswer {
		facts = append(facts, outfit.Demands(j.config.Validate)...)
	}
	if j.Spec.Run != "" {
		facts = append(facts, "This command has been run to begin the work: "+j.Spec.Run)
	}
	return facts
}
