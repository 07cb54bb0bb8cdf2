package publish

import (
	"context"
	"errors"
	"fmt"

	"example.com/mm/gitops"
	"example.com/mm/internal/store/kv"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
)

// noteArrival notes that a push has reached the remote. It is a branch until there is a pull request.
func (d *Delivery) noteArrival(pushed queue.Delivery) {
	if d.Arrived != nil && d.Arrived.Commit == pushed.Commit && d.Arrived.Branch == pushed.Branch {
		return
	}
	if pushed.Kind == queue.DeliverPR {
		pushed.Kind = queue.DeliverBranch
	}
	d.Arrived = &pushed
}

// Trace fetches the commits of a plan that was sealed before, and finds an
// earlier attempt's push before anything else can end the job without it.
func Trace(ctx context.Context, a *attempt.Attempt, d Delivery) (attempt.Clone, Delivery, error) {
	job, err := a.Fetch(ctx, d.Plan.Job.Base)
	if errors.Is(err, gitops.ErrNoBranch) && d.Arrived == nil {
		return job, d, abandon(ctx, a, d.Plan, "The remote no longer has it.")
	}
	if err == nil {
		err = job.Unpack(ctx, d.Plan.Pack)
	}
	if err == nil && d.Arrived == nil {
		err = job.Persist(ctx, func() error {
			there, err := job.Repo.Holds(ctx, d.Plan.Delivery.Branch, d.Plan.Delivery.Commit)
			if there {
				d.noteArrival(d.Plan.Delivery)
			}
			return err
		})
	}
	return job, d, d.unsure(err)
}

// unsure says so if an error leaves open whether a push that may have been sent has arrived.
func (d Delivery) unsure(err error) error {
	if d.Arrived != nil || !errors.Is(err, gitops.ErrTransient) {
		return err
	}
	return fmt.Errorf("%w; no push is known to have arrived, and the next try looks for one first", err)
}

func receiptKey(plan Plan) string { return "pushed." + plan.Job.ID }

// ForgetReceipts deletes the receipts of retries that are past their retention.
func ForgetReceipts(ctx context.Context, q *queue.Queue) error {
	return kv.DeleteIf(ctx, kv.Of(q), "pushed.*", func(pusher string) bool {
		_, err := q.Get(ctx, pusher)
		return errors.Is(err, queue.ErrNotFound)
	})
}

// leaveReceipt tells other retries of the same job that this one has pushed, where the remote has no job's ref to tell them.
func (p *publisher) leaveReceipt(ctx context.Context) error {
	if p.job.Claimed().RetryOf == "" || p.Plan.Job.ID == p.job.ID {
		return nil // a retry reads the record of the job that it repeats
	}
	if err := p.store(ctx); err != nil {
		return err
	}
	_, err := kv.Change(ctx, kv.Of(p.job.Queue), receiptKey(p.Plan), func(pusher *string) error {
		*pusher = p.job.ID
		return nil
	})
	return err
}

// furthest returns the job that got furthest with the plan of owner, and the plan as that job left it; nil if there is none.
func furthest(ctx context.Context, q *queue.Queue, owner string) (job queue.Job, plan *Plan, err error) {
	if plan, err = readPlan(ctx, q, owner); plan == nil {
		return job, nil, err
	}
	pusher, found, err := kv.Get[string](ctx, kv.Of(q), receiptKey(*plan))
	if err != nil {
		return job, nil, err
	}
	if found {
		if theirs, err := readPlan(ctx, q, pusher); theirs != nil {
			owner, plan = pusher, theirs
		} else if attempt.FromQueue(err) {
			return job, nil, err
		}
	}
	job, err = q.Get(ctx, owner)
	return job, plan, err
}
