package work

import (
	"context"
	"slices"

	"example.com/mm/agentloop"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/patch"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/worker/internal/attempt"
)

// Account is what the model said of a change. After a failed check it speaks of its repair alone, which makes a poor title.
type Account struct {
	// First is about the change as a whole, and is "" where a command made that.
	First string
	Later []string
}

func (a Account) String() string {
	return phrase.Blocks(append([]string{a.First}, a.Later...)...)
}

// said is an answer, with the tree that was judged after it.
type said struct {
	answer, tree string
	// replaced says that the model was asked for its whole answer again.
	replaced bool
}

// AccountOf reads the answers in the log that led to a patch. It starts with the earliest whose work is still in the patch.
func AccountOf(ctx context.Context, job attempt.Clone, log attempt.Log, diff []byte) Account {
	var answers []said
	answer, beforeAgent := "", -1
	for _, entry := range log {
		if entry.Agent != nil && beforeAgent < 0 {
			beforeAgent = len(answers)
		}
		switch e := entry.Agent; {
		case e != nil && e.Kind == agentloop.KindReply && len(e.Calls) == 0 && e.Flaw == "":
			answer = e.Text
		case entry.Guided != nil && entry.Guided.End != nil:
			answer = entry.Guided.End.Answer
		case entry.Guided != nil && entry.Snapshot != nil: // the agent's work was undone
			answers, answer = answers[:max(beforeAgent, 0)], ""
		case entry.Gate != nil && (answer != "" || len(answers) == 0):
			replaced := entry.Gate.Repair && entry.Gate.Verdict == verdict.NoWorse
			answers, answer = append(answers, said{answer, entry.Gate.Evidence.Tree, replaced}), ""
		}
	}
	// A guided repair that the agent went on from is the smaller part of the change.
	if end := log.PhaseEnd(phaseRepair); end != nil && !end.Done && len(answers) > 1 && answers[0].answer == end.Answer && job.Spec.Run == "" {
		answers = answers[1:]
	}
	for len(answers) > 1 {
		earlier, err := job.Repo.Patch(ctx, job.StartTree(), answers[0].tree)
		// The tree of an earlier attempt is gone, if files were left out of it.
		if !answers[0].replaced && (err != nil || survives(earlier, diff)) {
			break
		}
		answers = answers[1:]
	}
	var a Account
	for i, s := range answers {
		if i == 0 {
			a.First = s.answer
		} else if s.answer != a.First && !slices.Contains(a.Later, s.answer) {
			a.Later = append(a.Later, s.answer)
		}
	}
	return a
}

// survives reports whether at least half of the words that one patch adds or removes, a later one does too.
func survives(earlier, later []byte) bool {
	now := netWords(later)
	kept, all := 0, 0
	for word, n := range netWords(earlier) {
		if n != 0 {
			all++
		}
		if n*now[word] > 0 {
			kept++
		}
	}
	return all > 0 && 2*kept >= all
}

var patchWord = lazy.Regexp(`[\pL\pN_]+|\S`)

func netWords(diff []byte) map[string]int {
	net, signs := map[string]int{}, map[patch.Kind]int{patch.Added: 1, patch.Deleted: -1}
	for line := range patch.Lines(string(diff)) {
		for _, word := range patchWord().FindAllString(line.Text, -1) {
			net[word] += signs[line.Kind]
		}
	}
	return net
}
