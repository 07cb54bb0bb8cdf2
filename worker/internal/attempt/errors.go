package attempt

import (
	"errors"
	"fmt"
	"slices"

	"example.com/mm/agentloop"
	"example.com/mm/gitops"
	"example.com/mm/queue"
)

// Failure is an error that says which reason a job fails with.
type Failure struct {
	reason queue.Reason
	error
}

func (f Failure) Unwrap() error { return f.error }

// Failf returns a Failure.
func Failf(reason queue.Reason, format string, args ...any) error {
	return Failure{reason, fmt.Errorf(format, args...)}
}

// FailAs gives an error, if there is one, a reason.
func FailAs(reason queue.Reason, err error) error {
	if err == nil {
		return nil
	}
	return Failure{reason, err}
}

// Skip is an error that ends a job well, with nothing done.
type Skip struct {
	Kind queue.Skip
	Why  string
}

func (s Skip) Error() string { return s.Why }

// Skipf returns a Skip.
func Skipf(kind queue.Skip, format string, args ...any) error {
	return Skip{kind, fmt.Sprintf(format, args...)}
}

// ReasonOf is the one place where errors become reasons.
func ReasonOf(err error) queue.Reason {
	var f Failure
	switch {
	case errors.Is(err, gitops.ErrNotAllowed), errors.Is(err, gitops.ErrTooLarge), errors.Is(err, gitops.ErrBadObjects):
		return queue.ReasonPolicy
	case errors.As(err, &f):
		return f.reason
	case errors.Is(err, agentloop.ErrBudget):
		return queue.ReasonBudget
	case errors.Is(err, agentloop.ErrLoop):
		return queue.ReasonLoop
	case errors.Is(err, agentloop.ErrModel):
		return queue.ReasonModel
	default:
		return queue.ReasonSetup // the worker's machine let the job down
	}
}

// FromQueue reports whether err says nothing about the job, only about our hold on it.
func FromQueue(err error) bool {
	return errors.Is(err, queue.ErrLost) || errors.Is(err, queue.ErrUnreachable)
}

// ModelSpent reports whether an error ends the model's work for good, and not only until its server is back.
func ModelSpent(err error) bool {
	_, passing := errors.AsType[*agentloop.UnavailableError](err)
	final := []queue.Reason{queue.ReasonBudget, queue.ReasonLoop, queue.ReasonModel}
	return !passing && !FromQueue(err) && slices.Contains(final, ReasonOf(err))
}
