package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"example.com/mm/internal/config"
	"example.com/mm/internal/store/kv"
	"example.com/mm/queue"
)

// Step moves a batch on as far as it can go now, and returns its run. Forges
// is nil in a process that should leave the asking of forges to another.
func (s Store) Step(ctx context.Context, name string, forges *Forges) (Run, error) {
	run, err := s.Get(ctx, name)
	if err != nil {
		return run, err
	}
	if run.Going() && !run.Pass.Ready && run.Pass.Stop == "" && forges != nil {
		run, err = s.prepare(ctx, run, *forges)
	}
	// A slot is stored before its job is submitted or looked at, which takes a second round.
	for again := true; again && err == nil && run.Going(); {
		next := run.Pass.Next
		run, err = s.round(ctx, run)
		again = run.Pass.Next != next
	}
	if errors.Is(err, errReplaced) {
		return s.Get(ctx, name)
	}
	if err != nil {
		return run, err
	}
	return run, s.tidy(ctx, run)
}

// sighting is a slot's job as one round saw it.
type sighting struct {
	job queue.Job
	// over is set once the job needs its slot no more, and is remembered.
	over, proven bool
}

// round first does what is safe to repeat, and then stores what follows from it in one write.
func (s Store) round(ctx context.Context, seen Run) (Run, error) {
	spec := sync.OnceValues(func() (config.Batch, error) { return s.spec(ctx, seen) })
	sightings := map[int]sighting{}
	for _, slot := range seen.Pass.Slots {
		job, err := s.jobOf(ctx, seen, slot, spec)
		if err != nil {
			return seen, err
		}
		saw := sighting{job: job, over: job.State.Ended() || job.State == queue.Waiting}
		if saw.over {
			m, err := s.remember(ctx, seen, slot.Task.BatchRepo, job)
			if err != nil {
				return seen, err
			}
			saw.proven = m.Proven
		}
		sightings[slot.Index] = saw
	}
	cut, err := s.holdPartsToBudget(ctx, seen.Pass, sightings)
	if err != nil {
		return seen, err
	}
	return s.changePass(ctx, seen, func(run *Run) error {
		p := &run.Pass
		next, stop := p.Next, p.Stop
		changed, spending := p.note(sightings)
		if cut && p.Stop == "" {
			p.Stop, p.Detail = p.overspent(spending)
		}
		if err := s.fill(ctx, run, spending); err != nil {
			return err
		}
		if len(p.Slots) == 0 && (p.Stop != "" || p.Ready && p.Next == p.Tasks.Len) {
			p.Ended = time.Now().UTC()
		} else if !changed && p.Next == next && p.Stop == stop {
			return kv.ErrUnchanged
		}
		return nil
	})
}

// holdPartsToBudget lets no more parts start once the tokens are spent, and reports whether it kept any from that.
// One job may have thousands. It then ends with those that are done, and the next run does the rest.
func (s Store) holdPartsToBudget(ctx context.Context, p Pass, sightings map[int]sighting) (cut bool, err error) {
	spending := 0
	for _, saw := range sightings {
		spending += saw.job.Usage.Tokens()
	}
	if stop, _ := p.overspent(spending); stop == "" {
		return false, nil
	}
	for _, saw := range sightings {
		stopped, err := s.Queue.StopParts(ctx, saw.job, "the batch's tokenBudget was spent")
		if cut = cut || stopped; err != nil {
			return cut, err
		}
	}
	return cut, nil
}

// jobOf returns a slot's job, which it submits or cancels if that is still to do.
// Even a cancelled pass submits: a process that has yet to hear of the
// cancelling then finds the key taken, and cannot start a job that nobody watches.
func (s Store) jobOf(ctx context.Context, run Run, slot Slot, spec func() (config.Batch, error)) (job queue.Job, err error) {
	if slot.Job != "" {
		job, err = s.job(ctx, slot.Job, slot.Task.Hold)
	} else {
		job, err = s.submit(ctx, run, slot, spec)
	}
	if err != nil || run.Pass.Stop != StopCancelled || job.State.Ended() {
		return job, err
	}
	if job, err = s.Queue.Cancel(ctx, job.ID); errors.Is(err, queue.ErrRefused) {
		return job, nil // it has ended, or is publishing and soon will
	}
	return job, err
}

func (s Store) submit(ctx context.Context, run Run, slot Slot, stored func() (config.Batch, error)) (job queue.Job, err error) {
	b, err := stored()
	if err != nil {
		return job, err
	}
	spec, t := b.Job, slot.Task
	spec.Repo, spec.Checkout, spec.Publishes = t.Repo, t.Checkout, t.Publishes
	spec.Hold = t.Hold && spec.Deliver != queue.DeliverNone && spec.Expect != queue.ExpectAnswer // which leave nothing to publish later
	spec.Batch, spec.Priority = run.Name, queue.PriorityLow
	if spec.Deliver != queue.DeliverPush {
		spec.Head, spec.Standing = "mm/"+run.Name, cmp.Or(slot.Standing, &queue.Standing{})
	}
	key := fmt.Sprint("batch/", run.Spec, "/", run.Pass.Number, "/", slot.Index)
	if t.RetryOf != "" {
		job, err = s.Queue.RetryAs(ctx, t.RetryOf, spec, key)
	} else {
		job, err = s.Queue.Submit(ctx, spec, queue.SubmitOptions{Key: key})
	}
	if errors.Is(err, queue.ErrRefused) {
		return refusedJob("", t.Hold, err.Error()), nil
	}
	return job, err
}

// note frees the slots whose jobs are over, and returns the tokens that the others have used.
func (p *Pass) note(sightings map[int]sighting) (changed bool, spending int) {
	var kept []Slot
	for _, slot := range p.Slots {
		saw, ok := sightings[slot.Index]
		if saw.over {
			p.Tally.add(slot, saw.job, saw.proven)
			changed = true
			continue
		}
		stalled := (slot.Stalled || saw.job.Deferred) && saw.job.Base == (queue.Base{})
		if ok && (slot.Job == "" || slot.Stalled != stalled) {
			slot.Job, slot.Stalled, changed = saw.job.ID, stalled, true
		}
		kept, spending = append(kept, slot), spending+saw.job.Usage.Tokens()
	}
	p.Slots = kept
	return changed, spending
}

// fill gives the next tasks slots, or stops the pass at a limit.
func (s Store) fill(ctx context.Context, run *Run, spending int) error {
	p := &run.Pass
	if !p.Ready || p.Stop != "" || p.Next == p.Tasks.Len {
		return nil
	}
	if stop, why := p.broken(spending); stop != "" {
		p.Stop, p.Detail = stop, why
		return nil
	}
	tasks, err := s.tasks(ctx, p.Tasks, p.Next, p.room())
	if err != nil {
		return err
	}
	for _, next := range tasks {
		if !p.fits(next) {
			if len(p.Slots) == 0 {
				p.Stop = StopOpenPulls
				p.Detail = fmt.Sprintf("%d of its pull requests are open, and maxOpenPulls is %d. Merge or close some", p.Tally.Open, p.Limits.OpenPulls)
			}
			return nil
		}
		m, err := s.recall(ctx, run.Name, next.BatchRepo)
		if err != nil {
			return err
		}
		slot := Slot{Index: p.Next, Task: next, Standing: m.Standing}
		if slot.Job, err = s.carryOver(ctx, *run, m, next); err != nil {
			return err
		}
		p.Slots, p.Next = append(p.Slots, slot), p.Next+1
	}
	return nil
}

// carryOver returns a repository's unfinished job, since two must not share the
// branch. One that an earlier run gave other work is cancelled instead.
func (s Store) carryOver(ctx context.Context, run Run, m memory, next task) (id string, err error) {
	if !m.unfinished() {
		return "", nil
	}
	if m.Run >= run.Number {
		return m.Last.Job, nil
	}
	b, err := s.spec(ctx, run)
	if err != nil {
		return "", err
	}
	job, err := s.job(ctx, m.Last.Job, m.Last.Held)
	same := job.Spec.Work("") == b.Job.Work("") && job.Spec.If == b.Job.If && job.Spec.Branch == b.Job.Branch && job.Spec.Hold == next.Hold
	if err != nil || same {
		return m.Last.Job, err
	}
	if _, err = s.Queue.Cancel(ctx, job.ID); errors.Is(err, queue.ErrRefused) {
		return job.ID, nil // it is publishing
	}
	return "", err
}
