package job

import (
	"testing"

	"example.com/mm/worker/internal/publish"
)

func TestABranchIsDescribedWithAPullRequestOnlyIfOneIsOver(t *testing.T) {
	const tip = "0123456789abcdef"
	for want, s := range map[string]*publish.Standing{
		"mm/x does not exist yet": {},
		"mm/x is at 0123456789ab": {Tip: tip},
		"mm/x is at 0123456789ab, and its pull requests up to number 7 are merged or closed": {Tip: tip, Merged: 7},
	} {
		if got := describeBranch("mm/x", s); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
