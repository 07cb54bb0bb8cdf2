package trigger

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/store/streams"
	"example.com/mm/queue"
)

// backlog is how long before its own event a lone run looks for requests. Actions
// keeps only the last of the runs that wait for one that is going, for up to six hours.
const backlog = 6 * time.Hour

// HandleAlone sees one event through with no long-running worker: it passes each job
// that the event's thread calls for to work, which returns when that job has ended
// or is waiting, and keeps the comments up to date meanwhile. If work fails, the
// job is cancelled, since nothing will run it. It reports whether there was a job.
func (s *Service) HandleAlone(ctx context.Context, payload []byte, work func(queue.Job) error) (worked bool, err error) {
	s.alone = true
	n, err := s.take(ctx, payload, backlog)
	if errors.Is(err, errIgnored) {
		return false, nil
	}
	for err == nil {
		var job *queue.Job
		if job, err = s.settle(ctx, n); job == nil {
			break
		}
		worked = true
		if err = s.tendDuring(ctx, n, func() error { return work(*job) }); err != nil {
			last, done := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
			// These are worth a try, and the first error is the one to tell.
			_, _ = s.queue.Cancel(last, job.ID)
			_, _ = s.settle(last, n)
			done()
		}
	}
	return worked, err
}

// settle tends a thread until its comments are up to date, and returns a job that is left to run, if any.
func (s *Service) settle(ctx context.Context, n note) (*queue.Job, error) {
	for {
		if err := s.tend(ctx, n); err != nil && !errors.Is(err, errLagging) {
			return nil, err
		}
		l, _, err := kv.Get[ledger](ctx, s.store, ledgerKeys+n.thread())
		if err != nil {
			return nil, err
		}
		if l.Failures == 0 && !l.held() {
			return s.unfinished(ctx, l)
		}
		if err := streams.Pause(ctx, s.tick()); err != nil {
			return nil, err
		}
	}
}

func (s *Service) unfinished(ctx context.Context, l ledger) (*queue.Job, error) {
	for _, r := range slices.DeleteFunc(l.Runs, func(r *run) bool { return r.Job == "" }) {
		job, err := s.queue.Get(ctx, r.Job)
		if err != nil {
			return nil, err
		}
		if job.State != queue.Waiting || r.hasNewQuestion(job) {
			return &job, nil
		}
	}
	return nil, nil
}

func (s *Service) tendDuring(ctx context.Context, n note, work func() error) error {
	done := make(chan error)
	go func() { done <- work() }()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(s.tick()):
			if err := s.tend(ctx, n); err != nil && ctx.Err() == nil {
				s.log.Warn().Msg(s.redact(err.Error()))
			}
		}
	}
}
