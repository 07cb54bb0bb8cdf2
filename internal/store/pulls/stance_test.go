package pulls

import (
	"testing"
	"time"

	"example.com/mm/internal/forge"
)

func TestWhereAPullRequestStands(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*Pull)
		want Stance
	}{
		"green on its base":             {func(*Pull) {}, Ready},
		"with no CI":                    {func(p *Pull) { p.Seen.CI = forge.CINone }, Ready},
		"CI has yet to see a repair":    {func(p *Pull) { p.Seen.CI, p.HadCI = forge.CINone, true }, Blocked},
		"the base moved":                {func(p *Pull) { p.Seen.BaseCommit = "later" }, Stale},
		"someone pushed":                {func(p *Pull) { p.Seen.HeadCommit = "theirs" }, Stale},
		"CI runs":                       {func(p *Pull) { p.Seen.CI = forge.CIPending }, AwaitsCI},
		"CI has just failed":            {func(p *Pull) { p.Seen.CI = forge.CIFailing }, Stance(RedCI)},
		"CI fails on the base too":      {func(p *Pull) { p.Seen.CI, p.Check.RedCI = forge.CIFailing, true }, Blocked},
		"a draft":                       {func(p *Pull) { p.Seen.Draft = true }, Draft},
		"changes were asked for":        {func(p *Pull) { p.Seen.Review = forge.ReviewChanges }, ChangesRequested},
		"suspect, and marked as ready":  {func(p *Pull) { p.Check.Trouble, p.Seen.Review = Doubt, forge.ReviewApproved }, Stance(Doubt)},
		"red, and marked as ready":      {func(p *Pull) { p.Check.Trouble = Red }, Stance(Red)},
		"the forge sees a conflict":     {func(p *Pull) { p.Seen.Conflict = true }, Stance(Conflict)},
		"the forge wants an approval":   {func(p *Pull) { p.Seen.Blocked = "it needs an approval" }, Blocked},
		"under repair":                  {func(p *Pull) { p.Check.Trouble, p.Check.Repairing = Conflict, true }, Repairing},
		"merged, whatever mm had found": {func(p *Pull) { p.Check.Trouble, p.Seen.State = Red, forge.PullMerged }, Merged},
	} {
		p := Pull{Check: Check{Head: "head", Base: "base"}}
		p.Seen = forge.Look{PullState: forge.PullState{State: forge.PullOpen, HeadCommit: "head"}, BaseCommit: "base", CI: forge.CIPassing}
		c.edit(&p)
		if got, cause := p.Stance(); got != c.want {
			t.Errorf("%s: got %s (%s), want %s", name, got, cause, c.want)
		}
	}
}

func TestAClosedPullRequestKeepsTheTimeOfItsEnd(t *testing.T) {
	var p Pull
	look, closed := forge.Look{PullState: forge.PullState{State: forge.PullClosed}}, time.Now()
	p.See(look, closed)
	look.BaseCommit = "later"
	if p.See(look, closed.Add(time.Hour)); !p.Moved.Equal(closed) {
		t.Errorf("it was closed at %v, and not at %v", closed, p.Moved)
	}
}
