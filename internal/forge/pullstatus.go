package forge

import (
	"context"
	"fmt"
	"slices"
)

// What CI makes of a commit.
const (
	CINone    = "none"
	CIPassing = "passing"
	CIPending = "pending"
	CIFailing = "failing"
)

// peek is ask, without the request that loads the repository. It is for reads that are made of many repositories.
func peek[T any](ctx context.Context, r *Repo, what string, read func(Remote) (T, error)) (value T, err error) {
	err = r.Call(ctx, r.Path, func(l *Link) error {
		value, err = read(r.Server.Driver.At(ctx, l, r.Path))
		return About(err, "%s", what)
	})
	return value, err
}

// PullByNumber returns a pull request as it is now.
func (r *Repo) PullByNumber(ctx context.Context, number int) (PullState, error) {
	return peek(ctx, r, fmt.Sprint("pull request ", number), func(at Remote) (PullState, error) { return at.Pull(ctx, number) })
}

// CIState sums up a commit's statuses and checks as the worst of them.
func (r *Repo) CIState(ctx context.Context, commit string) (string, error) {
	return peek(ctx, r, "the statuses of commits", func(at Remote) (string, error) { return at.CIState(ctx, commit) })
}

// CIOf takes a status's state, or a check's conclusion, which is empty while it runs.
func CIOf(word string) string {
	switch word {
	case "success", "neutral", "skipped":
		return CIPassing
	case "", "pending", "action_required":
		return CIPending
	}
	return CIFailing
}

// WorseCI returns the worse of two states.
func WorseCI(a, b string) string {
	order := []string{CINone, CIPassing, CIPending, CIFailing}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}
