package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/mm/internal/testing/scripted"
	"example.com/mm/queue"
)

const (
	// measuredSteps are half before a job's turn, and half after it.
	measuredSteps = 40
	// longConfig has a small window, which keeps the requests at both turns the same size.
	longConfig = "maxTurns: 600\ncontext: {window: 8192}\ntools: [write_file, read_file]\n"
)

// scribe is the model of one job, which moves only when it is told to.
type scribe struct {
	// target is the turn to measure, and turn the next.
	target, turn int
	// requests has the size of each.
	requests chan int
	replies  chan scripted.Step

	// Of the steps that were measured: the mean time of each write and read, and all their traffic and requests.
	took         times
	seen         traffic
	requestBytes int
}

func newScribe(target int) *scribe {
	return &scribe{target: target, requests: make(chan int, 1), replies: make(chan scripted.Step, 1)}
}

func (s *scribe) request() string { return fmt.Sprintf("Write notes until turn %d.", s.target) }

func receive[T any](ctx context.Context, from <-chan T) (value T, err error) {
	select {
	case value = <-from:
		return value, nil
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}

// step rewrites one of ten files, or reads it back, and returns the size of the next request.
func (s *scribe) step(ctx context.Context) (int, error) {
	path := fmt.Sprintf("note%d.txt", s.turn/2%10)
	if s.turn++; s.turn%2 == 1 {
		s.replies <- scripted.Use("write_file", fmt.Sprintf(`{"path": %q, "content": %q}`, path, strings.Repeat(rand.Text()+"\n", 30)))
	} else {
		s.replies <- scripted.Use("read_file", fmt.Sprintf(`{"path": %q}`, path))
	}
	return receive(ctx, s.requests)
}

func (s *scribe) measurePair(ctx context.Context, listener *tap) error {
	seen, err := listener.during(ctx, func() error {
		began := time.Now()
		for range 2 {
			size, err := s.step(ctx)
			s.requestBytes += size
			if err != nil {
				return err
			}
		}
		s.took = append(s.took, time.Since(began)/2)
		return nil
	})
	s.seen = traffic{s.seen.writes + seen.writes, s.seen.bytes + seen.bytes, s.seen.pulls + seen.pulls, s.seen.reads + seen.reads}
	return err
}

// conduct brings each job near its turn, and then moves them in turns, so that both meet the same machine.
func conduct(ctx context.Context, listener *tap, scribes ...*scribe) error {
	for _, s := range scribes {
		_, err := receive(ctx, s.requests)
		for err == nil && s.turn < s.target-measuredSteps/2 {
			_, err = s.step(ctx)
		}
		if err != nil {
			return err
		}
	}
	for i := range measuredSteps / 2 * len(scribes) {
		if err := scribes[i%len(scribes)].measurePair(ctx, listener); err != nil {
			return err
		}
	}
	for _, s := range scribes {
		s.replies <- scripted.Step{Say: "Wrote the notes."}
	}
	return nil
}

func longJob(ctx context.Context, r *rig) ([]figure, error) {
	late, early := newScribe(500), newScribe(50)
	group, ctx := errgroup.WithContext(ctx)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s, err := r.newSite(r.startModel(func(_ int, request scripted.Request) scripted.Step {
		model := early
		if bytes.Contains(request.Body, []byte(late.request())) {
			model = late
		}
		select {
		case model.requests <- len(request.Body):
		case <-ctx.Done():
		}
		reply, _ := receive(ctx, model.replies) // once the row has failed, any reply will do
		return reply
	}))
	if err != nil {
		return nil, err
	}
	in, q, err := s.serveFor(ctx, notes())
	if err != nil {
		return nil, err
	}
	listener, err := s.newTap()
	if err != nil {
		return nil, err
	}
	if _, err := s.startWorker(ctx, "--concurrency", "2"); err != nil {
		return nil, err
	}
	for _, model := range []*scribe{late, early} {
		group.Go(func() error {
			return runJobs(ctx, q, 1, queue.Spec{Repo: in.url, Request: model.request(), Config: longConfig})
		})
	}
	group.Go(func() error { return conduct(ctx, listener, late, early) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return []figure{
		compared("a step at turn 500, and at turn 50", late.took, early.took, 1.5),
		sizes("its stored bytes", late.seen.bytes/measuredSteps, early.seen.bytes/measuredSteps, 1.5),
		sizes("its request", late.requestBytes/measuredSteps, early.requestBytes/measuredSteps, 0),
		{work: "NATS, for such a step, of which every other changes a file", measured: late.seen.per(measuredSteps)},
	}, nil
}

// sizes is compared for numbers of bytes.
func sizes(work string, measured, baseline int, limit float64) figure {
	f := compared(work, times{time.Duration(measured)}, times{time.Duration(baseline)}, limit)
	f.measured, f.baseline = fmt.Sprint(measured, " bytes"), fmt.Sprint(baseline, " bytes")
	return f
}
