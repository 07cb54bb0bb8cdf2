package forge

import "context"

// MergeRefused is the forge's cause for not merging a pull request.
type MergeRefused string

func (e MergeRefused) Error() string { return string(e) }

// Merge merges a pull request if its head is still that commit, and returns the commit that the base got.
func (r *Repo) Merge(context.Context, int, string) (commit string, err error) {
	return "", MergeRefused("mm cannot merge on " + r.Server.Name)
}
