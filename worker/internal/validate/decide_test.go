package validate

import (
	"cmp"
	"slices"
	"testing"

	"example.com/mm/agentloop"
	"example.com/mm/gitops"
	"example.com/mm/internal/gate"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
	"example.com/mm/worker/internal/workspace"
)

func judged(v verdict.Verdict, tree string, repair bool) joblog.Entry {
	return joblog.Entry{Gate: &joblog.Gate{Verdict: v, Evidence: verdict.Evidence{Tree: tree}, Repair: repair}}
}

func TestWhichVerdictsGoBackToTheModel(t *testing.T) {
	told := joblog.Entry{Agent: &agentloop.Event{Kind: agentloop.KindUser}}
	red, noWorse := judged(verdict.Red, "", true), judged(verdict.NoWorse, "", true)
	for name, c := range map[string]struct {
		log        attempt.Log
		verdict    verdict.Verdict
		repairs    int
		seen, want bool
	}{
		"green":                              {nil, verdict.Green, 2, false, false},
		"unchecked":                          {nil, verdict.Unchecked, 2, false, false},
		"red":                                {nil, verdict.Red, 1, false, true},
		"suspect":                            {nil, verdict.Suspect, 1, false, true},
		"red, with no repairs":               {nil, verdict.Red, 0, false, false},
		"red, with one left":                 {attempt.Log{red, told}, verdict.Red, 2, false, true},
		"red, with none left":                {attempt.Log{red, told, red, told}, verdict.Red, 2, false, false},
		"a worker died before it told":       {attempt.Log{red, red, told}, verdict.Red, 2, false, true},
		"a later message is no repair":       {attempt.Log{red, told, told}, verdict.Red, 2, false, true},
		"the verdict that called the model":  {attempt.Log{judged(verdict.Red, "", false), told}, verdict.Red, 1, false, true},
		"red, after no_worse":                {attempt.Log{noWorse, told}, verdict.Red, 1, false, true},
		"red, after asking for tests":        {attempt.Log{judged(verdict.Green, "", true), told}, verdict.Red, 1, false, true},
		"no_worse":                           {attempt.Log{red, told}, verdict.NoWorse, 1, false, true},
		"no_worse again":                     {attempt.Log{noWorse, told}, verdict.NoWorse, 2, false, false},
		"no_worse, with no repairs":          {nil, verdict.NoWorse, 0, false, false},
		"no_worse, which the model has seen": {nil, verdict.NoWorse, 2, true, false},
	} {
		if got := MayRepair(c.log, c.verdict, c.repairs, c.seen); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestUntestedCodeGoesBackToTheAgentOnce(t *testing.T) {
	told := joblog.Entry{Agent: &agentloop.Event{Kind: agentloop.KindUser}}
	led := joblog.Entry{Guided: &joblog.Guided{End: &joblog.PhaseEnd{Done: true}}}
	untested := []queue.Finding{{Kind: verdict.Untested}}
	for name, c := range map[string]struct {
		log      attempt.Log
		verdict  verdict.Verdict
		findings []queue.Finding
		repairs  int
		want     bool
	}{
		"untested":                   {nil, verdict.Green, untested, 1, true},
		"after the last repair":      {attempt.Log{judged(verdict.Red, "", true), told}, verdict.Green, untested, 1, true},
		"all tested":                 {nil, verdict.Green, nil, 1, false},
		"with no repairs":            {nil, verdict.Green, untested, 0, false},
		"again":                      {attempt.Log{judged(verdict.Green, "", true), told}, verdict.Green, untested, 3, false},
		"by a model that was led":    {attempt.Log{led}, verdict.Green, untested, 3, false},
		"which needs review anyway":  {nil, verdict.Unchecked, untested, 3, false},
		"in work that is unfinished": {nil, verdict.Green, []queue.Finding{untested[0], {Kind: verdict.Unfinished}}, 3, false},
	} {
		candidate := Candidate{Judgement: gate.Judgement{Verdict: c.verdict, Findings: c.findings}}
		if got := MayAskForTests(c.log, candidate, c.repairs); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAChangeThatWentBackOnlyForTestsIsFinished(t *testing.T) {
	green, red := judged(verdict.Green, "a", true), judged(verdict.Red, "b", false)
	asked := joblog.Entry{Agent: &agentloop.Event{Kind: agentloop.KindQuestion}}
	for name, c := range map[string]struct {
		log  attempt.Log
		want bool
	}{
		"its tests are red":       {attempt.Log{asked, green, red}, true},
		"a person was asked":      {attempt.Log{green, asked, red}, false},
		"a part of the work":      {attempt.Log{judged(verdict.Green, "a", false), red}, false},
		"it went back as suspect": {attempt.Log{judged(verdict.Suspect, "a", true), red}, false},
	} {
		if got := Best(c.log, "base", gitops.Snapshot{}).Finished; got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestWhatNeedsReview(t *testing.T) {
	for _, c := range []struct {
		verdict verdict.Verdict
		finding string
		want    queue.State
	}{
		{verdict.Green, workspace.FindingLeftOut, queue.Succeeded},
		{verdict.Green, workspace.FindingUncommitted, queue.Succeeded},
		{verdict.Green, workspace.FindingSubmodule, queue.NeedsReview},
		{verdict.Green, verdict.Untested, queue.Succeeded},
		{verdict.Green, verdict.Unfinished, queue.NeedsReview},
		{verdict.Green, verdict.NoChange, queue.NeedsReview},
		{verdict.Green, verdict.BranchMoved, queue.NeedsReview},
		{verdict.Unchecked, "", queue.NeedsReview},
		{verdict.NoWorse, "", queue.NeedsReview},
		{verdict.Suspect, "", queue.NeedsReview},
	} {
		if got := StateOf(c.verdict, []queue.Finding{{Kind: c.finding}}); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestTheBestJudgedChange(t *testing.T) {
	saved := func(tree string) joblog.Entry { return joblog.Entry{Snapshot: &joblog.Snapshot{Tree: tree}} }
	step := func(v verdict.Verdict, tree string) attempt.Log {
		return attempt.Log{saved(tree), judged(v, tree, false)}
	}
	wentBack := attempt.Log{{Snapshot: &joblog.Snapshot{After: joblog.AfterGoingBack}}}
	for name, c := range map[string]struct {
		log  attempt.Log
		want string
	}{
		"only red":              {step(verdict.Red, "a"), ""},
		"the untouched base":    {step(verdict.Green, "base"), ""},
		"the submitter's own":   {step(verdict.Green, "start"), ""},
		"the better, earlier":   {slices.Concat(step(verdict.NoWorse, "a"), step(verdict.Suspect, "b"), step(verdict.Red, "c")), "a"},
		"the later of equals":   {slices.Concat(step(verdict.Suspect, "a"), step(verdict.Suspect, "b")), "b"},
		"none after going back": {slices.Concat(step(verdict.Suspect, "a"), wentBack, step(verdict.Green, "b")), "a"},
	} {
		got := cmp.Or(Best(c.log, "base", gitops.Snapshot{Tree: "start"}), &Earlier{})
		if got.Workspace.Tree != c.want || c.want != "" && got.Log.VerdictOn(c.want) == nil {
			t.Errorf("%s: got %+v, want %q and the log up to its verdict", name, got, c.want)
		}
	}
}
