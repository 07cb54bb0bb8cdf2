//go:build linux

package chaos

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

const (
	stormWorkers = 4
	stormSlots   = 2 // jobs at once on each worker
	stormRepos   = len(stormRules)
	stormLease   = 2 * time.Second
	// backlog is how far submits run ahead of the workers, so that they go on throughout.
	backlog = stormWorkers * stormSlots
)

var stormRules = [...]rules{{}, {}, {branchesOnly: true}, {notAtomic: true}, strictest}

// storm is a fleet under a schedule of faults.
type storm struct {
	*fleet
	schedule
	// started gets a value for each task that reaches the model.
	started chan struct{}
	// pending has the faults that outlast their request.
	pending sync.WaitGroup

	state     sync.Mutex
	calm      bool
	requests  map[moment]int
	happened  map[int]int        // by place in faults
	downUntil map[bool]time.Time // by whether it is the model
	pullsSeen [stormRepos]int
}

func TestStorm(t *testing.T) {
	t.Parallel()
	s := &storm{
		schedule: newSchedule(*seed, *jobs), started: make(chan struct{}, *jobs),
		requests: map[moment]int{}, happened: map[int]int{}, downUntil: map[bool]time.Time{},
	}
	s.fleet = newFleet(t, setup{
		nodes: 3, repositories: stormRules[:], concurrency: stormSlots, lease: stormLease, drain: 100 * time.Millisecond,
		worker: program(t, "mm-worker"), intercept: s.meet, begun: s.begin,
	})
	began := time.Now()
	var machines sync.WaitGroup
	for i := range stormWorkers {
		machines.Go(func() { s.keepRunning(fmt.Sprint("worker-", i+1), s.nats.url()) })
	}
	t.Cleanup(func() {
		s.abate()
		machines.Wait()
	})

	s.submitAll()
	records := s.awaitAll()
	s.abate()
	took := time.Since(began)
	if !t.Failed() {
		s.awaitAcks()
	}

	a := s.judge(s.tasks)
	t.Log(s.summary(a, records, took))
	s.holdTo(a, s.tasks, records)
	if len(records) != len(s.tasks) {
		t.Errorf("mm-submit lists %d jobs, and %d were submitted", len(records), len(s.tasks))
	}
	if u := s.model.usage(); u.repeated > s.excuses() {
		t.Errorf("%d model requests were repeated, and the faults explain only %d", u.repeated, s.excuses())
	}
	if a.revived > s.latePushes() {
		t.Errorf("%d deleted branches came back, and only %d pushes can have been late", a.revived, s.latePushes())
	}
	// A few may have found their targets busy until the end.
	if happened, missed := s.tally(); missed > happened/4 {
		t.Errorf("%d faults happened and %d never did, so this storm shows too little", happened, missed)
	}
}

// needWorkers ends a storm that has failed and has no worker left, instead of waiting for one.
func (s *storm) needWorkers() {
	if s.t.Failed() && len(s.living()) == 0 {
		s.t.FailNow()
	}
}

func (s *storm) submitAll() {
	for i := range s.tasks {
		s.needWorkers()
		if i >= backlog {
			select {
			case <-s.started:
			case <-time.After(5 * stormLease): // a job that fails early never reaches the model
			}
		}
		t := s.tasks[i]
		testkit.Must(s.t, s.submit(&t))
		s.state.Lock()
		s.tasks[i] = t
		s.state.Unlock()
	}
}

// awaitAll returns the queue's records once every job has ended, or none has for too long.
func (s *storm) awaitAll() map[string]queue.Job {
	records := map[string]queue.Job{}
	for ended, since := 0, time.Now(); ; time.Sleep(time.Second) {
		s.needWorkers()
		var list []queue.Job
		out, err := s.mm("list", "--json", "--limit", "0")
		if err == nil {
			err = json.Unmarshal(out, &list)
		}
		for _, job := range list {
			records[job.ID] = job
		}
		now := 0
		for _, t := range s.tasks {
			if records[t.job].State.Ended() {
				now++
			}
		}
		switch {
		case now == len(s.tasks):
			return records
		case now > ended:
			ended, since = now, time.Now()
		case time.Since(since) > patience:
			s.t.Errorf("%d jobs have not ended, and none has for %s (error: %v)", len(s.tasks)-now, patience, err)
			return records
		}
	}
}

// abate starts no more faults, and waits for those under way, late requests included.
func (s *storm) abate() {
	s.state.Lock()
	s.calm = true
	s.state.Unlock()
	s.pending.Wait()
}

// meet gives a request the fault that is due, if there is one.
func (s *storm) meet(c *call) {
	if c.at == opening {
		defer s.review()
	}
	due, down := s.next(c)
	switch {
	case down:
		refuse(c, http.StatusServiceUnavailable, "down")
	case due == nil:
		c.pass()
	default:
		defer s.pending.Done()
		faults[due.fault].happen(s, c, rand.New(rand.NewPCG(due.luck, 0)))
	}
}

// next takes the first fault that is due and whose target is free. The others wait for a later request.
func (s *storm) next(c *call) (_ *appointment, down bool) {
	s.state.Lock()
	defer s.state.Unlock()
	if down = time.Now().Before(s.downUntil[c.at == asking]); down || s.calm {
		return nil, down
	}
	s.requests[c.at]++
	for i, due := range s.due[c.at] {
		if due.request >= s.requests[c.at] {
			break
		}
		needs := faults[due.fault].needs
		if needs == theWorker && c.from.struck.Swap(true) || needs == theCluster && !s.nats.mu.TryLock() {
			continue
		}
		s.due[c.at] = slices.Delete(s.due[c.at], i, i+1)
		s.happened[due.fault]++
		s.pending.Add(1)
		return &due, false
	}
	return nil, false
}

// soon lets a fault fall between requests: in a command, a check, or a write to the queue.
func (s *storm) soon(luck *rand.Rand, happen func()) {
	s.pending.Go(func() {
		time.Sleep(between(luck, 0, 500*time.Millisecond))
		happen()
	})
}

func (s *storm) takeDown(at moment, d time.Duration) {
	s.state.Lock()
	defer s.state.Unlock()
	s.downUntil[at == asking] = time.Now().Add(d)
}

// begin has the person move the shared branch under a job that is to be pushed onto it.
func (s *storm) begin(name string) {
	s.state.Lock()
	t := s.tasks[slices.IndexFunc(s.tasks, func(t task) bool { return t.name == name })]
	s.state.Unlock()
	s.started <- struct{}{}
	if file, ok := map[kind]string{push: "NOTES", conflict: t.file(), clash: "banned/" + t.name}[t.kind]; ok {
		s.complain(s.remotes[t.repo].commit(file))
	}
}

// review has the person decline every other pull request at once. While one is
// open the forge itself refuses a second, which would hide a worker's attempt.
func (s *storm) review() {
	for i, repo := range s.repos {
		s.state.Lock()
		fresh := repo.Pulls()[s.pullsSeen[i]:]
		s.pullsSeen[i] += len(fresh)
		s.state.Unlock()
		for _, pull := range fresh {
			if pull.Number%2 == 1 {
				s.complain(s.decline(i, pull))
			}
		}
	}
}

func (s *storm) tally() (happened, missed int) {
	for _, count := range s.happened {
		happened += count
	}
	for _, due := range s.due {
		missed += len(due)
	}
	return happened, missed
}

// excuses is the most model requests that the faults so far can have caused to be repeated.
func (s *storm) excuses() (n int) {
	for i, count := range s.happened {
		n += count * faults[i].repeats
	}
	return n
}

// latePushes is the most pushes that can have arrived after their worker's successor had finished.
func (s *storm) latePushes() (n int) {
	for i, count := range s.happened {
		if f := faults[i]; f.at == pushing && f.name == frozenBefore.name || f.name == frozenSoon.name {
			n += count
		}
	}
	return n
}

func (s *storm) summary(a *audit, records map[string]queue.Job, took time.Duration) string {
	var text strings.Builder
	line := func(n int, format string, args ...any) {
		fmt.Fprintf(&text, "%6d  %s\n", n, fmt.Sprintf(format, args...))
	}
	fmt.Fprintf(&text, "seed %d, %d jobs, %s\n\nFaults\n", *seed, len(s.tasks), took.Round(time.Second))
	for i, f := range faults {
		line(s.happened[i], "%s", f)
	}
	happened, missed := s.tally()
	line(happened, "in all, of %d scheduled", happened+missed)

	text.WriteString("\nWork\n")
	states, byRules, attempts, onShared, declined := map[queue.State]int{}, map[rules]int{}, 0, 0, 0
	for _, t := range s.tasks {
		states[records[t.job].State]++
		byRules[stormRules[t.repo]]++
		attempts = max(attempts, records[t.job].Attempts)
		if slices.ContainsFunc(a.landed[t.job], func(l landing) bool { return l.branch == sharedBranch }) {
			onShared++
		}
	}
	for _, seen := range s.pullsSeen {
		declined += (seen + 1) / 2
	}
	line(len(s.tasks), "jobs: %d succeeded, %d need review, %d failed; one took %d attempts",
		states[queue.Succeeded], states[queue.NeedsReview], states[queue.Failed], attempts)
	line(len(s.tasks)-byRules[rules{}], "of them on a remote with rules: %d where only branches are taken, %d with no atomic pushes, %d with both",
		byRules[rules{branchesOnly: true}], byRules[rules{notAtomic: true}], byRules[strictest])
	count := func(k kind) int {
		return len(slices.DeleteFunc(slices.Clone(s.tasks), func(t task) bool { return !t.has(k) }))
	}
	line(count(divided), "jobs in parts, which published %d commits", a.parts)
	line(count(retried), "jobs with a second try, of the job or of a part")
	line(a.revived, "deleted branches that a late push brought back there; the faults can explain %d", s.latePushes())
	line(a.trees, "published trees, each checked again")
	line(a.pulls, "pull requests, of which the person declined %d", declined)
	line(onShared, "jobs on the shared branches, among %d commits of the person's", a.personsCommits)
	u := s.model.usage()
	line(u.replies, "replies of the model")
	line(u.repeated, "of them to a repeated request; the faults can explain %d", s.excuses())

	text.WriteString("\nViolations\n")
	for _, o := range offences {
		line(a.count(o), "%s", o)
	}
	line(u.forks, "forked conversations")
	return text.String()
}
