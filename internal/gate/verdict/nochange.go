package verdict

import "slices"

// NoChange is the kind of finding of a job whose model left a request for a change unmet, and changed nothing.
const NoChange = "no_change"

// Has reports whether there is a finding of any of these kinds.
func Has(findings []Finding, kinds ...string) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return slices.Contains(kinds, f.Kind) })
}
