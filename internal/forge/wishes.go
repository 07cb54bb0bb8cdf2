package forge

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
)

// dresser adds to a pull request. A forge may drop a name without a word, so
// each write returns the names that the pull request then has.
type dresser interface {
	addLabels(ctx context.Context, number int, names []string) (has []string, err error)
	addReviewers(ctx context.Context, number int, names []string) (has []string, err error)
	// reviewers lists those who have reviewed, and may list those who were asked to.
	reviewers(ctx context.Context, number int) ([]string, error)
}

// wishes are the labels and reviewers that one call has still to settle. They
// outlast a try, so that nothing is asked for or warned of twice.
type wishes struct {
	caller
	labels, reviewers []string
}

func newWishes(c caller, p Pull) *wishes {
	return &wishes{caller: c, labels: distinct(p.Labels, ""), reviewers: distinct(p.Reviewers, "@")}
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

func without(names, gone []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return hasName(gone, name) })
}

func (w *wishes) apply(ctx context.Context, at dresser, pull existing, old bool) error {
	w.labels, w.reviewers = without(w.labels, pull.labels), without(w.reviewers, pull.asked)
	err := w.settle("label", "create it in the repository", &w.labels, func(names []string) ([]string, error) {
		return at.addLabels(ctx, pull.Number, names)
	})
	if err != nil {
		return err
	}
	if old && len(w.reviewers) > 0 {
		// Asking again would set aside a review that has been given.
		done, err := at.reviewers(ctx, pull.Number)
		if err != nil && refusal(err) == nil {
			return err
		}
		w.reviewers = without(w.reviewers, done)
	}
	const mend = "name a user with access to the repository, or a team of its owner as org/team"
	return w.settle("reviewer", mend, &w.reviewers, func(names []string) ([]string, error) {
		return at.addReviewers(ctx, pull.Number, names)
	})
}

// settle empties pending, with a warning for each name that the forge will not take.
func (w *wishes) settle(kind, mend string, pending *[]string, add func([]string) ([]string, error)) error {
	for size := len(*pending); len(*pending) > 0; {
		names := (*pending)[:size]
		has, err := add(names)
		refused := refusal(err)
		switch {
		case err != nil && refused == nil:
			return err
		case refused != nil && size > 1 && !refused.denied():
			size = 1 // one bad name spoils a request for all
			continue
		}
		why := mend
		if refused != nil {
			why = refused.Error()
		}
		for _, name := range without(names, has) {
			w.tell("%s did not take the %s %q: %s", w.site.name, kind, name, why)
		}
		*pending = (*pending)[size:]
	}
	return nil
}

// refusal returns err if it is the forge's last word on a request, and else nil.
func refusal(err error) *failure {
	failed, ok := errors.AsType[*failure](err)
	if !ok || failed.status < 400 || failed.status >= 500 || failed.status == http.StatusUnauthorized || failed.limited() {
		return nil
	}
	return failed
}

// splitReviewers leaves out the teams of other owners, which no forge takes.
func (s slug) splitReviewers(names []string) (users, teams []string) {
	for _, name := range names {
		if org, team, isTeam := strings.Cut(name, "/"); !isTeam {
			users = append(users, name)
		} else if strings.EqualFold(org, s.owner) {
			teams = append(teams, team)
		}
	}
	return users, teams
}
