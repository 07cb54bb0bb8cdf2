package queue

import (
	"context"
	"errors"
	"strings"
)

// Answer gives a waiting job the answer to its question, and queues it again.
func (q *Queue) Answer(ctx context.Context, id, text string) (Job, error) {
	return q.AnswerTo(ctx, id, 0, text)
}

// AnswerTo is Answer, refused unless the job still asks the question with this QuestionNumber. 0 means whichever it asks.
func (q *Queue) AnswerTo(ctx context.Context, id string, number int, text string) (Job, error) {
	if strings.TrimSpace(text) == "" || len(text) > MaxRequest {
		return Job{}, refuse("an answer must be neither empty nor over %d KiB", MaxRequest>>10)
	}
	r, err := q.change(ctx, id, func(r *record) error {
		if r.Job.State != Waiting {
			return refuse("job %s is not waiting for an answer: its state is %s", id, r.Job.State)
		}
		if number != 0 && number != r.Replies+1 {
			return refuse("job %s now asks its question %d, and this answer is to question %d; read the new one first", id, r.Replies+1, number)
		}
		r.Job.State, r.Job.Question = Queued, ""
		r.Reply, r.Replies = text, r.Replies+1
		return nil
	})
	if err != nil {
		return r.Job, err
	}
	return r.Job, q.wakeOrLeave(ctx, r.Job)
}

// Cancel ends a job, unless it has ended or has begun to publish. Its worker,
// if it has one, loses its claim. Cancelling a cancelled job does nothing.
func (q *Queue) Cancel(ctx context.Context, id string) (Job, error) {
	r, err := q.change(ctx, id, func(r *record) error {
		switch {
		case r.Job.State.Ended():
			return refuse("job %s has already ended: its state is %s", id, r.Job.State)
		case r.Publishing:
			return refuse("job %s has begun to publish, and can no longer be cancelled", id)
		}
		if err := q.readUsage(ctx, r); err != nil {
			return err
		}
		r.Job.State, r.Job.Question, r.Job.Detail, r.Delay = Cancelled, "", "", nil
		return nil
	})
	if r.Job.State == Cancelled && errors.Is(err, ErrRefused) {
		err = nil
	}
	if err == nil && r.Parts != nil {
		return q.Get(ctx, id)
	}
	return r.Job, err
}
