package host

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"example.com/mm/queue"
)

// Status is what a worker is doing, and what keeps it from taking jobs.
type Status struct {
	log zerolog.Logger
	// Changed is ready after each change.
	Changed chan struct{}

	mu       sync.Mutex
	jobs     []string
	problems map[string]string     // by their sources
	down     map[queue.Need]string // what only some jobs need
	flipped  chan struct{}         // closed and replaced when a problem comes or goes
}

// Starting is the source of the problem that a worker has until it has first looked for any.
const Starting = "start"

func newStatus(log zerolog.Logger) *Status {
	return &Status{
		log: log, Changed: make(chan struct{}, 1), flipped: make(chan struct{}),
		problems: map[string]string{Starting: "the worker is starting"}, down: map[queue.Need]string{},
	}
}

func (s *Status) announce() {
	select {
	case s.Changed <- struct{}{}:
	default:
	}
}

// Run lists a job until done is called.
func (s *Status) Run(id string) (done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs = append(s.jobs, id)
	s.announce()
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		i := slices.Index(s.jobs, id)
		s.jobs = slices.Delete(s.jobs, i, i+1)
		s.announce()
	}
}

// Report says what is wrong with one thing that the worker needs; nil if nothing is.
func (s *Status) Report(source string, problem error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, known := s.problems[source]
	delete(s.problems, source)
	if problem != nil {
		s.problems[source] = problem.Error()
	}
	if known == (problem != nil) {
		return
	}
	if problem != nil {
		s.log.Warn().Err(problem).Msg("taking no jobs")
	} else if len(s.problems) == 0 && source != Starting {
		s.log.Info().Msg("taking jobs again")
	}
	close(s.flipped)
	s.flipped = make(chan struct{})
	s.announce()
}

// reportDown says what is wrong with a thing that only some jobs need; nil if nothing is.
func (s *Status) reportDown(need queue.Need, problem error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, known := s.down[need]
	delete(s.down, need)
	if problem != nil {
		s.down[need] = problem.Error()
	}
	switch {
	case known == (problem != nil):
		return
	case problem != nil:
		s.log.Warn().Err(problem).Str("down", string(need)).Msg("taking only the jobs that can do without it")
	default:
		s.log.Info().Str("up", string(need)).Msg("taking its jobs again")
	}
	s.announce()
}

// Down returns what only some jobs need and is down, with the causes.
func (s *Status) Down() map[queue.Need]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.down)
}

// Now returns the jobs under way, and what keeps the worker from taking any more.
func (s *Status) Now() (jobs []string, problem string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]string{}, s.jobs...), joinCauses(s.problems)
}

func joinCauses[Source comparable](causes map[Source]string) string {
	return strings.Join(slices.Compact(slices.Sorted(maps.Values(causes))), "; ")
}

// WhileReady waits for the worker to be ready, and returns a context that ends when it no longer is.
func (s *Status) WhileReady(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	await := func(flipped <-chan struct{}) {
		select {
		case <-flipped:
		case <-ctx.Done():
		}
	}
	for ctx.Err() == nil {
		s.mu.Lock()
		ready, flipped := len(s.problems) == 0, s.flipped
		s.mu.Unlock()
		if ready {
			go func() {
				defer cancel()
				await(flipped)
			}()
			break
		}
		await(flipped)
	}
	return ctx, cancel
}
