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

// peek is ask, without the request that opens the repository.
func peek[T any](ctx context.Context, r *Repo, what string, read func(Statuses) (T, error)) (value T, err error) {
	err = r.Call(ctx, r.Path, func(l *Link) error {
		at, err := r.Server.Driver.Peek(ctx, l, r.Path)
		if err == nil {
			value, err = read(at)
		}
		return About(err, "%s", what)
	})
	return value, err
}

// PullByNumber returns a pull request as it is now.
func (r *Repo) PullByNumber(ctx context.Context, number int) (PullState, error) {
	return peek(ctx, r, fmt.Sprint("pull request ", number), func(at Statuses) (PullState, error) { return at.Pull(ctx, number) })
}

// CIState sums up a commit's statuses and checks as the worst of them.
func (r *Repo) CIState(ctx context.Context, commit string) (string, error) {
	return peek(ctx, r, "the statuses of commits", func(at Statuses) (string, error) { return at.CIState(ctx, commit) })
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
