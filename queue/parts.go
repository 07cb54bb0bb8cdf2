package queue

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// MaxParts bounds the parts of one job.
const MaxParts = 10_000

// Part is one part of a job with Spec.Each, as that job shows it.
type Part struct {
	Name string `json:"name"`
	// Job is the one that did it last.
	Job     string  `json:"job"`
	State   State   `json:"state"`
	Verdict Verdict `json:"verdict"`
	// LeftOut says why the part is not in the change. It is set once the parts have been joined.
	LeftOut string `json:"left_out,omitempty"`
}

// PartOf makes a job one part of another. The queue sets it.
type PartOf struct {
	Job  string `json:"job"`
	Name string `json:"name"`
	// Round and Index are its place among the other's parts.
	Round int `json:"round"`
	Index int `json:"index"`
	// Start is set if it begins with the work of other parts.
	Start *Start `json:"start,omitempty"`
}

// Start is a git tree, and the blob of the whole job's that has its objects.
type Start struct {
	Tree string `json:"tree"`
	Pack string `json:"pack,omitempty"`
}

// forPart returns the Spec of a part. It has a low priority, so that a job of many parts keeps no other from its turn.
func (s Spec) forPart(of PartOf) Spec {
	part := Spec{
		Repo: s.Repo, Request: s.Request, Background: s.Background, Branch: s.Branch, Config: s.Config, Rules: s.Rules, Run: s.Run,
		Profile: s.Profile, Model: s.Model, Tries: s.Tries, Pool: s.Pool, Checkout: s.Checkout, Replaced: s.Replaced,
		Priority: PriorityLow, Deliver: DeliverNone, Part: &of,
	}
	if s.EachCheck != "" {
		part.Checks = []string{s.EachCheck}
	}
	return part
}

// partID is the same for each worker that queues a part, so that none makes a second job of it.
func partID(parent string, round, index int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d", parent, round, index))
	return base32.NewEncoding(idAlphabet).EncodeToString(sum[:])[:idLength]
}

// Divide starts a round of parts: those with no State are to be done, from start if that is set. The others are only shown.
// The result takes the place of the job's own, in the same write. AwaitParts must follow.
func (c *Claim) Divide(ctx context.Context, job Job, parts []Part, start *Start, result []byte) error {
	round, marks := c.Round()+1, make([]byte, len(parts))
	parts = slices.Clone(parts)
	for i := range parts {
		if parts[i].State == "" {
			parts[i].Job, parts[i].State = partID(c.id, round, i), Queued
		}
		marks[i] = markOf(parts[i].State, parts[i].Verdict)
	}
	list, err := json.Marshal(parts)
	if err != nil {
		return err
	}
	next := division{Round: round, Marks: string(marks), Start: start}
	if next.List, err = c.Put(ctx, list); err != nil {
		return err
	}
	name, err := c.Put(ctx, result)
	if err != nil {
		return err
	}
	return c.write(ctx, func(r *record) {
		if r.Parts != nil {
			next.Spent, next.ByModel = r.Parts.Spent, r.Parts.ByModel
		}
		r.Parts, r.Result = &next, name
		r.set(job, Running)
	})
}

// Round returns how often the job had been divided when it was claimed.
func (c *Claim) Round() int { return cmp.Or(c.taken.Parts, &division{}).Round }

// HasOpenParts reports whether some of the job's parts had yet to end when it was claimed.
func (c *Claim) HasOpenParts() bool { return c.taken.awaitsParts() }

// AwaitParts queues those of the job's parts that are not there yet, and ends the claim. The job holds no
// worker meanwhile. Its last part queues it again; and since that word can be lost, it is also taken now and then, to look.
func (c *Claim) AwaitParts(ctx context.Context) error {
	parent, err := c.q.read(ctx, c.id)
	if err != nil {
		return err
	}
	if err := c.q.eachOpenPart(ctx, parent, func(ctx context.Context, i int, part Part) error {
		return c.q.ensurePart(ctx, parent, i, part)
	}); err != nil {
		return err
	}
	c.wrapUp(ctx)
	var rest time.Duration
	err = c.write(ctx, func(r *record) {
		r.Job.State, r.Paused, rest = Queued, true, 0
		if open, now := r.Parts.open(), time.Now(); open > 0 {
			rest = c.lease * time.Duration(2+open/100)
			r.Delay = &Delay{Since: now, Until: now.Add(rest), GiveUp: now.Add(cmp.Or(r.MaxWait, DefaultMaxWait)), Reason: ReasonSetup}
		}
	})
	if err == nil && c.msg != nil {
		_ = c.msg.NakWithDelay(rest) // if lost, the message comes back after the lease
	}
	return err
}

func (q *Queue) eachOpenPart(ctx context.Context, parent record, do func(context.Context, int, Part) error) error {
	parts, err := q.partsOf(ctx, parent)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readsAtOnce)
	for i, part := range parts {
		if state, _ := unmark(parent.Parts.Marks[i]); !state.Ended() {
			group.Go(func() error { return do(ctx, i, part) })
		}
	}
	return group.Wait()
}

// ensurePart queues a part that has no job, and takes note of one that has ended unheard.
func (q *Queue) ensurePart(ctx context.Context, parent record, index int, part Part) error {
	r, err := q.read(ctx, part.Job)
	if err == nil && r.Job.State.Ended() {
		_, err = q.hearPart(ctx, r.Job)
	}
	if !errors.Is(err, ErrNotFound) {
		return err
	}
	spec := parent.Job.Spec.forPart(PartOf{parent.Job.ID, part.Name, parent.Parts.Round, index, parent.Parts.Start})
	_, err = q.create(ctx, Job{ID: part.Job, State: Queued, Spec: spec, Base: parent.Job.Base, Created: time.Now().UTC()}, "")
	return err
}

// partsOf returns a divided job's parts as it has last heard of them.
func (q *Queue) partsOf(ctx context.Context, parent record) (parts []Part, err error) {
	list, err := q.Blob(ctx, parent.Job.ID, parent.Parts.List)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(list, &parts); err != nil || len(parts) != len(parent.Parts.Marks) {
		return nil, fmt.Errorf("the list of job %s's parts is damaged", parent.Job.ID)
	}
	for i := range parts {
		parts[i].State, parts[i].Verdict = unmark(parent.Parts.Marks[i])
		if parent.Job.State.Ended() && !parts[i].State.Ended() {
			parts[i].State = Cancelled
		}
	}
	return parts, nil
}

var errNoNews = errors.New("the whole job has no use for this news of a part")

// hearPart tells a part's whole job how it stands, and wakes that if it was the last to end.
func (q *Queue) hearPart(ctx context.Context, part Job) (record, error) {
	of := part.Spec.Part
	parent, err := q.change(ctx, of.Job, func(r *record) error {
		if r.Job.State.Ended() || r.Parts == nil || r.Parts.Round != of.Round || !r.Parts.note(of.Index, part) {
			return errNoNews
		}
		r.Job.Usage, r.Job.UsageByModel = r.Parts.usage(), r.Parts.ByModel
		if !r.awaitsParts() {
			r.Delay = nil
		}
		return nil
	})
	if errors.Is(err, errNoNews) {
		return parent, nil
	} else if err == nil && parent.Job.State == Queued && !parent.awaitsParts() {
		err = q.wakeOrLeave(ctx, parent.Job)
	}
	return parent, err
}

// ReportPart says that a part is under way, and what it has used. It returns what all the parts have used together.
// If the whole job has ended, it cancels the part and returns ErrLost.
func (c *Claim) ReportPart(ctx context.Context, used Usage) (together Usage, err error) {
	part := c.Job()
	part.Usage = used
	parent, err := c.q.hearPart(ctx, part)
	if errors.Is(err, ErrNotFound) || err == nil && parent.Job.State.Ended() {
		_, err = c.q.Cancel(ctx, c.id)
		return Usage{}, cmp.Or(err, ErrLost)
	}
	return parent.Job.Usage, err
}

// cancelParts cancels the open parts of a job that has ended. Any that it misses are cancelled as they start.
func (q *Queue) cancelParts(ctx context.Context, parent record) {
	_ = q.eachOpenPart(ctx, parent, func(ctx context.Context, _ int, part Part) error {
		if _, err := q.Cancel(ctx, part.Job); errors.Is(err, ErrUnreachable) {
			return err
		}
		return nil
	})
}

// StopParts cancels those parts of a job, as Get gave it, that have not started, and reports whether there were any.
// The job then ends with the others. Why becomes the Detail of each.
func (q *Queue) StopParts(ctx context.Context, whole Job, why string) (stopped bool, err error) {
	for _, part := range whole.Parts {
		if part.State != Queued {
			continue
		}
		_, err := q.change(ctx, part.Job, func(r *record) error {
			if r.Job.State != Queued {
				return ErrNotFree
			}
			r.Job.State, r.Job.Detail, r.Delay = Cancelled, why, nil
			return nil
		})
		if err != nil && !errors.Is(err, ErrNotFree) && !errors.Is(err, ErrNotFound) {
			return stopped, err
		}
		stopped = stopped || err == nil
	}
	return stopped, nil
}
