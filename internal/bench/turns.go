package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"example.com/mm/internal/scripted"
	"example.com/mm/queue"
)

const (
	earlyTurn, lateTurn = 50, 500
	// around is how many turns on each side of those are measured.
	around = 20
	// longConfig has a small window, which keeps the requests at both turns the same size.
	longConfig = "maxTurns: 600\ncontext: {window: 8192}\ntools: [write_file, read_file]\n"
)

// step is all that happens from one reply of the model to its next request.
type step struct {
	took    time.Duration
	request int // in bytes
	traffic
}

// scribe is a model that rewrites ten files in turn, and reads each back.
type scribe struct {
	mu       sync.Mutex
	listener *tap
	replied  time.Time
	steps    []step
	failure  error
}

func (s *scribe) reply(ctx context.Context, request scripted.Request) scripted.Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	took := time.Since(s.replied)
	seen, err := s.listener.take(ctx)
	turn := len(s.steps) // a compacted request does not show it
	s.steps, s.failure = append(s.steps, step{took, len(request.Body), seen}), errors.Join(s.failure, err)
	defer func() { s.replied = time.Now() }()
	switch path := fmt.Sprintf("note%d.txt", turn/2%10); {
	case turn > lateTurn+around:
		return scripted.Step{Say: "Wrote the notes."}
	case turn%2 == 0:
		return scripted.Use("write_file", fmt.Sprintf(`{"path": %q, "content": %q}`, path, strings.Repeat(rand.Text()+"\n", 30)))
	default:
		return scripted.Use("read_file", fmt.Sprintf(`{"path": %q, "end": %d}`, path, 100+turn))
	}
}

// near sums up the steps around a turn. Each time is the mean of a write and a read.
func (s *scribe) near(turn int) (took times, requests int, total traffic) {
	steps := s.steps[turn-around : turn+around]
	for i, step := range steps {
		if i%2 == 1 {
			took = append(took, (steps[i-1].took+step.took)/2)
		}
		requests += step.request
		total = traffic{total.writes + step.writes, total.bytes + step.bytes, total.pulls + step.pulls, total.reads + step.reads}
	}
	return took, requests / len(steps), total
}

func longJob(ctx context.Context, r *rig) ([]figure, error) {
	model := new(scribe)
	s, err := r.newSite(r.startModel(func(_ int, request scripted.Request) scripted.Step { return model.reply(ctx, request) }))
	if err != nil {
		return nil, err
	}
	in, err := r.newRepo(ctx, notes())
	if err != nil {
		return nil, err
	}
	q, err := s.serveQueue(ctx)
	if err != nil {
		return nil, err
	}
	if model.listener, err = s.newTap(); err != nil {
		return nil, err
	}
	if _, err := s.startWorker(ctx); err != nil {
		return nil, err
	}
	if err := runJobs(ctx, q, 1, queue.Spec{Repo: in.url, Request: "Write the notes.", Config: longConfig}); err != nil {
		return nil, err
	}
	model.mu.Lock()
	defer model.mu.Unlock()
	if len(model.steps) < lateTurn+around {
		return nil, fmt.Errorf("the job ended after %d turns", len(model.steps))
	}
	earlyTook, earlyRequest, early := model.near(earlyTurn)
	lateTook, lateRequest, late := model.near(lateTurn)
	return []figure{
		compared("a step at turn 500, and at turn 50", lateTook, earlyTook, 1.5),
		sizes("its stored bytes", late.bytes/(2*around), early.bytes/(2*around), 1.5),
		sizes("its request", lateRequest, earlyRequest, 0),
		{work: "NATS, for such a step, of which every other changes a file", measured: late.per(2 * around), baseline: early.per(2 * around)},
	}, model.failure
}

// sizes is compared for numbers of bytes.
func sizes(work string, measured, baseline int, limit float64) figure {
	f := compared(work, times{time.Duration(measured)}, times{time.Duration(baseline)}, limit)
	f.measured, f.baseline = fmt.Sprint(measured, " bytes"), fmt.Sprint(baseline, " bytes")
	return f
}
