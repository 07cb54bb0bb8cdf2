package forge

import (
	"context"
	"slices"
	"strings"
)

// wishes are the labels and reviewers that one call has still to settle. They
// outlast a try, so that nothing is asked for or warned of twice.
type wishes struct {
	Caller
	labels, reviewers []string
}

func newWishes(c Caller, p Pull) *wishes {
	return &wishes{Caller: c, labels: distinct(p.Labels, ""), reviewers: distinct(p.Reviewers, "@")}
}

func distinct(names []string, prefix string) (kept []string) {
	for _, name := range names {
		if name = strings.TrimPrefix(strings.TrimSpace(name), prefix); name != "" && !hasName(kept, name) {
			kept = append(kept, name)
		}
	}
	return kept
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// Without returns the names that are not among gone, whatever their case.
func Without(names, gone []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return hasName(gone, name) })
}

func (w *wishes) apply(ctx context.Context, at Assigner, pull FoundPull, old bool) error {
	w.labels, w.reviewers = Without(w.labels, pull.Labels), Without(w.reviewers, pull.Asked)
	err := w.settle("label", "create it in the repository", &w.labels, func(names []string) ([]string, error) {
		return at.AddLabels(ctx, pull.Number, names)
	})
	if err != nil {
		return err
	}
	if old && len(w.reviewers) > 0 {
		// Asking again would set aside a review that has been given.
		done, err := at.Reviewers(ctx, pull.Number)
		if err != nil && Refusal(err) == nil {
			return err
		}
		w.reviewers = Without(w.reviewers, done)
	}
	const fix = "name a user with access to the repository, or a team of its owner as org/team"
	return w.settle("reviewer", fix, &w.reviewers, func(names []string) ([]string, error) {
		return at.AddReviewers(ctx, pull.Number, names)
	})
}

// settle empties pending, with a warning for each name that the forge will not take.
func (w *wishes) settle(kind, fix string, pending *[]string, add func([]string) ([]string, error)) error {
	for size := len(*pending); len(*pending) > 0; {
		names := (*pending)[:size]
		has, err := add(names)
		refused := Refusal(err)
		switch {
		case err != nil && refused == nil:
			return err
		case refused != nil && size > 1 && !refused.Denied():
			size = 1 // one bad name spoils a request for all
			continue
		}
		why := fix
		if refused != nil {
			why = refused.Error()
		}
		for _, name := range Without(names, has) {
			w.Tell("%s did not take the %s %q: %s", w.Server.Name, kind, name, why)
		}
		*pending = (*pending)[size:]
	}
	return nil
}

// SplitReviewers leaves out the teams of other owners, which no forge takes.
func (s Path) SplitReviewers(names []string) (users, teams []string) {
	for _, name := range names {
		if org, team, isTeam := strings.Cut(name, "/"); !isTeam {
			users = append(users, name)
		} else if strings.EqualFold(org, s.Owner) {
			teams = append(teams, team)
		}
	}
	return users, teams
}
