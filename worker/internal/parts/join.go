package parts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/mm/gitops"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/worker/internal/attempt"
	"example.com/mm/worker/internal/validate"
)

// Why a part that passed by itself is not joined.
const (
	conflicts = "It conflicts with other parts."
	breaks    = "It passes by itself, and the checks fail once it is joined with the others."
)

// Joined is the chain of the pieces that go together, and why each of the others does not, by name.
type Joined struct {
	Chain   Chain
	Clashes map[string]string
}

// joiner decides which pieces go together.
type joiner struct {
	base string
	// merge is gitops.Repo.Merge, and sound reports whether the checks let a tree of so many pieces pass.
	merge func(ctx context.Context, onto, from, to string) (string, error)
	sound func(ctx context.Context, tree string, pieces int) (bool, error)
}

// Merge puts pieces on the base in their order, but for those that conflict. It runs no check.
func Merge(ctx context.Context, job attempt.Clone, pieces []Piece) (Joined, error) {
	return joiner{base: job.BaseTree(), merge: job.Repo.Merge}.extend(ctx, Joined{}, pieces)
}

// Join is Merge, but also leaves out the pieces with which the whole would be red.
func Join(ctx context.Context, job attempt.Clone, whole *validate.Validator, pieces []Piece) (Joined, error) {
	all, err := Merge(ctx, job, pieces)
	tree := all.Chain.Tree(job)
	if err != nil || tree == job.BaseTree() {
		return all, err
	}
	if judged, err := whole.Judge(ctx, tree, true); err != nil || judged.Verdict != verdict.Red {
		return all, err
	}
	lenient, err := withoutUnmet(ctx, job, whole)
	if err != nil {
		return all, err
	}
	j := joiner{job.BaseTree(), job.Repo.Merge, func(ctx context.Context, tree string, pieces int) (bool, error) {
		return isSound(ctx, job, lenient, tree, pieces)
	}}
	return j.search(ctx, Joined{}, pieces)
}

// withoutUnmet returns a validator that lacks the required checks which fail on the base. Such a check
// may need every part, so that no one part can be blamed for it.
func withoutUnmet(ctx context.Context, job attempt.Clone, whole *validate.Validator) (*validate.Validator, error) {
	required := job.Config.Validate.Require
	if len(required) == 0 {
		return whole, nil
	}
	base, err := validate.New(job).Judge(ctx, job.BaseTree(), false)
	job.Config.Validate.Require = slices.DeleteFunc(slices.Clone(required), func(command string) bool {
		return !slices.ContainsFunc(base.Evidence.Checks, func(c verdict.Check) bool {
			return c.Required && c.Passed && c.Command == job.Redact(command)
		})
	})
	if len(job.Config.Validate.Require) == len(required) {
		return whole, err
	}
	return validate.New(job), err
}

// isSound logs each answer, so that a worker which takes over does not pay for it again.
func isSound(ctx context.Context, job attempt.Clone, v *validate.Validator, tree string, pieces int) (bool, error) {
	step := func(sound bool) string {
		return fmt.Sprintf("joined %s as %.12s, which %s", phrase.Count(pieces, "part"), tree, map[bool]string{true: "passes", false: "fails"}[sound])
	}
	for _, sound := range []bool{true, false} {
		if job.Log().Has(joblog.KindStep, step(sound)) {
			return sound, nil
		}
	}
	judged, err := v.Judge(ctx, tree, true)
	if err != nil {
		return false, err
	}
	sound := judged.Verdict != verdict.Red
	return sound, job.Write(ctx, joblog.Entry{Kind: joblog.KindStep, Text: step(sound)})
}

// clone returns a Joined that may be added to.
func (j Joined) clone() Joined {
	clashes := map[string]string{}
	maps.Copy(clashes, j.Clashes)
	return Joined{slices.Clip(j.Chain), clashes}
}

// extend leaves the Joined that it is given as it was.
func (j joiner) extend(ctx context.Context, done Joined, pieces []Piece) (Joined, error) {
	done = done.clone()
	for _, p := range pieces {
		onto := done.Chain.treeOn(j.base)
		merged, err := j.merge(ctx, onto, p.From, p.To)
		switch {
		case errors.Is(err, gitops.ErrConflict):
			done.Clashes[p.Name] = conflicts
		case err != nil:
			return done, err
		default:
			p.From, p.To = onto, merged
			done.Chain = append(done.Chain, p)
		}
	}
	return done, nil
}

// search adds pieces to a sound chain: all of them if that stays sound, and else each half in the same way.
// For k pieces that break among n, it checks about 2k·log(n/k) trees.
func (j joiner) search(ctx context.Context, done Joined, pieces []Piece) (Joined, error) {
	all, err := j.extend(ctx, done, pieces)
	if err != nil || all.Chain.treeOn(j.base) == done.Chain.treeOn(j.base) {
		return all, err
	}
	if sound, err := j.sound(ctx, all.Chain.treeOn(j.base), len(all.Chain)); err != nil || sound {
		return all, err
	}
	if len(pieces) == 1 {
		done = done.clone()
		done.Clashes[pieces[0].Name] = breaks
		return done, nil
	}
	if done, err = j.search(ctx, done, pieces[:len(pieces)/2]); err != nil {
		return done, err
	}
	return j.search(ctx, done, pieces[len(pieces)/2:])
}
