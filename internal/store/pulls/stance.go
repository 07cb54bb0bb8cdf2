package pulls

import (
	"cmp"

	"example.com/mm/internal/forge"
)

// Stance is where a pull request stands, in one word. Each Trouble is one too.
type Stance string

// The stances besides the troubles.
const (
	Merged Stance = "merged"
	Closed Stance = "closed"
	// Stale has changed, or its base or its CI has, since it was checked.
	Stale            Stance = "stale"
	Repairing        Stance = "repairing"
	ChangesRequested Stance = "changes_requested"
	// Draft is one that a person, or the config, has made.
	Draft    Stance = "draft"
	AwaitsCI Stance = "awaits_ci"
	// Blocked is green, and the forge's rules, red CI on the base or a batch's canary keep it from being merged.
	Blocked Stance = "blocked"
	Ready   Stance = "ready"
)

// Current reports whether Check is about the pull request as it was last seen.
func (p Pull) Current() bool {
	c, seen := p.Check, p.Seen
	// While CI runs again, what it said last stands.
	sameCI := seen.CI == forge.CIPending || c.RedCI == (seen.CI == forge.CIFailing)
	return c.Head == seen.HeadCommit && c.Base == seen.BaseCommit && sameCI && (!c.Short || seen.Draft)
}

// Stance says where the pull request stands, as far as is known, and why, in a plain sentence or two.
func (p Pull) Stance() (_ Stance, cause string) {
	switch c, seen := p.Check, p.Seen; {
	case seen.State == forge.PullMerged:
		return Merged, ""
	case !p.Open():
		return Closed, ""
	case c.Repairing:
		return Repairing, c.Cause
	case c.Trouble.Broken():
		return Stance(c.Trouble), c.Cause
	case seen.Conflict:
		return Stance(Conflict), "It conflicts with " + seen.Base + "."
	case seen.CI == forge.CIFailing && !p.Current():
		return Stance(RedCI), "CI fails."
	case seen.Review == forge.ReviewChanges:
		return ChangesRequested, "A reviewer has asked for changes."
	case c.Trouble == Doubt:
		return Stance(Doubt), c.Cause
	case seen.Draft:
		return Draft, "It is green, and a draft."
	case !p.Current():
		return Stale, "It, or its base, has changed since mm checked it."
	case seen.CI == forge.CIFailing:
		return Blocked, "CI fails, as it does on " + seen.Base + "."
	case seen.CI == forge.CIPending:
		return AwaitsCI, "It waits for CI to report."
	case seen.CI == forge.CINone && p.HadCI:
		return Blocked, "It is green, but CI has not reported on its latest commit."
	case cmp.Or(seen.Blocked, p.Refused) != "":
		return Blocked, "It is green, but " + cmp.Or(seen.Blocked, p.Refused) + "."
	}
	return Ready, "It is green on " + p.Seen.Base + " as that is now."
}
